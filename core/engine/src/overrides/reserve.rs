//! A spare token file. On a full disk `forestay off` renames it, which needs neither a block nor an inode.

use forestay_base::context::Context;
use forestay_base::outcome::Write;
use forestay_base::path::AbsPath;
use forestay_base::world::{FileOperation, World};

use super::tokens::{get_token_directory, read_record};

/// The shortest valid record. As a symlink's target it is stored in the inode, so it needs no block.
pub const MINIMAL_RECORD: &str = r#"{"version":1,"time":"","event":"control"}"#;

pub fn get_reserve_path(context: &Context) -> AbsPath {
    get_token_directory(context).join("reserve")
}

pub fn has_reserve(context: &Context, world: &dyn World) -> bool {
    read_record(&get_reserve_path(context), world).is_ok()
}

/// Returns the write that creates the reserve, unless it exists.
pub fn ensure_reserve(context: &Context, world: &dyn World) -> Option<Write> {
    let create = || FileOperation::Replace { path: get_reserve_path(context), bytes: MINIMAL_RECORD.into() };
    (!has_reserve(context, world)).then(|| create().into_optional_write())
}
