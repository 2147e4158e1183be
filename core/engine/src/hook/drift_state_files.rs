//! State that the drift hooks keep between events, as lines in small files. Losing a file is harmless.

use forestay_base::context::Context;
use forestay_base::digest::compute_sha256_hex;
use forestay_base::outcome::Write;
use forestay_base::path::AbsPath;
use forestay_base::world::{FileOperation, Query, World};
use forestay_drift::ProjectLayout;
use forestay_hosts::Event;

/// Once this many files exist, those older than `RETENTION_SECONDS` are deleted.
const PRUNE_THRESHOLD: usize = 200;
const RETENTION_SECONDS: u64 = 30 * 86_400;

pub struct DriftStateFile(AbsPath);

impl DriftStateFile {
    /// The changes already reported in this session.
    pub fn open_reported_changes(event: &Event, context: &Context) -> Option<Self> {
        Self::open_session_file("heard", event, context)
    }

    /// The notices not yet shown to the user in this session.
    pub fn open_queued_notices(event: &Event, context: &Context) -> Option<Self> {
        Self::open_session_file("waiting", event, context)
    }

    /// Marks a session that started with only the plugin's hooks.
    pub fn open_plugin_only_marker(event: &Event, context: &Context) -> Option<Self> {
        Self::open_session_file("plugin", event, context)
    }

    /// The subdirectories from which the host has loaded an unapproved file.
    pub fn open_loaded_directories(layout: &ProjectLayout, context: &Context) -> Self {
        Self(get_sessions_directory(context).join(&format!("folders-{}", layout.get_project_store_name())))
    }

    fn open_session_file(kind: &str, event: &Event, context: &Context) -> Option<Self> {
        let session =
            compute_sha256_hex(format!("{}\0{}", event.host.get_id(), event.get_session_id()?).as_bytes());
        Some(Self(get_sessions_directory(context).join(&format!("{kind}-{}", &session[..32]))))
    }

    pub fn read_lines(&self, world: &dyn World) -> Vec<String> {
        String::from_utf8_lossy(&world.read_file(&self.0, 16 << 20).unwrap_or_default())
            .lines()
            .map(str::to_owned)
            .collect()
    }

    pub fn append_lines<'a>(self, lines: impl IntoIterator<Item = &'a String>, world: &dyn World) -> Write {
        let text = lines.into_iter().flat_map(|line| [line, "\n"]).collect();
        FileOperation::append_lines(self.0, text, world).into_optional_write()
    }

    pub fn into_remove_write(self) -> Write {
        FileOperation::Remove { path: self.0 }.into_optional_write()
    }

    pub fn remove_expired(context: &Context, world: &dyn World) -> Vec<Write> {
        let directory = get_sessions_directory(context);
        let entries = world
            .list_directory(&directory)
            .ok()
            .filter(|entries| entries.len() >= PRUNE_THRESHOLD)
            .unwrap_or_default();
        let paths: Vec<_> = entries.iter().map(|entry| directory.join(&entry.name)).collect();
        let stats = world.execute_queries(
            &paths.iter().map(|path| Query::Stat { path: path.clone() }).collect::<Vec<_>>(),
        );
        let modification_times = paths
            .into_iter()
            .zip(stats)
            .filter_map(|(path, stat)| Some((path, stat.into_stat().ok()?.modified)));
        modification_times
            .filter(|(_, modified)| modified + RETENTION_SECONDS < context.now_ms / 1000)
            .map(|(path, _)| Self(path).into_remove_write())
            .collect()
    }
}

fn get_sessions_directory(context: &Context) -> AbsPath {
    context.get_state_directory().join("drift-sessions/v1")
}
