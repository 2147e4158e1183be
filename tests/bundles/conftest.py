import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from filelock import FileLock
from sandbox import FORESTAY, TOOLS

from .packing import compute_sha256


@pytest.fixture(scope="session")
def corpus():
    """The conformance corpus, built once for each version of its script."""
    script = Path(__file__).with_name("make_corpus.py")
    directory = TOOLS / "corpus" / compute_sha256(script.read_bytes())[:16]
    TOOLS.mkdir(exist_ok=True)
    # Each pytest worker runs this fixture.
    with FileLock(TOOLS / "corpus.lock"):
        if not (directory / "notes.txt").exists():
            shutil.rmtree(directory.parent, ignore_errors=True)
            subprocess.run([sys.executable, script, directory], check=True)
    return directory


@pytest.fixture
def verify_files(sandbox):
    """A function that returns Forestay's report for each file."""

    def get_reports(files):
        reports = []
        for start in range(0, len(files), 500):
            argv = [FORESTAY, "verify", "--json", *files[start : start + 500]]
            process_result = subprocess.run(
                argv, env=sandbox.env, cwd=sandbox.project, capture_output=True, check=False
            )
            assert process_result.stderr == b""
            batch = [json.loads(line) for line in process_result.stdout.splitlines()]
            assert process_result.returncode == max(report["exit"] for report in batch)
            reports += batch
        assert [report["file"] for report in reports] == [str(file) for file in files]
        return reports

    return get_reports
