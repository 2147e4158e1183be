//! Claude Code's installer. It detects the conditions that prevent a registered hook from running or failing closed.

use forestay_base::context::Context;
use forestay_base::lossy_json::replace_lone_surrogates;
use forestay_base::path::AbsPath;
use forestay_drift::{HookRegistration, find_hook_blockers, is_claude_user_hook_blocked_by_policy};
use serde_json::Value;

use super::{HostInstaller, InstalledHook};
use crate::setup::HostConfigDirectory;
use crate::setup::probe::{self, HostVersion};
use crate::setup::report::ReportSection;
use crate::system::NATIVE_WORLD;

/// The release that introduced `onFailure`.
const FAILS_CLOSED_SINCE: HostVersion = HostVersion([2, 1, 295]);

pub struct ClaudeCodeInstaller;

impl HostInstaller for ClaudeCodeInstaller {
    fn validate_syntax(&self, text: &str) -> anyhow::Result<()> {
        serde_json::from_str::<Value>(&replace_lone_surrogates(text))?;
        Ok(())
    }

    /// An old Claude Code may drop `args`, and a hook started without them would block everything.
    fn can_bypass_shell(&self, host_config: &HostConfigDirectory, context: &Context) -> bool {
        HostVersion::detect_installed(host_config, context)
            .is_none_or(|version| version >= FAILS_CLOSED_SINCE)
    }

    fn diagnose_installed_hooks(
        &self,
        host_config: &HostConfigDirectory,
        _: &Value,
        context: &Context,
        section: &mut ReportSection,
    ) {
        diagnose_hooks(host_config, HookRegistration::UserSettings, context, section);
    }

    fn diagnose_plugin_hooks(
        &self,
        host_config: &HostConfigDirectory,
        _: &AbsPath,
        context: &Context,
        section: &mut ReportSection,
    ) {
        diagnose_hooks(host_config, HookRegistration::Plugin, context, section);
    }

    fn is_hook_active(&self, _: &InstalledHook, context: &Context) -> bool {
        !is_claude_user_hook_blocked_by_policy(context, NATIVE_WORLD)
    }

    /// Without this variable, `claude doctor` tests its connection to the network.
    fn get_probe_environment(&self) -> &'static [(&'static str, &'static str)] {
        &[("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1")]
    }

    #[cfg(test)]
    fn get_plugin_format(&self) -> Option<super::PluginFormat> {
        use serde_json::json;

        Some(super::PluginFormat {
            // A local plugin runs in place, so only the data directory identifies the home directory.
            build_command: |script, event| {
                json!({
                    "command": format!("${{CLAUDE_PLUGIN_ROOT}}/{script}"),
                    "args": [event, "${CLAUDE_PLUGIN_DATA}"],
                })
            },
            marketplace_path: forestay_hosts::claude_code::MARKETPLACE_PATH,
            build_marketplace: |path, description| {
                json!({
                    "name": "forestay",
                    "description": env!("CARGO_PKG_DESCRIPTION"),
                    "owner": {"name": "Forestay"},
                    "plugins": [{"name": "forestay", "source": path, "description": description}],
                })
            },
            extra_files: &[],
        })
    }
}

fn diagnose_hooks(
    host_config: &HostConfigDirectory,
    registration: HookRegistration,
    context: &Context,
    section: &mut ReportSection,
) {
    match HostVersion::detect_installed(host_config, context) {
        Some(version) if version < FAILS_CLOSED_SINCE => section.add_problem(
            format!("Claude Code {version} is too old to fail closed: if the hook breaks, the call runs"),
            format!("update it to {FAILS_CLOSED_SINCE} or later, then run `forestay install`"),
        ),
        Some(version) => {
            section.add_pass(format!("Claude Code {version} fails closed"));
            for error in find_settings_errors(host_config, context) {
                section.add_problem(
                    format!("Claude Code ignores this file and its hooks: {error}"),
                    "fix that value",
                );
            }
        }
        None => section.add_note(format!(
            "no `claude` on PATH reported its version; failing closed needs {FAILS_CLOSED_SINCE}"
        )),
    }
    section.add_blockers(find_hook_blockers(host_config.host, registration, context, NATIVE_WORLD));
}

/// One value of the wrong type makes Claude Code ignore the whole file. Only Claude Code knows the types, so this runs
/// `claude doctor`.
fn find_settings_errors(host_config: &HostConfigDirectory, context: &Context) -> Vec<String> {
    let report = probe::run_host_command(host_config, "doctor", context).unwrap_or_default();
    let path = host_config.get_hooks_path().to_string();
    let errors =
        report.lines().filter_map(|line| line.strip_prefix("- ")).filter(|line| line.starts_with(&path));
    // A "skipped" or "ignored" rule does not affect the rest of the file.
    errors
        .filter(|error| !error.contains("skipped") && !error.contains("ignored"))
        .map(String::from)
        .collect()
}
