//! Claude Code. It defined the default protocol, and other hosts read some of its files.

mod config;
pub mod settings;

use forestay_base::request::{ContentChange, Shell, ToolRequest};
use serde_json::Value;

pub use self::config::{MARKETPLACE_PATH, PLUGIN_MANIFEST_PATH};
use crate::disabling::HOOK_DISABLING_VARIABLES;
use crate::event_kind::{EventSpec, HookStage};
use crate::protocol::HostProtocol;
use crate::spec::{HostCapabilities, HostSpec, ManagedDirectories, ProtectedPaths};
use crate::tool::{ToolMapping, ToolResult, get_required_string};

/// Several other hosts set it too.
pub const PROJECT_VARIABLE: &str = "CLAUDE_PROJECT_DIR";

pub(crate) static SPEC: HostSpec = HostSpec {
    id: "claude-code",
    title: "Claude Code",
    executable_name: "claude",
    directory_name: ".claude",
    directory_variable: Some("CLAUDE_CONFIG_DIR"),
    managed_directories: ManagedDirectories {
        linux: "/etc/claude-code",
        macos: "/Library/Application Support/ClaudeCode",
        windows: r"C:\Program Files\ClaudeCode",
    },
    hooks_file: "settings.json",
    project_variable: Some(PROJECT_VARIABLE),
    plugin_root_variable: Some("CLAUDE_PLUGIN_ROOT"),
    hook_disabling_variables: &HOOK_DISABLING_VARIABLES,
    events: &[
        EventSpec { can_ask: true, ..EventSpec::new_fail_closed("PreToolUse") },
        EventSpec::new_fail_open("SessionStart", HookStage::SessionStart),
        EventSpec::new_fail_open("PostToolUse", HookStage::AfterTool),
        EventSpec::new_fail_open("PostToolUseFailure", HookStage::AfterTool),
        EventSpec::new_fail_open("Stop", HookStage::Stop),
        EventSpec::new_fail_open("ConfigChange", HookStage::ConfigChange),
        EventSpec::new_fail_open("InstructionsLoaded", HookStage::InstructionsLoaded),
        EventSpec::new_ignored("PermissionRequest"),
        EventSpec::new_ignored("PermissionDenied"),
        EventSpec::new_ignored("PostToolBatch"),
        EventSpec::new_ignored("UserPromptSubmit"),
        EventSpec::new_ignored("SessionEnd"),
        EventSpec::new_ignored("SubagentStart"),
        EventSpec::new_ignored("SubagentStop"),
        EventSpec::new_ignored("PreCompact"),
        EventSpec::new_ignored("CwdChanged"),
    ],
    tools: &[
        ("Bash", ToolMapping::Command { command: "command", shell: None }),
        ("PowerShell", ToolMapping::Command { command: "command", shell: Some(Shell::Powershell) }),
        ("Monitor", ToolMapping::Custom(map_monitor)),
        ("Read", ToolMapping::Read { path: "file_path" }),
        ("Grep", ToolMapping::Search { paths: &["path", "file_path"], glob: "glob" }),
        ("Write", ToolMapping::Write { path: "file_path", content: "content" }),
        (
            "Edit MultiEdit",
            ToolMapping::Edit { path: "file_path", old_text: "old_string", new_text: "new_string" },
        ),
        ("NotebookEdit", ToolMapping::Custom(map_notebook_edit)),
        ("Agent Glob Task TodoWrite WebSearch", ToolMapping::Inert),
    ],
    windows_shell: Shell::Bash,
    protocol: &ClaudeCodeProtocol,
    capabilities: HostCapabilities {
        displays_user_messages: true,
        accepts_user_message_after_start: true,
        // For `ConfigChange` and `InstructionsLoaded`.
        needs_notice_queue: true,
        hides_stdin: false,
        reports_start_directory: true,
        starts_hooks_in_workspace: false,
        reports_final_cwd: true,
        loads_hooks_once: false,
        runs_imported_hooks: false,
        normalizes_mcp_server_names: false,
    },
    protected_paths: ProtectedPaths {
        forestay_plugin: &["~/.claude/plugins/cache/*/forestay"],
        hooks: &[
            ".claude/settings.json",
            ".claude/settings.local.json",
            "/etc/claude-code",
            "/library/application support/claudecode",
            "/program files/claudecode",
        ],
        settings: &[
            "~/.claude.json",
            "~/.claude/.claude.json",
            "~/.claude/.config.json",
            "~/.claude/shell-snapshots",
            "~/.claude/session-env",
            "~/.claude/plugins",
            "~/.claude/remote-settings.json",
            ".claude/hooks",
            ".mcp.json",
        ],
        credentials: &["~/.claude/.credentials.json"],
        hook_setting_names: &["managed-settings.json", "managed-settings.d", "disableallhooks"],
    },
    config: config::CONFIG,
};

struct ClaudeCodeProtocol;

impl HostProtocol for ClaudeCodeProtocol {}

/// With only `ws`, the tool listens to a WebSocket and runs nothing.
fn map_monitor<'e>(_: &str, input: &'e Value) -> ToolResult<'e> {
    if input.get("ws").is_some() && input.get("command").is_none() {
        return Ok(None);
    }
    Ok(Some(ToolRequest::Command { shell: Shell::Bash, text: get_required_string(input, "command")? }))
}

fn map_notebook_edit<'e>(_: &str, input: &'e Value) -> ToolResult<'e> {
    let path = get_required_string(input, "notebook_path")?;
    Ok(Some(ToolRequest::Write { path, change: ContentChange::Edit("", "") }))
}
