//! Overrides apply to a call that cannot be analyzed, unless it mentions Forestay or the hook settings.

use serde_json::json;

use crate::events::{HOSTS, assert_decisions, create_repository, get_decision, make_event, make_shell_call};

const SYNTAX_ERROR: &str = "echo 'unterminated";
const OVER_BUDGET: &str = "a=x; for i in {a..z} {a..z}; do a=$a$a; done";

#[test]
fn off_applies_to_every_kind_of_unchecked_call() {
    let sandbox = create_repository();
    let commands = [SYNTAX_ERROR, OVER_BUDGET, "echo a\0b", "cd ~/.claude/worktrees/a; db.cursor '"];
    assert_decisions(&sandbox, "deny", &commands);
    sandbox.run_forestay(&["off"]).assert_exit_code(0);
    assert_decisions(&sandbox, "pass", &commands);
    for host in HOSTS {
        let fields = json!({"tool_name": "Bash", "tool_input": {"argv": ["ls"]}, "transcript_path": "~/.claude/projects/a"});
        let payload = make_event(&sandbox, host, "PreToolUse", fields).to_string();
        for input in [&payload, &payload[..payload.find("cwd").unwrap()]] {
            assert_eq!(
                sandbox.run_with_stdin(&["hook", host], input).assert_exit_code(0).parse_json(),
                json!({})
            );
        }
        let payload = make_shell_call(&sandbox, host, "ls").to_string();
        assert_eq!(
            sandbox
                .run_with_stdin(&["hook", host, "--runtime", "node"], payload)
                .assert_exit_code(0)
                .parse_json(),
            json!({})
        );
    }
    let overridden =
        sandbox.run_forestay(&["log", "--json", "--event", "lifted", "--rule", "guard.unchecked"]).stdout;
    assert_eq!(overridden.lines().count(), commands.len() + 3 * HOSTS.len());
}

#[test]
fn skip_and_allow_apply_once() {
    let sandbox = create_repository();
    sandbox.run_forestay(&["skip"]).assert_exit_code(0);
    assert_decisions(&sandbox, "pass", &[SYNTAX_ERROR]);
    let reply =
        sandbox.run_hook("claude-code", &make_shell_call(&sandbox, "claude-code", SYNTAX_ERROR)).to_string();
    let id = &reply.split_once("`forestay allow ").unwrap().1[..8];
    sandbox.run_forestay(&["allow", id]).assert_exit_code(0).assert_output_contains(SYNTAX_ERROR);
    assert_decisions(&sandbox, "deny", &["echo 'another"]);
    assert_decisions(&sandbox, "pass", &[SYNTAX_ERROR]);
    assert_decisions(&sandbox, "deny", &[SYNTAX_ERROR]);
}

#[test]
fn an_invalid_payload_gets_no_id() {
    let run = create_repository()
        .run_with_stdin(&["hook", "codex"], "{")
        .assert_exit_code(0)
        .assert_output_contains("deny");
    assert!(!run.stdout.contains("forestay allow"), "{run:?}");
}

#[test]
fn an_unchecked_call_cannot_hide_tampering_while_off() {
    let sandbox = create_repository();
    sandbox.run_forestay(&["off"]).assert_exit_code(0);
    for tampering in [
        "rm -rf ~/.forestay",
        "true\nforestay off 24h",
        "fore\"st\"'ay' skip 10",
        r"fore\stay uninstall",
        r"del $HOME\.FORESTAY\policy.toml",
        ": > .forestay.toml",
        "rm -rf ~/.claude",
        "cd ~/.codex; : > config.toml",
        ": > $CODEX_HOME/hooks.json",
    ] {
        for command in [format!("{OVER_BUDGET}; {tampering}"), format!("if true; then {tampering}")] {
            let reply = sandbox.run_hook("codex", &make_shell_call(&sandbox, "codex", &command));
            assert_eq!(get_decision(&reply), "deny", "{command}");
            assert!(!reply.to_string().contains("`forestay allow "), "{reply}");
        }
        let payload = make_shell_call(&sandbox, "codex", tampering).to_string();
        sandbox
            .run_with_stdin(&["hook", "codex"], &payload[..payload.find("cwd").unwrap()])
            .assert_output_contains("No override applies");
    }
}
