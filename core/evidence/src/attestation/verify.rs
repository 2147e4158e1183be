//! Checks a record's signature, its signer and its dates.

use forestay_base::keys::PublicKey;
use forestay_base::text::{strip_bom, truncate_and_escape};

use super::json::{self, format_timestamp};
use super::report::{
    RecordContent, RecordDecision, RecordFact, RecordFormat, RecordRefusal, RecordRefusalCode, RecordReport,
    RecordSignature, RecordTrust, UnverifiedRecord,
};
use super::{cose, manifest, statement, trace};

pub(crate) const MAX_RECORD_BYTES: usize = 32 << 20;
const CLOCK_SKEW_SECONDS: u64 = 60;

/// Whether a file that begins with `header` is a record for [`verify_record`]. A verdict bundle is not.
pub fn is_record(header: &[u8]) -> bool {
    matches!(strip_bom(header).trim_ascii_start().first(), Some(&b'{' | &cose::FIRST_BYTE))
}

/// Verifies an Agent Manifest in either form, a TRACE record or a signed SBOM, as of `now_ms`.
pub fn verify_record(bytes: &[u8], trust: &RecordTrust, now_ms: u64) -> RecordReport {
    let (format, unverified) = match parse_record(bytes) {
        Ok(parsed) => parsed,
        Err(refusal) => return RecordReport::from_refusal(refusal, None),
    };
    let result = unverified.and_then(|unverified| {
        let signer = find_signer(&unverified, trust)?;
        Ok((
            signer,
            check_validity_period(
                unverified.content?,
                trust,
                trust.at_seconds.map_or(now_ms / 1000, u64::from),
            )?,
        ))
    });
    match result {
        Ok((signer, facts)) => RecordReport { facts, ..build_success_report(format, signer, trust) },
        Err(refusal) => RecordReport::from_refusal(refusal, Some(format)),
    }
}

pub(super) fn build_success_report(
    format: RecordFormat,
    signer: PublicKey,
    trust: &RecordTrust,
) -> RecordReport {
    let (exit, decision, reason) = match trust.keys.contains(&signer) {
        true => (0, RecordDecision::Trusted, format!("signed by trusted key {:.16}", signer.to_string())),
        false => (
            1,
            RecordDecision::Untrusted,
            "not trusted: the signature was checked only against the key that came with it".into(),
        ),
    };
    RecordReport {
        exit,
        decision: Some(decision),
        reason,
        claim_type: Some(format),
        signer: Some(signer),
        ..RecordReport::default()
    }
}

pub(super) fn make_too_large_error() -> RecordRefusal {
    RecordRefusal::new(
        RecordRefusalCode::OverLimit,
        format!("the record is over {} MB", MAX_RECORD_BYTES >> 20),
    )
}

fn parse_record(
    bytes: &[u8],
) -> Result<(RecordFormat, Result<UnverifiedRecord, RecordRefusal>), RecordRefusal> {
    let unknown = || RecordRefusal::new(RecordRefusalCode::UnknownFormat, "the file is not a signed record");
    if bytes.len() > MAX_RECORD_BYTES {
        return Err(make_too_large_error());
    } else if !is_record(bytes) {
        return Err(unknown());
    } else if bytes.first() == Some(&cose::FIRST_BYTE) {
        return Ok((RecordFormat::AgentManifestCose, cose::parse_record(bytes)));
    }
    let record = json::parse_strict(bytes)?;
    let has = |name| record.get(name).is_some();
    Ok(if has("manifest_id") {
        (RecordFormat::AgentManifest, manifest::parse_record(record))
    } else if has("eat_profile") {
        (RecordFormat::Trace, trace::parse_record(record))
    } else if has("payloadType") {
        (RecordFormat::Sbom, statement::parse_record(bytes, &record))
    } else if has("bomFormat") || has("agent_type") {
        (RecordFormat::Sbom, Err(RecordRefusal::new(RecordRefusalCode::Unsigned, "the SBOM is not signed")))
    } else {
        return Err(unknown());
    })
}

/// If `trust.keys` is not empty, only those keys are tried.
fn find_signer(unverified: &UnverifiedRecord, trust: &RecordTrust) -> Result<PublicKey, RecordRefusal> {
    let offered = Vec::from_iter(unverified.embedded_key.or(trust.offered_key));
    let keys = if trust.keys.is_empty() { &offered } else { &trust.keys };
    let candidates: Vec<_> = keys
        .iter()
        .filter(|key| unverified.key_id.as_ref().is_none_or(|id| *id == key.compute_id()))
        .collect();
    let is_valid_key = |key: &&&PublicKey| match &unverified.signature {
        RecordSignature::Plain { message, signature } => key.verify_strict(message, signature),
        RecordSignature::Envelope(envelope) => envelope.is_signed_by(key),
    };
    candidates.iter().find(is_valid_key).map(|key| **key).ok_or_else(|| match &unverified.key_id {
        _ if keys.is_empty() => {
            RecordRefusal::new(RecordRefusalCode::NoKey, "there is no key to verify the signature with")
        }
        Some(id) if candidates.is_empty() => RecordRefusal::new(
            RecordRefusalCode::UntrustedSigner,
            format!("the record names the key id {id:.64}, which is not a trusted key's"),
        ),
        Some(_) => RecordRefusal::new(
            RecordRefusalCode::BadSignature,
            "the record has been edited since it was signed",
        ),
        None => RecordRefusal::new(
            RecordRefusalCode::BadSignature,
            "the record has been edited, or another key signed it",
        ),
    })
}

fn check_validity_period(
    content: RecordContent,
    trust: &RecordTrust,
    now: u64,
) -> Result<Vec<RecordFact>, RecordRefusal> {
    let RecordContent { issued_at, expires_at: expires, mut facts } = content;
    let issued_text = format_timestamp(issued_at);
    if issued_at > now + CLOCK_SKEW_SECONDS {
        return Err(RecordRefusal::new(
            RecordRefusalCode::NotYetValid,
            format!("the record is dated {issued_text}, which is in the future"),
        ));
    }
    if let Some(expires) = expires.filter(|expires| *expires < now) {
        return Err(RecordRefusal::new(
            RecordRefusalCode::Expired,
            format!("the record expired at {}", format_timestamp(expires)),
        ));
    }
    if let Some(max_age) =
        trust.max_age_seconds.filter(|max_age| now.saturating_sub(issued_at) > u64::from(*max_age))
    {
        return Err(RecordRefusal::new(
            RecordRefusalCode::Expired,
            format!("the record was made at {issued_text}, over {max_age} seconds ago"),
        ));
    }
    facts.push(("made", issued_text));
    facts.extend(expires.map(|expires| ("expires", format_timestamp(expires))));
    Ok(facts
        .into_iter()
        .map(|(name, value)| RecordFact { name: name.into(), value: truncate_and_escape(&value, 300) })
        .collect())
}
