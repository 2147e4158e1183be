//! The hook entry point for a plugin. If `install` has also registered a hook, only that one responds.

use forestay_base::context::Context;
use forestay_base::outcome::Outcome;
use forestay_base::world::World;
use forestay_hosts::{Event, HookResponse, HookStage, Host};

use super::drift_state_files::DriftStateFile;

/// `is_installed` returns whether the host's settings send the named event to the installed hook.
pub fn handle_plugin_event(
    host: Host,
    input: &[u8],
    is_installed: impl FnOnce(&str) -> bool,
    context: &Context,
    world: &dyn World,
) -> Outcome {
    let handle_event = || super::handle_event(host, input, context, world);
    let Ok(event) = Event::parse(host, input, context) else { return handle_event() };
    // If the host keeps the hooks that a session started with, a later install does not cover that session.
    let plugin_only_marker = DriftStateFile::open_plugin_only_marker(&event, context)
        .filter(|_| host.get_spec().capabilities.loads_hooks_once);
    let is_marked = || plugin_only_marker.as_ref().is_some_and(|marker| !marker.read_lines(world).is_empty());
    match (event.stage, event.is_recognized && is_installed(event.get_name())) {
        (HookStage::SessionStart, true) => {
            let writes = Vec::from_iter(
                is_marked().then_some(plugin_only_marker).flatten().map(DriftStateFile::into_remove_write),
            );
            Outcome { writes, ..HookResponse::Pass.to_outcome(&event) }
        }
        (HookStage::SessionStart, false) => {
            let mut outcome = handle_event();
            if let Some(marker) = plugin_only_marker {
                outcome.writes.extend(DriftStateFile::remove_expired(context, world));
                outcome.writes.push(marker.append_lines([&"alone".to_owned()], world));
            }
            outcome
        }
        (_, true) if !is_marked() => HookResponse::Pass.to_outcome(&event),
        _ => handle_event(),
    }
}
