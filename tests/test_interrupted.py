"""Injects SIGKILL or ENOSPC into `approve`, `install` and `uninstall` at seeded points.

strace injects the fault at the Nth occurrence of a system call, so the points do not depend on timing.
FORESTAY_EVERY_POINT=1 tests all of them.
"""

import json
import os
import random
import re
import shutil
import subprocess
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import pytest
from sandbox import FORESTAY, Sandbox

MUTATING_SYSCALLS = "/^(write|fsync|fchmod|(mkdir|rename|link|unlink)(at2?)?|rmdir)$"
FAULTS = {"killed": "signal=KILL", "full": "error=ENOSPC"}
SETTINGS = '{\n  "model": "a",\n  "env": {"API_TOKEN": "mock-value"}\n}\n'

Files = dict[str, bytes | None]


@pytest.fixture(params=FAULTS)
def fault(request: pytest.FixtureRequest) -> str:
    return FAULTS[request.param]


@pytest.fixture
def sandbox(sandbox: Sandbox) -> Sandbox:
    """Removes the real hosts from PATH, because they would dominate the run time."""
    sandbox.env["PATH"] = "/usr/bin:/bin"
    return sandbox


def read_user_files(sandbox: Sandbox) -> Files:
    """Returns the contents of the hosts' configuration files, with None for each directory."""
    paths = (
        path
        for config_directory in sandbox.home.glob(".c*")
        for path in [config_directory, *config_directory.rglob("*")]
    )
    return {str(path): path.read_bytes() if path.is_file() else None for path in paths}


def link_or_copy_file(source: str, target: str) -> None:
    """Hard-links the binary, which is large and never modified in place. Copies any other file."""
    (os.link if source.endswith("bin/forestay") else shutil.copy2)(source, target)


def iter_interruptions(sandbox: Sandbox, fault: str, *command: str) -> Iterator[None]:
    """Yields after each interrupted run of `command`, and asserts that no file is partially written."""
    saved_home, trace_file = sandbox.root / "saved", sandbox.root / "trace"
    shutil.copytree(sandbox.home, saved_home, copy_function=link_or_copy_file)

    def run_traced(*options: str) -> subprocess.CompletedProcess[str]:
        shutil.rmtree(sandbox.home)
        shutil.copytree(saved_home, sandbox.home, copy_function=link_or_copy_file)
        argv = [
            "strace",
            "-o",
            str(trace_file),
            "-e",
            f"trace={MUTATING_SYSCALLS}",
            *options,
            str(FORESTAY),
            *command,
        ]
        return subprocess.run(argv, cwd=sandbox.project, env=sandbox.env, capture_output=True, text=True)

    old_files = read_user_files(sandbox)
    complete_run = run_traced()
    assert complete_run.returncode == 0, complete_run
    new_files, rng = read_user_files(sandbox), random.Random(f"{fault} {command}")
    calls = re.findall(r"^(\w+)\((\d*)", trace_file.read_text(), re.MULTILINE)
    call_counts: Counter[str] = Counter()
    injection_points = []
    for name, descriptor in calls:
        call_counts[name] += 1
        needs_no_space = "ENOSPC" in fault and name.startswith(("unlink", "rmdir"))
        if descriptor not in ("1", "2") and not needs_no_space:
            injection_points.append((name, call_counts[name]))
    if not os.environ.get("FORESTAY_EVERY_POINT"):
        # A change becomes visible at a rename, so most of the sampled points are renames.
        rename_points = [point for point in injection_points if point[0].startswith("rename")]
        injection_points = rng.sample(rename_points, min(len(rename_points), 3)) + rng.sample(
            injection_points, 2
        )
    for name, occurrence in injection_points:
        print(name, occurrence)
        process_result = run_traced("-e", f"inject={name}:{fault}:when={occurrence}")
        if "KILL" in fault:
            assert process_result.returncode == -9, process_result
        else:
            assert process_result.returncode in (0, 1, 2) and "(INJECTED)" in trace_file.read_text(), (
                process_result
            )
        for path, content in read_user_files(sandbox).items():
            if not Path(path).name.startswith(".forestay-"):
                assert content in (old_files.get(path, b"absent"), new_files.get(path, b"absent")), path
        yield


@pytest.mark.parametrize("is_first_approval", [True, False])
def test_interrupted_approve_is_recoverable(sandbox: Sandbox, fault: str, is_first_approval: bool) -> None:
    sandbox.write_file("~/.claude/settings.json", SETTINGS)
    sandbox.write_file(".forestay.toml", '[decisions]\n"git.discard" = "allow"\n')
    if not is_first_approval:
        sandbox.run_forestay("approve", "--yes")
    sandbox.write_file("~/.claude/CLAUDE.md", "new")
    sandbox.write_file(".forestay.toml", '[decisions]\n"git.force-push" = "allow"\n')
    for _ in iter_interruptions(sandbox, fault, "approve", "--yes"):
        status = subprocess.run(
            [FORESTAY, "status"], cwd=sandbox.project, env=sandbox.env, capture_output=True
        )
        assert status.returncode in (0, 1), status
        sandbox.run_forestay("approve", "--yes")
        sandbox.run_forestay("status")
        sandbox.run_forestay("check", "git push --force")
        sandbox.run_forestay("check", "git reset --hard", expected_exit_code=1)


@pytest.mark.parametrize("next_command", ["install", "uninstall"])
def test_interrupted_install_is_recoverable(sandbox: Sandbox, fault: str, next_command: str) -> None:
    sandbox.write_file("~/.claude/settings.json", SETTINGS)
    sandbox.run_forestay("approve", "--yes")
    original_files = read_user_files(sandbox)
    for _ in iter_interruptions(sandbox, fault, "install", "claude-code", "cursor"):
        if next_command == "install":
            sandbox.run_forestay("install", "claude-code", "cursor")
            sandbox.run_forestay("status", "--host", "claude-code")
        sandbox.run_forestay("uninstall")
        assert read_user_files(sandbox) == original_files
        assert not sandbox.get_path("~/.forestay/bin").exists()


def test_interrupted_uninstall_is_recoverable(sandbox: Sandbox, fault: str) -> None:
    sandbox.write_file("~/.claude/settings.json", SETTINGS)
    original_files = read_user_files(sandbox)
    sandbox.run_forestay("install", "claude-code", "cursor")
    for _ in iter_interruptions(sandbox, fault, "uninstall"):
        if "forestay" in sandbox.get_path("~/.claude/settings.json").read_text():
            assert sandbox.get_path("~/.forestay/bin/forestay").exists()
        sandbox.run_forestay("uninstall")
        assert read_user_files(sandbox) == original_files
        assert not sandbox.get_path("~/.forestay").exists()


def test_interrupted_uninstall_reindexes_codex_trust_record_once(sandbox: Sandbox) -> None:
    sandbox.run_forestay("install", "codex", expected_exit_code=1)
    file = sandbox.get_path("~/.codex/hooks.json")
    settings = json.loads(file.read_text())
    settings["hooks"]["Stop"].append({"hooks": [{"type": "command", "command": "user-hook"}]})
    file.write_text(json.dumps(settings))

    def format_trust_record(group: int, name: str) -> str:
        return f'\n[hooks.state."{file}:stop:{group}:0"]\ntrusted_hash = "{name}"\n'

    config = sandbox.write_file(
        "~/.codex/config.toml", format_trust_record(0, "forestay-hook") + format_trust_record(1, "user-hook")
    )
    for _ in iter_interruptions(sandbox, FAULTS["killed"], "uninstall"):
        sandbox.run_forestay("uninstall")
        assert config.read_text() == format_trust_record(0, "user-hook")
