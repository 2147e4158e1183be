//! Matches the rules against effects, and builds the verdict.

use forestay_analyzer::AbstractValue;
use forestay_analyzer::effect::{Action, Effect, EffectSummary, Resource, Target};
use forestay_analyzer::mask::mask_secrets;
use forestay_base::request::ToolRequest;
use forestay_base::text::truncate_and_escape;

use crate::effective::EffectivePolicy;
use crate::rules::Rule;
use crate::verdict::{Decision, Finding, Level, Verdict};

/// Further findings of the same rule would be redundant.
const MAX_FINDINGS_PER_RULE: usize = 5;

/// Masks, escapes and truncates `text`. Truncation comes last, so that it cannot remove the context that identifies a
/// secret.
pub fn sanitize_excerpt(text: &str) -> String {
    truncate_and_escape(&mask_secrets(&text[..text.floor_char_boundary(4096)]), 200)
}

fn build_finding(
    rule: &Rule,
    effect: &EffectSummary,
    request: &ToolRequest<'_>,
    policy: &EffectivePolicy,
) -> Finding {
    // An effect that occurs only if a `cd` fails is capped at `Dangerous`: ask, not deny.
    let level = if effect.after_failed_cd && !rule.is_self_protection() {
        rule.level.min(Level::Dangerous)
    } else {
        rule.level
    };
    let reason = rule.reason.replace("{}", &sanitize_excerpt(&effect.subject));
    let part = match request {
        ToolRequest::Patch { .. } => &effect.subject,
        _ => effect
            .span
            .and_then(|span| request.get_subject().get(span.start..span.end))
            .unwrap_or(request.get_subject()),
    };
    Finding {
        rule: truncate_and_escape(&rule.id, 100),
        level,
        decision: policy.resolve_decision(&rule.id, level).value,
        reason: truncate_and_escape(
            if effect.after_failed_cd { format!("If the `cd` before it fails: {reason}") } else { reason }
                .as_str(),
            1000,
        ),
        remedy: truncate_and_escape(&rule.remedy, 1000),
        part: sanitize_excerpt(part),
        span: effect.span,
        location: effect.location.as_deref().map(sanitize_excerpt),
    }
}

pub fn evaluate_rules(request: &ToolRequest<'_>, effects: &[Effect], policy: &EffectivePolicy) -> Verdict {
    let effects: Vec<_> = effects.iter().map(EffectSummary::from).collect();
    let mut findings: Vec<_> = policy.errors.iter().map(build_policy_error_finding).collect();
    for rule in policy.iter_rules().filter(|_| !effects.is_empty()) {
        let mut matcher = rule.when.to_matcher();
        let matching_effects: Vec<_> = effects
            .iter()
            .filter(|effect| matcher.matches_effect(effect, policy.base_directories.as_ref()))
            .collect();
        let reported_effects = select_reported_effects(&matching_effects);
        findings
            .extend(reported_effects.into_iter().map(|effect| build_finding(rule, effect, request, policy)));
        findings.extend(matcher.get_regex_error().map(|error| {
            build_policy_error_finding(&format!("the regex of the rule {} is invalid: {error}", rule.id))
        }));
    }
    Verdict::from_findings(findings)
}

/// Returns up to `MAX_FINDINGS_PER_RULE` distinct effects. Those that need a failed `cd` come last.
fn select_reported_effects<'e>(effects: &[&'e EffectSummary]) -> Vec<&'e EffectSummary> {
    let get_key =
        |effect: &'e EffectSummary| (effect.span.map(|span| span.start), &effect.location, &effect.subject);
    let mut selected: Vec<&EffectSummary> = Vec::new();
    for after_failed_cd in [false, true] {
        for &effect in effects.iter().filter(|effect| effect.after_failed_cd == after_failed_cd) {
            if selected.len() < MAX_FINDINGS_PER_RULE
                && selected.iter().all(|other| get_key(other) != get_key(effect))
            {
                selected.push(effect);
            }
        }
    }
    selected
}

/// Returns the verdict for a call that could not be analyzed because of `cause`.
pub fn build_unchecked_verdict(cause: &str) -> Verdict {
    let effect = Effect::new(
        Action::Execute,
        Target::Unchecked,
        Resource::Description(AbstractValue::from_literal(cause)),
    );
    evaluate_rules(&ToolRequest::Read { path: "" }, &[effect], &EffectivePolicy::default())
}

fn build_policy_error_finding(error: &impl ToString) -> Finding {
    Finding {
        rule: "policy.broken".into(),
        level: Level::Critical,
        decision: Decision::Deny,
        reason: format!(
            "The policy cannot be used, so every call is denied: {}",
            truncate_and_escape(&mask_secrets(&error.to_string()), 600)
        ),
        remedy: "Ask the user to fix or delete that file. `forestay rules --test` checks it.".into(),
        part: String::new(),
        span: None,
        location: None,
    }
}
