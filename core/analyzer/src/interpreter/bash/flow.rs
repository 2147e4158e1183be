//! Lists, pipelines, branches and loops.

use super::ast::{
    AndOrOperator, CaseArm, Command, CommandKind, CommandList, Pipeline, Word, as_unquoted_text,
};
use super::state::{CommandStatus, ShellState, ShellStates, merge_states, partition_by_status};
use super::{ShellFunction, conditions, expand, loops, redirects, simple, unset};
use crate::interpreter::analyzer::{Analyzer, ScopeChange, SpanSource};
use crate::value::AbstractText;

pub fn analyze_list<'a>(
    analyzer: &mut Analyzer<'a>,
    list: CommandList<'a>,
    states: ShellStates,
    stdin: Option<&str>,
) -> ShellStates {
    analyze_and_or_lists(analyzer, list, states, stdin, false)
}

pub fn analyze_and_or_lists<'a>(
    analyzer: &mut Analyzer<'a>,
    list: CommandList<'a>,
    mut states: ShellStates,
    stdin: Option<&str>,
    is_condition: bool,
) -> ShellStates {
    for and_or_list in list {
        if analyzer.is_aborted() {
            break;
        }
        let (running, mut stopped_states): (ShellStates, ShellStates) =
            states.into_iter().partition(|state| state.status.is_running());
        let parent_states = and_or_list.background.then(|| running.clone());
        let background_depth = analyzer.get_scope().background_depth;
        analyzer.change_scope(ScopeChange::BackgroundDepth(
            background_depth + usize::from(and_or_list.background),
        ));
        states = if and_or_list.background {
            running.iter().map(ShellState::clone_for_subshell).collect()
        } else {
            running
        };
        for (index, pipeline) in and_or_list.pipelines.iter().enumerate() {
            // `cd build; rm -rf *` still runs `rm` when `cd` fails. Only `&&` proves that it succeeded.
            let (entry_states, mut next_states) = match pipeline.operator {
                AndOrOperator::First => (states, ShellStates::new()),
                AndOrOperator::And => partition_by_status(states, CommandStatus::Succeeded),
                AndOrOperator::Or => partition_by_status(states, CommandStatus::Failed),
            };
            let ends_on_error = !is_condition && index + 1 == and_or_list.pipelines.len();
            for state in entry_states {
                let first_name_index = analyzer.unset_variables.expanded_names.len();
                let mut result_states = analyze_pipeline(analyzer, pipeline, state, stdin);
                if forestay_base::IS_FULL_BUILD
                    && (analyzer.get_scope().in_existing_script || analyzer.simulates_unset_variables())
                {
                    unset::apply_guards(
                        analyzer,
                        &and_or_list.pipelines[index..],
                        is_condition,
                        first_name_index,
                        &mut result_states,
                    );
                }
                next_states.extend(result_states.into_iter().filter(|state| {
                    !(ends_on_error
                        && state.exits_on_error
                        && state.after_failed_cd
                        && state.status == CommandStatus::Failed)
                }));
            }
            states = merge_states(analyzer, next_states);
        }
        analyzer.change_scope(ScopeChange::BackgroundDepth(background_depth));
        if let Some(mut parent_states) = parent_states {
            analyzer.definitions.job_count += 1;
            // A background job changes no state in this shell, but shares its stdout.
            let output = join_outputs(finish_shell(analyzer, states));
            parent_states.iter_mut().for_each(|state| state.write_output(analyzer, &output));
            states = parent_states;
        }
        states.append(&mut stopped_states);
    }
    states
}

fn analyze_pipeline<'a>(
    analyzer: &mut Analyzer<'a>,
    pipeline: &Pipeline<'a>,
    state: ShellState,
    stdin: Option<&str>,
) -> ShellStates {
    let mut states = match pipeline.commands {
        [] => vec![state],
        [only_command] => analyze_command(analyzer, only_command, state, stdin),
        [stages @ .., last] => {
            let mut piped_output: Option<String> = None;
            let was_output_captured = analyzer.get_scope().is_output_captured;
            // A command that is piped to itself runs twice at once, as in a fork bomb.
            let is_piped_to_itself =
                get_command_name(&stages[0]).is_some_and(|name| get_command_name(last) == Some(name));
            let states = analyzer.with_pipeline(stages[0].span, is_piped_to_itself, |analyzer| {
                analyzer.change_scope(ScopeChange::OutputCaptured(true));
                for stage in stages {
                    let states = analyze_command(
                        analyzer,
                        stage,
                        state.clone_for_subshell(),
                        piped_output.as_deref().or(stdin),
                    );
                    piped_output = Some(finish_shell(analyzer, states).concat());
                }
                analyzer.change_scope(ScopeChange::OutputCaptured(was_output_captured));
                let last_state =
                    if state.dialect.is_zsh_like() { state.clone() } else { state.clone_for_subshell() };
                analyze_command(analyzer, last, last_state, piped_output.as_deref())
            });
            if state.dialect.is_zsh_like() { states } else { finish_subshell(analyzer, state, states) }
        }
    };
    for state in states.iter_mut().filter(|_| pipeline.negated) {
        state.status = match state.status {
            CommandStatus::Succeeded => CommandStatus::Failed,
            CommandStatus::Failed => CommandStatus::Succeeded,
            status => status,
        };
    }
    states
}

