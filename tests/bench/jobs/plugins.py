"""The overhead of a plugin's script, alone and next to an installed hook."""

import shutil

from bench.harness import Process
from bench.jobs.guard import make_payload
from sandbox import ROOT


def run_job(bench):
    sandbox = bench.sandbox
    sandbox.run_command(bench.forestay, "install", "claude-code")
    program = sandbox.get_path("~/.forestay/bin/forestay")
    scripts = {}
    for host, directory in [("claude-code", ".claude"), ("cursor", ".cursor")]:
        plugin = shutil.copytree(
            ROOT / "plugins" / host, sandbox.get_path(f"~/{directory}/plugins/local/forestay")
        )
        scripts[host] = f"{plugin}/hooks/run"

    def make_payloads(host):
        tool = "Shell" if host == "cursor" else "Bash"
        return [make_payload(host, tool, {"command": "git status && ls src"}, sandbox.project)]

    processes = [
        Process(
            "installed hook",
            [program, "hook", "cursor", "--home", str(sandbox.home)],
            make_payloads("cursor"),
        ),
        Process("plugin", [scripts["cursor"], "preToolUse"], make_payloads("cursor")),
        Process(
            "plugin, beside an install", [scripts["claude-code"], "PreToolUse"], make_payloads("claude-code")
        ),
    ]
    bench.compare_processes("A plugin's hook before a harmless command", processes)
