//! A bundle's case and policy, with every artifact bound to its bytes.

use std::cell::{Cell, OnceCell};
use std::collections::BTreeMap;

use forestay_base::digest::compute_sha256_hex;

use super::archive::{ARTIFACT_DIRECTORY, ArchiveFiles};
use super::fields::{AnyText, Count, Digest, are_distinct};
use super::json::{FromJson, Json, JsonLimits, JsonMap, JsonParser, object, record};
use super::refusal::{BundleError, RefusalCode, Result, ensure, quote_value};
use super::report;

pub(crate) const CASE_FILE: &str = "case.json";
pub(crate) const POLICY_FILE: &str = "policy.json";
pub(crate) const DECISION_FILE: &str = "decision.json";
pub(crate) const LABEL_FILE: &str = "bundle.json";

/// The comparison budget of one bundle, for quadratic checks such as claims by events and paths by rules.
const MAX_COMPARISONS: usize = 50_000_000;
/// A substring search scans about this many bytes in the time of one comparison.
pub(crate) const BYTES_PER_COMPARISON: usize = 64;

record! {
    struct Binding { path: &'a str, sha256: Digest<'a>, length: Count }
}

pub(crate) struct BoundArtifact<'a> {
    pub path: &'a str,
    pub sha256: Digest<'a>,
    pub bytes: &'a [u8],
    binding: &'a Json<'a>,
    parser: &'a JsonParser,
    parsed: OnceCell<Json<'a>>,
}

impl<'a> BoundArtifact<'a> {
    /// Parses on first use: a malformed record that no check reads is not an error.
    pub fn parse_json(&'a self, limits: JsonLimits) -> Result<&'a Json<'a>> {
        match self.parsed.get() {
            Some(json) => Ok(json),
            None => {
                let json = self
                    .parser
                    .parse_document(self.bytes, limits)
                    .map_err(|error| self.add_error_location(error))?;
                Ok(self.parsed.get_or_init(|| json))
            }
        }
    }

    pub fn read_record<T: FromJson<'a>>(&'a self) -> Result<T> {
        self.parse_json(JsonLimits::ARTIFACT)?.read_as().map_err(|error| self.add_error_location(error))
    }

    pub fn add_error_location(&self, error: BundleError) -> BundleError {
        error.with_archive_member(&format!("{ARTIFACT_DIRECTORY}{}", self.path))
    }

    pub fn to_report_entry(&self, name: &str) -> report::Artifact {
        let (path, sha256) = (self.path.into(), self.sha256.0.into());
        report::Artifact { name: name.into(), path, sha256, length: self.bytes.len() as u32 }
    }

    /// Returns the binding in the form that a decision contains.
    pub fn to_binding_json(&self) -> Json<'a> {
        object! { "status": "bound" }.with_members(self.binding, |_| true)
    }
}

pub(crate) struct BundleCase<'a> {
    pub id: &'a str,
    pub claim_type: &'a str,
    pub artifacts: BTreeMap<&'a str, BoundArtifact<'a>>,
    pub json: &'a Json<'a>,
    pub policy: &'a Json<'a>,
    pub parser: &'a JsonParser,
    assessment: &'a Json<'a>,
    comparison_count: Cell<usize>,
}

pub(crate) fn get_member<'a>(files: &'a ArchiveFiles, name: &str) -> Result<&'a [u8]> {
    files.get(name).map(|bytes| &**bytes).ok_or_else(|| {
        let nested = files.keys().any(|other| other.ends_with(&format!("/{name}")));
        let hint = if nested { " at its root: zip the directory's contents, not the directory" } else { "" };
        BundleError::new(RefusalCode::BadArchive, format!("the archive has no {}{hint}", quote_value(name)))
    })
}

impl<'a> BundleCase<'a> {
    /// Finds the policy's assessment of the case. No artifact is bound yet.
    pub fn from_documents(json: &'a Json<'a>, policy: &'a Json<'a>, parser: &'a JsonParser) -> Result<Self> {
        let AnyText(id) = json.read_field("case_id").map_err(|error| error.with_archive_member(CASE_FILE))?;
        let assessment = policy.get("assessments").and_then(|all| all.get(id)).ok_or_else(|| {
            BundleError::new_malformed(format!(
                "the policy has no assessment for the case {}",
                quote_value(id)
            ))
            .with_archive_member(POLICY_FILE)
        })?;
        let claim_type = assessment
            .read_field("claim_type")
            .map_err(|error| add_policy_location("assessments", id, error))?;
        Ok(Self {
            id,
            claim_type,
            artifacts: BTreeMap::new(),
            json,
            policy,
            parser,
            assessment,
            comparison_count: Cell::new(0),
        })
    }

