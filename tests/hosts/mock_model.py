"""The mock model, for tests that start Claude Code themselves."""

import contextlib
from collections.abc import Iterator

from hosts import driver
from sandbox import Sandbox, make_shell_call


def build_mock_env(url: str, sandbox: Sandbox) -> dict[str, str]:
    """Returns the sandbox's environment with the model API set to `url`."""
    # Any other client that honors a proxy also connects to the mock, which rejects it.
    proxies = {"HTTP_PROXY": url, "HTTPS_PROXY": url, "NO_PROXY": "127.0.0.1"}
    return sandbox.env | proxies | driver.build_claude_code_env(sandbox.home, url)


@contextlib.contextmanager
def run_mock_model(sandbox: Sandbox, commands: list[str]) -> Iterator[driver.MockModel]:
    """Points the sandbox's environment at a mock model that requests `commands`."""
    model = driver.MockModel([make_shell_call("claude-code", command) for command in commands])
    server, original_env = driver.start_mock_server(model), sandbox.env
    sandbox.env = build_mock_env(f"http://127.0.0.1:{server.server_port}", sandbox)
    try:
        yield model
    finally:
        sandbox.env = original_env
        server.shutdown()
