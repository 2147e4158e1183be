//! Checks that each host is currently protected in the working directory.

use std::fs;

use forestay_base::context::Context;
use forestay_base::path::AbsPath;
use forestay_core::overrides;
use forestay_hosts::Host;
use forestay_policy::effective::EffectivePolicy;

use super::events::HookCommand;
use super::hooks_file::HooksFile;
use super::hosts::get_installer;
use super::install_manifest::InstallManifest;
use super::report::{ReportSection, SetupReport};
use super::{HostConfigDirectory, get_installed_binary_path, plugin, probe};
use crate::system::{NativeWorld, to_native};

pub fn diagnose_hosts(hosts: &[Host], context: &Context) -> anyhow::Result<SetupReport> {
    let host_configs = HostConfigDirectory::select_hosts(hosts, context)?;
    let plugins: Vec<_> =
        host_configs.iter().map(|host_config| plugin::find_standalone_plugin(host_config, context)).collect();
    let mut forestay_section = ReportSection::default();
    let has_copy = to_native(&get_installed_binary_path(context)).exists();
    let has_plugin = plugins.iter().any(Option::is_some);
    // A plugin does not need the installed binary.
    if has_copy || !has_plugin {
        diagnose_installed_binary(context, &mut forestay_section);
    }
    match (
        overrides::get_off_notice(context, &NativeWorld),
        overrides::count_unused_overrides(context, &NativeWorld),
    ) {
        (Some(notice), _) => forestay_section.add_problem(notice, "run `forestay on`"),
        _ if !has_copy && !has_plugin => {}
        (None, 0) => forestay_section.add_pass("the guard is on"),
        (None, passes) => forestay_section
            .add_note(format!("the guard is on, but skips and allowances cover {passes} more calls")),
    }
    for warning in EffectivePolicy::load(context, &[&context.cwd], &NativeWorld).warnings {
        forestay_section.add_note(warning.to_string());
    }
    let mut report = SetupReport { sections: vec![forestay_section], closing_message: None };
    for (host_config, plugin) in host_configs.into_iter().zip(plugins) {
        if let Some(directory) = plugin {
            report.sections.push(plugin::diagnose_plugin(&host_config, &directory, context));
            continue;
        }
        let mut section = ReportSection::new(host_config.host);
        let runtime =
            InstallManifest::load_or_default(context).get_or_insert_entry(&host_config).runtime.clone();
        runtime.format_description().into_iter().for_each(|text| section.add_pass(text));
        diagnose_host(
            &host_config,
            &HookCommand::from_host_config(&host_config, &runtime, context),
            context,
            &mut section,
        );
        report.sections.push(section);
    }
    Ok(report)
}

fn diagnose_installed_binary(context: &Context, section: &mut ReportSection) {
    let copy = get_installed_binary_path(context);
    let read_bytes = |path: &AbsPath| fs::read(to_native(path)).ok();
    let Some(installed) = read_bytes(&copy) else {
        return section.add_problem(format!("{copy} is missing"), "run `forestay install`");
    };
    // If the installed binary is the one running, compare it with its source, which may have been upgraded.
    let running = context.program.clone().filter(|program| !super::files::is_same_file(program, &copy));
    match running.or(InstallManifest::load_or_default(context).copied_from) {
        Some(original) if read_bytes(&original).is_some_and(|original| original != installed) => section
            .add_problem(
                format!("{copy} is stale: it differs from {original}"),
                format!("run `{original} install`"),
            ),
        _ => section.add_pass(format!("{copy} is version {}", env!("CARGO_PKG_VERSION"))),
    }
}

pub(super) fn diagnose_host(
    host_config: &HostConfigDirectory,
    hook_command: &HookCommand,
    context: &Context,
    section: &mut ReportSection,
) {
    let settings = match HooksFile::load_from_host(host_config)
        .and_then(|file| file.check_syntax().and_then(|()| file.parse_json()))
    {
        Ok(settings) => settings,
        Err(error) => return section.add_error(&error),
    };
    let (path, reinstall_remedy) =
        (host_config.get_hooks_path(), format!("run `forestay install {}`", host_config.host.get_id()));
    let expected = hook_command.build_registrations();
    let is_listed =
        |event: &str, entry| settings["hooks"][event].as_array().is_some_and(|list| list.contains(entry));
    let missing: Vec<_> =
        expected.iter().filter(|(event, entry)| !is_listed(event, entry)).map(|w| w.0).collect();
    if missing.len() == expected.len() {
        return section.add_problem(format!("the hooks are not installed in {path}"), reinstall_remedy);
    } else if missing.is_empty() {
        section.add_pass(format!("{} hooks are registered in {path}", expected.len()));
    } else {
        section
            .add_problem(format!("missing or altered in {path}: {}", missing.join(", ")), &reinstall_remedy);
    }
    get_installer(host_config.host).diagnose_installed_hooks(host_config, &settings, context, section);
    diagnose_hook_execution(hook_command, &reinstall_remedy, context, section);
}

pub(super) fn diagnose_hook_execution(
    hook_command: &HookCommand,
    reinstall_remedy: &str,
    context: &Context,
    section: &mut ReportSection,
) {
    match probe::probe_hook(hook_command, context) {
        Ok(()) => section.add_pass("live deny: the hook refuses a forbidden call, and passes a harmless one"),
        Err(error) => section.add_problem(
            format!("the hook does not work: {error:#}"),
            format!("fix that, or {reinstall_remedy}"),
        ),
    }
}
