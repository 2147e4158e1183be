"""The CLI, Python, the addon and WASM return the same results. The commands are analyzed, never executed."""

import json
import subprocess

from bundles.conftest import corpus  # noqa: F401
from sandbox import ROOT

POSIX = {"cwd": "/home/user/project", "home": "/home/user"}
WINDOWS = {"cwd": r"C:\Users\user\project", "home": r"C:\Users\user"}
SAMPLE = ROOT / "samples/passed.decision.zip"


def get_native_verdicts(installed, sandbox, requests, *flags):
    stdin = "".join(json.dumps(request) + "\n" for request in requests)
    stdout = sandbox.run_command(installed.native, "check", "--batch", *flags, stdin=stdin).stdout
    return [json.loads(line) for line in stdout.split("\n")[:-1]]


def to_library_call(request, **extra_options):
    kind = request.get("kind", "command")
    names = ["cwd", "home", "shell"] if kind == "command" else ["cwd", "home"]
    return [
        f"check_{kind}",
        [request["input"]],
        {name: request[name] for name in names if name in request} | extra_options,
    ]


def load_guard_cases():
    files = [*(ROOT / "tests/cases").glob("*.jsonl"), ROOT / "tests/bench/commands.jsonl"]
    cases = [json.loads(line) for file in files for line in file.read_text().split("\n") if line]
    assert len(cases) > 350
    for case in cases:
        case |= WINDOWS if case.get("shell", "bash") != "bash" or case["input"][1:3] == ":\\" else POSIX
    return cases


def test_guard_cases_match_native(installed, sandbox, call_library):
    cases = load_guard_cases()
    native = get_native_verdicts(installed, sandbox, cases)
    assert {verdict["decision"] for verdict in native} == {"allow", "ask", "deny"}
    assert call_library([to_library_call(case, disk=True) for case in cases]) == native
    # The CLI always queries the file system, where a symlink such as /bin can change the message.
    decisions = [verdict["decision"] for verdict in call_library([to_library_call(case) for case in cases])]
    assert decisions == [verdict["decision"] for verdict in native]


def test_guard_cases_match_in_browser_module(installed, sandbox):
    calls = [to_library_call(case) for case in load_guard_cases()]
    assert installed.call_library("browser", sandbox, calls) == installed.call_library(
        "addon", sandbox, calls
    )


def test_file_system_access_requires_disk_option(installed, sandbox, call_library):
    sandbox.write_file("~/.forestay/policy.toml", 'profile = "strict"\n')
    sandbox.write_file("clean.sh", "git reset --hard\n")
    sandbox.get_path("notes").symlink_to(sandbox.write_file("~/.ssh/id_ed25519", "mock-value"))
    requests = [{"input": text} for text in ["git push", "bash clean.sh", "cat notes"]]
    native = get_native_verdicts(installed, sandbox, requests)
    assert [verdict["decision"] for verdict in native] == ["ask", "ask", "deny"]
    assert call_library([to_library_call(request, disk=True) for request in requests]) == native
    assert {
        verdict["decision"] for verdict in call_library([to_library_call(request) for request in requests])
    } == {"allow"}


def test_home_and_cwd_default_to_the_process(sandbox, call_library):
    home, project = call_library([["check_command", [text], {}] for text in ["rm -rf ~", "rm -rf ."]])
    assert f"{sandbox.home} " in home["findings"][0]["reason"]
    assert str(sandbox.project) in project["findings"][0]["reason"]


NESTING_DELIMITERS = {
    "bash": [
        ("$(", ")"),
        ("( ", " )"),
        ("{ ", "; }"),
        ("if :; then ", "; fi"),
        ("${x:-", "}"),
        ("sudo ", ""),
    ],
    "powershell": [("(", ")"), ("& { ", " }"), ("@(", ")"), ('"$(', ')"')],
    "cmd": [("(", ")"), ("cmd /c ", ""), ("if exist x ", "")],
}


def generate_deep_requests():
    for depth in [30, 62, 99, 100_000]:
        for shell, delimiters in NESTING_DELIMITERS.items():
            for opening, closing in delimiters:
                yield {"input": f"{opening * depth}git reset --hard{closing * depth}", "shell": shell}
        yield {"input": f"python3 -c 'print({'[' * depth}{']' * depth})'"}
        yield {"input": f"echo {'{a,' * depth}{'}' * depth} $(({'(' * depth}1{')' * depth}))"}
        yield {"input": f"f() {{ {'$(' * depth}f{')' * depth}; }}; f"}
        yield {"input": f"{'eval ' * depth}git reset --hard"}
    yield {"input": "echo " + "a" * (5 << 20)}


def assert_every_library_returns(installed, sandbox, calls, expected):
    """For an `expected` that is too expensive to compute once per library."""
    for library in installed.libraries:
        assert installed.call_library(library, sandbox, calls) == expected, library


def test_deep_and_large_commands_match_native(installed, sandbox):
    requests = [request | POSIX for request in generate_deep_requests()]
    calls = [to_library_call(request) for request in requests]
    assert_every_library_returns(installed, sandbox, calls, get_native_verdicts(installed, sandbox, requests))


def get_native_reports(installed, sandbox, files, *flags):
    argv = [installed.native, "verify", "--json", *flags, *files]
    lines = subprocess.run(
        argv, env=sandbox.env, cwd=sandbox.project, capture_output=True
    ).stdout.splitlines()
    return [{name: value for name, value in json.loads(line).items() if name != "file"} for line in lines]


