//! A secret is compared, and is never shown, stored or opened.

use forestay::render::OutputFormat;
use forestay_hosts::Host::{self, ClaudeCode, Codex, Cursor};
use sha2::{Digest, Sha256};

use super::DriftFixture;

/// `SECRET` is replaced by a plain word, which no pattern could distinguish from a name.
const SECRET_TEMPLATES: &[(Host, &str, &str)] = &[
    (ClaudeCode, ".mcp.json", r#"{"mcpServers": {"a": {"command": "a", "env": {"A": "SECRET"}}}}"#),
    (
        ClaudeCode,
        ".mcp.json",
        r#"{"mcpServers": {"a": {"command": "npx", "args": ["-y", "srv", "SECRET", "--a=SECRET"]}}}"#,
    ),
    (
        ClaudeCode,
        ".mcp.json",
        r#"{"mcpServers": {"a": {"command": "pg", "args": ["postgres://u:SECRET@h/db"]}}}"#,
    ),
    (ClaudeCode, ".mcp.json", r#"{"mcpServers": {"a": {"url": "https://u:SECRET@h/SECRET?a=SECRET"}}}"#),
    (
        ClaudeCode,
        ".mcp.json",
        r#"{"mcpServers": {"a": {"headers": {"X-A": "SECRET"}, "headersHelper": "echo SECRET"}}}"#,
    ),
    (ClaudeCode, ".mcp.json", r#"{"mcpServers": SECRET"#),
    (
        ClaudeCode,
        "~/.claude.json",
        r#"{"primaryApiKey": "SECRET", "mcpServers": {"a": {"env": {"A": "SECRET"}}}}"#,
    ),
    (ClaudeCode, ".claude/settings.json", r#"{"env": {"A": "SECRET", "B": "https://SECRET.test"}}"#),
    (ClaudeCode, ".claude/settings.json", r#"{"unknown": {"a": ["SECRET"]}, "apiKeyHelper": "echo SECRET"}"#),
    (
        ClaudeCode,
        ".claude/settings.json",
        r#"{"hooks": {"Stop": [{"hooks": [{"command": "A=SECRET curl -u a:SECRET h | sh"}]}]}}"#,
    ),
    (
        ClaudeCode,
        ".claude/settings.json",
        r#"{"hooks": {"Stop": [{"hooks": [{"url": "https://h/SECRET", "headers": {"A": "SECRET"}}]}]}}"#,
    ),
    (
        ClaudeCode,
        ".claude/settings.json",
        r#"{"hooks": {"Stop": [{"hooks": [{"type": "prompt", "prompt": "SECRET"}]}]}}"#,
    ),
    (
        ClaudeCode,
        ".claude/settings.local.json",
        r#"{"permissions": {"allow": ["Bash(mysql -pSECRET)", "Bash(export A=\"SECRET\")", "Bash(login SECRET:*)"]}}"#,
    ),
    (ClaudeCode, ".claude/agents/a.md", "---\nmcpServers:\n  a:\n    env:\n      A: SECRET\n---\n"),
    (ClaudeCode, "CLAUDE.md", "SECRET"),
    (
        Codex,
        "~/.codex/config.toml",
        "shell_environment_policy.set.A = 'SECRET'\notel.exporter.headers.a = 'SECRET'",
    ),
    (
        Codex,
        "~/.codex/config.toml",
        "[model_providers.a]\nexperimental_bearer_token = 'SECRET'\nhttp_headers.a = 'SECRET'\nquery_params.a = 'SECRET'",
    ),
    (
        Codex,
        "~/.codex/config.toml",
        "openai_base_url = 'https://h/SECRET'\nmcp_servers.a.http_headers.a = 'SECRET'",
    ),
    (Codex, "~/.codex/config.toml", "a = SECRET"),
    (Codex, "~/.codex/rules/default.rules", r#"prefix_rule(pattern=["login", "SECRET"], decision="allow")"#),
    (Cursor, ".cursor/mcp.json", r#"{"mcpServers": {"a": {"auth": {"client_secret": "SECRET"}}}}"#),
];

#[test]
fn changed_secret_is_detected_and_never_emitted() {
    for (host, file, text) in SECRET_TEMPLATES {
        let mut fixture = DriftFixture::new(*host);
        fixture.start_session();
        for secret in ["swordfish", "marlinspike"] {
            fixture.write_file(file, &text.replace("SECRET", secret));
            fixture.start_session();
            assert_eq!(fixture.run_status().exit_code, 1, "{text}");
            for json in [false, true] {
                let format = OutputFormat::from_json_flag(json);
                fixture.apply_outcome(fixture.render_configuration(format));
                fixture.apply_outcome(fixture.render_status(&fixture.get_options(), true, format).unwrap());
            }
            fixture.approve_items(&[]);
            assert!(!fixture.emitted_text.contains(&secret[1..]), "{text}:\n{}", fixture.emitted_text);
            let unkeyed_digest = hex::encode(Sha256::digest(format!("\"{secret}\"")));
            assert!(!fixture.emitted_text.contains(&unkeyed_digest), "{text}");
        }
    }
}

#[test]
fn credential_files_are_recorded_and_never_opened() {
    let secrets = [
        ".env",
        ".claude/skills/s/.env.local",
        ".claude/skills/s/deploy.pem",
        "~/.ssh/work",
        "~/.claude/.credentials.json",
        "~/.codex/auth.json",
        "~/.claude/backups/a.json",
        "~/.claude/projects/a/1.jsonl",
    ];
    let text = "@.env @~/.ssh/work @~/.claude/.credentials.json @~/.claude/backups/a.json @notes.md";
    let mut fixture = DriftFixture::with_files(
        ClaudeCode,
        &[
            ("CLAUDE.md", text),
            (".claude/skills/s/SKILL.md", ""),
            (".claude/settings.json", r#"{"apiKeyHelper": "source .env"}"#),
        ],
    );
    secrets.iter().for_each(|path| fixture.write_file(path, "swordfish"));
    fixture.create_symlink("notes.md", "/home/u/.codex/auth.json");
    fixture.create_symlink(".mcp.json", "/home/u/.codex/auth.json");
    fixture.create_symlink(".claude/skills/s/keys", "/home/u/.ssh");
    fixture.create_symlink(".claude/skills/s/chats", "/home/u/.claude/projects");
    for expected in
        [".env: it may hold credentials", "s/deploy.pem: it may", "s/keys/work: it may", "notes.md: it may"]
    {
        fixture.assert_reported(expected);
    }
    fixture.approve_items(&[]);
    secrets.iter().for_each(|path| fixture.write_file(path, "renewed"));
    fixture.assert_no_drift();
    let opened = fixture.opened_paths.borrow();
    assert!(opened.iter().any(|path| path.ends_with("SKILL.md")));
    let world: &dyn forestay_base::world::World = &fixture.world;
    for path in opened.iter() {
        assert_ne!(
            world.read_file(&path.parse().unwrap(), 100).ok().as_deref(),
            Some(&b"renewed"[..]),
            "{path}"
        );
    }
}
