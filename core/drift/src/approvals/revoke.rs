//! `revoke`: removes approvals on every branch.

use std::collections::BTreeSet;

use forestay_base::context::Context;
use forestay_base::outcome::CommandResult;
use forestay_base::world::World;
use forestay_hosts::Host;
use serde::Serialize;

use super::plan::{make_save_failure_outcome, matches_selector};
use crate::error::DriftError;
use crate::state::{Approvals, DriftOptions, select_hosts};
use crate::store::{ApprovalAction, ApprovalCommit};

#[derive(Debug, Serialize)]
pub struct RevocationReport {
    pub hosts: Vec<HostRevocation>,
    /// Whether the approvals of the user's configuration were excluded by default.
    #[serde(skip)]
    pub is_project_only: bool,
}

#[derive(Debug, Serialize)]
pub struct HostRevocation {
    pub host: Host,
    /// Item ids, unescaped.
    pub revoked: BTreeSet<String>,
    /// The approval log digest.
    pub digest: Option<String>,
}

/// If `items` is empty, revokes the project's approvals and, with `all`, those of the user's configuration too.
pub fn revoke_approvals(
    items: &[String],
    all: bool,
    options: &DriftOptions,
    context: &Context,
    world: &dyn World,
) -> Result<CommandResult<RevocationReport>, DriftError> {
    let (mut commit, mut hosts) = (ApprovalCommit::default(), Vec::new());
    let mut unmatched = BTreeSet::from_iter(items);
    for host in select_hosts(options.host, context, world) {
        let mut approvals = Approvals::load_for_host(host, &context.cwd, false, context, world)?;
        let layout = approvals.layout.clone();
        unmatched.retain(|selector| {
            !approvals.iter_items().any(|(id, item)| matches_selector(selector, id, item, &layout))
        });
        let mut revoked = BTreeSet::new();
        for (store, by_default) in [(&mut approvals.user, all), (&mut approvals.project, true)] {
            let Some(mut baseline) = store.baseline.clone() else { continue };
            let ids = baseline.revoke_items(|id, item| {
                if items.is_empty() {
                    by_default
                } else {
                    items.iter().any(|selector| matches_selector(selector, id, item, &layout))
                }
            });
            if !ids.is_empty() {
                let id_list: Vec<_> = ids.iter().map(String::as_str).collect();
                commit.append_commit(store.commit_baseline(
                    baseline,
                    ApprovalAction::Revoke,
                    &id_list,
                    &approvals.key,
                    context,
                ));
            }
            revoked.extend(ids);
        }
        hosts.push(HostRevocation { host, revoked, digest: approvals.compute_digest() });
    }
    if let Some(&selector) = unmatched.first() {
        return Err(DriftError::UnknownApproval { selector: selector.clone() });
    }
    let report = RevocationReport { hosts, is_project_only: items.is_empty() && !all };
    Ok(CommandResult { report, exit_code: 0, writes: commit.into_writes(&make_save_failure_outcome()) })
}
