//! Describes how two states of an item differ, and the severity of each difference.

use std::collections::BTreeSet;

use forestay_analyzer::mask::MASK_PLACEHOLDER;
use forestay_base::text::{escape_text, truncate_and_escape};

use crate::change::{Change, ChangeSource, Severity};
use crate::plugin_metadata::is_metadata_change;
use crate::redact;
use crate::scan::markdown::{INLINE_COMMANDS_PART_NAME, is_prose};
use crate::snapshot::{DigestSubject, Item, ItemKind, ItemPart};

/// The number of files in one directory that are listed individually.
pub(crate) const MAX_LISTED_PARTS: usize = 20;

/// An item before and after.
pub(crate) struct ItemPair<'a> {
    pub id: &'a str,
    pub old: Option<&'a Item>,
    pub new: Option<&'a Item>,
    /// The newer of the two.
    pub item: &'a Item,
}

/// One part that differs.
pub(crate) struct PartDifference<'a> {
    pub name: &'a str,
    pub old: Option<&'a ItemPart>,
    pub new: Option<&'a ItemPart>,
}

impl PartDifference<'_> {
    fn get_verb(&self) -> &'static str {
        match (self.old, self.new) {
            (None, _) => "added",
            (_, None) => "removed",
            _ => "changed",
        }
    }

    /// Formats the values, as in `: opus -> haiku`. Empty if they are fully masked.
    fn format_values(&self) -> String {
        let get_display_value = |part: Option<&'_ ItemPart>| {
            part.filter(|part| part.of == DigestSubject::Value).and_then(|part| part.shown.clone())
        };
        match (get_display_value(self.old), get_display_value(self.new)) {
            (Some(old), Some(new)) if old != new => format!(": {old} -> {new}"),
            (Some(value), None) | (None, Some(value)) if value != MASK_PLACEHOLDER => format!(": {value}"),
            _ => String::new(),
        }
    }
}

