//! Codex's installer. Codex skips a hook until the user trusts it.

mod app_server;
mod trust;

use forestay_base::context::Context;
use forestay_base::path::AbsPath;
use forestay_drift::{HookRegistration, find_hook_blockers};
use serde_json::Value;

use self::app_server::{CodexHook, list_forestay_hooks};
use self::trust::MANUAL_TRUST_REMEDY;
use super::{HostInstaller, InstalledHook, TrustStore};
use crate::setup::HostConfigDirectory;
use crate::setup::hooks_file::HandlerIndex;
use crate::setup::probe::HostVersion;
use crate::setup::report::ReportSection;
use crate::system::NATIVE_WORLD;

/// The oldest version observed to support `onFailure`.
const FAILS_CLOSED_SINCE: HostVersion = HostVersion([0, 177, 4]);

pub struct CodexInstaller;

impl HostInstaller for CodexInstaller {
    fn validate_syntax(&self, text: &str) -> anyhow::Result<()> {
        serde_json::from_str::<Value>(text)?;
        Ok(())
    }

    fn accepts_bom(&self) -> bool {
        false
    }

    fn render_command_skill(&self, text: String) -> Vec<(&'static str, String)> {
        let policy = "policy:\n  allow_implicit_invocation: false\n";
        vec![("agents/openai.yaml", policy.into()), ("SKILL.md", text)]
    }

    fn get_trust_store(&self) -> Option<&dyn TrustStore> {
        Some(&trust::CodexTrustStore)
    }

    fn diagnose_installed_hooks(
        &self,
        host_config: &HostConfigDirectory,
        _: &Value,
        context: &Context,
        section: &mut ReportSection,
    ) {
        diagnose_hooks(host_config, None, context, section);
    }

    fn diagnose_plugin_hooks(
        &self,
        host_config: &HostConfigDirectory,
        directory: &AbsPath,
        context: &Context,
        section: &mut ReportSection,
    ) {
        diagnose_hooks(host_config, Some(directory), context, section);
    }

    fn is_hook_active(&self, hook: &InstalledHook, _: &Context) -> bool {
        let position = HandlerIndex { event: hook.event.into(), group: hook.group_index, index: Some(0) };
        trust::is_hook_trusted(hook.host_config, &position, hook.manifest_entry)
    }

    #[cfg(test)]
    fn get_plugin_format(&self) -> Option<super::PluginFormat> {
        use serde_json::json;

        Some(super::PluginFormat {
            // With braces, the host would substitute the path into the shell command itself.
            build_command: |script, event| json!({"command": format!("\"$PLUGIN_ROOT/{script}\" {event}")}),
            marketplace_path: ".agents/plugins/marketplace.json",
            build_marketplace: |path, _| {
                json!({
                    "name": "forestay",
                    "plugins": [{"name": "forestay", "source": {"source": "local", "path": path}}],
                })
            },
            extra_files: &[],
        })
    }
}

/// Diagnoses the hooks in the `plugin` directory, or the installed hooks if it is `None`.
fn diagnose_hooks(
    host_config: &HostConfigDirectory,
    plugin: Option<&AbsPath>,
    context: &Context,
    section: &mut ReportSection,
) {
    let trust_remedy =
        plugin.map_or("run `forestay install codex`", |_| "start Codex, and trust them in its review");
    if let Some(version) =
        HostVersion::detect_installed(host_config, context).filter(|version| *version < FAILS_CLOSED_SINCE)
    {
        let message = format!("Codex {version} is too old to be relied on to fail closed");
        section.add_problem(message, format!("update it to {FAILS_CLOSED_SINCE} or later"));
    }
    let registration = plugin.map_or(HookRegistration::UserSettings, |_| HookRegistration::Plugin);
    let find_blockers = || find_hook_blockers(host_config.host, registration, context, NATIVE_WORLD);
    let listing = match list_forestay_hooks(host_config, plugin, &context.cwd) {
        Ok(listing) => listing,
        Err(error) => {
            section.add_blockers(find_blockers());
            return section.add_problem(
                format!("cannot tell whether the hooks are trusted: {error:#}"),
                MANUAL_TRUST_REMEDY,
            );
        }
    };
    let list_events = |predicate: fn(&CodexHook) -> bool| {
        let hooks = listing.hooks.iter().filter(|hook| predicate(hook));
        Some(hooks.map(|hook| hook.event_name.as_str()).collect::<Vec<_>>().join(", "))
            .filter(|list| !list.is_empty())
    };
    if listing.hooks.len() < host_config.host.get_spec().iter_registered_events().count() {
        let blockers = find_blockers();
        if !blockers.is_empty() {
            return section.add_blockers(blockers);
        }
        let errors = listing.errors.iter().map(|error| error["message"].as_str().unwrap_or_default());
        let causes: Vec<_> = listing.warnings.iter().map(String::as_str).chain(errors).collect();
        let remedy = match causes[..] {
            [] if plugin.is_some() => {
                "enable the plugin, and remove any `hooks = false` from config.toml".into()
            }
            [] => "remove `hooks = false` from [features] in your config.toml or this project's, \
                or ask your administrator whether `allow_managed_hooks_only` is set"
                .into(),
            _ => format!("fix what Codex reports: {}", causes.join("; ")),
        };
        section.add_problem("hooks are disabled: Codex does not load them in this directory", remedy);
    } else if let Some(list_events) = list_events(|hook| !hook.enabled) {
        section.add_problem(format!("disabled in Codex: {list_events}"), trust_remedy);
    } else if let Some(list_events) = list_events(|hook| hook.trust_status != "trusted") {
        section.add_problem(format!("untrusted, so Codex skips them: {list_events}"), trust_remedy);
    } else {
        section.add_pass("Codex trusts the hooks");
    }
}
