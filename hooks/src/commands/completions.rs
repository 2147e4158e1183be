//! `forestay completions`.

use clap::builder::PossibleValuesParser;
use clap::{Arg, CommandFactory, ValueHint};
use forestay_base::outcome::Outcome;
use forestay_core::log;
use forestay_hosts::Host;
use forestay_policy::rules;

use crate::system;

#[derive(clap::Args)]
#[command(after_help = "\
To load them in each new shell, add this to its start-up file:
  bash        eval \"$(forestay completions bash)\"
  zsh         eval \"$(forestay completions zsh)\"     (after compinit)
  fish        forestay completions fish | source
  PowerShell  forestay completions powershell | Out-String | Invoke-Expression")]
pub struct CompletionsArgs {
    /// The shell to generate completions for
    shell: clap_complete::Shell,
}

pub fn print_completions(args: CompletionsArgs) -> anyhow::Result<u8> {
    let mut command = super::Cli::command().mut_subcommands(|command| command.mut_args(with_candidates));
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut command, "forestay", &mut script);
    system::apply_outcome(Outcome::from_stdout(String::from_utf8(script)?, 0))
}

/// Adds completion candidates for values that the core parses, which clap does not know.
fn with_candidates(arg: Arg) -> Arg {
    let candidates: Vec<&'static str> = match arg.get_value_names().and_then(<[_]>::first) {
        Some(name) if name == "HOST" => Host::ALL.map(Host::get_id).into(),
        // Custom rule ids are excluded: they are untrusted text, and a shell executes this script.
        Some(name) if name == "RULE" => rules::BUILT_IN.iter().map(|rule| &*rule.id).collect(),
        Some(name) if name == "EVENT" => log::LogEventKind::ALL.map(log::LogEventKind::as_str).into(),
        Some(name) if name == "FORMAT" => vec!["cyclonedx", "minimal"],
        Some(name) if name == "DIR" => return arg.value_hint(ValueHint::DirPath),
        _ => return arg,
    };
    arg.value_parser(PossibleValuesParser::new(candidates))
}
