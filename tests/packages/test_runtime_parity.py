"""The Python and Node hook runtimes produce the same replies and files as the native runtime."""

import json
import os
import re
import shutil
import subprocess

import pytest
from bench.jobs.guard import make_payload
from sandbox import ROOT, Sandbox

HOSTS = ["claude-code", "codex", "cursor"]
# Ids, keyed digests and times, which differ from run to run.
NONDETERMINISTIC_TEXT = re.compile(
    r"\b[0-9a-f]{8}\b|[0-9a-f]{16,}|\d{4}-\d\d-\d\dT[\d:.]+Z|\d{10,}|\d+ ?s(econds?)? ago|just now"
)


class Session:
    """One runtime in a new home directory, with its recorded replies."""

    def __init__(self, installed, runtime, root):
        shutil.rmtree(root, ignore_errors=True)
        self.sandbox, self.native, self.argv = Sandbox(root), installed.native, installed.runtimes[runtime]
        self.replies = []

    def send_event(self, host, event):
        sandbox, stdin = self.sandbox, event if isinstance(event, bytes) else event.encode()
        argv = [*self.argv, "hook", host, "--home", sandbox.home]
        process_result = subprocess.run(
            argv, input=stdin, env=sandbox.env, cwd=sandbox.project, capture_output=True, timeout=60
        )
        self.replies.append(
            (
                process_result.returncode,
                NONDETERMINISTIC_TEXT.sub("#", process_result.stdout.decode()),
                bool(process_result.stderr),
            )
        )
        return process_result.stdout.decode()

    def send_command(self, host, text, **overrides):
        event = json.loads(make_payload(host, "Bash", {"command": text}, self.sandbox.project))
        return self.send_event(host, json.dumps(event | overrides))

    def send_session_start(self, host):
        return self.send_command(
            host, "", hook_event_name="sessionStart" if host == "cursor" else "SessionStart"
        )

    def read_state(self):
        directory = self.sandbox.get_path("~/.forestay")
        files = [
            (NONDETERMINISTIC_TEXT.sub("#", str(path)), oct(path.stat().st_mode))
            for path in directory.rglob("*")
        ]
        return sorted(files), NONDETERMINISTIC_TEXT.sub(
            "#", self.sandbox.run_command(self.native, "log", "--json").stdout
        )


def send_recorded_payloads(session):
    files = sorted((ROOT / "tests/payloads").glob("*/*.json"))
    assert {file.parent.name for file in files} == set(HOSTS)
    for file in files:
        session.send_event(file.parent.name, file.read_bytes())


def send_invalid_payloads(session):
    for host in HOSTS:
        for text in [b"", b"[1]", b"\xff\xfe{", b'{"tool_name": "Bash"}', b"[" * 100_000]:
            assert '"deny"' in session.send_event(host, text)
    assert "over 32 MB" in session.send_event("codex", b" " * (33 << 20))


def send_unknown_events(session: Session) -> None:
    for host in HOSTS:
        assert session.send_command(host, "ls", hook_event_name="NewEvent") == "{}\n"
        assert '"deny"' in session.send_command(host, "git push -f", hook_event_name="NewEvent")
        exit_code, _, has_stderr = session.replies[-1]
        assert (exit_code, has_stderr) == (2, True)


def send_failing_events(session: Session) -> None:
    reply = json.loads(session.send_event("codex", '{"hook_event_name": "PostToolUse", "tool_response": "'))
    assert reply["hookSpecificOutput"].keys() == {"hookEventName", "additionalContext"}
    assert reply["hookSpecificOutput"]["hookEventName"] == "PostToolUse"
    assert '"deny"' in session.send_command("codex", "echo 'unterminated")
    session.sandbox.run_command(session.native, "off")
    assert session.send_command("codex", "echo 'unterminated") == "{}\n"


def send_invalid_unicode(session: Session) -> None:
    session.sandbox.write_file("job\ufffd.sh", "rm -rf .git\n")
    event = make_payload("codex", "Bash", {"command": "sh job@.sh"}, session.sandbox.project).encode()
    assert "loses history" in session.send_event("codex", event.replace(b"job@", b"job\xff"))
    for host in HOSTS:
        assert session.send_command(host, "echo \ud800") == "{}\n"
        assert "loses history" in session.send_command(host, "sh job\ud800.sh")


def append_to_partial_log(session: Session) -> None:
    log = session.sandbox.write_file("~/.forestay/log/forestay.jsonl", '{"version":1,"ti')
    for _ in range(2):
        session.send_command("codex", "git push -f")
    partial_line, *lines = log.read_text().splitlines()
    assert partial_line == '{"version":1,"ti'
    assert [json.loads(line)["call"] for line in lines] == ["git push -f"] * 2


def load_newer_policy(session: Session) -> None:
    session.sandbox.write_file(".forestay.toml", 'future = 1\n[paths]\nprotected = ["db/*.{sql,csv}"]\n')
    assert "unknown key `future`" in session.send_session_start("codex")
    assert session.send_command("codex", "rm db/a.txt") == "{}\n"
    assert "path.protected" in session.send_command("codex", "rm db/a.csv")


