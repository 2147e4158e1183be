//! Verifies bundles and records from bytes that the caller supplies.

use forestay_base::platform::Platform;
use forestay_evidence::attestation;
use forestay_evidence::bundle::{self, BundleReport, Trust};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{ApiError, Attachments, get_single_attachment};

#[derive(Deserialize, JsonSchema)]
pub struct VerifyBundle {
    options: Option<Trust>,
}

impl VerifyBundle {
    pub(super) fn execute_request(
        self,
        attachments: Attachments,
        _: &impl Platform,
    ) -> Result<BundleReport, ApiError> {
        Ok(bundle::verify(get_single_attachment(attachments)?, &self.options.unwrap_or_default()))
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct VerifyRecord {
    /// Unix milliseconds.
    now_ms: u64,
    options: Option<attestation::RecordTrust>,
}

impl VerifyRecord {
    pub(super) fn execute_request(
        self,
        attachments: Attachments,
        _: &impl Platform,
    ) -> Result<attestation::RecordReport, ApiError> {
        Ok(attestation::verify_record(
            get_single_attachment(attachments)?,
            &self.options.unwrap_or_default(),
            self.now_ms,
        ))
    }
}
