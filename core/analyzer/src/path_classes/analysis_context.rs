//! The context of one check: the home directory, the project roots and file system queries.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::BTreeMap;

use forestay_base::context::{Context, Os};
use forestay_base::git;
use forestay_base::path::{AbsPath, PathStyle};
use forestay_base::request::ImpliedCommand;
use forestay_base::world::{FileType, QueryError, World};

use super::PathPolicy;
use super::table::{HOST_DIRECTORIES, PathComponents, TEMPORARY, matches_file_name};
use crate::value::{AbstractText, GLOB_RECURSIVE, is_wildcard};

pub struct AnalysisContext<'a> {
    pub runtime_context: &'a Context,
    /// The tool's working directory, which may differ from the hook's.
    pub cwd: &'a AbsPath,
    /// The directories that the host was opened in.
    pub workspaces: &'a [AbsPath],
    pub path_policy: &'a PathPolicy,
    pub world: &'a dyn World,
    /// The host lets the agent write to a running process's stdin without reporting it to the hook.
    pub host_hides_stdin: bool,
    /// The commands that the host runs for this call.
    pub implied_commands: Vec<ImpliedCommand>,
    /// Git has failed or timed out once, so it is not queried again.
    has_git_failed: Cell<bool>,
    project_roots: OnceCell<Vec<AbsPath>>,
    real_directory_cache: RefCell<BTreeMap<AbsPath, AbsPath>>,
}

impl<'a> AnalysisContext<'a> {
    pub fn new(
        runtime_context: &'a Context,
        cwd: &'a AbsPath,
        workspaces: &'a [AbsPath],
        path_policy: &'a PathPolicy,
        world: &'a dyn World,
    ) -> Self {
        Self {
            runtime_context,
            cwd,
            workspaces,
            path_policy,
            world,
            host_hides_stdin: false,
            implied_commands: Vec::new(),
            has_git_failed: Cell::new(false),
            project_roots: OnceCell::new(),
            real_directory_cache: RefCell::default(),
        }
    }

