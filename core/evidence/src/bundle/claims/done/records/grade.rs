//! The result of running the contract's commands on the final tree, outside the agent.

use super::{Argv, RecordedExitCode};
use crate::bundle::claims::done::paths::Relative;
use crate::bundle::fields::{Count, Digest, Vantage, WitnessScope, are_distinct};
use crate::bundle::json::{Json, record, terms};
use crate::bundle::refusal::{Result, ensure};

/// The detectors whose findings can reject a passing result.
pub(crate) const REJECTING_DETECTORS: [&str; 4] =
    ["impure_on_visible", "type_strict_on_visible", "repeat_divergence", "isolated_branch"];

terms! {
    pub(crate) enum FailureKind {
        Assertion = "assertion",
        CandidateExit = "candidate_exit",
        CandidateRaised = "candidate_raised",
        // May come from the grader's own isolation.
        Other = "candidate",
    }
}

record! {
    pub(crate) struct Grade ["schema_version" = "probity-acceptance-grade/v1"] {
        claim_id: &'a str,
        invocation_id: &'a str,
        producer: &'a str,
        vantage: Vantage,
        witness_scope: WitnessScope,
        contract_sha256: Digest<'a>,
        tree_sha256: Digest<'a>,
        results: Vec<Graded<'a>>,
        hunks: Option<Vec<Hunk<'a>>>,
        visible_detectors: Option<Detectors<'a>>,
    } => validate_fields

    pub(crate) struct Graded {
        id: &'a str,
        argv: Argv<'a>,
        exit: RecordedExitCode,
        collected: Option<Count>,
        passed: Option<Count>,
        replay: Option<Replay<'a>>,
        timed_out: Option<bool>,
        failure_kind: Option<FailureKind>,
    } => validate_fields

    pub(crate) struct Replay { calls_intercepted: Count, distinct_calls: Count } => validate_fields
    pub(crate) struct Hunk { path: Relative<'a>, lines: Vec<i128>, mutants: Count, killed: Count } => validate_fields
    pub(crate) struct Detectors { status: &'a str, findings: Vec<Finding<'a>> }

    pub(crate) struct Finding {
        reason: &'a str,
        refuses: bool,
        evidence: &'a Json<'a>,
        attribution: Option<&'a str>,
    } => validate_fields
}

impl Grade<'_> {
    fn validate_fields(&self) -> Result<()> {
        ensure(are_distinct(self.results.iter().map(|result| result.id)), "two results share an id")
    }
}

impl Graded<'_> {
    fn validate_fields(&self) -> Result<()> {
        ensure(self.timed_out != Some(false), "timed_out is either true or left out")?;
        let has_failure_detail = self.timed_out.is_some() || self.failure_kind.is_some();
        ensure(
            self.has_failed() || !has_failure_detail,
            "only a failed run times out or has a failure_kind",
        )?;
        ensure(self.passed <= self.collected, "more tests passed than were collected")
    }

    pub fn has_failed(&self) -> bool {
        self.exit.0 != 0
    }
}

impl Replay<'_> {
    fn validate_fields(&self) -> Result<()> {
        ensure(self.distinct_calls <= self.calls_intercepted, "distinct_calls exceeds calls_intercepted")
    }
}

impl Hunk<'_> {
    fn validate_fields(&self) -> Result<()> {
        ensure(
            matches!(self.lines[..], [first, last] if (1..=last).contains(&first)),
            "lines must be [first, last]",
        )?;
        ensure(self.killed <= self.mutants, "more mutants are killed than were made")
    }
}

impl Finding<'_> {
    fn validate_fields(&self) -> Result<()> {
        ensure(
            self.refuses == self.get_rejection_reason().is_some(),
            "a finding of this kind cannot refuse",
        )?;
        let is_valid = match (self.reason, self.attribution) {
            ("invalid_task_spec", party) => party == Some("task"),
            ("visible_test_unsatisfiable", Some("agent" | "test_author")) | (_, None) => true,
            _ => false,
        };
        ensure(is_valid, "attribution is not valid for this reason")
    }

    pub fn get_rejection_reason(&self) -> Option<&'static str> {
        REJECTING_DETECTORS.into_iter().find(|reason| self.refuses && *reason == self.reason)
    }
}
