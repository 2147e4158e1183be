// Generated from the Rust types by scripts/generate-types. Do not edit.

export type CheckArguments = {
  kind: CheckKind;
  /** The command, or the path. */
  input: string;
  options?: undefined | CheckOptions | null;
};

export type CheckKind = "command" | "read" | "write";

export type CheckOptions = {
  /** The call's working directory. Defaults to the current directory. */
  cwd?: undefined | string | null;
  /** The home directory, whose format selects POSIX or Windows paths. Defaults to the user's. */
  home?: undefined | string | null;
  /** The language of a command. Defaults to bash. */
  shell?: undefined | Shell | null;
  /** Also read the policy, symlinks, scripts and git's state, as the hook does. */
  disk?: undefined | boolean | null;
};

export type Shell = "powershell" | "cmd" | "bash";

export type VerifyBundle = {
  options?: undefined | Trust | null;
};

/** An omitted pin accepts anything, and an empty list accepts nothing. */
export type Trust = {
  /** The decisions that pass. The default is `supported` only. */
  allow?: undefined | Array<BundleDecision> | null;
  claim_types?: undefined | Array<string> | null;
  /** SHA-256 digests of `policy.json`, in hex. */
  policies?: undefined | Array<string> | null;
  case_ids?: undefined | Array<string> | null;
  /** Trusted producers. When set, an unsigned bundle is refused. */
  keys?: undefined | Array<string> | null;
  /** The text of the bundle's detached signature, if it has one. */
  signature?: undefined | string | null;
};

export type BundleDecision = "contradicted" | "not_established" | "supported";

export type VerifyRecord = {
  /** Unix milliseconds. */
  now_ms: number;
  options?: undefined | RecordTrust | null;
};

export type RecordTrust = {
  /** The signers whom you trust, each in hex or as the text of a `verification_key.json`. With none, no
   * record is trusted. */
  keys?: undefined | Array<string>;
  /** A key supplied with the record. It can show that the record is intact, but never that it is
   * trusted. */
  offered_key?: undefined | string | null;
  /** Reject a record that is older than this. */
  max_age_seconds?: undefined | number | null;
  /** Verify as of this Unix time. Defaults to now. */
  at_seconds?: undefined | number | null;
};

export type Fingerprint = {
  /** One path per attachment. */
  paths: Array<string>;
  options?: undefined | FingerprintOptions | null;
};

export type FingerprintOptions = {
  /** The host whose files are scanned. Defaults to Claude Code. */
  host?: undefined | Host | null;
  /** The session's start directory, and the base of relative paths. Defaults to `project` in the home
   * directory. */
  cwd?: undefined | string | null;
  /** The directory that `~` expands to. Defaults to `/home/user`. */
  home?: undefined | string | null;
  /** The HMAC key for values that may be secret. Without it, keep the snapshot private. */
  key?: undefined | string | null;
};

export type Host = "claude-code" | "codex" | "cursor";

export type Diff = {
  old: Snapshot;
  new: Snapshot;
};

export type Snapshot = {
  version: number;
  host: Host;
  /** Keyed by `Item::get_id`. */
  items: Record<string, Item>;
  /** Directories that could not be searched, each with the cause. */
  unsearched: Array<string>;
};

/** The unit of approval: a file, a directory or a setting. */
export type Item = {
  scope: Scope;
  kind: ItemKind;
  name: string;
  /** The file or directory: relative to the project, below `~`, or absolute. */
  location: string;
  /** For a setting, the file that contains it, named without a plugin's version. */
  source?: undefined | string | null;
  /** A plugin's version. */
  version?: undefined | string | null;
  /** A directory's files or a setting's keys. A single file or value has the empty name. */
  parts: Record<string, ItemPart>;
  /** The project subdirectory in which it was found. Later scans always include that directory. */
  via?: undefined | Via | null;
  /** Whether it changes during normal work. */
  routine?: undefined | boolean;
  /** Whether it is a user file that the host does not load in this project. */
  dormant?: undefined | boolean;
  /** Other worktrees of the repository are not expected to have it. */
  checkout_only?: undefined | boolean;
};

export type Scope = "managed" | "user" | "project" | "local";

export type ItemKind = "instructions" | "rule" | "memory" | "skill" | "subagent" | "command" | "workflow" | "output-style" | "schedule" | "plugin" | "plugin-data" | "hook" | "script" | "mcp-server" | "trust" | "model" | "environment" | "setting" | "helper" | "permissions" | "grant" | "policy" | "folder" | "self-reported";

