//! Serializes commands that rewrite the state directory, so that none overwrites another's changes.

use std::fs::{File, TryLockError};
use std::io::Write;

use forestay_base::context::Context;

use crate::to_native;

/// Blocks until it acquires an exclusive lock on the state directory. Dropping the returned `File` or exiting releases
/// the lock. Returns `None` if the directory cannot be opened or locked.
pub fn lock_state_directory(context: &Context) -> Option<File> {
    let directory = File::open(to_native(&context.get_state_directory())).ok()?;
    if let Err(TryLockError::WouldBlock) = directory.try_lock() {
        let _ = writeln!(std::io::stderr(), "Waiting for another forestay command to end.");
        directory.lock().ok()?;
    }
    Some(directory)
}
