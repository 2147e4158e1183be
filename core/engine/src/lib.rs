//! Forestay's logic: the hook pipeline, overrides, the audit log, and the API for the bindings.
//!
//! It does no I/O. It queries a [`world::World`], and returns file operations as data.

pub mod api;
pub mod attestation;
mod error;
pub mod hook;
pub mod log;
pub mod overrides;

pub use error::EngineError;
// The documented Rust interface, and the types in its signatures.
pub use forestay_base::{context, path, world};
pub use forestay_drift as drift;
pub use forestay_evidence::bundle;
pub use forestay_hosts as host;
