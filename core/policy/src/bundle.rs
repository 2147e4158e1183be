//! The policy's `[bundle]` table, and how the environment and a project modify it.

use forestay_base::context::Context;
use forestay_base::keys::PublicKey;
use forestay_base::text::truncate_and_escape;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub const ALLOW_VARIABLE: &str = "PROBITY_BUNDLE_ALLOW";
pub const GLOBS_VARIABLE: &str = "PROBITY_BUNDLE_GLOBS";
pub const VERIFIER_VARIABLE: &str = "PROBITY_BUNDLE_CMD";
const DEFAULT_GLOBS: [&str; 4] = ["*.decision.zip", "*.verdict.zip", "decision.zip", "verdict.zip"];

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "BundleDecision")]
#[serde(rename_all = "snake_case")]
pub enum BundleDecision {
    Contradicted,
    NotEstablished,
    Supported,
}

/// Returns a pinned digest in lowercase hex, with no prefix.
pub fn normalize_digest(pin: &str) -> String {
    pin.trim().trim_start_matches("sha256:").to_ascii_lowercase()
}

/// Which verdict bundles are accepted. An omitted pin accepts anything.
#[derive(Debug, Clone, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "Bundle")]
pub struct BundleSettings {
    /// The decisions that pass. The default is `supported` only.
    pub allow: Option<Vec<BundleDecision>>,
    /// Such as `done_receipt/v2`.
    pub claim_types: Option<Vec<String>>,
    /// SHA-256 digests of a bundle's `policy.json`.
    pub policies: Option<Vec<String>>,
    pub case_ids: Option<Vec<String>>,
    /// The public keys of trusted producers, in hex. When set, an unsigned bundle is refused.
    #[schemars(with = "Option<Vec<String>>")]
    pub keys: Option<Vec<PublicKey>>,
    /// The file names that are bundles.
    pub globs: Option<Vec<String>>,
    /// The command line of an external verifier, for claims that Forestay cannot recompute.
    pub verifier: Option<String>,
}

#[derive(Debug, thiserror::Error)]
#[error("{name} takes some of supported, contradicted, not_established; got \"{}\"", truncate_and_escape(.value, 80))]
pub struct SettingError {
    name: &'static str,
    value: String,
}

fn split_comma_list(text: &str) -> impl Iterator<Item = &str> {
    text.split(',').map(str::trim).filter(|item| !item.is_empty())
}

impl BundleDecision {
    pub const ALL: [Self; 3] = [Self::Contradicted, Self::NotEstablished, Self::Supported];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Contradicted => "contradicted",
            Self::NotEstablished => "not_established",
            Self::Supported => "supported",
        }
    }

    /// Returns the decisions that `allow` accepts, sorted. The default is `supported` alone.
    pub fn list_allowed(allow: Option<&[Self]>) -> Vec<Self> {
        Self::ALL
            .into_iter()
            .filter(|decision| allow.unwrap_or(&[Self::Supported]).contains(decision))
            .collect()
    }

    /// Parses the comma-separated value of the flag or variable `name`.
    pub fn parse_list(text: &str, name: &'static str) -> Result<Vec<Self>, SettingError> {
        let list: Option<Vec<_>> = split_comma_list(text)
            .map(|word| Self::ALL.into_iter().find(|decision| decision.as_str() == word))
            .collect();
        list.filter(|list| !list.is_empty()).ok_or_else(|| SettingError { name, value: text.into() })
    }
}

impl BundleSettings {
    /// Reads `globs` and `verifier` from the environment. The allow list can be malformed, so it is parsed separately.
    pub fn from_environment(context: &Context) -> Self {
        Self {
            globs: context
                .env
                .get(GLOBS_VARIABLE)
                .map(|list| split_comma_list(list).map(String::from).collect()),
            verifier: context.get_env_var(VERIFIER_VARIABLE).map(String::from),
            ..Self::default()
        }
    }

    pub fn parse_allow_variable(context: &Context) -> Result<Option<Vec<BundleDecision>>, SettingError> {
        context
            .env
            .get(ALLOW_VARIABLE)
            .map(|list| BundleDecision::parse_list(list, ALLOW_VARIABLE))
            .transpose()
    }

    /// Takes each setting that `other` defines. For sources that the user controls.
    pub fn override_with(self, other: Self) -> Self {
        Self {
            allow: other.allow.or(self.allow),
            claim_types: other.claim_types.or(self.claim_types),
            policies: other.policies.or(self.policies),
            case_ids: other.case_ids.or(self.case_ids),
            keys: other.keys.or(self.keys),
            globs: other.globs.or(self.globs),
            verifier: other.verifier.or(self.verifier),
        }
    }

    /// Intersects the pins and unions the globs. For sources that a repository controls, which also cannot set
    /// `verifier`.
    pub fn restrict_with(self, other: Self) -> Self {
        let more_globs =
            other.globs.map(|more| self.get_globs().into_iter().map(String::from).chain(more).collect());
        let digests = |list: Option<Vec<String>>| {
            list.map(|list| list.iter().map(|pin| normalize_digest(pin)).collect())
        };
        Self {
            allow: intersect_pins(Some(BundleDecision::list_allowed(self.allow.as_deref())), other.allow),
            claim_types: intersect_pins(self.claim_types, other.claim_types),
            policies: intersect_pins(digests(self.policies), digests(other.policies)),
            case_ids: intersect_pins(self.case_ids, other.case_ids),
            keys: intersect_pins(self.keys, other.keys),
            globs: more_globs.or(self.globs),
            verifier: self.verifier,
        }
    }

    pub fn get_globs(&self) -> Vec<&str> {
        self.globs.as_ref().map_or(DEFAULT_GLOBS.into(), |globs| globs.iter().map(String::as_str).collect())
    }

    pub fn is_bundle_name(&self, name: &str) -> bool {
        match &self.globs {
            Some(globs) => globs.iter().any(|glob| fast_glob::glob_match(glob, name)),
            None => {
                name.ends_with(".zip") && DEFAULT_GLOBS.iter().any(|glob| fast_glob::glob_match(glob, name))
            }
        }
    }
}

fn intersect_pins<T: PartialEq>(left: Option<Vec<T>>, right: Option<Vec<T>>) -> Option<Vec<T>> {
    match (left, right) {
        (Some(left), Some(right)) => Some(left.into_iter().filter(|item| right.contains(item)).collect()),
        (left, right) => left.or(right),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn parse_settings(value: serde_json::Value) -> BundleSettings {
        serde_json::from_value(value).unwrap()
    }

    #[test]
    fn restriction_intersects_pins_and_unions_globs() {
        let user = parse_settings(
            json!({"claim_types": ["a", "b"], "case_ids": ["one"], "policies": ["sha256:AB"]}),
        );
        let project = parse_settings(json!({
            "allow": ["supported", "contradicted"], "claim_types": ["b", "c"], "case_ids": ["two"],
            "policies": ["ab"], "globs": ["*.proof"], "verifier": "/bin/true",
        }));
        let merged = user.restrict_with(project);
        assert!(
            merged.is_bundle_name("x.proof")
                && merged.is_bundle_name(".x.decision.zip")
                && !merged.is_bundle_name("x.zip")
        );
        let expected =
            json!({"allow": ["supported"], "claim_types": ["b"], "case_ids": [], "policies": ["ab"]});
        assert_eq!(BundleSettings { globs: None, ..merged }, parse_settings(expected));
    }
}