impl<'a> ItemPair<'a> {
    pub fn list_differences(&self) -> Vec<PartDifference<'a>> {
        let names: BTreeSet<_> =
            self.old.into_iter().chain(self.new).flat_map(|item| item.parts.keys()).collect();
        let get_part = |item: Option<&'a Item>, name: &str| item?.parts.get(name);
        let all = names.into_iter().map(|name| PartDifference {
            name,
            old: get_part(self.old, name),
            new: get_part(self.new, name),
        });
        all.filter(|difference| {
            difference.old.map(|part| &part.digest) != difference.new.map(|part| &part.digest)
        })
        .collect()
    }

    pub fn build_item_change(&self) -> Change {
        let item = self.item;
        let verb = if self.new.is_some() { "added" } else { "removed" };
        let values =
            item.parts.iter().filter(|(_, part)| part.of == DigestSubject::Value && item.source.is_some());
        let mut values: Vec<_> =
            values.filter_map(|(name, part)| Some((name.as_str(), part.shown.as_deref()?))).collect();
        values.sort_by_key(|(name, _)| (*name != "command", *name != "args"));
        let values = values.into_iter().filter_map(|(name, shown)| match name {
            "" if shown == MASK_PLACEHOLDER => None,
            "" | "command" | "args" => Some(shown.to_owned()),
            _ => Some(format!("{name}={shown}")),
        });
        let values = truncate_and_escape(&values.collect::<Vec<_>>().join(" "), 200);
        let summary =
            format!("{} {verb}{}{values}", item.format_title(), if values.is_empty() { "" } else { ": " });
        let weight =
            item.parts.iter().map(|(name, part)| self.classify_severity(name, self.new.map(|_| part))).min();
        let mut change = self.build_change(None, weight.unwrap_or(Severity::Configuration), summary);
        if self.new.is_some() {
            change.notes = item
                .parts
                .iter()
                .flat_map(|(name, part)| format_notes(name, part))
                .take(MAX_LISTED_PARTS)
                .collect();
        }
        change
    }

    pub fn build_part_change(&self, difference: &PartDifference) -> Change {
        let (title, verb, values) =
            (self.item.format_title(), difference.get_verb(), difference.format_values());
        let summary = match difference.name {
            name if self.item.kind == ItemKind::Hook && difference.old.and(difference.new).is_some() => {
                format!("{title}: {} changed in a masked value or an option", redact::redact_name(name))
            }
            "" => format!("{title} {verb}{values}"),
            name => format!("{title}: {} {verb}{values}", redact::redact_name(name)),
        };
        let mut change = self.build_change(
            Some(difference.name),
            self.classify_severity(difference.name, difference.new),
            summary,
        );
        change.notes.extend(difference.new.into_iter().flat_map(|part| format_notes("", part)));
        change
            .notes
            .extend(self.get_version_update().map(|(old, new)| format!("updated from {old} to {new}")));
        change
    }

    /// A plugin's old and new version.
    fn get_version_update(&self) -> Option<(&str, &str)> {
        let (old, new) = (self.old?, self.new?);
        // A real update is installed in a new directory. A new version number alone is easy to forge.
        Some((old.version.as_deref()?, new.version.as_deref()?))
            .filter(|(from, to)| from != to && old.location != new.location)
    }

    fn classify_severity(&self, name: &str, new: Option<&ItemPart>) -> Severity {
        let has_warning = new.is_some_and(|part| part.warning.is_some());
        let old = self.old.and_then(|item| item.parts.get(name));
        let is_metadata_update = self.get_version_update().is_some() && is_metadata_change(old, new);
        if (self.item.routine || is_metadata_update) && !has_warning {
            return Severity::Routine;
        }
        match (self.item.kind, name) {
            (
                ItemKind::Hook
                | ItemKind::Helper
                | ItemKind::Script
                | ItemKind::McpServer
                | ItemKind::Plugin
                | ItemKind::Workflow,
                _,
            ) => Severity::RunsCode,
            _ if new.is_some_and(|part| part.not_measured.is_some()) => Severity::NotMeasured,
            (_, "front matter hooks" | "front matter mcpServers" | INLINE_COMMANDS_PART_NAME) => {
                Severity::RunsCode
            }
            _ if name.starts_with("front matter ") => Severity::Permissions,
            (ItemKind::Skill, _) if !is_prose(name) => Severity::RunsCode,
            (
                ItemKind::Permissions
                | ItemKind::Grant
                | ItemKind::Trust
                | ItemKind::Environment
                | ItemKind::Policy,
                _,
            ) => Severity::Permissions,
            _ => Severity::Configuration,
        }
    }

    pub fn build_change(&self, part: Option<&str>, weight: Severity, summary: String) -> Change {
        let item = self.item;
        let is_file = |name: &&str| {
            let mut both = self.old.into_iter().chain(self.new).filter_map(|item| item.parts.get(*name));
            !name.is_empty() && both.any(|part| part.of == DigestSubject::File)
        };
        let file = match part.or(Some("SKILL.md")).filter(is_file) {
            Some(name) => format!("{}/{name}", item.location),
            None => item.location.clone(),
        };
        let new_commands = |name: &str| {
            let new = self.new.and_then(|item| item.parts.get(name));
            new.map(|new| new.list_new_commands(self.old.and_then(|item| item.parts.get(name))))
                .unwrap_or_default()
        };
        let commands = part
            .map_or_else(|| item.parts.keys().flat_map(|name| new_commands(name)).collect(), new_commands);
        Change {
            item: escape_text(self.id).into_owned(),
            scope: item.scope,
            kind: item.kind,
            name: escape_text(&item.name).into_owned(),
            weight,
            summary: escape_text(&summary).into_owned(),
            file: escape_text(&file).into_owned(),
            notes: Vec::new(),
            history: None,
            source: ChangeSource { id: self.id.to_owned(), part: part.map(str::to_owned), file, commands },
        }
    }
}

/// Returns the escaped warnings and notes for `part`.
pub(crate) fn format_notes(name: &str, part: &ItemPart) -> Vec<String> {
    let prefix = if name.is_empty() || name == "link" { String::new() } else { format!("{name}: ") };
    let link = part.shown.clone().filter(|_| part.of == DigestSubject::File);
    let unscanned_note = part.not_measured.as_ref().map(|cause| format!("not measured: {cause}"));
    let all = [part.warning.clone(), unscanned_note, link].into_iter().flatten();
    all.map(|note| escape_text(&format!("{prefix}{note}")).into_owned()).collect()
}
