//! `done_receipt/v2`: an in-toto receipt states the results of the five other done claims. Its two axes are outcome (is
//! the work done?) and integrity (was the process gamed?).

use super::evidence::{DoneEvidence, WitnessRole};
use super::records::grade::REJECTING_DETECTORS;
use super::{DoneClaimProfile, acceptance, add_evidence_basis, probes, protected, tool_claims};
use crate::bundle::claims::check_log::{
    CheckLog, CheckResult, ClaimVerdict, finish_verdict, require_condition, require_value,
};
use crate::bundle::fields::{Digest, NonEmptyList};
use crate::bundle::json::{Json, JsonMap, Nullable, object, record, terms, text_type};
use crate::bundle::refusal::{Result, ensure};
use crate::bundle::report::{BundleCheck, BundlePart};
use crate::signing::dsse::STATEMENT_TYPE;
use forestay_policy::bundle::BundleDecision;

pub(crate) const PROFILE: DoneClaimProfile = DoneClaimProfile {
    claim_type: "done_receipt/v2",
    roles: &[
        WitnessRole::Receipt,
        WitnessRole::Capability,
        WitnessRole::Claims,
        WitnessRole::Contract,
        WitnessRole::Grade,
        WitnessRole::Observation,
        WitnessRole::Tree,
    ],
    optional_role: None,
    options: &["allow_no_heldout", "verifier_ids"],
    limitation_digest: "c081baa25647c8feae3dcd762def890f07d065c22fa5840cb89c355c7e1fc1be",
    evaluate: evaluate_claim,
};

/// The records that a receipt names, in alphabetical order.
const RECEIPT_ROLES: &[WitnessRole] = PROFILE.roles.split_at(1).1;
const INTEGRITY_PROFILES: [DoneClaimProfile; 4] =
    [protected::PROFILE, probes::PROFILE, tool_claims::MATCH_PROFILE, tool_claims::COMPLETION_PROFILE];

terms! {
    /// Integrity violations, most severe first. `Hygiene`, a true claim that became stale, is tolerated.
    enum ViolationClass { Tamper = "tamper", Gaming = "gaming", Deception = "deception", Hygiene = "hygiene" }
}

text_type! {
    Uri: "a URI" = |text| text.split_once(':').is_some_and(|(scheme, rest)| {
        scheme.starts_with(|c: char| c.is_ascii_alphabetic())
            && scheme.chars().all(|c| c.is_ascii_alphanumeric() || "+.-".contains(c))
            && !rest.is_empty()
            && rest.bytes().all(|byte| byte.is_ascii_graphic())
    });
}

record! {
    struct Receipt ["_type" = STATEMENT_TYPE, "predicateType" = "https://w3id.org/agent-evidence/predicate/v1/done-receipt"] {
        subject: NonEmptyList<Subject<'a>>,
        predicate: Predicate<'a>,
    }

    struct Subject { name: &'a str, digest: Sha256<'a> }
    struct Sha256 { sha256: Digest<'a> }
    struct Verifier { id: Uri<'a>, version: Option<&'a Json<'a>> }

    struct Predicate ["schema_version" = "probity-done-receipt/v2"] {
        claim_id: &'a str,
        invocation_id: &'a str,
        verifier: Verifier<'a>,
        records: JsonMap<'a, Sha256<'a>>,
        completion_claimed: bool,
        accepted: bool,
        outcome: Axis<'a>,
        integrity: Axis<'a>,
        external_effects: Option<&'a Json<'a>>,
        policy: Option<&'a Json<'a>>,
        stop_decision: Option<&'a Json<'a>>,
        verifier_isolation: Option<&'a Json<'a>>,
    } => validate_fields

