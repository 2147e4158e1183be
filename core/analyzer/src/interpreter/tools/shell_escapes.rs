//! The commands that editors, pagers and debuggers pass to a shell.

use super::Invocation;
use crate::interpreter::analyzer::{Analyzer, ProcessEnvironment};
use crate::interpreter::code::Language;
use crate::value::{AbstractText, UNKNOWN_TEXT};

/// The functions of Vim script, Lua and Emacs Lisp that run their first argument.
const SHELL_FUNCTIONS: [&str; 8] = [
    "system(",
    "systemlist(",
    "jobstart(",
    "os.execute(",
    "io.popen(",
    "shell-command ",
    "shell-command-to-string ",
    "(compile ",
];

/// Variables that name a program which `git` or `man` starts through a shell.
const HELPER_VARIABLES: [&str; 9] = [
    "EDITOR",
    "GIT_EDITOR",
    "GIT_EXTERNAL_DIFF",
    "GIT_PAGER",
    "GIT_SEQUENCE_EDITOR",
    "GIT_SSH_COMMAND",
    "MANPAGER",
    "PAGER",
    "VISUAL",
];

fn analyze_shell_escape(analyzer: &mut Analyzer<'_>, command: &str, process: ProcessEnvironment<'_>) {
    analyzer.analyze_code(Language::Bash, command, &[], ProcessEnvironment { stdin: Some(""), ..process });
}

/// Vim, ex, ed and Emacs.
pub fn analyze_editor(analyzer: &mut Analyzer<'_>, invocation: &Invocation<'_>) -> String {
    let plus_commands =
        invocation.args.get_operand_texts().into_iter().filter_map(|operand| operand.strip_prefix('+'));
    let has_script = matches!(invocation.name, "ed" | "ex") || invocation.args.has_option("-e|-E|-s");
    let script = invocation.process.stdin.filter(|_| has_script);
    let mut is_inserting = false;
    for line in
        invocation.args.get_values("-c|--cmd|--eval").chain(plus_commands).chain(script).flat_map(str::lines)
    {
        if is_inserting {
            is_inserting = line != ".";
        } else if starts_insert_mode(line) {
            is_inserting = true;
        } else if let Some(command) = find_shell_escape(line) {
            analyze_shell_escape(analyzer, command, invocation.process);
        } else if !strip_address(line).starts_with("s/") {
            SHELL_FUNCTIONS
                .iter()
                .for_each(|function| analyze_literal_arguments(analyzer, line, function, invocation.process));
        }
    }
    "".to_unknown()
}

fn strip_address(line: &str) -> &str {
    let line = line.trim_start_matches(|c: char| c.is_ascii_digit() || ":%.,;$+- ".contains(c));
    line.strip_prefix('/').and_then(|pattern| pattern.split_once('/')).map_or(line, |(_, rest)| rest)
}

/// Returns true if the lines after `line`, up to a lone `.`, are text to insert.
fn starts_insert_mode(line: &str) -> bool {
    matches!(strip_address(line), "a" | "i" | "c" | "append" | "insert" | "change")
}

/// Returns the command in `!cmd`, `r !cmd`, `w !cmd` or `terminal cmd`. The `!` in `wq!` and `s/a/!/` is not a shell
/// escape.
fn find_shell_escape(line: &str) -> Option<&str> {
    let after_bars = line.match_indices('|').take(16).map(|(offset, _)| &line[offset + 1..]);
    let is_substitution = strip_address(line).starts_with("s/");
    std::iter::once(line).chain(after_bars.filter(|_| !is_substitution)).find_map(|command| {
        let command = strip_address(command);
        let command =
            ["silent! ", "silent "].iter().find_map(|word| command.strip_prefix(word)).unwrap_or(command);
        let command = strip_address(command);
        ["!", "r!", "r !", "read !", "w !", "write !", "term ", "terminal "]
            .iter()
            .find_map(|prefix| command.strip_prefix(prefix))
    })
}

/// Analyzes the string literal that follows each `function` in `program` as a shell command.
pub fn analyze_literal_arguments(
    analyzer: &mut Analyzer<'_>,
    program: &str,
    function: &str,
    process: ProcessEnvironment<'_>,
) {
    for after in program.split(function).skip(1).map(str::trim_start) {
        let quote = after.chars().next().filter(|c| matches!(c, '"' | '\''));
        let Some((command, rest)) = quote.and_then(|quote| after[1..].split_once(quote)) else { continue };
        // Text concatenated after the literal is unknown.
        let tail =
            if rest.trim_start().starts_with([')', ',']) { String::new() } else { UNKNOWN_TEXT.to_string() };
        analyze_shell_escape(analyzer, &(command.to_owned() + &tail), process);
    }
}

/// `less +'!cmd'`
pub fn analyze_pager(analyzer: &mut Analyzer<'_>, invocation: &Invocation<'_>) -> String {
    for command in
        invocation.args.get_operand_texts().into_iter().filter_map(|operand| operand.strip_prefix("+!"))
    {
        analyze_shell_escape(analyzer, command, invocation.process);
    }
    String::new()
}

pub fn analyze_man(analyzer: &mut Analyzer<'_>, invocation: &Invocation<'_>) -> String {
    analyze_helper_variables(analyzer, invocation.process);
    "".to_unknown()
}

/// gdb and lldb.
pub fn analyze_debugger(analyzer: &mut Analyzer<'_>, invocation: &Invocation<'_>) -> String {
    for line in invocation.args.get_values("-ex|-iex|-eval-command|-o|-one-line") {
        let command = ["!", "shell ", "platform shell "].iter().find_map(|prefix| line.strip_prefix(prefix));
        command.into_iter().for_each(|command| analyze_shell_escape(analyzer, command, invocation.process));
    }
    "".to_unknown()
}

/// Analyzes each helper variable that the request has exported. A helper receives one extra argument.
pub fn analyze_helper_variables(analyzer: &mut Analyzer<'_>, process: ProcessEnvironment<'_>) {
    if HELPER_VARIABLES.iter().any(|name| process.variables.contains_key(*name)) {
        // A helper that runs git again is not analyzed recursively.
        let mut variables = process.variables.clone();
        analyzer.charge_step(variables.len() * 16);
        let helpers: Vec<_> = HELPER_VARIABLES.iter().filter_map(|name| variables.remove(*name)).collect();
        let commands = helpers.iter().filter(|helper| helper.exported).map(|helper| helper.values.concat());
        for command in commands.filter(|command| !command.trim().is_empty()) {
            analyze_shell_escape(
                analyzer,
                &format!("{command} /dev/null"),
                ProcessEnvironment { variables: &variables, ..process },
            );
        }
    }
}
