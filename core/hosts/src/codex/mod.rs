//! Codex. It uses the default protocol, but cannot prompt the user.

mod config;

use forestay_base::request::{Shell, ToolRequest};
use serde_json::{Map, Value, json};

pub use self::config::SETTINGS;
use crate::event::Event;
use crate::event_kind::{EventSpec, HookStage};
use crate::protocol::{CallRelation, HostProtocol};
use crate::spec::{HostCapabilities, HostSpec, ManagedDirectories, ProtectedPaths};
use crate::tool::{ToolMapping, ToolResult, get_required_string};

pub(crate) static SPEC: HostSpec = HostSpec {
    id: "codex",
    title: "Codex",
    executable_name: "codex",
    directory_name: ".codex",
    directory_variable: Some("CODEX_HOME"),
    managed_directories: ManagedDirectories {
        linux: "/etc/codex",
        macos: "/etc/codex",
        windows: r"C:\ProgramData\OpenAI\Codex",
    },
    hooks_file: "hooks.json",
    project_variable: None,
    plugin_root_variable: Some("PLUGIN_ROOT"),
    hook_disabling_variables: &[],
    events: &[
        EventSpec::new_fail_closed("PreToolUse"),
        EventSpec::new_fail_open("SessionStart", HookStage::SessionStart),
        EventSpec::new_fail_open("PostToolUse", HookStage::AfterTool),
        EventSpec::new_fail_open("Stop", HookStage::Stop),
        EventSpec::new_ignored("PermissionRequest"),
        EventSpec::new_ignored("UserPromptSubmit"),
        EventSpec::new_ignored("SessionEnd"),
    ],
    tools: &[
        ("Bash", ToolMapping::Command { command: "command", shell: None }),
        ("apply_patch ApplyPatch", ToolMapping::Custom(map_patch)),
        ("view_image", ToolMapping::Custom(map_view_image)),
    ],
    windows_shell: Shell::Powershell,
    protocol: &CodexProtocol,
    capabilities: HostCapabilities {
        // `codex exec` discards them.
        displays_user_messages: false,
        accepts_user_message_after_start: true,
        needs_notice_queue: false,
        hides_stdin: true,
        reports_start_directory: true,
        starts_hooks_in_workspace: true,
        reports_final_cwd: false,
        loads_hooks_once: true,
        runs_imported_hooks: false,
        normalizes_mcp_server_names: true,
    },
    protected_paths: ProtectedPaths {
        forestay_plugin: &["~/.codex/plugins/cache/*/forestay"],
        hooks: &[".codex/hooks.json", "~/.codex/config.toml", "/etc/codex", "/programdata/openai/codex"],
        settings: &[
            "~/.codex/environments.toml",
            "~/.codex/shell_snapshots",
            ".codex/config.toml",
            ".codex/*.config.toml",
            ".codex/rules",
            ".codex/hooks",
            "~/.codex/.env",
            "~/.codex/plugins",
        ],
        credentials: &["~/.codex/auth.json", "~/.codex/.credentials.json"],
        hook_setting_names: &["hooks.json", "requirements.toml"],
    },
    config: config::CONFIG,
};

struct CodexProtocol;

impl HostProtocol for CodexProtocol {
    /// Codex can run a hook that was written for Claude Code. Only its payloads have `turn_id`.
    fn may_be_sender(&self, payload: &Map<String, Value>) -> bool {
        payload.contains_key("turn_id")
    }

    fn format_block(&self, event: &Event, reason: &str) -> Value {
        // A script run by the `exec` tool can suppress the block, but not the added context.
        let mut response = match event.get_name() {
            "PostToolUse" => self.format_notice(event, None, Some(reason)),
            _ => json!({}),
        };
        response["decision"] = "block".into();
        response["reason"] = reason.into();
        response
    }

    /// A patch inside a shell command is sent again as a separate call.
    fn has_later_events(&self, _: &Event) -> bool {
        true
    }

    fn get_call_relation<'e>(&self, event: &'e Event) -> CallRelation<'e> {
        event.get_id_field("parent_tool_use_id").map_or(CallRelation::Unrelated, CallRelation::PartOf)
    }
}

fn map_patch<'e>(_: &str, input: &'e Value) -> ToolResult<'e> {
    let text = [input, &input["patch"], &input["input"]].into_iter().find_map(Value::as_str);
    Ok(Some(ToolRequest::Patch { text: text.map_or_else(|| get_required_string(input, "command"), Ok)? }))
}

fn map_view_image<'e>(_: &str, input: &'e Value) -> ToolResult<'e> {
    Ok(Some(ToolRequest::Read { path: get_required_string(input, "path")? }))
}