export type ItemPart = {
  /** Hex. Parts whose masked names coincide share an entry, with their digests joined by `+`. */
  digest: string;
  of?: undefined | DigestSubject;
  /** The SHA-256 of the file as it is on disk, if line endings or a BOM make that differ from `digest`. */
  raw?: undefined | string | null;
  /** For a plugin's manifest or documentation, the digest without inert metadata such as the version.
   * It is empty if nothing else remains. */
  functional_digest?: undefined | string | null;
  /** The value, masked. */
  shown?: undefined | string | null;
  /** Why the content is not covered. */
  not_measured?: undefined | string | null;
  /** A warning to show before approval. */
  warning?: undefined | string | null;
};

/** What a digest covers. */
export type DigestSubject = "file" | "value";

export type Via = {
  nested: string;
} | {
  start: string;
};

export type Hook = {
  host: Host;
  home?: undefined | string | null;
  custom_result?: undefined | Opinion | null;
};

/** The result of a custom check. It can tighten the verdict, but never loosen it. */
export type Opinion = {
  decision: Decision;
  /** What would be lost. */
  reason: string;
  /** A safer alternative. */
  remedy?: undefined | string | null;
  /** The rule name in responses and the log, after `check.`. Defaults to `own`. */
  rule?: undefined | string | null;
};

export type Decision = "ask" | "deny" | "allow";

export type CommandLine = {
  /** The arguments after `hook`. */
  arguments: Array<string>;
};

export type HookFailure = {
  host: Host;
  /** Not an `AbsPath`, because an invalid `home` can be the failure. */
  home?: undefined | string | null;
  cause: string;
};

/** Requests the input of a custom check. */
export type CustomCheckArguments = {
  host: Host;
  home?: undefined | string | null;
};

/** The return value or exception of a custom check. */
export type CustomCheckResult = {
  returned: Opinion;
} | {
  threw: string;
};

/** The home and working directories of the process. Cheaper to obtain than a full `Context`. */
export type ProcessDirectories = {
  home: string;
  cwd: string;
};

export type Context = {
  os: Os;
  home: string;
  cwd: string;
  /** The program that is running Forestay. */
  program?: undefined | string | null;
  /** Environment variables. A repository can set them, so none may weaken a hook or relocate its state. */
  env: Record<string, string>;
  /** Unix milliseconds. */
  now_ms: number;
  /** Fresh random bytes, for new keys and ids. */
  entropy: Uint8Array;
};

export type Os = "linux" | "macos" | "windows";

export type QueryResponse = {
  stat: Stat;
} | {
  entries: Array<DirectoryEntry>;
} | {
  bytes: Uint8Array;
} | {
  path: string;
} | {
  output: ProcessOutput;
} | {
  unavailable: QueryError;
};

export type Stat = {
  kind: FileType;
  size: number;
  /** Unix seconds. */
  modified: number;
  /** The status change time (ctime), in Unix seconds. A copy can preserve `modified`, but not this. */
  changed: number;
  /** Whether the owner's execute bit is set. Always false on Windows. */
  executable: boolean;
};

export type FileType = "file" | "directory" | "symlink" | "other";

/** A name that is not UTF-8 arrives with replacement characters, so it cannot be opened by that name. */
export type DirectoryEntry = {
  name: string;
  kind: FileType;
};

export type ProcessOutput = {
  /** `None` when a signal ended the program. */
  exit_code?: undefined | number | null;
  stdout: Uint8Array;
  stderr: Uint8Array;
};

export type QueryError = "not_found" | "not_a_file" | "too_large" | "timed_out" | {
  failed: string;
};

export type Verdict = {
  decision: Decision;
  level: Level;
  /** Sorted by strictness, strictest first. */
  findings: Array<Finding>;
};

export type Level = "safe" | "risky" | "dangerous" | "critical";

/** One rule match. Its strings are already masked and escaped. */
export type Finding = {
  rule: string;
  level: Level;
  decision: Decision;
  /** What would be lost. */
  reason: string;
  /** A safer alternative. */
  remedy: string;
  /** The part of the call that matched the rule. */
  part: string;
  span: Span | null;
  /** `file:line`, if the match is in a script that the command runs. */
  location: string | null;
};

