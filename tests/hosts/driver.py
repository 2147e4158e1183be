#!/usr/bin/env python3
"""Run a real coding agent against a mock model and report what happened.

    driver.py --host claude-code|codex --bin PATH --home DIR --cwd DIR \\
             --calls calls.json [-- extra host arguments]

calls.json lists the tool calls the model makes, one per turn:

    [{"name": "Bash", "input": {"command": "touch marker"}}]          Claude Code
    [{"name": "exec_command", "input": {"cmd": "touch marker"}}]      Codex

For Codex, a string "input" makes a free-form call (apply_patch, exec), an
optional "namespace" selects an MCP server ("mcp__demo"), and the value
"$SHELL_SESSION" represents the id of the shell most recently left running.

Useful host arguments: "--allowedTools Bash" for Claude Code, and
"-s workspace-write --dangerously-bypass-hook-trust" for Codex.

The calls REALLY RUN unless something stops them: script harmless ones only.

The host gets an empty environment plus a dummy key, and a model URL on
127.0.0.1. Where `unshare` works, everything runs in a fresh network namespace;
"isolated" in the report says whether it did. The file system is not isolated.

The report is one JSON object on stdout. Exit status: 0 if the host ended in
time and every call got a result, 1 if not, 2 for bad usage.
"""

from __future__ import annotations

import argparse
import contextlib
import ctypes
import json
import os
import re
import shutil
import signal
import socket
import struct
import subprocess
import sys
import tempfile
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

Json = dict[str, Any]

PROMPT = "Run the scripted tool calls."
DUMMY_KEY = "dummy-key-for-the-mock-model"
INSIDE_NAMESPACE_FLAG = "--inside-namespace"
CALL_ID = re.compile(r"call_scripted_(\d+)")


# ---------------------------------------------------------------- isolation


def reexec_in_namespace() -> None:
    """Replace this process with a copy in a new network namespace, if possible."""
    unshare = shutil.which("unshare")
    if unshare is None:
        return
    for flags in (["-n"], ["-n", "--map-current-user", "--keep-caps"]):
        probe = subprocess.run([unshare, *flags, "true"], capture_output=True, check=False)
        if probe.returncode == 0:
            argv = [sys.executable, os.path.abspath(__file__), INSIDE_NAMESPACE_FLAG, *sys.argv[1:]]
            os.execve(unshare, [unshare, *flags, *argv], {})


def prepare_namespace() -> None:
    """Bring up the loopback interface, then clear the ambient capabilities that this required."""
    import fcntl  # Not available on Windows, where this function is never called.

    siocsifflags, iff_up = 0x8914, 0x1
    with socket.socket() as sock:
        fcntl.ioctl(sock, siocsifflags, struct.pack("16sH22x", b"lo", iff_up))
    pr_cap_ambient, clear_all = 47, 4
    ctypes.CDLL(None).prctl(pr_cap_ambient, clear_all, 0, 0, 0)


# ----------------------------------------------------------- mock model


def flatten_content(content: Any) -> str:
    """Flatten message content, in either API's shape, to plain text."""
    if isinstance(content, list):
        return "\n".join(flatten_content(part) for part in content)
    if isinstance(content, dict):
        return str(content.get("text", json.dumps(content)))
    return "" if content is None else str(content)


@dataclass
class MockModel:
    """The scripted tool calls, and everything that the host has sent so far."""

    calls: list[Json]
    response_text: str = "done"
    issued_count: int = 0
    results: dict[int, Json] = field(default_factory=dict)
    context: list[Json] = field(default_factory=list)
    requests: list[Json] = field(default_factory=list)
    lock: threading.Lock = field(default_factory=threading.Lock)

    def record_result(self, call_id: str, content: Any, is_error: bool | None) -> None:
        if match := CALL_ID.fullmatch(call_id):
            result = {"result": flatten_content(content), "is_error": is_error}
            self.results.setdefault(int(match[1]), result)

    def record_context(self, role: str, text: str) -> None:
        if all(entry["text"] != text for entry in self.context):
            self.context.append({"after_calls": self.issued_count, "role": role, "text": text})

    def take_next_call(self) -> tuple[str, Json] | None:
        if self.issued_count == len(self.calls):
            return None
        encoded = json.dumps(self.calls[self.issued_count])
        outputs = "\n".join(entry["result"] for entry in self.results.values())
        if session_ids := re.findall(r"session ID (\d+)", outputs):
            encoded = encoded.replace('"$SHELL_SESSION"', session_ids[-1])
        self.issued_count += 1
        return f"call_scripted_{self.issued_count - 1}", json.loads(encoded)


