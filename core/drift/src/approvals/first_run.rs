//! The first session: the user's own configuration becomes the baseline, and a project's files do not.

use std::collections::BTreeSet;

use forestay_base::context::Context;
use forestay_base::world::World;

use crate::snapshot::{Item, ItemKind, Scope};
use crate::state::DriftState;
use crate::store::{self, ApprovalAction, ApprovalCommit};

pub struct FirstRun {
    /// The number of approved items, if this is the host's first session.
    pub approved_count: Option<usize>,
    pub commit: ApprovalCommit,
}

pub fn auto_approve_items(
    drift_state: &mut DriftState,
    context: &Context,
    world: &dyn World,
) -> Option<FirstRun> {
    let approvals = &mut drift_state.approvals;
    let (is_new_user, is_new_project) =
        (approvals.user.baseline.is_none(), approvals.project.baseline.is_none());
    if !is_new_user && !is_new_project {
        return None;
    }
    let layout = approvals.layout.clone();
    // A repository can relocate the host's directory with a variable, so only the first directory seen is trusted.
    let is_other_user_store = |name: &String| {
        name.starts_with(&format!("{}-user", layout.host.get_id())) && *name != layout.get_user_store_name()
    };
    let is_first_session =
        is_new_user && !store::list_store_names(context, world).iter().any(is_other_user_store);
    let is_auto_approved = |item: &Item| {
        let path = layout.resolve_path(&layout.worktree_root, &item.location);
        let home_files = layout.host.get_spec().config.home_files;
        let in_host_directory = path.is_within(&layout.config_directory)
            || home_files.iter().any(|name| path == layout.home.join(name));
        match item.scope {
            Scope::Managed | Scope::User => is_first_session,
            // Opening a project sets its trust settings.
            Scope::Local => {
                is_new_project
                    && in_host_directory
                    && (is_first_session || matches!(item.kind, ItemKind::Trust | ItemKind::Memory))
            }
            Scope::Project => false,
        }
    };
    let ids: BTreeSet<_> = drift_state
        .snapshot
        .items
        .iter()
        .filter(|(_, item)| is_auto_approved(item))
        .map(|(id, _)| id.clone())
        .collect();
    let mut commit = ApprovalCommit::from_unsaved_key(&approvals.key);
    commit.append_commit(approvals.approve_items(
        &ids,
        &drift_state.snapshot,
        ApprovalAction::FirstRun,
        None,
        context,
    ));
    drift_state.compare_with_baseline(context, world);
    Some(FirstRun { approved_count: is_first_session.then_some(ids.len()), commit })
}
