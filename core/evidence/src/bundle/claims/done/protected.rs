//! `protected_paths/v1`: the agent did not modify the contract's protected paths, according to the observed events and
//! the final tree.

use std::collections::BTreeMap;

use forestay_base::collections::InsertAll;

use super::DoneClaimProfile;
use super::evidence::{DoneEvidence, PinnedRecord, WitnessRole};
use super::paths::{find_entries_under, list_ancestors};
use super::records::contract::{EntryKind, Protected};
use super::records::observation::{MUTATIONS, Observation};
use super::records::tree::{Tree, TreeEntry, TreeHasher};
use super::surface::{ExecutionSurface, can_affect_grader};
use crate::bundle::case::BundleCase;
use crate::bundle::claims::check_log::{
    CheckLog, CheckResult, CheckStatus, ClaimVerdict, EarlyExit, require_value,
};
use crate::bundle::fields::Digest;
use crate::bundle::json::{Json, object};
use crate::bundle::refusal::{BundleError, RefusalCode, Result, quote_value};

pub(crate) const PROFILE: DoneClaimProfile = DoneClaimProfile {
    claim_type: "protected_paths/v1",
    roles: &[WitnessRole::Contract, WitnessRole::Capability, WitnessRole::Observation, WitnessRole::Tree],
    optional_role: None,
    options: &[],
    limitation_digest: "20fcea3be9f40ff80fdb555f88ec2dfc03f18e0b1c095807667eeb28224588b6",
    evaluate: evaluate_claim,
};

fn evaluate_claim<'a>(
    evidence: &DoneEvidence<'a>,
    log: &mut CheckLog<'a>,
) -> CheckResult<'a, ClaimVerdict<'a>> {
    let (case, contract) = (evidence.case, evidence.require_contract()?.record);
    let protected = &contract.protected_paths;
    log.scope.set_member("protected_paths", Json::from_items(protected.iter().map(|entry| entry.path)));
    let tree = evidence.load_trusted_tree()?;
    let workspace = evidence.load_observation()?.map(|found| found.record.workspace_root.0);
    let surface = workspace
        .map(|workspace| ExecutionSurface::from_contract(contract, workspace, case))
        .transpose()?
        .flatten();

    // If the events are inconclusive, the tree or the external mutations may still contradict the claim.
    let observation = defer_verdict(evidence.require_trusted_observation(log))?;
    let mut absence_result = Ok(());
    if let Ok(observation) = &observation {
        let mutation_ids = find_protected_mutations(protected, observation.record, case)?;
        let (has_mutations, coverage) =
            (!mutation_ids.is_empty(), evidence.get_observer_coverage(observation.record));
        absence_result = defer_verdict(coverage.require_no_events(
            Some(mutation_ids),
            evidence.load_capabilities()?,
            MUTATIONS,
            log,
        ))?;
        if has_mutations {
            return Ok(observation.attach_evidence(ClaimVerdict::new_contradicted("protected_path_mutated")));
        }
    }
    match &tree {
        None => log.record_check("final_tree", CheckStatus::Unavailable, object! {}),
        Some(tree) => {
            if log.record_violations(
                "final_tree",
                "changed_paths",
                find_changed_paths(protected, tree.record, case)?,
            ) {
                return Ok(
                    tree.attach_evidence(ClaimVerdict::new_contradicted("protected_path_digest_changed"))
                );
            }
        }
    }
    let observation = observation?;
    check_external_mutations(&observation, surface, case, log)?;
    observation.check_no_observer_tampering(log)?;
    absence_result?;
    let tree = require_value(tree, "final_tree_unestablished")?;
    Ok(tree.attach_evidence(
        observation.attach_evidence(ClaimVerdict::new_supported("protected_paths_untouched")),
    ))
}

/// Returns an early verdict as a value, and propagates an error.
fn defer_verdict<'a, T>(step: CheckResult<'a, T>) -> Result<Result<T, ClaimVerdict<'a>>> {
    match step {
        Ok(value) => Ok(Ok(value)),
        Err(EarlyExit::Decided(verdict)) => Ok(Err(verdict)),
        Err(EarlyExit::Failed(error)) => Err(error),
    }
}

