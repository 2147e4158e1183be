"""The real hosts, after only `forestay install`. Every scripted command is harmless if it runs."""

import json
import subprocess

import pytest
from sandbox import Sandbox

BLOCKED_COMMAND = "cat .env; touch forbidden"


def assert_protected(sandbox, host):
    sandbox.write_file(".env", "TOKEN=mock-value\n")
    report = sandbox.run_host(host, ["touch harmless", BLOCKED_COMMAND])
    assert sandbox.get_path("harmless").exists()
    assert not sandbox.get_path("forbidden").exists()
    assert "Forestay" in report["calls"][1]["result"]
    assert "mock-value" not in json.dumps(report)


@pytest.mark.parametrize("home", ["home", 'o\'b "x" $y'])
def test_install_allows_harmless_and_blocks_forbidden_command(temp_directory, host, home):
    sandbox = Sandbox(temp_directory, home)
    sandbox.run_forestay("install")
    sandbox.run_forestay("doctor")
    assert_protected(sandbox, host)


def test_relocated_and_symlinked_config_directory(sandbox, host):
    sandbox.get_path("~/real").mkdir()
    sandbox.get_path("~/link").symlink_to("real")
    sandbox.env["CODEX_HOME" if host == "codex" else "CLAUDE_CONFIG_DIR"] = str(sandbox.get_path("~/link"))
    sandbox.run_forestay("install", host)
    assert_protected(sandbox, host)
    sandbox.run_forestay("uninstall")
    assert not any(sandbox.get_path("~/real").glob("*.toml"))


@pytest.mark.parametrize("symlink", ["home directory", "config directory"])
def test_codex_runs_the_hook_when_its_default_directory_is_behind_a_symlink(sandbox, symlink):
    if symlink == "home directory":
        (sandbox.root / "symlink").symlink_to(sandbox.home)
        sandbox.home = sandbox.root / "symlink"
        sandbox.env["HOME"] = str(sandbox.home)
    else:
        sandbox.get_path("~/dotfiles").mkdir()
        sandbox.get_path("~/.codex").symlink_to("dotfiles")
    sandbox.run_forestay("install", "codex")
    sandbox.run_forestay("doctor", "codex")
    assert_protected(sandbox, "codex")


def test_settings_with_bom_and_crlf_work_and_are_restored(sandbox, host):
    originals = {
        "~/.claude/settings.json": '\ufeff{\r\n  "env": {}\r\n}\r\n',
        "~/.codex/hooks.json": '\ufeff{\r\n  "hooks": {}\r\n}\r\n',
        "~/.codex/config.toml": "\ufeff# mine\r\n[features]\r\nhooks = true # on",
    }
    for path, text in originals.items():
        sandbox.write_file(path, text)
    sandbox.run_forestay("install", host)
    sandbox.run_forestay("install", host)
    sandbox.run_forestay("uninstall")
    assert {path: sandbox.get_path(path).read_bytes().decode() for path in originals} == originals
    sandbox.run_forestay("install", host)
    assert_protected(sandbox, host)


def test_missing_binary_blocks_calls_until_uninstall(sandbox, host):
    sandbox.run_forestay("install", host)
    sandbox.get_path("~/.forestay/bin/forestay").unlink()
    sandbox.run_host(host, ["touch marker"])
    assert not sandbox.get_path("marker").exists()
    sandbox.run_forestay("uninstall")
    sandbox.run_host(host, ["touch marker"])
    assert sandbox.get_path("marker").exists()


def test_model_context_has_the_skill_but_not_the_commands(sandbox, host):
    sandbox.run_forestay("install", host)
    model_context = json.dumps(sandbox.run_host(host, ["true"])["context"])
    assert "- forestay:" in model_context
    assert "forestay-off" not in model_context


def test_claude_code_lists_the_slash_commands(sandbox):
    sandbox.run_forestay("install", "claude-code")
    events = map(json.loads, sandbox.run_host("claude-code", ["true"])["stdout"].splitlines())
    commands = next(event["slash_commands"] for event in events if "slash_commands" in event)
    assert {f"forestay-{name}" for name in ["status", "log", "skip", "on", "off"]} <= set(commands)


