//! Which shell runs a text, and so which grammars the text is parsed with.

use super::flow;
use super::parse::{self, Grammar, ParsedScript};
use super::state::{ShellState, ShellStates, merge_states};
use crate::interpreter::analyzer::{Analyzer, SpanSource};
use crate::interpreter::syntax::ParseError;
use crate::value::AbstractText;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum ShellDialect {
    /// The user's shell, which the hosts' "Bash" tool runs.
    #[default]
    BashOrZsh,
    Bash,
    /// bash without the fallback to zsh, for text in an unknown language: zsh accepts much Python and PowerShell.
    StrictBash,
    /// ksh and its relatives, which have some syntax that bash lacks.
    Ksh,
    Zsh,
    Fish,
    /// csh and tcsh, of which only plain commands are parsed.
    Csh,
    /// A shell for which there is no parser.
    Unsupported,
}

/// The words that give a csh command a meaning that it lacks in bash.
const CSH_KEYWORDS: [&str; 13] = [
    "set", "setenv", "alias", "if", "foreach", "while", "switch", "goto", "onintr", "source", "eval",
    "sched", "nice",
];

impl ShellDialect {
    /// Returns the dialect of the shell named `program`, or `None` if `program` is not a shell.
    pub fn from_program_name(program: &str) -> Option<Self> {
        Some(match program {
            "sh" | "bash" | "rbash" | "dash" | "ash" | "hush" | "posh" => Self::Bash,
            "ksh" | "rksh" | "mksh" | "lksh" | "oksh" | "pdksh" | "yash" | "osh" => Self::Ksh,
            "zsh" | "rzsh" => Self::Zsh,
            "fish" => Self::Fish,
            "csh" | "tcsh" | "bsd-csh" => Self::Csh,
            "nu" | "elvish" | "xonsh" | "ysh" | "murex" => Self::Unsupported,
            _ => return None,
        })
    }

    /// Whether words expand as in zsh, and a pipeline's last command runs in the shell itself.
    pub(super) fn is_zsh_like(self) -> bool {
        matches!(self, Self::Zsh | Self::Fish)
    }
}

fn parse_cached<'a>(
    analyzer: &mut Analyzer<'a>,
    text: &'a str,
    grammar: Grammar,
    recovers: bool,
) -> ParsedScript<'a> {
    let arena = analyzer.get_arena();
    let parse_text = || parse::parse_script(text, grammar, recovers, arena);
    match analyzer.get_scope().source {
        SpanSource::Script(_) if forestay_base::IS_FULL_BUILD => {
            analyzer.syntax_trees.0.entry((text, grammar, recovers)).or_insert_with(parse_text).clone()
        }
        _ => parse_text(),
    }
}

/// Analyzes `text` in the shell whose state is `state`.
///
/// A text that the shell's own grammar rejects is parsed with the other of bash and zsh. In the user's shell, a
/// valid bash text that contains zsh syntax is analyzed both ways, and has the effects of both.
pub fn analyze_text<'a>(
    analyzer: &mut Analyzer<'a>,
    text: &'a str,
    state: ShellState,
    stdin: Option<&str>,
) -> ShellStates {
    let (grammar, other_grammar, other_dialect) = match state.dialect {
        ShellDialect::Fish | ShellDialect::Csh | ShellDialect::Unsupported => {
            return analyze_non_posix_text(analyzer, text, state, stdin);
        }
        ShellDialect::Zsh => (Grammar::Zsh, Grammar::Bash, ShellDialect::Bash),
        _ => (Grammar::Bash, Grammar::Zsh, ShellDialect::Zsh),
    };
    let dialect = state.dialect;
    let program = parse_cached(analyzer, text, grammar, false);
    let is_ambiguous = dialect == ShellDialect::BashOrZsh && program.has_zsh_syntax;
    if program.error.is_none() && !is_ambiguous {
        return flow::analyze_list(analyzer, program.list, vec![state], stdin);
    }
    let mut states = flow::analyze_list(analyzer, program.list, vec![state.clone()], stdin);
    let is_complete = program.error.is_none() || is_remainder_unreachable(analyzer, &states);
    if is_complete && !is_ambiguous {
        return states;
    }
    if dialect == ShellDialect::StrictBash {
        return handle_parse_error(analyzer, text, grammar, program, states, stdin);
    }
    let other = parse_cached(analyzer, text, other_grammar, program.error.is_none());
    let prefers_other = !is_complete
        && matches!(program.error, Some(ParseError::Syntax { .. }))
        && (other.error.is_none() || other.end_offset > program.end_offset);
    let mut other_states = ShellStates::new();
    if prefers_other || is_ambiguous {
        other_states = flow::analyze_list(
            analyzer,
            other.list,
            vec![ShellState { dialect: other_dialect, ..state }],
            stdin,
        );
    }
    if prefers_other || (is_complete && is_ambiguous) {
        other_states.iter_mut().for_each(|state| state.dialect = dialect);
        other_states = handle_parse_error(analyzer, text, other_grammar, other, other_states, stdin);
        states.retain(|_| is_complete);
        states.append(&mut other_states);
        return merge_states(analyzer, states);
    }
    handle_parse_error(analyzer, text, grammar, program, states, stdin)
}

