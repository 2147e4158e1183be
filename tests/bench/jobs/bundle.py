"""`forestay verify` against the reference and against hashing, and the gate's cost on each call."""

import json
import statistics
import subprocess

from bench.harness import Process
from bench.jobs.guard import make_payload
from sandbox import ROOT, TOOLS

# The reference is one of the tests' tools, which `tests/run` installs.
VENV_BIN = TOOLS / "venv/bin"


def run_workloads(*args):
    argv = [VENV_BIN / "python", "-m", "bundles.workloads", *map(str, args)]
    return subprocess.run(argv, cwd=ROOT / "tests", stdout=subprocess.PIPE, text=True, check=True).stdout


def run_job(bench):
    if not (VENV_BIN / "probity-bundle").exists():
        raise SystemExit("the reference verifier is not installed: run `tests/run lint` first")
    sandbox = bench.sandbox
    run_workloads("write", sandbox.project)

    def make_verifier_processes(file):
        forestay_process = Process("forestay verify", [bench.forestay, "verify", file])
        return [
            forestay_process,
            Process("probity-bundle replay", [VENV_BIN / "probity-bundle", "replay", file]),
        ]

    small, long, heavy = (sandbox.get_path(f"{name}.decision.zip") for name in ("small", "long", "heavy"))
    bench.compare_processes("A done receipt", make_verifier_processes(small), rounds=60)
    bench.compare_processes(
        "A done receipt of 20,000 events and 20,000 files", make_verifier_processes(long), rounds=5
    )
    hashers = [Process("openssl dgst -sha256", ["openssl", "dgst", "-sha256", heavy])]
    bench.compare_processes("A 60 MB bundle", make_verifier_processes(heavy) + hashers, rounds=15)

    forestay_micros, reference_micros, rounds = [], [], min(50, bench.options.rounds)
    for _ in range(min(5, rounds)):
        forestay_micros += bench.run_timer("bundle", file=small, rounds=rounds)["micros"]
        reference_micros += json.loads(run_workloads("time", small, rounds))
    forestay_micros, reference_micros = (
        statistics.median(forestay_micros),
        statistics.median(reference_micros),
    )
    print("\nA done receipt, in process")
    speedup = reference_micros / forestay_micros
    print(f"  Forestay {forestay_micros:.0f} µs, the reference {reference_micros:.0f} µs: {speedup:.1f}x")

    commands = [command for command, _ in bench.load_traffic()[:100]]

    def make_hook_process(name, commands, **overrides):
        calls = [
            json.loads(make_payload("claude-code", "Bash", {"command": command}, sandbox.project))
            for command in commands
        ]
        argv = [bench.forestay, "hook", "claude-code", "--home", sandbox.home]
        return Process(name, argv, [json.dumps(call | overrides) for call in calls])

    def make_post_tool_process(name, commands, output):
        return make_hook_process(
            name, commands, hook_event_name="PostToolUse", tool_response={"stdout": output}
        )

    line = "src/harbour/berth.rs:41: warning: unused variable\n"
    for file in (long, heavy, small):
        file.rename(file.with_suffix(".kept"))
    calls = [
        make_hook_process("before", commands),
        make_post_tool_process("after, 2 KB of output", commands, line * 40),
    ]
    bench.compare_processes(
        "A call with no bundle",
        [*calls, make_post_tool_process("after, 1 MB of output", commands, line * 20_000)],
        rounds=100,
    )
    small.with_suffix(".kept").rename(small)
    read_commands = [f"unzip -l {small.name}"]
    bench.compare_processes(
        "A call that reads a bundle",
        [make_hook_process("before", read_commands), make_post_tool_process("after", read_commands, line)],
    )
    for index in range(10_000):
        sandbox.write_file(f"src/{index // 20}/{index}.txt", "")
    bench.compare_processes(
        "A stop, in a project of 10,000 files",
        [make_hook_process("sweep", ["true"], hook_event_name="Stop")],
        rounds=30,
    )
