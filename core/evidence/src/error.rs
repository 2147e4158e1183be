//! The errors of signing, and of reading transcripts and SBOMs. A failed verification is a report, not an error.

use forestay_base::diagnostic::Diagnostic;
use forestay_base::keys::KeyError;
use forestay_base::path::AbsPath;

#[derive(Debug)]
pub enum EvidenceError {
    UnusableKeyFile {
        path: AbsPath,
        cause: String,
    },
    UnusableIdentity {
        path: AbsPath,
        cause: String,
    },
    InvalidKeyVariable(KeyError),
    /// An unset CI secret arrives as an empty variable, and must not become a key that nobody trusts.
    EmptyKeyVariable,
    KeySaveFailed {
        path: AbsPath,
    },
    UnusableTranscript {
        file: String,
        cause: String,
    },
    UnusableSbom {
        path: AbsPath,
        cause: String,
    },
    SbomFormatMismatch {
        old_format: &'static str,
        new_format: &'static str,
    },
    /// The attestation's content cannot be encoded.
    UnsignableRecord {
        cause: String,
    },
}

impl From<EvidenceError> for Diagnostic {
    fn from(error: EvidenceError) -> Self {
        match error {
            EvidenceError::UnusableKeyFile { path, cause } => {
                Self::new("evidence.unusable-key-file", format!("cannot use the key in {path}: {cause}"))
            }
            EvidenceError::UnusableIdentity { path, cause } => Self::new(
                "evidence.unusable-identity",
                format!("cannot use your signing key {path}: {cause}"),
            )
            .with_help("Restore the file, or move it away to start with a new key"),
            EvidenceError::InvalidKeyVariable(cause) => Self::new(
                "evidence.invalid-key-variable",
                format!("cannot use the key in FORESTAY_SIGNING_KEY: {cause}"),
            ),
            EvidenceError::EmptyKeyVariable => {
                Self::new("evidence.empty-key-variable", "FORESTAY_SIGNING_KEY is set but empty")
                    .with_help("give it the key, or unset it to use your own identity")
            }
            EvidenceError::KeySaveFailed { path } => Self::new(
                "evidence.key-save-failed",
                format!("nothing was signed: cannot save a new key as {path}"),
            ),
            EvidenceError::UnusableTranscript { file, cause } => Self::new(
                "evidence.unusable-transcript",
                format!("cannot use the run record {file}: {cause}"),
            ),
            EvidenceError::UnusableSbom { path, cause } => {
                Self::new("evidence.unusable-sbom", format!("cannot compare {path}: {cause}"))
            }
            EvidenceError::SbomFormatMismatch { old_format, new_format } => Self::new(
                "evidence.sbom-format-mismatch",
                format!("one SBOM is {old_format} and the other {new_format}"),
            )
            .with_help("both must have the same format"),
            EvidenceError::UnsignableRecord { cause } => Self::new("evidence.unsignable-record", cause),
        }
    }
}