def exercise_guard_and_overrides(session):
    sandbox = session.sandbox
    sandbox.write_file("src/unsaved.py", "not in git")
    sandbox.write_file("tidy.sh", "git clean -fdx\n")
    sandbox.get_path("note").symlink_to("../.bashrc")
    os.mkfifo(sandbox.get_path("pipe.sh"))
    for host in HOSTS:
        assert session.send_command(host, "ls é") == "{}\n"
        for text in ["rm -rf ~", "rm -rf src", "sh tidy.sh", "echo x > note"]:
            assert '"deny"' in session.send_command(host, text) or host == "claude-code", text
        session.send_command(host, "sh pipe.sh; sh src; cat 'a\0b'")
    denial = session.send_command("codex", "git push -f")
    sandbox.run_command(session.native, "allow", re.search(r"forestay allow (\w+)", denial)[1])
    sandbox.run_command(session.native, "skip", "1")
    was_allowed = [
        session.send_command("codex", "git push -f", tool_use_id=f"use-{index}") == "{}\n"
        for index in range(3)
    ]
    assert was_allowed == [True, True, False]


def send_with_unwritable_state(session):
    blocker = session.sandbox.write_file("~/.forestay", "a file, where the directory should be")
    assert '"deny"' in session.send_command("codex", "git push -f")
    blocker.unlink()


def exercise_subprocesses(session):
    sandbox = session.sandbox
    model = sandbox.get_path("~/model")
    policy = f'[second_opinion]\ncli = "claude"\nprogram = "{model}"\ntimeout_seconds = 2\n'
    sandbox.write_file("~/.forestay/policy.toml", policy)
    replies = [session.send_command("codex", '"$TOOL" build')]
    for script in ["cat; exit 3", "sleep 4 & echo unreadable", "exec sleep 4"]:
        sandbox.write_file("~/model", f"#!/bin/sh\n{script}\n").chmod(0o755)
        replies.append(session.send_command("codex", '"$TOOL" build'))
    assert len({NONDETERMINISTIC_TEXT.sub("#", reply) for reply in replies}) == 4, replies


def exercise_drift_detection(session):
    sandbox = session.sandbox
    sandbox.write_file("AGENTS.md", "Be careful.\n")
    for host in HOSTS:
        session.send_session_start(host)
        sandbox.run_command(session.native, "approve", "--yes", "--host", host)
        assert session.send_session_start(host) == "{}\n"
    sandbox.write_file("AGENTS.md", "Be quick.\n")
    sandbox.write_file("CLAUDE.md", "New.\n")
    sandbox.write_file(os.fsdecode(b".claude/skills/odd/caf\xe9.md"), "Its name is not UTF-8.\n")
    for host, name in zip(HOSTS, ["CLAUDE.md", "AGENTS.md", "AGENTS.md"], strict=True):
        assert name in session.send_session_start(host)


def exercise_bundle_checks(session):
    for name in ["passed", "failed"]:
        session.sandbox.write_file(
            f"{name}.decision.zip", (ROOT / f"samples/{name}.decision.zip").read_bytes()
        )
    for host in HOSTS:
        assert session.send_command(host, "deploy passed.decision.zip") == "{}\n"
        assert "contradicted" in session.send_command(host, "deploy failed.decision.zip")


@pytest.mark.parametrize(
    "scenario",
    [
        send_recorded_payloads,
        send_invalid_payloads,
        send_unknown_events,
        send_failing_events,
        send_invalid_unicode,
        append_to_partial_log,
        load_newer_policy,
        exercise_guard_and_overrides,
        send_with_unwritable_state,
        exercise_subprocesses,
        exercise_drift_detection,
        exercise_bundle_checks,
    ],
)
def test_runtime_matches_native(installed, temp_directory, scenario):
    results = {}
    for runtime in installed.runtimes:
        session = Session(installed, runtime, temp_directory / "root")
        scenario(session)
        results[runtime] = (session.replies, session.read_state())
        assert results[runtime] == results["native"], runtime


def test_invalid_arguments_exit_with_2(installed, sandbox, language):
    for arguments, cause in [
        (["vim"], "is not a host"),
        ([], "missing host"),
        (["codex", "--home"], "needs a value"),
    ]:
        assert (
            cause
            in sandbox.run_command(
                *installed.runtimes[language], "hook", *arguments, expected_exit_code=2
            ).stderr
        )


def test_runtime_failure_uses_the_event_format(call_library):
    event = json.dumps({"hook_event_name": "PostToolUse"})
    (reply,) = call_library([["run_hook", ["codex", event], {"home": "not/absolute"}]])
    output = json.loads(reply["stdout"])["hookSpecificOutput"]
    assert output["hookEventName"] == "PostToolUse" and "not an absolute path" in output["additionalContext"]


def test_lone_surrogate_becomes_replacement_character(call_any_library):
    options = {"cwd": "/home/user/\udc00", "home": "/home/user"}
    harmless, harmful = call_any_library(
        [["check_command", [text], options] for text in ["ls \ud800", "cat \ud800/.env"]]
    )
    assert harmless["decision"] == "allow"
    assert harmful["decision"] == "deny" and harmful["findings"][0]["part"] == "cat \ufffd/.env"


def test_run_hook_accepts_a_string_with_a_lone_surrogate(call_library):
    event = '{"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": "ls \ud800"}}'
    assert call_library([["run_hook", ["codex", event], {}]])[0]["stdout"] == "{}\n"
