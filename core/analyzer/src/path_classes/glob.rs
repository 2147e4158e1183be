//! Expands a path's wildcards against the disk.

use forestay_base::path::{AbsPath, PathStyle};
use forestay_base::world::{FileType, QueryError};

use super::AnalysisContext;
use super::table::matches_file_name;
use crate::value::{AbstractText, GLOB_RECURSIVE, is_unknown, is_wildcard};

/// Directory entries examined for one pattern.
const MAX_ENTRY_COUNT: usize = 50_000;

#[derive(Debug, thiserror::Error)]
pub enum GlobError {
    #[error("part of the pattern is unknown")]
    UnknownComponent,
    #[error("expanding the pattern examines more than {MAX_ENTRY_COUNT} directory entries")]
    TooManyEntries,
    #[error("a directory cannot be listed: {0}")]
    Unlistable(QueryError),
}

impl AnalysisContext<'_> {
    /// Returns the existing paths that match `pattern`, sorted.
    pub fn expand_glob(&self, pattern: &AbsPath) -> Result<Vec<AbsPath>, GlobError> {
        if !forestay_base::IS_FULL_BUILD {
            return Ok(Vec::new());
        }
        if pattern.as_str().contains_matching(is_unknown) {
            return Err(GlobError::UnknownComponent);
        }
        let components: Vec<_> = pattern.strip_root().split('/').collect();
        // Each pending path has matched the components before its index.
        let (mut pending, mut matches, mut entry_count) = (vec![(pattern.join("/"), 0)], Vec::new(), 0);
        while let Some((path, index)) = pending.pop() {
            let Some(component) = components.get(index) else {
                matches.push(path);
                continue;
            };
            let is_last = index + 1 == components.len();
            if !component.contains_matching(is_wildcard) {
                let child = path.join(component);
                pending
                    .extend((!is_last || self.get_file_type(&child).is_some()).then_some((child, index + 1)));
                continue;
            }
            let entries = match self.world.list_directory(&path) {
                Ok(entries) => entries,
                Err(QueryError::NotFound) => continue,
                Err(error) => return Err(GlobError::Unlistable(error)),
            };
            entry_count += entries.len();
            if entry_count > MAX_ENTRY_COUNT {
                return Err(GlobError::TooManyEntries);
            }
            let is_recursive = component.starts_with(GLOB_RECURSIVE);
            for entry in entries {
                let child = path.join(&entry.name);
                if is_recursive && entry.kind == FileType::Directory {
                    pending.push((child, index));
                } else if if is_recursive { is_last } else { matches_name(component, &child) } {
                    pending.push((child, index + 1));
                }
            }
            pending.extend(is_recursive.then_some((path, index + 1)));
        }
        matches.sort_unstable();
        matches.dedup();
        Ok(matches)
    }
}

fn matches_name(pattern: &str, path: &AbsPath) -> bool {
    match path.get_style() {
        PathStyle::Posix => matches_file_name(pattern, path.get_file_name()),
        PathStyle::Windows => pattern.to_lowercase().matches_glob(&path.get_file_name().to_lowercase()),
    }
}
