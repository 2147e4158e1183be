"""`attest`, `approve --sign`, the key, and `verify`."""

import hashlib
import json
import shutil

import pytest
from sandbox import FORESTAY, Sandbox

from records.agent import SAMPLES, SEED, assert_no_secret

ATTESTATION_FILES = [
    "manifest.cose",
    "manifest.json",
    "trace.json",
    "verification_context.json",
    "verification_key.json",
]
KEY_PATH = "~/.forestay/keys/identity.json"


def run_attest(sandbox, *args):
    sandbox.run_forestay("attest", "--out", "proof", *args)
    return [json.loads(sandbox.get_path(f"proof/{name}.json").read_text()) for name in ["manifest", "trace"]]


def test_files_are_trusted_only_with_an_explicit_key(agent_sandbox, temp_directory):
    key = json.loads(agent_sandbox.run_forestay("attest", "--out", "proof", "--json").stdout)["public_key"]
    attestation_directory, other_user = agent_sandbox.get_path("proof"), Sandbox(temp_directory, "stranger")
    assert sorted(file.name for file in attestation_directory.iterdir()) == ATTESTATION_FILES
    assert agent_sandbox.run_forestay("verify", attestation_directory).stdout.count("OK ") == 5
    other_user.run_forestay("verify", attestation_directory, "--key", key)
    for _ in ["with no key of their own", "with one"]:
        for name in ATTESTATION_FILES:
            line = json.loads(
                other_user.run_forestay(
                    "verify", attestation_directory / name, "--json", expected_exit_code=1
                ).stdout
            )
            assert line["decision"] == "untrusted"
        other_user.run_forestay("attest")
    wrong_key_result = agent_sandbox.run_forestay(
        "verify", attestation_directory, "--key", SAMPLES / "public_key.hex", expected_exit_code=2
    )
    assert (wrong_key_result.stdout, wrong_key_result.stderr.count("FAIL ")) == ("", 5)
    assert (
        "expired"
        in agent_sandbox.run_forestay(
            "verify", attestation_directory, "--at", "2999-01-01T00:00:00Z", expected_exit_code=2
        ).stderr
    )


@pytest.mark.parametrize("name", ATTESTATION_FILES)
def test_modified_or_missing_file_is_rejected(agent_sandbox, name):
    run_attest(agent_sandbox)
    file = agent_sandbox.get_path(f"proof/{name}")
    file.write_bytes(file.read_bytes().replace(b"not-measured", b"was-measured").replace(b"Ed2", b"Ed3"))
    assert f"FAIL proof/{name}" in agent_sandbox.run_forestay("verify", "proof", expected_exit_code=2).stderr
    file.unlink()
    assert f"FAIL proof/{name}" in agent_sandbox.run_forestay("verify", "proof", expected_exit_code=2).stderr


@pytest.mark.parametrize("name", ["manifest.cose", "trace.json"])
def test_record_from_another_set_is_rejected(agent_sandbox, name):
    agent_sandbox.run_forestay("attest", "--out", "older")
    run_attest(agent_sandbox)
    for source in [f"older/{name}", "proof/manifest.json"]:
        shutil.copy(agent_sandbox.get_path(source), agent_sandbox.get_path(f"proof/{name}"))
        assert (
            f"FAIL proof/{name}: the record was not created with"
            in agent_sandbox.run_forestay("verify", "proof", expected_exit_code=2).stderr
        )
    agent_sandbox.run_forestay(
        "verify", shutil.copy(agent_sandbox.get_path(f"older/{name}"), agent_sandbox.get_path(name))
    )


def test_enforcement_mode_requires_an_active_hook(sandbox):
    hooks = {"hooks": {"PreToolUse": [{"hooks": [{"command": "forestay hook claude-code"}]}]}}
    plugins = {"forestay@m": [{"installPath": str(sandbox.get_path("~/plugin")), "version": "1"}]}
    sandbox.write_file("~/plugin/hooks/hooks.json", json.dumps(hooks))
    sandbox.write_file("~/.claude/plugins/installed_plugins.json", json.dumps({"plugins": plugins}))
    for settings, mode in [
        ({"enabledPlugins": {"forestay@m": True}}, "enforce"),
        ({"enabledPlugins": {"forestay@m": False}}, "declared"),
        ({"enabledPlugins": {"forestay@m": False}} | hooks, "enforce"),
        # Claude Code reads this key only from managed settings.
        ({"allowManagedHooksOnly": True} | hooks, "enforce"),
        ({"disableAllHooks": True} | hooks, "declared"),
    ]:
        sandbox.write_file("~/.claude/settings.json", json.dumps(settings))
        assert run_attest(sandbox)[1]["policy"]["enforcement_mode"] == mode, settings


def test_samples_verify(sandbox):
    args = ["verify", SAMPLES, "--key", SAMPLES / "verification_key.json", "--at", "2027-06-01T00:00:00Z"]
    assert sandbox.run_forestay(*args).stdout.count("OK ") == 7


def test_record_is_not_accepted_as_a_bundle(agent_sandbox):
    run_attest(agent_sandbox)
    for name in ["done.decision.zip", "done.zip"]:
        agent_sandbox.run_forestay(
            "verify",
            shutil.copy(agent_sandbox.get_path("proof/trace.json"), agent_sandbox.get_path(name)),
            expected_exit_code=2,
        )
    agent_sandbox.run_forestay(
        "verify", "proof/trace.json", "--claim-type", "done_receipt/v2", expected_exit_code=2
    )


