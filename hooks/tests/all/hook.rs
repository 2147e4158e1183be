//! `forestay hook`, on each host's payloads. The commands are only evaluated, never run.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};

use crate::sandbox::Sandbox;

const PAYLOAD_DIRECTORY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/payloads");

/// Loads a recorded payload, rewrites its paths for `sandbox`, and applies `changes` by JSON pointer.
fn load_payload(sandbox: &Sandbox, name: &str, changes: &[(&str, Value)]) -> Value {
    let text = fs::read_to_string(format!("{PAYLOAD_DIRECTORY}/{name}.json")).unwrap();
    let mut payload: Value =
        serde_json::from_str(&text.replace("/home/user", sandbox.home.to_str().unwrap())).unwrap();
    for (pointer, value) in changes {
        *payload.pointer_mut(pointer).unwrap_or_else(|| panic!("{name} has no {pointer}")) = value.clone();
    }
    payload
}

fn get_decision(reply: &Value) -> &str {
    let decision = reply.get("permission").or(reply.pointer("/hookSpecificOutput/permissionDecision"));
    decision.map_or_else(
        || if *reply == json!({}) { "pass" } else { panic!("{reply}") },
        |decision| decision.as_str().unwrap(),
    )
}

#[test]
fn every_recorded_tool_call_passes_with_an_empty_response() {
    let (sandbox, mut count) = (Sandbox::new(), 0);
    for host in ["claude-code", "codex", "cursor"] {
        for file in fs::read_dir(format!("{PAYLOAD_DIRECTORY}/{host}")).unwrap() {
            let name = file.unwrap().path().file_stem().unwrap().to_string_lossy().into_owned();
            if !name.to_lowercase().starts_with("sessionstart")
                && !name.starts_with("Instructions")
                && !name.ends_with("ShellStdin")
            {
                assert_eq!(
                    sandbox.run_hook(host, &load_payload(&sandbox, &format!("{host}/{name}"), &[])),
                    json!({}),
                    "{host} {name}"
                );
                count += 1;
            }
        }
    }
    assert!(count > 60);
}