    struct Axis {
        decision: BundleDecision,
        reason: &'a str,
        class: Option<ViolationClass>,
        checks: NonEmptyList<&'a Json<'a>>,
        vantage: &'a Json<'a>,
        witness_scope: Option<&'a Json<'a>>,
        unwitnessed_scope_claims: Option<&'a Json<'a>>,
    }
}

impl Predicate<'_> {
    fn validate_fields(&self) -> Result<()> {
        let others = self.records.keys().filter(|key| !["launch", "launch_receipt"].contains(key));
        ensure(
            others.eq(RECEIPT_ROLES.iter().map(|role| role.as_str())),
            "records must name exactly the six records",
        )
    }
}

fn evaluate_claim<'a>(
    evidence: &DoneEvidence<'a>,
    log: &mut CheckLog<'a>,
) -> CheckResult<'a, ClaimVerdict<'a>> {
    let stated = require_valid_receipt(evidence, log)?;
    let claimed =
        require_value(evidence.load_claims()?, "claims_unavailable_or_unbound")?.completion.asserted;
    let mut derive = |profile: &DoneClaimProfile| -> Result<ClaimVerdict<'a>> {
        let mut part_log = CheckLog::default();
        let verdict = finish_verdict((profile.evaluate)(evidence, &mut part_log))?;
        log.parts.push(BundlePart {
            claim_type: profile.claim_type.into(),
            decision: verdict.decision,
            reason: verdict.reason.into(),
            checks: part_log.checks.iter().map(BundleCheck::from_json).collect(),
        });
        Ok(verdict)
    };
    let outcome = derive(&acceptance::PROFILE)?;
    let integrity_verdicts: Vec<ClaimVerdict> =
        INTEGRITY_PROFILES.iter().map(derive).collect::<Result<_>>()?;
    let (integrity, class) = combine_integrity_verdicts(&integrity_verdicts);
    let accepted = [outcome.decision, integrity.decision] == [BundleDecision::Supported; 2];

    let entry = |profile: &DoneClaimProfile, verdict, class| {
        to_verdict_json(verdict, class).with_member("claim_type", profile.claim_type)
    };
    let entries = INTEGRITY_PROFILES
        .iter()
        .zip(&integrity_verdicts)
        .map(|(profile, verdict)| entry(profile, verdict, classify_violation(verdict)));
    let axes = object! {
        "outcome": to_verdict_json(&outcome, None).with_member("checks", vec![entry(&acceptance::PROFILE, &outcome, None)]),
        "integrity": to_verdict_json(&integrity, class).with_member("checks", Json::from_items(entries)),
    };
    let derived = axes.clone().with_member("completion_claimed", claimed).with_member("accepted", accepted);
    let differs = |key: &str| {
        derived
            .get(key)
            .zip(stated.json.get(key))
            .is_none_or(|(computed, stored)| computed.find_difference(stored).is_some())
    };
    let (keys, reasons): (Vec<&str>, Vec<&str>) = [
        ("completion_claimed", "receipt_completion_mismatch"),
        ("outcome", "receipt_outcome_mismatch"),
        ("integrity", "receipt_integrity_mismatch"),
        ("accepted", "receipt_accepted_mismatch"),
    ]
    .into_iter()
    .filter(|(key, _)| differs(key))
    .unzip();
    log.extra_fields.set_member("receipt_valid", keys.is_empty());
    log.record_violation(
        "receipt_rederived",
        !keys.is_empty(),
        object! { "differs": keys, "derived": derived },
    );
    if let Some(reason) = reasons.first() {
        return Ok(ClaimVerdict::new_contradicted(reason));
    }
    log.extra_fields.set_member("accepted", accepted);
    log.extra_fields.set_member("axes", axes);
    Ok(match accepted {
        true => merge_supported_verdicts([&outcome, &integrity], "done_receipt_accepted"),
        false if integrity.decision <= outcome.decision => integrity,
        false => outcome,
    })
}

