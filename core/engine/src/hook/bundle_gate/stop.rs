//! Scans for new bundles when the agent stops.

use std::collections::BTreeSet;

use forestay_base::context::Context;
use forestay_base::outcome::Outcome;
use forestay_base::text::truncate_and_escape;
use forestay_base::world::{Stat, World};
use forestay_hosts::{Event, HookResponse};
use serde_json::Value;

use super::{BundleFailure, BundleGate, FAILURE_REMEDY, format_failures};
use crate::hook;
use crate::hook::bundle_state::{
    BundleStateEntry, {self as notes},
};

/// The maximum number of files and directories that the scan visits.
const MAX_SCANNED_ENTRIES: usize = 200_000;

/// Verifies the bundles that appeared during the session and that no call named, such as those of a background command.
pub fn handle_stop(event: &Event, context: &Context, world: &dyn World) -> Outcome {
    let policy = hook::load_policy(event, context, world);
    let (gate, session_state) =
        (BundleGate::new(&policy, &event.cwd, context, world), notes::read_state(event, context, world));
    let initial_directory = event.get_implicit_workspace(context).filter(|start| event.cwd.is_within(start));
    let directories: BTreeSet<_> =
        event.workspaces.iter().chain([&event.cwd]).chain(initial_directory).collect();
    let (mut paths, mut incomplete_directory) = (session_state.expected, None);
    for directory in directories.iter().filter(|directory| {
        !directories.iter().any(|other| other != *directory && directory.is_within(other))
    }) {
        let (found, is_complete) = gate.create_checker().find_bundles(directory, MAX_SCANNED_ENTRIES);
        paths.extend(found);
        incomplete_directory = incomplete_directory.or((!is_complete).then_some(directory));
    }
    let is_new = |stat: &Stat| session_state.started.is_none_or(|started| stat.changed >= started);
    let mut failures = gate.find_failures(paths, is_new);
    failures.retain(|failure| !session_state.reported.contains(&failure.compute_fingerprint()));

    let incomplete_directory =
        incomplete_directory.filter(|directory| !session_state.reported.contains(directory.as_str()));
    let text = format!(
        "Forestay: a verdict bundle made in this session does not pass.\n{}",
        format_failures(&failures)
    );
    // Blocking the stop a second time could loop forever.
    let was_blocked = event.payload.get("stop_hook_active") == Some(&Value::Bool(true))
        || event.payload.get("loop_count").and_then(Value::as_u64).is_some_and(|count| count > 0);
    let was_interrupted = event.get_string("status").is_some_and(|status| status != "completed");
    let notify_user = |text| {
        if event.host.get_spec().capabilities.accepts_user_message_after_start {
            HookResponse::Notify { user_message: Some(text), model_message: None }
        } else {
            HookResponse::Pass
        }
    };
    let (response, reported) = match incomplete_directory {
        _ if !failures.is_empty() && (was_blocked || was_interrupted) => (notify_user(text), Vec::new()),
        _ if !failures.is_empty() => (
            HookResponse::Block(format!("{text}\n{FAILURE_REMEDY}")),
            failures.iter().map(BundleFailure::compute_fingerprint).collect(),
        ),
        Some(directory) => {
            let text = format!(
                "Forestay could not search all of {} for new verdict bundles.",
                truncate_and_escape(&directory.to_string(), 200)
            );
            (notify_user(text), vec![directory.as_str().to_owned()])
        }
        None => (HookResponse::Pass, Vec::new()),
    };
    Outcome {
        writes: notes::append_entries(
            reported.into_iter().map(BundleStateEntry::Reported),
            event,
            context,
            world,
        )
        .into_iter()
        .collect(),
        ..response.to_outcome(event)
    }
}
