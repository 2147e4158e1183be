"""`python -m forestay`: `hook` runs the Python hook runtime, and other commands the native binary."""

import os
import sys

from ._hook import main


def run_native(arguments: list[str]) -> int:
    import subprocess
    from importlib.metadata import distributions

    files = (file for package in distributions(name="forestay") for file in package.files or [])
    program = next((file for file in files if file.name in ("forestay", "forestay.exe")), None)
    if program is None or not os.path.isfile(path := str(program.locate())):
        print("forestay: the native program is missing: install the package again", file=sys.stderr)
        return 2
    # Replaces this process, so that only the binary receives signals. Windows has no exec.
    if sys.platform != "win32":
        os.execv(path, [path, *arguments])
    return subprocess.call([path, *arguments])


if __name__ == "__main__":
    sys.exit(main(sys.argv[2:]) if sys.argv[1:2] == ["hook"] else run_native(sys.argv[1:]))
