//! `forestay diff`: compares the agents of two SBOMs, ignoring when and where each ran.

use std::collections::{BTreeMap, BTreeSet};

use forestay_base::outcome::CommandResult;
use forestay_base::path::AbsPath;
use forestay_base::text::truncate_and_escape;
use forestay_base::world::World;
use serde::Serialize;
use serde_json::Value;

use super::file_names::CYCLONEDX_SBOM;
use super::json::{self, as_array_or_empty};
use super::report::{RecordRefusal, RecordRefusalCode};
use super::{files, statement};
use crate::error::EvidenceError;

const KEYED_DIGEST_PROPERTY: &str = "keyed_digest";

/// An SBOM as lines of text, by item.
#[derive(Default)]
struct SbomListing {
    format: &'static str,
    key_id: Option<String>,
    items: BTreeMap<String, BTreeSet<String>>,
}

/// Its strings come from the SBOMs: escape them before display.
#[derive(Debug, Serialize)]
pub struct SbomDiff {
    version: u32,
    pub masked_values_compared: bool,
    pub differences: Vec<SbomDifference>,
}

#[derive(Debug, Serialize)]
pub struct SbomDifference {
    pub item: String,
    pub change: SbomChange,
    pub removed: Vec<String>,
    pub added: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum SbomChange {
    Added,
    Removed,
    Changed,
}

/// Exits 0 if the SBOMs describe the same agent, and 1 otherwise.
pub fn diff_sboms(paths: [&AbsPath; 2], world: &dyn World) -> Result<CommandResult<SbomDiff>, EvidenceError> {
    let [old, new] = paths.map(|path| {
        let in_directory = Some(path.join(CYCLONEDX_SBOM)).filter(|file| world.stat(file).is_ok());
        let listing = files::read_record_file(in_directory.as_ref().unwrap_or(path), world)
            .and_then(|bytes| SbomListing::from_bytes(&bytes));
        listing.map_err(|error| EvidenceError::UnusableSbom { path: path.clone(), cause: error.cause })
    });
    let (mut old, mut new) = (old?, new?);
    if old.format != new.format {
        return Err(EvidenceError::SbomFormatMismatch { old_format: old.format, new_format: new.format });
    }
    let compares_masked = old.key_id.is_some() && old.key_id == new.key_id;
    if !compares_masked {
        let lines = old.items.values_mut().chain(new.items.values_mut());
        lines.for_each(|lines| lines.retain(|line| !line.starts_with(KEYED_DIGEST_PROPERTY)));
    }
    let empty = BTreeSet::new();
    let names = BTreeSet::from_iter(old.items.keys().chain(new.items.keys()));
    let differences = Vec::from_iter(names.into_iter().filter_map(|item| {
        let (before, after) = (old.items.get(item), new.items.get(item));
        let change = match (before, after) {
            _ if before == after => return None,
            (None, _) => SbomChange::Added,
            (_, None) => SbomChange::Removed,
            _ => SbomChange::Changed,
        };
        let (before, after) = (before.unwrap_or(&empty), after.unwrap_or(&empty));
        Some(SbomDifference {
            item: item.clone(),
            change,
            removed: before.difference(after).cloned().collect(),
            added: after.difference(before).cloned().collect(),
        })
    }));
    let exit_code = u8::from(!differences.is_empty());
    let report = SbomDiff { version: 1, masked_values_compared: compares_masked, differences };
    Ok(CommandResult { report, exit_code, writes: Vec::new() })
}

fn to_plain_text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

fn list_properties(object: &Value) -> impl Iterator<Item = (&str, &Value)> {
    let named = as_array_or_empty(&object["properties"]).iter();
    named.map(|property| {
        (property["name"].as_str().unwrap_or_default().trim_start_matches("forestay:"), &property["value"])
    })
}

/// Formats each member that is not in `excluded_keys` as `name: value`.
fn format_members(object: &Value, excluded_keys: &[&str]) -> Vec<String> {
    let kept =
        object.as_object().into_iter().flatten().filter(|(name, _)| !excluded_keys.contains(&name.as_str()));
    kept.map(|(name, value)| format!("{name}: {}", to_plain_text(value))).collect()
}

impl SbomListing {
    fn from_bytes(bytes: &[u8]) -> Result<Self, RecordRefusal> {
        let mut sbom = json::parse_strict(bytes)?;
        if sbom.get("payloadType").is_some() {
            sbom = statement::parse_envelope(bytes)?.1?.predicate;
        }
        if sbom["bomFormat"] == "CycloneDX" {
            Ok(Self::from_cyclonedx(&sbom))
        } else if sbom["agent_type"].is_string() && sbom["schema_version"] == 1 {
            Ok(Self::from_minimal(&sbom))
        } else {
            Err(RecordRefusal::new(
                RecordRefusalCode::UnknownFormat,
                "the file is not a CycloneDX SBOM, or a minimal one of version 1",
            ))
        }
    }

