//! The result of verifying a record.

use forestay_base::keys::PublicKey;
use forestay_base::text::truncate_and_escape;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "RecordTrust")]
pub struct RecordTrust {
    /// The signers whom you trust, each in hex or as the text of a `verification_key.json`. With none, no record is trusted.
    pub keys: Vec<PublicKey>,
    /// A key supplied with the record. It can show that the record is intact, but never that it is trusted.
    pub offered_key: Option<PublicKey>,
    /// Reject a record that is older than this.
    pub max_age_seconds: Option<u32>,
    /// Verify as of this Unix time. Defaults to now.
    pub at_seconds: Option<u32>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "RecordDecision")]
pub enum RecordDecision {
    /// A trusted key signed the record.
    Trusted,
    /// The signature matches only a key supplied with the record, which anyone could have generated.
    Untrusted,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "RecordFormat")]
pub enum RecordFormat {
    AgentManifest,
    AgentManifestCose,
    Trace,
    Sbom,
    VerificationKey,
    VerificationContext,
}

/// Strings are escaped for a terminal. A web page must still render them as text.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "RecordReport")]
pub struct RecordReport {
    /// 0: trusted. 1: intact but not trusted. 2: rejected.
    pub exit: u8,
    /// Absent if the record is rejected.
    pub decision: Option<RecordDecision>,
    /// The result, in a sentence.
    pub reason: String,
    pub refusal: Option<RecordRefusal>,
    pub claim_type: Option<RecordFormat>,
    /// The key that verifies the signature.
    pub signer: Option<PublicKey>,
    /// The record's contents. Empty unless the signature is valid.
    pub facts: Vec<RecordFact>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "RecordFact")]
pub struct RecordFact {
    pub name: String,
    pub value: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "RecordRefusalCode")]
pub enum RecordRefusalCode {
    Unreadable,
    OverLimit,
    Malformed,
    UnknownFormat,
    Unsigned,
    NoKey,
    UntrustedSigner,
    BadSignature,
    Expired,
    NotYetValid,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema, thiserror::Error)]
#[error("{cause}")]
#[schemars(rename = "RecordRefusal")]
pub struct RecordRefusal {
    pub code: RecordRefusalCode,
    pub cause: String,
    pub remedy: String,
}

impl RecordRefusal {
    pub(crate) fn new(code: RecordRefusalCode, cause: impl AsRef<str>) -> Self {
        let remedy = match code {
            RecordRefusalCode::Unreadable => "Check the path.",
            RecordRefusalCode::OverLimit | RecordRefusalCode::Malformed | RecordRefusalCode::BadSignature => {
                "Get the record again from its signer."
            }
            RecordRefusalCode::UnknownFormat => "Give an Agent Manifest, a TRACE record or a signed SBOM.",
            RecordRefusalCode::Unsigned => "Ask for a signed record.",
            RecordRefusalCode::NoKey | RecordRefusalCode::UntrustedSigner => {
                "Get the public key from the signer, and give it as trusted."
            }
            RecordRefusalCode::Expired => {
                "Ask for a new record, or verify this one as of the time in question."
            }
            RecordRefusalCode::NotYetValid => "Check both clocks.",
        };
        Self { code, cause: truncate_and_escape(cause.as_ref(), 400), remedy: remedy.into() }
    }

    pub(super) fn new_malformed(cause: impl AsRef<str>) -> Self {
        Self::new(RecordRefusalCode::Malformed, cause)
    }
}

impl RecordReport {
    pub(crate) fn from_refusal(refusal: RecordRefusal, claim_type: Option<RecordFormat>) -> Self {
        Self { exit: 2, reason: refusal.cause.clone(), refusal: Some(refusal), claim_type, ..Self::default() }
    }
}

/// A parsed record whose signature has not been verified.
pub(super) struct UnverifiedRecord {
    pub signature: RecordSignature,
    /// The id of the signing key, according to the record.
    pub key_id: Option<String>,
    pub embedded_key: Option<PublicKey>,
    /// The content, or its validation error. A signature error is reported first.
    pub content: Result<RecordContent, RecordRefusal>,
}

pub(super) enum RecordSignature {
    Plain { message: Vec<u8>, signature: Vec<u8> },
    Envelope(crate::signing::dsse::Envelope),
}

pub(super) struct RecordContent {
    /// Unix seconds.
    pub issued_at: u64,
    pub expires_at: Option<u64>,
    pub facts: Vec<(&'static str, String)>,
}
