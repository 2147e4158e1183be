//! The drift commands as a user runs them, and their interaction with `install`.

use std::fs;

use serde_json::json;

use crate::sandbox::{CommandOutput, Sandbox};

/// Returns the user message for a new Claude Code session that starts in `directory`.
pub fn get_session_banner(sandbox: &Sandbox, directory: &str) -> String {
    let reply = sandbox.run_hook(
        "claude-code",
        &json!({"hook_event_name": "SessionStart", "cwd": sandbox.resolve_path(directory)}),
    );
    reply.get("systemMessage").map_or("", |text| text.as_str().unwrap()).to_owned()
}

pub fn approve_all(sandbox: &Sandbox) {
    sandbox.run_forestay(&["approve", "--yes"]).assert_exit_code(0);
}

#[test]
fn approve_shows_what_it_approves_and_needs_yes_without_a_terminal() {
    let sandbox = Sandbox::new();
    sandbox.write_file("CLAUDE.md", "a");
    sandbox
        .run_with_stdin(&["approve"], "y\n")
        .assert_exit_code(2)
        .assert_output_contains("instructions CLAUDE.md added")
        .assert_output_contains("--yes");
    let status = sandbox.run_forestay(&["status", "--json"]).assert_exit_code(1).parse_json();
    assert_eq!(status["hosts"][0]["changes"][0]["name"], "CLAUDE.md");
    let digest_args = ["approve", "--yes", "--digest", status["pending_digest"].as_str().unwrap()];
    sandbox.write_file("CLAUDE.md", "b");
    sandbox.run_forestay(&digest_args).assert_exit_code(2).assert_output_contains("changed since");
    sandbox.write_file("CLAUDE.md", "a");
    sandbox
        .run_forestay(&digest_args)
        .assert_exit_code(0)
        .assert_output_contains("CLAUDE.md added")
        .assert_output_contains("sha256:");
    assert_eq!(
        sandbox.run_forestay(&["status", "--json"]).assert_exit_code(0).parse_json()["status"],
        "same"
    );
    sandbox.run_forestay(&["revoke"]).assert_exit_code(0).assert_output_contains("CLAUDE.md");
    sandbox.run_forestay(&["status"]).assert_exit_code(1);
    fs::remove_dir_all(sandbox.resolve_path("~/.forestay/baselines")).unwrap();
    assert_eq!(
        sandbox
            .run_forestay(&["status", "--json"])
            .assert_exit_code(2)
            .assert_output_contains("approve --reset")
            .parse_json()["status"],
        "error"
    );
}

#[test]
fn change_is_detected_despite_unchanged_size_and_mtime() {
    let sandbox = Sandbox::new();
    let file = sandbox.write_file("CLAUDE.md", "aaaa");
    let time = fs::metadata(&file).unwrap().modified().unwrap();
    approve_all(&sandbox);
    sandbox.write_file("CLAUDE.md", "bbbb");
    fs::File::options().write(true).open(file).unwrap().set_modified(time).unwrap();
    assert!(get_session_banner(&sandbox, ".").contains("CLAUDE.md changed"));
}

#[test]
fn a_projects_policy_loosens_only_while_that_content_is_approved() {
    let sandbox = Sandbox::new();
    let check = |code| sandbox.run_forestay(&["check", "git push --force"]).assert_exit_code(code);
    let permissive_policy = "[decisions]\n\"git.*\" = \"allow\"\n";
    sandbox.write_file(".forestay.toml", permissive_policy);
    check(1);
    sandbox
        .run_forestay(&["approve", "--yes", ".forestay.toml"])
        .assert_exit_code(0)
        .assert_output_contains("Forestay policy .forestay.toml added");
    check(0);
    sandbox.write_file(".forestay.toml", "# tightened\n");
    approve_all(&sandbox);
    sandbox.write_file(".forestay.toml", permissive_policy);
    check(1);
    approve_all(&sandbox);
    check(0);
    sandbox.write_file(".forestay.toml", "# changed at the time of the revoke\n");
    sandbox.run_forestay(&["revoke", ".forestay.toml"]).assert_exit_code(0);
    sandbox.write_file(".forestay.toml", permissive_policy);
    check(1);
}

