//! The reports of `status` and `show`. Their serialized fields are the `--json` output.

mod configuration;
mod history;

use forestay_base::context::Context;
use forestay_base::outcome::{CommandResult, Write};
use forestay_base::path::AbsPath;
use forestay_base::text::{escape_text, truncate_and_escape};
use forestay_base::world::World;
use forestay_hosts::Host;
use serde::Serialize;

pub use self::configuration::{ConfigurationReport, ItemSummary, report_configuration};
pub use self::history::add_history;
use crate::change::Change;
use crate::error::DriftError;
use crate::import;
use crate::snapshot::{DigestSubject, Item, ItemKind};
use crate::state::{DriftOptions, DriftState, compute_pending_digest};

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum DriftStatus {
    Same,
    Drift,
}

#[derive(Debug, Serialize)]
pub struct StatusReport {
    status: DriftStatus,
    pub hosts: Vec<HostStatus>,
    /// The argument of `approve --digest`, if there is drift.
    pub pending_digest: Option<String>,
    #[serde(rename = "importable")]
    pub importable_count: usize,
    /// Whether a host has changes but no baseline of the user's configuration.
    #[serde(skip)]
    pub is_before_first_session: bool,
}

/// Its strings, except `project`, are masked and escaped.
#[derive(Debug, Serialize)]
pub struct HostStatus {
    pub host: Host,
    project: AbsPath,
    status: DriftStatus,
    /// The approval log digest.
    pub digest: Option<String>,
    pub changes: Vec<Change>,
    pub not_measured: Vec<String>,
    pub self_reported: Vec<String>,
    #[serde(skip)]
    pub project_display_path: String,
    #[serde(skip)]
    pub item_count: usize,
    #[serde(skip)]
    pub is_new_project: bool,
}

impl DriftStatus {
    pub fn from_changes(changes: &[Change]) -> Self {
        if changes.is_empty() { Self::Same } else { Self::Drift }
    }
}

impl HostStatus {
    pub(crate) fn from_drift_state(drift_state: &DriftState) -> Self {
        let snapshot = &drift_state.snapshot;
        Self {
            host: snapshot.host,
            project: drift_state.approvals.layout.worktree_root.clone(),
            status: DriftStatus::from_changes(&drift_state.changes),
            digest: drift_state.approvals.compute_digest(),
            changes: drift_state.changes.clone(),
            not_measured: list_unscanned(snapshot.items.values(), &snapshot.unsearched),
            self_reported: list_self_reported(snapshot.items.values()),
            project_display_path: format_project_path(drift_state),
            item_count: snapshot.items.len(),
            is_new_project: is_new_project(drift_state, drift_state.list_reportable_changes()),
        }
    }
}

/// Exits 0 if there is no drift, and 1 otherwise. `include_diff` adds each changed file's diff.
pub fn report_status(
    options: &DriftOptions,
    include_diff: bool,
    context: &Context,
    world: &dyn World,
) -> Result<CommandResult<StatusReport>, DriftError> {
    let mut drift_states = DriftState::scan_hosts(options, false, context, world)?;
    drift_states.iter_mut().for_each(|drift_state| add_history(drift_state, include_diff, context, world));
    let has_drift = drift_states.iter().any(|drift_state| !drift_state.changes.is_empty());
    let report = StatusReport {
        status: if has_drift { DriftStatus::Drift } else { DriftStatus::Same },
        hosts: drift_states.iter().map(HostStatus::from_drift_state).collect(),
        pending_digest: has_drift.then(|| compute_pending_digest(drift_states.iter())),
        importable_count: drift_states
            .iter()
            .map(|drift_state| import::find_importable_approvals(drift_state, false, world).len())
            .sum(),
        is_before_first_session: drift_states.iter().any(|drift_state| {
            drift_state.approvals.user.baseline.is_none() && !drift_state.changes.is_empty()
        }),
    };
    Ok(CommandResult { report, exit_code: u8::from(has_drift), writes: build_key_writes(&drift_states) })
}

/// Whether these changes are only the files of a project that the user has never approved.
pub fn is_new_project<'a>(drift_state: &DriftState, changes: impl IntoIterator<Item = &'a Change>) -> bool {
    let mut changes = changes.into_iter().peekable();
    changes.peek().is_some()
        && changes.all(|change| change.scope.is_per_project())
        && !drift_state.approvals.project.has_manual_approval()
}

/// Saves a new key, because a displayed digest must be reproducible in the next run.
fn build_key_writes(drift_states: &[DriftState]) -> Vec<Write> {
    Vec::from_iter(
        drift_states
            .first()
            .and_then(|drift_state| drift_state.approvals.key.get_pending_write())
            .map(|change| change.into_optional_write()),
    )
}

/// An item's parts on one line: the names of files, and masked values.
fn format_item_parts(item: &Item) -> String {
    let parts = item.parts.iter().filter_map(|(name, part)| {
        match (name.as_str(), part.shown.as_ref().filter(|_| part.of == DigestSubject::Value)) {
            ("", shown) => shown.cloned(),
            (name, Some(shown)) => Some(format!("{name}={shown}")),
            (name, None) => Some(name.to_owned()),
        }
    });
    let max_chars =
        if item.source.is_some() || item.kind == ItemKind::SelfReported { usize::MAX } else { 300 };
    truncate_and_escape(&parts.collect::<Vec<_>>().join(", "), max_chars)
}

fn list_self_reported<'a>(items: impl Iterator<Item = &'a Item>) -> Vec<String> {
    let reported = items.filter(|item| item.kind == ItemKind::SelfReported);
    reported.map(|item| format!("{}: {}", item.name, format_item_parts(item))).collect()
}

pub(crate) fn list_unscanned<'a>(
    items: impl Iterator<Item = &'a Item>,
    unsearched: &[String],
) -> Vec<String> {
    let unread = items.flat_map(|item| {
        item.parts.iter().filter_map(|(name, part)| {
            let slash = if name.is_empty() { "" } else { "/" };
            Some(format!("{}{slash}{name}: {}", item.location, part.not_measured.as_ref()?))
        })
    });
    unread.chain(unsearched.iter().cloned()).map(|line| escape_text(&line).into_owned()).collect()
}

/// Returns the project's root as reports display it, escaped.
fn format_project_path(drift_state: &DriftState) -> String {
    let layout = &drift_state.approvals.layout;
    escape_text(&layout.format_path(&layout.worktree_root, false)).into_owned()
}
