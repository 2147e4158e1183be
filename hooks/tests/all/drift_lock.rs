//! The lock and its sibling commands in large repositories, with non-UTF-8 names, and on CRLF checkouts.

use std::fs;

use crate::drift_commands::{approve_all, get_session_banner};
use crate::drift_git::{commit_files, create_repository, run_git};
use crate::sandbox::Sandbox;

#[track_caller]
fn assert_drift_commands_succeed(sandbox: &Sandbox) {
    sandbox.run_forestay(&["lock"]).assert_exit_code(0);
    approve_all(sandbox);
    for args in [&["status", "--locked"][..], &["status"], &["show"], &["sbom"], &["attest"]] {
        sandbox.run_forestay(args).assert_exit_code(0);
    }
    assert_eq!(get_session_banner(sandbox, "."), "");
}

#[test]
fn lock_covers_files_beyond_the_session_start_search_limits() {
    let sandbox = create_repository();
    (0..400).for_each(|index| drop(sandbox.write_file(&format!("packages/{index}/src/a"), "")));
    (0..3500).for_each(|index| drop(sandbox.write_file(&format!("data/{index}"), "")));
    let paths = ["packages/99/src/CLAUDE.md", "packages/98/.cursor/rules/r.mdc", "node_modules/a/AGENTS.md"];
    commit_files(&sandbox, &paths.map(|path| (path, "one")));
    assert_drift_commands_succeed(&sandbox);
    for path in paths {
        sandbox.write_file(path, "two");
        sandbox
            .run_forestay(&["status", "--locked"])
            .assert_exit_code(1)
            .assert_output_contains(&format!("{path} changed"));
    }
}

#[cfg(target_os = "linux")]
fn commit_non_utf8_path(sandbox: &Sandbox, path: &[u8], text: &str) {
    let path = sandbox.project.join(<std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(path));
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
    commit_files(sandbox, &[]);
}

#[cfg(target_os = "linux")]
#[test]
fn non_utf8_directory_without_agent_files_does_not_affect_the_lock() {
    let sandbox = create_repository();
    sandbox.run_forestay(&["lock"]).assert_exit_code(0);
    let expected_lock = sandbox.read_file("forestay.lock");
    commit_non_utf8_path(&sandbox, b"caf\xe9/data.txt", "one");
    assert_drift_commands_succeed(&sandbox);
    assert_eq!(sandbox.read_file("forestay.lock"), expected_lock);
}

#[cfg(target_os = "linux")]
#[test]
fn agent_files_with_non_utf8_paths_are_locked_by_their_staged_content() {
    let sandbox = create_repository();
    // The first two paths are equal after lossy decoding.
    let paths: [&[u8]; 6] = [
        b"caf\xe9/CLAUDE.md",
        b"caf\xe8/CLAUDE.md",
        b".claude/rules/\xff.md",
        b".claude/commands/\xff/c.md",
        b".claude/skills/s/\xff/run.sh",
        b".claude/skills/\xff/SKILL.md",
    ];
    sandbox.run_forestay(&["lock"]).assert_exit_code(0);
    for path in paths {
        for text in ["one", "two"] {
            commit_non_utf8_path(&sandbox, path, text);
            sandbox
                .run_forestay(&["status", "--locked"])
                .assert_exit_code(1)
                .assert_output_contains("not UTF-8");
            sandbox.run_forestay(&["lock"]).assert_exit_code(0);
            sandbox
                .run_forestay(&["status", "--locked"])
                .assert_exit_code(0)
                .assert_output_contains("only its staged content is compared");
        }
    }
    assert_drift_commands_succeed(&sandbox);
}

#[test]
fn line_endings_in_multi_line_toml_strings_are_not_drift() {
    let sandbox = create_repository();
    let config = "developer_instructions = \"\"\"\none\ntwo\n\"\"\"\n";
    let files = [(".codex/config.toml", config), (".codex/agents/a.toml", "text = '''\none\ntwo\n'''\n")];
    commit_files(&sandbox, &files);
    assert_drift_commands_succeed(&sandbox);
    let expected_lock = sandbox.read_file("forestay.lock");

    files.iter().for_each(|(path, _)| fs::remove_file(sandbox.resolve_path(path)).unwrap());
    run_git(&sandbox, "-c core.autocrlf=true checkout -- .codex");
    assert!(sandbox.read_file(files[0].0).contains("one\r\ntwo"));
    sandbox.run_forestay(&["status", "--locked"]).assert_exit_code(0);
    sandbox.run_forestay(&["status", "--host", "codex"]).assert_exit_code(0);
    assert_drift_commands_succeed(&sandbox);
    assert_eq!(sandbox.read_file("forestay.lock"), expected_lock);

    // An escaped carriage return is content.
    sandbox.write_file(files[0].0, config.replace("one", "one\\r"));
    sandbox
        .run_forestay(&["status", "--locked"])
        .assert_exit_code(1)
        .assert_output_contains("developer_instructions changed");
}
