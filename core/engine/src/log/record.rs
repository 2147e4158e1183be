//! One line of the log.

use std::borrow::Cow;
use std::time::{Duration, UNIX_EPOCH};

use forestay_analyzer::mask::mask_secrets;
use forestay_base::context::Context;
use forestay_base::text::truncate_and_escape;
use forestay_hosts::{Event, Host};
use forestay_policy::verdict::{Finding, Level};
use serde::{Deserialize, Serialize};

pub(super) const VERSION: u32 = 1;
const MAX_CALL_CHARS: usize = 2000;
const MAX_LOGGED_FINDINGS: usize = 10;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum LogEventKind {
    #[default]
    Deny,
    Ask,
    /// An override allowed a call that would have been blocked.
    Lifted,
    /// The user ran `allow`, `skip`, `off` or `on`.
    Control,
}

impl LogEventKind {
    pub const ALL: [Self; 4] = [Self::Deny, Self::Ask, Self::Lifted, Self::Control];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Deny => "deny",
            Self::Ask => "ask",
            Self::Lifted => "lifted",
            Self::Control => "control",
        }
    }
}

/// Its strings are masked and escaped. `version` must be first: the reader finds the start of a record by it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct LogRecord {
    pub version: u32,
    pub time: String,
    pub event: LogEventKind,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub control: Option<String>,
    /// The argument for `forestay allow`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub calls: Option<u8>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub until: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub host: Option<Host>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cwd: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub call: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub findings: Vec<LoggedFinding>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct LoggedFinding {
    pub rule: String,
    pub level: Level,
    pub reason: String,
    pub part: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub location: Option<String>,
}

/// Formats `unix_ms` as RFC 3339 in UTC, which sorts lexicographically.
pub fn format_timestamp(unix_ms: u64) -> String {
    // The formatter fails past the year 9999.
    const MAX_TIMESTAMP_MS: u64 = 253_402_300_799_000;
    humantime::format_rfc3339_millis(UNIX_EPOCH + Duration::from_millis(unix_ms.min(MAX_TIMESTAMP_MS)))
        .to_string()
}

impl LogRecord {
    pub fn new(event: LogEventKind, context: &Context) -> Self {
        Self { version: VERSION, time: format_timestamp(context.now_ms), event, ..Self::default() }
    }

    /// A record of a tool call. `call` is its command or path, as the agent wrote it.
    pub fn from_call<'a>(
        kind: LogEventKind,
        event: &Event,
        call: &str,
        findings: impl Iterator<Item = &'a Finding>,
        context: &Context,
    ) -> Self {
        let to_logged_finding = |finding: &Finding| LoggedFinding {
            rule: finding.rule.clone(),
            level: finding.level,
            reason: finding.reason.clone(),
            // `part` is already escaped, so a line break appears as a backslash and `n`.
            part: strip_heredoc_body(&finding.part, r"\n").into(),
            location: finding.location.clone(),
        };
        Self {
            host: Some(event.host),
            session: event.get_session_id().map(|session| truncate_and_escape(session, 100)),
            cwd: Some(truncate_and_escape(&mask_secrets(&event.cwd.to_string()), MAX_CALL_CHARS)),
            call: Some(summarize_call(call)),
            findings: findings.take(MAX_LOGGED_FINDINGS).map(to_logged_finding).collect(),
            ..Self::new(kind, context)
        }
    }

    pub fn to_json_line(&self) -> String {
        serde_json::to_string(self).unwrap_or_default() + "\n"
    }
}

/// Truncates `text` where a here-document body begins, because it is usually file content, which is never stored.
fn strip_heredoc_body<'t>(text: &'t str, line_break: &str) -> Cow<'t, str> {
    // A PowerShell here-string opens with `@'` or `@"` at the end of a line.
    let opener = text.find("<<").into_iter().chain(["@'", "@\""].iter().filter_map(|opener| {
        let ends_line =
            |rest: &str| rest.starts_with(line_break) || rest.starts_with('\r') || rest.starts_with(r"\r");
        text.match_indices(opener).map(|(offset, _)| offset).find(|offset| ends_line(&text[offset + 2..]))
    }));
    match opener.min().and_then(|start| Some(start + text[start..].find(line_break)?)) {
        Some(end) => format!("{} …", &text[..end]).into(),
        None => text.into(),
    }
}

/// Masks before truncating, because a truncated secret might not be recognized.
fn summarize_call(call: &str) -> String {
    truncate_and_escape(&mask_secrets(&strip_heredoc_body(call, "\n")), MAX_CALL_CHARS)
}
