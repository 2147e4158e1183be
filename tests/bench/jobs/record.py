"""`attest`, `sbom` and `verify` beside `status`, and the memory that a 100 MB run record takes."""

import json

from bench.harness import Process
from bench.jobs.drift import add_settings, add_skills, add_sources
from records.agent import commit_without_env_file, make_claude_messages, to_json_lines


def run_job(bench):
    sandbox = bench.sandbox

    def make_process(*args, name=None):
        return Process(name or " ".join(args), [bench.forestay, *args])

    def compare_record_commands(title):
        sandbox.run_command(bench.forestay, "approve", "--yes", "--sign", "--out", "../proof")
        processes = [
            make_process("status"),
            make_process("attest", "--out", "../proof"),
            make_process("sbom"),
        ]
        processes += [make_process("sbom", "--format", "minimal"), make_process("sbom", "--sign")]
        bench.compare_processes(title, [*processes, make_process("verify", "../proof")], 60)

    add_settings(sandbox)
    add_sources(sandbox, range(20))
    commit_without_env_file(sandbox)
    event = {"hook_event_name": "SessionStart", "session_id": "s1", "cwd": str(sandbox.project)}
    for skills in [40, 400]:
        add_skills(sandbox, range(skills))
        sandbox.run_command(
            bench.forestay, "hook", "claude-code", stdin=json.dumps(event | {"session_id": str(skills)})
        )
        compare_record_commands(f"Records with {skills} skills")

    hook_argv = [bench.forestay, "hook", "claude-code"]
    sessions = [json.dumps(event | {"session_id": f"new-{index}"}) for index in range(45)]
    start_processes = [Process("of a new session, which is noted", hook_argv, sessions)]
    start_processes += [Process("of a resumed one", hook_argv, [json.dumps(event | {"session_id": "400"})])]
    bench.compare_processes("Session start with 400 skills", start_processes, 40)

    line = json.dumps({"version": 1, "event": "deny", "call": "x" * 500}) + "\n"
    sandbox.write_file("~/.forestay/log/forestay.jsonl", line * 7000)
    processes = [make_process("status"), make_process("attest", "--out", "../proof")]
    bench.compare_processes("The same, with 7,000 blocked calls in the log", processes, 40)

    *leading_messages, result = make_claude_messages("400")
    output = 'a line of "tool" output, é\n'

    def make_tool_result(size):
        return {"type": "user", "message": {"content": [{"type": "tool_result", "content": output * size}]}}

    many_messages = [
        *leading_messages,
        *[make_tool_result(60)] * (10**8 // len(to_json_lines([make_tool_result(60)]))),
        result,
    ]
    one_large_message = [*leading_messages, make_tool_result(10**8 // (len(json.dumps(output)) - 2)), result]
    records = {
        "stream-json": to_json_lines(many_messages),
        "execution file": json.dumps(many_messages),
        "one tool result": to_json_lines(one_large_message),
    }
    processes = [
        make_process("sbom", "--run", str(sandbox.write_file(f"~/{name}", text)), name=name)
        for name, text in records.items()
    ]
    bench.compare_processes("An SBOM from a run record of 100 MB", processes, 5)
