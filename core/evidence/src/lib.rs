//! Signing, verdict bundles, attestations and SBOMs.

pub mod attestation;
pub mod bundle;
mod error;
pub mod signing;

pub use error::EvidenceError;
