//! Interprets a bash command abstractly, without executing anything.

mod ast;
pub(super) mod braces;
mod builtins;
mod conditions;
mod dialect;
mod expand;
mod fish;
mod flow;
mod loops;
mod parameters;
pub mod parse;
mod redirects;
mod simple;
mod state;
mod unset;
mod variables;
mod zsh;

use std::collections::{BTreeMap, BTreeSet};

pub use self::dialect::ShellDialect;
use self::dialect::analyze_text;
use self::state::ShellState;
use super::analyzer::{Analyzer, ProcessEnvironment, SpanSource};
use crate::interpreter::analyzer::ScopeChange;

#[derive(Clone, Copy)]
struct ShellFunction<'a> {
    body: &'a ast::Command<'a>,
    source: SpanSource<'a>,
    dialect: ShellDialect,
}

/// The functions and aliases defined so far. A name keeps every definition, since any of them may be in effect.
#[derive(Default)]
pub struct ShellDefinitions<'a> {
    functions: BTreeMap<&'a str, Vec<ShellFunction<'a>>>,
    aliases: BTreeMap<String, String>,
    /// The function calls already analyzed in single-path mode.
    analyzed_calls: BTreeSet<Vec<String>>,
    /// The functions whose body has been analyzed.
    analyzed_names: BTreeSet<&'a str>,
    /// Background jobs started since the last `wait`.
    job_count: usize,
}

/// Parsed scripts, by the address of their text, the grammar, and whether the parser recovered from errors.
#[derive(Default)]
pub struct SyntaxTreeCache<'a>(BTreeMap<(*const str, parse::Grammar, bool), parse::ParsedScript<'a>>);

/// How a shell is started.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct ShellInvocation {
    pub dialect: ShellDialect,
    /// `-e`
    pub exits_on_error: bool,
    /// `-u`
    pub exits_on_unset: bool,
}

impl ShellInvocation {
    /// `args` follow the shell's name, on its command line or in a `#!` line.
    pub fn parse(dialect: ShellDialect, args: &[String]) -> Self {
        let mut invocation = Self { dialect, ..Self::default() };
        for arg in args.iter().take_while(|arg| {
            arg.starts_with('-') || ["errexit", "nounset", "pipefail"].contains(&arg.as_str())
        }) {
            let letters =
                arg.strip_prefix('-').filter(|letters| !letters.starts_with('-')).unwrap_or_default();
            invocation.exits_on_error |= letters.contains('e') || arg == "errexit";
            invocation.exits_on_unset |= letters.contains('u') || arg == "nounset";
        }
        invocation
    }
}

/// Analyzes `text` in a new instance of the user's shell, and returns its output.
pub fn analyze_script<'a>(
    analyzer: &mut Analyzer<'a>,
    text: &'a str,
    args: &[String],
    process: ProcessEnvironment<'_>,
) -> String {
    analyze_shell(analyzer, ShellInvocation::default(), text, args, process)
}

/// Analyzes `text` in a new shell, and returns its output. `args` start with `$0`; with none, they are unknown.
pub fn analyze_shell<'a>(
    analyzer: &mut Analyzer<'a>,
    invocation: ShellInvocation,
    text: &'a str,
    args: &[String],
    process: ProcessEnvironment<'_>,
) -> String {
    analyzer.change_scope(ScopeChange::OnWindows(false));
    // `bash -c` sees exported functions, but one script's `main` is not another's.
    let outer_definitions = matches!(analyzer.get_scope().source, SpanSource::Script(_))
        .then(|| std::mem::take(&mut analyzer.definitions));
    // The typed command has no arguments, and a script that it sources inherits that.
    let default_args = ["bash".to_owned()];
    let args = if args.is_empty()
        && analyzer.simulates_unset_variables()
        && !analyzer.get_scope().in_existing_script
    {
        &default_args
    } else {
        args
    };
    let states = analyze_text(analyzer, text, ShellState::new(invocation, process, args), process.stdin);
    let has_failed = analyzer.simulates_unset_variables() && states.iter().all(ShellState::has_failed);
    let output = flow::finish_shell(analyzer, states).join("");
    analyzer.unset_variables.has_shell_failed = has_failed;
    if let Some(outer_definitions) = outer_definitions {
        analyzer.definitions = outer_definitions;
    }
    output
}
