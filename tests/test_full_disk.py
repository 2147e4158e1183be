"""The overrides, `doctor` and `uninstall` on a tmpfs without free blocks or inodes.

Each test runs this file again in a private mount namespace, where it calls one `check_*` function.
"""

import errno
import itertools
import json
import os
import re
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import pytest
from sandbox import FORESTAY, Sandbox

DANGEROUS_COMMAND = "git push --force"
SETTINGS_PATHS = ["~/.claude/settings.json", "~/.cursor/hooks.json"]


def run_in_mount_namespace(check: Callable[..., None], root: Path, *arguments: str) -> None:
    options = ["--mount"] if os.geteuid() == 0 else ["--mount", "--map-root-user"]
    argv = ["unshare", *options, sys.executable, __file__, check.__name__, str(root), *arguments]
    result = subprocess.run(argv, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


def mount_sandbox(root: Path) -> Sandbox:
    size = FORESTAY.stat().st_size + (4 << 20)
    subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={size},nr_inodes=400", "tmpfs", root], check=True)
    sandbox = Sandbox(root)
    sandbox.env |= {"PATH": "/usr/bin:/bin", "TMPDIR": str(root)}
    return sandbox


def fill_disk(sandbox: Sandbox, resource: str) -> None:
    """Uses up the "blocks", the "inodes" or "both"."""
    if resource != "inodes":
        with pytest.raises(OSError) as raised, open(sandbox.root / "filler", "ab", buffering=0) as file:
            while True:
                file.write(bytes(1 << 16))
        assert raised.value.errno == errno.ENOSPC and os.statvfs(sandbox.root).f_bavail == 0
    if resource != "blocks":
        with pytest.raises(OSError) as raised:
            for index in itertools.count():
                (sandbox.root / f"filler-{index}").touch()
        assert raised.value.errno == errno.ENOSPC


def run_hook(sandbox: Sandbox, command: str = DANGEROUS_COMMAND) -> str:
    payload = {"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": command}}
    return sandbox.run_forestay("hook", "codex", stdin=json.dumps(payload)).stdout


def is_denied(sandbox: Sandbox, command: str = DANGEROUS_COMMAND) -> bool:
    reply = run_hook(sandbox, command)
    assert reply == "{}\n" or '"deny"' in reply, reply
    return reply != "{}\n"


def remove_reserve(sandbox: Sandbox) -> None:
    """Leaves the state that release 0.1.0 installs."""
    sandbox.get_path("~/.forestay/bin/reserve").unlink()
    sandbox.get_path("~/.forestay/controls/v1/reserve").unlink()


def check_off_and_on(root: Path, resource: str, setup: str) -> None:
    sandbox = mount_sandbox(root)
    if setup == "install":
        sandbox.run_forestay("install", "claude-code")
    elif setup == "session":
        sandbox.run_forestay("hook", "codex", stdin='{"hook_event_name": "SessionStart"}')
    # The disk is filled again each time, as by a process that keeps writing.
    for command in ["off", "off", "on", "off", "on"]:
        fill_disk(sandbox, resource)
        sandbox.run_forestay(command)
        fill_disk(sandbox, resource)
        assert is_denied(sandbox) == (command == "on"), command
        assert is_denied(sandbox, "rm -rf ~/.forestay")


@pytest.mark.parametrize(
    ("resource", "setup"),
    [
        ("blocks", "install"),
        ("inodes", "install"),
        ("both", "install"),
        ("both", "session"),
        ("blocks", "none"),
    ],
)
def test_off_and_on(temp_directory: Path, resource: str, setup: str) -> None:
    run_in_mount_namespace(check_off_and_on, temp_directory, resource, setup)


def check_allow_skip_and_doctor(root: Path) -> None:
    sandbox = mount_sandbox(root)
    sandbox.run_forestay("install", "claude-code")
    (override_id,) = re.findall(r"forestay allow (\w+)", run_hook(sandbox))
    fill_disk(sandbox, "blocks")
    sandbox.run_forestay("skip", "2")
    assert [is_denied(sandbox) for _ in range(3)] == [False, False, True]
    sandbox.run_forestay("on")
    fill_disk(sandbox, "both")
    assert "No space left" in sandbox.run_forestay("skip", expected_exit_code=1).stderr
    assert is_denied(sandbox)
    sandbox.run_forestay("allow", override_id)
    assert [is_denied(sandbox) for _ in range(2)] == [False, True]
    assert "live deny" in sandbox.run_forestay("doctor").stdout


def test_allow_skip_and_doctor(temp_directory: Path) -> None:
    run_in_mount_namespace(check_allow_skip_and_doctor, temp_directory)


