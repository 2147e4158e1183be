//! Denies a call that would read a failing bundle.

use forestay_analyzer::mcp;
use forestay_analyzer::path_classes::AnalysisContext;
use forestay_base::context::Context;
use forestay_base::outcome::Outcome;
use forestay_base::request::ToolRequest;
use forestay_base::world::World;
use forestay_evidence::bundle::mentions::BundleNameMatcher;
use forestay_evidence::bundle::references::BundleReferences;
use forestay_evidence::bundle::usage::BundleUsage;
use forestay_hosts::HookResponse;
use forestay_policy::effective::EffectivePolicy;
use forestay_policy::verdict::{Decision, Finding, Level, Verdict};

use super::{BundleGate, FAILURE_REMEDY, format_failures};
use crate::hook::bundle_state::{
    BundleStateEntry, {self as notes},
};
use crate::overrides::BlockedCall;

const RULE_ID: &str = "bundle.failed";

/// Adds a deny finding to `verdict` if `request` reads a failing bundle.
pub fn check_bundle_reads(
    request: &ToolRequest,
    verdict: Verdict,
    analysis_context: &AnalysisContext,
    policy: &EffectivePolicy,
    context: &Context,
    world: &dyn World,
) -> Verdict {
    let gate = BundleGate::new(policy, analysis_context.cwd, context, world);
    let names = BundleNameMatcher::new(&gate.settings);
    let is_hinted = match request {
        ToolRequest::Tool { input, .. } => {
            mcp::collect_strings(input).iter().any(|(_, text)| names.has_name_fragment(text))
        }
        _ => names.has_name_fragment(request.get_subject()),
    };
    if !is_hinted || verdict.decision == Decision::Deny {
        return verdict;
    }
    let mut references = BundleReferences::new(&names, &context.home, world);
    references.add_effects(
        &forestay_analyzer::collect_all_effects(request, analysis_context),
        analysis_context.cwd,
    );
    let relied_on = references
        .bundles
        .into_iter()
        .filter(|(_, usage)| *usage == BundleUsage::Consumed)
        .map(|(path, _)| path);
    let failures = gate.find_failures(relied_on, |_| true);
    if failures.is_empty() {
        return verdict;
    }
    let finding = Finding {
        rule: RULE_ID.into(),
        level: Level::Dangerous,
        decision: Decision::Deny,
        reason: format!(
            "This call reads a verdict bundle that does not pass.\n{}\n",
            format_failures(&failures)
        ),
        remedy: format!(
            "{FAILURE_REMEDY} You may delete, move or overwrite it; if this call is to rebuild it, delete it first."
        ),
        part: String::new(),
        span: None,
        location: None,
    };
    Verdict::from_findings(verdict.findings.into_iter().chain([finding]).collect())
}

/// Records a bundle read that the user allowed, so that the post-tool hook does not block its output.
pub fn record_bundle_override(
    mut outcome: Outcome,
    blocked_call: &BlockedCall,
    context: &Context,
    world: &dyn World,
) -> Outcome {
    let has_bundle_finding = blocked_call.verdict.findings.iter().any(|finding| finding.rule == RULE_ID);
    if has_bundle_finding && outcome.stdout == HookResponse::Pass.to_outcome(blocked_call.event).stdout {
        let override_entry =
            blocked_call.event.get_string("tool_use_id").map(|id| BundleStateEntry::Overridden(id.into()));
        outcome.writes.extend(notes::append_entries(override_entry, blocked_call.event, context, world));
    }
    outcome
}
