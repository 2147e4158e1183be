//! A run's transcript: Claude Code's `stream-json` or execution file, `codex exec --json`, or a Codex rollout.

mod message;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::io::{BufRead, BufReader, Read};

use forestay_base::context::Context;
use forestay_base::lossy_json::SurrogateReplacer;
use forestay_base::path::AbsPath;
use forestay_base::text::strip_bom;
use forestay_base::world::World;
use forestay_drift::{ItemKind, ProjectLayout};
use forestay_hosts::Host;
use serde::de::{Deserializer, Error as _, SeqAccess, Visitor};

use self::message::{CodexItem, DefaultOnMismatch, RolloutPayload, TranscriptMessage};
use super::inventory::sanitize_name;

/// The limit on tools, skills, servers and models combined.
const MAX_NAMES: usize = 20_000;
pub(super) const CONNECTED: &str = "connected";

/// The data extracted from a run's transcript. Every string is a masked name.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct RunTranscript {
    format: Option<TranscriptFormat>,
    is_finished: bool,
    pub session: String,
    pub(super) host_version: Option<String>,
    pub(super) provider: Option<String>,
    /// Each model's roles.
    pub(super) models: BTreeMap<String, BTreeSet<ModelRole>>,
    /// The first model that responded in the main conversation, else the first that was requested.
    pub(super) main_model: Option<(ModelRole, String)>,
    pub(super) permissions: BTreeSet<String>,
    pub(super) tools: BTreeSet<String>,
    /// By kind and name, with a server's status or a plugin's version.
    pub(super) loaded: BTreeMap<(ItemKind, String), String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum ModelRole {
    Responded,
    Requested,
    Subagent,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum TranscriptFormat {
    Claude,
    CodexExec,
    CodexRollout,
}

/// Messages never quote the transcript, which contains prompts and tool output.
#[derive(Debug, thiserror::Error)]
pub enum TranscriptError {
    #[error("the transcript cannot be read: {0}")]
    Unreadable(String),
    #[error("the transcript is truncated before the run's end")]
    Truncated,
    #[error("line {0} is not JSON: keep the agent's stderr out of the file")]
    NotJson(usize),
    #[error(
        "the file is not Claude Code's stream-json (with --verbose) or execution file, `codex exec --json`, or a Codex rollout"
    )]
    UnknownFormat,
    #[error("the transcripts contain more than one session")]
    MultipleSessions,
    #[error("the transcript lists over {MAX_NAMES} names")]
    TooManyNames,
}

impl RunTranscript {
    /// Streams a transcript of the same session into this one. Memory use does not grow with prompts and tool output.
    pub fn merge_from_reader(self, record: impl Read) -> Result<Self, TranscriptError> {
        let mut record = BufReader::with_capacity(1 << 16, record);
        let start = record.fill_buf().map_err(|error| TranscriptError::Unreadable(error.to_string()))?;
        let (bom_length, first_byte) =
            (start.len() - strip_bom(start).len(), strip_bom(start).trim_ascii_start().first().copied());
        record.consume(bom_length);
        let mut reader =
            TranscriptReader { run: Self { format: None, is_finished: false, ..self }, failure: None };
        let mut json = serde_json::Deserializer::from_reader(BufReader::with_capacity(
            1 << 16,
            SurrogateReplacer::new(record),
        ));
        let parsed = match first_byte {
            Some(b'[') => json.deserialize_seq(&mut reader).and_then(|()| json.end()),
            Some(b'{') => json.into_iter().try_for_each(|message| reader.handle_message(message?)),
            Some(_) => return Err(TranscriptError::UnknownFormat),
            None => return Err(TranscriptError::Truncated),
        };
        let TranscriptReader { run, failure } = reader;
        match (failure, parsed) {
            (Some(failure), _) => Err(failure),
            (_, Err(error)) if error.is_io() => Err(TranscriptError::Unreadable(error.to_string())),
            (_, Err(error)) if error.is_eof() => Err(TranscriptError::Truncated),
            // Column 0 means that the error is at the preceding line break.
            (_, Err(error)) if error.is_syntax() => {
                Err(TranscriptError::NotJson(error.line() - usize::from(error.column() == 0)))
            }
            (_, Err(error)) if error.to_string().starts_with("too many names") => {
                Err(TranscriptError::TooManyNames)
            }
            (_, Err(_)) => Err(TranscriptError::UnknownFormat),
            _ if run.format.is_none() => Err(TranscriptError::UnknownFormat),
            _ if !run.is_finished => Err(TranscriptError::Truncated),
            _ => Ok(run),
        }
    }

