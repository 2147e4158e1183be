//! The SBOM as CycloneDX 1.6. Data without a CycloneDX field is a property named `forestay:…`.

use std::borrow::Cow;

use forestay_drift::ItemKind;
use serde::Serialize;
use serde_json::{Value, json};

use super::inventory::{Component, Evidence};
use super::json::format_timestamp;
use super::sbom::Sbom;

const VERSION: &str = "1";

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Bom<'s> {
    bom_format: &'static str,
    spec_version: &'static str,
    serial_number: String,
    version: u8,
    metadata: Value,
    components: Vec<BomEntry<'s>>,
    services: Vec<BomEntry<'s>>,
    dependencies: [BomDependency<'s>; 1],
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct BomDependency<'s> {
    r#ref: &'static str,
    depends_on: Vec<&'s String>,
}

#[derive(Default, Serialize)]
struct BomEntry<'s> {
    /// `None` for a service.
    #[serde(skip_serializing_if = "Option::is_none")]
    r#type: Option<&'static str>,
    #[serde(rename = "bom-ref", skip_serializing_if = "Option::is_none")]
    id: Option<&'s str>,
    name: &'s str,
    #[serde(skip_serializing_if = "Option::is_none")]
    version: Option<&'s str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    hashes: Option<[BomHash<'s>; 1]>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    properties: Vec<BomProperty<'s>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    components: Vec<Self>,
}

#[derive(Serialize)]
struct BomHash<'s> {
    alg: &'static str,
    content: &'s str,
}

#[derive(Serialize)]
struct BomProperty<'s> {
    name: String,
    value: Cow<'s, str>,
}

#[derive(Default)]
struct BomProperties<'s>(Vec<BomProperty<'s>>);

impl<'s> BomProperties<'s> {
    fn add_values<T: Into<Cow<'s, str>>>(&mut self, name: &str, values: impl IntoIterator<Item = T>) {
        self.0.extend(
            values
                .into_iter()
                .map(|value| BomProperty { name: ["forestay:", name].concat(), value: value.into() }),
        );
    }
}

fn build_hashes(content: &str) -> [BomHash<'_>; 1] {
    [BomHash { alg: "SHA-256", content }]
}

pub fn build_bom(sbom: &Sbom) -> Bom<'_> {
    let entries = sbom.inventory.components.iter().map(|(id, component)| build_entry(id, component));
    let (components, services) = entries.partition(|entry| entry.r#type.is_some());
    Bom {
        bom_format: "CycloneDX",
        spec_version: "1.6",
        serial_number: format!("urn:uuid:{}", sbom.id),
        version: 1,
        metadata: build_metadata(sbom),
        components,
        services,
        dependencies: [BomDependency {
            r#ref: "agent",
            depends_on: sbom.inventory.components.keys().collect(),
        }],
    }
}

/// The agent's properties describe its configuration. The metadata's properties describe the scan.
fn build_metadata(sbom: &Sbom) -> Value {
    let mut agent_properties = BomProperties::default();
    let mut add_with_evidence = |name, evidence: Evidence, value: &String| {
        agent_properties.add_values(&format!("{}:{name}", evidence.as_str()), [value.clone()])
    };
    if let Some(model) = &sbom.model {
        add_with_evidence("model", model.evidence, &model.id);
        let evidence = model.evidence;
        model.provider.iter().for_each(|provider| add_with_evidence("model_provider", evidence, provider));
    }
    sbom.permissions.iter().for_each(|(evidence, grant)| add_with_evidence("permission", *evidence, grant));
    sbom.tools.iter().for_each(|(evidence, tool)| add_with_evidence("tool", *evidence, tool));
    let mut agent = json!({"type": "application", "bom-ref": "agent", "name": sbom.host.get_id(), "properties": agent_properties.0});
    if let Some(version) = &sbom.host_version {
        agent["version"] = json!(version);
    }
    if let Some(url) = &sbom.run_url {
        agent["externalReferences"] = json!([{"type": "build-system", "url": url}]);
    }
    let mut scan_properties = BomProperties::default();
    scan_properties.add_values("schema_version", [VERSION]);
    scan_properties.add_values("workflow_ref", &sbom.workflow_ref);
    scan_properties.add_values("measured_at", [sbom.get_scan_time_label()]);
    scan_properties.add_values("instructions_digest", [sbom.compute_instructions_digest()]);
    scan_properties.add_values("policy_digest", [sbom.compute_policy_digest()]);
    scan_properties.add_values("digest_key_id", [&sbom.inventory.key_id]);
    if let Some(session) = &sbom.session {
        scan_properties.add_values("session_id", [&session.id]);
        scan_properties.add_values("session_started", [&session.started]);
        scan_properties
            .add_values("session_change", session.changes.iter().map(|change| json!(change).to_string()));
    }
    scan_properties.add_values("not_measured", sbom.list_unmeasured());
    json!({
        "timestamp": format_timestamp(sbom.time),
        "lifecycles": [{"phase": "operations"}],
        "tools": {"components": [{"type": "application", "name": "forestay", "version": env!("CARGO_PKG_VERSION")}]},
        "component": agent,
        "properties": scan_properties.0,
    })
}

fn build_entry<'s>(id: &'s str, component: &'s Component) -> BomEntry<'s> {
    let r#type = match component.kind {
        _ if component.is_model() => Some("machine-learning-model"),
        ItemKind::McpServer if component.values.contains_key("url") => None,
        ItemKind::McpServer => Some("application"),
        ItemKind::Skill | ItemKind::Plugin => Some("library"),
        ItemKind::Instructions | ItemKind::Rule | ItemKind::Memory | ItemKind::Script | ItemKind::Policy => {
            Some("file")
        }
        ItemKind::Subagent | ItemKind::Command | ItemKind::Workflow | ItemKind::OutputStyle => Some("file"),
        _ => Some("data"),
    };
    let mut properties = BomProperties::default();
    properties.add_values("kind", [component.kind.get_id_and_title().0]);
    properties.add_values("evidence", component.evidence.iter().map(|evidence| evidence.as_str()));
    properties.add_values("scope", component.scope.map(|scope| scope.as_str()));
    properties.add_values("location", &component.location);
    properties.add_values("status", &component.states);
    properties.add_values("value", component.format_values());
    properties.add_values("sha256", component.sha256.iter().filter(|_| r#type.is_none()));
    properties.add_values("keyed_digest", &component.keyed);
    properties.add_values("not_measured", &component.not_measured);
    // Files with equal masked names share a concatenated digest, which is not a SHA-256.
    let file = |(path, digest): (&'s String, &'s String)| BomEntry {
        r#type: Some("file"),
        name: path,
        hashes: (digest.len() == 64).then(|| build_hashes(digest)),
        ..BomEntry::default()
    };
    BomEntry {
        r#type,
        id: Some(id),
        name: &component.name,
        version: component.version.as_deref(),
        hashes: r#type.and(component.sha256.as_deref()).map(build_hashes),
        properties: properties.0,
        components: component.files.iter().map(file).collect(),
    }
}
