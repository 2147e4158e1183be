//! `forestay status`, `approve`, `revoke`, `show` and `lock`.

use std::io::IsTerminal;

use anstream::{eprint, eprintln};
use forestay::render::attestation::render_signed_approval;
use forestay::render::{OutputFormat, drift as render};
use forestay_base::context::Context;
use forestay_base::diagnostic::Diagnostic;
use forestay_base::outcome::Outcome;
use forestay_base::world::World;
use forestay_core::attestation::Attestation;
use forestay_drift as drift;
use forestay_drift::{ApprovalPlan, ApprovalSelection, DriftOptions, SelfReport};
use forestay_hosts::Host;

use super::error::CliError;
use super::progress::Progress;
use crate::system::{self, NativeWorld};

#[derive(clap::Subcommand)]
pub enum DriftArgs {
    /// Show what changed in the agent's configuration since you approved it
    #[command(after_help = "\
Exits 0 if nothing has changed, 1 if something has, and 2 for an error.

The digest to keep elsewhere changes only when approvals do. If it differs from your copy, something else has
approved, or has rewritten what you approved.")]
    Status {
        /// Show a diff of each changed file whose approved version is in git
        #[arg(long)]
        diff: bool,
        /// Compare the tracked files with forestay.lock
        #[arg(long, conflicts_with = "diff")]
        locked: bool,
        #[command(flatten)]
        common: CommonArgs,
        #[command(flatten)]
        live: SelfReportArgs,
    },
    /// Show the changes, and approve them
    Approve {
        /// Names, paths or ids [default: all]
        #[arg(value_name = "ITEM")]
        items: Vec<String>,
        /// Do not ask for confirmation
        #[arg(long, short)]
        yes: bool,
        /// Approve only if the changes match this digest from `status`
        #[arg(long)]
        digest: Option<String>,
        /// Approve only unchanged items that affirm or AgenTrust approved
        #[arg(long)]
        import: bool,
        /// Replace a corrupt baseline
        #[arg(long)]
        reset: bool,
        /// Also sign the approved configuration, as `attest` does
        #[arg(long, conflicts_with_all = ["items", "import"])]
        sign: bool,
        #[command(flatten)]
        signing: super::attestation::SigningArgs,
        #[command(flatten)]
        common: CommonArgs,
        #[command(flatten)]
        live: SelfReportArgs,
    },
    /// Revoke approvals
    Revoke {
        /// Names, paths or ids [default: this project's]
        #[arg(value_name = "ITEM")]
        items: Vec<String>,
        /// Also revoke approvals of your user-level configuration
        #[arg(long, conflicts_with = "items")]
        all: bool,
        /// Accepted as for approve; revoke never asks
        #[arg(long, short, hide = true)]
        yes: bool,
        #[command(flatten)]
        common: CommonArgs,
    },
    /// List the agent's configuration, and what cannot be scanned
    Show {
        #[command(flatten)]
        common: CommonArgs,
        #[command(flatten)]
        live: SelfReportArgs,
    },
    /// Write forestay.lock from the agent's files that git tracks
    Lock {
        #[command(flatten)]
        common: CommonArgs,
    },
}

#[derive(clap::Args)]
pub struct CommonArgs {
    #[arg(long, help = format!("{} [default: those in use; for a record, the first]", Host::format_id_list()))]
    host: Option<Host>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(clap::Args, Default)]
#[command(next_help_heading = "Self-reported by a running agent")]
pub struct SelfReportArgs {
    /// The agent's model
    #[arg(long, value_name = "ID")]
    live_model: Option<String>,
    /// The agent's tools, separated by commas
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    live_tools: Vec<String>,
    /// The agent's MCP servers, separated by commas
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    live_mcp: Vec<String>,
}

impl CommonArgs {
    pub fn to_options(&self, live: SelfReportArgs) -> DriftOptions {
        let self_report =
            SelfReport { model: live.live_model, tools: live.live_tools, mcp_servers: live.live_mcp };
        DriftOptions { host: self.host, self_report }
    }

    pub fn get_format(&self) -> OutputFormat {
        OutputFormat::from_json_flag(self.json)
    }
}

