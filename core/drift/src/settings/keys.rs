//! The keys that have the same meaning in every settings schema.

use forestay_hosts::config::{Scope, SettingRole, SettingsSchema};

/// Whether an empty list or table here allows nothing, where an absent one sets no limit.
pub(crate) fn restricts_when_empty(role: SettingRole, key: &str, scope: Scope) -> bool {
    matches!(key, "availableModels" | "mcpAllowlist" | "terminalAllowlist")
        || (role == SettingRole::Servers && scope == Scope::Managed)
}

/// Returns true for keys with masked lists whose order is irrelevant.
pub(crate) fn is_unordered_list(key: &str) -> bool {
    matches!(
        key,
        "allowedHttpHookUrls"
            | "allowedMcpServers"
            | "blockedMarketplaces"
            | "deniedMcpServers"
            | "disabled_tools"
            | "enabled_tools"
            | "env_vars"
            | "httpHookAllowedEnvVars"
            | "strictKnownMarketplaces"
    )
}

/// Returns true for keys that the host updates automatically, in a marketplace or schedule entry.
pub(crate) fn is_timestamp_key(key: &str) -> bool {
    matches!(key, "lastUpdated" | "last_updated" | "last_revision" | "lastFiredAt")
}

/// Returns true for keys under which every value is masked, whatever its format.
pub(crate) fn is_secret_key(key: &str) -> bool {
    matches!(key, "env" | "headers" | "http_headers" | "query_params" | "set" | "auth" | "oauth" | "args")
        || forestay_analyzer::mask::is_secret_name(key)
}

/// Keys whose value is a command, at any depth.
pub(crate) fn is_command_key(schema: &SettingsSchema, key: &str) -> bool {
    matches!(key, "command" | "commandWindows" | "headersHelper" | "runtimeExecutable" | "install" | "start")
        || schema.command_keys.contains(&key)
}

/// Cursor's keys whose value is a list of command lines, or a script's path from the file's directory.
pub(crate) fn is_worktree_setup(key: &str) -> bool {
    key.starts_with("setup-worktree")
}
