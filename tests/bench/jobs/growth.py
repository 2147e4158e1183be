"""Measures how process time scales with a tenfold input, for each dimension of the input.

The commands are analyzed, never executed.
"""

import json
import statistics

from bench.harness import Process
from bench.jobs.bundle import run_workloads
from bench.jobs.drift import add_skills
from bench.jobs.guard import BLOCKED_COMMAND, CUSTOM_RULE_TEMPLATE, make_payload
from sandbox import Sandbox


def repeat_template(count, text, separator="\n"):
    return separator.join(text.format(n=index) for index in range(count))


def make_hook_case(tool, tool_input, **event):
    def build_invocation(sandbox, count):
        call = json.loads(make_payload("claude-code", tool, tool_input(count), sandbox.project)) | event
        return ["hook", "claude-code"], json.dumps(call)

    return build_invocation


def make_command_case(text, tool="Bash"):
    return make_hook_case(tool, lambda count: {"command": text(count)})


def with_setup(prepare, build_invocation):
    def build_with_setup(sandbox, count):
        prepare(sandbox, count)
        return build_invocation(sandbox, count)

    return build_with_setup


def make_cli_case(*args):
    return lambda sandbox, count: (args, "")


def make_file_setup(path, text):
    return lambda sandbox, count: sandbox.write_file(path, text(count))


def with_approval(prepare):
    def prepare_and_approve(sandbox, count):
        prepare(sandbox, count)
        sandbox.run_forestay("approve", "--yes", "--host", "claude-code")

    return prepare_and_approve


def write_log(sandbox, count):
    args, blocked_payload = make_command_case(lambda _: BLOCKED_COMMAND)(sandbox, count)
    sandbox.run_forestay(*args, stdin=blocked_payload)
    [log_file] = sandbox.get_path("~/.forestay/log").glob("*.jsonl")
    log_file.write_text(log_file.read_text() * count)


def write_skills(sandbox, count):
    add_skills(sandbox, range(count))


def write_skill_files(sandbox, count):
    for name in ["SKILL.md", *(f"data/{index}.txt" for index in range(count))]:
        sandbox.write_file(f"~/.claude/skills/large/{name}", name)


def make_permission_settings(count):
    return json.dumps({"permissions": {"allow": [f"Bash(make target-{index}:*)" for index in range(count)]}})


def write_bundle(sandbox, count):
    run_workloads("events", sandbox.get_path("run.decision.zip"), count)


def build_output_invocation(sandbox, count):
    event = {
        "hook_event_name": "PostToolUse",
        "tool_response": {"stdout": repeat_template(count, "cc src/{n}.c")},
    }
    return make_hook_case("Bash", lambda _: {"command": "make"}, **event)(sandbox, count)


def build_batch_invocation(sandbox, count):
    return ["check", "--batch"], repeat_template(count, '{{"input": "cp file{n}.txt build/"}}')


