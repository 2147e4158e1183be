"""The benchmark's bundles, and the reference's time on one. It runs in the tests' own environment.

python -m bundles.workloads write DIRECTORY
python -m bundles.workloads events FILE COUNT
python -m bundles.workloads time FILE ROUNDS
"""

import json
import random
import sys
import time
from pathlib import Path

from probity_verify.bundle import replay_bundle

from .done_cases import TIME, build_done_case
from .packing import Case, compute_sha256


def build_long_case(count):
    """Returns a case with `count` events and `count` repository files."""

    def edit_record(name, record):
        if name == "tree":
            record["files"] |= {
                f"src/part{index // 100}/file{index}.c": compute_sha256(str(index)) for index in range(count)
            }
        if name == "observation":
            writes = [
                {"id": f"w{index}", "type": "write", "time": TIME, "path": f"obj/{index}.o"}
                for index in range(count)
            ]
            record["events"] = [
                event | {"step": step} for step, event in enumerate(writes + record["events"])
            ]
        return record

    return build_done_case(edit=edit_record)


def build_heavy_case():
    case = build_done_case()
    logs = Case.from_records(
        "", {}, {}, {f"log-{index}": random.Random(index).randbytes(15_000_000) for index in range(4)}
    )
    case.case["artifacts"] |= logs.case["artifacts"]
    case.files |= logs.files
    return case


def time_replay_micros(file):
    start = time.perf_counter()
    replay_bundle(file)
    return (time.perf_counter() - start) * 1e6


if __name__ == "__main__":
    path = Path(sys.argv[2])
    if sys.argv[1] == "write":
        for name, case in {
            "small": build_done_case(),
            "long": build_long_case(20_000),
            "heavy": build_heavy_case(),
        }.items():
            (path / f"{name}.decision.zip").write_bytes(case.build_bundle())
    elif sys.argv[1] == "events":
        path.write_bytes(build_long_case(int(sys.argv[3])).build_bundle())
    else:
        print(json.dumps([time_replay_micros(path) for _ in range(int(sys.argv[3]))]))
