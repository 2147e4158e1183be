//! `approve`: displays one scan, and approves exactly that scan.

use std::collections::BTreeSet;

use forestay_base::context::Context;
use forestay_base::outcome::{CommandResult, Outcome};
use forestay_base::path::AbsPath;
use forestay_base::text::escape_text;
use forestay_base::world::{FileOperation, World};
use forestay_hosts::Host;
use serde::Serialize;

use crate::change::Change;
use crate::error::DriftError;
use crate::import;
use crate::layout::ProjectLayout;
use crate::report::{self, HostStatus};
use crate::snapshot::{Item, ItemKind};
use crate::state::{Approvals, DriftOptions, DriftState, compute_pending_digest};
use crate::store::{ApprovalAction, ApprovalCommit};

#[derive(Debug, Clone, Default)]
pub struct ApprovalSelection {
    /// Names, paths or ids. Empty selects every item.
    pub items: Vec<String>,
    /// Only what affirm or AgenTrust has approved, and has not changed since.
    pub import: bool,
    /// Reinitializes a corrupt baseline.
    pub reset: bool,
    /// Fails unless the pending changes have this digest, as printed by `status`.
    pub digest: Option<String>,
}

pub struct ApprovalPlan {
    selected: Vec<(DriftState, BTreeSet<String>)>,
    reset: bool,
}

#[derive(Debug, Serialize)]
pub struct ApprovalReport {
    pub hosts: Vec<HostApproval>,
}

#[derive(Debug, Serialize)]
pub struct HostApproval {
    pub host: Host,
    /// Item ids.
    pub approved: BTreeSet<String>,
    changes: Vec<Change>,
    /// The approval log digest.
    pub digest: String,
}

/// Returns true if `selector` matches the item: by id, name, kind and name, or a path at or above its file.
pub(crate) fn matches_selector(selector: &str, id: &str, item: &Item, layout: &ProjectLayout) -> bool {
    let (kind, file) =
        (item.kind.get_id_and_title().0, layout.resolve_path(&layout.worktree_root, &item.location));
    let is_path = |base: &AbsPath| {
        let path = layout.resolve_path(base, selector);
        file.is_within(&path) || path.strip_base(&file).is_some_and(|part| item.parts.contains_key(part))
    };
    // Reports print paths relative to the root, whatever the user's working directory.
    let allows_root_relative = !matches!(selector.split('/').next(), Some("." | ".."));
    [id, &escape_text(id), &item.name, &item.format_title(), &format!("{kind}:{}", item.name)]
        .contains(&selector)
        || (!selector.is_empty()
            && (is_path(&layout.cwd) || (allows_root_relative && is_path(&layout.worktree_root))))
}

impl ApprovalPlan {
    pub fn from_selection(
        selection: &ApprovalSelection,
        options: &DriftOptions,
        context: &Context,
        world: &dyn World,
    ) -> Result<Self, DriftError> {
        let drift_states = DriftState::scan_hosts(options, selection.reset, context, world)?;
        if selection
            .digest
            .as_ref()
            .is_some_and(|digest| *digest != compute_pending_digest(drift_states.iter()))
        {
            return Err(DriftError::StaleDigest);
        }
        let (mut selected, mut unmatched) = (Vec::new(), BTreeSet::from_iter(&selection.items));
        for mut drift_state in drift_states {
            let removed = drift_state.unapproved.iter().filter_map(|(id, old)| Some((id, old.as_ref()?)));
            let mut matched_ids = BTreeSet::new();
            for (id, item) in drift_state.snapshot.items.iter().chain(removed) {
                for selector in selection
                    .items
                    .iter()
                    .filter(|selector| matches_selector(selector, id, item, &drift_state.approvals.layout))
                {
                    unmatched.remove(selector);
                    matched_ids.insert(id.clone());
                }
            }
            let mut ids: BTreeSet<_> = drift_state.unapproved.keys().cloned().collect();
            // An approved policy has no marker yet in a new worktree.
            if get_policy_marker_path(&drift_state, context)
                .is_some_and(|marker| world.stat(&marker).is_err())
            {
                ids.extend(
                    drift_state
                        .snapshot
                        .items
                        .iter()
                        .filter(|(_, item)| item.kind == ItemKind::Policy)
                        .map(|(id, _)| id.clone()),
                );
            }
            ids.retain(|id| selection.items.is_empty() || matched_ids.contains(id));
            if selection.import {
                let importable = import::find_importable_approvals(&drift_state, true, world);
                ids.retain(|id| importable.contains_key(id));
                for change in &mut drift_state.changes {
                    change.notes.extend(
                        importable
                            .get(&change.source.id)
                            .map(|tool| format!("matches the approval in {tool}")),
                    );
                }
            }
            drift_state.changes.retain(|change| ids.contains(&change.source.id));
            report::add_history(&mut drift_state, false, context, world);
            selected.push((drift_state, ids));
        }
        match unmatched.first() {
            Some(selector) => Err(DriftError::UnknownItem { selector: (*selector).clone() }),
            None => Ok(Self { selected, reset: selection.reset }),
        }
    }

