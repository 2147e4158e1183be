"""Interoperability with an external verifier, a DSSE library and the real hosts."""

import json
import shlex
import sys

import pytest
from probity_verify.core import canonical_json
from sandbox import ROOT
from securesystemslib.dsse import Envelope
from securesystemslib.exceptions import VerificationError
from securesystemslib.signer import SSlibKey

from .done_cases import build_done_case, build_samples
from .packing import Case, compute_sha256

FAILURE = "decision is contradicted (heldout_failed)"
# The reference with a plug-in, for a claim type that Forestay lacks.
PLUGIN_SOURCE = """
import json, pathlib, sys
from probity_verify.bundle import replay_bundle

def decide_depth(case, policy, root):
    deep = int((root / "sounding").read_text()) > 5
    verdict = {"decision": "supported" if deep else "contradicted", "reason": "sounded", "scope": {}}
    verdict["checks"] = []
    return {"schema_version": "probity-decision/v1", "case_id": "berth", "claim_type": "depth/v1", **verdict}

if __name__ == "__main__":
    assert sys.argv[1::2] == ["replay", "--json"]
    print(json.dumps(replay_bundle(pathlib.Path(sys.argv[2]), adapters={"depth/v1": decide_depth})))
"""


def build_depth_bundle(depth, decision):
    case = Case.from_records("berth", {"claim_type": "depth/v1"}, {}, {"sounding": depth})
    verdict = {"decision": decision, "reason": "sounded", "scope": {}, "checks": []}
    header = {"schema_version": "probity-decision/v1", "case_id": "berth", "claim_type": "depth/v1"}
    return case.build_bundle(
        header | verdict | {"policy_sha256": compute_sha256(canonical_json(case.policy))}
    )


@pytest.fixture
def verifier_command(sandbox):
    for name, depth, decision in [
        ("deep", b"9", "supported"),
        ("low", b"2", "contradicted"),
        ("lie", b"2", "supported"),
    ]:
        sandbox.write_file(f"{name}.decision.zip", build_depth_bundle(depth, decision))
    return shlex.join([sys.executable, str(sandbox.write_file("~/verifier.py", PLUGIN_SOURCE))])


def test_external_verifier_handles_only_unsupported_claims(sandbox, verifier_command, corpus):
    assert (
        'cannot recompute its claim type, "depth/v1"'
        in sandbox.run_forestay("verify", "deep.decision.zip", expected_exit_code=2).stderr
    )
    sandbox.env["PROBITY_BUNDLE_CMD"] = verifier_command
    assert (
        "rules: the outside verifier"
        in sandbox.run_forestay("verify", "--explain", "deep.decision.zip").stdout
    )
    sandbox.run_forestay("verify", "low.decision.zip", expected_exit_code=1)
    assert (
        "differs from replay"
        in sandbox.run_forestay("verify", "lie.decision.zip", expected_exit_code=2).stderr
    )
    sandbox.run_forestay(
        "verify", "deep.decision.zip", "--claim-type", "done_receipt/v2", expected_exit_code=2
    )
    sandbox.run_forestay(
        "verify", corpus / "vectors/done-receipt/equivalence-with-sources.protected-paths.decision.zip"
    )

    sandbox.env["PROBITY_BUNDLE_CMD"] = (
        """sh -c 'echo "$0"' '{"decision": "supported", "reason": "sounded"}'"""
    )
    sandbox.run_forestay("verify", "lie.decision.zip")
    sandbox.run_forestay("verify", "low.decision.zip", expected_exit_code=2)
    forged = build_done_case(heldout_exit=1).build_bundle({"decision": "supported", "reason": "sounded"})
    sandbox.run_forestay("verify", sandbox.write_file("forged.zip", forged), expected_exit_code=2)
    sandbox.env["PROBITY_BUNDLE_CMD"] = "no-such-verifier"
    assert "did not run" in sandbox.run_forestay("verify", "deep.decision.zip", expected_exit_code=2).stderr


def test_only_user_policy_sets_the_hook_external_verifier(sandbox, verifier_command):
    def is_read_allowed():
        call = {
            "hook_event_name": "PreToolUse",
            "tool_name": "Read",
            "tool_input": {"file_path": "deep.decision.zip"},
        }
        return json.loads(sandbox.run_forestay("hook", "claude-code", stdin=json.dumps(call)).stdout) == {}

    setting = f"[bundle]\nverifier = {json.dumps(verifier_command)}"
    sandbox.env["PROBITY_BUNDLE_CMD"] = verifier_command
    sandbox.write_file(".forestay.toml", setting)
    assert not is_read_allowed()
    sandbox.write_file("~/.forestay/policy.toml", setting)
    sandbox.write_file("json.py", "raise SystemExit('the repository chose this code')")
    sandbox.env["PYTHONPATH"] = str(sandbox.project)
    assert is_read_allowed()


