//! Finds the settings that keep a host from running Forestay's registered hook.

mod claude;
mod codex;

use forestay_base::context::Context;
use forestay_base::path::AbsPath;
use forestay_base::world::{QueryError, World};
use forestay_hosts::config::HookPolicyFormat;
use forestay_hosts::{Host, settings_file as parse};
use serde_json::Value;

pub use self::claude::is_claude_user_hook_blocked_by_policy;

const MAX_SETTINGS_BYTES: u64 = 64 << 20;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum HookRegistration {
    UserSettings,
    Plugin,
}

/// Returns what disables the hook for a session of `host` that starts in `context.cwd`.
pub fn find_hook_blockers(
    host: Host,
    registration: HookRegistration,
    context: &Context,
    world: &dyn World,
) -> Vec<HookBlocker> {
    match host.get_spec().config.hook_policy {
        Some(HookPolicyFormat::LayeredSettings) => claude::find_blockers(registration, context, world),
        Some(HookPolicyFormat::ManagedRequirements) => codex::find_blockers(context, world),
        None => Vec::new(),
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct HookBlocker {
    pub message: String,
    pub remedy: String,
}

impl HookBlocker {
    fn from_setting(key: &str, file: &SettingsFile) -> Self {
        let remedy = if file.is_managed {
            "ask your administrator to remove that setting"
        } else {
            "remove that setting"
        };
        Self { message: format!("hooks are disabled by `{key}` in {}", file.path), remedy: remedy.to_owned() }
    }

    fn from_load_error(path: &AbsPath, error: &str) -> Self {
        Self {
            message: format!("cannot check the managed settings in {path}: {error}"),
            remedy: "ask your administrator to fix that path".to_owned(),
        }
    }
}

struct SettingsFile {
    path: AbsPath,
    settings: Value,
    is_managed: bool,
}

/// Returns the `paths` that exist. A file that cannot be checked is added to `blockers`.
fn load_managed_files(
    paths: Vec<AbsPath>,
    blockers: &mut Vec<HookBlocker>,
    world: &dyn World,
) -> Vec<SettingsFile> {
    let mut files = Vec::new();
    for path in paths {
        let parsed = match world.read_file(&path, MAX_SETTINGS_BYTES) {
            Err(QueryError::NotFound | QueryError::NotAFile) => continue,
            Err(error) => Err(error.to_string()),
            Ok(bytes) if path.get_file_name().ends_with(".toml") => parse::parse_toml(&bytes),
            Ok(bytes) => parse::parse_jsonc(&bytes).and_then(|settings| {
                let is_valid =
                    settings.is_object() && (parse::is_strict_json(&bytes) || bytes.trim_ascii().is_empty());
                is_valid.then_some(settings).ok_or_else(|| "the file is not a strict JSON object".to_owned())
            }),
        };
        match parsed {
            Ok(settings) => files.push(SettingsFile { path, settings, is_managed: true }),
            Err(error) => blockers.push(HookBlocker::from_load_error(&path, &error)),
        }
    }
    files
}

/// Returns the last of `files` for which `get_flag` has a value, with that value.
fn find_effective_flag<'a>(
    files: impl IntoIterator<Item = &'a SettingsFile>,
    get_flag: impl Fn(&Value) -> Option<bool>,
) -> Option<(&'a SettingsFile, bool)> {
    files.into_iter().filter_map(|file| Some((file, get_flag(&file.settings)?))).last()
}
