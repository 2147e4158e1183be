//! Parses each host's payload into a common `Event`.

use forestay_base::context::Context;
use forestay_base::path::{AbsPath, PathStyle};
use forestay_base::request::{Shell, ToolRequest};
use forestay_base::text::{decode_text, strip_bom};
use serde_json::{Map, Value};

use crate::Host;
use crate::envelope::read_envelope;
use crate::event_kind::{EventKind, HookStage};

/// The runtime reads at most this many bytes plus one from stdin.
pub const MAX_PAYLOAD_BYTES: usize = 32 << 20;

#[derive(Debug)]
pub struct Event {
    /// The host that sent the payload. A host can run the hooks registered for another.
    pub host: Host,
    /// The host whose settings started this hook.
    pub registered_for: Host,
    pub stage: HookStage,
    /// The tool's working directory.
    pub cwd: AbsPath,
    /// The workspace directories that the host reports, if any.
    pub workspaces: Vec<AbsPath>,
    pub payload: Map<String, Value>,
    /// Whether the name is exactly one that `host` sends. Otherwise the host may ignore a JSON reply.
    pub is_recognized: bool,
    /// The text of a payload that could not be parsed. `payload` then holds only its top-level keys.
    pub invalid_input: Option<String>,
    name: &'static str,
    /// The host whose spec lists `name`, and whose protocol therefore reads the tool call.
    defining_host: Host,
}

#[derive(Debug, thiserror::Error)]
pub enum PayloadError {
    #[error("the hook's input is empty")]
    Empty,
    #[error("the hook's input is over {} MB", MAX_PAYLOAD_BYTES >> 20)]
    TooLarge,
    #[error("the hook's input is not valid JSON ({0})")]
    NotJson(serde_json::Error),
    #[error("the hook's input is not a JSON object")]
    NotAnObject,
    #[error("the hook's input has no usable `{0}`")]
    MissingField(&'static str),
}

impl Event {
    pub fn parse(registered_for: Host, input: &[u8], context: &Context) -> Result<Self, PayloadError> {
        if input.len() > MAX_PAYLOAD_BYTES {
            return Err(PayloadError::TooLarge);
        }
        if strip_bom(input).trim_ascii().is_empty() {
            return Err(PayloadError::Empty);
        }
        let payload = registered_for.get_spec().protocol.parse_payload(input)?;
        let host = detect_host(registered_for, &payload);
        let kind = match EventKind::identify_event(host, &payload) {
            Some(kind) => kind,
            None if has_name(&payload) => {
                EventKind { name: "", defining_host: host, stage: HookStage::Other, is_recognized: false }
            }
            None => return Err(PayloadError::MissingField("hook_event_name")),
        };
        Ok(Self::from_payload(registered_for, kind, payload, context))
    }

    /// Identifies the event of a payload that [`Self::parse`] rejects, so that the reply has the right format.
    pub fn recover_from_invalid_input(registered_for: Host, input: &[u8], context: &Context) -> Self {
        let text = decode_text(input).into_owned();
        let payload = read_envelope(text.as_bytes());
        let host = detect_host(registered_for, &payload);
        // The name can follow an output that exceeds the size limit.
        let has_output = ["tool_response", "tool_output"].into_iter().any(|key| payload.contains_key(key));
        let kind = match has_name(&payload) {
            false if has_output => Some(EventKind::from_stage(host, HookStage::AfterTool, true)),
            _ => EventKind::identify_event(host, &payload),
        };
        let kind =
            kind.unwrap_or_else(|| EventKind::from_stage(host, HookStage::BeforeTool, !has_name(&payload)));
        Self { invalid_input: Some(text), ..Self::from_payload(registered_for, kind, payload, context) }
    }

