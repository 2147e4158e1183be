//! Classifies a path for each file operation.

mod analysis_context;
mod delete;
mod glob;
mod path_set;

pub use self::path_set::{PathPolicy, PathSet, resolve_pattern};
mod table;

pub use analysis_context::{AnalysisContext, matches_path_or_ancestor};
pub use delete::DeleteOptions;
use forestay_base::path::AbsPath;
pub(crate) use table::HOST_DIRECTORIES;
use table::{
    AGENT_SETTINGS, DEVICE, FORESTAY_FILES, HOOKS, LIKELY_SECRET, LOGS, PYTHON_SITE, PathComponents, SECRET,
    SOURCE, STARTUP, SYSTEM,
};

use crate::effect::Target;
use crate::value::{AbstractText, GLOB_BRACKET, GLOB_QUESTION, GLOB_RECURSIVE, GLOB_STAR, is_wildcard};

/// Returns true if `name` is a conventional source directory, such as `src` or `docs/`.
pub fn is_source_directory(name: &str) -> bool {
    SOURCE.contains_name(name)
}

/// Returns true for `*`, `.*`, `*.*`, `.[!.]*` and similar patterns, which match all entries or all hidden entries of a
/// directory.
fn matches_everything(component: &str) -> bool {
    component.contains([GLOB_STAR, GLOB_RECURSIVE])
        && component.chars().all(|c| {
            matches!(c, GLOB_STAR | GLOB_RECURSIVE | GLOB_QUESTION | GLOB_BRACKET | '.' | '!' | '^' | ']')
        })
}

/// Returns the directory whose entries `path` matches in full (`dir` for `dir/*`), or else `path`.
fn strip_match_all_suffix(path: &AbsPath) -> AbsPath {
    path.iter_ancestors()
        .find(|directory| !matches_everything(directory.get_file_name()))
        .unwrap_or_else(|| path.clone())
}

