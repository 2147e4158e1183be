"""Terminal behavior: color, progress indicators, completions and usage errors."""

import json
import re
import shlex
import shutil
import time

import pytest
from sandbox import FORESTAY, ROOT
from terminal import open_terminal

COLOR_ESCAPE = re.compile(rb"\x1b\[[\d;]*m")
COLORED_COMMANDS = [
    "--help",
    "instal",
    "check 'git reset --hard'",
    "rules",
    "install cursor",
    "doctor",
    "uninstall",
]


def capture_output(sandbox, script):
    with open_terminal(sandbox, script) as terminal:
        terminal.wait_for_exit()
        return terminal.raw_output


@pytest.mark.parametrize("arguments", COLORED_COMMANDS)
def test_color_requires_a_terminal_and_respects_no_color(sandbox, arguments):
    script = f"forestay install cursor > /dev/null; forestay {arguments}"
    sandbox.env["PATH"] = "/usr/bin:/bin"
    assert COLOR_ESCAPE.search(capture_output(sandbox, script))
    assert not COLOR_ESCAPE.search(capture_output(sandbox, f"{script} 2>&1 | cat"))
    assert not COLOR_ESCAPE.search(capture_output(sandbox, f"export NO_COLOR=1; {script}"))


def test_no_color_applies_to_every_command(sandbox):
    sandbox.env |= {"NO_COLOR": "1", "PATH": "/usr/bin:/bin"}
    shutil.copy(ROOT / "samples/failed.decision.zip", sandbox.project)
    sandbox.write_file("CLAUDE.md", "Be brief.")
    commands = re.findall(r"^  (\w+)  ", sandbox.run_forestay("--help").stdout, re.M)
    assert {"status", "verify", "completions"} <= set(commands)
    lines = [
        f"forestay {name} {arguments} < /dev/null" for name in commands for arguments in ["", "--help", "."]
    ]
    output = capture_output(sandbox, "\n".join(lines))
    assert b"FAIL" in output and not COLOR_ESCAPE.search(output)


def delay_program(sandbox, program):
    """Makes `program` wait until the file `go` exists."""
    real_program = shlex.quote(shutil.which(program, path=sandbox.env["PATH"]))
    wait_loop = f"until [ -e {shlex.quote(str(sandbox.get_path('go')))} ]; do sleep 0.05; done"
    sandbox.write_file(f"~/slow/{program}", f'#!/bin/sh\n{wait_loop}\nexec {real_program} "$@"\n').chmod(
        0o755
    )
    sandbox.env["PATH"] = f"{sandbox.get_path('~/slow')}:{sandbox.env['PATH']}"


WAIT_FOR_GO_FILE = "until [ -e go ]; do sleep 0.05; done"
PROGRESS_LABELS = {
    "forestay status": "Scanning the agent",
    "forestay approve --yes": "Scanning the agent",
    "forestay lock": "Scanning the agent",
    "forestay install claude-code": "Installing",
    "forestay doctor claude-code": "Checking each host",
    f"(cat requests; {WAIT_FOR_GO_FILE}) | forestay check --batch > verdicts": "Checking: ",
    f"({WAIT_FOR_GO_FILE}) | forestay sbom --run -": "Reading the run",
}


@pytest.mark.parametrize(("script", "label"), PROGRESS_LABELS.items())
def test_slow_command_shows_and_clears_progress(sandbox, script, label):
    sandbox.write_file("CLAUDE.md", "Be brief.")
    sandbox.write_file("requests", '{"input": "ls"}\n' * 3)
    sandbox.env |= {"NO_COLOR": "1", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}
    if "doctor" in script:
        sandbox.run_forestay("install", "claude-code")
    delay_program(sandbox, "git")
    delay_program(sandbox, "claude")
    start_time = time.monotonic()
    with open_terminal(sandbox, script) as terminal:
        terminal.wait_for_text(label)
        assert time.monotonic() - start_time > 0.4, (
            "progress appeared within 0.4 s, so it would flicker for fast commands"
        )
        sandbox.write_file("go", "")
        assert label not in terminal.wait_for_exit()
        assert not COLOR_ESCAPE.search(terminal.raw_output)


