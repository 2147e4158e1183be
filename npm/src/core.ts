// The single entry point of the Rust core, which the addon and the WASM both provide.
import type {
  Context,
  FileOperation,
  Functions,
  ProcessDirectories,
  Query,
  QueryResponse,
} from "./generated.js";

/** The I/O that the WASM imports. In a browser, each method returns null. */
export interface Platform {
  getDirectories(home: string | null): ProcessDirectories | null;
  getContext(home: string | null): Context | null;
  executeQueries(queries: Query[]): QueryResponse[] | null;
  /** Returns the error message, or null on success. */
  applyOperation(operation: FileOperation): string | null;
}

/** Takes and returns JSON. */
export type Binding = (name: string, json: string, attachments?: Uint8Array[]) => string;

export type Core = <Name extends keyof Functions>(
  name: Name,
  args: Functions[Name]["arguments"],
  attachments?: Uint8Array[],
) => Functions[Name]["response"];

export function createCore(binding: Binding): Core {
  return (name, args, attachments) => JSON.parse(binding(name, JSON.stringify(args), attachments));
}

export type Bytes = ArrayBufferView | ArrayBuffer;

export function toBytes(data: Bytes): Uint8Array {
  if (ArrayBuffer.isView(data)) return new Uint8Array(data.buffer, data.byteOffset, data.byteLength);
  // Not `instanceof`, which fails for a buffer from another frame or from Jest's sandbox.
  if (Object.prototype.toString.call(data) === "[object ArrayBuffer]") return new Uint8Array(data);
  throw new TypeError(`expected a Uint8Array or an ArrayBuffer, not ${data === null ? "null" : typeof data}`);
}

export function encodeContent(data: string | Bytes): Uint8Array {
  return typeof data === "string" ? new TextEncoder().encode(data) : toBytes(data);
}
