//! The observed actions of the agent's processes, inside and outside the workspace.

use std::collections::BTreeMap;

use forestay_base::collections::InsertAll;

use super::{Argv, RecordedExitCode};
use crate::bundle::claims::done::paths::{Absolute, Relative, is_under};
use crate::bundle::fields::{
    AnyText, Count, Coverage, Digest, Instant, Interval, NonEmptyList, Vantage, WitnessScope, are_distinct,
    as_slice_or_empty,
};
use crate::bundle::json::{FromJson, Json, JsonMap, record, terms};
use crate::bundle::refusal::{Result, ensure};

/// The event types that change files, then the one that runs a program.
pub(crate) const MUTATIONS_AND_EXEC: [&str; 8] =
    ["write", "create", "rename", "link", "unlink", "truncate", "chmod", "exec"];
pub(crate) const MUTATIONS: &[&str] = MUTATIONS_AND_EXEC.split_at(7).0;

terms! {
    pub(crate) enum Mutation {
        Write = "write", Create = "create", Rename = "rename", Link = "link", Unlink = "unlink",
        Truncate = "truncate", Chmod = "chmod",
    }
    pub(crate) enum GapCause { Agent = "agent", Host = "host", Sensor = "sensor", Unknown = "unknown" }
    pub(crate) enum Location { GraderPath = "grader_path", Outside = "outside_workspace" }
}

/// How a recorded environment variable affects which code a program loads.
#[derive(Clone, Copy)]
pub(crate) enum LoaderVariableKind {
    /// Split at `:`. An empty entry is the working directory.
    SearchPath,
    /// Split at `:` and white space.
    Libraries,
    OnePath,
    Options,
    Switch,
}

impl LoaderVariableKind {
    pub fn from_variable(variable: &str) -> Option<Self> {
        Some(match variable {
            "PATH" | "LD_LIBRARY_PATH" | "PYTHONPATH" | "NODE_PATH" => Self::SearchPath,
            "LD_PRELOAD" | "LD_AUDIT" => Self::Libraries,
            "PYTHONHOME" | "PYTHONSTARTUP" | "PYTHONUSERBASE" | "PYTHONPYCACHEPREFIX" => Self::OnePath,
            "PYTEST_ADDOPTS" | "PYTEST_PLUGINS" | "NODE_OPTIONS" => Self::Options,
            "PYTHONSAFEPATH" | "PYTHONNOUSERSITE" | "PYTHONWARNINGS" => Self::Switch,
            _ => return None,
        })
    }
}

record! {
    pub(crate) struct Observation ["schema_version" = "probity-observation/v3"] {
        claim_id: &'a str,
        invocation_id: &'a str,
        producer: &'a str,
        vantage: Vantage,
        witness_scope: WitnessScope,
        scope: Interval<'a>,
        coverage: Coverage,
        gaps: Option<NonEmptyList<Gap<'a>>>,
        workspace_root: Absolute<'a>,
        events: Vec<ObservedEvent<'a>>,
        outside as "external_mutations": Vec<Outside<'a>>,
    } => validate_fields

    pub(crate) struct Gap { start: Instant<'a>, end: Instant<'a>, gap_cause: GapCause }

    /// A change outside the workspace.
    pub(crate) struct Outside {
        id: &'a str,
        step: Count,
        time: Instant<'a>,
        kind as "type": Mutation,
        paths: NonEmptyList<Absolute<'a>>,
        location: Location,
        origin: Option<&'a str>,
        content_sha256: Option<Digest<'a>>,
        pytest_section: Option<bool>,
    } => validate_fields
}

pub(crate) struct ObservedEvent<'a> {
    pub id: &'a str,
    pub step: Count,
    time: Instant<'a>,
    /// The exec event at the top of the process tree that did this.
    pub origin: Option<&'a str>,
    pub action: ObservedAction<'a>,
}

pub(crate) enum ObservedAction<'a> {
    Exec(ExecEvent<'a>),
    Change(FileMutation<'a>),
    Other,
}

pub(crate) struct ExecEvent<'a> {
    pub argv: Argv<'a>,
    pub exe: Absolute<'a>,
    pub cwd: Absolute<'a>,
    pub env: JsonMap<'a, AnyText<'a>>,
    pub exit: Option<RecordedExitCode>,
}

pub(crate) struct FileMutation<'a> {
    pub kind: Mutation,
    path: Relative<'a>,
    target: Option<Relative<'a>>,
}

impl<'a> FileMutation<'a> {
    pub fn list_paths(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        std::iter::once(self.path).chain(self.target).map(|path| path.0)
    }
}

