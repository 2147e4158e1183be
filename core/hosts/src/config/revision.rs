//! Numbers the successive sets of files that a scan covers.
//!
//! `forestay.lock` records the revision that wrote it and is checked by a scan of that revision, so an upgrade does not
//! fail an unchanged project. To scan more of a project, add a revision, make it `CURRENT`, and enable the new source
//! from that revision on: with `ConfigSource::with_first_revision`, or by comparing `ScanRequest::revision`.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, PartialOrd, Serialize, Deserialize)]
pub struct ScanRevision(u32);

impl ScanRevision {
    /// Release 0.1.0.
    pub const V1: Self = Self(1);
    /// Adds package scripts, Codex's worktree environments, tracked dependencies and non-UTF-8 paths.
    pub const V2: Self = Self(2);
    pub const CURRENT: Self = Self::V2;

    pub fn is_supported(self) -> bool {
        (Self::V1..=Self::CURRENT).contains(&self)
    }
}

/// The revision of a lock that records none.
impl Default for ScanRevision {
    fn default() -> Self {
        Self::V1
    }
}
