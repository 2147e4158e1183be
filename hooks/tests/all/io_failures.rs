//! A read-only home directory, a full disk, and unwritable output. The commands are only evaluated, never run.

#![cfg(target_os = "linux")]

use std::fs;
use std::os::unix::fs::MetadataExt;

use serde_json::json;

use crate::sandbox::{CommandOutput, Sandbox};
use crate::setup::snapshot_directory;

const FORESTAY: &str = env!("CARGO_BIN_EXE_forestay");
const HOSTS: [&str; 3] = ["claude-code", "codex", "cursor"];
const DENIED: &str = "rm -rf ~";
const NO_SPACE: &str = r#"ulimit -f 0; exec "$@""#;

/// Runs the binary from the `sh` command `shell_line`, in which `"$@"` expands to the binary and `args`.
fn run_via_shell(shell_line: &str, sandbox: &Sandbox, args: &[&str], stdin: &str) -> CommandOutput {
    CommandOutput::from_command(
        sandbox.build_command("sh").args(["-c", shell_line, "sh", FORESTAY]).args(args),
        stdin,
    )
}

fn make_shell_payload(host: &str, command: &str) -> String {
    let event = match host {
        "cursor" => {
            json!({"hook_event_name": "beforeShellExecution", "cursor_version": "3", "command": command})
        }
        _ => {
            json!({"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": command}})
        }
    };
    event.to_string()
}

/// Creates a sandbox with approvals, a pending change, a skip, and Forestay installed in one of two hosts.
fn create_populated_sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write_file("~/.claude/settings.json", r#"{"model": "a"}"#);
    sandbox.write_file("CLAUDE.md", "a");
    for command in [&["approve", "--yes"][..], &["install", "claude-code"], &["skip"]] {
        sandbox.run_forestay(command).assert_exit_code(0);
    }
    sandbox.write_file("CLAUDE.md", "b");
    sandbox
}

