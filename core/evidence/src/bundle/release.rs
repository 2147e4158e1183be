//! Compares the computed decision with the stored one, in each format that a release writes.

use super::archive::ArchiveFiles;
use super::case::{DECISION_FILE, LABEL_FILE};
use super::claims::ClaimVerdict;
use super::json::{Json, JsonLimits, JsonParser, object, record, text_type};
use super::refusal::{BundleError, RefusalCode, Result, quote_value};

/// The `probity-verify` release whose rules apply to every bundle, regardless of its label: if the label selected the
/// rules, a forger would choose the most permissive.
pub(crate) const RULES_VERSION: &str = "probity-verify 0.2.2";

const KNOWN_VERIFIERS: [&str; 2] = [
    "https://probityai.github.io/probity/verifiers/probity-verify",
    "https://probityai.github.io/probity/verifiers/agent-evidence-verify",
];

text_type! {
    Version: "a version as X.Y.Z" = |text| {
        let is_number = |part: &str| {
            !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit()) && (part == "0" || !part.starts_with('0'))
        };
        text.split('.').count() == 3 && text.split('.').all(is_number)
    };
}

record! {
    struct Label ["schema_version" = "probity-bundle/v1"] { verifier: Writer<'a> }
    struct Writer { id: &'a str, version: Version<'a> }
}

/// Returns the release that wrote the bundle, according to its unauthenticated label.
pub(crate) fn read_label(files: &ArchiveFiles, parser: &JsonParser) -> Result<Option<String>> {
    let read = |bytes| {
        let json = parser.parse_canonical(bytes, JsonLimits::CONTROL)?;
        let Label { verifier, .. } = json.read_as()?;
        let name = find_known_verifier(verifier.id)?.rsplit('/').next().unwrap_or_default();
        Ok(format!("{name} {}", forestay_base::text::truncate_and_escape(verifier.version.0, 40)))
    };
    files
        .get(LABEL_FILE)
        .map(|bytes| read(bytes))
        .transpose()
        .map_err(|error: BundleError| error.with_archive_member(LABEL_FILE))
}

fn find_known_verifier(id: &str) -> Result<&'static str> {
    let unknown = || {
        BundleError::new(
            RefusalCode::UnknownVerifier,
            format!("the bundle names the unknown verifier {}", quote_value(id)),
        )
    };
    KNOWN_VERIFIERS.into_iter().find(|known| *known == id).ok_or_else(unknown)
}

/// `stored` is canonical, so it passes only if its bytes equal those of `computed` with `reference` naming a known
/// verifier or, in a bundle with no label, without `reference`.
pub(crate) fn compare_decisions(
    mut computed: Json,
    verdict: &ClaimVerdict,
    stored: &Json,
    label: Option<&str>,
) -> Result<()> {
    let verifier_id =
        stored.get("reference").and_then(|reference| reference.get("verifier")?.get("id")?.as_str());
    if verifier_id.is_some() || label.is_some() {
        let id = verifier_id
            .map_or(Ok(KNOWN_VERIFIERS[0]), find_known_verifier)
            .map_err(|error| error.with_archive_member(DECISION_FILE))?;
        computed.set_member("reference", object! { "verifier": object! { "id": id } });
    }
    let Some(difference) = computed.find_difference(stored) else { return Ok(()) };
    if has_cosignature_mismatch(&computed, stored) {
        let message = "the decision depends on a witness's co-signature, which Forestay does not verify";
        return Err(BundleError::new(RefusalCode::UnverifiedCosignature, message));
    }
    Err(BundleError::new(
        RefusalCode::DecisionMismatch,
        format!(
            "the stored decision does not follow from the evidence, which gives {} ({}) by the rules of {RULES_VERSION}; \
             {DECISION_FILE}{} first differs at {}: stored {}, computed {}",
            verdict.decision.as_str(),
            verdict.reason,
            label.map(|label| format!(", labelled {label},")).unwrap_or_default(),
            if difference.path.is_empty() { "the root" } else { &difference.path },
            difference.stored,
            difference.computed,
        ),
    ))
}

/// Whether the policy pins a co-signature that the bundle's writer attempted to verify.
fn has_cosignature_mismatch(computed: &Json, stored: &Json) -> bool {
    fn get_cosignature_status<'j>(decision: &'j Json, role: &str) -> Option<&'j str> {
        decision.get("scope")?.get("witnesses")?.get(role)?.get("witnessed")?.get("status")?.as_str()
    }
    let roles =
        computed.get("scope").and_then(|scope| scope.get("witnesses")).map_or(&[][..], Json::as_members);
    roles.iter().any(|(role, _)| {
        get_cosignature_status(computed, role)
            .zip(get_cosignature_status(stored, role))
            .is_some_and(|(a, b)| a != b)
    })
}
