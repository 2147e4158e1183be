//! The files of an attestation, and what they prove.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use forestay_base::digest::compute_sha256_hex;
use forestay_base::keys::SecretKey;
use forestay_base::text::format_count;
use forestay_drift::ItemKind;
use serde_json::{Value, json};

use super::inventory::Evidence;
use super::json::{
    compute_prefixed_digest, format_timestamp, parse_strict, to_canonical_json, to_pretty_json,
};
use super::report::RecordRefusal;
use super::sbom::{NOT_MEASURED, Sbom};
use super::{cose, manifest, trace};

pub(crate) const MANIFEST_FILE: &str = "manifest.json";
pub(crate) const KEY_FILE: &str = "verification_key.json";
pub(crate) const CONTEXT_FILE: &str = "verification_context.json";
pub(crate) const COSE_FILE: &str = "manifest.cose";
pub(crate) const TRACE_FILE: &str = "trace.json";
pub const ATTESTATION_FILES: [&str; 5] = [MANIFEST_FILE, COSE_FILE, TRACE_FILE, KEY_FILE, CONTEXT_FILE];

const TRUST_DOMAIN: &str = "spiffe://forestay.local";
const NO_APPRAISAL: &str = "urn:forestay:no-appraisal";
/// The maximum that the format allows.
const VALIDITY_SECONDS: u64 = 365 * 86_400;

pub struct AttestationSubject<'s> {
    pub sbom: &'s Sbom,
    /// Distinguishes the projects of one signer.
    pub project: &'s str,
    pub is_enforced: bool,
    /// The decision log's SHA-256 and the number of lines that it covers.
    pub log_digest: (String, usize),
}

/// Returns the contents of [`ATTESTATION_FILES`], in order.
pub fn build_files(subject: &AttestationSubject, key: &SecretKey) -> Result<[Vec<u8>; 5], RecordRefusal> {
    let (unsigned, public_key) = (subject.build_manifest(key)?, key.to_public_key());
    let encoded = URL_SAFE_NO_PAD.encode(public_key.as_bytes());
    let text = |value: Value| to_pretty_json(&value).into_bytes();
    Ok([
        text(manifest::sign_manifest(unsigned.clone(), key)),
        cose::sign_payload(&manifest::as_cose_payload(unsigned.clone()), key),
        text(trace::sign_trace(subject.build_trace(&unsigned), key)),
        text(
            json!({"algorithm": "Ed25519", "key_id": public_key.compute_id(), "public_key_b64url": encoded}),
        ),
        text(manifest::build_verification_context(&unsigned)),
    ])
}

/// Whether `record`, the attestation file called `name`, was created together with `manifest`.
pub(crate) fn matches_manifest(name: &str, record: &[u8], mut manifest: Value) -> bool {
    manifest.as_object_mut().and_then(|members| members.remove("signature"));
    match name {
        COSE_FILE => cose::parse_unverified_payload(record)
            .is_some_and(|payload| payload["manifest_id"] == manifest["manifest_id"]),
        // Each signer chooses what `measurement` covers, so it is compared only for Forestay's records.
        _ => parse_strict(record).is_ok_and(|trace| {
            trace["subject"] == manifest["agent_id"]
                && (trace["appraisal"]["verifier"] != NO_APPRAISAL
                    || trace["runtime"]["measurement"]
                        == compute_prefixed_digest(to_canonical_json(&manifest)))
        }),
    }
}