def test_verify_progress_shows_file_count(sandbox):
    shutil.copy(ROOT / "samples/passed.decision.zip", sandbox.get_path("a.zip"))
    with open_terminal(sandbox, "exec forestay verify $(yes a.zip | head -n 50000) > results") as terminal:
        terminal.wait_for_text("/50,000 files")
    assert sandbox.get_path("results").read_text().startswith("OK a.zip")


@pytest.mark.parametrize(
    "script",
    [
        "(cat requests; sleep 1.5) | forestay check --batch 2>&1 > verdicts | cat",
        "(head -n 1 requests; sleep 1.5) | forestay check --batch > verdicts",
    ],
)
def test_no_progress_for_a_pipe_or_idle_input(sandbox, script):
    sandbox.write_file("requests", '{"input": "ls"}\n' * 3)
    assert capture_output(sandbox, script) == b""
    assert '"allow"' in sandbox.get_path("verdicts").read_text()


def get_completions(sandbox, line):
    """Returns bash's completions for the end of `line`."""
    script = """eval "$("$0" completions bash)"
        COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
        _forestay forestay "${@: -1}" "${@: -2:1}"
        echo "${COMPREPLY[@]}" """
    return sandbox.run_command("bash", "-c", script, FORESTAY, "forestay", *line.split(" ")).stdout.split()


def test_bash_completes_commands_hosts_and_rules(sandbox):
    assert get_completions(sandbox, "unin") == ["uninstall"]
    assert get_completions(sandbox, "install c") == ["claude-code", "codex", "cursor"]
    assert get_completions(sandbox, "status --host cl") == ["claude-code"]
    assert get_completions(sandbox, "log --event l") == ["lifted"]
    rule_ids = [rule["id"] for rule in json.loads(sandbox.run_forestay("rules", "--json").stdout)]
    assert get_completions(sandbox, "log --rule ") == rule_ids
    assert get_completions(sandbox, "rules git.") == [
        rule_id for rule_id in rule_ids if rule_id.startswith("git.")
    ]
    for name in get_completions(sandbox, "sbom --format "):
        sandbox.run_forestay("sbom", "--format", name)


@pytest.mark.parametrize("shell", ["zsh", "fish"])
def test_completions_contain_hosts_and_rules(sandbox, shell):
    script = sandbox.run_forestay("completions", shell).stdout
    assert "claude-code" in script and "git.discard" in script


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        (["check", "git", "status"], "IN QUOTES"),
        (["check", "--shell", "fish", "ls"], "bash, powershell, cmd"),
        (["off", "10"], "such as 10m"),
        (["log", "--since", "yesterday"], "such as 10m"),
        (["verify", "--\x1b[2J\u202e"], r"--\u{1b}[2J\u{202e}"),
    ],
)
def test_invalid_argument_error_suggests_a_fix(sandbox, arguments, expected_message):
    assert expected_message in sandbox.run_forestay(*arguments, expected_exit_code=2).stderr


def test_zsh_is_checked_as_bash(sandbox):
    assert (
        "git.discard"
        in sandbox.run_forestay("check", "--shell", "zsh", "git reset --hard", expected_exit_code=1).stdout
    )


@pytest.mark.parametrize("arguments", ["rules", "sbom", "check --batch"])
def test_broken_pipe_prints_no_error(sandbox, arguments):
    script = f'exec > >(true); wait $!; "$0" {arguments}'
    assert (
        sandbox.run_command(
            "bash", "-c", script, FORESTAY, stdin='{"input": "ls"}\n', expected_exit_code=2
        ).stderr
        == ""
    )