pub fn run_drift_command(args: DriftArgs) -> Result<u8, CliError> {
    let context = &system::build_context(None)?;
    let (DriftArgs::Status { common, .. }
    | DriftArgs::Approve { common, .. }
    | DriftArgs::Revoke { common, .. }
    | DriftArgs::Show { common, .. }
    | DriftArgs::Lock { common }) = &args;
    let format = common.get_format();
    if matches!(args, DriftArgs::Status { .. }) {
        // Prints the policy's warnings.
        super::rules::load_policy(context);
    }
    let _state_lock = matches!(args, DriftArgs::Revoke { .. }).then(|| system::lock_state_directory(context));
    let outcome = match args {
        DriftArgs::Status { locked: true, common, live, .. } => {
            with_scan_progress(|world| drift::check_lock_file(&common.to_options(live), context, world))
                .map(|result| render::render_lock_check(result, format))
        }
        DriftArgs::Status { diff, common, live, .. } => {
            with_scan_progress(|world| drift::report_status(&common.to_options(live), diff, context, world))
                .map(|result| render::render_status(result, common.host, format))
        }
        DriftArgs::Approve { items, yes, digest, import, reset, sign, signing, common, live } => {
            if !sign && (signing.out.is_some() || signing.key_file.is_some()) {
                return Err(
                    Diagnostic::new("cli.invalid-arguments", "--out and --key-file require --sign").into()
                );
            }
            let attestation = sign.then(|| signing.build_attestation(context)).transpose()?;
            let selection = ApprovalSelection { items, import, reset, digest };
            approve_changes(&selection, yes, attestation, &common.to_options(live), format, context)
        }
        DriftArgs::Revoke { items, all, common, .. } => {
            let options = common.to_options(SelfReportArgs::default());
            with_scan_progress(|world| drift::revoke_approvals(&items, all, &options, context, world))
                .map(|result| render::render_revocation(result, format))
        }
        DriftArgs::Show { common, live } => {
            with_scan_progress(|world| drift::report_configuration(&common.to_options(live), context, world))
                .map(|result| render::render_configuration(result, format))
        }
        DriftArgs::Lock { common } => {
            let options = common.to_options(SelfReportArgs::default());
            with_scan_progress(|world| drift::write_lock_file(&options, context, world))
                .map(|result| render::render_lock_write(result, format))
        }
    };
    if let (Err(error), OutputFormat::Json) = (&outcome, format) {
        system::apply_outcome(render::render_json_error(&error.to_diagnostic()))?;
    }
    Ok(system::apply_outcome(outcome?)?)
}

/// Runs `scan` with a progress bar, because a large directory tree is slow to scan.
pub fn with_scan_progress<T, E: Into<CliError>>(
    scan: impl FnOnce(&dyn World) -> Result<T, E>,
) -> Result<T, CliError> {
    Progress::track_disk_reads("Scanning the agent", scan).map_err(Into::into)
}

fn approve_changes(
    selection: &ApprovalSelection,
    yes: bool,
    attestation: Option<Attestation>,
    options: &DriftOptions,
    format: OutputFormat,
    context: &Context,
) -> Result<Outcome, CliError> {
    let approval =
        with_scan_progress(|world| ApprovalPlan::from_selection(selection, options, context, world))?;
    let exit_code = system::apply_outcome(render::render_approval_preview(approval.build_preview(), format))?;
    if exit_code != 0 {
        return Ok(Outcome::from_stdout("", exit_code));
    }
    if !yes && !approval.is_empty() {
        if !std::io::stdin().is_terminal() {
            return Err(approval.make_unconfirmed_error().into());
        }
        eprint!("Approve this? [y/N] ");
        let mut answer = String::new();
        std::io::stdin().read_line(&mut answer)?;
        if !matches!(answer.trim().to_lowercase().as_str(), "y" | "yes") {
            eprintln!("Nothing was approved.");
            return Ok(Outcome::from_stdout("", 1));
        }
    }
    let _state_lock = system::lock_state_directory(context);
    let outcome = match attestation {
        Some(attestation) => render_signed_approval(
            attestation.approve_and_attest(approval, options, context, &NativeWorld)?,
            format,
        ),
        None => render::render_approval(approval.commit_approvals(context, &NativeWorld)?, format),
    };
    Ok(Outcome::from_stdout("", system::apply_outcome(outcome)?))
}
