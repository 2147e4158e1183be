"""Cases as plain data, and bundles made of them with the reference verifier."""

import hashlib
import io
import json
import tempfile
import zipfile
from dataclasses import dataclass
from pathlib import Path

from probity_verify.core import adjudicate, canonical_json


def compute_sha256(data):
    return hashlib.sha256(
        data.encode("utf-8", "surrogateescape") if isinstance(data, str) else data
    ).hexdigest()


def to_compact_json(value):
    return json.dumps(value, sort_keys=True, separators=(",", ":"))


def encode_record(record):
    return record if isinstance(record, bytes) else json.dumps(record, indent=1).encode() + b"\n"


def keep_record(name, record):
    """The default `edit`. Builders pass each record through `edit` before they hash or sign it."""
    return record


@dataclass
class Case:
    case: dict
    policy: dict
    # By path.
    files: dict

    @classmethod
    def from_records(cls, case_id, assessment, witnesses, records, edit=keep_record):
        """Returns a case whose artifacts are `records`, keyed by file name."""
        files = {name: encode_record(record) for name, record in records.items()}
        artifacts = {
            name: {"path": name, "sha256": compute_sha256(data), "length": len(data)}
            for name, data in files.items()
        }
        case = {"schema_version": "probity-case/v1", "case_id": case_id, "artifacts": artifacts}
        policy = {
            "schema_version": "probity-policy/v1",
            "witnesses": witnesses,
            "assessments": {case_id: assessment},
        }
        return cls(case, edit("policy", policy), files)

    def compute_decision(self):
        """Returns the reference verifier's decision, and propagates its exceptions."""
        with tempfile.TemporaryDirectory() as directory:
            root = Path(directory).resolve()
            for path, data in self.files.items():
                (root / path).write_bytes(data)
            return adjudicate(self.case, self.policy, root)

    def build_members(self, decision=None):
        control_files = {
            "case": self.case,
            "policy": self.policy,
            "decision": self.compute_decision() if decision is None else decision,
        }
        members = {f"artifacts/{path}": data for path, data in self.files.items()}
        return members | {f"{name}.json": canonical_json(value) for name, value in control_files.items()}

    def build_bundle(self, decision=None):
        return pack_archive(self.build_members(decision))


def make_witnesses(records, **extra_fields):
    """Returns a witness for each record. `extra_fields` maps a witness name to additional fields."""
    return {
        name: {
            "artifact": name,
            "sha256": compute_sha256(encode_record(record)),
            "authority": "harbour-ci",
            **extra_fields.get(name, {}),
        }
        for name, record in records.items()
    }


def pack_archive(members, method=zipfile.ZIP_STORED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, data in sorted(members.items()):
            info = zipfile.ZipInfo(name)
            info.create_system, info.external_attr = 3, 0o100644 << 16
            archive.writestr(info, data, method)
    return buffer.getvalue()
