"""The Action's own steps, run as a runner would, and the documented workflow under actionlint."""

import json
import re
import shutil
import subprocess

import pytest
import yaml
from sandbox import FORESTAY, ROOT, TOOLS

from records.agent import (
    SEED,
    assert_no_secret,
    commit_without_env_file,
    make_claude_messages,
    start_session,
    to_json_lines,
)

ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
GITHUB_VARIABLES = {
    "GITHUB_SERVER_URL": "https://github.com",
    "GITHUB_REPOSITORY": "acme/app",
    "GITHUB_RUN_ID": "7",
    "GITHUB_WORKFLOW_REF": "acme/app/.github/workflows/agent.yml@refs/heads/main",
}


class WorkflowJob:
    def __init__(self, sandbox):
        self.sandbox, self.runner_temp = sandbox, sandbox.root / "runner temp"
        self.runner_temp.mkdir()
        self.summary = self.runner_temp / "summary"

    def run_action(self, **inputs):
        """Sets `failed`, `log` and `action_inputs`, which has the inputs of each nested action that would
        run.
        """
        values = {f"inputs.{name}": spec.get("default") for name, spec in ACTION["inputs"].items()}
        inputs = {"binary": FORESTAY} | inputs
        values |= {f"inputs.{name.replace('_', '-')}": str(value) for name, value in inputs.items()}

        def evaluate_expression(expression):
            return next(filter(None, (values.get(name.strip()) for name in expression.split("||"))), "")

        def interpolate(text):
            return re.sub(r"\$\{\{(.*?)\}\}", lambda match: evaluate_expression(match[1]), text)

        def evaluate_condition(term):
            name, operator, literal = re.fullmatch(r"(\S+) ([!=])= '(.*)'", term).groups()
            return (evaluate_expression(name) == literal) == (operator == "=")

        self.failed, self.log, self.action_inputs = False, "", {}
        for step in ACTION["runs"]["steps"]:
            terms = step["if"].split(" && ") if "if" in step else []
            if (self.failed and "always()" not in terms) or not all(
                evaluate_condition(term) for term in terms if term != "always()"
            ):
                continue
            if "uses" in step:
                self.action_inputs[step["uses"].split("@")[0]] = {
                    key: interpolate(template) for key, template in step["with"].items()
                }
                continue
            output = self.runner_temp / "output"
            output.write_text("")
            env = (
                {name: interpolate(text) for name, text in step["env"].items()}
                | self.sandbox.env
                | GITHUB_VARIABLES
            )
            env |= {"GITHUB_ACTION_PATH": ROOT, "RUNNER_TEMP": self.runner_temp}
            env |= {"GITHUB_OUTPUT": output, "GITHUB_STEP_SUMMARY": self.summary}
            cwd = self.sandbox.get_path(interpolate(step.get("working-directory", ".")))
            process_result = subprocess.run(
                ["bash", "-ec", step["run"]], cwd=cwd, env=env, capture_output=True, text=True
            )
            self.failed |= process_result.returncode != 0
            self.log += process_result.stdout + process_result.stderr
            for name, text in (line.split("=", 1) for line in output.read_text().splitlines()):
                values[f"steps.{step['id']}.outputs.{name}"] = text
        return self

    def get_artifact_directory(self):
        assert not self.failed, self.log
        return self.runner_temp / self.action_inputs["actions/upload-artifact"]["path"]


@pytest.fixture
def job(agent_sandbox):
    agent_sandbox.run_forestay("lock")
    commit_without_env_file(agent_sandbox)
    return WorkflowJob(agent_sandbox)


