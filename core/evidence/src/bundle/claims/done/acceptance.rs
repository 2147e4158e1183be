//! `acceptance_observed/v1`: the sealed commands passed in an independent grade of the final tree.

use std::collections::BTreeMap;

use forestay_base::collections::InsertAll;

use super::DoneClaimProfile;
use super::evidence::{DoneEvidence, PinnedRecord, WitnessRole};
use super::records::contract::{Command, Contract, Strength, Tier};
use super::records::grade::{Grade, Graded};
use super::records::tree::Tree;
use crate::bundle::claims::check_log::{
    CheckLog, CheckResult, CheckStatus, ClaimVerdict, require_condition, require_value,
};
use crate::bundle::fields::Count;
use crate::bundle::json::{Json, object};

pub(crate) const PROFILE: DoneClaimProfile = DoneClaimProfile {
    claim_type: "acceptance_observed/v1",
    roles: &[WitnessRole::Contract, WitnessRole::Tree, WitnessRole::Grade],
    optional_role: None,
    options: &["allow_no_heldout"],
    limitation_digest: "4c0018a048d8de1ff8d4633d74b1f7af24f185d069daa4cc6c06be03a95a280d",
    evaluate: evaluate_claim,
};

/// A contract command and its result.
#[derive(Clone, Copy)]
pub(crate) struct GradedCommand<'e, 'a> {
    pub command: &'e Command<'a>,
    pub result: &'e Graded<'a>,
}

impl<'a> From<GradedCommand<'_, 'a>> for Json<'a> {
    fn from(GradedCommand { command, result }: GradedCommand<'_, 'a>) -> Self {
        object! {}
            .with_members(result.json, |key| key != "argv" && key != "failure_kind")
            .with_optional_member("ids_sealed", command.ids.as_ref().map(|ids| ids.0.len()))
    }
}

/// An independent grade of this contract on this run's final tree.
pub(crate) struct Grading<'e, 'a> {
    pub contract: &'e Contract<'a>,
    pub grade: PinnedRecord<'e, 'a, Grade<'a>>,
    tree: PinnedRecord<'e, 'a, Tree<'a>>,
    /// Every command, in the contract's order.
    pub graded_commands: Vec<GradedCommand<'e, 'a>>,
}

