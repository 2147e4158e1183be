//! The API layer when the binding's platform fails. The bindings are compared in `/tests/packages`.

use forestay_base::context::Context;
use forestay_base::path::AbsPath;
use forestay_base::platform::{Platform, ProcessDirectories};
use forestay_base::world::{FileOperation, Query, QueryResponse};
use forestay_core::api::{ApiError, ApiRequest};

/// Returns a valid context, and responds to queries with the result of its function.
struct FailingPlatform(fn() -> Result<Vec<QueryResponse>, String>);

impl Platform for FailingPlatform {
    fn get_directories(&self, _: Option<AbsPath>) -> Result<Option<ProcessDirectories>, String> {
        Ok(None)
    }

    fn get_context(&self, _: Option<AbsPath>) -> Result<Option<Context>, String> {
        Ok(Some(Context::new_minimal("/home/u".parse().unwrap(), "/home/u/p".parse().unwrap())))
    }

    fn execute_queries(&self, _: &[Query]) -> Result<Vec<QueryResponse>, String> {
        self.0()
    }

    fn apply_operation(&self, _: &FileOperation) -> Result<(), String> {
        Err("read-only file system".into())
    }
}

fn get_check_error(platform: &FailingPlatform) -> Option<ApiError> {
    let arguments = r#"{"kind": "command", "input": "ls", "options": {"disk": true}}"#;
    ApiRequest::from_json("check", arguments).unwrap().handle_request(&[], platform).err()
}

#[test]
fn platform_failure_returns_error() {
    assert_eq!(
        get_check_error(&FailingPlatform(|| Err("query failed".into()))),
        Some(ApiError::Platform("query failed".into()))
    );
    assert_eq!(
        get_check_error(&FailingPlatform(|| Ok(Vec::new()))),
        Some(ApiError::Platform("a query returned no response".into()))
    );
}

#[test]
fn a_panic_becomes_an_error() {
    assert_eq!(get_check_error(&FailingPlatform(|| panic!("on purpose"))), Some(ApiError::Internal));
}
