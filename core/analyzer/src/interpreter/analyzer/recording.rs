//! Appends effects. Nothing removes or edits one before [`Analyzer::finish_analysis`].

use forestay_base::path::AbsPath;
use forestay_base::span::Span;

use super::Analyzer;
use crate::effect::{
    Action, Effect, Exemption, Provenance, Resource, ScriptLocation, Target, apply_exemptions,
};
use crate::limits::STEP_COST;
use crate::value::{AbstractText, AbstractValue};

impl Analyzer<'_> {
    /// Calls `callback`, and attaches `exemption` to the effects that it records if `is_enabled`.
    pub fn with_exemption<T>(
        &mut self,
        exemption: Exemption,
        is_enabled: bool,
        callback: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let outer_exemptions = self.scope.exemptions;
        self.scope.exemptions = outer_exemptions.with_exemption(exemption, is_enabled);
        let result = callback(self);
        self.scope.exemptions = outer_exemptions;
        result
    }

    /// Returns the effects recorded so far, before exemptions.
    pub fn get_effects(&self) -> &[Effect] {
        &self.effects
    }

    /// Removes the recorded effects from the analyzer, and returns those that are not exempt.
    pub fn finish_analysis(&mut self) -> Vec<Effect> {
        apply_exemptions(std::mem::take(&mut self.effects))
    }

    /// Returns false for a harmless target, unless all effects were requested.
    pub fn should_record(&self, target: Target) -> bool {
        self.record_all_effects || !matches!(target, Target::Ordinary | Target::Disposable)
    }

    /// Records an effect on something that has no path. `description` may be empty.
    pub fn record_effect(&mut self, action: Action, target: Target, description: &str) {
        let resource = match description {
            "" => Resource::Unknown,
            _ => Resource::Description(AbstractValue::from_encoded(description)),
        };
        self.record_resource_effect(action, target, resource);
    }

    pub fn record_path_effect(&mut self, action: Action, target: Target, path: &AbsPath) {
        if self.should_record(target) {
            self.record_resource_effect(action, target, Resource::from_encoded_path(path));
        }
    }

    pub fn record_resource_effect(&mut self, action: Action, target: Target, resource: Resource) {
        self.append_effect(self.create_effect(action, target, resource));
    }

    /// Returns an effect with the provenance and the exemptions of the current position.
    pub fn create_effect(&self, action: Action, target: Target, resource: Resource) -> Effect {
        let scope = &self.scope;
        let location = scope.script.map(|(script, offset)| ScriptLocation {
            file_name: script.name.to_display_string(),
            line: script.skipped_line_count + script.line_starts.partition_point(|&start| start <= offset),
        });
        // In `curl … | sh`, the finding covers the download too.
        let runs_piped_code =
            action == Action::Execute && matches!(target, Target::Fetched | Target::Decoded);
        let span = scope.span.map(|span| match scope.pipeline_head {
            Some(head) if runs_piped_code && span.start >= head.end => Span { start: head.start, ..span },
            _ => span,
        });
        let is_in_test_script = || {
            let mut file_names = self.call_stack.iter().filter_map(|(name, _)| name.rsplit('/').next());
            scope.in_existing_script && file_names.any(|name| name.contains("test") || name.contains("e2e"))
        };
        let exemptions = scope
            .exemptions
            .with_exemption(
                Exemption::VisibleStdin,
                !self.context.host_hides_stdin || scope.in_existing_script,
            )
            .with_exemption(Exemption::TestTeardown, target == Target::ContainerData && is_in_test_script());
        let provenance = Provenance {
            span,
            location,
            in_existing_script: scope.in_existing_script,
            after_failed_cd: false,
        };
        Effect { provenance, exemptions, ..Effect::new(action, target, resource) }
    }

    pub fn append_effect(&mut self, effect: Effect) {
        if self.should_record(effect.target) {
            self.remaining_budget = self
                .remaining_budget
                .saturating_sub(effect.resource.count_bytes() + 2 * STEP_COST)
                .max(self.remaining_budget.min(1));
            self.effects.push(effect);
        }
    }
}
