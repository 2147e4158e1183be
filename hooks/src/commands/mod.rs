//! The command line: one module per subcommand, each with its arguments and handler.

mod attestation;
mod batch;
mod check;
mod completions;
mod drift;
mod error;
mod hook;
mod log;
mod overrides;
mod pins;
mod progress;
mod rules;
mod setup;
mod sign;
mod verify;

use std::io::{self, Write};
use std::process::ExitCode;
use std::time::Duration;

use clap::{Parser, Subcommand};
use forestay_base::outcome::Outcome;
use forestay_base::text::escape_text;
use forestay_hosts::Host;

use self::error::CliError;

/// The safety layer for coding agents.
#[derive(Parser)]
#[command(
    name = "forestay",
    version,
    after_help = format!("Start with `forestay install`. It protects {}.", Host::format_name_list("and"))
)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Protect each host: add Forestay's hooks, skill and commands
    Install(setup::InstallArgs),
    /// Check that each host is protected, by testing its hook
    Doctor(setup::SetupArgs),
    /// Remove exactly what install added
    Uninstall(setup::SetupArgs),
    /// Check a command, read or write without running it
    Check(check::CheckArgs),
    /// List the rules, explain one, or test a policy's custom rules
    Rules(rules::RulesArgs),
    /// Show blocked calls and overrides
    Log(log::LogArgs),
    #[command(flatten)]
    Control(overrides::OverrideArgs),
    #[command(flatten)]
    Drift(drift::DriftArgs),
    /// Recompute the decision of each verdict bundle, and check each signed record
    Verify(verify::VerifyArgs),
    /// Sign a verdict bundle, so that its consumers can pin you as its producer
    Sign(sign::SignArgs),
    #[command(flatten)]
    Record(attestation::AttestationArgs),
    /// Print a script that completes commands, hosts and rules in your shell
    Completions(completions::CompletionsArgs),
    /// Handle one host event from stdin (the hosts run this)
    Hook(hook::HookArgs),
}

impl Cli {
    /// Fast path for the arguments that hosts pass to the hook. Building the clap parser would be half of that
    /// process's work.
    pub fn parse_hook_arguments() -> Option<Self> {
        let arguments = std::env::args_os()
            .skip(1)
            .map(|argument| argument.into_string().ok())
            .collect::<Option<Vec<_>>>()?;
        let (host, home, plugin) = match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
            ["hook", host] => (host, None, None),
            ["hook", host, "--home", home] => (host, Some(home.parse().ok()?), None),
            ["hook", host, "--home", home, "--plugin", directory] => {
                (host, Some(home.parse().ok()?), Some(directory.into()))
            }
            _ => return None,
        };
        Some(Self {
            command: Command::Hook(hook::HookArgs {
                host: host.parse().ok()?,
                home,
                plugin,
                runtime: Default::default(),
            }),
        })
    }

    /// Exits with clap's error message if the arguments are invalid.
    pub fn parse_arguments() -> Self {
        Self::try_parse().unwrap_or_else(|error| {
            // clap prints an invalid argument unescaped, and a glob can turn any file name into an argument.
            let escaped =
                std::env::args_os().map(|argument| escape_text(&argument.to_string_lossy()).into_owned());
            Self::try_parse_from(escaped).err().unwrap_or(error).exit()
        })
    }

    pub fn run_command(self) -> ExitCode {
        let is_hook = matches!(self.command, Command::Hook(_));
        // Each command's result, with its exit code on error.
        let (result, error_exit_code) = match self.command {
            Command::Hook(args) => (hook::run_hook(args).map_err(CliError::from), 2),
            Command::Check(args) => (check::run_check(args).map_err(CliError::from), 2),
            Command::Rules(args) => (rules::run_rules_command(args), 2),
            Command::Install(args) => (setup::run_install(args).map_err(CliError::from), 1),
            Command::Uninstall(args) => (
                setup::run_setup_command(args, "Uninstalling", crate::setup::uninstall_forestay)
                    .map_err(CliError::from),
                1,
            ),
            Command::Doctor(args) => (
                setup::run_setup_command(args, "Checking each host", crate::setup::doctor::diagnose_hosts)
                    .map_err(CliError::from),
                1,
            ),
            Command::Control(args) => (overrides::run_override(args), 1),
            Command::Drift(args) => (drift::run_drift_command(args), 2),
            Command::Log(args) => (log::show_log(args).map_err(CliError::from), 1),
            Command::Verify(args) => (verify::run_verify(args).map_err(CliError::from), 2),
            Command::Record(args) => (attestation::run_attestation_command(args), 2),
            Command::Sign(args) => (sign::sign_bundle(args), 2),
            Command::Completions(args) => (completions::print_completions(args).map_err(CliError::from), 2),
        };
        ExitCode::from(result.unwrap_or_else(|error| {
            // A broken pipe, as in `forestay sbom | head`, is not reported.
            if is_hook || !error.is_broken_pipe() {
                // `eprintln!` panics if stderr is full, and hosts do not treat exit code 101 as a deny.
                let message = Outcome::from_error(error.to_diagnostic(), error_exit_code).stderr;
                let _ = io::stderr().write_all(message.as_bytes());
            }
            error_exit_code
        }))
    }
}

fn parse_duration(text: &str) -> Result<Duration, &'static str> {
    humantime::parse_duration(text).map_err(|_| "use a number and a unit, such as 10m, 2h or 1d")
}
