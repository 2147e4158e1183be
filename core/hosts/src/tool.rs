//! Maps a named tool call to a `ToolRequest`, using the hosts' tool tables.

use std::borrow::Cow;

use forestay_base::request::{ContentChange, Shell, ToolRequest};
use forestay_base::word_list::split_word_list;
use serde_json::{Value, json};

use crate::Host;
use crate::event::{Event, PayloadError};

pub type ToolResult<'e> = Result<Option<ToolRequest<'e>>, PayloadError>;

/// What a tool does. Each string is a key of the tool's input.
pub enum ToolMapping {
    /// Without `shell`, it runs in the host's default shell.
    Command {
        command: &'static str,
        shell: Option<Shell>,
    },
    Read {
        path: &'static str,
    },
    /// The first of `paths` that is present applies.
    Search {
        paths: &'static [&'static str],
        glob: &'static str,
    },
    Write {
        path: &'static str,
        content: &'static str,
    },
    Edit {
        path: &'static str,
        old_text: &'static str,
        new_text: &'static str,
    },
    Delete {
        path: &'static str,
    },
    /// Executes, reads and writes nothing.
    Inert,
    /// Receives the tool's name and input.
    Custom(for<'e> fn(&'e str, &'e Value) -> ToolResult<'e>),
}

pub fn get_required_string<'e>(input: &'e Value, key: &'static str) -> Result<&'e str, PayloadError> {
    input[key].as_str().ok_or(PayloadError::MissingField(key))
}

fn find_mapping(host: Host, name: &str) -> Option<&'static ToolMapping> {
    let matches_name = |pattern: &[u8]| match pattern.strip_suffix(b"*") {
        Some(prefix) => name.as_bytes().starts_with(prefix),
        None => name.as_bytes() == pattern,
    };
    let mut tools = host.iter_lookup_order().flat_map(|host| host.get_spec().tools);
    tools.find(|(patterns, _)| split_word_list(patterns).any(matches_name)).map(|(_, mapping)| mapping)
}

pub fn get_named_tool(event: &Event) -> Result<(&str, &Value), PayloadError> {
    let name = event.get_required_string("tool_name")?;
    Ok((name, event.payload.get("tool_input").ok_or(PayloadError::MissingField("tool_input"))?))
}

pub fn map_named_tool(event: &Event) -> ToolResult<'_> {
    let (name, input) = get_named_tool(event)?;
    let Some(mapping) = find_mapping(event.host, name) else {
        return Ok(Some(ToolRequest::Tool { name: name.into(), input: Cow::Borrowed(input) }));
    };
    let get_optional = |key: &str| input[key].as_str();
    let get_required = |key| get_required_string(input, key);
    Ok(Some(match *mapping {
        ToolMapping::Command { command, shell } => ToolRequest::Command {
            shell: shell.unwrap_or_else(|| event.get_default_shell()),
            text: get_required(command)?,
        },
        ToolMapping::Read { path } => ToolRequest::Read { path: get_required(path)? },
        ToolMapping::Search { paths, glob } => ToolRequest::Search {
            path: paths
                .iter()
                .find_map(|key| get_optional(key))
                .filter(|path| !path.is_empty())
                .unwrap_or("."),
            glob: get_optional(glob),
        },
        ToolMapping::Write { path, content } => ToolRequest::Write {
            path: get_required(path)?,
            change: get_optional(content).map_or(ContentChange::Edit("", ""), ContentChange::Replace),
        },
        ToolMapping::Edit { path, old_text, new_text } => ToolRequest::Write {
            path: get_required(path)?,
            change: ContentChange::Edit(
                get_optional(old_text).unwrap_or_default(),
                get_optional(new_text).unwrap_or_default(),
            ),
        },
        ToolMapping::Delete { path } => ToolRequest::Delete { path: get_required(path)? },
        ToolMapping::Inert => return Ok(None),
        ToolMapping::Custom(map_input) => return map_input(name, input),
    }))
}

/// Omits a command's description and timeout, and a read's range, because the model may change them when it retries.
pub fn normalize_named_tool(event: &Event) -> Value {
    let name = event.get_string("tool_name").unwrap_or_default();
    let input = event.payload.get("tool_input").unwrap_or(&Value::Null);
    match find_mapping(event.host, name) {
        Some(ToolMapping::Command { command: key, .. } | ToolMapping::Read { path: key }) => {
            json!([name, input[key]])
        }
        _ => json!([name, input]),
    }
}
