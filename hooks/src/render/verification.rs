//! The output of `verify` and `sign`.

use std::fmt::Write as _;

use forestay_base::keys::PublicKey;
use forestay_base::outcome::Outcome;
use forestay_base::text::{escape_text, truncate_and_escape};
use forestay_evidence::attestation::RecordReport;
use forestay_evidence::bundle::{BundleCheck, BundleReport, SIGNATURE_SUFFIX, format_summary};
use serde::Serialize;
use serde_json::json;

use super::OutputFormat;

/// With `explain`, the text lists each check and artifact.
pub fn render_bundle_report(
    file: &str,
    report: &BundleReport,
    explain: bool,
    format: OutputFormat,
) -> Outcome {
    match format {
        OutputFormat::Json => render_json_line(file, report, report.exit),
        OutputFormat::Text if explain => render_text(format_explanation(file, report), report.exit),
        OutputFormat::Text => render_text(format_summary(file, report), report.exit),
    }
}

/// Renders the `OK` or `FAIL` line and the record's facts.
pub fn render_record_report(file: &str, report: &RecordReport, format: OutputFormat) -> Outcome {
    if format == OutputFormat::Json {
        return render_json_line(file, report, report.exit);
    }
    let status = if report.exit == 0 { "OK" } else { "FAIL" };
    let mut text = format!("{status} {}: {}\n", escape_text(file), report.reason);
    text.extend(report.facts.iter().map(|fact| format!("  {}: {}\n", fact.name, fact.value)));
    match (&report.refusal, report.exit) {
        (_, 0) => {}
        (Some(refusal), _) => text += &format!("  {}\n", refusal.remedy),
        (None, _) => text += "  Get the public key from the signer, and give it with --key.\n",
    }
    render_text(text, report.exit)
}

pub fn render_signature(file: &str, key: PublicKey, format: OutputFormat) -> Outcome {
    let signature_file = format!("{file}{SIGNATURE_SUFFIX}");
    let stdout = match format {
        OutputFormat::Json => format!(
            "{}\n",
            json!({"file": file, "signature": signature_file, "public_key": key, "key_id": key.compute_id()})
        ),
        OutputFormat::Text => format!(
            "Signed {}: {}\nTo require this signature: forestay verify --key {key} BUNDLE\n",
            escape_text(file),
            escape_text(&signature_file)
        ),
    };
    Outcome::from_stdout(stdout, 0)
}

/// `cause` must already be escaped.
pub fn render_signing_failure(file: &str, cause: &str) -> Outcome {
    Outcome::from_stderr(format!("FAIL {}: not signed: {cause}\n", escape_text(file)), 2)
}

fn render_text(text: String, exit_code: u8) -> Outcome {
    if exit_code == 0 { Outcome::from_stdout(text, 0) } else { Outcome::from_stderr(text, exit_code) }
}

fn render_json_line(file: &str, report: &impl Serialize, exit_code: u8) -> Outcome {
    #[derive(Serialize)]
    struct ReportLine<'r, Report> {
        file: &'r str,
        #[serde(flatten)]
        report: &'r Report,
    }
    Outcome::from_stdout(
        serde_json::to_string(&ReportLine { file, report }).unwrap_or_default() + "\n",
        exit_code,
    )
}

/// Formats the summary, then every check and artifact.
fn format_explanation(file: &str, report: &BundleReport) -> String {
    let mut text = format_summary(file, report);
    let signer = report.signer.as_ref().map(|signer| signer.public_key.to_string());
    for (name, value) in [
        ("rules", Some(&report.rules)),
        ("label", report.label.as_ref()),
        ("policy digest", report.policy_sha256.as_ref()),
        ("signer", signer.as_ref()),
    ] {
        text.extend(value.map(|value| format!("  {name}: {}\n", escape_text(value))));
    }
    append_checks("checks", &report.checks, &mut text);
    for part in &report.parts {
        append_checks(
            &format!("{} is {} ({})", part.claim_type, part.decision.as_str(), part.reason),
            &part.checks,
            &mut text,
        );
    }
    text.extend((!report.artifacts.is_empty()).then_some("  artifacts:\n"));
    for artifact in &report.artifacts {
        _ = writeln!(
            text,
            "    {}  {:>8}  {}",
            artifact.sha256,
            artifact.length,
            escape_text(&artifact.path)
        );
    }
    text
}

fn append_checks(title: &str, checks: &[BundleCheck], text: &mut String) {
    text.extend((!checks.is_empty()).then(|| format!("  {title}:\n")));
    for BundleCheck { id, status, detail } in checks {
        let line = format!(
            "    {:<11}  {}  {}",
            truncate_and_escape(status, 20),
            truncate_and_escape(id, 80),
            truncate_and_escape(detail, 200)
        );
        _ = writeln!(text, "{}", line.trim_end());
    }
}
