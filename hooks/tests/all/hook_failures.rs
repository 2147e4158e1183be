//! The reply to an event that could not be handled has the format of that event.

use serde_json::{Value, json};

use crate::events::{HOSTS, create_repository, get_decision, make_event};

/// The reply with each message replaced by "TEXT".
fn erase_messages(reply: &Value, cause: &str) -> Value {
    match reply {
        Value::Object(fields) => {
            fields.iter().map(|(key, value)| (key.clone(), erase_messages(value, cause))).collect()
        }
        Value::String(text) if text.contains(cause) => "TEXT".into(),
        other => other.clone(),
    }
}

fn make_expected_reply(host: &str, name: &str) -> Value {
    match (host, name) {
        ("cursor", "PreToolUse") => {
            json!({"permission": "deny", "user_message": "TEXT", "agent_message": "TEXT"})
        }
        ("cursor", "SessionStart") => json!({"user_message": "TEXT", "additional_context": "TEXT"}),
        ("cursor", "Stop") => json!({}),
        ("cursor", _) => json!({"additional_context": "TEXT"}),
        (_, "PreToolUse") => json!({"hookSpecificOutput": {
            "hookEventName": name, "permissionDecision": "deny", "permissionDecisionReason": "TEXT",
        }}),
        (_, "Stop" | "InstructionsLoaded") => json!({"systemMessage": "TEXT"}),
        (_, "ConfigChange") => json!({"decision": "block", "reason": "TEXT"}),
        _ => {
            json!({"systemMessage": "TEXT", "hookSpecificOutput": {"hookEventName": name, "additionalContext": "TEXT"}})
        }
    }
}

#[test]
fn a_truncated_payload_and_a_broken_runtime_get_the_reply_of_their_event() {
    let sandbox = create_repository();
    let shared_names = ["PreToolUse", "PostToolUse", "PostToolUseFailure", "SessionStart", "Stop"];
    let shared_events = HOSTS.into_iter().flat_map(|host| shared_names.map(|name| (host, name)));
    for (host, name) in
        shared_events.chain(["ConfigChange", "InstructionsLoaded"].map(|name| ("claude-code", name)))
    {
        let payload = make_event(&sandbox, host, name, json!({})).to_string();
        for (args, input, cause) in [
            (&["hook", host][..], &payload[..payload.len() - 3], "not valid JSON"),
            (&["hook", host, "--runtime", "python"], &payload, "python runtime does not start"),
        ] {
            let reply = sandbox.run_with_stdin(args, input).assert_exit_code(0).parse_json();
            assert_eq!(erase_messages(&reply, cause), make_expected_reply(host, name), "{host} {name}");
        }
    }
    let deny_count = sandbox.run_forestay(&["log", "--json", "--event", "deny"]).stdout.lines().count();
    assert_eq!(deny_count, 2 * HOSTS.len(), "only the pre-tool events are denials");
}

#[test]
fn an_oversized_or_deeply_nested_output_gets_a_post_tool_reply() {
    let sandbox = create_repository();
    for (output, cause) in [
        (format!("\"{}\"", "x".repeat(33 << 20)), "over 32 MB"),
        ("[".repeat(200) + &"]".repeat(200), "not valid JSON"),
    ] {
        for (host, name) in [("codex", "PostToolUse"), ("cursor", "postToolUse")] {
            let input =
                format!(r#"{{"tool_name": "Bash", "tool_response": {output}, "hook_event_name": "{name}"}}"#);
            let reply = sandbox.run_with_stdin(&["hook", host], input).assert_exit_code(0).parse_json();
            assert_eq!(erase_messages(&reply, cause), make_expected_reply(host, "PostToolUse"));
        }
    }
}

#[test]
fn a_tools_arguments_cannot_choose_the_event() {
    let input =
        r#"{"tool_name": "mcp__a__b", "tool_input": {"hook_event_name": "PostToolUse", "tool_response": 1, "#;
    let run = create_repository().run_with_stdin(&["hook", "claude-code"], input).assert_exit_code(2);
    assert_eq!(get_decision(&run.parse_json()), "deny");
}

#[test]
fn a_broken_policy_does_not_deny_a_finished_call() {
    let sandbox = create_repository();
    sandbox.write_file(".forestay.toml", "profile = [");
    for host in HOSTS {
        let fields = json!({"tool_name": "Bash", "tool_input": {"command": "ls"}, "tool_response": "a"});
        assert_eq!(sandbox.run_hook(host, &make_event(&sandbox, host, "PostToolUse", fields)), json!({}));
    }
}
