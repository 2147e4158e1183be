//! Matches patterns against the file system breadth-first, with one batch of queries per level.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use fast_glob::glob_match;
use forestay_base::path::AbsPath;
use forestay_base::world::{DirectoryEntry, FileType, Query, QueryError, QueryResult, World};

use super::config_sources::is_ignored_file;

/// The number of entries that one search may visit: a symlink to `/` in a skill must not stall a session.
const MAX_VISITED_ENTRIES: usize = 100_000;

pub(crate) const NON_UTF8_NAME: &str = "its name is not UTF-8";

#[derive(Debug, Clone)]
pub(crate) struct WalkNode {
    pub path: AbsPath,
    /// The path with symlinks resolved, if it differs from `path`.
    real_path: Option<AbsPath>,
    pub state: NodeState,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum NodeState {
    Exists(FileType),
    /// A dangling symlink, with its target.
    Dangling(String),
    /// An ancestor directory that cannot be entered.
    Inaccessible(String),
    Failed(String),
}

impl WalkNode {
    pub fn real_path(&self) -> &AbsPath {
        self.real_path.as_ref().unwrap_or(&self.path)
    }

    fn create_child(&self, entry: &DirectoryEntry) -> Self {
        let real = self.real_path.as_ref().map(|real| real.join(&entry.name));
        Self { path: self.path.join(&entry.name), real_path: real, state: NodeState::Exists(entry.kind) }
    }

    fn with_error(self, error: impl Into<String>) -> Self {
        Self { state: NodeState::Failed(error.into()), ..self }
    }
}

#[derive(Debug, Clone)]
pub(crate) struct WalkMatch {
    /// The index of the search.
    pub search_index: usize,
    pub node: WalkNode,
    /// The directory that the last wildcard matched.
    pub directory: Option<WalkNode>,
    /// Empty unless an error ended the search here.
    pub remaining_pattern: &'static str,
}

pub(crate) struct DirectoryWalker<'w> {
    world: &'w dyn World,
    listings: BTreeMap<String, Rc<QueryResult<Vec<DirectoryEntry>>>>,
}

impl<'w> DirectoryWalker<'w> {
    pub fn new(world: &'w dyn World) -> Self {
        Self { world, listings: BTreeMap::new() }
    }

    /// Returns the node at each of `paths`, or `None` where nothing exists.
    pub fn probe_paths(&self, paths: Vec<AbsPath>) -> Vec<Option<WalkNode>> {
        let stats = self.world.execute_queries(
            &paths.iter().map(|path| Query::Stat { path: path.clone() }).collect::<Vec<_>>(),
        );
        let stats: Vec<_> = stats.into_iter().map(|response| response.into_stat()).collect();
        let path_queries = paths.iter().cloned().zip(&stats).map(|(path, stat)| match stat {
            Ok(_) => Query::RealPath { path },
            Err(_) => Query::ReadLink { path },
        });
        let path_responses = self.world.execute_queries(&path_queries.collect::<Vec<_>>());
        let nodes = paths.into_iter().zip(stats).zip(path_responses).map(|((path, stat), path_response)| {
            let (path, real, state) = match (stat, path_response.into_path()) {
                (Ok(stat), Ok(real)) => {
                    let real = Some(path.join(&real)).filter(|real| *real != path);
                    (path, real, NodeState::Exists(stat.kind))
                }
                (Ok(_), Err(error)) => (path, None, NodeState::Failed(error.to_string())),
                (Err(QueryError::NotFound), Ok(link)) => (path, None, NodeState::Dangling(link)),
                (Err(QueryError::NotFound), Err(_)) => return None,
                (Err(error), Ok(_)) => {
                    (path, None, NodeState::Failed(format!("its link cannot be followed: {error}")))
                }
                (Err(error), Err(_)) => (
                    self.find_inaccessible_directory(&path),
                    None,
                    NodeState::Inaccessible(error.to_string()),
                ),
            };
            Some(WalkNode { path, real_path: real, state })
        });
        nodes.collect()
    }

    /// Returns the deepest accessible ancestor of `path`: the directory whose contents cannot be accessed.
    fn find_inaccessible_directory(&self, path: &AbsPath) -> AbsPath {
        let is_accessible =
            |ancestor: &AbsPath| self.world.stat(ancestor).is_ok() || self.world.read_link(ancestor).is_ok();
        path.iter_ancestors().skip(1).find(is_accessible).unwrap_or_else(|| path.clone())
    }

