"""The Python and Node hook runtimes against their bare interpreters. Run scripts/dist first.

The commands are analyzed, never executed.
"""

import json

from bench.harness import Process
from bench.jobs.guard import BLOCKED_COMMAND, make_payload

CHECKS = {
    "python": ("checks.py", "def check(call, effects):\n    return None\n"),
    "node": ("checks.mjs", "export function check() {}\n"),
}


def run_job(bench):
    sandbox, installed = bench.sandbox, bench.install_packages()
    commands = [command for command, _ in bench.load_traffic()[:100]]
    for index in range(40):
        sandbox.write_file(f".claude/skills/skill-{index}/SKILL.md", f"Skill {index}.\n" * 100)
    installed_copy = sandbox.get_path("~/.forestay/bin/forestay")

    def install_runtime(language, *flags):
        sandbox.run_command(
            installed.commands[language], "install", "claude-code", "--runtime", language, *flags
        )
        settings = json.loads(sandbox.get_path("~/.claude/settings.json").read_text())
        hook = settings["hooks"]["PreToolUse"][0]["hooks"][0]
        return [hook["command"], *hook["args"]] if "args" in hook else hook["command"].split()

    def make_event(command, **overrides):
        return json.dumps(
            json.loads(make_payload("claude-code", "Bash", {"command": command}, sandbox.project)) | overrides
        )

    shell_events, start_events = (
        [make_event(command) for command in commands],
        [make_event("", hook_event_name="SessionStart")],
    )
    for language, bare_arguments in [
        ("python", ["-I", "-S", "-c", ""]),
        ("node", [sandbox.write_file("~/empty.cjs", "")]),
    ]:
        checked_hook = install_runtime(language, "--checks", sandbox.write_file(*CHECKS[language]))
        hook = install_runtime(language)
        sandbox.run_command(installed_copy, "approve", "--yes", "--host", "claude-code")
        interpreter = json.loads(sandbox.get_path(f"~/.forestay/bin/{language}/start.json").read_text())[
            "interpreter"
        ]
        processes = [
            Process(f"bare {language}", [interpreter, *bare_arguments]),
            Process("a shell call", hook, shell_events),
            Process("the same, with a check", checked_hook, shell_events),
            Process("a call that is blocked", hook, [make_event(BLOCKED_COMMAND)]),
            Process("a session start, 40 skills", hook, start_events),
        ]
        if language == "python":
            module_argv = [installed.python, "-I", "-m", "forestay", "hook", "claude-code"]
            processes.append(Process("bare python of the venv", [installed.python, "-I", "-c", ""]))
            processes.append(Process("python -m forestay, a shell call", module_argv, shell_events))
            processes.append(
                Process("the wheel's native hook", [installed.native, "hook", "claude-code"], shell_events)
            )
        bench.compare_processes(f"The {language} runtime, as install registers it", processes, rounds=100)
