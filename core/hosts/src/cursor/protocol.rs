//! Cursor sends `preToolUse` for each call, then a second event in another format for a command, a read or an MCP tool.

use std::borrow::Cow;

use forestay_base::lossy_json::parse_json;
use forestay_base::request::{ContentChange, ToolRequest};
use serde_json::{Map, Value, json};

use crate::event::{Event, PayloadError};
use crate::event_kind::has_tool_call_field;
use crate::protocol::{CallRelation, HostProtocol};
use crate::tool::{ToolResult, get_named_tool, map_named_tool, normalize_named_tool};

pub struct CursorProtocol;

impl HostProtocol for CursorProtocol {
    fn is_sender(&self, payload: &Map<String, Value>) -> bool {
        payload.contains_key("cursor_version")
    }

    fn infer_event_name(&self, payload: &Map<String, Value>, is_sender: bool) -> Option<&'static str> {
        let has_field = |field: &str| payload.contains_key(field);
        if has_field("mcp_server_name") && payload.get("tool_input").is_some_and(Value::is_string) {
            Some("beforeMCPExecution")
        } else if has_tool_call_field(payload) {
            None
        } else if has_field("command") {
            Some("beforeShellExecution")
        } else if is_sender && has_field("file_path") {
            Some(if has_field("edits") { "afterFileEdit" } else { "beforeReadFile" })
        } else {
            None
        }
    }

    fn get_tool_cwd<'p>(&self, payload: &'p Map<String, Value>) -> Option<&'p str> {
        payload.get("tool_input")?["cwd"].as_str()
    }

    fn to_tool_request<'e>(&self, event: &'e Event) -> ToolResult<'e> {
        Ok(Some(match event.get_name() {
            "beforeShellExecution" => ToolRequest::Command {
                shell: event.get_default_shell(),
                text: event.get_required_string("command")?,
            },
            "beforeReadFile" | "beforeTabFileRead" => {
                ToolRequest::Read { path: event.get_required_string("file_path")? }
            }
            "afterFileEdit" => ToolRequest::Write {
                path: event.get_required_string("file_path")?,
                change: ContentChange::Edit("", ""),
            },
            "beforeMCPExecution" => {
                let (tool, input) = get_named_tool(event)?;
                let server = event.get_string("mcp_server_name").unwrap_or_default();
                ToolRequest::Tool {
                    name: format!("mcp__{server}__{tool}").into(),
                    input: decode_mcp_input(input)?,
                }
            }
            _ => return map_named_tool(event),
        }))
    }

    fn get_later_prompt_event(&self, event: &Event) -> Option<&'static str> {
        (event.get_string("tool_name") == Some("Shell")).then_some("beforeShellExecution")
    }

    /// The local runner passes only `user_message` to the model.
    fn format_permission(&self, decision: &str, reason: &str) -> Value {
        json!({"permission": decision, "user_message": reason, "agent_message": reason})
    }

    fn format_notice(&self, _: &Event, user_message: Option<&str>, model_message: Option<&str>) -> Value {
        let fields = [("user_message", user_message), ("additional_context", model_message)];
        fields.into_iter().filter_map(|(key, text)| Some((key, text?))).collect()
    }

    fn format_block(&self, event: &Event, reason: &str) -> Value {
        match event.get_name() {
            "stop" => json!({"followup_message": reason}),
            _ => self.format_notice(event, None, Some(reason)),
        }
    }

    /// Converts a second event to the format of its `preToolUse`.
    fn normalize_call(&self, event: &Event) -> Value {
        match (event.get_name(), get_named_tool(event)) {
            ("beforeShellExecution", _) => json!(["Shell", event.get_string("command")]),
            ("beforeReadFile", _) => json!(["Read", event.get_string("file_path")]),
            ("beforeMCPExecution", Ok((tool, input))) => {
                json!([format!("MCP:{tool}"), decode_mcp_input(input).as_deref().unwrap_or(input)])
            }
            _ => normalize_named_tool(event),
        }
    }

    fn has_later_events(&self, event: &Event) -> bool {
        event.get_name() == "preToolUse"
    }

    fn get_call_relation<'e>(&self, event: &'e Event) -> CallRelation<'e> {
        match event.get_id_field("tool_use_id") {
            Some(id) => CallRelation::SameId(id),
            None if self.has_later_events(event) => CallRelation::Unrelated,
            None => CallRelation::SameContent,
        }
    }
}

/// `beforeMCPExecution` sends the arguments as JSON inside a string.
fn decode_mcp_input(input: &Value) -> Result<Cow<'_, Value>, PayloadError> {
    let Some(json) = input.as_str() else { return Ok(Cow::Borrowed(input)) };
    parse_json(json.as_bytes()).map(Cow::Owned).map_err(PayloadError::NotJson)
}

/// `preToolUse` omits the server name.
pub fn map_mcp_tool<'e>(name: &str, input: &'e Value) -> ToolResult<'e> {
    Ok(Some(ToolRequest::Tool {
        name: name.replacen("MCP:", "mcp____", 1).into(),
        input: Cow::Borrowed(input),
    }))
}

pub fn map_stdin_write<'e>(_: &str, input: &'e Value) -> ToolResult<'e> {
    Ok(Some(ToolRequest::StdinWrite { length: input["chars_length"].as_u64().unwrap_or(u64::MAX) }))
}
