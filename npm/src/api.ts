// The public functions, parameterized by the core of an entry point.
import { type Bytes, type Core, encodeContent, toBytes } from "./core.js";
import type {
  BundleReport,
  Change,
  CheckOptions,
  FingerprintOptions,
  RecordReport,
  RecordTrust,
  Snapshot,
  Trust,
  Verdict,
} from "./generated.js";

/** Contents by path. A path may be absolute, relative, or start with `~/`. */
export type Files = Record<string, string | Bytes> | Map<string, string | Bytes>;

export function createApi(core: Core) {
  return {
    /** Analyzes a shell command without executing it. */
    checkCommand: (command: string, options?: CheckOptions): Verdict =>
      core("check", { kind: "command", input: command, options }),

    /** Analyzes a read of `path`. */
    checkRead: (path: string, options?: CheckOptions): Verdict =>
      core("check", { kind: "read", input: path, options }),

    /** Analyzes a write to `path`. */
    checkWrite: (path: string, options?: CheckOptions): Verdict =>
      core("check", { kind: "write", input: path, options }),

    /** Recomputes a verdict bundle's decision. An invalid bundle does not throw: see `refusal` and `exit`. */
    verifyBundle: (data: Bytes, trust?: Trust): BundleReport =>
      core("verify_bundle", { options: trust }, [toBytes(data)]),

    /** Verifies a manifest, a TRACE record or a signed SBOM. It is trusted only if its signer is in `keys`. */
    verifyRecord: (data: Bytes, trust?: RecordTrust): RecordReport =>
      core("verify_record", { now_ms: Date.now(), options: trust }, [toBytes(data)]),

    /** Returns the snapshot of the agent configuration in `files`, without file system access. */
    fingerprint(files: Files, options?: FingerprintOptions): Snapshot {
      if (typeof files !== "object" || Array.isArray(files)) throw new TypeError("expected contents by path");
      const entries = Symbol.iterator in files ? [...(files as Map<string, Bytes>)] : Object.entries(files);
      const contents = entries.map(([, content]) => encodeContent(content));
      return core("fingerprint", { paths: entries.map(([path]) => path), options }, contents);
    },

    /** Returns the differences between two snapshots with the same key, highest severity first. */
    diff: (before: Snapshot, after: Snapshot): Change[] => core("diff", { old: before, new: after }),
  };
}
