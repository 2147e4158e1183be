//! A range in a command.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Byte offsets into the analyzed command.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Span {
    pub start: usize,
    pub end: usize,
}
