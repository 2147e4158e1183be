//! A simple command: assignments, then a function, a builtin or a program.

use std::rc::Rc;

use super::ast::{Command, CommandList, Word, WordPart, as_unquoted_text, is_substitution};
use super::state::{CommandStatus, ShellState, ShellStates, merge_states};
use super::variables::{self, Assignment, LOCALS_VARIABLE};
use super::{builtins, expand, flow, redirects, unset};
use crate::effect::Exemption;
use crate::interpreter::analyzer::{Analyzer, ScopeChange};
use crate::interpreter::tools;
use crate::value::{AbstractText, UNKNOWN_TEXT, quote_words};

pub fn analyze_simple_command<'a>(
    analyzer: &mut Analyzer<'a>,
    command: &'a Command<'a>,
    words: &'a [Word<'a>],
    mut state: ShellState,
    stdin: Option<&str>,
) -> ShellStates {
    let (assignments, words) =
        words.split_at(words.iter().take_while(|word| variables::is_assignment(word)).count());
    let name = words.first().and_then(|word| as_unquoted_text(word)).unwrap_or_default();
    let argv = match name {
        "export" | "local" | "declare" | "typeset" | "readonly"
            if words
                .iter()
                .skip(1)
                .any(|word| as_unquoted_text(word).is_none_or(|text| !text.starts_with('-'))) =>
        {
            variables::analyze_declaration(analyzer, name, &words[1..], &mut state, stdin);
            Vec::new()
        }
        "eval" | "env" | "source" | "." => {
            words.iter().flat_map(|word| expand_environment_word(analyzer, word, &mut state, stdin)).collect()
        }
        _ => expand::expand_words(analyzer, words, &mut state, stdin),
    };
    // Assignments before a command last only as long as it does.
    let mut shadowed = Vec::new();
    for word in assignments {
        let Some(assignment) = Assignment::from_word(analyzer, word, &mut state, stdin) else { continue };
        let name = assignment.name.clone();
        let old_variable = (!argv.is_empty()).then(|| state.variables.get(name.as_str()).cloned());
        assignment.apply_to_state(analyzer, &mut state);
        if let Some(old_variable) = old_variable {
            variables::export_variable(analyzer, &mut state, &name);
            shadowed.push((name, old_variable));
        }
    }
    if unset::exit_on_expansion_error(&mut state) {
        return vec![state];
    }
    // `$SHELL` is taken to be bash, but may be zsh.
    if let Some([WordPart::Parameter(parameter)] | [WordPart::DoubleQuoted([WordPart::Parameter(parameter)])]) =
        words.first()
        && parameter.name == "SHELL"
        && argv.len() > 1
    {
        tools::analyze_command(
            analyzer,
            &[&["zsh".to_owned()], &argv[1..]].concat(),
            state.to_process_environment(stdin),
        );
    }
    if argv == ["exec"] {
        redirects::persist_redirects(analyzer, command.redirects, &mut state);
    }
    let mut states =
        redirects::with_redirects(analyzer, command.redirects, state, stdin, |analyzer, mut state, input| {
            match argv.is_empty() {
                // `$(<file)`
                true if assignments.is_empty() && words.is_empty() && input != stdin => {
                    state.write_output(analyzer, input.unwrap_or_default());
                    vec![state]
                }
                true => vec![state.with_status(CommandStatus::Unknown)],
                false => dispatch_command(analyzer, command, &argv, state, input),
            }
        });
    for state in &mut states {
        for (name, old_variable) in shadowed.iter().rev() {
            restore_variable(analyzer, state, name, old_variable.clone());
        }
    }
    states
}

fn restore_variable(
    analyzer: &mut Analyzer<'_>,
    state: &mut ShellState,
    name: &str,
    old_variable: Option<crate::interpreter::analyzer::Variable>,
) {
    match old_variable {
        Some(old_variable) => state.variables_mut(analyzer).insert(name.into(), old_variable),
        None => state.variables_mut(analyzer).remove(name),
    };
}

/// Expands `word` without reporting reads of `.env` files: like `source .env`, `export $(cat .env | xargs)` loads
/// secrets without printing them.
pub fn expand_environment_word<'a>(
    analyzer: &mut Analyzer<'a>,
    word: Word<'a>,
    state: &mut ShellState,
    stdin: Option<&str>,
) -> Vec<String> {
    analyzer.with_exemption(Exemption::EnvironmentLoad, is_substitution(word), |analyzer| {
        expand::expand_words(analyzer, &[word], state, stdin)
    })
}

