// `forestay`: the addon, or the WASM where there is none.
import { defaultBinding } from "./addon.js";
import { createApi } from "./api.js";
import { createCore } from "./core.js";
import { createHookRunner } from "./hook.js";

export type { CustomCheck, HookOptions } from "./hook.js";
export type * from "./types.js";

const core = createCore(defaultBinding.call);

/** The implementation in use. */
export const engine = defaultBinding.engine;
export const { checkCommand, checkRead, checkWrite, verifyBundle, verifyRecord, fingerprint, diff } =
  createApi(core);
export const { runHook } = createHookRunner(core);
