// Applies the core's file operations for the WASM runtime.
import { dirname, join } from "node:path";
import type { FileOperation } from "../generated.js";
import { fs, readUpTo } from "./streams.js";

/** Formats an I/O error as the native runtime does, without the path. */
export function formatIoError({ errno, code }: NodeJS.ErrnoException): string {
  const description: string | undefined = require("node:util").getSystemErrorMap().get(errno)?.[1];
  return description && errno
    ? `${description.charAt(0).toUpperCase()}${description.slice(1)} (os error ${-errno})`
    : `${code}`;
}

export function withOpenFile<T>(
  path: string,
  flags: number | string,
  callback: (descriptor: number) => T,
): T {
  const descriptor = fs.openSync(path, flags, 0o600);
  try {
    return callback(descriptor);
  } finally {
    fs.closeSync(descriptor);
  }
}

/** Loading `node:crypto` takes longer than the rest of a hook. */
export function generateRandomBytes(byteCount: number): Uint8Array {
  if (process.platform === "win32") return crypto.getRandomValues(new Uint8Array(byteCount));
  return withOpenFile("/dev/urandom", "r", (descriptor) => readUpTo(descriptor, byteCount));
}

/** Returns the error message, or null on success. */
export function applyOperation(operation: FileOperation): string | null {
  try {
    executeOperation(operation);
    return null;
  } catch (error) {
    const path = operation.type === "rename" ? operation.from : operation.path;
    return `cannot change ${path}: ${formatIoError(error as Error)}`;
  }
}

function executeOperation(operation: FileOperation): void {
  switch (operation.type) {
    case "replace":
    case "create":
      writeAtomically(
        operation.path,
        operation.bytes,
        operation.type === "create" ? fs.linkSync : fs.renameSync,
      );
      break;
    case "append": {
      const { O_WRONLY, O_APPEND, O_CREAT, O_NONBLOCK } = fs.constants;
      createParentDirectory(operation.path);
      withOpenFile(operation.path, O_WRONLY | O_APPEND | O_CREAT | O_NONBLOCK, (descriptor) =>
        fs.writeFileSync(descriptor, operation.bytes),
      );
      break;
    }
    case "symlink":
      createParentDirectory(operation.path);
      fs.symlinkSync(operation.target, operation.path);
      break;
    case "rename":
      createParentDirectory(operation.to);
      fs.renameSync(operation.from, operation.to);
      break;
    case "remove":
      fs.unlinkSync(operation.path);
  }
}

function createParentDirectory(path: string): string {
  fs.mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  return dirname(path);
}

function writeAtomically(path: string, bytes: Uint8Array, publish: (from: string, to: string) => void): void {
  const tempPath = join(
    createParentDirectory(path),
    `.forestay-${Buffer.from(generateRandomBytes(8)).toString("hex")}.swp`,
  );
  try {
    withOpenFile(tempPath, "wx", (descriptor) => {
      fs.writeFileSync(descriptor, bytes);
      fs.fdatasyncSync(descriptor);
    });
    publish(tempPath, path);
  } finally {
    if (fs.existsSync(tempPath)) fs.unlinkSync(tempPath);
  }
}
