//! Concurrent processes on state that does not exist yet. Races for a skip are tested in `overrides`.

use std::collections::BTreeSet;
use std::io::Write;
use std::process::Stdio;

use serde_json::json;

use crate::sandbox::{CommandOutput, Sandbox};
use crate::setup::snapshot_directory;

pub const PROCESS_COUNT: usize = 64;

/// A hook blocks until EOF on stdin, so stdin is closed for all processes after the last has started.
pub fn run_concurrently(
    sandbox: &Sandbox,
    args: &[&str],
    stdin: impl Fn(usize) -> String,
) -> Vec<CommandOutput> {
    let start = |index| {
        let mut command = sandbox.build_forestay_command(args);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        child.stdin.as_mut().unwrap().write_all(stdin(index).as_bytes()).unwrap();
        child
    };
    let mut children: Vec<_> = (0..PROCESS_COUNT).map(start).collect();
    children.iter_mut().for_each(|child| drop(child.stdin.take()));
    children.into_iter().map(|child| CommandOutput::from(child.wait_with_output().unwrap())).collect()
}

#[test]
fn concurrent_first_sessions_create_one_valid_baseline() {
    let sandbox = Sandbox::new();
    // The digest is keyed, so a baseline scanned with a key that lost the race would differ.
    sandbox.write_file("~/.claude/settings.json", r#"{"env": {"API_TOKEN": "stand-in"}}"#);
    let servers = json!({"mcpServers": {"db": {"command": "db"}}});
    sandbox.write_file(
        "~/.claude.json",
        json!({"projects": {sandbox.project.to_str().unwrap(): servers}}).to_string(),
    );
    let event = |index| json!({"hook_event_name": "SessionStart", "session_id": format!("s{index}")});
    let runs = run_concurrently(&sandbox, &["hook", "claude-code"], |index| event(index).to_string());
    for run in runs {
        let reply = run.assert_exit_code(0).parse_json().to_string();
        assert!(reply == "{}" || reply.contains("first run") || reply.contains("first baseline"), "{reply}");
    }
    sandbox.run_forestay(&["status"]).assert_exit_code(0);
    assert_eq!(sandbox.run_hook("claude-code", &event(PROCESS_COUNT)), json!({}));
    sandbox.write_file("~/.claude/settings.json", r#"{"env": {"API_TOKEN": "another"}}"#);
    sandbox.run_forestay(&["status"]).assert_exit_code(1).assert_output_contains("API_TOKEN");
}

#[test]
fn concurrent_first_signers_use_the_saved_key() {
    let sandbox = Sandbox::new();
    let commit = "a".repeat(40);
    let sign = ["sbom", "--sign", "--host", "claude-code", "--commit", &commit];
    let runs = run_concurrently(&sandbox, &sign, |_| String::new());
    let signer = |run: CommandOutput| {
        run.assert_exit_code(0).parse_json()["signatures"][0]["keyid"].as_str().unwrap().to_owned()
    };
    let saved_key_id = signer(sandbox.run_forestay(&sign));
    assert_eq!(BTreeSet::from_iter(runs.into_iter().map(signer)), [saved_key_id].into());
}

#[test]
fn concurrent_installs_are_fully_uninstalled() {
    let sandbox = &Sandbox::new();
    let before = snapshot_directory(&sandbox.root);
    std::thread::scope(|scope| {
        for host in ["claude-code", "cursor"].repeat(2) {
            scope.spawn(move || sandbox.run_forestay(&["install", host]).assert_exit_code(0));
        }
    });
    sandbox.run_forestay(&["uninstall"]).assert_exit_code(0);
    assert_eq!(snapshot_directory(&sandbox.root), before);
}

#[test]
fn concurrent_approvals_are_all_saved() {
    let sandbox = &Sandbox::new();
    sandbox.run_forestay(&["approve", "--yes", "--host", "claude-code"]).assert_exit_code(0);
    let skills: Vec<_> = (0..16).map(|index| format!("skill-{index}")).collect();
    for skill in &skills {
        sandbox.write_file(&format!(".claude/skills/{skill}/SKILL.md"), "A skill.\n");
    }
    std::thread::scope(|scope| {
        for skill in &skills {
            scope.spawn(move || {
                sandbox
                    .run_forestay(&["approve", skill, "--yes", "--host", "claude-code"])
                    .assert_exit_code(0)
            });
        }
    });
    sandbox.run_forestay(&["status", "--host", "claude-code"]).assert_exit_code(0);
}
