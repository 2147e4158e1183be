//! Runs the binary in a private mount namespace, where a sandbox directory replaces a system directory.

#![cfg(target_os = "linux")]

use std::path::Path;
use std::process::Command;

use crate::sandbox::Sandbox;

/// Returns a command that runs `forestay ARGS` in `cwd`, with `source` mounted on `target`.
pub fn make_mounted_command(
    sandbox: &Sandbox,
    source: &Path,
    target: &str,
    cwd: &Path,
    args: &[&str],
) -> Command {
    // No forestay command exits with 99, so a failed mount fails the test.
    const SCRIPT: &str = r#"mount --bind "$1" "$2" && cd "$3" || exit 99; shift 3; exec "$@""#;
    let mut command = sandbox.build_command("unshare");
    command.args(["--map-root-user", "--mount", "sh", "-c", SCRIPT, "sh"]).arg(source).arg(target).arg(cwd);
    command.arg(env!("CARGO_BIN_EXE_forestay")).args(args);
    command
}