    /// Binds every artifact to its bytes, whether or not a check reads it.
    pub fn bind_artifacts(mut self, files: &'a ArchiveFiles) -> Result<Self> {
        let bindings: JsonMap<Binding> =
            self.json.read_field("artifacts").map_err(|error| error.with_archive_member(CASE_FILE))?;
        check_artifact_names(&bindings)
            .map_err(|error| error.with_field("artifacts").with_archive_member(CASE_FILE))?;
        check_no_unlisted_members(&bindings, files)?;
        for (name, Binding { json: binding, path, sha256, length }) in bindings.0 {
            let bytes = get_member(files, &format!("{ARTIFACT_DIRECTORY}{path}"))?;
            let artifact =
                BoundArtifact { path, sha256, bytes, binding, parser: self.parser, parsed: OnceCell::new() };
            if bytes.len() as i128 != length.0 || compute_sha256_hex(bytes) != sha256.0 {
                let message = "the content is not what the case lists (the length or SHA-256 differs)";
                return Err(
                    artifact.add_error_location(BundleError::new(RefusalCode::ArtifactMismatch, message))
                );
            }
            self.artifacts.insert(name, artifact);
        }
        Ok(self)
    }

    /// Requires the case and policy to be of one of these schema families.
    pub fn check_schema_versions(&self, families: &[&str]) -> Result<()> {
        let version = self.json.get("schema_version").and_then(Json::as_str);
        let family = version.and_then(|version| version.strip_suffix("-case/v1"));
        let family = family.filter(|family| families.contains(family)).unwrap_or("probity");
        let check = |json: &'a Json<'a>, kind: &str, keys: [&str; 3]| {
            json.check_allowed_keys(&keys)?;
            json.check_constant_field("schema_version", &format!("{family}-{kind}/v1"))
        };
        check(self.json, "case", ["schema_version", "case_id", "artifacts"])
            .and_then(|()| self.json.read_field::<&str>("case_id"))
            .map_err(|error| error.with_archive_member(CASE_FILE))?;
        check(self.policy, "policy", ["schema_version", "witnesses", "assessments"])
            .map_err(|error| error.with_archive_member(POLICY_FILE))
    }

    /// The policy's entry for this case.
    pub fn read_assessment<T: FromJson<'a>>(&self) -> Result<T> {
        self.with_assessment(Json::read_as)
    }

    pub fn with_assessment<T>(&self, read: impl FnOnce(&'a Json<'a>) -> Result<T>) -> Result<T> {
        read(self.assessment).map_err(|error| add_policy_location("assessments", self.id, error))
    }

    pub fn with_witness<T>(&self, id: &str, read: impl FnOnce(&'a Json<'a>) -> Result<T>) -> Result<T> {
        let entry = self.policy.get("witnesses").and_then(|all| all.get(id));
        let entry = entry.ok_or_else(|| BundleError::new_malformed("there is no such witness"));
        entry.and_then(read).map_err(|error| add_policy_location("witnesses", id, error))
    }

    pub fn get_artifact(&'a self, name: &str) -> Result<&'a BoundArtifact<'a>> {
        let unknown =
            || BundleError::new_malformed(format!("the case has no artifact named {}", quote_value(name)));
        self.artifacts.get(name).ok_or_else(unknown)
    }

    pub fn charge_comparisons(&self, count: usize) -> Result<()> {
        self.comparison_count.update(|spent| spent.saturating_add(count));
        if self.comparison_count.get() > MAX_COMPARISONS {
            return Err(BundleError::new(
                RefusalCode::OverLimit,
                format!("the bundle's records need over {MAX_COMPARISONS} comparisons"),
            ));
        }
        Ok(())
    }
}

fn add_policy_location(section: &str, id: &str, error: BundleError) -> BundleError {
    error.with_field(id).with_field(section).with_archive_member(POLICY_FILE)
}

fn check_artifact_names(bindings: &JsonMap<Binding>) -> Result<()> {
    let paths = || bindings.0.iter().map(|(_, binding)| binding.path);
    ensure(!bindings.0.is_empty(), "the case lists no artifact")?;
    ensure(bindings.get("").is_none(), "an artifact has an empty name")?;
    ensure(are_distinct(paths()), "two artifacts share a path")
}

/// Requires that the case lists every archive member, and that no member is both a file and a directory.
fn check_no_unlisted_members(bindings: &JsonMap<Binding>, files: &ArchiveFiles) -> Result<()> {
    for name in
        files.keys().filter(|name| ![CASE_FILE, POLICY_FILE, DECISION_FILE, LABEL_FILE].contains(name))
    {
        let path = name.strip_prefix(ARTIFACT_DIRECTORY);
        if !bindings.0.iter().any(|(_, binding)| Some(binding.path) == path) {
            return Err(BundleError::new(RefusalCode::BadArchive, "the case does not list this member")
                .with_archive_member(name));
        }
        if files.keys().any(|other| other.strip_prefix(name).is_some_and(|rest| rest.starts_with('/'))) {
            return Err(BundleError::new(
                RefusalCode::BadArchive,
                "the member is both a file and a directory",
            )
            .with_archive_member(name));
        }
    }
    Ok(())
}
