//! The output of `log`.

use forestay_base::outcome::{CommandResult, Outcome};
use forestay_base::text::{escape_text, truncate_and_escape};
use forestay_core::log::{LogFileError, LogRecord, LogReport, RuleCount};
use serde_json::json;

use super::OutputFormat;

pub struct LogView {
    pub format: OutputFormat,
    /// Prints a count per rule instead of the records.
    pub counts_rules: bool,
    /// Whether the number of records was limited by default, not by `--last`.
    pub is_default_limit: bool,
}

pub fn render_log(result: CommandResult<LogReport>, view: &LogView) -> Outcome {
    let stderr = format_warnings(&result.report, view);
    let outcome = result.into_outcome(|report| match (view.format, view.counts_rules) {
        (OutputFormat::Text, _) if report.records.is_empty() => {
            "Nothing to show: the log records only blocked calls and overrides.\n".into()
        }
        (OutputFormat::Text, false) => report.records.iter().map(format_record).collect(),
        (OutputFormat::Text, true) => format_rule_counts(&report.rule_counts),
        (OutputFormat::Json, false) => report.records.iter().map(LogRecord::to_json_line).collect(),
        (OutputFormat::Json, true) => {
            report.rule_counts.iter().map(|count| format!("{}\n", json!(count))).collect()
        }
    });
    Outcome { stderr, ..outcome }
}

fn format_warnings(report: &LogReport, view: &LogView) -> String {
    let mut text = String::new();
    for (path, error) in &report.file_errors {
        let path = truncate_and_escape(&path.to_string(), 400);
        text += &match error {
            LogFileError::Unreadable(cause) => format!("forestay: cannot read {path}: {cause}\n"),
            LogFileError::CorruptLines(line_count) => {
                format!("forestay: skipped {line_count} corrupt lines in {path}\n")
            }
        };
    }
    if view.is_default_limit && report.omitted_count > 0 {
        text += &format!("{} earlier records are not shown: use --last\n", report.omitted_count);
    }
    text
}

fn format_rule_counts(counts: &[RuleCount]) -> String {
    let mut table = "  deny    ask lifted  rule\n".to_owned();
    for RuleCount { rule, deny, ask, lifted } in counts {
        table += &format!("{deny:6} {ask:6} {lifted:6}  {}\n", escape_text(rule));
    }
    table
}

/// Formats a heading, the call and each finding. Escapes them again, because the log file may have been edited.
pub(super) fn format_record(record: &LogRecord) -> String {
    let truncate_to_seconds = |time: &str| format!("{}Z", time.split(['.', 'Z']).next().unwrap_or_default());
    let heading = [
        Some(truncate_to_seconds(&record.time)),
        Some(record.event.as_str().to_owned()),
        record.control.as_ref().map(|control| format!("({control})")),
        record.calls.map(|calls| format!("{calls} call{}", if calls == 1 { "" } else { "s" })),
        record.until.as_ref().map(|until| format!("until {}", truncate_to_seconds(until))),
        record.id.as_ref().map(|id| format!("id {id}")),
        record.host.map(|host| host.get_id().to_owned()),
        record.cwd.as_ref().map(|cwd| format!("in {cwd}")),
    ];
    let heading = heading.into_iter().flatten().collect::<Vec<_>>().join("  ");
    let findings = record.findings.iter().map(|finding| {
        let location = finding.location.as_ref().map(|location| format!(" ({location})")).unwrap_or_default();
        format!("{}: {}{location}", finding.rule, finding.reason)
    });
    let details =
        record.call.iter().cloned().chain(findings).map(|line| format!("    {}\n", escape_text(&line)));
    format!("{}\n{}", escape_text(&heading), details.collect::<String>())
}
