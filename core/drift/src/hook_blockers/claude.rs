//! The settings that disable hooks in Claude Code. Each list of files is in ascending precedence.

use forestay_base::context::Context;
use forestay_base::path::AbsPath;
use forestay_base::world::{QueryError, World};
use forestay_hosts::claude_code::settings::parse_state_file;
use forestay_hosts::disabling::{HOOK_DISABLING_VARIABLES, has_mistyped_key, is_truthy};
use forestay_hosts::{Host, settings_file as parse};
use serde_json::{Value, json};

use super::{
    HookBlocker, HookRegistration, MAX_SETTINGS_BYTES, SettingsFile, find_effective_flag, load_managed_files,
};
use crate::approvals::own_plugin::PLUGIN_ID;
use crate::layout::ProjectLayout;

pub(crate) fn find_blockers(
    registration: HookRegistration,
    context: &Context,
    world: &dyn World,
) -> Vec<HookBlocker> {
    let layout = ProjectLayout::discover_layout(Host::ClaudeCode, &context.cwd, context, world);
    let mut blockers = Vec::new();
    let managed_files = load_policy_files(context, &mut blockers, world);
    // The cached server-managed settings apply to some accounts only, so either source may be in effect.
    let remote_files =
        load_managed_files(vec![layout.config_directory.join("remote-settings.json")], &mut blockers, world);
    blockers.extend(find_policy_blockers(&managed_files, registration));
    blockers.extend(find_policy_blockers(&remote_files, registration));

    let user_file = load_unmanaged_file(layout.config_directory.join("settings.json"), true, world);
    let project_files = load_project_files(&layout, world);
    let all_files = || user_file.iter().chain(&project_files).chain(&managed_files);
    if let Some((file, true)) = find_effective_flag(all_files(), get_disable_all_hooks)
        && !file.is_managed
        && !is_managed_plugin(&managed_files, registration)
    {
        blockers.push(HookBlocker::from_setting("disableAllHooks", file));
    }
    if registration == HookRegistration::Plugin {
        let plugin_flag = find_effective_flag(all_files().chain(&remote_files), get_plugin_flag);
        blockers.extend(find_plugin_blocker(plugin_flag));
    }

    // A project's settings cannot set these variables.
    let state_file = load_state_file(&layout, context, world);
    for name in HOOK_DISABLING_VARIABLES {
        let files = state_file.iter().chain(&user_file).chain(&managed_files).chain(&remote_files);
        if let Some((file, true)) =
            find_effective_flag(files, |settings| settings["env"].get(name).map(is_truthy))
        {
            blockers.push(HookBlocker::from_setting(&format!("env.{name}"), file));
        } else if is_truthy(&json!(context.get_env_var(name))) {
            let message = format!("hooks are disabled by the environment variable {name}");
            blockers.push(HookBlocker { message, remedy: format!("unset {name}") });
        }
    }
    blockers
}

/// Returns true if the managed settings files disable the hooks in the user's settings, or cannot be checked.
pub fn is_claude_user_hook_blocked_by_policy(context: &Context, world: &dyn World) -> bool {
    let mut load_errors = Vec::new();
    let files = load_policy_files(context, &mut load_errors, world);
    !load_errors.is_empty() || !find_policy_blockers(&files, HookRegistration::UserSettings).is_empty()
}

/// Loads `managed-settings.json`, then the visible `.json` drop-in files in code point order.
fn load_policy_files(
    context: &Context,
    blockers: &mut Vec<HookBlocker>,
    world: &dyn World,
) -> Vec<SettingsFile> {
    let Some(directory) = Host::ClaudeCode.get_spec().get_managed_directory(context.os) else {
        return Vec::new();
    };
    let drop_in_directory = directory.join("managed-settings.d");
    let mut entries = world.list_directory(&drop_in_directory).unwrap_or_else(|error| {
        if error != QueryError::NotFound {
            blockers.push(HookBlocker::from_load_error(&drop_in_directory, &error.to_string()));
        }
        Vec::new()
    });
    entries.retain(|entry| entry.name.ends_with(".json") && !entry.name.starts_with('.'));
    entries.sort_unstable_by(|left, right| left.name.cmp(&right.name));
    let mut paths = vec![directory.join("managed-settings.json")];
    paths.extend(entries.iter().map(|entry| drop_in_directory.join(&entry.name)));
    load_managed_files(paths, blockers, world)
}