SESSION_START = make_hook_case("Bash", lambda _: {}, hook_event_name="SessionStart")
WRITE_RULES = make_file_setup(
    "~/.forestay/policy.toml", lambda count: repeat_template(count, CUSTOM_RULE_TEMPLATE)
)
WRITE_PATHS = make_file_setup(
    "~/.forestay/policy.toml",
    lambda count: "paths.secret = [" + repeat_template(count, "'v{n}/*'", ",") + "]",
)
WRITE_SETTINGS = make_file_setup("~/.claude/settings.json", make_permission_settings)
LS_CASE = make_command_case(lambda _: "ls src && cat README.md")
# The scaled dimension, its base size, and a function that returns the arguments and stdin for a size.
WORKLOADS = [
    (
        "lines of bash",
        1000,
        make_command_case(lambda count: repeat_template(count, "cp src/{n}.txt build/ && echo {n}")),
    ),
    (
        "stages of a pipeline",
        1000,
        make_command_case(lambda count: repeat_template(count, "grep -v word{n}", " | ")),
    ),
    (
        "variables",
        1000,
        make_command_case(lambda count: repeat_template(count, "name{n}=value{n}; echo $name{n}")),
    ),
    (
        "branches",
        300,
        make_command_case(lambda count: repeat_template(count, "if test -f {n}; then last={n}; fi")),
    ),
    (
        "functions",
        1000,
        make_command_case(lambda count: repeat_template(count, "step{n}() {{ echo {n}; }}; step{n}")),
    ),
    (
        "files written",
        1000,
        make_command_case(lambda count: repeat_template(count, "echo {n} > out/{n}.txt")),
    ),
    (
        "arguments of rm",
        1000,
        make_command_case(lambda count: "rm -f " + repeat_template(count, "build/{n}.o", " ")),
    ),
    (
        "arguments of git add",
        3000,
        make_command_case(lambda count: "git add " + repeat_template(count, "src/{n}.c", " ")),
    ),
    (
        "lines of a heredoc",
        10_000,
        make_command_case(lambda count: f"cat > a.txt <<EOF\n{repeat_template(count, 'line {n}')}\nEOF"),
    ),
    (
        "lines of inline Python",
        1000,
        make_command_case(
            lambda count: f"python - <<'EOF'\n{repeat_template(count, 'v{n} = len(str({n}))')}\nEOF"
        ),
    ),
    (
        "statements of SQL",
        1000,
        make_command_case(
            lambda count: f"psql <<'EOF'\n{repeat_template(count, 'DELETE FROM t WHERE id = {n};')}\nEOF"
        ),
    ),
    (
        "lines of PowerShell",
        1000,
        make_command_case(lambda count: repeat_template(count, "$v{n} = Get-Item src/{n}.txt"), "PowerShell"),
    ),
    (
        "commands of cmd",
        1000,
        make_command_case(
            lambda count: f'cmd /c "{repeat_template(count, "set v{n}={n}", " & ")}"', "PowerShell"
        ),
    ),
    (
        "paths in an MCP call",
        300,
        make_hook_case(
            "mcp__fs__read_files", lambda count: {"paths": repeat_template(count, "src/{n}.c").split()}
        ),
    ),
    ("lines of output", 10_000, build_output_invocation),
    ("lines of check --batch", 1000, build_batch_invocation),
    ("policy rules", 200, with_setup(WRITE_RULES, LS_CASE)),
    ("policy paths", 1000, with_setup(WRITE_PATHS, LS_CASE)),
    ("skills, session start", 200, with_setup(with_approval(write_skills), SESSION_START)),
    ("skills, status", 200, with_setup(with_approval(write_skills), make_cli_case("status"))),
    ("skills, sbom", 200, with_setup(with_approval(write_skills), make_cli_case("sbom"))),
    ("files of a skill", 1000, with_setup(with_approval(write_skill_files), SESSION_START)),
    ("permission rules", 500, with_setup(with_approval(WRITE_SETTINGS), SESSION_START)),
    ("log lines, log", 700, with_setup(write_log, make_cli_case("log"))),
    (
        "log lines, attest",
        700,
        with_setup(write_log, make_cli_case("attest", "--host", "claude-code", "--out", "../proof")),
    ),
    ("log lines, a blocked call", 700, with_setup(write_log, make_command_case(lambda _: BLOCKED_COMMAND))),
    ("events of a bundle", 2000, with_setup(write_bundle, make_cli_case("verify", "run.decision.zip"))),
]


def run_job(bench):
    print(f"\nTen times the input\n  {'':28}{'size':>7}{'ms':>9}{'10x: ms':>9}{'ratio':>7}{'peak MB':>9}")
    for index, (title, size, build_invocation) in enumerate(WORKLOADS):
        # A smoke test with few rounds uses a smaller size.
        size, processes = min(size, bench.options.rounds**2), []
        for count in [size, size * 10]:
            sandbox = Sandbox(bench.sandbox.root, f"home-{index}-{count}", bench.forestay)
            args, stdin = build_invocation(sandbox, count)
            if "could not" in sandbox.run_forestay(*args, stdin=stdin).stdout:
                raise SystemExit(f"{count} {title} exceed a limit, so the measurement is invalid")
            processes.append(Process(title, [bench.forestay, *args], [stdin], sandbox=sandbox))
        results = bench.measure_processes(processes, 9)
        small, large = (statistics.median(result["micros"]) / 1000 for result in results)
        columns = f"{size:7}{small:9.1f}{large:9.1f}{large / small:7.1f}{results[1]['peak_bytes'] / 1e6:9.1f}"
        print(f"  {title:28}{columns}", flush=True)
