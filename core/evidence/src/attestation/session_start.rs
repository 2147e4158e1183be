//! Stores the agent's inventory at each session start, so that an SBOM excludes the agent's own edits.

use forestay_base::context::Context;
use forestay_base::outcome::Write;
use forestay_base::path::AbsPath;
use forestay_base::world::{FileOperation, World};
use forestay_drift::{DriftState, ProjectLayout};
use serde::{Deserialize, Serialize};

use super::inventory::{Inventory, InventoryBuilder, sanitize_name};

const INDEX_FILE: &str = "starts.jsonl";
/// Per host and project.
const RETAINED_SESSIONS: usize = 50;
const MAX_FILE_BYTES: u64 = 64 << 20;
/// An alias for the id of the most recent session.
pub(crate) const LATEST_SESSION: &str = "latest";

#[derive(Serialize, Deserialize)]
struct SessionIndexEntry {
    session: String,
    /// Unix seconds.
    time: u64,
    /// The inventory's file name. Sessions that start in the same state share the file.
    state: String,
}

pub(super) struct SessionStartState {
    pub session: String,
    pub time: u64,
    pub inventory: Inventory,
}

fn get_storage_directory(layout: &ProjectLayout, context: &Context) -> AbsPath {
    context.get_state_directory().join("session-starts/v1").join(&layout.get_project_store_name())
}

fn read_index(directory: &AbsPath, world: &dyn World) -> Vec<SessionIndexEntry> {
    let bytes = world.read_file(&directory.join(INDEX_FILE), MAX_FILE_BYTES).unwrap_or_default();
    bytes.split(|byte| *byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok()).collect()
}

fn to_json_line(line: &SessionIndexEntry) -> String {
    serde_json::to_string(line).unwrap_or_default() + "\n"
}

/// Every write is optional: an SBOM reports when its session start was not recorded.
pub fn record_session_start(
    session: &str,
    drift_state: &DriftState,
    context: &Context,
    world: &dyn World,
) -> Vec<Write> {
    let (directory, session) =
        (get_storage_directory(&drift_state.approvals.layout, context), sanitize_name(session));
    let lines = read_index(&directory, world);
    // A resumed or compacted session starts again, possibly after the agent has made edits.
    if lines.iter().any(|line| line.session == session) {
        return Vec::new();
    }
    let builder = InventoryBuilder::from_state(drift_state, world);
    let new_entry =
        SessionIndexEntry { session, time: context.now_ms / 1000, state: builder.compute_digest() };
    let (mut changes, path) = (Vec::new(), directory.join(&new_entry.state));
    if world.stat(&path).is_err() {
        changes.push(FileOperation::Replace {
            path,
            bytes: serde_json::to_vec(&builder.build_inventory(context, world)).unwrap_or_default(),
        });
    }
    if lines.len() >= 2 * RETAINED_SESSIONS {
        let kept = &lines[lines.len() - RETAINED_SESSIONS..];
        let is_used =
            |name: &str| name == INDEX_FILE || kept.iter().chain([&new_entry]).any(|line| line.state == name);
        let unused =
            world.list_directory(&directory).into_iter().flatten().filter(|entry| !is_used(&entry.name));
        changes.extend(unused.map(|entry| FileOperation::Remove { path: directory.join(&entry.name) }));
        changes.push(FileOperation::Replace {
            path: directory.join(INDEX_FILE),
            bytes: kept.iter().map(to_json_line).collect::<String>().into(),
        });
    }
    changes.push(FileOperation::append_lines(directory.join(INDEX_FILE), to_json_line(&new_entry), world));
    changes.into_iter().map(FileOperation::into_optional_write).collect()
}

pub(super) fn find_session_start(
    session: &str,
    layout: &ProjectLayout,
    context: &Context,
    world: &dyn World,
) -> Option<SessionStartState> {
    let directory = get_storage_directory(layout, context);
    let SessionIndexEntry { session, time, state } = read_index(&directory, world)
        .into_iter()
        .rfind(|line| session == LATEST_SESSION || line.session == session)?;
    let inventory =
        serde_json::from_slice(&world.read_file(&directory.join(&state), MAX_FILE_BYTES).ok()?).ok()?;
    Some(SessionStartState { session, time, inventory })
}
