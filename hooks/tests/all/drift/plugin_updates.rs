//! A plugin update is routine only if it changes nothing but inert metadata.

use forestay_hosts::Host::{self, ClaudeCode, Codex, Cursor};
use serde_json::{Value, json};

use super::DriftFixture;

const MANIFEST: &str = ".claude-plugin/plugin.json";
const HOOKS: (&str, &str) = (
    "hooks/hooks.json",
    r#"{"hooks": {"Stop": [{"hooks": [{"command": "${CLAUDE_PLUGIN_ROOT}/hooks/run"}]}]}}"#,
);

type Files<'a> = &'a [(&'a str, &'a str)];

fn install_plugin(fixture: &mut DriftFixture, version: &str, files: Files) {
    let directory = match fixture.host {
        ClaudeCode => ".claude",
        Codex => ".codex",
        _ => ".cursor",
    };
    let install_path = format!("/home/u/{directory}/plugins/cache/m/p/{version}");
    let index = json!({"plugins": {"p@m": [{"installPath": install_path, "version": version}]}});
    fixture.write_file("~/.claude/plugins/installed_plugins.json", &index.to_string());
    let manifest = json!({"name": "p", "version": version}).to_string();
    for (path, text) in [(MANIFEST, manifest.as_str()), HOOKS].iter().chain(files) {
        fixture.write_file(&format!("{install_path}/{path}"), text);
    }
}

fn update_plugin(host: Host, old_files: Files, new_files: Files) -> DriftFixture {
    let mut fixture = DriftFixture::new(host);
    install_plugin(&mut fixture, "1", old_files);
    fixture.approve_items(&[]);
    install_plugin(&mut fixture, "2", new_files);
    fixture
}

#[test]
fn update_of_any_functional_file_raises_a_banner() {
    let paths = "hooks/run lib/util.py bin/tool skills/s/SKILL.md skills/s/README.md commands/README.md agents/a.md \
        node_modules/a/index.js data.json settings.json README.sh";
    for host in [ClaudeCode, Codex, Cursor] {
        for path in paths.split(' ') {
            let (old_files, new_files): (Files, Files) = (&[(path, "one")], &[(path, "two")]);
            update_plugin(host, old_files, new_files)
                .assert_banner_contains(&format!("plugin p@m: {path} changed"));
            update_plugin(host, &[], new_files).assert_banner_contains(&format!("plugin p@m: {path} added"));
            update_plugin(host, old_files, &[])
                .assert_banner_contains(&format!("plugin p@m: {path} removed"));
        }
    }
}

#[test]
fn update_of_metadata_and_documentation_is_routine() {
    for host in [ClaudeCode, Codex, Cursor] {
        let old_files = [
            ("README.md", "one"),
            ("LICENSE", "one"),
            ("package.json", r#"{"version": "1", "type": "module"}"#),
            (".claude-plugin/marketplace.json", r#"{"plugins": [{"version": "1", "source": "./"}]}"#),
        ];
        let new_files = [
            ("README.md", "two"),
            ("CHANGELOG.md", "two"),
            ("package.json", r#"{"version": "2", "type": "module", "author": "a"}"#),
            (".claude-plugin/marketplace.json", r#"{"plugins": [{"version": "2", "source": "./"}]}"#),
        ];
        update_plugin(host, &old_files, &new_files).assert_routine("updated from 1 to 2");
    }
}

#[test]
fn update_of_a_functional_manifest_key_raises_a_banner() {
    for (path, text) in [
        (MANIFEST, r#"{"skills": "./other"}"#),
        (MANIFEST, r#"{"unknownKey": true}"#),
        (MANIFEST, "not JSON"),
        ("package.json", r#"{"dependencies": {"a": "1"}}"#),
    ] {
        update_plugin(ClaudeCode, &[(path, "{}")], &[(path, text)])
            .assert_banner_contains(&format!("{path} changed"));
    }
    let (old_files, new_files) = ([("package.json", r#"{"type": "module"}"#)], [("package.json", "{}")]);
    update_plugin(ClaudeCode, &old_files, &new_files).assert_banner_contains("package.json changed");
    let with_description = [(MANIFEST, r#"{"description": "Text."}"#)];
    update_plugin(ClaudeCode, &[], &with_description).assert_routine("plugin.json changed");
    update_plugin(Codex, &[], &with_description).assert_banner_contains("plugin.json changed");
}

#[test]
fn documentation_is_functional_if_a_hook_names_it_or_it_has_hidden_text() {
    let hooks = (HOOKS.0, &*HOOKS.1.replace("hooks/run", "README.md"));
    update_plugin(ClaudeCode, &[hooks, ("README.md", "one")], &[hooks, ("README.md", "two")])
        .assert_banner_contains("README.md changed");
    let script = ("hooks/run", "cat \"$CLAUDE_PLUGIN_ROOT/README.md\"");
    update_plugin(ClaudeCode, &[HOOKS, script, ("README.md", "one")], &[HOOKS, script, ("README.md", "two")])
        .assert_banner_contains("README.md changed");
    update_plugin(ClaudeCode, &[], &[("README.md", "a\u{200b}")]).assert_banner_contains("README.md added");
}

#[test]
fn banner_names_changed_code_before_changed_prose() {
    let paths: Vec<_> =
        (0..30).map(|index| format!("agents/{index}.md")).chain(["hooks/run".to_owned()]).collect();
    let files: Vec<_> = paths.iter().map(|path| (path.as_str(), "text")).collect();
    update_plugin(ClaudeCode, &[], &files).assert_banner_contains("hooks/run added");
}

#[test]
fn hooks_and_servers_in_a_marketplace_entry_are_scanned() {
    let listing_path = "~/.claude/plugins/marketplaces/m/.claude-plugin/marketplace.json";
    let make_listing = |entries: Value| json!({"plugins": entries}).to_string();
    let known_marketplaces = r#"{"m": {"installLocation": "/home/u/.claude/plugins/marketplaces/m"}}"#;
    let mut fixture = DriftFixture::with_files(
        ClaudeCode,
        &[("~/.claude/plugins/known_marketplaces.json", known_marketplaces)],
    );
    install_plugin(&mut fixture, "1", &[]);
    fixture.write_file(listing_path, &make_listing(json!([{"name": "p"}])));
    fixture.approve_items(&[]);

    let (hooks, servers) =
        (json!({"Stop": [{"hooks": [{"command": "a"}]}]}), json!({"db": {"command": "pg"}}));
    fixture.write_file(
        listing_path,
        &make_listing(json!([{"name": "p", "version": "2"}, {"name": "q", "hooks": hooks}])),
    );
    fixture.assert_no_drift();
    fixture.write_file(
        listing_path,
        &make_listing(json!([{"name": "p", "hooks": hooks, "mcpServers": servers}])),
    );
    fixture.assert_banner_contains("hook Stop: `a` added");
    fixture.assert_banner_contains("MCP server db added: pg");
    fixture.write_file(listing_path, r#"{"plugins": [{"name": "p", "hooks": null, "hooks": {}}]}"#);
    fixture.assert_banner_contains("cannot be parsed");
}
