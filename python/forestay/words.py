"""Generated from the Rust types by scripts/generate-types. Do not edit."""

from typing import Literal

Decision = Literal["ask", "deny", "allow"]

Level = Literal["safe", "risky", "dangerous", "critical"]

BundleDecision = Literal["contradicted", "not_established", "supported"]

RefusalCode = Literal["unreadable", "bad_settings", "bad_archive", "over_limit", "malformed", "artifact_mismatch", "decision_mismatch", "unknown_claim_type", "unknown_verifier", "needs_python_parser", "unverified_cosignature", "outside_verifier_failed", "claim_type_not_accepted", "policy_not_accepted", "case_not_accepted", "unsigned", "bad_signature", "untrusted_signer"]

RecordDecision = Literal["trusted", "untrusted"]

RecordRefusalCode = Literal["unreadable", "over_limit", "malformed", "unknown_format", "unsigned", "no_key", "untrusted_signer", "bad_signature", "expired", "not_yet_valid"]

RecordFormat = Literal["agent_manifest", "agent_manifest_cose", "trace", "sbom", "verification_key", "verification_context"]

Host = Literal["claude-code", "codex", "cursor"]

Scope = Literal["managed", "user", "project", "local"]

ItemKind = Literal["instructions", "rule", "memory", "skill", "subagent", "command", "workflow", "output-style", "schedule", "plugin", "plugin-data", "hook", "script", "mcp-server", "trust", "model", "environment", "setting", "helper", "permissions", "grant", "policy", "folder", "self-reported"]

DigestSubject = Literal["file", "value"]

Via = dict[str, str]

Weight = Literal["runs-code", "rights", "not-measured", "steers", "routine"]

CallKind = Literal["command", "read", "search", "write", "delete", "patch", "tool", "typed"]

Shell = Literal["powershell", "cmd", "bash"]

Action = Literal["read", "write", "move", "delete", "publish", "copy", "send", "permit", "execute", "discard", "destroy", "change", "run", "call"]

Target = Literal["ordinary", "disposable", "home", "system", "system-file", "project", "git-dir", "source", "data", "outside", "unresolved", "protected", "device", "startup", "secret", "guard", "hooks", "agent-settings", "fetched", "decoded", "reverse-shell", "fork-bomb", "guard-control", "unguarded-agent", "changes", "stash", "branch", "history", "remote-history", "remote-ref", "commits", "database", "infrastructure", "storage", "container-data", "repository", "package", "release", "deployment", "exposure", "volume", "backups", "accounts", "privilege", "root", "power", "protection", "services", "processes", "system-packages", "packages", "schedule", "logs", "registry", "boot", "unversioned", "likely-secret", "credential", "unseen", "unanalyzed", "opaque", "bare-shell", "typed", "unchecked"]
