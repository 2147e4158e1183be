//! The effects of a request. Every shell, inline language and file tool is reduced to effects, and rules evaluate
//! nothing else.

mod exemptions;
mod resource;
mod summary;

use forestay_base::span::Span;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub(crate) use self::exemptions::{Exemption, ExemptionSet, apply_exemptions};
pub use self::resource::Resource;
pub use self::summary::EffectSummary;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Action {
    Read,
    /// Copy to a location that is not known to contain secrets.
    Copy,
    /// Send to another machine.
    Send,
    Write,
    Move,
    Delete,
    /// Change the owner or the mode.
    Permit,
    /// Run text as code.
    Execute,
    /// Discard work that git tracks or could track.
    Discard,
    /// Remove something that is not a file.
    Destroy,
    Publish,
    /// Change the configuration of the system or a service.
    Change,
    /// Start a program. The subject is its command line.
    Run,
    /// Call an MCP tool. The subject is its name, then its arguments as JSON.
    Call,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Target {
    // Paths.
    Ordinary,
    Disposable,
    Home,
    System,
    SystemFile,
    Project,
    GitDir,
    Source,
    Data,
    /// A project directory whose git status cannot be queried.
    Unversioned,
    Outside,
    Unresolved,
    Protected,
    Device,
    Startup,
    Secret,
    /// A file that often contains a key, or a directory that contains credentials at any depth.
    LikelySecret,
    /// One token or password.
    Credential,
    Guard,
    Hooks,
    AgentSettings,

    // Code.
    Fetched,
    Decoded,
    /// Code whose text is unknown before the call runs, as in `eval "$COMMAND"`.
    Unseen,
    /// A file or a piece of code that exists, but could not be read or analyzed.
    Unanalyzed,
    /// An effect that could not be resolved and does not block the request.
    Opaque,
    /// An interactive shell or client whose later input the host does not report.
    BareShell,
    /// Input to a running process that the host does not report.
    Typed,
    ReverseShell,
    ForkBomb,
    /// Input that could not be checked at all.
    Unchecked,
    GuardControl,
    UnguardedAgent,

    // Git.
    Changes,
    Stash,
    Branch,
    History,
    RemoteHistory,
    RemoteRef,
    Commits,

    // Services.
    Database,
    Infrastructure,
    Storage,
    ContainerData,
    Repository,
    Package,
    Release,
    Deployment,
    Exposure,

    // The operating system.
    Volume,
    Backups,
    Accounts,
    Privilege,
    Root,
    Power,
    Protection,
    Services,
    Processes,
    SystemPackages,
    Packages,
    Schedule,
    Logs,
    Registry,
    Boot,
}

/// How a write treats the existing content of a file.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum WriteMode {
    Truncate,
    Append,
    Edit,
}

/// A position in a script that the call runs.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct ScriptLocation {
    pub file_name: String,
    /// One-based.
    pub line: usize,
}

/// Where an effect comes from.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Provenance {
    /// The range in the call's command.
    pub span: Option<Span>,
    pub location: Option<ScriptLocation>,
    /// The code was on disk before the call; the agent did not type it.
    pub in_existing_script: bool,
    /// The effect happens only if an earlier `cd` fails.
    pub after_failed_cd: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Effect {
    pub action: Action,
    pub target: Target,
    pub resource: Resource,
    /// Set for a write to a file.
    pub write_mode: Option<WriteMode>,
    pub provenance: Provenance,
    pub(crate) exemptions: ExemptionSet,
}

impl Effect {
    pub fn new(action: Action, target: Target, resource: Resource) -> Self {
        Self {
            action,
            target,
            resource,
            write_mode: None,
            provenance: Provenance::default(),
            exemptions: ExemptionSet::default(),
        }
    }
}
