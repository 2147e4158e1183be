//! A bundle's detached signature: an in-toto Statement about the archive's bytes, in a DSSE envelope.

use forestay_base::digest::compute_sha256_hex;
use forestay_base::keys::{PublicKey, SecretKey};
use serde_json::json;

use super::refusal::{BundleError, RefusalCode, Result};
use super::report::Signer;
use super::trust::Trust;
use crate::signing::dsse::{Envelope, Statement, Subject};

/// The signature of `x.decision.zip` is `x.decision.zip.dsse.json`.
pub const SIGNATURE_SUFFIX: &str = ".dsse.json";
pub(crate) const MAX_SIGNATURE_BYTES: usize = 64 << 10;
const PREDICATE_TYPE: &str = "urn:forestay:bundle-signature:v1";

/// Returns the content of the signature file for the bundle called `name`.
pub(crate) fn sign_bundle(bundle: &[u8], name: &str, key: &SecretKey) -> String {
    let subject =
        Subject { name: name.into(), digest: [("sha256".into(), compute_sha256_hex(bundle))].into() };
    Statement::new(vec![subject], PREDICATE_TYPE, json!({"public_key": key.to_public_key()}))
        .sign_with(key)
        .to_json()
}

pub(crate) fn verify_signature(bundle: &[u8], trust: &Trust) -> Result<Option<Signer>> {
    let Some(text) = &trust.signature else { return Ok(None) };
    let make_error = |cause: &dyn std::fmt::Display| {
        BundleError::new(RefusalCode::BadSignature, format!("the bundle's signature is invalid: {cause}"))
    };
    if text.len() > MAX_SIGNATURE_BYTES {
        return Err(make_error(&"the signature file is too large"));
    }
    let envelope = Envelope::from_json(text.as_bytes()).map_err(|error| make_error(&error))?;
    let statement = envelope.parse_statement(PREDICATE_TYPE).map_err(|error| make_error(&error))?;
    // The embedded key is used only to identify an untrusted signer.
    let declared = statement.predicate["public_key"].as_str().and_then(|key| key.parse::<PublicKey>().ok());
    let trusted = trust.keys.as_deref().unwrap_or_default();
    let key = trusted.iter().chain(&declared).find(|key| envelope.is_signed_by(key));
    let key = key.ok_or_else(|| make_error(&"the signature file was changed after signing"))?;
    let digest = compute_sha256_hex(bundle);
    if !statement.subject.iter().any(|subject| subject.digest.get("sha256") == Some(&digest)) {
        return Err(make_error(
            &"the signature was made for other content, so the bundle was changed or rebuilt since",
        ));
    }
    Ok(Some(Signer { public_key: *key, key_id: key.compute_id(), trusted: trusted.contains(key) }))
}

pub(crate) fn check_producer(signer: Option<&Signer>, trust: &Trust) -> Result<()> {
    match signer {
        _ if trust.keys.is_none() => Ok(()),
        Some(signer) if signer.trusted => Ok(()),
        Some(signer) => Err(BundleError::new(
            RefusalCode::UntrustedSigner,
            format!("the bundle is signed by the key {}, which is not a trusted key", signer.public_key),
        )),
        None => Err(BundleError::new(
            RefusalCode::Unsigned,
            "the bundle is not signed, and a trusted producer's signature is required",
        )),
    }
}
