"""`sbom` and `diff`, on real runs and on invalid records."""

import base64
import hashlib
import json
import re

import pytest
from sandbox import FORESTAY

from records.agent import (
    SECRET,
    add_codex_config,
    assert_no_secret,
    generate_minimal_sbom,
    make_claude_messages,
    start_session,
    to_json_lines,
)


def hash_file(file):
    return hashlib.sha256(file.read_bytes()).hexdigest()


def get_server_statuses(sbom):
    return {server["name"]: (server["status"], server["evidence"]) for server in sbom["mcp_servers"]}


def test_sbom_of_a_real_run(agent_sandbox, host):
    """The agent edits its own instructions, and a tool prints a secret."""
    name = "CLAUDE.md" if host == "claude-code" else "AGENTS.md"
    initial_digest = hash_file(agent_sandbox.get_path(name))
    calls, args = [f"echo {SECRET}; echo more >> {name}"], None
    if host == "codex":
        add_codex_config(agent_sandbox)
    else:
        args = ["--allowedTools", "Bash", "--model", "claude-haiku-4-5"]
    agent_sandbox.run_forestay("install", host)
    stdout = agent_sandbox.run_host(host, calls, args)["stdout"]
    assert SECRET in stdout
    agent_sandbox.run_forestay(
        "sbom", "--run", agent_sandbox.write_file("~/run", stdout), "--sign", "--out", "out"
    )
    assert_no_secret(agent_sandbox.get_path("out"))
    agent_sandbox.run_forestay("verify", "out")

    sbom = json.loads(agent_sandbox.get_path("out/sbom.minimal.json").read_text())
    assert (sbom["agent_type"], sbom["model_evidence"]) == (host, "observed")
    assert get_server_statuses(sbom)["my-demo"] == ("connected", ["observed", "configured"])
    if host == "codex":
        assert (sbom["model_id"], sbom["model_version"]) == ("gpt-5.5", None)
        assert get_server_statuses(sbom)["broken"] == (None, ["configured"])
        assert {"name": "sandbox_mode = danger-full-access", "evidence": "observed"} in sbom[
            "permissions_granted"
        ]
        [rollout] = agent_sandbox.home.glob(".codex/sessions/*/*/*/*")
        assert generate_minimal_sbom(agent_sandbox, "--run", rollout)["mcp_servers"] == sbom["mcp_servers"]
        rollout.write_text("".join(rollout.read_text().splitlines(keepends=True)[:-3]))
        assert (
            "truncated"
            in agent_sandbox.run_forestay(
                "sbom", "--run", agent_sandbox.get_path("~/run"), expected_exit_code=2
            ).stderr
        )
    else:
        assert sbom["model_id"] == sbom["model_version"] == "claude-haiku-4-5"
        assert get_server_statuses(sbom)["remote"][0] != "connected"
    assert sbom[f"{name[:-3].lower()}_md_sha256"] == initial_digest
    [change] = [change for change in sbom["session"]["changes"] if change["id"].startswith("project:")]
    assert (change["sha256_at_start"], change["sha256_at_end"]) == (
        initial_digest,
        hash_file(agent_sandbox.get_path(name)),
    )
    assert name in agent_sandbox.get_path("out/summary.md").read_text().split("### Made of")[0]


def test_sbom_without_run_lists_only_configured_values(agent_sandbox):
    sbom = generate_minimal_sbom(agent_sandbox)
    assert sbom["claude_md_sha256"] == hash_file(agent_sandbox.get_path("CLAUDE.md"))
    assert sbom["agents_md_sha256"] == hash_file(agent_sandbox.get_path("AGENTS.md"))
    files = {file["path"]: file["sha256"] for file in sbom["skill_files"]}
    assert len(files) == 2 and all(
        hash_file(agent_sandbox.get_path(path)) == digest for path, digest in files.items()
    )
    assert [sbom[key] for key in ["model_id", "model_version", "run_url", "workflow_ref"]] == [None] * 4
    assert [entry["name"] for entry in sbom["permissions_granted"]] == [
        "Bash(git status:*)",
        "Bash(vault login ***)",
    ]
    agent_sandbox.write_file("~/.claude/settings.json", '{"model": "users"}')
    agent_sandbox.write_file(".claude/settings.local.json", '{"model": "local"}')
    assert [generate_minimal_sbom(agent_sandbox)[key] for key in ["model_id", "model_evidence"]] == [
        "local",
        "configured",
    ]
    assert generate_minimal_sbom(agent_sandbox, "--live-model", "said")["model_evidence"] == "self-reported"


