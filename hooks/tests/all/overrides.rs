//! Overrides and the log, through the binary. The commands are only evaluated, never run.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::{Value, json};

use crate::concurrency::{PROCESS_COUNT, run_concurrently};
use crate::sandbox::Sandbox;

const ASK_COMMAND: &str = "git push --force origin main";
const DENY_COMMAND: &str = "rm -rf ~";
const LOG_PATH: &str = "~/.forestay/log/forestay.jsonl";

fn make_bash_payload(sandbox: &Sandbox, command: &str) -> Value {
    json!({
        "hook_event_name": "PreToolUse", "session_id": "s1", "cwd": sandbox.project,
        "tool_name": "Bash", "tool_input": {"command": command},
    })
}

/// "pass", "ask" or "deny", and the reason.
fn parse_decision(reply: &Value) -> (String, String) {
    let field =
        |nested: &str, flat: &str| reply["hookSpecificOutput"][nested].as_str().or(reply[flat].as_str());
    let reason = field("permissionDecisionReason", "user_message").unwrap_or_default();
    (field("permissionDecision", "permission").unwrap_or("pass").into(), reason.into())
}

fn check_command(sandbox: &Sandbox, host: &str, command: &str) -> String {
    parse_decision(&sandbox.run_hook(host, &make_bash_payload(sandbox, command))).0
}

fn extract_allow_id(reply: &Value) -> String {
    let reason = parse_decision(reply).1;
    reason.split_once("`forestay allow ").unwrap_or_else(|| panic!("{reason}")).1[..8].into()
}

