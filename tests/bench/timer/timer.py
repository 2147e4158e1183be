"""The Rust timer's `library` request, through the installed Python package."""

import json
import sys
from pathlib import Path
from time import perf_counter

import forestay


def prepare_check(calls):
    return lambda: sum(
        forestay.check_command(text, cwd=cwd, home="/home/user").decision != "allow" for text, cwd in calls
    )


def prepare_bundle(file):
    data = Path(file).read_bytes()
    return lambda: forestay.verify_bundle(data).exit


def prepare_record(file, trust):
    data = Path(file).read_bytes()
    return lambda: forestay.verify_record(data, **trust).exit


def prepare_fingerprint(files):
    return lambda: len(forestay.fingerprint(files).items)


def prepare_diff(before, after):
    before, after = forestay.fingerprint(before), forestay.fingerprint(after)
    return lambda: len(forestay.diff(before, after))


request = json.load(sys.stdin)
prepare = {
    function.__name__.removeprefix("prepare_"): function
    for function in [prepare_check, prepare_bundle, prepare_record, prepare_fingerprint, prepare_diff]
}
run_workload = prepare[request["work"].pop("function")](**request["work"])
micros = []
for _ in range(request["passes"]):
    start = perf_counter()
    for _ in range(request["repeats"]):
        run_workload()
    micros.append((perf_counter() - start) * 1e6)
print(
    json.dumps({"micros": micros, "count": run_workload(), "status": Path("/proc/self/status").read_text()})
)
