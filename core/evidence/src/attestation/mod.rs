//! Attestations: an agent's components, in formats that a third party can verify.
//!
//! An `Inventory` is the publishable part of a drift snapshot. `Sbom` combines it with a [`RunTranscript`], and each
//! format is generated from that.

pub mod attest;
mod cose;
pub mod cyclonedx;
mod diff;
pub mod file_names;
mod files;
pub mod inventory;
pub mod json;
mod manifest;
pub mod minimal;
mod report;
pub mod sbom;
pub mod session_start;
pub mod statement;
pub mod summary;
mod trace;
mod transcript;
mod verify;

pub use diff::{SbomChange, SbomDiff, diff_sboms};
pub use files::RecordVerifier;
pub use minimal::generate_schema as minimal_schema;
pub use report::{
    RecordDecision, RecordFact, RecordFormat, RecordRefusal, RecordRefusalCode, RecordReport, RecordTrust,
};
pub use transcript::RunTranscript;
pub use verify::{is_record, verify_record};
