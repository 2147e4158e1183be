//! A sandbox whose project is a real git repository, and the Claude Code hook's decision on a call in it.

use serde_json::{Value, json};

use crate::sandbox::{CommandOutput, Sandbox};

impl Sandbox {
    /// Commits `files` on the branch `main`.
    pub fn with_repository(files: &[(&str, &str)]) -> Self {
        let sandbox = Self::new();
        sandbox.commit_files(files);
        sandbox
    }

    pub fn commit_files(&self, files: &[(&str, &str)]) {
        files.iter().for_each(|(path, text)| drop(self.write_file(path, text)));
        self.run_git(&["init", "--quiet", "--initial-branch=main"]);
        self.run_git(&["add", "."]);
        self.run_git(&["commit", "--quiet", "--allow-empty", "--message=Initial"]);
    }

    pub fn run_git(&self, arguments: &[&str]) -> String {
        let identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"];
        CommandOutput::from_command(self.build_command("git").args(identity).args(arguments), "")
            .assert_exit_code(0)
            .stdout
    }

    /// Returns the decision, which is `allow` for an empty reply, and the reason.
    pub fn check_tool_call(&self, tool_name: &str, tool_input: Value) -> (String, String) {
        let payload = json!({
            "hook_event_name": "PreToolUse", "cwd": self.project, "tool_name": tool_name, "tool_input": tool_input,
        });
        parse_decision(&self.run_hook("claude-code", &payload))
    }

    /// Asserts that `rule` blocks each command, or with `None`, that each is allowed.
    #[track_caller]
    pub fn assert_rule(&self, rule: Option<&str>, commands: &[&str]) {
        commands.iter().for_each(|command| self.assert_tool_rule(rule, "Bash", json!({"command": command})));
    }

    #[track_caller]
    pub fn assert_tool_rule(&self, rule: Option<&str>, tool_name: &str, tool_input: Value) {
        let (decision, reason) = self.check_tool_call(tool_name, tool_input.clone());
        let is_expected = rule.map_or(decision == "allow", |rule| reason.contains(&format!("[{rule}]")));
        assert!(is_expected, "{tool_name} {tool_input}: expected {rule:?}, got {decision}: {reason}");
    }
}

pub fn parse_decision(reply: &Value) -> (String, String) {
    if *reply == json!({}) {
        return ("allow".to_owned(), String::new());
    }
    let get_text = |key: &str| reply["hookSpecificOutput"][key].as_str().unwrap().to_owned();
    (get_text("permissionDecision"), get_text("permissionDecisionReason"))
}
