//! Lists the package directories of an npm, Yarn, Bun or pnpm workspace.

use std::collections::{BTreeSet, VecDeque};

use fast_glob::glob_match;
use forestay_base::path::AbsPath;
use forestay_base::world::{FileType, World};
use serde_json::Value;

use super::config_sources::is_dependency_directory;
use super::read::read_non_credential_file;

const MAX_SEARCH_STEPS: usize = 10_000;

pub(crate) struct Workspace {
    pub directories: BTreeSet<AbsPath>,
    /// False if the search stopped at its limit.
    pub is_complete: bool,
}

/// Returns `None` if `root`, whose `package.json` is `manifest`, defines no workspace.
pub(crate) fn find_workspace(root: &AbsPath, manifest: &Value, world: &dyn World) -> Option<Workspace> {
    let pnpm_bytes = read_non_credential_file(&root.join("pnpm-workspace.yaml"), world).unwrap_or_default();
    let pnpm_text = String::from_utf8_lossy(&pnpm_bytes);
    let workspaces = &manifest["workspaces"];
    let manifest_patterns = workspaces.as_array().or(workspaces["packages"].as_array()).into_iter().flatten();
    let patterns = manifest_patterns.filter_map(Value::as_str).chain(parse_pnpm_patterns(&pnpm_text));
    let mut queue: VecDeque<_> = patterns.map(|pattern| (root.clone(), pattern)).collect();
    if queue.is_empty() {
        return None;
    }
    let mut directories = BTreeSet::new();
    for _ in 0..MAX_SEARCH_STEPS {
        if queue.len() > MAX_SEARCH_STEPS {
            break;
        }
        let Some((directory, pattern)) = queue.pop_front() else { break };
        let (component, remainder) = pattern.split_once('/').unwrap_or((pattern, ""));
        if pattern.is_empty() {
            directories.insert(directory);
        } else if !component.contains(['*', '?', '{', '[']) {
            queue.push_back((directory.join(component), remainder));
        } else {
            let is_recursive = component == "**";
            queue.extend(is_recursive.then(|| (directory.clone(), remainder)));
            let mut entries = world.list_directory(&directory).unwrap_or_default();
            // `**` does not follow symlinks, which could form a cycle.
            entries.retain(|entry| {
                (entry.kind == FileType::Directory || (entry.kind == FileType::Symlink && !is_recursive))
                    && !entry.name.starts_with('.')
                    && !is_dependency_directory(&entry.name)
                    && glob_match(component, &entry.name)
            });
            entries.sort_unstable_by(|left, right| left.name.cmp(&right.name));
            let child_pattern = if is_recursive { pattern } else { remainder };
            queue.extend(entries.iter().map(|entry| (directory.join(&entry.name), child_pattern)));
        }
    }
    Some(Workspace { directories, is_complete: queue.is_empty() })
}

/// Returns the items of the top-level `packages` sequence, in block or flow style.
fn parse_pnpm_patterns(yaml: &str) -> impl Iterator<Item = &str> {
    let mut lines = yaml.lines().skip_while(|line| !line.starts_with("packages:"));
    let first_line = lines.next().and_then(|line| line.strip_prefix("packages:"));
    let value_lines = lines.take_while(|line| !line.starts_with(|c: char| c.is_ascii_alphabetic()));
    let items = first_line.into_iter().chain(value_lines).flat_map(|line| line.split('#').take(1));
    items
        .flat_map(|line| line.split(','))
        .map(|item| item.trim_matches([' ', '\t', '-', '[', ']', '"', '\'']))
        .filter(|item| !item.is_empty())
}
