//! `forestay install`. If it is interrupted at any point, running it again completes it, and `uninstall` reverts it.

use anyhow::Context as _;
use forestay_base::context::Context;
use forestay_base::path::AbsPath;
use forestay_drift::InstallTracker;
use forestay_hosts::Host;

use super::events::HookCommand;
use super::hooks_file::HooksFile;
use super::hosts::{TrustStore, get_installer};
use super::install_manifest::InstallManifest;
use super::pending_writes::PendingWrites;
use super::report::{ReportSection, SetupReport};
use super::runtime::Runtime;
use super::uninstall::remove_stale_temp_files;
use super::{HostConfigDirectory, doctor, files, get_installed_binary_path, skills};
use crate::system::{self, NATIVE_WORLD};

/// If `runtime` is `None`, each host keeps its current runtime.
pub fn install_forestay(
    hosts: &[Host],
    runtime: Option<&Runtime>,
    context: &Context,
) -> anyhow::Result<SetupReport> {
    let host_configs = HostConfigDirectory::select_hosts(hosts, context)?;
    create_state_directory(context)
        .with_context(|| format!("cannot write to {}", context.get_state_directory()))?;
    // The lock also covers the baseline update, which would otherwise overwrite a concurrent approval.
    let _state_lock = system::lock_state_directory(context);
    let installation = InstallTracker::capture_before_install(context, NATIVE_WORLD);
    let report = install_hosts(host_configs, runtime, context);
    system::apply_outcome(installation.approve_install_changes(context, NATIVE_WORLD))?;
    report
}

fn install_hosts(
    host_configs: Vec<HostConfigDirectory>,
    runtime: Option<&Runtime>,
    context: &Context,
) -> anyhow::Result<SetupReport> {
    remove_stale_temp_files(&host_configs, context);
    let mut manifest = InstallManifest::load_or_default(context);
    let running_binary =
        context.program.as_ref().context("cannot determine the path of the running executable")?;
    let installed_binary = get_installed_binary_path(context);
    files::copy_file(running_binary, &installed_binary)?;
    super::reserve::create_reserved_files(context);
    if !files::is_same_file(running_binary, &installed_binary) {
        manifest.copied_from = Some(running_binary.clone());
    }
    let source_binary = manifest.copied_from.clone().unwrap_or_else(|| running_binary.clone());
    let (mut report, mut uninstalled_state) = (SetupReport::default(), PendingWrites::default());
    for host_config in host_configs {
        let mut section = ReportSection::new(host_config.host);
        let runtime = runtime.unwrap_or(&manifest.get_or_insert_entry(&host_config).runtime).clone();
        let mut installation = HostInstallation {
            host_config: &host_config,
            trust_store: get_installer(host_config.host).get_trust_store(),
            manifest: &mut manifest,
            section: &mut section,
            context,
        };
        let registered = installation.register_hooks(&runtime, &source_binary).and_then(|hook_command| {
            let trusted = installation.grant_trust();
            installation.stage_uninstall(&hook_command, &mut uninstalled_state)?;
            trusted.map(|()| hook_command)
        });
        match registered {
            Ok(hook_command) => doctor::diagnose_host(&host_config, &hook_command, context, &mut section),
            Err(error) => section.add_error(&error),
        }
        report.sections.push(section);
    }
    // Files written by an earlier, interrupted install do not change now, but must not be reported as drift either.
    system::apply_outcome(
        InstallTracker::capture_before_install(context, &uninstalled_state)
            .approve_install_changes(context, NATIVE_WORLD),
    )?;
    report.closing_message = Some(match which::which("forestay") {
        Ok(_) => "Restart any agent that is running.".into(),
        Err(_) => format!(
            "Restart any agent that is running, and add {} to your PATH.",
            installed_binary.join("..")
        ),
    });
    Ok(report)
}

fn create_state_directory(context: &Context) -> std::io::Result<()> {
    let _folder = system::create_parent_directory(&InstallManifest::get_path(context))?;
    // The user may have created the directory for a policy, with other permissions.
    #[cfg(unix)]
    std::fs::set_permissions(_folder, std::os::unix::fs::PermissionsExt::from_mode(0o700))?;
    Ok(())
}

/// Installs Forestay into one host.
struct HostInstallation<'a> {
    host_config: &'a HostConfigDirectory,
    trust_store: Option<&'a dyn TrustStore>,
    manifest: &'a mut InstallManifest,
    section: &'a mut ReportSection,
    context: &'a Context,
}

impl HostInstallation<'_> {
    fn register_hooks(&mut self, runtime: &Runtime, source_binary: &AbsPath) -> anyhow::Result<HookCommand> {
        let (host_config, mut pending_writes) = (self.host_config, PendingWrites::default());
        let mut entry = self.manifest.get_or_insert_entry(host_config).clone();
        entry.runtime = runtime.install_runtime(host_config.host, source_binary, self.context)?;
        let hook_command = HookCommand::from_host_config(host_config, &entry.runtime, self.context);
        let mut file = HooksFile::load_from_host(host_config)?;
        file.check_syntax()?;
        let moves = file.set_forestay_hooks(&hook_command.build_registrations(), &mut entry)?;
        if let Some(trust_store) = self.trust_store {
            trust_store.apply_handler_moves(host_config, &moves, &mut entry, &mut pending_writes)?;
        }
        file.stage_write(&mut entry, &mut pending_writes);
        let skill_digests =
            skills::install_skills(host_config, &hook_command, &mut entry, &mut pending_writes, self.section);
        *self.manifest.get_or_insert_entry(host_config) = entry;
        self.apply_writes(pending_writes)?;
        let entry = self.manifest.get_or_insert_entry(host_config);
        (entry.skills, entry.half_moved) = (skill_digests, None);
        entry.runtime.format_description().into_iter().for_each(|text| self.section.add_pass(text));
        self.manifest.save_to_disk(self.context)?;
        Ok(hook_command)
    }

    fn grant_trust(&mut self) -> anyhow::Result<()> {
        let Some(trust_store) = self.trust_store else { return Ok(()) };
        let mut pending_writes = PendingWrites::default();
        trust_store.grant_trust(
            self.host_config,
            self.manifest.get_or_insert_entry(self.host_config),
            &mut pending_writes,
        )?;
        self.apply_writes(pending_writes)
    }

    /// Saves the manifest first: a change that it does not record could not be reverted exactly.
    fn apply_writes(&self, pending_writes: PendingWrites) -> anyhow::Result<()> {
        self.manifest.save_to_disk(self.context)?;
        pending_writes.apply_writes()
    }

    /// Stages the host's files as they would be without the hooks and skills that were just registered.
    fn stage_uninstall(
        &mut self,
        hook_command: &HookCommand,
        pending_writes: &mut PendingWrites,
    ) -> anyhow::Result<()> {
        let (host_config, entry) =
            (self.host_config, &mut self.manifest.get_or_insert_entry(self.host_config).clone());
        let mut file = HooksFile::load_from_host(host_config)?;
        file.set_forestay_hooks(&[], entry)?;
        file.stage_write(entry, pending_writes);
        skills::remove_skills(
            host_config,
            hook_command,
            entry,
            pending_writes,
            &mut ReportSection::default(),
        );
        self.trust_store
            .map_or(Ok(()), |trust_store| trust_store.revoke_trust(host_config, entry, pending_writes))
    }
}
