//! What an agent requests, independent of its host.

use std::borrow::Cow;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::path::AbsPath;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Shell {
    /// Includes the zsh syntax that agents write.
    #[default]
    Bash,
    Powershell,
    Cmd,
}

impl std::str::FromStr for Shell {
    type Err = serde::de::value::Error;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        Self::deserialize(serde::de::value::StrDeserializer::new(name))
    }
}

/// One operation that an agent requests. Paths may be relative or start with `~`.
#[derive(Debug, Clone)]
pub enum ToolRequest<'c> {
    Command {
        shell: Shell,
        text: &'c str,
    },
    Read {
        path: &'c str,
    },
    /// A search of the contents of a file or directory, perhaps only of the files that match `glob`.
    Search {
        path: &'c str,
        glob: Option<&'c str>,
    },
    Write {
        path: &'c str,
        change: ContentChange<'c>,
    },
    Delete {
        path: &'c str,
    },
    /// In Codex's `apply_patch` format.
    Patch {
        text: &'c str,
    },
    /// A call to an MCP tool, or to any other tool for which only the argument names are known.
    Tool {
        name: Cow<'c, str>,
        input: Cow<'c, Value>,
    },
    /// Input written to a running process. The host reports only its `length`.
    StdinWrite {
        length: u64,
    },
}

/// A command that a host runs on a tool's behalf, with no tool call of its own.
#[derive(Debug, Clone)]
pub struct ImpliedCommand {
    pub shell: Shell,
    /// The command, or why it could not be read.
    pub text: Result<String, String>,
    /// The file that contains the command, and its zero-based line.
    pub location: Option<(AbsPath, usize)>,
}

impl ToolRequest<'_> {
    /// Returns the request's command, path or tool name.
    pub fn get_subject(&self) -> &str {
        match self {
            Self::Command { text, .. } | Self::Patch { text } => text,
            Self::Read { path }
            | Self::Search { path, .. }
            | Self::Write { path, .. }
            | Self::Delete { path } => path,
            Self::Tool { name, .. } => name,
            Self::StdinWrite { .. } => "typed input",
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum ContentChange<'t> {
    Replace(&'t str),
    Append(&'t str),
    /// An in-place edit: the removed text and the inserted text, as far as they are known.
    Edit(&'t str, &'t str),
}
