//! Cursor's installer. It detects the conditions that make Cursor discard its hooks file.

use forestay_base::context::Context;
use forestay_base::path::AbsPath;
use forestay_hosts::HookFailureMode;
use serde_json::{Value, json};

use super::{HostInstaller, InstalledHook};
use crate::setup::events::TIMEOUT_SECONDS;
use crate::setup::report::ReportSection;
use crate::setup::{HostConfigDirectory, json_text};

/// Cursor discards a file that contains any other event name.
const KNOWN_EVENTS: &str = "sessionStart sessionEnd preToolUse postToolUse postToolUseFailure beforeShellExecution \
    afterShellExecution beforeMCPExecution afterMCPExecution beforeReadFile afterFileEdit beforeSubmitPrompt \
    subagentStart subagentStop preCompact stop afterAgentResponse afterAgentThought beforeTabFileRead \
    afterTabFileEdit workspaceOpen";

pub struct CursorInstaller;

impl HostInstaller for CursorInstaller {
    fn validate_syntax(&self, text: &str) -> anyhow::Result<()> {
        json_text::validate_jsonc(text)
    }

    fn get_file_version(&self) -> Option<u32> {
        Some(1)
    }

    fn build_hook_entry(&self, failure_mode: HookFailureMode, mut handler: Value) -> Value {
        handler["timeout"] = TIMEOUT_SECONDS.into();
        if failure_mode == HookFailureMode::FailClosed {
            handler["failClosed"] = true.into();
        }
        handler
    }

    fn diagnose_installed_hooks(
        &self,
        host_config: &HostConfigDirectory,
        settings: &Value,
        _: &Context,
        section: &mut ReportSection,
    ) {
        diagnose_hooks(settings, &host_config.get_hooks_path(), section);
    }

    fn is_hook_active(&self, hook: &InstalledHook, _: &Context) -> bool {
        let mut section = ReportSection::default();
        diagnose_hooks(hook.settings, &hook.host_config.get_hooks_path(), &mut section);
        section.checks.is_empty()
    }

    fn build_probe_payload(&self, command: &str) -> Value {
        json!({"hook_event_name": "beforeShellExecution", "cursor_version": "0", "command": command})
    }

    fn get_decision_pointers(&self) -> (&'static str, &'static str) {
        ("/permission", "/user_message")
    }

    #[cfg(test)]
    fn get_plugin_format(&self) -> Option<super::PluginFormat> {
        Some(super::PluginFormat {
            build_command: |script, event| json!({"command": format!("\"$CURSOR_PLUGIN_ROOT/{script}\" {event}")}),
            marketplace_path: ".cursor-plugin/marketplace.json",
            build_marketplace: |path, description| {
                json!({
                    "name": "forestay",
                    "owner": {"name": "Forestay"},
                    "plugins": [{"name": "forestay", "source": path, "description": description}],
                })
            },
            extra_files: &[("rules/forestay-verify.mdc", include_str!("../../../agent/forestay-verify.mdc"))],
        })
    }
}

/// One invalid user entry makes Cursor discard the whole file, including Forestay's hooks.
fn diagnose_hooks(settings: &Value, path: &AbsPath, section: &mut ReportSection) {
    let mut report_discarded =
        |cause: String| section.add_problem(format!("Cursor discards {path}: {cause}"), "fix that entry");
    // JavaScript also treats `1.0` as an integer.
    if !settings["version"].as_f64().is_some_and(|version| version >= 1.0 && version.fract() == 0.0) {
        report_discarded("`\"version\": 1` is required".into());
    }
    for (event, list) in settings["hooks"].as_object().into_iter().flatten() {
        let is_hook = |entry: &Value| entry["command"].is_string() || entry["prompt"].is_string();
        if !KNOWN_EVENTS.split(' ').any(|known| known == event) {
            report_discarded(format!("`{event}` is not a known Cursor event"));
        } else if !list.as_array().is_some_and(|entries| entries.iter().all(is_hook)) {
            report_discarded(format!("an entry under `{event}` has no `command`"));
        } else if list.to_string().contains("//") {
            report_discarded(format!("the `//` in an entry under `{event}` is parsed as a comment"));
        }
    }
}
