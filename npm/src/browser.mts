// `forestay/wasm` for browsers, workers and bundlers.
import { createFullGlue, createSmallGlue, type GlueFactory } from "wasm-glue";
import { createApi } from "./api.js";
import { type Binding, createCore, type Platform } from "./core.js";
import { createInstance, instantiateGlue } from "./instance.js";

export type * from "./types.js";

type Source = string | URL | BufferSource | WebAssembly.Module;

const returnNull = () => null;
const BROWSER_PLATFORM: Platform = {
  getDirectories: returnNull,
  getContext: returnNull,
  executeQueries: returnNull,
  applyOperation: () => "a browser has no file system",
};

let smallCore: Binding | undefined;
let fullCore: Binding | undefined;

/** Loads the checks and the verifiers, by default from beside this file. Await it before any other call. */
export async function init(source?: Source): Promise<void> {
  if (!fullCore)
    smallCore ??= await loadBinding(createSmallGlue, source ?? new URL("./forestay.wasm", import.meta.url));
}

/** Like `init`, for the larger module that also has `fingerprint` and `diff`. */
export async function initWhole(source?: Source): Promise<void> {
  fullCore ??= await loadBinding(createFullGlue, source ?? new URL("./forestay-whole.wasm", import.meta.url));
}

async function loadBinding(createGlue: GlueFactory, source: Source): Promise<Binding> {
  const module = await compileModule(source);
  return createInstance(createGlue, module, BROWSER_PLATFORM, await instantiateGlue(createGlue, module));
}

async function compileModule(source: Source) {
  if (source instanceof WebAssembly.Module) return source;
  const input = source as string | URL | BufferSource;
  if (typeof input !== "string" && !(input instanceof URL)) return WebAssembly.compile(input);
  const response = await fetch(input);
  if (!response.ok) throw new Error(`cannot load ${input}: status ${response.status}`);
  return WebAssembly.compile(await response.arrayBuffer());
}

function createLazyApi(getBinding: () => Binding | undefined, initFunctionName: string) {
  const binding: Binding = (...args) => {
    const core = getBinding();
    if (!core) throw new Error(`Forestay is not loaded yet: await ${initFunctionName}() first`);
    return core(...args);
  };
  return createApi(createCore(binding));
}

export const { checkCommand, checkRead, checkWrite, verifyBundle, verifyRecord } = createLazyApi(
  () => fullCore ?? smallCore,
  "init",
);
export const { fingerprint, diff } = createLazyApi(() => fullCore, "initWhole");
