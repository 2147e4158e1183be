//! `forestay.lock`: the agent's files that git tracks, the same on every machine.

mod index;
mod tracked;

use std::collections::{BTreeMap, BTreeSet};

use forestay_base::context::Context;
use forestay_base::outcome::{CommandResult, Outcome};
use forestay_base::path::AbsPath;
use forestay_base::text::{escape_text, strip_bom, truncate_and_escape};
use forestay_base::world::{FileOperation, World};
use forestay_hosts::Host;
use forestay_hosts::config::ScanRevision;
use serde::{Deserialize, Serialize};

use self::index::{GitIndex, list_index};
use self::tracked::TrackedFilesWorld;
use crate::change::Change;
use crate::command_findings::add_command_findings;
use crate::compare::diff_items;
use crate::error::DriftError;
use crate::layout::ProjectLayout;
use crate::report::{DriftStatus, list_unscanned};
use crate::scan::{ScanRequest, SearchMode, scan_configuration};
use crate::snapshot::Item;
use crate::state::DriftOptions;

pub const LOCK_FILE_NAME: &str = "forestay.lock";
const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct LockFile {
    version: u32,
    #[serde(default)]
    scan_revision: ScanRevision,
    hosts: Vec<Host>,
    items: BTreeMap<String, Item>,
}

impl LockFile {
    fn parse(bytes: &[u8]) -> Result<Self, String> {
        #[derive(Deserialize)]
        struct LockHeader {
            version: u32,
            #[serde(default)]
            scan_revision: ScanRevision,
        }
        let describe_error = |error: serde_json::Error| match bytes {
            _ if bytes.split(|byte| *byte == b'\n').any(|line| line.starts_with(b"<<<<<<<")) => {
                "has a merge conflict".to_owned()
            }
            _ if str::from_utf8(bytes).is_err() => "is not UTF-8".to_owned(),
            _ => {
                let message = error.to_string();
                let cause = message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause);
                format!("is corrupt at line {} ({})", error.line(), truncate_and_escape(cause, 80))
            }
        };
        // Another version may have a different structure.
        match serde_json::from_slice::<LockHeader>(bytes).map_err(describe_error)? {
            LockHeader { version: VERSION, scan_revision } if scan_revision.is_supported() => {
                serde_json::from_slice(bytes).map_err(describe_error)
            }
            _ => Err("is from another version of Forestay".to_owned()),
        }
    }
}

#[derive(Debug, Serialize)]
pub struct LockWriteReport {
    file: AbsPath,
    #[serde(rename = "items")]
    pub item_count: usize,
}

/// Its strings are masked and escaped.
#[derive(Debug, Serialize)]
pub struct LockCheckReport {
    status: DriftStatus,
    pub changes: Vec<Change>,
    pub not_measured: Vec<String>,
}

pub fn write_lock_file(
    options: &DriftOptions,
    context: &Context,
    world: &dyn World,
) -> Result<CommandResult<LockWriteReport>, DriftError> {
    let hosts = options.host.map_or_else(|| Host::ALL.to_vec(), |host| vec![host]);
    let layout = get_lock_layout(context, world)?;
    let (listing, scan_revision) = (list_index(&layout.worktree_root, world)?, ScanRevision::CURRENT);
    let items =
        scan_tracked_files(&GitIndex::parse(&listing), scan_revision, &hosts, &layout, context, world);
    let lock = LockFile { version: VERSION, scan_revision, hosts, items };
    let path = layout.worktree_root.join(LOCK_FILE_NAME);
    let report = LockWriteReport { file: path.clone(), item_count: lock.items.len() };
    let bytes = (serde_json::to_string_pretty(&lock).unwrap_or_default() + "\n").into_bytes();
    let write = FileOperation::Replace { path, bytes }.into_required_write(Outcome::from_stderr("", 2));
    Ok(CommandResult { report, exit_code: 0, writes: vec![write] })
}