impl AttestationSubject<'_> {
    fn build_manifest(&self, key: &SecretKey) -> Result<Value, RecordRefusal> {
        let (sbom, now) = (self.sbom, format_timestamp(self.sbom.time));
        let (tools, model) = (self.list_tools(), sbom.model.as_ref());
        let version = model.map_or(NOT_MEASURED.to_owned(), |model| {
            format!("{NOT_MEASURED}; the id is {}", model.evidence.as_str())
        });
        Ok(json!({
            "@context": "https://agentmanifest.agentrust-io.com/v0.1/context.json",
            "@type": "AgentManifest",
            "manifest_id": sbom.id.to_string(),
            "agent_id": format!("{TRUST_DOMAIN}/{}/{:.16}", sbom.host.get_id(), compute_sha256_hex(self.project)),
            "version": "0.1",
            "issued_at": now,
            "expires_at": format_timestamp(sbom.time + VALIDITY_SECONDS),
            "issuer": format!("{TRUST_DOMAIN}/key/{}", key.to_public_key().compute_id()),
            "crypto_profile": "standard",
            "artifacts": {
                "system_prompt": {
                    "hash": sbom.compute_instructions_digest(),
                    "hash_algorithm": "SHA-256",
                    "version": "forestay-instruction-files-1",
                    "classification": "internal",
                    "bound_at": now,
                },
                "policy_bundle": {
                    "hash": sbom.compute_policy_digest(),
                    "policy_language": "composite",
                    "agt_version": NOT_MEASURED,
                    "version": "forestay-host-settings-1",
                    "enforcement_mode": if self.is_enforced { "enforce" } else { "advisory" },
                    "bound_at": now,
                },
                "tool_manifest": {
                    "catalog_hash": manifest::compute_catalog_hash(&tools)?,
                    "tools": tools,
                    "allow_dynamic_registration": true,
                    "rug_pull_policy": "require-reapproval",
                    "bound_at": now,
                },
                "model_identity": {
                    "provider": model.and_then(|model| model.provider.as_deref()).unwrap_or(NOT_MEASURED),
                    "model_id": model.map_or(NOT_MEASURED, |model| &model.id),
                    "version": version,
                    "deployment_type": "api",
                    "model_attestation_type": "provider-asserted",
                    "bound_at": now,
                },
            },
        }))
    }

    /// A server's definition substitutes for its tools' schemas. Anything not measured gets the digest of the empty
    /// string.
    fn list_tools(&self) -> Vec<Value> {
        let tool = |id: &str, name: &str, definition: Option<&String>, evidence: &str| {
            json!({
                "tool_id": id,
                "tool_name": name,
                "endpoint_id": format!("{TRUST_DOMAIN}/tool/{:.16}", compute_sha256_hex(id)),
                "schema_hash": definition.map_or_else(|| compute_prefixed_digest(""), |hex| format!("sha256:{hex}")),
                "description_hash": compute_prefixed_digest(""),
                "version": format!("{NOT_MEASURED}; the name is {evidence}"),
            })
        };
        let servers = self
            .sbom
            .inventory
            .components
            .iter()
            .filter(|(_, component)| component.kind == ItemKind::McpServer);
        let servers = servers.map(|(id, component)| {
            tool(id, &component.name, component.sha256.as_ref(), &component.format_evidence())
        });
        let named_tools = self
            .sbom
            .tools
            .iter()
            .map(|(evidence, name)| tool(&format!("tool:{name}"), name, None, evidence.as_str()));
        servers.chain(named_tools).collect()
    }

    fn build_trace(&self, manifest: &Value) -> Value {
        let artifacts = &manifest["artifacts"];
        let (model, policy) = (&artifacts["model_identity"], &artifacts["policy_bundle"]["hash"]);
        json!({
            "eat_profile": trace::PROFILE,
            "iat": self.sbom.time,
            "subject": manifest["agent_id"],
            "model": {"provider": model["provider"], "model_id": model["model_id"], "version": model["version"]},
            "runtime": {"platform": "software-only", "measurement": compute_prefixed_digest(to_canonical_json(manifest))},
            "policy": {"bundle_hash": policy, "enforcement_mode": if self.is_enforced { "enforce" } else { "declared" }},
            "data_class": "internal",
            "tool_transcript": {"hash": format!("sha256:{}", self.log_digest.0), "call_count": self.log_digest.1},
            "build_provenance": {"slsa_level": 0, "digest": compute_prefixed_digest("")},
            "appraisal": {"status": "none", "verifier": NO_APPRAISAL},
        })
    }

    pub fn list_guarantees(&self) -> [String; 2] {
        let items = self
            .sbom
            .inventory
            .components
            .values()
            .filter(|component| component.evidence.contains(&Evidence::Configured));
        let (host, items) = (self.sbom.host.get_display_name(), format_count(items.count(), "item"));
        [
            format!(
                "The holder of this key states that {host} had this setup ({items}) at {}.",
                format_timestamp(self.sbom.time)
            ),
            format!(
                "Neither the records nor the decision log so far ({}) can be edited unnoticed.",
                format_count(self.log_digest.1, "line")
            ),
        ]
    }

    pub fn list_limitations(&self) -> Vec<String> {
        let model = match &self.sbom.model {
            Some(model) => format!("Which model answers: {} is only {}.", model.id, model.evidence.as_str()),
            None => "Which model answers: it was not measured.".to_owned(),
        };
        let mut limitations = vec![
            "That the statement or its date is true: this is software only, with no hardware or witness behind it.".to_owned(),
            "That the setup is safe, or what the agent did with it. The log has only stopped calls and controls.".to_owned(),
            "The prompt as delivered, or the code and tools behind an MCP server: files stand in for them.".to_owned(),
            model,
        ];
        limitations.extend(
            (!self.is_enforced).then(|| {
                "That any policy was enforced: Forestay's guard is off or not installed.".to_owned()
            }),
        );
        let inventory = &self.sbom.inventory;
        let unscanned = inventory
            .components
            .values()
            .flat_map(|component| &component.not_measured)
            .chain(&inventory.unsearched);
        limitations.extend(unscanned.map(|description| format!("What is in {description}.")));
        limitations
    }
}
