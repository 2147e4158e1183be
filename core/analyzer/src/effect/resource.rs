//! What an effect acts on.

use forestay_base::path::AbsPath;

use crate::value::literal::unescape_path;
use crate::value::{AbstractText, AbstractValue};

#[derive(Debug, Clone, PartialEq)]
pub enum Resource {
    /// One path that is known exactly.
    Path(AbsPath),
    /// A path with wildcards or unknown parts.
    PathPattern(AbstractValue),
    /// The uncommitted changes that `pathspecs` select in the worktree around `directory`. No pathspec means all.
    GitWorktree {
        directory: AbstractValue,
        pathspecs: Vec<AbstractValue>,
    },
    /// Branches, stashes or other refs of the repository around `directory`. No name means any.
    GitRef {
        directory: AbstractValue,
        names: Vec<AbstractValue>,
    },
    /// `arguments` is JSON. A host's own tool has no `server`.
    McpTool {
        server: Option<String>,
        name: String,
        arguments: String,
    },
    /// A program's command line.
    Command {
        line: AbstractValue,
        cwd: AbsPath,
    },
    /// Something with no address, such as a table or the cause of a failed analysis.
    Description(AbstractValue),
    Unknown,
}

impl Resource {
    /// `path` is in the interpreter's encoding.
    pub(crate) fn from_encoded_path(path: &AbsPath) -> Self {
        if path.as_str().is_literal() {
            Self::Path(unescape_path(path).into_owned())
        } else {
            Self::PathPattern(AbstractValue::from_encoded(path.to_string()))
        }
    }

    /// `qualified_name` has the form `mcp__server__tool`, or is the name of a host's own tool.
    pub(crate) fn from_tool_call(qualified_name: &str, arguments: String) -> Self {
        match qualified_name.strip_prefix("mcp__").and_then(|rest| rest.split_once("__")) {
            Some((server, name)) => {
                Self::McpTool { server: Some(server.to_owned()), name: name.to_owned(), arguments }
            }
            None => Self::McpTool { server: None, name: qualified_name.to_owned(), arguments },
        }
    }

    /// Returns the text that rules match and that messages show.
    pub fn to_subject(&self) -> String {
        match self {
            Self::Path(path) => path.to_string(),
            Self::PathPattern(text) | Self::Command { line: text, .. } | Self::Description(text) => {
                text.to_string()
            }
            Self::McpTool { server: Some(server), name, arguments } => {
                format!("mcp__{server}__{name} {arguments}")
            }
            Self::McpTool { server: None, name, arguments } => format!("{name} {arguments}"),
            Self::GitWorktree { .. } | Self::GitRef { .. } | Self::Unknown => String::new(),
        }
    }

    /// Returns the length of the resource's text in bytes, which is charged to the analysis budget.
    pub(crate) fn count_bytes(&self) -> usize {
        match self {
            Self::Path(path) => path.as_str().len(),
            Self::PathPattern(text) | Self::Command { line: text, .. } | Self::Description(text) => {
                text.as_encoded().len()
            }
            Self::GitWorktree { pathspecs: values, .. } | Self::GitRef { names: values, .. } => {
                values.iter().map(|value| value.as_encoded().len()).sum()
            }
            Self::McpTool { name, arguments, .. } => name.len() + arguments.len(),
            Self::Unknown => 0,
        }
    }
}