pub fn get_command_name<'a>(command: &Command<'a>) -> Option<&'a str> {
    match command.kind {
        CommandKind::Simple([name, ..]) => as_unquoted_text(name),
        _ => None,
    }
}

/// Analyzes the traps of an exiting shell, and returns its distinct possible outputs.
pub fn finish_shell(analyzer: &mut Analyzer<'_>, mut states: ShellStates) -> Vec<String> {
    for state in &mut states {
        for (code, span) in state.traps.clone().iter() {
            analyzer.set_span(*span);
            let trap_outputs = analyzer.with_code(code, |analyzer, code| {
                let states = super::analyze_text(
                    analyzer,
                    code,
                    state.clone_for_subshell().with_status(CommandStatus::Unknown),
                    None,
                );
                finish_shell(analyzer, states)
            });
            state.write_output(analyzer, &join_outputs(trap_outputs));
        }
    }
    // The value of `$(cd x && pwd)` is its output on success.
    let has_succeeded = |state: &ShellState| !state.after_failed_cd && state.status != CommandStatus::Failed;
    if states.iter().any(has_succeeded) {
        states.retain(has_succeeded);
    }
    let mut outputs = Vec::new();
    for output in states.into_iter().map(|state| std::rc::Rc::unwrap_or_clone(state.output)) {
        if !output.is_empty() && !outputs.contains(&output) {
            outputs.push(output);
        }
    }
    outputs
}

fn finish_subshell(analyzer: &mut Analyzer<'_>, mut state: ShellState, inner: ShellStates) -> ShellStates {
    let has_failed = analyzer.simulates_unset_variables() && inner.iter().all(ShellState::has_failed);
    let output = join_outputs(finish_shell(analyzer, inner));
    state.write_output(analyzer, &output);
    vec![state.with_status(if has_failed { CommandStatus::Failed } else { CommandStatus::Unknown })]
}

fn join_outputs(mut outputs: Vec<String>) -> String {
    if outputs.len() > 1 { outputs.concat().to_unknown() } else { outputs.pop().unwrap_or_default() }
}

/// Returns the output of the command substitution `body`.
pub fn capture_output<'a>(
    analyzer: &mut Analyzer<'a>,
    body: CommandList<'a>,
    state: &ShellState,
    stdin: Option<&str>,
) -> String {
    analyzer.with_nested_scope(|analyzer| {
        analyzer.change_scope(ScopeChange::OutputCaptured(true));
        let states = analyze_list(
            analyzer,
            body,
            vec![state.clone_for_subshell().with_status(CommandStatus::Unknown)],
            stdin,
        );
        join_outputs(finish_shell(analyzer, states))
    })
}

pub fn analyze_command<'a>(
    analyzer: &mut Analyzer<'a>,
    command: &'a Command<'a>,
    mut state: ShellState,
    stdin: Option<&str>,
) -> ShellStates {
    analyzer.with_nested_scope(|analyzer| {
        analyzer.set_span(command.span);
        if state.after_failed_cd {
            analyzer.change_scope(ScopeChange::AfterFailedCd);
        }
        analyzer.change_scope(ScopeChange::UsesDefaultValue(false));
        // The shell may not evaluate all of `[[ … ]]`, and continues after an error in a program's redirection.
        state.has_expansion_error = false;
        match command.kind {
            CommandKind::Simple(words) => {
                simple::analyze_simple_command(analyzer, command, words, state, stdin)
            }
            kind => redirects::with_redirects(
                analyzer,
                command.redirects,
                state,
                stdin,
                |analyzer, state, stdin| analyze_compound(analyzer, kind, state, stdin),
            ),
        }
    })
}

