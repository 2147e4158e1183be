//! The builtins that change the shell itself.

use std::rc::Rc;

use super::ast::Command;
use super::state::{CommandStatus, ShellState, ShellStates};
use super::{ShellDialect, conditions, fish, parameters, simple, unset, variables, zsh};
use crate::interpreter::analyzer::Analyzer;
use crate::interpreter::tools;
use crate::value::{AbstractText, UNKNOWN_CWD, UNKNOWN_TEXT, is_unknown};

const DIRECTORY_STACK: &str = "DIRSTACK";

/// Analyzes `argv` as a builtin. Returns `state` as the error if it is not one.
pub fn analyze_builtin<'a>(
    analyzer: &mut Analyzer<'a>,
    command: &'a Command<'a>,
    argv: &[String],
    mut state: ShellState,
    stdin: Option<&str>,
) -> Result<ShellStates, ShellState> {
    let Some((name, args)) = argv.split_first() else { return Ok(vec![state]) };
    if state.dialect == ShellDialect::Fish {
        state = match fish::analyze_builtin(analyzer, command, name, args, state, stdin) {
            Err(state) => state,
            states => return states,
        };
    }
    let operands = || &args[args.iter().take_while(|arg| arg.len() > 1 && arg.starts_with('-')).count()..];
    let mut status = CommandStatus::Unknown;
    match name.as_str() {
        "cd" | "chdir" => {
            return Ok(change_directory(analyzer, operands().first().map(String::as_str), state));
        }
        "pushd" => {
            let stack =
                [state.get_values(DIRECTORY_STACK).unwrap_or_default(), &[state.cwd.as_str().to_owned()]]
                    .concat();
            state.set_variable(analyzer, DIRECTORY_STACK, stack);
            return Ok(change_directory(
                analyzer,
                Some(operands().first().map_or("-", String::as_str)),
                state,
            ));
        }
        "popd" => {
            let mut stack = state.get_values(DIRECTORY_STACK).unwrap_or_default().to_vec();
            let previous_directory = stack.pop().unwrap_or_else(|| UNKNOWN_CWD.to_string());
            state.set_variable(analyzer, DIRECTORY_STACK, stack);
            state.cwd = Rc::new(analyzer.resolve_path(&state.cwd, &previous_directory));
        }
        "command" if args.first().is_some_and(|flag| matches!(flag.as_str(), "-v" | "-V")) => {
            return Err(state);
        }
        "noglob" | "nocorrect" | "-" if !args.is_empty() => {
            return Ok(analyzer.with_nested_scope(|analyzer| {
                simple::dispatch_command(analyzer, command, args, state, stdin)
            }));
        }
        "command" | "builtin" => {
            return Ok(analyzer.with_nested_scope(|analyzer| {
                simple::analyze_builtin_or_program(analyzer, command, operands(), state, stdin)
            }));
        }
        "exec" if args.is_empty() => {}
        "exec" if args[0] == "-" => return analyze_builtin(analyzer, command, args, state, stdin),
        "eval" => return Ok(analyze_in_current_shell(analyzer, &operands().join(" "), state, stdin)),
        "source" | "." if !args.is_empty() => {
            let content = analyzer.get_code_file_value(&args[0], state.to_process_environment(stdin));
            let (outer_args, was_in_function) =
                (state.args.clone(), std::mem::replace(&mut state.in_function, true));
            if args.len() > 1 {
                state.args = Rc::new(args.to_vec());
            }
            let mut states = analyze_in_current_shell(analyzer, &content, state, stdin);
            for state in &mut states {
                (state.args, state.in_function) = (outer_args.clone(), was_in_function);
                // A sourced file that exits may be replaced before the command runs.
                if state.status != CommandStatus::Exit || !analyzer.simulates_unset_variables() {
                    state.status = CommandStatus::Unknown;
                }
            }
            return Ok(states);
        }
        "trap" => Rc::make_mut(&mut state.traps).extend(
            operands().first().filter(|_| operands().len() > 1).map(|code| (code.clone(), command.span)),
        ),
        "alias" => analyzer.definitions.aliases.extend(
            args.iter()
                .filter_map(|arg| arg.split_once('='))
                .map(|(name, text)| (name.to_owned(), text.to_owned())),
        ),
        "set" if args.len() > 1 && matches!(args[0].as_str(), "-A" | "+A") => {
            state.set_variable(analyzer, &args[1], args[2..].to_vec())
        }
        "set" if !args.is_empty() => apply_set_builtin(args, &mut state),
        "shift" => match args.first().map_or(Ok(1), |count| count.parse::<usize>()) {
            Ok(count) if count < state.args.len() && analyzer.charge_bytes(state.args.len() * 8) => {
                drop(Rc::make_mut(&mut state.args).drain(1..=count))
            }
            Ok(_) => {}
            Err(_) => state.args = Rc::default(),
        },
        "unset" if args.first().is_none_or(|flag| flag != "-f") => {
            operands().iter().for_each(|name| state.set_variable(analyzer, name, Vec::new()))
        }
        "read" => variables::analyze_read(analyzer, args, false, &mut state, stdin),
        "mapfile" | "readarray" => variables::analyze_read(analyzer, args, true, &mut state, stdin),
        "getopts"
            if analyzer.get_scope().in_existing_script
                && state
                    .args
                    .get(1..)
                    .is_some_and(|args| args.iter().all(|arg| arg.is_literal() && !arg.starts_with('-'))) =>
        {
            status = CommandStatus::Failed
        }
        "getopts" => args
            .get(1)
            .map(String::as_str)
            .into_iter()
            .chain(["OPTARG"])
            .for_each(|name| state.set_variable(analyzer, name, vec![UNKNOWN_TEXT.to_string()])),
        "let" => conditions::invalidate_assigned_variables(analyzer, &args.join(" "), &mut state),
        "printf" if args.len() > 2 && args[0] == "-v" => {
            let text = tools::format_printf(analyzer, &args[2..]);
            state.set_variable(analyzer, &args[1], vec![text]);
        }
        "test" => status = conditions::evaluate_test(analyzer, args, &state.cwd),
        "[" => {
            status = conditions::evaluate_test(analyzer, &args[..args.len().saturating_sub(1)], &state.cwd)
        }
        "true" | ":" if analyzer.get_scope().in_existing_script => status = CommandStatus::Succeeded,
        "false" if analyzer.get_scope().in_existing_script => status = CommandStatus::Failed,
        "true" | ":" | "false" => {}
        "wait" => analyzer.definitions.job_count = 0,
        "break" if state.in_loop => status = CommandStatus::Break,
        "continue" if state.in_loop => status = CommandStatus::Continue,
        "return" if state.in_function => status = CommandStatus::Return,
        "exit"
            if analyzer.get_scope().in_existing_script
                || state.after_failed_cd
                || state.in_loop
                || state.status != CommandStatus::Unknown =>
        {
            status = CommandStatus::Exit
        }
        "exit" | "return" | "break" | "continue" => {}
        _ => return zsh::analyze_builtin(analyzer, name, args, state, stdin),
    }
    if matches!(status, CommandStatus::Exit | CommandStatus::Return) && analyzer.simulates_unset_variables() {
        state.exit_status = match args.first().map(|code| code.parse::<u8>()) {
            None => state.status,
            Some(Ok(0)) => CommandStatus::Succeeded,
            Some(Ok(_)) => CommandStatus::Failed,
            Some(Err(_)) => CommandStatus::Unknown,
        };
    }
    Ok(vec![state.with_status(status)])
}

