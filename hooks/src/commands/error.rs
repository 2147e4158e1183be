//! The error that ends a command.

use std::io;

use forestay_base::diagnostic::Diagnostic;
use forestay_core::EngineError;
use forestay_drift::DriftError;
use forestay_evidence::EvidenceError;

pub enum CliError {
    Diagnosed(Diagnostic),
    /// A failure of the native I/O layer or of an installer, with its chain of causes.
    System(anyhow::Error),
}

impl CliError {
    pub fn is_broken_pipe(&self) -> bool {
        let Self::System(error) = self else { return false };
        error.downcast_ref::<io::Error>().is_some_and(|cause| cause.kind() == io::ErrorKind::BrokenPipe)
    }

    pub fn to_diagnostic(&self) -> Diagnostic {
        match self {
            Self::Diagnosed(diagnostic) => diagnostic.clone(),
            Self::System(error) => Diagnostic::new("cli.system-error", format!("{error:#}")),
        }
    }
}

macro_rules! impl_from_errors {
    ($variant:ident: $($error:ty),*) => {
        $(impl From<$error> for CliError {
            fn from(error: $error) -> Self {
                Self::$variant(error.into())
            }
        })*
    };
}

impl_from_errors!(Diagnosed: Diagnostic, DriftError, EngineError, EvidenceError);
impl_from_errors!(System: anyhow::Error, io::Error);
