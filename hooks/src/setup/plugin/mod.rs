//! Forestay as a host plugin. The plugin script starts the hook with `--plugin` and the host's config directory.

#[cfg(test)]
mod generated;

use forestay_base::context::Context;
use forestay_base::path::AbsPath;
use forestay_drift::find_plugin_directory;
use forestay_hosts::{HookStage, Host};

use super::events::HookCommand;
use super::hooks_file::{HooksFile, compute_entry_digest};
use super::hosts::{InstalledHook, get_installer};
use super::install_manifest::InstallManifest;
use super::report::ReportSection;
use super::{HostConfigDirectory, doctor, files};
use crate::system::NativeWorld;

const SCRIPT: &str = "hooks/run";

/// The plugin's directory, if the host has the plugin and no installed hooks.
pub(super) fn find_standalone_plugin(
    host_config: &HostConfigDirectory,
    context: &Context,
) -> Option<AbsPath> {
    HooksFile::load_from_host(host_config).ok().filter(|file| !file.contains_forestay_hook())?;
    find_plugin_directory(host_config.host, context, &NativeWorld)
}

/// Runs the `doctor` checks for the plugin in `directory`.
pub(super) fn diagnose_plugin(
    host_config: &HostConfigDirectory,
    directory: &AbsPath,
    context: &Context,
) -> ReportSection {
    let mut section = ReportSection::new(host_config.host);
    section.add_pass(format!("the plugin is in {directory}"));
    get_installer(host_config.host).diagnose_plugin_hooks(host_config, directory, context, &mut section);
    let event = host_config.host.get_spec().get_event_name(HookStage::BeforeTool);
    let args = vec![event.into(), host_config.directory.join("plugins/data").to_string()];
    let hook_command = HookCommand {
        program: directory.join(SCRIPT).to_string(),
        args,
        bypasses_shell: true,
        ..HookCommand::new_shell_form(host_config.host, context)
    };
    doctor::diagnose_hook_execution(&hook_command, "run `forestay install`", context, &mut section);
    section
}

/// Whether the host also sends `event` to the hook that `install` registered. Returns false if uncertain: handling an
/// event twice is safer than not handling it.
pub fn is_event_handled_by_installed_hook(
    host: Host,
    directory: &str,
    event: &str,
    context: &Context,
) -> bool {
    let check = || {
        let directory = AbsPath::parse(directory).ok()?;
        let mut manifest = InstallManifest::load_or_default(context);
        let is_same_config = |host_config: &HostConfigDirectory| {
            host_config.host == host && files::is_same_file(&host_config.directory, &directory)
        };
        let host_config = manifest.list_host_configs().into_iter().find(is_same_config)?;
        let file = HooksFile::load_from_host(&host_config).ok().filter(HooksFile::is_loadable)?;
        let (settings, manifest_entry) =
            (file.parse_json().ok()?, manifest.get_or_insert_entry(&host_config));
        let listed = settings["hooks"][event].as_array()?;
        let group_index = listed
            .iter()
            .position(|entry| manifest_entry.entries.contains(&compute_entry_digest(event, entry)))?;
        let hook = InstalledHook {
            host_config: &host_config,
            settings: &settings,
            event,
            group_index,
            manifest_entry,
        };
        Some(get_installer(host).is_hook_active(&hook, context))
    };
    check().unwrap_or(false)
}
