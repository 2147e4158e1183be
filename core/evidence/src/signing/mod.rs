//! The user's signing identity, and DSSE envelopes.

pub mod dsse;
pub mod identity;
