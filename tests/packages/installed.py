"""Installs the packages that scripts/dist built, as a user would."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

from sandbox import ROOT

PACKAGE_TESTS = Path(__file__).parent
DIST = ROOT / "dist"


def run_command(*argv, **options):
    process_result = subprocess.run(argv, capture_output=True, text=True, **options)
    assert process_result.returncode == 0, (
        f"{argv} exited {process_result.returncode}:\n{process_result.stdout}{process_result.stderr}"
    )
    return process_result.stdout


def install_in_new_venv(directory, *pip_arguments, **options):
    """Returns the interpreter. Uses the tests' own pip, because bootstrapping another takes seconds."""
    python = directory / "bin/python"
    run_command(sys.executable, "-m", "venv", "--without-pip", directory)
    run_command(sys.executable, "-m", "pip", "--python", python, "install", *pip_arguments, **options)
    return python


def install_npm_packages(directory, tarballs, *flags):
    directory.mkdir()
    (directory / "package.json").write_text("{}")
    # Offline, so that npm does not request the other platforms' packages.
    run_command("npm", "install", "--offline", "--no-audit", "--no-fund", *flags, *tarballs, cwd=directory)
    shutil.copy(PACKAGE_TESTS / "library_caller.mjs", directory)
    return directory


class InstalledPackages:
    def __init__(self, directory):
        wheels, tarballs = list(DIST.glob("*.whl")), sorted(DIST.glob("*.tgz"))
        assert (len(wheels), len(tarballs)) == (1, 2), "run `tests/run dist` first"
        self.directory = directory
        self.python = install_in_new_venv(directory / "venv", "--no-index", *wheels)
        self.native = directory / "venv/bin/forestay"
        self.node = shutil.which("node")
        self.npm = install_npm_packages(directory / "npm", tarballs)
        self.dist = self.npm / "node_modules/forestay/dist"
        self.npm_without_addon = install_npm_packages(directory / "npm-without-addon", tarballs[:1])
        # The `forestay` command of each package.
        self.commands = {"python": self.native, "node": self.npm / "node_modules/.bin/forestay"}
        self.runtimes = {
            "native": [self.native],
            "python": [self.python, "-m", "forestay"],
            "node": [self.commands["node"]],
            "wasm": [self.npm_without_addon / "node_modules/.bin/forestay"],
        }
        self.libraries = {
            "python": [self.python, "-I", PACKAGE_TESTS / "library_caller.py"],
            "addon": [self.node, self.npm / "library_caller.mjs", "forestay"],
            "wasm": [self.node, self.npm / "library_caller.mjs", "forestay/wasm"],
            "browser": [
                self.node,
                self.npm / "library_caller.mjs",
                self.dist / "browser.mjs",
                self.dist / "forestay.wasm",
            ],
        }

    def call_library(self, library, sandbox, calls):
        """Each call is [Python function name, arguments, options]. `{"file": PATH}` represents a file's
        bytes.
        """
        stdin = "".join(json.dumps(call, default=str) + "\n" for call in calls)
        result_lines = sandbox.run_command(*self.libraries[library], stdin=stdin).stdout.split("\n")[:-1]
        assert len(result_lines) == len(calls)
        return [json.loads(line) for line in result_lines]
