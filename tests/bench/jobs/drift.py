"""Session start with an approved setup of 40 and of 400 skills, and in a repository of 100,000 files."""

import json
import os
import random
import sys

from bench.harness import Process

WORDS = ["check", "the", "release", "notes", "before", "you", "deploy", "and", "run", "every", "test"]


def generate_text(generator, word_count):
    return " ".join(generator.choices(WORDS, k=word_count)) + "\n"


def add_skills(sandbox, indexes):
    """Each has a manifest, a script and a reference, about 10 KB in all."""
    for index in indexes:
        generator, directory = random.Random(index), f"~/.claude/skills/skill-{index}"
        manifest = f"---\nname: skill-{index}\ndescription: {generate_text(generator, 20)}---\n"
        sandbox.write_file(f"{directory}/SKILL.md", manifest + generate_text(generator, 600))
        sandbox.write_file(f"{directory}/scripts/run.sh", "# " + generate_text(generator, 250))
        sandbox.write_file(f"{directory}/reference.md", generate_text(generator, 800))


def add_settings(sandbox):
    hook = {"type": "command", "command": '"$CLAUDE_PROJECT_DIR"/.claude/hooks/lint.sh'}
    rules = [f"Bash(make target-{index}:*)" for index in range(40)]
    projects = {f"/projects/{index}": {"lastCost": index, "allowedTools": []} for index in range(200)}
    servers = {name: {"command": "npx", "args": ["-y", name], "env": {"KEY": "a"}} for name in ["db", "docs"]}
    sandbox.write_file(
        "~/.claude/settings.json", json.dumps({"permissions": {"allow": rules}, "model": "opus"})
    )
    sandbox.write_file("~/.claude.json", json.dumps({"projects": projects, "mcpServers": servers}, indent=2))
    sandbox.write_file(".claude/settings.json", json.dumps({"hooks": {"Stop": [{"hooks": [hook]}]}}))
    sandbox.write_file(".claude/hooks/lint.sh", "make lint\n")
    sandbox.write_file("CLAUDE.md", "See @docs/style.md\n" + generate_text(random.Random(0), 500))
    sandbox.write_file("docs/style.md", generate_text(random.Random(1), 500))


def add_sources(sandbox, directory_indexes):
    for index in directory_indexes:
        first_file = sandbox.write_file(f"src/{index % 50}/{index}/0.c", "")
        for name in range(1, 20):
            os.link(first_file, first_file.with_name(f"{name}.c"))


def run_job(bench):
    sandbox = bench.sandbox
    event = {"hook_event_name": "SessionStart", "source": "startup", "session_id": "bench"}
    event = json.dumps({**event, "cwd": str(sandbox.project)})
    hook_argv = [bench.forestay, "hook", "claude-code", "--home", sandbox.home]

    def compare_session_start(title, rounds):
        sandbox.run_command(bench.forestay, "approve", "--yes")
        if json.loads(sandbox.run_command(*hook_argv, stdin=event).stdout):
            raise SystemExit(
                "session start is not silent on an approved setup, so the measurement is invalid"
            )
        processes = [
            Process("session start", hook_argv, [event]),
            Process("forestay status", [bench.forestay, "status"]),
            Process("bare Python start", [os.path.realpath(sys.executable), "-S", "-c", "pass"]),
        ]
        processes += [Process("peer's session start", argv, [event]) for argv in bench.options.session_peer]
        bench.compare_processes(title, processes, rounds)

    add_settings(sandbox)
    add_sources(sandbox, range(20))
    add_skills(sandbox, range(40))
    compare_session_start("Drift with 40 skills", 100)
    add_skills(sandbox, range(40, 400))
    compare_session_start("Drift with 400 skills", 60)
    # A smoke test with few rounds uses a smaller size.
    directory_count = min(5000, bench.options.rounds * 50)
    add_sources(sandbox, range(20, directory_count))
    compare_session_start(f"Drift with 400 skills, in a repository of {directory_count * 20:,} files", 20)
