//! The role of each key of a settings file, and the schemas that several hosts share.

use std::collections::BTreeMap;

use serde_json::{Map, Value};

use self::SettingRole::{Displayed, Hooks, Ignored, Masked, Servers};
use super::{ItemKind, Scope};

/// Each entry has space-separated keys.
pub type RoleTable = &'static [(SettingRole, &'static str)];
/// Receives a file's bytes and a predicate that selects the keys of its per-project table.
type PartialParser = fn(&[u8], &dyn Fn(&str) -> bool) -> Result<Value, String>;
type DiscoveryMerger = fn(&mut DiscoverySettings, Scope, &Map<String, Value>);

#[derive(Debug)]
pub struct SettingsSchema {
    pub structure: SettingsStructure,
    pub roles: RoleTable,
    /// The role of an unlisted key.
    pub default_role: SettingRole,
    /// Whether `install` registers Forestay's hooks in a file with this schema.
    pub is_hooks_file: bool,
    /// Whether `false` is the same as an absent key.
    pub is_false_unset: bool,
    /// Keys whose value is a command at any depth, besides the common ones.
    pub command_keys: &'static [&'static str],
    /// Parses a file that is too large to parse as a whole.
    pub parse_partially: Option<PartialParser>,
    pub merge_discovery_settings: Option<DiscoveryMerger>,
}

/// Each schema is a static, and is identified by its address.
impl PartialEq for SettingsSchema {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum SettingsStructure {
    /// An object whose keys have roles.
    Table,
    /// A table whose hooks and servers are inline, or are paths.
    PluginManifest,
    /// A table, or only the servers without the enclosing key.
    PluginServers,
    /// A table whose keys are the names of marketplaces.
    Marketplaces,
    /// A Starlark program of `prefix_rule` calls.
    CommandRules,
    /// One item of the source's kind, compared key by key.
    SingleItem,
    /// One item of this kind, named after the file.
    SingleItemOf(ItemKind),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum SettingRole {
    /// Display preferences, counters and caches.
    Ignored,
    Hooks,
    Servers,
    ExecutionEnvironments,
    Permissions,
    /// A list of permission rules.
    Rules(&'static str),
    Environment,
    /// A table with an entry of this schema per project directory.
    Projects(&'static SettingsSchema),
    /// The value is the path of a file that is also scanned.
    FileReference,
    /// Its values are names, and are shown.
    Displayed(ItemKind),
    Masked(ItemKind),
}

/// The settings that change where a host looks for its other files.
#[derive(Debug, Default)]
pub struct DiscoverySettings {
    pub env: BTreeMap<String, String>,
    /// Globs of instruction files that are not loaded.
    pub excludes: Vec<String>,
    /// `AGENTS.md` loads beside `CLAUDE.md`.
    pub loads_both_instruction_files: bool,
    pub memory_directory: Option<String>,
    pub additional_directories: Vec<(String, Scope)>,
    /// Other names for `AGENTS.md`.
    pub fallback_names: Vec<String>,
    pub root_markers: Vec<String>,
}

impl SettingsSchema {
    pub(crate) const fn from_roles(roles: RoleTable, default_role: SettingRole) -> Self {
        Self {
            structure: SettingsStructure::Table,
            roles,
            default_role,
            is_hooks_file: false,
            is_false_unset: false,
            command_keys: &[],
            parse_partially: None,
            merge_discovery_settings: None,
        }
    }

    pub(crate) const fn from_structure(structure: SettingsStructure) -> Self {
        Self { structure, ..Self::from_roles(&[], Ignored) }
    }

    pub fn get_role(&self, key: &str) -> SettingRole {
        let entry = self.roles.iter().find(|(_, keys)| keys.split(' ').any(|known| known == key));
        entry.map_or(self.default_role, |(role, _)| *role)
    }
}

pub static HOOKS: SettingsSchema = SettingsSchema {
    is_hooks_file: true,
    ..SettingsSchema::from_roles(&[(Hooks, "hooks"), (Ignored, "description")], Masked(ItemKind::Setting))
};
/// A file from which the host reads only the hooks.
pub static HOOKS_ONLY: SettingsSchema = SettingsSchema::from_roles(&[(Hooks, "hooks")], Ignored);
pub static SERVERS: SettingsSchema =
    SettingsSchema::from_roles(&[(Servers, "mcpServers"), (Ignored, "$schema")], Masked(ItemKind::Setting));
pub static PLUGIN_MANIFEST: SettingsSchema = SettingsSchema {
    structure: SettingsStructure::PluginManifest,
    ..SettingsSchema::from_roles(
        &[(Hooks, "hooks"), (Servers, "mcpServers"), (Masked(ItemKind::Helper), "lspServers")],
        Ignored,
    )
};
pub static PLUGIN_SERVERS: SettingsSchema = SettingsSchema {
    structure: SettingsStructure::PluginServers,
    ..SettingsSchema::from_roles(&[(Servers, "mcpServers")], Ignored)
};
pub static MARKETPLACES: SettingsSchema = SettingsSchema {
    structure: SettingsStructure::Marketplaces,
    ..SettingsSchema::from_roles(&[], Displayed(ItemKind::Grant))
};
/// An index of other items. It is only checked for being readable.
pub static INDEX: SettingsSchema = SettingsSchema::from_roles(&[], Ignored);
pub static SINGLE_ITEM: SettingsSchema = SettingsSchema::from_structure(SettingsStructure::SingleItem);
/// A file that contains commands.
pub static COMMANDS: SettingsSchema =
    SettingsSchema::from_structure(SettingsStructure::SingleItemOf(ItemKind::Helper));

/// Returns the non-empty strings of the JSON array `list`.
pub(crate) fn iter_strings(list: &Value) -> impl Iterator<Item = String> {
    list.as_array()
        .into_iter()
        .flatten()
        .filter_map(Value::as_str)
        .filter(|text| !text.is_empty())
        .map(str::to_owned)
}
