// Runs next to the installed package, and tests the behavior that is specific to JavaScript.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { promisify } from "node:util";
import { Worker } from "node:worker_threads";
import * as addon from "forestay";
import * as wasm from "forestay/wasm";

const require = createRequire(import.meta.url);
const bundle = new Uint8Array(readFileSync(process.argv[2]));
const event = JSON.stringify({ tool_name: "Bash", tool_input: { command: "ls" } });
const directories = { cwd: "/p", home: "/h" };
assert.equal(addon.engine, "addon");

for (const forestay of [addon, wasm, require("forestay"), require("forestay/wasm")]) {
  for (const data of [bundle, bundle.buffer, Buffer.concat([Buffer.from("x"), bundle]).subarray(1)]) {
    assert.equal(forestay.verifyBundle(data).decision, "supported");
  }
  const files = { "CLAUDE.md": "Be careful." };
  assert.deepEqual(forestay.fingerprint(new Map(Object.entries(files))), forestay.fingerprint(files));
  assert.equal((await forestay.runHook("codex", event)).stdout, "{}\n");
  const check = async (call) => ({ decision: "deny", reason: `No ${call.subject}.` });
  assert.match((await forestay.runHook("codex", event, { check })).stdout, /No ls\./);
  await assert.rejects(forestay.runHook("codex", event, { checks: check }), TypeError);
  await assert.rejects(forestay.runHook("vim", event), TypeError);
}

// A call with a nearly full stack aborts the WASM mid-execution, as a panic does.
const deepCommand = `${"$(".repeat(60)}rm -rf ~${")".repeat(60)}`;
const expected = addon.checkCommand(deepCommand, directories);
let overflowCount = 0;
function callNearStackLimit(depth) {
  try {
    return callNearStackLimit(depth + 1);
  } catch (error) {
    if (depth % 20) throw error;
    try {
      return wasm.checkCommand(deepCommand, directories);
    } catch (innerError) {
      if (innerError.stack.includes("wasm-function")) overflowCount += 1;
      throw innerError;
    }
  }
}
assert.deepEqual(callNearStackLimit(0), expected);
assert.ok(overflowCount > 0);
assert.deepEqual(wasm.checkCommand(deepCommand, directories), expected);

// A real trap: the core aborts when an allocation fails.
const browser = await import("./node_modules/forestay/dist/browser.mjs");
assert.throws(() => browser.checkCommand("ls"), /await init\(\) first/);
await browser.init(readFileSync(require.resolve("forestay/forestay.wasm")));
assert.throws(() => browser.checkCommand("ls", { disk: true }), /requires file system access/);
assert.throws(() => browser.verifyBundle(new Uint8Array(2 ** 31)), /internal error/);
assert.equal(browser.verifyBundle(bundle).decision, "supported");

const files = { "CLAUDE.md": "Be careful." };
assert.throws(() => browser.fingerprint(files), /await initWhole\(\) first/);
await browser.initWhole(readFileSync(require.resolve("forestay/forestay-whole.wasm")));
assert.deepEqual(browser.fingerprint(files), addon.fingerprint(files));
assert.deepEqual(browser.checkCommand(deepCommand, directories), expected);

const workerSource = `require("node:worker_threads").parentPort.postMessage(
  require(${JSON.stringify(require.resolve("forestay"))}).checkCommand(...${JSON.stringify([deepCommand, directories])}))`;
assert.deepEqual(
  await new Promise((resolve) => new Worker(workerSource, { eval: true }).on("message", resolve)),
  expected,
);

// A subprocess inherits `process.env`, which in a worker differs from the environment of the process.
const mockDirectory = `${process.env.HOME}/mock-bin`;
mkdirSync(mockDirectory);
writeFileSync(`${mockDirectory}/git`, '#!/bin/sh\necho "$TEST_MARKER" > "$0.log"\n', { mode: 0o755 });
mkdirSync("src");
writeFileSync("src/main.js", "");
process.env.PATH = `${mockDirectory}:${process.env.PATH}`;
for (const entry of ["forestay", "forestay/wasm"]) {
  const source = `process.env.TEST_MARKER = "${entry}";
    require(${JSON.stringify(require.resolve(entry))}).checkCommand("rm -rf src", { disk: true })`;
  await new Promise((resolve) => new Worker(source, { eval: true }).on("exit", resolve));
  assert.equal(readFileSync(`${mockDirectory}/git.log`, "utf8"), `${entry}\n`);
}

// The addon and Node both wait for subprocesses, so neither may depend on owning the SIGCHLD handler.
for (let iteration = 0; iteration < 2; iteration++) {
  const pendingExit = promisify(execFile)("true");
  const verdict = addon.checkCommand("rm -rf src", { disk: true });
  await pendingExit;
  assert.deepEqual(verdict, wasm.checkCommand("rm -rf src", { disk: true }));
}

process.chdir("src");
process.env.HOME = "/changed/home";
for (const forestay of [addon, wasm]) {
  assert.ok(forestay.checkCommand("rm -rf ~").findings[0].reason.includes("/changed/home "));
  assert.ok(forestay.checkRead(".env").findings[0].reason.includes(process.cwd()));
}
