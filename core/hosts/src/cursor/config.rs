//! The files that Cursor loads.

use crate::claude_code::PLUGIN_MANIFEST_PATH;
use crate::config::BaseDirectory::{Config, Home, Managed, Nested, Root, RootToStart};
use crate::config::ScanMode::{File, MatchedDirectory};
use crate::config::SettingRole::{Displayed, Ignored, Masked, Permissions, Rules};
use crate::config::schema::{COMMANDS, HOOKS, HOOKS_ONLY, SERVERS, SINGLE_ITEM};
use crate::config::sources::{define_settings_source, define_source};
use crate::config::{
    AgentrustBaseline, ComputedSource, ConfigSource, ConfigSpec, ItemKind, ScanMode, SettingsSchema,
    VersionOrder,
};

pub const CONFIG: ConfigSpec = ConfigSpec {
    sources: SOURCES,
    computed_settings: &[ComputedSource::XdgSettings {
        directory_variable: "CURSOR_CONFIG_DIR",
        xdg_name: "cursor",
        file_name: "cli-config.json",
        schema: &CLI_SETTINGS,
    }],
    computed_content: &[ComputedSource::PluginCache("plugins/cache", VersionOrder::ModificationTime)],
    unscanned_sources: &[
        "account and dashboard rules and policy",
        "plugins that a workspaceOpen hook returns",
    ],
    project_markers: &[],
    home_files: &[],
    private_directories: &[],
    is_private_file: None,
    deleted_skills_directory: None,
    bundled_skills_directory: None,
    plugin_manifests: &[".cursor-plugin/plugin.json", PLUGIN_MANIFEST_PATH],
    hook_policy: None,
    agentrust_baseline: Some(AgentrustBaseline::Committed(".agentrust/cursor-baseline.json")),
    requires_strict_json: false,
    runs_hooks_in_config_directory: true,
    loads_ancestors_outside_repository: false,
    prefers_claude_md: false,
    resolves_imports_from_root: true,
    runs_inline_commands: false,
    loads_plugin_description: true,
    loads_marketplace_entries: false,
};

static SOURCES: &[ConfigSource] = &[
    define_settings_source(&[Managed, Config], "hooks.json", &HOOKS),
    define_settings_source(&[Root], ".cursor/hooks.json", &HOOKS),
    define_settings_source(&[Home, Root], ".claude/settings.json", &HOOKS_ONLY),
    define_settings_source(&[Root], ".claude/settings.local.json", &HOOKS_ONLY),
    define_settings_source(&[Config], "mcp.json", &SERVERS),
    define_settings_source(&[RootToStart], ".cursor/mcp.json", &SERVERS),
    define_settings_source(&[Config], "permissions.json", &PERMISSIONS),
    define_settings_source(&[RootToStart], ".cursor/permissions.json", &PERMISSIONS),
    define_settings_source(&[RootToStart], ".cursor/cli.json", &CLI_SETTINGS),
    define_source(&[Config], "sandbox.json", ItemKind::Grant, ScanMode::Settings(&SINGLE_ITEM)),
    define_source(&[RootToStart], ".cursor/sandbox.json", ItemKind::Grant, ScanMode::Settings(&SINGLE_ITEM)),
    define_settings_source(&[Root], ".cursor/environment.json", &COMMANDS),
    define_settings_source(&[Root], ".cursor/worktrees.json", &COMMANDS),
    define_source(&[RootToStart], ".cursorignore", ItemKind::Grant, File),
    define_source(&[Nested], ".cursor/rules/**/*.mdc", ItemKind::Rule, ScanMode::WithImports(1)),
    define_source(&[Root], ".cursorrules", ItemKind::Rule, File),
    define_source(&[Nested], "AGENTS.md", ItemKind::Instructions, File),
    define_source(&[Root], "CLAUDE.md", ItemKind::Instructions, File),
    define_source(&[Root], "BUGBOT.md", ItemKind::Instructions, File),
    define_source(&[Nested], ".cursor/BUGBOT.md", ItemKind::Instructions, File),
    define_source(&[Home, Nested], ".cursor/skills/**/SKILL.md", ItemKind::Skill, MatchedDirectory),
    define_source(&[Home, Nested], ".agents/skills/**/SKILL.md", ItemKind::Skill, MatchedDirectory),
    define_source(&[Home, RootToStart], ".claude/skills/**/SKILL.md", ItemKind::Skill, MatchedDirectory),
    define_source(&[Home, RootToStart], ".codex/skills/**/SKILL.md", ItemKind::Skill, MatchedDirectory),
    define_source(&[Home, RootToStart], ".cursor/agents/**/*.md", ItemKind::Subagent, File),
    define_source(&[Home, RootToStart], ".claude/agents/**/*.md", ItemKind::Subagent, File),
    define_source(&[Home, RootToStart], ".codex/agents/**/*.md", ItemKind::Subagent, File),
    define_source(
        &[Home, RootToStart],
        ".codex/agents/**/*.toml",
        ItemKind::Subagent,
        ScanMode::Settings(&SINGLE_ITEM),
    ),
    define_source(&[Home, RootToStart], ".cursor/commands/**/*.md", ItemKind::Command, File),
    define_source(&[Config], "plugins/local/*", ItemKind::Plugin, MatchedDirectory),
];

static CLI_SETTINGS: SettingsSchema = SettingsSchema::from_roles(
    &[
        (Permissions, "permissions"),
        (Displayed(ItemKind::Model), "model"),
        (Displayed(ItemKind::Grant), "approvalMode sandbox"),
    ],
    Ignored,
);

static PERMISSIONS: SettingsSchema = SettingsSchema::from_roles(
    &[(Rules("allow"), "mcpAllowlist terminalAllowlist")],
    Masked(ItemKind::Grant),
);
