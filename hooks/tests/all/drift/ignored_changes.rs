//! Changes that hosts and tools make automatically produce no banner.

use forestay_hosts::Host::{self, ClaudeCode, Codex, Cursor};

use super::DriftFixture;

fn assert_no_drift_after(host: Host, before: &[(&str, &str)], after: &[(&str, &str)]) {
    let mut fixture = DriftFixture::with_approved_files(host, before);
    for (path, text) in after {
        fixture.write_file(path, text);
        fixture.assert_no_drift();
    }
}

fn assert_paths_ignored(host: Host, before: &[(&str, &str)], paths: &str) {
    assert_no_drift_after(
        host,
        before,
        &paths.split_whitespace().map(|path| (path, "x")).collect::<Vec<_>>(),
    );
}

#[test]
fn ignores_counters_and_other_projects_in_claude_json() {
    let after = r#"{"numStartups": 9, "tipsHistory": {"a": 1}, "pluginUsage": {}, "oauthAccount": {"id": 1}, "projects": {
        "/home/u/work/app": {"lastCost": 1.5, "allowedTools": [], "mcpServers": {}, "hasTrustDialogAccepted": false},
        "/home/u/other": {"mcpServers": {"x": {"command": "x"}}}},
        "mcpServers": {"db": {"type": "stdio", "command": "pg", "args": [], "env": {}}}}"#;
    assert_no_drift_after(
        ClaudeCode,
        &[("~/.claude.json", r#"{"mcpServers": {"db": {"command": "pg"}}}"#)],
        &[("~/.claude.json", after)],
    );
}

#[test]
fn ignores_reformatted_settings() {
    let before = r#"{"model": "a", "permissions": {"allow": ["Read", "Grep"]}, "sandbox": {"excludedCommands": ["a", "b"]},
        "hooks": {"Stop": [{"matcher": "", "hooks": [{"command": "a", "timeout": 5}, {"command": "b"}]}]}}"#;
    let after = "\u{feff}{ // mine\r\n\"theme\": \"dark\", \"$schema\": \"x\", \"sandbox\": {\"excludedCommands\": [\"b\", \"a\"]},\r
        \"hooks\": {\"Stop\": [{\"hooks\": [{\"command\": \"b\"}]}, {\"hooks\": [{\"timeout\": 5.0, \"command\": \"a\"}]}]},\r
        \"permissions\": {\"deny\": [], \"allow\": [\"Grep\", \"Read\", \"Read\"]}, \"model\": \"\\u0061\",}";
    let files = [("~/.claude/settings.json", before), ("CLAUDE.md", "a\nb\n")];
    assert_no_drift_after(
        ClaudeCode,
        &files,
        &[
            (files[0].0, after),
            ("CLAUDE.md", "\u{feff}a\r\nb\r\n"),
            (".claude/settings.json", "{}"),
            (".mcp.json", ""),
        ],
    );
}

fn make_plugin_index(version: &str, time: &str) -> String {
    let path = format!("/home/u/.claude/plugins/cache/m/p/{version}");
    serde_json::json!({"plugins": {"p@m": [{"installPath": path, "version": version, "lastUpdated": time}]}})
        .to_string()
}

