//! `event_absence/v1` and `v2`: no event of a given type occurred. The done claims share its rule: absence counts only
//! if the observer can detect the event type and has complete coverage.

use super::check_log::{CheckLog, CheckResult, CheckStatus, ClaimVerdict, require_condition, require_value};
use super::witness::{PinLevel, Witness, check_distinct_artifacts};
use crate::bundle::case::BundleCase;
use crate::bundle::fields::{
    Coverage, Instant, Interval, NonEmptyList, Vantage, Window, are_distinct, as_slice_or_empty,
};
use crate::bundle::json::{Json, object, record};
use crate::bundle::refusal::{Result, ensure};

const LIMITATION_DIGEST_V1: &str = "c434e58fbf6dbc24282fc35a70c471eeb2e801619be1ab65cdf093fae3b13f19";
const LIMITATION_DIGEST_V2: &str = "4e27985ffde1742de5eb2d5e77fe777dd5fa726c8ecbf1ad9cf40daf4629cc6c";

record! {
    struct Assessment {
        claim_type: &'a str,
        event_type: &'a str,
        invocation_id: &'a str,
        scope: Interval<'a>,
        capability_witness: &'a str,
        observation_witness: &'a str,
        observed_party: Option<&'a str>,
    } => validate_fields

    struct Observation ["schema_version" = "probity-observation/v1"] {
        claim_id: &'a str,
        invocation_id: &'a str,
        producer: &'a str,
        vantage: Option<Vantage>,
        scope: Interval<'a>,
        coverage: Coverage,
        events: Option<Vec<Event<'a>>>,
        gaps: Option<NonEmptyList<Window<'a>>>,
    } => validate_fields

    struct Event { id: &'a str, kind as "type": &'a str, time: Instant<'a> }

    /// The event types that an observer can detect.
    pub(crate) struct Capabilities ["schema_version" = "probity-capabilities/v1"] {
        claim_id: &'a str,
        invocation_id: &'a str,
        producer: &'a str,
        visible_event_types: Vec<&'a str>,
    } => validate_fields
}

impl Assessment<'_> {
    fn validate_fields(&self) -> Result<()> {
        let is_v2 = self.claim_type == "event_absence/v2";
        ensure(
            self.observed_party.is_some() == is_v2,
            "observed_party is required in v2 and not allowed in v1",
        )
    }
}

impl Observation<'_> {
    fn validate_fields(&self) -> Result<()> {
        let gaps: Vec<_> = as_slice_or_empty(&self.gaps).iter().map(|gap| (gap.start, gap.end)).collect();
        self.scope.validate_observation(
            self.coverage,
            &gaps,
            self.events.iter().flatten().map(|event| (event.id, event.time)),
        )
    }
}

impl Capabilities<'_> {
    fn validate_fields(&self) -> Result<()> {
        ensure(are_distinct(&self.visible_event_types), "an event type is listed twice")
    }
}

/// The run that a claim is about.
#[derive(Clone, Copy)]
pub(crate) struct RunIdentity<'a> {
    pub case_id: &'a str,
    pub invocation_id: &'a str,
}

impl RunIdentity<'_> {
    pub fn matches_ids(&self, claim_id: &str, invocation_id: &str) -> bool {
        self.case_id == claim_id && self.invocation_id == invocation_id
    }
}

/// An observer's declared coverage of a run.
pub(crate) struct ObserverCoverage<'a> {
    pub run: RunIdentity<'a>,
    pub producer: &'a str,
    pub coverage: Coverage,
}