    fn add_lines(&mut self, item: String, lines: impl IntoIterator<Item = String>) {
        self.items.entry(item).or_default().extend(lines);
    }

    /// Changes that the agent made to its own configuration are compared too.
    fn add_session_change(&mut self, change: &Value) {
        self.add_lines(
            format!("during the session: {}", to_plain_text(&change["id"])),
            format_members(change, &["id", "name"]),
        );
    }

    fn from_cyclonedx(sbom: &Value) -> Self {
        let mut listing = Self { format: "CycloneDX", ..Self::default() };
        let metadata = &sbom["metadata"];
        let is_session_start =
            list_properties(metadata).any(|(name, value)| name == "measured_at" && value == "session-start");
        for (name, value) in list_properties(metadata) {
            match name {
                "digest_key_id" => listing.key_id = Some(to_plain_text(value)),
                "session_change" if is_session_start => listing
                    .add_session_change(&serde_json::from_str(&to_plain_text(value)).unwrap_or_default()),
                _ => {}
            }
        }
        let entries =
            as_array_or_empty(&sbom["components"]).iter().chain(as_array_or_empty(&sbom["services"]));
        for entry in entries.chain([&metadata["component"]]) {
            let mut lines = Vec::new();
            collect_entry_lines(entry, "", &mut lines);
            listing.add_lines(to_plain_text(entry.get("bom-ref").unwrap_or(&entry["name"])), lines);
        }
        listing
    }

    fn from_minimal(sbom: &Value) -> Self {
        let mut listing = Self { format: "minimal", ..Self::default() };
        let lists = [
            ("skill_files", "skill file", "path"),
            ("mcp_servers", "MCP server", "name"),
            ("permissions_granted", "permission", "name"),
        ];
        for (list, title, key) in lists {
            for entry in as_array_or_empty(&sbom[list]) {
                listing.add_lines(
                    format!("{title} {}", to_plain_text(&entry[key])),
                    format_members(entry, &[key]),
                );
            }
        }
        if sbom["measured_at"] == "session-start" {
            as_array_or_empty(&sbom["session"]["changes"])
                .iter()
                .for_each(|change| listing.add_session_change(change));
        }
        let run_metadata_keys =
            ["run_url", "timestamp", "workflow_ref", "measured_at", "session", "not_measured"];
        listing.add_lines(
            "agent".to_owned(),
            format_members(sbom, &[&run_metadata_keys[..], &lists.map(|(list, ..)| list)].concat()),
        );
        listing
    }
}

fn collect_entry_lines(entry: &Value, prefix: &str, lines: &mut Vec<String>) {
    let member_lines =
        format_members(entry, &["bom-ref", "hashes", "properties", "components", "externalReferences"]);
    let hashes = as_array_or_empty(&entry["hashes"])
        .iter()
        .map(|hash| format!("{}: {}", to_plain_text(&hash["alg"]), to_plain_text(&hash["content"])));
    let properties = list_properties(entry).map(|(name, value)| format!("{name}: {}", to_plain_text(value)));
    // A file's name is already in `prefix`, and its type is constant.
    let member_lines = member_lines.into_iter().filter(|_| prefix.is_empty() || entry["hashes"].is_null());
    lines.extend(member_lines.chain(hashes).chain(properties).map(|line| format!("{prefix}{line}")));
    for inner in as_array_or_empty(&entry["components"]) {
        collect_entry_lines(
            inner,
            &format!("{} ", truncate_and_escape(&to_plain_text(&inner["name"]), 600)),
            lines,
        );
    }
}
