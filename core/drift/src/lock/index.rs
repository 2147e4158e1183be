//! The entries of git's index, and the items that only the index can describe.

use std::borrow::Cow;

use forestay_base::git;
use forestay_base::path::AbsPath;
use forestay_base::world::World;

use crate::digest::hash_secret_part;
use crate::error::DriftError;
use crate::scan::walk::NON_UTF8_NAME;
use crate::snapshot::{Item, ItemKind, Scope};

pub(crate) struct GitIndex<'a> {
    /// Sorted by `path`.
    entries: Vec<GitIndexEntry<'a>>,
}

struct GitIndexEntry<'a> {
    /// With replacement characters for invalid UTF-8, as in a directory listing.
    path: Cow<'a, str>,
    /// `MODE OBJECT STAGE<tab>PATH`, as git printed it.
    record: &'a [u8],
}

/// Returns the input of [`GitIndex::parse`].
pub(crate) fn list_index(root: &AbsPath, world: &dyn World) -> Result<Vec<u8>, DriftError> {
    let response =
        world.execute_queries(&[git::build_query(root, &["ls-files", "--stage", "-z"], String::new())]).pop();
    let listing = response.map_or(Err(String::new()), git::extract_stdout);
    listing.map_err(|cause| DriftError::UnreadableIndex { cause })
}

impl<'a> GitIndex<'a> {
    pub fn parse(listing: &'a [u8]) -> Self {
        let parse_record = |record: &'a [u8]| {
            let path_offset = memchr::memchr(b'\t', record)? + 1;
            Some(GitIndexEntry { path: String::from_utf8_lossy(&record[path_offset..]), record })
        };
        let mut entries: Vec<_> = listing.split(|byte| *byte == 0).filter_map(parse_record).collect();
        entries.sort_by(|left, right| left.path.cmp(&right.path));
        Self { entries }
    }

    /// Sorted, and relative to the root.
    pub fn list_paths(&self) -> Vec<&str> {
        self.entries.iter().map(|entry| &*entry.path).collect()
    }

    /// A submodule in a host's directory is locked by its commit, whether or not it is checked out.
    pub fn list_submodule_items(&self) -> impl Iterator<Item = Item> {
        self.entries.iter().filter_map(move |GitIndexEntry { path, record }| {
            let commit = record.strip_prefix(b"160000 ")?.split(|byte| *byte == b'\t').next()?;
            path.split('/').any(forestay_hosts::is_host_directory_name).then(|| {
                let mut item =
                    Item::new(Scope::Project, ItemKind::Directory, path.to_string(), path.to_string());
                item.add_part("submodule commit", hash_secret_part(None, commit));
                item
            })
        })
    }

    /// Gives each part whose path is not UTF-8 a digest of the index entries at or under that path.
    pub fn hash_non_utf8_parts(&self, item: &mut Item) {
        for (name, part) in &mut item.parts {
            if part.not_measured.as_deref() != Some(NON_UTF8_NAME) {
                continue;
            }
            let path =
                if name.is_empty() { item.location.clone() } else { format!("{}/{name}", item.location) };
            let start_index = self.entries.partition_point(|entry| *entry.path < *path);
            let records: Vec<_> = self.entries[start_index..]
                .iter()
                .map_while(|entry| Some((entry.path.strip_prefix(&path)?, entry.record)))
                .filter(|(suffix, _)| suffix.is_empty() || suffix.starts_with('/'))
                .map(|(_, record)| record)
                .collect();
            // A path through a symlink has no entry, and remains reported as not compared.
            if records.is_empty() {
                continue;
            }
            *part = hash_secret_part(None, &records.join(&0));
            part.not_measured = Some(format!("{NON_UTF8_NAME}, so only its staged content is compared"));
        }
    }
}
