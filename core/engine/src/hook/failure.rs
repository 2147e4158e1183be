//! The reply when an event could not be handled, in the format of that event.

use forestay_analyzer::mask::mask_secrets;
use forestay_base::context::Context;
use forestay_base::outcome::Outcome;
use forestay_base::text::truncate_and_escape;
use forestay_base::world::World;
use forestay_hosts::{Event, HookResponse, HookStage, Host};

use crate::overrides::{self, BlockedCall};

/// Responds to `input` after the runtime failed with `cause`. A denied call is logged, and can be overridden.
pub fn handle_failure(
    host: Host,
    input: &[u8],
    cause: &str,
    context: &Context,
    world: &dyn World,
) -> Outcome {
    let event = Event::parse(host, input, context)
        .unwrap_or_else(|_| Event::recover_from_invalid_input(host, input, context));
    handle_failed_event(&event, cause, context, world)
}

/// Like [`handle_failure`], for a runtime that has no context or cannot access the file system.
pub fn handle_failure_without_state(host: Host, input: &[u8], cause: &str) -> Outcome {
    let root = forestay_base::path::AbsPath::new_posix_root();
    let event = Event::recover_from_invalid_input(host, input, &Context::new_minimal(root.clone(), root));
    make_failure_response(&event, cause).to_outcome(&event)
}

pub(super) fn handle_failed_event(
    event: &Event,
    cause: &str,
    context: &Context,
    world: &dyn World,
) -> Outcome {
    match make_failure_response(event, cause) {
        HookResponse::Deny(reason) => {
            let call = event.get_string("tool_name").unwrap_or(event.get_name());
            overrides::apply_overrides(
                &BlockedCall {
                    event,
                    verdict: &forestay_policy::evaluate::build_unchecked_verdict(cause),
                    call,
                    reason,
                },
                context,
                world,
            )
        }
        response => response.to_outcome(event),
    }
}

fn make_failure_response(event: &Event, cause: &str) -> HookResponse {
    let cause = truncate_and_escape(&mask_secrets(cause), 400);
    let describe = |summary: &str| {
        format!("Forestay {summary}: {cause}. If this repeats, the user should run `forestay doctor`.")
    };
    let accepts_user_message = event.host.get_spec().capabilities.accepts_user_message_after_start;
    let notify_user = |text: &str| accepts_user_message.then(|| text.to_owned());
    match event.stage {
        HookStage::BeforeTool => {
            HookResponse::Deny(describe("denied this call because it could not check it"))
        }
        // The change might disable the hooks.
        HookStage::ConfigChange => {
            HookResponse::Block(describe("rejected this settings change because it could not check it"))
        }
        HookStage::SessionStart => {
            let text = describe("could not check this agent at session start");
            HookResponse::Notify { user_message: Some(text.clone()), model_message: Some(text) }
        }
        // The call has already run, and in Codex a block would replace its output.
        HookStage::AfterTool => {
            let text = describe("could not check the result of this call");
            HookResponse::Notify { user_message: notify_user(&text), model_message: Some(text) }
        }
        // Blocking a stop would repeat for as long as the failure does.
        HookStage::Stop | HookStage::InstructionsLoaded | HookStage::Other => HookResponse::Notify {
            user_message: notify_user(&describe("could not handle a hook event")),
            model_message: None,
        },
    }
}
