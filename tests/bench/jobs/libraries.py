"""Each function of the packages, from Python, Node and Chromium, against the core. Run scripts/dist first.

The commands are analyzed, never executed.
"""

import gzip
import json
import random
import re
import shutil
import statistics
from pathlib import Path

from bench.jobs.bundle import run_workloads
from bench.jobs.drift import generate_text
from sandbox import ROOT

TIMERS = Path(__file__).resolve().parent.parent / "timer"
RECORDS = ROOT / "tests/records/samples"
# A date on which the sample manifest is valid.
JUNE_2027 = 1_811_808_000


def generate_skills(count, seed):
    texts = {
        index: generate_text(random.Random(index + seed * (index % 10 == 0)), 600) for index in range(count)
    }
    return {f".claude/skills/skill-{index}/SKILL.md": text for index, text in texts.items()}


def list_workloads(bench):
    """Yields the title, the request and the repeat count per pass of each workload."""
    calls = sorted(bench.load_traffic(), key=lambda call: len(call[0]))
    script = "".join(f"cp src/file{index}.txt build/ && echo {index}\n" for index in range(2000))
    run_workloads("write", bench.sandbox.project)
    trust = {"keys": [(RECORDS / "public_key.hex").read_text()], "at_seconds": JUNE_2027}
    for title, half in [("shorter", calls[: len(calls) // 2]), ("longer", calls[len(calls) // 2 :])]:
        sample = random.Random(0).choices(half, k=min(2000, bench.options.rounds * 20))
        yield f"A check: the {title} half", {"function": "check", "calls": sample}, 1
    yield "A check of 2,000 lines", {"function": "check", "calls": [[script, "/home/user/project"]]}, 1
    for title, name, repeats in [("A bundle", "small", 50), ("A bundle of 20,000 events", "long", 1)]:
        yield title, {"function": "bundle", "file": bench.sandbox.get_path(f"{name}.decision.zip")}, repeats
    yield "A signed record", {"function": "record", "file": RECORDS / "manifest.json", "trust": trust}, 20
    for count in [40, 400]:
        before, after = generate_skills(count, 0), generate_skills(count, 1)
        yield f"A fingerprint, {count} skills", {"function": "fingerprint", "files": before}, 1
        yield f"A diff, {count} skills", {"function": "diff", "before": before, "after": after}, 1


def format_peak_megabytes(result):
    match = re.search(r"VmHWM:\s*(\d+)", result.get("status", ""))
    return f"{int(match[1]) / 1000:.0f}" if match else "-"


def run_job(bench):
    installed, sandbox = bench.install_packages(), bench.sandbox
    for file in sorted(installed.dist.glob("*.wasm")):
        wasm = file.read_bytes()
        print(f"{file.name} is {len(wasm) // 1000} KB, and {len(gzip.compress(wasm)) // 1000} KB gzipped")
    shutil.copy(TIMERS / "passes.mjs", installed.npm)
    script = shutil.copy(TIMERS / "timer.mjs", installed.npm)
    timers = {
        "native": [bench.timer],
        "Python": [installed.python, "-I", TIMERS / "timer.py"],
        "Node addon": [installed.node, script, "forestay"],
        "WASM, Node": [installed.node, script, "forestay/wasm"],
        "WASM, Chromium": [installed.node, TIMERS / "chromium.mjs", installed.dist],
    }
    print("\nIn process: mean µs a call in the median pass, multiple of native, and peak MB")
    print(f"  {'':27}" + "".join(f"{name:>22}" for name in timers))
    rounds = bench.options.rounds
    for title, workload, repeats in list_workloads(bench):
        request = {
            "work": workload,
            "repeats": repeats,
            "passes": min(9, rounds),
            "warm_up_ms": min(1500, rounds * 5),
        }
        stdin = json.dumps({"time": "library", **request}, default=str)
        iterations = [
            [json.loads(sandbox.run_command(*argv, stdin=stdin).stdout) for argv in timers.values()]
            for _ in range(min(3, rounds))
        ]
        counts = {result["count"] for iteration in iterations for result in iteration}
        if len(counts) != 1 or ("file" in workload and counts != {0}):
            raise SystemExit(f"{title}: the results are {counts}, so the measurement is invalid")
        calls = repeats * len(workload.get("calls", [None]))
        micros = [
            statistics.median(
                sample_micros / calls for result in results for sample_micros in result["micros"]
            )
            for results in zip(*iterations, strict=True)
        ]
        cells = [
            f"{sample_micros:10.1f}{sample_micros / micros[0]:6.1f}x{format_peak_megabytes(result):>5}"
            for sample_micros, result in zip(micros, iterations[0], strict=True)
        ]
        print(f"  {title:27}{''.join(cells)}")
