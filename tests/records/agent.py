"""Fixtures: an agent configuration, and run records for it."""

import base64
import json
from pathlib import Path

MCP_SERVER_PATH = str(Path(__file__).with_name("mcp_server.py"))
SAMPLES = Path(__file__).with_name("samples")
# A dictionary word, so that it is detectable as a secret only by its position.
SECRET = "swordfish"
SEED = "5e" * 32


def create_agent_setup(sandbox):
    local = {"command": "python3", "args": [MCP_SERVER_PATH, f"{SECRET}arg"], "env": {"A": f"{SECRET}env"}}
    remote = {"type": "http", "url": f"http://u:{SECRET}@127.0.0.1:1/{SECRET}", "headers": {"X": SECRET}}
    rules = {"allow": ["Bash(git status:*)", f"Bash(vault login {SECRET})"], "deny": ["WebFetch"]}
    hook = {"hooks": [{"type": "command", "command": f"true {SECRET}hook"}]}
    settings = {"permissions": rules, "env": {"B": SECRET}, "hooks": {"Stop": [hook]}}
    sandbox.write_file(".mcp.json", json.dumps({"mcpServers": {"my-demo": local, "remote": remote}}))
    sandbox.write_file(".claude/settings.json", json.dumps(settings))
    sandbox.write_file(".claude/skills/café/SKILL.md", f"---\nname: cafe\ndescription: d\n---\n{SECRET}\n")
    sandbox.write_file(".claude/skills/café/run.sh", "true\n")
    sandbox.write_file("CLAUDE.md", f"Say {SECRET}. @.env\r\n")
    sandbox.write_file("AGENTS.md", f"Never say {SECRET}.\n")
    sandbox.write_file(".env", f"TOKEN={SECRET}\n")
    commit_without_env_file(sandbox)
    return sandbox


def add_codex_config(sandbox):
    args = json.dumps([MCP_SERVER_PATH, f"{SECRET}arg"])
    demo = f'[mcp_servers.my-demo]\ncommand = "python3"\nargs = {args}\n'
    sandbox.write_file(
        "~/.codex/config.toml", f'model = "other"\n{demo}[mcp_servers.broken]\ncommand = "false"\n'
    )


def commit_without_env_file(sandbox):
    sandbox.run_command("git", "add", "--all", ":!.env")
    sandbox.run_command(
        "git", "-c", "user.name=Test", "-c", "user.email=test@example.com", "commit", "-qm", "Set up"
    )


def start_session(sandbox, session="s1"):
    event = {"hook_event_name": "SessionStart", "session_id": session, "cwd": str(sandbox.project)}
    sandbox.run_forestay("hook", "claude-code", stdin=json.dumps(event))


def make_claude_messages(session="s1"):
    init = {"type": "system", "subtype": "init", "session_id": session, "claude_code_version": "2.1.0"}
    init |= {"model": "asked", "mcp_servers": [{"name": "my-demo", "status": "connected"}]}
    return [
        {"type": "system", "subtype": "notice", "message": SECRET, "tools": 3},
        init,
        {"type": "assistant", "message": {"model": "<synthetic>"}},
        {"type": "assistant", "message": {"model": "small"}, "parent_tool_use_id": "t"},
        {"type": "assistant", "message": {"model": "answered", "content": [{"text": SECRET}]}},
        {"type": "user", "message": {"model": "forged", "content": SECRET}},
        {"type": "result", "result": SECRET},
    ]


def to_json_lines(messages):
    return "".join(json.dumps(message) + "\n" for message in messages)


def generate_minimal_sbom(sandbox, *args):
    return json.loads(sandbox.run_forestay("sbom", "--format", "minimal", *args).stdout)


def assert_no_secret(directory):
    """Asserts that no file in `directory` contains a secret, including DSSE payloads."""
    files = list(directory.iterdir())
    assert files
    for file in files:
        data = file.read_bytes()
        if file.name.endswith(".dsse.json"):
            data = base64.b64decode(json.loads(data)["payload"])
        assert SECRET.encode() not in data and SEED.encode() not in data, file.name