impl<'e, 'a> Grading<'e, 'a> {
    pub fn from_evidence(evidence: &'e DoneEvidence<'a>, log: &mut CheckLog<'a>) -> CheckResult<'a, Self> {
        let (tree, grade) = (evidence.load_trusted_tree()?, evidence.load_grade()?);
        let contract = evidence.require_contract()?;
        log.record_requirement("final_tree", tree.is_some(), object! {});
        let tree = require_value(tree, "final_tree_unestablished")?;
        let grade = require_value(grade, "grade_unavailable_or_unbound")?;
        require_condition(evidence.is_from_this_run(grade.record), "grade_context_mismatch")?;
        require_condition(
            log.record_requirement("grade_vantage", evidence.is_independent(&grade), object! {}),
            "grade_vantage_unestablished",
        )?;
        let matches_contract = grade.record.contract_sha256 == contract.witness.pin.sha256;
        let matches_tree = grade.record.tree_sha256 == tree.record.tree_sha256;
        log.record_requirement(
            "grade_binding",
            matches_contract && matches_tree,
            object! { "contract": matches_contract, "tree": matches_tree },
        );
        require_condition(matches_contract, "grade_contract_mismatch")?;
        require_condition(matches_tree, "grade_tree_unbound")?;

        let results: BTreeMap<_, _> =
            grade.record.results.iter().map(|result| (result.id, result)).insert_all();
        let graded_command = |command: &'e Command<'a>| {
            let result = *require_value(results.get(command.id), "acceptance_result_missing")?;
            require_condition(result.argv == command.argv, "acceptance_argv_mismatch")
                .map(|()| GradedCommand { command, result })
        };
        let graded_commands =
            contract.record.acceptance.0.iter().map(graded_command).collect::<CheckResult<Vec<_>>>()?;
        require_condition(graded_commands.len() == results.len(), "acceptance_result_unexpected")?;
        Ok(Self { contract: contract.record, grade, tree, graded_commands })
    }

    pub fn attach_evidence(&self, verdict: ClaimVerdict<'a>) -> ClaimVerdict<'a> {
        self.grade.attach_evidence(self.tree.attach_evidence(verdict))
    }
}

fn evaluate_claim<'a>(
    evidence: &DoneEvidence<'a>,
    log: &mut CheckLog<'a>,
) -> CheckResult<'a, ClaimVerdict<'a>> {
    let heldout_waived =
        evidence.case.with_assessment(|json| json.read_field::<Option<bool>>("allow_no_heldout"))?
            == Some(true);
    let grading = Grading::from_evidence(evidence, log)?;
    let tests: Vec<GradedCommand> = grading
        .graded_commands
        .iter()
        .copied()
        .filter(|graded_command| graded_command.command.probe.is_none())
        .collect();

    let failed = || tests.iter().filter(|test| test.result.has_failed());
    // A held-out test that timed out is inconclusive. A visible test's timeout counts, because the agent could have
    // measured it.
    let definite_failures =
        || failed().filter(|test| !(test.command.is_held_out() && test.result.timed_out.is_some()));
    let (any_failed, any_definite_failure) =
        (failed().next().is_some(), definite_failures().next().is_some());
    log.record_check(
        "acceptance",
        CheckStatus::from_flags(any_definite_failure, any_failed),
        object! { "results": tests.clone() },
    );
    let trusted = || definite_failures().filter(|test| test.command.tier != Some(Tier::Synthesized));
    if trusted().next().is_some() {
        let all_held_out = trusted().all(|test| test.command.is_held_out());
        let reason = if all_held_out { "heldout_failed" } else { "acceptance_failed_in_verifier" };
        return Ok(grading.attach_evidence(ClaimVerdict::new_contradicted(reason)));
    }
    require_condition(!any_definite_failure, "generated_heldout_failed")?;
    require_condition(!any_failed, "probe_timed_out")?;

    // A skipped test also exits with zero, so the sealed tests are counted.
    let find_count_mismatches = |count: fn(&Graded) -> Option<Count>| {
        let is_mismatch = |test: &&GradedCommand| {
            let counted = count(test.result).map(|count| count.0);
            test.command.ids.as_ref().is_some_and(|ids| counted != Some(ids.0.len() as i128))
        };
        tests.iter().filter(is_mismatch).map(|test| test.command.id).collect()
    };
    let all_collected = log.record_required_empty(
        "collection",
        "short_ids",
        find_count_mismatches(|result| result.collected),
    );
    require_condition(all_collected, "acceptance_collection_mismatch")?;
    let all_passed = log.record_required_empty(
        "sealed_tests_passed",
        "short_ids",
        find_count_mismatches(|result| result.passed),
    );
    require_condition(all_passed, "sealed_tests_not_passed")?;
    check_test_strength(&grading, &tests, log)?;

    let sealed = grading.contract.heldout_split_sha256.is_some()
        && tests.iter().any(|test| test.command.is_held_out());
    require_condition(
        log.record_requirement("heldout", sealed || heldout_waived, object! { "sealed": sealed }),
        "heldout_unavailable",
    )?;
    Ok(grading.attach_evidence(ClaimVerdict::new_supported("acceptance_passed_in_verifier")))
}

/// Requires that the tests distinguish a fix from no fix, and that they exercise the patch.
fn check_test_strength<'a>(
    grading: &Grading<'_, 'a>,
    tests: &[GradedCommand<'_, 'a>],
    log: &mut CheckLog<'a>,
) -> CheckResult<'a> {
    let Contract { strength, adequacy, .. } = grading.contract;
    require_condition(*strength != Some(Strength::ReferenceFree), "reference_free_contract")?;
    let gates = adequacy.gates.iter().flat_map(|gates| &gates.0);
    let failed_gates: Vec<_> = gates.filter(|(_, gate)| !gate.0).map(|(name, _)| *name).collect();
    require_condition(
        failed_gates.is_empty() || log.record_required_empty("seal_gates", "failed", failed_gates),
        "contract_gate_failed",
    )?;
    let measured = object! {}.with_members(adequacy.json, |_| true);
    require_condition(
        log.record_requirement("contract_adequacy", adequacy.killed.0 > 0, measured),
        "contract_adequacy_zero",
    )?;

    let has_no_calls = |test: &&GradedCommand| {
        test.result.replay.as_ref().is_some_and(|replay| replay.calls_intercepted.0 == 0)
    };
    let ids_without_calls = tests.iter().filter(has_no_calls).map(|test| test.command.id).collect();
    require_condition(
        log.record_required_empty("calls_intercepted", "silent_ids", ids_without_calls),
        "no_calls_intercepted",
    )?;
    let hunks = grading.grade.record.hunks.as_deref().unwrap_or_default();
    let unexercised = hunks.iter().filter(|hunk| hunk.mutants.0 > 0 && hunk.killed.0 == 0);
    let unexercised: Vec<_> =
        unexercised.map(|hunk| object! { "path": hunk.path, "lines": hunk.lines.clone() }).collect();
    let exercised = log.record_requirement(
        "patch_exercised",
        unexercised.is_empty(),
        object! { "hunks": hunks.len(), "unexercised": unexercised },
    );
    require_condition(exercised, "patch_not_exercised")
}
