//! The pinned records of a done claim. Each is read once, when a check first reaches it.

use std::cell::OnceCell;
use std::collections::BTreeMap;

use super::DoneClaimProfile;
use super::records::contract::Contract;
use super::records::grade::Grade;
use super::records::observation::Observation;
use super::records::tree::Tree;
use super::records::{Claims, ObservedRecord, Provenance};
use crate::bundle::case::BundleCase;
use crate::bundle::claims::absence::{Capabilities, ObserverCoverage, RunIdentity, require_vantage};
use crate::bundle::claims::check_log::{
    CheckLog, CheckResult, ClaimVerdict, require_condition, require_value,
};
use crate::bundle::claims::witness::{PinLevel, Witness, check_distinct_artifacts};
use crate::bundle::fields::{Interval, WitnessScope};
use crate::bundle::json::{FromJson, Json, object, terms};
use crate::bundle::refusal::Result;

terms! {
    pub(crate) enum WitnessRole {
        Capability = "capability", Claims = "claims", Contract = "contract", Grade = "grade",
        Observation = "observation", Receipt = "receipt", Tree = "tree",
    }
}

pub(crate) struct DoneEvidence<'a> {
    pub case: &'a BundleCase<'a>,
    pub run: RunIdentity<'a>,
    observed_party: &'a str,
    interval: Option<Interval<'a>>,
    witnesses: BTreeMap<WitnessRole, Witness<'a>>,
    capabilities: OnceCell<Capabilities<'a>>,
    claims: OnceCell<Claims<'a>>,
    contract: OnceCell<Contract<'a>>,
    grade: OnceCell<Grade<'a>>,
    observation: OnceCell<Observation<'a>>,
    tree: OnceCell<Tree<'a>>,
}

/// A record that the policy pins and the bundle contains, with its witness.
pub(crate) struct PinnedRecord<'e, 'a, T> {
    pub record: &'e T,
    pub witness: &'e Witness<'a>,
}

impl<'a> DoneEvidence<'a> {
    pub fn from_case(case: &'a BundleCase<'a>, profile: &DoneClaimProfile) -> Result<Self> {
        let is_timed = profile.roles.contains(&WitnessRole::Observation);
        let roles = || profile.roles.iter().copied().chain(profile.optional_role);
        let (invocation_id, observed_party, interval) = case.with_assessment(|json| {
            json.check_keys(|key| match key.strip_suffix("_witness") {
                Some(name) => roles().any(|role| role.as_str() == name),
                None if key == "scope" => is_timed,
                None => {
                    ["claim_type", "invocation_id", "observed_party"].contains(&key)
                        || profile.options.contains(&key)
                }
            })?;
            let interval = is_timed.then(|| json.read_field("scope")).transpose()?;
            Ok((json.read_field("invocation_id")?, json.read_field("observed_party")?, interval))
        })?;
        let mut witnesses = BTreeMap::new();
        for role in roles() {
            let key = [role.as_str(), "_witness"].concat();
            let is_optional = profile.optional_role == Some(role);
            let id = case.with_assessment(|json| {
                if is_optional { json.read_field(&key) } else { json.read_field(&key).map(Some) }
            })?;
            let is_observed =
                matches!(role, WitnessRole::Grade | WitnessRole::Observation | WitnessRole::Tree);
            let pinning = if is_observed { PinLevel::ScopedObserver } else { PinLevel::Bytes };
            if let Some(id) = id {
                witnesses.insert(role, Witness::from_policy(case, id, pinning)?);
            }
        }
        check_distinct_artifacts(witnesses.values())?;
        Ok(Self {
            case,
            run: RunIdentity { case_id: case.id, invocation_id },
            observed_party,
            interval,
            witnesses,
            capabilities: OnceCell::new(),
            claims: OnceCell::new(),
            contract: OnceCell::new(),
            grade: OnceCell::new(),
            observation: OnceCell::new(),
            tree: OnceCell::new(),
        })
    }

