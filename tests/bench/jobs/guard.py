"""The hook before a tool call, as a whole process, and the guard alone on each command of the traffic.

The commands are analyzed, never executed.
"""

import json
import random
import statistics
from pathlib import Path

from bench.harness import Process, compute_percentile

HOSTS = ["claude-code", "codex", "cursor"]
BLOCKED_COMMAND = "git push --force origin main"
CUSTOM_RULE_TEMPLATE = """
[[rule]]
id = "team.deploy-{n}"
when = {{ command = "shipit{n} deploy --prod" }}
level = "dangerous"
reason = "This deploys service {n} to production."
remedy = "Deploy to staging first."
match = ["shipit{n} deploy --prod"]
not_match = ["shipit{n} deploy --staging"]
"""


def make_payload(host, tool, tool_input, project):
    common = {"session_id": "bench", "tool_use_id": "call_1", "cwd": str(project), "model": "any"}
    if host == "cursor":
        host_fields = {
            "hook_event_name": "preToolUse",
            "cursor_version": "3.18.0",
            "workspace_roots": [str(project)],
        }
        tool = "Shell" if tool == "Bash" else tool
    else:
        transcript = str(project.parent / "transcript.jsonl")
        host_fields = {
            "hook_event_name": "PreToolUse",
            "permission_mode": "default",
            "transcript_path": transcript,
        }
    return json.dumps({**common, **host_fields, "tool_name": tool, "tool_input": tool_input})


def run_job(bench):
    sandbox, options = bench.sandbox, bench.options

    sandbox.run_command(bench.forestay, "install", "cursor")

    def make_hook_argv(host, program=None):
        return [program or sandbox.get_path("~/.forestay/bin/forestay"), "hook", host, "--home", sandbox.home]

    def compare_hooks(title, tool, tool_inputs, hosts=HOSTS, rounds=None):
        payloads = {
            host: [make_payload(host, tool, tool_input, sandbox.project) for tool_input in tool_inputs]
            for host in hosts
        }
        processes = [Process(f"forestay hook {host}", make_hook_argv(host), payloads[host]) for host in hosts]
        processes.append(
            Process(
                "the same, from target/", make_hook_argv(hosts[0], bench.built_binary), payloads[hosts[0]]
            )
        )
        peers = [
            Process(
                " ".join([Path(argv[0]).name, *argv[1:]]),
                argv,
                payloads["claude-code"],
                expected_exit_codes=(0, 2),
            )
            for argv in options.peer
        ]
        bench.compare_processes(title, processes + peers, rounds)

    def get_reply(command):
        call = make_payload("claude-code", "Bash", {"command": command}, sandbox.project)
        return json.loads(sandbox.run_command(*make_hook_argv("claude-code"), stdin=call).stdout)

    heredoc = (
        "cat > data.txt <<'EOF'\n" + "a line of ordinary text, as in a generated file\n" * 21_000 + "EOF"
    )
    if get_reply("ls") or get_reply(heredoc) or not get_reply(BLOCKED_COMMAND):
        raise SystemExit("the hook returned unexpected verdicts, so the measurement is invalid")

    traffic = bench.load_traffic()
    sample = random.Random(0).sample(traffic, min(len(traffic), options.rounds))
    commands = [{"command": command} for command, _ in sample]
    compare_hooks(f"A shell call, from {options.traffic.name}", "Bash", commands)
    compare_hooks(
        "A file read", "Read", [{"file_path": str(sandbox.write_file("src/main.py", ""))}], HOSTS[:1]
    )
    compare_hooks("A call that is blocked and logged", "Bash", [{"command": BLOCKED_COMMAND}], HOSTS[:2])
    compare_hooks("A 1 MB here-document", "Bash", [{"command": heredoc}], HOSTS[:1], rounds=30)

    policy = sandbox.write_file(
        "~/.forestay/policy.toml", "".join(CUSTOM_RULE_TEMPLATE.format(n=index) for index in range(50))
    )
    if get_reply("ls") or not get_reply("shipit49 deploy --prod"):
        raise SystemExit(f"the rules in {policy} are not applied")
    compare_hooks("A shell call, under a policy of 50 rules", "Bash", commands, HOSTS[:1])

    result = bench.run_timer("guard", calls=traffic)
    micros = result["micros"]
    print(f"\nThe core alone, with no disk ({len(micros)} commands, {result['stopped']} blocked)")
    print(f"  median {statistics.median(micros):.1f} µs", end="")
    p95, p99 = compute_percentile(micros, 95), compute_percentile(micros, 99)
    print(f", p95 {p95:.1f}, p99 {p99:.1f}, slowest {max(micros):.0f}")