pub fn check_lock_file(
    options: &DriftOptions,
    context: &Context,
    world: &dyn World,
) -> Result<CommandResult<LockCheckReport>, DriftError> {
    let layout = get_lock_layout(context, world)?;
    let make_lock_error = |reason| DriftError::UnusableLock { reason };
    let bytes = world
        .read_file(&layout.worktree_root.join(LOCK_FILE_NAME), 64 << 20)
        .map_err(|error| make_lock_error(format!("cannot be read ({error})")))?;
    let lock = LockFile::parse(strip_bom(&bytes)).map_err(make_lock_error)?;
    if lock.hosts.is_empty() || options.host.is_some_and(|host| !lock.hosts.contains(&host)) {
        return Err(make_lock_error("does not cover that host".to_owned()));
    }
    let listing = list_index(&layout.worktree_root, world)?;
    let index = GitIndex::parse(&listing);
    let scan_revision = |revision| scan_tracked_files(&index, revision, &lock.hosts, &layout, context, world);
    let items = scan_revision(lock.scan_revision);
    let mut changes = diff_items(&lock.items, &items);
    add_command_findings(&mut changes, &layout, context, world);
    let mut not_measured = list_unscanned(items.values(), &[]);
    if lock.scan_revision < ScanRevision::CURRENT {
        not_measured.extend(describe_uncovered_items(&items, &scan_revision(ScanRevision::CURRENT)));
    }
    let exit_code = u8::from(!changes.is_empty());
    let report = LockCheckReport { status: DriftStatus::from_changes(&changes), changes, not_measured };
    Ok(CommandResult { report, exit_code, writes: Vec::new() })
}

/// Returns a layout at the repository root with a nonexistent home directory, so that the result is
/// machine-independent.
fn get_lock_layout(context: &Context, world: &dyn World) -> Result<ProjectLayout, DriftError> {
    let layout = ProjectLayout::discover_layout(Host::DEFAULT, &context.cwd, context, world);
    if layout.repository.is_none() {
        return Err(DriftError::NotRepository);
    }
    let nonexistent_home = layout.worktree_root.join(".git/no-home");
    Ok(ProjectLayout {
        home: nonexistent_home.clone(),
        config_directory: nonexistent_home,
        cwd: layout.worktree_root.clone(),
        main_worktree_root: layout.worktree_root.clone(),
        ..layout
    })
}

/// Names the items of `current` that an older lock's scan, `covered`, omits in whole or in part.
fn describe_uncovered_items(
    covered: &BTreeMap<String, Item>,
    current: &BTreeMap<String, Item>,
) -> Vec<String> {
    let uncovered =
        current.iter().filter(|(id, item)| !covered.get(*id).is_some_and(|old| old.has_same_content(item)));
    uncovered
        .map(|(_, item)| {
            format!("{}: not covered until `forestay lock` is run again", escape_text(&item.format_title()))
        })
        .collect()
}

fn scan_tracked_files(
    index: &GitIndex,
    revision: ScanRevision,
    hosts: &[Host],
    layout: &ProjectLayout,
    context: &Context,
    world: &dyn World,
) -> BTreeMap<String, Item> {
    let tracked_paths = &index.list_paths();
    let tracked_world = TrackedFilesWorld { world, root: &layout.worktree_root, files: tracked_paths };
    let mut items = BTreeMap::new();
    for &host in hosts {
        let layout = ProjectLayout { host, ..layout.clone() };
        let request = ScanRequest {
            layout: &layout,
            search: SearchMode::Lock,
            key: None,
            known_directories: &BTreeSet::new(),
            include_plugin_data: false,
            revision,
            tracked_paths,
        };
        items.extend(scan_configuration(&request, context, &tracked_world).snapshot.items);
    }
    items.extend(index.list_submodule_items().map(|item| (item.get_id(), item)));
    for item in items.values_mut() {
        (item.via, item.routine) = (None, false);
        item.parts.values_mut().for_each(|part| part.raw = None);
        if revision >= ScanRevision::V2 {
            index.hash_non_utf8_parts(item);
        }
    }
    items
}
