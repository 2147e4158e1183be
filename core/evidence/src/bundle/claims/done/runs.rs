//! Matches a claimed run of a command to the runs that the observer saw.

use std::collections::BTreeSet;

use forestay_base::collections::InsertAll;

use super::evidence::{DoneEvidence, WitnessRole};
use super::invocation::NormalizedCommand;
use super::paths::{is_under, join_path};
use super::records::contract::{Command, Contract};
use super::records::observation::{ExecEvent, FileMutation, Mutation, Observation, ObservedEvent};
use super::records::{Argv, RecordedExitCode};
use super::shadow::{AgentWrites, PathTimeline};
use super::surface::ExecutionSurface;
use crate::bundle::case::{BYTES_PER_COMPARISON, BundleCase};
use crate::bundle::fields::Count;
use crate::bundle::json::{Json, object, terms};
use crate::bundle::refusal::Result;

/// The budget cost of listing a run in a result. Without it, claims times runs could exceed the memory limit.
const RESULT_ENTRY_COST: usize = 256;

terms! {
    /// Ordered by severity, highest first.
    pub(crate) enum RunMatchStatus {
        ShadowedByAgent = "shadowed_by_agent",
        ExitMismatch = "exit_mismatch",
        Unmatched = "unmatched",
        Stale = "precedes_last_edit",
        MaybeShadowed = "shadowed",
        ExitUnobserved = "exit_unobserved",
        Matched = "matched",
    }
}

pub(crate) struct RunMatch<'a> {
    pub status: RunMatchStatus,
    pub json: Json<'a>,
}

struct ObservedRun<'e, 'a> {
    event: &'e ObservedEvent<'a>,
    exec: &'e ExecEvent<'a>,
    invocation: NormalizedCommand<'a>,
}

pub(crate) struct RunMatcher<'e, 'a> {
    case: &'a BundleCase<'a>,
    observation: &'e Observation<'a>,
    contract: Option<&'e Contract<'a>>,
    observed_runs: Vec<ObservedRun<'e, 'a>>,
    /// The size of the records, which each claim may scan in full.
    record_bytes: usize,
}

/// Distinguishes a command's own output from the agent's edits.
struct OutputAttribution<'e, 'a> {
    /// The process trees that ran the command.
    origins: BTreeSet<&'a str>,
    sealed: Option<&'e Command<'a>>,
}

impl OutputAttribution<'_, '_> {
    fn is_from_command(&self, origin: Option<&str>) -> bool {
        origin.is_some_and(|origin| self.origins.contains(origin))
    }

    /// Whether the command made `change`, in a cache or in one of its `run_writes` directories.
    fn is_output(&self, event: &ObservedEvent, change: &FileMutation) -> bool {
        let directories = || self.sealed.iter().flat_map(|command| command.run_writes.iter().flatten());
        let is_cached = |path: &str| {
            path.split('/').any(|component| component == "__pycache__" || component == ".pytest_cache")
        };
        self.is_from_command(event.origin)
            && change
                .list_paths()
                .all(|path| is_cached(path) || directories().any(|directory| is_under(path, directory.0)))
    }

    /// If the contract has no `run_writes` for the command, none of its writes is an edit.
    fn is_edit(&self, event: &ObservedEvent, change: &FileMutation) -> bool {
        let is_bounded = self.sealed.is_some_and(|command| command.run_writes.is_some());
        if is_bounded { !self.is_output(event, change) } else { !self.is_from_command(event.origin) }
    }
}

impl<'e, 'a> RunMatcher<'e, 'a> {
    pub fn new(
        evidence: &DoneEvidence<'a>,
        observation: &'e Observation<'a>,
        contract: Option<&'e Contract<'a>>,
    ) -> Self {
        let run = |(event, exec): (_, &'e ExecEvent<'a>)| ObservedRun {
            event,
            exec,
            invocation: NormalizedCommand::from_argv(&exec.argv, Some(exec.exe.0)),
        };
        let size = |role| evidence.get_witness(role).map_or(0, |witness| witness.artifact.bytes.len());
        let record_bytes = size(WitnessRole::Observation) + size(WitnessRole::Contract);
        Self {
            case: evidence.case,
            observation,
            contract,
            observed_runs: observation.list_execs().map(run).collect(),
            record_bytes,
        }
    }

    pub fn match_claim(
        &self,
        id: &'a str,
        argv: &Argv<'a>,
        exit: Option<RecordedExitCode>,
    ) -> Result<RunMatch<'a>> {
        let commands = self.contract.map_or(&[][..], |contract| &contract.acceptance.0);
        let sealed = commands.iter().find(|command| command.argv == *argv);
        let directories = sealed.and_then(|command| command.run_writes.as_ref()).map_or(0, Vec::len);
        let events = self.observation.events.len() + self.observation.outside.len();
        let by_count = commands.len().saturating_add(events.saturating_mul(4 + directories));
        self.case.charge_comparisons(by_count.max(self.record_bytes / BYTES_PER_COMPARISON))?;

