//! Stores a baseline with an authenticated approval log.
//!
//! A baseline file is named by its digest. The log's last entry identifies the current baseline, and its first line
//! contains an HMAC of the rest. Replacing the log is the atomic commit point, so a kill at any time leaves either the
//! old baseline or the new one.

pub mod baseline;
mod commit;
mod key;

use forestay_base::context::Context;
use forestay_base::digest::compute_sha256_hex;
use forestay_base::path::AbsPath;
use forestay_base::world::{FileOperation, Query, QueryError, World};
use serde::{Deserialize, Serialize};

use self::baseline::{BASELINE_VERSION, Baseline};
pub use self::commit::ApprovalCommit;
pub use self::key::ApprovalKey;
use self::key::get_key_path;
use crate::digest::compute_keyed_digest;
use crate::error::DriftError;

const VERSION: u32 = 1;
const MAX_FILE_BYTES: u64 = 256 << 20;
/// The number of ids that one log entry lists. Its baseline digest covers all ids.
const MAX_LISTED_IDS: usize = 20;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum ApprovalAction {
    FirstRun,
    Install,
    Approve,
    Revoke,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct ApprovalLogEntry {
    sequence: u64,
    time_ms: u64,
    action: ApprovalAction,
    count: usize,
    items: Vec<String>,
    /// The SHA-256 of the baseline file.
    baseline: String,
    /// The SHA-256 of the previous line.
    previous: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct ApprovalLogHeader {
    version: u32,
    seal: String,
}

pub struct ApprovalStore {
    name: String,
    /// `None` until something has been approved under this name.
    pub baseline: Option<Baseline>,
    /// The approval log without its header.
    entries: String,
    last_entry: Option<ApprovalLogEntry>,
    state: StoreState,
}

#[derive(PartialEq)]
enum StoreState {
    Absent,
    Valid,
    Corrupt,
}

impl ApprovalStore {
    /// With `reset`, a corrupt store is treated as empty.
    pub(crate) fn load(
        name: String,
        key: &ApprovalKey,
        reset: bool,
        context: &Context,
        world: &dyn World,
    ) -> Result<Self, DriftError> {
        let mut store = Self {
            name,
            baseline: None,
            entries: String::new(),
            last_entry: None,
            state: StoreState::Absent,
        };
        match store.read_log_and_baseline(key, context, world) {
            Err(error) if !reset => Err(error),
            // If only the baseline is corrupt, the log is continued.
            Err(_) if store.state == StoreState::Valid => Ok(store),
            Err(_) => {
                Ok(Self { entries: String::new(), last_entry: None, state: StoreState::Corrupt, ..store })
            }
            Ok(()) => Ok(store),
        }
    }

    fn read_log_and_baseline(
        &mut self,
        key: &ApprovalKey,
        context: &Context,
        world: &dyn World,
    ) -> Result<(), DriftError> {
        let (path, directory) = (get_log_path(&self.name, context), self.get_baseline_directory(context));
        let mut responses = world
            .execute_queries(&[
                Query::Stat { path: directory },
                Query::Read { path: path.clone(), limit: MAX_FILE_BYTES },
            ])
            .into_iter();
        let has_baselines = responses.next().is_some_and(|response| response.into_stat().is_ok());
        let log_text = match responses
            .next()
            .map_or(Err(QueryError::NotFound), |response| response.into_bytes())
        {
            Err(QueryError::NotFound) if !has_baselines => return Ok(()),
            Err(error) => return Err(make_read_error(&path, &error)),
            Ok(_) if key.pending_write.is_some() => {
                return Err(make_read_error(&get_key_path(context), &QueryError::NotFound));
            }
            Ok(bytes) => String::from_utf8(bytes).map_err(|_| make_corruption_error(&path, "is corrupt"))?,
        };
        let (header, entries) =
            log_text.split_once('\n').ok_or_else(|| make_corruption_error(&path, "is truncated"))?;
        let header: ApprovalLogHeader =
            serde_json::from_str(header).map_err(|_| make_corruption_error(&path, "is corrupt"))?;
        if header.version != VERSION {
            return Err(make_corruption_error(&path, "is from another version of Forestay"));
        }
        if header.seal != self.compute_hmac(key, entries) {
            return Err(make_corruption_error(&path, "does not match its HMAC"));
        }
        let last = entries.lines().next_back().map(serde_json::from_str).transpose();
        self.last_entry = last.map_err(|_| make_corruption_error(&path, "is corrupt"))?;
        (self.entries, self.state) = (entries.to_owned(), StoreState::Valid);

        let Some(last) = &self.last_entry else { return Ok(()) };
        let is_replaced =
            || world.read_file(&path, MAX_FILE_BYTES).is_ok_and(|now| now != log_text.as_bytes());
        let path = self.get_baseline_path(&last.baseline, context);
        let bytes = match world.read_file(&path, MAX_FILE_BYTES) {
            // Another process has just approved something, and removed the old baseline.
            Err(QueryError::NotFound) if is_replaced() => {
                return self.read_log_and_baseline(key, context, world);
            }
            bytes => bytes.map_err(|error| make_read_error(&path, &error))?,
        };
        if compute_sha256_hex(&bytes) != last.baseline {
            return Err(make_corruption_error(
                &path,
                "is corrupt: its digest does not match the approval log",
            ));
        }
        let baseline = serde_json::from_slice::<Baseline>(&bytes)
            .ok()
            .filter(|baseline| baseline.version == BASELINE_VERSION);
        self.baseline = Some(
            baseline.ok_or_else(|| make_corruption_error(&path, "is from another version of Forestay"))?,
        );
        Ok(())
    }

    pub(crate) fn get_next_sequence(&self) -> u64 {
        self.last_entry.as_ref().map_or(1, |last| last.sequence + 1)
    }

    /// Returns the digest of the last log entry, which covers the baseline and all earlier entries.
    pub(crate) fn get_head_digest(&self) -> Option<String> {
        self.entries.lines().next_back().map(|entry| compute_sha256_hex(entry.as_bytes()))
    }

    pub(crate) fn has_manual_approval(&self) -> bool {
        self.entries.lines().any(|entry| {
            serde_json::from_str(entry)
                .is_ok_and(|entry: ApprovalLogEntry| entry.action == ApprovalAction::Approve)
        })
    }

    /// Makes `baseline` current in memory, and returns the writes that do so on disk.
    pub(crate) fn commit_baseline(
        &mut self,
        baseline: Baseline,
        action: ApprovalAction,
        ids: &[&str],
        key: &ApprovalKey,
        context: &Context,
    ) -> ApprovalCommit {
        let (log_path, bytes) = (get_log_path(&self.name, context), to_json_line(&baseline).into_bytes());
        let mut commit = ApprovalCommit::default();
        match self.state {
            // An empty log is created first, so that a baseline without a log always means that the log was deleted.
            StoreState::Absent => commit.add_required(FileOperation::Create {
                path: log_path.clone(),
                bytes: self.serialize_log(key),
            }),
            StoreState::Corrupt => {
                let kept = log_path.join(&format!("../{}.damaged-{}", self.name, context.now_ms));
                commit.add_optional(FileOperation::Rename { from: log_path.clone(), to: kept });
            }
            StoreState::Valid => {}
        }
        // Revoked markers are removed before the commit point, so that a kill cannot leave one active.
        let kept = baseline.list_markers();
        let revoked_markers =
            self.baseline.iter().flat_map(Baseline::list_markers).filter(|marker| !kept.contains(marker));
        for marker in revoked_markers {
            // The removal is required and fails on a missing file, so the file is created first.
            commit.add_required(FileOperation::Replace { path: marker.clone(), bytes: Vec::new() });
            commit.add_required(FileOperation::Remove { path: marker.clone() });
        }
        let entry = ApprovalLogEntry {
            sequence: self.get_next_sequence(),
            time_ms: context.now_ms,
            action,
            count: ids.len(),
            items: ids.iter().take(MAX_LISTED_IDS).map(|id| (*id).to_owned()).collect(),
            baseline: compute_sha256_hex(&bytes),
            previous: self.get_head_digest(),
        };
        self.entries += &to_json_line(&entry);
        commit.add_required(FileOperation::Replace {
            path: self.get_baseline_path(&entry.baseline, context),
            bytes,
        });
        commit.add_required(FileOperation::Replace { path: log_path, bytes: self.serialize_log(key) });
        if let Some(old) = self.last_entry.take().filter(|old| old.baseline != entry.baseline) {
            commit
                .add_optional(FileOperation::Remove { path: self.get_baseline_path(&old.baseline, context) });
        }
        (self.last_entry, self.baseline, self.state) = (Some(entry), Some(baseline), StoreState::Valid);
        commit
    }

    fn compute_hmac(&self, key: &ApprovalKey, entries: &str) -> String {
        compute_keyed_digest(Some(&key.bytes), format!("ledger {}\n{entries}", self.name).as_bytes())
    }

    fn serialize_log(&self, key: &ApprovalKey) -> Vec<u8> {
        (to_json_line(&ApprovalLogHeader { version: VERSION, seal: self.compute_hmac(key, &self.entries) })
            + &self.entries)
            .into_bytes()
    }

    fn get_baseline_directory(&self, context: &Context) -> AbsPath {
        context.get_state_directory().join("baselines").join(&self.name)
    }

    fn get_baseline_path(&self, digest: &str, context: &Context) -> AbsPath {
        self.get_baseline_directory(context)
            .join(&format!("baseline-{}.json", digest.get(..16).unwrap_or(digest)))
    }
}

fn get_log_path(name: &str, context: &Context) -> AbsPath {
    context.get_state_directory().join(&format!("ledger/{name}.jsonl"))
}

/// Returns the name of every store that has a log or a baseline directory.
pub(crate) fn list_store_names(context: &Context, world: &dyn World) -> Vec<String> {
    let entries = ["ledger", "baselines"]
        .into_iter()
        .flat_map(|directory| world.list_directory(&context.get_state_directory().join(directory)))
        .flatten();
    entries.map(|entry| entry.name.trim_end_matches(".jsonl").to_owned()).collect()
}

fn to_json_line(value: &impl Serialize) -> String {
    // These types have only string keys, so serialization cannot fail.
    serde_json::to_string(value).unwrap_or_default() + "\n"
}

fn make_corruption_error(path: &AbsPath, reason: &str) -> DriftError {
    DriftError::CorruptBaseline { file: path.to_string(), reason: reason.to_owned() }
}

fn make_read_error(path: &AbsPath, error: &QueryError) -> DriftError {
    match error {
        QueryError::NotFound => make_corruption_error(path, "is missing"),
        _ => make_corruption_error(path, &format!("cannot be read ({error})")),
    }
}
