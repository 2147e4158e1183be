"""Each format's reference verifier accepts Forestay's output, and rejects it after a modification."""

import base64
import hashlib
import json
import subprocess
import sys
from pathlib import Path

import agentrust_trace
import jsonschema
import pytest
from agent_manifest import RevocationStore, VerificationContext, verify_manifest
from cryptography.exceptions import InvalidSignature
from cyclonedx.schema import SchemaVersion
from cyclonedx.validation.json import JsonStrictValidator
from sandbox import ROOT
from securesystemslib.dsse import Envelope
from securesystemslib.exceptions import VerificationError
from securesystemslib.signer import SSlibKey

from records.agent import generate_minimal_sbom, make_claude_messages, start_session, to_json_lines

LIVE_OPTIONS = ["--live-model", 'm "é"', "--live-tools", "Bash,Read,😀", "--live-mcp", "my-demo,other"]


def run_tool(name, *args):
    return subprocess.run([Path(sys.executable).with_name(name), *args], capture_output=True).returncode


def load_json(file):
    return json.loads(file.read_bytes())


def read_public_key(directory):
    return base64.urlsafe_b64decode(load_json(directory / "verification_key.json")["public_key_b64url"] + "=")


@pytest.fixture(params=["empty", "full", "approved"])
def attestation_directory(request, sandbox):
    if request.param != "empty":
        request.getfixturevalue("agent_sandbox").run_forestay("install", "claude-code")
    commands = {
        "empty": ["attest"],
        "full": ["attest", *LIVE_OPTIONS],
        "approved": ["approve", "--yes", "--sign"],
    }
    sandbox.run_forestay(*commands[request.param], "--out", "proof")
    return sandbox.get_path("proof")


def test_agent_manifest(attestation_directory):
    key = load_json(attestation_directory / "verification_key.json")
    trusted_keys = {key["key_id"]: key["public_key_b64url"]}
    context = VerificationContext(
        trusted_keys=trusted_keys, **load_json(attestation_directory / "verification_context.json")
    )
    manifest = load_json(attestation_directory / "manifest.json")
    outcome = verify_manifest(manifest, context, RevocationStore())
    assert (outcome.result.value, outcome.signature_verified) == ("VALID", True)
    manifest["artifacts"]["model_identity"]["model_id"] = "another"
    outcome = verify_manifest(manifest, context, RevocationStore())
    assert (outcome.result.value, outcome.signature_verified) == ("MISMATCH", False)

    (attestation_directory / "key.hex").write_text(read_public_key(attestation_directory).hex())
    cose = attestation_directory / "manifest.cose"
    verify_arguments = [
        "manifest",
        "verify",
        cose,
        "--public-key",
        attestation_directory / "key.hex",
        "--signature-only",
    ]
    assert run_tool(*verify_arguments) == 0
    cose.write_bytes(cose.read_bytes().replace(b"claude-code", b"claude-coda"))
    assert run_tool(*verify_arguments) == 1


def test_trace(attestation_directory):
    file, trace = attestation_directory / "trace.json", load_json(attestation_directory / "trace.json")
    trusted_keys = {
        "kty": "OKP",
        "crv": "Ed25519",
        "x": load_json(attestation_directory / "verification_key.json")["public_key_b64url"],
    }
    agentrust_trace.validate_json(trace)
    agentrust_trace.verify_record(trace, trusted_keys)
    assert run_tool("trace-tests", "verify", "--record", file, "--level", "0") == 0
    trace["tool_transcript"]["call_count"] += 1
    file.write_text(json.dumps(trace))
    with pytest.raises(InvalidSignature):
        agentrust_trace.verify_record(trace, trusted_keys)
    assert run_tool("trace-tests", "verify", "--record", file, "--level", "0") == 1


def test_cyclonedx_and_the_minimal_schema(agent_sandbox):
    start_session(agent_sandbox)
    agent_sandbox.write_file("CLAUDE.md", "Edited.")
    run_options = [
        "--run",
        agent_sandbox.write_file("~/run", to_json_lines(make_claude_messages())),
        "--run-url",
        "https://ci.example/1",
    ]
    validator = JsonStrictValidator(SchemaVersion.V1_6)
    schema = load_json(ROOT / "docs/sbom.schema.json")
    for args in [[], ["--host", "codex"], ["--host", "cursor"], [*run_options, *LIVE_OPTIONS]]:
        text = agent_sandbox.run_forestay("sbom", *args).stdout
        assert validator.validate_str(text) is None
        bom = json.loads(text)
        references = [entry["bom-ref"] for entry in bom["components"] + bom["services"]]
        assert sorted(set(references)) == sorted(references) == sorted(bom["dependencies"][0]["dependsOn"])
        assert validator.validate_str(text.replace('"SHA-256"', '"SHA-257"')) is not None
        minimal_sbom = generate_minimal_sbom(agent_sandbox, *args)
        jsonschema.validate(minimal_sbom, schema)
        for edited in [
            minimal_sbom | {"claude_md_sha256": "x"},
            {key: value for key, value in minimal_sbom.items() if key != "model_id"},
        ]:
            with pytest.raises(jsonschema.ValidationError):
                jsonschema.validate(edited, schema)


@pytest.mark.parametrize("sbom_format", ["cyclonedx", "minimal"])
def test_dsse(agent_sandbox, sbom_format):
    agent_sandbox.run_forestay("attest", "--out", "proof")
    public_key = read_public_key(agent_sandbox.get_path("proof"))
    key = SSlibKey(hashlib.sha256(public_key).hexdigest(), "ed25519", "ed25519", {"public": public_key.hex()})
    signed = agent_sandbox.write_file(
        "signed", agent_sandbox.run_forestay("sbom", "--sign", "--format", sbom_format).stdout
    )
    envelope = Envelope.from_dict(load_json(signed))
    assert len(envelope.verify([key], 1)) == 1
    head = agent_sandbox.run_command("git", "rev-parse", "HEAD").stdout.strip()
    assert json.loads(envelope.payload)["subject"] == [{"name": "project", "digest": {"gitCommit": head}}]
    assert head in agent_sandbox.run_forestay("verify", signed).stdout

    envelope.payload = envelope.payload.replace(b"my-demo", b"my-dema")
    with pytest.raises(VerificationError):
        envelope.verify([key], 1)
    signed.write_text(json.dumps(envelope.to_dict()))
    assert "edited" in agent_sandbox.run_forestay("verify", signed, expected_exit_code=2).stderr
