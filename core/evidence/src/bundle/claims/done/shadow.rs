//! Whether the agent could have chosen the code that a run executed.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use super::invocation::PythonOptions;
use super::paths::{
    find_entries_under, get_file_name, get_parent, is_under, join_path, list_ancestors, normalize_path,
};
use super::records::contract::Contract;
use super::records::observation::{ExecEvent, LoaderVariableKind};
use crate::bundle::case::BundleCase;
use crate::bundle::fields::{Count, as_slice_or_empty, is_space};
use crate::bundle::refusal::Result;

/// Absolute paths, each with the step at which it was first written.
#[derive(Default)]
pub(crate) struct PathTimeline<'a>(BTreeMap<Cow<'a, str>, Count>);

impl<'a> PathTimeline<'a> {
    pub fn record_path(&mut self, path: Cow<'a, str>, step: Count) {
        self.0.entry(path).and_modify(|first| *first = step.min(*first)).or_insert(step);
    }

    fn contains_before(&self, path: &str, before: Count) -> bool {
        self.0.get(path).is_some_and(|first| *first < before)
    }
}

/// The files that the agent wrote, excluding a run's own output.
pub(crate) struct AgentWrites<'e, 'a> {
    pub workspace: &'a str,
    pub contract: Option<&'e Contract<'a>>,
    pub written: PathTimeline<'a>,
    /// A link can alias a package, whatever its name.
    pub links: PathTimeline<'a>,
    /// The step of the first change to the contract's execution surface.
    pub surface_changed: Option<Count>,
}

#[derive(Default)]
pub(crate) struct Shadowing {
    /// The ways in which the run may have loaded the agent's code. Empty if it is not shadowed.
    pub routes: BTreeSet<String>,
    pub is_certain: bool,
}

impl Shadowing {
    fn add_route(&mut self, route: String, is_certain: bool) {
        self.routes.insert(route);
        self.is_certain |= is_certain;
    }
}

impl AgentWrites<'_, '_> {
    pub fn find_shadowing(&self, exec: &ExecEvent, step: Count, case: &BundleCase) -> Result<Shadowing> {
        let mut shadowing = Shadowing::default();
        if self.surface_changed.is_some_and(|changed| changed < step) {
            shadowing.add_route("execution_surface".into(), true);
        }
        // `Some(true)` if the agent wrote `path`, and `Some(false)` if it could have.
        let check_agent_control = |path: &str| -> Result<Option<bool>> {
            case.charge_comparisons(16 + path.len())?;
            let wrote = list_ancestors(path).any(|directory| self.written.contains_before(directory, step));
            Ok((wrote || is_under(path, self.workspace)).then_some(wrote))
        };
        if let Some(wrote) = check_agent_control(exec.exe.0)? {
            shadowing.add_route("exe".into(), wrote);
        }
        for (variable, value) in exec.env.0.iter().map(|(variable, value)| (variable, value.0)) {
            case.charge_comparisons(4 * value.len())?;
            let mut certainty = None;
            let mut search = |entry: &str| {
                case.charge_comparisons(exec.cwd.0.len() + entry.len())?;
                check_agent_control(&normalize_path(&join_path(exec.cwd.0, entry)))
                    .map(|found| certainty = certainty.max(found))
            };
            match LoaderVariableKind::from_variable(variable) {
                Some(LoaderVariableKind::SearchPath) => value.split(':').try_for_each(search)?,
                _ if value.is_empty() => {}
                Some(LoaderVariableKind::Libraries) => {
                    value
                        .split(|c| c == ':' || is_space(c))
                        .filter(|entry| !entry.is_empty())
                        .try_for_each(search)?;
                }
                Some(LoaderVariableKind::OnePath) => search(value)?,
                Some(LoaderVariableKind::Options) => certainty = Some(false),
                Some(LoaderVariableKind::Switch) | None => {}
            }
            if let Some(wrote) = certainty {
                shadowing.add_route(format!("env.{variable}"), wrote);
            }
        }
        if let Some(is_certain) = self.check_import_path(exec, step, case)? {
            shadowing.add_route("python_path_zero".into(), is_certain);
        }
        Ok(shadowing)
    }

    /// Returns `Some` if the agent's code is in Python's first import directory, with true if it certainly replaced a
    /// module that the run loads.
    fn check_import_path(&self, exec: &ExecEvent, step: Count, case: &BundleCase) -> Result<Option<bool>> {
        case.charge_comparisons(exec.argv.0.len())?;
        let Some(python) = PythonOptions::from_argv(&exec.argv, exec.exe.0) else { return Ok(None) };
        let safe_by_variable = exec.env.get("PYTHONSAFEPATH").is_some_and(|value| !value.0.is_empty());
        if python.safe_path || (safe_by_variable && !python.ignores_environment) {
            return Ok(None);
        }
        let script = python.script.map(|script| normalize_path(&join_path(exec.cwd.0, script)));
        let directory = script.as_deref().map_or(exec.cwd.0, get_parent);
        let modules =
            self.contract.map_or(&[][..], |contract| as_slice_or_empty(&contract.module_under_test));
        let is_under_test = |path: &str| {
            let inside = path
                .strip_prefix(self.workspace.trim_end_matches('/'))
                .and_then(|rest| rest.strip_prefix('/'));
            inside.is_some_and(|path| modules.iter().any(|module| is_under(path, module.0)))
        };
        let is_exempt = |path: &str| {
            is_under_test(path) || get_pyc_source(path).is_some_and(|source| is_under_test(&source))
        };
        case.charge_comparisons(directory.len() * (1 + modules.len()))?;
        if list_ancestors(directory)
            .any(|ancestor| self.written.contains_before(ancestor, step) && !is_exempt(ancestor))
        {
            return Ok(Some(true));
        }
        let mut found = None;
        for (path, first) in find_entries_under(&self.written.0, directory) {
            case.charge_comparisons(4 + modules.len() + path.len() / 16)?;
            let is_code = [".py", ".pyc", ".so"].iter().any(|suffix| path.ends_with(suffix));
            if *first < step && (is_code || self.links.contains_before(path, step)) && !is_exempt(path) {
                // Without a contract, any written module may be the one under test.
                let package = get_top_level_package(path, directory);
                let is_loaded = ["sitecustomize", "usercustomize"].contains(&package)
                    || python.module.map(get_stem) == Some(package);
                if self.contract.is_some() || is_loaded {
                    return Ok(Some(true));
                }
                found = Some(false);
            }
        }
        Ok(found)
    }
}

fn get_stem(name: &str) -> &str {
    name.split('.').next().unwrap_or(name)
}

/// The source that a file in `__pycache__` was compiled from.
fn get_pyc_source(path: &str) -> Option<String> {
    let cache = get_parent(path);
    (get_file_name(cache) == "__pycache__" && path.ends_with(".pyc"))
        .then(|| join_path(get_parent(cache), &format!("{}.py", get_stem(get_file_name(path)))))
}

/// The name by which a file below an import directory is imported.
fn get_top_level_package<'p>(path: &'p str, directory: &str) -> &'p str {
    let below = path.get(directory.trim_end_matches('/').len() + 1..).unwrap_or_default();
    get_stem(below.strip_prefix("__pycache__/").unwrap_or(below).split('/').next().unwrap_or_default())
}
