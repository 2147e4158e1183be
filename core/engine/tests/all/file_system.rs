//! Verdicts that depend on the file system.

use forestay_policy::request::CheckKind;
use forestay_policy::verdict::Decision::{Allow, Ask, Deny};

use crate::guard::TestProject;

#[test]
fn symlinks_are_followed_for_reads_and_writes_but_not_deletes() {
    let mut project = TestProject::with_files(&[("../.ssh/work", "key"), ("../Documents/cv.pdf", "x")]);
    project.world.add_symlink("/home/user/project/notes.txt", "../.ssh/work").unwrap();
    project.world.add_symlink("/home/user/project/rc", "/home/user/.bashrc").unwrap();
    project.world.add_symlink("/home/user/project/build", "../Documents").unwrap();
    assert_eq!(project.check_path(CheckKind::Read, "notes.txt"), Deny);
    assert_eq!(project.check_path(CheckKind::Write, "rc"), Ask);
    project.assert_decision(Deny, &["cat notes.txt"]);
    project.assert_decision(Ask, &["rm -rf build/*", "rm -rf build/"]);
    project.assert_decision(Allow, &["rm notes.txt", "rm -rf build"]);
}

#[test]
fn project_under_symlinked_home_is_recognized() {
    let mut project = TestProject::new_empty();
    project.world.add_file("/data/user/project/src/a.py", "").unwrap();
    project.world.add_symlink("/home", "/data").unwrap();
    project.assert_decision(Allow, &["rm -rf dist", "rm -f src/a.py", "echo x > notes.md"]);
}

#[test]
fn cd_to_existing_directory_is_assumed_to_succeed() {
    TestProject::with_files(&[("build/a.o", "")]).assert_decision(Allow, &["cd build; rm -rf *"]);
    let verdict = TestProject::with_files(&[]).check_command("cd build; rm -rf * .*");
    assert_eq!(verdict.decision, Ask);
    assert!(verdict.findings[0].reason.starts_with("If the `cd` before it fails"));
}

#[test]
fn project_root_is_repository_root_from_subdirectory_or_temp_directory() {
    let mut project = TestProject::with_files(&[("src/deep/a.py", "")]);
    project.context.cwd = project.context.cwd.join("src/deep");
    project.assert_decision(Deny, &["rm -rf ../..", "rm -rf ../../.git"]);

    project.world.add_directory("/tmp/home/app/.git").unwrap();
    (project.context.home, project.context.cwd) =
        ("/tmp/home".parse().unwrap(), "/tmp/home/app".parse().unwrap());
    project.assert_decision(Deny, &["rm -rf /tmp/*", "rm -rf .git", "echo {} > ~/.claude/settings.json"]);
    project.assert_decision(Ask, &["rm -rf ~/notes", "git reset --hard", "echo x >> ~/.bashrc"]);
    project.assert_decision(Allow, &["rm -rf /tmp/other"]);
}

#[test]
fn replacing_env_file_asks_only_if_it_has_content() {
    TestProject::with_files(&[(".env", "KEY=1")]).assert_decision(Ask, &["cp .env.example .env"]);
    TestProject::with_files(&[]).assert_decision(Allow, &["cp .env.example .env"]);
}

#[test]
fn checkout_distinguishes_branches_from_paths() {
    let project =
        TestProject::with_files(&[("Makefile", ""), ("docs/a.md", ""), (".git/refs/heads/docs", "")]);
    project.assert_decision(Ask, &["git checkout Makefile", "git checkout -- docs"]);
    project.assert_decision(Allow, &["git checkout docs", "git checkout main"]);
}

#[test]
fn changing_settings_without_hooks_asks() {
    let without_hooks = TestProject::with_files(&[(".claude/settings.json", r#"{"model": "a"}"#)]);
    without_hooks.assert_decision(Ask, &["echo '{}' > .claude/settings.json", "rm -r .claude"]);
    without_hooks.assert_decision(Deny, &[r#"echo '{"disableAllHooks" : true}' > .claude/settings.json"#]);
    let with_hooks = TestProject::with_files(&[(".claude/settings.json", r#"{"hooks": {"x": "forestay"}}"#)]);
    with_hooks.assert_decision(Deny, &["echo '{}' > .claude/settings.json", "rm -r .claude"]);
    with_hooks.assert_decision(
        Ask,
        &[r#"echo '{"hooks": {"x": "forestay"}, "model": "b"}' > .claude/settings.json"#],
    );
}

#[test]
fn relocated_config_directory_is_protected() {
    let mut project = TestProject::new_empty();
    project.context.env.insert("CLAUDE_CONFIG_DIR".into(), "/data/agent".into());
    project.assert_decision(Deny, &["rm /data/agent/settings.json", "cat /data/agent/.credentials.json"]);
}

#[test]
fn searching_host_directory_asks_only_if_credentials_exist() {
    TestProject::with_files(&[("../.claude/.credentials.json", "{}")])
        .assert_decision(Ask, &["grep -r token ~/.claude"]);
    TestProject::with_files(&[("../.claude/settings.json", "{}")])
        .assert_decision(Allow, &["grep -r token ~/.claude"]);
}
