//! The shell's state on one control-flow path: its working directory, variables and options.

use std::rc::Rc;

use forestay_base::path::AbsPath;
use forestay_base::span::Span;

use super::{ShellDialect, ShellInvocation, unset};
use crate::interpreter::analyzer::{Analyzer, ProcessEnvironment, Variable, Variables};
use crate::limits::MAX_STATES;
use crate::value::{AbstractText, UNKNOWN_CWD, UNKNOWN_TEXT, is_unknown};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CommandStatus {
    Succeeded,
    Failed,
    Unknown,
    Break,
    Continue,
    Return,
    Exit,
}

impl CommandStatus {
    pub fn is_running(self) -> bool {
        matches!(self, Self::Succeeded | Self::Failed | Self::Unknown)
    }
}

#[derive(Clone, PartialEq, Eq)]
pub struct ShellState {
    pub cwd: Rc<AbsPath>,
    pub variables: Rc<Variables>,
    /// The positional parameters, from `$0`. Empty if they are unknown.
    pub args: Rc<Vec<String>>,
    /// The output so far, while it is captured.
    pub output: Rc<String>,
    pub traps: Rc<Vec<(String, Span)>>,
    pub status: CommandStatus,
    /// A `cd` failed earlier on this path.
    pub after_failed_cd: bool,
    pub exits_on_error: bool,
    /// `set -u`
    pub exits_on_unset: bool,
    /// `set -a`
    pub exports_all: bool,
    /// An expansion in the current command has failed, so the shell exits instead of running the command.
    pub has_expansion_error: bool,
    /// The status given to `exit` or `return`. It is known only while unset variables are simulated.
    pub exit_status: CommandStatus,
    pub in_loop: bool,
    pub in_function: bool,
    pub dialect: ShellDialect,
    /// zsh's GLOB_DOTS: a wildcard matches a leading dot.
    pub matches_dotfiles: bool,
    /// `exec` has replaced the shell with a program.
    pub is_replaced: bool,
}

pub type ShellStates = Vec<ShellState>;

impl ShellState {
    pub fn new(invocation: ShellInvocation, process: ProcessEnvironment<'_>, args: &[String]) -> Self {
        Self {
            cwd: Rc::new(process.cwd.clone()),
            variables: Rc::new(process.get_exported_variables()),
            args: Rc::new(args.to_vec()),
            output: Rc::default(),
            traps: Rc::default(),
            status: CommandStatus::Unknown,
            after_failed_cd: false,
            exits_on_error: invocation.exits_on_error,
            exits_on_unset: invocation.exits_on_unset,
            exports_all: false,
            has_expansion_error: false,
            exit_status: CommandStatus::Unknown,
            in_loop: false,
            in_function: false,
            dialect: invocation.dialect,
            matches_dotfiles: false,
            is_replaced: false,
        }
    }

    pub fn to_process_environment<'p>(&'p self, stdin: Option<&'p str>) -> ProcessEnvironment<'p> {
        ProcessEnvironment { cwd: &self.cwd, variables: &self.variables, stdin }
    }

    pub fn with_status(mut self, status: CommandStatus) -> Self {
        self.status = status;
        self
    }

    pub fn has_failed(&self) -> bool {
        CommandStatus::Failed == if self.status.is_running() { self.status } else { self.exit_status }
    }

    pub fn clone_for_subshell(&self) -> Self {
        Self { output: Rc::default(), traps: Rc::default(), ..self.clone() }
    }

    pub fn write_output(&mut self, analyzer: &mut Analyzer<'_>, text: &str) {
        analyzer.record_output(text);
        let copied_bytes = if Rc::strong_count(&self.output) > 1 { self.output.len() } else { 0 };
        if analyzer.get_scope().is_output_captured
            && !text.is_empty()
            && analyzer.charge_step(copied_bytes + text.len())
        {
            Rc::make_mut(&mut self.output).push_str(text);
        }
    }

    pub fn variables_mut(&mut self, analyzer: &mut Analyzer<'_>) -> &mut Variables {
        if Rc::strong_count(&self.variables) > 1 {
            analyzer.charge_step(self.variables.len() * 16);
        }
        Rc::make_mut(&mut self.variables)
    }

