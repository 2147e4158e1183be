import pytest

from .installed import InstalledPackages


@pytest.fixture(scope="session")
def installed(tmp_path_factory):
    return InstalledPackages(tmp_path_factory.mktemp("installed"))


@pytest.fixture(params=["python", "addon", "wasm"])
def call_library(request, installed, sandbox):
    """Parametrizes a test over the libraries that have every function and file system access."""
    return lambda calls: installed.call_library(request.param, sandbox, calls)


@pytest.fixture(params=["python", "addon", "wasm", "browser"])
def call_any_library(request, installed, sandbox):
    """Like `call_library`, but includes the smaller WASM that a browser loads."""
    return lambda calls: installed.call_library(request.param, sandbox, calls)


@pytest.fixture(params=["python", "node"])
def language(request):
    return request.param
