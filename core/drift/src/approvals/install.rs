//! Adds Forestay's own install or upgrade to the baseline. It is identified by what changes while `install` runs, not
//! by its content, which could be imitated.

use std::collections::{BTreeMap, BTreeSet};

use forestay_base::context::Context;
use forestay_base::outcome::Outcome;
use forestay_base::world::World;
use forestay_hosts::Host;

use crate::error::DriftError;
use crate::scan::SearchMode;
use crate::self_report::SelfReport;
use crate::snapshot::{Item, ItemKind, Scope, Snapshot};
use crate::state::{Approvals, DriftState};
use crate::store::ApprovalAction;

pub struct InstallTracker {
    before: Vec<Snapshot>,
}

impl InstallTracker {
    /// Call this before `install` changes anything. Cursor reads the other hosts' files, so all hosts are scanned.
    pub fn capture_before_install(context: &Context, world: &dyn World) -> Self {
        Self {
            before: Host::ALL
                .into_iter()
                .filter_map(|host| Some(load_drift_state(host, context, world)?.snapshot))
                .collect(),
        }
    }

    pub fn approve_install_changes(self, context: &Context, world: &dyn World) -> Outcome {
        let on_failure = Outcome::from_error(DriftError::InstallNotSaved, 0);
        let mut writes = Vec::new();
        for before in self.before {
            let Some(DriftState { mut approvals, snapshot: after, .. }) =
                load_drift_state(before.host, context, world)
            else {
                continue;
            };
            let (Some(mut baseline), layout) = (approvals.user.baseline.clone(), &approvals.layout) else {
                continue;
            };
            let approved: BTreeMap<_, _> =
                baseline.iter_items().map(|(id, item)| (id.to_owned(), item.clone())).collect();
            let ids: BTreeSet<_> = before.items.keys().chain(after.items.keys()).collect();
            let merge_item = |id: &String| {
                merge_installed_parts(approved.get(id), before.items.get(id), after.items.get(id))
            };
            let changed: BTreeMap<_, _> =
                ids.into_iter().filter_map(|id| Some((id.as_str(), merge_item(id)?))).collect();
            if !changed.is_empty() {
                let current = changed
                    .iter()
                    .filter(|(_, item)| !item.parts.is_empty())
                    .map(|(id, item)| (*id, item))
                    .collect();
                let ids: Vec<_> = changed.keys().copied().collect();
                baseline.approve_items(
                    ids.iter().copied(),
                    &current,
                    layout,
                    approvals.user.get_next_sequence(),
                );
                writes.extend(
                    approvals
                        .user
                        .commit_baseline(baseline, ApprovalAction::Install, &ids, &approvals.key, context)
                        .into_writes(&on_failure),
                );
            }
        }
        Outcome { writes, ..Outcome::default() }
    }
}

/// Returns `None` for a host with no baseline: its first session approves the install with everything else.
fn load_drift_state(host: Host, context: &Context, world: &dyn World) -> Option<DriftState> {
    let approvals = Approvals::load_for_host(host, &context.cwd, false, context, world)
        .ok()
        .filter(|approvals| approvals.user.baseline.is_some())?;
    Some(DriftState::from_approvals(
        approvals,
        SearchMode::Quick,
        Vec::new(),
        &SelfReport::default(),
        context,
        world,
    ))
}

/// Returns `approved` updated with the parts that the install changed, if any. Other drift in the item remains
/// unapproved.
fn merge_installed_parts(
    approved: Option<&Item>,
    before: Option<&Item>,
    after: Option<&Item>,
) -> Option<Item> {
    let item = after.or(before).filter(|item| item.scope == Scope::User)?;
    let get_parts = |item: Option<&Item>| item.map(|item| item.parts.clone()).unwrap_or_default();
    let (old, new) = (get_parts(before), get_parts(after));
    // Besides its hooks and skills, an install writes Codex's trust entries for them and the `version` of Cursor's
    // file.
    let is_forestay_item = item.name.contains("forestay")
        || item.kind == ItemKind::Trust
        || (item.kind, item.name.as_str()) == (ItemKind::Setting, "version");
    let changed_names =
        old.keys().chain(new.keys()).filter(|name| is_forestay_item || name.contains("forestay"));
    let changed_names: BTreeSet<_> = changed_names
        .filter(|name| old.get(*name).map(|part| &part.digest) != new.get(*name).map(|part| &part.digest))
        .collect();
    let mut merged = Item { parts: get_parts(approved), ..item.clone() };
    for &name in &changed_names {
        match new.get(name) {
            Some(part) => merged.parts.insert(name.clone(), part.clone()),
            None => merged.parts.remove(name),
        };
    }
    (!changed_names.is_empty() && merged.parts != get_parts(approved)).then_some(merged)
}
