//! The output of `status`, `show`, `approve`, `revoke` and `lock`.

use std::fmt::Write as _;

use forestay_base::diagnostic::Diagnostic;
use forestay_base::outcome::{CommandResult, Outcome};
use forestay_base::text::{escape_text, format_count, is_invisible};
use forestay_drift::{
    ApprovalReport, Change, ConfigurationReport, HostStatus, ItemSummary, LOCK_FILE_NAME, LockCheckReport,
    LockWriteReport, RevocationReport, Severity, StatusReport,
};
use forestay_hosts::Host;
use serde::Serialize;
use serde_json::{Value, json};

use super::OutputFormat;

const NOT_MEASURED_TITLE: &str = "Not measured";
const SELF_REPORTED_TITLE: &str = "Self-reported by the agent, and not checked";

/// `requested_host` is the `--host` argument, which the suggested command repeats.
pub fn render_status(
    result: CommandResult<StatusReport>,
    requested_host: Option<Host>,
    format: OutputFormat,
) -> Outcome {
    render_result(result, format, |report| format_status(report, requested_host))
}

pub fn render_configuration(result: CommandResult<ConfigurationReport>, format: OutputFormat) -> Outcome {
    render_result(result, format, format_configuration)
}

/// With JSON output the preview goes to stderr, so that stdout contains only the final report.
pub fn render_approval_preview(result: CommandResult<Vec<HostStatus>>, format: OutputFormat) -> Outcome {
    let format_host = |host: &HostStatus| {
        format!(
            "{}: to approve\n{}",
            format_heading(host.host, &host.project_display_path),
            format_details(host)
        )
    };
    let mut outcome = result.into_outcome(|hosts| hosts.iter().map(format_host).collect());
    if format == OutputFormat::Json {
        outcome.stderr = std::mem::take(&mut outcome.stdout);
    }
    outcome
}

pub fn render_approval(result: CommandResult<ApprovalReport>, format: OutputFormat) -> Outcome {
    render_result(result, format, format_approval)
}

pub fn render_revocation(result: CommandResult<RevocationReport>, format: OutputFormat) -> Outcome {
    render_result(result, format, format_revocation)
}

pub fn render_lock_write(result: CommandResult<LockWriteReport>, format: OutputFormat) -> Outcome {
    render_result(result, format, |report| {
        let items = format_count(report.item_count, "item");
        format!("Wrote {LOCK_FILE_NAME} with {items}, from the files that git tracks.\n")
    })
}

pub fn render_lock_check(result: CommandResult<LockCheckReport>, format: OutputFormat) -> Outcome {
    render_result(result, format, |report| match report.changes.len() {
        0 => format!(
            "The tracked files match {LOCK_FILE_NAME}.\n{}",
            format_section(NOT_MEASURED_TITLE, &report.not_measured)
        ),
        change_count => format!(
            "{} since {LOCK_FILE_NAME} was written\n{}\nIf this is intended, run `forestay lock` and commit the file.\n",
            format_count(change_count, "change"),
            format_grouped_changes(&report.changes)
        ),
    })
}

pub fn render_json_error(diagnostic: &Diagnostic) -> Outcome {
    let report = json!({"version": 1, "status": "error", "error": diagnostic.to_string()});
    Outcome::from_stdout(format!("{report}\n"), 2)
}

fn render_result<Report: Serialize>(
    result: CommandResult<Report>,
    format: OutputFormat,
    format_text: impl FnOnce(&Report) -> String,
) -> Outcome {
    result.into_outcome(|report| match format {
        OutputFormat::Text => format_text(report),
        OutputFormat::Json => format_json_line(&to_versioned_json(report)),
    })
}

fn format_status(report: &StatusReport, requested_host: Option<Host>) -> String {
    let mut text = String::new();
    for host in &report.hosts {
        let state = match (host.changes.len(), &host.digest) {
            (0, Some(_)) => format!("as approved ({})", format_count(host.item_count, "item")),
            (0, None) => "nothing to scan, and nothing approved".to_owned(),
            (_, None) => "nothing is approved yet".to_owned(),
            _ if host.is_new_project => "this project is not approved yet".to_owned(),
            (change_count, Some(_)) => format!("{} since approval", format_count(change_count, "change")),
        };
        let heading = format_heading(host.host, &host.project_display_path);
        let _ = write!(text, "{heading}: {state}\n{}", format_details(host));
        text.extend(host.digest.as_deref().map(format_log_digest));
    }
    if report.is_before_first_session {
        text += "\nNo session has started yet, so everything is listed as added, even what `forestay install` put there.\n\
                 A host's first session takes your own setup as the baseline, but never a project's files.\n";
    }
    if let Some(digest) = &report.pending_digest {
        let host = requested_host.map(|host| format!(" --host {}", host.get_id())).unwrap_or_default();
        let _ = writeln!(text, "\nTo approve exactly this: forestay approve{host} --digest {digest}");
    }
    if report.importable_count > 0 {
        let _ = writeln!(
            text,
            "affirm or AgenTrust has approved {} of these: `forestay approve --import` imports them.",
            report.importable_count
        );
    }
    text
}

