//! The administrator's settings that disable a user's hooks in Codex.

use forestay_base::context::Context;
use forestay_base::world::World;
use forestay_hosts::Host;
use serde_json::Value;

use super::{HookBlocker, find_effective_flag, load_managed_files};

/// A cloud bundle or a macOS profile can override these files, so Codex's own list of hooks takes precedence.
pub(crate) fn find_blockers(context: &Context, world: &dyn World) -> Vec<HookBlocker> {
    let Some(directory) = Host::Codex.get_spec().get_managed_directory(context.os) else { return Vec::new() };
    let mut blockers = Vec::new();
    let paths = ["managed_config.toml", "requirements.toml"].map(|name| directory.join(name));
    let files = load_managed_files(paths.into(), &mut blockers, world);
    let requirements = files.iter().filter(|file| file.path.get_file_name() == "requirements.toml");
    if let Some((file, true)) =
        find_effective_flag(requirements, |settings| settings["allow_managed_hooks_only"].as_bool())
    {
        blockers.push(HookBlocker::from_setting("allow_managed_hooks_only", file));
    }
    let get_hooks_feature = |settings: &Value| settings["features"]["hooks"].as_bool();
    if let Some((file, false)) = find_effective_flag(&files, get_hooks_feature) {
        blockers.push(HookBlocker::from_setting("features.hooks = false", file));
    }
    blockers
}