    pub fn set_variable(&mut self, analyzer: &mut Analyzer<'_>, name: &str, values: Vec<String>) {
        if name.contains_matching(is_unknown) {
            unset::mark_environment_unknown(analyzer, self);
        }
        let is_exported = self.exports_all && !name.starts_with('<');
        let variable = self.variables_mut(analyzer).entry(name.into()).or_default();
        variable.values = Rc::new(values);
        variable.exported |= is_exported;
    }

    pub fn get_values(&self, name: &str) -> Option<&[String]> {
        self.variables.get(name).map(|variable| variable.values.as_slice())
    }

    /// Returns true if `self` and `other` differ in more than the last command's exit status.
    fn differs_from(&self, other: &Self) -> bool {
        let same_flow =
            self.status == other.status || (self.status.is_running() && other.status.is_running());
        !same_flow || *self != other.clone().with_status(self.status)
    }

    /// Joins `other` into this state. Values that differ become unknown.
    fn join_state(&mut self, analyzer: &mut Analyzer<'_>, other: &Self) {
        if self.cwd != other.cwd {
            self.cwd = Rc::new(self.cwd.join(&format!("/{UNKNOWN_CWD}")));
        }
        if self.args != other.args {
            self.args = Rc::default();
        }
        if self.output != other.output {
            self.output = Rc::new([self.output.as_str(), other.output.as_str()].concat().to_unknown());
        }
        if self.traps.len() < other.traps.len() {
            self.traps = other.traps.clone();
        }
        if self.status != other.status {
            self.status = CommandStatus::Unknown;
        }
        self.after_failed_cd &= other.after_failed_cd;
        self.exits_on_unset &= other.exits_on_unset;
        self.is_replaced &= other.is_replaced;
        self.matches_dotfiles |= other.matches_dotfiles;
        if self.variables == other.variables {
            return;
        }
        let variables = self.variables_mut(analyzer);
        for (name, variable) in
            variables.iter_mut().filter(|(name, variable)| other.variables.get(*name) != Some(variable))
        {
            let other_value = other.get_values(name).unwrap_or_default();
            variable.values =
                Rc::new(vec![[variable.values.concat(), other_value.concat()].concat().to_unknown()]);
        }
        for (name, other_value) in other.variables.iter() {
            let build_unknown = || Variable {
                values: Rc::new(vec![
                    other_value.values.concat().get_taint_labels() + &UNKNOWN_TEXT.to_string(),
                ]),
                ..other_value.clone()
            };
            variables.entry(name.clone()).or_insert_with(build_unknown);
        }
    }
}

/// Removes duplicate `states`. If more than `MAX_STATES` remain, joins those with the same control flow.
pub fn merge_states(analyzer: &mut Analyzer<'_>, mut states: ShellStates) -> ShellStates {
    if states.len() < 2 {
        return states;
    }
    unset::share_assigned_names(analyzer, &mut states);
    let mut distinct = ShellStates::new();
    for state in states {
        analyzer.charge_step(distinct.len() * state.variables.len());
        match distinct.iter_mut().find(|existing| !existing.differs_from(&state)) {
            Some(existing) if existing.status != state.status => existing.status = CommandStatus::Unknown,
            Some(_) => {}
            None => distinct.push(state),
        }
    }
    let max_states = if analyzer.is_single_path_mode() { 1 } else { MAX_STATES };
    if distinct.len() <= max_states {
        return distinct;
    }
    let mut joined_states = ShellStates::new();
    for state in distinct {
        let has_same_control_flow = |existing: &&mut ShellState| {
            existing.status == state.status || (existing.status.is_running() && state.status.is_running())
        };
        match joined_states.iter_mut().find(has_same_control_flow) {
            Some(existing) => existing.join_state(analyzer, &state),
            None => joined_states.push(state),
        }
    }
    joined_states
}

/// Returns the states whose last status is `expected`, and the rest. A state with an unknown status is in both.
pub fn partition_by_status(states: ShellStates, expected: CommandStatus) -> (ShellStates, ShellStates) {
    let other =
        if expected == CommandStatus::Succeeded { CommandStatus::Failed } else { CommandStatus::Succeeded };
    let (mut matching, mut rest) = (ShellStates::new(), ShellStates::new());
    for state in states {
        match state.status {
            CommandStatus::Unknown => {
                rest.push(state.clone().with_status(other));
                matching.push(state.with_status(expected));
            }
            status if status == expected => matching.push(state),
            _ => rest.push(state),
        }
    }
    (matching, rest)
}
