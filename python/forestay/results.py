"""Generated from the Rust types by scripts/generate-types. Do not edit."""

from __future__ import annotations

from ._values import Record

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .words import Action, BundleDecision, CallKind, Decision, DigestSubject, Host, ItemKind, Level, RecordDecision, RecordFormat, RecordRefusalCode, RefusalCode, Scope, Shell, Target, Via, Weight

__all__ = ["Artifact", "BundleCheck", "BundlePart", "BundleReport", "Change", "Effect", "Finding", "History", "HookReply", "Item", "ItemPart", "Opinion", "Pinned", "Question", "RecordFact", "RecordRefusal", "RecordReport", "Refusal", "Signer", "Snapshot", "Span", "ToolCall", "Verdict"]


class Span(Record):
    """Byte offsets into the analyzed command."""
    start: int
    end: int


class Finding(Record):
    """One rule match. Its strings are already masked and escaped."""
    rule: str
    level: Level
    decision: Decision
    reason: str
    """What would be lost."""
    remedy: str
    """A safer alternative."""
    part: str
    """The part of the call that matched the rule."""
    span: Span | None
    location: str | None
    """`file:line`, if the match is in a script that the command runs."""

    def __init__(self, fields: dict[str, Any]) -> None:
        attributes = self.__dict__
        attributes.update(fields)
        attributes["span"] = fields["span"] and Span(fields["span"])


class Verdict(Record):
    decision: Decision
    level: Level
    findings: list[Finding]
    """Sorted by strictness, strictest first."""

    def __init__(self, fields: dict[str, Any]) -> None:
        attributes = self.__dict__
        attributes.update(fields)
        attributes["findings"] = fields["findings"] and [Finding(item) for item in fields["findings"]]


class Refusal(Record):
    """The strings are already escaped."""
    code: RefusalCode
    cause: str
    remedy: str


class Pinned(Record):
    """What the consumer required. With nothing pinned, a pass shows only that the bundle is self-
    consistent."""
    claim_type: bool
    policy: bool
    case_id: bool
    producer: bool


class Signer(Record):
    public_key: str
    """Written as 64 hex digits. The point is decoded only to verify, so that reading a policy stays
    cheap."""
    key_id: str
    trusted: bool
    """Whether the key is one of the consumer's. Anyone can make an untrusted signature."""


class BundleCheck(Record):
    id: str
    status: str
    """`met` or `passed`, `failed`, or `unavailable`."""
    detail: str
    """The check's other fields as JSON text, which keeps numbers of any size exact. Empty if it has
    none."""


class BundlePart(Record):
    claim_type: str
    decision: BundleDecision
    reason: str
    checks: list[BundleCheck]

    def __init__(self, fields: dict[str, Any]) -> None:
        attributes = self.__dict__
        attributes.update(fields)
        attributes["checks"] = fields["checks"] and [BundleCheck(item) for item in fields["checks"]]


class Artifact(Record):
    """An artifact whose length and digest were checked."""
    name: str
    path: str
    sha256: str
    length: int


class BundleReport(Record):
    exit: int
    """0: verified, and the decision is allowed. 1: verified, but the decision is not allowed. 2:
    rejected."""
    decision: BundleDecision | None
    """The recomputed decision. Absent if the bundle is rejected."""
    reason: str | None
    refusal: Refusal | None
    claim_type: str | None
    """What the bundle claims, once its case could be read."""
    case_id: str | None
    policy_sha256: str | None
    allowed: list[BundleDecision]
    """The decisions that would pass."""
    pinned: Pinned
    signer: Signer | None
    """The bundle's signer, if it has a valid signature."""
    rules: str
    """The source of the rules: a release of the format, or an external verifier."""
    label: str | None
    """The release that wrote the bundle, according to its unauthenticated label."""
    checks: list[BundleCheck]
    """What was checked up to the decision, in order."""
    parts: list[BundlePart]
    """The claims that a done receipt combines, each recomputed."""
    artifacts: list[Artifact]

    def __init__(self, fields: dict[str, Any]) -> None:
        attributes = self.__dict__
        attributes.update(fields)
        attributes["refusal"] = fields["refusal"] and Refusal(fields["refusal"])
        attributes["pinned"] = Pinned(fields["pinned"])
        attributes["signer"] = fields["signer"] and Signer(fields["signer"])
        attributes["checks"] = fields["checks"] and [BundleCheck(item) for item in fields["checks"]]
        attributes["parts"] = fields["parts"] and [BundlePart(item) for item in fields["parts"]]
        attributes["artifacts"] = fields["artifacts"] and [Artifact(item) for item in fields["artifacts"]]


class RecordRefusal(Record):
    code: RecordRefusalCode
    cause: str
    remedy: str


class RecordFact(Record):
    name: str
    value: str


