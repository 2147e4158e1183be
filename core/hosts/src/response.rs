//! The hook's responses. Each host's protocol formats them, and a host may discard a response with another's fields.

use forestay_base::outcome::Outcome;
use serde_json::json;

use crate::{Event, Host};

/// With a reason on stderr, this blocks the action in every host, whatever the event.
const BLOCKING_EXIT_CODE: u8 = 2;

#[derive(Debug, Clone, PartialEq)]
pub enum HookResponse {
    /// Does not block. Never sent as the host's "allow", which would widen the user's permissions.
    Pass,
    /// Before a tool call. Becomes a deny where the host would not prompt.
    Ask(String),
    /// Before a tool call.
    Deny(String),
    /// A message for the user, the model or both. It blocks nothing.
    Notify { user_message: Option<String>, model_message: Option<String> },
    /// Fails a completed call, keeps the agent working at a stop event, or rejects a settings change.
    Block(String),
}

impl HookResponse {
    pub fn to_outcome(&self, event: &Event) -> Outcome {
        let protocol = event.host.get_spec().protocol;
        let response = match self {
            Self::Pass => json!({}),
            Self::Ask(reason) if event.can_ask() => protocol.format_permission("ask", reason),
            Self::Ask(reason) | Self::Deny(reason) => protocol.format_permission("deny", reason),
            Self::Notify { user_message, model_message } => {
                protocol.format_notice(event, user_message.as_deref(), model_message.as_deref())
            }
            Self::Block(reason) => protocol.format_block(event, reason),
        };
        let outcome = Outcome::from_stdout(format!("{response}\n"), 0);
        match self {
            // The JSON stays, because a PowerShell wrapper can lose the exit code.
            Self::Ask(reason) | Self::Deny(reason) if !event.is_recognized => {
                Outcome { stderr: format!("{reason}\n"), exit_code: BLOCKING_EXIT_CODE, ..outcome }
            }
            _ => outcome,
        }
    }

    /// Returns a deny response for use when no `Event` is available.
    pub fn build_deny_outcome(host: Host, reason: &str) -> Outcome {
        Outcome::from_stdout(format!("{}\n", host.get_spec().protocol.format_permission("deny", reason)), 0)
    }
}
