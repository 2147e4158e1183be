//! The approved items of one user's configuration, or of one project across its branches and worktrees.

use std::collections::{BTreeMap, BTreeSet};

use forestay_base::path::AbsPath;
use serde::{Deserialize, Serialize};

use crate::layout::ProjectLayout;
use crate::snapshot::{Item, ItemOrigin, Scope};

pub(crate) const BASELINE_VERSION: u32 = 1;
/// Beyond this many branches and worktrees, the least recently approved one is evicted.
const MAX_PARTITIONS: usize = 32;
/// The name of the partition for items that no checkout changes.
const GLOBAL_PARTITION: &str = "";
const BRANCH_PREFIX: &str = "branch ";

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Baseline {
    pub(crate) version: u32,
    /// The partitions, by name. An item belongs to a branch, to a worktree, or to the global partition.
    lines: BTreeMap<String, BaselinePartition>,
}

type BaselinePartition = BTreeMap<String, ApprovedItem>;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct ApprovedItem {
    /// `None` once its removal is approved, so that an older approval in another partition does not restore it.
    pub item: Option<Item>,
    /// The sequence number of the approval log entry that approved it.
    pub sequence: u64,
    /// The files that let an approved `.forestay.toml` loosen the policy.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub markers: BTreeSet<AbsPath>,
}

impl Default for Baseline {
    fn default() -> Self {
        Self { version: BASELINE_VERSION, lines: BTreeMap::new() }
    }
}

/// The current state of the items that one baseline covers.
pub(crate) type CurrentItems<'a> = BTreeMap<&'a str, &'a Item>;

impl Baseline {
    /// Returns each id whose current state is not approved, with the approved item that it is compared to.
    pub(crate) fn find_unapproved(
        &self,
        current: &CurrentItems,
        layout: &ProjectLayout,
    ) -> BTreeMap<String, Option<Item>> {
        let partitions = [
            self.lines.get(GLOBAL_PARTITION),
            self.lines.get(&get_checkout_partition_name(layout)),
            self.find_branch_partition(current, layout),
        ];
        let partitions: Vec<_> = partitions.into_iter().flatten().collect();
        let mut unapproved = BTreeMap::new();
        for (&id, &item) in current {
            let own_approval = partitions.iter().find_map(|partition| partition.get(id));
            // A later approval on another branch also applies here, as after a merge. An earlier one does not.
            let min_sequence = own_approval.map_or(0, |own_approval| own_approval.sequence);
            let mut versions = self.lines.values().filter_map(|partition| partition.get(id));
            if !versions.any(|approved| approved.sequence >= min_sequence && approved.matches_item(item)) {
                unapproved
                    .insert(id.to_owned(), own_approval.and_then(|own_approval| own_approval.item.clone()));
            }
        }
        for (id, approved) in partitions.into_iter().flatten() {
            if approved.item.is_some() && !current.contains_key(id.as_str()) {
                unapproved.insert(id.clone(), approved.item.clone());
            }
        }
        unapproved
    }

    /// Returns the current branch's partition or, if it has none, that of the most similar branch.
    fn find_branch_partition(
        &self,
        current: &CurrentItems,
        layout: &ProjectLayout,
    ) -> Option<&BaselinePartition> {
        let distance = |partition: &&BaselinePartition| {
            let present = partition.iter().filter(|(_, approved)| approved.item.is_some());
            let removed_count = present.filter(|(id, _)| !current.contains_key(id.as_str())).count();
            let differing = current.iter().filter(|(id, item)| {
                !partition.get(**id).is_some_and(|approved| approved.matches_item(item))
            });
            (removed_count + differing.count(), std::cmp::Reverse(get_last_sequence(partition)))
        };
        let own_partition =
            layout.get_branch().and_then(|_| self.lines.get(&get_branch_partition_name(layout)));
        own_partition.or_else(|| {
            self.lines
                .iter()
                .filter(|(name, _)| name.starts_with(BRANCH_PREFIX))
                .map(|(_, partition)| partition)
                .min_by_key(distance)
        })
    }

