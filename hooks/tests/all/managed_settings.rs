//! `doctor`, drift and the plugin under an administrator's settings, with a sandbox directory mounted on /etc.
//! tests/hosts/test_managed_settings.py compares `doctor` with the real hosts.

#![cfg(target_os = "linux")]

use std::fs;

use serde_json::json;

use crate::mount_namespace::make_mounted_command;
use crate::sandbox::{CommandOutput, Sandbox};

const MANAGED: &str = "~/../etc/claude-code/managed-settings.json";
const DROP_IN: &str = "~/../etc/claude-code/managed-settings.d/a.json";
const DISABLE: &str = r#"{"disableAllHooks": true}"#;
const ENABLE: &str = r#"{"disableAllHooks": false}"#;

fn make_installed_sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    fs::create_dir(sandbox.root.join("etc")).unwrap();
    run_with_private_etc(&sandbox, &["install", "claude-code"], "").assert_exit_code(0);
    sandbox
}

fn run_with_private_etc(sandbox: &Sandbox, args: &[&str], stdin: &str) -> CommandOutput {
    CommandOutput::from_command(
        &mut make_mounted_command(sandbox, &sandbox.root.join("etc"), "/etc", &sandbox.project, args),
        stdin,
    )
}

/// Runs `doctor` while `files` exist, then removes them.
fn run_doctor(sandbox: &Sandbox, host: &str, files: &[(&str, &str)]) -> CommandOutput {
    let paths: Vec<_> = files.iter().map(|(path, text)| sandbox.write_file(path, text)).collect();
    let output = run_with_private_etc(sandbox, &["doctor", host], "");
    paths.iter().for_each(|path| fs::remove_file(path).unwrap());
    output
}