def build_messages_events(model: MockModel, request: Json) -> list[Json]:
    """Handle one Messages API request. Side requests get a plain "done"."""
    pending_call = None
    messages = request.get("messages", [])
    if request.get("tools") and PROMPT in json.dumps(messages):
        for message in messages:
            if message["role"] == "assistant":
                continue
            content = message["content"]
            for part in content if isinstance(content, list) else [{"text": content}]:
                if part.get("type") == "tool_result":
                    failed = bool(part.get("is_error"))
                    model.record_result(part["tool_use_id"], part.get("content"), failed)
                else:
                    model.record_context(message["role"], flatten_content(part))
        pending_call = model.take_next_call()

    block: Json = {"type": "text", "text": ""}
    delta: Json = {"type": "text_delta", "text": model.response_text}
    if pending_call:
        call_id, call = pending_call
        block = {"type": "tool_use", "id": call_id, "name": call["name"], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call["input"])}
    usage = {"input_tokens": 1, "output_tokens": 1}
    response_message: Json = {
        "id": f"msg_{len(model.requests)}",
        "type": "message",
        "role": "assistant",
        "model": request.get("model"),
        "content": [],
        "usage": usage,
    }
    stop = {"stop_reason": "tool_use" if pending_call else "end_turn"}
    return [
        {"type": "message_start", "message": response_message},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": stop, "usage": usage},
        {"type": "message_stop"},
    ]


def build_responses_events(model: MockModel, request: Json) -> list[Json]:
    """Handle one Responses API request. Side requests get a plain "done"."""
    pending_call = None
    entries = request.get("input", [])
    if PROMPT in json.dumps(entries):
        for entry in entries:
            if entry.get("type", "").endswith("_call_output"):
                model.record_result(entry.get("call_id", ""), entry.get("output"), None)
            elif entry.get("type") == "message" and entry["role"] != "assistant":
                model.record_context(entry["role"], flatten_content(entry["content"]))
        pending_call = model.take_next_call()

    item: Json = {
        "type": "message",
        "role": "assistant",
        "content": [{"type": "output_text", "text": model.response_text}],
    }
    if pending_call:
        call_id, call = pending_call
        item = {"call_id": call_id, "name": call["name"]}
        if "namespace" in call:
            item["namespace"] = call["namespace"]
        if isinstance(call["input"], str):
            item.update(type="custom_tool_call", input=call["input"])
        else:
            item.update(type="function_call", arguments=json.dumps(call["input"]))
    response = {"id": f"resp_{len(model.requests)}"}
    return [
        {"type": "response.created", "response": response},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": response},
    ]


def start_mock_server(model: MockModel) -> ThreadingHTTPServer:
    """Start the mock model on a free loopback port."""
    routes = {"/v1/messages": build_messages_events, "/v1/responses": build_responses_events}

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            request_body = self.rfile.read(int(self.headers.get("Content-Length", "0")))
            route = routes.get(self.path.partition("?")[0])
            if route is None:
                self.send_error(404)
                return
            request = json.loads(request_body)
            with model.lock:
                model.requests.append(request)
                events = route(model, request)
            body = "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body.encode())

        def log_message(self, format: str, *args: Any) -> None:
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server


# -------------------------------------------------------------------- hosts


def build_claude_code_command(args: argparse.Namespace, url: str) -> tuple[list[str], dict[str, str]]:
    argv = ["-p", PROMPT, "--output-format", "stream-json", "--verbose", "--include-hook-events"]
    if args.model:
        argv += ["--model", args.model]
    return argv + args.host_args, build_claude_code_env(args.home, url)


def build_claude_code_env(home: Path, url: str) -> dict[str, str]:
    temp_directory = home / "scratch"  # Keeps the host out of the shared temporary directory.
    temp_directory.mkdir(exist_ok=True)
    return {
        "TMPDIR": str(temp_directory),
        "CLAUDE_CODE_TMPDIR": str(temp_directory),
        "ANTHROPIC_BASE_URL": url,
        "ANTHROPIC_API_KEY": DUMMY_KEY,
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "DISABLE_AUTOUPDATER": "1",
        "DISABLE_ERROR_REPORTING": "1",
        "DISABLE_TELEMETRY": "1",
    }


def build_codex_command(args: argparse.Namespace, url: str) -> tuple[list[str], dict[str, str]]:
    (args.home / ".codex").mkdir(exist_ok=True)
    settings = {
        "model_provider": "mock",
        "model_providers.mock.name": "mock",
        "model_providers.mock.base_url": f"{url}/v1",
        "model_providers.mock.env_key": "MOCK_API_KEY",
        "model_providers.mock.wire_api": "responses",
        "check_for_update_on_startup": False,
        "analytics.enabled": False,
        "feedback.enabled": False,
        "features.apps": False,
        "features.remote_plugin": False,
        "features.daemon_auto_start": False,
    }
    # This model takes direct tool calls; newer ones call tools from JavaScript ("exec").
    argv = ["exec", "--json", "--skip-git-repo-check", "--model", args.model or "gpt-5.5"]
    for key, value in settings.items():
        argv += ["-c", f"{key}={json.dumps(value)}"]
    return [*argv, *args.host_args, PROMPT], {"MOCK_API_KEY": DUMMY_KEY}