fn load_project_files(layout: &ProjectLayout, world: &dyn World) -> Vec<SettingsFile> {
    // `settings.json` is loaded from the start directory only. The root's is checked for sessions that start there.
    let candidates = [
        (layout.worktree_root.join(".claude/settings.json"), false),
        (layout.cwd.join(".claude/settings.json"), true),
        (layout.main_worktree_root.join(".claude/settings.local.json"), true),
        (layout.worktree_root.join(".claude/settings.local.json"), true),
        (layout.cwd.join(".claude/settings.local.json"), true),
    ];
    candidates
        .into_iter()
        .filter_map(|(path, is_loaded)| load_unmanaged_file(path, is_loaded, world))
        .collect()
}

fn load_unmanaged_file(path: AbsPath, is_loaded: bool, world: &dyn World) -> Option<SettingsFile> {
    let bytes = world.read_file(&path, MAX_SETTINGS_BYTES).ok()?;
    let mut settings = parse::parse_jsonc(&bytes).ok().filter(Value::is_object)?;
    // A file that Claude Code skips or rejects cannot enable hooks again.
    let is_applied = is_loaded && parse::is_strict_json(&bytes) && !has_mistyped_key(&settings);
    if !is_applied && get_disable_all_hooks(&settings) == Some(false) {
        settings["disableAllHooks"] = Value::Null;
    }
    Some(SettingsFile { path, settings, is_managed: false })
}

fn load_state_file(layout: &ProjectLayout, context: &Context, world: &dyn World) -> Option<SettingsFile> {
    let read_file = |path: AbsPath| Some((world.read_file(&path, MAX_SETTINGS_BYTES).ok()?, path));
    let (bytes, path) = layout.list_claude_state_paths(context).into_iter().rev().find_map(read_file)?;
    Some(SettingsFile { path, settings: parse_state_file(&bytes, &|_| false).ok()?, is_managed: false })
}

fn find_policy_blockers(files: &[SettingsFile], registration: HookRegistration) -> Vec<HookBlocker> {
    let mut blockers = Vec::new();
    let mut check_flag = |key: &str, get_flag: &dyn Fn(&Value) -> Option<bool>| {
        if let Some((file, true)) = find_effective_flag(files, |settings| get_flag(&settings[key])) {
            blockers.push(HookBlocker::from_setting(key, file));
        }
    };
    check_flag("disableAllHooks", &Value::as_bool);
    if !is_managed_plugin(files, registration) {
        check_flag("allowManagedHooksOnly", &parse_restriction);
    }
    if registration == HookRegistration::UserSettings {
        // The lists of all files are concatenated, so one without "hooks" changes nothing.
        check_flag("strictPluginOnlyCustomization", &|value| match value.as_array() {
            Some(features) => features.contains(&json!("hooks")).then_some(true),
            None => parse_restriction(value),
        });
    }
    blockers
}

/// Claude Code reads an invalid value of a restriction as `true`.
fn parse_restriction(value: &Value) -> Option<bool> {
    (!value.is_null()).then(|| *value != false && *value != "false")
}

/// The hooks of a plugin that managed settings enable count as managed hooks.
fn is_managed_plugin(managed_files: &[SettingsFile], registration: HookRegistration) -> bool {
    registration == HookRegistration::Plugin
        && matches!(find_effective_flag(managed_files, get_plugin_flag), Some((_, true)))
}

fn find_plugin_blocker(plugin_flag: Option<(&SettingsFile, bool)>) -> Option<HookBlocker> {
    let (message, remedy) = match plugin_flag {
        Some((_, true)) => return None,
        Some((file, false)) => {
            (format!("the plugin is disabled in {}", file.path), "enable it there".to_owned())
        }
        None => ("the plugin is not enabled".to_owned(), format!("run `claude plugin enable {PLUGIN_ID}`")),
    };
    Some(HookBlocker { message, remedy })
}

fn get_disable_all_hooks(settings: &Value) -> Option<bool> {
    settings["disableAllHooks"].as_bool()
}

fn get_plugin_flag(settings: &Value) -> Option<bool> {
    settings["enabledPlugins"][PLUGIN_ID].as_bool()
}
