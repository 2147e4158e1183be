//! Lists the changes between two sets of items.

use std::collections::{BTreeMap, BTreeSet};

use crate::change::{Change, Severity};
use crate::item_pair::{ItemPair, MAX_LISTED_PARTS};
use crate::permissions;
use crate::scan::markdown::is_prose;
use crate::snapshot::{Item, ItemKind, Snapshot};

/// Returns every difference, highest severity first. Both snapshots must be created with the same key.
pub fn diff(old: &Snapshot, new: &Snapshot) -> Vec<Change> {
    diff_items(&old.items, &new.items)
}

pub(crate) fn diff_items(old: &BTreeMap<String, Item>, new: &BTreeMap<String, Item>) -> Vec<Change> {
    let ids: BTreeSet<_> = old.keys().chain(new.keys()).collect();
    let mut changes: Vec<_> =
        ids.into_iter().flat_map(|id| compare_item(id, old.get(id), new.get(id))).collect();
    changes.sort_by_key(|change| change.weight);
    changes
}

pub(crate) fn compare_item(id: &str, old: Option<&Item>, new: Option<&Item>) -> Vec<Change> {
    let Some(item) = new.or(old) else { return Vec::new() };
    if old.zip(new).is_some_and(|(old, new)| old.has_same_content(new)) {
        return Vec::new();
    }
    let pair = ItemPair { id, old, new, item };
    let mut differences = pair.list_differences();
    if item.kind == ItemKind::Plugin {
        // A banner names only the first changes, so code precedes prose.
        differences.sort_by_key(|difference| is_prose(difference.name));
    }
    let mut changes = match (item.kind, old, new) {
        _ if differences.is_empty() => Vec::new(),
        (ItemKind::Permissions, ..) => permissions::compare_permissions(&pair, &differences),
        (ItemKind::Hook | ItemKind::Memory, ..) | (_, Some(_), Some(_)) => {
            differences.iter().map(|difference| pair.build_part_change(difference)).collect()
        }
        _ => vec![pair.build_item_change()],
    };
    if changes.len() > MAX_LISTED_PARTS && item.source.is_none() {
        changes.sort_by_key(|change| (change.notes.is_empty(), change.weight));
        let rest = changes.split_off(MAX_LISTED_PARTS);
        let weight = rest.iter().map(|change| change.weight).min().unwrap_or(Severity::Configuration);
        changes.push(pair.build_change(
            None,
            weight,
            format!("{}: {} more files differ", item.format_title(), rest.len()),
        ));
    }
    changes
}
