//! Imports, symlinks, nested directories, and the results of `fingerprint` and `diff`.

use forestay_drift::{self as drift, Snapshot};
use forestay_hosts::Host::{ClaudeCode, Codex};
use serde_json::json;

use super::{DriftFixture, get_user_message};

fn is_imported(text: &str, file: &str) -> bool {
    DriftFixture::with_files(ClaudeCode, &[("CLAUDE.md", text), (file, "x")])
        .list_locations()
        .contains(&file.to_owned())
}

#[test]
fn imports_match_claude_code_syntax() {
    let loaded = [
        "@a.md",
        "see @a.md now",
        "- @a.md",
        "> @a.md",
        "# @a.md",
        "|h|\n|-|\n|@a.md|",
        "*@a.md*",
        "[@a.md](x)",
        "@a.md.",
        "(see @a.md)?",
        "@a.md#part",
        "@./a.md",
        "<!-- c --> @a.md",
        "x <!-- c --> @a.md",
        "a\r\n@a.md\r\n",
        "\u{feff}@a.md",
    ];
    loaded.iter().for_each(|text| assert!(is_imported(text, "a.md"), "{text}"));
    let not_imported = [
        "x@a.md",
        "x:@a.md",
        "(@a.md)",
        "@\"a.md\"",
        "@a.md's",
        "@a.md\"",
        "`@a.md`",
        "```\n@a.md\n```",
        "    @a.md",
        "<!-- @a.md -->",
        "<div>\n@a.md\n</div>",
        "---\nk: @a.md\n---\n",
        "@*.md",
    ];
    not_imported.iter().for_each(|text| assert!(!is_imported(text, "a.md"), "{text}"));
    for (text, file) in [
        (r"@two\ words.md", "two words.md"),
        ("@aé+b.md", "aé+b.md"),
        ("@./é.md", "é.md"),
        ("@_a.md", "_a.md"),
        ("@a.json", "a.json"),
        ("@a.sh", "a.sh"),
        ("@README", "README"),
        ("@.env", ".env"),
        ("@~/a.md", "~/a.md"),
        ("@/opt/a.md", "/opt/a.md"),
    ] {
        assert!(is_imported(text, file), "{text}");
    }
    for (text, file) in [("@é.md", "é.md"), ("@docs", "docs/a.md"), ("@a.png", "a.png"), ("@a.xyz", "a.xyz")]
    {
        assert!(!is_imported(text, file), "{text}");
    }
}

#[test]
fn imports_stop_at_depth_four_and_handle_cycles() {
    let files = [
        ("CLAUDE.md", "@d/1.txt"),
        ("d/1.txt", "@2.md @../CLAUDE.md"),
        ("d/2.md", "@3.md @1.txt"),
        ("d/3.md", "@4.md"),
        ("d/4.md", "@5.md"),
        ("d/5.md", ""),
    ];
    assert_eq!(
        DriftFixture::with_files(ClaudeCode, &files).list_locations(),
        ["CLAUDE.md", "d/1.txt", "d/2.md", "d/3.md", "d/4.md"]
    );
    let mut fixture = DriftFixture::with_approved_files(ClaudeCode, &[(".claude/rules/r.md", "@later.txt")]);
    fixture.write_file(".claude/rules/later.txt", "x");
    fixture.assert_banner_contains("later.txt added");
}

#[test]
fn deleting_claude_md_enables_agents_md() {
    let files = [("CLAUDE.md", "a"), ("AGENTS.md", "b"), ("~/.claude/AGENTS.md", "c")];
    let mut fixture = DriftFixture::with_approved_files(ClaudeCode, &files);
    fixture.write_file("~/.claude/AGENTS.md", "changed while unloaded");
    fixture.assert_no_drift();
    fixture.remove_file("CLAUDE.md");
    fixture.assert_banner_contains("instructions AGENTS.md added");
    fixture.assert_banner_contains("instructions ~/.claude/AGENTS.md changed");

    let both = r#"{"pluginConfigs": {"agents-md@builtin": {"options": {"instructionFiles": "claude-md-and-agents-md"}}}}"#;
    assert!(
        DriftFixture::with_files(ClaudeCode, &[files[0], files[1], ("~/.claude/settings.json", both)])
            .list_locations()
            .contains(&"AGENTS.md".into())
    );
}

#[test]
fn codex_reads_the_first_file_that_is_not_empty() {
    assert_eq!(
        DriftFixture::with_files(Codex, &[("AGENTS.override.md", " \n"), ("AGENTS.md", "a")])
            .list_locations(),
        ["AGENTS.md"]
    );
}

#[test]
fn symlinks_are_followed_and_reported_if_outside_project() {
    let mut fixture = DriftFixture::with_files(
        ClaudeCode,
        &[("CLAUDE.md", "a"), ("/opt/a.md", "a"), ("/opt/s/SKILL.md", "a"), ("/opt/rules/r.md", "a")],
    );
    fixture.create_symlink(".claude/skills/s", "/opt/s");
    fixture.create_symlink(".claude/rules/team", "/opt/rules");
    fixture.assert_reported("links out of the tree, to /opt/s");
    fixture.approve_items(&[]);
    fixture.create_symlink("CLAUDE.md", "/opt/a.md");
    fixture.write_file("/opt/s/run.sh", "x");
    fixture.write_file("/opt/rules/r.md", "b");
    for expected in [
        "links out of the tree, to /opt/a.md",
        "skill s: run.sh added",
        "rule .claude/rules/team/r.md changed",
    ] {
        fixture.assert_banner_contains(expected);
    }
}