fn format_configuration(report: &ConfigurationReport) -> String {
    let mut text = String::new();
    for host in &report.hosts {
        let heading = format_heading(host.host, &host.project_display_path);
        let _ = writeln!(text, "{heading}: {}", format_count(host.snapshot.items.len(), "item"));
        for items in host.items.chunk_by(|a, b| a.scope == b.scope) {
            let lines: Vec<_> = items.iter().flat_map(format_item).collect();
            text += &format_section(&format!("Scope: {}", items[0].scope.as_str()), &lines);
        }
        text += &format_section(SELF_REPORTED_TITLE, &host.self_reported);
        text +=
            &format_section(NOT_MEASURED_TITLE, &[&host.not_measured[..], &host.cannot_be_measured].concat());
    }
    text
}

fn format_item(item: &ItemSummary) -> Vec<String> {
    let state = match item {
        ItemSummary { is_dormant: true, .. } => " [not loaded here]",
        ItemSummary { is_approved: false, .. } => " [not approved]",
        _ => "",
    };
    let location = item.location.as_ref().map(|location| format!(" ({location})")).unwrap_or_default();
    let details = item.details.iter().map(|line| format!("    {line}"));
    [format!("{}{location}{state}", item.title)].into_iter().chain(details).collect()
}

pub(super) fn format_approval(report: &ApprovalReport) -> String {
    let mut text = String::new();
    for host in &report.hosts {
        let summary = match host.approved.len() {
            0 => "nothing to approve".to_owned(),
            item_count => format!("approved {}", format_count(item_count, "item")),
        };
        let _ =
            write!(text, "{}: {summary}.\n{}", host.host.get_display_name(), format_log_digest(&host.digest));
    }
    text
}

fn format_revocation(report: &RevocationReport) -> String {
    let mut text = String::new();
    for host in &report.hosts {
        let approvals = format_count(host.revoked.len(), "approval");
        let _ = writeln!(text, "{}: revoked {approvals}.", host.host.get_display_name());
        text.extend(host.revoked.iter().map(|id| format!("  {}\n", escape_text(id))));
        text.extend(host.digest.as_deref().map(format_log_digest));
    }
    if report.is_project_only {
        text += "Your own setup stays approved; `forestay revoke --all` revokes that too.\n";
    }
    text
}

fn format_heading(host: Host, project_display_path: &str) -> String {
    format!("{} in {project_display_path}", host.get_display_name())
}

fn format_log_digest(digest: &str) -> String {
    format!("Approval log digest: {digest}\n")
}

fn format_details(host: &HostStatus) -> String {
    format_grouped_changes(&host.changes)
        + &format_section(NOT_MEASURED_TITLE, &host.not_measured)
        + &format_section(SELF_REPORTED_TITLE, &host.self_reported)
}

fn format_grouped_changes(changes: &[Change]) -> String {
    let format_group = |changes: &[Change]| {
        let title = match changes[0].weight {
            Severity::RunsCode => "Code that runs",
            Severity::Permissions => "Permissions",
            Severity::NotMeasured => "Changed, and cannot be read",
            Severity::Configuration => "Instructions and settings",
            Severity::Routine => "Routine",
        };
        format_section(title, &changes.iter().flat_map(format_change).collect::<Vec<_>>())
    };
    changes.chunk_by(|a, b| a.weight == b.weight).map(format_group).collect()
}

fn format_change(change: &Change) -> Vec<String> {
    let history = change.history.clone().unwrap_or_default();
    let attributes = [
        Some(format!("{} scope", change.scope.as_str())),
        Some(change.file.clone()).filter(|file| *file != change.name),
        history.age_seconds.map(|seconds| format!("modified {} ago", format_age(seconds))),
        history.author.map(|author| format!("last commit by {author}")),
        history
            .uncommitted
            .map(|uncommitted| if uncommitted { "uncommitted" } else { "committed" }.to_owned()),
    ];
    let routine = if change.weight == Severity::Routine { " (routine)" } else { "" };
    let mut lines = vec![format!("{}{routine}", change.summary)];
    lines.extend(change.notes.iter().map(|note| format!("    ! {note}")));
    lines.push(format!("    {}", attributes.into_iter().flatten().collect::<Vec<_>>().join(", ")));
    lines.extend(history.diff.iter().flat_map(|diff| diff.lines()).map(|line| format!("      {line}")));
    lines
}

fn format_age(seconds: u64) -> String {
    let units = [(86_400, "day"), (3600, "hour"), (60, "minute")];
    let (length, unit) = units.into_iter().find(|(length, _)| seconds >= *length).unwrap_or((1, "second"));
    format_count((seconds / length) as usize, unit)
}

/// Returns an empty string if `lines` is empty.
fn format_section(title: &str, lines: &[String]) -> String {
    let body: String = lines.iter().map(|line| format!("    {line}\n")).collect();
    if body.is_empty() { body } else { format!("  {title}\n{body}") }
}

pub(super) fn to_versioned_json(report: &impl Serialize) -> Value {
    let mut value = json!(report);
    value["version"] = 1.into();
    value
}

/// Escapes control and invisible characters, so that the line is safe to print.
fn format_json_line(value: &Value) -> String {
    let mut text = String::new();
    for c in value.to_string().chars() {
        match c.is_control() || is_invisible(c) {
            true => text.extend(c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}"))),
            false => text.push(c),
        }
    }
    text + "\n"
}
