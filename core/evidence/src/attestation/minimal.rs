//! The flat SBOM.

use std::collections::BTreeSet;

use forestay_drift::ItemKind;
use forestay_hosts::Host;
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::Serialize;

use super::inventory::{Evidence, ROOT_FILES, get_root_file_id};
use super::json::format_timestamp;
use super::sbom::{Sbom, Session};

/// An agent's components. A null means that a value is absent or was not measured.
#[derive(Serialize, JsonSchema)]
#[schemars(title = "Forestay minimal SBOM", deny_unknown_fields)]
pub struct MinimalSbom<'s> {
    #[schemars(range(min = 1, max = 1))]
    schema_version: u8,
    agent_type: Host,
    /// The host's version, as observed.
    agent_version: Option<&'s str>,
    /// The model that responded, else the one that was requested, self-reported or configured.
    model_id: Option<&'s str>,
    /// The model id in the provider's responses.
    model_version: Option<&'s str>,
    model_evidence: Option<Evidence>,
    /// The SHA-256 of the file in the project root, whether or not the host loads it.
    #[schemars(pattern(SHA256_PATTERN))]
    agents_md_sha256: Option<&'s str>,
    #[schemars(pattern(SHA256_PATTERN))]
    claude_md_sha256: Option<&'s str>,
    skill_files: Vec<SkillFile<'s>>,
    mcp_servers: Vec<Server<'s>>,
    permissions_granted: Vec<Permission<'s>>,
    run_url: Option<&'s str>,
    #[schemars(extend("format" = "date-time"))]
    timestamp: String,
    workflow_ref: Option<&'s str>,
    /// When the files were hashed.
    #[schemars(extend("enum" = ["session-start", "timestamp"]))]
    measured_at: &'static str,
    session: Option<&'s Session>,
    not_measured: Vec<String>,
}

const SHA256_PATTERN: &str = "^[0-9a-f]{64}$";

#[derive(Serialize, JsonSchema)]
struct SkillFile<'s> {
    path: &'s str,
    sha256: &'s str,
    evidence: Evidence,
}

#[derive(Serialize, JsonSchema)]
struct Server<'s> {
    name: &'s str,
    /// The file that defines it.
    location: Option<&'s str>,
    /// As observed, such as `connected` or `failed`.
    status: Option<&'s String>,
    /// The SHA-256 of the server's definition, with secrets masked.
    #[schemars(pattern(SHA256_PATTERN))]
    sha256: Option<&'s str>,
    evidence: &'s BTreeSet<Evidence>,
}

#[derive(Serialize, JsonSchema)]
struct Permission<'s> {
    /// An allow rule, or `setting = value`.
    name: &'s str,
    evidence: Evidence,
}

pub fn build_minimal_sbom(sbom: &Sbom) -> MinimalSbom<'_> {
    let (components, model) = (&sbom.inventory.components, sbom.model.as_ref());
    let [agents_md_sha256, claude_md_sha256] =
        ROOT_FILES.map(|name| components.get(&get_root_file_id(name))?.sha256.as_deref());
    let files = components.values().flat_map(|component| &component.files);
    let servers = sbom.filter_by_kind(ItemKind::McpServer).map(|component| Server {
        name: &component.name,
        location: component.location.as_deref(),
        status: component.get_status(),
        sha256: component.sha256.as_deref(),
        evidence: &component.evidence,
    });
    MinimalSbom {
        schema_version: 1,
        agent_type: sbom.host,
        agent_version: sbom.host_version.as_deref(),
        model_id: model.map(|model| model.id.as_str()),
        model_version: model.filter(|model| model.has_responded).map(|model| model.id.as_str()),
        model_evidence: model.map(|model| model.evidence),
        agents_md_sha256,
        claude_md_sha256,
        skill_files: files
            .map(|(path, sha256)| SkillFile { path, sha256, evidence: Evidence::Configured })
            .collect(),
        mcp_servers: servers.collect(),
        permissions_granted: sbom
            .permissions
            .iter()
            .map(|(evidence, name)| Permission { name, evidence: *evidence })
            .collect(),
        run_url: sbom.run_url.as_deref(),
        timestamp: format_timestamp(sbom.time),
        workflow_ref: sbom.workflow_ref.as_deref(),
        measured_at: sbom.get_scan_time_label(),
        session: sbom.session.as_ref(),
        not_measured: sbom.list_unmeasured(),
    }
}

/// The text of `docs/sbom.schema.json`.
pub fn generate_schema() -> String {
    super::json::to_pretty_json(
        &SchemaSettings::default().for_serialize().into_generator().into_root_schema_for::<MinimalSbom>(),
    )
}