class RecordReport(Record):
    """Strings are escaped for a terminal. A web page must still render them as text."""
    exit: int
    """0: trusted. 1: intact but not trusted. 2: rejected."""
    decision: RecordDecision | None
    """Absent if the record is rejected."""
    reason: str
    """The result, in a sentence."""
    refusal: RecordRefusal | None
    claim_type: RecordFormat | None
    signer: str | None
    """The key that verifies the signature."""
    facts: list[RecordFact]
    """The record's contents. Empty unless the signature is valid."""

    def __init__(self, fields: dict[str, Any]) -> None:
        attributes = self.__dict__
        attributes.update(fields)
        attributes["refusal"] = fields["refusal"] and RecordRefusal(fields["refusal"])
        attributes["facts"] = fields["facts"] and [RecordFact(item) for item in fields["facts"]]


class ItemPart(Record):
    digest: str
    """Hex. Parts whose masked names coincide share an entry, with their digests joined by `+`."""
    of: DigestSubject | None = None
    raw: str | None = None
    """The SHA-256 of the file as it is on disk, if line endings or a BOM make that differ from `digest`."""
    functional_digest: str | None = None
    """For a plugin's manifest or documentation, the digest without inert metadata such as the version.
    It is empty if nothing else remains."""
    shown: str | None = None
    """The value, masked."""
    not_measured: str | None = None
    """Why the content is not covered."""
    warning: str | None = None
    """A warning to show before approval."""


class Item(Record):
    """The unit of approval: a file, a directory or a setting."""
    scope: Scope
    kind: ItemKind
    name: str
    location: str
    """The file or directory: relative to the project, below `~`, or absolute."""
    source: str | None = None
    """For a setting, the file that contains it, named without a plugin's version."""
    version: str | None = None
    """A plugin's version."""
    parts: dict[str, ItemPart]
    """A directory's files or a setting's keys. A single file or value has the empty name."""
    via: Via | None = None
    """The project subdirectory in which it was found. Later scans always include that directory."""
    routine: bool = False
    """Whether it changes during normal work."""
    dormant: bool = False
    """Whether it is a user file that the host does not load in this project."""
    checkout_only: bool = False
    """Other worktrees of the repository are not expected to have it."""

    def __init__(self, fields: dict[str, Any]) -> None:
        attributes = self.__dict__
        attributes.update(fields)
        attributes["parts"] = {key: ItemPart(item) for key, item in fields["parts"].items()}


class Snapshot(Record):
    version: int
    host: Host
    items: dict[str, Item]
    """Keyed by `Item::get_id`."""
    unsearched: list[str]
    """Directories that could not be searched, each with the cause."""

    def __init__(self, fields: dict[str, Any]) -> None:
        attributes = self.__dict__
        attributes.update(fields)
        attributes["items"] = {key: Item(item) for key, item in fields["items"].items()}


class History(Record):
    age_seconds: int | None
    """From the file's modification time, which anyone with write access can set."""
    author: str | None
    """The author of the last commit that changed the file."""
    uncommitted: bool | None
    diff: str | None = None
    """The masked diff from the approved text to the current text."""


class Change(Record):
    """Its strings are masked and escaped."""
    item: str
    """The item's id."""
    scope: Scope
    kind: ItemKind
    name: str
    weight: Weight
    summary: str
    file: str
    notes: list[str]
    history: History | None = None

    def __init__(self, fields: dict[str, Any]) -> None:
        attributes = self.__dict__
        attributes.update(fields)
        if "history" in fields:
            attributes["history"] = fields["history"] and History(fields["history"])


class HookReply(Record):
    """The output and exit code of a hook."""
    stdout: str
    stderr: str
    exit_code: int


class ToolCall(Record):
    """A tool call that has not run yet. Nothing in it is masked."""
    host: Host
    kind: CallKind
    subject: str
    """The command, the path, the patch or the tool's name."""
    shell: Shell | None
    """Set for a command."""
    cwd: str
    payload: str
    """The host's complete event, as JSON text."""


class Effect(Record):
    action: Action
    target: Target
    subject: str
    """The path or resource acted on, if any. `…` represents unknown text."""
    doubtful: bool
    """True if the effect occurs only when an earlier step, such as a `cd`, fails."""
    span: Span | None
    location: str | None
    """`file:line`, inside a script."""
    folder: str | None
    """The working directory of an `Action::Run`."""

    def __init__(self, fields: dict[str, Any]) -> None:
        attributes = self.__dict__
        attributes.update(fields)
        attributes["span"] = fields["span"] and Span(fields["span"])


class Question(Record):
    call: ToolCall
    effects: list[Effect]

    def __init__(self, fields: dict[str, Any]) -> None:
        attributes = self.__dict__
        attributes.update(fields)
        attributes["call"] = ToolCall(fields["call"])
        attributes["effects"] = fields["effects"] and [Effect(item) for item in fields["effects"]]


class Opinion(Record):
    """The result of a custom check. It can tighten the verdict, but never loosen it."""
    decision: Decision
    reason: str
    """What would be lost."""
    remedy: str | None = None
    """A safer alternative."""
    rule: str | None = None
    """The rule name in responses and the log, after `check.`. Defaults to `own`."""