def test_unkeyed_digests_do_not_depend_on_secrets(agent_sandbox):
    """Two setups that differ only in their secrets have the same unkeyed digests."""

    def collect_digests():
        bom = json.loads(agent_sandbox.run_forestay("sbom").stdout)
        text = json.dumps([bom["components"], bom["services"]])
        return set(re.findall(r"[0-9a-f]{64}", text))

    first = collect_digests()
    agent_sandbox.get_path("~/.forestay/keys/drift.key").unlink()
    unkeyed = first & collect_digests()
    assert unkeyed < first
    for name in [".mcp.json", ".claude/settings.json"]:
        agent_sandbox.write_file(name, agent_sandbox.get_path(name).read_text().replace(SECRET, "marlin"))
    agent_sandbox.write_file(".env", "TOKEN=marlin")
    assert unkeyed < collect_digests()


@pytest.mark.parametrize(
    "serialize",
    [
        to_json_lines,
        lambda messages: json.dumps(messages, indent=2, sort_keys=True),
        lambda messages: "\ufeff" + to_json_lines(messages).replace("\n", "\r\n"),
    ],
    ids=["stream", "execution file", "bom and crlf"],
)
def test_model_id_is_the_responding_model(agent_sandbox, serialize):
    process_result = agent_sandbox.run_forestay(
        "sbom", "--format=minimal", "--run=-", stdin=serialize(make_claude_messages())
    )
    assert json.loads(process_result.stdout)["model_id"] == "answered"
    bom = json.loads(
        agent_sandbox.run_forestay("sbom", "--run=-", stdin=serialize(make_claude_messages())).stdout
    )
    models = [entry["name"] for entry in bom["components"] if entry["type"] == "machine-learning-model"]
    assert models == ["answered", "asked", "small"]


INVALID_RECORDS = {
    "empty": ("", "truncated"),
    "mid-line": (to_json_lines(make_claude_messages())[:-9], "truncated"),
    "no result": (to_json_lines(make_claude_messages()[:-1]), "truncated"),
    "open array": (json.dumps(make_claude_messages())[:-1], "truncated"),
    "codex": (
        to_json_lines([{"type": "thread.started", "thread_id": "t"}, {"type": "turn.started"}]),
        "truncated",
    ),
    "text": (SECRET, "not Claude Code's"),
    "other json": (json.dumps({"type": SECRET}), "not Claude Code's"),
    "list of texts": (json.dumps([SECRET]), "not Claude Code's"),
    "stderr mixed in": (to_json_lines(make_claude_messages()[:2]) + f"warning: {SECRET}\n", "line 3"),
    "half a line": (to_json_lines(make_claude_messages()[:2]) + '{"type": "assis\n', "line 3"),
    "two sessions": (
        to_json_lines(make_claude_messages() + make_claude_messages("s2")),
        "more than one session",
    ),
    "many names": (json.dumps({"tools": ["a"] * 30_000}), "over 20000 names"),
    "deep": ('{"a":' + "[" * 1_000_000, "truncated"),
}


@pytest.mark.parametrize("case", INVALID_RECORDS)
def test_invalid_run_record_is_reported_without_output(sandbox, case):
    text, cause = INVALID_RECORDS[case]
    process_result = sandbox.run_forestay(
        "sbom", "--run", sandbox.write_file("run", text), "--out", "out", expected_exit_code=2
    )
    assert cause in process_result.stderr and SECRET not in process_result.stderr
    assert not process_result.stdout and not sandbox.get_path("out").exists()


