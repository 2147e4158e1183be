//! Renders the core's reports as text or JSON. It does no I/O, and makes no decisions.
//!
//! Each report type documents whether its strings are already escaped. Those that are not are escaped here.

pub mod attestation;
pub mod drift;
pub mod log;
pub mod overrides;
pub mod rule_reference;
pub mod rules;
pub mod verdict;
pub mod verification;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum OutputFormat {
    Text,
    Json,
}

impl OutputFormat {
    pub fn from_json_flag(json: bool) -> Self {
        if json { Self::Json } else { Self::Text }
    }
}