impl AnalysisContext<'_> {
    pub fn classify_read(&self, path: &AbsPath, recursive: bool) -> Target {
        let components = self.split_path(path);
        let matches_dotfiles = matches_everything(path.get_file_name())
            && table::matches_file_name(path.get_file_name(), ".env");
        if matches_dotfiles
            || SECRET.may_match_recursively(&components)
            || self.path_policy.secret.may_contain_path(path)
        {
            return Target::Secret;
        }
        if LIKELY_SECRET.contains_path(&components) {
            return Target::LikelySecret;
        }
        if !(recursive || path.get_file_name().contains(GLOB_RECURSIVE)) {
            return Target::Ordinary;
        }
        let directory = strip_match_all_suffix(path);
        let components = self.split_path(&directory);
        match (
            SECRET.get_entry_depth(&components),
            components.home_depth.map(|index| components.segments.len() - index),
        ) {
            (Some(_), Some(0)) => Target::LikelySecret,
            // A host's directory is searched for skills and settings far more often than for its token file.
            (Some(_), _) if HOOKS.get_entry_depth(&components).is_some() => {
                let has_token = [".credentials.json", "auth.json"]
                    .iter()
                    .any(|name| self.get_file_type(&directory.join(name)).is_some());
                if has_token { Target::LikelySecret } else { Target::Ordinary }
            }
            (Some(1), Some(_)) if !matches!(directory.get_file_name(), ".config" | ".cargo" | "Library") => {
                Target::Secret
            }
            _ => Target::Ordinary,
        }
    }

    pub fn classify_write(&self, path: &AbsPath, replaces_content: bool) -> Target {
        let components = self.split_path(path);
        if DEVICE.may_contain_path(&components) {
            return Target::Device;
        }
        if let Some(target) = self.classify_protected_path(path, &components, false) {
            return target;
        }
        let is_project_or_temporary =
            || self.find_project_root(path).is_some() || self.is_temporary_path(path);
        let has_content = || self.world.stat(path).is_ok_and(|stat| stat.size > 0);
        if STARTUP.may_contain_path(&components) && !self.is_temporary_path(path) {
            Target::Startup
        } else if get_git_internal_components(&components)
            .is_some_and(|git_components| !is_git_transient_file(git_components))
            && !self.is_temporary_path(path)
        {
            Target::GitDir
        } else if SECRET.contains_path(&components)
            && (!is_project_or_temporary() && !path.get_file_name().starts_with(".env")
                || replaces_content && has_content() && !self.is_temporary_path(path))
        {
            Target::Secret
        } else if SYSTEM.contains_path(&components)
            && components.home_depth.is_none()
            && !is_project_or_temporary()
        {
            Target::SystemFile
        } else if replaces_content && LOGS.contains_path(&components) {
            Target::Logs
        } else {
            Target::Ordinary
        }
    }

    /// Whether each later Python process would run `content`. Of a `.pth` file, only `import` lines are code.
    pub fn is_python_startup_code(&self, path: &AbsPath, content: &str) -> bool {
        let is_in_site_packages = || PYTHON_SITE.contains_path(&self.split_path(path));
        let is_executed = match path.get_file_name() {
            "sitecustomize.py" | "usercustomize.py" => is_in_site_packages() || !path.as_str().is_literal(),
            name if name.ends_with(".pth") => {
                content.lines().any(|line| line.starts_with("import "))
                    || ((content.is_empty() || content.is_fully_unknown()) && is_in_site_packages())
            }
            _ => false,
        };
        is_executed && !self.is_temporary_path(path)
    }

    fn may_match_forestay_file(&self, path: &AbsPath, components: &PathComponents<'_>) -> bool {
        let is_program = self.runtime_context.program.as_ref().is_some_and(|program| {
            // A binary built in the project is the agent's output, not the installed guard.
            analysis_context::matches_path_or_ancestor(path, program)
                && (path == program
                    || path.get_file_name().contains_matching(is_wildcard)
                        && path.get_parent() == program.get_parent())
                && self.find_project_root(program).is_none()
        });
        is_program || FORESTAY_FILES.may_match_recursively(components) && !self.is_temporary_path(path)
    }

    /// Returns false if the disk proves that the wildcards in `path` match none of Forestay's files, as in
    /// `rm bin/*`.
    fn has_forestay_file_match(&self, path: &AbsPath) -> bool {
        if !path.get_file_name().contains_matching(is_wildcard)
            || path.as_str().contains(GLOB_RECURSIVE)
            || !self.cwd_exists()
        {
            return true;
        }
        let is_forestay_file = |path: &AbsPath| self.may_match_forestay_file(path, &self.split_path(path));
        is_forestay_file(&path.join(".."))
            || self.expand_glob(path).map_or(true, |matches| matches.iter().any(is_forestay_file))
    }

    /// Returns true if the wildcards in `path` may match one of Forestay's files or an agent's settings.
    pub fn may_match_protected_file(&self, path: &AbsPath) -> bool {
        let components = self.split_path(path);
        self.may_match_forestay_file(path, &components)
            || HOOKS.may_contain_path(&components)
            || AGENT_SETTINGS.may_contain_path(&components)
    }

    fn contains_protected_path(&self, directory: &AbsPath) -> bool {
        let has_match =
            |pattern: &AbsPath| self.expand_glob(pattern).is_ok_and(|matches| !matches.is_empty());
        // A bare name such as `*.sql` is not searched for in installed packages and caches.
        let is_cache = || table::CACHE.contains_path(&self.split_path(directory));
        self.path_policy.protected.has_pattern_under(directory)
            || (forestay_base::IS_FULL_BUILD
                && self
                    .path_policy
                    .protected
                    .list_patterns_below(directory)
                    .iter()
                    .any(|pattern| !is_cache() && has_match(pattern)))
    }

    /// Returns the target if `path` is a Forestay file, an agent setting or a protected path. With `recursive`, a
    /// directory is classified by its contents.
    fn classify_protected_path(
        &self,
        path: &AbsPath,
        components: &PathComponents<'_>,
        recursive: bool,
    ) -> Option<Target> {
        let directory = strip_match_all_suffix(path);
        let is_affected = |pattern_set: &table::PathPatternSet| {
            let contains_entry = || {
                recursive
                    && pattern_set
                        .get_entry_depth(&self.split_path(&directory))
                        .is_some_and(|depth| depth == 1)
            };
            (pattern_set.may_match_recursively(components) || contains_entry())
                && !self.is_temporary_path(path)
        };
        if self.may_match_forestay_file(path, components) && self.has_forestay_file_match(path) {
            Some(Target::Guard)
        } else if is_affected(&HOOKS) {
            Some(Target::Hooks)
        } else if self.path_policy.protected.may_contain_path(path)
            || recursive && self.contains_protected_path(&directory)
        {
            Some(Target::Protected)
        } else {
            AGENT_SETTINGS
                .may_contain_path(components)
                .then_some(Target::AgentSettings)
                .filter(|_| !self.is_temporary_path(path))
        }
    }

    /// Returns true if `path` is a startup file or an installed tool, as opposed to a script of the project or the
    /// agent.
    pub fn is_installed(&self, path: &AbsPath) -> bool {
        let components = self.split_path(path);
        let is_hidden_in_home =
            components.home_depth.and_then(|index| components.segments.get(index)).is_some_and(|first| {
                first.starts_with('.')
                    && *first != forestay_hosts::SHARED_DIRECTORY_NAME
                    && HOST_DIRECTORIES.iter().all(|directory| directory.name != *first)
            });
        let is_package = components
            .segments
            .iter()
            .any(|component| matches!(*component, "node_modules" | "site-packages" | ".venv" | "venv"));
        is_package
            || ((is_hidden_in_home
                || SYSTEM.contains_path(&components)
                || path.as_str().starts_with("/usr/local/")
                || path.as_str().starts_with("/opt/"))
                && self.find_project_root(path).is_none())
    }

    pub fn is_device(&self, path: &AbsPath) -> bool {
        DEVICE.may_contain_path(&self.split_path(path))
    }
}

/// Returns the components below a `.git` directory.
fn get_git_internal_components<'p>(components: &'p PathComponents<'p>) -> Option<&'p [&'p str]> {
    components
        .segments
        .iter()
        .position(|component| component.eq_ignore_ascii_case(".git"))
        .map(|index| &components.segments[index + 1..])
}

/// Returns true for files that git leaves behind or recreates, or that users edit manually.
fn is_git_transient_file(git_components: &[&str]) -> bool {
    git_components.last().is_some_and(|name| {
        name.ends_with(".lock")
            || name.ends_with(".sample")
            || name.ends_with("MSG")
            || name.ends_with("_HEAD")
            || name.ends_with(".log")
    }) || matches!(
        git_components.first(),
        Some(&("info" | "rebase-merge" | "rebase-apply" | "sequencer" | "rr-cache" | "description"))
    )
}
