//! One reported difference between two states of an item.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::snapshot::{ItemKind, Scope};

/// The severity of a change, highest first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(rename = "Weight")]
pub enum Severity {
    RunsCode,
    #[serde(rename = "rights")]
    Permissions,
    NotMeasured,
    #[serde(rename = "steers")]
    Configuration,
    /// Shown by `status`, but not in the session banner.
    Routine,
}

/// Its strings are masked and escaped.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Change {
    /// The item's id.
    pub item: String,
    pub scope: Scope,
    pub kind: ItemKind,
    pub name: String,
    pub weight: Severity,
    pub summary: String,
    pub file: String,
    pub notes: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub history: Option<History>,
    /// The item's id, the part's name and the file's path, unescaped.
    #[serde(skip)]
    pub source: ChangeSource,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct ChangeSource {
    pub id: String,
    pub(crate) part: Option<String>,
    pub(crate) file: String,
    /// The commands that are new, unmasked.
    pub(crate) commands: Vec<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct History {
    /// From the file's modification time, which anyone with write access can set.
    pub age_seconds: Option<u64>,
    /// The author of the last commit that changed the file.
    pub author: Option<String>,
    pub uncommitted: Option<bool>,
    /// The masked diff from the approved text to the current text.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub diff: Option<String>,
}
