//! `forestay check`: prints the guard's verdict on a call without running it.

use std::ffi::OsString;
use std::io::Write;

use anyhow::Context as _;
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use forestay::render::verdict::format_verdict;
use forestay_base::path::AbsPath;
use forestay_base::request::Shell;
use forestay_policy::request::{CheckKind, Request};

use crate::system::{self, NativeWorld};

#[derive(clap::Args)]
#[command(
    group = clap::ArgGroup::new("call").required(true),
    override_usage = "forestay check [OPTIONS] 'THE WHOLE COMMAND, IN QUOTES'
       forestay check [OPTIONS] <--read PATH|--write PATH|--batch>",
    after_help = "Exits 0 for allow, 1 for ask and 2 for deny."
)]
pub struct CheckArgs {
    /// The command, as one quoted argument
    #[arg(group = "call")]
    command: Option<OsString>,
    /// Check a read of this path
    #[arg(long, group = "call", value_name = "PATH")]
    read: Option<OsString>,
    /// Check a write to this path
    #[arg(long, group = "call", value_name = "PATH")]
    write: Option<OsString>,
    /// Read one JSON request per line from stdin, and print one JSON verdict per line
    #[arg(long, group = "call")]
    batch: bool,
    /// The command's language; bash covers sh and zsh [default: bash]
    #[arg(long, value_parser = build_shell_parser())]
    shell: Option<Shell>,
    /// The call's working directory [default: the current directory]
    #[arg(long, value_name = "DIR")]
    cwd: Option<String>,
    /// The home directory to assume. Its format selects POSIX or Windows paths
    #[arg(long, value_name = "DIR")]
    home: Option<AbsPath>,
    /// Print the verdict as JSON
    #[arg(long)]
    json: bool,
}

fn build_shell_parser() -> impl TypedValueParser<Value = Shell> {
    let names = [PossibleValue::new("bash").aliases(["sh", "zsh"]), "powershell".into(), "cmd".into()];
    PossibleValuesParser::new(names).map(|name| name.parse().unwrap_or(Shell::Bash))
}

pub fn run_check(args: CheckArgs) -> anyhow::Result<u8> {
    let context =
        Request { cwd: args.cwd, ..Request::default() }.build_context(&system::build_context(args.home)?);
    let policy = super::rules::load_policy(&context);
    let (kind, input) = match (args.command, args.read, args.write) {
        (Some(command), ..) => (CheckKind::Command, command),
        (_, Some(path), _) => (CheckKind::Read, path),
        (.., Some(path)) => (CheckKind::Write, path),
        _ => return super::batch::run_batch(args.shell, &context, &policy),
    };
    let request = Request {
        input: input.to_string_lossy().into_owned(),
        kind,
        shell: args.shell,
        ..Request::default()
    };
    let verdict = request.run_check(&context, &policy, &NativeWorld);
    let text = if args.json {
        serde_json::to_string(&verdict)? + "\n"
    } else {
        format_verdict(&request.input, &verdict)
    };
    anstream::stdout().write_all(text.as_bytes()).context("cannot write to stdout")?;
    Ok(verdict.decision as u8)
}
