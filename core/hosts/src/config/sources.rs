//! The types of a host's table of configuration sources.

use super::{ItemKind, ScanRevision, Scope, SettingsSchema};

pub const IMPORT_SCAN_MODE: ScanMode = ScanMode::WithImports(4);

/// The directories that a source's pattern is relative to.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum BaseDirectory {
    Managed,
    /// The host's configuration directory.
    Config,
    Home,
    /// Only the project root.
    Root,
    /// The root, and each directory down to the start directory.
    RootToStart,
    /// Like `RootToStart`, plus every ancestor of the root.
    StartAndAncestors,
    /// Every directory of the project.
    Nested,
    /// Every directory of the project and every directory above.
    Everywhere,
}

/// How a match is scanned.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum ScanMode {
    File,
    /// A file whose `@imports` are scanned to the given depth.
    WithImports(u8),
    /// Like `File`, but only the first non-empty match in each directory counts.
    FirstInDirectory,
    /// A directory and all its contents.
    DirectoryTree,
    /// Like `DirectoryTree`, for the directory that the pattern's last wildcard matched.
    MatchedDirectory,
    Settings(&'static SettingsSchema),
    /// A script whose helpers are scanned to the given depth.
    Script(u8),
    /// A file that is never opened.
    ExistenceOnly,
}

#[derive(Debug)]
pub struct ConfigSource {
    pub bases: &'static [BaseDirectory],
    /// `*` matches any name, and `**` any number of directories.
    pub pattern: &'static str,
    pub kind: ItemKind,
    pub scan_mode: ScanMode,
    pub first_revision: ScanRevision,
    /// Replaces the scope that the base directory implies.
    pub scope: Option<Scope>,
}

impl ConfigSource {
    /// Required for a new source inside a project: without it, existing locks report the files as added.
    pub(crate) const fn with_first_revision(self, first_revision: ScanRevision) -> Self {
        Self { first_revision, ..self }
    }
}

pub(crate) const fn define_source(
    bases: &'static [BaseDirectory],
    pattern: &'static str,
    kind: ItemKind,
    scan_mode: ScanMode,
) -> ConfigSource {
    ConfigSource { bases, pattern, kind, scan_mode, first_revision: ScanRevision::V1, scope: None }
}

pub(crate) const fn define_settings_source(
    bases: &'static [BaseDirectory],
    pattern: &'static str,
    schema: &'static SettingsSchema,
) -> ConfigSource {
    define_source(bases, pattern, ItemKind::Setting, ScanMode::Settings(schema))
}

/// Sources whose location depends on the settings, the environment or the contents of other files.
pub enum ComputedSource {
    /// A user settings file in `$directory_variable`, `$XDG_CONFIG_HOME/xdg_name` or the configuration directory.
    XdgSettings {
        directory_variable: &'static str,
        xdg_name: &'static str,
        file_name: &'static str,
        schema: &'static SettingsSchema,
    },
    /// Plugins in `<marketplace>/<name>/<version>` under this subdirectory of the configuration directory.
    PluginCache(&'static str, VersionOrder),
    /// `.claude.json`, and the `settings.local.json` that worktrees share.
    ClaudeState,
    /// Memory, additional directories, the shell prefix, and the plugins in `installed_plugins.json`.
    ClaudeContent,
}

/// Selects the installed version of a cached plugin.
#[derive(Clone, Copy)]
pub enum VersionOrder {
    VersionNumber,
    /// For versions that are commits, which have no order.
    ModificationTime,
}
