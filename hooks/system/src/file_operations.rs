//! Applies the file operations that the core requests.

use std::fs::{self, DirBuilder, OpenOptions, Permissions};
use std::io::{self, Write};
#[cfg(unix)]
use std::os::unix::fs::DirBuilderExt;
#[cfg(unix)]
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;

use anyhow::Context;
use forestay_base::path::AbsPath;
use forestay_base::world::FileOperation;
use tempfile::TempPath;

use crate::to_native;

/// A killed process can leave a temporary file behind. It is named like an editor's swap file, so drift detection
/// ignores it.
const TEMP_PREFIX: &str = ".forestay-";
const TEMP_SUFFIX: &str = ".swp";

pub fn apply_operation(operation: &FileOperation) -> anyhow::Result<()> {
    let (path, result) = match operation {
        FileOperation::Replace { path, bytes } => (path, replace_file(path, bytes, None)),
        FileOperation::Create { path, bytes } => (
            path,
            write_temp_file(path, bytes, None).and_then(|file| Ok(file.persist_noclobber(to_native(path))?)),
        ),
        FileOperation::Append { path, bytes } => (path, append_to_file(path, bytes)),
        FileOperation::Symlink { path, target } => (path, create_symlink(path, target)),
        FileOperation::Rename { from, to } => {
            (from, create_parent_directory(to).and_then(|_| fs::rename(to_native(from), to_native(to))))
        }
        FileOperation::Remove { path } => (path, fs::remove_file(to_native(path))),
    };
    result.with_context(|| format!("cannot change {path}"))
}

/// Replaces `path` atomically. If `permissions` is `None`, only the owner can read the file.
pub fn replace_file(path: &AbsPath, bytes: &[u8], permissions: Option<Permissions>) -> io::Result<()> {
    Ok(write_temp_file(path, bytes, permissions)?.persist(to_native(path))?)
}

/// Like [`replace_file`], but writes `bytes` to the inode and blocks of the file `spare_path`, which is consumed.
pub fn replace_using_spare_file(spare_path: &AbsPath, path: &AbsPath, bytes: &[u8]) -> io::Result<()> {
    let permissions = fs::metadata(to_native(path))?.permissions();
    // Another hard link to the spare file would expose the new content.
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::nlink(&fs::symlink_metadata(to_native(spare_path))?) > 1 {
        return Err(io::ErrorKind::TooManyLinks.into());
    }
    let mut builder = tempfile::Builder::new();
    let rename_spare = |temp_path: &std::path::Path| fs::rename(to_native(spare_path), temp_path);
    let temp_path = builder
        .prefix(TEMP_PREFIX)
        .suffix(TEMP_SUFFIX)
        .make_in(create_parent_directory(path)?, rename_spare)?;
    // Truncating first would release the blocks.
    let mut file = OpenOptions::new().write(true).open(temp_path.path())?;
    file.set_permissions(permissions)?;
    file.write_all(bytes)?;
    file.set_len(bytes.len() as u64)?;
    file.sync_all()?;
    Ok(temp_path.into_temp_path().persist(to_native(path))?)
}

/// Removes temporary files that a killed process left next to `path`. No other process may be writing there.
pub fn remove_stale_temp_files(path: &AbsPath) {
    for entry in fs::read_dir(to_native(&path.join(".."))).into_iter().flatten().flatten() {
        let name = entry.file_name();
        if name.to_str().is_some_and(|name| name.starts_with(TEMP_PREFIX) && name.ends_with(TEMP_SUFFIX)) {
            let _ = fs::remove_file(entry.path());
        }
    }
}

pub fn create_parent_directory(path: &AbsPath) -> io::Result<PathBuf> {
    let directory = to_native(&path.join(".."));
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    builder.mode(0o700);
    builder.recursive(true).create(&directory)?;
    Ok(directory)
}

fn write_temp_file(path: &AbsPath, bytes: &[u8], permissions: Option<Permissions>) -> io::Result<TempPath> {
    let temp_file = tempfile::Builder::new()
        .prefix(TEMP_PREFIX)
        .suffix(TEMP_SUFFIX)
        .tempfile_in(create_parent_directory(path)?);
    let (mut file, temp_path) = temp_file?.into_parts();
    file.write_all(bytes)?;
    permissions.map_or(Ok(()), |permissions| file.set_permissions(permissions))?;
    file.sync_all()?;
    Ok(temp_path)
}

fn append_to_file(path: &AbsPath, bytes: &[u8]) -> io::Result<()> {
    create_parent_directory(path)?;
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    options.mode(0o600).custom_flags(libc::O_NONBLOCK);
    options.append(true).create(true).open(to_native(path))?.write_all(bytes)
}

fn create_symlink(path: &AbsPath, target: &str) -> io::Result<()> {
    #[cfg(unix)]
    use std::os::unix::fs::symlink;
    #[cfg(windows)]
    use std::os::windows::fs::symlink_file as symlink;

    create_parent_directory(path)?;
    symlink(target, to_native(path))
}