    fn from_payload(
        registered_for: Host,
        kind: EventKind,
        payload: Map<String, Value>,
        context: &Context,
    ) -> Self {
        let host = detect_host(registered_for, &payload);
        let EventKind { name, defining_host, stage, is_recognized } = kind;
        let workspaces = list_workspaces(host, &payload, context);
        let base = workspaces.first().unwrap_or(&context.cwd);
        let cwd =
            [host.get_spec().protocol.get_tool_cwd(&payload), payload.get("cwd").and_then(Value::as_str)]
                .into_iter()
                .flatten()
                .find(|cwd| !cwd.is_empty())
                .map_or_else(|| base.clone(), |cwd| AbsPath::parse(cwd).unwrap_or_else(|_| base.join(cwd)));
        Self {
            host,
            registered_for,
            stage,
            cwd,
            workspaces,
            payload,
            is_recognized,
            invalid_input: None,
            name,
            defining_host,
        }
    }

    /// Returns the top-level string field `key` of the payload.
    pub fn get_string(&self, key: &str) -> Option<&str> {
        self.payload.get(key)?.as_str()
    }

    /// Like [`Self::get_string`], but an empty id counts as missing.
    pub fn get_id_field(&self, key: &str) -> Option<&str> {
        self.get_string(key).filter(|id| !id.is_empty())
    }

    pub(crate) fn get_required_string(&self, key: &'static str) -> Result<&str, PayloadError> {
        self.get_string(key).ok_or(PayloadError::MissingField(key))
    }

    /// The name of the known event that this one is handled as. Empty for an unknown event without a tool call.
    pub fn get_name(&self) -> &str {
        self.name
    }

    pub fn get_session_id(&self) -> Option<&str> {
        self.get_string("session_id").or_else(|| self.get_string("conversation_id"))
    }

    /// Returns true if the host prompts the user on "ask" for this event. Otherwise "ask" would let the call run.
    pub fn can_ask(&self) -> bool {
        let mut event_specs =
            self.iter_possible_senders().filter_map(|host| host.get_spec().find_event(self.name));
        self.is_recognized && event_specs.all(|event_spec| event_spec.can_ask)
    }

    /// Returns true if the agent may be able to write to a running process's stdin without an event.
    pub fn may_hide_stdin(&self) -> bool {
        self.iter_possible_senders().any(|host| host.get_spec().capabilities.hides_stdin)
    }

    fn iter_possible_senders(&self) -> impl Iterator<Item = Host> {
        Host::ALL
            .into_iter()
            .filter(|host| *host == self.host || host.get_spec().protocol.may_be_sender(&self.payload))
    }

    /// Returns `None` for a tool that executes, reads and writes nothing.
    pub fn to_tool_request(&self) -> Result<Option<ToolRequest<'_>>, PayloadError> {
        self.defining_host.get_spec().protocol.to_tool_request(self)
    }

    /// Returns a value that is equal for each event of one call, and when the agent repeats the call.
    pub fn normalize_call(&self) -> Value {
        let mut call = self.defining_host.get_spec().protocol.normalize_call(self);
        call.sort_all_objects();
        call
    }

    /// Returns the workspace of a host that reports none and starts its hooks in it.
    pub fn get_implicit_workspace<'c>(&self, context: &'c Context) -> Option<&'c AbsPath> {
        self.host.get_spec().capabilities.starts_hooks_in_workspace.then_some(&context.cwd)
    }

    pub(crate) fn get_default_shell(&self) -> Shell {
        if self.cwd.get_style() == PathStyle::Windows {
            self.host.get_spec().windows_shell
        } else {
            Shell::Bash
        }
    }
}

fn detect_host(registered_for: Host, payload: &Map<String, Value>) -> Host {
    Host::ALL.into_iter().find(|host| host.get_spec().protocol.is_sender(payload)).unwrap_or(registered_for)
}

fn has_name(payload: &Map<String, Value>) -> bool {
    payload.get("hook_event_name").is_some_and(Value::is_string)
}

fn list_workspaces(host: Host, payload: &Map<String, Value>, context: &Context) -> Vec<AbsPath> {
    let workspace_roots = payload.get("workspace_roots").and_then(Value::as_array).into_iter().flatten();
    let from_env = host.get_spec().project_variable.and_then(|name| context.get_env_var(name));
    workspace_roots
        .chain(payload.get("workspace_cwd"))
        .filter_map(Value::as_str)
        .chain(from_env)
        .filter_map(|root| AbsPath::parse(root).ok())
        .collect()
}
