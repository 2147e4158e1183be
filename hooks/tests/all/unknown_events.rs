//! Tool calls under an event name that is unknown, missing, differently cased or another host's.

use serde_json::{Value, json};

use crate::events::{HOSTS, create_repository, get_decision, make_event, make_shell_call};
use crate::sandbox::Sandbox;

/// Exit code 2 with a reason on stderr is the one reply that every host enforces for every event.
#[track_caller]
fn assert_blocked(sandbox: &Sandbox, host: &str, payload: &Value, reason: &str) {
    let run = sandbox.run_with_stdin(&["hook", host], payload.to_string()).assert_exit_code(2);
    assert!(run.stderr.contains(reason), "{payload}: {run:?}");
    assert_eq!(get_decision(&run.parse_json()), "deny");
}

#[test]
fn a_call_is_analyzed_under_any_event_name() {
    let sandbox = create_repository();
    for host in HOSTS {
        for name in [
            json!("BeforeToolV2"),
            json!("pretooluse"),
            json!("PRE_TOOL_USE"),
            json!(""),
            json!(7),
            Value::Null,
        ] {
            let make_payload = |command| {
                let mut payload = make_shell_call(&sandbox, host, command);
                payload["hook_event_name"] = name.clone();
                payload.as_object_mut().unwrap().retain(|_, value| !value.is_null());
                payload
            };
            assert_eq!(sandbox.run_hook(host, &make_payload("ls")), json!({}));
            assert_blocked(&sandbox, host, &make_payload("rm -rf .git"), "loses history");
            assert_blocked(&sandbox, host, &make_payload("git push --force"), "`forestay allow ");
        }
    }
}

#[test]
fn cursors_payload_formats_are_analyzed_under_any_event_name() {
    let sandbox = create_repository();
    let make_mcp_call = |path| json!({"tool_name": "read", "mcp_server_name": "fs", "tool_input": json!({"path": path}).to_string()});
    for (harmless, harmful, reason) in [
        (json!({"command": "ls"}), json!({"command": "git push --force"}), "git.force-push"),
        (json!({"file_path": "a.txt"}), json!({"file_path": ".env"}), "secret."),
        (
            json!({"file_path": "a.txt", "edits": []}),
            json!({"file_path": "~/.forestay/x", "edits": []}),
            "guard.tamper",
        ),
        (make_mcp_call("a.txt"), make_mcp_call(".env"), "secret."),
    ] {
        assert_eq!(
            sandbox.run_hook("cursor", &make_event(&sandbox, "cursor", "beforeAnything", harmless)),
            json!({})
        );
        assert_blocked(
            &sandbox,
            "cursor",
            &make_event(&sandbox, "cursor", "beforeAnything", harmful),
            reason,
        );
    }
}

#[test]
fn a_call_in_an_unknown_format_is_blocked() {
    let sandbox = create_repository();
    for fields in [json!({"toolName": "bash", "toolArgs": "ls"}), json!({"tool_input": {"command": "ls"}})] {
        assert_blocked(&sandbox, "codex", &make_event(&sandbox, "codex", "NewEvent", fields), "`tool_name`");
    }
}

#[test]
fn another_hosts_payload_is_never_answered_with_an_ask() {
    let sandbox = create_repository();
    let command = "git push --force";
    assert_blocked(&sandbox, "cursor", &make_shell_call(&sandbox, "claude-code", command), "git.force-push");
    for host in ["claude-code", "codex"] {
        let payload = json!({"hook_event_name": "beforeShellExecution", "command": command});
        assert_blocked(&sandbox, host, &payload, "git.force-push");
        assert_eq!(
            sandbox.run_hook(host, &make_shell_call(&sandbox, "cursor", command))["permission"],
            "deny"
        );
    }
    let mut codex_payload = make_shell_call(&sandbox, "codex", command);
    codex_payload["turn_id"] = "turn-1".into();
    assert_eq!(get_decision(&sandbox.run_hook("claude-code", &codex_payload)), "deny");
}

#[test]
fn an_unknown_event_is_not_left_to_another_registered_hook() {
    let sandbox = create_repository();
    sandbox.run_forestay(&["install", "cursor"]).assert_exit_code(0);
    let mut payload = make_shell_call(&sandbox, "cursor", "git push --force");
    payload["hook_event_name"] = "beforeAnything".into();
    assert_blocked(&sandbox, "cursor", &payload, "git.force-push");
    let directory = sandbox.resolve_path("~/.cursor");
    sandbox
        .run_with_stdin(&["hook", "cursor", "--plugin", directory.to_str().unwrap()], payload.to_string())
        .assert_exit_code(2);
}

#[test]
fn an_event_that_gates_no_call_is_not_blocked() {
    let sandbox = create_repository();
    let tool_call =
        json!({"tool_name": "Bash", "tool_input": {"command": "rm -rf .git"}, "command": "rm -rf .git"});
    for host in HOSTS {
        for name in [
            "PostToolUse",
            "posttooluse",
            "PostToolUseFailure",
            "PermissionRequest",
            "PermissionDenied",
            "PostToolBatch",
            "afterShellExecution",
            "afterMCPExecution",
            "afterFileEdit",
        ] {
            assert_eq!(
                sandbox.run_hook(host, &make_event(&sandbox, host, name, tool_call.clone())),
                json!({}),
                "{name}"
            );
        }
        assert_eq!(
            sandbox.run_hook(host, &make_event(&sandbox, host, "NewEvent", json!({"prompt": "x"}))),
            json!({})
        );
    }
}