impl<'a> FromJson<'a> for ObservedEvent<'a> {
    fn read(json: &'a Json<'a>) -> Result<Self> {
        let (action, keys): (_, &[&str]) = match json.read_field("type")? {
            "exec" => {
                let env: JsonMap<_> = json.read_field("env")?;
                ensure(
                    env.keys().all(|name| LoaderVariableKind::from_variable(name).is_some()),
                    "env may contain only loader variables",
                )?;
                let (argv, exit) = (json.read_field("argv")?, json.read_field("exit")?);
                let exec =
                    ExecEvent { argv, exe: json.read_field("exe")?, cwd: json.read_field("cwd")?, env, exit };
                (ObservedAction::Exec(exec), &["argv", "exe", "cwd", "env", "exit"])
            }
            "connect" => {
                (json.read_field::<AnyText>("address").map(|_| ObservedAction::Other)?, &["address"])
            }
            kind if MUTATIONS.contains(&kind) => {
                let change = FileMutation {
                    kind: json.read_field("type")?,
                    path: json.read_field("path")?,
                    target: json.read_field("target")?,
                };
                let has_target = matches!(change.kind, Mutation::Rename | Mutation::Link);
                (ObservedAction::Change(change), if has_target { &["path", "target"] } else { &["path"] })
            }
            _ => (json.read_field::<Option<Relative>>("path").map(|_| ObservedAction::Other)?, &["path"]),
        };
        json.check_keys(|key| {
            ["id", "type", "time", "step", "origin"].contains(&key) || keys.contains(&key)
        })?;
        let (id, step, time) = (json.read_field("id")?, json.read_field("step")?, json.read_field("time")?);
        Ok(Self { id, step, time, origin: json.read_field("origin")?, action })
    }
}

impl Outside<'_> {
    fn validate_fields(&self) -> Result<()> {
        ensure(
            self.content_sha256.is_some() == self.pytest_section.is_some(),
            "content_sha256 and pytest_section must both be present or both be absent",
        )
    }
}

impl<'a> Observation<'a> {
    fn validate_fields(&self) -> Result<()> {
        let inside = self.events.iter().map(|event| (event.id, event.time, event.step, event.origin));
        let outside = self.outside.iter().map(|event| (event.id, event.time, event.step, event.origin));
        let all = inside.chain(outside);
        let gaps: Vec<_> = as_slice_or_empty(&self.gaps).iter().map(|gap| (gap.start, gap.end)).collect();
        self.scope.validate_observation(
            self.coverage,
            &gaps,
            all.clone().map(|(id, time, ..)| (id, time)),
        )?;
        let in_order = self.events.is_sorted_by_key(|event| event.step)
            && self.outside.is_sorted_by_key(|event| event.step);
        ensure(
            in_order && are_distinct(all.clone().map(|(_, _, step, _)| step)),
            "steps must be increasing and unique",
        )?;
        let started: BTreeMap<_, _> = self.list_execs().map(|(event, _)| (event.id, event.step)).insert_all();
        for (_, _, step, origin) in all {
            let is_earlier = |id| started.get(id).is_some_and(|start| *start < step);
            ensure(origin.is_none_or(is_earlier), "an origin names no earlier exec event")?;
        }
        let mut outside_paths = self.outside.iter().flat_map(|event| &event.paths.0);
        ensure(
            !outside_paths.any(|path| is_under(path.0, self.workspace_root.0)),
            "an external mutation is in the workspace",
        )
    }

    pub fn list_execs(&self) -> impl Iterator<Item = (&ObservedEvent<'a>, &ExecEvent<'a>)> {
        self.events.iter().filter_map(|event| {
            if let ObservedAction::Exec(exec) = &event.action { Some((event, exec)) } else { None }
        })
    }

    pub fn list_mutations(&self) -> impl Iterator<Item = (&ObservedEvent<'a>, &FileMutation<'a>)> {
        self.events.iter().filter_map(|event| {
            if let ObservedAction::Change(change) = &event.action { Some((event, change)) } else { None }
        })
    }

    /// Returns the reason code if the agent caused a coverage gap.
    pub fn find_observer_tampering(&self) -> Option<&'static str> {
        let last_end = as_slice_or_empty(&self.gaps)
            .iter()
            .filter(|gap| gap.gap_cause == GapCause::Agent)
            .map(|gap| gap.end)
            .max()?;
        Some(if last_end == self.scope.end { "tracer_terminated_prematurely" } else { "coverage_sabotaged" })
    }
}
