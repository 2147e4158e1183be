//! Baselines, approval logs, session snapshots and locks that release 0.1.0 wrote remain valid.

#![cfg(target_os = "linux")]

use std::path::Path;

use serde_json::Value;

use crate::drift_git::{commit_files, run_git};
use crate::mount_namespace::make_mounted_command;
use crate::sandbox::{CommandOutput, Sandbox};

fn restore_fixture() -> Sandbox {
    let fixture: Value = serde_json::from_str(include_str!("../fixtures/release-0.1.0.json")).unwrap();
    let sandbox = Sandbox::new();
    for (path, text) in ["inputs", "outputs"].iter().flat_map(|key| fixture[key].as_object().unwrap()) {
        sandbox.write_file(&format!("~/{path}"), text.as_str().unwrap());
    }
    run_git(&sandbox, "init -b main");
    commit_files(&sandbox, &[]);
    sandbox
}

/// A project's approvals are bound to its absolute path, so this runs where the fixture was written.
fn run_at_fixture_path(sandbox: &Sandbox, args: &[&str]) -> CommandOutput {
    let mut command =
        make_mounted_command(sandbox, &sandbox.root, "/mnt", Path::new("/mnt/home/project"), args);
    CommandOutput::from_command(command.env("HOME", "/mnt/home"), "")
}

#[test]
fn old_lock_passes_and_names_the_items_that_it_does_not_cover() {
    let sandbox = restore_fixture();
    let not_measured = sandbox
        .run_forestay(&["status", "--locked", "--json"])
        .assert_exit_code(0)
        .parse_json()["not_measured"]
        .take();
    let titles = not_measured
        .as_array()
        .unwrap()
        .iter()
        .map(|line| line.as_str().unwrap().split_once(": not covered"));
    assert_eq!(
        Vec::from_iter(titles.map(|title| title.unwrap().0)),
        [
            "helper command environment.toml",
            "instructions node_modules/vendored/CLAUDE.md",
            "script package.json#lint",
            "script tools/lint.js",
            "script tools/setup.sh",
        ]
    );
    sandbox.run_forestay(&["lock"]).assert_exit_code(0).assert_output_contains("15 items");
    assert_eq!(
        sandbox.run_forestay(&["status", "--locked"]).assert_exit_code(0).stdout,
        "The tracked files match forestay.lock.\n"
    );
    sandbox.write_file("tools/lint.js", "changed");
    sandbox
        .run_forestay(&["status", "--locked"])
        .assert_exit_code(1)
        .assert_output_contains("script tools/lint.js changed");
}

#[test]
fn old_lock_still_fails_for_changes_that_it_covers() {
    for (path, text, expected) in [
        ("tools/check.sh", "changed", "script tools/check.sh changed"),
        ("new/CLAUDE.md", "added", "new/CLAUDE.md added"),
        (".codex/config.toml", "developer_instructions = 'Other.'", "developer_instructions changed"),
    ] {
        let sandbox = restore_fixture();
        commit_files(&sandbox, &[(path, text)]);
        sandbox
            .run_forestay(&["status", "--locked"])
            .assert_exit_code(1)
            .assert_output_contains("1 change")
            .assert_output_contains(expected);
    }
}

#[test]
fn old_approvals_stay_valid_and_only_newly_scanned_items_need_approval() {
    let sandbox = restore_fixture();
    let status = run_at_fixture_path(&sandbox, &["status", "--json"]).assert_exit_code(1).parse_json();
    let changes =
        status["hosts"].as_array().unwrap().iter().flat_map(|host| host["changes"].as_array().unwrap());
    assert_eq!(
        Vec::from_iter(changes.map(|change| change["name"].as_str().unwrap())),
        ["package.json#lint", "tools/lint.js", "environment.toml", "tools/setup.sh"]
    );
    run_at_fixture_path(&sandbox, &["sbom", "--session", "s1"])
        .assert_exit_code(0)
        .assert_output_contains("tools/check.sh");
    run_at_fixture_path(&sandbox, &["approve", "--yes"])
        .assert_exit_code(0)
        .assert_output_contains("approved 2 items");
    run_at_fixture_path(&sandbox, &["status"]).assert_exit_code(0);
}

#[test]
fn version_only_plugin_update_is_routine_against_an_old_baseline() {
    let sandbox = restore_fixture();
    let cache = "~/.claude/plugins/cache/m/p";
    std::fs::rename(sandbox.resolve_path(&format!("{cache}/1")), sandbox.resolve_path(&format!("{cache}/2")))
        .unwrap();
    for path in ["~/.claude/plugins/installed_plugins.json", &format!("{cache}/2/.claude-plugin/plugin.json")]
    {
        sandbox.write_file(path, sandbox.read_file(path).replace('1', "2"));
    }
    run_at_fixture_path(&sandbox, &["status"])
        .assert_exit_code(1)
        .assert_output_contains("plugin.json changed (routine)");
}

#[test]
fn old_lock_passes_although_a_command_is_now_masked_differently() {
    let fixture: Value =
        serde_json::from_str(include_str!("../fixtures/release-0.1.0-nested-quotes.json")).unwrap();
    let [settings, lock] =
        [".claude/settings.json", "forestay.lock"].map(|path| (path, fixture[path].as_str().unwrap()));
    let sandbox = Sandbox::new();
    run_git(&sandbox, "init -b main");
    commit_files(&sandbox, &[settings, lock]);
    sandbox.run_forestay(&["status", "--locked"]).assert_exit_code(0);
    for (old_text, new_text) in [(".text", ".secret"), (".b", ".c"), ("deny", "allow")] {
        commit_files(&sandbox, &[(settings.0, &settings.1.replace(old_text, new_text))]);
        sandbox.run_forestay(&["status", "--locked"]).assert_exit_code(1);
    }
}
