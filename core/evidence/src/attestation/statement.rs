//! An SBOM as an in-toto Statement in a DSSE envelope.

use serde_json::Value;

use super::json;
use super::report::{RecordContent, RecordRefusal, RecordRefusalCode, RecordSignature, UnverifiedRecord};
use crate::signing::dsse::{Envelope, Statement};

pub const CYCLONEDX_PREDICATE_TYPE: &str = "https://cyclonedx.org/bom";
pub const MINIMAL_PREDICATE_TYPE: &str = "urn:forestay:sbom:minimal:1";

pub(crate) fn parse_envelope(
    bytes: &[u8],
) -> Result<(Envelope, Result<Statement, RecordRefusal>), RecordRefusal> {
    let envelope =
        Envelope::from_json(bytes).map_err(|error| RecordRefusal::new_malformed(error.to_string()))?;
    let statement = json::parse_strict(&envelope.payload).and_then(|payload| {
        let kind = [CYCLONEDX_PREDICATE_TYPE, MINIMAL_PREDICATE_TYPE]
            .into_iter()
            .find(|kind| payload["predicateType"] == *kind);
        let statement = kind.and_then(|kind| envelope.parse_statement(kind).ok());
        statement.ok_or_else(|| {
            RecordRefusal::new(RecordRefusalCode::UnknownFormat, "the envelope does not contain an SBOM")
        })
    });
    Ok((envelope, statement))
}

pub(super) fn parse_record(bytes: &[u8], record: &Value) -> Result<UnverifiedRecord, RecordRefusal> {
    let key_id = match json::as_array_or_empty(&record["signatures"]) {
        [] => return Err(RecordRefusal::new(RecordRefusalCode::Unsigned, "the envelope has no signature")),
        [only] => only["keyid"].as_str().filter(|id| !id.is_empty()).map(str::to_owned),
        _ => None,
    };
    let (envelope, statement) = parse_envelope(bytes)?;
    let content = statement.and_then(|statement| parse_content(&statement));
    Ok(UnverifiedRecord {
        signature: RecordSignature::Envelope(envelope),
        key_id,
        embedded_key: None,
        content,
    })
}

fn parse_content(statement: &Statement) -> Result<RecordContent, RecordRefusal> {
    let (sbom, mut facts) = (&statement.predicate, Vec::new());
    for subject in &statement.subject {
        facts.extend(
            subject
                .digest
                .iter()
                .map(|(kind, digest)| ("about", format!("{}, {kind} {digest}", subject.name))),
        );
    }
    if facts.is_empty() {
        return Err(RecordRefusal::new_malformed("the in-toto Statement has no subject"));
    }
    let mut add = |name, value: &Value| facts.extend(value.as_str().map(|value| (name, value.to_owned())));
    let issued_at = if statement.predicate_type == MINIMAL_PREDICATE_TYPE {
        add("agent", &sbom["agent_type"]);
        add("model", &sbom["model_id"]);
        add("run", &sbom["run_url"]);
        json::get_unix_time(sbom, "/timestamp")?
    } else {
        let agent = &sbom["metadata"]["component"];
        add("agent", &agent["name"]);
        let models = json::as_array_or_empty(&sbom["components"])
            .iter()
            .filter(|component| component["type"] == "machine-learning-model");
        models.for_each(|model| add("model", &model["name"]));
        add("run", &agent["externalReferences"][0]["url"]);
        json::get_unix_time(sbom, "/metadata/timestamp")?
    };
    Ok(RecordContent { issued_at, expires_at: None, facts })
}
