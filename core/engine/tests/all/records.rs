//! The verifier, on samples that the formats' own verifiers accept.

use forestay_base::keys::{PublicKey, SecretKey};
use forestay_evidence::attestation::{
    RecordDecision, RecordRefusalCode, RecordReport, RecordTrust, verify_record,
};

const RECORDS: [&str; 4] = ["manifest.json", "manifest.cose", "trace.json", "sbom.dsse.json"];
const ISSUED_MS: u64 = 1_798_901_737_000;
const DAY_MS: u64 = 86_400_000;

#[allow(clippy::disallowed_methods)]
fn read_sample(name: &str) -> Vec<u8> {
    std::fs::read(format!("{}/../../tests/records/samples/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

fn load_public_key() -> PublicKey {
    PublicKey::from_file(&read_sample("verification_key.json")).unwrap()
}

fn make_trust() -> RecordTrust {
    RecordTrust { keys: vec![load_public_key()], ..RecordTrust::default() }
}

fn get_refusal_code(report: RecordReport) -> RecordRefusalCode {
    assert_eq!((report.exit, report.decision, report.facts.len()), (2, None, 0));
    report.refusal.unwrap().code
}

#[test]
fn each_sample_is_trusted_only_with_its_key() {
    let other = SecretKey::from_seed(&[1; 32]).to_public_key();
    for name in RECORDS {
        let check = |keys, offered_key| {
            verify_record(&read_sample(name), &RecordTrust { keys, offered_key, ..make_trust() }, ISSUED_MS)
        };
        let report = check(vec![other, load_public_key()], None);
        assert_eq!((report.exit, report.signer), (0, Some(load_public_key())), "{name}: {}", report.reason);
        assert!(report.facts.iter().any(|fact| fact.name == "model" && fact.value == "example-model-1"));
        assert_eq!(
            get_refusal_code(check(vec![other], Some(load_public_key()))),
            RecordRefusalCode::UntrustedSigner
        );
        let report = check(vec![], Some(load_public_key()));
        assert_eq!((report.exit, report.decision), (1, Some(RecordDecision::Untrusted)));
        assert_eq!(check(vec![], None).exit, if name == "trace.json" { 1 } else { 2 });
    }
}

#[test]
fn modified_or_truncated_record_is_rejected() {
    for name in RECORDS {
        let original = read_sample(name);
        // The formats sign neither a manifest's `signed_at` nor the name of an envelope's hint.
        let span = |text: &[u8], length| {
            memchr::memmem::find(&original, text).map_or(0..0, |offset| offset..offset + length)
        };
        let unsigned = [span(b"signed_at\": ", 35), span(b"keyid", 5)];
        let is_signed = |offset: &usize| !unsigned.iter().any(|span| span.contains(offset));
        for offset in (0..original.trim_ascii_end().len()).step_by(29).filter(is_signed) {
            let mut tampered = original.clone();
            tampered[offset] ^= 1;
            assert_eq!(verify_record(&tampered, &make_trust(), ISSUED_MS).exit, 2, "{name} at {offset}");
            assert_eq!(
                verify_record(&original[..offset], &make_trust(), ISSUED_MS).exit,
                2,
                "{name} truncated at {offset}"
            );
        }
        assert_eq!(verify_record(&[&original[..], b"0"].concat(), &make_trust(), ISSUED_MS).exit, 2);
    }
}

#[test]
fn added_member_is_rejected_but_bom_and_crlf_are_accepted() {
    for (name, repeated) in [("manifest.json", "agent_id"), ("trace.json", "subject")] {
        let text = String::from_utf8(read_sample(name)).unwrap();
        for added in [repeated, "attestation"] {
            let edited = text.replacen('{', &format!("{{\"{added}\": \"x\","), 1);
            assert_eq!(
                verify_record(edited.as_bytes(), &make_trust(), ISSUED_MS).exit,
                2,
                "{name} with {added}"
            );
        }
        let saved = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        assert_eq!(verify_record(saved.as_bytes(), &make_trust(), ISSUED_MS).exit, 0);
    }
}

#[test]
fn dates_are_checked() {
    for name in RECORDS {
        assert_eq!(
            get_refusal_code(verify_record(&read_sample(name), &make_trust(), ISSUED_MS - DAY_MS)),
            RecordRefusalCode::NotYetValid
        );
        let recent = RecordTrust { max_age_seconds: Some(3600), ..make_trust() };
        assert_eq!(
            get_refusal_code(verify_record(&read_sample(name), &recent, ISSUED_MS + DAY_MS)),
            RecordRefusalCode::Expired
        );
        let later = verify_record(&read_sample(name), &make_trust(), ISSUED_MS + 366 * DAY_MS);
        assert_eq!(
            later.refusal.map(|refusal| refusal.code),
            name.starts_with("manifest").then_some(RecordRefusalCode::Expired)
        );
    }
}

#[test]
fn invalid_input_is_rejected_with_specific_code() {
    let check = |bytes: &[u8]| get_refusal_code(verify_record(bytes, &make_trust(), ISSUED_MS));
    assert_eq!(check(&read_sample("sbom.cdx.json")), RecordRefusalCode::Unsigned);
    assert_eq!(check(b""), RecordRefusalCode::UnknownFormat);
    assert_eq!(check(b"{}"), RecordRefusalCode::UnknownFormat);
    assert_eq!(check("{\"a\":".repeat(100_000).as_bytes()), RecordRefusalCode::Malformed);
    assert_eq!(check(&vec![b'{'; 33 << 20]), RecordRefusalCode::OverLimit);
}
