//! Each host's events, and the hook's decisions on them.

use serde_json::{Value, json};

use crate::sandbox::Sandbox;

pub const HOSTS: [&str; 3] = ["claude-code", "codex", "cursor"];

pub fn create_repository() -> Sandbox {
    Sandbox::with_repository(&[("src/main.py", "print()\n")])
}

/// Builds an event in the format of `host`. `name` is Claude Code's event name.
pub fn make_event(sandbox: &Sandbox, host: &str, name: &str, mut fields: Value) -> Value {
    fields["hook_event_name"] = name.into();
    if host == "cursor" {
        fields["hook_event_name"] = (name[..1].to_lowercase() + &name[1..]).into();
        fields["cursor_version"] = "3".into();
    }
    fields["session_id"] = "session-1".into();
    fields["cwd"] = json!(sandbox.project);
    fields
}

pub fn make_shell_call(sandbox: &Sandbox, host: &str, command: &str) -> Value {
    let tool_name = if host == "cursor" { "Shell" } else { "Bash" };
    make_event(
        sandbox,
        host,
        "PreToolUse",
        json!({"tool_name": tool_name, "tool_input": {"command": command}}),
    )
}

/// Returns "pass", "ask" or "deny".
#[track_caller]
pub fn get_decision(reply: &Value) -> String {
    let decision = reply.get("permission").or(reply.pointer("/hookSpecificOutput/permissionDecision"));
    assert!(decision.is_some() || *reply == json!({}), "{reply}");
    decision.and_then(Value::as_str).unwrap_or("pass").to_owned()
}

/// Checks each command's decision in Claude Code. No command is run.
#[track_caller]
pub fn assert_decisions(sandbox: &Sandbox, expected: &str, commands: &[&str]) {
    for command in commands {
        let reply = sandbox.run_hook("claude-code", &make_shell_call(sandbox, "claude-code", command));
        assert_eq!(get_decision(&reply), expected, "{command}: {reply}");
    }
}
