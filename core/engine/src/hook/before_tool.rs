//! Evaluates a tool call before it runs.

use forestay_analyzer::path_classes::AnalysisContext;
use forestay_base::context::Context;
use forestay_base::outcome::Outcome;
use forestay_base::request::ToolRequest;
use forestay_base::world::World;
use forestay_hosts::{Event, HookResponse};
use forestay_policy::check::{check_pending_request, check_request};
use forestay_policy::effective::EffectivePolicy;
use forestay_policy::verdict::{Decision, Finding, Verdict};
use serde_json::Value;

use super::custom_check::{self, CustomCheckVerdict};
use crate::overrides::{self, BlockedCall};

/// The number of findings printed in one response.
const MAX_DISPLAYED_FINDINGS: usize = 3;

pub fn handle_pre_tool(
    event: &Event,
    custom_result: Option<&CustomCheckVerdict>,
    context: &Context,
    world: &dyn World,
) -> Outcome {
    let request = match event.to_tool_request() {
        Ok(Some(request)) => request,
        Ok(None) if custom_result.is_some() => custom_check::to_generic_tool_request(event),
        Ok(None) => return HookResponse::Pass.to_outcome(event),
        Err(error) => return super::handle_failed_event(event, &error.to_string(), context, world),
    };
    let policy = super::load_policy(event, context, world);
    let analysis_context = build_analysis_context(event, context, &policy, world);
    let check = if event.stage == forestay_hosts::HookStage::BeforeTool {
        check_pending_request
    } else {
        check_request
    };
    let verdict = super::bundle_gate::check_bundle_reads(
        &request,
        check(&request, &analysis_context, &policy),
        &analysis_context,
        &policy,
        context,
        world,
    );
    let verdict = super::drift_hold::apply_drift_hold(verdict, &policy, event, context, world);
    let verdict = custom_check::apply_custom_result(verdict, custom_result, &request);
    let headline = match verdict.decision {
        Decision::Allow => return HookResponse::Pass.to_outcome(event),
        Decision::Ask if event.can_ask() => "Forestay requires approval.",
        Decision::Ask if prompts_at_later_event(event, context, world) => {
            return HookResponse::Pass.to_outcome(event);
        }
        Decision::Ask => "Forestay blocked this call: it requires user approval.",
        Decision::Deny => "Forestay denied this call.",
    };
    let blocked_call = BlockedCall {
        event,
        verdict: &verdict,
        call: &describe_request(&request),
        reason: format_block_message(headline, &verdict),
    };
    super::bundle_gate::record_bundle_override(
        overrides::apply_overrides(&blocked_call, context, world),
        &blocked_call,
        context,
        world,
    )
}

/// Describes `request` for the log. For a patch, only the file header lines are included.
fn describe_request(request: &ToolRequest<'_>) -> String {
    let subject = request.get_subject();
    match request {
        ToolRequest::Read { .. } => format!("read {subject}"),
        ToolRequest::Search { .. } => format!("search {subject}"),
        ToolRequest::Write { .. } => format!("write {subject}"),
        ToolRequest::Delete { .. } => format!("delete {subject}"),
        ToolRequest::Patch { text } => {
            let headers =
                text.lines().filter_map(|line| line.strip_prefix("*** ")).filter(|line| line.contains(": "));
            headers.collect::<Vec<_>>().join(", ")
        }
        _ => subject.to_owned(),
    }
}

pub fn build_analysis_context<'a>(
    event: &'a Event,
    context: &'a Context,
    policy: &'a EffectivePolicy,
    world: &'a dyn World,
) -> AnalysisContext<'a> {
    let mut analysis_context =
        AnalysisContext::new(context, &event.cwd, &event.workspaces, &policy.paths, world);
    analysis_context.host_hides_stdin = event.may_hide_stdin();
    if event.stage == forestay_hosts::HookStage::BeforeTool
        && let Ok(Some(request)) = event.to_tool_request()
    {
        analysis_context.implied_commands =
            super::implied_commands::list_implied_commands(&request, event, context, world);
    }
    analysis_context
}

/// Returns true if the host can prompt at a later event for the same call, and Forestay is registered for that event.
fn prompts_at_later_event(event: &Event, context: &Context, world: &dyn World) -> bool {
    let spec = event.host.get_spec();
    let is_registered = |event_name: &str| {
        let bytes =
            world.read_file(&spec.get_config_directory(context).join(spec.hooks_file), 1 << 20).ok()?;
        let settings: Value = forestay_hosts::settings_file::parse_jsonc(&bytes).ok()?;
        Some(settings["hooks"].get(event_name)?.to_string().contains("forestay"))
    };
    event.is_recognized && spec.protocol.get_later_prompt_event(event).and_then(is_registered) == Some(true)
}

/// The first finding is on the headline's line, because Claude Code shows the user only the first line of a denial.
fn format_block_message(headline: &str, verdict: &Verdict) -> String {
    let mut lines: Vec<_> =
        verdict.iter_blocking_findings().take(MAX_DISPLAYED_FINDINGS).map(format_finding).collect();
    let omitted_count = verdict.iter_blocking_findings().count().saturating_sub(MAX_DISPLAYED_FINDINGS);
    lines.extend((omitted_count > 0).then(|| format!("And {omitted_count} more.")));
    format!("{headline} {}", lines.join("\n"))
}

fn format_finding(finding: &Finding) -> String {
    let mut text = format!("[{}]", finding.rule);
    text.extend((!finding.part.is_empty()).then(|| format!(" `{}`", finding.part)));
    text.extend(finding.location.as_ref().map(|location| format!(", at {location}")));
    text += &format!(": {}", finding.reason.trim_end());
    text.extend((!finding.remedy.is_empty()).then(|| format!("\nSafer: {}", finding.remedy)));
    text
}
