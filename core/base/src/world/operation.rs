//! A change to the file system, as data.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::World;
use crate::path::AbsPath;

/// Missing directories are created with mode 0700, and new files with mode 0600.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum FileOperation {
    /// Atomic: a reader sees the old content or the new.
    Replace {
        path: AbsPath,
        #[serde(with = "serde_bytes")]
        #[schemars(with = "crate::schema::Bytes")]
        bytes: Vec<u8>,
    },
    /// Atomic, and fails if the path exists, so exactly one of several concurrent hooks succeeds.
    Create {
        path: AbsPath,
        #[serde(with = "serde_bytes")]
        #[schemars(with = "crate::schema::Bytes")]
        bytes: Vec<u8>,
    },
    /// One `write` call in append mode, so that lines from concurrent hooks do not interleave.
    Append {
        path: AbsPath,
        #[serde(with = "serde_bytes")]
        #[schemars(with = "crate::schema::Bytes")]
        bytes: Vec<u8>,
    },
    /// Fails if the path exists.
    Symlink {
        path: AbsPath,
        target: String,
    },
    Rename {
        from: AbsPath,
        to: AbsPath,
    },
    /// Fails if the path does not exist, so exactly one of several concurrent hooks succeeds.
    Remove {
        path: AbsPath,
    },
}

impl FileOperation {
    /// Appends whole lines. A partial last line, left by a kill or a full disk, is terminated first.
    pub fn append_lines(path: AbsPath, mut lines: String, world: &dyn World) -> Self {
        let read_last_byte = || {
            let offset = world.stat(&path).ok()?.size.checked_sub(1)?;
            world.read_range(&path, offset, 1).ok()?.pop()
        };
        if read_last_byte().is_some_and(|last_byte| last_byte != b'\n') {
            lines.insert(0, '\n');
        }
        Self::Append { path, bytes: lines.into_bytes() }
    }
}
