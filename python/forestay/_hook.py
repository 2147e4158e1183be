"""The Python hook runtime: reads stdin, runs the custom check and prints the reply."""

from __future__ import annotations

import os
import sys

from ._core import call
from ._values import ArgumentError, encode_content, to_path_string
from .results import HookReply, Opinion, Question

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from .results import Effect, ToolCall
    from .words import Host

    CustomCheck = Callable[[ToolCall, list[Effect]], Opinion | None]


def ask(reason: str, *, remedy: str | None = None, rule: str | None = None) -> Opinion:
    """Returns a custom check result that requires user approval for the call."""
    return Opinion({"decision": "ask", "reason": reason, "remedy": remedy, "rule": rule})


def deny(reason: str, *, remedy: str | None = None, rule: str | None = None) -> Opinion:
    """Returns a custom check result that denies the call."""
    return Opinion({"decision": "deny", "reason": reason, "remedy": remedy, "rule": rule})


def run_hook(
    host: Host,
    payload: str | bytes,
    *,
    home: str | os.PathLike[str] | None = None,
    check: CustomCheck | None = None,
) -> HookReply:
    """Handles one host event, writes the log and the state, and returns the reply to print.

    `check` receives each tool call and its effects. It can only tighten the verdict. If it raises, the call
    is denied.
    """
    arguments, attachments = {"host": host, "home": to_path_string(home)}, [encode_content(payload)]
    try:
        custom_result = None
        if check is not None and (check_input := call("custom_check_input", arguments, attachments)):
            custom_result = _run_custom_check(check, Question(check_input))
        return HookReply(call("hook", {**arguments, "custom_result": custom_result}, attachments))
    except Exception as error:
        return HookReply(
            call("hook_failure", {**arguments, "cause": _describe_exception(error)}, attachments)
        )


def _run_custom_check(check: CustomCheck, check_input: Question) -> object:
    try:
        result = check(check_input.call, check_input.effects)
        returned = result.to_dict() if isinstance(result, Opinion) else result
        return None if result is None else call("custom_check_result", {"returned": returned})
    except KeyboardInterrupt:
        raise
    # `sys.exit(0)` in a check must not allow the call.
    except BaseException as error:
        return call("custom_check_result", {"threw": _describe_exception(error)})


def _describe_exception(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}".encode(errors="replace").decode()


def _load_check_lazily(path: str) -> CustomCheck:
    """Returns a wrapper that loads the function `check` from `path` only for events that need it."""

    def check(tool_call: ToolCall, effects: list[Effect]) -> Opinion | None:
        # `runpy` and `importlib.util` cost more to import than the rest of the hook.
        module = sys.modules["forestay_checks"] = type(sys)("forestay_checks")
        module.__file__ = path
        with open(path, "rb") as file:
            exec(compile(file.read(), path, "exec", dont_inherit=True), module.__dict__)
        opinion: Opinion | None = module.check(tool_call, effects)
        return opinion

    return check


def _read_stdin(max_bytes: int) -> bytes:
    chunks = []
    while max_bytes and (chunk := os.read(0, min(max_bytes, 65536))):
        chunks.append(chunk)
        max_bytes -= len(chunk)
    return b"".join(chunks)


def _handle_event(arguments: list[str]) -> HookReply:
    if sys.stdout is None:
        raise OSError(9, "stdout is closed")
    options = call("hook_arguments", {"arguments": arguments})
    payload = _read_stdin(options["read_limit"])
    if sys.stderr is None:
        # This takes the lowest free descriptor, which is stderr's.
        os.open(os.devnull, os.O_WRONLY)
    # Output of a custom check, or of its subprocesses, must not become part of the reply.
    with open(os.dup(1), "wb") as stdout:
        os.dup2(2, 1)
        check = None if options["checks"] is None else _load_check_lazily(options["checks"])
        reply = run_hook(options["host"], payload, home=options["home"], check=check)
        stdout.write(reply.stdout.encode())
    return reply


def _write_stderr(text: str) -> None:
    """Ignores a failed write, because stdout and the exit code carry the decision."""
    try:
        if sys.stdout:
            sys.stdout.flush()
        if sys.stderr:
            sys.stderr.buffer.write(text.encode())
            sys.stderr.flush()
    except OSError:
        # Python would flush the streams again at shutdown, and then exit with 120.
        sys.stdout = sys.stderr = None


def main(arguments: list[str]) -> int:
    """`hook HOST`: one event on stdin, the reply on stdout."""
    try:
        reply = _handle_event(arguments)
    except (ArgumentError, OSError) as error:
        # The format of the native runtime.
        cause = f"{error.strerror} (os error {error.errno})" if isinstance(error, OSError) else error
        _write_stderr(f"forestay: {cause}\n")
        # Every host treats exit code 2 as a deny.
        return 2
    _write_stderr(reply.stderr)
    return reply.exit_code
