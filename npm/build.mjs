// Bundles src into dist. scripts/build-npm runs this once the WASM and its glue are in build.
import { execFileSync } from "node:child_process";
import { copyFileSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { build } from "esbuild";

process.chdir(import.meta.dirname);
rmSync("dist", { recursive: true, force: true });

// wasm-bindgen's glue is a singleton. Wrapped in a function, each call creates an independent instance.
const modules = { createSmallGlue: "forestay", createFullGlue: "forestay-whole" };
const glues = Object.entries(modules).map(
  ([name, file]) =>
    `export function ${name}() {\n${readFileSync(`build/${file}.js`)}\nreturn wasm_bindgen;\n}\n`,
);
writeFileSync("build/glue.mjs", glues.join(""));

const commonOptions = {
  absWorkingDir: process.cwd(),
  bundle: true,
  target: "es2022",
  alias: { "wasm-glue": "./build/glue.mjs" },
};
await build({
  ...commonOptions,
  entryPoints: ["src/browser.mts"],
  format: "esm",
  outfile: "dist/browser.mjs",
});
await build({
  ...commonOptions,
  entryPoints: ["src/index.ts", "src/wasm.ts", "src/cli.ts", "src/wasm-core.ts"],
  platform: "node",
  // Loaded only where there is no addon.
  external: ["./wasm-core.js"],
  supported: { "dynamic-import": true },
  outdir: "dist",
});
for (const file of Object.values(modules)) copyFileSync(`build/${file}_bg.wasm`, `dist/${file}.wasm`);
execFileSync(process.execPath, ["node_modules/typescript/bin/tsc"], { stdio: "inherit" });

// One copy of the code serves `import` and `require`.
for (const name of ["index", "wasm"]) {
  for (const file of [`${name}.mjs`, `${name}.d.mts`]) {
    writeFileSync(`dist/${file}`, `export * from "./${name}.js";\n`);
  }
}
