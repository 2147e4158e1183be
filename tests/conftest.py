import tempfile
from pathlib import Path

import pytest
from sandbox import HOSTS, TOOLS, Sandbox


@pytest.fixture
def temp_directory():
    """An empty directory outside the system's temporary directory, which Codex and the guard special-case."""
    (TOOLS / "scratch").mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=TOOLS / "scratch") as directory:
        yield Path(directory)


@pytest.fixture
def sandbox(temp_directory):
    return Sandbox(temp_directory)


@pytest.fixture(params=HOSTS)
def host(request):
    """Parametrizes a test over the hosts that can run against the mock model."""
    return request.param
