//! Edits to the user's files, computed before any is applied so that the install manifest can record them first.

use forestay_base::path::AbsPath;
use forestay_base::world::{Query, QueryResponse, World};

use super::files;
use super::install_manifest::InstallManifestEntry;
use super::reserve::SpareFiles;
use crate::system::{NATIVE_WORLD, to_native};

/// Each path, with symlinks resolved, and its new content. `None` removes the file.
#[derive(Default)]
pub struct PendingWrites(Vec<(AbsPath, Option<String>)>);

impl PendingWrites {
    /// Records in `entry` each file and directory that the write will create. A file that install created is removed
    /// once `text` is empty.
    pub fn stage_write(&mut self, path: &AbsPath, text: String, entry: &mut InstallManifestEntry) {
        let target = NATIVE_WORLD.resolve_write_path(path);
        if text.is_empty() && entry.paths.contains(&target) {
            return self.stage_removal(&target);
        }
        entry.paths.extend(target.iter_ancestors().take_while(|path| !to_native(path).exists()));
        self.0.push((target, Some(text)));
    }

    pub fn stage_removal(&mut self, path: &AbsPath) {
        self.0.push((NATIVE_WORLD.resolve_write_path(path), None));
    }

    /// Returns the files that are staged for removal.
    pub fn list_removals(&self) -> Vec<AbsPath> {
        self.0.iter().filter(|(_, text)| text.is_none()).map(|(path, _)| path.clone()).collect()
    }

    /// Applies the writes in the order in which they were staged.
    pub fn apply_writes(self) -> anyhow::Result<()> {
        self.apply_with_spare_files(&mut SpareFiles::default())
    }

    /// Like [`Self::apply_writes`], and consumes `spare_files` if the disk is full.
    pub fn apply_with_spare_files(self, spare_files: &mut SpareFiles) -> anyhow::Result<()> {
        self.0.iter().try_for_each(|(path, text)| match text {
            Some(text) => spare_files.write_file(path, text),
            None => files::remove_file(path),
        })
    }
}

/// The file system with the pending writes overlaid. A removed file reads as empty.
impl World for PendingWrites {
    fn execute_queries(&self, queries: &[Query]) -> Vec<QueryResponse> {
        let get_pending_response = |query: &Query| {
            let Query::Read { path, .. } = query else { return None };
            let target = NATIVE_WORLD.resolve_write_path(path);
            let (_, text) = self.0.iter().find(|(path, _)| *path == target)?;
            Some(QueryResponse::Bytes(text.clone().unwrap_or_default().into()))
        };
        queries
            .iter()
            .zip(NATIVE_WORLD.execute_queries(queries))
            .map(|(query, disk_response)| get_pending_response(query).unwrap_or(disk_response))
            .collect()
    }
}
