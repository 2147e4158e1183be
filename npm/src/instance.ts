// A WASM instance that is recreated after a trap.
import type { GlueFactory } from "wasm-glue";
import type { Binding, Platform } from "./core.js";

type Glue = ReturnType<GlueFactory>;

/** A browser's main thread may reject synchronous instantiation, so the first instance is asynchronous. */
export async function instantiateGlue(createGlue: GlueFactory, module: WebAssembly.Module): Promise<Glue> {
  const glue = createGlue();
  await glue({ module_or_path: module });
  return glue;
}

export function createInstance(
  createGlue: GlueFactory,
  module: WebAssembly.Module,
  platform: Platform,
  reusableGlue?: Glue,
): Binding {
  return (name, json, attachments) => {
    let glue = reusableGlue;
    reusableGlue = undefined;
    if (!glue) {
      glue = createGlue();
      glue.initSync({ module });
    }
    try {
      const response = glue.call(name, json, platform, attachments);
      reusableGlue = glue;
      return response;
    } catch (error) {
      // A panic or a stack overflow leaves the instance in an inconsistent state, so it is discarded.
      if (error instanceof WebAssembly.RuntimeError) {
        throw new Error("an internal error stopped Forestay", { cause: error });
      }
      if (error instanceof TypeError) reusableGlue = glue;
      throw error;
    }
  };
}