def test_bundle_reports_match_native(installed, sandbox, corpus):  # noqa: F811
    files = sorted(corpus.rglob("*.zip"))
    native = get_native_reports(installed, sandbox, files)
    assert len(native) > 2500 and {report["exit"] for report in native} == {0, 1, 2}
    calls = [["verify_bundle", [{"file": file}], {}] for file in files]
    assert_every_library_returns(installed, sandbox, calls, native)


def test_bundle_signature_and_pins_are_checked(installed, sandbox, call_any_library):
    file = sandbox.write_file("a.decision.zip", SAMPLE.read_bytes())
    sandbox.run_command(installed.native, "sign", file)
    [signed] = get_native_reports(installed, sandbox, [file])
    [signature] = [path.read_text() for path in sandbox.project.glob("a.decision.zip?*")]
    key = signed["signer"]["public_key"]
    pins = [{"keys": [key], "signature": signature}, {"keys": [key]}, {"case_ids": ["another"]}]
    trusted, unsigned, wrong_case = call_any_library(
        [["verify_bundle", [{"file": file}], options] for options in pins]
    )
    assert [trusted] == get_native_reports(installed, sandbox, [file], "--key", key)
    assert (unsigned["refusal"]["code"], wrong_case["refusal"]["code"]) == ("unsigned", "case_not_accepted")


def test_record_reports_match_native(installed, sandbox, call_any_library):
    sandbox.write_file("CLAUDE.md", "Be careful.\n")
    sandbox.run_command(installed.native, "attest", "--host", "claude-code", "--out", "out")
    key = sandbox.get_path("out/verification_key.json")
    manifest = sandbox.get_path("out/manifest.json")
    tampered = sandbox.write_file("out/tampered.json", manifest.read_text().replace("sha256:", "sha256:0", 1))
    sbom = sandbox.write_file(
        "sbom", sandbox.run_command(installed.native, "sbom", "--sign", "--commit", "0" * 40).stdout
    )
    files = [
        manifest,
        sandbox.get_path("out/trace.json"),
        sandbox.get_path("out/manifest.cose"),
        sbom,
        tampered,
    ]
    native = get_native_reports(installed, sandbox, files, "--key", key)
    assert [report["exit"] for report in native] == [0, 0, 0, 0, 2]
    assert (
        call_any_library([["verify_record", [{"file": file}], {"keys": [key.read_text()]}] for file in files])
        == native
    )
    assert call_any_library([["verify_record", [{"file": manifest}], {}]])[0]["exit"] > 0


def test_snapshot_diff_matches_status(installed, sandbox, call_library):
    before = {"CLAUDE.md": "Be careful.\n", "~/.claude/skills/a/SKILL.md": "A skill.\n"}
    after = before | {
        "CLAUDE.md": "Be quick.\n",
        "~/.claude/skills/a/__proto__": "A name that JavaScript's objects treat apart.\n",
        ".mcp.json": '{"mcpServers": {"db": {"command": "db-server", "env": {"TOKEN": "mock-secret"}}}}',
    }
    for files, command, expected_exit_code in [
        (before, ["approve", "--yes"], 0),
        (after, ["status", "--json"], 1),
    ]:
        for path, text in files.items():
            sandbox.write_file(path, text)
        status = sandbox.run_command(
            installed.native, *command, "--host", "claude-code", expected_exit_code=expected_exit_code
        ).stdout
    old, new = call_library([["fingerprint", [files], {"key": "k"}] for files in (before, after)])
    assert "mock-secret" not in json.dumps(new)
    changes, no_changes = call_library([["diff", [old, new], {}], ["diff", [new, new], {}]])
    [host] = json.loads(status)["hosts"]
    assert [change["summary"] for change in changes] == [change["summary"] for change in host["changes"]]
    assert (len(changes), no_changes) == (3, [])


SNAPSHOT = {"version": 1, "host": "codex", "items": {}, "unsearched": []}
INVALID_CALLS = [
    (["check_command", [None], {}], ""),
    (["check_command", [["ls"]], {}], ""),
    (["check_command", ["ls"], {"shell": "fish"}], "unknown variant `fish`"),
    (["check_command", ["ls"], {"home": "here"}], '"here" is not an absolute path'),
    (["check_command", ["ls"], {"cdw": "/"}], "cdw"),
    (["check_read", [7], {}], ""),
    (["verify_bundle", ["a.zip"], {}], "str"),
    (["verify_bundle", [7], {}], ""),
    (["verify_bundle", [{"file": SAMPLE}], {"claimTypes": ["x"]}], "claimTypes"),
    (["verify_bundle", [{"file": SAMPLE}], {"case_ids": "x"}], "case_ids"),
    (["verify_bundle", [{"file": SAMPLE}], {"keys": ["zz"]}], "keys"),
    (["verify_bundle", [{"file": SAMPLE}], {"signature": 7}], "signature: "),
    (["fingerprint", [["CLAUDE.md"]], {}], "contents by path"),
    (["fingerprint", [{"a": "", "a/b": ""}], {}], "both a file and a directory"),
    (["fingerprint", [{"a/" * 100_000: ""}], {}], "longer than"),
    (["diff", [SNAPSHOT, {}], {}], "missing field"),
    (["diff", [SNAPSHOT, SNAPSHOT | {"version": 9}], {}], "version 9"),
    (["diff", [SNAPSHOT, SNAPSHOT | {"host": "cursor"}], {}], "Cursor"),
]


def test_invalid_argument_raises_descriptive_type_error(call_library):
    *results, later_verdict = call_library(
        [*(call for call, _ in INVALID_CALLS), ["check_command", ["rm -rf /"], {}]]
    )
    for (call, cause), result in zip(INVALID_CALLS, results, strict=True):
        assert cause in result.get("type_error", ()), (str(call)[:200], result)
        assert "***" not in result["type_error"]
    assert later_verdict["decision"] == "deny"
