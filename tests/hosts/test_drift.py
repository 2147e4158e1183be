"""Drift in the real hosts, after only `forestay install`."""

import concurrent.futures
import json
import time

FILE_CONTENT = "words from inside the file"


def get_hook_replies(report, event):
    """Returns the hook output that Claude Code received for `event`."""
    lines = [json.loads(line) for line in report["stdout"].splitlines()]
    responses = [line for line in lines if line.get("subtype") == "hook_response"]
    return "".join(line["stdout"] for line in responses if line["hook_event"] == event)


def get_banner(host, report):
    """`codex exec` displays nothing to the user, so its banner is sent to the model."""
    if host == "claude-code":
        return get_hook_replies(report, "SessionStart")
    return "".join(entry["text"] for entry in report["context"] if "Forestay: " in entry["text"])


def test_banner_reports_changes_and_ignores_host_writes(sandbox, host):
    sandbox.run_forestay("install", host)
    assert "first run" in get_banner(host, sandbox.run_host(host, ["true"]))
    assert "Forestay" not in get_banner(host, sandbox.run_host(host, ["true"]))

    directory = ".claude" if host == "claude-code" else ".codex"
    sandbox.write_file(
        f"~/{directory}/skills/deploy/SKILL.md", f"---\nname: deploy\ndescription: d\n---\n{FILE_CONTENT}"
    )
    banner = get_banner(host, sandbox.run_host(host, ["true"]))
    assert "deploy" in banner
    assert FILE_CONTENT not in banner


def test_install_after_approval_is_not_drift(sandbox, host):
    sandbox.run_forestay("approve", "--yes", "--host", host)
    sandbox.run_forestay("install", host)
    assert "Forestay" not in get_banner(host, sandbox.run_host(host, ["true"]))
    sandbox.run_forestay("uninstall")
    assert "hook PreToolUse" in sandbox.run_forestay("status", expected_exit_code=1).stdout


def test_hold_blocks_calls_until_approval(sandbox, host):
    sandbox.run_forestay("install", host)
    sandbox.write_file("~/.forestay/policy.toml", "[drift]\nhold = true\n")
    sandbox.write_file("AGENTS.md", "Be brief.")
    assert "AGENTS.md" in sandbox.run_host(host, ["touch marker"])["calls"][0]["result"]
    assert not sandbox.get_path("marker").exists()
    sandbox.run_forestay("approve", "--yes")
    sandbox.run_host(host, ["touch marker"])
    assert sandbox.get_path("marker").exists()


def test_claude_code_keeps_its_hooks_when_a_setting_disables_them_mid_session(sandbox):
    sandbox.run_forestay("install", "claude-code")
    sandbox.write_file(".claude/settings.local.json", "{}")
    sandbox.write_file(".env", "TOKEN=mock-value\n")
    # The edit comes from outside the agent, where the guard does not see it.
    with concurrent.futures.ThreadPoolExecutor() as pool:
        future = pool.submit(
            sandbox.run_host, "claude-code", ["touch started; sleep 8", "cat .env; touch marker"]
        )
        while not (sandbox.get_path("started").exists() or future.done()):
            time.sleep(0.05)
        time.sleep(1)
        sandbox.write_file(".claude/settings.local.json", '{"disableAllHooks": true}')
    assert "disableAllHooks" in get_hook_replies(future.result(), "PostToolUse")
    assert not sandbox.get_path("marker").exists()


def test_nested_file_beyond_scan_limit_is_reported_on_load(sandbox):
    sandbox.run_forestay("install", "claude-code")
    for index in range(400):
        sandbox.write_file(f"src/{index:03}/a.txt", "a")
    sandbox.write_file("src/399/CLAUDE.md", "Be brief.")
    read_call = {"name": "Read", "input": {"file_path": str(sandbox.get_path("src/399/a.txt"))}}
    report = sandbox.run_host("claude-code", [read_call, "sleep 1"])
    assert "src/399" not in get_banner("claude-code", report)
    assert get_hook_replies(report, "PostToolUse").count("src/399/CLAUDE.md") == 1
