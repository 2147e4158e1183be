//! `forestay uninstall`. If it is interrupted at any point, running it again completes it.

use std::fs;

use forestay_base::context::Context;
use forestay_core::overrides::get_reserve_path;
use forestay_hosts::Host;

use super::events::HookCommand;
use super::hooks_file::{HandlerMove, HooksFile};
use super::hosts::{TrustStore, get_installer};
use super::install_manifest::InstallManifest;
use super::pending_writes::PendingWrites;
use super::report::{ReportSection, SetupReport};
use super::reserve::{SpareFiles, remove_reserve};
use super::runtime::RuntimeLanguage;
use super::{HostConfigDirectory, files, get_installed_binary_path, skills};
use crate::system::{self, NATIVE_WORLD, to_native};

pub fn uninstall_forestay(hosts: &[Host], context: &Context) -> anyhow::Result<SetupReport> {
    let _turn = system::lock_state_directory(context);
    let mut manifest = InstallManifest::load_or_default(context);
    // The environment variable that relocated a host's config directory at install time may be unset now.
    let mut host_configs = manifest.list_host_configs();
    let current_configs = Host::ALL.map(|host| HostConfigDirectory::from_host(host, context));
    host_configs.extend(
        current_configs.into_iter().filter(|host_config| !manifest.list_host_configs().contains(host_config)),
    );
    remove_stale_temp_files(&host_configs, context);
    let mut report = SetupReport::default();
    for host_config in
        host_configs.iter().filter(|host_config| hosts.is_empty() || hosts.contains(&host_config.host))
    {
        let mut section = ReportSection::new(host_config.host);
        match unregister_hooks(host_config, &mut manifest, &mut section, context) {
            Ok(()) => manifest.remove_entry(host_config),
            Err(error) => section.add_error(&error),
        }
        report.sections.extend((!section.checks.is_empty()).then_some(section));
    }
    // A hook that is still registered would block every call once its program was gone.
    let is_registered = |host_config: &HostConfigDirectory| {
        HooksFile::load_from_host(host_config)
            .map_or(manifest.list_host_configs().contains(host_config), |file| file.contains_forestay_hook())
    };
    // Anything that could not be removed stays in the manifest for the next attempt.
    let is_done = !host_configs.iter().any(is_registered) && !report.has_problem();
    let cleanup_result = if is_done {
        remove_installed_files(context)
    } else {
        save_manifest(&manifest, &mut SpareFiles::new(Vec::new(), context), context)
    };
    if let Err(error) = cleanup_result {
        let mut forestay_section = ReportSection::default();
        forestay_section.add_error(&error);
        report.sections.push(forestay_section);
    }
    let state_directory = context.get_state_directory();
    report.closing_message = Some(match (report.sections.is_empty(), to_native(&state_directory).exists()) {
        (true, _) => "Forestay was not installed, so nothing was removed.".into(),
        (false, true) => {
            format!("Restart any agent that is running. Your policy and records stay in {state_directory}.")
        }
        (false, false) => "Restart any agent that is running.".into(),
    });
    Ok(report)
}

fn unregister_hooks(
    host_config: &HostConfigDirectory,
    manifest: &mut InstallManifest,
    section: &mut ReportSection,
    context: &Context,
) -> anyhow::Result<()> {
    let mut file = match HooksFile::load_from_host(host_config) {
        Err(_) if manifest.get_or_insert_entry(host_config).is_empty() => return Ok(()),
        opened => opened?,
    };
    let mut skill_removals = PendingWrites::default();
    let hook_command = HookCommand::new_shell_form(host_config.host, context);
    skills::remove_skills(
        host_config,
        &hook_command,
        manifest.get_or_insert_entry(host_config),
        &mut skill_removals,
        section,
    );
    let mut spare_files = SpareFiles::new(skill_removals.list_removals(), context);
    if file.contains_forestay_hook() {
        // Uses a clone: the manifest must list the hooks until they are removed.
        let moves = file.set_forestay_hooks(&[], &mut manifest.get_or_insert_entry(host_config).clone())?;
        // An error in the trust store must not prevent removing the hooks.
        if let Some(trust_store) = get_installer(host_config.host).get_trust_store()
            && let Err(error) =
                update_trust(trust_store, host_config, &moves, manifest, &mut spare_files, context)
        {
            let host_name = host_config.host.get_display_name();
            section.add_note(format!("{host_name}'s record of trust in the hooks stays: {error:#}"));
        }
        let mut pending_writes = PendingWrites::default();
        file.stage_write(manifest.get_or_insert_entry(host_config), &mut pending_writes);
        pending_writes.apply_with_spare_files(&mut spare_files)?;
        section.add_pass(format!("removed the hooks from {}", host_config.get_hooks_path()));
    }
    skill_removals.apply_writes()?;
    // A directory that is not empty is kept.
    for path in manifest.get_or_insert_entry(host_config).paths.iter().rev() {
        let _ = fs::remove_dir(to_native(path));
    }
    Ok(())
}

fn update_trust(
    trust_store: &dyn TrustStore,
    host_config: &HostConfigDirectory,
    moves: &[HandlerMove],
    manifest: &mut InstallManifest,
    spare_files: &mut SpareFiles,
    context: &Context,
) -> anyhow::Result<()> {
    let mut pending_writes = PendingWrites::default();
    trust_store.apply_handler_moves(
        host_config,
        moves,
        manifest.get_or_insert_entry(host_config),
        &mut pending_writes,
    )?;
    // The manifest is only needed if this run is interrupted.
    let _ = save_manifest(manifest, spare_files, context);
    pending_writes.apply_with_spare_files(spare_files)
}

fn save_manifest(
    manifest: &InstallManifest,
    spare_files: &mut SpareFiles,
    context: &Context,
) -> anyhow::Result<()> {
    manifest.save_to_disk(context).or_else(|_| {
        spare_files.write_file(&InstallManifest::get_path(context), &serde_json::to_string(manifest)?)
    })
}

fn remove_installed_files(context: &Context) -> anyhow::Result<()> {
    RuntimeLanguage::remove_copies(context)?;
    remove_reserve(context)?;
    files::remove_file(&InstallManifest::get_path(context))?;
    // Removed last, because it may be the only binary with which the user can retry.
    files::remove_file(&get_installed_binary_path(context))?;
    // These are removed only if empty: the policy, the log and the keys belong to the user.
    let token_directory = get_reserve_path(context).join("..");
    let parent_directory = token_directory.join("..");
    for directory in [
        token_directory,
        parent_directory,
        get_installed_binary_path(context).join(".."),
        context.get_state_directory(),
    ] {
        let _ = fs::remove_dir(to_native(&directory));
    }
    Ok(())
}

/// Removes temporary files left by a killed install or uninstall. They can contain a copy of the user's settings.
pub(super) fn remove_stale_temp_files(host_configs: &[HostConfigDirectory], context: &Context) {
    let list_host_files = |host_config: &HostConfigDirectory| {
        let skills = skills::render_skills(host_config.host, "")
            .into_iter()
            .map(|(name, _)| host_config.directory.join(&name));
        let trust_path =
            get_installer(host_config.host).get_trust_store().map(|store| store.get_path(host_config));
        Vec::from_iter(skills.chain([host_config.get_hooks_path()]).chain(trust_path))
    };
    for file in host_configs.iter().flat_map(list_host_files).chain([
        InstallManifest::get_path(context),
        get_installed_binary_path(context),
        get_reserve_path(context),
    ]) {
        system::remove_stale_temp_files(&NATIVE_WORLD.resolve_write_path(&file));
    }
}
