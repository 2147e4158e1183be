//! A decision under construction: the checks so far, and the final verdict.

use super::witness::UnwitnessedClaim;
use crate::bundle::case::BundleCase;
use crate::bundle::json::{Json, object, terms};
use crate::bundle::refusal::{BundleError, Result};
use crate::bundle::report::BundlePart;
use forestay_policy::bundle::BundleDecision;

terms! {
    pub(crate) enum CheckStatus { Met = "met", Failed = "failed", Unavailable = "unavailable" }
}

impl CheckStatus {
    pub fn from_flags(is_contradicted: bool, is_inconclusive: bool) -> Self {
        match (is_contradicted, is_inconclusive) {
            (true, _) => Self::Failed,
            (false, true) => Self::Unavailable,
            (false, false) => Self::Met,
        }
    }
}

#[derive(Clone)]
pub struct ClaimVerdict<'a> {
    pub(crate) decision: BundleDecision,
    pub(crate) reason: &'static str,
    /// The witnesses that the verdict depends on and whose records claim an unverified EXTERNAL scope.
    pub(crate) unwitnessed: Vec<UnwitnessedClaim<'a>>,
}

impl<'a> ClaimVerdict<'a> {
    pub(crate) fn new_supported(reason: &'static str) -> Self {
        Self { decision: BundleDecision::Supported, reason, unwitnessed: Vec::new() }
    }

    pub(crate) fn new_contradicted(reason: &'static str) -> Self {
        Self { decision: BundleDecision::Contradicted, ..Self::new_supported(reason) }
    }

    pub(crate) fn new_not_established(reason: &'static str) -> Self {
        Self { decision: BundleDecision::NotEstablished, ..Self::new_supported(reason) }
    }

    pub(crate) fn is_conclusive(&self) -> bool {
        self.decision != BundleDecision::NotEstablished
    }
}

/// What ends a claim's checks early.
pub(crate) enum EarlyExit<'a> {
    Decided(ClaimVerdict<'a>),
    Failed(BundleError),
}

pub(crate) type CheckResult<'a, T = ()> = Result<T, EarlyExit<'a>>;

impl From<BundleError> for EarlyExit<'_> {
    fn from(error: BundleError) -> Self {
        Self::Failed(error)
    }
}

impl<'a> From<ClaimVerdict<'a>> for EarlyExit<'a> {
    fn from(verdict: ClaimVerdict<'a>) -> Self {
        Self::Decided(verdict)
    }
}

/// Returns the verdict, whether the checks completed or exited early.
pub(crate) fn finish_verdict<'a>(result: CheckResult<'a, ClaimVerdict<'a>>) -> Result<ClaimVerdict<'a>> {
    match result {
        Ok(verdict) | Err(EarlyExit::Decided(verdict)) => Ok(verdict),
        Err(EarlyExit::Failed(error)) => Err(error),
    }
}

/// Exits with `not_established` and `reason` unless `condition` is true.
pub(crate) fn require_condition<'a>(condition: bool, reason: &'static str) -> CheckResult<'a> {
    require_value(condition.then_some(()), reason)
}

/// Exits with `not_established` and `reason` if `value` is `None`.
pub(crate) fn require_value<'a, T>(value: Option<T>, reason: &'static str) -> CheckResult<'a, T> {
    value.ok_or_else(|| ClaimVerdict::new_not_established(reason).into())
}

pub struct CheckLog<'a> {
    pub(crate) scope: Json<'a>,
    pub(crate) checks: Vec<Json<'a>>,
    /// Additional members of the decision.
    pub(crate) extra_fields: Json<'a>,
    pub(crate) parts: Vec<BundlePart>,
}

impl Default for CheckLog<'_> {
    fn default() -> Self {
        Self { scope: object! {}, checks: Vec::new(), extra_fields: object! {}, parts: Vec::new() }
    }
}

impl<'a> CheckLog<'a> {
    /// Records a check. `detail` is an object with its additional fields.
    pub(crate) fn record_check(&mut self, id: &'a str, status: CheckStatus, detail: Json<'a>) {
        self.checks.push(detail.with_member("id", id).with_member("status", status));
    }

    /// Records a check of a precondition of the claim, and returns `condition`.
    pub(crate) fn record_requirement(&mut self, id: &'a str, condition: bool, detail: Json<'a>) -> bool {
        self.record_check(id, CheckStatus::from_flags(false, !condition), detail);
        condition
    }

    /// Records a check for a contradiction of the claim, and returns `found`.
    pub(crate) fn record_violation(&mut self, id: &'a str, found: bool, detail: Json<'a>) -> bool {
        self.record_check(id, CheckStatus::from_flags(found, false), detail);
        found
    }

    /// Calls [`Self::record_requirement`] with the condition that `items` is empty.
    pub(crate) fn record_required_empty(&mut self, id: &'a str, key: &'a str, items: Vec<&'a str>) -> bool {
        self.record_requirement(id, items.is_empty(), object! {}.with_member(key, items))
    }

    /// Calls [`Self::record_violation`], with a violation if `items` is not empty.
    pub(crate) fn record_violations(
        &mut self,
        id: &'a str,
        key: &'a str,
        items: Vec<impl Into<Json<'a>>>,
    ) -> bool {
        self.record_violation(id, !items.is_empty(), object! {}.with_member(key, items))
    }

    pub(crate) fn into_decision<'d>(
        self,
        case: &BundleCase<'a>,
        verdict: &ClaimVerdict,
        policy_sha256: &'d str,
    ) -> Json<'d>
    where
        'a: 'd,
    {
        let decision: Json<'d> = self.extra_fields;
        decision
            .with_member("schema_version", "probity-decision/v1")
            .with_member("case_id", case.id)
            .with_member("claim_type", case.claim_type)
            .with_member("decision", verdict.decision)
            .with_member("reason", verdict.reason)
            .with_member("policy_sha256", policy_sha256)
            .with_member("scope", self.scope)
            .with_member("checks", self.checks)
    }
}