#[test]
fn doctor_names_the_setting_and_file_that_disable_the_hook() {
    let sandbox = make_installed_sandbox();
    for path in [MANAGED, DROP_IN, "~/.claude/remote-settings.json"] {
        for (text, key) in [
            (DISABLE, "disableAllHooks"),
            (r#"{"allowManagedHooksOnly": true}"#, "allowManagedHooksOnly"),
            (r#"{"allowManagedHooksOnly": "yes"}"#, "allowManagedHooksOnly"),
            (r#"{"strictPluginOnlyCustomization": ["hooks"]}"#, "strictPluginOnlyCustomization"),
            (r#"{"env": {"CLAUDE_CODE_SIMPLE": 1}}"#, "env.CLAUDE_CODE_SIMPLE"),
            ("// comment\n{}", "cannot check"),
        ] {
            let file_name = path.rsplit('/').next().unwrap();
            run_doctor(&sandbox, "claude-code", &[(path, text)])
                .assert_exit_code(1)
                .assert_output_contains(key)
                .assert_output_contains(file_name);
        }
    }
}

#[test]
fn doctor_applies_the_merge_order() {
    let mut sandbox = make_installed_sandbox();
    let [later_drop_in, uppercase_drop_in, hidden_drop_in, backup] =
        ["b.json", "B.json", ".a.json", "a.json.bak"].map(|name| DROP_IN.replace("a.json", name));
    let (project, local) = (".claude/settings.json", ".claude/settings.local.json");
    let safe_mode = r#"{"env": {"CLAUDE_CODE_SAFE_MODE": "true"}}"#;
    let cases: [(&[(&str, &str)], i32); 12] = [
        (&[(MANAGED, DISABLE), (DROP_IN, ENABLE)], 0),
        (&[(MANAGED, ENABLE), (DROP_IN, DISABLE)], 1),
        (&[(DROP_IN, DISABLE), (&later_drop_in, ENABLE)], 0),
        (&[(DROP_IN, DISABLE), (&uppercase_drop_in, ENABLE), (&later_drop_in, "{}")], 1),
        (&[(&hidden_drop_in, DISABLE), (&backup, DISABLE), (MANAGED, "")], 0),
        (&[(DROP_IN, DISABLE), (local, ENABLE)], 1),
        (&[(DROP_IN, ENABLE), (local, DISABLE)], 0),
        (&[(project, DISABLE), (local, r#"{"disableAllHooks": false, "model": 5}"#)], 1),
        (&[(project, r#"{"allowManagedHooksOnly": true}"#), (local, safe_mode)], 0),
        (&[(DROP_IN, r#"{"strictPluginOnlyCustomization": ["skills"]}"#)], 0),
        (&[("~/.claude.json", safe_mode)], 1),
        (&[("~/.claude.json", safe_mode), ("~/.claude/.config.json", "{}")], 0),
    ];
    for (files, expected_code) in cases {
        let output = run_doctor(&sandbox, "claude-code", files);
        assert_eq!(output.exit_code, expected_code, "{files:?}: {}", output.stdout);
    }
    sandbox.env.push(("CLAUDE_CODE_SIMPLE".into(), "1".into()));
    run_doctor(&sandbox, "claude-code", &[])
        .assert_exit_code(1)
        .assert_output_contains("unset CLAUDE_CODE_SIMPLE");
}

#[test]
fn doctor_names_codex_requirements_when_codex_is_not_on_path() {
    let sandbox = make_installed_sandbox();
    run_with_private_etc(&sandbox, &["install", "codex"], "").assert_exit_code(1);
    let files = [("~/../etc/codex/requirements.toml", "allow_managed_hooks_only = true")];
    run_doctor(&sandbox, "codex", &files)
        .assert_exit_code(1)
        .assert_output_contains("`allow_managed_hooks_only` in /etc/codex/requirements.toml");
}

#[test]
fn plugin_handles_events_when_managed_settings_disable_the_installed_hook() {
    let sandbox = make_installed_sandbox();
    let config_directory = sandbox.resolve_path("~/.claude");
    let args = ["hook", "claude-code", "--plugin", config_directory.to_str().unwrap()];
    let command = "rm ~/.forestay/bin/forestay";
    let payload =
        json!({"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": command}});
    let run_plugin_hook =
        || run_with_private_etc(&sandbox, &args, &payload.to_string()).assert_exit_code(0).parse_json();
    assert_eq!(run_plugin_hook(), json!({}));
    sandbox.write_file(DROP_IN, r#"{"strictPluginOnlyCustomization": true}"#);
    assert_eq!(run_plugin_hook()["hookSpecificOutput"]["permissionDecision"], "deny");
}

#[test]
fn status_reports_changes_under_etc() {
    let sandbox = make_installed_sandbox();
    for (host, path, text, expected) in [
        ("claude-code", DROP_IN, DISABLE, "disableAllHooks added: true"),
        ("claude-code", "~/../etc/claude-code/.claude/commands/c.md", "a", "c.md added"),
        ("codex", "~/../etc/codex/agents/a.toml", "name = 'a'", "a.toml added"),
    ] {
        run_with_private_etc(&sandbox, &["approve", "--yes", "--host", host], "").assert_exit_code(0);
        sandbox.write_file(path, text);
        run_with_private_etc(&sandbox, &["status", "--host", host], "")
            .assert_exit_code(1)
            .assert_output_contains(expected);
    }
}

#[test]
fn config_change_that_sets_a_hook_disabling_variable_is_blocked() {
    let sandbox = Sandbox::new();
    for (value, is_blocked) in [("1", true), ("0", false)] {
        let path = sandbox
            .write_file("~/.claude/settings.json", json!({"env": {"CLAUDE_CODE_SIMPLE": value}}).to_string());
        let payload =
            json!({"hook_event_name": "ConfigChange", "source": "user_settings", "file_path": path});
        assert_eq!(sandbox.run_hook("claude-code", &payload)["decision"] == "block", is_blocked);
    }
}

#[test]
fn an_attestation_claims_enforcement_only_if_the_hook_runs() {
    let sandbox = make_installed_sandbox();
    for (settings, expected_mode) in [
        ("{}", "enforce"),
        (r#"{"allowManagedHooksOnly": true}"#, "declared"),
        (r#"{"strictPluginOnlyCustomization": ["hooks"]}"#, "declared"),
        (r#"{"env": {"CLAUDE_CODE_SIMPLE": "1"}}"#, "declared"),
    ] {
        sandbox.write_file(DROP_IN, settings);
        run_with_private_etc(&sandbox, &["attest", "--out", "proof"], "").assert_exit_code(0);
        let trace: serde_json::Value = serde_json::from_str(&sandbox.read_file("proof/trace.json")).unwrap();
        assert_eq!(trace["policy"]["enforcement_mode"], expected_mode, "{settings}");
    }
}
