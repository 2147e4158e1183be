//! Commands that run on another machine.

use super::Invocation;
use crate::args::{OptionStyle, ParsedArgs};
use crate::interpreter::analyzer::{Analyzer, ExecutionTarget, ProcessEnvironment, ScopeChange, Variables};
use crate::interpreter::code::Language;
use crate::value::{AbstractText, UNKNOWN_CWD};

/// Calls `callback` in a remote scope, which has no project and an unknown working directory.
pub fn with_remote_scope<'a, T: Default>(
    analyzer: &mut Analyzer<'a>,
    process: ProcessEnvironment<'_>,
    callback: impl FnOnce(&mut Analyzer<'a>, ProcessEnvironment<'_>) -> T,
) -> T {
    analyzer.with_nested_scope(|analyzer| {
        analyzer.change_scope(ScopeChange::ExecutionTarget(ExecutionTarget::Remote));
        let cwd = process.cwd.join(&format!("/{UNKNOWN_CWD}"));
        callback(
            analyzer,
            ProcessEnvironment { cwd: &cwd, variables: &Variables::new(), stdin: process.stdin },
        )
    })
}

pub fn analyze_ssh(analyzer: &mut Analyzer<'_>, invocation: &Invocation<'_>) -> String {
    // Options may also follow the host.
    let after_host = invocation.args.get_args_from_operand(0).get(1..).unwrap_or_default();
    let value_options = super::table::find_tool("ssh").map_or("", |tool| tool.value_options);
    let trailing_args = ParsedArgs::parse(after_host, value_options, OptionStyle::Posix);
    let command = trailing_args.get_args_from_operand(0).join(" ");
    for option in invocation.args.get_values("-o").filter_map(|option| option.split_once(['=', ' '])) {
        if ["ProxyCommand", "LocalCommand"].iter().any(|name| option.0.eq_ignore_ascii_case(name)) {
            analyzer.analyze_code(
                Language::Bash,
                option.1,
                &[],
                ProcessEnvironment { stdin: Some(""), ..invocation.process },
            );
        }
    }
    analyzer.record_send(&command.replace(crate::value::TAINT_PROVIDER_KEY, ""));
    analyzer.record_send(invocation.process.stdin.unwrap_or_default());
    if invocation.args.operands.is_empty()
        || [&invocation.args, &trailing_args].iter().any(|args| {
            args.has_option("-N|-G|-O|-V|-W")
                || (args.has_option("-T") && invocation.process.stdin.is_none() && command.is_empty())
        })
    {
        return "".to_unknown();
    }
    with_remote_scope(analyzer, invocation.process, |analyzer, process| {
        let home = analyzer.get_context().get_home_directory().clone();
        analyzer.analyze_code(
            Language::Bash,
            if command.is_empty() { "sh" } else { &command },
            &[],
            ProcessEnvironment { cwd: &home, ..process },
        )
    })
}
