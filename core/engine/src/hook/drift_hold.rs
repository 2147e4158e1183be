//! With `hold` in the policy, tool calls are blocked until drift is approved.

use forestay_base::context::Context;
use forestay_base::diagnostic::Diagnostic;
use forestay_base::text::truncate_and_escape;
use forestay_base::world::World;
use forestay_hosts::{Event, PROBE_SESSION};
use forestay_policy::effective::EffectivePolicy;
use forestay_policy::verdict::{Decision, Finding, Level, Verdict};

use super::drift_banner::format_item_names;
use super::drift_session::load_drift_state;

/// Adds the hold as a finding, so that it is prompted, logged and overridden like any other. It scans at each call, so
/// changes within a session are detected.
pub fn apply_drift_hold(
    verdict: Verdict,
    policy: &EffectivePolicy,
    event: &Event,
    context: &Context,
    world: &dyn World,
) -> Verdict {
    if !policy.drift_hold.value || event.get_session_id() == Some(PROBE_SESSION) {
        return verdict;
    }
    let cause = match load_drift_state(event, None, context, world) {
        Err(error) => truncate_and_escape(&Diagnostic::from(error).to_string(), 600),
        Ok(review) if review.list_reportable_changes().next().is_none() => return verdict,
        Ok(review) => format_item_names(&review.list_reportable_changes().collect::<Vec<_>>()),
    };
    let policy_path =
        policy.drift_hold.origin.as_ref().map(|origin| origin.path.to_string()).unwrap_or_default();
    let mut findings = verdict.findings;
    findings.push(Finding {
        rule: "drift.hold".to_owned(),
        level: Level::Dangerous,
        decision: Decision::Ask,
        reason: format!(
            "The policy blocks tool calls while the agent's configuration differs from the approved baseline: {cause}."
        ),
        remedy: format!("Ask the user to review it with `forestay status` in their own terminal. The hold is set in {}.", truncate_and_escape(&policy_path, 300)),
        part: String::new(),
        span: None,
        location: None,
    });
    Verdict::from_findings(findings)
}