fn analyze_compound<'a>(
    analyzer: &mut Analyzer<'a>,
    kind: CommandKind<'a>,
    mut state: ShellState,
    stdin: Option<&str>,
) -> ShellStates {
    match kind {
        CommandKind::Simple(_) => vec![state],
        CommandKind::Group(body) => analyze_list(analyzer, body, vec![state], stdin),
        CommandKind::Subshell(body) => {
            let inner = analyze_list(analyzer, body, vec![state.clone_for_subshell()], stdin);
            finish_subshell(analyzer, state, inner)
        }
        CommandKind::If(branches) => {
            let (mut undecided, mut exit_states) = (vec![state], ShellStates::new());
            for (condition, body) in branches {
                let entry_states;
                (entry_states, undecided) = match condition {
                    [] => (undecided, ShellStates::new()),
                    _ => partition_by_status(
                        analyze_and_or_lists(analyzer, condition, undecided, stdin, true),
                        CommandStatus::Succeeded,
                    ),
                };
                exit_states.extend(analyze_list(analyzer, body, entry_states, stdin));
            }
            exit_states.extend(undecided.into_iter().map(|state| {
                if state.status.is_running() { state.with_status(CommandStatus::Unknown) } else { state }
            }));
            exit_states
        }
        CommandKind::While { condition, until, body } => {
            loops::analyze_while_loop(analyzer, condition, until, body, state, stdin)
        }
        CommandKind::For { names, words, body } => {
            loops::analyze_for_loop(analyzer, names, words, body, state, stdin)
        }
        CommandKind::CountingLoop { header, body } => {
            loops::analyze_counting_loop(analyzer, header, body, state, stdin)
        }
        CommandKind::Case { subject, arms } => analyze_case(analyzer, subject, arms, state, stdin),
        CommandKind::Function { name, body } => {
            let source = analyzer.get_scope().source;
            let definitions = analyzer.definitions.functions.entry(name).or_default();
            // A file that is sourced twice is parsed twice.
            definitions.retain(|function| {
                function.body.span != body.span
                    || function.dialect != state.dialect
                    || matches!(function.source, SpanSource::Derived) && !std::ptr::eq(function.body, body)
            });
            definitions.push(ShellFunction { body, source, dialect: state.dialect });
            let count = definitions.len();
            analyzer.charge_bytes(count * 8);
            vec![state]
        }
        CommandKind::Anonymous { body, args } => {
            let args = expand::expand_words(analyzer, args, &mut state, stdin);
            simple::analyze_function_call(analyzer, &state, &args, |analyzer, inner| {
                Some(analyze_command(analyzer, body, inner, stdin))
            })
        }
        CommandKind::Scope(body) => simple::analyze_scope(analyzer, body, state, stdin),
        CommandKind::Always(body, cleanup) => {
            let mut exit_states = ShellStates::new();
            for state in analyze_list(analyzer, body, vec![state], stdin) {
                let status = state.status;
                let cleanup_states =
                    analyze_list(analyzer, cleanup, vec![state.with_status(CommandStatus::Unknown)], stdin);
                exit_states.extend(cleanup_states.into_iter().map(|state| state.with_status(status)));
            }
            exit_states
        }
        CommandKind::Test(words) => {
            let words: Vec<_> = words
                .iter()
                .map(|word| expand::expand_to_pattern(analyzer, word, &mut state, stdin))
                .collect();
            let status = conditions::evaluate_test(analyzer, &words, &state.cwd);
            vec![state.with_status(status)]
        }
        CommandKind::Arithmetic(expression) => {
            let text = conditions::analyze_arithmetic(analyzer, expression, &mut state, stdin);
            let status = conditions::evaluate_comparison(analyzer, &text, &state.cwd);
            vec![state.with_status(status)]
        }
    }
}

fn analyze_case<'a>(
    analyzer: &mut Analyzer<'a>,
    subject: Word<'a>,
    arms: &'a [CaseArm<'a>],
    mut state: ShellState,
    stdin: Option<&str>,
) -> ShellStates {
    let subject = expand::expand_to_string(analyzer, subject, &mut state, stdin);
    if unset::exit_on_expansion_error(&mut state) {
        return vec![state];
    }
    // As with `test`, only a script's branches are ruled out.
    let is_known = analyzer.get_scope().in_existing_script && subject.is_literal();
    let (mut exit_states, mut fallthrough_states) = (ShellStates::new(), ShellStates::new());
    for arm in arms {
        let patterns: Vec<_> = arm
            .patterns
            .iter()
            .map(|pattern| expand::expand_to_pattern(analyzer, pattern, &mut state, stdin))
            .collect();
        let matches = is_known && patterns.iter().any(|pattern| pattern.matches_glob(&subject));
        if matches
            || !is_known
            || patterns.iter().any(|pattern| pattern.contains_matching(crate::value::is_unknown))
        {
            fallthrough_states.push(state.clone());
        }
        let result_states = analyze_list(analyzer, arm.body, std::mem::take(&mut fallthrough_states), stdin);
        if arm.falls_through {
            fallthrough_states = merge_states(analyzer, result_states.clone());
        }
        exit_states.extend(result_states);
        exit_states = merge_states(analyzer, exit_states);
        let matches_all = patterns.iter().any(|pattern| pattern.to_glob_source() == "*");
        if !arm.falls_through && (matches || (matches_all && analyzer.get_scope().in_existing_script)) {
            return exit_states;
        }
    }
    exit_states.push(state.with_status(CommandStatus::Unknown));
    exit_states
}