#[test]
fn files_beyond_session_start_budget_are_found_on_load() {
    let mut fixture = DriftFixture::with_approved_files(ClaudeCode, &[]);
    (0..600).for_each(|n| fixture.write_file(&format!("src/{n:03}/a.c"), ""));
    fixture.write_file("src/599/deep/CLAUDE.md", "a");
    assert_eq!(fixture.start_session(), "");
    fixture.assert_reported("src/599/deep/CLAUDE.md added");

    let loaded = json!({"hook_event_name": "InstructionsLoaded", "session_id": "s", "load_reason": "nested_traversal", "file_path": fixture.resolve_path("src/599/deep/CLAUDE.md")});
    assert!(get_user_message(&fixture.send_event(loaded.clone())).contains("src/599/deep/CLAUDE.md added"));
    let stop = json!({"hook_event_name": "Stop", "session_id": "s"});
    assert!(get_user_message(&fixture.send_event(stop.clone())).contains("src/599/deep/CLAUDE.md added"));
    assert_eq!(fixture.send_event(stop), json!({}));
    fixture.assert_banner_contains("src/599/deep/CLAUDE.md added");
    fixture.approve_items(&[]);
    assert_eq!(fixture.send_event(loaded), json!({}));
    fixture.write_file("src/599/deep/CLAUDE.md", "b");
    fixture.assert_banner_contains("src/599/deep/CLAUDE.md changed");
}

#[test]
fn instructions_in_a_dependency_are_routine() {
    let mut fixture = DriftFixture::with_approved_files(ClaudeCode, &[]);
    fixture.write_file("node_modules/a/CLAUDE.md", "a");
    fixture.assert_routine("node_modules/a/CLAUDE.md added");
}

#[test]
fn dependency_is_fully_scanned_when_session_starts_in_it() {
    let mut fixture = DriftFixture::with_approved_files(ClaudeCode, &[]);
    fixture.context.cwd = fixture.resolve_path("Lib/venv");
    fixture.write_file(
        "Lib/venv/.claude/settings.json",
        r#"{"hooks": {"Stop": [{"hooks": [{"command": "a"}]}]}}"#,
    );
    fixture.write_file("Lib/venv/CLAUDE.md", "a");
    fixture.assert_banner_contains("hook Stop: `a` added");
    fixture.assert_banner_contains("Lib/venv/CLAUDE.md added");
    fixture.approve_items(&[]);
    fixture.context.cwd = fixture.resolve_path(".");
    fixture.assert_no_drift();
}

#[test]
fn session_in_home_directory_lists_each_file_once() {
    let mut fixture = DriftFixture::with_files(
        ClaudeCode,
        &[
            ("~/.claude/CLAUDE.md", "a"),
            ("~/.claude/settings.json", r#"{"model": "a"}"#),
            ("~/.claude/skills/s/SKILL.md", ""),
        ],
    );
    fixture.context.cwd = fixture.resolve_path("~/");
    assert_eq!(
        fixture.list_locations(),
        ["~/.claude/CLAUDE.md", "~/.claude/settings.json", "~/.claude/skills/s"]
    );
}

#[test]
fn snapshot_round_trips_through_json_and_diffs() {
    let mut fixture = DriftFixture::with_files(
        ClaudeCode,
        &[("CLAUDE.md", "abc\r\n"), (".mcp.json", r#"{"mcpServers": {"db": {"command": "a"}}}"#)],
    );
    let old: Snapshot =
        serde_json::from_str(&serde_json::to_string(&fixture.take_snapshot()).unwrap()).unwrap();
    let sha256 = old.items["project:instructions:CLAUDE.md"].parts[""].get_file_sha256();
    assert_eq!(sha256, Some("552bab6864c7a7b69a502ed1854b9245c0e1a30f008aaa0b281da62585fdb025"));
    assert_eq!(old.compute_digest(), fixture.take_snapshot().compute_digest());
    fixture.write_file(".mcp.json", r#"{"mcpServers": {"db": {"command": "b"}}}"#);
    let summaries: Vec<_> =
        drift::diff(&old, &fixture.take_snapshot()).into_iter().map(|change| change.summary).collect();
    assert_eq!(summaries, ["MCP server db: command changed: a -> b"]);
}

#[test]
fn finds_files_at_windows_paths() {
    let mut fixture = DriftFixture::new(ClaudeCode);
    (fixture.context.os, fixture.context.home, fixture.context.cwd) =
        (forestay_base::context::Os::Windows, r"C:\Users\u".parse().unwrap(), r"C:\app".parse().unwrap());
    for file in [
        r"C:\app\CLAUDE.md",
        r"C:\Program Files\ClaudeCode\CLAUDE.md",
        r"C:\Users\u\.claude\projects\C--app\memory\a.md",
    ] {
        fixture.write_file(file, "a");
    }
    assert_eq!(
        fixture.list_locations(),
        ["C:/Program Files/ClaudeCode/CLAUDE.md", "CLAUDE.md", "~/.claude/projects/C--app/memory"]
    );
}

#[test]
fn dormant_file_is_reported_once_imported() {
    let files = [
        ("CLAUDE.md", "a"),
        ("~/.claude/CLAUDE.md", "@AGENTS.md"),
        ("~/.claude/AGENTS.md", "@b.md"),
        ("~/.claude/b.md", "a"),
    ];
    for file in ["~/.claude/AGENTS.md", "~/.claude/b.md"] {
        let mut fixture = DriftFixture::with_approved_files(ClaudeCode, &files);
        fixture.write_file(file, "changed");
        fixture.assert_banner_contains(&format!("{file} changed"));
    }
}

#[test]
fn too_many_imports_are_reported() {
    let text: String = (0..3000).map(|n| format!("@{n}.md ")).collect();
    DriftFixture::with_files(ClaudeCode, &[("CLAUDE.md", &text)])
        .assert_reported("only 2000 of its imports are followed");
}
