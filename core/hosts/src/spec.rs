//! The static description of a host. Other crates read these fields and never compare `Host` values.

use forestay_base::context::{Context, Os};
use forestay_base::path::AbsPath;
use forestay_base::request::Shell;

use crate::config::ConfigSpec;
use crate::event_kind::{EventSpec, HookFailureMode, HookStage};
use crate::protocol::HostProtocol;
use crate::tool::ToolMapping;

pub struct HostSpec {
    /// The name on the command line. It must equal the serialized name of the `Host` variant.
    pub id: &'static str,
    pub title: &'static str,
    pub executable_name: &'static str,

    /// The configuration directory, relative to the home directory or to a project.
    pub directory_name: &'static str,
    /// The environment variable that relocates the user's configuration directory.
    pub directory_variable: Option<&'static str>,
    pub managed_directories: ManagedDirectories,
    /// The file in the configuration directory that lists the user's hooks.
    pub hooks_file: &'static str,
    /// The environment variable in which a hook receives the project directory.
    pub project_variable: Option<&'static str>,
    /// The environment variable in which a plugin's hook receives the plugin's directory.
    pub plugin_root_variable: Option<&'static str>,
    /// The environment variables with which the host starts without hooks.
    pub hook_disabling_variables: &'static [&'static str],

    /// In registration order. The first event of each stage is the most general one.
    pub events: &'static [EventSpec],
    /// Each entry has space-separated tool names. A name that ends in `*` is a prefix.
    pub tools: &'static [(&'static str, ToolMapping)],
    /// The shell that runs tool commands and hook commands on Windows.
    pub windows_shell: Shell,
    pub protocol: &'static dyn HostProtocol,
    pub capabilities: HostCapabilities,
    pub protected_paths: ProtectedPaths,
    pub config: ConfigSpec,
}

/// The directory of the administrator's settings.
pub struct ManagedDirectories {
    pub linux: &'static str,
    pub macos: &'static str,
    pub windows: &'static str,
}

/// How the host runs hooks and treats their responses.
pub struct HostCapabilities {
    /// Whether a message for the user is always displayed. Otherwise the model is asked to relay it.
    pub displays_user_messages: bool,
    /// Whether responses other than the one at session start may contain a message for the user.
    pub accepts_user_message_after_start: bool,
    /// Whether some events' responses are not displayed, so that their notices wait for a later event.
    pub needs_notice_queue: bool,
    /// Whether the agent can write to a running process's stdin without an event.
    pub hides_stdin: bool,
    /// Whether the session start event has the start directory as `cwd`.
    pub reports_start_directory: bool,
    /// Whether the workspace is only known as the hook process's working directory.
    pub starts_hooks_in_workspace: bool,
    /// Whether a post-tool event has the working directory after the call, not the one before.
    pub reports_final_cwd: bool,
    /// Whether a session keeps the hooks that it started with, ignoring a later install.
    pub loads_hooks_once: bool,
    /// Whether hooks imported from another host run concurrently, so that one event can reach Forestay twice.
    pub runs_imported_hooks: bool,
    /// Whether a tool name has `_` for each non-alphanumeric character of its MCP server's name.
    pub normalizes_mcp_server_names: bool,
}

/// The analyzer's build script adds these patterns to `path_classes.toml`, whose syntax they use.
pub struct ProtectedPaths {
    /// The locations of Forestay's own plugin.
    pub forestay_plugin: &'static [&'static str],
    /// Files that can register or disable hooks.
    pub hooks: &'static [&'static str],
    /// Other files that grant permissions or run commands.
    pub settings: &'static [&'static str],
    pub credentials: &'static [&'static str],
    /// Lowercase file names and keys. No override applies to a call that cannot be analyzed and contains one.
    pub hook_setting_names: &'static [&'static str],
}

impl HostSpec {
    pub fn get_directory_override<'c>(&self, context: &'c Context) -> Option<&'c str> {
        context.get_env_var(self.directory_variable?)
    }

    /// Returns the user's configuration directory. Symlinks and `~` are not resolved.
    pub fn get_config_directory(&self, context: &Context) -> AbsPath {
        self.get_directory_override(context)
            .map_or_else(|| context.home.join(self.directory_name), |directory| context.cwd.join(directory))
    }

    pub fn get_managed_directory(&self, os: Os) -> Option<AbsPath> {
        let directory = match os {
            Os::Linux => self.managed_directories.linux,
            Os::Macos => self.managed_directories.macos,
            Os::Windows => self.managed_directories.windows,
        };
        AbsPath::parse(directory).ok()
    }

    pub fn find_event(&self, name: &str) -> Option<&'static EventSpec> {
        self.events.iter().find(|event| event.name == name)
    }

    /// Returns the name of the first event at `stage`, or an empty string if the host has none.
    pub fn get_event_name(&self, stage: HookStage) -> &'static str {
        self.events.iter().find(|event| event.stage == stage).map_or("", |event| event.name)
    }

    /// Returns the events for which `install` registers the hook.
    pub fn iter_registered_events(&self) -> impl Iterator<Item = (&'static str, HookFailureMode)> + use<> {
        self.events.iter().filter_map(|event| Some((event.name, event.registration?)))
    }
}
