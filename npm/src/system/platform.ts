// The `Platform` of the WASM runtime on Node. The addon uses `hooks/system` instead.
import type { Dirent, Stats } from "node:fs";
import { join } from "node:path";
import type { Platform } from "../core.js";
import type { FileType, ProcessSpec, Query, QueryError, QueryResponse } from "../generated.js";
import { applyOperation, formatIoError, generateRandomBytes, withOpenFile } from "./file-operations.js";
import { fs, readUpTo } from "./streams.js";

function getDirectories(homeOverride: string | null) {
  const home: string = homeOverride ?? require("node:os").homedir();
  try {
    return { home, cwd: process.cwd() };
  } catch {
    // An agent can delete the directory that its hooks start in, and must still be able to leave it.
    return { home, cwd: home };
  }
}

export const nodePlatform: Platform = {
  applyOperation,
  getDirectories,
  getContext: (home) => ({
    ...getDirectories(home),
    os: process.platform === "win32" ? "windows" : process.platform === "darwin" ? "macos" : "linux",
    env: { ...process.env } as Record<string, string>,
    now_ms: Date.now(),
    entropy: generateRandomBytes(32),
  }),
  executeQueries: (queries) =>
    queries.map((query) => {
      try {
        return executeQuery(query);
      } catch (error) {
        return { unavailable: toQueryError(error as NodeJS.ErrnoException) };
      }
    }),
};

const NOT_FOUND: QueryResponse = { unavailable: "not_found" };
const NOT_A_SYMLINK: QueryResponse = { unavailable: { failed: "not a symlink" } };

// Most queried paths do not exist, and an exception costs more than a system call.
const NO_THROW_IF_MISSING = { throwIfNoEntry: false };

function executeQuery(query: Query): QueryResponse {
  switch (query.type) {
    case "stat": {
      const stats = fs.statSync(query.path, NO_THROW_IF_MISSING);
      return stats ? toStatResponse(stats) : NOT_FOUND;
    }
    case "list": {
      if (!fs.statSync(query.path, NO_THROW_IF_MISSING)) return NOT_FOUND;
      const entries = fs.readdirSync(query.path, { withFileTypes: true });
      return { entries: entries.map((entry) => ({ name: entry.name, kind: toFileType(entry) })) };
    }
    case "read": {
      const stats = fs.statSync(query.path, NO_THROW_IF_MISSING);
      return stats ? readFile(query.path, stats, query.limit) : NOT_FOUND;
    }
    case "read_range": {
      const stats = fs.statSync(query.path, NO_THROW_IF_MISSING);
      return stats ? readRange(query.path, stats, query.offset, query.length) : NOT_FOUND;
    }
    case "real_path":
      return fs.statSync(query.path, NO_THROW_IF_MISSING)
        ? { path: fs.realpathSync.native(query.path) }
        : NOT_FOUND;
    case "read_link": {
      const stats = fs.lstatSync(query.path, NO_THROW_IF_MISSING);
      if (!stats) return NOT_FOUND;
      return stats.isSymbolicLink() ? { path: fs.readlinkSync(query.path) } : NOT_A_SYMLINK;
    }
    case "run":
      return spawnProcess(query);
  }
}

function toStatResponse(stats: Stats): QueryResponse {
  const toSeconds = (ms: number) => Math.max(0, Math.floor(ms / 1000));
  const modified = toSeconds(stats.mtimeMs);
  const statusChanged = toSeconds(process.platform === "win32" ? stats.birthtimeMs : stats.ctimeMs);
  const executable = process.platform !== "win32" && (stats.mode & 0o100) !== 0;
  const changed = Math.max(modified, statusChanged);
  return { stat: { kind: toFileType(stats), size: stats.size, modified, changed, executable } };
}

// Opening must not block if the file was replaced by a FIFO after the stat.
const READ_FLAGS = fs.constants.O_RDONLY | fs.constants.O_NONBLOCK | fs.constants.O_NOCTTY;

function readFile(path: string, stats: Stats, limit: number): QueryResponse {
  if (!stats.isFile()) return { unavailable: "not_a_file" };
  if (stats.size > limit) return { unavailable: "too_large" };
  const bytes = withOpenFile(path, READ_FLAGS, (descriptor) => {
    const buffer = Buffer.allocUnsafe(stats.size + 1);
    const count = fs.readSync(descriptor, buffer, 0, buffer.length, 0);
    // The counts differ if the file changed after the stat, or if it reports no real size, as in /proc.
    return count === stats.size ? buffer.subarray(0, count) : readUpTo(descriptor, limit + 1);
  });
  return bytes.length <= limit ? { bytes } : { unavailable: "too_large" };
}

function readRange(path: string, stats: Stats, offset: number, length: number): QueryResponse {
  if (!stats.isFile()) return { unavailable: "not_a_file" };
  const buffer = Buffer.allocUnsafe(length);
  const byteCount = withOpenFile(path, READ_FLAGS, (descriptor) => {
    let total = 0;
    for (let count = 1; count > 0 && total < length; total += count) {
      count = fs.readSync(descriptor, buffer, total, length - total, offset + total);
    }
    return total;
  });
  return { bytes: buffer.subarray(0, byteCount) };
}

function spawnProcess({
  argv: [program = "", ...args],
  cwd,
  env,
  stdin,
  timeout_ms,
}: ProcessSpec): QueryResponse {
  const { spawnSync }: typeof import("node:child_process") = require("node:child_process");
  // Files instead of pipes: a grandchild that keeps a pipe open would block until the timeout.
  const tempDirectory = fs.mkdtempSync(join(require("node:os").tmpdir(), "forestay-"));
  const paths = [join(tempDirectory, "in"), join(tempDirectory, "out"), join(tempDirectory, "err")] as const;
  const stdio: number[] = [];
  try {
    fs.writeFileSync(paths[0], stdin);
    for (const path of paths) stdio.push(fs.openSync(path, path === paths[0] ? "r" : "w"));
    const { error, status } = spawnSync(program, args, {
      cwd,
      env: { ...process.env, ...Object.fromEntries(env) },
      stdio,
      timeout: timeout_ms,
      killSignal: "SIGKILL",
    });
    if (error) throw error;
    return {
      output: { exit_code: status, stdout: fs.readFileSync(paths[1]), stderr: fs.readFileSync(paths[2]) },
    };
  } finally {
    for (const descriptor of stdio) fs.closeSync(descriptor);
    fs.rmSync(tempDirectory, { recursive: true, force: true });
  }
}

function toFileType(entry: Dirent | Stats): FileType {
  if (entry.isFile()) return "file";
  if (entry.isDirectory()) return "directory";
  return entry.isSymbolicLink() ? "symlink" : "other";
}

function toQueryError(error: NodeJS.ErrnoException): QueryError {
  if (error.code === "ENOENT" || error.code === "ENOTDIR") return "not_found";
  return error.code === "ETIMEDOUT" ? "timed_out" : { failed: formatIoError(error) };
}
