//! The analyzer state that all languages share: the work budget, the source position and the recorded effects.

mod process;
mod recording;
mod scope;

use std::collections::BTreeMap;

use bumpalo::Bump;
use forestay_base::git::config::GitSetting;
use forestay_base::path::AbsPath;

pub use self::process::{ProcessEnvironment, Variable, Variables};
use self::scope::AnalysisScope;
pub use self::scope::{ExecutionTarget, ScopeChange, ScriptFile, SpanSource};
use super::bash::{ShellDefinitions, SyntaxTreeCache};
use super::file_operations::FileOverlay;
use super::unset_variables::UnsetVariables;
use crate::effect::{Action, Effect, ExemptionSet, Resource, Target};
use crate::limits::{AnalysisLimit, MAX_DEPTH, STEP_COST, WORK_BUDGET};
use crate::path_classes::AnalysisContext;
use crate::value::AbstractValue;

/// The scope, the effects and the budget are private. The public fields model the machine that the request runs on.
pub struct Analyzer<'a> {
    arena: &'a Bump,
    context: &'a AnalysisContext<'a>,
    scope: AnalysisScope<'a>,
    pub file_overlay: FileOverlay,
    /// A credential file has been loaded into the environment.
    pub has_loaded_secrets: bool,
    /// The settings that `git config` has written so far in this request.
    pub written_git_settings: Vec<GitSetting>,
    pub definitions: ShellDefinitions<'a>,
    /// Scripts are read and parsed once, however often they are run.
    pub script_texts: BTreeMap<AbsPath, Option<&'a str>>,
    pub syntax_trees: SyntaxTreeCache<'a>,
    pub unset_variables: UnsetVariables,
    /// Append-only.
    effects: Vec<Effect>,
    /// The running functions and scripts, each with the `background_depth` at its entry.
    call_stack: Vec<(&'a str, usize)>,
    /// Whether harmless effects are recorded too.
    record_all_effects: bool,
    remaining_budget: usize,
    depth: usize,
}

impl<'a> Analyzer<'a> {
    pub fn new(arena: &'a Bump, context: &'a AnalysisContext<'a>, record_all_effects: bool) -> Self {
        let (file_overlay, definitions, script_texts, syntax_trees) = Default::default();
        Self {
            arena,
            context,
            scope: AnalysisScope::default(),
            effects: Vec::new(),
            has_loaded_secrets: false,
            written_git_settings: Vec::new(),
            file_overlay,
            definitions,
            script_texts,
            syntax_trees,
            unset_variables: UnsetVariables::default(),
            call_stack: Vec::new(),
            record_all_effects,
            remaining_budget: WORK_BUDGET,
            depth: 0,
        }
    }

    pub fn get_arena(&self) -> &'a Bump {
        self.arena
    }

    pub fn get_context(&self) -> &'a AnalysisContext<'a> {
        self.context
    }

    pub fn records_all_effects(&self) -> bool {
        self.record_all_effects
    }

    pub fn is_aborted(&self) -> bool {
        self.remaining_budget == 0
    }

    /// Aborts the analysis and records that `limit` was exceeded, so that unchecked code is never allowed.
    pub fn abort_analysis(&mut self, limit: AnalysisLimit) {
        if !self.is_aborted() {
            self.remaining_budget = 0;
            // The agent cannot shrink an existing script, so the user decides in that case.
            let target = if self.scope.in_existing_script { Target::Unanalyzed } else { Target::Unchecked };
            let mut effect = self.create_effect(
                Action::Execute,
                target,
                Resource::Description(AbstractValue::from_literal(&limit.to_string())),
            );
            // No exemption may hide that the analysis is incomplete.
            effect.exemptions = ExemptionSet::default();
            self.append_effect(effect);
        }
    }

    /// Charges `STEP_COST` plus `byte_count` to the budget. Returns false once the budget is exhausted.
    pub fn charge_step(&mut self, byte_count: usize) -> bool {
        self.charge_bytes(byte_count.saturating_add(STEP_COST))
    }

    /// Charges only `byte_count`, for text that is merely scanned. Returns false once the budget is exhausted.
    pub fn charge_bytes(&mut self, byte_count: usize) -> bool {
        match self.remaining_budget.checked_sub(byte_count) {
            Some(remaining) if remaining > 0 => self.remaining_budget = remaining,
            _ => self.abort_analysis(AnalysisLimit::Budget),
        }
        !self.is_aborted()
    }

    /// Returns true inside an existing script once more than `WORK_BUDGET / 64` is used. The analyzer then visits each
    /// call once and follows a single control-flow path.
    pub fn is_single_path_mode(&self) -> bool {
        self.scope.in_existing_script && WORK_BUDGET - self.remaining_budget > WORK_BUDGET / 64
    }

    /// Returns false if a script's call to its own function should be skipped. A large program's call chains exceed
    /// `MAX_DEPTH`, which is no reason to block it.
    pub fn can_follow_call(&self) -> bool {
        !self.scope.in_existing_script
            || (self.depth < MAX_DEPTH / 2 && self.remaining_budget > WORK_BUDGET / 2)
    }

    /// Calls `callback` at `depth + 1`, then restores the scope.
    pub fn with_nested_scope<T: Default>(&mut self, callback: impl FnOnce(&mut Self) -> T) -> T {
        if self.depth >= MAX_DEPTH {
            self.abort_analysis(AnalysisLimit::Depth);
        }
        if !self.charge_step(0) {
            return T::default();
        }
        self.depth += 1;
        let result = self.with_restored_scope(callback);
        self.depth -= 1;
        result
    }

    /// Calls `callback` with `name` pushed on the call stack. Returns `None` if `name` recurses repeatedly.
    pub fn with_stack_frame<T>(&mut self, name: &'a str, callback: impl FnOnce(&mut Self) -> T) -> Option<T> {
        let mut matching_frames = self.call_stack.iter().filter(|(frame_name, _)| *frame_name == name);
        if let Some(&(_, background_depth)) = matching_frames.next() {
            let is_repeated = matching_frames.next().is_some() || self.is_single_path_mode();
            // One recursive call is analyzed, with its new arguments. A fork bomb forks again within that call.
            if is_repeated
                && self.scope.background_depth > background_depth + 1
                && !self.scope.in_existing_script
            {
                self.record_effect(Action::Execute, Target::ForkBomb, name);
            }
            if is_repeated {
                return None;
            }
        }
        self.call_stack.push((name, self.scope.background_depth));
        let result = callback(self);
        self.call_stack.pop();
        Some(result)
    }
}
