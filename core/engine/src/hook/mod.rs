//! Handles one host event and returns the response.

mod before_tool;
mod bundle_gate;
mod bundle_state;
pub mod custom_check;
mod drift_banner;
mod drift_hold;
mod drift_session;
mod drift_settings;
mod drift_state_files;
mod failure;
mod implied_commands;
pub mod plugin;
mod policy_notice;

use std::panic::{AssertUnwindSafe, catch_unwind};

use forestay_base::context::Context;
use forestay_base::outcome::Outcome;
use forestay_base::world::World;
use forestay_hosts::{Event, HookResponse, HookStage, Host};
use forestay_policy::effective::EffectivePolicy;

use self::custom_check::CustomCheckVerdict;
use self::failure::handle_failed_event;
pub use self::failure::{handle_failure, handle_failure_without_state};

pub fn handle_event(host: Host, input: &[u8], context: &Context, world: &dyn World) -> Outcome {
    handle_event_with_custom_check(host, input, None, context, world)
}

/// Like [`handle_event`], with `custom_result` from a user-supplied check.
pub fn handle_event_with_custom_check(
    host: Host,
    input: &[u8],
    custom_result: Option<&CustomCheckVerdict>,
    context: &Context,
    world: &dyn World,
) -> Outcome {
    let event = match Event::parse(host, input, context) {
        Ok(event) => event,
        Err(error) => {
            return handle_failed_event(
                &Event::recover_from_invalid_input(host, input, context),
                &error.to_string(),
                context,
                world,
            );
        }
    };
    let mut outcome =
        catch_unwind(AssertUnwindSafe(|| dispatch_event(&event, custom_result, context, world)))
            .unwrap_or_else(|_| {
                handle_failed_event(&event, "an internal error stopped the check", context, world)
            });
    if event.stage == HookStage::SessionStart {
        outcome.writes.extend(bundle_state::record_session_start(&event, context, world));
        outcome.writes.extend(crate::overrides::ensure_reserve(context, world));
    }
    outcome
}

fn dispatch_event(
    event: &Event,
    custom_result: Option<&CustomCheckVerdict>,
    context: &Context,
    world: &dyn World,
) -> Outcome {
    let with_queued_notices = |outcome| drift_session::flush_notices(outcome, event, context, world);
    match event.stage {
        HookStage::BeforeTool => before_tool::handle_pre_tool(event, custom_result, context, world),
        HookStage::SessionStart => {
            let policy_notice = policy_notice::make_policy_notice(&load_policy(event, context, world));
            let notices = crate::overrides::get_off_notice(context, world).into_iter().chain(policy_notice);
            let notice = notices.reduce(|first, second| format!("{first}\n{second}"));
            drift_session::handle_session_start(event, notice, context, world)
        }
        HookStage::AfterTool => with_queued_notices(bundle_gate::handle_post_tool(event, context, world)),
        HookStage::Stop => with_queued_notices(bundle_gate::handle_stop(event, context, world)),
        HookStage::ConfigChange => drift_settings::handle_config_change(event, context, world),
        HookStage::InstructionsLoaded => drift_session::handle_instructions_loaded(event, context, world),
        HookStage::Other => HookResponse::Pass.to_outcome(event),
    }
}

/// Loads the policy for `event`. A project's file still applies after the agent has left the project directory.
fn load_policy(event: &Event, context: &Context, world: &dyn World) -> EffectivePolicy {
    let initial_directory = event.get_implicit_workspace(context);
    let directories: Vec<_> = event.workspaces.iter().chain([&event.cwd]).chain(initial_directory).collect();
    EffectivePolicy::load(context, &directories, world)
}
