//! What the consumer accepts. A bundle carries its own policy, so only these pins tie it to a purpose.

use forestay_base::keys::PublicKey;
use forestay_policy::bundle::BundleDecision;
use forestay_policy::bundle::{BundleSettings, normalize_digest};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::refusal::{BundleError, RefusalCode, Result, quote_value};
use super::report::{BundleReport, Pinned};

/// An omitted pin accepts anything, and an empty list accepts nothing.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Trust {
    /// The decisions that pass. The default is `supported` only.
    pub allow: Option<Vec<BundleDecision>>,
    pub claim_types: Option<Vec<String>>,
    /// SHA-256 digests of `policy.json`, in hex.
    pub policies: Option<Vec<String>>,
    pub case_ids: Option<Vec<String>>,
    /// Trusted producers. When set, an unsigned bundle is refused.
    pub keys: Option<Vec<PublicKey>>,
    /// The text of the bundle's detached signature, if it has one.
    pub signature: Option<String>,
}

impl Trust {
    pub(super) fn list_allowed_decisions(&self) -> Vec<BundleDecision> {
        BundleDecision::list_allowed(self.allow.as_deref())
    }

    pub(crate) fn from_settings(settings: &BundleSettings) -> Self {
        let BundleSettings { allow, claim_types, policies, case_ids, keys, .. } = settings.clone();
        Self { allow, claim_types, policies, case_ids, keys, signature: None }
    }

    pub(super) fn to_pinned(&self) -> Pinned {
        Pinned {
            claim_type: self.claim_types.is_some(),
            policy: self.policies.is_some(),
            case_id: self.case_ids.is_some(),
            producer: self.keys.is_some(),
        }
    }

    pub(super) fn check_pins(&self, report: &BundleReport) -> Result<()> {
        let equals_exactly: fn(&str, &str) -> bool = |pin, actual| pin == actual;
        let equals_digest = |pin: &str, actual: &str| normalize_digest(pin) == actual;
        for (code, pin_name, pins, actual, is_match) in [
            (
                RefusalCode::ClaimTypeNotAccepted,
                "claim type",
                &self.claim_types,
                &report.claim_type,
                equals_exactly,
            ),
            (
                RefusalCode::PolicyNotAccepted,
                "policy digest",
                &self.policies,
                &report.policy_sha256,
                equals_digest,
            ),
            (RefusalCode::CaseNotAccepted, "case id", &self.case_ids, &report.case_id, equals_exactly),
        ] {
            let actual = actual.as_deref().unwrap_or_default();
            if let Some(pins) = pins.as_ref().filter(|pins| !pins.iter().any(|pin| is_match(pin, actual))) {
                let accepted = if pins.is_empty() { "none".into() } else { pins.join(", ") };
                return Err(BundleError::new(
                    code,
                    format!("the bundle's {pin_name} is {}; accepted: {accepted}", quote_value(actual)),
                ));
            }
        }
        Ok(())
    }
}
