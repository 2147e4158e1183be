//! Reads a settings file into items, key by key, so that formatting is not compared.

mod command_rules;
mod entries;
mod keys;
mod values;

use forestay_base::path::AbsPath;
use forestay_hosts::config::schema::{HOOKS_ONLY, PLUGIN_SERVERS};
use forestay_hosts::config::{DiscoverySettings, ScanMode, SettingRole, SettingsSchema, SettingsStructure};
use forestay_hosts::settings_file as parse;
use serde_json::{Map, Value};

use crate::digest::{HmacKey, hash_secret_part, normalize_text};
use crate::layout::ProjectLayout;
use crate::redact;
use crate::snapshot::{Item, ItemKind, ItemOrigin, ItemPart, Scope};

const MAX_PARSED_BYTES: usize = 2 << 20;

pub(crate) struct SettingsSource<'a> {
    pub schema: &'static SettingsSchema,
    pub path: &'a AbsPath,
    /// The file's name in item ids.
    pub label: String,
    pub layout: &'a ProjectLayout,
    /// The directories whose entries in a per-project table belong to this project.
    pub start_directories: &'a [AbsPath],
    pub key: Option<&'a HmacKey>,
}

/// A command or file that a setting references.
pub(crate) enum SettingReference {
    Command(String),
    File(String, ItemKind, ScanMode),
}

#[derive(Default)]
pub(crate) struct ParsedSettings {
    pub items: Vec<Item>,
    pub references: Vec<(SettingReference, Scope)>,
}

struct SettingsReader<'a> {
    source: &'a SettingsSource<'a>,
    /// The template for each new item.
    template: Item,
    parsed: ParsedSettings,
}

/// `file` is the item for the whole file. It gains parts only if the file is a single item, or is invalid.
pub(crate) fn read_settings(
    source: &SettingsSource,
    file: &mut Item,
    bytes: &[u8],
    discovery_settings: &mut DiscoverySettings,
) -> ParsedSettings {
    if !(source.path.get_file_name().ends_with(".toml") && parse::may_have_crlf_in_toml_string(bytes)) {
        return read_verbatim(source, file, bytes, discovery_settings);
    }
    // Line endings depend on the checkout. Baselines and locks from 0.1.0 hashed them, and must still match.
    let mut legacy_file = file.clone();
    let legacy = read_verbatim(source, &mut legacy_file, bytes, &mut DiscoverySettings::default());
    let mut normalized = read_verbatim(source, file, &normalize_text(bytes), discovery_settings);
    let items = [file].into_iter().chain(&mut normalized.items);
    for (item, legacy_item) in items.zip([&legacy_file].into_iter().chain(&legacy.items)) {
        item.legacy_digest = (item.get_id() == legacy_item.get_id()).then(|| legacy_item.compute_digest());
    }
    normalized
}

fn read_verbatim(
    source: &SettingsSource,
    file: &mut Item,
    bytes: &[u8],
    discovery_settings: &mut DiscoverySettings,
) -> ParsedSettings {
    let template = Item { source: Some(source.label.clone()), ..file.clone() };
    let mut reader = SettingsReader { source, template, parsed: ParsedSettings::default() };
    let schema = source.schema;
    let parsed = match schema.parse_partially {
        Some(parse_partially) => {
            parse_partially(bytes, &|path| source.find_project_directory(path).is_some())
        }
        _ if bytes.len() > MAX_PARSED_BYTES => {
            Err(format!("it is over {} MB, so it is compared as a whole", MAX_PARSED_BYTES >> 20))
        }
        _ if schema.structure == SettingsStructure::CommandRules => {
            reader.read_command_rules(&String::from_utf8_lossy(&normalize_text(bytes)));
            return reader.parsed;
        }
        _ if source.path.get_file_name().ends_with(".toml") => parse::parse_toml(bytes),
        _ => parse::parse_jsonc(bytes).and_then(|value| {
            match schema.is_hooks_file
                && source.layout.host.get_spec().config.requires_strict_json
                && value["hooks"].to_string().contains("forestay")
                && !parse::is_strict_json(bytes)
            {
                true => {
                    Err("a comment or a stray comma makes the host ignore it, and Forestay's hooks in it"
                        .to_owned())
                }
                false => Ok(value),
            }
        }),
    };
    match (parsed, schema.structure) {
        (Ok(value), SettingsStructure::SingleItem) => {
            reader.flatten_value(file, "", &value, values::RedactionLevel::Masked)
        }
        (Ok(value), SettingsStructure::SingleItemOf(kind)) => reader.read_single_item(kind, &value),
        (Ok(Value::Object(servers)), SettingsStructure::PluginServers)
            if !servers.contains_key("mcpServers") =>
        {
            reader.read_servers(&servers)
        }
        (Ok(Value::Object(settings)), _) => {
            if let Some(merge_discovery_settings) = schema.merge_discovery_settings {
                merge_discovery_settings(discovery_settings, file.scope, &settings);
            }
            reader.read_table(schema, &settings);
        }
        (invalid, _) => {
            let cause = invalid.err().unwrap_or_else(|| "it is not a JSON object".to_owned());
            file.add_part(
                "",
                ItemPart {
                    not_measured: Some(cause),
                    ..hash_secret_part(source.key, &normalize_text(bytes))
                },
            );
        }
    }
    reader.parsed
}

