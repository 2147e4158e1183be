//! A user-supplied Python or JavaScript check: its input, and how its result affects the verdict.

use std::borrow::Cow;

use forestay_analyzer::effect::EffectSummary;
use forestay_analyzer::mask::mask_secrets;
use forestay_base::context::Context;
use forestay_base::path::AbsPath;
use forestay_base::request::{Shell, ToolRequest};
use forestay_base::text::truncate_and_escape;
use forestay_base::world::World;
use forestay_hosts::{Event, HookStage, Host};
use forestay_policy::evaluate::sanitize_excerpt;
use forestay_policy::verdict::{Decision, Finding, Level, Verdict};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Debug, Clone, Copy, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum CallKind {
    Command,
    Read,
    Search,
    Write,
    Delete,
    Patch,
    Tool,
    Typed,
}

/// A tool call that has not run yet. Nothing in it is masked.
#[derive(Debug, Serialize, JsonSchema)]
pub struct ToolCall {
    pub host: Host,
    pub kind: CallKind,
    /// The command, the path, the patch or the tool's name.
    pub subject: String,
    /// Set for a command.
    pub shell: Option<Shell>,
    pub cwd: AbsPath,
    /// The host's complete event, as JSON text.
    pub payload: String,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Question {
    pub call: ToolCall,
    pub effects: Vec<EffectSummary>,
}

/// The result of a custom check. It can tighten the verdict, but never loosen it.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a decision and a reason")]
#[schemars(rename = "Opinion")]
pub struct CustomCheckVerdict {
    pub decision: Decision,
    /// What would be lost.
    pub reason: String,
    /// A safer alternative.
    pub remedy: Option<String>,
    /// The rule name in responses and the log, after `check.`. Defaults to `own`.
    pub rule: Option<String>,
}

impl CustomCheckVerdict {
    /// Returns a deny for a check that failed to load, threw, or returned an invalid result.
    pub fn from_failure(cause: &str) -> Self {
        Self {
            decision: Decision::Deny,
            reason: format!("The custom check failed, so every call is denied: {cause}"),
            remedy: Some("Ask the user to fix that check.".into()),
            rule: Some("failed".into()),
        }
    }
}

/// Returns `None` unless `input` is a valid pre-tool event. The hook itself denies an invalid payload.
pub fn build_check_input(host: Host, input: &[u8], context: &Context, world: &dyn World) -> Option<Question> {
    let event =
        Event::parse(host, input, context).ok().filter(|event| event.stage == HookStage::BeforeTool)?;
    let call = event.to_tool_request().ok()?.unwrap_or_else(|| to_generic_tool_request(&event));
    let policy = super::load_policy(&event, context, world);
    let effects = forestay_analyzer::collect_all_effects(
        &call,
        &super::before_tool::build_analysis_context(&event, context, &policy, world),
    );
    let (kind, shell) = match call {
        ToolRequest::Command { shell, .. } => (CallKind::Command, Some(shell)),
        ToolRequest::Read { .. } => (CallKind::Read, None),
        ToolRequest::Search { .. } => (CallKind::Search, None),
        ToolRequest::Write { .. } => (CallKind::Write, None),
        ToolRequest::Delete { .. } => (CallKind::Delete, None),
        ToolRequest::Patch { .. } => (CallKind::Patch, None),
        ToolRequest::Tool { .. } => (CallKind::Tool, None),
        ToolRequest::StdinWrite { .. } => (CallKind::Typed, None),
    };
    let subject = call.get_subject().to_owned();
    let Event { host, cwd, payload, .. } = event;
    let payload = Value::Object(payload).to_string();
    Some(Question { call: ToolCall { host, kind, subject, shell, cwd, payload }, effects })
}

/// A custom check also receives the tools that the guard ignores.
pub(super) fn to_generic_tool_request(event: &Event) -> ToolRequest<'_> {
    ToolRequest::Tool {
        name: event.get_string("tool_name").unwrap_or_default().into(),
        input: Cow::Owned(Value::Null),
    }
}

pub(super) fn apply_custom_result(
    verdict: Verdict,
    opinion: Option<&CustomCheckVerdict>,
    call: &ToolRequest<'_>,
) -> Verdict {
    let Some(opinion) = opinion.filter(|opinion| opinion.decision != Decision::Allow) else { return verdict };
    let sanitize = |text: &str| truncate_and_escape(&mask_secrets(text), 1000);
    let mut findings = verdict.findings;
    findings.push(Finding {
        rule: format!(
            "check.{}",
            truncate_and_escape(&mask_secrets(opinion.rule.as_deref().unwrap_or("own")), 100)
        ),
        level: if opinion.decision == Decision::Deny { Level::Critical } else { Level::Dangerous },
        decision: opinion.decision,
        reason: sanitize(&opinion.reason),
        remedy: sanitize(opinion.remedy.as_deref().unwrap_or_default()),
        // A patch contains file content, which is never logged.
        part: if matches!(call, ToolRequest::Patch { .. }) {
            String::new()
        } else {
            sanitize_excerpt(call.get_subject())
        },
        span: None,
        location: None,
    });
    Verdict::from_findings(findings)
}