#[test]
fn install_is_not_drift_but_uninstall_is() {
    for home in ["home", "my home"] {
        let sandbox = Sandbox::with_home(home);
        let hook = |command: &str| {
            json!({"hooks": {"Stop": [{"hooks": [{"type": "command", "command": command}]}]}}).to_string()
        };
        sandbox.write_file("~/.claude/settings.json", hook("mine"));
        sandbox.write_file("~/.cursor/mcp.json", "{}");
        approve_all(&sandbox);
        for _ in 0..2 {
            sandbox.run_forestay(&["install", "claude-code", "cursor"]).assert_exit_code(0);
            sandbox.run_forestay(&["status"]).assert_exit_code(0).assert_output_contains("Cursor");
        }
        assert_eq!(get_session_banner(&sandbox, "."), "");
        sandbox.run_forestay(&["uninstall"]).assert_exit_code(0);
        let status = sandbox.run_forestay(&["status", "--host", "claude-code"]).assert_exit_code(1).stdout;
        assert!(
            status.lines().any(|line| line.contains("hook PreToolUse") && line.ends_with("removed")),
            "{status}"
        );

        // Install approves neither earlier drift nor an imitation of Forestay's hook.
        sandbox.write_file("~/.claude/settings.json", hook("/opt/forestay hook claude-code"));
        sandbox.run_forestay(&["install", "claude-code", "cursor"]).assert_exit_code(0);
        let status = sandbox
            .run_forestay(&["status", "--host", "claude-code"])
            .assert_exit_code(1)
            .assert_output_contains("2 changes")
            .assert_output_contains("`mine` removed");
        status.assert_output_contains("/opt/forestay hook");
    }
}

#[test]
fn status_finds_every_nested_file_among_a_hundred_thousand() {
    let sandbox = Sandbox::new();
    let seed = sandbox.write_file("seed", "");
    approve_all(&sandbox);
    for directory in 0..2500 {
        let directory = sandbox.resolve_path(&format!("src/{}/{directory}", directory % 50));
        fs::create_dir_all(&directory).unwrap();
        fs::copy(&seed, directory.join("0")).unwrap();
        (1..40)
            .for_each(|file| fs::hard_link(directory.join("0"), directory.join(file.to_string())).unwrap());
    }
    let nested = ["src/0/0/CLAUDE.md", "src/49/2499/a/b/c/CLAUDE.local.md", "src/9/2459/.claude/rules/r.md"];
    nested.iter().for_each(|file| drop(sandbox.write_file(file, "a")));
    nested
        .iter()
        .fold(sandbox.run_forestay(&["status"]).assert_exit_code(1), |status: CommandOutput, file| {
            status.assert_output_contains(file)
        });
}

#[test]
fn a_hooks_script_that_can_no_longer_run_is_drift() {
    let sandbox = Sandbox::new();
    let hook = json!({"type": "command", "command": "./check.sh"});
    sandbox.write_file(".claude/settings.json", json!({"hooks": {"Stop": [{"hooks": [hook]}]}}).to_string());
    sandbox.write_file("check.sh", "true\n");
    let chmod = |mode| {
        CommandOutput::from_command(sandbox.build_command("chmod").args([mode, "check.sh"]), "")
            .assert_exit_code(0)
    };
    chmod("+x");
    approve_all(&sandbox);
    chmod("-x");
    sandbox
        .run_forestay(&["status"])
        .assert_exit_code(1)
        .assert_output_contains("check.sh: permission to execute removed");
}

#[test]
fn a_saved_permission_raises_a_banner_unless_it_is_allowlisted() {
    let sandbox = Sandbox::new();
    sandbox.run_forestay(&["approve", "--yes", "--host", "claude-code"]).assert_exit_code(0);
    let allow_rule = |rule: &str| {
        sandbox
            .write_file(".claude/settings.local.json", json!({"permissions": {"allow": [rule]}}).to_string());
        get_session_banner(&sandbox, ".")
    };
    assert_eq!(allow_rule("Bash(npm test:*)"), "");
    for rule in ["Bash(cat:*)", "Bash(git push:*)", "Bash(terraform apply:*)"] {
        assert!(allow_rule(rule).contains(&format!("permission added: {rule}")), "{rule}");
    }
}
