"""Each installation method passes a smoke test, and each package follows its language's conventions."""

import gzip
import json
import os
import re
import shutil
import sys
from pathlib import Path

import pytest
from sandbox import ROOT, TOOLS

from .installed import DIST, PACKAGE_TESTS, install_in_new_venv, install_npm_packages, run_command


def run_smoke_test(sandbox, program):
    assert "delete.home" in sandbox.run_command(*program, "check", "rm -rf ~", expected_exit_code=2).stdout
    assert "live deny" in sandbox.run_command(*program, "install", "cursor").stdout


def read_first_example(page, language):
    return re.search(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.S)[1]


@pytest.mark.parametrize("runtime", ["native", "python", "node"])
def test_package_command_passes_smoke_test(installed, sandbox, runtime):
    run_smoke_test(sandbox, installed.runtimes[runtime])


def test_packages_contain_native_binary_and_no_install_script(installed):
    [npm_binary] = installed.npm.glob("node_modules/@forestay/*/forestay")
    for program in [installed.native, npm_binary]:
        assert not program.read_bytes().startswith(b"#!")
        # A statically linked binary starts faster.
        assert sys.platform != "linux" or b"ld-linux-" not in program.read_bytes()[:4096]
    version = run_command(installed.native, "--version").split()[1]
    assert next(DIST.glob("*.whl")).name.startswith(f"forestay-{version}-cp310-abi3-")
    for directory in [installed.npm / "node_modules/forestay", npm_binary.parent]:
        manifest = json.loads((directory / "package.json").read_text())
        assert manifest["version"] == version and "scripts" not in manifest


def test_global_npm_install(sandbox, tmp_path):
    prefix = tmp_path / "prefix"
    install_npm_packages(tmp_path / "empty", DIST.glob("*.tgz"), "--global", "--prefix", prefix)
    argv = [prefix / "bin/forestay", "install", "cursor", "--runtime", "node"]
    assert "live deny" in sandbox.run_command(*argv).stdout
    assert list(sandbox.get_path("~/.forestay/bin/node").rglob("forestay.node"))


def test_missing_platform_package_is_reported(installed, sandbox):
    assert (
        "needs the native program"
        in sandbox.run_command(*installed.runtimes["wasm"], "doctor", expected_exit_code=2).stderr
    )


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """A repository with the working tree committed, so that uncommitted changes are tested too."""
    directory = tmp_path_factory.mktemp("repository")
    for name in run_command(
        "git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT
    ).split("\0"):
        if (ROOT / name).is_file():
            (directory / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, directory / name)
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"]
    for command in [["init"], ["add", "."], [*identity, "commit", "--message=All"]]:
        run_command("git", *command, cwd=directory)
    return directory.as_uri()


# scripts/dist covers the optimized builds. These test only the installation method, and build faster.
DEV_BUILD_ENV = {
    "CARGO_TARGET_DIR": str(TOOLS / "target-from-git"),
    "SETUPTOOLS_RUST_CARGO_PROFILE": "dev",
}


@pytest.mark.release
def test_pip_install_from_git(sandbox, repository, tmp_path):
    python = install_in_new_venv(tmp_path / "venv", f"git+{repository}", env=os.environ | DEV_BUILD_ENV)
    assert (
        "home directory"
        in sandbox.run_command(python, "-c", read_first_example("python.md", "python")).stdout
    )
    run_smoke_test(sandbox, [python.with_name("forestay")])


@pytest.mark.release
def test_cargo_install_from_git(sandbox, repository, tmp_path):
    argv = ["cargo", "install", "--git", repository, "forestay", "--locked", "--debug", "--root", tmp_path]
    run_command(*argv, env=os.environ | DEV_BUILD_ENV, cwd=tmp_path)
    run_smoke_test(sandbox, [tmp_path / "bin/forestay"])


def test_python_api_usage(installed, sandbox):
    assert (
        "CLAUDE.md changed"
        in sandbox.run_command(installed.python, "-c", read_first_example("python.md", "python")).stdout
    )
    sandbox.run_command(
        installed.python, "-I", PACKAGE_TESTS / "usage.py", ROOT / "samples/passed.decision.zip"
    )


def test_javascript_api_usage(installed, sandbox):
    (installed.npm / "example.mjs").write_text(read_first_example("javascript.md", "js"))
    assert "CLAUDE.md changed" in sandbox.run_command(installed.node, installed.npm / "example.mjs").stdout
    script = shutil.copy(PACKAGE_TESTS / "usage.mjs", installed.npm)
    sandbox.run_command(installed.node, script, ROOT / "samples/passed.decision.zip")


def test_python_package_exports_types(installed, tmp_path):
    code = """import forestay
rule: str = forestay.check_command("ls").findings[0].rule
forestay.check_command("ls", shell="fish")  # type: ignore[arg-type]
forestay.verify_bundle(b"").decison  # type: ignore[attr-defined]
"""
    mypy = Path(sys.executable).with_name("mypy")
    run_command(mypy, "--strict", "--python-executable", installed.python, "-c", code, cwd=tmp_path)


@pytest.mark.parametrize(("name", "module"), [("a.mts", "node20"), ("a.cts", "node20"), ("a.ts", "preserve")])
def test_npm_package_exports_types(installed, name, module):
    (installed.npm / name).write_text("""import { checkCommand, type Verdict } from "forestay";
import { verifyBundle } from "forestay/wasm";
export const verdict: Verdict = checkCommand("ls", { shell: "cmd" });
// @ts-expect-error
checkCommand("ls", { shell: "fish" });
// @ts-expect-error
verifyBundle(new Uint8Array()).decison;
// @ts-expect-error
export type { Query } from "forestay";
""")
    run_command(
        ROOT / "npm/node_modules/.bin/tsc",
        "--strict",
        "--noEmit",
        "--module",
        module,
        name,
        cwd=installed.npm,
    )


def test_browser_bundle_needs_no_node_modules(installed, sandbox):
    (installed.npm / "app.mjs").write_text("""import { checkCommand, init } from "forestay/wasm";
import bytes from "forestay/forestay.wasm";
await init(bytes);
console.log(checkCommand("rm -rf ~").findings[0].reason);
""")
    flags = [
        "--bundle",
        "--target=es2022",
        "--platform=browser",
        "--format=esm",
        "--loader:.wasm=binary",
        "--outfile=out.mjs",
    ]
    run_command(ROOT / "npm/node_modules/.bin/esbuild", "app.mjs", *flags, cwd=installed.npm)
    assert "Deleting /home/user " in sandbox.run_command(installed.node, installed.npm / "out.mjs").stdout


@pytest.mark.release
def test_browser_module_is_within_size_limit(installed):
    assert len(gzip.compress((installed.dist / "forestay.wasm").read_bytes())) <= 700_000