def test_host_mismatch_and_missing_commit_are_rejected(sandbox):
    run_record = sandbox.write_file("run", to_json_lines(make_claude_messages()))
    assert (
        "not Codex's"
        in sandbox.run_forestay("sbom", "--run", run_record, "--host", "codex", expected_exit_code=2).stderr
    )
    assert "--commit" in sandbox.run_forestay("sbom", "--sign", expected_exit_code=2).stderr


def test_record_larger_than_memory_is_streamed(sandbox):
    messages = make_claude_messages()
    messages[-2]["message"]["content"] = "x" * 100_000_000
    run_record = sandbox.write_file("run", json.dumps(messages))
    memory_limited_argv = ["sh", "-c", 'ulimit -d 50000; exec "$@"', "sh", FORESTAY]
    assert '"answered"' in sandbox.run_command(*memory_limited_argv, "sbom", "--run", run_record).stdout


def test_first_session_start_is_kept_and_old_starts_are_pruned(agent_sandbox):
    initial_digest = hash_file(agent_sandbox.get_path("CLAUDE.md"))
    start_session(agent_sandbox)
    agent_sandbox.write_file("CLAUDE.md", "Edited.")
    agent_sandbox.write_file("~/.claude/skills/new/SKILL.md", "New.")
    start_session(agent_sandbox)
    sbom = generate_minimal_sbom(agent_sandbox, "--session", "s1")
    assert (sbom["claude_md_sha256"], sbom["measured_at"]) == (initial_digest, "session-start")
    changes = {change["name"]: change["change"] for change in sbom["session"]["changes"]}
    assert changes.items() >= {"instructions CLAUDE.md": "changed", "skill new": "added"}.items()
    current_sbom = generate_minimal_sbom(agent_sandbox)
    assert current_sbom["claude_md_sha256"] != initial_digest and current_sbom["session"] == sbom["session"]
    for index in range(101):
        start_session(agent_sandbox, f"later-{index}")
    assert generate_minimal_sbom(agent_sandbox, "--session", "s1")["session"] is None
    assert generate_minimal_sbom(agent_sandbox, "--session", "later-60")["session"]["changes"] == []
    assert len(list(agent_sandbox.home.glob(".forestay/session-starts/*/*/*"))) == 2


@pytest.mark.parametrize(
    "format_options", [["--format=cyclonedx"], ["--format=minimal"], ["--sign"]], ids=str
)
def test_diff_reports_each_change(agent_sandbox, format_options):
    def save_sbom(name, *args):
        return agent_sandbox.write_file(
            f"~/{name}", agent_sandbox.run_forestay("sbom", *format_options, *args).stdout
        )

    first = save_sbom("a")
    agent_sandbox.run_forestay("diff", first, save_sbom("b", "--run-url", "https://ci.example/2"))
    edits = {
        "deploy": ("~/.claude/skills/deploy/SKILL.md", "New."),
        "run.sh": (".claude/skills/café/run.sh", "false\n"),
        "db": ("~/.claude.json", '{"mcpServers": {"db": {"command": "db"}}}'),
        "Bash(*)": (".claude/settings.local.json", '{"permissions": {"allow": ["Bash(*)"]}}'),
    }
    for expected_name, edit in edits.items():
        save_sbom("a")
        agent_sandbox.write_file(*edit)
        assert (
            expected_name
            in agent_sandbox.run_forestay("diff", first, save_sbom("b"), expected_exit_code=1).stdout
        )
    assert (
        "truncated"
        in agent_sandbox.run_forestay(
            "diff", first, agent_sandbox.write_file("cut", first.read_text()[:99]), expected_exit_code=2
        ).stderr
    )
    assert (
        "not a CycloneDX"
        in agent_sandbox.run_forestay("diff", first, ".mcp.json", expected_exit_code=2).stderr
    )


