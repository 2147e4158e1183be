//! The log of every blocked call and every override, as JSON Lines in `~/.forestay/log/`.

mod query;
mod record;

use forestay_base::context::Context;
use forestay_base::outcome::Write;
use forestay_base::path::AbsPath;
use forestay_base::world::{FileOperation, Query, QueryError, QueryResult, World};
pub use query::{LogFileError, LogFilter, LogReport, RuleCount, query_log};
pub use record::{LogEventKind, LogRecord, LoggedFinding, format_timestamp};
use sha2::{Digest, Sha256};

const CURRENT_FILE_NAME: &str = "forestay.jsonl";
const ROTATE_AT_BYTES: u64 = 4 << 20;
const MAX_RETAINED_BYTES: u64 = 32 << 20;

fn get_log_directory(context: &Context) -> AbsPath {
    context.get_state_directory().join("log")
}

/// Returns the rotated files, oldest first.
fn list_rotated_files(context: &Context, world: &dyn World) -> Vec<AbsPath> {
    let directory = get_log_directory(context);
    let names = world.list_directory(&directory).unwrap_or_default().into_iter().map(|entry| entry.name);
    let mut paths: Vec<_> = names
        .filter(|name| name.starts_with("forestay-") && name.ends_with(".jsonl"))
        .map(|name| directory.join(&name))
        .collect();
    paths.sort();
    paths
}

/// Lazily reads every log file, oldest first.
fn read_log_files(
    context: &Context,
    world: &dyn World,
) -> impl Iterator<Item = (AbsPath, QueryResult<Vec<u8>>)> {
    let paths = list_rotated_files(context, world)
        .into_iter()
        .chain([get_log_directory(context).join(CURRENT_FILE_NAME)]);
    let results = paths.map(|path| (path.clone(), world.read_file(&path, MAX_RETAINED_BYTES * 2)));
    results.filter(|(_, bytes)| *bytes != Err(QueryError::NotFound))
}

/// Returns the SHA-256 of the log files, oldest first, and their line count.
pub fn compute_digest(context: &Context, world: &dyn World) -> QueryResult<(String, usize)> {
    let (mut hasher, mut line_count) = (Sha256::new(), 0);
    for (_, bytes) in read_log_files(context, world) {
        let bytes = bytes?;
        // A last line truncated by a full disk is excluded, because the next append extends it.
        let complete_lines = &bytes[..memchr::memrchr(b'\n', &bytes).map_or(0, |last| last + 1)];
        line_count += memchr::memchr_iter(b'\n', complete_lines).count();
        hasher.update(complete_lines);
    }
    Ok((hex::encode(hasher.finalize()), line_count))
}

/// Returns the writes that append `record`. All are optional, so a full disk changes no decision.
pub fn append_record(record: &LogRecord, context: &Context, world: &dyn World) -> Vec<Write> {
    let current_path = get_log_directory(context).join(CURRENT_FILE_NAME);
    let mut operations = Vec::new();
    if world.stat(&current_path).is_ok_and(|file| file.size >= ROTATE_AT_BYTES) {
        // Concurrent hooks may each rotate. Unique names prevent overwriting, and since retention is by size, an extra
        // small file evicts no history.
        let name = format!("forestay-{:013}-{}.jsonl", context.now_ms, hex::encode(&context.entropy[..4]));
        operations.push(FileOperation::Rename {
            from: current_path.clone(),
            to: get_log_directory(context).join(&name),
        });
        let rotated_paths = list_rotated_files(context, world);
        let sizes = world.execute_queries(
            &rotated_paths.iter().map(|path| Query::Stat { path: path.clone() }).collect::<Vec<_>>(),
        );
        let mut retained_bytes = ROTATE_AT_BYTES;
        for (path, size) in rotated_paths.into_iter().zip(sizes).rev() {
            retained_bytes += size.into_stat().map_or(0, |file| file.size);
            operations
                .extend((retained_bytes > MAX_RETAINED_BYTES).then_some(FileOperation::Remove { path }));
        }
        operations
            .push(FileOperation::Append { path: current_path, bytes: record.to_json_line().into_bytes() });
    } else {
        operations.push(FileOperation::append_lines(current_path, record.to_json_line(), world));
    }
    operations.into_iter().map(FileOperation::into_optional_write).collect()
}
