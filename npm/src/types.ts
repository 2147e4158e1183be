// The types that every entry point exports. docs/javascript.md lists them.
export type { Files } from "./api.js";
export type { Bytes } from "./core.js";
export type {
  BundleReport,
  Change,
  CheckOptions,
  Decision,
  Effect,
  Finding,
  FingerprintOptions,
  HookReply,
  Host,
  Opinion,
  RecordReport,
  RecordTrust,
  Shell,
  Snapshot,
  ToolCall,
  Trust,
  Verdict,
} from "./generated.js";
