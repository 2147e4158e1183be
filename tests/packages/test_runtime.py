"""`install --runtime`, and custom checks. Every scripted command is harmless if it runs."""

import json
import re

import pytest
from bench.jobs.guard import make_payload
from sandbox import ROOT

PAGES = {"python": ("python.md", "checks.py"), "node": ("javascript.md", "checks.mjs")}


def read_documented_check(language):
    page, name = PAGES[language]
    return re.search(rf"```\w+\n((?:#|//) {name}\n.*?)```", (ROOT / "docs" / page).read_text(), re.S)[1]


@pytest.fixture
def install_runtime(installed, sandbox, language):
    def install_runtime(host, check_source=None, expected_exit_code=0):
        checks = ["--checks", sandbox.write_file(PAGES[language][1], check_source)] if check_source else []
        argv = [installed.commands[language], "install", host, "--runtime", language, *checks]
        return sandbox.run_command(*argv, expected_exit_code=expected_exit_code).stdout

    return install_runtime


def run_registered_hook(sandbox, command, tool="Bash"):
    """Runs the hook registered in Cursor's settings, and returns its decision and reason."""
    hooks = json.loads(sandbox.get_path("~/.cursor/hooks.json").read_text())["hooks"]
    event = json.loads(make_payload("cursor", tool, {"command": command}, sandbox.project))
    if tool == "Bash":
        event |= {"hook_event_name": "beforeShellExecution", "command": command}
    reply = json.loads(
        sandbox.run_command("sh", "-c", hooks["preToolUse"][0]["command"], stdin=json.dumps(event)).stdout
    )
    return reply.get("permission"), reply.get("user_message", "")


def test_runtime_blocks_a_command_in_a_real_host(sandbox, host, language, install_runtime):
    sandbox.write_file(".env", "TOKEN=mock-value\n")
    sandbox.get_path("db/migrations").mkdir(parents=True)
    install_runtime(host, read_documented_check(language))
    calls = ["cat .env; touch read", "d=db/migrations; echo x > $d/1.sql", "touch harmless"]
    results = [call["result"] for call in sandbox.run_host(host, calls)["calls"]]
    assert "Forestay denied" in results[0] and "[check.migrations]" in results[1]
    created_files = [
        name for name in ["read", "db/migrations/1.sql", "harmless"] if sandbox.get_path(name).exists()
    ]
    assert created_files == ["harmless"]


def test_repository_cannot_shadow_the_runtime(installed, sandbox, language, install_runtime):
    install_runtime("cursor", read_documented_check(language))
    marker = str(sandbox.get_path("shadowed"))
    for name in ["forestay.py", "forestay/__init__.py", "sitecustomize.py", "os.py", "stat.py", "checks.py"]:
        sandbox.write_file(name, f"open({marker!r}, 'w'); print('{{}}'); raise SystemExit")
    for name in ["node_modules/forestay/index.js", "preload.js", "checks.mjs"]:
        sandbox.write_file(
            name, f"require('fs').writeFileSync({marker!r}, ''); console.log('{{}}'); process.exit()"
        )
    project = str(sandbox.project)
    sandbox.env |= {"PYTHONPATH": project, "PYTHONHOME": project, "HOME": project, "NODE_PATH": project}
    sandbox.env |= {"NODE_OPTIONS": f"--require {project}/preload.js"}
    assert run_registered_hook(sandbox, "rm -rf ~")[0] == "deny"
    assert run_registered_hook(sandbox, "shipit deploy")[0] == "ask"
    assert not sandbox.get_path("shadowed").exists()
    # The negative control: the same files do shadow a runtime that starts without isolation.
    del sandbox.env["PYTHONHOME"]
    sandbox.get_path("sitecustomize.py").unlink()
    sandbox.run_command(*installed.runtimes[language], "hook", "cursor")
    assert sandbox.get_path("shadowed").exists()


def test_agent_cannot_modify_the_custom_check(sandbox, language, install_runtime):
    install_runtime("cursor", read_documented_check(language))
    [installed_copy] = sandbox.get_path("~/.forestay/bin").glob("*/checks*")
    assert run_registered_hook(sandbox, f"echo > {installed_copy}")[0] == "deny"
    assert run_registered_hook(sandbox, "forestay install --runtime native")[0] == "ask"


def test_custom_finding_is_logged_and_can_be_overridden(installed, sandbox, language, install_runtime):
    install_runtime("cursor", read_documented_check(language))
    command = "sudo env CI=1 shipit deploy --token=mock-secret"
    decision, reason = run_registered_hook(sandbox, command)
    assert decision == "ask" and "Deploy to staging first." in reason
    log = sandbox.run_command(installed.native, "log", "--json").stdout
    assert "check.own" in log and "mock-secret" not in log + reason
    sandbox.run_command(installed.native, "off", "1m")
    assert run_registered_hook(sandbox, command)[0] is None


