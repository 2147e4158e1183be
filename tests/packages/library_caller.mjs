// Makes the calls on stdin through the installed npm package, and prints each result as JSON.
import { readFileSync } from "node:fs";
import { createInterface } from "node:readline";

const [entry, wasmPath] = process.argv.slice(2);
const forestay = await import(entry);
if (wasmPath) await forestay.init(readFileSync(wasmPath));
if (forestay.engine === "wasm") throw new Error("the addon did not load");

for await (const line of createInterface({ input: process.stdin })) {
  const [name, args, options] = JSON.parse(line);
  const libraryFunction = forestay[name.replace(/_(.)/, (_, letter) => letter.toUpperCase())];
  let result;
  try {
    result = await libraryFunction(
      ...args.map((value) => (value?.file ? readFileSync(value.file) : value)),
      options,
    );
  } catch (error) {
    if (!(error instanceof TypeError)) throw error;
    result = { type_error: error.message };
  }
  console.log(JSON.stringify(result));
}