/// `shell_line` starts the binary so that every write fails with the message `cause`.
fn assert_reads_succeed_and_writes_fail(shell_line: &str, cause: &str, sandbox: &Sandbox) {
    let run = |args: &[&str], stdin: &str| run_via_shell(shell_line, sandbox, args, stdin);
    for host in HOSTS {
        assert_eq!(run(&["hook", host], &make_shell_payload(host, "ls")).assert_exit_code(0).stdout, "{}\n");
        let response = run(&["hook", host], &make_shell_payload(host, DENIED))
            .assert_exit_code(0)
            .assert_output_contains("\"deny\"")
            .stdout;
        assert!(!response.contains("forestay allow"), "an id that was not stored: {response}");
    }
    run(&["hook", "claude-code"], r#"{"hook_event_name": "SessionStart"}"#)
        .assert_exit_code(0)
        .assert_output_contains("CLAUDE.md changed");
    run(&["check", DENIED], "").assert_exit_code(2).assert_output_contains("deny");
    run(&["log"], "").assert_exit_code(0).assert_output_contains("skip");
    for (args, code) in
        [(&["approve", "--yes"][..], 2), (&["revoke"], 2), (&["install", "cursor"], 1), (&["uninstall"], 1)]
    {
        run(args, "").assert_exit_code(code).assert_output_contains(cause);
    }
    run(&["status"], "").assert_exit_code(1).assert_output_contains("CLAUDE.md changed");
}

#[test]
fn read_only_home_allows_reads_and_reports_write_errors() {
    let sandbox = create_populated_sandbox();
    let chmod = |mode| {
        CommandOutput::from_command(sandbox.build_command("chmod").args(["-R", mode]).arg(&sandbox.home), "")
            .assert_exit_code(0)
    };
    chmod("a-w");
    // Root can write anywhere unless it drops CAP_DAC_OVERRIDE.
    let shell_line = match fs::metadata(&sandbox.root).unwrap().uid() {
        0 => r#"exec setpriv --bounding-set=-dac_override "$@""#,
        _ => r#"exec "$@""#,
    };
    let files = || {
        snapshot_directory(&sandbox.home)
            .into_iter()
            .map(|(path, (_, text))| (path, text))
            .collect::<Vec<_>>()
    };
    let before = files();
    // The skip cannot be consumed, so it allows nothing.
    assert_reads_succeed_and_writes_fail(shell_line, "Permission denied", &sandbox);
    run_via_shell(shell_line, &sandbox, &["off"], "")
        .assert_exit_code(1)
        .assert_output_contains("Permission denied");
    run_via_shell(shell_line, &sandbox, &["on"], "")
        .assert_exit_code(1)
        .assert_output_contains("did not take effect");
    let after = files();
    chmod("u+w");
    assert_eq!(after, before);
}

#[test]
fn full_disk_allows_reads_and_reports_write_errors() {
    let sandbox = create_populated_sandbox();
    sandbox.run_forestay(&["on"]).assert_exit_code(0);
    let settings = snapshot_directory(&sandbox.resolve_path("~/.claude"));
    assert_reads_succeed_and_writes_fail(NO_SPACE, "File too large", &sandbox);
    assert_eq!(snapshot_directory(&sandbox.resolve_path("~/.claude")), settings);
    run_via_shell(NO_SPACE, &sandbox, &["off"], "")
        .assert_exit_code(0)
        .assert_output_contains("guard is off");
    assert_eq!(
        run_via_shell(NO_SPACE, &sandbox, &["hook", "codex"], &make_shell_payload("codex", DENIED)).stdout,
        "{}\n"
    );
    run_via_shell(NO_SPACE, &sandbox, &["on"], "").assert_exit_code(0);
    sandbox.run_forestay(&["approve", "--yes"]).assert_exit_code(0);
    sandbox.run_forestay(&["doctor"]).assert_exit_code(0).assert_output_contains("the guard is on");
    sandbox.run_forestay(&["uninstall"]).assert_exit_code(0);
    assert_eq!(sandbox.read_file("~/.claude/settings.json"), r#"{"model": "a"}"#);
}

#[test]
fn revoke_fails_if_policy_approval_cannot_be_removed() {
    let sandbox = Sandbox::new();
    sandbox.write_file(".forestay.toml", "[decisions]\n\"git.*\" = \"allow\"\n");
    sandbox.run_forestay(&["approve", "--yes"]).assert_exit_code(0);
    // Even root cannot unlink a directory.
    let marker =
        fs::read_dir(sandbox.resolve_path("~/.forestay/approved-policies")).unwrap().next().unwrap().unwrap();
    fs::remove_file(marker.path()).and_then(|()| fs::create_dir(marker.path())).unwrap();
    sandbox.run_forestay(&["revoke"]).assert_exit_code(2).assert_output_contains("approved-policies");
    fs::remove_dir(marker.path()).unwrap();
    sandbox.run_forestay(&["revoke"]).assert_exit_code(0).assert_output_contains(".forestay.toml");
    sandbox.run_forestay(&["check", "git push --force"]).assert_exit_code(1);
}

/// Runs the binary with stdout connected to a pipe that has no reader.
fn run_into_closed_pipe(sandbox: &Sandbox, args: &[&str], stdin: &str) -> CommandOutput {
    // Opening a FIFO for writing does not block once it is open read-write. Its only reader is then closed.
    run_via_shell(r#"mkfifo ../$$; exec 3<>../$$ >../$$ 3<&-; exec "$@""#, sandbox, args, stdin)
}

#[test]
fn unwritable_deny_exits_with_2() {
    let sandbox = Sandbox::new();
    for host in HOSTS {
        let (args, event) = (["hook", host], make_shell_payload(host, DENIED));
        for redirection in [">&-", ">/dev/full", ">&- 2>&-", ">/dev/full 2>/dev/full"] {
            run_via_shell(&format!("exec \"$@\" {redirection}"), &sandbox, &args, &event).assert_exit_code(2);
        }
        run_into_closed_pipe(&sandbox, &args, &event).assert_exit_code(2);
        run_via_shell(r#"exec "$@" >/dev/null"#, &sandbox, &args, &event).assert_exit_code(0);
        run_via_shell(r#"exec "$@" <&-"#, &sandbox, &args, "")
            .assert_exit_code(0)
            .assert_output_contains("\"deny\"");
    }
}

#[test]
fn deny_is_printed_when_stderr_is_unwritable() {
    let sandbox = Sandbox::new();
    // Makes the hook's write fail, so that it has an error to print.
    sandbox.write_file("~/.forestay", "not a directory");
    for host in HOSTS {
        for shell_line in [r#"exec "$@" 2>&-"#, r#"exec "$@" 2>/dev/full"#] {
            run_via_shell(shell_line, &sandbox, &["hook", host], &make_shell_payload(host, DENIED))
                .assert_exit_code(0)
                .assert_output_contains("\"deny\"");
        }
    }
}

#[test]
fn no_command_panics_or_claims_success_when_its_output_is_lost() {
    let sandbox = create_populated_sandbox();
    for command in ["log", "rules", "check ls", "status", "show --json", "approve --yes", "doctor", "sbom"] {
        let args: Vec<_> = command.split(' ').collect();
        let full = run_via_shell(r#"exec "$@" >/dev/full"#, &sandbox, &args, "")
            .assert_output_contains("cannot write to stdout");
        assert!([1, 2].contains(&full.exit_code), "{command}: {full:?}");
        let piped = run_into_closed_pipe(&sandbox, &args, "");
        assert!(piped.exit_code <= 2 && piped.stderr.is_empty(), "{command}: {piped:?}");
    }
    run_via_shell(r#"exec "$@" >/dev/full"#, &sandbox, &["status", "--locked", "--json"], "")
        .assert_exit_code(2);
    // The preview was never displayed, so `approve` must not have approved anything.
    sandbox.run_forestay(&["status"]).assert_exit_code(1);
}
