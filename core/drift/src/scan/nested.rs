//! Searches a project for directories that contain a host's files.

use std::collections::{BTreeSet, VecDeque};

use forestay_base::path::AbsPath;
use forestay_base::world::{FileType, Query, World};
use forestay_hosts::config::ScanRevision;
use forestay_hosts::{Host, SHARED_DIRECTORY_NAME};

use super::config_sources::is_dependency_directory;
use super::walk::describe_open_error;
use super::{ScanRequest, SearchMode};
use crate::layout::ProjectLayout;

const BATCH_SIZE: usize = 32;

#[derive(Default)]
pub(crate) struct NestedSearchResult {
    pub directories: BTreeSet<AbsPath>,
    pub unsearched: Vec<String>,
}

/// Returns the directories with an entry named in `markers`, breadth-first until the budget is exhausted.
pub(crate) fn find_nested_directories(
    layout: &ProjectLayout,
    markers: &[String],
    search: SearchMode,
    world: &dyn World,
) -> NestedSearchResult {
    let is_quick = search == SearchMode::Quick;
    // The home directory is not a project: its caches are large, and the projects in it are approved individually.
    let is_bounded = is_quick || layout.home.is_within(&layout.worktree_root);
    let (mut remaining_directories, mut remaining_entries): (usize, usize) =
        if is_bounded { (192, 3000) } else { (1 << 20, usize::MAX) };
    let mut skipped = layout.list_worktrees(world);
    skipped.extend([layout.config_directory.clone(), layout.cwd.clone()]);
    let host_directory_names = Host::iter_specs().map(|spec| spec.directory_name);
    skipped.extend(
        host_directory_names.chain([SHARED_DIRECTORY_NAME, ".forestay"]).map(|name| layout.home.join(name)),
    );

    let mut queue = VecDeque::from([(layout.cwd.clone(), true)]);
    if layout.worktree_root != layout.cwd {
        queue.push_back((layout.worktree_root.clone(), true));
    }
    let mut result = NestedSearchResult::default();
    while !queue.is_empty() && remaining_directories > 0 && remaining_entries > 0 {
        let batch: Vec<_> = queue.drain(..queue.len().min(BATCH_SIZE)).collect();
        remaining_directories = remaining_directories.saturating_sub(batch.len());
        let queries: Vec<_> = batch.iter().map(|(path, _)| Query::List { path: path.clone() }).collect();
        let mut links = Vec::new();
        for ((directory, descend), response) in batch.into_iter().zip(world.execute_queries(&queries)) {
            let mut entries = match response.into_entries() {
                Ok(entries) => entries,
                Err(error) if descend => {
                    result.unsearched.push(format!(
                        "{}: {}",
                        layout.format_path(&directory, true),
                        describe_open_error(&directory, &error)
                    ));
                    continue;
                }
                Err(_) => continue,
            };
            remaining_entries = remaining_entries.saturating_sub(entries.len());
            let has_marker = entries.iter().any(|entry| is_marker(markers, &entry.name));
            entries.retain(|entry| descend && matches!(entry.kind, FileType::Directory | FileType::Symlink));
            entries.sort_unstable_by(|a, b| a.name.cmp(&b.name));
            for entry in entries {
                let path = directory.join(&entry.name);
                if is_skipped_directory(directory.get_file_name(), &entry.name, is_bounded) {
                    continue;
                }
                match entry.kind {
                    FileType::Symlink => links.push(path),
                    _ if skipped.contains(&path) => {}
                    _ => queue.push_back((path, true)),
                }
            }
            if has_marker {
                result.directories.insert(directory);
            }
        }
        queue.extend(filter_external_symlinks(layout, links, world).map(|link| (link, false)));
    }
    if !queue.is_empty() && !is_quick {
        result
            .unsearched
            .push(format!("{} directories and their descendants: the search reached its limit", queue.len()));
    }
    result
}

/// Like [`find_nested_directories`], but from `request.tracked_paths`: it has no limit, and makes no query.
pub(crate) fn find_in_tracked_paths(request: &ScanRequest, markers: &[String]) -> NestedSearchResult {
    let (root, skips_dependencies) = (&request.layout.worktree_root, request.revision < ScanRevision::V2);
    let mut directories = BTreeSet::new();
    for path in request.tracked_paths {
        let (mut parent_name, mut offset) = (root.get_file_name(), 0usize);
        for name in path.split('/') {
            if is_marker(markers, name) {
                directories.insert(&path[..offset.saturating_sub(1)]);
            }
            if is_skipped_directory(parent_name, name, skips_dependencies) {
                break;
            }
            (parent_name, offset) = (name, offset + name.len() + 1);
        }
    }
    NestedSearchResult {
        directories: directories.into_iter().map(|directory| root.join(directory)).collect(),
        ..NestedSearchResult::default()
    }
}

fn is_marker(markers: &[String], name: &str) -> bool {
    markers.iter().any(|marker| marker.eq_ignore_ascii_case(name))
}

/// A skill is hashed as a whole, so the search does not enter a host's `skills` directory.
fn is_skipped_directory(parent_name: &str, name: &str, skips_dependencies: bool) -> bool {
    name == ".git"
        || (name == "skills" && parent_name.starts_with('.'))
        || (skips_dependencies && is_dependency_directory(name))
}

/// Returns the symlinks that point outside the project. The targets of the others are searched under their own paths.
fn filter_external_symlinks(
    layout: &ProjectLayout,
    links: Vec<AbsPath>,
    world: &dyn World,
) -> impl Iterator<Item = AbsPath> {
    let queries: Vec<_> = links.iter().map(|path| Query::RealPath { path: path.clone() }).collect();
    let targets = links.into_iter().zip(world.execute_queries(&queries));
    targets.filter_map(|(link, real)| {
        (!link.join(&real.into_path().ok()?).is_within(&layout.worktree_root)).then_some(link)
    })
}
