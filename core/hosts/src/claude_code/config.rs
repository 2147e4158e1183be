//! The files that Claude Code loads.

use super::settings::{SCHEDULE, SETTINGS};
use crate::config::BaseDirectory::{
    Config, Everywhere, Managed, Nested, Root, RootToStart, StartAndAncestors,
};
use crate::config::ScanMode::{DirectoryTree, File, MatchedDirectory};
use crate::config::schema::{COMMANDS, SERVERS};
use crate::config::sources::{IMPORT_SCAN_MODE, define_settings_source, define_source};
use crate::config::{
    AgentrustBaseline, ComputedSource, ConfigSource, ConfigSpec, HookPolicyFormat, ItemKind, Scope,
};

/// Other hosts accept a plugin with this manifest too.
pub const PLUGIN_MANIFEST_PATH: &str = ".claude-plugin/plugin.json";
pub const MARKETPLACE_PATH: &str = ".claude-plugin/marketplace.json";

pub const CONFIG: ConfigSpec = ConfigSpec {
    sources: SOURCES,
    computed_settings: &[ComputedSource::ClaudeState],
    computed_content: &[ComputedSource::ClaudeContent],
    unscanned_sources: &["account connectors", "policy set by macOS profile or Windows registry"],
    project_markers: &["CLAUDE.md", ".mcp.json"],
    home_files: &[".claude.json"],
    private_directories: &[
        "/.claude/backups/",
        "/.claude/file-history/",
        "/.claude/paste-cache/",
        "/.claude/session-env/",
        "/.claude/shell-snapshots/",
    ],
    is_private_file: Some(is_state_copy_or_transcript),
    deleted_skills_directory: Some("skills/.trash"),
    bundled_skills_directory: None,
    plugin_manifests: &[PLUGIN_MANIFEST_PATH],
    hook_policy: Some(HookPolicyFormat::LayeredSettings),
    agentrust_baseline: Some(AgentrustBaseline::PerUser(".claude/agentrust/baseline.json")),
    requires_strict_json: true,
    runs_hooks_in_config_directory: false,
    loads_ancestors_outside_repository: true,
    prefers_claude_md: true,
    resolves_imports_from_root: false,
    runs_inline_commands: true,
    loads_plugin_description: false,
    loads_marketplace_entries: true,
};

static SOURCES: &[ConfigSource] = &[
    define_settings_source(&[Managed], "managed-settings.json", &SETTINGS),
    define_settings_source(&[Managed], "managed-settings.d/*.json", &SETTINGS),
    define_settings_source(&[Managed], "managed-mcp.json", &SERVERS),
    define_settings_source(&[Config], "settings.json", &SETTINGS),
    define_settings_source(&[RootToStart], ".claude/settings.json", &SETTINGS),
    define_settings_source(&[RootToStart], ".claude/settings.local.json", &SETTINGS),
    define_settings_source(&[StartAndAncestors], ".mcp.json", &SERVERS),
    define_settings_source(&[RootToStart], ".claude/launch.json", &COMMANDS),
    define_settings_source(&[RootToStart], ".claude/scheduled_tasks.json", &SCHEDULE),
    define_source(&[Managed, Config, Everywhere], "CLAUDE.md", ItemKind::Instructions, IMPORT_SCAN_MODE),
    define_source(&[Everywhere], ".claude/CLAUDE.md", ItemKind::Instructions, IMPORT_SCAN_MODE),
    define_source(&[Everywhere], "CLAUDE.local.md", ItemKind::Instructions, IMPORT_SCAN_MODE),
    define_source(&[Config, Everywhere], "AGENTS.md", ItemKind::Instructions, IMPORT_SCAN_MODE),
    define_source(&[Everywhere], ".claude/AGENTS.md", ItemKind::Instructions, IMPORT_SCAN_MODE),
    define_source(&[Config], "rules/**/*.md", ItemKind::Rule, IMPORT_SCAN_MODE),
    define_source(&[Managed, Everywhere], ".claude/rules/**/*.md", ItemKind::Rule, IMPORT_SCAN_MODE),
    define_source(&[Config], "agent-memory", ItemKind::Memory, DirectoryTree),
    define_source(&[RootToStart], ".claude/agent-memory", ItemKind::Memory, DirectoryTree),
    define_source(&[RootToStart], ".claude/agent-memory-local", ItemKind::Memory, DirectoryTree),
    define_source(&[Config], "skills/*/SKILL.md", ItemKind::Skill, MatchedDirectory),
    define_source(&[Config], "skills/synced/**/SKILL.md", ItemKind::Skill, MatchedDirectory),
    define_source(&[Managed, Nested], ".claude/skills/*/SKILL.md", ItemKind::Skill, MatchedDirectory),
    define_source(&[Config], "skills/*/.claude-plugin/plugin.json", ItemKind::Plugin, MatchedDirectory),
    define_source(
        &[Nested],
        ".claude/skills/*/.claude-plugin/plugin.json",
        ItemKind::Plugin,
        MatchedDirectory,
    ),
    define_source(&[Config], "agents/**/*.md", ItemKind::Subagent, File),
    define_source(&[Managed, RootToStart], ".claude/agents/**/*.md", ItemKind::Subagent, File),
    define_source(&[Config], "commands/**/*.md", ItemKind::Command, File),
    define_source(&[Managed, RootToStart], ".claude/commands/**/*.md", ItemKind::Command, File),
    define_source(&[Config], "workflows/*.js", ItemKind::Workflow, File),
    define_source(&[RootToStart], ".claude/workflows/*.js", ItemKind::Workflow, File),
    define_source(&[Config], "output-styles/**/*.md", ItemKind::OutputStyle, File),
    define_source(&[Managed, RootToStart], ".claude/output-styles/**/*.md", ItemKind::OutputStyle, File),
    define_source(&[Config], "loop.md", ItemKind::Schedule, File),
    define_source(&[Config], "scheduled-tasks/*/SKILL.md", ItemKind::Schedule, MatchedDirectory),
    define_source(&[RootToStart], ".claude/loop.md", ItemKind::Schedule, File),
    define_source(&[Root], ".worktreeinclude", ItemKind::Setting, File),
    ConfigSource {
        scope: Some(Scope::Managed),
        ..define_settings_source(&[Config], "remote-settings.json", &SETTINGS)
    },
];

fn is_state_copy_or_transcript(name: &str, path: &str) -> bool {
    let is_copy_suffix =
        |suffix: &str| ["backup", "corrupted", "tmp"].iter().any(|known| suffix.starts_with(known));
    name.starts_with(".claude.json.")
        || name.strip_prefix(".config.json.").is_some_and(is_copy_suffix)
        || (name.ends_with(".jsonl") && (path.contains("/projects/-") || path.contains("/.claude/projects/")))
}
