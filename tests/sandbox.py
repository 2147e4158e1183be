"""A temporary home directory and project, in which Forestay and the real hosts run."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TOOLS = ROOT / ".tools"
HOST_BIN_DIRECTORY = TOOLS / "hosts/node_modules/.bin"
FORESTAY = Path(os.environ.get("FORESTAY_BIN", ROOT / "target/debug/forestay"))

# Each host's executable, and the arguments that let it run a shell command without a prompt. None affects
# hook trust.
HOSTS = {
    "claude-code": ("claude", ["--allowedTools", "Bash"]),
    "codex": ("codex", ["-s", "danger-full-access"]),
}


def make_shell_call(host, command):
    """Returns a call of the host's shell tool. The host executes `command`, so it must be harmless."""
    if host == "codex":
        return {"name": "exec_command", "input": {"cmd": command}}
    return {"name": "Bash", "input": {"command": command}}


class Sandbox:
    def __init__(self, root, home="home", program=FORESTAY):
        self.root = root
        self.program = program
        # Prepended to each command, for example to enter a mount namespace.
        self.command_prefix = []
        self.home = root / home
        self.project = self.home / "project"
        self.project.mkdir(parents=True)
        node = shutil.which("node")
        assert node, "Codex needs node on PATH"
        path = os.pathsep.join([str(HOST_BIN_DIRECTORY), str(Path(node).parent), "/usr/bin", "/bin"])
        self.env = {"HOME": str(self.home), "PATH": path, "LANG": "C.UTF-8"}
        # A separate repository, so that the project is not treated as part of the enclosing checkout.
        self.run_command("git", "init", "--quiet")

    def get_path(self, path):
        """Resolves `~/x` against the home directory, and a relative `path` against the project."""
        return self.home / path[2:] if path.startswith("~/") else self.project / path

    def write_file(self, path, contents):
        file = self.get_path(path)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(contents.encode() if isinstance(contents, str) else contents)
        return file

    def run_command(self, *argv, stdin="", expected_exit_code=0):
        process_result = subprocess.run(
            [*self.command_prefix, *argv],
            input=stdin,
            cwd=self.project,
            env=self.env,
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert process_result.returncode == expected_exit_code, (
            f"{argv} exited {process_result.returncode}:\n{process_result.stdout}{process_result.stderr}"
        )
        return process_result

    def commit_all(self):
        self.run_command("git", "add", ".")
        self.run_command(
            "git", "-c", "user.name=test", "-c", "user.email=test@example.invalid", "commit", "-m", "All"
        )

    def run_forestay(self, *args, stdin="", expected_exit_code=0):
        return self.run_command(self.program, *args, stdin=stdin, expected_exit_code=expected_exit_code)

    def run_host(self, host, calls, host_args=None):
        """Runs the real host against a mock model, and returns the report of driver.py.

        Each of `calls` is a shell command, or a tool call in the format of driver.py.
        """
        program, default_args = HOSTS[host]
        calls_file = self.root / "calls.json"
        calls_file.write_text(
            json.dumps([make_shell_call(host, call) if isinstance(call, str) else call for call in calls])
        )
        argv = [sys.executable, ROOT / "tests/hosts/driver.py", "--host", host, "--calls", calls_file]
        argv += ["--bin", HOST_BIN_DIRECTORY / program, "--home", self.home, "--cwd", self.project]
        argv += [f"--env={name}={value}" for name, value in self.env.items()]
        argv += ["--", *(default_args if host_args is None else host_args)]
        process_result = subprocess.run([*self.command_prefix, *argv], capture_output=True, text=True)
        assert process_result.returncode == 0, (
            f"{host} did not finish its calls:\n{process_result.stdout}{process_result.stderr}"
        )
        return json.loads(process_result.stdout)
