//! One installer per host.

mod claude_code;
mod codex;
mod cursor;

use forestay_base::context::Context;
use forestay_base::path::AbsPath;
use forestay_hosts::{HookFailureMode, Host};
use serde_json::{Value, json};

use super::HostConfigDirectory;
use super::events::TIMEOUT_SECONDS;
use super::hooks_file::HandlerMove;
use super::install_manifest::InstallManifestEntry;
use super::pending_writes::PendingWrites;
use super::report::ReportSection;
use super::skills::COMMAND_MARKER;

/// In the order of `Host::ALL`.
const INSTALLERS: [&dyn HostInstaller; Host::ALL.len()] =
    [&claude_code::ClaudeCodeInstaller, &codex::CodexInstaller, &cursor::CursorInstaller];

pub fn get_installer(host: Host) -> &'static dyn HostInstaller {
    INSTALLERS[host as usize]
}

/// An entry that `install` wrote to a hooks file.
pub struct InstalledHook<'a> {
    pub host_config: &'a HostConfigDirectory,
    /// The whole hooks file.
    pub settings: &'a Value,
    pub event: &'a str,
    /// The entry's index in the list of `event`.
    pub group_index: usize,
    pub manifest_entry: &'a InstallManifestEntry,
}

/// The defaults implement the formats that most hosts share.
pub trait HostInstaller {
    /// Fails if the host's parser rejects `text` as a hooks file.
    fn validate_syntax(&self, text: &str) -> anyhow::Result<()>;

    /// Whether the host loads a hooks file that starts with a byte order mark.
    fn accepts_bom(&self) -> bool {
        true
    }

    /// Returns the `version` that a hooks file requires.
    fn get_file_version(&self) -> Option<u32> {
        None
    }

    /// Whether the host can start the hook from `command` and `args`, without a shell.
    fn can_bypass_shell(&self, _host_config: &HostConfigDirectory, _context: &Context) -> bool {
        false
    }

    /// Builds the entry for an event's hook list. `command` is an object with `command` and optional `args`.
    fn build_hook_entry(&self, failure_mode: HookFailureMode, command: Value) -> Value {
        let mut handler = json!({"type": "command"});
        for (key, value) in command.as_object().into_iter().flatten() {
            handler[key] = value.clone();
        }
        handler["timeout"] = TIMEOUT_SECONDS.into();
        if failure_mode == HookFailureMode::FailClosed {
            handler["onFailure"] = "block".into();
        }
        // No `matcher`: the hook sees every tool, and Cursor imports no Claude Code file that has none.
        json!({"hooks": [handler]})
    }

    /// Returns the files of a skill that only the user may invoke, relative to its directory. `text` is its `SKILL.md`.
    fn render_command_skill(&self, text: String) -> Vec<(&'static str, String)> {
        let front_matter = format!("\ndisable-model-invocation: true{COMMAND_MARKER}");
        vec![("SKILL.md", text.replacen(COMMAND_MARKER, &front_matter, 1))]
    }

    /// Returns `None` if the host runs a registered hook without a trust record.
    fn get_trust_store(&self) -> Option<&dyn TrustStore> {
        None
    }

    /// Reports the conditions that keep the host from running the hooks in `settings`, or from failing closed.
    fn diagnose_installed_hooks(
        &self,
        host_config: &HostConfigDirectory,
        settings: &Value,
        context: &Context,
        section: &mut ReportSection,
    );

    /// Like [`Self::diagnose_installed_hooks`], for Forestay's plugin in `directory`.
    fn diagnose_plugin_hooks(
        &self,
        _host_config: &HostConfigDirectory,
        _directory: &AbsPath,
        _context: &Context,
        _section: &mut ReportSection,
    ) {
    }

    /// Returns true only if the host certainly runs `hook`.
    fn is_hook_active(&self, hook: &InstalledHook, context: &Context) -> bool;

