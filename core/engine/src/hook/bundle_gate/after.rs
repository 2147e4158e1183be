//! Reports to the agent the failure of a bundle that a call wrote, read or named.

use std::collections::{BTreeMap, BTreeSet};

use forestay_analyzer::effect::EffectSummary;
use forestay_analyzer::mcp;
use forestay_analyzer::path_classes::AnalysisContext;
use forestay_base::context::Context;
use forestay_base::lossy_json::parse_json;
use forestay_base::outcome::Outcome;
use forestay_base::path::AbsPath;
use forestay_base::request::ToolRequest;
use forestay_base::world::World;
use forestay_evidence::bundle::mentions::{BundleNameMatcher, has_wildcard};
use forestay_evidence::bundle::references::BundleReferences;
use forestay_evidence::bundle::usage::BundleUsage;
use forestay_hosts::{Event, HookResponse};
use forestay_policy::effective::EffectivePolicy;
use serde_json::Value;

use super::{BundleFailure, BundleGate, FAILURE_REMEDY, format_failures};
use crate::hook;
use crate::hook::bundle_state::{
    BundleSessionState, BundleStateEntry, {self as notes},
};

/// A bundle that changed at most this long before a call began is still attributed to the call.
const CHANGE_TIME_MARGIN_SECONDS: u64 = 60;

pub fn handle_post_tool(event: &Event, context: &Context, world: &dyn World) -> Outcome {
    let policy = hook::load_policy(event, context, world);
    let gate = BundleGate::new(&policy, &event.cwd, context, world);
    let names = BundleNameMatcher::new(&gate.settings);
    // Cursor sends a tool's output as JSON inside a string.
    let decoded = event.get_string("tool_output").and_then(|json| parse_json::<Value>(json.as_bytes()).ok());
    let keys = ["tool_input", "tool_response", "error", "error_message"];
    let values = keys.iter().filter_map(|key| event.payload.get(*key));
    let strings =
        values.chain(decoded.as_ref().or(event.payload.get("tool_output"))).flat_map(mcp::collect_strings);
    let texts: Vec<_> = strings.map(|(_, text)| text).filter(|text| names.has_name_fragment(text)).collect();
    let request = event.to_tool_request().ok().flatten();
    let has_wildcard = matches!(&request, Some(ToolRequest::Command { text, .. }) if text.contains('*'));
    if (texts.is_empty() && !has_wildcard) || event.get_string("failure_type") == Some("permission_denied") {
        return HookResponse::Pass.to_outcome(event);
    }

    let mut references = BundleReferences::new(&names, &context.home, world);
    if let Some(request) = &request {
        references.add_effects(
            &collect_effects_from_initial_cwd(request, event, &policy, context, world),
            &event.cwd,
        );
    }
    let input = event.payload.get("tool_input").unwrap_or(&Value::Null);
    let search_path = input["path"].as_str().or(input["file_path"].as_str()).map(|path| event.cwd.join(path));
    let fallback_directories: Vec<_> =
        search_path.iter().chain([&event.cwd]).chain(&event.workspaces).collect();
    if !texts.is_empty() {
        references.add_texts(&texts, &fallback_directories);
    }
    report_bundle_failures(&references.bundles, &gate, event)
}

fn report_bundle_failures(
    bundles: &BTreeMap<AbsPath, BundleUsage>,
    gate: &BundleGate,
    event: &Event,
) -> Outcome {
    let BundleGate { context, world, .. } = *gate;
    let mut failures = gate.find_failures(bundles.keys().cloned(), |_| true);

    let duration_ms = ["duration_ms", "duration"]
        .iter()
        .find_map(|key| event.payload.get(*key)?.as_f64())
        .unwrap_or_default();
    let start_seconds =
        (context.now_ms.saturating_sub(duration_ms as u64) / 1000).saturating_sub(CHANGE_TIME_MARGIN_SECONDS);
    let session_state = if failures.is_empty() {
        BundleSessionState::default()
    } else {
        notes::read_state(event, context, world)
    };
    let was_overridden =
        event.get_string("tool_use_id").is_some_and(|id| session_state.overridden.contains(id));
    failures.retain(|failure| {
        bundles[&failure.path] >= BundleUsage::Written
            || !session_state.reported.contains(&failure.compute_fingerprint())
    });
    let is_attributed_to_call = |failure: &BundleFailure| match bundles[&failure.path] {
        BundleUsage::Mentioned => false,
        BundleUsage::PossiblyCreated => failure.stat.changed >= start_seconds,
        BundleUsage::Written => true,
        BundleUsage::Consumed => !was_overridden,
    };
    failures.sort_by_key(|failure| !is_attributed_to_call(failure));
    let response = match failures.first() {
        None => HookResponse::Pass,
        Some(first) if is_attributed_to_call(first) => HookResponse::Block(format!(
            "Forestay: a verdict bundle from this call does not pass.\n{}\n{FAILURE_REMEDY}",
            format_failures(&failures)
        )),
        Some(_) => {
            let text = format!(
                "Forestay: a verdict bundle named here does not pass.\n{}\n{FAILURE_REMEDY}",
                format_failures(&failures)
            );
            HookResponse::Notify { user_message: None, model_message: Some(text) }
        }
    };
    // The scan at the stop event finds the bundles inside the workspace.
    let is_outside_workspace = |path: &AbsPath| {
        !has_wildcard(path.as_str()) && !path.is_within(event.workspaces.first().unwrap_or(&event.cwd))
    };
    let expected = bundles
        .iter()
        .filter(|(path, usage)| **usage != BundleUsage::Mentioned && is_outside_workspace(path));
    let expected = expected.map(|(path, _)| BundleStateEntry::Expected(path.clone()));
    let new_entries = failures
        .iter()
        .map(|failure| BundleStateEntry::Reported(failure.compute_fingerprint()))
        .chain(expected);
    Outcome {
        writes: notes::append_entries(new_entries, event, context, world).into_iter().collect(),
        ..response.to_outcome(event)
    }
}

/// If the host reports the final working directory of a call, the initial one is inferred as a directory from which
/// all the call's `cd` targets exist.
fn collect_effects_from_initial_cwd(
    request: &ToolRequest,
    event: &Event,
    policy: &EffectivePolicy,
    context: &Context,
    world: &dyn World,
) -> Vec<EffectSummary> {
    let collect_effects_from = |initial_cwd: &AbsPath| {
        forestay_analyzer::collect_all_effects(
            request,
            &AnalysisContext::new(context, initial_cwd, &event.workspaces, &policy.paths, world),
        )
    };
    let directories_exist = |effects: &Vec<EffectSummary>| {
        let directories: BTreeSet<_> =
            effects.iter().filter_map(|effect| effect.directory.as_ref()).collect();
        directories.into_iter().all(|directory| world.stat(directory).is_ok())
    };
    let effects = collect_effects_from(&event.cwd);
    if !event.host.get_spec().capabilities.reports_final_cwd || directories_exist(&effects) {
        return effects;
    }
    let candidate_directories =
        event.cwd.iter_ancestors().skip(1).take(4).chain(event.workspaces.iter().cloned());
    candidate_directories
        .map(|initial_cwd| collect_effects_from(&initial_cwd))
        .find(directories_exist)
        .unwrap_or(effects)
}