        let runs = self.find_matching_runs(argv, sealed)?;
        let origins = runs.iter().map(|run| run.event.origin.unwrap_or(run.event.id)).insert_all();
        let attribution = OutputAttribution { origins, sealed };
        let last_edit = self.find_last_edit(&attribution);
        let fresh = &runs[runs.partition_point(|run| Some(run.event.step) <= last_edit)..];
        // Shadowing and the exit code are checked before staleness, so that a failed run is never reported as merely
        // stale.
        let candidates = if fresh.is_empty() { &runs } else { fresh };
        let build_match = |status: RunMatchStatus, runs: &[&ObservedRun<'e, 'a>], extra_fields: Json<'a>| {
            self.case.charge_comparisons(
                runs.iter().map(|run| RESULT_ENTRY_COST + 4 * run.event.id.len()).sum(),
            )?;
            let json = extra_fields
                .with_member("id", id)
                .with_member("status", status)
                .with_member("last_edit_step", last_edit.map_or(-1, |step| step.0))
                .with_member("exec_ids", Json::from_items(runs.iter().map(|run| run.event.id)));
            Ok(RunMatch { status, json })
        };
        let Some(latest) = candidates.last() else {
            return build_match(RunMatchStatus::Unmatched, candidates, object! {});
        };

        let agent_writes = self.collect_agent_writes(&attribution, latest.event.step)?;
        let (mut shadows, mut is_certain) = (Vec::new(), false);
        for run in candidates.iter().rev() {
            let shadow = agent_writes.find_shadowing(run.exec, run.event.step, self.case)?;
            if shadow.routes.is_empty() {
                let status = match exit.zip(run.exec.exit) {
                    None => RunMatchStatus::ExitUnobserved,
                    Some((claimed, observed)) if claimed != observed => RunMatchStatus::ExitMismatch,
                    Some(_) if fresh.is_empty() => RunMatchStatus::Stale,
                    Some(_) => RunMatchStatus::Matched,
                };
                return build_match(status, &[run], object! {});
            }
            is_certain |= shadow.is_certain;
            shadows.push((
                run.event.id.into(),
                Json::from_items(shadow.routes.into_iter().map(|route| Json::Text(route.into()))),
            ));
        }
        let status = if is_certain { RunMatchStatus::ShadowedByAgent } else { RunMatchStatus::MaybeShadowed };
        build_match(status, candidates, object! { "shadows": Json::object(shadows) })
    }

    /// If the contract seals the command's `cwd` and `exe`, runs are matched by those instead of the agent's spelling.
    fn find_matching_runs(
        &self,
        argv: &Argv<'a>,
        sealed: Option<&Command<'a>>,
    ) -> Result<Vec<&ObservedRun<'e, 'a>>> {
        let expected = NormalizedCommand::from_argv(argv, None);
        let mut runs = Vec::new();
        for run in &self.observed_runs {
            let ExecEvent { argv, exe, cwd, .. } = run.exec;
            self.case.charge_comparisons(4 * argv.0.len())?;
            let is_run = match sealed {
                Some(Command { cwd: Some(directory), .. }) if directory != cwd => false,
                Some(Command { exe: Some(program), .. }) if program.0.contains(exe.0) => {
                    NormalizedCommand::from_argv(argv, None).arguments == expected.arguments
                }
                Some(Command { exe: Some(_), interpreter, .. }) => {
                    interpreter.as_ref().is_some_and(|python| python.contains(exe.0))
                        && run.invocation == expected
                }
                _ => run.invocation == expected,
            };
            runs.extend(is_run.then_some(run));
        }
        Ok(runs)
    }

    fn find_last_edit(&self, attribution: &OutputAttribution) -> Option<Count> {
        let inside =
            self.observation.list_mutations().filter(|(event, change)| attribution.is_edit(event, change));
        let outside =
            self.observation.outside.iter().filter(|change| !attribution.is_from_command(change.origin));
        inside.map(|(event, _)| event.step).chain(outside.map(|change| change.step)).max()
    }

    fn collect_agent_writes(
        &self,
        attribution: &OutputAttribution,
        before: Count,
    ) -> Result<AgentWrites<'e, 'a>> {
        let workspace = self.observation.workspace_root.0;
        let (mut written, mut links) = (PathTimeline::default(), PathTimeline::default());
        let mut add = |path: std::borrow::Cow<'a, str>, kind, step, is_output: bool| {
            self.case.charge_comparisons(16 + path.len() / 4)?;
            if kind == Mutation::Link {
                links.record_path(path.clone(), step);
            }
            if kind != Mutation::Unlink && !is_output {
                written.record_path(path, step);
            }
            Result::<()>::Ok(())
        };
        for (event, change) in self.observation.list_mutations().take_while(|(event, _)| event.step < before)
        {
            let is_output = attribution.is_output(event, change);
            change.list_paths().try_for_each(|path| {
                add(join_path(workspace, path).into(), change.kind, event.step, is_output)
            })?;
        }
        let surface = self
            .contract
            .map(|contract| ExecutionSurface::from_contract(contract, workspace, self.case))
            .transpose()?
            .flatten();
        let mut surface_changed = None;
        for change in self.observation.outside.iter().take_while(|change| change.step < before) {
            change.paths.0.iter().try_for_each(|path| add(path.0.into(), change.kind, change.step, false))?;
            if let (Some(surface), None) = (&surface, surface_changed) {
                surface_changed = surface.is_touched_by(change, self.case)?.then_some(change.step);
            }
        }
        Ok(AgentWrites { workspace, contract: self.contract, written, links, surface_changed })
    }
}