pub fn dispatch_command<'a>(
    analyzer: &mut Analyzer<'a>,
    command: &'a Command<'a>,
    argv: &[String],
    mut state: ShellState,
    stdin: Option<&str>,
) -> ShellStates {
    if let Some((name, text)) = analyzer.definitions.aliases.remove_entry(&argv[0]) {
        analyzer.with_code(&format!("{text} {}", quote_words(&argv[1..])), |analyzer, code| {
            super::analyze_text(analyzer, code, state.clone(), stdin)
        });
        analyzer.definitions.aliases.insert(name, text);
    }
    let Some((&name, functions)) = analyzer.definitions.functions.get_key_value(argv[0].as_str()) else {
        return analyze_builtin_or_program(analyzer, command, argv, state, stdin);
    };
    let functions = functions.clone();
    // Near the limits, a function is analyzed once whatever its arguments, but never skipped altogether.
    let is_repeated = if analyzer.can_follow_call() {
        analyzer.definitions.analyzed_names.insert(name);
        analyzer.is_single_path_mode() && !analyzer.definitions.analyzed_calls.insert(argv.to_vec())
    } else {
        !analyzer.definitions.analyzed_names.insert(name)
    };
    if is_repeated {
        state.write_output(analyzer, &UNKNOWN_TEXT.to_string());
        unset::mark_environment_unknown(analyzer, &mut state);
        return vec![state.with_status(CommandStatus::Unknown)];
    }
    let mut states = ShellStates::new();
    for function in functions {
        states.extend(analyze_function_call(analyzer, &state, &argv[1..], |analyzer, inner| {
            analyzer.with_nested_scope(|analyzer| {
                analyzer.change_scope(ScopeChange::Source(function.source));
                analyzer.with_stack_frame(name, |analyzer| {
                    flow::analyze_command(analyzer, function.body, inner, stdin)
                })
            })
        }));
    }
    // The definition may have been in a subshell, or in a branch that was not taken.
    if !analyzer.get_scope().in_existing_script && tools::is_known_tool(name) {
        tools::analyze_command(analyzer, argv, state.to_process_environment(stdin));
    }
    merge_states(analyzer, states)
}

/// Analyzes a function's body with its own `args` and local variables. `analyze_body` returns `None` to skip the call.
pub fn analyze_function_call<'a>(
    analyzer: &mut Analyzer<'a>,
    caller: &ShellState,
    args: &[String],
    analyze_body: impl FnOnce(&mut Analyzer<'a>, ShellState) -> Option<ShellStates>,
) -> ShellStates {
    let shell_name = caller.args.first().map_or("bash", String::as_str).to_owned();
    let mut inner =
        ShellState { args: Rc::new([&[shell_name], args].concat()), in_function: true, ..caller.clone() };
    restore_variable(analyzer, &mut inner, LOCALS_VARIABLE, None);
    let mut states = analyze_body(analyzer, inner).unwrap_or_else(|| vec![caller.clone()]);
    for state in &mut states {
        restore_locals(analyzer, state, caller);
        (state.args, state.in_function) = (caller.args.clone(), caller.in_function);
        if state.status == CommandStatus::Return {
            state.status = std::mem::replace(&mut state.exit_status, CommandStatus::Unknown);
        }
    }
    states
}

/// Analyzes a fish block, whose local variables end with it.
pub fn analyze_scope<'a>(
    analyzer: &mut Analyzer<'a>,
    body: CommandList<'a>,
    outer: ShellState,
    stdin: Option<&str>,
) -> ShellStates {
    let mut inner = outer.clone();
    restore_variable(analyzer, &mut inner, LOCALS_VARIABLE, None);
    let mut states = flow::analyze_list(analyzer, body, vec![inner], stdin);
    states.iter_mut().for_each(|state| restore_locals(analyzer, state, &outer));
    states
}

/// Gives each variable that is local in `state` the value that it has in `outer`.
fn restore_locals(analyzer: &mut Analyzer<'_>, state: &mut ShellState, outer: &ShellState) {
    for local in state
        .get_values(LOCALS_VARIABLE)
        .unwrap_or_default()
        .to_vec()
        .iter()
        .map(String::as_str)
        .chain([LOCALS_VARIABLE])
    {
        restore_variable(analyzer, state, local, outer.variables.get(local).cloned());
    }
}

pub fn analyze_builtin_or_program<'a>(
    analyzer: &mut Analyzer<'a>,
    command: &'a Command<'a>,
    argv: &[String],
    state: ShellState,
    stdin: Option<&str>,
) -> ShellStates {
    builtins::analyze_builtin(analyzer, command, argv, state, stdin).unwrap_or_else(|mut state| {
        let (output, status) = match analyzer.simulates_unset_variables() {
            true => unset::simulate_program(analyzer, argv, &mut state, stdin),
            false => (
                tools::analyze_command(analyzer, argv, state.to_process_environment(stdin)),
                CommandStatus::Unknown,
            ),
        };
        state.write_output(analyzer, &output);
        // `exec "$@"` may have no command, and then the shell continues.
        state.is_replaced |= argv[0] == "exec" && argv[1..].iter().any(|word| !word.is_fully_unknown());
        vec![state.with_status(status)]
    })
}
