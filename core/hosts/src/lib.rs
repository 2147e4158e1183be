//! The coding agents that Forestay supports. Each is one module with a static [`HostSpec`] and a [`HostProtocol`].

pub mod claude_code;
pub mod codex;
pub mod config;
mod cursor;
pub mod disabling;
mod envelope;
mod event;
mod event_kind;
mod protocol;
mod response;
pub mod settings_file;
mod spec;
mod tool;

pub use event::{Event, MAX_PAYLOAD_BYTES, PayloadError};
pub use event_kind::{EventSpec, HookFailureMode, HookStage};
pub use protocol::{CallRelation, HostProtocol};
pub use response::HookResponse;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
pub use spec::{HostCapabilities, HostSpec, ManagedDirectories, ProtectedPaths};
pub use tool::ToolMapping;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Host {
    ClaudeCode,
    Codex,
    Cursor,
}

#[derive(Debug, thiserror::Error)]
#[error("{:?} is not a host: use {}", .0, Host::format_id_list())]
pub struct UnknownHostError(String);

impl Host {
    /// In the order of declaration.
    pub const ALL: [Self; 3] = [Self::ClaudeCode, Self::Codex, Self::Cursor];
    /// Used where the caller names no host and none is detected.
    pub const DEFAULT: Self = Self::ClaudeCode;

    pub fn get_spec(self) -> &'static HostSpec {
        match self {
            Self::ClaudeCode => &claude_code::SPEC,
            Self::Codex => &codex::SPEC,
            Self::Cursor => &cursor::SPEC,
        }
    }

    pub fn iter_specs() -> impl Iterator<Item = &'static HostSpec> {
        Self::ALL.into_iter().map(Self::get_spec)
    }

    /// Returns the identifier used on the command line.
    pub fn get_id(self) -> &'static str {
        self.get_spec().id
    }

    pub fn get_display_name(self) -> &'static str {
        self.get_spec().title
    }

    /// Returns every host's id, as in `a, b or c`.
    pub fn format_id_list() -> String {
        format_list(Self::ALL.map(Self::get_id), "or")
    }

    /// Returns every host's display name, with `conjunction` before the last.
    pub fn format_name_list(conjunction: &str) -> String {
        format_list(Self::ALL.map(Self::get_display_name), conjunction)
    }

    /// Returns this host, then the others. A host can run a hook that was registered for another, so a name that this
    /// host does not define is looked up in the other specs.
    fn iter_lookup_order(self) -> impl Iterator<Item = Self> {
        [self].into_iter().chain(Self::ALL.into_iter().filter(move |host| *host != self))
    }
}

fn format_list([first_names @ .., last_name]: [&str; Host::ALL.len()], conjunction: &str) -> String {
    format!("{} {conjunction} {last_name}", first_names.join(", "))
}

impl std::str::FromStr for Host {
    type Err = UnknownHostError;

    fn from_str(id: &str) -> Result<Self, UnknownHostError> {
        Self::ALL.into_iter().find(|host| host.get_id() == id).ok_or_else(|| UnknownHostError(id.to_owned()))
    }
}

/// Returns true for a host's configuration directory, and for `.agents`, which several hosts share.
pub fn is_host_directory_name(name: &str) -> bool {
    name == SHARED_DIRECTORY_NAME || Host::iter_specs().any(|spec| spec.directory_name == name)
}

pub const SHARED_DIRECTORY_NAME: &str = ".agents";

/// The session id of `forestay doctor`'s calls, which are evaluated normally but not logged.
pub const PROBE_SESSION: &str = "forestay-doctor";
