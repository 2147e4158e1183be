//! The guard's entry point: analyzes a tool request, and evaluates the rules on its effects.

use std::panic::{AssertUnwindSafe, catch_unwind};

use forestay_analyzer::analyze_request;
use forestay_analyzer::effect::Target;
use forestay_analyzer::path_classes::AnalysisContext;
use forestay_base::request::ToolRequest;

use crate::effective::EffectivePolicy;
use crate::evaluate::{build_unchecked_verdict, evaluate_rules};
use crate::model_review;
use crate::verdict::{Decision, Verdict};

/// Returns the verdict on `request`. It never runs the model review.
pub fn check_request(
    request: &ToolRequest<'_>,
    context: &AnalysisContext<'_>,
    policy: &EffectivePolicy,
) -> Verdict {
    check_with_review(request, context, policy, None)
}

/// Like [`check_request`], for a call that is about to run: the policy's model review may tighten the verdict.
pub fn check_pending_request(
    request: &ToolRequest<'_>,
    context: &AnalysisContext<'_>,
    policy: &EffectivePolicy,
) -> Verdict {
    check_with_review(
        request,
        context,
        policy,
        policy.model_review.value.as_ref().filter(|_| forestay_base::IS_FULL_BUILD),
    )
}

fn check_with_review(
    request: &ToolRequest<'_>,
    context: &AnalysisContext<'_>,
    policy: &EffectivePolicy,
    review_settings: Option<&model_review::ModelReviewSettings>,
) -> Verdict {
    let compute_verdict = || {
        let effects = analyze_request(request, context, policy.has_custom_rules());
        let mut verdict = evaluate_rules(request, &effects, policy);
        let is_unresolved = || {
            effects
                .iter()
                .any(|effect| matches!(effect.target, Target::Unresolved | Target::Unseen | Target::Opaque))
        };
        if let Some(settings) =
            review_settings.filter(|_| verdict.decision != Decision::Deny && is_unresolved())
        {
            verdict.findings.extend(model_review::review_command(settings, request.get_subject(), context));
            verdict = Verdict::from_findings(verdict.findings);
        }
        verdict
    };
    catch_unwind(AssertUnwindSafe(compute_verdict))
        .unwrap_or_else(|_| build_unchecked_verdict("an internal error stopped the check"))
}
