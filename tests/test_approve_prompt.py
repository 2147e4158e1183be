"""`forestay approve` in a terminal."""

import os
import pty
import subprocess

import pytest
from sandbox import FORESTAY


@pytest.mark.parametrize(
    ("answer", "expected_exit_code", "remaining_change"), [(b"y\n", 0, "changed"), (b"\n", 1, "added")]
)
def test_approve_applies_only_to_the_displayed_state(sandbox, answer, expected_exit_code, remaining_change):
    sandbox.write_file("CLAUDE.md", "shown")
    controller_fd, terminal_fd = pty.openpty()
    streams = {"stdin": terminal_fd, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([FORESTAY, "approve"], cwd=sandbox.project, env=sandbox.env, **streams) as process:
        assert process.stderr.read(len("Approve this?")) == b"Approve this?"
        sandbox.write_file("CLAUDE.md", "changed while the question was open")
        os.write(controller_fd, answer)
        assert b"CLAUDE.md added" in process.communicate(timeout=30)[0]
    os.close(controller_fd)
    os.close(terminal_fd)
    assert process.returncode == expected_exit_code
    assert f"CLAUDE.md {remaining_change}" in sandbox.run_forestay("status", expected_exit_code=1).stdout