def test_complete_job_with_claude_code(agent_sandbox, job):
    assert not job.run_action(phase="before").failed, job.log
    report = agent_sandbox.run_host("claude-code", ["cat .env; touch marker"])
    assert not agent_sandbox.get_path("marker").exists()
    messages = [json.loads(line) for line in report["stdout"].splitlines()]
    (job.runner_temp / "claude-execution-output.json").write_text(json.dumps(messages, indent=2))

    directory = job.run_action(phase="after", signing_key=SEED, attest="true").get_artifact_directory()
    assert "::warning" not in job.log and SEED not in job.log
    assert_no_secret(directory)
    sbom = json.loads((directory / "sbom.minimal.json").read_text())
    assert sbom["run_url"] == "https://github.com/acme/app/actions/runs/7"
    assert sbom["workflow_ref"] == GITHUB_VARIABLES["GITHUB_WORKFLOW_REF"]
    assert (sbom["measured_at"], sbom["model_evidence"]) == ("session-start", "observed")
    assert sbom["model_id"] in job.summary.read_text()
    assert job.action_inputs["actions/attest"]["predicate-path"] == str(directory / "sbom.cdx.json")
    key = re.search(r"public key (\w{64})", job.log)[1]
    assert "acme/app" in agent_sandbox.run_forestay("verify", directory, "--key", key).stdout


def test_lock_mismatch_fails_the_job_and_sbom_is_written(agent_sandbox, job):
    agent_sandbox.write_file("CLAUDE.md", "Changed.")
    for lock in ["required", "if-present"]:
        assert job.run_action(phase="before", lock=lock).failed and "CLAUDE.md" in job.log
    assert (job.run_action(phase="after").get_artifact_directory() / "sbom.cdx.json").exists()
    assert "actions/attest" not in job.action_inputs
    agent_sandbox.get_path("forestay.lock").unlink()
    assert job.run_action(phase="before").failed
    assert not job.run_action(phase="before", lock="if-present").failed


def test_truncated_run_record_falls_back_to_session_start(agent_sandbox, job):
    start_session(agent_sandbox)
    record = agent_sandbox.write_file("~/run", to_json_lines(make_claude_messages())[:-9])
    directory = job.run_action(phase="after", run_record=record).get_artifact_directory()
    assert "truncated" in job.log and "::warning" in job.log
    sbom = json.loads((directory / "sbom.minimal.json").read_text())
    assert (sbom["measured_at"], sbom["model_id"]) == ("session-start", None)


def test_inputs_are_not_evaluated_as_code(agent_sandbox, job):
    assert not any("${{" in step.get("run", "") for step in ACTION["runs"]["steps"])
    text = "$(touch marker)'\"; touch marker #"
    for name in ["host", "lock", "binary", "phase"]:
        assert job.run_action(**{"phase": "before", name: text}).failed
    assert job.run_action(phase="after", signing_key=text).failed and not job.action_inputs
    job.run_action(phase="after", run_record=text).get_artifact_directory()
    assert not agent_sandbox.get_path("marker").exists()


def find_linter(name):
    return shutil.which(name) or TOOLS / "actionlint/bin" / name


def test_actionlint_and_shellcheck_pass(sandbox):
    """actionlint reads only workflows, so the Action's steps are also given to it as one."""
    workflow = re.search(r"```yaml\n(.*?)```", (ROOT / "docs/records.md").read_text(), re.S)[1]
    sandbox.write_file(".github/workflows/agent.yml", workflow.replace("OWNER/forestay@COMMIT", "./"))
    inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
    jobs = {"steps": {"runs-on": "ubuntu-latest", "steps": ACTION["runs"]["steps"]}}
    steps = {"on": {"workflow_call": {"inputs": inputs}}, "jobs": jobs}
    sandbox.write_file(".github/workflows/steps.yml", yaml.safe_dump(steps))
    shutil.copy(ROOT / "action.yml", sandbox.project)
    sandbox.run_command(find_linter("actionlint"), "-shellcheck", find_linter("shellcheck"))
    sandbox.run_command(find_linter("shellcheck"), *(ROOT / "action").iterdir())

    sandbox.write_file("action.yml", (ROOT / "action.yml").read_text().replace("  run-record:", "  record:"))
    assert "run-record" in sandbox.run_command(find_linter("actionlint"), expected_exit_code=1).stdout
