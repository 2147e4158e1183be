//! The `forestay` binary: the native hook runtime and the command-line interface.

mod commands;
mod setup;

use std::process::ExitCode;

use forestay_system as system;

fn main() -> ExitCode {
    commands::Cli::parse_hook_arguments().unwrap_or_else(commands::Cli::parse_arguments).run_command()
}
