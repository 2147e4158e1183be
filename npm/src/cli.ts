#!/usr/bin/env node
// The package's `forestay` command: `hook` runs the Node hook runtime, and other commands the native binary.
import { resolve } from "node:path";
import { defaultBinding, PLATFORM_PACKAGE } from "./addon.js";
import { createCore } from "./core.js";
import type { HookReply } from "./generated.js";
import { type CustomCheck, createHookRunner } from "./hook.js";
import { readUpTo, writeText } from "./system/streams.js";

/** Every host treats this exit code as a deny. */
const BLOCKING_EXIT_CODE = 2;

/** Prefers `require`, which takes a third of the time of `import`. */
function importModule(file: string) {
  try {
    return require(file);
  } catch (error) {
    if (!(error as NodeJS.ErrnoException)?.code?.startsWith("ERR_REQUIRE_")) throw error;
    return import(require("node:url").pathToFileURL(file).href);
  }
}

/** Returns a wrapper that loads the function `check` from `file` only for events that need it. */
function loadCheckLazily(file: string): CustomCheck {
  return async (call, effects) => {
    // The custom check's output must not become part of the reply.
    Object.defineProperty(process, "stdout", { get: () => process.stderr });
    const checkModule = await importModule(file);
    const check = checkModule.check ?? checkModule.default?.check;
    if (typeof check !== "function") throw new Error(`${file} exports no function named check`);
    return check(call, effects);
  };
}

async function runHookCommand(args: string[]): Promise<void> {
  const core = createCore(defaultBinding.call);
  const { host, home, checks, read_limit } = core("hook_arguments", { arguments: args });
  const payload = readUpTo(0, read_limit);
  const handleFailure = (cause: string) => core("hook_failure", { host, home, cause }, [payload]);
  let reply: HookReply | undefined;
  // A check may end the process, throw from a timer, or leave a promise that never settles.
  process.once("exit", () => {
    reply ??= handleFailure("the custom check exited without a result");
    process.exitCode = writeText(1, reply.stdout) ? reply.exit_code : BLOCKING_EXIT_CODE;
    writeText(2, reply.stderr);
  });
  if (checks) {
    process.on("uncaughtException", (error) => {
      reply = handleFailure(`the custom check failed: ${error}`);
      process.exit();
    });
  }
  reply = await createHookRunner(core).runHook(host, payload, {
    home,
    check: checks ? loadCheckLazily(resolve(checks)) : undefined,
  });
  process.exit();
}

function runNative(args: string[]): void {
  const { spawnSync }: typeof import("node:child_process") = require("node:child_process");
  let program: string;
  try {
    program = require.resolve(`${PLATFORM_PACKAGE}/forestay${process.platform === "win32" ? ".exe" : ""}`);
  } catch {
    throw new Error(
      `this command needs the native program: install ${PLATFORM_PACKAGE}, or use cargo or pip`,
    );
  }
  const { status, error } = spawnSync(program, args, { stdio: "inherit" });
  if (error) throw error;
  process.exitCode = status ?? 2;
}

async function main([command, ...rest]: string[]): Promise<void> {
  if (command === "hook") await runHookCommand(rest);
  else runNative(process.argv.slice(2));
}

main(process.argv.slice(2)).catch((error: Error) => {
  writeText(2, `forestay: ${error.message}\n`);
  process.exitCode = BLOCKING_EXIT_CODE;
});
