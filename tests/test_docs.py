"""Checks that the documented commands run, and that the policies, options, paths and links are valid.

A page's commands run in order, in one bash process. Each command of an `sh` block must succeed. Each command
of a `console` block must print the output shown, where `…` matches any text and `/home/user` represents the
home directory.
"""

import json
import re
import shlex
import shutil

import pytest
from doc_pages import PAGES, Command, Page
from hosts.mock_model import run_mock_model
from sandbox import FORESTAY, ROOT

INSTALLS, RUNTIME = "tests/packages/test_installs.py::", "tests/packages/test_runtime.py::"
END_TO_END = "tests/hosts/test_end_to_end.py::test_end_to_end_workflow"

# Maps the prefix of a command or block to the test that runs it instead.
EXTERNAL_TESTS = {
    "cargo install": INSTALLS + "test_cargo_install_from_git",
    "pip install .": INSTALLS + "test_pip_install_from_git",
    "scripts/dist && pip install": INSTALLS + "test_package_command_passes_smoke_test",
    "scripts/dist && npm install": INSTALLS + "test_package_command_passes_smoke_test",
    "scripts/build-page": "tests/run::step_page",
    "tests/run": ".github/workflows/ci.yml::run: tests/run",
    "tests/bench/run": "tests/bench/test_bench.py::def test_",
    "forestay install --runtime": RUNTIME + "test_runtime_blocks_a_command_in_a_real_host",
    "import forestay\n\nverdict": INSTALLS + "test_python_api_usage",
    "import { checkCommand, diff, fingerprint }": INSTALLS + "test_javascript_api_usage",
    'import { checkCommand, init } from "forestay/wasm"': INSTALLS
    + "test_browser_bundle_needs_no_node_modules",
    "# checks.py": RUNTIME + "read_documented_check",
    "// checks.mjs": RUNTIME + "read_documented_check",
    "name: Agent\n": "tests/records/test_action.py::test_actionlint_and_shellcheck_pass",
    "Forestay denied this call. [exec.fetched]": END_TO_END,
    "Forestay: 3 changes": END_TO_END,
}
# An annotated tool table.
NON_EXECUTABLE_PREFIXES = ("[helm]",)

for_each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def has_external_test(text):
    return text.startswith(tuple(EXTERNAL_TESTS))


def list_runnable_commands(page):
    return [command for command in page.list_commands() if not has_external_test(command.text)]


@pytest.fixture
def docs_sandbox(sandbox):
    """A sandbox with one past agent session, a commit and a lock file."""
    sandbox.env["PATH"] = f"{FORESTAY.parent}:{sandbox.env['PATH']}"
    shutil.copytree(ROOT / "samples", sandbox.get_path("samples"))
    sandbox.write_file("CLAUDE.md", "Be brief.\n")
    sandbox.commit_all()
    sandbox.run_forestay("lock")
    sandbox.run_forestay("hook", "claude-code", stdin=json.dumps({"hook_event_name": "SessionStart"}))
    ci_variables = {
        "TASK": "Say hello.",
        "RUN_RECORD": str(sandbox.root / "run"),
        "BUILD_URL": "https://ci.test/1",
    }
    sandbox.env |= ci_variables
    with run_mock_model(sandbox, []):
        yield sandbox


def find_failures(sandbox, commands):
    results_directory = sandbox.root / "results"
    results_directory.mkdir()
    script = "set -o pipefail\n"
    for index, command in enumerate(commands):
        file = shlex.quote(str(results_directory / str(index)))
        errors = f"2> {file}.err" if command.output is None else "2>&1"
        script += f"{{ {command.text}\n}} < /dev/null > {file}.out {errors}; echo $? > {file}.exit\n"
    sandbox.run_command("bash", "-c", script)

    failures = []
    for index, command in enumerate(commands):
        output, exit_code = (
            (results_directory / f"{index}.{extension}").read_text() for extension in ["out", "exit"]
        )
        if command.output is not None:
            output = output.replace(str(sandbox.home), "/home/user")
            if not re.fullmatch(".*".join(map(re.escape, command.output.split("…"))), output, re.S):
                failures.append(f"$ {command.text}\nprints:\n{output}")
            continue
        errors = (results_directory / f"{index}.err").read_text()
        is_verdict = command.text.startswith("forestay check ") and output and not errors
        if int(exit_code) != 0 and not is_verdict:
            failures.append(f"$ {command.text}\nexits {exit_code}{output}{errors}")
    return failures


@pytest.mark.parametrize(
    "page", [page for page in PAGES if list_runnable_commands(page)], ids=lambda page: page.name
)
def test_documented_commands_succeed(docs_sandbox, page):
    failures = find_failures(docs_sandbox, list_runnable_commands(page))
    assert not failures, "\n".join(failures)


def test_invalid_command_or_output_is_reported(docs_sandbox):
    failing_commands = [Command("forestay check --nope", None), Command("forestay check ls", "deny…\n")]
    assert len(
        find_failures(docs_sandbox, [*failing_commands, Command("forestay check ls", "allow …\n")])
    ) == len(failing_commands)


@for_each_page
def test_other_blocks_are_valid_policies_or_have_a_test(sandbox, page):
    for language, text in page.list_code_blocks():
        if (
            language not in ("sh", "console")
            and not has_external_test(text)
            and not text.startswith(NON_EXECUTABLE_PREFIXES)
        ):
            assert language == "toml", f"no test runs this block:\n{text}"
            sandbox.write_file("~/.forestay/policy.toml", text)
            sandbox.run_forestay("rules", "--test")


@pytest.mark.parametrize("prefix", EXTERNAL_TESTS)
def test_external_test_references_exist(prefix):
    file, name = EXTERNAL_TESTS[prefix].split("::")
    assert name in (ROOT / file).read_text()
    texts = [text for page in PAGES for _, text in page.list_code_blocks()]
    texts += [command.text for page in PAGES for command in page.list_commands()]
    assert any(text.startswith(prefix) for text in texts)


@for_each_page
def test_inline_commands_use_existing_options(sandbox, page):
    # The commands in docs/rules.md are rule examples, which `rules --test` checks.
    spans = page.list_inline_tokens("code_inline") if page.name != "docs/rules.md" else []
    for span in spans:
        if match := re.match(r"forestay ([a-z]+)", span.content):
            usage = sandbox.run_forestay(match[1], "--help").stdout
            assert set(re.findall(r"--[a-z-]+", span.content)) <= set(re.findall(r"--[a-z-]+", usage))


@for_each_page
def test_links_and_paths_exist(page):
    for link in page.list_links():
        if not link.startswith("https://"):
            file, _, anchor = link.partition("#")
            target = (page.path.parent / file).resolve() if file else page.path
            assert target.exists(), link
            assert not anchor or anchor in Page(target).list_anchors(), link
    for span in page.list_inline_tokens("code_inline"):
        if re.fullmatch(r"(core|hooks|tests|bindings)/[\w./-]*", span.content):
            assert (ROOT / span.content).exists(), span.content
