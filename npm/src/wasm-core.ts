// The WASM core on Node, which loads on first use.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { createFullGlue } from "wasm-glue";
import type { Binding } from "./core.js";
import { createInstance } from "./instance.js";
import { nodePlatform } from "./system/platform.js";

let binding: Binding | undefined;

export const call: Binding = (name, json, attachments) => {
  binding ??= createInstance(
    createFullGlue,
    new WebAssembly.Module(readFileSync(join(__dirname, "forestay-whole.wasm"))),
    nodePlatform,
  );
  return binding(name, json, attachments);
};
