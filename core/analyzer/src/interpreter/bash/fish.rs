//! The fish builtins that differ from those of bash.

use std::rc::Rc;

use super::ast::{Command, get_identifier_length};
use super::state::{CommandStatus, ShellState, ShellStates};
use super::{builtins, parameters, simple, unset, variables};
use crate::interpreter::analyzer::Analyzer;
use crate::value::UNKNOWN_TEXT;

/// Returns the state as an error if `name` is not one of these builtins.
pub fn analyze_builtin<'a>(
    analyzer: &mut Analyzer<'a>,
    command: &'a Command<'a>,
    name: &str,
    args: &[String],
    mut state: ShellState,
    stdin: Option<&str>,
) -> Result<ShellStates, ShellState> {
    match (name, args) {
        ("set", [option, name])
            if analyzer.simulates_unset_variables() && matches!(option.as_str(), "-q" | "--query") =>
        {
            let values = parameters::get_variable(analyzer, &name[..get_identifier_length(name)], &state);
            let is_unset = values.is_some_and(|values| values.is_empty());
            return Ok(vec![state.with_status(if is_unset {
                CommandStatus::Failed
            } else {
                CommandStatus::Unknown
            })]);
        }
        ("set", [_, ..]) => set_variable(analyzer, args, &mut state),
        ("function", _) => bind_named_arguments(analyzer, args, &mut state),
        ("alias", [name, text @ ..]) if !text.is_empty() => {
            analyzer.definitions.aliases.insert(name.clone(), text.join(" "));
        }
        // `argparse` removes the options from `$argv`.
        ("argparse", _) => {
            Rc::make_mut(&mut state.args).retain(|arg| !arg.starts_with('-'));
            unset::mark_environment_unknown(analyzer, &mut state);
        }
        ("psub", _) => {
            let path = analyzer.create_pipe_path(stdin.unwrap_or_default().to_owned());
            state.write_output(analyzer, &path);
        }
        ("source" | ".", []) => {
            return Ok(builtins::analyze_in_current_shell(analyzer, stdin.unwrap_or_default(), state, None));
        }
        // These are keywords even when they are quoted, or follow a pipe.
        ("not" | "!" | "and" | "or", [_, ..]) => {
            let states = analyzer.with_nested_scope(|analyzer| {
                simple::dispatch_command(analyzer, command, args, state, stdin)
            });
            return Ok(states.into_iter().map(|state| state.with_status(CommandStatus::Unknown)).collect());
        }
        _ => return Err(state),
    }
    Ok(vec![state.with_status(CommandStatus::Unknown)])
}

fn set_variable(analyzer: &mut Analyzer<'_>, args: &[String], state: &mut ShellState) {
    let (options, operands) = args.split_at(args.iter().take_while(|arg| arg.starts_with('-')).count());
    let has_option = |short: char, long: &str| {
        options
            .iter()
            .any(|option| option.strip_prefix("--").map_or(option.contains(short), |name| name == long))
    };
    let Some((target, values)) = operands.split_first() else { return };
    let name = &target[..get_identifier_length(target)];
    if has_option('q', "query") || has_option('S', "show") {
        return;
    }
    let is_erased = has_option('e', "erase");
    let old_values =
        if name == "argv" { state.args.get(1..) } else { state.get_values(name) }.unwrap_or_default();
    let values = match () {
        // After `set name[index] …`, any of the old elements may remain.
        () if name != target || has_option('a', "append") => [old_values, values].concat(),
        () if has_option('p', "prepend") => [values, old_values].concat(),
        () if is_erased => Vec::new(),
        () => values.to_vec(),
    };
    analyzer.charge_step(values.iter().map(|value| value.len() + 24).sum());
    if name == "argv" {
        // Unknown arguments keep a loop that consumes them from ruling out a branch.
        state.args =
            Rc::new(if is_erased { Vec::new() } else { [&["fish".to_owned()], &values[..]].concat() });
        return;
    }
    if has_option('l', "local") {
        variables::mark_local(analyzer, state, name);
    }
    state.set_variable(analyzer, name, values);
    if has_option('x', "export") {
        variables::export_variable(analyzer, state, name);
    }
}

/// Binds the names that follow `--argument-names` in the header of the running function.
fn bind_named_arguments(analyzer: &mut Analyzer<'_>, options: &[String], state: &mut ShellState) {
    let names = options.iter().skip_while(|option| *option != "-a" && !option.starts_with("--arg")).skip(1);
    for (index, name) in names.take_while(|name| !name.starts_with('-')).enumerate() {
        let value = state.args.get(index + 1).cloned().unwrap_or_else(|| UNKNOWN_TEXT.to_string());
        variables::mark_local(analyzer, state, name);
        state.set_variable(analyzer, name, vec![value]);
    }
}
