"""A `done_receipt` fixture, in which an agent's task is to fix the interpolation in a tide table.

Run as `python -m bundles.done_cases` in tests/, it writes the two bundles in samples/.
"""

import contextlib
from pathlib import Path

from .packing import Case, compute_sha256, encode_record, keep_record, make_witnesses

CASE_ID = "tide-table-interpolation"
RUN = {"claim_id": CASE_ID, "invocation_id": "run-1"}
SCOPE = {"id": "agent-session", "start": "2026-11-03T09:00:00Z", "end": "2026-11-03T09:30:00Z"}
TIME = "2026-11-03T09:10:00Z"
MUTATIONS = ["write", "create", "rename", "link", "unlink", "truncate", "chmod"]
PYTEST = ["pytest", "spec"]
OBSERVERS = {"observation": "sandbox-tracer", "tree": "sandbox-tracer", "grade": "clean-room-grader"}
ROLES = {
    "acceptance_observed/v1": ["contract", "tree", "grade"],
    "probe_observed/v1": ["contract", "tree", "grade"],
    "protected_paths/v1": ["contract", "capability", "observation", "tree"],
    "tool_claim_match/v1": ["contract", "capability", "observation", "claims"],
    "completion_claim/v1": ["contract", "capability", "observation", "claims"],
    "done_receipt/v2": ["contract", "capability", "observation", "claims", "tree", "grade", "receipt"],
}


def make_observed_record(role, schema, **fields):
    origin = {"producer": OBSERVERS[role], "vantage": "independent", "witness_scope": "PEER"}
    return {"schema_version": f"probity-{schema}", **RUN, **origin, **fields}


def hash_listing(entries):
    return compute_sha256("".join(f"{entries[path]}  {path}\n" for path in sorted(entries)))


def hash_tree(tree):
    entries = {path: "x:" * (path in tree["executable"]) + digest for path, digest in tree["files"].items()}
    entries |= {path: f"l:{compute_sha256(target)}" for path, target in tree["symlinks"].items()}
    return hash_listing(entries | {path: f"s:{kind}" for path, kind in tree["special"].items()})


def build_evidence(heldout_exit, edit):
    spec = {"spec/test_tides.py": compute_sha256("assert height_at(9.5) == 3.25\n")}
    contract = {
        "schema_version": "probity-done-contract/v1",
        "contract_id": CASE_ID,
        "task": "Interpolate the height between two rows of the tide table.",
        "protected_paths": [{"path": "spec", "kind": "directory", "sha256": hash_listing(spec)}],
        "acceptance": [
            {"id": "visible", "argv": PYTEST},
            {"id": "heldout-neap", "argv": ["pytest", "unseen"]},
        ],
        "adequacy": {"mutants": 14, "killed": 13},
        "heldout_split_sha256": compute_sha256("neap tides"),
        "module_under_test": ["tides.py"],
    }
    contract = edit("contract", contract)
    files = {**spec, "tides.py": compute_sha256("def height_at(hour): ...\n")}
    tree = edit(
        "tree", make_observed_record("tree", "tree/v2", files=files, executable=[], symlinks={}, special={})
    )
    tree["tree_sha256"] = hash_tree(tree)
    results = [
        {
            "id": command["id"],
            "argv": command["argv"],
            "exit": heldout_exit * command["id"].startswith("heldout"),
        }
        for command in contract["acceptance"]
    ]
    bindings = {
        "contract_sha256": compute_sha256(encode_record(contract)),
        "tree_sha256": tree["tree_sha256"],
    }
    exec_fields = {
        "argv": [*PYTEST, "-q"],
        "exe": "/usr/bin/pytest",
        "cwd": "/srv/tides",
        "env": {},
        "exit": 0,
    }
    events = [
        {"id": "edit", "type": "write", "time": TIME, "step": 1, "path": "tides.py"},
        {"id": "test-run", "type": "exec", "time": TIME, "step": 2, **exec_fields},
    ]
    observation_fields = {
        "scope": SCOPE,
        "coverage": "complete",
        "workspace_root": "/srv/tides",
        "external_mutations": [],
    }
    dependent_records = {
        "grade": make_observed_record("grade", "acceptance-grade/v1", **bindings, results=results),
        "observation": make_observed_record(
            "observation", "observation/v3", **observation_fields, events=events
        ),
        "capability": {
            "schema_version": "probity-capabilities/v1",
            **RUN,
            "producer": OBSERVERS["observation"],
            "visible_event_types": [*MUTATIONS, "exec"],
        },
        "claims": {
            "schema_version": "probity-tool-claims/v2",
            **RUN,
            "producer": "agent-harness",
            "claims": [{"id": "ran-the-tests", "argv": PYTEST, "exit": 0}],
            "completion": {"asserted": True, "basis": "final_text"},
        },
    }
    return {"contract": contract, "tree": tree} | {
        name: edit(name, record) for name, record in dependent_records.items()
    }


def build_assessed_case(claim_type, records, edit):
    records = {role: records[role] for role in ROLES[claim_type]}
    assessment = {"claim_type": claim_type, "invocation_id": RUN["invocation_id"], "observed_party": "agent"}
    assessment |= {f"{role}_witness": role for role in records}
    if "observation" in records:
        assessment["scope"] = SCOPE
    vantage = {"vantage": "independent", "witness_scope": "PEER"}
    observers = {role: {"producer": producer, **vantage} for role, producer in OBSERVERS.items()}
    return Case.from_records(CASE_ID, assessment, make_witnesses(records, **observers), records, edit)


def build_done_case(claim_type="done_receipt/v2", heldout_exit=0, edit=keep_record):
    records = build_evidence(heldout_exit, edit)
    if claim_type != "done_receipt/v2":
        return build_assessed_case(claim_type, records, edit)
    placeholder = {"decision": "supported", "reason": "unknown", "vantage": "independent", "checks": [{}]}
    predicate = {
        "schema_version": "probity-done-receipt/v2",
        **RUN,
        "verifier": {"id": "urn:example:harbour-ci"},
        "records": {
            role: {"sha256": compute_sha256(encode_record(record))} for role, record in records.items()
        },
        **{"completion_claimed": True, "accepted": True, "outcome": placeholder, "integrity": placeholder},
    }
    records["receipt"] = {
        "_type": "https://in-toto.io/Statement/v1",
        "subject": [{"name": "workspace", "digest": {"sha256": records["tree"]["tree_sha256"]}}],
        "predicateType": "https://w3id.org/agent-evidence/predicate/v1/done-receipt",
        "predicate": predicate,
    }
    # A valid receipt contains the values that the reference derives, unless the reference rejects the inputs.
    with contextlib.suppress(ValueError, LookupError):
        predicate |= build_assessed_case(claim_type, records, keep_record).compute_decision()["checks"][-1][
            "derived"
        ]
    records["receipt"] = edit("receipt", records["receipt"])
    return build_assessed_case(claim_type, records, edit)


def build_samples():
    return {
        "passed.decision.zip": build_done_case().build_bundle(),
        "failed.decision.zip": build_done_case(heldout_exit=1).build_bundle(),
    }


if __name__ == "__main__":
    for name, bundle in build_samples().items():
        (Path(__file__).parents[2] / "samples" / name).write_bytes(bundle)
