//! The abstract interpreter: parses shell and inline code, applies the tool tables, and records effects.

mod analyzer;
mod bash;
mod code;
mod environment;
mod escapes;
mod file_operations;
mod inline;
pub mod mcp;
mod script_files;
mod settings;
mod syntax;
mod tools;
mod unset_variables;
mod windows;

pub use self::bash::parse::tokens::{ShellToken, TokenRole, split_shell_tokens};
use std::borrow::Cow;

use bumpalo::Bump;
use forestay_base::request::{ContentChange, ImpliedCommand, Shell, ToolRequest};

use self::analyzer::{Analyzer, ProcessEnvironment, Variables};
pub use self::bash::braces::expand_braces;
use self::code::Language;
pub use self::tools::wrapper_lookup::{find_wrapped_command_index, is_interpreter};
use crate::effect::{Action, Effect, EffectSummary, Target};
use crate::interpreter::analyzer::ScopeChange;
use crate::limits::{AnalysisLimit, MAX_TEXT_BYTES};
use crate::path_classes::AnalysisContext;
use crate::value::AbstractText;
use crate::value::literal::{EscapingWorld, escape_context, escape_literal, escape_path, unescape_spans};

/// The length of `yes` plus a newline: enough to answer a prompt, and too short for a harmful command.
const MAX_PROMPT_ANSWER_BYTES: u64 = 4;

/// Returns every effect of `request`, including harmless ones: each program that it runs and each path that it names.
pub fn collect_all_effects(request: &ToolRequest<'_>, context: &AnalysisContext<'_>) -> Vec<EffectSummary> {
    analyze_request(request, context, true).iter().map(EffectSummary::from).collect()
}

/// Returns the effects of `request`. Unless `record_all_effects` is set, it omits those on ordinary and disposable targets.
pub fn analyze_request(
    request: &ToolRequest<'_>,
    context: &AnalysisContext<'_>,
    record_all_effects: bool,
) -> Vec<Effect> {
    let (runtime_context, cwd, world) =
        (escape_context(context.runtime_context), escape_path(context.cwd), EscapingWorld(context.world));
    let workspaces: Vec<_> = context.workspaces.iter().map(|path| escape_path(path).into_owned()).collect();
    let mut escaped_context =
        AnalysisContext::new(&runtime_context, &cwd, &workspaces, context.path_policy, &world);
    escaped_context.host_hides_stdin = context.host_hides_stdin;
    let (arena, subject) = (Bump::with_capacity(2048), escape_literal(request.get_subject()));
    let mut analyzer = Analyzer::new(&arena, &escaped_context, record_all_effects);
    let analyze_all = |analyzer: &mut _| {
        dispatch_request(analyzer, request, &subject);
        context
            .implied_commands
            .iter()
            .filter(|_| forestay_base::IS_FULL_BUILD)
            .for_each(|command| analyze_implied_command(analyzer, command));
    };
    analyze_all(&mut analyzer);
    let mut effects = analyzer.check_unset_variables(analyze_all);
    if let Cow::Owned(subject) = &subject {
        unescape_spans(subject, effects.iter_mut().filter_map(|effect| effect.provenance.span.as_mut()));
    }
    effects
}

/// `subject` is the escaped form of [`ToolRequest::get_subject`].
fn dispatch_request<'a>(analyzer: &mut Analyzer<'a>, request: &ToolRequest<'_>, subject: &'a str) {
    let (cwd, variables) = (analyzer.get_context().cwd, Variables::new());
    let process = ProcessEnvironment { cwd, variables: &variables, stdin: None };
    match *request {
        ToolRequest::Command { text, .. } if text.len() > MAX_TEXT_BYTES => {
            analyzer.abort_analysis(AnalysisLimit::Size)
        }
        ToolRequest::Command { text, .. } if memchr::memchr(0, text.as_bytes()).is_some() => analyzer
            .record_effect(
                Action::Execute,
                Target::Unchecked,
                "the command contains a NUL byte, which a shell may drop or treat as the end of input",
            ),
        ToolRequest::Command { shell: Shell::Bash, .. } => {
            drop(bash::analyze_script(analyzer, subject, &[], process))
        }
        ToolRequest::Command { shell: Shell::Powershell, .. } => {
            drop(windows::powershell::analyze_script(analyzer, subject, &[], process))
        }
        ToolRequest::Command { shell: Shell::Cmd, .. } => {
            drop(windows::cmd::analyze_script(analyzer, subject, &[], process))
        }
        ToolRequest::Read { .. } => drop(analyzer.record_read(cwd, &analyzer.expand_tilde(subject))),
        ToolRequest::Search { glob, .. } => {
            let path = analyzer.expand_tilde(subject);
            analyzer.record_file_read(Action::Read, cwd, &path, true);
            let globs = escape_literal(glob.unwrap_or_default());
            for glob in globs.split([',', ' ']).filter(|glob| !glob.is_empty() && !glob.starts_with('!')) {
                analyzer
                    .record_read(cwd, &format!("{path}/{}", glob.replace(['{', '}'], "").with_wildcards()));
            }
        }
        ToolRequest::Write { change, .. } => {
            let path = analyzer.expand_tilde(subject);
            match change {
                ContentChange::Replace(text) => {
                    analyzer.record_write(cwd, &path, ContentChange::Replace(&escape_literal(text)))
                }
                ContentChange::Append(text) => {
                    analyzer.record_write(cwd, &path, ContentChange::Append(&escape_literal(text)))
                }
                ContentChange::Edit(old, new) => analyzer.record_write(
                    cwd,
                    &path,
                    ContentChange::Edit(&escape_literal(old), &escape_literal(new)),
                ),
            }
        }
        ToolRequest::Delete { .. } => analyzer.record_entry_delete(cwd, &analyzer.expand_tilde(subject)),
        // Only a hook creates this request.
        ToolRequest::Tool { .. } if !forestay_base::IS_FULL_BUILD => {
            analyzer.record_unanalyzed("this build analyzes no tool calls")
        }
        ToolRequest::Patch { .. } => tools::patch::analyze_patch(analyzer, cwd, subject),
        ToolRequest::Tool { ref input, .. } => mcp::analyze_tool_call(analyzer, subject, input, process),
        ToolRequest::StdinWrite { length } if length > MAX_PROMPT_ANSWER_BYTES => {
            analyzer.record_effect(Action::Execute, Target::Typed, "")
        }
        ToolRequest::StdinWrite { .. } => {}
    }
}

fn analyze_implied_command(analyzer: &mut Analyzer<'_>, command: &ImpliedCommand) {
    let language = if command.shell == Shell::Bash { Language::Bash } else { Language::PowerShell };
    let analyze = |analyzer: &mut Analyzer<'_>| {
        // The agent supplies arguments and reads the output, so this is analyzed like a command that it typed.
        analyzer.change_scope(ScopeChange::InExistingScript(false));
        let process = ProcessEnvironment {
            cwd: analyzer.get_context().cwd,
            variables: &Variables::new(),
            stdin: Some(""),
        };
        match &command.text {
            Ok(text) => drop(analyzer.analyze_code(language, &escape_literal(text), &[], process)),
            Err(cause) => analyzer.record_unanalyzed(&escape_literal(cause)),
        }
    };
    match &command.location {
        Some((path, line_index)) => analyzer.with_script_scope(&escape_path(path), "", "", |analyzer| {
            analyzer.set_line(*line_index);
            analyze(analyzer)
        }),
        None => analyze(analyzer),
    }
}
