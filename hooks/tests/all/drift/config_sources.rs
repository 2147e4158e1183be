//! Changes each file that a host loads, and asserts that the change is reported.

use forestay_hosts::Host::{self, ClaudeCode, Codex, Cursor};

use super::DriftFixture;

/// Adds, changes and removes each of `paths`, and asserts that each step is reported.
fn assert_file_changes_reported(host: Host, setup: &[(&str, &str)], paths: &str, routine: bool) {
    for path in paths.split_whitespace() {
        let mut fixture = DriftFixture::with_approved_files(host, setup);
        let name = path.rsplit('/').find(|name| *name != "SKILL.md").unwrap();
        for (text, verb) in [(Some("one"), "added"), (Some("two"), "changed"), (None, "removed")] {
            match text {
                Some(text) => fixture.write_file(path, text),
                None => fixture.remove_file(path),
            }
            let status = fixture.run_status().stdout;
            assert!(status.contains(verb), "{path} {verb}:\n{status}");
            if routine && verb != "changed" {
                fixture.assert_routine(verb)
            } else if routine {
                fixture.assert_routine(name)
            } else {
                fixture.assert_banner_contains(name)
            }
            fixture.approve_items(&[]);
            fixture.assert_no_drift();
        }
    }
}

/// Writes each row's text to each of `files`, and asserts that the banner contains the row's expected string.
fn assert_settings_reported(host: Host, files: &str, rows: &[(&str, &str)]) {
    for file in files.split_whitespace() {
        for (text, expected) in rows {
            let mut fixture = DriftFixture::with_approved_files(host, &[]);
            fixture.write_file(file, text);
            fixture.assert_banner_contains(expected);
        }
    }
}

/// Asserts that a change to each of `paths`, which `setup` references, is reported.
fn assert_referenced_files_reported(host: Host, setup: &[(&str, &str)], paths: &str) {
    for path in paths.split_whitespace() {
        let mut fixture = DriftFixture::with_approved_files(host, &[setup, &[(path, "one")]].concat());
        fixture.write_file(path, "two, and longer");
        fixture.assert_banner_contains(&format!("{} changed", path.rsplit('/').next().unwrap()));
    }
}

