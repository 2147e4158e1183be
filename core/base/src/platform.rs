//! The operating system services that a language binding provides to the core.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::context::Context;
use crate::path::AbsPath;
use crate::world::{FileOperation, Query, QueryResponse};

/// An error aborts the API call. A `home` argument overrides the user's home directory.
pub trait Platform {
    /// Returns `None` in a browser.
    fn get_directories(&self, home: Option<AbsPath>) -> Result<Option<ProcessDirectories>, String>;

    /// Returns `None` in a browser.
    fn get_context(&self, home: Option<AbsPath>) -> Result<Option<Context>, String>;

    /// Returns one response per query, in order.
    fn execute_queries(&self, queries: &[Query]) -> Result<Vec<QueryResponse>, String>;

    /// An error here fails only `operation`: see [`crate::outcome::Outcome::apply_writes`].
    fn apply_operation(&self, operation: &FileOperation) -> Result<(), String>;
}

/// The home and working directories of the process. Cheaper to obtain than a full `Context`.
#[derive(Deserialize, JsonSchema)]
pub struct ProcessDirectories {
    pub home: AbsPath,
    pub cwd: AbsPath,
}

impl ProcessDirectories {
    /// Resolves `cwd`, which may be relative, against `self.cwd`.
    pub fn into_context(self, cwd: Option<&str>) -> Context {
        Context::new_minimal(self.home, self.cwd.join(cwd.unwrap_or_default()))
    }
}
