//! The errors for which a bundle is rejected without a verdict.

use forestay_base::text::truncate_and_escape;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "RefusalCode")]
pub enum RefusalCode {
    Unreadable,
    BadSettings,
    BadArchive,
    OverLimit,
    Malformed,
    ArtifactMismatch,
    DecisionMismatch,
    UnknownClaimType,
    UnknownVerifier,
    NeedsPythonParser,
    UnverifiedCosignature,
    OutsideVerifierFailed,
    ClaimTypeNotAccepted,
    PolicyNotAccepted,
    CaseNotAccepted,
    Unsigned,
    BadSignature,
    UntrustedSigner,
}

impl RefusalCode {
    /// Agents act on the remedy, so it offers only the safe action.
    pub(crate) fn get_remedy(self) -> &'static str {
        match self {
            Self::Unreadable => "Check the path, or build the bundle first.",
            Self::BadSettings => "Ask the user to correct the setting.",
            Self::BadArchive | Self::ArtifactMismatch => {
                "Fetch the bundle again, or rebuild it from its evidence."
            }
            Self::OverLimit => "Rebuild the bundle with less evidence.",
            Self::Malformed => "Correct the record where it is produced, then rebuild the bundle.",
            Self::DecisionMismatch => "Rebuild the bundle from its evidence; never edit its decision.",
            Self::UnknownClaimType | Self::NeedsPythonParser => {
                "Ask the user to name an outside verifier for it in their Forestay policy."
            }
            Self::UnknownVerifier => "Rebuild the bundle with probity-verify or agent-evidence-verify.",
            Self::UnverifiedCosignature => "Rebuild the bundle with PEER witness pins.",
            Self::OutsideVerifierFailed => "Run the outside verifier on the bundle to see why.",
            Self::ClaimTypeNotAccepted | Self::PolicyNotAccepted | Self::CaseNotAccepted => {
                "Get a bundle for the required claim, policy and case."
            }
            Self::Unsigned | Self::BadSignature | Self::UntrustedSigner => {
                "Get the bundle and its current signature from a trusted producer."
            }
        }
    }

    /// Whether the bundle is valid so far, but needs rules that Forestay does not implement.
    pub(super) fn is_unsupported_claim(self) -> bool {
        matches!(self, Self::UnknownClaimType | Self::NeedsPythonParser)
    }
}

/// The strings are already escaped.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Refusal {
    pub code: RefusalCode,
    pub cause: String,
    pub remedy: String,
}

impl Refusal {
    pub fn new(code: RefusalCode, cause: &str) -> Self {
        Self { code, cause: truncate_and_escape(cause, 700), remedy: code.get_remedy().into() }
    }
}

/// An error that accumulates its location as it propagates.
#[derive(Debug, Clone)]
pub(super) struct BundleError(Box<(RefusalCode, String, String)>);

pub(super) type Result<T, E = BundleError> = std::result::Result<T, E>;

impl BundleError {
    #[cold]
    pub fn new(code: RefusalCode, message: impl Into<String>) -> Self {
        Self(Box::new((code, String::new(), message.into())))
    }

    pub fn new_malformed(message: impl Into<String>) -> Self {
        Self::new(RefusalCode::Malformed, message)
    }

    pub fn get_code(&self) -> RefusalCode {
        self.0.0
    }

    pub fn with_field(self, key: &str) -> Self {
        self.with_location_prefix(&format!(".{}", truncate_and_escape(key, 60)))
    }

    pub fn with_index(self, index: usize) -> Self {
        self.with_location_prefix(&format!("[{index}]"))
    }

    pub fn with_archive_member(self, name: &str) -> Self {
        let separator = if self.0.1.is_empty() { "" } else { " at " };
        self.with_location_prefix(&format!("{}{separator}", truncate_and_escape(name, 100)))
    }

    fn with_location_prefix(mut self, segment: &str) -> Self {
        self.0.1.insert_str(0, segment);
        self
    }
}

impl From<BundleError> for Refusal {
    fn from(error: BundleError) -> Self {
        let (code, location, message) = *error.0;
        Self::new(code, &if location.is_empty() { message } else { format!("{location}: {message}") })
    }
}

pub(super) fn ensure(condition: bool, message: &str) -> Result<()> {
    if condition { Ok(()) } else { Err(BundleError::new_malformed(message)) }
}

/// Quotes, escapes and truncates a value from the bundle for an error message.
pub(super) fn quote_value(text: &str) -> String {
    format!("\"{}\"", truncate_and_escape(text, 100))
}
