//! Settings with a dedicated structure: hooks, MCP servers, permissions and the environment.

use forestay_analyzer::mask::MASK_PLACEHOLDER;
use forestay_base::path::AbsPath;
use forestay_hosts::config::ScanMode;
use serde_json::{Map, Value, json};

use super::values::{RedactionLevel, is_empty_value, list_strings};
use super::{SettingReference, SettingsReader};
use crate::digest::hash_value_part;
use crate::redact;
use crate::snapshot::{Item, ItemKind, ItemPart, Scope};

impl SettingsReader<'_> {
    /// Adds one item per event. Handlers run concurrently, so their order and grouping are ignored.
    pub(super) fn read_hooks(&mut self, events: &Map<String, Value>) {
        for (event, groups) in events {
            match (event.as_str(), groups) {
                ("state", Value::Object(states)) => self.read_hook_trust(states),
                ("managed_dir", Value::String(directory)) => {
                    self.add_reference(SettingReference::File(
                        directory.clone(),
                        ItemKind::Script,
                        ScanMode::DirectoryTree,
                    ));
                    self.read_setting(ItemKind::Grant, "hooks.managed_dir", groups, true);
                }
                (_, Value::Array(groups)) => {
                    let mut item = self.create_item(ItemKind::Hook, event);
                    item.add_parts(groups.iter().flat_map(|group| self.read_hook_group(group)));
                    self.add_item(item);
                }
                _ => self.read_setting(ItemKind::Setting, &format!("hooks.{event}"), groups, false),
            }
        }
    }

    fn read_hook_group(&mut self, group: &Value) -> Vec<(String, ItemPart)> {
        let mut conditions = group.as_object().cloned().unwrap_or_default();
        let handlers = match conditions.shift_remove("hooks") {
            Some(Value::Array(handlers)) => handlers,
            // Cursor's list is flat.
            _ => vec![group.clone()],
        };
        conditions.retain(|key, value| key != "matcher" || !matches!(value.as_str(), Some("" | "*")));
        let matcher = conditions.get("matcher").and_then(Value::as_str).map(redact::redact_name);
        let mut parts = Vec::new();
        for handler in handlers {
            let command_part =
                self.create_command_part(&handler["command"], &handler["args"]).unwrap_or_default();
            let _ = self.create_command_part(&handler["commandWindows"], &Value::Null);
            let url = handler["url"].as_str().and_then(redact::redact_url);
            let kind = || {
                format!(
                    "{} {MASK_PLACEHOLDER}",
                    redact::redact_plain_value(handler["type"].as_str().unwrap_or("handler"))
                )
            };
            let description = command_part.shown.clone().or(url).unwrap_or_else(kind);
            let mut name = matcher.as_ref().map_or_else(
                || format!("`{description}`"),
                |matcher| format!("`{description}` on {matcher}"),
            );
            // An async hook cannot block a call.
            name.extend((handler["async"] == true).then_some(" (async)"));
            parts.push((
                name,
                hash_value_part(self.source.key, &json!([conditions, handler]))
                    .with_command(command_part.get_command()),
            ));
        }
        parts
    }

    /// Codex's record of the hooks that the user trusts, keyed `<file>:<event>:<group>:<handler>`.
    fn read_hook_trust(&mut self, states: &Map<String, Value>) {
        let layout = self.source.layout;
        for (key, state) in states {
            let file = key.rsplitn(4, ':').last().unwrap_or(key);
            let (scope, label) = match AbsPath::parse(file) {
                Err(_) => (self.template.scope, file.to_owned()),
                Ok(path) if path.get_parent().as_ref() == Some(&layout.config_directory) => {
                    (self.template.scope, layout.format_path(&path, false))
                }
                Ok(path) if path.is_within(&layout.worktree_root) => {
                    (Scope::Local, layout.format_path(&path, true))
                }
                Ok(path) if path.as_str().contains("/.codex/") => continue,
                Ok(path) => (self.template.scope, layout.format_path(&path, false)),
            };
            let name = format!("of hook {label}{}", &key[file.len()..]);
            let mut item = Item {
                scope,
                checkout_only: scope == Scope::Local,
                ..self.create_item(ItemKind::Trust, &name)
            };
            self.flatten_value(&mut item, "", state, RedactionLevel::Masked);
            self.add_item(item);
        }
    }

    pub(super) fn read_servers(&mut self, servers: &Map<String, Value>) {
        for (name, server) in servers {
            let mut item = self.create_item(ItemKind::McpServer, name);
            server["env"]
                .as_object()
                .into_iter()
                .for_each(|variables| self.add_variable_references(variables));
            let mut other_keys = server.clone();
            if let Some(other_keys) = other_keys.as_object_mut() {
                // The hosts write these defaults out when they save.
                let is_optional = |key: &str| matches!(key, "args" | "env" | "headers");
                other_keys.retain(|key, value| {
                    !(is_optional(key) && is_empty_value(value) || key == "type" && value == "stdio")
                });
                if let Some(program) = server["command"].as_str() {
                    other_keys.shift_remove("command");
                    self.add_server_command(
                        &mut item,
                        program,
                        other_keys.shift_remove("args"),
                        &server["cwd"],
                    );
                }
            }
            if item.parts.is_empty() || !is_empty_value(&other_keys) {
                self.flatten_value(&mut item, "", &other_keys, RedactionLevel::Masked);
            }
            self.add_item(item);
        }
    }

    /// Adds an item per entry of Codex's `environments.toml`. An entry starts `program`, or connects to `url`.
    pub(super) fn read_execution_environments(&mut self, entries: &[Value]) {
        for entry in entries {
            let id = entry["id"].as_str().unwrap_or_default();
            let (mut item, mut other_keys) =
                (self.create_item(ItemKind::Helper, &format!("environments.{id}")), entry.clone());
            entry["env"]
                .as_object()
                .into_iter()
                .for_each(|variables| self.add_variable_references(variables));
            if let (Some(program), Some(keys)) = (entry["program"].as_str(), other_keys.as_object_mut()) {
                // Codex resolves `cwd` against the directory of this file.
                let cwd = entry["cwd"].as_str().map(|cwd| self.source.path.join("..").join(cwd));
                keys.shift_remove("program");
                self.add_server_command(&mut item, program, keys.shift_remove("args"), &json!(cwd));
            }
            self.flatten_value(&mut item, "", &other_keys, RedactionLevel::Masked);
            self.add_item(item);
        }
    }

    fn add_server_command(&mut self, item: &mut Item, program: &str, arguments: Option<Value>, cwd: &Value) {
        let program_value = Value::from(program);
        let command_part =
            self.create_command_part(&program_value, arguments.as_ref().unwrap_or(&Value::Null));
        let command = command_part.and_then(|part| part.get_command());
        if let (Some(cwd), Some(command)) =
            (cwd.as_str().and_then(|cwd| shlex::try_quote(cwd).ok()), &command)
        {
            self.add_reference(SettingReference::Command(format!("cd {cwd}; {command}")));
        }
        let part = |value, shown| {
            ItemPart { shown: Some(shown), ..hash_value_part(self.source.key, value) }
                .with_command(command.clone())
        };
        item.add_part("command", part(&program_value, redact::redact_command(program)));
        if let Some(arguments) = &arguments {
            item.add_part(
                "args",
                part(arguments, redact::redact_arguments(program, &list_strings(arguments))),
            );
        }
    }

    pub(super) fn read_permissions(&mut self, permissions: &Map<String, Value>) {
        for (key, value) in permissions {
            match (key.as_str(), value) {
                (list @ ("allow" | "ask" | "deny"), Value::Array(rules)) => self.read_rules(list, rules),
                ("additionalDirectories", Value::Array(directories)) => {
                    self.read_rules("directory", directories)
                }
                _ => self.read_setting(ItemKind::Grant, &format!("permissions.{key}"), value, true),
            }
        }
    }

    pub(super) fn read_rules(&mut self, list: &str, rules: &[Value]) {
        let mut item = self.create_item(ItemKind::Permissions, "rules");
        let redact_entry = if list == "directory" { redact::redact_name } else { redact::redact_rule };
        item.add_parts(rules.iter().map(|rule| {
            let shown = rule.as_str().map_or_else(|| MASK_PLACEHOLDER.to_owned(), redact_entry);
            let allowed = rule.as_str().filter(|_| list == "allow").map(str::to_owned);
            // To Claude Code, `Bash(ls *)` is another spelling of `Bash(ls:*)`.
            let prefix =
                rule.as_str().filter(|rule| rule.starts_with("Bash(") || rule.starts_with("PowerShell("));
            let normalized_rule =
                prefix.and_then(|rule| Some(Value::from(format!("{}:*)", rule.strip_suffix(" *)")?))));
            let part = hash_value_part(self.source.key, normalized_rule.as_ref().unwrap_or(rule));
            (format!("{list} {shown}"), part.with_command(allowed))
        }));
        self.add_item(item);
    }

    fn add_variable_references(&mut self, variables: &Map<String, Value>) {
        for (name, text) in variables.iter().filter_map(|(name, value)| Some((name, value.as_str()?))) {
            match name.as_str() {
                "CLAUDE_ENV_FILE" | "BASH_ENV" => self.add_reference(SettingReference::File(
                    text.to_owned(),
                    ItemKind::Script,
                    ScanMode::Script(1),
                )),
                "CLAUDE_CODE_SHELL_PREFIX" => self.add_reference(SettingReference::Command(text.to_owned())),
                "NODE_OPTIONS" => self.add_reference(SettingReference::Command(format!("node {text}"))),
                _ => {}
            }
        }
    }

    pub(super) fn read_environment(&mut self, variables: &Map<String, Value>) {
        self.add_variable_references(variables);
        for (name, value) in variables {
            let mut item = self.create_item(ItemKind::Environment, name);
            item.add_part("", self.create_leaf_part(value, RedactionLevel::Secret));
            self.add_item(item);
        }
    }
}
