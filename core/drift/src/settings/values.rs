//! Flattens a value into parts, and decides how much of each may be displayed.

use forestay_analyzer::mask::MASK_PLACEHOLDER;
use forestay_hosts::codex;
use forestay_hosts::config::schema::SINGLE_ITEM;
use forestay_hosts::config::{ScanMode, SettingRole};
use serde_json::{Map, Value};

use super::{SettingReference, SettingsReader, keys};
use crate::digest::hash_value_part;
use crate::redact;
use crate::snapshot::{Item, ItemKind, ItemPart};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum RedactionLevel {
    /// Displays names, paths and numbers.
    Plain,
    /// Displays only booleans and the hosts of URLs.
    Masked,
    /// Displays nothing.
    Secret,
}

pub(crate) fn is_empty_value(value: &Value) -> bool {
    value.is_null()
        || value.as_array().is_some_and(Vec::is_empty)
        || value.as_object().is_some_and(Map::is_empty)
}

impl SettingsReader<'_> {
    pub(super) fn read_setting(&mut self, kind: ItemKind, key: &str, value: &Value, is_displayed: bool) {
        let mut item = self.create_item(kind, key);
        match self.create_command_part(value, &Value::Null).filter(|_| kind == ItemKind::Helper) {
            Some(part) => item.add_part("", part),
            None => self.flatten_value(
                &mut item,
                "",
                value,
                if is_displayed { RedactionLevel::Plain } else { RedactionLevel::Masked },
            ),
        }
        self.add_item(item);
    }

    pub(super) fn read_single_item(&mut self, kind: ItemKind, value: &Value) {
        let mut item = self.create_item(kind, self.source.path.get_file_name());
        self.flatten_value(&mut item, "", value, RedactionLevel::Masked);
        self.add_item(item);
    }

    pub(super) fn flatten_value(
        &mut self,
        item: &mut Item,
        name: &str,
        value: &Value,
        redaction_level: RedactionLevel,
    ) {
        let get_child_name = |key: &str| {
            if name.is_empty() {
                redact::redact_name(key)
            } else {
                format!("{name}.{}", redact::redact_name(key))
            }
        };
        match value {
            Value::Object(map) if !map.is_empty() => {
                let has_timestamps = item.kind == ItemKind::Schedule || item.name.starts_with("marketplaces");
                for (key, value) in
                    map.iter().filter(|(key, _)| !(has_timestamps && keys::is_timestamp_key(key)))
                {
                    let arguments = map
                        .get("args")
                        .or_else(|| map.get("runtimeArgs"))
                        .filter(|_| item.kind != ItemKind::McpServer);
                    let command = match key {
                        _ if keys::is_worktree_setup(key) => self.read_worktree_setup(value),
                        _ if keys::is_command_key(self.source.schema, key) => {
                            self.create_command_part(value, arguments.unwrap_or(&Value::Null))
                        }
                        _ => None,
                    };
                    // A provider's `auth.command` is not displayed, but its script is still scanned.
                    if let Some(part) = command.filter(|_| redaction_level != RedactionLevel::Secret) {
                        item.add_part(get_child_name(key), part);
                        continue;
                    }
                    self.add_file_reference(key, value);
                    self.flatten_value(
                        item,
                        &get_child_name(key),
                        value,
                        if keys::is_secret_key(key) { RedactionLevel::Secret } else { redaction_level },
                    );
                }
            }
            Value::Array(list)
                if keys::is_unordered_list(if name.is_empty() { &item.name } else { name })
                    && !list.is_empty() =>
            {
                item.add_parts(
                    list.iter().map(|member| {
                        (name.to_owned(), self.create_leaf_part(member, RedactionLevel::Secret))
                    }),
                );
            }
            Value::Array(list) if list.iter().any(Value::is_object) => {
                list.iter().enumerate().for_each(|(index, value)| {
                    self.flatten_value(item, &get_child_name(&index.to_string()), value, redaction_level)
                });
            }
            // Lists that grant permissions are unordered.
            Value::Array(list)
                if redaction_level == RedactionLevel::Plain && item.kind != ItemKind::Model =>
            {
                let mut list = list.clone();
                list.sort_by_cached_key(Value::to_string);
                list.dedup();
                item.add_part(name, self.create_leaf_part(&Value::Array(list), redaction_level));
            }
            _ => item.add_part(name, self.create_leaf_part(value, redaction_level)),
        }
    }

    pub(super) fn create_leaf_part(&self, value: &Value, redaction_level: RedactionLevel) -> ItemPart {
        ItemPart {
            shown: Some(format_value(value, redaction_level)),
            ..hash_value_part(self.source.key, value)
        }
    }

    fn add_file_reference(&mut self, key: &str, value: &Value) {
        let (kind, scan_mode) = match key {
            "config_file" => (ItemKind::Subagent, ScanMode::Settings(&SINGLE_ITEM)),
            "envFile" => (ItemKind::Environment, ScanMode::ExistenceOnly),
            // These also apply inside a profile or a subagent.
            _ if codex::SETTINGS.get_role(key) == SettingRole::FileReference => {
                (ItemKind::Instructions, ScanMode::File)
            }
            _ => return,
        };
        value
            .as_str()
            .into_iter()
            .for_each(|path| self.add_reference(SettingReference::File(path.to_owned(), kind, scan_mode)));
    }

    fn read_worktree_setup(&mut self, value: &Value) -> Option<ItemPart> {
        let Value::String(script) = value else {
            return self.create_command_part(&list_strings(value).join("\n").into(), &Value::Null);
        };
        let path = self.source.path.join("..").join(script);
        self.add_reference(SettingReference::Command(shlex::try_quote(path.as_str()).ok()?.into_owned()));
        self.create_command_part(value, &Value::Null)
    }

    /// A part for a command, given as a line, as a list of words, or as a program and its `arguments`.
    pub(super) fn create_command_part(&mut self, value: &Value, arguments: &Value) -> Option<ItemPart> {
        let (line, shown) = match (value, arguments) {
            (Value::String(line), Value::Null) => (line.clone(), redact::redact_command(line)),
            (Value::String(program), _) => {
                format_argv(&[&[program.as_str()], &list_strings(arguments)[..]].concat())?
            }
            (Value::Array(_), _) => format_argv(&list_strings(value))?,
            _ => return None,
        };
        self.add_reference(SettingReference::Command(line.clone()));
        Some(
            ItemPart { shown: Some(shown), ..hash_value_part(self.source.key, value) }
                .with_command(Some(line)),
        )
    }
}