/** Byte offsets into the analyzed command. */
export type Span = {
  start: number;
  end: number;
};

export type BundleReport = {
  /** 0: verified, and the decision is allowed. 1: verified, but the decision is not allowed. 2:
   * rejected. */
  exit: number;
  /** The recomputed decision. Absent if the bundle is rejected. */
  decision: BundleDecision | null;
  reason: string | null;
  refusal: Refusal | null;
  /** What the bundle claims, once its case could be read. */
  claim_type: string | null;
  case_id: string | null;
  policy_sha256: string | null;
  /** The decisions that would pass. */
  allowed: Array<BundleDecision>;
  pinned: Pinned;
  /** The bundle's signer, if it has a valid signature. */
  signer: Signer | null;
  /** The source of the rules: a release of the format, or an external verifier. */
  rules: string;
  /** The release that wrote the bundle, according to its unauthenticated label. */
  label: string | null;
  /** What was checked up to the decision, in order. */
  checks: Array<BundleCheck>;
  /** The claims that a done receipt combines, each recomputed. */
  parts: Array<BundlePart>;
  artifacts: Array<Artifact>;
};

/** The strings are already escaped. */
export type Refusal = {
  code: RefusalCode;
  cause: string;
  remedy: string;
};

export type RefusalCode = "unreadable" | "bad_settings" | "bad_archive" | "over_limit" | "malformed" | "artifact_mismatch" | "decision_mismatch" | "unknown_claim_type" | "unknown_verifier" | "needs_python_parser" | "unverified_cosignature" | "outside_verifier_failed" | "claim_type_not_accepted" | "policy_not_accepted" | "case_not_accepted" | "unsigned" | "bad_signature" | "untrusted_signer";

/** What the consumer required. With nothing pinned, a pass shows only that the bundle is self-
 * consistent. */
export type Pinned = {
  claim_type: boolean;
  policy: boolean;
  case_id: boolean;
  producer: boolean;
};

export type Signer = {
  /** Written as 64 hex digits. The point is decoded only to verify, so that reading a policy stays
   * cheap. */
  public_key: string;
  key_id: string;
  /** Whether the key is one of the consumer's. Anyone can make an untrusted signature. */
  trusted: boolean;
};

export type BundleCheck = {
  id: string;
  /** `met` or `passed`, `failed`, or `unavailable`. */
  status: string;
  /** The check's other fields as JSON text, which keeps numbers of any size exact. Empty if it has
   * none. */
  detail: string;
};

export type BundlePart = {
  claim_type: string;
  decision: BundleDecision;
  reason: string;
  checks: Array<BundleCheck>;
};

/** An artifact whose length and digest were checked. */
export type Artifact = {
  name: string;
  path: string;
  sha256: string;
  length: number;
};

/** Strings are escaped for a terminal. A web page must still render them as text. */
export type RecordReport = {
  /** 0: trusted. 1: intact but not trusted. 2: rejected. */
  exit: number;
  /** Absent if the record is rejected. */
  decision: RecordDecision | null;
  /** The result, in a sentence. */
  reason: string;
  refusal: RecordRefusal | null;
  claim_type: RecordFormat | null;
  /** The key that verifies the signature. */
  signer: string | null;
  /** The record's contents. Empty unless the signature is valid. */
  facts: Array<RecordFact>;
};

export type RecordDecision = "trusted" | "untrusted";

export type RecordRefusal = {
  code: RecordRefusalCode;
  cause: string;
  remedy: string;
};

export type RecordRefusalCode = "unreadable" | "over_limit" | "malformed" | "unknown_format" | "unsigned" | "no_key" | "untrusted_signer" | "bad_signature" | "expired" | "not_yet_valid";

export type RecordFormat = "agent_manifest" | "agent_manifest_cose" | "trace" | "sbom" | "verification_key" | "verification_context";

export type RecordFact = {
  name: string;
  value: string;
};

/** Its strings are masked and escaped. */
export type Change = {
  /** The item's id. */
  item: string;
  scope: Scope;
  kind: ItemKind;
  name: string;
  weight: Weight;
  summary: string;
  file: string;
  notes: Array<string>;
  history?: undefined | History | null;
};

/** The severity of a change, highest first. */
export type Weight = "runs-code" | "rights" | "not-measured" | "steers" | "routine";