    pub fn get_host(&self) -> Host {
        if self.format == Some(TranscriptFormat::Claude) { Host::ClaudeCode } else { Host::Codex }
    }

    /// `codex exec --json` names no model.
    pub fn lacks_rollout(&self) -> bool {
        self.get_host() == Host::Codex && self.host_version.is_none()
    }

    /// Returns the path of this session's Codex rollout.
    pub fn find_rollout(&self, context: &Context, world: &dyn World) -> Option<AbsPath> {
        let config =
            ProjectLayout::discover_layout(Host::Codex, &context.cwd, context, world).config_directory;
        find_newest_file(&config.join("sessions"), 3, &format!("-{}.jsonl", self.session), world)
    }

    fn begin_session(&mut self, format: TranscriptFormat, session: &str) -> Result<(), TranscriptError> {
        let session = sanitize_name(session);
        if session.is_empty() {
            return Err(TranscriptError::UnknownFormat);
        } else if !self.session.is_empty() && self.session != session {
            return Err(TranscriptError::MultipleSessions);
        }
        (self.format, self.session, self.is_finished) = (Some(format), session, false);
        Ok(())
    }

    fn handle_message(&mut self, message: TranscriptMessage) -> Result<(), TranscriptError> {
        match (message.r#type.0.as_str(), self.format) {
            ("system", _) if message.subtype.0 == "init" && !message.claude_code_version.0.is_empty() => {
                self.begin_session(TranscriptFormat::Claude, &message.session_id.0)?;
                self.handle_claude_init(message);
            }
            ("assistant", Some(TranscriptFormat::Claude)) => {
                let role = if message.parent_tool_use_id.0.is_empty() {
                    ModelRole::Responded
                } else {
                    ModelRole::Subagent
                };
                self.record_model(&message.message.0.unwrap_or_default().model.0, role);
                self.is_finished &= role == ModelRole::Subagent;
            }
            ("result", Some(TranscriptFormat::Claude))
            | ("turn.completed" | "turn.failed", Some(TranscriptFormat::CodexExec)) => {
                self.is_finished = true
            }
            ("thread.started", _) => self.begin_session(TranscriptFormat::CodexExec, &message.thread_id.0)?,
            ("turn.started", Some(TranscriptFormat::CodexExec)) => self.is_finished = false,
            ("item.completed", Some(TranscriptFormat::CodexExec)) => self.record_mcp_call(message.item.0),
            // A forked session's rollout continues with its parent's first line, which is ignored.
            ("session_meta", None) => {
                let payload = message.payload.0.unwrap_or_default();
                self.begin_session(TranscriptFormat::CodexRollout, &payload.id.0)?;
                self.host_version = Some(sanitize_name(&payload.cli_version.0));
                self.provider =
                    Some(sanitize_name(&payload.model_provider.0)).filter(|name| !name.is_empty());
            }
            (kind, Some(TranscriptFormat::CodexRollout)) => {
                self.handle_rollout_entry(kind, message.payload.0.unwrap_or_default())
            }
            _ => {}
        }
        let name_count = self.models.len() + self.permissions.len() + self.tools.len() + self.loaded.len();
        if name_count > MAX_NAMES { Err(TranscriptError::TooManyNames) } else { Ok(()) }
    }

    fn handle_claude_init(&mut self, init: TranscriptMessage) {
        self.host_version = Some(sanitize_name(&init.claude_code_version.0));
        self.record_model(&init.model.0, ModelRole::Requested);
        self.record_permission("permissionMode", &init.permission_mode.0);
        self.tools.extend(init.tools.0.iter().map(|tool| sanitize_name(&tool.0)));
        init.skills.0.iter().for_each(|skill| self.record_component(ItemKind::Skill, &skill.0, ""));
        init.agents.0.iter().for_each(|agent| self.record_component(ItemKind::Subagent, &agent.0, ""));
        for plugin in init.plugins.0.into_iter().filter_map(|plugin| plugin.0) {
            self.record_component(ItemKind::Plugin, &plugin.name.0, &plugin.version.0);
        }
        for server in init.mcp_servers.0.into_iter().filter_map(|server| server.0) {
            self.record_component(ItemKind::McpServer, &server.name.0, &server.status.0);
        }
    }