def test_diff_compares_masked_values_only_under_one_key(agent_sandbox):
    first = agent_sandbox.write_file("~/a", agent_sandbox.run_forestay("sbom").stdout)
    agent_sandbox.write_file(
        ".mcp.json", agent_sandbox.get_path(".mcp.json").read_text().replace("fishenv", "fishvne")
    )
    assert (
        "my-demo"
        in agent_sandbox.run_forestay(
            "diff",
            first,
            agent_sandbox.write_file("~/b", agent_sandbox.run_forestay("sbom").stdout),
            expected_exit_code=1,
        ).stdout
    )
    agent_sandbox.get_path("~/.forestay/keys/drift.key").unlink()
    second = agent_sandbox.write_file("~/b", agent_sandbox.run_forestay("sbom").stdout)
    assert "could not be compared" in agent_sandbox.run_forestay("diff", first, second).stdout


def test_untrusted_names_are_escaped_in_the_summary(sandbox):
    name = "a`|\n# [x](y)\x1b"
    sandbox.write_file(".mcp.json", json.dumps({"mcpServers": {name: {"command": "a"}}}))
    sandbox.run_forestay("sbom", "--out", "out")
    [row] = [line for line in sandbox.get_path("out/summary.md").read_text().splitlines() if "[x]" in line]
    assert row.startswith(r"| ` MCP server a'¦\n# [x](y)\u{1b} ` |")


@pytest.mark.parametrize("signed_format", ["cyclonedx", "minimal"])
@pytest.mark.parametrize("name", ["sbom.cdx.json", "sbom.minimal.json", "summary.md"])
def test_modified_companion_of_signed_sbom_is_rejected(agent_sandbox, signed_format, name):
    agent_sandbox.run_forestay(
        "sbom", "--format", signed_format, "--sign", "--live-model", "big", "--out", "out"
    )
    assert (
        f"OK out/{name}: the file matches sbom.dsse.json"
        in agent_sandbox.run_forestay("verify", "out").stdout
    )
    file = agent_sandbox.get_path(f"out/{name}")
    file.write_text(file.read_text().replace("big", "small"))
    stderr = agent_sandbox.run_forestay("verify", "out", expected_exit_code=2).stderr
    assert re.findall("FAIL.*", stderr) == [f"FAIL out/{name}: the file does not match sbom.dsse.json"]


def test_stdout_envelope_covers_only_its_own_sbom(agent_sandbox):
    signed = agent_sandbox.write_file(
        "out/sbom.dsse.json", agent_sandbox.run_forestay("sbom", "--sign").stdout
    )
    statement = json.loads(base64.b64decode(json.loads(signed.read_text())["payload"]))
    agent_sandbox.write_file("out/sbom.cdx.json", json.dumps(statement["predicate"]))
    agent_sandbox.write_file("out/summary.md", "Somebody else's.")
    assert agent_sandbox.run_forestay("verify", "out").stdout.count("OK ") == 2
    agent_sandbox.run_forestay("sbom", "--live-model", "other", "--out", "out")
    assert (
        agent_sandbox.run_forestay("verify", "out", expected_exit_code=2).stderr.count("does not match") == 2
    )


def test_unsigned_directories_can_be_compared_but_not_verified(agent_sandbox):
    agent_sandbox.run_forestay("sbom", "--out", "../a")
    agent_sandbox.write_file(".claude/skills/new/SKILL.md", "x")
    agent_sandbox.run_forestay("sbom", "--out", "../b")
    assert (
        "added project:skill:.claude/skills/new"
        in agent_sandbox.run_forestay("diff", "../a", "../b", expected_exit_code=1).stdout
    )
    assert (
        agent_sandbox.run_forestay("verify", "../a", expected_exit_code=2).stderr.count(
            "the SBOM is not signed"
        )
        == 2
    )
