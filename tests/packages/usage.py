"""Runs in the installed package's Python, and tests the behavior that is specific to Python."""

import json
import os
import pickle
import signal
import sys
import threading
from pathlib import Path

import forestay


def raises_exception(exception_type, function):
    try:
        function()
    except exception_type:
        return True
    return False


verdict = forestay.check_read(Path(".env"), cwd=Path("/home/u/p"), home=Path("/home/u"))
match verdict:
    case forestay.Verdict(decision="deny", findings=[forestay.Finding(rule=rule), *_]):
        assert rule in repr(verdict)
    case _:
        raise AssertionError(verdict)
assert (
    pickle.loads(pickle.dumps(verdict))
    == verdict
    == forestay.Verdict(json.loads(json.dumps(verdict.to_dict())))
)
assert raises_exception(AttributeError, lambda: setattr(verdict, "decision", "allow"))
assert raises_exception(ValueError, lambda: forestay.run_hook("vim", "{}"))

bundle = Path(sys.argv[1]).read_bytes()
for data in [bundle, bytearray(bundle), memoryview(b"x" + bundle)[1:]]:
    assert forestay.verify_bundle(data, allow=("supported",)).exit == 0
assert raises_exception(AttributeError, lambda: delattr(verdict, "decision"))
assert raises_exception(forestay.ArgumentError, lambda: forestay.verify_bundle("x.zip"))

cyclic_list = []
cyclic_list.append(cyclic_list)
assert raises_exception(TypeError, lambda: forestay.verify_bundle(bundle, keys=cyclic_list))
assert raises_exception(TypeError, lambda: forestay.diff({"more": cyclic_list}, None))

event = json.dumps({"tool_name": "Bash", "tool_input": {"command": "ls"}})
assert forestay.run_hook("codex", event).stdout == "{}\n"
assert (
    "No ls."
    in forestay.run_hook(
        "codex", event, check=lambda function, _: forestay.deny(f"No {function.subject}.")
    ).stdout
)


# The mock git shows that a subprocess inherits changes to `os.environ`, and that SIGINT aborts the call.
mock_git = Path.home() / "mock-bin/git"
mock_git.parent.mkdir()
mock_git.write_text('#!/bin/sh\necho "$TEST_MARKER" >> "$0.log"\nkill -INT "$PPID"\n')
mock_git.chmod(0o755)
Path("src").mkdir()
Path("src/main.py").touch()
os.environ.update(PATH=f"{mock_git.parent}:{os.environ['PATH']}", TEST_MARKER="changed")
signal.signal(signal.SIGINT, signal.default_int_handler)
assert raises_exception(KeyboardInterrupt, lambda: forestay.check_command("rm -rf src", disk=True))
assert mock_git.with_suffix(".log").read_text().startswith("changed\n")

os.chdir("src")
os.environ["HOME"] = "/changed/home"
assert "/changed/home " in forestay.check_command("rm -rf ~").findings[0].reason
assert os.getcwd() in forestay.check_read(".env").findings[0].reason

# With preemption disabled, this thread resumes before the worker ends only if the core releases the GIL.
sys.setswitchinterval(1000)
directories, results = {"cwd": "/p", "home": "/h"}, []
worker = threading.Thread(
    target=lambda: results.append(forestay.check_command("echo a;" * 100_000, **directories))
)
worker.start()
assert not results
worker.join()
assert results[0].decision == "allow"
