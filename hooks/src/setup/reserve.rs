//! Disk space that install reserves, so that `off` and `uninstall` work on a full disk.

use std::io::{self, ErrorKind};

use forestay_base::context::Context;
use forestay_base::path::AbsPath;
use forestay_base::world::FileOperation;
use forestay_core::overrides;

use super::{files, get_installed_binary_path};
use crate::system::{self, NATIVE_WORLD};

/// The largest settings file that uninstall is certain to be able to rewrite.
const RESERVE_BYTES: usize = 1 << 20;

fn get_reserved_space_path(context: &Context) -> AbsPath {
    get_installed_binary_path(context).join("../reserve")
}

/// Best effort: the hooks work without it.
pub fn create_reserved_files(context: &Context) {
    let path = get_reserved_space_path(context);
    if NATIVE_WORLD.stat(&path).is_err() {
        let _ = system::apply_operation(&FileOperation::Replace { path, bytes: vec![0; RESERVE_BYTES] });
    }
    if let Some(write) = overrides::ensure_reserve(context, NATIVE_WORLD) {
        let _ = system::apply_operation(&write.operation);
    }
}

pub fn remove_reserve(context: &Context) -> anyhow::Result<()> {
    files::remove_file(&get_reserved_space_path(context))?;
    files::remove_file(&overrides::get_reserve_path(context))
}

/// Forestay's own files whose space uninstall may use when the disk is full. The last one is used first.
#[derive(Default)]
pub struct SpareFiles(Vec<AbsPath>);

impl SpareFiles {
    /// `removable_paths` are the files that uninstall is about to remove.
    pub fn new(mut removable_paths: Vec<AbsPath>, context: &Context) -> Self {
        removable_paths.push(get_reserved_space_path(context));
        Self(removable_paths)
    }

    /// Like [`files::write_text`], and equally atomic.
    pub fn write_file(&mut self, path: &AbsPath, text: &str) -> anyhow::Result<()> {
        match files::write_text(path, text) {
            Err(error) if is_disk_full(&error) => {}
            result => return result,
        }
        // Overwriting is tried before deleting, because another process may take the blocks that are freed.
        self.0.retain(|spare_path| NATIVE_WORLD.stat(spare_path).is_ok());
        if self.0.pop().is_some_and(|spare_path| {
            system::replace_using_spare_file(&spare_path, path, text.as_bytes()).is_ok()
        }) {
            return Ok(());
        }
        for spare_path in self.0.drain(..) {
            let _ = files::remove_file(&spare_path);
        }
        files::write_text(path, text)
    }
}

fn is_disk_full(error: &anyhow::Error) -> bool {
    let kind = error.downcast_ref::<io::Error>().map(io::Error::kind);
    matches!(kind, Some(ErrorKind::StorageFull | ErrorKind::QuotaExceeded))
}
