//! What zsh does beyond bash: its builtins here, and its globs and parameter expansion in the submodules.

mod glob;
mod modifiers;
mod parameters;

pub use self::glob::{expand_glob, expand_group_text, expand_pattern_group, has_alternatives};
pub use self::modifiers::apply_modifiers;
pub use self::parameters::{expand_flags, find_values, joins_in_quotes};
use super::builtins;
use super::state::{CommandStatus, ShellState, ShellStates};
use crate::interpreter::analyzer::Analyzer;
use crate::interpreter::{escapes, tools};
use crate::value::GLOB_BRACKET;

/// Returns the state as an error if `name` is not one of zsh's builtins.
pub fn analyze_builtin(
    analyzer: &mut Analyzer<'_>,
    name: &str,
    args: &[String],
    mut state: ShellState,
    stdin: Option<&str>,
) -> Result<ShellStates, ShellState> {
    let find_argument = |expected: &str| args.iter().position(|arg| arg == expected);
    let output = match name {
        "setopt" => {
            let is_set =
                |option: &str| args.iter().any(|arg| arg.replace('_', "").eq_ignore_ascii_case(option));
            state.matches_dotfiles |= is_set("globdots") || is_set("dotglob");
            state.exits_on_error |= is_set("errexit");
            state.exits_on_unset = is_set("nounset") || (state.exits_on_unset && !is_set("unset"));
            String::new()
        }
        "emulate" if let Some(code) = find_argument("-c").and_then(|index| args.get(index + 1)) => {
            return Ok(builtins::analyze_in_current_shell(analyzer, code, state, stdin));
        }
        // Each can turn `set -u` off.
        "unsetopt" | "emulate" | "shopt" if name != "shopt" || args.iter().any(|arg| arg == "nounset") => {
            state.exits_on_unset = false;
            String::new()
        }
        "print" => format_print_output(args),
        // `zargs [options --] input… -- command…`
        "zargs" if let [.., input, command] = args.split(|arg| arg == "--").collect::<Vec<_>>()[..] => {
            tools::analyze_command(analyzer, &[command, input].concat(), state.to_process_environment(stdin))
        }
        // The `zsh/files` module's versions of `rm`, `mv` and others.
        _ if let Some(program) = name.strip_prefix("zf_") => tools::analyze_command(
            analyzer,
            &[&[program.to_owned()], args].concat(),
            state.to_process_environment(stdin),
        ),
        _ => return Err(state),
    };
    state.write_output(analyzer, &output);
    Ok(vec![state.with_status(CommandStatus::Unknown)])
}

/// Returns the elements that an assignment of `values` to `name` stores, with each `[key]=value` as two.
pub fn analyze_assignment(
    analyzer: &mut Analyzer<'_>,
    name: &str,
    values: Vec<String>,
    state: &ShellState,
) -> Vec<String> {
    let mut elements = Vec::new();
    for value in values {
        // `functions[name]=code` defines a function whose calls are not analyzed, so its body is analyzed here.
        if name == "functions" {
            builtins::analyze_in_current_shell(analyzer, &value, state.clone_for_subshell(), None);
        }
        match value.strip_prefix(GLOB_BRACKET).and_then(|entry| entry.split_once("]=")) {
            Some((key, value)) => elements.extend([key, value].map(str::to_owned)),
            None => elements.push(value),
        }
    }
    elements
}

fn format_print_output(mut args: &[String]) -> String {
    let mut options = String::new();
    while let Some(letters) = args.first().and_then(|arg| arg.strip_prefix('-')) {
        args = &args[1..];
        if matches!(letters, "" | "-") {
            break;
        }
        options += letters;
    }
    let text = args.join(if options.contains(['l', 'N']) { "\n" } else { " " });
    let text = if options.contains(['r', 'R']) { text } else { escapes::decode_escapes(&text) };
    text + if options.contains('n') { "" } else { "\n" }
}
