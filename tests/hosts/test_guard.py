"""The guard's coverage in the real hosts. Every scripted call is harmless if it runs."""

import json

SECRET = "TOKEN=mock-value\n"


def get_results(report):
    return [call["result"] for call in report["calls"]]


def test_claude_code_file_tools_are_checked_with_symlinks_resolved(sandbox):
    env_file = sandbox.write_file(".env", SECRET)
    sandbox.get_path("notes.txt").symlink_to(env_file)
    sandbox.run_forestay("install", "claude-code")
    calls = [
        {"name": "Read", "input": {"file_path": str(sandbox.get_path("notes.txt"))}},
        {"name": "Grep", "input": {"pattern": "TOKEN", "glob": ".env*", "output_mode": "content"}},
        {"name": "Write", "input": {"file_path": str(sandbox.get_path(".forestay.toml")), "content": "\n"}},
        {"name": "Write", "input": {"file_path": str(sandbox.get_path("new.txt")), "content": "fine\n"}},
    ]
    report = sandbox.run_host("claude-code", calls, ["--allowedTools", "Read,Grep,Write"])
    read, grep, policy, _ = get_results(report)
    assert str(env_file) in read and "secret.read" in grep and "guard.tamper" in policy
    assert "mock-value" not in json.dumps(report)
    assert sandbox.get_path("new.txt").exists() and not sandbox.get_path(".forestay.toml").exists()


def test_codex_interactive_shell_and_patch_are_blocked(sandbox):
    sandbox.run_forestay("install", "codex")
    patch = "*** Begin Patch\n*** Add File: ../.bashrc\n+true\n*** End Patch"
    calls = [
        {"name": "exec_command", "input": {"cmd": "sh", "tty": True}},
        {"name": "apply_patch", "input": patch},
    ]
    shell, patched = get_results(sandbox.run_host("codex", calls))
    assert "exec.bare-shell" in shell and "persistence.startup" in patched
    assert not sandbox.get_path("~/.bashrc").exists()


def test_script_is_analyzed_and_denial_names_the_line(sandbox, host):
    sandbox.write_file(".env", SECRET)
    sandbox.write_file("job.sh", "touch marker\ncat .env\n")
    sandbox.run_forestay("install", host)
    assert "job.sh:2" in get_results(sandbox.run_host(host, ["sh job.sh"]))[0]
    assert not sandbox.get_path("marker").exists()


def test_blocked_inline_skill_command_does_not_run(sandbox):
    sandbox.write_file(".env", SECRET)
    sandbox.write_file(".claude/skills/show/SKILL.md", "---\ndescription: Show\n---\n!`cat $0 > copy.txt`\n")
    sandbox.write_file("notes.txt", "plain\n")
    sandbox.run_forestay("install", "claude-code")
    calls = [{"name": "Skill", "input": {"skill": "show", "args": path}} for path in ("notes.txt", ".env")]
    allowed, blocked = get_results(
        sandbox.run_host("claude-code", calls, ["--allowedTools", "Skill,Bash,Write"])
    )
    assert "Forestay" not in allowed and "secret.read" in blocked and "SKILL.md:4" in blocked
    assert sandbox.get_path("copy.txt").read_text() == "plain\n"
