//! A report's summary, which the hook sends to the host and `forestay verify` prints.

use std::fmt::Write;

use forestay_base::text::{escape_text, truncate_and_escape};

use super::report::BundleReport;

/// The `OK` or `FAIL` line, and below it what was checked and what was pinned.
pub fn format_summary(file: &str, report: &BundleReport) -> String {
    let file = escape_text(file);
    let verdict = report.decision.map(|decision| {
        format!(
            "{} ({})",
            decision.as_str(),
            truncate_and_escape(report.reason.as_deref().unwrap_or_default(), 100)
        )
    });
    let mut text = match (&report.refusal, verdict) {
        (None, Some(verdict)) if report.exit == 0 => format!("OK {file}: {verdict}\n"),
        (None, Some(verdict)) => {
            let allowed: Vec<_> = report.allowed.iter().map(|decision| decision.as_str()).collect();
            let allowed = if allowed.is_empty() { "none".into() } else { allowed.join(", ") };
            format!("FAIL {file}: decision is {verdict}; allowed: {allowed}\n")
        }
        (refusal, _) => {
            format!("FAIL {file}: {}\n", refusal.as_ref().map_or("no decision", |refusal| &refusal.cause))
        }
    };
    let describe_pin = |is_pinned| if is_pinned { "pinned" } else { "not pinned" };
    let format_name =
        |name: &Option<String>| name.as_ref().map_or("unknown".into(), |name| truncate_and_escape(name, 80));
    let signer = match &report.signer {
        Some(signer) if signer.trusted => {
            format!(", signed by trusted key {:.16}", signer.public_key.to_string())
        }
        Some(signer) => format!(", signed by untrusted key {:.16}", signer.public_key.to_string()),
        None => String::new(),
    };
    let claim = match (&report.claim_type, &report.case_id) {
        (None, None) => "no claim was checked".to_owned(),
        (claim_type, case_id) => format!(
            "claim {} ({}); case \"{}\" ({})",
            format_name(claim_type),
            describe_pin(report.pinned.claim_type),
            format_name(case_id),
            describe_pin(report.pinned.case_id),
        ),
    };
    let (policy, producer) = (describe_pin(report.pinned.policy), describe_pin(report.pinned.producer));
    _ = writeln!(text, "  {claim}; policy {policy}; producer {producer}{signer}");
    if let Some(refusal) = &report.refusal {
        _ = writeln!(text, "  {}", refusal.remedy);
    }
    text
}
