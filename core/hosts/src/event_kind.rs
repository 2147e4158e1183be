//! Describes a host's events, and identifies an event from its name or, if the name is unknown, from its fields.

use serde_json::{Map, Value};

use crate::Host;

/// A payload with one of these fields carries a tool call, possibly in a form that cannot be analyzed.
const TOOL_CALL_FIELDS: [&str; 5] = ["tool_name", "tool_input", "toolName", "toolArgs", "tool_calls"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum HookStage {
    SessionStart,
    BeforeTool,
    /// After a call that succeeded or failed.
    AfterTool,
    ConfigChange,
    InstructionsLoaded,
    Stop,
    Other,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum HookFailureMode {
    /// Runs before a tool call, and blocks the call if the hook fails.
    FailClosed,
    /// Must not fail closed: in some hosts that would end the session, or replace a tool's output.
    FailOpen,
}

#[derive(Debug)]
pub struct EventSpec {
    pub name: &'static str,
    pub stage: HookStage,
    /// Whether the host prompts the user on "ask". Otherwise "ask" would let the call run.
    pub can_ask: bool,
    /// `None` if `install` does not register the hook for this event.
    pub registration: Option<HookFailureMode>,
}

impl EventSpec {
    pub(crate) const fn new_fail_closed(name: &'static str) -> Self {
        let registration = Some(HookFailureMode::FailClosed);
        Self { name, stage: HookStage::BeforeTool, can_ask: false, registration }
    }

    pub(crate) const fn new_fail_open(name: &'static str, stage: HookStage) -> Self {
        Self { name, stage, can_ask: false, registration: Some(HookFailureMode::FailOpen) }
    }

    /// An event that has no tool call, or whose call is already checked. It is listed so that its payload is not denied
    /// as a possible tool call.
    pub(crate) const fn new_ignored(name: &'static str) -> Self {
        Self { name, stage: HookStage::Other, can_ask: false, registration: None }
    }
}

#[derive(Debug, Clone, Copy)]
pub struct EventKind {
    /// The known event whose fields and reply format apply.
    pub name: &'static str,
    /// The host whose spec lists `name`.
    pub defining_host: Host,
    pub stage: HookStage,
    /// Whether the host is known to enforce a JSON reply in that format.
    pub is_recognized: bool,
}

impl EventKind {
    /// Returns `None` for an unknown or missing name in a payload without a tool call.
    pub fn identify_event(host: Host, payload: &Map<String, Value>) -> Option<Self> {
        let name = payload.get("hook_event_name").and_then(Value::as_str);
        name.and_then(|name| Self::from_name(host, name)).or_else(|| Self::from_fields(host, payload))
    }

    /// Ignores case, `_`, `-` and spaces, and prefers the events of `host`.
    fn from_name(host: Host, sent_name: &str) -> Option<Self> {
        if let Some(&EventSpec { name, stage, .. }) = host.get_spec().find_event(sent_name) {
            return Some(Self { name, defining_host: host, stage, is_recognized: true });
        }
        let letters = sent_name.replace(['_', '-', ' '], "");
        host.iter_lookup_order().find_map(|defining_host| {
            let mut events = defining_host.get_spec().events.iter();
            let event = events.find(|event| event.name.eq_ignore_ascii_case(&letters))?;
            Some(Self { name: event.name, defining_host, stage: event.stage, is_recognized: false })
        })
    }

    fn from_fields(host: Host, payload: &Map<String, Value>) -> Option<Self> {
        let kind = Self::from_stage(host, HookStage::BeforeTool, false);
        let inferred_kind = host.iter_lookup_order().find_map(|defining_host| {
            let name = defining_host.get_spec().protocol.infer_event_name(payload, defining_host == host)?;
            Some(Self { name, defining_host, ..kind })
        });
        inferred_kind.or_else(|| has_tool_call_field(payload).then_some(kind))
    }

    pub fn from_stage(host: Host, stage: HookStage, is_recognized: bool) -> Self {
        Self { name: host.get_spec().get_event_name(stage), defining_host: host, stage, is_recognized }
    }
}

pub fn has_tool_call_field(payload: &Map<String, Value>) -> bool {
    TOOL_CALL_FIELDS.into_iter().any(|field| payload.contains_key(field))
}
