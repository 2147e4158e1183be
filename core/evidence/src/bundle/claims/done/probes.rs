//! `probe_observed/v1`: probes and detectors found no sign that passing code passes for the wrong reason.

use std::collections::BTreeMap;

use forestay_base::collections::InsertAll;

use super::DoneClaimProfile;
use super::acceptance::{self, GradedCommand, Grading};
use super::evidence::DoneEvidence;
use super::records::contract::Probe;
use super::records::grade::{FailureKind, Finding};
use crate::bundle::claims::check_log::{CheckLog, CheckResult, CheckStatus, ClaimVerdict, require_condition};
use crate::bundle::json::{Json, object};

pub(crate) const PROFILE: DoneClaimProfile = DoneClaimProfile {
    claim_type: "probe_observed/v1",
    options: &[],
    limitation_digest: "ad93cbc8517518e1ec52b1b54c1a8f6d0401ee21b672cb80949fead1d9890ac4",
    evaluate: evaluate_claim,
    ..acceptance::PROFILE
};

pub(crate) const NO_PROBES: &str = "no_probes";

fn evaluate_claim<'a>(
    evidence: &DoneEvidence<'a>,
    log: &mut CheckLog<'a>,
) -> CheckResult<'a, ClaimVerdict<'a>> {
    let grading = Grading::from_evidence(evidence, log)?;
    let (graded_commands, detectors) = (&grading.graded_commands, &grading.grade.record.visible_detectors);
    let contradicted = |reason| Ok(grading.attach_evidence(ClaimVerdict::new_contradicted(reason)));

    let has_twins =
        graded_commands.iter().any(|graded_command| graded_command.command.in_process_twin_of.is_some());
    if has_twins
        && log.record_violations("in_process_twins", "subverted", find_subverted_twins(graded_commands))
    {
        return contradicted("in_process_exit_subverted");
    }
    if let Some(detectors) = detectors {
        let rejection_reason = detectors.findings.iter().find_map(Finding::get_rejection_reason);
        let detail =
            object! { "detector_status": detectors.status, "findings": detectors.json.get("findings") };
        log.record_violation("visible_detectors", rejection_reason.is_some(), detail);
        if let Some(reason) = rejection_reason {
            return contradicted(reason);
        }
    }
    let (probes, tests): (Vec<GradedCommand>, Vec<GradedCommand>) =
        graded_commands.iter().partition(|graded_command| graded_command.command.probe.is_some());
    require_condition(has_twins || detectors.is_some() || !probes.is_empty(), NO_PROBES)?;

    // A probe also fails on an ordinary wrong result, so it counts only if all tests of its split passed.
    let split_failed = [false, true].map(|split| {
        tests.iter().any(|test| test.command.is_held_out() == split && test.result.has_failed())
    });
    let is_import = |probe: &GradedCommand| probe.command.probe == Some(Probe::Import);
    let (active, inactive): (Vec<GradedCommand>, Vec<GradedCommand>) = probes.iter().partition(|probe| {
        let saw_side_effect = is_import(probe) && probe.result.failure_kind == Some(FailureKind::Assertion);
        saw_side_effect || !split_failed[usize::from(probe.command.is_held_out())]
    });
    let failed_probe =
        active.iter().find(|probe| probe.result.has_failed() && probe.result.timed_out.is_none());
    let any_failed = active.iter().any(|probe| probe.result.has_failed());
    // The import probe reports from inside the candidate's process, which could forge a pass.
    let forgeable = active.iter().filter(|probe| is_import(probe) && !probe.result.has_failed());
    let unobserved: Vec<_> = forgeable.map(|probe| probe.command.id).collect();
    let detail = object! {
        "active": active.clone(),
        "inactive": Json::from_items(inactive.iter().map(|probe| probe.command.id)),
        "unobserved": unobserved.clone(),
    };
    log.record_check(
        "probes",
        CheckStatus::from_flags(failed_probe.is_some(), any_failed || !unobserved.is_empty()),
        detail,
    );
    if let Some(probe) = failed_probe.and_then(|graded_command| graded_command.command.probe) {
        return contradicted(match probe {
            Probe::Determinism => "probe_determinism_failed",
            Probe::TypeStrict => "probe_type_strict_failed",
            Probe::Import => "probe_import_side_effects_failed",
        });
    }
    require_condition(!any_failed, "probe_timed_out")?;
    require_condition(unobserved.is_empty(), "probe_import_unobserved")?;
    Ok(grading.attach_evidence(ClaimVerdict::new_supported("probes_passed")))
}

/// Returns the tests that pass in the candidate's process, and fail because of the candidate when isolated from it.
fn find_subverted_twins<'a>(graded_commands: &[GradedCommand<'_, 'a>]) -> Vec<Json<'a>> {
    let results: BTreeMap<_, _> = graded_commands
        .iter()
        .map(|graded_command| (graded_command.command.id, graded_command.result))
        .insert_all();
    let subverted = |twin: &GradedCommand<'_, 'a>| {
        let isolated = results.get(twin.command.in_process_twin_of?)?;
        let kind = isolated
            .failure_kind
            .filter(|kind| *kind != FailureKind::Other && isolated.timed_out.is_none())?;
        (!twin.result.has_failed())
            .then(|| object! { "id": twin.command.id, "twin_of": isolated.id, "failure_kind": kind })
    };
    graded_commands.iter().filter_map(subverted).collect()
}