fn read_log(sandbox: &Sandbox, filter: &[&str]) -> Vec<Value> {
    let stdout = sandbox.run_forestay(&[&["log", "--json"], filter].concat()).assert_exit_code(0).stdout;
    stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// Runs the hook concurrently and returns the decisions.
fn run_hooks_concurrently(sandbox: &Sandbox) -> Vec<String> {
    let runs = run_concurrently(sandbox, &["hook", "codex"], |_| {
        make_bash_payload(sandbox, ASK_COMMAND).to_string()
    });
    runs.into_iter().map(|run| parse_decision(&run.assert_exit_code(0).parse_json()).0).collect()
}

#[test]
fn allowed_call_writes_no_state_and_consumes_no_skip() {
    let sandbox = Sandbox::new();
    assert_eq!(check_command(&sandbox, "codex", "ls"), "pass");
    assert!(!sandbox.resolve_path("~/.forestay").exists());
    sandbox.run_forestay(&["skip"]).assert_exit_code(0);
    assert_eq!(
        ["ls", ASK_COMMAND, ASK_COMMAND].map(|command| check_command(&sandbox, "claude-code", command)),
        ["pass", "pass", "ask"]
    );
}

#[test]
fn allow_overrides_one_call_once() {
    let sandbox = Sandbox::new();
    let id = extract_allow_id(&sandbox.run_hook("codex", &make_bash_payload(&sandbox, ASK_COMMAND)));
    sandbox.run_forestay(&["allow", &id]).assert_exit_code(0).assert_output_contains(ASK_COMMAND);
    sandbox.run_forestay(&["allow", &id]).assert_exit_code(1).assert_output_contains("no denied call");
    sandbox.run_forestay(&["allow", "../x"]).assert_exit_code(1).assert_output_contains("no denied call");
    assert_eq!(check_command(&sandbox, "codex", &format!("{ASK_COMMAND}; ls")), "deny");
    assert_eq!(check_command(&sandbox, "claude-code", ASK_COMMAND), "ask");
    let mut elsewhere = make_bash_payload(&sandbox, ASK_COMMAND);
    elsewhere["cwd"] = json!(sandbox.resolve_path("~/other"));
    assert_eq!(parse_decision(&sandbox.run_hook("codex", &elsewhere)).0, "deny");
    assert_eq!(run_hooks_concurrently(&sandbox).iter().filter(|decision| *decision == "pass").count(), 1);
    let [overridden] = &read_log(&sandbox, &["--event", "lifted"])[..] else { panic!() };
    assert_eq!((&overridden["control"], &overridden["id"]), (&json!("allow"), &json!(id)));
}

#[test]
fn allow_does_not_cover_later_script_changes() {
    let sandbox = Sandbox::new();
    sandbox.write_file("job.sh", ASK_COMMAND);
    sandbox
        .run_forestay(&[
            "allow",
            &extract_allow_id(&sandbox.run_hook("codex", &make_bash_payload(&sandbox, "sh job.sh"))),
        ])
        .assert_exit_code(0);
    sandbox.write_file("job.sh", DENY_COMMAND);
    assert_eq!(check_command(&sandbox, "codex", "sh job.sh"), "deny");
    sandbox.write_file("job.sh", ASK_COMMAND);
    assert_eq!(check_command(&sandbox, "codex", "sh job.sh"), "pass");
}

#[test]
fn one_override_covers_both_events_of_a_cursor_shell_call() {
    let sandbox = Sandbox::new();
    let call = |id: &str, command: &str| {
        let events = [
            ("preToolUse", json!({"tool_name": "Shell", "tool_input": {"command": command, "cwd": ""}})),
            ("beforeShellExecution", json!({"command": command, "cwd": ""})),
        ];
        let mut replies = events.into_iter().map(|(event, mut payload)| {
            payload["hook_event_name"] = event.into();
            payload["cursor_version"] = "3".into();
            payload["tool_use_id"] = id.into();
            payload["workspace_roots"] = json!([sandbox.project]);
            sandbox.run_hook("cursor", &payload)
        });
        replies.find(|reply| *reply != json!({}))
    };
    sandbox.run_forestay(&["install", "cursor"]).assert_exit_code(0);
    sandbox
        .run_forestay(&["allow", &extract_allow_id(&call("1", DENY_COMMAND).unwrap())])
        .assert_exit_code(0);
    assert_eq!(call("2", DENY_COMMAND), None);
    assert_eq!(call("3", DENY_COMMAND).unwrap()["permission"], "deny");
    sandbox.run_forestay(&["skip", "2"]).assert_exit_code(0);
    assert_eq!([call("4", ASK_COMMAND), call("5", DENY_COMMAND)], [None, None]);
    assert_eq!(call("6", ASK_COMMAND).unwrap()["permission"], "ask");
}

#[test]
fn skip_covers_at_most_ten_concurrent_calls() {
    let sandbox = Sandbox::new();
    for bad in ["0", "11", "266"] {
        sandbox.run_forestay(&["skip", bad]).assert_exit_code(1).assert_output_contains("1 to 10");
    }
    sandbox.run_forestay(&["skip", "10"]).assert_exit_code(0);
    sandbox.run_forestay(&["skip", "10"]).assert_exit_code(0);
    assert_eq!(run_hooks_concurrently(&sandbox).iter().filter(|decision| *decision == "pass").count(), 10);
    assert_eq!(
        [read_log(&sandbox, &["--event", "lifted"]).len(), read_log(&sandbox, &["--event", "deny"]).len()],
        [10, PROCESS_COUNT - 10]
    );
}

#[test]
fn off_is_reported_at_session_start_and_on_revokes_all_overrides() {
    let sandbox = Sandbox::new();
    sandbox.run_forestay(&["install", "claude-code"]).assert_exit_code(0);
    sandbox.run_forestay(&["off", "25h"]).assert_exit_code(1).assert_output_contains("24 hours");
    sandbox.run_forestay(&["off"]).assert_exit_code(0).assert_output_contains("30m");
    sandbox.run_forestay(&["skip", "3"]).assert_exit_code(0);
    assert_eq!(check_command(&sandbox, "claude-code", DENY_COMMAND), "pass");
    sandbox
        .run_forestay(&["doctor"])
        .assert_exit_code(1)
        .assert_output_contains("guard is off")
        .assert_output_contains("live deny");
    let start = |host: &str| {
        let name = if host == "cursor" { "sessionStart" } else { "SessionStart" };
        let reply = sandbox
            .run_hook(host, &json!({"hook_event_name": name, "session_id": "s", "cwd": sandbox.project}));
        reply.to_string().matches("guard is off").count()
    };
    assert_eq!(
        ["claude-code", "claude-code", "codex", "cursor"].map(start),
        [2; 4],
        "to the user and the model"
    );
    sandbox.run_forestay(&["on"]).assert_exit_code(0);
    assert_eq!((start("codex"), check_command(&sandbox, "claude-code", DENY_COMMAND)), (0, "deny".into()));
    let controls: Vec<_> =
        read_log(&sandbox, &["--event", "control"]).iter().map(|line| line["control"].clone()).collect();
    assert_eq!(controls, ["off", "skip", "on"]);
    assert_eq!(read_log(&sandbox, &["--event", "deny"]).len(), 1, "doctor's probes are not logged");
}

#[test]
fn overrides_do_not_disable_self_protection() {
    for control in [&["off"][..], &["skip", "10"]] {
        let sandbox = Sandbox::new();
        sandbox.run_forestay(control).assert_exit_code(0);
        for command in [
            "rm -rf ~/.forestay",
            "echo {} > ~/.forestay/controls/v1/off.9.guard",
            "forestay off 24h",
            "git push -f; forestay skip 10",
            "echo '{}' > ~/.codex/hooks.json",
        ] {
            let (decision, reason) =
                parse_decision(&sandbox.run_hook("codex", &make_bash_payload(&sandbox, command)));
            assert!(
                decision == "deny" && !reason.contains("`forestay allow "),
                "{command}: {decision} {reason}"
            );
        }
    }
}

#[test]
fn off_overrides_an_invalid_policy() {
    let sandbox = Sandbox::new();
    sandbox.run_forestay(&["install", "claude-code"]).assert_exit_code(0);
    sandbox.write_file("~/.forestay/policy.toml", "profile = [");
    assert_eq!(check_command(&sandbox, "claude-code", "ls"), "deny");
    sandbox.run_forestay(&["doctor"]).assert_exit_code(1).assert_output_contains("policy.toml");
    sandbox.run_forestay(&["off"]).assert_exit_code(0);
    assert_eq!(check_command(&sandbox, "claude-code", "ls"), "pass");
    assert_eq!(check_command(&sandbox, "claude-code", "rm -rf ~/.forestay"), "deny");
}

#[test]
fn no_secret_or_file_content_is_stored_and_no_escape_code_is_shown() {
    let sandbox = Sandbox::new();
    let command = format!("API_TOKEN=hunter2 {ASK_COMMAND} '\x1b[2J'; cat > a <<EOF\nprivate words\nEOF");
    let id = extract_allow_id(&sandbox.run_hook("codex", &make_bash_payload(&sandbox, &command)));
    let write =
        json!({"file_path": sandbox.resolve_path("~/.ssh/authorized_keys"), "content": "private words"});
    sandbox.run_hook("claude-code", &json!({"hook_event_name": "PreToolUse", "tool_name": "Write", "tool_input": write, "cwd": sandbox.project}));
    sandbox.run_with_stdin(&["hook", "codex"], "{\"command\": \"private words").assert_exit_code(2);
    let patch = "*** Begin Patch\n*** Add File: ../.ssh/authorized_keys\n+private words\n*** End Patch";
    sandbox.run_hook(
        "codex",
        &json!({"hook_event_name": "PreToolUse", "tool_name": "apply_patch", "tool_input": {"command": patch}, "cwd": sandbox.project}),
    );
    check_command(&sandbox, "codex", "cat >> ~/.ssh/authorized_keys <<EOF\nprivate words\nEOF");
    let here_string = json!({"command": "Remove-Item -Recurse ~; Set-Content a @'\r\nprivate words\r\n'@"});
    sandbox.run_hook(
        "claude-code",
        &json!({"hook_event_name": "PreToolUse", "tool_name": "PowerShell", "tool_input": here_string, "cwd": sandbox.project}),
    );
    assert_eq!(read_log(&sandbox, &[]).len(), 6);
    let output = sandbox.run_forestay(&["allow", &id]).assert_exit_code(0).stdout
        + &sandbox.run_forestay(&["log"]).assert_output_contains("API_TOKEN=***").stdout;
    let tokens = fs::read_dir(sandbox.resolve_path("~/.forestay/controls/v1")).unwrap();
    let stored = tokens.map(|token| fs::read_to_string(token.unwrap().path()).unwrap());
    for text in stored.chain([output, sandbox.read_file(LOG_PATH)]) {
        assert!(
            !text.contains("hunter2") && !text.contains("private words") && !text.contains('\x1b'),
            "{text}"
        );
    }
    assert_eq!(fs::metadata(sandbox.resolve_path(LOG_PATH)).unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn the_log_filters_and_counts() {
    let sandbox = Sandbox::new();
    sandbox.run_forestay(&["log"]).assert_exit_code(0).assert_output_contains("Nothing to show");
    sandbox.write_file(
        LOG_PATH,
        "{\"version\":1,\"time\":\"2020-01-01T00:00:00.000Z\",\"event\":\"control\"}\r\n",
    );
    for (host, command) in [("claude-code", ASK_COMMAND), ("codex", ASK_COMMAND), ("codex", DENY_COMMAND)] {
        check_command(&sandbox, host, command);
    }
    let rule = read_log(&sandbox, &["--event", "ask"])[0]["findings"][0]["rule"].as_str().unwrap().to_owned();
    let family = rule.split('.').next().unwrap();
    for (filter, records) in [
        (&[][..], 4),
        (&["--since", "1h"], 3),
        (&["--host", "codex"], 2),
        (&["--rule", &rule], 2),
        (&["--rule", family], 2),
        (&["--rule", &family[..1]], 0),
        (&["--grep", "--FORCE", "--host", "codex"], 1),
        (&["--last", "1"], 1),
    ] {
        assert_eq!(read_log(&sandbox, filter).len(), records, "{filter:?}");
    }
    assert_eq!(read_log(&sandbox, &["--count"])[0], json!({"rule": rule, "deny": 1, "ask": 1, "lifted": 0}));
}

#[test]
fn concurrent_log_rotation_drops_only_the_oldest_file() {
    let sandbox = Sandbox::new();
    let call = "x".repeat(1 << 20);
    let old = json!({"version": 1, "time": "2020-01-01T00:00:00.000Z", "event": "ask", "call": call});
    sandbox.write_file(LOG_PATH, format!("{old}\n").repeat(4));
    let oldest = sandbox.write_file("~/.forestay/log/forestay-0000000000001-00.jsonl", "");
    fs::File::options().write(true).open(&oldest).unwrap().set_len(30 << 20).unwrap();
    run_hooks_concurrently(&sandbox);
    assert!(!oldest.exists() && sandbox.read_file(LOG_PATH).len() < 1 << 20);
    assert_eq!(sandbox.run_forestay(&["log", "--count"]).stderr, "");
    assert_eq!(
        [read_log(&sandbox, &["--event", "ask"]).len(), read_log(&sandbox, &["--event", "deny"]).len()],
        [4, PROCESS_COUNT]
    );
}

#[test]
fn truncated_log_line_does_not_affect_other_records() {
    let sandbox = Sandbox::new();
    sandbox.write_file(LOG_PATH, r#"{"version":1,"time":"20"#);
    check_command(&sandbox, "codex", ASK_COMMAND);
    sandbox
        .run_forestay(&["log"])
        .assert_exit_code(0)
        .assert_output_contains(ASK_COMMAND)
        .assert_output_contains("1 corrupt");
}

#[test]
fn a_full_or_blocked_disk_never_turns_a_deny_into_an_allow() {
    let sandbox = Sandbox::new();
    fs::create_dir_all(sandbox.resolve_path("~/.forestay/log")).unwrap();
    symlink("/dev/full", sandbox.resolve_path(LOG_PATH)).unwrap();
    sandbox.write_file("~/.forestay/controls", "not a directory");
    assert_eq!(
        [check_command(&sandbox, "claude-code", DENY_COMMAND), check_command(&sandbox, "codex", ASK_COMMAND)],
        ["deny", "deny"]
    );
    sandbox.run_forestay(&["off"]).assert_exit_code(1).assert_output_contains("did not take effect");
}