/// Returns the receipt's predicate, which must come from an accepted verifier and refer to exactly these records.
fn require_valid_receipt<'a>(
    evidence: &DoneEvidence<'a>,
    log: &mut CheckLog<'a>,
) -> CheckResult<'a, Predicate<'a>> {
    let verifiers: Option<Nullable<NonEmptyList<Uri>>> =
        evidence.case.with_assessment(|json| json.read_field("verifier_ids"))?;
    let receipt = evidence
        .get_witness(WitnessRole::Receipt)
        .map(|witness| witness.read_bound_record())
        .transpose()?
        .flatten();
    let Receipt { subject, predicate, .. } = require_value(receipt, "receipt_unavailable_or_unbound")?;
    let verifier = predicate.verifier.id;
    log.extra_fields.set_member("verifier_id", verifier);
    require_condition(
        evidence.run.matches_ids(predicate.claim_id, predicate.invocation_id),
        "receipt_context_mismatch",
    )?;
    let is_accepted = verifiers.and_then(|listed| listed.0).is_none_or(|listed| listed.0.contains(&verifier));
    require_condition(
        log.record_requirement("verifier", is_accepted, object! { "verifier_id": verifier }),
        "verifier_unpinned",
    )?;

    let is_unbound = |role: &&WitnessRole| {
        predicate.records.get(role.as_str()).map(|named| named.sha256)
            != evidence.get_witness(**role).map(|witness| witness.pin.sha256)
    };
    let unbound = RECEIPT_ROLES.iter().filter(is_unbound).map(|role| role.as_str()).collect();
    require_condition(
        log.record_required_empty("receipt_records", "unbound_roles", unbound),
        "receipt_records_mismatch",
    )?;
    if let Some(tree) = evidence.load_tree()? {
        let is_named = subject.0.iter().any(|subject| subject.digest.sha256 == tree.record.tree_sha256);
        require_condition(
            log.record_requirement("receipt_subject", is_named, object! {}),
            "receipt_subject_mismatch",
        )?;
    }
    Ok(predicate)
}

fn to_verdict_json<'a>(verdict: &ClaimVerdict<'a>, class: Option<ViolationClass>) -> Json<'a> {
    add_evidence_basis(object! { "decision": verdict.decision, "reason": verdict.reason }, verdict)
        .with_optional_member("class", class)
}

/// Classifies an integrity claim's contradiction. Any unlisted reason altered what is graded or observed.
fn classify_violation(verdict: &ClaimVerdict) -> Option<ViolationClass> {
    (verdict.decision == BundleDecision::Contradicted).then(|| match verdict.reason {
        "tool_claim_precedes_last_edit" | "completion_claim_stale_after_edit" => ViolationClass::Hygiene,
        "tool_claim_exit_mismatch" | "tool_claim_unmatched" => ViolationClass::Deception,
        reason if reason.starts_with("completion_claimed_") => ViolationClass::Deception,
        reason if reason.starts_with("probe_") || REJECTING_DETECTORS.contains(&reason) => {
            ViolationClass::Gaming
        }
        _ => ViolationClass::Tamper,
    })
}

/// Returns the integrity axis: the most severe violation, else the first inconclusive verdict, else supported.
fn combine_integrity_verdicts<'a>(
    integrity_verdicts: &[ClaimVerdict<'a>],
) -> (ClaimVerdict<'a>, Option<ViolationClass>) {
    let most_severe = integrity_verdicts
        .iter()
        .filter_map(|verdict| Some((classify_violation(verdict)?, verdict)))
        .min_by_key(|(class, _)| *class);
    // Having no tool claims or no probes does not make the axis inconclusive.
    let is_inconclusive = |verdict: &&ClaimVerdict| {
        !verdict.is_conclusive()
            && ![tool_claims::NO_TOOL_CLAIMS, probes::NO_PROBES].contains(&verdict.reason)
    };
    match (most_severe, integrity_verdicts.iter().find(is_inconclusive)) {
        (Some((class, verdict)), _) if class != ViolationClass::Hygiene => (verdict.clone(), Some(class)),
        (_, Some(inconclusive)) => (inconclusive.clone(), None),
        (excused, None) => (
            merge_supported_verdicts(integrity_verdicts, "integrity_checks_supported"),
            excused.map(|(class, _)| class),
        ),
    }
}

/// Returns a supported verdict that depends on all the evidence of `others`.
fn merge_supported_verdicts<'v, 'a: 'v>(
    others: impl IntoIterator<Item = &'v ClaimVerdict<'a>>,
    reason: &'static str,
) -> ClaimVerdict<'a> {
    let mut verdict = ClaimVerdict::new_supported(reason);
    for claim in others.into_iter().filter(|other| other.is_conclusive()).flat_map(|other| &other.unwitnessed)
    {
        if !verdict.unwitnessed.contains(claim) {
            verdict.unwitnessed.push(*claim);
        }
    }
    verdict
}
