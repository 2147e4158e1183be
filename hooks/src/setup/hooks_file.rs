//! The JSON file in which a host lists its hooks.

use anyhow::{Context, ensure};
use serde_json::{Value, json};

use super::events::is_forestay_hook;
use super::hosts::{HostInstaller, get_installer};
use super::install_manifest::{InstallManifestEntry, compute_digest};
use super::pending_writes::PendingWrites;
use super::{HostConfigDirectory, files, json_text};

const BOM: char = '\u{feff}';
const NEW_FILE: &str = "{}\n";

pub struct HooksFile<'a> {
    host_config: &'a HostConfigDirectory,
    installer: &'static dyn HostInstaller,
    has_bom: bool,
    text: String,
}

/// The position of a handler. In a flat list, it has no `index` within a group.
#[derive(Clone, PartialEq)]
pub struct HandlerIndex {
    pub event: String,
    pub group: usize,
    pub index: Option<usize>,
}

/// A handler's old and new position. `None` means that it was removed.
pub type HandlerMove = (HandlerIndex, Option<HandlerIndex>);

impl<'a> HooksFile<'a> {
    pub fn load_from_host(host_config: &'a HostConfigDirectory) -> anyhow::Result<Self> {
        let text = files::read_text(&host_config.get_hooks_path())?.unwrap_or_default();
        let rest = text.strip_prefix(BOM);
        let installer = get_installer(host_config.host);
        Ok(Self { host_config, installer, has_bom: rest.is_some(), text: rest.unwrap_or(&text).to_owned() })
    }

    /// Falls back to a text search if the file cannot be parsed.
    pub fn contains_forestay_hook(&self) -> bool {
        self.parse_json().map_or(is_forestay_hook(&self.text), |settings| {
            list_handlers(&settings).iter().any(|(_, is_forestay)| *is_forestay)
        })
    }

    pub fn parse_json(&self) -> anyhow::Result<Value> {
        if self.text.trim().is_empty() {
            return Ok(json!({}));
        }
        json_text::parse_lenient(&self.text).with_context(|| self.format_invalid_file_error())
    }

    fn format_invalid_file_error(&self) -> String {
        format!("{} must be fixed first, and was not modified", self.host_config.get_hooks_path())
    }

    /// Fails for a file that the host itself would not load.
    pub fn check_syntax(&self) -> anyhow::Result<()> {
        let check = || {
            let text = if self.text.trim().is_empty() { NEW_FILE } else { &self.text };
            self.installer.validate_syntax(text)?;
            let settings = json_text::parse_lenient(text)?;
            ensure!(settings.is_object(), "the top-level value is not a JSON object");
            ensure!(settings.get("hooks").is_none_or(Value::is_object), "`hooks` is not an object");
            for (event, list) in settings["hooks"].as_object().into_iter().flatten() {
                ensure!(list.is_array(), "`hooks.{event}` is not a list");
            }
            Ok(())
        };
        check().with_context(|| self.format_invalid_file_error())
    }

    /// Whether the host would load it.
    pub fn is_loadable(&self) -> bool {
        self.check_syntax().is_ok() && (!self.has_bom || self.installer.accepts_bom())
    }

    /// Replaces Forestay's entries with `expected`. An entry that already matches keeps its position.
    pub fn set_forestay_hooks(
        &mut self,
        expected: &[(&str, Value)],
        manifest_entry: &mut InstallManifestEntry,
    ) -> anyhow::Result<Vec<HandlerMove>> {
        let settings = self.parse_json()?;
        manifest_entry.entries =
            expected.iter().map(|(event, entry)| compute_entry_digest(event, entry)).collect();
        let (mut missing, mut kept, mut moves) = (expected.to_vec(), Vec::new(), Vec::new());
        for (position, is_forestay) in list_handlers(&settings) {
            let entry = &settings["hooks"][&position.event][position.group];
            match missing.iter().position(|(event, expected)| *event == position.event && expected == entry) {
                Some(match_index) => drop(missing.remove(match_index)),
                None if is_forestay => {
                    moves.push((position, None));
                    continue;
                }
                None => {}
            }
            kept.push(position);
        }
        for (position, _) in moves.iter().rev() {
            self.remove_handler(position)?;
        }
        let new_positions = list_handlers(&self.parse_json()?).into_iter().map(|(position, _)| position);
        moves.extend(
            kept.into_iter()
                .zip(new_positions)
                .filter(|(old, new)| old != new)
                .map(|(old, new)| (old, Some(new))),
        );
        for (event, entry) in &missing {
            self.add_entry(event, entry, manifest_entry)?;
        }
        if expected.is_empty() {
            self.remove_empty_members(manifest_entry)?;
        } else if self.has_bom && !self.installer.accepts_bom() {
            (self.has_bom, manifest_entry.dropped_bom) = (false, true);
        }
        Ok(moves)
    }

