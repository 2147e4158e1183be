//! Agent Manifest: version 0.1 as signed JSON, and the payload of version 0.2.

use forestay_base::keys::SecretKey;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::json::{self, get_string};
use super::report::{RecordContent, RecordRefusal, RecordRefusalCode, RecordSignature, UnverifiedRecord};

const SIGNED_FIELDS: &str = "@context @type manifest_id previous_manifest_id agent_id agent_instance_id version \
    min_verifier_version issued_at expires_at issuer crypto_profile profile unbound_artifacts source_bundle artifacts \
    delegation_chain hitl_record prior_transparency_log_entry log_retention data_scope operational_lifecycle intent";
const SIGNATURE_FIELDS: [&str; 6] =
    ["algorithm", "key_id", "key_type", "signed_at", "signed_fields", "signature_value"];

pub(crate) fn sign_manifest(mut manifest: Value, key: &SecretKey) -> Value {
    manifest["signature"] = json!({
        "algorithm": "Ed25519",
        "key_id": key.to_public_key().compute_id(),
        "key_type": "software",
        "signed_at": manifest["issued_at"],
        "signed_fields": Vec::from_iter(SIGNED_FIELDS.split(' ')),
        "signature_value": json::sign_canonical(&manifest, key),
    });
    manifest
}

pub(crate) fn as_cose_payload(mut manifest: Value) -> Vec<u8> {
    manifest["version"] = json!("0.2");
    manifest["@context"] = json!("https://manifest.agentrust-io.com/v0.2/context.json");
    json::to_canonical_json(&manifest)
}

/// The values that the format's own verifier compares a manifest with.
pub(crate) fn build_verification_context(manifest: &Value) -> Value {
    let artifacts = &manifest["artifacts"];
    json!({
        "system_prompt_hash": artifacts["system_prompt"]["hash"],
        "policy_bundle_hash": artifacts["policy_bundle"]["hash"],
        "enforcement_mode": artifacts["policy_bundle"]["enforcement_mode"],
        "tool_catalog_hash": artifacts["tool_manifest"]["catalog_hash"],
        "model_version": artifacts["model_identity"]["version"],
    })
}

pub(crate) fn parse_record(mut manifest: Value) -> Result<UnverifiedRecord, RecordRefusal> {
    remove_nulls(&mut manifest);
    let signature = manifest.as_object_mut().and_then(|members| members.remove("signature"));
    let signature = signature
        .ok_or_else(|| RecordRefusal::new(RecordRefusalCode::Unsigned, "the manifest is not signed"))?;
    let signed: Vec<_> = SIGNED_FIELDS.split(' ').collect();
    for (object, known) in [(&manifest, &signed[..]), (&signature, &SIGNATURE_FIELDS)] {
        let mut names = object.as_object().into_iter().flat_map(|members| members.keys());
        if let Some(name) = names.find(|name| !known.contains(&name.as_str())) {
            return Err(RecordRefusal::new_malformed(format!(
                "the manifest's signature does not cover the field {name:?}"
            )));
        }
    }
    // These fields are not signed, so each must have exactly one value.
    for (name, value) in
        [("algorithm", json!("Ed25519")), ("key_type", json!("software")), ("signed_fields", json!(signed))]
    {
        if signature.get(name) != Some(&value) {
            return Err(RecordRefusal::new_malformed(format!(
                "the signature's `{name}` has an unsupported value"
            )));
        }
    }
    Ok(UnverifiedRecord {
        signature: RecordSignature::Plain {
            message: json::to_canonical_json(&manifest),
            signature: json::get_base64(&signature, "/signature_value")?,
        },
        key_id: Some(get_string(&signature, "/key_id")?.to_owned()),
        embedded_key: None,
        content: parse_content(&manifest, "0.1"),
    })
}

/// The format treats a null member as absent.
fn remove_nulls(value: &mut Value) {
    match value {
        Value::Object(members) => {
            members.retain(|_, member| !member.is_null());
            members.values_mut().for_each(remove_nulls);
        }
        Value::Array(items) => items.iter_mut().for_each(remove_nulls),
        _ => {}
    }
}

pub(crate) fn parse_content(manifest: &Value, version: &str) -> Result<RecordContent, RecordRefusal> {
    if manifest["@type"] != "AgentManifest" || manifest["version"] != version {
        return Err(RecordRefusal::new(
            RecordRefusalCode::UnknownFormat,
            format!("the record is not an Agent Manifest {version}"),
        ));
    }
    let mut facts = json::extract_facts(
        manifest,
        &[
            ("agent", "/agent_id"),
            ("model", "/artifacts/model_identity/model_id"),
            ("model version", "/artifacts/model_identity/version"),
            ("instructions", "/artifacts/system_prompt/hash"),
            ("policy", "/artifacts/policy_bundle/hash"),
            ("enforcement", "/artifacts/policy_bundle/enforcement_mode"),
        ],
    )?;
    if let Some(catalog) = manifest.pointer("/artifacts/tool_manifest") {
        let hash = compute_catalog_hash(json::as_array_or_empty(&catalog["tools"]))?;
        if catalog["catalog_hash"] != hash {
            return Err(RecordRefusal::new_malformed("`catalog_hash` does not match the manifest's tools"));
        }
        facts.push(("tools", hash));
    }
    let (issued, expires) =
        (json::get_unix_time(manifest, "/issued_at")?, json::get_unix_time(manifest, "/expires_at")?);
    Ok(RecordContent { issued_at: issued, expires_at: Some(expires), facts })
}

pub(crate) fn compute_catalog_hash(tools: &[Value]) -> Result<String, RecordRefusal> {
    let leaf = |tool| {
        let decode_hash = |pointer| {
            let digits = get_string(tool, pointer)?.strip_prefix("sha256:");
            digits
                .and_then(|digits| hex::decode(digits).ok())
                .ok_or_else(|| RecordRefusal::new_malformed("a tool's hash is not a SHA-256"))
        };
        let id = get_string(tool, "/tool_id")?;
        let leaf = [
            &[0][..],
            id.as_bytes(),
            &[0],
            &decode_hash("/schema_hash")?,
            &decode_hash("/description_hash")?,
        ]
        .concat();
        Ok((id, Sha256::digest(leaf).into()))
    };
    let mut leaves = tools.iter().map(leaf).collect::<Result<Vec<_>, RecordRefusal>>()?;
    leaves.sort_by_key(|(id, _)| *id);
    Ok(format!("sha256:{}", hex::encode(compute_merkle_root(&leaves))))
}

fn compute_merkle_root(leaves: &[(&str, [u8; 32])]) -> [u8; 32] {
    match leaves {
        [] => Sha256::digest([]).into(),
        [(_, leaf)] => *leaf,
        _ => {
            let (left, right) = leaves.split_at(leaves.len().next_power_of_two() / 2);
            Sha256::digest([&[1][..], &compute_merkle_root(left), &compute_merkle_root(right)].concat())
                .into()
        }
    }
}
