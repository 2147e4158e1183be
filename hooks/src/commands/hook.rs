//! `forestay hook HOST`: reads an event from stdin, passes it to the core, and applies the outcome.

use std::io::Read;

use forestay_base::outcome::Outcome;
use forestay_base::path::AbsPath;
use forestay_core::hook;
use forestay_hosts::{Host, MAX_PAYLOAD_BYTES};

use crate::setup::plugin::is_event_handled_by_installed_hook;
use crate::setup::runtime::{RuntimeArgs, RuntimeLanguage};
use crate::system::{self, NativeWorld};

#[derive(clap::Args)]
pub struct HookArgs {
    #[arg(help = Host::format_id_list())]
    pub host: Host,
    /// The user's home directory. `install` passes it, because a repository can set HOME
    #[arg(long, value_name = "DIR")]
    pub home: Option<AbsPath>,
    #[command(flatten)]
    pub runtime: RuntimeArgs,
    /// The host's config directory, when a plugin starts the hook. Events that an installed hook handles are skipped
    #[arg(long, value_name = "DIR")]
    pub plugin: Option<String>,
}

pub fn run_hook(args: HookArgs) -> anyhow::Result<u8> {
    let mut input = Vec::with_capacity(4096);
    let outcome = handle_stdin_event(&args, &mut input).unwrap_or_else(|error| {
        // The payload selects the reply's format, and a runtime that did not start has not read it.
        if input.is_empty() {
            let _ = read_payload(&mut input);
        }
        let cause = format!("{error:#}");
        match system::build_context(args.home) {
            Ok(context) => hook::handle_failure(args.host, &input, &cause, &context, &NativeWorld),
            Err(_) => hook::handle_failure_without_state(args.host, &input, &cause),
        }
    });
    system::apply_outcome(outcome)
}

fn handle_stdin_event(args: &HookArgs, input: &mut Vec<u8>) -> anyhow::Result<Outcome> {
    let context = system::build_context(args.home.clone())?;
    if let Some(runtime) =
        args.runtime.resolve_runtime()?.filter(|runtime| runtime.language != RuntimeLanguage::Native)
    {
        return Ok(Outcome::from_stdout("", runtime.delegate_to_runtime(args.host.get_id(), &context.home)?));
    }
    read_payload(input)?;
    Ok(match &args.plugin {
        None => hook::handle_event(args.host, input, &context, &NativeWorld),
        Some(directory) => {
            let is_installed =
                |event: &str| is_event_handled_by_installed_hook(args.host, directory, event, &context);
            hook::plugin::handle_plugin_event(args.host, input, is_installed, &context, &NativeWorld)
        }
    })
}

fn read_payload(input: &mut Vec<u8>) -> std::io::Result<usize> {
    std::io::stdin().take(MAX_PAYLOAD_BYTES as u64 + 1).read_to_end(input)
}