    pub fn iter_drift_states(&self) -> impl Iterator<Item = &DriftState> {
        self.selected.iter().map(|(drift_state, _)| drift_state)
    }

    /// Returns true if there is nothing to approve.
    pub fn is_empty(&self) -> bool {
        self.selected.iter().all(|(_, ids)| ids.is_empty())
    }

    /// Reports what would be approved, and saves a new key so that the digests stay the same.
    pub fn build_preview(&self) -> CommandResult<Vec<HostStatus>> {
        let pending = self.selected.iter().filter(|(_, ids)| !ids.is_empty());
        let report = pending.map(|(drift_state, _)| HostStatus::from_drift_state(drift_state)).collect();
        let key = self
            .selected
            .first()
            .map(|(drift_state, _)| ApprovalCommit::from_unsaved_key(&drift_state.approvals.key))
            .unwrap_or_default();
        CommandResult { report, exit_code: 0, writes: key.into_writes(&make_save_failure_outcome()) }
    }

    /// Returns the error for when no terminal is available for confirmation.
    pub fn make_unconfirmed_error(&self) -> DriftError {
        DriftError::Unconfirmed { pending_digest: compute_pending_digest(self.iter_drift_states()) }
    }

    /// Call this after the preview's writes. The approvals are reloaded, because they may have changed while the user
    /// was confirming.
    pub fn commit_approvals(
        self,
        context: &Context,
        world: &dyn World,
    ) -> Result<CommandResult<ApprovalReport>, DriftError> {
        let (mut commit, mut hosts) = (ApprovalCommit::default(), Vec::new());
        for (drift_state, ids) in self.selected {
            let host = drift_state.snapshot.host;
            let mut approvals = Approvals::load_for_host(host, &context.cwd, self.reset, context, world)?;
            if approvals.key.bytes != drift_state.approvals.key.bytes
                || approvals.layout.worktree_root != drift_state.approvals.layout.worktree_root
            {
                return Err(DriftError::ConcurrentChange);
            }
            // Uses the branch that was displayed, even if another is now checked out.
            approvals.layout = drift_state.approvals.layout.clone();
            let has_policy = |id: &String| {
                drift_state.snapshot.items.get(id).is_some_and(|item| item.kind == ItemKind::Policy)
            };
            let marker = get_policy_marker_path(&drift_state, context).filter(|_| ids.iter().any(has_policy));
            commit.append_commit(approvals.approve_items(
                &ids,
                &drift_state.snapshot,
                ApprovalAction::Approve,
                marker.as_ref(),
                context,
            ));
            if let Some(path) = marker {
                commit.add_required(FileOperation::Replace { path, bytes: Vec::new() });
            }
            let digest = approvals.compute_digest().unwrap_or_default();
            hosts.push(HostApproval { host, approved: ids, changes: drift_state.changes, digest });
        }
        let writes = commit.into_writes(&make_save_failure_outcome());
        Ok(CommandResult { report: ApprovalReport { hosts }, exit_code: 0, writes })
    }
}

fn get_policy_marker_path(drift_state: &DriftState, context: &Context) -> Option<AbsPath> {
    Some(forestay_policy::effective::get_approval_marker_path(
        context,
        &drift_state.approvals.layout.worktree_root,
        drift_state.policy.as_ref()?,
    ))
}

pub(crate) fn make_save_failure_outcome() -> Outcome {
    Outcome::from_error(DriftError::SaveFailed, 2)
}