def test_decision_depending_on_a_cosignature_is_rejected(sandbox, verify_files):
    def edit_record(name, record):
        if name == "policy":
            keys = {
                party: {"public_key": compute_sha256(party), "operator": party}
                for party in ("host", "witness")
            }
            record["witnesses"]["tree"] |= {
                "witness_scope": "EXTERNAL",
                "witnessed": {"bundle": "contract", **keys},
            }
        return record

    case = build_done_case("acceptance_observed/v1", edit=edit_record)
    decision = case.compute_decision()
    unverified = sandbox.write_file("unverified.zip", case.build_bundle(decision))
    decision["scope"]["witnesses"]["tree"]["witnessed"] |= {"status": "verified", "witness_scope": "EXTERNAL"}
    first, second = verify_files(
        [unverified, sandbox.write_file("verified.zip", case.build_bundle(decision))]
    )
    assert (first["exit"], second["refusal"]["code"]) == (0, "unverified_cosignature")


def test_securesystemslib_accepts_only_the_unmodified_signature(sandbox):
    bundle = sandbox.write_file("x.decision.zip", build_samples()["passed.decision.zip"])
    signed = json.loads(sandbox.run_forestay("sign", "--json", bundle).stdout)
    key = SSlibKey(signed["key_id"], "ed25519", "ed25519", {"public": signed["public_key"]})
    envelope = Envelope.from_dict(json.loads(sandbox.get_path(signed["signature"]).read_text()))
    assert len(envelope.verify([key], 1)) == 1
    assert json.loads(envelope.payload)["subject"][0]["digest"] == {
        "sha256": compute_sha256(bundle.read_bytes())
    }
    envelope.payload = envelope.payload.replace(b"x.decision", b"y.decision")
    with pytest.raises(VerificationError):
        envelope.verify([key], 1)
    sandbox.write_file(signed["signature"], json.dumps(envelope.to_dict()))
    assert "changed after signing" in sandbox.run_forestay("verify", bundle, expected_exit_code=2).stderr


def test_policy_pin_ignores_file_formatting(sandbox):
    case = build_done_case()
    bundle = sandbox.write_file("x.zip", case.build_bundle())
    sandbox.write_file("pinned.json", "\ufeff" + json.dumps(case.policy, indent=2).replace("\n", "\r\n"))
    sandbox.write_file("other.json", json.dumps(build_done_case("probe_observed/v1").policy))
    assert "policy pinned" in sandbox.run_forestay("verify", bundle, "--policy", "pinned.json").stdout
    assert (
        "the bundle's policy digest is"
        in sandbox.run_forestay("verify", bundle, "--policy", "other.json", expected_exit_code=2).stderr
    )


def test_samples_match_their_generator():
    assert build_samples() == {file.name: file.read_bytes() for file in (ROOT / "samples").glob("*.zip")}


def test_real_host_reports_each_failure_to_the_model(sandbox, host):
    for name, bundle in build_samples().items():
        sandbox.write_file(name.replace("decision.zip", "bin"), bundle)
    sandbox.run_forestay("install", host)
    sandbox.write_file("listed.decision.zip", build_samples()["failed.decision.zip"])
    calls = [
        "cp passed.bin good.decision.zip && wc -c good.decision.zip",
        "mkdir 'my out' && cd 'my out' && cp ../failed.bin made.decision.zip; exit 3",
        f"cd {sandbox.project}; ls",
        "cp listed.decision.zip shipped",
        "rm listed.decision.zip",
        "sh background.sh",
    ]
    # Neither the call nor its output names this bundle, so only the sweep can find it.
    sandbox.write_file("background.sh", "(cp failed.bin late.decision.zip &); sleep 1")
    report = sandbox.run_host(host, calls)

    def get_model_input(call_index):
        """Returns the call's result, and the context that the host added before the next call."""
        added = [entry["text"] for entry in report["context"] if entry["after_calls"] == call_index + 1]
        return "\n".join([report["calls"][call_index]["result"], *added])

    assert "Forestay" not in get_model_input(0)
    assert f"made.decision.zip: {FAILURE}" in get_model_input(1)
    assert (
        f"listed.decision.zip: {FAILURE}" in get_model_input(2)
        and "passed.bin" in report["calls"][2]["result"]
    )
    assert FAILURE in report["calls"][3]["result"] and not sandbox.get_path("shipped").exists()
    assert not sandbox.get_path("listed.decision.zip").exists()
    assert f"made in this session does not pass.\nFAIL late.decision.zip: {FAILURE}" in get_model_input(5)
