//! Creates a snapshot. Each batch finds and reads its targets, and what they reference (an import, a script, a plugin's
//! hooks) becomes the next batch's targets.

mod claude;
pub(super) mod config_sources;
mod files;
pub(super) mod markdown;
mod marketplace;
mod nested;
mod package_scripts;
mod plan;
mod plugins;
pub(super) mod read;
mod references;
mod script_calls;
mod scripts;
pub(super) mod walk;
mod workspaces;

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use forestay_base::context::Context;
use forestay_base::path::AbsPath;
use forestay_base::world::World;
use forestay_hosts::config::{ConfigSpec, DiscoverySettings, ScanMode, ScanRevision};

use self::marketplace::MarketplaceEntry;
use self::package_scripts::PackageScripts;
use self::read::BatchReader;
use self::walk::DirectoryWalker;
use crate::digest::HmacKey;
use crate::layout::ProjectLayout;
use crate::snapshot::{Item, ItemKind, ItemOrigin, SNAPSHOT_VERSION, Scope, Snapshot};

/// How thoroughly to search directories that are not known to contain configuration files.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum SearchMode {
    /// Within a small budget, as a hook requires.
    Quick,
    Full,
    /// The project files that a session started in any directory could load, ignoring line endings.
    Lock,
}

pub(crate) struct ScanRequest<'a> {
    pub layout: &'a ProjectLayout,
    pub search: SearchMode,
    pub key: Option<&'a HmacKey>,
    /// Subdirectories to scan regardless of the budget.
    pub known_directories: &'a BTreeSet<ItemOrigin>,
    /// Plugin data can be large, and its changes are not shown in the banner.
    pub include_plugin_data: bool,
    pub revision: ScanRevision,
    /// For `Search::Lock`: the paths that git tracks, relative to the root. They replace a directory walk.
    pub tracked_paths: &'a [&'a str],
}

pub(crate) struct ScanResult {
    pub snapshot: Snapshot,
    /// The project's `.forestay.toml`, exactly as it was hashed.
    pub policy: Option<Vec<u8>>,
}

/// A path or pattern to scan.
#[derive(Debug, Clone)]
struct ScanTarget {
    path: AbsPath,
    /// A pattern relative to `path`.
    pattern: &'static str,
    kind: ItemKind,
    scan_mode: ScanMode,
    origin: ScanOrigin,
    /// The path was inferred from text, so only an existing file counts.
    is_speculative: bool,
}

/// The attributes that an item passes to the files that it references.
#[derive(Debug, Clone)]
struct ScanOrigin {
    scope: Scope,
    via: Option<ItemOrigin>,
    routine: bool,
    dormant: bool,
    checkout_only: bool,
    /// The directory in which its commands run.
    cwd: AbsPath,
    plugin: Option<Rc<PluginInfo>>,
}

#[derive(Debug)]
struct PluginInfo {
    name: String,
    version: Option<String>,
    directory: AbsPath,
    /// Set if the plugin's entry in its marketplace defines hooks or servers.
    marketplace_entry: Option<MarketplaceEntry>,
}

struct ConfigScanner<'a> {
    request: &'a ScanRequest<'a>,
    layout: &'a ProjectLayout,
    config_spec: &'static ConfigSpec,
    context: &'a Context,
    world: &'a dyn World,
    walker: DirectoryWalker<'a>,
    queue: Vec<ScanTarget>,
    /// The id of each scanned item, which prevents cycles, and whether it was routine or dormant.
    seen: BTreeSet<(String, bool)>,
    /// The paths of the user's own items, which a project in or below the home directory would find again.
    user_paths: BTreeSet<AbsPath>,
    /// The directories whose `ScanMode::FirstInDirectory` file has been found.
    resolved_directories: BTreeSet<AbsPath>,
    /// The subfolders that a session may have been started in, and the root.
    start_directories: Vec<AbsPath>,
    discovery_settings: DiscoverySettings,
    package_scripts: PackageScripts,
    items: BTreeMap<String, Item>,
    unsearched: Vec<String>,
    policy: Option<Vec<u8>>,
}

pub(crate) fn scan_configuration(request: &ScanRequest, context: &Context, world: &dyn World) -> ScanResult {
    let mut scanner = ConfigScanner {
        request,
        layout: request.layout,
        config_spec: &request.layout.host.get_spec().config,
        context,
        world,
        walker: DirectoryWalker::new(world),
        queue: Vec::new(),
        seen: BTreeSet::new(),
        user_paths: BTreeSet::new(),
        resolved_directories: BTreeSet::new(),
        start_directories: Vec::new(),
        discovery_settings: DiscoverySettings::default(),
        package_scripts: PackageScripts::default(),
        items: BTreeMap::new(),
        unsearched: Vec::new(),
        policy: None,
    };
    let mut reader = BatchReader::new(world);
    // Settings are scanned first, because they determine the other locations.
    scanner.plan_settings();
    scanner.drain_queue(&mut reader);
    scanner.plan_content();
    scanner.drain_queue(&mut reader);
    let ConfigScanner { items, unsearched, policy, .. } = scanner;
    ScanResult {
        snapshot: Snapshot { version: SNAPSHOT_VERSION, host: request.layout.host, items, unsearched },
        policy,
    }
}

impl ConfigScanner<'_> {
    fn drain_queue(&mut self, reader: &mut BatchReader) {
        while !self.queue.is_empty() {
            let targets = std::mem::take(&mut self.queue);
            self.scan_batch(&targets, reader);
        }
    }

    fn create_origin(&self, scope: Scope) -> ScanOrigin {
        let cwd = self.layout.worktree_root.clone();
        ScanOrigin {
            scope,
            via: None,
            routine: false,
            dormant: false,
            checkout_only: false,
            cwd,
            plugin: None,
        }
    }

    /// Queues `pattern` under `base`. Its leading literal components are resolved without a directory listing.
    fn enqueue_pattern(
        &mut self,
        base: &AbsPath,
        pattern: &'static str,
        kind: ItemKind,
        scan_mode: ScanMode,
        origin: ScanOrigin,
    ) {
        let wildcard_offset = pattern
            .find('*')
            .map_or(pattern.len(), |offset| pattern[..offset].rfind('/').map_or(0, |slash| slash + 1));
        let (literal_prefix, pattern) = pattern.split_at(wildcard_offset);
        self.queue.push(ScanTarget {
            path: base.join(literal_prefix),
            pattern,
            kind,
            scan_mode,
            origin,
            is_speculative: false,
        });
    }

    fn enqueue_candidate(&mut self, path: AbsPath, kind: ItemKind, scan_mode: ScanMode, origin: ScanOrigin) {
        self.queue.push(ScanTarget { path, pattern: "", kind, scan_mode, origin, is_speculative: true });
    }

    fn add_item(&mut self, item: Item) {
        match self.items.entry(item.get_id()) {
            std::collections::btree_map::Entry::Vacant(slot) => drop(slot.insert(item)),
            std::collections::btree_map::Entry::Occupied(mut slot) => {
                let existing = slot.get_mut();
                existing.dormant &= item.dormant;
                existing.routine &= item.routine;
                existing.add_parts(item.parts);
            }
        }
    }

    /// Returns the environment variable `name` as the host sees it, including values from its settings.
    fn get_env_var(&self, name: &str) -> Option<&str> {
        self.discovery_settings.env.get(name).map(String::as_str).or_else(|| self.context.get_env_var(name))
    }
}
