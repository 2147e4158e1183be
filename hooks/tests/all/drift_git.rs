//! Drift in a real repository: history, branches, worktrees and the lock.

use std::fs;

use crate::drift_commands::{approve_all, get_session_banner};
use crate::sandbox::{CommandOutput, Sandbox};

pub fn run_git(sandbox: &Sandbox, line: &str) {
    let mut command = sandbox.build_command("git");
    command
        .args(["-c", "user.name=Test Author", "-c", "user.email=test@example.invalid"])
        .args(line.split(' '));
    CommandOutput::from_command(&mut command, "").assert_exit_code(0);
}

pub fn commit_files(sandbox: &Sandbox, files: &[(&str, &str)]) {
    files.iter().for_each(|(path, text)| drop(sandbox.write_file(path, text)));
    run_git(sandbox, "add -A");
    run_git(sandbox, "commit -m change");
}

const SERVERS: &str = "{\"mcpServers\": {\"db\": {\n\"command\": \"pg\", \"args\": [\"swordfish\"]}}}\n";

pub fn create_repository() -> Sandbox {
    let sandbox = Sandbox::new();
    run_git(&sandbox, "init -b main");
    let files = [
        ("CLAUDE.md", "one\ntwo\n"),
        ("src/CLAUDE.md", "a\n"),
        (".mcp.json", SERVERS),
        (".claude/skills/s/SKILL.md", "a\n"),
        (".claude/skills/s/run.sh", "a\n"),
    ];
    commit_files(&sandbox, &files);
    sandbox
}

fn run_in_directory(sandbox: &Sandbox, directory: &str, args: &[&str]) -> CommandOutput {
    CommandOutput::from_command(
        sandbox.build_forestay_command(args).current_dir(sandbox.resolve_path(directory)),
        "",
    )
}

#[test]
fn a_change_shows_its_age_author_and_text() {
    let sandbox = create_repository();
    approve_all(&sandbox);
    commit_files(&sandbox, &[("CLAUDE.md", "one\nthree \x1b[2J\nAPI_TOKEN=marlinspike\n")]);
    let status = sandbox
        .run_forestay(&["status"])
        .assert_exit_code(1)
        .assert_output_contains(" ago, last commit by Test Author, committed");
    assert!(!status.stdout.contains("three"));
    sandbox.write_file(".mcp.json", SERVERS.replace("swordfish", "marlinspike"));
    let status = sandbox
        .run_forestay(&["status", "--diff"])
        .assert_exit_code(1)
        .assert_output_contains("uncommitted")
        .assert_output_contains("-two\n")
        .assert_output_contains("+three \\u{1b}[2J");
    assert!(
        !status.stdout.contains("marlinspike") && !status.stdout.contains("swordfish"),
        "{}",
        status.stdout
    );
}

#[cfg(unix)]
#[test]
fn a_repositorys_config_runs_nothing() {
    use std::os::unix::fs::PermissionsExt;
    let sandbox = create_repository();
    commit_files(&sandbox, &[(".gitattributes", "* filter=x diff=x\n")]);
    approve_all(&sandbox);
    let marker_script = sandbox.write_file("~/trap", "#!/bin/sh\ntouch \"$HOME/ran\"\n");
    fs::set_permissions(&marker_script, fs::Permissions::from_mode(0o755)).unwrap();
    for key in [
        "core.fsmonitor",
        "core.pager",
        "filter.x.clean",
        "filter.x.smudge",
        "diff.x.textconv",
        "diff.external",
    ] {
        run_git(&sandbox, &format!("config {key} {}", marker_script.display()));
    }
    sandbox.write_file("CLAUDE.md", "one\nTWO\n");
    sandbox.run_forestay(&["status", "--diff"]).assert_exit_code(1).assert_output_contains("+TWO");
    sandbox.run_forestay(&["lock"]).assert_exit_code(0);
    assert!(!sandbox.resolve_path("~/ran").exists());
    run_git(&sandbox, "status");
    assert!(sandbox.resolve_path("~/ran").exists(), "plain `git status` must run the marker script");
}

