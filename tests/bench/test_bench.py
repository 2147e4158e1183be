"""The benchmark still runs. No time is asserted."""

import subprocess
import sys

import pytest
from sandbox import ROOT

EXPECTED_ROWS = {
    "bundle": ["probity-bundle replay", "openssl dgst", "in process", "after, 2 KB of output", "sweep"],
    "drift": ["session start", "forestay status", "peer's session start"],
    "growth": ["lines of bash", "policy rules", "events of a bundle"],
    "guard": ["/bin/true", "hook claude-code", "hook codex", "hook cursor", "cat -", "The core alone"],
    "libraries": ["gzipped", "Python", "Node addon", "WASM, Chromium", "A signed record", "A diff"],
    "plugins": ["installed hook", "plugin, beside an install"],
    "record": ["status", "attest", "sbom --sign", "execution file", "one tool result"],
    "runtimes": ["bare python", "bare node", "with a check"],
}


@pytest.mark.release
@pytest.mark.parametrize("job", sorted(path.stem for path in (ROOT / "tests/bench/jobs").glob("*.py")))
def test_job_prints_expected_rows(job):
    options = ["--profile=dev", "--rounds=1", "--peer=cat -", "--session-peer=cat -"]
    argv = [sys.executable, ROOT / "tests/bench/run", job, *options]
    process_result = subprocess.run(argv, capture_output=True, text=True)
    assert process_result.returncode == 0, process_result.stderr
    assert [row for row in EXPECTED_ROWS[job] if row not in process_result.stdout] == []