/// Analyzes `text` in the current shell, as for `eval` and `source`.
pub fn analyze_in_current_shell(
    analyzer: &mut Analyzer<'_>,
    text: &str,
    state: ShellState,
    stdin: Option<&str>,
) -> ShellStates {
    let mut has_unknown_code = false;
    let mut states = analyzer.with_code(text, |analyzer, code| {
        has_unknown_code |= code.contains_matching(is_unknown) || code.trim().is_empty();
        super::analyze_text(analyzer, code, state.clone(), stdin)
    });
    if states.is_empty() {
        (states, has_unknown_code) = (vec![state], true);
    }
    states
        .iter_mut()
        .filter(|_| has_unknown_code)
        .for_each(|state| unset::mark_environment_unknown(analyzer, state));
    states
}

fn apply_set_builtin(args: &[String], state: &mut ShellState) {
    let mut rest = args;
    while let [option, after @ ..] = rest {
        let Some(letters) = option.strip_prefix(['-', '+']) else { break };
        rest = after;
        if matches!(letters, "-" | "") {
            break;
        }
        let long_option = letters.ends_with('o').then(|| rest.split_off_first()).flatten();
        for (letter, long_name, setting) in [
            ('e', "errexit", &mut state.exits_on_error),
            ('u', "nounset", &mut state.exits_on_unset),
            ('a', "allexport", &mut state.exports_all),
        ] {
            if letters.contains(letter) || long_option.is_some_and(|name| name == long_name) {
                *setting = option.starts_with('-');
            }
        }
        if rest.is_empty() {
            return;
        }
    }
    state.args = Rc::new([&[state.args.first().map_or("bash", String::as_str).to_owned()], rest].concat());
}

fn change_directory(analyzer: &mut Analyzer<'_>, target: Option<&str>, mut state: ShellState) -> ShellStates {
    let get_variable = |name| {
        parameters::get_variable(analyzer, name, &state)
            .map_or_else(|| UNKNOWN_TEXT.to_string(), |values| values.concat())
    };
    let target = match target {
        None => get_variable("HOME"),
        Some("-") => get_variable("OLDPWD"),
        Some(target) => target.to_owned(),
    };
    let directory = analyzer.resolve_new_cwd(&state.cwd, &target);
    // An empty variable turns `cd "$ROOT/build"` into `cd /build`, which fails.
    let is_simulated = analyzer.simulates_unset_variables();
    let may_be_truncated = is_simulated
        && target.starts_with('/')
        && target.is_literal()
        && analyzer.get_context().find_project_root(&directory).is_none();
    let is_certain = (analyzer.get_scope().in_existing_script && !may_be_truncated)
        || state.cwd.is_within(&directory)
        || analyzer.is_directory(&directory);
    let failed_state = (!is_certain).then(|| ShellState {
        after_failed_cd: true,
        status: CommandStatus::Failed,
        ..state.clone()
    });
    let old_cwd = std::mem::replace(&mut state.cwd, Rc::new(directory));
    state.set_variable(analyzer, "OLDPWD", vec![old_cwd.as_str().to_owned()]);
    state.variables_mut(analyzer).remove("PWD");
    // After a `cd` to an absolute path, the working directory is certain again.
    state.after_failed_cd &= !target.starts_with('/');
    std::iter::once(state.with_status(if is_certain && !is_simulated {
        CommandStatus::Unknown
    } else {
        CommandStatus::Succeeded
    }))
    .chain(failed_state)
    .collect()
}
