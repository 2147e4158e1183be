//! Analyzes a command's redirections.

use std::rc::Rc;

use forestay_base::request::ContentChange;

use super::ast::{CommandList, Redirect, RedirectKind, WordPart};
use super::state::{ShellState, ShellStates};
use super::{expand, flow};
use crate::interpreter::analyzer::{Analyzer, ScopeChange};
use crate::value::UNKNOWN_TEXT;

enum OutputSink<'a> {
    File {
        path: String,
        appends: bool,
    },
    /// `> >(…)`
    Commands(CommandList<'a>),
    /// `>&2`, which the model sees even if stdout is captured.
    Stderr,
}

/// Returns the name of the variable in which `exec 3<>file` stores the path for `fd`. It is not a valid shell
/// identifier.
fn format_descriptor_variable(fd: &str) -> String {
    format!("<fd {fd}>")
}

/// `exec` with no command keeps its redirections for the rest of the shell.
pub fn persist_redirects<'a>(
    analyzer: &mut Analyzer<'a>,
    redirects: &'a [Redirect<'a>],
    state: &mut ShellState,
) {
    for redirect in redirects
        .iter()
        .filter(|redirect| !matches!(redirect.kind, RedirectKind::Heredoc | RedirectKind::HereString))
    {
        let path = expand::expand_to_string(analyzer, redirect.target.get(), state, None);
        state.set_variable(analyzer, &format_descriptor_variable(&redirect.fd.to_string()), vec![path]);
    }
}

pub fn with_redirects<'a>(
    analyzer: &mut Analyzer<'a>,
    redirects: &'a [Redirect<'a>],
    mut state: ShellState,
    stdin: Option<&str>,
    analyze: impl FnOnce(&mut Analyzer<'a>, ShellState, Option<&str>) -> ShellStates,
) -> ShellStates {
    if redirects.is_empty() {
        return analyze(analyzer, state, stdin);
    }
    let cwd = state.cwd.clone();
    let (mut input, mut sinks) = (None, Vec::new());
    for redirect in redirects {
        let word = redirect.target.get();
        let (direction, paths) = match (redirect.kind, word) {
            (RedirectKind::Heredoc | RedirectKind::HereString, _) => {
                // A heredoc's parts are all quoted, so no `~` expands there.
                let text = expand::expand_to_string(analyzer, word, &mut state, stdin)
                    + if redirect.kind == RedirectKind::HereString { "\n" } else { "" };
                if redirect.fd == 0 {
                    input = Some(text);
                } else {
                    let file = analyzer.create_pipe_path(text);
                    state.set_variable(
                        analyzer,
                        &format_descriptor_variable(&redirect.fd.to_string()),
                        vec![file],
                    );
                }
                continue;
            }
            (RedirectKind::Write | RedirectKind::Append, [WordPart::OutputProcess(commands)])
                if redirect.fd == 1 =>
            {
                sinks.push(OutputSink::Commands(commands));
                continue;
            }
            (direction, _) => (direction, expand::expand_words(analyzer, &[word], &mut state, stdin)),
        };
        for mut path in paths {
            if matches!(direction, RedirectKind::DuplicateInput | RedirectKind::DuplicateOutput)
                && (path == "-" || path.parse::<u16>().is_ok())
            {
                match state.get_values(&format_descriptor_variable(&path)) {
                    Some([stored_path]) => path = stored_path.clone(),
                    _ => {
                        sinks.extend((redirect.fd == 1 && path == "2").then_some(OutputSink::Stderr));
                        continue;
                    }
                }
            }
            if matches!(
                direction,
                RedirectKind::Read | RedirectKind::ReadWrite | RedirectKind::DuplicateInput
            ) {
                let content = analyzer.record_read(&cwd, &path);
                input = if redirect.fd == 0 { Some(content) } else { input };
            }
            let appends = direction != RedirectKind::Write;
            match direction {
                RedirectKind::Read | RedirectKind::DuplicateInput => {}
                _ if redirect.fd == 1 => sinks.push(OutputSink::File { path, appends }),
                _ if appends => analyzer.record_write(&cwd, &path, ContentChange::Append("")),
                _ => analyzer.record_write(&cwd, &path, ContentChange::Replace(&UNKNOWN_TEXT.to_string())),
            }
        }
    }
    let stdin = input.as_deref().or(stdin);
    if sinks.is_empty() {
        return analyze(analyzer, state, stdin);
    }
    let previous_output = std::mem::take(&mut state.output);
    let mut states = analyzer.with_restored_scope(|analyzer| {
        analyzer.change_scope(ScopeChange::OutputCaptured(true));
        analyze(analyzer, state, stdin)
    });
    let mut outputs: Vec<_> = states
        .iter_mut()
        .map(|state| std::mem::replace(&mut state.output, previous_output.clone()))
        .collect();
    outputs.dedup();
    let output: String = outputs.into_iter().map(Rc::unwrap_or_clone).collect();
    for sink in sinks {
        match sink {
            OutputSink::File { path, appends: true } => {
                analyzer.record_write(&cwd, &path, ContentChange::Append(&output))
            }
            OutputSink::File { path, .. } => {
                analyzer.record_write(&cwd, &path, ContentChange::Replace(&output))
            }
            OutputSink::Commands(commands) => drop(
                states.first().map(|state| flow::capture_output(analyzer, commands, state, Some(&output))),
            ),
            OutputSink::Stderr => analyzer.with_nested_scope(|analyzer| {
                analyzer.change_scope(ScopeChange::OutputCaptured(false));
                analyzer.record_output(&output);
            }),
        }
    }
    states
}
