//! The position and the flags of the code being analyzed, and every way to change them.

use forestay_base::span::Span;

use super::Analyzer;
use crate::effect::ExemptionSet;

pub struct ScriptFile<'a> {
    pub path: &'a str,
    pub name: &'a str,
    /// The lines of the file that precede `line_starts`.
    pub skipped_line_count: usize,
    pub line_starts: &'a [usize],
}

/// The text that span offsets refer to.
#[derive(Clone, Copy, Default)]
pub enum SpanSource<'a> {
    #[default]
    Request,
    Script(&'a ScriptFile<'a>),
    /// Text generated during analysis, as for `eval`. Its effects keep the span of the command that evaluated it.
    Derived,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum ExecutionTarget<'a> {
    #[default]
    Local,
    Remote,
    /// A new container, in which only mounted paths can be lost. Each mount is (container path, host path).
    Container(&'a [(&'a str, &'a str)]),
}

/// Flags that apply to the code being analyzed. `with_nested_scope` restores them on exit.
#[derive(Clone, Copy, Default)]
pub struct AnalysisScope<'a> {
    pub source: SpanSource<'a>,
    pub span: Option<Span>,
    pub script: Option<(&'a ScriptFile<'a>, usize)>,
    /// The code comes from a script that already exists on disk, so only proven effects are reported.
    pub in_existing_script: bool,
    pub execution_target: ExecutionTarget<'a>,
    /// The code is PowerShell or cmd: `\` separates path components, and the Windows environment variables are set.
    pub on_windows: bool,
    pub is_elevated: bool,
    /// The current working directory applies only if an earlier `cd` failed.
    pub after_failed_cd: bool,
    /// An argument was expanded from `${x:-default}`, so the environment may override it.
    pub uses_default_value: bool,
    /// Stdout goes to a pipe, a file or a variable, so the model does not see it.
    pub is_output_captured: bool,
    /// The number of enclosing background jobs.
    pub background_depth: usize,
    /// The first stage of the enclosing pipeline, while a later stage is analyzed.
    pub pipeline_head: Option<Span>,
    pub(super) exemptions: ExemptionSet,
}

/// A change that lasts until the enclosing [`Analyzer::with_nested_scope`] returns.
#[derive(Clone, Copy)]
pub enum ScopeChange<'a> {
    Source(SpanSource<'a>),
    InExistingScript(bool),
    ExecutionTarget(ExecutionTarget<'a>),
    OnWindows(bool),
    Elevated,
    AfterFailedCd,
    UsesDefaultValue(bool),
    OutputCaptured(bool),
    BackgroundDepth(usize),
}

impl<'a> Analyzer<'a> {
    pub fn get_scope(&self) -> &AnalysisScope<'a> {
        &self.scope
    }

    pub fn change_scope(&mut self, change: ScopeChange<'a>) {
        let scope = &mut self.scope;
        match change {
            ScopeChange::Source(source) => scope.source = source,
            ScopeChange::InExistingScript(value) => scope.in_existing_script = value,
            ScopeChange::ExecutionTarget(target) => scope.execution_target = target,
            ScopeChange::OnWindows(value) => scope.on_windows = value,
            ScopeChange::Elevated => scope.is_elevated = true,
            ScopeChange::AfterFailedCd => scope.after_failed_cd = true,
            ScopeChange::UsesDefaultValue(value) => scope.uses_default_value = value,
            ScopeChange::OutputCaptured(value) => scope.is_output_captured = value,
            ScopeChange::BackgroundDepth(depth) => scope.background_depth = depth,
        }
    }

    /// Calls `callback`, then restores the scope. Unlike [`Self::with_nested_scope`], it is not charged to the budget.
    pub fn with_restored_scope<T>(&mut self, callback: impl FnOnce(&mut Self) -> T) -> T {
        let saved_scope = self.scope;
        let result = callback(self);
        self.scope = saved_scope;
        result
    }

    /// Calls `callback` for the stages of a pipeline whose first stage is at `head`.
    pub fn with_pipeline<T>(
        &mut self,
        head: Span,
        is_background_job: bool,
        callback: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let AnalysisScope { source, pipeline_head, background_depth, .. } = self.scope;
        // An enclosing pipeline's head comes earlier, unless this pipeline is in a function defined before it.
        if matches!(source, SpanSource::Request) && pipeline_head.is_none_or(|outer| outer.end > head.start) {
            self.scope.pipeline_head = Some(head);
        }
        self.scope.background_depth += usize::from(is_background_job);
        let result = callback(self);
        (self.scope.pipeline_head, self.scope.background_depth) = (pipeline_head, background_depth);
        result
    }

    /// Moves the position to the start of `script`, which exists on disk.
    pub fn enter_script(&mut self, script: &'a ScriptFile<'a>) {
        self.scope.source = SpanSource::Script(script);
        self.scope.script = Some((script, 0));
        self.scope.in_existing_script = true;
    }

    pub fn set_span(&mut self, span: Span) {
        match self.scope.source {
            SpanSource::Request => (self.scope.span, self.scope.script) = (Some(span), None),
            SpanSource::Script(script) => self.scope.script = Some((script, span.start)),
            SpanSource::Derived => {}
        }
    }

    /// Sets the position to a zero-based line of a script whose text is not held in memory.
    pub fn set_line(&mut self, line_index: usize) {
        if let SpanSource::Script(script) = self.scope.source {
            self.scope.script =
                Some((self.arena.alloc(ScriptFile { skipped_line_count: line_index, ..*script }), 0));
        }
    }
}
