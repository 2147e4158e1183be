//! The files that Codex loads.

use serde_json::{Map, Value};

use crate::claude_code::PLUGIN_MANIFEST_PATH;
use crate::config::BaseDirectory::{Config, Home, Managed, Nested, Root, RootToStart};
use crate::config::ScanMode::{DirectoryTree, ExistenceOnly, File, FirstInDirectory, MatchedDirectory};
use crate::config::SettingRole::{
    Displayed, ExecutionEnvironments, FileReference, Hooks, Ignored, Masked, Projects, Servers,
};
use crate::config::schema::{HOOKS, MARKETPLACES, RoleTable, SINGLE_ITEM, iter_strings};
use crate::config::sources::{define_settings_source, define_source};
use crate::config::{
    AgentrustBaseline, ComputedSource, ConfigSource, ConfigSpec, DiscoverySettings, HookPolicyFormat,
    ItemKind, ScanMode, ScanRevision, Scope, SettingsSchema, SettingsStructure, VersionOrder,
};

pub const CONFIG: ConfigSpec = ConfigSpec {
    sources: SOURCES,
    computed_settings: &[],
    computed_content: &[ComputedSource::PluginCache("plugins/cache", VersionOrder::VersionNumber)],
    unscanned_sources: &["account connectors", "policy set by macOS profile or from the cloud"],
    project_markers: &[],
    home_files: &[],
    private_directories: &["/.codex/sessions/", "/.codex/shell_snapshots/"],
    is_private_file: Some(|name, path| name.ends_with(".jsonl") && path.contains("/sessions/")),
    deleted_skills_directory: None,
    bundled_skills_directory: Some("skills/.system"),
    plugin_manifests: &[".codex-plugin/plugin.json", PLUGIN_MANIFEST_PATH],
    hook_policy: Some(HookPolicyFormat::ManagedRequirements),
    agentrust_baseline: Some(AgentrustBaseline::PerWorkspace),
    requires_strict_json: true,
    runs_hooks_in_config_directory: false,
    loads_ancestors_outside_repository: false,
    prefers_claude_md: false,
    resolves_imports_from_root: false,
    runs_inline_commands: false,
    loads_plugin_description: true,
    loads_marketplace_entries: false,
};

static SOURCES: &[ConfigSource] = &[
    define_settings_source(&[Managed, Config], "config.toml", &SETTINGS),
    define_settings_source(&[Managed, Config], "managed_config.toml", &SETTINGS),
    define_settings_source(&[Managed], "requirements.toml", &SETTINGS),
    define_settings_source(&[Config], "*.config.toml", &SETTINGS),
    define_settings_source(&[RootToStart], ".codex/config.toml", &SETTINGS),
    define_settings_source(&[Managed, Config], "hooks.json", &HOOKS),
    define_settings_source(&[RootToStart], ".codex/hooks.json", &HOOKS),
    define_settings_source(&[Managed, Config], "rules/*.rules", &COMMAND_RULES),
    define_settings_source(&[RootToStart], ".codex/rules/*.rules", &COMMAND_RULES),
    define_settings_source(&[Config], "environments.toml", &EXECUTION_ENVIRONMENTS),
    define_settings_source(&[RootToStart], ".codex/environments/*.toml", &WORKTREE_ENVIRONMENT)
        .with_first_revision(ScanRevision::V2),
    define_settings_source(&[Home, Root], ".agents/plugins/marketplace.json", &MARKETPLACES),
    define_source(&[Config, Nested], "AGENTS.override.md", ItemKind::Instructions, FirstInDirectory),
    define_source(&[Config, Nested], "AGENTS.md", ItemKind::Instructions, FirstInDirectory),
    define_source(&[Managed, Config], "skills/**/SKILL.md", ItemKind::Skill, MatchedDirectory),
    define_source(&[Home, RootToStart], ".agents/skills/**/SKILL.md", ItemKind::Skill, MatchedDirectory),
    define_source(&[RootToStart], ".codex/skills/**/SKILL.md", ItemKind::Skill, MatchedDirectory),
    define_source(
        &[Managed, Config],
        "agents/**/*.toml",
        ItemKind::Subagent,
        ScanMode::Settings(&SINGLE_ITEM),
    ),
    define_source(
        &[RootToStart],
        ".codex/agents/**/*.toml",
        ItemKind::Subagent,
        ScanMode::Settings(&SINGLE_ITEM),
    ),
    define_source(&[Config], "prompts/*.md", ItemKind::Command, File),
    define_source(&[Config], "memories", ItemKind::Memory, DirectoryTree),
    define_source(&[Config], ".env", ItemKind::Environment, ExistenceOnly),
];

pub static SETTINGS: SettingsSchema = SettingsSchema {
    merge_discovery_settings: Some(merge_discovery_settings),
    ..SettingsSchema::from_roles(ROLES, Masked(ItemKind::Setting))
};

static PROJECT_SETTINGS: SettingsSchema =
    SettingsSchema::from_roles(&[(Displayed(ItemKind::Trust), "trust_level")], Masked(ItemKind::Setting));

/// The programs or URLs through which Codex executes commands.
static EXECUTION_ENVIRONMENTS: SettingsSchema = SettingsSchema::from_roles(
    &[(ExecutionEnvironments, "environments"), (Displayed(ItemKind::Grant), "default include_local")],
    Masked(ItemKind::Setting),
);

/// The setup scripts and actions of a worktree.
static WORKTREE_ENVIRONMENT: SettingsSchema = SettingsSchema {
    command_keys: &["script"],
    ..SettingsSchema::from_structure(SettingsStructure::SingleItemOf(ItemKind::Helper))
};

static COMMAND_RULES: SettingsSchema = SettingsSchema::from_structure(SettingsStructure::CommandRules);

static ROLES: RoleTable = &[
    (Hooks, "hooks"),
    (Servers, "mcp_servers"),
    (Projects(&PROJECT_SETTINGS), "projects"),
    (Masked(ItemKind::Helper), "notify"),
    (FileReference, "experimental_compact_prompt_file model_catalog_json model_instructions_file"),
    (Displayed(ItemKind::Model), "model model_provider openai_base_url profile"),
    (
        Displayed(ItemKind::Grant),
        "approval_policy approvals_reviewer default_permissions features marketplaces permissions plugins sandbox_mode \
         sandbox_workspace_write web_search",
    ),
    (Masked(ItemKind::Grant), "apps model_providers rules shell_environment_policy"),
    (
        Ignored,
        "check_for_update_on_startup disable_paste_burst file_opener hide_agent_reasoning model_reasoning_effort notice \
         show_raw_agent_reasoning suppress_unstable_features_warning tui windows_wsl_setup_acknowledged",
    ),
];

fn merge_discovery_settings(discovery: &mut DiscoverySettings, _: Scope, settings: &Map<String, Value>) {
    let get_setting = |key| settings.get(key).unwrap_or(&Value::Null);
    discovery.fallback_names.extend(iter_strings(get_setting("project_doc_fallback_filenames")));
    discovery.root_markers.extend(iter_strings(get_setting("project_root_markers")));
}
