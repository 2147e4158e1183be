//! `forestay install`, `uninstall` and `doctor`.

use forestay_base::context::Context;
use forestay_hosts::Host;

use super::progress::Progress;
use crate::setup::report::SetupReport;
use crate::setup::runtime::RuntimeArgs;
use crate::system;

#[derive(clap::Args)]
pub struct SetupArgs {
    #[arg(value_name = "HOST", help = format!("{} [default: those found]", Host::format_id_list()))]
    hosts: Vec<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(clap::Args)]
pub struct InstallArgs {
    #[command(flatten)]
    common: SetupArgs,
    #[command(flatten)]
    runtime: RuntimeArgs,
}

pub fn run_install(args: InstallArgs) -> anyhow::Result<u8> {
    let runtime = args.runtime.resolve_runtime()?;
    run_setup_command(args.common, "Installing", |hosts, context| {
        crate::setup::install_forestay(hosts, runtime.as_ref(), context)
    })
}

pub fn run_setup_command(
    args: SetupArgs,
    progress_message: &'static str,
    operation: impl Fn(&[Host], &Context) -> anyhow::Result<SetupReport>,
) -> anyhow::Result<u8> {
    // Not parsed by clap, whose errors exit 2.
    let hosts = args.hosts.iter().map(|host| host.parse()).collect::<Result<Vec<Host>, _>>()?;
    let progress = Progress::start_spinner(progress_message);
    let report = operation(&hosts, &system::build_context(None)?)?;
    drop(progress);
    Ok(report.print_report(args.json))
}