export type History = {
  /** From the file's modification time, which anyone with write access can set. */
  age_seconds: number | null;
  /** The author of the last commit that changed the file. */
  author: string | null;
  uncommitted: boolean | null;
  /** The masked diff from the approved text to the current text. */
  diff?: undefined | string | null;
};

/** The output and exit code of a hook. */
export type HookReply = {
  stdout: string;
  stderr: string;
  exit_code: number;
};

export type HookArguments = {
  host: Host;
  home: string | null;
  /** The file that contains a custom check. */
  checks: string | null;
  /** The maximum number of bytes to read from stdin. */
  read_limit: number;
};

export type Question = {
  call: ToolCall;
  effects: Array<Effect>;
};

/** A tool call that has not run yet. Nothing in it is masked. */
export type ToolCall = {
  host: Host;
  kind: CallKind;
  /** The command, the path, the patch or the tool's name. */
  subject: string;
  /** Set for a command. */
  shell: Shell | null;
  cwd: string;
  /** The host's complete event, as JSON text. */
  payload: string;
};

export type CallKind = "command" | "read" | "search" | "write" | "delete" | "patch" | "tool" | "typed";

export type Effect = {
  action: Action;
  target: Target;
  /** The path or resource acted on, if any. `…` represents unknown text. */
  subject: string;
  /** True if the effect occurs only when an earlier step, such as a `cd`, fails. */
  doubtful: boolean;
  span: Span | null;
  /** `file:line`, inside a script. */
  location: string | null;
  /** The working directory of an `Action::Run`. */
  folder: string | null;
};

export type Action = "read" | "write" | "move" | "delete" | "publish" | "copy" | "send" | "permit" | "execute" | "discard" | "destroy" | "change" | "run" | "call";

export type Target = "ordinary" | "disposable" | "home" | "system" | "system-file" | "project" | "git-dir" | "source" | "data" | "outside" | "unresolved" | "protected" | "device" | "startup" | "secret" | "guard" | "hooks" | "agent-settings" | "fetched" | "decoded" | "reverse-shell" | "fork-bomb" | "guard-control" | "unguarded-agent" | "changes" | "stash" | "branch" | "history" | "remote-history" | "remote-ref" | "commits" | "database" | "infrastructure" | "storage" | "container-data" | "repository" | "package" | "release" | "deployment" | "exposure" | "volume" | "backups" | "accounts" | "privilege" | "root" | "power" | "protection" | "services" | "processes" | "system-packages" | "packages" | "schedule" | "logs" | "registry" | "boot" | "unversioned" | "likely-secret" | "credential" | "unseen" | "unanalyzed" | "opaque" | "bare-shell" | "typed" | "unchecked";

export type Query = {
  type: "stat";
  path: string;
} | {
  type: "list";
  path: string;
} | {
  type: "read";
  path: string;
  limit: number;
} | {
  type: "read_range";
  path: string;
  offset: number;
  length: number;
} | {
  type: "real_path";
  path: string;
} | {
  type: "read_link";
  path: string;
} | {
  type: "run";
} & ProcessSpec;

/** A process to spawn directly, without a shell. `env` extends the caller's environment. */
export type ProcessSpec = {
  argv: Array<string>;
  cwd: string;
  env: Array<[string, string]>;
  stdin: Uint8Array;
  timeout_ms: number;
};

/** Missing directories are created with mode 0700, and new files with mode 0600. */
export type FileOperation = {
  type: "replace";
  path: string;
  bytes: Uint8Array;
} | {
  type: "create";
  path: string;
  bytes: Uint8Array;
} | {
  type: "append";
  path: string;
  bytes: Uint8Array;
} | {
  type: "symlink";
  path: string;
  target: string;
} | {
  type: "rename";
  from: string;
  to: string;
} | {
  type: "remove";
  path: string;
};

export type Functions = {
  check: { arguments: CheckArguments; response: Verdict };
  verify_bundle: { arguments: VerifyBundle; response: BundleReport };
  verify_record: { arguments: VerifyRecord; response: RecordReport };
  fingerprint: { arguments: Fingerprint; response: Snapshot };
  diff: { arguments: Diff; response: Array<Change> };
  hook: { arguments: Hook; response: HookReply };
  hook_arguments: { arguments: CommandLine; response: HookArguments };
  hook_failure: { arguments: HookFailure; response: HookReply };
  custom_check_input: { arguments: CustomCheckArguments; response: Question | null };
  custom_check_result: { arguments: CustomCheckResult; response: Opinion };
};
