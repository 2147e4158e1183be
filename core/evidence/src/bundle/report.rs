//! The result of verifying a bundle. Strings from the bundle are unescaped: escape them before display.

use forestay_base::keys::PublicKey;
use forestay_policy::bundle::BundleDecision;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::json::{FromJson, Json};
use super::refusal::Refusal;

impl FromJson<'_> for BundleDecision {
    fn read(json: &Json) -> super::refusal::Result<Self> {
        let decision = Self::ALL.into_iter().find(|decision| json.as_str() == Some(decision.as_str()));
        decision.ok_or_else(|| json.make_type_error("one of `contradicted` `not_established` `supported`"))
    }
}

impl From<BundleDecision> for Json<'_> {
    fn from(decision: BundleDecision) -> Self {
        decision.as_str().into()
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "BundleReport")]
pub struct BundleReport {
    /// 0: verified, and the decision is allowed. 1: verified, but the decision is not allowed. 2: rejected.
    pub exit: u8,
    /// The recomputed decision. Absent if the bundle is rejected.
    pub decision: Option<BundleDecision>,
    pub reason: Option<String>,
    pub refusal: Option<Refusal>,
    /// What the bundle claims, once its case could be read.
    pub claim_type: Option<String>,
    pub case_id: Option<String>,
    pub policy_sha256: Option<String>,
    /// The decisions that would pass.
    pub allowed: Vec<BundleDecision>,
    pub pinned: Pinned,
    /// The bundle's signer, if it has a valid signature.
    pub signer: Option<Signer>,
    /// The source of the rules: a release of the format, or an external verifier.
    pub rules: String,
    /// The release that wrote the bundle, according to its unauthenticated label.
    pub label: Option<String>,
    /// What was checked up to the decision, in order.
    pub checks: Vec<BundleCheck>,
    /// The claims that a done receipt combines, each recomputed.
    pub parts: Vec<BundlePart>,
    pub artifacts: Vec<Artifact>,
}

/// What the consumer required. With nothing pinned, a pass shows only that the bundle is self-consistent.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Pinned {
    pub claim_type: bool,
    pub policy: bool,
    pub case_id: bool,
    pub producer: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Signer {
    pub public_key: PublicKey,
    pub key_id: String,
    /// Whether the key is one of the consumer's. Anyone can make an untrusted signature.
    pub trusted: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "BundleCheck")]
pub struct BundleCheck {
    pub id: String,
    /// `met` or `passed`, `failed`, or `unavailable`.
    pub status: String,
    /// The check's other fields as JSON text, which keeps numbers of any size exact. Empty if it has none.
    pub detail: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "BundlePart")]
pub struct BundlePart {
    pub claim_type: String,
    pub decision: BundleDecision,
    pub reason: String,
    pub checks: Vec<BundleCheck>,
}

/// An artifact whose length and digest were checked.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Artifact {
    pub name: String,
    pub path: String,
    pub sha256: String,
    pub length: u32,
}

impl BundleCheck {
    pub(super) fn from_json<'a>(check: &'a Json<'a>) -> Self {
        let text = |key| check.get(key).and_then(Json::as_str).unwrap_or_default().to_owned();
        let rest = Json::Object(Vec::new()).with_members(check, |key| key != "id" && key != "status");
        let detail = if rest.as_members().is_empty() {
            String::new()
        } else {
            forestay_analyzer::mask::mask_secrets(&rest.to_canonical_string()).into_owned()
        };
        Self { id: text("id"), status: text("status"), detail }
    }
}

impl BundleReport {
    pub(super) fn set_decision(&mut self, decision: BundleDecision, reason: String) {
        self.exit = u8::from(!self.allowed.contains(&decision));
        (self.decision, self.reason, self.refusal) = (Some(decision), Some(reason), None);
    }

    pub(super) fn set_refusal(&mut self, refusal: Refusal) {
        self.exit = 2;
        (self.decision, self.reason, self.refusal) = (None, None, Some(refusal));
    }
}

#[cfg(test)]
mod tests {
    use super::BundleCheck;
    use crate::bundle::json::{JsonLimits, JsonParser};

    #[test]
    fn check_detail_masks_secrets() {
        let text = br#"{"id": "probe", "status": "met", "output": "API_TOKEN=swordfish make"}"#;
        let parser = JsonParser::with_memory_in_use(0);
        let Ok(check) = parser.parse_document(text, JsonLimits::CONTROL) else { panic!("it is JSON") };
        assert_eq!(BundleCheck::from_json(&check).detail, r#"{"output":"API_TOKEN=*** make"}"#);
    }
}
