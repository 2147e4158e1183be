//! The report of `show`: the agent's configuration.

use forestay_base::context::Context;
use forestay_base::outcome::CommandResult;
use forestay_base::path::AbsPath;
use forestay_base::text::escape_text;
use forestay_base::world::World;
use forestay_hosts::Host;
use serde::Serialize;

use super::{build_key_writes, format_item_parts, format_project_path, list_self_reported, list_unscanned};
use crate::error::DriftError;
use crate::item_pair::format_notes;
use crate::scan::config_sources::list_unscanned_sources;
use crate::snapshot::{Item, ItemKind, Scope, Snapshot};
use crate::state::{DriftOptions, DriftState};

#[derive(Debug, Serialize)]
pub struct ConfigurationReport {
    pub hosts: Vec<HostConfiguration>,
}

#[derive(Debug, Serialize)]
pub struct HostConfiguration {
    pub host: Host,
    project: AbsPath,
    /// The approval log digest.
    digest: Option<String>,
    pub snapshot: Snapshot,
    /// Item ids.
    unapproved: Vec<String>,
    pub not_measured: Vec<String>,
    /// The sources that no scan covers.
    pub cannot_be_measured: Vec<String>,
    #[serde(skip)]
    pub project_display_path: String,
    /// The scanned items, sorted by scope and kind.
    #[serde(skip)]
    pub items: Vec<ItemSummary>,
    #[serde(skip)]
    pub self_reported: Vec<String>,
}

/// Its strings are masked and escaped.
#[derive(Debug)]
pub struct ItemSummary {
    pub scope: Scope,
    pub title: String,
    /// `None` if it is the item's name.
    pub location: Option<String>,
    pub is_dormant: bool,
    pub is_approved: bool,
    /// The item's parts on one line, then their notes.
    pub details: Vec<String>,
}

/// Lists every scanned item, and the sources that are not scanned.
pub fn report_configuration(
    options: &DriftOptions,
    context: &Context,
    world: &dyn World,
) -> Result<CommandResult<ConfigurationReport>, DriftError> {
    let drift_states = DriftState::scan_hosts(options, false, context, world)?;
    let writes = build_key_writes(&drift_states);
    let hosts = drift_states.into_iter().map(describe_host).collect();
    Ok(CommandResult { report: ConfigurationReport { hosts }, exit_code: 0, writes })
}

fn describe_host(drift_state: DriftState) -> HostConfiguration {
    let snapshot = &drift_state.snapshot;
    let mut items: Vec<_> =
        snapshot.items.iter().filter(|(_, item)| item.kind != ItemKind::SelfReported).collect();
    items.sort_by_key(|(_, item)| (item.scope, item.kind));
    HostConfiguration {
        host: snapshot.host,
        project: drift_state.approvals.layout.worktree_root.clone(),
        digest: drift_state.approvals.compute_digest(),
        unapproved: drift_state.unapproved.keys().cloned().collect(),
        not_measured: list_unscanned(snapshot.items.values(), &snapshot.unsearched),
        cannot_be_measured: list_unscanned_sources(snapshot.host).map(str::to_owned).collect(),
        project_display_path: format_project_path(&drift_state),
        items: items
            .into_iter()
            .map(|(id, item)| summarize_item(item, !drift_state.unapproved.contains_key(id)))
            .collect(),
        self_reported: list_self_reported(snapshot.items.values()),
        snapshot: drift_state.snapshot,
    }
}

fn summarize_item(item: &Item, is_approved: bool) -> ItemSummary {
    let parts = Some(format_item_parts(item)).filter(|parts| !parts.is_empty());
    let notes = item
        .parts
        .iter()
        .filter(|(_, part)| part.not_measured.is_none())
        .flat_map(|(name, part)| format_notes(name, part));
    ItemSummary {
        scope: item.scope,
        title: escape_text(&item.format_title()).into_owned(),
        location: (item.location != item.name).then(|| escape_text(&item.location).into_owned()),
        is_dormant: item.dormant,
        is_approved,
        details: parts.into_iter().chain(notes).collect(),
    }
}