def install_and_fill(root: Path, resource: str, settings_size: int, reserve: str) -> tuple[Sandbox, str]:
    sandbox = mount_sandbox(root)
    settings = json.dumps({"version": 1, "note": "x" * settings_size}, indent=2)
    for path in SETTINGS_PATHS:
        sandbox.write_file(path, settings).chmod(0o640)
    sandbox.run_forestay("install", "claude-code", "cursor")
    if reserve == "absent":
        remove_reserve(sandbox)
    fill_disk(sandbox, resource)
    return sandbox, settings


def assert_uninstalled(sandbox: Sandbox, settings: str) -> None:
    for path in map(sandbox.get_path, SETTINGS_PATHS):
        assert path.read_text() == settings and path.stat().st_mode & 0o777 == 0o640, path
        assert list(path.parent.iterdir()) == [path], list(path.parent.iterdir())
    assert not sandbox.get_path("~/.forestay").exists()


def check_uninstall(root: Path, resource: str, settings_size: str, reserve: str) -> None:
    sandbox, settings = install_and_fill(root, resource, int(settings_size), reserve)
    # From the installed copy, whose blocks cannot be freed while it runs.
    sandbox.run_command(sandbox.get_path("~/.forestay/bin/forestay"), "uninstall", "cursor")
    fill_disk(sandbox, resource)
    sandbox.run_command(sandbox.get_path("~/.forestay/bin/forestay"), "uninstall")
    assert_uninstalled(sandbox, settings)


@pytest.mark.parametrize("resource", ["blocks", "inodes", "both"])
@pytest.mark.parametrize(("settings_size", "reserve"), [("10", "present"), ("20000", "absent")])
def test_uninstall_one_host_at_a_time(
    temp_directory: Path, resource: str, settings_size: str, reserve: str
) -> None:
    run_in_mount_namespace(check_uninstall, temp_directory, resource, settings_size, reserve)


def check_codex_uninstall(root: Path) -> None:
    sandbox = mount_sandbox(root)
    # Exit code 1, because without Codex on PATH no trust is recorded.
    sandbox.run_forestay("install", "codex", expected_exit_code=1)
    remove_reserve(sandbox)
    hooks_path = sandbox.get_path("~/.codex/hooks.json")
    settings, user_hook = (
        json.loads(hooks_path.read_text()),
        {"hooks": [{"type": "command", "command": "own"}]},
    )
    settings["hooks"]["Stop"].append(user_hook)
    hooks_path.write_text(json.dumps(settings))
    trust_record = f'[hooks.state."{hooks_path}:stop:1:0"]\ntrusted_hash = "own"\n'
    config_path = sandbox.write_file("~/.codex/config.toml", trust_record)
    fill_disk(sandbox, "both")
    sandbox.run_forestay("uninstall")
    assert json.loads(hooks_path.read_text()) == {"hooks": {"Stop": [user_hook]}}
    assert config_path.read_text() == trust_record.replace(":stop:1:", ":stop:0:")


def test_uninstall_reindexes_codex_trust_record(temp_directory: Path) -> None:
    run_in_mount_namespace(check_codex_uninstall, temp_directory)


def check_killed_uninstall(root: Path, reserve: str) -> None:
    settings_size = 300_000 if reserve == "present" else 20_000
    kill_count = 0
    for system_call in ["write", "ftruncate", "/^rename"]:
        for index in itertools.count(1):
            sandbox, settings = install_and_fill(root, "both", settings_size, reserve)
            installed = [sandbox.get_path(path).read_text() for path in SETTINGS_PATHS]
            injection = f"inject={system_call}:signal=KILL:when={index}"
            argv = ["strace", "-o", os.devnull, "-e", injection, str(FORESTAY), "uninstall"]
            result = subprocess.run(
                argv, cwd=sandbox.project, env=sandbox.env, capture_output=True, text=True
            )
            for path, installed_text in zip(SETTINGS_PATHS, installed, strict=True):
                assert sandbox.get_path(path).read_text() in (installed_text, settings), (injection, path)
            sandbox.run_forestay("uninstall")
            assert_uninstalled(sandbox, settings)
            subprocess.run(["umount", root], check=True)
            if result.returncode == 0:
                break
            assert result.returncode == -9, result
            kill_count += 1
    assert kill_count >= 5, kill_count


@pytest.mark.parametrize("reserve", ["present", "absent"])
def test_killed_uninstall_does_not_corrupt_settings(temp_directory: Path, reserve: str) -> None:
    run_in_mount_namespace(check_killed_uninstall, temp_directory, reserve)


if __name__ == "__main__":
    globals()[sys.argv[1]](Path(sys.argv[2]), *sys.argv[3:])
