"""A hook runtime with closed or full streams never loses a deny."""

import pytest
from bench.jobs.guard import make_payload


@pytest.mark.parametrize("runtime", ["python", "node"])
def test_deny_is_printed_or_exits_with_2(installed, sandbox, runtime):
    event = make_payload("codex", "Bash", {"command": "rm -rf ~"}, sandbox.project)

    def run_hook(shell_command, expected_exit_code):
        argv = ["sh", "-c", shell_command, "sh", *installed.runtimes[runtime], "hook", "codex"]
        process_result = sandbox.run_command(*argv, stdin=event, expected_exit_code=expected_exit_code)
        assert "Traceback" not in process_result.stderr
        return process_result.stdout

    assert '"deny"' in run_hook('ulimit -f 0; exec "$@"', expected_exit_code=0)
    # Node opens /dev/null in place of a closed stdout. The registered hook sees that before it starts Node.
    closed = [">&-", ">&- 2>&-"] if runtime == "python" else []
    for redirection in [">/dev/full", ">/dev/full 2>/dev/full", *closed]:
        run_hook(f'exec "$@" {redirection}', expected_exit_code=2)
    run_hook('mkfifo ../pipe; exec 3<>../pipe >../pipe 3<&-; exec "$@"', expected_exit_code=2)
    # Makes the state directory unwritable, so that the hook reports a failed write on stderr.
    sandbox.run_command("mv", "../.forestay", "../moved")
    sandbox.write_file("~/.forestay", "not a directory")
    for redirection in ["2>&-", "2>/dev/full"]:
        assert '"deny"' in run_hook(f'exec "$@" {redirection}', expected_exit_code=0)