impl SettingsSource<'_> {
    /// If `key` of a per-project table is a directory of this project, returns it relative to the root.
    fn find_project_directory(&self, key: &str) -> Option<&str> {
        let path = AbsPath::parse(key).ok()?;
        let relative_path = path
            .strip_base(&self.layout.worktree_root)
            .or_else(|| path.strip_base(&self.layout.main_worktree_root))?;
        self.start_directories
            .iter()
            .filter_map(|directory| directory.strip_base(&self.layout.worktree_root))
            .find(|project_directory| *project_directory == relative_path)
    }
}

impl SettingsReader<'_> {
    fn read_table(&mut self, schema: &'static SettingsSchema, settings: &Map<String, Value>) {
        for (key, value) in settings {
            let role = schema.get_role(key);
            let is_unset = values::is_empty_value(value) || (schema.is_false_unset && *value == false);
            match (role, value) {
                (SettingRole::Ignored, _) => {}
                _ if is_unset
                    && !value.is_null()
                    && keys::restricts_when_empty(role, key, self.template.scope) =>
                {
                    self.read_setting(ItemKind::Grant, key, value, true)
                }
                // An unknown key counts even when empty, and an empty allow-list allows nothing.
                _ if is_unset
                    && !matches!(role, SettingRole::Masked(ItemKind::Setting | ItemKind::Grant)) => {}
                (SettingRole::Hooks, _) if schema.structure == SettingsStructure::PluginManifest => {
                    self.read_manifest_value(value, &HOOKS_ONLY)
                }
                (SettingRole::Servers, _) if schema.structure == SettingsStructure::PluginManifest => {
                    self.read_manifest_value(value, &PLUGIN_SERVERS)
                }
                (SettingRole::Hooks, Value::Object(events)) => self.read_hooks(events),
                (SettingRole::Servers, Value::Object(servers)) => self.read_servers(servers),
                (SettingRole::ExecutionEnvironments, Value::Array(entries)) => {
                    self.read_execution_environments(entries)
                }
                (SettingRole::Permissions, Value::Object(permissions)) => self.read_permissions(permissions),
                (SettingRole::Rules(list), Value::Array(rules)) => self.read_rules(list, rules),
                (SettingRole::Environment, Value::Object(variables)) => self.read_environment(variables),
                (SettingRole::Projects(entry_schema), Value::Object(projects)) => {
                    self.read_projects(entry_schema, projects)
                }
                (SettingRole::FileReference, Value::String(path)) => {
                    self.add_reference(SettingReference::File(
                        path.clone(),
                        ItemKind::Instructions,
                        ScanMode::File,
                    ));
                    self.read_setting(ItemKind::Setting, key, value, true);
                }
                (SettingRole::Displayed(kind), _) if schema.structure == SettingsStructure::Marketplaces => {
                    self.read_setting(kind, &format!("marketplaces.{key}"), value, true)
                }
                (SettingRole::Displayed(kind), _) => self.read_setting(kind, key, value, true),
                (SettingRole::Masked(kind), _) => self.read_setting(kind, key, value, false),
                _ => self.read_setting(ItemKind::Setting, key, value, false),
            }
        }
    }

    fn read_projects(&mut self, entry_schema: &'static SettingsSchema, projects: &Map<String, Value>) {
        let outer = self.template.clone();
        for (path, entry) in projects {
            let (Some(directory), Some(entry)) =
                (self.source.find_project_directory(path), entry.as_object())
            else {
                continue;
            };
            self.template = Item { scope: Scope::Local, ..outer.clone() };
            if !directory.is_empty() {
                self.template.via = Some(ItemOrigin::Start(directory.to_owned()));
                self.template.source = Some(format!("{} for {directory}", self.source.label));
            }
            self.read_table(entry_schema, entry);
        }
        self.template = outer;
    }

    /// A manifest specifies its hooks and servers inline, or as one or more paths.
    fn read_manifest_value(&mut self, value: &Value, schema: &'static SettingsSchema) {
        match value {
            Value::String(path) => self.add_reference(SettingReference::File(
                path.clone(),
                ItemKind::Setting,
                ScanMode::Settings(schema),
            )),
            Value::Array(list) => list.iter().for_each(|value| self.read_manifest_value(value, schema)),
            Value::Object(map) if schema.structure == SettingsStructure::PluginServers => {
                self.read_servers(map)
            }
            Value::Object(map) => self.read_hooks(map.get("hooks").and_then(Value::as_object).unwrap_or(map)),
            _ => {}
        }
    }

    fn create_item(&self, kind: ItemKind, name: &str) -> Item {
        Item { kind, name: redact::redact_name(name), ..self.template.clone() }
    }

    fn add_item(&mut self, item: Item) {
        if !item.parts.is_empty() {
            self.parsed.items.push(item);
        }
    }

    fn add_reference(&mut self, reference: SettingReference) {
        self.parsed.references.push((reference, self.template.scope));
    }
}
