//! A host's wire format. The defaults implement the format that most hosts share: `tool_name` and `tool_input` in a
//! payload, and `hookSpecificOutput` in a response.

use forestay_base::lossy_json::parse_json;
use forestay_base::request::ToolRequest;
use serde_json::{Map, Value, json};

use crate::event::{Event, PayloadError};
use crate::tool::{map_named_tool, normalize_named_tool};

/// How a pre-tool event relates to an earlier event for which an override was consumed.
pub enum CallRelation<'e> {
    Unrelated,
    /// It is a part of the call with this tool use id.
    PartOf(&'e str),
    /// It is the same call, which has this tool use id.
    SameId(&'e str),
    /// It has no id, and is only sent after an earlier event has allowed the same call.
    SameContent,
}

pub trait HostProtocol: Sync {
    /// Returns the payload's fields. A host with other field names renames them here.
    fn parse_payload(&self, input: &[u8]) -> Result<Map<String, Value>, PayloadError> {
        match parse_json(input).map_err(PayloadError::NotJson)? {
            Value::Object(payload) => Ok(payload),
            _ => Err(PayloadError::NotAnObject),
        }
    }

    /// Returns true if this host sent `payload`, whichever host the hook was registered for.
    fn is_sender(&self, _payload: &Map<String, Value>) -> bool {
        false
    }

    /// Returns true if this host may have sent `payload` to another host's hook. Its limits then apply too.
    fn may_be_sender(&self, _payload: &Map<String, Value>) -> bool {
        false
    }

    /// Returns the event whose format an unnamed `payload` has, if that is not the default format.
    fn infer_event_name(&self, _payload: &Map<String, Value>, _is_sender: bool) -> Option<&'static str> {
        None
    }

    /// Returns the working directory that a tool's arguments specify.
    fn get_tool_cwd<'p>(&self, _payload: &'p Map<String, Value>) -> Option<&'p str> {
        None
    }

    /// Returns `None` for a tool that executes, reads and writes nothing.
    fn to_tool_request<'e>(&self, event: &'e Event) -> Result<Option<ToolRequest<'e>>, PayloadError> {
        map_named_tool(event)
    }

    /// Returns the event that follows `event` for the same call and can prompt the user.
    fn get_later_prompt_event(&self, _event: &Event) -> Option<&'static str> {
        None
    }

    /// `decision` is `ask` or `deny`.
    fn format_permission(&self, decision: &str, reason: &str) -> Value {
        json!({"hookSpecificOutput": {
            "hookEventName": "PreToolUse",
            "permissionDecision": decision,
            "permissionDecisionReason": reason,
        }})
    }

    fn format_notice(&self, event: &Event, user_message: Option<&str>, model_message: Option<&str>) -> Value {
        let mut response = json!({});
        if let Some(text) = user_message {
            response["systemMessage"] = text.into();
        }
        if let Some(text) = model_message {
            response["hookSpecificOutput"] =
                json!({"hookEventName": event.get_name(), "additionalContext": text});
        }
        response
    }

    fn format_block(&self, _event: &Event, reason: &str) -> Value {
        json!({"decision": "block", "reason": reason})
    }

    /// Returns a value that is equal for each event of one call, and when the agent repeats the call.
    fn normalize_call(&self, event: &Event) -> Value {
        normalize_named_tool(event)
    }

    /// Returns true if more pre-tool events for the same call can follow `event`.
    fn has_later_events(&self, _event: &Event) -> bool {
        false
    }

    fn get_call_relation<'e>(&self, _event: &'e Event) -> CallRelation<'e> {
        CallRelation::Unrelated
    }
}
