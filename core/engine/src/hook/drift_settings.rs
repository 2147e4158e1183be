//! Claude Code's `ConfigChange`: rejects, for the running session, a change that would disable hooks.

use forestay_base::context::Context;
use forestay_base::outcome::Outcome;
use forestay_base::path::AbsPath;
use forestay_base::text::truncate_and_escape;
use forestay_base::world::{QueryError, World};
use forestay_drift::{DriftState, ItemKind, own_plugin};
use forestay_hosts::disabling::find_hook_disabling_reason;
use forestay_hosts::{Event, HookResponse};

use super::drift_banner::DriftBanner;
use super::drift_session;

const MAX_SETTINGS_BYTES: u64 = 64 << 20;

pub fn handle_config_change(event: &Event, context: &Context, world: &dyn World) -> Outcome {
    let drift_state = drift_session::load_drift_state(event, None, context, world).ok();
    // Managed settings cannot be rejected, and a skill is not a settings file.
    let file = event
        .get_string("file_path")
        .filter(|_| !matches!(event.get_string("source"), Some("policy_settings" | "skills")));
    let rejection_reason = file.map(|file| event.cwd.join(file)).and_then(|file| {
        let rejection_reason = match world.read_file(&file, MAX_SETTINGS_BYTES) {
            Ok(bytes) => find_hook_disabling_reason(&bytes),
            Err(QueryError::NotFound) => None,
            Err(_) => Some("the file cannot be read, so it may disable hooks"),
        };
        let removes_own_hook = || {
            drift_state.as_ref().is_some_and(|drift_state| removes_forestay_hook(drift_state, &file, world))
        };
        Some((
            rejection_reason.or_else(|| {
                removes_own_hook().then_some("the change removes or alters Forestay's own hooks")
            })?,
            file,
        ))
    });
    let mut banner = DriftBanner::default();
    if let Some((rejection_reason, file)) = rejection_reason {
        let reason = format!(
            "Forestay rejected the change to {} for this session: {rejection_reason}. The file stays changed, and applies to \
             the next session unless you undo it.",
            truncate_and_escape(&file.to_string(), 200)
        );
        banner.prepend_line(reason.clone());
        banner.queue_notice(event, context, world);
        return Outcome { writes: banner.writes, ..HookResponse::Block(reason).to_outcome(event) };
    }
    if let Some(mut drift_state) =
        drift_state.filter(|drift_state| drift_state.approvals.user.baseline.is_some())
    {
        let plugin_install = own_plugin::auto_approve_plugin(&mut drift_state, context, world);
        banner.add_unreported_changes(&drift_state, event, context, world);
        banner.approve_plugin_install(plugin_install, event);
        banner.queue_notice(event, context, world);
    }
    banner.into_outcome(event)
}

fn removes_forestay_hook(drift_state: &DriftState, file: &AbsPath, world: &dyn World) -> bool {
    let layout = &drift_state.approvals.layout;
    let is_this_file = |location: &str| {
        world.resolve_write_path(&layout.resolve_path(&layout.worktree_root, location))
            == world.resolve_write_path(file)
    };
    drift_state.unapproved.iter().any(|(id, approved)| {
        let Some(approved) =
            approved.as_ref().filter(|item| item.kind == ItemKind::Hook && is_this_file(&item.location))
        else {
            return false;
        };
        let current_part = |name: &String| drift_state.snapshot.items.get(id)?.parts.get(name);
        approved.parts.iter().any(|(name, part)| {
            name.contains("forestay")
                && !current_part(name).is_some_and(|current_part| current_part.includes_digests(part))
        })
    })
}