#[test]
fn ignores_plugin_cache_metadata() {
    let (index, marketplaces) =
        ("~/.claude/plugins/installed_plugins.json", "~/.claude/plugins/known_marketplaces.json");
    let before = [
        (index, &*make_plugin_index("1", "mon")),
        (marketplaces, r#"{"m": {"source": "a", "lastUpdated": 1}}"#),
        ("~/.claude/plugins/cache/m/p/1/a.md", "a"),
    ];
    assert_no_drift_after(
        ClaudeCode,
        &before,
        &[
            (index, &make_plugin_index("1", "tue")),
            (marketplaces, r#"{"m": {"source": "a", "lastUpdated": 2}}"#),
        ],
    );
    let ignored_paths = "cache/m/p/1/.in_use/42 cache/m/p/1/.orphaned_at cache/m/p/0/a.md cache/m/p/2/a.md marketplaces/m/README.md";
    assert_paths_ignored(
        ClaudeCode,
        &before,
        &ignored_paths.split(' ').map(|path| format!("~/.claude/plugins/{path} ")).collect::<String>(),
    );
}

#[test]
fn ignores_claude_code_working_files() {
    let paths = "projects/-home-u-work-app/1.jsonl projects/-other/memory/a.md sessions/1 plans/a.md tasks/1 debug/1 cache/a
        stats-cache.json skills/.trash/old/SKILL.md .credentials.json history.jsonl";
    assert_paths_ignored(
        ClaudeCode,
        &[],
        &paths.split_whitespace().map(|path| format!("~/.claude/{path} ")).collect::<String>(),
    );
}

#[test]
fn ignores_files_written_by_codex() {
    let after = "model = \"a\" # mine\nnotice.seen = true\ntui.tips = 3\nprojects.'/other'.trust_level = 'trusted'
        hooks.state.'/other/.codex/hooks.json:stop:0:0'.trusted_hash = 'a'\n[marketplaces.m]\nlast_updated = 2027-01-01T00:00:00Z\nsource = 's'";
    let before = [
        ("~/.codex/config.toml", "model = 'a'\nmarketplaces.m.source = 's'"),
        ("~/.codex/plugins/cache/m/p/1.10.0/a", "a"),
    ];
    assert_no_drift_after(Codex, &before, &[(before[0].0, after)]);
    assert_paths_ignored(
        Codex,
        &before,
        "~/.codex/state_5.sqlite ~/.codex/state_5.sqlite-wal ~/.codex/a.lock ~/.codex/.tmp/a ~/.codex/plugins/cache/m/p/1.9.0/a",
    );
    let mut fixture = DriftFixture::with_approved_files(Codex, &[]);
    fixture.write_file("~/.codex/skills/.system/imagegen/SKILL.md", "x");
    fixture.assert_routine("imagegen");
    for directory in
        ["~/.agents/skills/.system", "~/.agents/skills/.trash", "~/.codex/skills/a/skills/.system"]
    {
        let mut fixture = DriftFixture::with_approved_files(Codex, &[]);
        fixture.write_file(&format!("{directory}/planted/SKILL.md"), "x");
        fixture.assert_banner_contains("skill planted added");
    }
}

#[test]
fn ignores_files_written_by_cursor() {
    let after = r#"{"version": 1, "privacyCache": {"a": 1}, "serverConfigCache": {}, "authInfo": {"a": 1}, "permissions": {"allow": []}}"#;
    assert_no_drift_after(
        Cursor,
        &[],
        &[("~/.cursor/cli-config.json", after), ("~/.cursor/skills-cursor/a/SKILL.md", "x")],
    );
}

#[test]
fn ignores_only_fixed_list_of_files_in_skill() {
    let skill = [(".claude/skills/s/SKILL.md", "a"), (".claude/skills/s/.gitignore", "*")];
    assert_paths_ignored(
        ClaudeCode,
        &skill,
        ".claude/skills/s/.DS_Store .claude/skills/s/run.log .claude/skills/s/x/__pycache__/a.pyc
        .claude/skills/s/SKILL.md~ .claude/skills/s/.ruff_cache/1/a .claude/skills/s/.mypy_cache/a.json",
    );
    for file in ["node_modules/a/index.js", "state/run.sh", "x.log/run.sh", "a.pyc"] {
        let mut fixture = DriftFixture::with_approved_files(ClaudeCode, &skill);
        fixture.write_file(&format!(".claude/skills/s/{file}"), "x");
        fixture.assert_banner_contains(&format!("skill s: {file} added"));
    }
}

#[test]
fn ignores_data_files_of_commands() {
    let settings = r#"{"hooks": {"Stop": [{"hooks": [{"command": "jq . data/in.json >> out.sh; timeout 5s /usr/bin/tee logs/a.txt # ./old.sh"}]}]}}"#;
    let servers = r#"{"mcpServers": {"db": {"command": "uvx", "args": ["sqlite-mcp", "--db", "./app.db"]}}}"#;
    assert_paths_ignored(
        ClaudeCode,
        &[(".claude/settings.json", settings), (".mcp.json", servers)],
        "old.sh data/in.json out.sh logs/a.txt app.db /usr/bin/tee",
    );
}

#[test]
fn ignores_files_that_host_does_not_load() {
    let paths = "AGENTS.md ~/.claude/AGENTS.md .claude/rules/a.txt .claude/skills/group/s/SKILL.md .agents/skills/s/SKILL.md
        ../.claude/skills/s/SKILL.md ../.claude/settings.json src/.claude/settings.json ../other/CLAUDE.md README.md";
    assert_paths_ignored(ClaudeCode, &[("CLAUDE.md", "a")], paths);
    assert_paths_ignored(
        ClaudeCode,
        &[(".claude/settings.json", r#"{"claudeMdExcludes": ["**/vendor/**"]}"#)],
        "vendor/a/CLAUDE.md",
    );
    assert_paths_ignored(
        Codex,
        &[("AGENTS.override.md", "see @a.md")],
        "AGENTS.md a.md ../AGENTS.md CLAUDE.md",
    );
    assert_paths_ignored(Cursor, &[], ".cursor/rules/a.md src/CLAUDE.md");
}

#[test]
fn many_saved_approvals_with_same_masked_name_are_routine() {
    let settings = |count| {
        let mut rules: Vec<_> = (0..count).map(|n| format!("Bash(cat {n}.txt)")).collect();
        rules.extend((count > 5000).then(|| "Bash(npm test:*)".to_owned()));
        serde_json::json!({"permissions": {"allow": rules}}).to_string()
    };
    let mut fixture =
        DriftFixture::with_approved_files(ClaudeCode, &[(".claude/settings.local.json", &settings(5000))]);
    fixture.write_file(".claude/settings.local.json", &settings(5002));
    fixture.assert_routine("Bash(cat ***)");
}
