//! How a shell treats a variable that is not set, and the guards that scripts use against one.
//! [`crate::interpreter::unset_variables`] describes the second analysis, to which most of this belongs.

use super::ast::{AndOrOperator, CommandKind, Parameter, Pipeline};
use super::flow::get_command_name;
use super::state::{CommandStatus, ShellState};
use crate::interpreter::analyzer::Analyzer;
use crate::interpreter::tools;
use crate::interpreter::unset_variables::{UNKNOWN_ENVIRONMENT, export_unknown};
use crate::value::{AbstractText, UNKNOWN_TEXT};

/// Programs that may give the commands that they run variables which the analyzer does not see.
const ENVIRONMENT_LOADERS: &str = "dotenv dotenvx env-cmd direnv doppler infisical op aws-vault mise asdf nix nix-shell \
    devbox conda micromamba pipenv poetry pdm foreman honcho bun deno node python perl ruby php";
/// zsh builtins that set variables, or load functions that do.
const ASSIGNING_BUILTINS: &str = "zparseopts zstyle zstat autoload vared";
/// Programs that fail when an operand is empty.
const FILE_PROGRAMS: &str = "mkdir ls stat realpath readlink touch cp mv chmod chown du df mountpoint find";

/// Records that code which was not analyzed may have set any variable, or turned `set -u` off.
pub fn mark_environment_unknown(analyzer: &mut Analyzer<'_>, state: &mut ShellState) {
    if analyzer.simulates_unset_variables() || (forestay_base::IS_FULL_BUILD && state.exits_on_unset) {
        export_unknown(state.variables_mut(analyzer), UNKNOWN_ENVIRONMENT);
    }
}

/// Analyzes the program `argv` while unset variables are simulated. Returns its output and status.
pub fn simulate_program(
    analyzer: &mut Analyzer<'_>,
    argv: &[String],
    state: &mut ShellState,
    stdin: Option<&str>,
) -> (String, CommandStatus) {
    let is_listed = |list: &str, word: &str| {
        let program = tools::normalize_program_name(word);
        list.split_whitespace().any(|name| name == program)
    };
    if is_listed(ASSIGNING_BUILTINS, &argv[0]) {
        mark_environment_unknown(analyzer, state);
    }
    // `env $(cat .env) ./clean.sh`
    let has_unknown_assignments = argv[0] == "env" && argv.get(1).is_some_and(|word| word.is_fully_unknown());
    let loads_variables = |word: &String| {
        word.starts_with("--env-file") || word.ends_with(".py") || is_listed(ENVIRONMENT_LOADERS, word)
    };
    let mut inherited = state.clone();
    if has_unknown_assignments || argv.iter().any(loads_variables) {
        mark_environment_unknown(analyzer, &mut inherited);
    }
    let has_empty_operand = is_listed(FILE_PROGRAMS, &argv[0]) && argv.iter().any(String::is_empty);
    (
        tools::analyze_command(analyzer, argv, inherited.to_process_environment(stdin)),
        if has_empty_operand { CommandStatus::Failed } else { CommandStatus::Unknown },
    )
}

/// Whether a script's expansion of `parameter` to `values` is an error, under `set -u` or by `${name:?}`.
/// The shell then exits, so the empty value reaches no command.
pub fn check_expansion(
    analyzer: &mut Analyzer<'_>,
    parameter: &Parameter<'_>,
    values: &[String],
    state: &mut ShellState,
) -> bool {
    let (name, is_simulated) = (parameter.name, analyzer.simulates_unset_variables());
    if !forestay_base::IS_FULL_BUILD || !(analyzer.get_scope().in_existing_script || is_simulated) {
        return false;
    }
    if !values.iter().all(String::is_empty) {
        return false;
    }
    if is_simulated {
        analyzer.unset_variables.expanded_names.push(name.to_owned());
    }
    let is_error = match parameter.operator {
        ":?" => true,
        "?" => values.is_empty(),
        operator => {
            let is_scalar = parameter.index.is_none() && !matches!(name, "@" | "*" | "");
            state.exits_on_unset && values.is_empty() && is_scalar && !operator.ends_with(['-', '=', '+'])
        }
    };
    // The first analysis skips the rest of a script only where the error is certain.
    let is_argument = name.parse::<usize>().is_ok();
    let is_certain = || {
        is_argument
            && !state.in_function
            && state.args.iter().all(|arg| arg.is_literal())
            && state.get_values(UNKNOWN_ENVIRONMENT).is_none()
    };
    if is_error && (is_simulated || is_certain()) {
        state.has_expansion_error = true;
    } else if is_error && !is_argument {
        state.set_variable(analyzer, name, vec![UNKNOWN_TEXT.to_string()]);
    }
    is_error
}