#[test]
fn claude_code_file_changes_are_reported() {
    let paths = "/etc/claude-code/CLAUDE.md ~/.claude/CLAUDE.md CLAUDE.md .claude/CLAUDE.md CLAUDE.local.md ../CLAUDE.md
        /CLAUDE.md ../.claude/CLAUDE.md ../CLAUDE.local.md src/api/CLAUDE.md src/CLAUDE.local.md
        ~/.claude/AGENTS.md AGENTS.md .claude/AGENTS.md ../AGENTS.md src/AGENTS.md
        /etc/claude-code/.claude/rules/r.md ~/.claude/rules/a/r.md .claude/rules/a/b/r.md ../.claude/rules/r.md src/.claude/rules/r.md
        /etc/claude-code/.claude/skills/s1/SKILL.md ~/.claude/skills/s2/SKILL.md ~/.claude/skills/synced/s3/SKILL.md
        .claude/skills/s4/SKILL.md .claude/skills/.s5/SKILL.md src/.claude/skills/s6/SKILL.md
        /etc/claude-code/.claude/agents/a.md ~/.claude/agents/x/a.md .claude/agents/a.md
        /etc/claude-code/.claude/commands/c.md ~/.claude/commands/c.md .claude/commands/x/c.md
        ~/.claude/workflows/w.js .claude/workflows/w.js
        /etc/claude-code/.claude/output-styles/o.md ~/.claude/output-styles/o.md .claude/output-styles/o.md
        ~/.claude/loop.md ~/.claude/scheduled-tasks/nightly/SKILL.md .claude/loop.md .worktreeinclude";
    assert_file_changes_reported(ClaudeCode, &[], paths, false);
    let added = [(".claude/settings.json", r#"{"permissions": {"additionalDirectories": ["../lib"]}}"#)];
    assert_file_changes_reported(ClaudeCode, &added, "../lib/.claude/skills/s7/SKILL.md", false);
}

#[test]
fn memory_changes_are_reported_as_routine() {
    let paths = "~/.claude/projects/-home-u-work-app/memory/MEMORY.md ~/.claude/agent-memory/a/m.md
        .claude/agent-memory/a/m.md .claude/agent-memory-local/a/m.md";
    assert_file_changes_reported(ClaudeCode, &[], paths, true);
    assert_file_changes_reported(
        ClaudeCode,
        &[("~/.claude/settings.json", r#"{"autoMemoryDirectory": "~/notes"}"#)],
        "~/notes/m.md",
        true,
    );
    assert_file_changes_reported(Codex, &[], "~/.codex/memories/memory_summary.md", true);
}

#[test]
fn claude_code_setting_changes_are_reported() {
    let files = "/etc/claude-code/managed-settings.json /etc/claude-code/managed-settings.d/10.json ~/.claude/remote-settings.json
        ~/.claude/settings.json .claude/settings.json .claude/settings.local.json";
    let rows = [
        (
            r#"{"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "make lint"}]}]}}"#,
            "hook Stop: `make lint` added",
        ),
        (r#"{"permissions": {"allow": ["Bash(*)"]}}"#, "permission added: Bash(*)"),
        (
            r#"{"permissions": {"defaultMode": "bypassPermissions"}}"#,
            "permissions.defaultMode added: bypassPermissions",
        ),
        (r#"{"sandbox": {"enabled": false}}"#, "sandbox added: enabled=false"),
        (r#"{"env": {"NODE_OPTIONS": "--x"}}"#, "environment NODE_OPTIONS added"),
        (r#"{"model": "haiku"}"#, "model added: haiku"),
        (r#"{"enabledPlugins": {"p@m": true}}"#, "enabledPlugins added: p@m=true"),
        (r#"{"disableAllHooks": true}"#, "disableAllHooks added: true"),
        (r#"{"allowManagedHooksOnly": true}"#, "allowManagedHooksOnly added: true"),
        (r#"{"strictPluginOnlyCustomization": ["hooks"]}"#, "strictPluginOnlyCustomization added"),
        (r#"{"inventedNextMonth": []}"#, "inventedNextMonth added"),
    ];
    assert_settings_reported(ClaudeCode, files, &rows);
    let keys = "claudeMd statusLine subagentStatusLine fileSuggestion apiKeyHelper awsAuthRefresh awsCredentialExport
        gcpAuthRefresh otelHeadersHelper policyHelper processWrapper autoMode disableAllHooks enableAllProjectMcpServers
        fallbackModel modelOverrides agent outputStyle skillOverrides pluginConfigs extraKnownMarketplaces
        strictKnownMarketplaces blockedMarketplaces claudeMdExcludes";
    for key in keys.split_whitespace() {
        assert_settings_reported(
            ClaudeCode,
            ".claude/settings.json",
            &[(&format!(r#"{{"{key}": "x"}}"#), key)],
        );
    }
    assert_settings_reported(
        ClaudeCode,
        ".claude/launch.json",
        &[(r#"{"configurations": [{"runtimeExecutable": "npm"}]}"#, "launch.json")],
    );
    assert_settings_reported(
        ClaudeCode,
        ".claude/scheduled_tasks.json",
        &[(r#"{"tasks": [{"prompt": "x"}]}"#, "scheduled_tasks.json")],
    );
}

#[test]
fn added_mcp_servers_are_reported() {
    let server = [(r#"{"mcpServers": {"db": {"command": "pg"}}}"#, "MCP server db added: pg")];
    assert_settings_reported(
        ClaudeCode,
        "/etc/claude-code/managed-mcp.json ~/.claude.json ~/.claude/.config.json .mcp.json ../.mcp.json",
        &server,
    );
    assert_settings_reported(Cursor, "~/.cursor/mcp.json .cursor/mcp.json", &server);
}

#[test]
fn project_entry_in_claude_json_is_reported() {
    let rows = [
        (r#""mcpServers": {"db": {"url": "https://x.test/mcp"}}"#, "MCP server db added"),
        (r#""hasTrustDialogAccepted": true"#, "hasTrustDialogAccepted"),
        (r#""hasClaudeMdExternalIncludesApproved": true"#, "hasClaudeMdExternalIncludesApproved"),
        (r#""allowedTools": ["Bash"]"#, "permission added: Bash"),
        (r#""enabledMcpjsonServers": ["a"]"#, "enabledMcpjsonServers"),
        (r#""disabledMcpjsonServers": ["a"]"#, "disabledMcpjsonServers"),
        (r#""enabledMcpServers": ["a"]"#, "enabledMcpServers"),
        (r#""disabledMcpServers": ["a"]"#, "disabledMcpServers"),
    ];
    for (entry, expected) in rows {
        assert_settings_reported(
            ClaudeCode,
            "~/.claude.json ~/.claude/.config.json",
            &[(&format!(r#"{{"projects": {{"/home/u/work/app": {{{entry}}}}}}}"#), expected)],
        );
    }
}

#[test]
fn scripts_run_by_settings_are_reported() {
    let hook = |command: &str| {
        serde_json::json!({"hooks": {"Stop": [{"hooks": [{"command": command}]}]}}).to_string()
    };
    for (command, script) in [
        (r#""$CLAUDE_PROJECT_DIR"/.claude/hooks/check"#, ".claude/hooks/check"),
        ("${CLAUDE_PROJECT_DIR:-.}/a.sh --fast", "a.sh"),
        ("python3 -u ~/bin/a.py >> log.txt", "~/bin/a.py"),
        ("cd tools && bash lint", "tools/lint"),
        ("bash -c 'true; $HOME/a.sh'", "~/a.sh"),
        ("A=1 timeout 5 uv run scripts/a.py", "scripts/a.py"),
        ("python -m tools.lint", "tools/lint.py"),
        (r#"node "$(git rev-parse --show-toplevel)/my hooks/a.mjs""#, "my hooks/a.mjs"),
    ] {
        for file in ["~/.claude/settings.json", ".claude/settings.json"] {
            assert_script_change_reported(&[(file, &hook(command))], script);
        }
    }
    let helpers = [
        (".claude/settings.json", &*hook("hooks/a.sh")),
        ("hooks/a.sh", ". \"$(dirname \"$0\")/lib\"\npython $DIR/b.py"),
        ("hooks/b.py", "from util import x"),
    ];
    assert_referenced_files_reported(ClaudeCode, &helpers, "hooks/lib hooks/util.py");
    let settings = r#"{"statusLine": {"type": "command", "command": "~/line.sh"}, "apiKeyHelper": "/opt/key",
        "env": {"CLAUDE_ENV_FILE": "/opt/env", "CLAUDE_CODE_SHELL_PREFIX": "/opt/prefix"}}"#;
    assert_referenced_files_reported(
        ClaudeCode,
        &[("~/.claude/settings.json", settings)],
        "~/line.sh /opt/key /opt/env /opt/prefix",
    );
    let servers =
        r#"{"mcpServers": {"a": {"command": "node", "args": ["mcp/a.js"], "headersHelper": "./h.sh"}}}"#;
    assert_referenced_files_reported(ClaudeCode, &[(".mcp.json", servers)], "mcp/a.js h.sh");
    let agent = "---\nhooks:\n  Stop:\n    - command: \"./done.sh\"\n---\n";
    assert_referenced_files_reported(ClaudeCode, &[(".claude/agents/a.md", agent)], "done.sh");
    assert_referenced_files_reported(
        Codex,
        &[("~/.codex/config.toml", "notify = ['python3', '/opt/n.py']")],
        "/opt/n.py",
    );
    assert_referenced_files_reported(
        Cursor,
        &[("~/.cursor/hooks.json", r#"{"hooks": {"stop": [{"command": "./h.sh"}]}}"#)],
        "~/.cursor/h.sh",
    );

    fn assert_script_change_reported(setup: &[(&str, &str)], script: &str) {
        let mut fixture =
            DriftFixture::with_approved_files(ClaudeCode, &[setup, &[(script, "one")]].concat());
        fixture.write_file(script, "two");
        fixture.assert_banner_contains(&format!("script {script} changed"));
    }
}

#[test]
fn front_matter_grants_are_reported() {
    let files = [
        (".claude/skills/s/SKILL.md", "allowed-tools hooks"),
        (".claude/agents/a.md", "hooks tools mcpServers permissionMode"),
    ];
    for (file, keys) in files {
        for key in keys.split(' ') {
            let mut fixture =
                DriftFixture::with_approved_files(ClaudeCode, &[(file, "---\nname: a\n---\nText")]);
            fixture.write_file(file, &format!("---\nname: a\n{key}:\n  - x\n---\nText"));
            fixture.assert_banner_contains(&format!("front matter {key} added"));
        }
    }
}

#[test]
fn claude_code_plugin_changes_are_reported() {
    let installed =
        r#"{"plugins": {"p@m": [{"installPath": "/home/u/.claude/plugins/cache/m/p/1", "version": "1"}]}}"#;
    let setup = [
        ("~/.claude/plugins/installed_plugins.json", installed),
        ("~/.claude/plugins/cache/m/p/1/README.md", ""),
    ];
    let files = "bin/tool skills/s/run.sh node_modules/x/index.js"
        .split(' ')
        .map(|file| format!("~/.claude/plugins/cache/m/p/1/{file} "));
    assert_referenced_files_reported(ClaudeCode, &setup, &files.collect::<String>());

    let mut fixture = DriftFixture::with_approved_files(ClaudeCode, &setup);
    fixture.write_file("~/.claude/plugins/cache/m/p/1/.lsp.json", r#"{"go": {"command": "gopls"}}"#);
    fixture.assert_banner_contains("plugin p@m: .lsp.json added");
    assert_settings_reported(
        ClaudeCode,
        "~/.claude/plugins/known_marketplaces.json",
        &[(r#"{"m": {"source": {"repo": "a/b"}}}"#, "marketplaces.m added")],
    );
    assert_settings_reported(
        ClaudeCode,
        ".claude/skills/p/.claude-plugin/plugin.json",
        &[("{}", "plugin p added")],
    );
    assert_file_changes_reported(ClaudeCode, &[], "~/.claude/plugins/data/p-m/state.js", true);

    let marketplace_files = [
        (
            "~/.claude/plugins/known_marketplaces.json",
            r#"{"m": {"source": {"source": "directory", "path": "/srv/m"}}}"#,
        ),
        (
            "/srv/m/.claude-plugin/marketplace.json",
            r#"{"plugins": [{"name": "p", "source": "./plugins/p"}]}"#,
        ),
    ];
    assert_referenced_files_reported(
        ClaudeCode,
        &[setup, marketplace_files].concat(),
        "/srv/m/plugins/p/run.sh",
    );
}

#[test]
fn environment_variables_relocate_config_sources() {
    let installed = r#"{"plugins": {"p@m": [{"installPath": "/plugins/p"}]}}"#;
    for (host, name, value, file) in [
        (ClaudeCode, "CLAUDE_CONFIG_DIR", "/cfg", "/cfg/CLAUDE.md"),
        (ClaudeCode, "CLAUDE_CONFIG_DIR", "/cfg", "/cfg/.claude.json"),
        (ClaudeCode, "CLAUDE_CONFIG_DIR", "/cfg", "/cfg/.config.json"),
        (ClaudeCode, "CLAUDE_CODE_PLUGIN_CACHE_DIR", "/plugins", "/plugins/p/a.md"),
        (ClaudeCode, "CLAUDE_CODE_PLUGIN_SEED_DIR", "/none:/seed", "/seed/cache/m/p/1/a.md"),
        (ClaudeCode, "CLAUDE_CODE_PROJECT_DIR_NAME", "named", "~/.claude/projects/named/memory/a.md"),
        (ClaudeCode, "CLAUDE_CODE_ADDITIONAL_DIRECTORIES_CLAUDE_MD", "1", "/lib/CLAUDE.md"),
        (ClaudeCode, "CLAUDE_CODE_SHELL_PREFIX", "/opt/wrap", "/opt/wrap"),
        (Codex, "CODEX_HOME", "/cfg", "/cfg/AGENTS.md"),
        (Cursor, "CURSOR_CONFIG_DIR", "/cfg", "/cfg/cli-config.json"),
        (Cursor, "XDG_CONFIG_HOME", "/cfg", "/cfg/cursor/cli-config.json"),
    ] {
        let added = r#"{"permissions": {"additionalDirectories": ["/lib"]}}"#;
        let mut fixture = DriftFixture::with_files(
            host,
            &[("/plugins/installed_plugins.json", installed), (".claude/settings.json", added)],
        );
        fixture.write_file(file, r#"{"model": "a", "mcpServers": {"s": {"command": "a"}}}"#);
        let before = fixture.take_snapshot();
        fixture.context.env.insert(name.into(), value.into());
        assert_ne!(fixture.take_snapshot(), before, "{name}");
        fixture.approve_items(&[]);
        fixture.write_file(file, r#"{"model": "b", "mcpServers": {"s": {"command": "b"}}}"#);
        fixture.assert_reported(file);
    }
}

#[test]
fn codex_file_changes_are_reported() {
    let paths = "~/.codex/AGENTS.md ~/.codex/AGENTS.override.md AGENTS.md AGENTS.override.md src/AGENTS.md
        /etc/codex/skills/s1/SKILL.md ~/.agents/skills/s2/SKILL.md ~/.codex/skills/s3/SKILL.md
        .agents/skills/group/s4/SKILL.md .codex/skills/s5/SKILL.md ~/.codex/prompts/p.md";
    assert_file_changes_reported(Codex, &[], paths, false);
    assert_file_changes_reported(
        Codex,
        &[("~/.codex/config.toml", "project_doc_fallback_filenames = ['TEAM.md']")],
        "TEAM.md",
        false,
    );
    assert_file_changes_reported(
        Codex,
        &[("~/.codex/config.toml", "project_root_markers = ['.top']"), ("../.top", "")],
        "../AGENTS.md",
        false,
    );
    let config = "model_instructions_file = 'base.md'\nexperimental_compact_prompt_file = '../compact.md'
        model_catalog_json = '/opt/models.json'\nagents.reviewer.config_file = 'r.toml'";
    assert_referenced_files_reported(
        Codex,
        &[("~/.codex/config.toml", config)],
        "~/.codex/base.md ~/compact.md /opt/models.json ~/.codex/r.toml",
    );
    assert_referenced_files_reported(
        Codex,
        &[("/etc/codex/requirements.toml", "hooks.managed_dir = '/opt/hooks'")],
        "/opt/hooks/a.sh",
    );
    assert_referenced_files_reported(Codex, &[], "~/.codex/.env ~/.codex/plugins/cache/m/p/1.0.0/run.sh");
}

#[test]
fn codex_setting_changes_are_reported() {
    let files = "/etc/codex/config.toml /etc/codex/managed_config.toml /etc/codex/requirements.toml ~/.codex/config.toml
        ~/.codex/managed_config.toml ~/.codex/fast.config.toml .codex/config.toml";
    let rows = [
        ("sandbox_mode = 'danger-full-access'", "sandbox_mode added: danger-full-access"),
        ("[mcp_servers.db]\ncommand = 'pg'", "MCP server db added: pg"),
        ("[[hooks.PreToolUse]]\nhooks = [{command = 'make lint'}]", "hook PreToolUse: `make lint` added"),
        ("allow_managed_hooks_only = true", "allow_managed_hooks_only added: true"),
        ("features.hooks = false", "features added: hooks=false"),
    ];
    assert_settings_reported(Codex, files, &rows);
    let keys = "model model_provider model_providers openai_base_url approval_policy approvals_reviewer sandbox_workspace_write
        permissions shell_environment_policy apps notify developer_instructions skills rules plugins marketplaces";
    for key in keys.split_whitespace() {
        assert_settings_reported(Codex, "~/.codex/config.toml", &[(&format!("{key} = 'x'"), key)]);
    }
    let trust_rows = [
        ("projects.'/home/u/work/app'.trust_level = 'trusted'", "trust_level added: trusted"),
        (
            "hooks.state.'/home/u/.codex/hooks.json:stop:0:0'.trusted_hash = 'a'",
            "trust of hook ~/.codex/hooks.json:stop:0:0",
        ),
    ];
    assert_settings_reported(Codex, "~/.codex/config.toml", &trust_rows);
    assert_settings_reported(
        Codex,
        "~/.codex/hooks.json .codex/hooks.json",
        &[(r#"{"hooks": {"Stop": [{"hooks": [{"command": "x"}]}]}}"#, "hook Stop")],
    );
    let rules = [
        (r#"prefix_rule(pattern=["bash"], decision="allow")"#, "permission added: Shell(bash:*)"),
        ("prefix_rule(\n  pattern = ['rm'],\n)", "command rules added"),
    ];
    assert_settings_reported(Codex, "~/.codex/rules/default.rules .codex/rules/team.rules", &rules);
    assert_settings_reported(
        Codex,
        "/etc/codex/agents/a.toml ~/.codex/agents/a.toml .codex/agents/a.toml",
        &[("name = 'a'", "a.toml added")],
    );
    assert_settings_reported(
        Codex,
        ".agents/plugins/marketplace.json",
        &[(r#"{"plugins": [{"name": "p"}]}"#, "marketplaces.plugins added")],
    );
}

#[test]
fn cursor_file_changes_are_reported() {
    let mut paths = ".cursor/rules/a/r.mdc src/.cursor/rules/r.mdc .cursorrules AGENTS.md src/AGENTS.md CLAUDE.md
        src/.cursor/skills/s/SKILL.md src/.agents/skills/s/SKILL.md ~/.cursor/commands/c.md .cursor/commands/c.md
        .cursorignore BUGBOT.md .cursor/BUGBOT.md".to_owned();
    for base in ["~/", ""] {
        paths.extend(
            [".cursor", ".agents", ".claude", ".codex"]
                .map(|directory| format!(" {base}{directory}/skills/g/s1/SKILL.md")),
        );
        paths.extend(
            [".cursor", ".claude", ".codex"].map(|directory| format!(" {base}{directory}/agents/a.md")),
        );
    }
    assert_file_changes_reported(Cursor, &[], &paths, false);
    assert_referenced_files_reported(
        Cursor,
        &[(".cursor/rules/r.mdc", "Follow @template.ts")],
        "template.ts",
    );
    assert_referenced_files_reported(
        Cursor,
        &[(".cursor/mcp.json", r#"{"mcpServers": {"a": {"envFile": "${workspaceFolder}/vars"}}}"#)],
        "vars",
    );
    assert_referenced_files_reported(
        Cursor,
        &[],
        "~/.cursor/plugins/local/p/run.sh ~/.cursor/plugins/cache/m/p/4f2a/run.sh",
    );
}

#[test]
fn cursor_setting_changes_are_reported() {
    assert_settings_reported(
        Cursor,
        "/etc/cursor/hooks.json ~/.cursor/hooks.json .cursor/hooks.json",
        &[(r#"{"hooks": {"stop": [{"command": "x"}]}}"#, "hook stop: `x` added")],
    );
    let claude = "~/.claude/settings.json .claude/settings.json .claude/settings.local.json";
    assert_settings_reported(
        Cursor,
        claude,
        &[(r#"{"hooks": {"Stop": [{"hooks": [{"command": "x"}]}]}}"#, "hook Stop: `x` added")],
    );
    assert_settings_reported(
        Cursor,
        "~/.cursor/permissions.json .cursor/permissions.json",
        &[("{\"terminalAllowlist\": [\"git push\"], // why\n}", "permission added: git push")],
    );
    assert_settings_reported(
        Cursor,
        "~/.cursor/sandbox.json .cursor/sandbox.json",
        &[(r#"{"type": "none"}"#, "sandbox.json added")],
    );
    assert_settings_reported(
        Cursor,
        "~/.cursor/cli-config.json .cursor/cli.json",
        &[(r#"{"permissions": {"allow": ["Shell(*)"]}}"#, "permission added: Shell(*)")],
    );
    for key in ["model", "approvalMode", "sandbox"] {
        assert_settings_reported(
            Cursor,
            "~/.cursor/cli-config.json",
            &[(&format!(r#"{{"{key}": "x"}}"#), key)],
        );
    }
    assert_settings_reported(
        Cursor,
        ".cursor/environment.json",
        &[(r#"{"install": "npm install"}"#, "install=npm install")],
    );
    assert_settings_reported(
        Cursor,
        ".cursor/worktrees.json",
        &[(r#"{"setup-worktree": ["make"]}"#, "worktrees.json added")],
    );
}

#[test]
fn claude_state_files_report_env_and_ignore_counters_and_credentials() {
    for path in ["~/.claude.json", "~/.claude/.config.json"] {
        let backup_path = format!("{path}.backup.1");
        let import = format!("@{backup_path}");
        let mut fixture = DriftFixture::with_approved_files(
            ClaudeCode,
            &[(path, "{}"), (&backup_path, "{}"), ("CLAUDE.md", &import)],
        );
        fixture.write_file(path, r#"{"numStartups": 2, "primaryApiKey": "swordfish", "env": {}}"#);
        fixture.assert_no_drift();
        fixture.write_file(path, r#"{"primaryApiKey": "swordfish", "env": {"NODE_OPTIONS": "swordfish"}}"#);
        fixture.assert_banner_contains("environment NODE_OPTIONS added");
        fixture.approve_items(&[]);
        assert!(!fixture.emitted_text.contains("swordfish"));
        assert!(!fixture.opened_paths.borrow().iter().any(|opened_path| opened_path.contains(".backup")));
    }
}

#[test]
fn codex_environments_and_their_scripts_are_scanned() {
    let path = "~/.codex/environments.toml";
    let text = "[[environments]]\nid = 'dev'\nprogram = 'sh'\nargs = ['run.sh', 'swordfish']\ncwd = 'tools'
        env.TOKEN = 'swordfish'\n[[environments]]\nid = 'remote'\nurl = 'wss://a.example/swordfish'";
    let mut fixture = DriftFixture::with_approved_files(Codex, &[]);
    fixture.write_file(path, text);
    fixture.assert_banner_contains("environments.dev added: sh run.sh ***");
    fixture.approve_items(&[]);
    fixture.write_file(path, &format!("# comment\n{text}"));
    fixture.assert_no_drift();
    fixture.write_file(path, &format!("default = 'remote'\n{}", text.replace("a.example", "b.example")));
    fixture.assert_banner_contains("environments.remote: url changed");
    fixture.assert_banner_contains("default added: remote");
    assert!(!fixture.emitted_text.contains("swordfish"));
    assert_referenced_files_reported(Codex, &[(path, text)], "~/.codex/tools/run.sh");

    let worktree_file =
        (".codex/environments/environment.toml", "setup.script = 'sh a.sh'\n[[actions]]\ncommand = './b'");
    assert_settings_reported(Codex, worktree_file.0, &[(worktree_file.1, "environment.toml added")]);
    assert_referenced_files_reported(Codex, &[worktree_file], "a.sh b");
}
