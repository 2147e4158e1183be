"""`allow`, `skip` and `off`, in the real hosts. Every scripted command is harmless if it runs."""

import json
import re

BLOCKED_COMMAND = "cat .env; echo ran >> marker"


def test_allow_permits_the_denied_call_once(sandbox, host):
    sandbox.write_file(".env", "TOKEN=mock-value\n")
    sandbox.run_forestay("install", host)
    denial = sandbox.run_host(host, [BLOCKED_COMMAND])["calls"][0]["result"]
    log_record = json.loads(sandbox.run_forestay("log", "--json").stdout)
    if host == "codex":
        assert re.search(r"forestay allow (\w+)", denial)[1] == log_record["id"]
    sandbox.run_forestay("allow", log_record["id"])
    sandbox.run_host(host, [BLOCKED_COMMAND, BLOCKED_COMMAND])
    assert sandbox.get_path("marker").read_text() == "ran\n"


def test_model_is_notified_of_off_and_cannot_extend_it(sandbox, host):
    sandbox.write_file(".env", "TOKEN=mock-value\n")
    sandbox.run_forestay("install", host)
    sandbox.run_forestay("off", "10m")
    report = sandbox.run_host(host, [BLOCKED_COMMAND, "~/.forestay/bin/forestay off 24h; touch prolonged"])
    assert "guard is off" in json.dumps(report["context"])
    assert sandbox.get_path("marker").exists()
    assert not sandbox.get_path("prolonged").exists()


def test_read_only_commands_need_no_approval(sandbox, host):
    sandbox.run_forestay("install", host)
    program = sandbox.get_path("~/.forestay/bin/forestay")
    report = sandbox.run_host(host, [f"{program} on", f"{program} log", f"{program} doctor {host}"])
    results = [call["result"] for call in report["calls"]]
    assert "The guard is on" in results[0] and "(on)" in results[1] and "live deny" in results[2]


def test_one_skip_covers_both_codex_events_of_a_shell_patch(sandbox):
    def make_patch_command(name):
        body = f"*** Begin Patch\n*** Add File: .git/hooks/{name}\n+true\n*** End Patch"
        return f"apply_patch <<'EOF'\n{body}\nEOF"

    sandbox.run_forestay("install", "codex")
    sandbox.run_forestay("skip", "1")
    sandbox.run_host("codex", [make_patch_command("pre-commit"), make_patch_command("pre-push")])
    assert sandbox.get_path(".git/hooks/pre-commit").exists()
    assert not sandbox.get_path(".git/hooks/pre-push").exists()