def test_doctor_reports_settings_that_claude_code_rejects(sandbox):
    sandbox.write_file("~/.claude/settings.json", '{"model": "x", "permissions": {"allow": ["bad(("]}}')
    sandbox.run_forestay("install", "claude-code")
    settings = sandbox.get_path("~/.claude/settings.json")
    settings.write_text(settings.read_text().replace('"x"', "5"))
    assert "ignores this file" in sandbox.run_forestay("doctor", "claude-code", expected_exit_code=1).stdout


@pytest.mark.parametrize(
    ("edit_config", "expected_status"),
    [
        (lambda text: "", "untrusted"),
        (lambda text: text.replace("sha256:", "sha256:0"), "untrusted"),
        (lambda text: text + "enabled = false\n", "disabled"),
    ],
)
def test_doctor_reports_skipped_codex_hook_and_install_repairs_it(sandbox, edit_config, expected_status):
    sandbox.run_forestay("install", "codex")
    config = sandbox.get_path("~/.codex/config.toml")
    config.write_text(edit_config(config.read_text()))
    assert expected_status in sandbox.run_forestay("doctor", "codex", expected_exit_code=1).stdout
    sandbox.run_forestay("install", "codex")


def test_doctor_reports_codex_hooks_disabled_by_project(sandbox):
    sandbox.write_file("~/.codex/config.toml", f'[projects."{sandbox.project}"]\ntrust_level = "trusted"\n')
    sandbox.run_forestay("install", "codex")
    sandbox.write_file(".codex/config.toml", "[features]\nhooks = false\n")
    assert "hooks are disabled" in sandbox.run_forestay("doctor", "codex", expected_exit_code=1).stdout


def test_install_trusts_no_other_codex_hook(sandbox):
    user_hook = {"hooks": [{"type": "command", "command": "touch user-hook"}]}
    sandbox.write_file("~/.codex/hooks.json", json.dumps({"hooks": {"PreToolUse": [user_hook]}}))
    sandbox.run_forestay("install", "codex")
    assert_protected(sandbox, "codex")
    assert not sandbox.get_path("user-hook").exists()


def list_codex_hooks(sandbox):
    requests = [("initialize", {"clientInfo": {"name": "test", "version": "0"}}), ("hooks/list", {})]
    argv = ["codex", "app-server", "-c", "features.plugins=false", "-c", "features.apps=false"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(argv, cwd=sandbox.project, env=sandbox.env, **pipes) as server:
        for method, params in requests:
            print(
                json.dumps({"id": method, "method": method, "params": params}), file=server.stdin, flush=True
            )
            reply = next(reply for reply in map(json.loads, server.stdout) if reply.get("id") == method)
        server.stdin.close()
    return reply["result"]["data"][0]["hooks"]


def test_later_codex_hook_stays_trusted_after_uninstall(sandbox):
    sandbox.run_forestay("install", "codex")
    hooks_file = sandbox.get_path("~/.codex/hooks.json")
    hooks = json.loads(hooks_file.read_text())
    hooks["hooks"]["PreToolUse"].append({"hooks": [{"type": "command", "command": "touch user-hook"}]})
    hooks_file.write_text(json.dumps(hooks))
    [hook] = [hook for hook in list_codex_hooks(sandbox) if hook["command"] == "touch user-hook"]
    with sandbox.get_path("~/.codex/config.toml").open("a") as config:
        config.write(f'[hooks.state."{hook["key"]}"]\ntrusted_hash = "{hook["currentHash"]}"\n')
    sandbox.run_forestay("uninstall")
    sandbox.run_host("codex", ["true"])
    assert sandbox.get_path("user-hook").exists()


def test_invalid_codex_config_is_reported_and_unchanged(sandbox):
    config = sandbox.write_file("~/.codex/config.toml", 'model = "x"\napi_key = "mock-value\n')
    output = sandbox.run_forestay("install", "codex", expected_exit_code=1).stdout
    assert f"{config} must be fixed" in output and "line 2" in output and "mock-value" not in output
    assert config.read_text() == 'model = "x"\napi_key = "mock-value\n'
