//! The interface that every binding uses: it takes a function name and arguments, and returns a response.
//!
//! To add a function, add a line to `define_functions!`, implement `execute_request` on its arguments, and wrap it in
//! `python/forestay/__init__.py` and `npm/src/api.ts`. The bindings need no change.

mod checks;
mod evidence;
mod hooks;
mod platform;
mod snapshots;

use std::panic::{AssertUnwindSafe, catch_unwind};

use forestay_analyzer::mask::mask_secrets;
use forestay_base::IS_FULL_BUILD;
use forestay_base::diagnostic::Diagnostic;
use forestay_base::lossy_json::replace_lone_surrogates;
use forestay_base::platform::Platform;
use forestay_base::text::truncate_and_escape;
use forestay_drift as drift;
use forestay_evidence::{attestation, bundle};
use forestay_policy::verdict::Verdict;
use schemars::SchemaGenerator;
use schemars::generate::SchemaSettings;
use serde::de::DeserializeOwned;
use serde::{Deserializer, Serialize};
use serde_json::{Value, json};

use crate::hook::custom_check::{CustomCheckVerdict, Question};

/// The diagnostic code that a binding raises as its language's argument error.
pub const INVALID_ARGUMENT_CODE: &str = "api.invalid-argument";

/// Separate from [`crate::EngineError`], so that the browser's WASM does not link the commands' messages.
#[derive(Debug, PartialEq)]
pub enum ApiError {
    /// The caller passed an invalid argument.
    Argument(String),
    Platform(String),
    Internal,
}

impl From<ApiError> for Diagnostic {
    fn from(error: ApiError) -> Self {
        let (code, message) = match error {
            ApiError::Argument(message) => (INVALID_ARGUMENT_CODE, message),
            ApiError::Platform(message) => ("api.platform-error", message),
            ApiError::Internal => ("api.internal-error", "an internal error stopped Forestay".to_owned()),
        };
        Self::new(code, message)
    }
}

fn sanitize_cause(cause: &str) -> String {
    truncate_and_escape(&mask_secrets(cause), 600)
}

impl ApiError {
    fn from_invalid_argument(cause: impl AsRef<str>) -> Self {
        Self::Argument(sanitize_cause(cause.as_ref()))
    }
}

/// The binary inputs of a request: a bundle, a payload or file contents. They are passed separately from the arguments,
/// so that no binding has to encode them.
pub type Attachments<'d> = &'d [&'d [u8]];

fn get_single_attachment<'d>(attachments: Attachments<'d>) -> Result<&'d [u8], ApiError> {
    match attachments {
        [bytes] => Ok(bytes),
        _ => Err(ApiError::from_invalid_argument("expected the bytes of one file")),
    }
}

macro_rules! define_functions {
    ($($name:literal $variant:ident($arguments:ty) -> $response:ty $(, if $is_enabled:expr)?;)*) => {
        pub enum ApiRequest {
            $($variant(Box<$arguments>),)*
        }

        #[derive(Serialize)]
        #[serde(untagged)]
        pub enum ApiResponse {
            $($variant(Box<$response>),)*
        }

        impl ApiRequest {
            pub fn from_deserializer<'de>(function: &str, arguments: impl Deserializer<'de>) -> Result<Self, ApiError> {
                match function {
                    $($name $(if $is_enabled)? => parse_arguments(arguments).map(Self::$variant),)*
                    _ => Err(ApiError::from_invalid_argument(format!("there is no function {function}"))),
                }
            }

            fn execute_request(self, attachments: Attachments, platform: &impl Platform) -> Result<ApiResponse, ApiError> {
                match self {
                    $(Self::$variant(arguments) $(if $is_enabled)? => Ok(ApiResponse::$variant(Box::new(arguments.execute_request(attachments, platform)?))),)*
                    _ => Err(ApiError::Internal),
                }
            }
        }

        fn generate_signatures(input_generator: &mut SchemaGenerator, output_generator: &mut SchemaGenerator) -> Value {
            json!({$($name: {
                "arguments": input_generator.subschema_for::<$arguments>(),
                "response": output_generator.subschema_for::<$response>(),
            },)*})
        }
    };
}

define_functions! {
    "check" Check(checks::CheckArguments) -> Verdict;
    "verify_bundle" VerifyBundle(evidence::VerifyBundle) -> bundle::BundleReport;
    "verify_record" VerifyRecord(evidence::VerifyRecord) -> attestation::RecordReport;
    "fingerprint" Fingerprint(snapshots::Fingerprint) -> drift::Snapshot, if IS_FULL_BUILD;
    "diff" Diff(snapshots::Diff) -> Vec<drift::Change>, if IS_FULL_BUILD;
    "hook" Hook(hooks::Hook) -> hooks::HookReply, if IS_FULL_BUILD;
    "hook_arguments" HookArguments(hooks::CommandLine) -> hooks::HookArguments, if IS_FULL_BUILD;
    "hook_failure" HookFailure(hooks::HookFailure) -> hooks::HookReply, if IS_FULL_BUILD;
    "custom_check_input" CustomCheckInput(hooks::CustomCheckArguments) -> Option<Question>, if IS_FULL_BUILD;
    "custom_check_result" CustomCheckResult(hooks::CustomCheckResult) -> CustomCheckVerdict, if IS_FULL_BUILD;
}

fn parse_arguments<'de, T: DeserializeOwned>(arguments: impl Deserializer<'de>) -> Result<T, ApiError> {
    serde_path_to_error::deserialize(arguments).map_err(|error| {
        let (path, cause) = (error.path().to_string(), error.inner().to_string());
        // The caller wrote neither the JSON nor the wrapper around the options.
        let cause = cause.rsplit_once(" at line 1 column ").map_or(cause.as_str(), |(cause, _)| cause);
        // Masked separately, because a field named `key` would cause the following words to be masked as a secret.
        let field = sanitize_cause(path.trim_start_matches("options."));
        ApiError::Argument(format!("{field}: {}", sanitize_cause(cause)))
    })
}

impl ApiRequest {
    pub fn from_json(function: &str, arguments: &str) -> Result<Self, ApiError> {
        Self::from_deserializer(
            function,
            &mut serde_json::Deserializer::from_str(&replace_lone_surrogates(arguments)),
        )
    }

    /// Returns true if the request takes microseconds, so that yielding to other threads would cost more than it saves.
    pub fn is_short_running(&self) -> bool {
        matches!(self, Self::Check(check) if check.is_short_running())
    }

    pub fn handle_request(
        self,
        attachments: Attachments,
        platform: &impl Platform,
    ) -> Result<ApiResponse, ApiError> {
        catch_unwind(AssertUnwindSafe(|| self.execute_request(attachments, platform)))
            .unwrap_or(Err(ApiError::Internal))
    }
}

impl ApiResponse {
    /// Serializes the response for JavaScript. JSON is faster to transfer, and preserves a key named `__proto__`.
    pub fn to_json(&self) -> Result<String, ApiError> {
        serde_json::to_string(self).map_err(|_| ApiError::Internal)
    }
}

/// Returns the JSON Schema from which the Python and TypeScript types are generated.
pub fn generate_schema() -> Value {
    let mut input_generator = SchemaSettings::default().for_deserialize().into_generator();
    let mut output_generator = SchemaSettings::default().for_serialize().into_generator();
    let functions = generate_signatures(&mut input_generator, &mut output_generator);
    platform::register_schemas(&mut input_generator, &mut output_generator);
    json!({"functions": functions, "input_types": input_generator.definitions(), "output_types": output_generator.definitions()})
}
