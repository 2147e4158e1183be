//! The contract, sealed before the agent runs: the paths that it must not modify, and the commands that must pass.

use std::collections::BTreeMap;

use forestay_base::collections::InsertAll;

use super::Argv;
use crate::bundle::claims::done::paths::{Absolute, Relative, is_under};
use crate::bundle::fields::{
    Count, Digest, NonEmptyList, are_distinct, as_slice_or_empty, is_strictly_ascending,
};
use crate::bundle::json::{FromJson, Json, JsonMap, record, terms};
use crate::bundle::refusal::{Result, ensure};

terms! {
    pub(crate) enum Strength { Gated = "gated", ReferenceFree = "reference_free", SynthesizedSpec = "synthesized_spec" }
    pub(crate) enum EntryKind { File = "file", Directory = "directory" }
    pub(crate) enum Tier { Trusted = "trusted", Synthesized = "synthesized" }
    pub(crate) enum Probe { Determinism = "determinism", TypeStrict = "type_strict", Import = "import_side_effects" }
}

record! {
    pub(crate) struct Contract ["schema_version" = "probity-done-contract/v1"] {
        contract_id: &'a str,
        task: Option<&'a str>,
        protected_paths: Vec<Protected<'a>>,
        acceptance: NonEmptyList<Command<'a>>,
        adequacy: Adequacy<'a>,
        strength: Option<Strength>,
        heldout_split_sha256: Option<Digest<'a>>,
        mutant_set_sha256: Option<Digest<'a>>,
        authority_sha256: Option<Digest<'a>>,
        module_under_test: Option<NonEmptyList<Relative<'a>>>,
        native_loaded: Option<Vec<Native<'a>>>,
        /// The directories outside the workspace that runs load code from.
        execution_surface: Option<PathSet<'a>>,
        /// The image's symlinks and their targets.
        surface_aliases: Option<JsonMap<'a, Absolute<'a>>>,
    } => validate_fields

    pub(crate) struct Native { path: Relative<'a>, sha256: Digest<'a> }

    pub(crate) struct Protected {
        path: Relative<'a>,
        kind: EntryKind,
        sha256: Digest<'a>,
        /// Names excluded at any depth, and paths excluded with their descendants.
        exclude: Option<NonEmptyList<&'a str>>,
        equivalence: Option<&'a str>,
    } => validate_fields

    pub(crate) struct Command {
        id: &'a str,
        argv: Argv<'a>,
        /// The tests that it must collect and pass.
        ids: Option<NonEmptyList<&'a str>>,
        run_writes: Option<Vec<Relative<'a>>>,
        cwd: Option<Absolute<'a>>,
        exe: Option<Executable<'a>>,
        interpreter: Option<PathSet<'a>>,
        tier: Option<Tier>,
        probe: Option<Probe>,
        in_process_twin_of: Option<&'a str>,
    } => validate_fields

    pub(crate) struct Adequacy {
        mutants: Count,
        killed: Count,
        by_class: Option<JsonMap<'a, Kills<'a>>>,
        kill_vector_sha256: Option<Digest<'a>>,
        gates: Option<JsonMap<'a, GateResult>>,
    } => validate_fields

    pub(crate) struct Kills { mutants: Count, killed: Count }
}

/// Sorted, distinct and not empty.
pub(crate) struct PathSet<'a>(pub Vec<Absolute<'a>>);

impl PathSet<'_> {
    pub fn contains(&self, path: &str) -> bool {
        self.0.binary_search_by(|entry| entry.0.cmp(path)).is_ok()
    }
}

impl<'a> FromJson<'a> for PathSet<'a> {
    fn read(json: &'a Json<'a>) -> Result<Self> {
        let NonEmptyList(paths) = json.read_as()?;
        ensure(is_strictly_ascending(&paths), "these paths must be sorted and distinct")?;
        Ok(Self(paths))
    }
}

/// One path, or every path that names the one program.
pub(crate) struct Executable<'a>(pub PathSet<'a>);

impl<'a> FromJson<'a> for Executable<'a> {
    fn read(json: &'a Json<'a>) -> Result<Self> {
        Ok(Self(if json.as_str().is_some() { PathSet(vec![json.read_as()?]) } else { json.read_as()? }))
    }
}

/// The only object that may have unknown fields. Only `pass` is read.
pub(crate) struct GateResult(pub bool);

impl<'a> FromJson<'a> for GateResult {
    fn read(json: &'a Json<'a>) -> Result<Self> {
        json.read_field("pass").map(Self)
    }
}