    /// Approves the current state of each of `ids`, which may be its removal.
    pub(crate) fn approve_items<'a>(
        &mut self,
        ids: impl Iterator<Item = &'a str>,
        current: &CurrentItems,
        layout: &ProjectLayout,
        sequence: u64,
    ) {
        let (branch, checkout) = (get_branch_partition_name(layout), get_checkout_partition_name(layout));
        if current.values().any(|item| item.scope == Scope::Project)
            || self.lines.keys().any(|name| name.starts_with(BRANCH_PREFIX))
        {
            let inherited = self.find_branch_partition(current, layout).cloned().unwrap_or_default();
            self.lines.insert(branch.clone(), inherited);
        }
        for id in ids {
            let item = current.get(id).copied();
            let target_partition = item.map(|item| match item.scope {
                _ if item.checkout_only => checkout.as_str(),
                Scope::Project => branch.as_str(),
                _ => GLOBAL_PARTITION,
            });
            for name in [GLOBAL_PARTITION, &branch, &checkout] {
                let old = self.lines.get_mut(name).and_then(|partition| partition.remove(id));
                let approved_item = if target_partition == Some(name)
                    || (target_partition.is_none() && old.is_some() && name != GLOBAL_PARTITION)
                {
                    item.cloned()
                } else {
                    continue;
                };
                let markers = old
                    .filter(|old| item.is_some_and(|item| old.matches_item(item)))
                    .map(|old| old.markers)
                    .unwrap_or_default();
                self.lines
                    .entry(name.to_owned())
                    .or_default()
                    .insert(id.to_owned(), ApprovedItem { item: approved_item, sequence, markers });
            }
        }
        while self.lines.len() > MAX_PARTITIONS {
            let others = self
                .lines
                .iter()
                .filter(|(name, _)| ![GLOBAL_PARTITION, &branch, &checkout].contains(&name.as_str()));
            let Some(oldest) = others
                .min_by_key(|(_, partition)| get_last_sequence(partition))
                .map(|(name, _)| name.clone())
            else {
                break;
            };
            self.lines.remove(&oldest);
        }
    }

    /// Revokes, on every branch, the approval of each item that matches `predicate`, and returns their ids.
    pub(crate) fn revoke_items(&mut self, predicate: impl Fn(&str, &Item) -> bool) -> BTreeSet<String> {
        let ids: BTreeSet<_> =
            self.iter_items().filter(|(id, item)| predicate(id, item)).map(|(id, _)| id.to_owned()).collect();
        self.lines.values_mut().for_each(|partition| partition.retain(|id, _| !ids.contains(id)));
        ids
    }

    pub(crate) fn add_marker(&mut self, id: &str, item: &Item, marker: &AbsPath) {
        let versions = self.lines.values_mut().filter_map(|partition| partition.get_mut(id));
        versions
            .filter(|approved| approved.matches_item(item))
            .for_each(|approved| approved.markers.extend([marker.clone()]));
    }

    pub(crate) fn list_markers(&self) -> BTreeSet<&AbsPath> {
        self.lines
            .values()
            .flat_map(BaselinePartition::values)
            .flat_map(|approved| &approved.markers)
            .collect()
    }

    /// Every approved version of every item.
    pub(crate) fn iter_items(&self) -> impl Iterator<Item = (&str, &Item)> {
        self.lines
            .values()
            .flatten()
            .filter_map(|(id, approved)| Some((id.as_str(), approved.item.as_ref()?)))
    }

    pub(crate) fn list_known_directories(&self) -> BTreeSet<ItemOrigin> {
        self.iter_items().filter_map(|(_, item)| item.via.clone()).collect()
    }
}

impl ApprovedItem {
    fn matches_item(&self, item: &Item) -> bool {
        self.item.as_ref().is_some_and(|approved| approved.has_same_content(item))
    }
}

fn get_last_sequence(partition: &BaselinePartition) -> u64 {
    partition.values().map(|approved| approved.sequence).max().unwrap_or_default()
}

fn get_branch_partition_name(layout: &ProjectLayout) -> String {
    format!("{BRANCH_PREFIX}{}", layout.get_branch().unwrap_or("HEAD"))
}

fn get_checkout_partition_name(layout: &ProjectLayout) -> String {
    format!("checkout {}", layout.worktree_root.as_str())
}