    fn remove_handler(&mut self, position: &HandlerIndex) -> anyhow::Result<()> {
        let (event, group) = (position.event.as_str(), position.group.to_string());
        let shares_group = self.parse_json()?["hooks"][event][position.group]["hooks"].get(1).is_some();
        match position.index.filter(|_| shares_group) {
            Some(index) => json_text::remove_member(
                &mut self.text,
                &["hooks", event, &group, "hooks"],
                &index.to_string(),
            ),
            None => json_text::remove_member(&mut self.text, &["hooks", event], &group),
        }
    }

    fn add_entry(
        &mut self,
        event: &str,
        entry: &Value,
        manifest_entry: &mut InstallManifestEntry,
    ) -> anyhow::Result<()> {
        if self.text.trim().is_empty() {
            self.text += NEW_FILE;
            manifest_entry.members.insert(String::new());
        }
        let version = self.installer.get_file_version().map(|version| (&[][..], "version", json!(version)));
        for (parent, key, empty) in
            version.into_iter().chain([(&[][..], "hooks", json!({})), (&["hooks"], event, json!([]))])
        {
            let pointer: String = parent.iter().chain([&key]).map(|segment| format!("/{segment}")).collect();
            if self.parse_json()?.pointer(&pointer).is_none() {
                json_text::append_member(&mut self.text, parent, Some(key), &empty)?;
                manifest_entry.members.insert(pointer);
            }
        }
        json_text::append_member(&mut self.text, &["hooks", event], None, entry)
    }

    /// Removes the arrays and objects that install added, unless other entries now need them.
    fn remove_empty_members(&mut self, manifest_entry: &InstallManifestEntry) -> anyhow::Result<()> {
        let (version, others): (Vec<_>, Vec<_>) = manifest_entry
            .members
            .iter()
            .rev()
            .filter(|pointer| !pointer.is_empty())
            .partition(|p| *p == "/version");
        for pointer in others.into_iter().chain(version) {
            let settings = self.parse_json()?;
            let is_empty = |value: &Value| *value == json!([]) || *value == json!({});
            let unneeded = settings.pointer(pointer).is_some_and(|member| match pointer.as_str() {
                "/version" => settings.get("hooks").is_none_or(|hooks| {
                    hooks.as_object().is_some_and(|events| events.values().all(is_empty))
                }),
                _ => is_empty(member),
            });
            if let (true, [_, parent @ .., key]) = (unneeded, &pointer.split('/').collect::<Vec<_>>()[..]) {
                json_text::remove_member(&mut self.text, parent, key)?;
            }
        }
        if manifest_entry.members.contains("") && self.parse_json()? == json!({}) {
            self.text.truncate(self.text.strip_suffix(NEW_FILE).unwrap_or(&self.text).len());
        }
        self.has_bom |= manifest_entry.dropped_bom;
        Ok(())
    }

    pub fn stage_write(&self, manifest_entry: &mut InstallManifestEntry, pending_writes: &mut PendingWrites) {
        let text = if self.has_bom { format!("{BOM}{}", self.text) } else { self.text.clone() };
        pending_writes.stage_write(&self.host_config.get_hooks_path(), text, manifest_entry);
    }
}

/// The digest is independent of key order, because a host may reorder keys when it saves the file.
pub fn compute_entry_digest(event: &str, entry: &Value) -> String {
    let mut entry = entry.clone();
    entry.sort_all_objects();
    compute_digest(&format!("{event} {entry}"))
}

/// Returns each handler's position, in order, and whether it is Forestay's.
fn list_handlers(settings: &Value) -> Vec<(HandlerIndex, bool)> {
    let mut found = Vec::new();
    for (event, list) in settings["hooks"].as_object().into_iter().flatten() {
        for (group, entry) in list.as_array().into_iter().flatten().enumerate() {
            let mut add = |index, handler: &Value| {
                let is_forestay = is_forestay_hook(&format!("{} {}", handler["command"], handler["args"]));
                found.push((HandlerIndex { event: event.clone(), group, index }, is_forestay));
            };
            match entry["hooks"].as_array() {
                Some(inner) => {
                    inner.iter().enumerate().for_each(|(index, handler)| add(Some(index), handler))
                }
                None => add(None, entry),
            }
        }
    }
    found
}
