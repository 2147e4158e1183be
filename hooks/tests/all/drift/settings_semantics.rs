//! Which edits to a setting are semantic changes.

use forestay_hosts::Host::{self, ClaudeCode, Codex, Cursor};

use super::DriftFixture;

const SETTINGS: &str = ".claude/settings.json";
const RULES: &str = "~/.codex/rules/mine.rules";

fn edit_after_approval(host: Host, file: &str, before: &str, after: &str) -> DriftFixture {
    let mut fixture = DriftFixture::with_approved_files(host, &[(file, before)]);
    fixture.write_file(file, after);
    fixture
}

#[test]
fn removing_empty_allowlist_is_reported() {
    for (host, file, text, expected) in [
        (ClaudeCode, SETTINGS, r#"{"availableModels": []}"#, "availableModels removed: []"),
        (ClaudeCode, "/etc/claude-code/managed-mcp.json", r#"{"mcpServers": {}}"#, "mcpServers removed: {}"),
        (Codex, "/etc/codex/requirements.toml", "[mcp_servers]", "mcp_servers removed: {}"),
        (
            Cursor,
            "~/.cursor/permissions.json",
            r#"{"terminalAllowlist": []}"#,
            "terminalAllowlist removed: []",
        ),
        (Cursor, ".cursor/permissions.json", r#"{"mcpAllowlist": []}"#, "mcpAllowlist removed: []"),
    ] {
        edit_after_approval(host, file, text, "").assert_banner_contains(expected);
    }
    edit_after_approval(ClaudeCode, ".mcp.json", r#"{"mcpServers": {}}"#, "").assert_no_drift();
}

#[test]
fn both_wildcard_syntaxes_are_equivalent() {
    let make_settings =
        |list: &str, rule: &str| serde_json::json!({"permissions": {list: [rule]}}).to_string();
    let change = |old: String, new: String| edit_after_approval(ClaudeCode, SETTINGS, &old, &new);
    change(make_settings("allow", "Bash(npm test:*)"), make_settings("allow", "Bash(npm test *)"))
        .assert_no_drift();
    change(make_settings("deny", "Bash(cat a *)"), make_settings("deny", "Bash(cat a:*)")).assert_no_drift();
    change(make_settings("allow", "Bash(cat a:*)"), make_settings("allow", "Bash(cat b *)"))
        .assert_banner_contains("permission");
    change(make_settings("allow", "Bash(ls:*)"), make_settings("allow", "Bash(ls*)"))
        .assert_banner_contains("widened");
    change(make_settings("deny", "Bash(ls:*)"), make_settings("allow", "Bash(ls *)"))
        .assert_banner_contains("deny rule Bash(ls:*) removed");
}

#[test]
fn codex_rules_comparison_ignores_formatting() {
    let before =
        "prefix_rule(pattern=[\"rm\", \"#a b\"], decision=\"forbidden\")\nfor x in y:\n  f(x, 'a\\' #')\n";
    let reformatted = "# mine\nprefix_rule(\n  pattern = [\"rm\", \"#a b\",], # why\n  decision = \"forbidden\",\n)\n\n\
                    for x  in y:\n  f( x,'a\\' #' )";
    edit_after_approval(Codex, RULES, before, reformatted).assert_no_drift();
    for (old, new, expected) in [
        ("forbidden", "prompt", "permission widened: deny rule Shell(rm ***:*) removed"),
        ("#a b", "#ab", "permission changed in a masked value"),
        ("  f(", "f(", "command rules changed"),
        (" #')", " #b')", "command rules changed"),
    ] {
        edit_after_approval(Codex, RULES, before, &before.replace(old, new)).assert_banner_contains(expected);
    }
    edit_after_approval(Codex, RULES, r##"f("""a"#b""")"##, r##"f("""a"#c""")"##)
        .assert_banner_contains("command rules changed");
}

#[test]
fn hook_option_changes_are_reported() {
    let make_settings =
        |options: &str| format!(r#"{{"hooks": {{"Stop": [{{"hooks": [{{"command": "a"{options}}}]}}]}}}}"#);
    edit_after_approval(ClaudeCode, SETTINGS, &make_settings(""), &make_settings(r#", "async": true"#))
        .assert_banner_contains("`a` (async) added");
    edit_after_approval(ClaudeCode, SETTINGS, &make_settings(""), &make_settings(r#", "timeout": 1"#))
        .assert_banner_contains("`a` changed in a masked value or an option");
}

#[test]
fn allowlist_order_is_ignored() {
    let tools = |list: &str| format!("mcp_servers.db = {{command = 'x', enabled_tools = [{list}]}}");
    let codex = |list| edit_after_approval(Codex, "~/.codex/config.toml", &tools("'a', 'b'"), &tools(list));
    codex("'b', 'a'").assert_no_drift();
    codex("'b', 'c'").assert_banner_contains("MCP server db: enabled_tools changed");
    let servers = |[a, b]: [&str; 2]| {
        serde_json::json!({"allowedMcpServers": [{"serverName": a}, {"serverName": b}]}).to_string()
    };
    let claude = |names| edit_after_approval(ClaudeCode, SETTINGS, &servers(["a", "b"]), &servers(names));
    claude(["b", "a"]).assert_no_drift();
    claude(["b", "b"]).assert_banner_contains("setting allowedMcpServers changed");
}