    /// Returns the environment variables to set when `doctor` runs the host's executable.
    fn get_probe_environment(&self) -> &'static [(&'static str, &'static str)] {
        &[]
    }

    /// Builds a pre-tool payload for the shell `command`, without `session_id` and `cwd`.
    fn build_probe_payload(&self, command: &str) -> Value {
        json!({"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": command}})
    }

    /// Returns the JSON pointers to the decision and to the reason in a pre-tool response.
    fn get_decision_pointers(&self) -> (&'static str, &'static str) {
        ("/hookSpecificOutput/permissionDecision", "/hookSpecificOutput/permissionDecisionReason")
    }

    /// Returns `None` if Forestay has no plugin for the host.
    #[cfg(test)]
    fn get_plugin_format(&self) -> Option<PluginFormat>;
}

/// A host's record of the hooks that the user trusts.
pub trait TrustStore {
    fn get_path(&self, host_config: &HostConfigDirectory) -> AbsPath;

    /// Stages the records of Forestay's registered hooks.
    fn grant_trust(
        &self,
        host_config: &HostConfigDirectory,
        entry: &mut InstallManifestEntry,
        pending_writes: &mut PendingWrites,
    ) -> anyhow::Result<()>;

    /// Stages the file without the records that install added, leaving everything else unchanged.
    fn revoke_trust(
        &self,
        host_config: &HostConfigDirectory,
        entry: &mut InstallManifestEntry,
        pending_writes: &mut PendingWrites,
    ) -> anyhow::Result<()>;

    /// Keeps the user's hooks trusted when their positions change. Stage this before the hooks file, so that an
    /// interrupted run can recompute `moves` from that file.
    fn apply_handler_moves(
        &self,
        host_config: &HostConfigDirectory,
        moves: &[HandlerMove],
        entry: &mut InstallManifestEntry,
        pending_writes: &mut PendingWrites,
    ) -> anyhow::Result<()>;
}

/// The host-specific inputs of the generator in `plugin/generated.rs`.
#[cfg(test)]
pub struct PluginFormat {
    /// Builds a hook's `command` and `args` from the script's path in the plugin and the event name.
    pub build_command: fn(&str, &str) -> Value,
    /// Relative to the repository's root.
    pub marketplace_path: &'static str,
    /// Builds the marketplace manifest from the plugin's path and description.
    pub build_marketplace: fn(&str, &str) -> Value,
    /// Each file's path in the plugin, and its content.
    pub extra_files: &'static [(&'static str, &'static str)],
}

#[cfg(test)]
mod tests {
    use forestay_hosts::{Event, HookResponse, HookStage};

    use super::*;

    #[test]
    fn probe_matches_each_hosts_protocol() {
        let context = Context::new_minimal("/home/user".parse().unwrap(), "/home/user".parse().unwrap());
        for host in Host::ALL {
            let installer = get_installer(host);
            let payload = installer.build_probe_payload("echo hello").to_string();
            let event = Event::parse(host, payload.as_bytes(), &context).unwrap();
            assert_eq!((event.host, event.stage, event.is_recognized), (host, HookStage::BeforeTool, true));
            assert_eq!(event.to_tool_request().unwrap().unwrap().get_subject(), "echo hello");

            let stdout = HookResponse::Deny("REASON".into()).to_outcome(&event).stdout;
            let response: Value = serde_json::from_str(&stdout).unwrap();
            let (decision_pointer, reason_pointer) = installer.get_decision_pointers();
            assert_eq!(response.pointer(decision_pointer), Some(&json!("deny")), "{host:?}");
            assert_eq!(response.pointer(reason_pointer), Some(&json!("REASON")), "{host:?}");
        }
    }

    #[test]
    fn hook_entry_depends_on_failure_mode() {
        for host in Host::ALL {
            let build_entry =
                |failure_mode| get_installer(host).build_hook_entry(failure_mode, json!({"command": "x"}));
            assert_ne!(
                build_entry(HookFailureMode::FailClosed),
                build_entry(HookFailureMode::FailOpen),
                "{host:?}"
            );
        }
    }
}
