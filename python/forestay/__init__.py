"""The safety layer for coding agents. This package is a thin binding of the Rust core."""

from __future__ import annotations

from os import fspath
from time import time_ns

from ._core import VERSION, call
from ._hook import ask, deny, run_hook
from ._values import ArgumentError, encode_content, replace_lone_surrogates, to_bytes, to_path_string
from .results import (
    BundleReport,
    Change,
    Effect,
    Finding,
    HookReply,
    Opinion,
    RecordReport,
    Snapshot,
    ToolCall,
    Verdict,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence
    from os import PathLike

    from .words import BundleDecision, Host, Shell

    Path = str | PathLike[str]
    Bytes = bytes | bytearray | memoryview

__version__ = VERSION
__all__ = [
    "ArgumentError",
    "BundleReport",
    "Change",
    "Effect",
    "Finding",
    "HookReply",
    "Opinion",
    "RecordReport",
    "Snapshot",
    "ToolCall",
    "Verdict",
    "ask",
    "check_command",
    "check_read",
    "check_write",
    "deny",
    "diff",
    "fingerprint",
    "run_hook",
    "verify_bundle",
    "verify_record",
]


def check_command(
    command: str,
    *,
    cwd: Path | None = None,
    home: Path | None = None,
    shell: Shell | None = None,
    disk: bool = False,
) -> Verdict:
    """Analyzes a shell command without executing it.

    `cwd` and `home` default to those of this process, and the format of `home` selects POSIX or Windows
    paths. With `disk`, the policy, symlinks, scripts and git state are also read, as in the hook.
    """
    return _run_check("command", command, cwd, home, shell, disk)


def check_read(
    path: Path, *, cwd: Path | None = None, home: Path | None = None, disk: bool = False
) -> Verdict:
    """Analyzes a read of `path`. The options are those of `check_command`."""
    return _run_check("read", fspath(path), cwd, home, None, disk)


def check_write(
    path: Path, *, cwd: Path | None = None, home: Path | None = None, disk: bool = False
) -> Verdict:
    """Analyzes a write to `path`. The options are those of `check_command`."""
    return _run_check("write", fspath(path), cwd, home, None, disk)


def _run_check(
    kind: str, text: str, cwd: Path | None, home: Path | None, shell: str | None, disk: bool
) -> Verdict:
    options: dict[str, object] = {}
    # Each key adds deserialization time, so default values are omitted.
    if cwd is not None:
        options["cwd"] = to_path_string(cwd)
    if home is not None:
        options["home"] = to_path_string(home)
    if shell is not None:
        options["shell"] = shell
    if disk:
        options["disk"] = disk
    arguments = {"kind": kind, "input": replace_lone_surrogates(text), "options": options}
    return Verdict(call("check", arguments))


def verify_bundle(
    data: Bytes,
    *,
    allow: Sequence[BundleDecision] | None = None,
    claim_types: Sequence[str] | None = None,
    policies: Sequence[str] | None = None,
    case_ids: Sequence[str] | None = None,
    keys: Sequence[str] | None = None,
    signature: str | None = None,
) -> BundleReport:
    """Recomputes a verdict bundle's decision. An invalid bundle does not raise: see `refusal` and `exit`.

    An omitted pin accepts any value. `keys` are the hex public keys of the trusted producers, and `signature`
    is the text of the bundle's detached signature.
    """
    lists = _validate_lists(
        allow=allow, claim_types=claim_types, policies=policies, case_ids=case_ids, keys=keys
    )
    options = {**lists, "signature": signature}
    return BundleReport(call("verify_bundle", {"options": options}, [to_bytes(data)]))


def verify_record(
    data: Bytes,
    *,
    keys: Sequence[str] = (),
    offered_key: str | None = None,
    max_age_seconds: int | None = None,
    at_seconds: int | None = None,
) -> RecordReport:
    """Verifies a manifest, a TRACE record or a signed SBOM. It is trusted only if its signer is in `keys`.

    `offered_key` is an untrusted key that accompanied the record. `at_seconds` is the Unix time of
    verification.
    """
    options = {"offered_key": offered_key, "max_age_seconds": max_age_seconds, "at_seconds": at_seconds}
    arguments = {"now_ms": time_ns() // 1_000_000, "options": {**_validate_lists(keys=keys), **options}}
    return RecordReport(call("verify_record", arguments, [to_bytes(data)]))


def _validate_lists(**lists: Sequence[str] | None) -> Mapping[str, object]:
    for name, items in lists.items():
        # A string is itself a sequence, so the core would accept it as a list of characters.
        if isinstance(items, str):
            raise ArgumentError(f"{name}: expected a list, not a string")
    return lists


def fingerprint(
    files: Mapping[str, str | Bytes],
    *,
    host: Host | None = None,
    cwd: Path | None = None,
    home: Path | None = None,
    key: str | None = None,
) -> Snapshot:
    """Returns the snapshot of the agent configuration in `files`, without file system access.

    A path may be absolute, relative to `cwd`, or start with `~/`. Values that may be secret are hashed with
    `key`. Without `key`, keep the snapshot private.
    """
    if not hasattr(files, "items"):
        raise ArgumentError("expected contents by path")
    options = {"host": host, "cwd": to_path_string(cwd), "home": to_path_string(home), "key": key}
    arguments = {"paths": [to_path_string(path) for path in files], "options": options}
    return Snapshot(call("fingerprint", arguments, [encode_content(item) for item in files.values()]))


def diff(before: Snapshot, after: Snapshot) -> list[Change]:
    """Returns the differences between two snapshots with the same key, highest severity first."""
    old, new = (item.to_dict() if isinstance(item, Snapshot) else item for item in (before, after))
    return [Change(item) for item in call("diff", {"old": old, "new": new})]
