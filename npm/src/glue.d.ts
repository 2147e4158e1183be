/** wasm-bindgen's glue for each module, as build.mjs wraps it. */
declare module "wasm-glue" {
  export type GlueFactory = () => {
    (options: { module_or_path: WebAssembly.Module }): Promise<unknown>;
    initSync(options: { module: WebAssembly.Module }): unknown;
    call(
      name: string,
      json: string,
      platform: import("./core.js").Platform,
      attachments?: Uint8Array[],
    ): string;
  };
  export const createSmallGlue: GlueFactory;
  export const createFullGlue: GlueFactory;
}
