//! A TRACE record at level 0.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use forestay_base::keys::{PublicKey, SecretKey};
use serde_json::{Value, json};

use super::json;
use super::report::{RecordContent, RecordRefusal, RecordRefusalCode, RecordSignature, UnverifiedRecord};

pub(crate) const PROFILE: &str = "tag:agentrust-io.com,2026:trace-v0.2";

pub(crate) fn sign_trace(mut trace: Value, key: &SecretKey) -> Value {
    let x = URL_SAFE_NO_PAD.encode(key.to_public_key().as_bytes());
    trace["cnf"] = json!({"jwk": {"kty": "OKP", "crv": "Ed25519", "x": x}});
    trace["signature"] = json::sign_canonical(&trace, key).into();
    trace
}

pub(crate) fn parse_record(mut trace: Value) -> Result<UnverifiedRecord, RecordRefusal> {
    if trace["signature"].is_null() {
        return Err(RecordRefusal::new(RecordRefusalCode::Unsigned, "the TRACE record is not signed"));
    }
    let signature = json::get_base64(&trace, "/signature")?;
    trace.as_object_mut().and_then(|members| members.remove("signature"));
    let key = json::get_base64(&trace, "/cnf/jwk/x")?.try_into().map(PublicKey::from_bytes);
    let key = key.map_err(|_| RecordRefusal::new_malformed("the embedded key is not an Ed25519 key"))?;
    Ok(UnverifiedRecord {
        signature: RecordSignature::Plain { message: json::to_canonical_json(&trace), signature },
        key_id: Some(key.compute_id()),
        embedded_key: Some(key),
        content: parse_content(&trace),
    })
}

fn parse_content(trace: &Value) -> Result<RecordContent, RecordRefusal> {
    if trace["eat_profile"] != PROFILE {
        return Err(RecordRefusal::new(
            RecordRefusalCode::UnknownFormat,
            format!("`eat_profile` is not {PROFILE}"),
        ));
    }
    // Another platform claims hardware evidence, which a signature alone does not check.
    if trace["runtime"]["platform"] != "software-only" {
        return Err(RecordRefusal::new(
            RecordRefusalCode::UnknownFormat,
            "the record is not a software-only TRACE record",
        ));
    }
    let mut facts = json::extract_facts(
        trace,
        &[
            ("agent", "/subject"),
            ("model", "/model/model_id"),
            ("measurement", "/runtime/measurement"),
            ("policy", "/policy/bundle_hash"),
            ("enforcement", "/policy/enforcement_mode"),
        ],
    )?;
    facts.extend(trace["model"]["version"].as_str().map(|version| ("model version", version.to_owned())));
    let log = &trace["tool_transcript"];
    facts.extend(
        log["hash"].as_str().map(|hash| ("decision log", format!("{} lines, {hash}", log["call_count"]))),
    );
    let issued_at =
        trace["iat"].as_u64().ok_or_else(|| RecordRefusal::new_malformed("`/iat` is not a time"))?;
    Ok(RecordContent { issued_at, expires_at: None, facts })
}
