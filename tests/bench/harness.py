"""The benchmark harness: a sandbox, the built binary, and tables of interleaved timings."""

import json
import shutil
import statistics
import subprocess
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from packages.installed import InstalledPackages
from sandbox import Sandbox


@dataclass
class Process:
    name: str
    argv: list
    # The stdin contents, one per round, in rotation.
    inputs: list = field(default_factory=list)
    # Any other exit code invalidates the measurement and aborts the benchmark.
    expected_exit_codes: tuple = (0,)
    # Overrides the job's sandbox.
    sandbox: Sandbox | None = None


def compute_percentile(samples, percent):
    return sorted(samples)[min(len(samples) - 1, len(samples) * percent // 100)]


class Bench:
    def __init__(self, directory, forestay, timer, options):
        self.sandbox = Sandbox(directory)
        self.built_binary = forestay
        # Hosts run the copy that `install` writes. The file as the linker left it can start more slowly.
        self.forestay = directory / "forestay"
        self.forestay.write_bytes(forestay.read_bytes())
        self.forestay.chmod(0o755)
        self.timer = timer
        self.options = options

    def load_traffic(self):
        """Returns each command with its working directory."""
        lines = self.options.traffic.read_text(encoding="utf-8-sig").split("\n")
        calls = [json.loads(line) for line in lines if line.strip()]
        return [(call["input"], call.get("cwd", "/home/user/project")) for call in calls]

    def install_packages(self):
        return InstalledPackages(Path(tempfile.mkdtemp(dir=self.sandbox.root)))

    def run_timer(self, request_type, **request):
        """Sends one request to the timer, and returns its samples."""
        request = json.dumps({"time": request_type, **request}, default=str)
        process_result = subprocess.run(
            [self.timer], input=request, stdout=subprocess.PIPE, text=True, check=True
        )
        return json.loads(process_result.stdout)

    def measure_processes(self, processes, rounds):
        """Runs `processes` interleaved, and returns the samples of each."""
        process_specs = [self._build_process_spec(process) for process in processes]
        rounds = min(rounds or self.options.rounds, self.options.rounds)
        results = self.run_timer("processes", contenders=process_specs, rounds=rounds)
        for process, result in zip(processes, results, strict=True):
            if not set(result["exit_codes"]) <= set(process.expected_exit_codes):
                raise SystemExit(
                    f"{process.name} exited with {result['exit_codes']}, not {process.expected_exit_codes}"
                )
        return results

    def compare_processes(self, title, processes, rounds=None):
        """Prints a table of the processes and `/bin/true`."""
        processes = [Process("/bin/true", [shutil.which("true")]), *processes]
        results = self.measure_processes(processes, rounds)
        baseline = statistics.median(results[0]["micros"])
        print(f"\n{title} ({len(results[0]['micros'])} rounds)")
        print(f"  {'':36}{'median ms':>10}{'p95 ms':>9}{'x true':>9}{'peak MB':>9}")
        for process, result in zip(processes, results, strict=True):
            median, p95 = statistics.median(result["micros"]), compute_percentile(result["micros"], 95)
            columns = f"{median / 1000:10.2f}{p95 / 1000:9.2f}{median / baseline:9.2f}"
            print(f"  {process.name[:35]:36}{columns}{result['peak_bytes'] / 1e6:9.1f}")

    def _build_process_spec(self, process):
        directory = Path(tempfile.mkdtemp(dir=self.sandbox.root))
        inputs = [directory / str(index) for index in range(len(process.inputs))]
        for path, text in zip(inputs, process.inputs, strict=True):
            path.write_text(text, encoding="utf-8")
        program = shutil.which(process.argv[0])
        if program is None:
            raise SystemExit(f"{process.argv[0]} is not a program")
        sandbox = process.sandbox or self.sandbox
        context = {"cwd": sandbox.project, "env": sandbox.env}
        return {"program": Path(program).absolute(), "args": process.argv[1:], "inputs": inputs, **context}