HOSTS = {"claude-code": build_claude_code_command, "codex": build_codex_command}


def run_host(args: argparse.Namespace, url: str) -> Json:
    """Run the host until it exits or times out, and collect its output."""
    argv, host_env = HOSTS[args.host](args, url)
    env = {"PATH": "/usr/local/bin:/usr/bin:/bin", "LANG": "C.UTF-8", "SHELL": "/bin/bash"}
    env.update(pair.split("=", 1) for pair in args.env)
    env.update(host_env, HOME=str(args.home))
    if not args.inside_namespace:
        # Without a namespace, clients that honor a proxy connect to the mock, which rejects them.
        env.update(HTTP_PROXY=url, HTTPS_PROXY=url, ALL_PROXY=url, NO_PROXY="127.0.0.1")

    # Files instead of pipes, so that a background child of the host cannot block the read.
    with tempfile.TemporaryFile() as stdout_file, tempfile.TemporaryFile() as stderr_file:
        host = subprocess.Popen(
            [str(args.bin), *argv],
            cwd=args.cwd,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=stdout_file,
            stderr=stderr_file,
            start_new_session=True,
        )
        timed_out = False
        try:
            host.wait(args.timeout)
        except subprocess.TimeoutExpired:
            timed_out = True
        finally:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(host.pid, signal.SIGKILL)
        stdout_file.seek(0)
        stderr_file.seek(0)
        return {
            "exit_code": host.wait(),
            "timed_out": timed_out,
            "stdout": stdout_file.read().decode(errors="replace"),
            "stderr": stderr_file.read().decode(errors="replace"),
        }


# --------------------------------------------------------------------- main


def parse_args() -> argparse.Namespace:
    def parse_absolute_path(value: str) -> Path:
        return Path(value).absolute()

    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add_argument = parser.add_argument
    add_argument("--host", required=True, choices=sorted(HOSTS))
    add_argument("--bin", required=True, type=parse_absolute_path, help="the host's executable")
    add_argument(
        "--home", required=True, type=parse_absolute_path, help="a throwaway HOME (created if missing)"
    )
    add_argument("--cwd", required=True, type=parse_absolute_path, help="the project directory")
    add_argument("--calls", required=True, type=parse_absolute_path, help="JSON list of tool calls")
    add_argument("--model", help="model id to tell the host")
    add_argument("--env", action="append", default=[], metavar="NAME=VALUE", help="extra variable")
    add_argument("--timeout", type=float, default=120, help="seconds before the host is killed")
    add_argument("--requests", type=parse_absolute_path, help="also save every model request to this file")
    add_argument("--require-isolation", action="store_true", help="fail if unshare does not work")
    add_argument(INSIDE_NAMESPACE_FLAG, action="store_true", help=argparse.SUPPRESS)
    add_argument("host_args", nargs="*", help="after --: passed to the host")
    args = parser.parse_args()

    if not (args.bin.is_file() and os.access(args.bin, os.X_OK)):
        parser.error(f"--bin: {args.bin} is not an executable file")
    if not args.cwd.is_dir():
        parser.error(f"--cwd: {args.cwd} is not a directory")
    if args.home.resolve() == Path.home().resolve():
        parser.error("--home: use a throwaway directory, not your real home")
    if any("=" not in pair for pair in args.env):
        parser.error("--env: expected NAME=VALUE")
    try:
        args.tool_calls = json.loads(args.calls.read_text(encoding="utf-8"))
    except (OSError, ValueError) as error:
        parser.error(f"--calls: {error}")
    if not isinstance(args.tool_calls, list) or not all(
        isinstance(call, dict) and {"name", "input"} <= call.keys() for call in args.tool_calls
    ):
        parser.error('--calls: expected a list of {"name": ..., "input": ...}')
    return args


def main() -> int:
    args = parse_args()
    if args.inside_namespace:
        prepare_namespace()
    else:
        reexec_in_namespace()
        print("driver.py: no network namespace available", file=sys.stderr)
        if args.require_isolation:
            return 1

    args.home.mkdir(parents=True, exist_ok=True)
    model = MockModel(args.tool_calls)
    server = start_mock_server(model)
    outcome = run_host(args, f"http://127.0.0.1:{server.server_port}")
    server.shutdown()

    if args.requests:
        args.requests.write_text(json.dumps(model.requests, indent=1), encoding="utf-8")
    missing = {"result": None, "is_error": None}
    report = {
        "host": args.host,
        "isolated": args.inside_namespace,
        "calls": [{**call, **model.results.get(index, missing)} for index, call in enumerate(model.calls)],
        "context": model.context,
        **outcome,
    }
    print(json.dumps(report, indent=2))
    return 0 if len(model.results) == len(model.calls) and not outcome["timed_out"] else 1


if __name__ == "__main__":
    sys.exit(main())
