//! Every file is either scanned or reported as not measured, and nothing hangs.

#![cfg(unix)]

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};

use crate::drift_commands::{approve_all, get_session_banner};
use crate::sandbox::{CommandOutput, Sandbox};

fn create_approved_sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write_file(".claude/skills/s/SKILL.md", "a");
    sandbox.write_file(".claude/rules/r.md", "a");
    approve_all(&sandbox);
    sandbox
}

/// Asserts that the item triggers a banner, and is still listed after approval.
#[track_caller]
fn assert_not_measured(sandbox: &Sandbox, expected_text: &str) {
    assert!(get_session_banner(sandbox, ".").contains("not measured"), "{expected_text}");
    sandbox.run_forestay(&["status", "--diff"]).assert_exit_code(1).assert_output_contains(expected_text);
    approve_all(sandbox);
    sandbox
        .run_forestay(&["status"])
        .assert_exit_code(0)
        .assert_output_contains("Not measured")
        .assert_output_contains(expected_text);
}

#[test]
fn fifo_device_and_directory_are_reported_as_not_measured() {
    for file in ["CLAUDE.md", ".claude/settings.json", ".claude/skills/s/pipe"] {
        let sandbox = create_approved_sandbox();
        CommandOutput::from_command(sandbox.build_command("mkfifo").arg(file), "").assert_exit_code(0);
        assert_not_measured(&sandbox, &format!("{file}: not a regular file"));
    }
    let sandbox = create_approved_sandbox();
    symlink("/dev/zero", sandbox.resolve_path("CLAUDE.md")).unwrap();
    assert_not_measured(&sandbox, "CLAUDE.md: not a regular file");
    fs::create_dir(sandbox.resolve_path("CLAUDE.local.md")).unwrap();
    assert_not_measured(&sandbox, "CLAUDE.local.md: not a regular file");
}

#[test]
fn looping_and_dangling_symlinks_are_reported() {
    for (link, target, expected_text) in [
        ("CLAUDE.md", "CLAUDE.md", "CLAUDE.md: its link cannot be followed"),
        ("CLAUDE.md", "gone.md", "CLAUDE.md: its link leads nowhere"),
        (".claude/skills/s/up", "..", "s/up: its links form a loop"),
        (".claude/skills/s/root", "/", "s/root: its links form a loop"),
        (".claude/skills/loop", "loop", "skills/loop: its link cannot be followed"),
        (".claude/rules/again", ".", "rules/again: its links form a loop"),
    ] {
        let sandbox = create_approved_sandbox();
        symlink(target, sandbox.resolve_path(link)).unwrap();
        assert_not_measured(&sandbox, expected_text);
    }
}

#[test]
fn exponential_symlink_tree_is_scanned_once() {
    let sandbox = create_approved_sandbox();
    for level in 0..30 {
        fs::create_dir_all(sandbox.resolve_path(&format!("~/maze/{level}"))).unwrap();
        ["a", "b"].iter().for_each(|name| {
            symlink(format!("../{}", level + 1), sandbox.resolve_path(&format!("~/maze/{level}/{name}")))
                .unwrap()
        });
    }
    symlink(sandbox.resolve_path("~/maze/0"), sandbox.resolve_path(".claude/skills/s/maze")).unwrap();
    assert_not_measured(&sandbox, "measured under another name");
}

#[test]
fn a_large_file_is_hashed_and_a_huge_one_is_reported() {
    let sandbox = create_approved_sandbox();
    let resize = |bytes| fs::File::create(sandbox.resolve_path("CLAUDE.md")).unwrap().set_len(bytes).unwrap();
    resize(20 << 30);
    assert_not_measured(&sandbox, "CLAUDE.md: it is over 64 MB");
    resize(21 << 30);
    sandbox.run_forestay(&["status"]).assert_exit_code(1).assert_output_contains("CLAUDE.md changed");
    sandbox.write_file("CLAUDE.md", "a".repeat(1 << 20) + "b");
    approve_all(&sandbox);
    sandbox.write_file("CLAUDE.md", "a".repeat(1 << 20) + "c");
    assert!(!sandbox.run_forestay(&["status"]).assert_exit_code(1).stdout.contains("measured"));
}

#[test]
fn unreadable_paths_are_reported() {
    for (path, expected_text) in [
        (".claude/rules/r.md", "r.md: Permission denied"),
        (".claude/skills/s", "skills/s: Permission denied"),
        (".claude", "  .claude: Permission denied"),
        ("src", "src: Permission denied"),
    ] {
        let sandbox = create_approved_sandbox();
        sandbox.write_file("src/a.c", "");
        let set_mode =
            |mode| fs::set_permissions(sandbox.resolve_path(path), fs::Permissions::from_mode(mode)).unwrap();
        set_mode(0);
        let mut status = sandbox.build_forestay_command(&["status"]);
        // Root can read anything unless it drops its DAC capabilities.
        if fs::metadata(&sandbox.root).unwrap().uid() == 0 {
            status = sandbox.build_command("setpriv");
            status.args([
                "--bounding-set=-dac_override,-dac_read_search",
                env!("CARGO_BIN_EXE_forestay"),
                "status",
            ]);
        }
        let status = CommandOutput::from_command(&mut status, "");
        set_mode(0o700);
        status.assert_exit_code(i32::from(path != "src")).assert_output_contains(expected_text);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn non_utf8_file_name_is_reported() {
    for directory in [".claude/rules", ".claude/skills/s"] {
        let sandbox = create_approved_sandbox();
        fs::write(sandbox.resolve_path(directory).join(OsStr::from_bytes(b"a\xff.md")), "a").unwrap();
        assert_not_measured(&sandbox, "a\u{fffd}.md: its name is not UTF-8");
    }
}

#[test]
fn control_characters_in_names_are_escaped() {
    let sandbox = create_approved_sandbox();
    let name = "a\x1b[2J\u{9b}\u{202e}\nFake line";
    sandbox.write_file(&format!(".claude/skills/{name}/SKILL.md"), "a");
    sandbox.write_file(&format!(".claude/skills/s/{name}"), "a");
    sandbox.write_file(
        ".mcp.json",
        serde_json::json!({"mcpServers": {name: {"command": name, name: 1}}, name: 1}).to_string(),
    );
    let commands = [
        "status --diff",
        "status --json",
        "show",
        "show --json",
        "approve --yes",
        "revoke",
        "approve --yes --json",
    ];
    let outputs = commands
        .map(|line| sandbox.run_forestay(&line.split(' ').collect::<Vec<_>>()))
        .map(|run| run.stdout + &run.stderr);
    sandbox.run_forestay(&["revoke"]).assert_exit_code(0);
    for output in outputs.into_iter().chain([get_session_banner(&sandbox, ".")]) {
        assert!(
            output.contains("[2J")
                && !output.contains(['\x1b', '\u{9b}', '\u{202e}'])
                && !output.contains("\nFake"),
            "{output}"
        );
    }
}
