//! The native I/O layer: builds the context, executes queries and applies outcomes. The CLI, the Python extension and
//! the Node addon link it.

mod context;
mod file_operations;
mod native_world;
mod platform;
mod process;
mod state_lock;
mod subprocess;

use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::Context as _;
pub use context::build_context;
pub use file_operations::{
    apply_operation, create_parent_directory, remove_stale_temp_files, replace_file, replace_using_spare_file,
};
use forestay_base::outcome::Outcome;
use forestay_base::path::AbsPath;
pub use native_world::{NATIVE_WORLD, NativeWorld};
pub use platform::{EnvironmentVariables, Interpreter, NativePlatform};
pub use process::get_stdout;
pub use state_lock::lock_state_directory;

/// Every host treats this exit code as a deny.
const BLOCKING_EXIT_CODE: u8 = 2;

pub fn from_native(path: &Path) -> anyhow::Result<AbsPath> {
    Ok(AbsPath::parse(&std::path::absolute(path)?.to_string_lossy())?)
}

pub fn to_native(path: &AbsPath) -> PathBuf {
    path.to_string().into()
}

/// Applies the writes, prints the output, and returns the exit code.
pub fn apply_outcome(outcome: Outcome) -> anyhow::Result<u8> {
    let outcome = outcome.apply_writes(&|operation| apply_operation(operation).map_err(format_error));
    let write_result = write_stdout(&outcome.stdout);
    // stdout and the exit code carry the decision, so a failed write to stderr is ignored.
    let _ = std::io::stderr().write_all(outcome.stderr.as_bytes());
    match write_result {
        // A broken pipe, as in `forestay log | head`, is not reported.
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(BLOCKING_EXIT_CODE),
        write_result => write_result.map(|()| outcome.exit_code).context("cannot write to stdout"),
    }
}

fn format_error(error: anyhow::Error) -> String {
    format!("{error:#}")
}

fn write_stdout(text: &str) -> std::io::Result<()> {
    if text.is_empty() {
        return Ok(());
    }
    let mut stdout = get_stdout()?.lock();
    stdout.write_all(text.as_bytes())?;
    stdout.flush()
}