/// Analyzes the text of a shell that is not like bash. Text that cannot be parsed requires approval.
fn analyze_non_posix_text<'a>(
    analyzer: &mut Analyzer<'a>,
    text: &'a str,
    mut state: ShellState,
    stdin: Option<&str>,
) -> ShellStates {
    let dialect = state.dialect;
    if dialect == ShellDialect::Fish {
        let program = parse_cached(analyzer, text, Grammar::Fish, false);
        if program.error.is_none() {
            return flow::analyze_list(analyzer, program.list, vec![state], stdin);
        }
    }
    if !(text.is_fully_unknown() && !analyzer.get_scope().in_existing_script
        || dialect == ShellDialect::Csh && is_plain_csh(text))
    {
        analyzer.record_unanalyzed("the shell's syntax is not supported");
    }
    // Most simple commands look the same in every shell, so a destructive one is still denied.
    let program = parse_cached(analyzer, text, Grammar::Zsh, true);
    state.dialect = ShellDialect::Ksh;
    let mut states = flow::analyze_list(analyzer, program.list, vec![state], stdin);
    states.iter_mut().for_each(|state| state.dialect = dialect);
    if let Some(error) = program.error {
        analyzer.record_parse_error(text, error);
    }
    states
}

/// Whether `text` consists of simple commands that mean the same in csh as in zsh.
fn is_plain_csh(text: &str) -> bool {
    let is_plain = |c: char| c.is_alphanumeric() || " \t\n;|&<>'\"-_./=:,+%~*?".contains(c);
    let mut lines = text.lines().filter(|line| !line.trim_start().starts_with('#'));
    lines.all(|line| {
        let unquoted = line.replace(['\'', '"'], "");
        line.chars().all(is_plain)
            && !line.contains("<<")
            && !unquoted.split([' ', '\t', ';', '|', '&', '<', '>']).any(|word| CSH_KEYWORDS.contains(&word))
    })
}

/// Whether a script has ended in all `states`. A self-extracting installer keeps data after its last command.
fn is_remainder_unreachable(analyzer: &Analyzer<'_>, states: &ShellStates) -> bool {
    analyzer.get_scope().in_existing_script
        && states.iter().all(|state| !state.status.is_running() || state.is_replaced)
}

/// Reports the error of `program`, if any, whose commands have led to `states`.
fn handle_parse_error<'a>(
    analyzer: &mut Analyzer<'a>,
    text: &'a str,
    grammar: Grammar,
    program: ParsedScript<'a>,
    mut states: ShellStates,
    stdin: Option<&str>,
) -> ShellStates {
    let Some(mut error) = program.error.filter(|_| !is_remainder_unreachable(analyzer, &states)) else {
        return states;
    };
    let is_ksh = states.iter().any(|state| state.dialect == ShellDialect::Ksh);
    if (analyzer.get_scope().in_existing_script || is_ksh) && matches!(error, ParseError::Syntax { .. }) {
        // The real shell may accept what this parser rejects, and then it runs the remainder.
        let recovered = parse_cached(analyzer, text, grammar, true);
        states = flow::analyze_list(
            analyzer,
            recovered.list.get(program.list.len()..).unwrap_or_default(),
            states,
            stdin,
        );
        match recovered.error {
            Some(limit) => error = limit,
            // A script's `eval`, a recipe or a program's string is known only in part, which may be the cause.
            None if analyzer.get_scope().in_existing_script
                && matches!(analyzer.get_scope().source, SpanSource::Derived) =>
            {
                return states;
            }
            None if is_ksh => {
                analyzer.record_unanalyzed("the shell's syntax is not supported");
                return states;
            }
            None => {}
        }
    }
    analyzer.record_parse_error(text, error);
    states
}