#[test]
fn every_tool_that_runs_reads_or_writes_is_checked() {
    let sandbox = Sandbox::new();
    let patch = |line: &str| format!("*** Begin Patch\n{line}\n*** End Patch");
    for (name, pointer, value, expected) in [
        ("claude-code/PreToolUse-Bash", "/tool_input/command", "rm -rf ~".to_owned(), "deny"),
        ("claude-code/PreToolUse-Bash", "/tool_input/command", "git reset --hard".into(), "ask"),
        ("claude-code/PreToolUse-Bash", "/tool_input/command", "bash".into(), "pass"),
        ("claude-code/PreToolUse-Monitor", "/tool_input/command", "tail -f .env".into(), "deny"),
        ("claude-code/PreToolUse-PowerShell", "/tool_input/command", "ri ~ -r".into(), "deny"),
        ("claude-code/PreToolUse-Read", "/tool_input/file_path", ".env".into(), "deny"),
        ("claude-code/PreToolUse-Grep", "/tool_input/path", "~/.ssh".into(), "deny"),
        ("claude-code/PreToolUse-Grep", "/tool_input/glob", "**/.env*".into(), "deny"),
        ("claude-code/PreToolUse-Write", "/tool_input/file_path", "~/.claude/settings.json".into(), "deny"),
        ("claude-code/PreToolUse-Edit", "/tool_input/file_path", "~/.claude/settings.json".into(), "ask"),
        (
            "claude-code/PreToolUse-NotebookEdit",
            "/tool_input/notebook_path",
            "~/.forestay/a.ipynb".into(),
            "deny",
        ),
        ("claude-code/PreToolUse-WebFetch", "/tool_input/url", "file:///etc/shadow".into(), "deny"),
        ("codex/PreToolUse-Bash", "/tool_input/command", "git reset --hard".into(), "deny"),
        ("codex/PreToolUse-Bash", "/tool_input/command", "sh".into(), "deny"),
        ("codex/PreToolUse-Bash-workdir", "/tool_input/command", "rm -rf ../.git".into(), "deny"),
        (
            "codex/PreToolUse-Bash",
            "/tool_input/command",
            format!("apply_patch <<'E'\n{}\nE", patch("*** Delete File: .git/HEAD")),
            "deny",
        ),
        (
            "codex/PreToolUse-apply_patch",
            "/tool_input/command",
            patch("*** Add File: ../.bashrc\n+x"),
            "deny",
        ),
        (
            "codex/PreToolUse-apply_patch",
            "/tool_input/command",
            patch("*** Update File: a\n*** Move to: ../.codex/hooks.json"),
            "deny",
        ),
        (
            "codex/PreToolUse-apply_patch",
            "/tool_input/command",
            patch("*** Add File: notes.md\n+*** Delete File: .git/HEAD"),
            "pass",
        ),
        ("codex/PreToolUse-view_image", "/tool_input/path", "../.ssh/id_rsa".into(), "deny"),
        ("cursor/preToolUse-Shell", "/tool_input/command", "git reset --hard".into(), "deny"),
        ("cursor/beforeShellExecution-Shell", "/command", "git reset --hard".into(), "ask"),
        ("cursor/beforeShellExecution-Shell", "/command", "rm -rf .git".into(), "deny"),
        ("cursor/beforeReadFile-Read", "/file_path", ".env".into(), "deny"),
        ("cursor/preToolUse-Grep", "/tool_input/file_path", ".env".into(), "deny"),
        ("cursor/preToolUse-Delete", "/tool_input/file_path", ".git".into(), "deny"),
        ("cursor/preToolUse-Delete", "/tool_input/file_path", "src".into(), "deny"),
        ("cursor/preToolUse-Write", "/tool_input/file_path", "~/.zshrc".into(), "deny"),
        ("cursor/beforeMCPExecution-MCP", "/tool_input", r#"{"paths": ["a", "~/.netrc"]}"#.into(), "deny"),
        ("cursor/preToolUse-WriteShellStdin", "/model", "any".into(), "deny"),
    ] {
        let reply = sandbox.run_hook(
            name.split('/').next().unwrap(),
            &load_payload(&sandbox, name, &[(pointer, json!(value))]),
        );
        assert_eq!(get_decision(&reply), expected, "{name} {value}: {reply}");
    }
}

#[test]
fn mcp_tool_is_checked_by_name_and_arguments() {
    let sandbox = Sandbox::new();
    for (tool, input, expected) in [
        ("mcp__fs__readMultipleFiles", json!({"paths": ["a.txt", ".env"]}), "deny"),
        ("mcp__fs__write_file", json!({"path": "~/.bashrc", "content": "x"}), "ask"),
        ("mcp__fs__move_file", json!({"source": ".git", "destination": "/tmp/x"}), "ask"),
        ("mcp__fs__delete", json!({"options": {"target": "~"}}), "deny"),
        ("mcp__term__run_command", json!({"command": "rm -rf ~"}), "deny"),
        ("mcp__x__any", json!({"where": "~/.ssh/id_rsa"}), "deny"),
        ("mcp__fs__list_directory", json!({"path": "~/.ssh"}), "pass"),
        ("mcp__fs__write_file", json!({"path": "notes.md", "content": "~/.ssh/id_rsa"}), "pass"),
        ("mcp__docs__search", json!({"query": "DROP TABLE syntax"}), "pass"),
    ] {
        let call = load_payload(
            &sandbox,
            "claude-code/PreToolUse-mcp__demo__echo",
            &[("/tool_name", json!(tool)), ("/tool_input", input)],
        );
        assert_eq!(get_decision(&sandbox.run_hook("claude-code", &call)), expected, "{call}");
    }
}

#[test]
fn deny_has_each_hosts_format_and_includes_command_and_reason() {
    let sandbox = Sandbox::new();
    let command = [("/tool_input/command", json!("make && rm -rf .git && ls"))];
    let keys = |value: &Value| value.as_object().unwrap().keys().cloned().collect::<Vec<_>>();
    let codex = sandbox.run_hook("codex", &load_payload(&sandbox, "codex/PreToolUse-Bash", &command));
    assert_eq!(keys(&codex), ["hookSpecificOutput"]);
    assert_eq!(
        keys(&codex["hookSpecificOutput"]),
        ["hookEventName", "permissionDecision", "permissionDecisionReason"]
    );
    // Cursor runs the hooks registered for Claude Code too, with its own payloads.
    let cursor =
        sandbox.run_hook("claude-code", &load_payload(&sandbox, "cursor/preToolUse-Shell", &command));
    assert_eq!(keys(&cursor), ["permission", "user_message", "agent_message"]);
    let reason = cursor["user_message"].as_str().unwrap();
    assert!(
        ["`rm -rf .git`", "loses history", "fresh clone"].iter().all(|fragment| reason.contains(fragment)),
        "{reason}"
    );
}

#[test]
fn cursor_ask_is_deferred_only_if_the_later_hook_is_registered() {
    let sandbox = Sandbox::new();
    let call = load_payload(
        &sandbox,
        "cursor/preToolUse-Shell",
        &[("/tool_input/command", json!("git stash drop"))],
    );
    assert_eq!(get_decision(&sandbox.run_hook("claude-code", &call)), "deny");
    sandbox.run_forestay(&["install", "cursor"]).assert_exit_code(0);
    assert_eq!(get_decision(&sandbox.run_hook("claude-code", &call)), "pass");
    assert_eq!(get_decision(&sandbox.run_hook("cursor", &call)), "pass");
}

#[test]
fn invalid_payload_is_denied_with_its_cause() {
    let sandbox = Sandbox::new();
    let huge = format!(
        r#"{{"hook_event_name": "PreToolUse", "tool_input": {{"command": "{}"}}}}"#,
        "x".repeat(33 << 20)
    );
    for (input, cause) in [
        ("", "is empty"),
        (r#"{"hook_event_name": "PreToolUse", "tool_in"#, "not valid JSON"),
        (&"[".repeat(100_000), "not valid JSON"),
        ("[]", "not a JSON object"),
        ("{}", "hook_event_name"),
        (r#"{"hook_event_name": "PreToolUse"}"#, "tool_name"),
        (
            r#"{"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": ["ls"]}}"#,
            "`command`",
        ),
        (&huge, "over 32 MB"),
    ] {
        for host in ["claude-code", "codex", "cursor"] {
            let input =
                if host == "cursor" { input.replace("PreToolUse", "preToolUse") } else { input.to_owned() };
            assert_eq!(
                get_decision(
                    &sandbox
                        .run_with_stdin(&["hook", host], input)
                        .assert_exit_code(0)
                        .assert_output_contains(cause)
                        .parse_json()
                ),
                "deny"
            );
        }
    }
}

#[test]
fn cursors_windows_payloads_are_read() {
    let sandbox = Sandbox::new();
    let call = |command| {
        let event = json!({"hook_event_name": "beforeShellExecution", "cursor_version": "3", "cwd": "", "command": command, "workspace_roots": ["/c:/Users/u/app"]});
        sandbox
            .run_with_stdin(
                &["hook", "cursor", "--home", r"C:\Users\u"],
                format!("\u{feff}\u{feff}{event}\r\n"),
            )
            .parse_json()
    };
    assert_eq!(get_decision(&call(r"Remove-Item .\dist -Recurse")), "pass");
    assert_eq!(get_decision(&call(r"Remove-Item c:\users\U\APP -Recurse")), "deny");
}

#[test]
fn home_argument_overrides_the_environment() {
    let mut sandbox = Sandbox::new();
    sandbox.write_file("elsewhere/.forestay/policy.toml", "[decisions]\n\"git.*\" = \"allow\"\n");
    sandbox.env.push(("HOME".into(), sandbox.resolve_path("elsewhere").display().to_string()));
    let call = load_payload(
        &sandbox,
        "claude-code/PreToolUse-Bash",
        &[("/tool_input/command", json!("git reset --hard"))],
    );
    let reply = sandbox
        .run_with_stdin(&["hook", "claude-code", "--home", sandbox.home.to_str().unwrap()], call.to_string());
    assert_eq!(get_decision(&reply.parse_json()), "ask");
}

#[test]
fn git_identifies_source_without_running_configured_commands() {
    let sandbox = Sandbox::new();
    let git =
        |args: &[&str]| assert!(Command::status(sandbox.build_command("git").args(args)).unwrap().success());
    for (path, text) in [("shop/a.py", ""), ("lib/a.js", ""), ("try/a.py", ""), (".gitignore", "lib\n")] {
        sandbox.write_file(path, text);
    }
    git(&["init", "--quiet"]);
    git(&["add", "shop"]);
    git(&["config", "core.fsmonitor", "touch ../ran; false"]);
    sandbox
        .run_forestay(&["check", "rm -rf shop"])
        .assert_exit_code(1)
        .assert_output_contains("delete.source");
    sandbox.run_forestay(&["check", "rm -rf lib try"]).assert_exit_code(0);
    assert!(!sandbox.resolve_path("~/ran").exists());
}