#[test]
fn one_approval_covers_subdirectories_and_worktrees() {
    let sandbox = create_repository();
    sandbox.write_file("CLAUDE.local.md", "mine");
    sandbox.write_file(".claude/settings.local.json", r#"{"permissions": {"deny": ["Edit"]}}"#);
    run_in_directory(&sandbox, "src", &["approve", "--yes"]).assert_exit_code(0);
    run_git(&sandbox, "worktree add ../second");
    run_git(&sandbox, "worktree add .claude/worktrees/third");
    for directory in [".", "src", "../second", "../second/src", ".claude/worktrees/third"] {
        assert_eq!(get_session_banner(&sandbox, directory), "", "{directory}");
        run_in_directory(&sandbox, directory, &["status"]).assert_exit_code(0);
    }
    fs::remove_file(sandbox.resolve_path("../second/src/CLAUDE.md")).unwrap();
    sandbox.write_file(".claude/settings.local.json", "{}");
    run_in_directory(&sandbox, "../second", &["status"])
        .assert_exit_code(1)
        .assert_output_contains("src/CLAUDE.md removed")
        .assert_output_contains("deny rule Edit removed");
}

#[test]
fn switching_between_approved_branches_is_not_drift() {
    let sandbox = create_repository();
    approve_all(&sandbox);
    run_git(&sandbox, "switch -c feature");
    run_git(&sandbox, "rm src/CLAUDE.md");
    commit_files(&sandbox, &[("CLAUDE.md", "other"), (".claude/rules/new.md", "a")]);
    sandbox.run_forestay(&["status"]).assert_exit_code(1).assert_output_contains("3 changes");
    approve_all(&sandbox);
    for switch in ["main", "--detach feature", "-c copy main", "feature"] {
        run_git(&sandbox, &format!("switch {switch}"));
        assert_eq!(get_session_banner(&sandbox, "."), "", "{switch}");
    }
    run_git(&sandbox, "checkout main -- CLAUDE.md src/CLAUDE.md");
    run_git(&sandbox, "rm .claude/rules/new.md");
    sandbox
        .run_forestay(&["status"])
        .assert_exit_code(1)
        .assert_output_contains("new.md removed")
        .assert_output_contains("CLAUDE.md changed")
        .assert_output_contains("src/CLAUDE.md added");
}

#[test]
fn the_lock_is_the_same_on_another_machine_with_crlf() {
    let sandbox = create_repository();
    for untracked in ["CLAUDE.local.md", ".claude/skills/s/notes.md", "../CLAUDE.md", "~/.claude/CLAUDE.md"] {
        sandbox.write_file(untracked, "a");
    }
    run_in_directory(&sandbox, "src", &["lock"]).assert_exit_code(0);
    let lock = sandbox.read_file("forestay.lock");
    assert!(
        lock.contains("run.sh")
            && !["swordfish", "local", "notes", "~/", "/home"].iter().any(|word| lock.contains(word)),
        "{lock}"
    );
    run_git(&sandbox, "add forestay.lock");
    run_git(&sandbox, "commit -m lock");

    let other = Sandbox::new();
    fs::remove_dir(other.resolve_path(".git")).unwrap();
    run_git(&other, &format!("clone -c core.autocrlf=true {} .", sandbox.project.display()));
    assert_eq!(other.read_file(".claude/skills/s/run.sh"), "a\r\n");
    other.run_forestay(&["status", "--locked"]).assert_exit_code(0);
    other.run_forestay(&["lock"]).assert_exit_code(0);
    assert_eq!(other.read_file("forestay.lock"), lock);
    assert!(get_session_banner(&other, ".").contains("not approved yet"), "a lock is no approval");
}

#[test]
fn the_lock_gates_each_hosts_tracked_files() {
    let sandbox = create_repository();
    sandbox.run_forestay(&["status", "--locked"]).assert_exit_code(2).assert_output_contains("forestay lock");
    sandbox.run_forestay(&["lock"]).assert_exit_code(0);
    let changed = SERVERS.replace("swordfish", "marlinspike");
    commit_files(
        &sandbox,
        &[
            (".mcp.json", &changed),
            ("AGENTS.md", "a"),
            ("app/.claude/settings.json", r#"{"model": "a"}"#),
            (".cursor/rules/r.mdc", "a"),
        ],
    );
    let status = sandbox
        .run_forestay(&["status", "--locked"])
        .assert_exit_code(1)
        .assert_output_contains("MCP server db: args changed")
        .assert_output_contains("AGENTS.md added");
    status.assert_output_contains("app/.claude/settings.json").assert_output_contains("r.mdc added");
    sandbox.run_forestay(&["lock"]).assert_exit_code(0);
    run_git(
        &sandbox,
        &format!("update-index --add --cacheinfo 160000,{},.claude/skills/vendored", "1".repeat(40)),
    );
    sandbox
        .run_forestay(&["status", "--locked"])
        .assert_exit_code(1)
        .assert_output_contains("vendored added");
    for (lock, cause) in [
        (&b"{\n<<<<<<< HEAD\n"[..], "has a merge conflict"),
        (b"{\n]", "corrupt at line 2"),
        (b"\xff\xfe{\0", "is not UTF-8"),
        (br#"{"version": 2, "files": []}"#, "is from another version"),
        (br#"{"version": 1, "scan_revision": 1000, "hosts": ["future"]}"#, "is from another version"),
        (br#"{"version": 1, "items": {}}"#, "missing field `hosts`"),
    ] {
        sandbox.write_file("forestay.lock", lock);
        sandbox.run_forestay(&["status", "--locked"]).assert_exit_code(2).assert_output_contains(cause);
    }
}

#[cfg(unix)]
#[test]
fn lock_follows_tracked_symlinks_only_within_the_repository() {
    use std::os::unix::fs::symlink;
    let sandbox = create_repository();
    symlink("../../shared/t", sandbox.resolve_path(".claude/skills/t")).unwrap();
    symlink("../outside.md", sandbox.resolve_path("AGENTS.md")).unwrap();
    commit_files(&sandbox, &[("shared/t/SKILL.md", "a")]);
    sandbox.run_forestay(&["lock"]).assert_exit_code(0);
    sandbox.write_file("../outside.md", "only on this machine");
    sandbox
        .run_forestay(&["status", "--locked"])
        .assert_exit_code(0)
        .assert_output_contains("AGENTS.md: its link leads nowhere");
    sandbox.write_file("shared/t/SKILL.md", "b");
    sandbox
        .run_forestay(&["status", "--locked"])
        .assert_exit_code(1)
        .assert_output_contains("skill t: SKILL.md changed");
}
