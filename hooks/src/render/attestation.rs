//! The output of `attest`, `approve --sign`, `sbom` and `diff`.

use std::fmt::Write as _;

use forestay_base::outcome::{CommandResult, Outcome};
use forestay_base::path::AbsPath;
use forestay_base::text::{escape_text, truncate_and_escape};
use forestay_core::attestation::{AttestationReport, SbomOutput, SbomReport};
use forestay_drift::ApprovalReport;
use forestay_evidence::attestation::file_names::SIGNED_SBOM;
use forestay_evidence::attestation::json::to_pretty_json;
use forestay_evidence::attestation::{SbomChange, SbomDiff};
use forestay_hosts::Host;
use serde_json::json;

use super::OutputFormat;
use super::drift::{format_approval, to_versioned_json};

const MAX_DIFF_LINE_CHARS: usize = 300;

pub fn render_attestation(result: CommandResult<AttestationReport>, format: OutputFormat) -> Outcome {
    let stderr = format_other_host_notice(result.report.host, result.report.other_host);
    let outcome = result.into_outcome(|report| match format {
        OutputFormat::Text => format_attestation(report),
        OutputFormat::Json => to_pretty_json(report),
    });
    Outcome { stderr, ..outcome }
}

pub fn render_signed_approval(
    result: CommandResult<(ApprovalReport, AttestationReport)>,
    format: OutputFormat,
) -> Outcome {
    let (_, attestation) = &result.report;
    let stderr = format_other_host_notice(attestation.host, attestation.other_host);
    let outcome = result.into_outcome(|(approval, attestation)| match format {
        OutputFormat::Text => format_approval(approval) + &format_attestation(attestation),
        OutputFormat::Json => {
            let mut value = to_versioned_json(approval);
            value["attestation"] = json!(attestation);
            to_pretty_json(&value)
        }
    });
    Outcome { stderr, ..outcome }
}

pub fn render_sbom(result: CommandResult<SbomReport>, format: OutputFormat) -> Outcome {
    let CommandResult { report, exit_code, writes } = result;
    let mut stderr = format_other_host_notice(report.host, report.other_host);
    if report.is_session_start_missing {
        stderr += "forestay: no hook measured that session's start here, so this describes the files as they are now\n";
    }
    stderr.extend(report.signing_key.map(|key| format!("forestay: signed with public key {key}\n")));
    if let SbomOutput::Files { has_stale_signature: true, .. } = report.output {
        let _ = writeln!(stderr, "forestay: the {SIGNED_SBOM} in that directory is from an earlier run");
    }
    let stdout = match (report.output, format) {
        (SbomOutput::Document(text), _) => text,
        (SbomOutput::Files { directory, names, .. }, OutputFormat::Text) => {
            format_written_files(&directory, &names)
        }
        (SbomOutput::Files { directory, names, .. }, OutputFormat::Json) => {
            to_pretty_json(&json!({"version": 1, "folder": directory, "files": names}))
        }
    };
    Outcome { stdout, stderr, exit_code, writes }
}

pub fn render_sbom_diff(result: CommandResult<SbomDiff>, format: OutputFormat) -> Outcome {
    result.into_outcome(|diff| match format {
        OutputFormat::Text => format_sbom_diff(diff),
        OutputFormat::Json => to_pretty_json(diff),
    })
}

fn format_attestation(report: &AttestationReport) -> String {
    let format_list = |lines: &[String]| lines.iter().map(|line| format!("  - {line}\n")).collect::<String>();
    format!(
        "{}\nWhat they prove:\n{}\nWhat they do not prove:\n{}\n\
         Give your public key to the reader by another route. They check with:\n  forestay verify --key {} DIR\n",
        format_written_files(&report.output_directory, report.files),
        format_list(&report.guarantees),
        format_list(&report.limitations),
        report.public_key,
    )
}

fn format_written_files(directory: &AbsPath, names: &[&str]) -> String {
    format!("Wrote to {}: {}\n", escape_text(&directory.to_string()), names.join(", "))
}

fn format_other_host_notice(host: Host, other_host: Option<Host>) -> String {
    let Some(other_host) = other_host else { return String::new() };
    format!(
        "forestay: this describes {}; for {}, add `--host {}`\n",
        host.get_display_name(),
        other_host.get_display_name(),
        other_host.get_id()
    )
}

fn format_sbom_diff(diff: &SbomDiff) -> String {
    let mut text = String::new();
    for difference in &diff.differences {
        let verb = match difference.change {
            SbomChange::Added => "added",
            SbomChange::Removed => "removed",
            SbomChange::Changed => "changed",
        };
        let _ = writeln!(text, "{verb} {}", truncate_and_escape(&difference.item, MAX_DIFF_LINE_CHARS));
        if difference.change == SbomChange::Changed {
            for (sign, lines) in [('-', &difference.removed), ('+', &difference.added)] {
                text.extend(
                    lines
                        .iter()
                        .map(|line| format!("  {sign} {}\n", truncate_and_escape(line, MAX_DIFF_LINE_CHARS))),
                );
            }
        }
    }
    if diff.differences.is_empty() {
        text += "The two SBOMs describe the same agent.\n";
    }
    if !diff.masked_values_compared {
        text += "Masked values, such as a server's arguments, could not be compared.\n";
    }
    text
}
