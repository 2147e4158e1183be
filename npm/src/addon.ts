// Loads the native addon from this platform's package, or falls back to the WASM.
import type { Binding } from "./core.js";

export const PLATFORM_PACKAGE = `@forestay/${process.platform}-${process.arch}`;

function loadBinding(): { engine: "addon" | "wasm"; call: Binding } {
  try {
    const addon = require(`${PLATFORM_PACKAGE}/forestay.node`);
    return {
      engine: "addon",
      call: (name, json, attachments) => addon.call(name, json, process.env, attachments),
    };
  } catch {
    // No addon exists for this platform or for its C library.
    return { engine: "wasm", call: require("./wasm-core.js").call };
  }
}

export const defaultBinding = loadBinding();
