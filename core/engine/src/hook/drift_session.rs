//! Checks for drift at session start, and when Claude Code loads a file later.

use forestay_base::context::Context;
use forestay_base::diagnostic::Diagnostic;
use forestay_base::outcome::Outcome;
use forestay_base::path::AbsPath;
use forestay_base::text::{format_count, truncate_and_escape};
use forestay_base::world::World;
use forestay_drift::{DriftError, DriftState, ItemOrigin, ProjectLayout, Severity, first_run, own_plugin};
use forestay_hosts::{Event, HookResponse, HookStage};

use super::drift_banner::DriftBanner;
use super::drift_state_files::DriftStateFile;

/// `notice` is an additional message for the user and the model.
pub fn handle_session_start(
    event: &Event,
    notice: Option<String>,
    context: &Context,
    world: &dyn World,
) -> Outcome {
    let mut banner = DriftBanner::with_notice(notice);
    banner.dequeue_notices(event, context, world);
    let mut drift_state = match load_drift_state(event, None, context, world) {
        Ok(drift_state) => drift_state,
        Err(error) => {
            banner.prepend_line(format_check_error(error));
            return banner.into_outcome(event);
        }
    };
    let first_run = first_run::auto_approve_items(&mut drift_state, context, world);
    let plugin_install = own_plugin::auto_approve_plugin(&mut drift_state, context, world);
    banner.add_unreported_changes(&drift_state, event, context, world);
    if let Some(first_run) = first_run {
        let mut failure_banner = banner.clone();
        failure_banner.writes.clear();
        if let Some(items) = first_run.approved_count {
            let (host, items) = (event.host.get_display_name(), format_count(items, "item"));
            banner.prepend_line(format!(
                "Forestay: first run, so your own {host} setup ({items}) is now the baseline."
            ));
            failure_banner.prepend_line(
                "Forestay did not save a first baseline here: see `forestay status`.".to_owned(),
            );
        }
        banner.writes.extend(first_run.commit.into_writes(&failure_banner.into_outcome(event)));
    }
    if let Some(session) = event.get_session_id() {
        banner.writes.extend(forestay_evidence::attestation::session_start::record_session_start(
            session,
            &drift_state,
            context,
            world,
        ));
    }
    banner.approve_plugin_install(plugin_install, event);
    // Cursor can have several workspace directories open.
    for directory in event.workspaces.iter().skip(1) {
        match DriftState::scan_quick(event.host, directory, |_| Vec::new(), context, world) {
            Ok(mut drift_state) => {
                drift_state.changes.retain(|change| change.scope.is_per_project());
                banner.add_unreported_changes(&drift_state, event, context, world);
            }
            Err(error) => banner.prepend_line(format_check_error(error)),
        }
    }
    banner.into_outcome(event)
}

fn format_check_error(error: DriftError) -> String {
    format!(
        "Forestay could not check this agent: {}.",
        truncate_and_escape(&Diagnostic::from(error).to_string(), 600)
    )
}

/// The scan at session start is bounded, so a nested file may first be detected here.
pub fn handle_instructions_loaded(event: &Event, context: &Context, world: &dyn World) -> Outcome {
    let pass = || HookResponse::Pass.to_outcome(event);
    let Some(file) = event.get_string("file_path").map(|file| event.cwd.join(file)) else { return pass() };
    let config_path = file
        .iter_ancestors()
        .find(|directory| directory.get_file_name() == event.host.get_spec().directory_name)
        .unwrap_or_else(|| file.clone());
    let directory = config_path.join("..");
    // Files loaded at session start are reported by that event, and an import is reported with the file that imports
    // it.
    let is_nested = directory.strip_base(&event.cwd).is_some_and(|relative_path| !relative_path.is_empty());
    match event.get_string("load_reason") {
        Some("include") => return pass(),
        Some("session_start") if !is_nested => return pass(),
        _ => {}
    }
    // A corrupt baseline was already reported at session start.
    let Ok(mut drift_state) = load_drift_state(event, Some(&directory), context, world) else {
        return pass();
    };
    let layout = drift_state.approvals.layout.clone();
    let via = to_nested_origin(&directory, &layout, world);
    let mut has_nested_change = false;
    for change in &mut drift_state.changes {
        if via.is_some()
            && drift_state.snapshot.items.get(&change.source.id).is_some_and(|item| item.via == via)
        {
            // Instructions in a dependency are routine only while they stay unloaded.
            change.weight = change.weight.min(Severity::Configuration);
            has_nested_change = true;
        }
    }
    let mut banner = DriftBanner::default();
    banner.add_unreported_changes(&drift_state, event, context, world);
    banner.queue_notice(event, context, world);
    if let Some(via) =
        via.filter(|via| has_nested_change && !read_loaded_directories(&layout, context, world).contains(via))
    {
        banner.writes.push(
            DriftStateFile::open_loaded_directories(&layout, context)
                .append_lines([&serde_json::json!(via).to_string()], world),
        );
    }
    banner.into_outcome(event)
}

/// Replaces an empty response with the notices that are queued for the user.
pub fn flush_notices(outcome: Outcome, event: &Event, context: &Context, world: &dyn World) -> Outcome {
    if outcome.stdout != HookResponse::Pass.to_outcome(event).stdout {
        return outcome;
    }
    let mut banner = DriftBanner::default();
    banner.writes = outcome.writes;
    banner.dequeue_notices(event, context, world);
    banner.into_outcome(event)
}

/// Scans the session's agent configuration, including `directory` and every directory from which the host has loaded a
/// file before.
pub fn load_drift_state(
    event: &Event,
    directory: Option<&AbsPath>,
    context: &Context,
    world: &dyn World,
) -> Result<DriftState, DriftError> {
    // Later events report the agent's current directory.
    let start_directory = match event.stage {
        HookStage::SessionStart if event.host.get_spec().capabilities.reports_start_directory => &event.cwd,
        _ => event.get_implicit_workspace(context).or(event.workspaces.first()).unwrap_or(&event.cwd),
    };
    let list_extra_directories = |layout: &ProjectLayout| {
        let mut directories = read_loaded_directories(layout, context, world);
        directories.extend(directory.and_then(|directory| to_nested_origin(directory, layout, world)));
        directories
    };
    DriftState::scan_quick(event.host, start_directory, list_extra_directories, context, world)
}

fn to_nested_origin(directory: &AbsPath, layout: &ProjectLayout, world: &dyn World) -> Option<ItemOrigin> {
    let get_relative_path = |directory: &AbsPath| {
        directory
            .strip_base(&layout.worktree_root)
            .filter(|relative_path| !relative_path.is_empty())
            .map(str::to_owned)
    };
    get_relative_path(directory)
        .or_else(|| get_relative_path(&world.resolve_real_path(directory).ok()?))
        .map(ItemOrigin::Nested)
}

fn read_loaded_directories(layout: &ProjectLayout, context: &Context, world: &dyn World) -> Vec<ItemOrigin> {
    DriftStateFile::open_loaded_directories(layout, context)
        .read_lines(world)
        .iter()
        .filter_map(|line| serde_json::from_str(line).ok())
        .collect()
}