/// Ends the shell if an expansion has failed since `has_expansion_error` was cleared. Returns whether it has.
pub fn exit_on_expansion_error(state: &mut ShellState) -> bool {
    if state.has_expansion_error {
        (state.status, state.exit_status) = (CommandStatus::Exit, CommandStatus::Failed);
    }
    std::mem::take(&mut state.has_expansion_error)
}

/// Applies the guards in `pipelines[0]`, which has led to `states`. It expanded the empty variables that were
/// recorded from `first_name_index` on.
pub fn apply_guards(
    analyzer: &mut Analyzer<'_>,
    pipelines: &[Pipeline<'_>],
    is_condition: bool,
    first_name_index: usize,
    states: &mut [ShellState],
) {
    let [pipeline, following @ ..] = pipelines else { return };
    let is_test = pipeline.commands.iter().any(|command| {
        matches!(command.kind, CommandKind::Test(_) | CommandKind::Arithmetic(_))
            || matches!(get_command_name(command), Some("[" | "test"))
    });
    let has_fallback = following.first().is_some_and(|next| {
        next.operator == AndOrOperator::Or
            && !matches!(next.commands.first().and_then(get_command_name), Some("true" | ":"))
    });
    for state in states {
        let exits = state.exits_on_error
            && state.status == CommandStatus::Failed
            && !is_condition
            && following.is_empty();
        if !analyzer.simulates_unset_variables() {
            // `set -e; [ -n "$1" ]` guards the argument. Where `set -e` applies is not known well enough to stop here.
            if exits
                && is_test
                && analyzer.get_scope().in_existing_script
                && state.args.len() == 1
                && !state.in_function
            {
                state.args = Default::default();
            }
        } else if exits && !pipeline.negated {
            (state.status, state.exit_status) = (CommandStatus::Exit, CommandStatus::Failed);
        } else if state.status == CommandStatus::Unknown && (is_test || is_condition || has_fallback) {
            // A condition whose result is unknown is taken to guard the variables that it examines.
            let names = analyzer.unset_variables.expanded_names[first_name_index..].to_vec();
            for name in names {
                analyzer.charge_step(0);
                export_unknown(state.variables_mut(analyzer), &name);
            }
        }
    }
}

/// A variable that one branch has set does not count as unset after another.
pub fn share_assigned_names(analyzer: &mut Analyzer<'_>, states: &mut [ShellState]) {
    if !analyzer.simulates_unset_variables() {
        return;
    }
    let running = states.iter().filter(|state| state.status.is_running());
    let assigned: Vec<_> = running.map(|state| state.variables.clone()).collect();
    for state in states {
        for variables in assigned
            .iter()
            .filter(|variables| !std::rc::Rc::ptr_eq(variables, &state.variables))
            .collect::<Vec<_>>()
        {
            analyzer.charge_bytes(variables.len() * 4);
            for name in
                variables.keys().filter(|name| !name.starts_with('<') || &***name == UNKNOWN_ENVIRONMENT)
            {
                if !state.variables.contains_key(name) && analyzer.get_inherited_variable(name).is_none() {
                    export_unknown(state.variables_mut(analyzer), name);
                }
            }
        }
    }
}
