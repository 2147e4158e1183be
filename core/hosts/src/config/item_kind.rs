//! The kind and scope of a configuration item.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Scope {
    Managed,
    User,
    Project,
    /// The user's own configuration for this project only.
    Local,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(rename = "ItemKind")]
pub enum ItemKind {
    Instructions,
    Rule,
    Memory,
    Skill,
    Subagent,
    Command,
    Workflow,
    OutputStyle,
    Schedule,
    Plugin,
    PluginData,
    Hook,
    /// A setting whose value is a command, such as `statusLine`.
    Helper,
    Script,
    McpServer,
    /// Lists of rules, each part named `allow RULE`, `ask RULE`, `deny RULE` or `directory PATH`.
    Permissions,
    /// Any other setting that grants or restricts a permission, including sandbox settings.
    Grant,
    Trust,
    Model,
    Environment,
    Setting,
    /// Forestay's own `.forestay.toml`.
    Policy,
    /// A directory whose contents cannot be read.
    #[serde(rename = "folder")]
    Directory,
    /// Information that the agent reports about itself.
    SelfReported,
}

impl Scope {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Managed => "managed",
            Self::User => "user",
            Self::Project => "project",
            Self::Local => "local",
        }
    }

    pub fn is_per_project(self) -> bool {
        matches!(self, Self::Project | Self::Local)
    }
}

impl ItemKind {
    /// Returns the kind's name in an item id, and its display title.
    pub fn get_id_and_title(self) -> (&'static str, &'static str) {
        match self {
            Self::Instructions => ("instructions", "instructions"),
            Self::Rule => ("rule", "rule"),
            Self::Memory => ("memory", "memory"),
            Self::Skill => ("skill", "skill"),
            Self::Subagent => ("subagent", "subagent"),
            Self::Command => ("command", "command"),
            Self::Workflow => ("workflow", "workflow"),
            Self::OutputStyle => ("output-style", "output style"),
            Self::Schedule => ("schedule", "schedule"),
            Self::Plugin => ("plugin", "plugin"),
            Self::PluginData => ("plugin-data", "plugin data"),
            Self::Hook => ("hook", "hook"),
            Self::Helper => ("helper", "helper command"),
            Self::Script => ("script", "script"),
            Self::McpServer => ("mcp-server", "MCP server"),
            Self::Permissions => ("permissions", "permissions"),
            Self::Grant => ("grant", "setting"),
            Self::Trust => ("trust", "trust"),
            Self::Model => ("model", "setting"),
            Self::Environment => ("environment", "environment"),
            Self::Setting => ("setting", "setting"),
            Self::Policy => ("policy", "Forestay policy"),
            Self::Directory => ("folder", "folder"),
            Self::SelfReported => ("self-reported", "self-reported"),
        }
    }
}