    pub fn get_home_directory(&self) -> &'a AbsPath {
        &self.runtime_context.home
    }

    pub fn get_temp_directory(&self) -> AbsPath {
        self.get_home_directory().join(if self.get_home_directory().get_style() == PathStyle::Windows {
            "AppData/Local/Temp"
        } else {
            "/tmp"
        })
    }

    /// Returns the repository root of each workspace. The cwd adds a project if it is in a repository that is not a
    /// temporary clone.
    pub fn get_project_roots(&self) -> &[AbsPath] {
        self.project_roots.get_or_init(|| {
            // A dotfiles repository does not make the home directory a project.
            let find_repository = |directory| {
                self.world
                    .find_repository_root(directory)
                    .filter(|root| !self.get_home_directory().is_within(root))
            };
            let find_root =
                |directory| find_repository(directory).unwrap_or_else(|| AbsPath::clone(directory));
            let mut roots: Vec<_> = self.workspaces.iter().map(find_root).collect();
            if roots.is_empty() || !self.cwd_exists() {
                roots.push(find_root(self.cwd));
            } else if !self.is_in_temp_directory(self.cwd) {
                roots.extend(find_repository(self.cwd));
            }
            roots.retain(|root| {
                !self.get_home_directory().is_within(root)
                    && !TEMPORARY.matches_exactly(&self.split_path(root))
            });
            roots
        })
    }

    /// Returns the root of the innermost project that contains `path`.
    pub fn find_project_root(&self, path: &AbsPath) -> Option<&AbsPath> {
        self.get_project_roots()
            .iter()
            .filter(|root| path.is_within(root))
            .max_by_key(|root| root.as_str().len())
    }

    /// Returns true if the working directory exists on disk. Only then is a missing file significant.
    pub fn cwd_exists(&self) -> bool {
        self.get_file_type(self.cwd) == Some(FileType::Directory)
    }

    pub fn get_file_type(&self, path: &AbsPath) -> Option<FileType> {
        path.as_str().is_literal().then(|| self.world.stat(path).ok())?.map(|stat| stat.kind)
    }

    /// A home directory located under `/tmp` does not count as temporary.
    fn is_in_temp_directory(&self, path: &AbsPath) -> bool {
        let mut components = self.split_path(path);
        if path.is_within(self.get_home_directory()) && !self.get_home_directory().is_root() {
            components.segments[0] = "";
        }
        TEMPORARY.contains_path(&components)
    }

    pub fn is_temporary_path(&self, path: &AbsPath) -> bool {
        self.is_in_temp_directory(path) && self.find_project_root(path).is_none()
    }

    pub fn split_path<'p>(&self, path: &'p AbsPath) -> PathComponents<'p> {
        let count_components = |text: &str| text.split('/').filter(|component| !component.is_empty()).count();
        let mut components: Vec<_> =
            path.strip_root().split('/').filter(|component| !component.is_empty()).collect();
        let component_equals = |index: usize, name: &str| {
            components.get(index).is_some_and(|component| component.eq_ignore_ascii_case(name))
        };
        // macOS exposes some directories under two paths.
        let alias_length = match () {
            () if component_equals(0, "private") && components.len() > 1 => 1,
            () if component_equals(0, "system")
                && component_equals(1, "volumes")
                && component_equals(2, "data") =>
            {
                3
            }
            () => 0,
        };
        let home_depth = match path.strip_base(self.get_home_directory()) {
            Some(rest) => Some(components.len() - count_components(rest)),
            None if component_equals(alias_length, "root") => Some(alias_length + 1),
            None if (component_equals(alias_length, "home") || component_equals(alias_length, "users"))
                && components.len() > alias_length + 1 =>
            {
                Some(alias_length + 2)
            }
            None => None,
        };
        components.drain(..alias_length);
        PathComponents::new(components, home_depth.map(|index| index.saturating_sub(alias_length)))
    }

    /// Returns the path that a write to `path` modifies. Each parent directory is resolved once and cached.
    fn resolve_write_path(&self, path: &AbsPath) -> AbsPath {
        let is_name_canonical = match self.world.read_link(path) {
            Ok(_) => false,
            Err(QueryError::NotFound) => true,
            // On other systems, a file that is not a symlink may still have an alias, such as `ENV~1`.
            Err(_) => self.runtime_context.os == Os::Linux,
        };
        let Some(directory) = path.get_parent().filter(|_| is_name_canonical) else {
            return self.world.resolve_write_path(path);
        };
        let mut real_directory_cache = self.real_directory_cache.borrow_mut();
        real_directory_cache
            .entry(directory)
            .or_insert_with_key(|directory| self.world.resolve_write_path(directory))
            .join(path.get_file_name())
    }

    /// Returns the aliases of `path`: its symlink target, and its equivalent in a host's default configuration
    /// directory if that was relocated.
    pub fn find_path_aliases(&self, path: &AbsPath) -> Vec<AbsPath> {
        let mut aliases = Vec::new();
        let literal_prefix = path
            .iter_ancestors()
            .find(|directory| directory.as_str().is_literal())
            .unwrap_or_else(|| path.clone());
        let real_path = self
            .resolve_write_path(&literal_prefix)
            .join(path.strip_base(&literal_prefix).unwrap_or_default());
        if real_path != *path {
            // The project or home directory may itself be behind a symlink.
            let mut bases = self.get_project_roots().iter().chain([self.get_home_directory()]);
            let rebased = bases.find_map(|base| {
                Some(base.join(real_path.strip_base(&self.world.resolve_real_path(base).ok()?)?))
            });
            aliases.extend(Some(rebased.unwrap_or(real_path)).filter(|real_path| real_path != path));
        }
        for (variable, default_name) in
            HOST_DIRECTORIES.iter().filter_map(|directory| Some((directory.variable?, directory.name)))
        {
            let custom_directory = self
                .runtime_context
                .get_env_var(variable)
                .and_then(|directory| AbsPath::parse(directory).ok());
            aliases.extend(custom_directory.and_then(|custom_directory| {
                Some(self.get_home_directory().join(default_name).join(path.strip_base(&custom_directory)?))
            }));
        }
        aliases
    }

    /// Returns whether git lists a tracked file under `directory`, or with `include_untracked`, any file that is not
    /// ignored. Returns `None` if git fails.
    pub fn has_git_files(&self, directory: &AbsPath, include_untracked: bool) -> Option<bool> {
        // A repository can set these for the hook, and git would then describe some other index.
        let is_redirected = ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR"]
            .iter()
            .any(|name| self.runtime_context.env.contains_key(*name));
        if is_redirected || self.has_git_failed.get() {
            return None;
        }
        let untracked_options: &[_] =
            if include_untracked { &["--others", "--exclude-standard"] } else { &[] };
        let query = git::build_query(
            directory,
            &[&["ls-files", "--cached"], untracked_options].concat(),
            String::new(),
        );
        let listing = git::extract_stdout(self.world.execute_queries(&[query]).pop()?).ok();
        self.has_git_failed.set(listing.is_none());
        listing.map(|listing| !listing.is_empty())
    }
}

/// Returns true if `pattern` may match `path` or one of its ancestors.
pub fn matches_path_or_ancestor(pattern: &AbsPath, path: &AbsPath) -> bool {
    if !pattern.as_str().contains_matching(is_wildcard) {
        return path.is_within(pattern);
    }
    let split_components = |path: &AbsPath| -> Vec<String> {
        let text = if path.get_style() == PathStyle::Windows {
            path.as_str().to_lowercase()
        } else {
            path.as_str().to_owned()
        };
        text.split('/').filter(|component| !component.is_empty()).map(str::to_owned).collect()
    };
    let path = split_components(path);
    // The possible numbers of `path` components that the pattern has consumed so far.
    let mut matched_counts = vec![0];
    for component in split_components(pattern) {
        matched_counts = match matched_counts.first() {
            Some(&first) if component.starts_with(GLOB_RECURSIVE) => (first..path.len()).collect(),
            _ => matched_counts
                .iter()
                .filter(|&&index| path.get(index).is_some_and(|name| matches_file_name(&component, name)))
                .map(|index| index + 1)
                .collect(),
        };
    }
    !matched_counts.is_empty()
}