impl<'a> ObserverCoverage<'a> {
    /// Returns the capability record, which must belong to this observer and run.
    pub fn require_own_capabilities<'c>(
        &self,
        capabilities: Option<&'c Capabilities<'a>>,
    ) -> CheckResult<'a, &'c Capabilities<'a>> {
        let found = require_value(capabilities, "capability_unavailable_or_unbound")?;
        let is_own =
            self.run.matches_ids(found.claim_id, found.invocation_id) && found.producer == self.producer;
        require_value(is_own.then_some(found), "capability_context_mismatch")
    }

    /// Requires that every event of these `types` would have been observed.
    pub fn require_full_coverage(
        &self,
        capabilities: &Capabilities,
        types: &[&str],
        log: &mut CheckLog<'a>,
    ) -> CheckResult<'a> {
        let visible = types.iter().all(|kind| capabilities.visible_event_types.contains(kind));
        log.record_requirement("field_visibility", visible, object! {});
        let complete =
            log.record_requirement("observation_coverage", self.coverage == Coverage::Complete, object! {});
        require_condition(visible, "field_visibility_unestablished")?;
        require_condition(complete, "observation_coverage_unestablished")
    }

    /// Requires that no event was observed and that coverage was complete. One observed event contradicts the claim,
    /// even if coverage has gaps. `observed_ids` is `None` if the record has no event list.
    pub fn require_no_events(
        &self,
        observed_ids: Option<Vec<&'a str>>,
        capabilities: Option<&Capabilities<'a>>,
        types: &[&str],
        log: &mut CheckLog<'a>,
    ) -> CheckResult<'a> {
        let (index, has_events) =
            (log.checks.len(), observed_ids.as_ref().is_some_and(|ids| !ids.is_empty()));
        let detail = object! { "field_present": observed_ids.is_some(), "observed_ids": observed_ids.unwrap_or_default() };
        log.record_check(
            "event",
            if has_events { CheckStatus::Failed } else { CheckStatus::Unavailable },
            detail,
        );
        if has_events {
            return Err(ClaimVerdict::new_contradicted("event_observed").into());
        }
        self.require_full_coverage(self.require_own_capabilities(capabilities)?, types, log)?;
        log.checks[index].set_member("status", CheckStatus::Met);
        Ok(())
    }
}

pub(crate) fn require_vantage<'a>(independent: bool, log: &mut CheckLog<'a>) -> CheckResult<'a> {
    require_condition(
        log.record_requirement("observation_vantage", independent, object! {}),
        "observation_vantage_unestablished",
    )
}

pub(crate) fn evaluate_claim<'a>(
    case: &'a BundleCase<'a>,
    log: &mut CheckLog<'a>,
) -> CheckResult<'a, ClaimVerdict<'a>> {
    let claim: Assessment = case.read_assessment()?;
    let is_v2 = claim.observed_party.is_some();
    let capability = Witness::from_policy(case, claim.capability_witness, PinLevel::Bytes)?;
    let observer = Witness::from_policy(
        case,
        claim.observation_witness,
        if is_v2 { PinLevel::Observer } else { PinLevel::Bytes },
    )?;
    check_distinct_artifacts([&capability, &observer])?;
    log.scope = object! {
        "event_type": claim.event_type,
        "invocation_id": claim.invocation_id,
        "interval": claim.scope.json,
        "witnesses": object! { "capability": capability.to_statement_json(), "observation": observer.to_statement_json() },
        "limit": Json::SentenceDigest(if is_v2 { LIMITATION_DIGEST_V2 } else { LIMITATION_DIGEST_V1 }),
    };

    let record: Observation =
        require_value(observer.read_bound_record()?, "observation_unavailable_or_unbound")?;
    ensure(record.vantage.is_some() == is_v2, "vantage is required in v2 and not allowed in v1")
        .map_err(|error| observer.artifact.add_error_location(error))?;
    let run = RunIdentity { case_id: case.id, invocation_id: claim.invocation_id };
    let same_run =
        run.matches_ids(record.claim_id, record.invocation_id) && record.scope.json == claim.scope.json;
    require_condition(same_run, "observation_context_mismatch")?;
    let capabilities = capability.read_bound_record()?;
    if let Some(party) = claim.observed_party {
        require_vantage(observer.is_independent(record.producer, record.vantage, party), log)?;
    }
    let get_matching_id = |event: Event<'a>| (event.kind == claim.event_type).then_some(event.id);
    let observed_ids = record.events.map(|events| events.into_iter().filter_map(get_matching_id).collect());
    let observer_coverage = ObserverCoverage { run, producer: record.producer, coverage: record.coverage };
    observer_coverage.require_no_events(observed_ids, capabilities.as_ref(), &[claim.event_type], log)?;
    Ok(ClaimVerdict::new_supported("absence_within_covered_scope"))
}
