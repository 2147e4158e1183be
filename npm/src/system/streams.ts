// Synchronous reads and writes of file descriptors.

// Not an import: a bundler's namespace object would load `fs.promises` and the streams on every hook.
export const fs: typeof import("node:fs") = require("node:fs");

/** A host may pass a non-blocking pipe. */
function retryOnEagain(transfer: () => number): number {
  for (;;) {
    try {
      return transfer();
    } catch (error) {
      const { code } = error as NodeJS.ErrnoException;
      if (code === "EOF") return 0;
      if (code !== "EAGAIN") throw error;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1);
    }
  }
}

export function readUpTo(descriptor: number, maxBytes: number): Uint8Array {
  let [buffer, length] = [Buffer.allocUnsafe(Math.min(maxBytes, 65536)), 0];
  while (length < maxBytes) {
    if (length === buffer.length) buffer = Buffer.concat([buffer], Math.min(maxBytes, length * 2));
    const byteCount = retryOnEagain(() =>
      fs.readSync(descriptor, buffer, length, buffer.length - length, null),
    );
    if (byteCount === 0) break;
    length += byteCount;
  }
  return buffer.subarray(0, length);
}

/** Returns true if all of `text` was written. */
export function writeText(descriptor: number, text: string): boolean {
  const bytes = Buffer.from(text);
  try {
    for (let offset = 0; offset < bytes.length; ) {
      offset += retryOnEagain(() => fs.writeSync(descriptor, bytes, offset));
    }
    return true;
  } catch {
    return false;
  }
}
