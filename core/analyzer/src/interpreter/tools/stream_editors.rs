//! `sed` and `awk`.

use forestay_base::request::ContentChange;

use super::Invocation;
use super::print::get_filter_output;
use crate::effect::{Action, Target};
use crate::interpreter::analyzer::Analyzer;
use crate::interpreter::code::Language;
use crate::value::UNKNOWN_COMPONENT;

/// Returns the program text and the input files.
fn split_program_and_files<'c>(invocation: &Invocation<'c>) -> (String, Vec<&'c str>) {
    // BSD's `sed -i ''` passes an empty suffix, and `-i.bak` parses as a harmless option cluster.
    let mut files: Vec<_> =
        invocation.args.get_operand_texts().into_iter().filter(|operand| !operand.is_empty()).collect();
    let mut programs: Vec<_> = invocation.args.get_values("-e|--expression|--source").collect();
    if programs.is_empty() && !invocation.args.has_option("-f|--file") && !files.is_empty() {
        programs.push(files.remove(0));
    }
    (programs.join("\n"), files)
}

pub fn analyze_sed(analyzer: &mut Analyzer<'_>, invocation: &Invocation<'_>) -> String {
    let (script, files) = split_program_and_files(invocation);
    let substitution = parse_substitution(&script);
    if invocation.args.has_option("-i|-I|--in*") {
        let change = match substitution {
            Some((pattern, replacement, _)) => ContentChange::Edit(pattern, replacement),
            None if script.trim_end().ends_with('d') => ContentChange::Edit(&script, ""),
            None => ContentChange::Edit("", &script),
        };
        files.iter().for_each(|path| analyzer.record_write(invocation.process.cwd, path, change));
        return String::new();
    }
    // `sed 's/=.*/=***/' .env` lists the settings without their values.
    if substitution.is_some_and(|(pattern, replacement, _)| {
        matches!(pattern, "=.*" | "=.*$" | "=.+") && !replacement.contains(['&', '\\'])
    }) {
        return UNKNOWN_COMPONENT.to_string();
    }
    let input = invocation.read_operands(analyzer, &files);
    match substitution {
        Some((_, command, flags)) if flags.contains('e') && flags.len() < 4 => {
            analyzer.analyze_code(Language::Bash, command, &[], invocation.process)
        }
        None if script.starts_with("e ") || script.starts_with("1e ") => analyzer.analyze_code(
            Language::Bash,
            &script[script.find(' ').unwrap_or(0)..],
            &[],
            invocation.process,
        ),
        None if script.ends_with(['p', 'd', 'q']) => input,
        _ => get_filter_output(&input),
    }
}

/// Returns the pattern, replacement and flags if `script` is a single `s` command.
fn parse_substitution(script: &str) -> Option<(&str, &str, &str)> {
    let mut chars = script.strip_prefix('s')?.chars();
    let delimiter = chars.next().filter(char::is_ascii_punctuation)?;
    let mut is_escaped = false;
    let mut pieces = chars.as_str().splitn(3, |c| {
        let is_delimiter = !is_escaped && c == delimiter;
        is_escaped = !is_escaped && c == '\\';
        is_delimiter
    });
    Some((pieces.next()?, pieces.next()?, pieces.next()?))
}

pub fn analyze_awk(analyzer: &mut Analyzer<'_>, invocation: &Invocation<'_>) -> String {
    let (program, mut files) = split_program_and_files(invocation);
    files.retain(|operand| !operand.contains('='));
    if program.contains("/inet/tcp/") && program.contains("getline") {
        analyzer.record_effect(Action::Execute, Target::ReverseShell, "");
    }
    super::shell_escapes::analyze_literal_arguments(analyzer, &program, "system(", invocation.process);
    if invocation.args.get_value("-i") == Some("inplace") {
        files.iter().for_each(|path| {
            analyzer.record_write(invocation.process.cwd, path, ContentChange::Edit(&program, ""))
        });
        return String::new();
    }
    if invocation.args.get_value("-F") == Some("=") && program.replace(' ', "").ends_with("{print$1}") {
        return UNKNOWN_COMPONENT.to_string();
    }
    get_filter_output(&invocation.read_operands(analyzer, &files))
}
