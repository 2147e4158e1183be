// `forestay/wasm` on Node.
import { createApi } from "./api.js";
import { createCore } from "./core.js";
import { createHookRunner } from "./hook.js";
import { call } from "./wasm-core.js";

export type { CustomCheck, HookOptions } from "./hook.js";
export type * from "./types.js";

const core = createCore(call);

/** A no-op on Node. It exists so that the same code runs in a browser. */
export async function init(_source?: unknown): Promise<void> {}
/** In a browser, `fingerprint` and `diff` need this in place of `init`. */
export const initWhole = init;
export const { checkCommand, checkRead, checkWrite, verifyBundle, verifyRecord, fingerprint, diff } =
  createApi(core);
export const { runHook } = createHookRunner(core);
