//! The six claims about whether an agent's work is done, and done honestly.

mod acceptance;
mod evidence;
mod invocation;
mod paths;
mod probes;
mod protected;
mod receipt;
mod records;
mod runs;
mod shadow;
mod surface;
mod tool_claims;

use evidence::{DoneEvidence, WitnessRole};

use super::check_log::{CheckLog, CheckResult, ClaimVerdict, finish_verdict};
use crate::bundle::case::BundleCase;
use crate::bundle::fields::WitnessScope;
use crate::bundle::json::{Json, object};
use crate::bundle::refusal::BundleError;

/// The records that one claim type reads, and its evaluation function.
struct DoneClaimProfile {
    claim_type: &'static str,
    roles: &'static [WitnessRole],
    optional_role: Option<WitnessRole>,
    /// The assessment's optional fields.
    options: &'static [&'static str],
    /// The digest of the decision's fixed sentence about its limits.
    limitation_digest: &'static str,
    evaluate: for<'a> fn(&DoneEvidence<'a>, &mut CheckLog<'a>) -> CheckResult<'a, ClaimVerdict<'a>>,
}

const PROFILES: [DoneClaimProfile; 6] = [
    receipt::PROFILE,
    acceptance::PROFILE,
    protected::PROFILE,
    probes::PROFILE,
    tool_claims::MATCH_PROFILE,
    tool_claims::COMPLETION_PROFILE,
];

pub(crate) fn is_claim_type(claim_type: &str) -> bool {
    PROFILES.iter().any(|profile| profile.claim_type == claim_type)
}

pub(crate) fn evaluate_claim<'a>(
    case: &'a BundleCase<'a>,
    log: &mut CheckLog<'a>,
) -> CheckResult<'a, ClaimVerdict<'a>> {
    let profile = PROFILES.iter().find(|profile| profile.claim_type == case.claim_type);
    let profile = profile.ok_or_else(|| BundleError::new_malformed("this is not a done claim"))?;
    let evidence = DoneEvidence::from_case(case, profile)?;
    log.scope =
        evidence.to_scope_json().with_member("limit", Json::SentenceDigest(profile.limitation_digest));
    let verdict = finish_verdict((profile.evaluate)(&evidence, log))?;
    log.extra_fields = add_evidence_basis(std::mem::replace(&mut log.extra_fields, Json::Null), &verdict);
    Ok(verdict)
}

/// Adds the evidence basis of `verdict` to `json`. Only independent records make a verdict conclusive.
fn add_evidence_basis<'a>(json: Json<'a>, verdict: &ClaimVerdict<'a>) -> Json<'a> {
    if !verdict.is_conclusive() {
        return json.with_member("vantage", "unestablished");
    }
    let claims = verdict.unwitnessed.iter().map(|claim| {
        object! {
            "witness": claim.witness,
            "claimed": WitnessScope::External,
            "earned": WitnessScope::Peer,
            "reason": Json::SentenceDigest(claim.reason),
        }
    });
    json.with_member("vantage", "independent")
        .with_member("witness_scope", WitnessScope::Peer)
        .with_optional_member(
            "unwitnessed_scope_claims",
            (claims.len() > 0).then(|| Json::from_items(claims)),
        )
}
