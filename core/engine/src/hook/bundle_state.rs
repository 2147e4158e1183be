//! The bundle gate's per-session state, stored as JSON Lines.

use std::collections::BTreeSet;

use forestay_base::context::Context;
use forestay_base::digest::compute_sha256_hex;
use forestay_base::outcome::Write;
use forestay_base::path::AbsPath;
use forestay_base::world::{FileOperation, World};
use forestay_hosts::Event;
use serde::{Deserialize, Serialize};

const MAX_FILE_BYTES: u64 = 16 << 20;
/// Once this many session files exist, those idle for a week are deleted.
const PRUNE_THRESHOLD: usize = 200;
const WEEK_SECONDS: u64 = 7 * 24 * 3600;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum BundleStateEntry {
    /// Unix seconds.
    Started(u64),
    /// The fingerprint of a failure that was reported to the agent.
    #[serde(rename = "told")]
    Reported(String),
    /// A bundle that a call was expected to write but had not yet written, as when it runs in the background.
    Expected(AbsPath),
    /// The id of a call that the user allowed to read a failing bundle.
    #[serde(rename = "lifted")]
    Overridden(String),
}

#[derive(Default)]
pub struct BundleSessionState {
    pub started: Option<u64>,
    pub reported: BTreeSet<String>,
    pub expected: BTreeSet<AbsPath>,
    pub overridden: BTreeSet<String>,
}

fn get_sessions_directory(context: &Context) -> AbsPath {
    context.get_state_directory().join("bundle-sessions/v1")
}

fn get_session_path(event: &Event, context: &Context) -> Option<AbsPath> {
    let session = event.get_session_id().filter(|session| *session != forestay_hosts::PROBE_SESSION)?;
    Some(get_sessions_directory(context).join(&compute_sha256_hex(session)[..32]))
}

/// Lost state only causes additional checks and repeated reports.
pub fn read_state(event: &Event, context: &Context, world: &dyn World) -> BundleSessionState {
    let bytes = get_session_path(event, context)
        .and_then(|path| world.read_file(&path, MAX_FILE_BYTES).ok())
        .unwrap_or_default();
    let mut state = BundleSessionState::default();
    for entry in bytes.split(|byte| *byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok()) {
        match entry {
            // A resumed session starts again. The first start time is kept.
            BundleStateEntry::Started(seconds) => state.started = state.started.or(Some(seconds)),
            BundleStateEntry::Reported(fingerprint) => _ = state.reported.insert(fingerprint),
            BundleStateEntry::Overridden(id) => _ = state.overridden.insert(id),
            BundleStateEntry::Expected(path) => _ = state.expected.insert(path),
        }
    }
    state
}

pub fn append_entries(
    entries: impl IntoIterator<Item = BundleStateEntry>,
    event: &Event,
    context: &Context,
    world: &dyn World,
) -> Option<Write> {
    let lines: String =
        entries.into_iter().filter_map(|entry| Some(serde_json::to_string(&entry).ok()? + "\n")).collect();
    let path = get_session_path(event, context).filter(|_| !lines.is_empty())?;
    Some(FileOperation::append_lines(path, lines, world).into_optional_write())
}

pub fn record_session_start(event: &Event, context: &Context, world: &dyn World) -> Vec<Write> {
    let (directory, now) = (get_sessions_directory(context), context.now_ms / 1000);
    let prunable_entries = world
        .list_directory(&directory)
        .ok()
        .filter(|entries| entries.len() >= PRUNE_THRESHOLD)
        .unwrap_or_default();
    let is_idle = |path: &AbsPath| world.stat(path).is_ok_and(|stat| stat.modified + WEEK_SECONDS < now);
    let idle_paths = prunable_entries.iter().map(|entry| directory.join(&entry.name)).filter(is_idle);
    idle_paths
        .map(|path| FileOperation::Remove { path }.into_optional_write())
        .chain(append_entries([BundleStateEntry::Started(now)], event, context, world))
        .collect()
}
