//! Atomic writes to the user's files that preserve their permissions.

use std::fs::{self, Permissions};

use anyhow::Context;
use forestay_base::path::AbsPath;
use forestay_base::world::QueryError;

use crate::system::{self, NATIVE_WORLD, to_native};

const MAX_SETTINGS_BYTES: u64 = 16 << 20;

/// `None` if there is no such file.
pub fn read_text(path: &AbsPath) -> anyhow::Result<Option<String>> {
    match NATIVE_WORLD.read_file(path, MAX_SETTINGS_BYTES) {
        Err(QueryError::NotFound) => Ok(None),
        bytes => String::from_utf8(bytes.with_context(|| format!("cannot read {path}"))?)
            .map(Some)
            .with_context(|| format!("cannot read {path}: save it as UTF-8")),
    }
}

pub fn is_same_file(left: &AbsPath, right: &AbsPath) -> bool {
    NATIVE_WORLD.resolve_write_path(left) == NATIVE_WORLD.resolve_write_path(right)
}

pub fn write_text(path: &AbsPath, text: &str) -> anyhow::Result<()> {
    if read_text(path)?.as_deref() == Some(text) {
        return Ok(());
    }
    replace_file(path, text.as_bytes(), fs::metadata(to_native(path)).ok().map(|old| old.permissions()))
}

pub fn copy_file(from: &AbsPath, to: &AbsPath) -> anyhow::Result<()> {
    let read_result = fs::read(to_native(from)).and_then(|bytes| Ok((bytes, fs::metadata(to_native(from))?)));
    let (bytes, metadata) = read_result.with_context(|| format!("cannot read {from}"))?;
    // Windows cannot replace a program that is running.
    if fs::read(to_native(to)).is_ok_and(|copy| copy == bytes) {
        return fs::set_permissions(to_native(to), metadata.permissions())
            .with_context(|| format!("cannot write {to}"));
    }
    replace_file(to, &bytes, Some(metadata.permissions()))
}

fn replace_file(path: &AbsPath, bytes: &[u8], permissions: Option<Permissions>) -> anyhow::Result<()> {
    system::replace_file(path, bytes, permissions).with_context(|| format!("cannot write {path}"))
}

pub fn remove_file(path: &AbsPath) -> anyhow::Result<()> {
    // On a read-only file system, removal fails even if the file does not exist.
    if NATIVE_WORLD.stat(path) == Err(QueryError::NotFound) {
        return Ok(());
    }
    fs::remove_file(to_native(path)).with_context(|| format!("cannot remove {path}"))
}