pub(crate) fn list_strings(list: &Value) -> Vec<&str> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str).collect()
}

/// Returns `words` as a shell command line, and its masked form.
fn format_argv(words: &[&str]) -> Option<(String, String)> {
    let (program, arguments) = words.split_first()?;
    let shown =
        format!("{} {}", redact::redact_program(program), redact::redact_arguments(program, arguments));
    Some((shlex::try_join(words.iter().copied()).ok()?, shown.trim_end().to_owned()))
}

fn format_value(value: &Value, redaction_level: RedactionLevel) -> String {
    match (value, redaction_level) {
        (_, RedactionLevel::Secret) => MASK_PLACEHOLDER.to_owned(),
        (Value::Bool(_), _) | (Value::Number(_), RedactionLevel::Plain) => value.to_string(),
        _ if is_empty_value(value) => value.to_string(),
        (Value::String(text), RedactionLevel::Plain) => redact::redact_plain_value(text),
        (Value::String(text), RedactionLevel::Masked) => {
            redact::redact_url(text).unwrap_or_else(|| MASK_PLACEHOLDER.to_owned())
        }
        (Value::Array(list), RedactionLevel::Plain) => {
            format!(
                "[{}]",
                redact::redact_name(
                    &list
                        .iter()
                        .map(|value| format_value(value, redaction_level))
                        .collect::<Vec<_>>()
                        .join(", ")
                )
            )
        }
        _ => MASK_PLACEHOLDER.to_owned(),
    }
}
