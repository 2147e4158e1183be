//! Cursor. It also runs the hooks registered for Claude Code, with its own payloads.

mod config;
mod protocol;

use forestay_base::request::Shell;

use crate::event_kind::{EventSpec, HookStage};
use crate::spec::{HostCapabilities, HostSpec, ManagedDirectories, ProtectedPaths};
use crate::tool::ToolMapping;

pub(crate) static SPEC: HostSpec = HostSpec {
    id: "cursor",
    title: "Cursor",
    executable_name: "cursor-agent",
    directory_name: ".cursor",
    directory_variable: None,
    managed_directories: ManagedDirectories {
        linux: "/etc/cursor",
        macos: "/Library/Application Support/Cursor",
        windows: r"C:\ProgramData\Cursor",
    },
    hooks_file: "hooks.json",
    project_variable: Some("CURSOR_PROJECT_DIR"),
    plugin_root_variable: Some("CURSOR_PLUGIN_ROOT"),
    hook_disabling_variables: &[],
    events: &[
        EventSpec::new_fail_closed("preToolUse"),
        EventSpec { can_ask: true, ..EventSpec::new_fail_closed("beforeShellExecution") },
        EventSpec::new_fail_closed("beforeReadFile"),
        EventSpec::new_fail_closed("beforeMCPExecution"),
        EventSpec::new_fail_open("sessionStart", HookStage::SessionStart),
        EventSpec::new_fail_open("postToolUse", HookStage::AfterTool),
        EventSpec::new_fail_open("postToolUseFailure", HookStage::AfterTool),
        EventSpec::new_fail_open("stop", HookStage::Stop),
        EventSpec { registration: None, ..EventSpec::new_fail_closed("beforeTabFileRead") },
        EventSpec::new_ignored("afterShellExecution"),
        EventSpec::new_ignored("afterMCPExecution"),
        EventSpec::new_ignored("afterFileEdit"),
        EventSpec::new_ignored("afterTabFileEdit"),
        EventSpec::new_ignored("beforeSubmitPrompt"),
    ],
    // `Read`, `Write` and `Grep` are in Claude Code's table.
    tools: &[
        ("Shell", ToolMapping::Command { command: "command", shell: None }),
        ("Delete", ToolMapping::Delete { path: "file_path" }),
        ("WriteShellStdin", ToolMapping::Custom(protocol::map_stdin_write)),
        ("MCP:*", ToolMapping::Custom(protocol::map_mcp_tool)),
        ("List ReadLints", ToolMapping::Inert),
    ],
    windows_shell: Shell::Powershell,
    protocol: &protocol::CursorProtocol,
    capabilities: HostCapabilities {
        displays_user_messages: false,
        accepts_user_message_after_start: false,
        needs_notice_queue: false,
        hides_stdin: false,
        reports_start_directory: false,
        starts_hooks_in_workspace: false,
        reports_final_cwd: false,
        loads_hooks_once: false,
        runs_imported_hooks: true,
        normalizes_mcp_server_names: false,
    },
    protected_paths: ProtectedPaths {
        forestay_plugin: &["~/.cursor/plugins/*/forestay", "~/.cursor/plugins/cache/*/forestay"],
        hooks: &[
            ".cursor/hooks.json",
            "/etc/cursor",
            "/library/application support/cursor/hooks.json",
            "/programdata/cursor/hooks.json",
        ],
        settings: &[
            ".cursor/mcp.json",
            ".cursor/cli.json",
            ".cursor/cli-config.json",
            ".cursor/permissions.json",
            ".cursor/sandbox.json",
            ".cursor/hooks",
            "~/.cursor/plugins",
            "~/.config/cursor/cli-config.json",
        ],
        credentials: &["~/.config/cursor/auth.json"],
        hook_setting_names: &["hooks.json"],
    },
    config: config::CONFIG,
};