def test_unknown_fields_are_marked_and_changes_alter_digests(agent_sandbox):
    manifest, trace = run_attest(agent_sandbox)
    before = manifest["artifacts"]
    assert set(trace["model"].values()) == {"not-measured"}
    assert trace["policy"]["enforcement_mode"] == "declared"
    agent_sandbox.write_file(".claude/skills/café/run.sh", "false\n")
    after = run_attest(agent_sandbox)[0]["artifacts"]
    assert after["system_prompt"]["hash"] != before["system_prompt"]["hash"]
    assert after["policy_bundle"]["hash"] == before["policy_bundle"]["hash"]
    agent_sandbox.write_file(
        ".mcp.json", agent_sandbox.get_path(".mcp.json").read_text().replace("fishenv", "fishvne")
    )
    assert (
        run_attest(agent_sandbox)[0]["artifacts"]["policy_bundle"]["hash"] != before["policy_bundle"]["hash"]
    )
    assert "self-reported" in run_attest(agent_sandbox, "--live-model", "m")[1]["model"]["version"]


@pytest.mark.parametrize("host", ["claude-code", "codex", "cursor"])
def test_trace_reflects_guard_state_and_log(sandbox, host):
    sandbox.run_forestay("install", host)
    assert run_attest(sandbox, "--host", host)[1]["policy"]["enforcement_mode"] == "enforce"
    sandbox.run_forestay("off")
    trace = run_attest(sandbox, "--host", host)[1]
    assert trace["policy"]["enforcement_mode"] == "declared"
    log = hashlib.sha256(sandbox.get_path("~/.forestay/log/forestay.jsonl").read_bytes()).hexdigest()
    assert trace["tool_transcript"] == {"hash": f"sha256:{log}", "call_count": 1}


def test_approve_signs_only_what_it_approved(agent_sandbox):
    agent_sandbox.run_forestay("approve", "--sign", "--out", "proof", expected_exit_code=2)
    assert not agent_sandbox.get_path("proof").exists()
    report = json.loads(
        agent_sandbox.run_forestay("approve", "--sign", "--out", "proof", "--yes", "--json").stdout
    )
    assert report["hosts"][0]["approved"] and report["attestation"]["does_not_prove"]
    agent_sandbox.run_forestay("status")
    agent_sandbox.run_forestay("verify", "proof")
    assert_no_secret(agent_sandbox.get_path("proof"))


def test_key_is_private_and_never_overwritten(agent_sandbox):
    attest_result = agent_sandbox.run_forestay("attest", "--out", "proof")
    key = agent_sandbox.get_path(KEY_PATH)
    key_text = key.read_text()
    seed = json.loads(key_text)["ed25519_seed"]
    assert key.stat().st_mode & 0o777 == 0o600
    assert seed not in attest_result.stdout + attest_result.stderr
    assert all(seed.encode() not in file.read_bytes() for file in agent_sandbox.get_path("proof").iterdir())
    agent_sandbox.run_forestay("sbom", "--sign")
    assert key.read_text() == key_text
    for call in [["--read", key], ["--write", key], [f"cat {KEY_PATH}"]]:
        agent_sandbox.run_forestay("check", *call, expected_exit_code=2)
    agent_sandbox.run_forestay("check", "echo $FORESTAY_SIGNING_KEY", expected_exit_code=1)

    key.write_text(key_text[:40])
    for command in [["attest"], ["sbom", "--sign"], ["approve", "--yes", "--sign"]]:
        assert (
            "identity.json"
            in agent_sandbox.run_forestay(*command, "--out", "none", expected_exit_code=2).stderr
        )
    assert key.read_text() == key_text[:40] and not agent_sandbox.get_path("none").exists()
    agent_sandbox.run_forestay("status", expected_exit_code=1)


def test_key_loads_from_environment_or_file(agent_sandbox):
    agent_sandbox.write_file("~/seed", SEED + "\r\n")
    from_file = run_attest(agent_sandbox, "--key-file", agent_sandbox.get_path("~/seed"))[1]["cnf"]
    agent_sandbox.env["FORESTAY_SIGNING_KEY"] = SEED
    assert run_attest(agent_sandbox)[1]["cnf"] == from_file
    assert not agent_sandbox.get_path(KEY_PATH).exists()
    assert_no_secret(agent_sandbox.get_path("proof"))


def test_failed_write_preserves_previous_files(agent_sandbox):
    run_attest(agent_sandbox)
    before = {file.name: file.read_bytes() for file in agent_sandbox.get_path("proof").iterdir()}
    tools = ",".join(f"tool{index}" for index in range(100))
    size_limited_argv = ["sh", "-c", 'trap "" XFSZ; ulimit -f 8; exec "$@"', "sh", FORESTAY]
    assert (
        "cannot write"
        in agent_sandbox.run_command(
            *size_limited_argv, "attest", "--out", "proof", "--live-tools", tools, expected_exit_code=2
        ).stderr
    )
    assert {file.name: file.read_bytes() for file in agent_sandbox.get_path("proof").iterdir()} == before
    agent_sandbox.get_path("other/trace.json").mkdir(parents=True)
    agent_sandbox.run_forestay("attest", "--out", "other", expected_exit_code=2)
    assert [file.name for file in agent_sandbox.get_path("other").iterdir()] == ["trace.json"]