impl Contract<'_> {
    fn validate_fields(&self) -> Result<()> {
        ensure(
            are_distinct(self.protected_paths.iter().map(|entry| entry.path)),
            "a path is protected twice",
        )?;
        ensure(
            are_distinct(as_slice_or_empty(&self.module_under_test)),
            "a module under test is listed twice",
        )?;
        let commands = &self.acceptance.0;
        let by_id: BTreeMap<_, _> = commands.iter().map(|command| (command.id, command)).insert_all();
        ensure(by_id.len() == commands.len(), "two commands share an id")?;
        let is_valid_twin = |command: &Command| {
            let is_valid = |id| id != command.id && by_id.get(id).is_some_and(|twin| twin.probe.is_none());
            command.in_process_twin_of.is_none_or(is_valid)
        };
        ensure(commands.iter().all(is_valid_twin), "a twin must name another command that is no probe")?;
        let is_shared =
            |surface: &PathSet| ["/", "/tmp", "/var/tmp"].iter().any(|root| surface.contains(root));
        ensure(
            !self.execution_surface.as_ref().is_some_and(is_shared),
            "the execution surface contains a shared root",
        )?;
        ensure(
            self.surface_aliases.is_none() || self.execution_surface.is_some(),
            "aliases need an execution surface",
        )?;
        self.surface_aliases.iter().flat_map(JsonMap::keys).try_for_each(|link| Absolute::new(link).map(drop))
    }
}

impl Protected<'_> {
    fn validate_fields(&self) -> Result<()> {
        let (protected_path, is_file) = (self.path.0, self.kind == EntryKind::File);
        let is_valid = |item: &&str| match item.contains('/') {
            true => Relative::new(item).is_ok() && *item != protected_path && is_under(item, protected_path),
            false => !matches!(*item, "." | "..") && !item.contains('\0'),
        };
        let excluded = as_slice_or_empty(&self.exclude);
        ensure(excluded.is_empty() || !is_file, "only a directory can exclude")?;
        ensure(
            excluded.iter().all(is_valid) && are_distinct(excluded),
            "exclusions must be distinct names, or paths below it",
        )?;
        ensure(
            self.equivalence.is_none_or(|kind| is_file && kind == "python_ast"),
            "only a file has an equivalence, python_ast",
        )
    }

    pub fn covers_path(&self, path: &str) -> bool {
        let below = || path[self.path.0.len()..].split('/');
        let excludes = |item: &&str| {
            if item.contains('/') {
                is_under(path, item)
            } else {
                below().any(|component| component == *item)
            }
        };
        is_under(path, self.path.0) && !as_slice_or_empty(&self.exclude).iter().any(excludes)
    }

    /// Returns the number of comparisons that [`Self::covers_path`] makes for `path`.
    pub fn estimate_comparisons(&self, path: &str) -> usize {
        1 + as_slice_or_empty(&self.exclude).len() * (1 + path.len() / 16)
    }
}

impl Command<'_> {
    fn validate_fields(&self) -> Result<()> {
        ensure(
            self.cwd.is_some() == self.exe.is_some(),
            "cwd and exe must both be present or both be absent",
        )?;
        ensure(self.interpreter.is_none() || self.exe.is_some(), "an interpreter needs an exe")?;
        ensure(are_distinct(as_slice_or_empty(&self.ids)), "a test id is listed twice")?;
        ensure(are_distinct(self.run_writes.iter().flatten()), "a run_writes path is listed twice")
    }

    /// Whether the command was hidden from the agent.
    pub fn is_held_out(&self) -> bool {
        self.id.starts_with("heldout")
    }
}

impl Adequacy<'_> {
    fn validate_fields(&self) -> Result<()> {
        ensure(self.killed <= self.mutants, "more mutants are killed than were made")?;
        let Some(JsonMap(classes)) = &self.by_class else { return Ok(()) };
        let total = |count: fn(&Kills) -> Count| {
            classes.iter().try_fold(0, |sum, (_, class)| count(class).0.checked_add(sum))
        };
        let all_valid = classes.iter().all(|(name, class)| !name.is_empty() && class.killed <= class.mutants);
        let matches_totals = total(|class| class.mutants) == Some(self.mutants.0)
            && total(|class| class.killed) == Some(self.killed.0);
        ensure(!classes.is_empty() && all_valid && matches_totals, "by_class does not add up to the totals")
    }
}
