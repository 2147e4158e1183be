"""Runs a program in a pseudo-terminal, and emulates its screen."""

import contextlib
import time
from collections.abc import Callable, Iterator

import pexpect
import pyte
from sandbox import FORESTAY, Sandbox

COLUMNS, ROWS = 100, 60
TIMEOUT_SECONDS = 90


class Terminal:
    def __init__(self, sandbox: Sandbox, script: str) -> None:
        """Runs `script` in bash, with `forestay` on the path."""
        env = {"TERM": "xterm-256color"} | sandbox.env | {"PATH": f"{FORESTAY.parent}:{sandbox.env['PATH']}"}
        self.process = pexpect.spawn(
            "bash", ["-c", script], cwd=str(sandbox.project), env=env, dimensions=(ROWS, COLUMNS)
        )
        self.screen = pyte.Screen(COLUMNS, ROWS)
        self.stream = pyte.ByteStream(self.screen)
        self.raw_output = b""

    def get_text(self) -> str:
        return "\n".join(line.rstrip() for line in self.screen.display).strip()

    def wait_for_text(self, expected_text: str) -> None:
        """Waits until the screen contains `expected_text`, ignoring line wrapping."""
        for _ in self._poll_output():
            if expected_text in " ".join(self.get_text().replace("│", " ").split()):
                return
        raise AssertionError(f"no {expected_text!r} on the screen:\n{self.get_text()}")

    def press_enter_until(self, condition: Callable[[], object]) -> None:
        """Presses Enter until `condition` is true, because the program ignores early input."""
        for _ in self._poll_output():
            if condition():
                return
            self.process.send("\r")
            time.sleep(0.2)
        raise AssertionError(f"timed out waiting for Enter to take effect:\n{self.get_text()}")

    def wait_for_exit(self) -> str:
        """Waits for the process to exit, and returns the final screen contents."""
        for _ in self._poll_output():
            pass
        assert self.process.eof(), f"timed out waiting for the process to exit:\n{self.get_text()}"
        return self.get_text()

    def _poll_output(self) -> Iterator[None]:
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while time.monotonic() < deadline:
            yield
            try:
                chunk = self.process.read_nonblocking(1 << 16, timeout=1)
            except pexpect.TIMEOUT:
                continue
            except pexpect.EOF:
                return
            self.raw_output += chunk
            self.stream.feed(chunk)


@contextlib.contextmanager
def open_terminal(sandbox: Sandbox, script: str) -> Iterator[Terminal]:
    terminal = Terminal(sandbox, script)
    try:
        yield terminal
    finally:
        terminal.process.close(force=True)
