//! The core's interface to the operating system: one callback, with queries and responses as plain data.

mod memory;
mod operation;

pub use memory::MemoryWorld;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::operation::FileOperation;
use crate::path::AbsPath;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Query {
    /// The metadata of the path, following symlinks.
    Stat {
        path: AbsPath,
    },
    /// A directory's entries, in any order. Symlinks are not followed.
    List {
        path: AbsPath,
    },
    /// A regular file of at most `limit` bytes. A FIFO or device is `NotAFile` and must not block.
    Read {
        path: AbsPath,
        limit: u64,
    },
    /// Up to `length` bytes of a regular file, from `offset`. Fewer only at the end of the file.
    ReadRange {
        path: AbsPath,
        offset: u64,
        length: u64,
    },
    /// The path with every symlink resolved. It must exist.
    RealPath {
        path: AbsPath,
    },
    /// The target of a symlink, which may be dangling.
    ReadLink {
        path: AbsPath,
    },
    Run(ProcessSpec),
}

/// A process to spawn directly, without a shell. `env` extends the caller's environment.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ProcessSpec {
    pub argv: Vec<String>,
    pub cwd: AbsPath,
    pub env: Vec<(String, String)>,
    #[serde(with = "serde_bytes")]
    #[schemars(with = "crate::schema::Bytes")]
    pub stdin: Vec<u8>,
    pub timeout_ms: u64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum QueryResponse {
    Stat(Stat),
    Entries(Vec<DirectoryEntry>),
    Bytes(
        #[serde(with = "serde_bytes")]
        #[schemars(with = "crate::schema::Bytes")]
        Vec<u8>,
    ),
    Path(String),
    Output(ProcessOutput),
    Unavailable(QueryError),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum FileType {
    File,
    Directory,
    Symlink,
    Other,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Stat {
    pub kind: FileType,
    pub size: u64,
    /// Unix seconds.
    pub modified: u64,
    /// The status change time (ctime), in Unix seconds. A copy can preserve `modified`, but not this.
    pub changed: u64,
    /// Whether the owner's execute bit is set. Always false on Windows.
    pub executable: bool,
}

/// A name that is not UTF-8 arrives with replacement characters, so it cannot be opened by that name.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct DirectoryEntry {
    pub name: String,
    pub kind: FileType,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ProcessOutput {
    /// `None` when a signal ended the program.
    pub exit_code: Option<i32>,
    #[serde(with = "serde_bytes")]
    #[schemars(with = "crate::schema::Bytes")]
    pub stdout: Vec<u8>,
    #[serde(with = "serde_bytes")]
    #[schemars(with = "crate::schema::Bytes")]
    pub stderr: Vec<u8>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, thiserror::Error, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum QueryError {
    #[error("no such file or directory")]
    NotFound,
    #[error("not a regular file")]
    NotAFile,
    #[error("size exceeds the limit")]
    TooLarge,
    #[error("timed out")]
    TimedOut,
    #[error("{0}")]
    Failed(String),
}

pub type QueryResult<T> = Result<T, QueryError>;

pub trait World {
    /// Returns one response per query, in order.
    fn execute_queries(&self, queries: &[Query]) -> Vec<QueryResponse>;
}

macro_rules! define_conversions {
    ($($name:ident: $variant:ident($inner:ty)),*) => {
        impl QueryResponse {$(
            pub fn $name(self) -> QueryResult<$inner> {
                match self {
                    Self::$variant(value) => Ok(value),
                    Self::Unavailable(error) => Err(error),
                    _ => Err(QueryError::Failed("the response type does not match the query".into())),
                }
            }
        )*}
    };
}

define_conversions!(
    into_stat: Stat(Stat),
    into_entries: Entries(Vec<DirectoryEntry>),
    into_bytes: Bytes(Vec<u8>),
    into_path: Path(String),
    into_output: Output(ProcessOutput)
);

/// The maximum length of a symlink chain, as on Linux.
const MAX_SYMLINK_DEPTH: usize = 40;

impl dyn World + '_ {
    fn execute_single_query(&self, query: Query) -> QueryResponse {
        let make_missing_response =
            || QueryResponse::Unavailable(QueryError::Failed("the query returned no response".into()));
        self.execute_queries(&[query]).pop().unwrap_or_else(make_missing_response)
    }

    pub fn stat(&self, path: &AbsPath) -> QueryResult<Stat> {
        self.execute_single_query(Query::Stat { path: path.clone() }).into_stat()
    }

    pub fn list_directory(&self, path: &AbsPath) -> QueryResult<Vec<DirectoryEntry>> {
        self.execute_single_query(Query::List { path: path.clone() }).into_entries()
    }

    pub fn read_file(&self, path: &AbsPath, limit: u64) -> QueryResult<Vec<u8>> {
        self.execute_single_query(Query::Read { path: path.clone(), limit }).into_bytes()
    }

    pub fn read_range(&self, path: &AbsPath, offset: u64, length: u64) -> QueryResult<Vec<u8>> {
        self.execute_single_query(Query::ReadRange { path: path.clone(), offset, length }).into_bytes()
    }

    pub fn resolve_real_path(&self, path: &AbsPath) -> QueryResult<AbsPath> {
        Ok(path.join(&self.execute_single_query(Query::RealPath { path: path.clone() }).into_path()?))
    }

    pub fn read_link(&self, path: &AbsPath) -> QueryResult<String> {
        self.execute_single_query(Query::ReadLink { path: path.clone() }).into_path()
    }

    pub fn run_process(&self, process: ProcessSpec) -> QueryResult<ProcessOutput> {
        self.execute_single_query(Query::Run(process)).into_output()
    }

    /// Returns the path that a write to `path` would modify. Follows every existing symlink, including dangling ones.
    pub fn resolve_write_path(&self, path: &AbsPath) -> AbsPath {
        let (mut existing_path, mut missing_components, mut symlink_depth) = (path.clone(), Vec::new(), 0);
        let base = loop {
            if let Ok(real_path) = self.resolve_real_path(&existing_path) {
                break real_path;
            }
            let Some(parent) = existing_path.get_parent() else { break existing_path };
            match self.read_link(&existing_path) {
                Ok(target) if symlink_depth < MAX_SYMLINK_DEPTH => {
                    symlink_depth += 1;
                    existing_path = self.resolve_real_path(&parent).unwrap_or(parent).join(&target);
                }
                _ => {
                    missing_components.push(existing_path.get_file_name().to_owned());
                    existing_path = parent;
                }
            }
        };
        missing_components.reverse();
        base.join(&missing_components.join("/"))
    }

    /// Returns the nearest directory at or above `start_directory` that contains `.git`.
    pub fn find_repository_root(&self, start_directory: &AbsPath) -> Option<AbsPath> {
        start_directory.iter_ancestors().find(|directory| self.stat(&directory.join(".git")).is_ok())
    }
}

/// A `World` in which every query fails with `NotFound`.
pub struct NullWorld;

impl World for NullWorld {
    fn execute_queries(&self, queries: &[Query]) -> Vec<QueryResponse> {
        vec![QueryResponse::Unavailable(QueryError::NotFound); queries.len()]
    }
}