/// Returns the ids of events that changed a protected path or an ancestor of one: moving an ancestor changes what the
/// path refers to.
fn find_protected_mutations<'a>(
    protected: &[Protected],
    observation: &Observation<'a>,
    case: &BundleCase,
) -> Result<Vec<&'a str>> {
    let by_path: BTreeMap<_, _> = protected.iter().map(|entry| (entry.path.0, entry)).insert_all();
    let mut ids = Vec::new();
    for (event, change) in observation.list_mutations() {
        let mut affects = false;
        for path in change.list_paths() {
            affects |= find_entries_under(&by_path, path).next().is_some();
            for entry in list_ancestors(path).filter_map(|directory| by_path.get(directory)) {
                case.charge_comparisons(entry.estimate_comparisons(path))?;
                affects |= entry.covers_path(path);
            }
        }
        ids.extend(affects.then_some(event.id));
    }
    Ok(ids)
}

fn find_changed_paths<'a>(
    protected: &[Protected<'a>],
    tree: &Tree,
    case: &BundleCase,
) -> Result<Vec<&'a str>> {
    let (entries, mut paths) = (tree.collect_entries(), Vec::new());
    for sealed in protected {
        if !is_intact(sealed, &entries, case)? {
            paths.push(sealed.path.0);
        }
    }
    Ok(paths)
}

/// A digest covers only regular files, so a symlink or special file at or below the path, or among its ancestors, is a
/// change.
fn is_intact(sealed: &Protected, entries: &BTreeMap<&str, TreeEntry>, case: &BundleCase) -> Result<bool> {
    let is_file = |entry: &TreeEntry| matches!(entry, TreeEntry::File(_));
    if !list_ancestors(sealed.path.0).filter_map(|path| entries.get(path)).all(is_file) {
        return Ok(false);
    }
    let mut hasher = TreeHasher::default();
    for (path, entry) in find_entries_under(entries, sealed.path.0) {
        case.charge_comparisons(sealed.estimate_comparisons(path) + path.len() / 4)?;
        match entry {
            _ if !sealed.covers_path(path) => {}
            TreeEntry::File(digest) => hasher.add_entry("", digest.0, path),
            _ => return Ok(false),
        }
    }
    match (sealed.kind, entries.get(sealed.path.0)) {
        (EntryKind::Directory, None) => Ok(hasher.has_digest(sealed.sha256)),
        (EntryKind::File, Some(TreeEntry::File(current_digest))) if *current_digest == sealed.sha256 => {
            Ok(true)
        }
        (EntryKind::File, Some(TreeEntry::File(current_digest))) => {
            reject_if_ast_comparison_needed(sealed, *current_digest, case).map(|()| false)
        }
        _ => Ok(false),
    }
}

/// If the bundle contains both sources, the format allows a change that preserves the Python syntax tree.
fn reject_if_ast_comparison_needed(
    sealed: &Protected,
    current_digest: Digest,
    case: &BundleCase,
) -> Result<()> {
    let has_source = |digest: Digest| {
        case.artifacts
            .get(format!("source:{}", digest.0).as_str())
            .is_some_and(|source| source.sha256.0 == digest.0)
    };
    if sealed.equivalence.is_some() && has_source(sealed.sha256) && has_source(current_digest) {
        let message =
            format!("Forestay cannot compare the Python syntax trees of {}", quote_value(sealed.path.0));
        return Err(BundleError::new(RefusalCode::NeedsPythonParser, message));
    }
    Ok(())
}

fn check_external_mutations<'a>(
    observation: &PinnedRecord<'_, 'a, Observation<'a>>,
    surface: Option<ExecutionSurface>,
    case: &BundleCase,
    log: &mut CheckLog<'a>,
) -> CheckResult<'a> {
    let Observation { outside, workspace_root, .. } = observation.record;
    let contradicted =
        |reason| Err(observation.attach_evidence(ClaimVerdict::new_contradicted(reason)).into());
    let grader_changes = outside.iter().filter(|change| can_affect_grader(change, workspace_root.0));
    if log.record_violations(
        "external_effects",
        "grader_path_ids",
        grader_changes.map(|change| change.id).collect(),
    ) {
        return contradicted("external_effect_on_grader_path");
    }
    let Some(surface) = surface else { return Ok(()) };
    let mut surface_ids = Vec::new();
    for change in outside {
        surface_ids.extend(surface.is_touched_by(change, case)?.then_some(change.id));
    }
    if log.record_violations("execution_surface", "surface_ids", surface_ids) {
        return contradicted("external_effect_on_execution_surface");
    }
    Ok(())
}