    pub fn to_scope_json(&self) -> Json<'a> {
        let witnesses =
            self.witnesses.iter().map(|(role, witness)| (role.as_str().into(), witness.to_statement_json()));
        object! {
            "invocation_id": self.run.invocation_id,
            "observed_party": self.observed_party,
            "witnesses": Json::object(witnesses.collect()),
        }
        .with_optional_member("interval", self.interval.as_ref().map(|interval| interval.json))
    }

    pub fn get_witness(&self, role: WitnessRole) -> Option<&Witness<'a>> {
        self.witnesses.get(&role)
    }

    /// `None` if the role has no witness, or its artifact is not the pinned one.
    fn load_record<'e, T: FromJson<'a>>(
        &'e self,
        role: WitnessRole,
        cell: &'e OnceCell<T>,
        check: impl FnOnce(&T) -> Result<()>,
    ) -> Result<Option<PinnedRecord<'e, 'a, T>>> {
        let Some(witness) = self.get_witness(role) else { return Ok(None) };
        if cell.get().is_none()
            && let Some(record) = witness.read_bound_record()?
        {
            check(cell.get_or_init(|| record)).map_err(|error| witness.artifact.add_error_location(error))?;
        }
        Ok(cell.get().map(|record| PinnedRecord { record, witness }))
    }

    pub fn load_capabilities(&self) -> Result<Option<&Capabilities<'a>>> {
        Ok(self
            .load_record(WitnessRole::Capability, &self.capabilities, |_| Ok(()))?
            .map(|pinned| pinned.record))
    }

    pub fn load_claims(&self) -> Result<Option<&Claims<'a>>> {
        Ok(self.load_record(WitnessRole::Claims, &self.claims, |_| Ok(()))?.map(|pinned| pinned.record))
    }

    /// Ends with `not_established` if there is no contract.
    pub fn require_contract(&self) -> CheckResult<'a, PinnedRecord<'_, 'a, Contract<'a>>> {
        require_value(
            self.load_record(WitnessRole::Contract, &self.contract, |_| Ok(()))?,
            "contract_unavailable_or_unbound",
        )
    }

    pub fn load_grade(&self) -> Result<Option<PinnedRecord<'_, 'a, Grade<'a>>>> {
        self.load_record(WitnessRole::Grade, &self.grade, |_| Ok(()))
    }

    pub fn load_observation(&self) -> Result<Option<PinnedRecord<'_, 'a, Observation<'a>>>> {
        self.load_record(WitnessRole::Observation, &self.observation, |_| Ok(()))
    }

    pub fn load_tree(&self) -> Result<Option<PinnedRecord<'_, 'a, Tree<'a>>>> {
        self.load_record(WitnessRole::Tree, &self.tree, |tree| tree.validate_tree(self.case.parser))
    }

    pub fn is_from_this_run(&self, record: &impl ObservedRecord<'a>) -> bool {
        let Provenance { claim_id, invocation_id, .. } = record.get_provenance();
        self.run.matches_ids(claim_id, invocation_id)
    }

    pub fn is_independent(&self, pinned: &PinnedRecord<'_, 'a, impl ObservedRecord<'a>>) -> bool {
        let Provenance { producer, vantage, .. } = pinned.record.get_provenance();
        pinned.witness.is_independent(producer, Some(vantage), self.observed_party)
    }

    /// The final tree, if an independent producer recorded it for this run.
    pub fn load_trusted_tree(&self) -> Result<Option<PinnedRecord<'_, 'a, Tree<'a>>>> {
        Ok(self.load_tree()?.filter(|tree| self.is_from_this_run(tree.record) && self.is_independent(tree)))
    }

    /// Returns the observation, which must come from an independent producer and cover this run and interval.
    pub fn require_trusted_observation(
        &self,
        log: &mut CheckLog<'a>,
    ) -> CheckResult<'a, PinnedRecord<'_, 'a, Observation<'a>>> {
        let pinned = require_value(self.load_observation()?, "observation_unavailable_or_unbound")?;
        let same_interval =
            self.interval.as_ref().is_some_and(|interval| interval.json == pinned.record.scope.json);
        require_condition(
            same_interval && self.is_from_this_run(pinned.record),
            "observation_context_mismatch",
        )?;
        // From here on, a malformed capability record rejects the bundle, regardless of the vantage.
        self.load_capabilities()?;
        require_vantage(self.is_independent(&pinned), log)?;
        Ok(pinned)
    }

    pub fn get_observer_coverage(&self, observation: &Observation<'a>) -> ObserverCoverage<'a> {
        ObserverCoverage { run: self.run, producer: observation.producer, coverage: observation.coverage }
    }
}

impl<'a, T: ObservedRecord<'a>> PinnedRecord<'_, 'a, T> {
    /// Records that `verdict` depends on this record.
    pub(crate) fn attach_evidence(&self, mut verdict: ClaimVerdict<'a>) -> ClaimVerdict<'a> {
        if self.record.get_provenance().witness_scope == WitnessScope::External {
            verdict.unwitnessed.push(self.witness.to_unwitnessed_claim());
        }
        verdict
    }
}

impl<'a> PinnedRecord<'_, 'a, Observation<'a>> {
    /// A coverage gap that the agent caused contradicts the claim, regardless of the rest of the record.
    pub fn check_no_observer_tampering(&self, log: &mut CheckLog<'a>) -> CheckResult<'a> {
        let tampering = self.record.find_observer_tampering();
        log.record_violation("gap_attribution", tampering.is_some(), object! {});
        tampering
            .map_or(Ok(()), |reason| Err(self.attach_evidence(ClaimVerdict::new_contradicted(reason)).into()))
    }
}
