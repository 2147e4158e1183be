//! Programs that print paths, which a later command may then delete.

use super::Invocation;
use crate::interpreter::analyzer::Analyzer;
use crate::value::{AbstractText, GLOB_STAR, UNKNOWN_COMPONENT, is_unconstrained};

fn map_operands_to_lines(invocation: &Invocation<'_>, format_line: impl Fn(&str) -> String) -> String {
    invocation.args.get_operand_texts().into_iter().map(|operand| format_line(operand) + "\n").collect()
}

pub fn analyze_pwd(_: &mut Analyzer<'_>, invocation: &Invocation<'_>) -> String {
    format!("{}\n", invocation.process.cwd.as_str())
}

pub fn analyze_whoami(analyzer: &mut Analyzer<'_>, _: &Invocation<'_>) -> String {
    format!("{}\n", analyzer.get_context().get_home_directory().get_file_name())
}

pub fn analyze_dirname(_: &mut Analyzer<'_>, invocation: &Invocation<'_>) -> String {
    map_operands_to_lines(invocation, |path| match path.trim_end_matches('/').rsplit_once('/') {
        Some(("", _)) => "/".to_owned(),
        Some((directory, _)) => directory.to_owned(),
        None if path.contains_matching(is_unconstrained) => path.to_unknown(),
        None => ".".to_owned(),
    })
}

pub fn analyze_basename(_: &mut Analyzer<'_>, invocation: &Invocation<'_>) -> String {
    let operands = invocation.args.get_operand_texts();
    let name =
        operands.first().and_then(|path| path.trim_end_matches('/').rsplit('/').next()).unwrap_or_default();
    let name = operands.get(1).and_then(|suffix| name.strip_suffix(suffix)).unwrap_or(name);
    if name.contains_matching(is_unconstrained) {
        format!("{UNKNOWN_COMPONENT}\n")
    } else {
        format!("{name}\n")
    }
}

pub fn analyze_realpath(analyzer: &mut Analyzer<'_>, invocation: &Invocation<'_>) -> String {
    map_operands_to_lines(invocation, |path| {
        analyzer.resolve_path(invocation.process.cwd, path).as_str().to_owned()
    })
}

pub fn analyze_which(_: &mut Analyzer<'_>, invocation: &Invocation<'_>) -> String {
    map_operands_to_lines(invocation, |program| format!("/usr/local/bin/{program}"))
}

pub fn analyze_mktemp(analyzer: &mut Analyzer<'_>, invocation: &Invocation<'_>) -> String {
    let template = invocation
        .args
        .get_operand_texts()
        .first()
        .copied()
        .filter(|_| !invocation.args.has_option("-t|--tmpdir"));
    let path = match (invocation.args.get_value("-p|--tmpdir"), template) {
        (Some(directory), _) => format!("{directory}/tmp.{UNKNOWN_COMPONENT}"),
        (None, Some(template)) => format!("{}{UNKNOWN_COMPONENT}", template.trim_end_matches('X')),
        (None, None) => {
            format!("{}/tmp.{UNKNOWN_COMPONENT}", analyzer.get_context().get_temp_directory().as_str())
        }
    };
    // The path is new wherever it is created, so it is modelled as temporary.
    let is_temporary =
        analyzer.get_context().is_temporary_path(&analyzer.resolve_path(invocation.process.cwd, &path));
    let path = if is_temporary {
        path
    } else {
        format!("{}/tmp.{UNKNOWN_COMPONENT}", analyzer.get_context().get_temp_directory().as_str())
    };
    analyzer.record_mkdir(invocation.process.cwd, &path);
    path + "\n"
}

pub fn analyze_ls(_: &mut Analyzer<'_>, invocation: &Invocation<'_>) -> String {
    match invocation.args.get_operand_texts().as_slice() {
        _ if invocation.args.has_option("-l") => format!("{UNKNOWN_COMPONENT}\n"),
        [] | ["."] if invocation.args.has_option("-a|-A") => format!("{GLOB_STAR}\n.{GLOB_STAR}\n"),
        [] | ["."] => format!("{GLOB_STAR}\n"),
        // A directory's entries are printed without the directory prefix.
        _ => map_operands_to_lines(invocation, |path| {
            if path.is_literal() && !invocation.args.has_option("-d") {
                UNKNOWN_COMPONENT.to_string()
            } else {
                path.to_owned()
            }
        }),
    }
}
