//! The errors of the override and attestation commands.

use forestay_base::diagnostic::Diagnostic;
use forestay_base::path::AbsPath;
use forestay_base::text::truncate_and_escape;
use forestay_base::world::QueryError;
use forestay_drift::DriftError;
use forestay_evidence::EvidenceError;
use forestay_hosts::Host;

#[derive(Debug)]
pub enum EngineError {
    Drift(DriftError),
    Evidence(EvidenceError),
    UnreadableTokens { directory: AbsPath, cause: QueryError },
    UnknownCallId { id: String },
    UnreadableCall { id: String, cause: QueryError },
    InvalidSkipCount { max_count: u8 },
    InvalidOffDuration { max_hours: u64 },
    OverrideSaveFailed,
    NoHost,
    UnreadableLog(QueryError),
    TranscriptHostMismatch { transcript_host: Host, requested_host: Host },
    InvalidRunUrl,
    MissingCommit,
    OutputNotFile { path: AbsPath },
    OutputSaveFailed { directory: AbsPath },
}

impl From<DriftError> for EngineError {
    fn from(error: DriftError) -> Self {
        Self::Drift(error)
    }
}

impl From<EvidenceError> for EngineError {
    fn from(error: EvidenceError) -> Self {
        Self::Evidence(error)
    }
}

impl From<EngineError> for Diagnostic {
    fn from(error: EngineError) -> Self {
        match error {
            EngineError::Drift(error) => error.into(),
            EngineError::Evidence(error) => error.into(),
            EngineError::UnreadableTokens { directory, cause } => {
                Self::new("override.unreadable-tokens", format!("cannot read {directory}: {cause}"))
            }
            EngineError::UnknownCallId { id } => Self::new(
                "override.unknown-call-id",
                format!(
                    "no denied call is pending with the id \"{}\": it is used, expired or mistyped",
                    truncate_and_escape(&id, 40)
                ),
            )
            .with_help("See `forestay log`"),
            EngineError::UnreadableCall { id, cause } => {
                Self::new("override.unreadable-call", format!("cannot read denied call {id}: {cause}"))
            }
            EngineError::InvalidSkipCount { max_count } => {
                Self::new("override.invalid-skip-count", format!("skip covers from 1 to {max_count} calls"))
            }
            EngineError::InvalidOffDuration { max_hours } => Self::new(
                "override.invalid-off-duration",
                format!("the guard can be off for 1 second to {max_hours} hours"),
            ),
            EngineError::OverrideSaveFailed => {
                Self::new("override.save-failed", "the command did not take effect")
            }
            EngineError::NoHost => Self::new("attestation.no-host", "there is no agent to sign for"),
            EngineError::UnreadableLog(cause) => {
                Self::new("attestation.unreadable-log", format!("cannot read the decision log: {cause}"))
            }
            EngineError::TranscriptHostMismatch { transcript_host, requested_host } => Self::new(
                "attestation.transcript-host-mismatch",
                format!(
                    "the run record is {}'s, not {}'s",
                    transcript_host.get_display_name(),
                    requested_host.get_display_name()
                ),
            ),
            EngineError::InvalidRunUrl => {
                Self::new("attestation.invalid-run-url", "the run's URL is not a plain http or https address")
            }
            EngineError::MissingCommit => {
                Self::new("attestation.missing-commit", "a signed SBOM requires a commit")
                    .with_help("create one, or pass its full id with --commit")
            }
            EngineError::OutputNotFile { path } => {
                Self::new("attestation.output-not-file", format!("nothing was written: {path} is not a file"))
            }
            EngineError::OutputSaveFailed { directory } => {
                Self::new("attestation.save-failed", format!("cannot write the records to {directory}"))
            }
        }
    }
}