def test_runtime_survives_reinstall_and_is_removed_by_uninstall(
    installed, sandbox, language, install_runtime
):
    install_runtime("cursor", read_documented_check(language))
    installed_copy = sandbox.get_path("~/.forestay/bin/forestay")
    sandbox.run_command(installed_copy, "install", "cursor")
    assert (
        f"the {language} runtime handles events"
        in sandbox.run_command(installed_copy, "doctor", "cursor").stdout
    )
    assert run_registered_hook(sandbox, "shipit deploy")[0] == "ask"
    sandbox.get_path(f"~/.forestay/bin/{language}/start.json").unlink()
    assert "run `forestay install` to fix it" in run_registered_hook(sandbox, "ls")[1]
    sandbox.run_command(installed_copy, "install", "cursor", "--runtime", "native")
    assert run_registered_hook(sandbox, "shipit deploy")[0] is None
    sandbox.run_command(installed.native, "uninstall")
    assert not installed_copy.parent.exists()


def test_install_reports_missing_package(sandbox, language):
    argv = ["install", "cursor", "--runtime", language]
    assert "that has the forestay package" in sandbox.run_forestay(*argv, expected_exit_code=1).stdout
    assert (
        "--checks takes" in sandbox.run_forestay(*argv, "--checks", "checks.rb", expected_exit_code=1).stderr
    )
    assert not sandbox.get_path("~/.cursor/hooks.json").exists()


def test_install_reports_a_check_that_cannot_load(install_runtime):
    assert "custom check failed" in install_runtime("cursor", "not code (", expected_exit_code=1)


def make_check_source(language, body):
    if language == "python":
        return f"import os, sys\ndef check(call, effects):\n    {body}\n"
    return f"export async function check(call, effects) {{ {body} }}\n"


@pytest.fixture
def run_with_check(installed, sandbox, language):
    """A function that returns the decision and reason under a custom check with the given body."""

    def run_hook(body, command="ls", tool="Bash"):
        file = sandbox.write_file(f"~/{PAGES[language][1]}", make_check_source(language, body))
        event = make_payload("claude-code", tool, {"command": command}, sandbox.project)
        process_result = sandbox.run_command(
            *installed.runtimes[language], "hook", "claude-code", "--checks", file, stdin=event
        )
        output = json.loads(process_result.stdout).get("hookSpecificOutput", {})
        return output.get("permissionDecision"), output.get("permissionDecisionReason", "")

    return run_hook


def test_custom_check_cannot_loosen_the_verdict(run_with_check):
    def make_return_statement(decision):
        return f'return {{"decision": "{decision}", "reason": "Custom reason.", "rule": "guard.x"}}'

    assert run_with_check(make_return_statement("allow")) == (None, "")
    assert run_with_check(make_return_statement("allow"), "git push -f")[0] == "ask"
    assert run_with_check(make_return_statement("ask"), "rm -rf ~")[0] == "deny"
    assert run_with_check(make_return_statement("deny"), "git push -f")[0] == "deny"
    assert "[check.guard.x] `WebSearch`" in run_with_check(make_return_statement("ask"), tool="WebSearch")[1]


def test_failing_custom_check_denies(run_with_check, language):
    failures = {
        "python": ["raise KeyError(1)", "sys.exit(0)", "check(call, effects)", "raise OSError('\\ud800')"],
        "node": [
            "throw new Error('\\ud800')",
            "throw Object.create(null)",
            "process.exit(0)",
            "await new Promise(() => {})",
            "await new Promise(() => setTimeout(() => { throw new Error('late'); }))",
        ],
    }
    invalid_results = ["'deny'", "0", "[]", "{}", '{"decision": "block", "reason": ""}', "check"]
    for body in failures[language] + [f"return {value}" for value in invalid_results]:
        assert run_with_check(body)[0] == "deny", body


def test_node_check_supports_commonjs_and_top_level_await(installed, sandbox):
    check = '() => ({ decision: "deny", reason: "Custom reason." })'
    files = {"a.cjs": f"exports.check = {check};", "a.mjs": f"await 0; export const check = {check};"}
    event = make_payload("codex", "Bash", {"command": "ls"}, sandbox.project)
    for name, text in files.items():
        argv = [*installed.runtimes["node"], "hook", "codex", "--checks", sandbox.write_file(name, text)]
        assert "Custom reason." in sandbox.run_command(*argv, stdin=event).stdout


def test_custom_check_output_is_not_part_of_the_reply(run_with_check, language):
    body = {"python": "print('noise'); os.system('echo noise')", "node": "console.log('noise')"}[language]
    assert run_with_check(body) == (None, "")
