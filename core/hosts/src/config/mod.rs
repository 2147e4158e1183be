//! Describes the files that a host loads. `forestay-drift` scans them.

mod item_kind;
mod revision;
pub mod schema;
pub mod sources;

pub use self::item_kind::{ItemKind, Scope};
pub use self::revision::ScanRevision;
pub use self::schema::{DiscoverySettings, SettingRole, SettingsSchema, SettingsStructure};
pub use self::sources::{BaseDirectory, ComputedSource, ConfigSource, ScanMode, VersionOrder};

pub struct ConfigSpec {
    /// In scan order.
    pub sources: &'static [ConfigSource],
    /// Scanned before the settings in `sources`.
    pub computed_settings: &'static [ComputedSource],
    /// Scanned after everything in `sources`.
    pub computed_content: &'static [ComputedSource],
    /// Descriptions of the inputs that are not on disk.
    pub unscanned_sources: &'static [&'static str],
    /// The files in a project's root, besides the configuration directory, which show that the project uses the host.
    pub project_markers: &'static [&'static str],
    /// The host's own files in the home directory, outside its configuration directory.
    pub home_files: &'static [&'static str],
    /// Path fragments, each starting with `/.`, of directories with tokens or transcripts. They are never read.
    pub private_directories: &'static [&'static str],
    /// Identifies further files that are never read, from the lowercase file name and the path.
    pub is_private_file: Option<fn(&str, &str) -> bool>,
    /// A subdirectory of the configuration directory whose skills are not loaded.
    pub deleted_skills_directory: Option<&'static str>,
    /// A subdirectory of the configuration directory whose skills are replaced when the host is updated.
    pub bundled_skills_directory: Option<&'static str>,
    /// The paths of a plugin's manifest. The first that exists applies.
    pub plugin_manifests: &'static [&'static str],
    /// The format of the settings that can keep a registered hook from running.
    pub hook_policy: Option<HookPolicyFormat>,
    pub agentrust_baseline: Option<AgentrustBaseline>,

    /// Whether a comment or a trailing comma makes the host ignore its hooks file.
    pub requires_strict_json: bool,
    /// Whether user and managed hooks run in the directory of the file that lists them, not in the project.
    pub runs_hooks_in_config_directory: bool,
    /// Whether, outside a repository, the directories up to the home directory belong to the project.
    pub loads_ancestors_outside_repository: bool,
    /// Whether `AGENTS.md` loads only in a project without a `CLAUDE.md`.
    pub prefers_claude_md: bool,
    /// Whether an `@import` is also resolved against the project root.
    pub resolves_imports_from_root: bool,
    /// Whether loading a skill or a command runs the shell commands embedded in it.
    pub runs_inline_commands: bool,
    /// Whether a plugin's description reaches the model.
    pub loads_plugin_description: bool,
    /// Whether a marketplace entry can add hooks and servers to a plugin.
    pub loads_marketplace_entries: bool,
}

/// Each has a module in `forestay_drift::hook_blockers`.
#[derive(Clone, Copy)]
pub enum HookPolicyFormat {
    /// `disableAllHooks` and related keys, in managed, user and project `settings.json` files.
    LayeredSettings,
    /// The administrator's `requirements.toml` and `managed_config.toml`.
    ManagedRequirements,
}

/// The location of AgenTrust's baseline, from which approvals can be imported.
#[derive(Clone, Copy)]
pub enum AgentrustBaseline {
    /// Relative to the home directory.
    PerUser(&'static str),
    /// In the configuration directory, under the digest of the project's path.
    PerWorkspace,
    /// Relative to the project's root.
    Committed(&'static str),
}
