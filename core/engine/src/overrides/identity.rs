//! Determines whether a call is the one that was denied, and whether two events belong to one call.

use forestay_hosts::{CallRelation, Event};
use forestay_policy::verdict::Verdict;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

fn hash_json(value: &Value) -> String {
    hex::encode(Sha256::digest(value.to_string()))
}

/// Returns a hash that is stable when the agent repeats a call, even in another session. It includes the findings, so
/// that allowing `sh job.sh` does not allow later changes to `job.sh`.
pub fn hash_call(event: &Event, verdict: &Verdict) -> String {
    let findings: Vec<_> = verdict
        .iter_blocking_findings()
        .map(|finding| (&finding.rule, &finding.part, &finding.location))
        .collect();
    hash_json(&json!([event.host, event.cwd, event.normalize_call(), findings]))
}

/// Hashes `tool_use_id`. Some providers reuse ids, so the turn id is included.
fn hash_tool_use(event: &Event, tool_use_id: &str) -> String {
    let turn = event.get_string("generation_id").or_else(|| event.get_string("turn_id"));
    hash_json(&json!([event.get_session_id(), turn, tool_use_id]))[..16].to_owned()
}

/// Returns the tool use hash if more events for the same call can follow.
pub fn get_opening_tool_use_id(event: &Event) -> Option<String> {
    let has_later_events = event.host.get_spec().protocol.has_later_events(event);
    has_later_events
        .then(|| event.get_id_field("tool_use_id").map(|id| hash_tool_use(event, id)).unwrap_or_default())
}

/// Returns true if a token consumed by `consumed_call_hash` in `consumed_tool_use` also applies to `event`.
pub fn is_same_tool_use(
    event: &Event,
    call_hash: &str,
    (consumed_tool_use, consumed_call_hash): (&str, &str),
) -> bool {
    match event.host.get_spec().protocol.get_call_relation(event) {
        CallRelation::Unrelated => false,
        CallRelation::PartOf(parent_id) => hash_tool_use(event, parent_id) == consumed_tool_use,
        CallRelation::SameId(id) => {
            hash_tool_use(event, id) == consumed_tool_use && call_hash == consumed_call_hash
        }
        CallRelation::SameContent => call_hash == consumed_call_hash,
    }
}
