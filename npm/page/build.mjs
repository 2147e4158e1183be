// Builds the page into dist as a single file, because a page opened from a file URL cannot load others.
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { gzipSync } from "node:zlib";
import { build } from "esbuild";
import { strFromU8, strToU8, unzipSync, zipSync } from "fflate";

process.chdir(import.meta.dirname);
execFileSync(process.execPath, ["../node_modules/typescript/bin/tsc"], { stdio: "inherit" });

async function bundleEntry(entry, define = {}) {
  const { outputFiles } = await build({
    absWorkingDir: process.cwd(),
    entryPoints: [entry],
    bundle: true,
    minify: true,
    write: false,
    target: "es2022",
    alias: { "forestay/wasm": "../dist/browser.mjs" },
    define: { "import.meta.url": '""', ...define },
  });
  return outputFiles[0].text;
}

/** Returns `bundle` with its failing test marked as passed. */
function tamperWithBundle(bundle) {
  const members = unzipSync(bundle);
  const grade = strFromU8(members["artifacts/grade"]).replace(/("exit": ?)1/, (_, key) => `${key}0`);
  return zipSync({ ...members, "artifacts/grade": strToU8(grade) }, { mtime: "2000-01-01T00:00" });
}

const compressToBase64 = (bytes) => gzipSync(bytes, { level: 9 }).toString("base64");
const readSample = (name) => readFileSync(`../../samples/${name}.decision.zip`);
const embedded = {
  WORKER: await bundleEntry("src/worker.ts"),
  WASM: compressToBase64(readFileSync("../dist/forestay.wasm")),
  SAMPLES: {
    passed: compressToBase64(readSample("passed")),
    failed: compressToBase64(readSample("failed")),
    tampered: compressToBase64(tamperWithBundle(readSample("failed"))),
  },
};
const definitions = Object.entries(embedded).map(([name, value]) => [name, JSON.stringify(value)]);
const script = await bundleEntry("src/main.ts", Object.fromEntries(definitions));
const style = await bundleEntry("src/style.css");

const toCspHash = (text) => `'sha256-${createHash("sha256").update(text).digest("base64")}'`;
const policy = [
  "default-src 'none'",
  `script-src ${toCspHash(script)} 'wasm-unsafe-eval'`,
  `style-src ${toCspHash(style)}`,
  "worker-src blob:",
  "img-src data:",
  "base-uri 'none'",
  "form-action 'none'",
  "require-trusted-types-for 'script'",
  "trusted-types worker",
].join("; ");
const icon = `data:image/svg+xml;base64,${readFileSync("icon.svg").toString("base64")}`;
const { version } = JSON.parse(readFileSync("../package.json", "utf8"));

const substitutions = { script, style, policy, icon, version };
mkdirSync("dist", { recursive: true });
writeFileSync(
  "dist/index.html",
  readFileSync("index.html", "utf8").replace(/{{(\w+)}}/g, (_, name) => substitutions[name]),
);
