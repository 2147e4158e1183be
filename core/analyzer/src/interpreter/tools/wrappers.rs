//! Wrappers that change the user, the environment or the directory, and the shells themselves.

use std::rc::Rc;

use super::Invocation;
use crate::effect::{Action, Target};
use crate::interpreter::analyzer::{Analyzer, ProcessEnvironment, ScopeChange, Variable};
use crate::interpreter::bash::{ShellDialect, ShellInvocation};
use crate::interpreter::code::Language;
use crate::value::{self, AbstractText, TAINT_ENVIRONMENT, TAINT_SHELL_OUTPUT};

/// Analyzes `words` after its leading `NAME=value` pairs, in the directory given by `chdir_options`.
fn analyze_with_assignments(
    analyzer: &mut Analyzer<'_>,
    invocation: &Invocation<'_>,
    words: &[String],
    chdir_options: &str,
) -> Option<String> {
    let (pairs, command) = words.split_at(
        words
            .iter()
            .take_while(|word| {
                *word == "-" || word.split_once('=').is_some_and(|(name, _)| !name.contains('/'))
            })
            .count(),
    );
    let mut variables = invocation.process.variables.clone();
    analyzer.charge_step(variables.len() * 16);
    for (name, value) in pairs.iter().filter_map(|pair| pair.split_once('=')) {
        variables.insert(name.into(), Variable { values: Rc::new(vec![value.to_owned()]), exported: true });
    }
    let cwd = analyzer
        .resolve_path(invocation.process.cwd, invocation.args.get_value(chdir_options).unwrap_or_default());
    (!command.is_empty()).then(|| {
        super::analyze_command(
            analyzer,
            command,
            ProcessEnvironment { cwd: &cwd, variables: &variables, ..invocation.process },
        )
    })
}

pub fn analyze_env(analyzer: &mut Analyzer<'_>, invocation: &Invocation<'_>) -> String {
    let words = invocation.args.get_args_from_operand(0);
    match invocation.args.get_value("-S|--split-string") {
        Some(line) => analyzer.analyze_code(
            Language::Bash,
            &format!("{line} {}", value::quote_words(words)),
            &[],
            invocation.process,
        ),
        None => analyze_with_assignments(analyzer, invocation, words, "-C|--chdir")
            .unwrap_or_else(|| TAINT_ENVIRONMENT.to_string()),
    }
}

pub fn analyze_sudo(analyzer: &mut Analyzer<'_>, invocation: &Invocation<'_>) -> String {
    analyzer.record_effect(Action::Change, Target::Root, "");
    analyzer.change_scope(ScopeChange::Elevated);
    let words = invocation.args.get_args_from_operand(0);
    match invocation.args.has_option("-s|-i|--shell|--login") {
        true if words.is_empty() => analyze_stdin_program(analyzer, Language::Bash, &[], invocation.process),
        true if words.len() == 1 => analyzer.analyze_code(Language::Bash, &words[0], &[], invocation.process),
        _ => analyze_with_assignments(analyzer, invocation, words, "-D|--chdir").unwrap_or_default(),
    }
}

pub fn analyze_su(analyzer: &mut Analyzer<'_>, invocation: &Invocation<'_>) -> String {
    analyzer.change_scope(ScopeChange::Elevated);
    let language = get_shell_language(
        &super::normalize_program_name(invocation.args.get_value("-s|--shell").unwrap_or_default()),
        &[],
    );
    match invocation.args.get_value("-c|--command") {
        Some(text) => analyzer.analyze_code(language, text, &[], invocation.process),
        None if invocation.args.has_option("-u") => {
            super::analyze_command(analyzer, invocation.args.get_args_from_operand(0), invocation.process)
        }
        None => analyze_stdin_program(analyzer, language, &[], invocation.process),
    }
}

/// Returns the language of the shell named `program`, or else that of the user's shell.
fn get_shell_language(program: &str, args: &[String]) -> Language {
    Language::Shell(ShellInvocation::parse(
        ShellDialect::from_program_name(program).unwrap_or_default(),
        args,
    ))
}

/// For shells whose code is the value of an option, such as fish. Its operands after `-c` start at `$1`.
pub fn analyze_option_shell(analyzer: &mut Analyzer<'_>, invocation: &Invocation<'_>) -> String {
    let (language, operands) =
        (get_shell_language(invocation.name, &[]), invocation.args.get_args_from_operand(0));
    let code: Vec<_> = invocation
        .args
        .get_values("-C|--ini*|-e|--execute")
        .chain(invocation.args.get_values("-c|--com*"))
        .collect();
    let args = [&[invocation.name.to_owned()], operands].concat();
    let output = analyzer.analyze_code(language, &code.join("\n"), &args, invocation.process);
    match operands.first() {
        _ if invocation.args.has_option("-c|--com*") => output,
        Some(path) => output + &analyzer.analyze_file(language, path, operands, invocation.process),
        None => output + &analyze_stdin_program(analyzer, language, &args, invocation.process),
    }
}

pub fn analyze_posix_shell(analyzer: &mut Analyzer<'_>, invocation: &Invocation<'_>) -> String {
    // `+e` and `+o name` are options too, and `-` ends them.
    let mut words = invocation.args.get_args_from_operand(0);
    while let Some(option) = words.first().filter(|word| word.starts_with('+') || *word == "-") {
        words = words.get(if option.ends_with('o') { 2 } else { 1 }..).unwrap_or_default();
    }
    let has_command =
        invocation.args.has_option("-c|--command") || words.first().is_some_and(|word| word == "-c");
    let words = words.strip_prefix(&["-c".to_owned()]).unwrap_or(words);
    let language = get_shell_language(invocation.name, invocation.args.raw);
    match words {
        [text, args @ ..] if has_command => {
            let default_args = [invocation.name.to_owned()];
            analyzer.analyze_code(
                language,
                text,
                if args.is_empty() { &default_args } else { args },
                invocation.process,
            )
        }
        [] if has_command => String::new(),
        [path, ..] if !invocation.args.has_option("-s") => {
            analyzer.analyze_file(language, path, words, invocation.process)
        }
        args => analyze_stdin_program(
            analyzer,
            language,
            &[&[invocation.name.to_owned()], args].concat(),
            invocation.process,
        ),
    }
}

/// Analyzes a shell or interpreter that reads its program from stdin.
pub fn analyze_stdin_program(
    analyzer: &mut Analyzer<'_>,
    language: Language,
    args: &[String],
    process: ProcessEnvironment<'_>,
) -> String {
    let Some(text) = process.stdin else {
        analyzer.record_effect(Action::Execute, Target::BareShell, "");
        return TAINT_SHELL_OUTPUT.to_string();
    };
    let output =
        analyzer.analyze_code(language, text, args, ProcessEnvironment { stdin: Some(""), ..process });
    // Through a FIFO or `0>&1`, the shell's commands may come from the destination of its output.
    if text.is_empty() || text.is_fully_unknown() {
        output + TAINT_SHELL_OUTPUT.encode_utf8(&mut [0; 4])
    } else {
        output
    }
}