    /// Matches each pattern from its node. `**` alone matches every file that is not ignored.
    pub fn match_patterns(&mut self, searches: Vec<(usize, WalkNode, &'static str)>) -> Vec<WalkMatch> {
        let mut level: Vec<_> = searches
            .into_iter()
            .map(|(search_index, node, remaining_pattern)| WalkMatch {
                search_index,
                node,
                directory: None,
                remaining_pattern,
            })
            .collect();
        let (mut found, mut visited_directories, mut visited_counts) =
            (Vec::new(), BTreeSet::new(), BTreeMap::new());
        while !level.is_empty() {
            self.resolve_symlinks(&mut level, &mut visited_directories);
            let (directories, leaves): (Vec<_>, Vec<_>) = level.into_iter().partition(|candidate| {
                !candidate.remaining_pattern.is_empty()
                    && candidate.node.state == NodeState::Exists(FileType::Directory)
            });
            found.extend(leaves.into_iter().filter(|candidate| match candidate.node.state {
                NodeState::Exists(_) | NodeState::Dangling(_) => {
                    matches!(candidate.remaining_pattern, "" | "**")
                }
                NodeState::Inaccessible(_) | NodeState::Failed(_) => true,
            }));
            self.cache_listings(directories.iter().map(|candidate| &candidate.node.path));
            level = Vec::new();
            for candidate in directories {
                let Some(listing) = self.listings.get(candidate.node.path.as_str()) else { continue };
                let visited_count: &mut usize = visited_counts.entry(candidate.search_index).or_default();
                match &**listing {
                    Ok(_) if *visited_count > MAX_VISITED_ENTRIES => {}
                    Ok(entries) if *visited_count + entries.len() > MAX_VISITED_ENTRIES => {
                        *visited_count += entries.len();
                        let error = format!("the search stopped here, after {MAX_VISITED_ENTRIES} names");
                        found.push(WalkMatch { node: candidate.node.with_error(error), ..candidate });
                    }
                    Ok(entries) => {
                        *visited_count += entries.len();
                        match_children(&candidate, candidate.remaining_pattern, entries, &mut level);
                    }
                    Err(error) => found.push(WalkMatch {
                        node: candidate
                            .node
                            .clone()
                            .with_error(describe_open_error(&candidate.node.path, error)),
                        ..candidate
                    }),
                }
            }
        }
        found
    }

    fn resolve_symlinks(
        &self,
        level: &mut [WalkMatch],
        visited_directories: &mut BTreeSet<(usize, &'static str, AbsPath)>,
    ) {
        let links: Vec<_> = level
            .iter_mut()
            .filter(|candidate| candidate.node.state == NodeState::Exists(FileType::Symlink))
            .collect();
        if links.is_empty() {
            return;
        }
        let targets = self.probe_paths(links.iter().map(|candidate| candidate.node.path.clone()).collect());
        for (candidate, target) in links.into_iter().zip(targets) {
            let make_missing_node = || {
                candidate
                    .node
                    .clone()
                    .with_error(describe_open_error(&candidate.node.path, &QueryError::NotFound))
            };
            let mut target = target.unwrap_or_else(make_missing_node);
            if target.state == NodeState::Exists(FileType::Directory)
                && candidate.remaining_pattern.starts_with("**")
            {
                if candidate.node.real_path().is_within(target.real_path()) {
                    target = target.with_error("its links form a loop");
                } else if !visited_directories.insert((
                    candidate.search_index,
                    candidate.remaining_pattern,
                    target.real_path().clone(),
                )) {
                    target = target.with_error("it links to a folder that is measured under another name");
                }
            }
            if candidate.directory.as_ref().is_some_and(|directory| directory.path == target.path) {
                candidate.directory = Some(target.clone());
            }
            candidate.node = target;
        }
    }

    fn cache_listings<'p>(&mut self, directories: impl Iterator<Item = &'p AbsPath>) {
        let uncached: BTreeSet<_> =
            directories.filter(|path| !self.listings.contains_key(path.as_str())).collect();
        let queries: Vec<_> = uncached.iter().map(|&path| Query::List { path: path.clone() }).collect();
        for (path, response) in uncached.into_iter().zip(self.world.execute_queries(&queries)) {
            let mut entries = response.into_entries();
            entries.iter_mut().for_each(|entries| entries.sort_unstable_by(|a, b| a.name.cmp(&b.name)));
            self.listings.insert(path.as_str().to_owned(), Rc::new(entries));
        }
    }
}

fn match_children(
    candidate: &WalkMatch,
    pattern: &'static str,
    entries: &[DirectoryEntry],
    next_level: &mut Vec<WalkMatch>,
) {
    let (first, remaining_pattern) = pattern.split_once('/').unwrap_or((pattern, ""));
    if first == "**" && !remaining_pattern.is_empty() {
        match_children(candidate, remaining_pattern, entries, next_level);
    }
    for entry in entries {
        let may_be_directory = matches!(entry.kind, FileType::Directory | FileType::Symlink);
        let (is_match, remaining_pattern) = match first {
            "**" if remaining_pattern.is_empty() => {
                (!is_ignored_file(&entry.name, entry.kind == FileType::Directory), pattern)
            }
            "**" => (may_be_directory, pattern),
            "*" => (may_be_directory, remaining_pattern),
            _ if first.contains('*') => {
                (glob_match(first, entry.name.to_ascii_lowercase()), remaining_pattern)
            }
            _ => (first.eq_ignore_ascii_case(&entry.name), remaining_pattern),
        };
        if is_match {
            let node = candidate.node.create_child(entry);
            let directory = match first {
                "**" if pattern == "**" => None,
                "*" | "**" => Some(node.clone()),
                _ => candidate.directory.clone().or_else(|| Some(candidate.node.clone())),
            };
            next_level.push(WalkMatch {
                search_index: candidate.search_index,
                node,
                directory,
                remaining_pattern,
            });
        }
    }
}

/// Describes why a listed entry cannot be opened.
pub(crate) fn describe_open_error(path: &AbsPath, error: &QueryError) -> String {
    match error {
        QueryError::NotFound if path.as_str().contains('\u{fffd}') => NON_UTF8_NAME.to_owned(),
        _ => error.to_string(),
    }
}
