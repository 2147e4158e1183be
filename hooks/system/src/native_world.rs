//! Executes the core's queries against the operating system.

use std::fs::{self, File, Metadata, OpenOptions};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom};
#[cfg(unix)]
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::thread;
use std::time::SystemTime;

use forestay_base::world::{DirectoryEntry, FileType, Query, QueryError, QueryResponse, Stat, World};

use crate::{EnvironmentVariables, subprocess, to_native};

/// The batch size from which a second thread is used. Scanning a large configuration is mostly sequential system calls.
const PARALLEL_QUERY_THRESHOLD: usize = 96;

pub struct NativeWorld;

/// A trait object, for the single-query methods of `dyn World`.
pub const NATIVE_WORLD: &dyn World = &NativeWorld;

impl World for NativeWorld {
    fn execute_queries(&self, queries: &[Query]) -> Vec<QueryResponse> {
        execute_batch(queries, None)
    }
}

/// Subprocesses inherit `environment`, or that of this process if it is `None`.
pub fn execute_batch(queries: &[Query], environment: Option<&EnvironmentVariables>) -> Vec<QueryResponse> {
    let execute_sequentially = |queries: &[Query]| -> Vec<_> {
        queries
            .iter()
            .map(|query| execute_query(query, environment).unwrap_or_else(to_error_response))
            .collect()
    };
    if queries.len() < PARALLEL_QUERY_THRESHOLD {
        return execute_sequentially(queries);
    }
    let (first_half, second_half) = queries.split_at(queries.len() / 2);
    thread::scope(|scope| {
        let worker = thread::Builder::new().spawn_scoped(scope, || execute_sequentially(second_half));
        let mut responses = execute_sequentially(first_half);
        let worker_responses = worker.ok().and_then(|worker| worker.join().ok());
        responses.extend(worker_responses.unwrap_or_else(|| execute_sequentially(second_half)));
        responses
    })
}

fn execute_query(query: &Query, environment: Option<&EnvironmentVariables>) -> io::Result<QueryResponse> {
    Ok(match query {
        Query::Stat { path } => {
            let metadata = fs::metadata(to_native(path))?;
            let modified = metadata.modified()?.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
            QueryResponse::Stat(Stat {
                kind: to_file_type(metadata.file_type()),
                size: metadata.len(),
                modified: modified.as_secs(),
                changed: modified.as_secs().max(get_ctime(&metadata)),
                executable: is_executable(&metadata),
            })
        }
        Query::List { path } => {
            let entries = fs::read_dir(to_native(path))?.map(|entry| {
                let entry = entry?;
                Ok(DirectoryEntry {
                    name: entry.file_name().to_string_lossy().into_owned(),
                    kind: to_file_type(entry.file_type()?),
                })
            });
            QueryResponse::Entries(entries.collect::<io::Result<_>>()?)
        }
        Query::Read { path, limit } => read_file(&to_native(path), *limit)?,
        Query::ReadRange { path, offset, length } => read_range(&to_native(path), *offset, *length)?,
        Query::RealPath { path } => {
            QueryResponse::Path(fs::canonicalize(to_native(path))?.to_string_lossy().into_owned())
        }
        Query::ReadLink { path } => {
            QueryResponse::Path(fs::read_link(to_native(path))?.to_string_lossy().into_owned())
        }
        Query::Run(spec) => subprocess::spawn_process(spec, environment)?,
    })
}

/// Returns `None` if `path` is not a regular file.
fn open_regular_file(path: &Path) -> io::Result<Option<(File, Metadata)>> {
    let mut options = OpenOptions::new();
    // Opening a FIFO would otherwise wait for a writer.
    #[cfg(unix)]
    options.custom_flags(libc::O_NONBLOCK | libc::O_NOCTTY);
    let file = options.read(true).open(path)?;
    let metadata = file.metadata()?;
    Ok(metadata.is_file().then_some((file, metadata)))
}

fn read_range(path: &Path, offset: u64, length: u64) -> io::Result<QueryResponse> {
    let Some((mut file, metadata)) = open_regular_file(path)? else {
        return Ok(QueryResponse::Unavailable(QueryError::NotAFile));
    };
    let mut bytes = Vec::with_capacity(length.min(metadata.len().saturating_sub(offset)) as usize + 1);
    file.seek(SeekFrom::Start(offset))?;
    file.take(length).read_to_end(&mut bytes)?;
    Ok(QueryResponse::Bytes(bytes))
}

fn read_file(path: &Path, limit: u64) -> io::Result<QueryResponse> {
    let Some((file, metadata)) = open_regular_file(path)? else {
        return Ok(QueryResponse::Unavailable(QueryError::NotAFile));
    };
    if metadata.len() > limit {
        return Ok(QueryResponse::Unavailable(QueryError::TooLarge));
    }
    let mut bytes = Vec::with_capacity(metadata.len() as usize + 1);
    #[cfg(target_os = "linux")]
    prefer_huge_pages(&mut bytes);
    // The file may have grown since its size was read.
    let too_large = file.take(limit.saturating_add(1)).read_to_end(&mut bytes)? as u64 > limit;
    Ok(if too_large { QueryResponse::Unavailable(QueryError::TooLarge) } else { QueryResponse::Bytes(bytes) })
}

/// Page faults on a large buffer with small pages add about 50% to the cost of hashing it.
#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
fn prefer_huge_pages(buffer: &mut Vec<u8>) {
    const HUGE_PAGE: usize = 2 << 20;
    let spare = buffer.spare_capacity_mut();
    let start = spare.as_ptr().align_offset(HUGE_PAGE);
    let aligned = spare.get_mut(start..).unwrap_or_default();
    let length = aligned.len() / HUGE_PAGE * HUGE_PAGE;
    if length > 0 {
        // SAFETY: the range is inside the buffer, and this advice does not change its contents.
        unsafe { libc::madvise(aligned.as_mut_ptr().cast(), length, libc::MADV_HUGEPAGE) };
    }
}

#[cfg(unix)]
fn get_ctime(metadata: &fs::Metadata) -> u64 {
    std::os::unix::fs::MetadataExt::ctime(metadata).try_into().unwrap_or_default()
}

#[cfg(not(unix))]
fn get_ctime(metadata: &fs::Metadata) -> u64 {
    let created = metadata.created().ok().and_then(|time| time.duration_since(SystemTime::UNIX_EPOCH).ok());
    created.unwrap_or_default().as_secs()
}

#[cfg(unix)]
fn is_executable(metadata: &fs::Metadata) -> bool {
    std::os::unix::fs::MetadataExt::mode(metadata) & 0o100 != 0
}

#[cfg(not(unix))]
fn is_executable(_: &fs::Metadata) -> bool {
    false
}

fn to_file_type(file_type: std::fs::FileType) -> FileType {
    match file_type {
        kind if kind.is_file() => FileType::File,
        kind if kind.is_dir() => FileType::Directory,
        kind if kind.is_symlink() => FileType::Symlink,
        _ => FileType::Other,
    }
}

fn to_error_response(error: io::Error) -> QueryResponse {
    QueryResponse::Unavailable(match error.kind() {
        ErrorKind::NotFound | ErrorKind::NotADirectory => QueryError::NotFound,
        ErrorKind::TimedOut => QueryError::TimedOut,
        _ => QueryError::Failed(error.to_string()),
    })
}
