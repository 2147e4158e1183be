//! Analyzes loops, and detects infinite loops that start background jobs.

use super::ast::{CommandKind, CommandList, Word, WordPart, as_unquoted_text};
use super::flow::{analyze_and_or_lists, analyze_list};
use super::state::{CommandStatus, ShellState, ShellStates, merge_states, partition_by_status};
use super::{conditions, expand};
use crate::effect::{Action, Target};
use crate::interpreter::analyzer::Analyzer;
use crate::value::{AbstractText, UNKNOWN_COMPONENT, UNKNOWN_TEXT};

/// The maximum number of iterations analyzed individually while the loop condition is certain.
const MAX_ITERATIONS: usize = 64;

/// The states of a loop: those still iterating, and those that have exited.
struct LoopStates {
    active: ShellStates,
    exited: ShellStates,
    was_in_loop: bool,
}

impl LoopStates {
    fn new(mut state: ShellState) -> Self {
        Self {
            was_in_loop: std::mem::replace(&mut state.in_loop, true),
            active: vec![state],
            exited: ShellStates::new(),
        }
    }

    fn analyze_iteration<'a>(
        &mut self,
        analyzer: &mut Analyzer<'a>,
        body: CommandList<'a>,
        stdin: Option<&str>,
    ) {
        for state in analyze_list(analyzer, body, std::mem::take(&mut self.active), stdin) {
            match state.status {
                CommandStatus::Break => self.exited.push(state.with_status(CommandStatus::Unknown)),
                CommandStatus::Return | CommandStatus::Exit => self.exited.push(state),
                _ => self.active.push(state.with_status(CommandStatus::Unknown)),
            }
        }
        self.exited = merge_states(analyzer, std::mem::take(&mut self.exited));
    }

    fn check_fork_bomb(&self, analyzer: &mut Analyzer<'_>, is_endless: bool, initial_job_count: usize) {
        if is_endless && self.exited.is_empty() && analyzer.definitions.job_count > initial_job_count {
            analyzer.record_effect(Action::Execute, Target::ForkBomb, "");
        }
    }

    fn into_states(self) -> ShellStates {
        self.active
            .into_iter()
            .chain(self.exited)
            .map(|state| ShellState { in_loop: self.was_in_loop, ..state })
            .collect()
    }
}

pub fn analyze_while_loop<'a>(
    analyzer: &mut Analyzer<'a>,
    condition: CommandList<'a>,
    until: bool,
    body: CommandList<'a>,
    state: ShellState,
    stdin: Option<&str>,
) -> ShellStates {
    let words = match condition
        .first()
        .and_then(|chain| chain.pipelines.first()?.commands.first())
        .map(|command| command.kind)
    {
        Some(CommandKind::Simple(words) | CommandKind::Test(words)) => words,
        Some(CommandKind::Arithmetic([WordPart::Unquoted(number)])) if number.trim() == "1" => {
            &[&[WordPart::Unquoted("true")][..]]
        }
        _ => &[],
    };
    let mut names = words.iter().map(|word| as_unquoted_text(word).unwrap_or_default());
    let is_endless = matches!(
        (names.clone().collect::<Vec<_>>().as_slice(), until),
        (["true" | ":" | "1"] | ["[", "1" | "true", "]"], false) | (["false"], true)
    );
    let input = stdin.filter(|_| names.any(|name| name == "read"));
    let mut lines = input.map(|input| input.split(['\n', '\0']).filter(|line| !line.is_empty()));
    let (mut loop_states, initial_job_count) = (LoopStates::new(state), analyzer.definitions.job_count);
    for iteration in 0.. {
        let line = match lines.as_mut().map(Iterator::next) {
            Some(None) if iteration > 0 => break,
            Some(line) => line.or(Some("")),
            None => stdin,
        };
        let previous_states = loop_states.active.clone();
        let condition_states =
            analyze_and_or_lists(analyzer, condition, std::mem::take(&mut loop_states.active), line, true);
        let (entry_states, exit_states) = partition_by_status(
            condition_states,
            if until { CommandStatus::Failed } else { CommandStatus::Succeeded },
        );
        let is_certain = exit_states.is_empty();
        loop_states.active = entry_states;
        loop_states.exited.extend(exit_states.into_iter().filter(|_| !is_endless && lines.is_none()));
        loop_states.analyze_iteration(analyzer, body, if lines.is_some() { Some("") } else { stdin });
        let is_finished = loop_states.active == previous_states
            || iteration
                >= if is_certain { MAX_ITERATIONS } else { usize::from(!analyzer.is_single_path_mode()) };
        if analyzer.is_aborted() || loop_states.active.is_empty() || (lines.is_none() && is_finished) {
            break;
        }
    }
    loop_states.check_fork_bomb(analyzer, is_endless, initial_job_count);
    loop_states.into_states()
}

pub fn analyze_for_loop<'a>(
    analyzer: &mut Analyzer<'a>,
    names: &[&str],
    words: Option<&[Word<'a>]>,
    body: CommandList<'a>,
    mut state: ShellState,
    stdin: Option<&str>,
) -> ShellStates {
    let values = match words {
        Some(words) => expand::expand_words(analyzer, words, &mut state, stdin),
        None => state.args.get(1..).map_or_else(|| vec![UNKNOWN_TEXT.to_string()], <[_]>::to_vec),
    };
    // One unknown number represents a long sequence, as in `for i in {1..500}`.
    let is_long_sequence = values.len() > 16 && values.iter().all(|value| value.parse::<i64>().is_ok());
    let values = if is_long_sequence { vec![UNKNOWN_COMPONENT.to_string()] } else { values };
    let mut loop_states = LoopStates::new(state);
    for chunk in values.chunks(names.len()) {
        for (index, name) in names.iter().enumerate() {
            // A wildcard or unknown text may represent several values.
            let value = chunk.get(index).or(chunk.last().filter(|last| !last.is_literal()));
            loop_states.active.iter_mut().for_each(|state| {
                state.set_variable(analyzer, name, vec![value.cloned().unwrap_or_default()])
            });
        }
        loop_states.analyze_iteration(analyzer, body, stdin);
    }
    loop_states.into_states()
}

pub fn analyze_counting_loop<'a>(
    analyzer: &mut Analyzer<'a>,
    header: Word<'a>,
    body: CommandList<'a>,
    mut state: ShellState,
    stdin: Option<&str>,
) -> ShellStates {
    let header = conditions::analyze_arithmetic(analyzer, header, &mut state, stdin);
    let (mut loop_states, initial_job_count) = (LoopStates::new(state), analyzer.definitions.job_count);
    loop_states.analyze_iteration(analyzer, body, stdin);
    loop_states.check_fork_bomb(
        analyzer,
        header.split(';').nth(1).is_some_and(|condition| matches!(condition.trim(), "" | "1")),
        initial_job_count,
    );
    loop_states.into_states()
}
