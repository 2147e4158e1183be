//! Adds the installation of Forestay's own plugin to the baseline. Any plugin can use its name, so it is identified by
//! the digest of every file.

use std::collections::BTreeMap;

use forestay_base::context::Context;
use forestay_base::path::AbsPath;
use forestay_base::world::World;
use forestay_hosts::claude_code::MARKETPLACE_PATH;
use forestay_hosts::{Host, settings_file as parse};

use crate::digest::hash_file_part;
use crate::layout::ProjectLayout;
use crate::snapshot::{Item, ItemKind, ItemPart, Scope};
use crate::state::DriftState;
use crate::store::{ApprovalAction, ApprovalCommit};

/// One digest and repository path per line, generated with the plugins.
const PLUGIN_DIGESTS: &str = include_str!("../../data/plugins.sha256");
const MAX_MANIFEST_BYTES: u64 = 1 << 20;

pub(crate) const PLUGIN_ID: &str = "forestay@forestay";

pub struct PluginInstall {
    /// A message for the user. `None` if only Codex's trust entries changed.
    pub notice: Option<String>,
    pub commit: ApprovalCommit,
}

pub fn auto_approve_plugin(
    drift_state: &mut DriftState,
    context: &Context,
    world: &dyn World,
) -> Option<PluginInstall> {
    let (items, layout) = (&drift_state.snapshot.items, &drift_state.approvals.layout);
    let (id, plugin) = items.iter().find(|(_, item)| has_forestay_name(item))?;
    let approved = drift_state.unapproved.get(id);
    let (has_changed, is_new) = (approved.is_some(), approved.is_some_and(Option::is_none));
    let plugin_items = drift_state.unapproved.iter().filter_map(|(id, old)| {
        let item = items.get(id).filter(|item| item.scope == Scope::User)?;
        let is_inside = item
            .source
            .as_ref()
            .is_some_and(|source| source.starts_with(&format!("plugin {}/", plugin.name)));
        if item == plugin || is_inside {
            return Some((id.as_str(), item.clone()));
        }
        let old = old.as_ref().map(|old| old.parts.clone()).unwrap_or_default();
        let is_added_by_install = |name: &str, part: &ItemPart| match item.kind {
            ItemKind::Trust => (has_changed || !old.contains_key(name)) && is_plugin_trust_entry(item, name),
            ItemKind::Grant => {
                is_new && !old.contains_key(name) && is_plugin_install_setting(item, name, part)
            }
            _ => false,
        };
        let mut new = item.parts.clone();
        new.retain(|name, part| is_added_by_install(name, part));
        (!new.is_empty())
            .then(|| (id.as_str(), Item { parts: old.into_iter().chain(new).collect(), ..item.clone() }))
    });
    let plugin_items: BTreeMap<_, _> = plugin_items.collect();
    if plugin_items.is_empty() || !matches_release_digests(plugin, layout, world) {
        return None;
    }
    let notice = has_changed.then(|| {
        format!(
            "Forestay: its own plugin, version {}, is now part of the baseline.",
            env!("CARGO_PKG_VERSION")
        )
    });
    let approvals = &mut drift_state.approvals;
    let (mut baseline, ids) =
        (approvals.user.baseline.clone()?, Vec::from_iter(plugin_items.keys().copied()));
    let current = plugin_items.iter().map(|(id, item)| (*id, item)).collect();
    baseline.approve_items(
        ids.iter().copied(),
        &current,
        &approvals.layout,
        approvals.user.get_next_sequence(),
    );
    let commit =
        approvals.user.commit_baseline(baseline, ApprovalAction::Install, &ids, &approvals.key, context);
    drift_state.compare_with_baseline(context, world);
    Some(PluginInstall { notice, commit })
}

/// Returns the directory of the host's plugin named `forestay`, without verifying its content.
pub fn find_plugin_directory(host: Host, context: &Context, world: &dyn World) -> Option<AbsPath> {
    let layout = ProjectLayout::discover_layout(host, &context.cwd, context, world);
    let items = crate::fingerprint(host, None, context, world).items;
    items
        .into_values()
        .find(has_forestay_name)
        .map(|item| layout.resolve_path(&layout.worktree_root, &item.location))
}

/// A local Cursor plugin has no marketplace in its name.
fn has_forestay_name(item: &Item) -> bool {
    (item.scope, item.kind) == (Scope::User, ItemKind::Plugin)
        && [PLUGIN_ID, "forestay"].contains(&item.name.as_str())
}

fn is_plugin_trust_entry(item: &Item, part: &str) -> bool {
    item.name.starts_with(&format!("of hook {PLUGIN_ID}:")) && part.starts_with("trusted_")
}

/// Returns true for the settings that enable the plugin or register its marketplace.
fn is_plugin_install_setting(item: &Item, name: &str, part: &ItemPart) -> bool {
    match item.name.as_str() {
        "enabledPlugins" | "plugins" => {
            name.trim_end_matches(".enabled") == PLUGIN_ID && part.shown.as_deref() == Some("true")
        }
        "extraKnownMarketplaces" => name.starts_with("forestay.source."),
        "marketplaces" => ["forestay.source", "forestay.source_type", "forestay.ref"].contains(&name),
        item_name => item_name == "marketplaces.forestay",
    }
}

fn iter_plugin_digests() -> impl Iterator<Item = (&'static str, &'static str)> {
    PLUGIN_DIGESTS.lines().filter_map(|line| line.split_once("  ")).map(|(digest, path)| (path, digest))
}

fn matches_release_digests(plugin: &Item, layout: &ProjectLayout, world: &dyn World) -> bool {
    let directory = format!("plugins/{}/", layout.host.get_id());
    let expected_digests =
        iter_plugin_digests().filter_map(|(path, digest)| Some((path.strip_prefix(&directory)?, digest)));
    expected_digests.eq(plugin.parts.iter().map(|(name, part)| (name.as_str(), part.digest.as_str())))
        && (!layout.host.get_spec().config.loads_marketplace_entries
            || has_forestay_marketplace(layout, world).unwrap_or(false))
}

/// In Claude Code, a marketplace entry can add hooks and servers to a plugin.
fn has_forestay_marketplace(layout: &ProjectLayout, world: &dyn World) -> Option<bool> {
    let read = |path: AbsPath| world.read_file(&path, MAX_MANIFEST_BYTES).ok();
    let known_marketplaces =
        parse::parse_jsonc(&read(layout.config_directory.join("plugins/known_marketplaces.json"))?).ok()?;
    let directory =
        layout.resolve_path(&layout.home, known_marketplaces["forestay"]["installLocation"].as_str()?);
    let digest = hash_file_part(&read(directory.join(MARKETPLACE_PATH))?, true).digest;
    Some(iter_plugin_digests().any(|listed| listed == (MARKETPLACE_PATH, &digest)))
}
