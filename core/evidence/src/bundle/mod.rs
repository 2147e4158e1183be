//! Verdict bundles: recomputes a bundle's decision from its evidence, and checks it against the consumer's
//! requirements.

mod archive;
mod case;
mod claims;
mod external_verifier;
mod fields;
pub mod files;
mod json;
pub mod mentions;
pub mod references;
mod refusal;
mod release;
mod report;
mod signature;
mod summary;
mod trust;
pub mod usage;

use std::borrow::Cow;

pub use archive::MAX_BUNDLE_BYTES;
use case::{BundleCase, CASE_FILE, DECISION_FILE, POLICY_FILE, get_member};
use external_verifier::ExternalVerifier;
use forestay_base::digest::compute_sha256_hex;
use json::{JsonLimits, JsonParser};
use refusal::Result;
pub use refusal::{Refusal, RefusalCode};
pub use report::{Artifact, BundleCheck, BundlePart, BundleReport, Pinned, Signer};
pub use signature::SIGNATURE_SUFFIX;
pub use summary::format_summary;
pub use trust::Trust;

/// Verifies a bundle in memory. Any error is returned in the report.
pub fn verify(bytes: &[u8], trust: &Trust) -> BundleReport {
    verify_with_fallback(bytes, trust, None)
}

/// Returns the digest that pins a policy file, independent of its formatting.
pub fn compute_policy_digest(policy: &[u8]) -> Result<String, Refusal> {
    let policy = JsonParser::with_memory_in_use(0)
        .parse_document(forestay_base::text::strip_bom(policy), JsonLimits::CONTROL)?;
    Ok(compute_sha256_hex(policy.to_canonical_string() + "\n"))
}

fn verify_with_fallback(
    bytes: &[u8],
    trust: &Trust,
    external_verifier: Option<ExternalVerifier>,
) -> BundleReport {
    let mut report = create_initial_report(trust);
    if let Err(error) = replay_decision(bytes, trust, external_verifier, &mut report) {
        report.set_refusal(error.into());
    }
    report
}

fn create_initial_report(trust: &Trust) -> BundleReport {
    let rules = release::RULES_VERSION.into();
    BundleReport {
        exit: 2,
        allowed: trust.list_allowed_decisions(),
        pinned: trust.to_pinned(),
        rules,
        ..BundleReport::default()
    }
}

/// Fills in `report` incrementally, so that the report of a rejected bundle still shows its claim.
fn replay_decision(
    bytes: &[u8],
    trust: &Trust,
    external_verifier: Option<ExternalVerifier>,
    report: &mut BundleReport,
) -> Result<()> {
    let zip = archive::open_archive(bytes)?;
    let files = archive::extract_files(&zip)?;
    let inflated = files.values().filter(|content| matches!(content, Cow::Owned(_)));
    let parser =
        JsonParser::with_memory_in_use(bytes.len() + inflated.map(|content| content.len()).sum::<usize>());
    let parse_control_file = |name, limits| {
        parser
            .parse_canonical(get_member(&files, name)?, limits)
            .map_err(|error| error.with_archive_member(name))
    };
    let (case_json, policy) = (
        parse_control_file(CASE_FILE, JsonLimits::CONTROL)?,
        parse_control_file(POLICY_FILE, JsonLimits::CONTROL)?,
    );
    let policy_sha256 = compute_sha256_hex(get_member(&files, POLICY_FILE)?);
    report.policy_sha256 = Some(policy_sha256.clone());
    let case = BundleCase::from_documents(&case_json, &policy, &parser)?;
    (report.case_id, report.claim_type) = (Some(case.id.into()), Some(case.claim_type.into()));
    let case = case.bind_artifacts(&files)?;
    report.artifacts = case.artifacts.iter().map(|(name, artifact)| artifact.to_report_entry(name)).collect();
    report.label = release::read_label(&files, &parser)?;
    report.signer = signature::verify_signature(bytes, trust)?;
    signature::check_producer(report.signer.as_ref(), trust)?;
    trust.check_pins(report)?;

    let stored = parse_control_file(DECISION_FILE, JsonLimits::DECISION)?;
    let (decision, reason) = match (claims::evaluate_case(&case), external_verifier) {
        (Ok((verdict, mut log)), _) => {
            let parts = std::mem::take(&mut log.parts);
            let computed = log.into_decision(&case, &verdict, &policy_sha256);
            release::compare_decisions(computed, &verdict, &stored, report.label.as_deref())?;
            report.parts = parts;
            (verdict.decision, verdict.reason.into())
        }
        (Err(error), Some(external_verifier)) if error.get_code().is_unsupported_claim() => {
            report.rules = format!("the outside verifier {}", external_verifier.name);
            external_verifier.confirm_decision(&stored)?
        }
        (Err(error), _) => return Err(error),
    };
    report.checks = stored
        .get("checks")
        .map_or(&[][..], |checks| checks.as_items())
        .iter()
        .map(BundleCheck::from_json)
        .collect();
    report.set_decision(decision, reason);
    Ok(())
}
