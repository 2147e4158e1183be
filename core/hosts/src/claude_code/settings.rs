//! The schemas of Claude Code's settings files.

use std::collections::BTreeMap;

use serde_json::value::RawValue;
use serde_json::{Map, Value};

use crate::config::SettingRole::{
    Displayed, Environment, Hooks, Ignored, Masked, Permissions, Projects, Rules, Servers,
};
use crate::config::schema::{RoleTable, iter_strings};
use crate::config::{DiscoverySettings, ItemKind, Scope, SettingsSchema, SettingsStructure};
use crate::settings_file::{format_json_error, strip_comments};

pub static SETTINGS: SettingsSchema = SettingsSchema {
    is_hooks_file: true,
    merge_discovery_settings: Some(merge_discovery_settings),
    ..SettingsSchema::from_roles(ROLES, Masked(ItemKind::Setting))
};

/// `.claude.json` or `.config.json`.
pub static STATE: SettingsSchema = SettingsSchema {
    parse_partially: Some(parse_state_file),
    merge_discovery_settings: Some(merge_discovery_settings),
    ..SettingsSchema::from_roles(
        &[(Servers, "mcpServers"), (Environment, "env"), (Projects(&PROJECT_STATE), "projects")],
        Ignored,
    )
};

static PROJECT_STATE: SettingsSchema =
    SettingsSchema { is_false_unset: true, ..SettingsSchema::from_roles(PROJECT_ROLES, Ignored) };

pub static SCHEDULE: SettingsSchema =
    SettingsSchema::from_structure(SettingsStructure::SingleItemOf(ItemKind::Schedule));

static ROLES: RoleTable = &[
    (Hooks, "hooks"),
    (Permissions, "permissions"),
    (Environment, "env"),
    (Servers, "mcpServers"),
    (
        Masked(ItemKind::Helper),
        "apiKeyHelper awsAuthRefresh awsCredentialExport fileSuggestion gcpAuthRefresh otelHeadersHelper policyHelper \
         processWrapper statusLine subagentStatusLine",
    ),
    (Displayed(ItemKind::Model), "availableModels fallbackModel model modelOverrides"),
    (
        Displayed(ItemKind::Grant),
        "allowManagedHooksOnly allowManagedPermissionRulesOnly disableAllHooks disabledMcpjsonServers \
         enableAllProjectMcpServers enabledMcpjsonServers enabledPlugins extraKnownMarketplaces sandbox \
         skipDangerousModePermissionPrompt",
    ),
    (
        Masked(ItemKind::Grant),
        "allowedMcpServers autoMode blockedMarketplaces deniedMcpServers strictKnownMarketplaces",
    ),
    (Displayed(ItemKind::Setting), "agent autoMemoryDirectory claudeMdExcludes outputStyle skillOverrides"),
    (
        Ignored,
        "$schema alwaysThinkingEnabled autoScrollEnabled awaySummaryEnabled editorMode effortLevel feedbackSurveyRate \
         feedbackSurveyState preferredNotifChannel prefersReducedMotion promptSuggestionEnabled showClearContextOnPlanAccept \
         showThinkingSummaries showTurnDuration spinnerTipsEnabled spinnerTipsOverride spinnerVerbs \
         syntaxHighlightingDisabled terminalProgressBarEnabled terminalTitleFromRename theme tui verbose viewMode voice \
         voiceEnabled",
    ),
];

static PROJECT_ROLES: RoleTable = &[
    (Servers, "mcpServers"),
    (Rules("allow"), "allowedTools"),
    (
        Displayed(ItemKind::Trust),
        "disabledMcpServers disabledMcpjsonServers enableAllProjectMcpServers enabledMcpServers enabledMcpjsonServers \
         hasClaudeMdExternalIncludesApproved hasTrustDialogAccepted",
    ),
];

fn merge_discovery_settings(discovery: &mut DiscoverySettings, scope: Scope, settings: &Map<String, Value>) {
    let get_setting = |key| settings.get(key).unwrap_or(&Value::Null);
    let variables = get_setting("env").as_object().into_iter().flatten();
    discovery
        .env
        .extend(variables.filter_map(|(name, value)| Some((name.clone(), value.as_str()?.to_owned()))));
    discovery.excludes.extend(iter_strings(get_setting("claudeMdExcludes")));
    discovery
        .additional_directories
        .extend(iter_strings(&get_setting("permissions")["additionalDirectories"]).map(|path| (path, scope)));
    discovery.memory_directory =
        get_setting("autoMemoryDirectory").as_str().map(str::to_owned).or(discovery.memory_directory.take());
    let plugins = get_setting("pluginConfigs").as_object().into_iter().flat_map(Map::values);
    let mut choices = plugins
        .map(|plugin| &plugin["options"]["instructionFiles"])
        .chain([get_setting("instructionFiles"), get_setting("projectInstructions")]);
    discovery.loads_both_instruction_files |=
        choices.any(|choice| !choice.is_null() && choice != "claude-md-or-agents-md");
}

/// `.claude.json` can be megabytes long, so only its servers, `env` and the projects that match `is_selected_project`
/// are parsed.
pub fn parse_state_file(bytes: &[u8], is_selected_project: &dyn Fn(&str) -> bool) -> Result<Value, String> {
    type Members<'a> = BTreeMap<String, &'a RawValue>;
    let text = strip_comments(bytes)?;
    let members: Members = serde_json::from_slice(&text).map_err(format_json_error)?;
    let parse_raw = |raw: &RawValue| serde_json::from_str::<Value>(raw.get()).map_err(format_json_error);
    let mut state = Map::new();
    for key in ["mcpServers", "env"] {
        if let Some(value) = members.get(key) {
            state.insert(key.to_owned(), parse_raw(value)?);
        }
    }
    if let Some(projects) = members.get("projects") {
        let projects: Members = serde_json::from_str(projects.get()).map_err(format_json_error)?;
        let selected = projects
            .into_iter()
            .filter(|(path, _)| is_selected_project(path))
            .map(|(path, raw)| Ok((path, parse_raw(raw)?)));
        state.insert("projects".to_owned(), Value::Object(selected.collect::<Result<_, String>>()?));
    }
    Ok(Value::Object(state))
}
