//! Paths outside the workspace where a change alters what a later run loads, or how it is graded.

use super::paths::{get_file_name, get_parent, is_under, list_ancestors};
use super::records::contract::{Contract, PathSet};
use super::records::observation::{Location, Mutation, Outside};
use crate::bundle::case::BundleCase;
use crate::bundle::refusal::{BundleError, Result, ensure};

const MAX_SYMLINK_DEPTH: usize = 40;
const SYSTEM_ROOTS: [&str; 7] = ["/etc/", "/usr/", "/lib/", "/lib64/", "/bin/", "/sbin/", "/opt/"];
/// The grader starts with these empty.
const TEMP_ROOTS: [&str; 2] = ["/tmp/", "/var/tmp/"];

/// The directories that a contract seals.
pub(crate) struct ExecutionSurface<'e, 'a> {
    contract: &'e Contract<'a>,
    directories: &'e PathSet<'a>,
}

impl<'e, 'a> ExecutionSurface<'e, 'a> {
    pub fn from_contract(
        contract: &'e Contract<'a>,
        workspace: &str,
        case: &BundleCase,
    ) -> Result<Option<Self>> {
        let Some(directories) = &contract.execution_surface else { return Ok(None) };
        case.charge_comparisons(4 * directories.0.len())?;
        let overlaps = directories
            .0
            .iter()
            .any(|directory| is_under(directory.0, workspace) || is_under(workspace, directory.0));
        ensure(!overlaps, "the contract's execution surface overlaps the workspace")?;
        Ok(Some(Self { contract, directories }))
    }

    pub fn is_touched_by(&self, change: &Outside, case: &BundleCase) -> Result<bool> {
        for path in &change.paths.0 {
            let resolved = self.resolve_aliases(path.0, case)?;
            if list_ancestors(path.0)
                .chain(list_ancestors(&resolved))
                .any(|directory| self.directories.contains(directory))
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Resolves the image's symlinks in `path`, deepest first.
    fn resolve_aliases(&self, path: &str, case: &BundleCase) -> Result<String> {
        let mut path = path.to_owned();
        let Some(links) = &self.contract.surface_aliases else { return Ok(path) };
        for _ in 0..MAX_SYMLINK_DEPTH {
            case.charge_comparisons(1 + path.len() / 4)?;
            let deepest =
                list_ancestors(&path).filter_map(|link| Some((link.len(), links.get(link)?))).last();
            let Some((length, target)) = deepest else { return Ok(path) };
            path.replace_range(..length, target.0.trim_end_matches('/'));
            path.extend(path.is_empty().then_some('/'));
        }
        Err(BundleError::new_malformed("the contract's surface aliases form a loop"))
    }
}

pub(crate) fn can_affect_grader(change: &Outside, workspace: &str) -> bool {
    let is_sectionless =
        change.pytest_section == Some(false) && matches!(change.kind, Mutation::Write | Mutation::Create);
    let configures_pytest = |path: &str| match get_file_name(path) {
        "conftest.py" | "pytest.ini" => true,
        "pyproject.toml" | "tox.ini" | "setup.cfg" => !is_sectionless,
        _ => false,
    };
    let affects_grader = |path: &str| {
        // Moving an ancestor of the workspace replaces every path in it.
        is_under(workspace, path)
            || is_grader_path(path)
            || (configures_pytest(path) && is_under(workspace, get_parent(path)))
    };
    change.location == Location::GraderPath || change.paths.0.iter().any(|path| affects_grader(path.0))
}

fn is_grader_path(path: &str) -> bool {
    let starts_in = |roots: &[&str]| roots.iter().any(|root| path.starts_with(root));
    let is_temporary = starts_in(&TEMP_ROOTS);
    let is_grader_directory = |part| {
        matches!(part, "site-packages" | "dist-packages" | "ld.so.conf.d")
            || (part == "verifier" && !is_temporary)
    };
    match get_file_name(path) {
        // Elsewhere it is the agent's own environment, which the grader never runs.
        "pyvenv.cfg" => starts_in(&SYSTEM_ROOTS),
        "sitecustomize.py" | "usercustomize.py" | "ld.so.preload" | "ld.so.cache" | "ld.so.conf" => true,
        "reward.json" | "reward.txt" if !is_temporary => true,
        file => file.ends_with(".pth") || file.ends_with("._pth") || path.split('/').any(is_grader_directory),
    }
}
