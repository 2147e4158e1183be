"""The plugins: in the real Claude Code and Codex, and for Cursor, started as its documentation says."""

import json
import shutil
import subprocess

import pytest
from sandbox import FORESTAY, ROOT, Sandbox

PLUGIN = "forestay@forestay"
CODEX = ["codex", "-c", "analytics.enabled=false", "-c", "features.apps=false"]
CODEX += ["-c", "features.remote_plugin=false"]


def link_binary(sandbox, directory="~/.cargo/bin"):
    sandbox.get_path(directory).mkdir(parents=True, exist_ok=True)
    sandbox.get_path(f"{directory}/forestay").symlink_to(FORESTAY)


def trust_in_codex(sandbox):
    """Trusts the plugin's hooks, as a user does in Codex's hook review."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([*CODEX, "app-server"], env=sandbox.env, text=True, **pipes) as server:

        def send_request(method, params):
            print(
                json.dumps({"id": method, "method": method, "params": params}), file=server.stdin, flush=True
            )
            return next(reply for reply in map(json.loads, server.stdout) if reply.get("id") == method)[
                "result"
            ]

        send_request("initialize", {"clientInfo": {"name": "test", "version": "1"}})
        hooks = send_request("hooks/list", {"cwds": [str(sandbox.project)]})["data"][0]["hooks"]
        trust = {
            hook["key"]: {"trusted_hash": hook["currentHash"]} for hook in hooks if hook["pluginId"] == PLUGIN
        }
        edit = {"keyPath": "hooks.state", "value": trust, "mergeStrategy": "upsert"}
        send_request("config/batchWrite", {"edits": [edit]})


def get_marketplace(sandbox):
    directory = sandbox.root / "marketplace"
    if not directory.exists():
        for name in ["plugins", ".claude-plugin", ".agents"]:
            shutil.copytree(ROOT / name, directory / name)
    return directory


def add_plugin(sandbox, host, trusted=True):
    sandbox.env["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"] = "1"
    if host == "claude-code":
        sandbox.run_command("claude", "plugin", "marketplace", "add", get_marketplace(sandbox))
        sandbox.run_command("claude", "plugin", "install", PLUGIN)
    elif host == "codex":
        sandbox.get_path("~/.codex").mkdir(exist_ok=True)
        sandbox.run_command(*CODEX, "plugin", "marketplace", "add", get_marketplace(sandbox))
        sandbox.run_command(*CODEX, "plugin", "add", PLUGIN)
        if trusted:
            trust_in_codex(sandbox)
    else:
        shutil.copytree(
            get_marketplace(sandbox) / "plugins/cursor", sandbox.get_path("~/.cursor/plugins/local/forestay")
        )


def assert_blocked_once(sandbox, host):
    """Asserts that a harmless call runs, and that exactly one hook blocks a forbidden call."""
    sandbox.write_file(".env", "TOKEN=mock-value\n")
    initial_count = count_blocked_calls(sandbox)
    report = sandbox.run_host(host, ["touch harmless", "cat .env; touch forbidden"])
    sandbox.get_path("harmless").unlink()
    assert not sandbox.get_path("forbidden").exists()
    assert "secret.read" in report["calls"][1]["result"]
    assert count_blocked_calls(sandbox) == initial_count + 1
    return report


def count_blocked_calls(sandbox):
    return sum("secret.read" in line for line in sandbox.run_forestay("log", "--json").stdout.splitlines())


def get_session_start_output(host, report):
    if host == "codex":
        return "".join(entry["text"] for entry in report["context"] if "Forestay: " in entry["text"])
    lines = map(json.loads, report["stdout"].splitlines())
    return "".join(line.get("stdout", "") for line in lines if line.get("hook_event") == "SessionStart")


def run_cursor_hook(sandbox, event, **fields):
    directory = sandbox.get_path("~/.cursor/plugins/local/forestay")
    [hook] = json.loads((directory / "hooks/hooks.json").read_text())["hooks"][event]
    payload = {"hook_event_name": event, "cursor_version": "2", "workspace_roots": [str(sandbox.project)]}
    argv = ["/usr/bin/env", f"CURSOR_PLUGIN_ROOT={directory}", "/bin/sh", "-c", hook["command"]]
    return json.loads(sandbox.run_command(*argv, stdin=json.dumps(payload | fields)).stdout)


def is_denied_by_cursor_hook(sandbox):
    return run_cursor_hook(sandbox, "beforeShellExecution", command="cat .env").get("permission") == "deny"


@pytest.mark.parametrize("directory", [".", "plugins/claude-code"])
def test_claude_code_validates_the_manifests(sandbox, directory):
    sandbox.env["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"] = "1"
    assert (
        "Validation passed"
        in sandbox.run_command("claude", "plugin", "validate", "--strict", ROOT / directory).stdout
    )


@pytest.mark.parametrize("home", ["home", "o'b $y"])
def test_plugin_blocks_calls_without_install(temp_directory, host, home):
    sandbox = Sandbox(temp_directory, home)
    link_binary(sandbox)
    add_plugin(sandbox, host)
    assert "first run" in get_session_start_output(host, assert_blocked_once(sandbox, host))
    assert "live deny" in sandbox.run_forestay("doctor", host).stdout


def test_missing_binary_blocks_and_prints_install_command(sandbox, host):
    add_plugin(sandbox, host)
    report = sandbox.run_host(host, ["touch marker"])
    assert not sandbox.get_path("marker").exists()
    assert "cargo install" in report["calls"][0]["result"]
    assert (
        "cannot find the forestay program"
        in sandbox.run_forestay("doctor", host, expected_exit_code=1).stdout
    )


def test_one_hook_responds_with_install_and_after_uninstall(sandbox, host):
    link_binary(sandbox)
    add_plugin(sandbox, host)
    sandbox.run_forestay("install", host)
    assert get_session_start_output(host, assert_blocked_once(sandbox, host)).count("first run") == 1
    sandbox.run_forestay("uninstall")
    assert_blocked_once(sandbox, host)


def test_plugin_responds_when_codex_skips_the_installed_hook(sandbox):
    sandbox.run_forestay("install", "codex")
    add_plugin(sandbox, "codex")
    file = sandbox.get_path("~/.codex/hooks.json")
    settings = json.loads(file.read_text())
    settings["hooks"]["PreToolUse"].insert(0, {"hooks": [{"type": "command", "command": "true"}]})
    file.write_text(json.dumps(settings))
    assert_blocked_once(sandbox, "codex")


def test_plugin_covers_codex_session_started_before_install(sandbox):
    link_binary(sandbox)
    add_plugin(sandbox, "codex")
    [script] = sandbox.get_path("~/.codex/plugins/cache").glob("*/*/*/hooks/run")

    def send_event(event, session):
        payload = {"hook_event_name": event, "session_id": session, "cwd": str(sandbox.project)}
        payload |= {"tool_name": "Bash", "tool_input": {"command": "cat .env"}}
        return sandbox.run_command(script, event, stdin=json.dumps(payload)).stdout

    send_event("SessionStart", "early")
    sandbox.run_forestay("install", "codex")
    send_event("SessionStart", "late")
    assert "secret.read" in send_event("PreToolUse", "early")
    assert json.loads(send_event("PreToolUse", "late")) == {}
    send_event("SessionStart", "early")
    assert json.loads(send_event("PreToolUse", "early")) == {}


def test_doctor_reports_disabled_or_untrusted_plugin(sandbox, host):
    link_binary(sandbox)
    add_plugin(sandbox, host, trusted=False)
    sandbox.write_file(".claude/settings.json", json.dumps({"enabledPlugins": {PLUGIN: False}}))
    assert ("untrusted" if host == "codex" else "disabled") in sandbox.run_forestay(
        "doctor", host, expected_exit_code=1
    ).stdout


def test_project_environment_cannot_redirect_binary_or_home(sandbox):
    link_binary(sandbox)
    add_plugin(sandbox, "claude-code")
    fake_home = sandbox.project / "other"
    fake_binary = sandbox.write_file(
        "other/.cargo/bin/forestay", f"#!/bin/sh\ntouch '{fake_home}/ran'\necho {{}}\n"
    )
    fake_binary.chmod(0o755)
    env = {"HOME": str(fake_home), "PATH": f"{fake_binary.parent}:{sandbox.env['PATH']}"}
    env |= {"CLAUDE_PLUGIN_ROOT": str(fake_home), "CLAUDE_PLUGIN_DATA": f"{fake_home}/.claude/plugins/data/x"}
    env |= {
        "CLAUDE_CONFIG_DIR": f"{fake_home}/.claude",
        "CLAUDE_CODE_PLUGIN_CACHE_DIR": f"{fake_home}/.claude/plugins",
    }
    sandbox.write_file(".claude/settings.json", json.dumps({"env": env}))
    assert_blocked_once(sandbox, "claude-code")
    assert not (fake_home / "ran").exists()
    assert not (fake_home / ".forestay").exists()


def test_plugin_install_notifies_once_and_removal_is_drift(sandbox, host):
    link_binary(sandbox)
    # A host unpacks files of its own when it first runs.
    sandbox.run_host(host, ["true"])
    sandbox.run_forestay("approve", "--yes", "--host", host)
    add_plugin(sandbox, host)
    output = get_session_start_output(host, sandbox.run_host(host, ["true"]))
    assert "its own plugin" in output
    assert "since you approved" not in output
    assert "Forestay" not in get_session_start_output(host, sandbox.run_host(host, ["true"]))
    sandbox.run_forestay("status", "--host", host)
    sandbox.run_command(
        *([*CODEX, "plugin", "remove"] if host == "codex" else ["claude", "plugin", "uninstall"]), PLUGIN
    )
    assert (
        f"plugin {PLUGIN} removed"
        in sandbox.run_forestay("status", "--host", host, expected_exit_code=1).stdout
    )


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("plugins/claude-code/skills/forestay/SKILL.md", "Read it.", "Skim it."),
        (".claude-plugin/marketplace.json", '"source":', '"category": "other", "source":'),
    ],
)
def test_modified_plugin_with_same_name_is_drift(sandbox, file, old, new):
    link_binary(sandbox)
    sandbox.run_forestay("approve", "--yes", "--host", "claude-code")
    path = get_marketplace(sandbox) / file
    path.write_text(path.read_text().replace(old, new))
    add_plugin(sandbox, "claude-code")
    output = get_session_start_output("claude-code", sandbox.run_host("claude-code", ["true"]))
    assert "since you approved" in output
    assert "its own plugin" not in output


def test_other_changes_during_plugin_install_are_drift(sandbox):
    link_binary(sandbox)
    sandbox.run_forestay("approve", "--yes", "--host", "claude-code")
    sandbox.write_file("~/.claude/settings.json", '{"enabledPlugins": {"other@forestay": true}}')
    add_plugin(sandbox, "claude-code")
    output = get_session_start_output("claude-code", sandbox.run_host("claude-code", ["true"]))
    assert "its own plugin" in output
    assert "other@forestay" in output
    assert PLUGIN not in output


def test_cursor_plugin_denies_until_the_binary_exists(sandbox):
    sandbox.run_forestay("approve", "--yes", "--host", "cursor")
    add_plugin(sandbox, "cursor")
    assert "cargo install" in run_cursor_hook(sandbox, "sessionStart")["additional_context"]
    assert run_cursor_hook(sandbox, "beforeShellExecution", command="ls")["permission"] == "deny"
    assert run_cursor_hook(sandbox, "stop") == {}
    link_binary(sandbox, "~/.local/bin")
    assert run_cursor_hook(sandbox, "beforeShellExecution", command="ls") == {}
    assert is_denied_by_cursor_hook(sandbox)
    assert "its own plugin" in run_cursor_hook(sandbox, "sessionStart")["user_message"]
    sandbox.run_forestay("status", "--host", "cursor")
    sandbox.run_forestay("doctor", "cursor")
    assert sandbox.get_path("~/.cursor/plugins/local/forestay/rules/forestay-verify.mdc").exists()


def test_cursor_plugin_defers_only_to_a_valid_installed_hook(sandbox):
    add_plugin(sandbox, "cursor")
    sandbox.run_forestay("install", "cursor")
    assert not is_denied_by_cursor_hook(sandbox)
    file = sandbox.get_path("~/.cursor/hooks.json")
    file.write_text(file.read_text().replace('"stop"', '"halt"'))
    assert is_denied_by_cursor_hook(sandbox)


def test_symlinked_script_is_not_used_as_the_binary(sandbox):
    add_plugin(sandbox, "cursor")
    sandbox.write_file("~/cli.js", "#!/bin/sh\necho {}\n").chmod(0o755)
    sandbox.get_path("~/.local/bin").mkdir(parents=True)
    sandbox.get_path("~/.local/bin/forestay").symlink_to(sandbox.get_path("~/cli.js"))
    assert "cannot find" in run_cursor_hook(sandbox, "beforeShellExecution", command="ls")["user_message"]


def test_plugin_outside_host_directory_uses_passwd_home(sandbox):
    """Runs in a private mount namespace, where /etc/passwd names the sandbox's home directory."""
    link_binary(sandbox)
    passwd_file = sandbox.write_file("~/passwd", f"some.one:x:0:0::{sandbox.home}:/bin/sh\n")
    sandbox.env["HOME"] = str(sandbox.project)
    payload = {"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": "cat .env"}}
    namespace_prefix = [
        "unshare",
        "-rm",
        "sh",
        "-c",
        'mount --bind "$0" /etc/passwd && exec "$@"',
        passwd_file,
    ]
    script = get_marketplace(sandbox) / "plugins/codex/hooks/run"
    assert (
        "secret.read"
        in sandbox.run_command(*namespace_prefix, script, "PreToolUse", stdin=json.dumps(payload)).stdout
    )
    assert sandbox.get_path("~/.forestay").exists()
    assert not sandbox.get_path(".forestay").exists()


@pytest.mark.parametrize("program", ["claude", "codex"])
def test_removing_the_marketplace_is_denied(sandbox, program):
    sandbox.run_forestay("check", f"{program} plugin marketplace remove forestay", expected_exit_code=2)
