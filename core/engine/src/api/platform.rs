//! Adapts a binding's `Platform` to the `Context` and `World` that the core takes.

use std::cell::OnceCell;

use forestay_base::IS_FULL_BUILD;
use forestay_base::context::Context;
use forestay_base::path::AbsPath;
use forestay_base::platform::{Platform, ProcessDirectories};
use forestay_base::world::{FileOperation, Query, QueryError, QueryResponse, World};
use schemars::SchemaGenerator;

use super::ApiError;

/// Returns placeholder directories for input that belongs to no real system.
pub fn make_synthetic_directories(home: Option<AbsPath>) -> Result<ProcessDirectories, ApiError> {
    let home = home.map_or_else(|| AbsPath::parse("/home/user"), Ok).map_err(|_| ApiError::Internal)?;
    Ok(ProcessDirectories { cwd: home.join("project"), home })
}

pub fn get_directories(
    platform: &impl Platform,
    home: Option<AbsPath>,
) -> Result<ProcessDirectories, ApiError> {
    let directories = platform.get_directories(home.clone()).map_err(ApiError::Platform)?;
    directories.map_or_else(|| make_synthetic_directories(home), Ok)
}

pub fn get_context(platform: &impl Platform, home: Option<AbsPath>) -> Result<Context, ApiError> {
    let context = if IS_FULL_BUILD { platform.get_context(home).map_err(ApiError::Platform)? } else { None };
    context.ok_or_else(|| {
        ApiError::Platform("this function requires file system access, which is unavailable".into())
    })
}

/// Runs `operation` with a `World` backed by `platform`. If `platform` fails, the result is discarded and the error is
/// returned.
pub fn run_with_world<T>(
    platform: &impl Platform,
    operation: impl FnOnce(&dyn World) -> T,
) -> Result<T, ApiError> {
    let world = PlatformWorld { platform, error: OnceCell::new() };
    let result = operation(&world);
    world.error.into_inner().map_or(Ok(result), |error| Err(ApiError::Platform(error)))
}

struct PlatformWorld<'p, P> {
    platform: &'p P,
    error: OnceCell<String>,
}

impl<P: Platform> World for PlatformWorld<'_, P> {
    fn execute_queries(&self, queries: &[Query]) -> Vec<QueryResponse> {
        let error = match self.error.get() {
            Some(error) => error,
            None => match self.platform.execute_queries(queries) {
                Ok(responses) if responses.len() == queries.len() => return responses,
                Ok(_) => self.error.get_or_init(|| "a query returned no response".into()),
                Err(error) => self.error.get_or_init(|| error),
            },
        };
        vec![QueryResponse::Unavailable(QueryError::Failed(error.clone())); queries.len()]
    }
}

/// Registers the types that the JavaScript implementation of `Platform` exchanges with the WASM.
pub fn register_schemas(input_generator: &mut SchemaGenerator, output_generator: &mut SchemaGenerator) {
    input_generator.subschema_for::<(ProcessDirectories, Context, QueryResponse)>();
    output_generator.subschema_for::<(Query, FileOperation)>();
}