    fn handle_rollout_entry(&mut self, kind: &str, payload: RolloutPayload) {
        match (kind, payload.r#type.0.as_str()) {
            ("turn_context", _) => {
                self.record_model(&payload.model.0, ModelRole::Requested);
                self.record_permission("approval_policy", &payload.approval_policy.0.0.join(","));
                self.record_permission(
                    "sandbox_mode",
                    &payload.sandbox_policy.0.unwrap_or_default().r#type.0,
                );
            }
            // Codex offers a server's tools once it has connected.
            ("world_state", _) => {
                for DefaultOnMismatch(tools) in payload.state.0.map(|state| state.tools).into_iter() {
                    let servers = tools.0.iter().filter_map(|name| name.strip_prefix("mcp__"));
                    servers.for_each(|name| self.record_component(ItemKind::McpServer, name, CONNECTED));
                }
            }
            ("event_msg", "task_started") => self.is_finished = false,
            ("event_msg", "task_complete" | "turn_aborted") => self.is_finished = true,
            ("event_msg", "item_completed") => self.record_mcp_call(payload.item.0),
            _ => {}
        }
    }

    /// A failed call is ignored: the model may have invented the server.
    fn record_mcp_call(&mut self, item: Option<CodexItem>) {
        let CodexItem { r#type, server, status } = item.unwrap_or_default();
        if matches!(r#type.0.as_str(), "mcp_tool_call" | "McpToolCall") && status.0 == "completed" {
            self.record_component(ItemKind::McpServer, &server.0, CONNECTED);
        }
    }

    fn record_model(&mut self, id: &str, role: ModelRole) {
        // Claude Code uses `<synthetic>` for its own error messages.
        if id.is_empty() || id == "<synthetic>" {
            return;
        }
        let id = sanitize_name(id);
        if self.main_model.as_ref().is_none_or(|(known, _)| role < *known) {
            self.main_model = Some((role, id.clone()));
        }
        self.models.entry(id).or_default().insert(role);
    }

    fn record_permission(&mut self, name: &str, value: &str) {
        self.permissions.extend((!value.is_empty()).then(|| format!("{name} = {}", sanitize_name(value))));
    }

    fn record_component(&mut self, kind: ItemKind, name: &str, state: &str) {
        if !name.is_empty() {
            let known = self.loaded.entry((kind, sanitize_name(name))).or_default();
            if known != CONNECTED {
                *known = sanitize_name(state);
            }
        }
    }
}

/// Finds a file `depth` directories below `directory` whose name ends with `suffix`. Directories are named by date, and
/// the latest is searched first.
fn find_newest_file(directory: &AbsPath, depth: u8, suffix: &str, world: &dyn World) -> Option<AbsPath> {
    let name_count =
        BTreeSet::from_iter(world.list_directory(directory).ok()?.into_iter().map(|entry| entry.name));
    name_count.iter().rev().find_map(|name| match depth {
        0 => name.ends_with(suffix).then(|| directory.join(name)),
        _ => find_newest_file(&directory.join(name), depth - 1, suffix, world),
    })
}

struct TranscriptReader {
    run: RunTranscript,
    failure: Option<TranscriptError>,
}

impl TranscriptReader {
    fn handle_message(&mut self, message: TranscriptMessage) -> Result<(), serde_json::Error> {
        self.failure = self.run.handle_message(message).err();
        if self.failure.is_some() { Err(serde_json::Error::custom("refused")) } else { Ok(()) }
    }
}

impl<'de> Visitor<'de> for &mut TranscriptReader {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("messages")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut messages: A) -> Result<(), A::Error> {
        while let Some(message) = messages.next_element()? {
            self.handle_message(message).map_err(A::Error::custom)?;
        }
        Ok(())
    }
}
