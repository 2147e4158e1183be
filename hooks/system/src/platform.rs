//! The `Platform` of the Python extension and the Node addon. It changes no process-wide state, such as signal handlers.

use std::cell::OnceCell;
use std::ffi::OsString;
use std::path::PathBuf;

use forestay_base::context::Context;
use forestay_base::path::AbsPath;
use forestay_base::platform::{Platform, ProcessDirectories};
use forestay_base::world::{FileOperation, Query, QueryResponse};

use crate::context::{read_context, read_directories};
use crate::{file_operations, format_error, native_world};

pub type EnvironmentVariables = Vec<(OsString, OsString)>;

/// The language runtime that loaded this library. It owns the environment: another Python thread can modify it, and a
/// Node worker has its own copy.
pub trait Interpreter {
    fn read_environment(&self) -> Result<EnvironmentVariables, String>;

    fn get_home_directory(&self) -> Option<PathBuf> {
        std::env::home_dir()
    }

    /// Called before each batch of queries. An error aborts the API call.
    fn check_interrupt(&self) -> Result<(), String> {
        Ok(())
    }
}

/// Create one per API call, because it caches the environment.
pub struct NativePlatform<'i, I> {
    interpreter: &'i I,
    environment: OnceCell<Result<EnvironmentVariables, String>>,
}

impl<'i, I: Interpreter> NativePlatform<'i, I> {
    pub fn new(interpreter: &'i I) -> Self {
        Self { interpreter, environment: OnceCell::new() }
    }

    fn get_environment(&self) -> Result<&EnvironmentVariables, String> {
        self.environment.get_or_init(|| self.interpreter.read_environment()).as_ref().map_err(String::clone)
    }

    fn read_directories(&self, home: Option<AbsPath>) -> Result<ProcessDirectories, String> {
        read_directories(home, || self.interpreter.get_home_directory()).map_err(format_error)
    }
}

impl<I: Interpreter> Platform for NativePlatform<'_, I> {
    fn get_directories(&self, home: Option<AbsPath>) -> Result<Option<ProcessDirectories>, String> {
        self.read_directories(home).map(Some)
    }

    fn get_context(&self, home: Option<AbsPath>) -> Result<Option<Context>, String> {
        let variables = self.get_environment()?.iter().cloned();
        read_context(self.read_directories(home)?, variables).map(Some).map_err(format_error)
    }

    fn execute_queries(&self, queries: &[Query]) -> Result<Vec<QueryResponse>, String> {
        self.interpreter.check_interrupt()?;
        Ok(native_world::execute_batch(queries, Some(self.get_environment()?)))
    }

    fn apply_operation(&self, operation: &FileOperation) -> Result<(), String> {
        file_operations::apply_operation(operation).map_err(format_error)
    }
}
