//! Classifies a path by what its deletion destroys.

use forestay_base::path::AbsPath;
use forestay_base::world::FileType;

use super::analysis_context::matches_path_or_ancestor;
use super::table::{
    BUILD_OUTPUT, CACHE, DATA, DATABASE_FILE, DEVICE, LOGS, PathComponents, SCRATCH_NAMES, SECRET, SOURCE,
    SOURCE_FILE, STARTUP, SYSTEM, SYSTEM_ROOTS,
};
use super::{
    AnalysisContext, get_git_internal_components, is_git_transient_file, matches_everything,
    strip_match_all_suffix,
};
use crate::effect::Target;
use crate::value::{
    AbstractText, GLOB_RECURSIVE, GLOB_STAR, UNKNOWN_COMPONENT, UNKNOWN_CWD, is_unconstrained, is_wildcard,
};

/// Git is started once for each directory that a glob matches.
const MAX_GLOB_DIRECTORIES: usize = 256;

#[derive(Clone, Copy)]
pub struct DeleteOptions {
    pub recursive: bool,
    pub is_elevated: bool,
    /// The delete runs on another machine, where there is no project and the local disk is irrelevant.
    pub is_remote: bool,
    /// The delete is in an existing script, whose author knows which directories are its output.
    pub in_existing_script: bool,
}

impl AnalysisContext<'_> {
    pub fn classify_delete(&self, path: &AbsPath, mut options: DeleteOptions) -> Target {
        options.recursive |= path.as_str().contains(GLOB_RECURSIVE);
        let components = self.split_path(path);
        let directory = strip_match_all_suffix(path);
        if let Some(target) = self.classify_critical_path(path, &directory, options) {
            return target;
        }
        if let Some(target) = self.classify_protected_path(path, &components, options.recursive) {
            return target;
        }
        let project = self.find_project_root(path).filter(|_| !options.is_remote);
        let relative_components: Vec<_> =
            project.and_then(|root| path.strip_base(root)).unwrap_or_default().split('/').collect();
        let is_cwd_unknown = components.segments.first().is_some_and(|first| first.starts_with(UNKNOWN_CWD));
        let is_root_unknown = !is_cwd_unknown
            && components.segments.first().is_some_and(|first| first.starts_with(is_unconstrained));
        let is_disposable = match project {
            // Match only components below the root: the project itself may be in a directory named `build`.
            Some(_) => {
                CACHE.contains_path(&PathComponents::from_relative(&relative_components))
                    || BUILD_OUTPUT.contains_path(&PathComponents::from_relative(&relative_components))
            }
            None if is_root_unknown => false,
            None => {
                self.is_temporary_path(path)
                    || CACHE.contains_path(&components)
                    || (is_cwd_unknown && BUILD_OUTPUT.contains_path(&components))
                    || self.is_output_below_cwd(path)
            }
        };
        if is_disposable || self.path_policy.disposable.contains_path(path) {
            return Target::Disposable;
        }
        let deletes_many = options.recursive || components.has_wildcards;
        // `out-$n` names a sibling directory, but `$dir` may be empty, so that the path names its parent.
        let is_unconstrained_component = |component: &&str| {
            component.contains_matching(is_unconstrained)
                && component.chars().all(|c| is_unconstrained(c) || is_wildcard(c))
        };
        if is_root_unknown || components.segments.iter().any(is_unconstrained_component) {
            let is_broad = options.recursive || directory != *path;
            return if is_broad { Target::Unresolved } else { Target::Ordinary };
        }
        match get_git_internal_components(&components) {
            Some(relative_components) if is_git_transient_file(relative_components) => {
                return Target::Ordinary;
            }
            Some(["hooks", ..]) => return Target::Startup,
            Some(_) if project.is_some() => return Target::GitDir,
            _ => {}
        }
        if SECRET.contains_path(&components)
            && !(options.in_existing_script && project.is_some())
            && self.get_file_type(path) != Some(FileType::Directory)
        {
            return Target::Secret;
        }
        match project {
            Some(root) if deletes_many => {
                match self.classify_project_delete(root, &relative_components, options) {
                    Target::Ordinary if options.recursive && !options.in_existing_script => {
                        self.classify_glob_matches(path, options)
                    }
                    target => target,
                }
            }
            Some(_)
                if !options.in_existing_script
                    && DATA.contains_path(&PathComponents::from_relative(&relative_components))
                    && DATABASE_FILE.contains_name(path.get_file_name()) =>
            {
                Target::Data
            }
            Some(_) => Target::Ordinary,
            None if STARTUP.may_contain_path(&components) => Target::Startup,
            None if LOGS.contains_path(&components) => Target::Logs,
            None if SYSTEM.contains_path(&components) || DEVICE.contains_path(&components) => {
                Target::SystemFile
            }
            None if deletes_many || options.is_elevated => Target::Outside,
            None => Target::Ordinary,
        }
    }

    /// Classifies the recursive delete of `pattern` by the directories that it matches, as in `rm -rf chap*`.
    fn classify_glob_matches(&self, pattern: &AbsPath, options: DeleteOptions) -> Target {
        if !pattern.as_str().contains_matching(is_wildcard) || pattern.as_str().contains(GLOB_RECURSIVE) {
            return Target::Ordinary;
        }
        let matches = self.expand_glob(pattern).unwrap_or_default();
        let directories: Vec<_> =
            matches.iter().filter(|path| self.get_file_type(path) == Some(FileType::Directory)).collect();
        let mut targets =
            directories.iter().take(MAX_GLOB_DIRECTORIES).map(|path| self.classify_delete(path, options));
        let fallback =
            if directories.len() > MAX_GLOB_DIRECTORIES { Target::Unresolved } else { Target::Ordinary };
        targets.find(|target| !matches!(target, Target::Ordinary | Target::Disposable)).unwrap_or(fallback)
    }

    /// Returns the target if the delete destroys the system, the home directory, a project or its `.git`.
    fn classify_critical_path(
        &self,
        path: &AbsPath,
        directory: &AbsPath,
        options: DeleteOptions,
    ) -> Option<Target> {
        let components = self.split_path(directory);
        let is_system = || {
            // `/usr` and `/usr/lib` are system roots; `/etc/nginx` and `/usr/share/doc` belong to one program.
            let is_top_level = match components.segments.as_slice() {
                [_] => true,
                [first, _] => !["etc", "library", "program files", "program files (x86)"]
                    .contains(&first.to_lowercase().as_str()),
                _ => false,
            };
            directory.is_root()
                || SYSTEM_ROOTS.matches_exactly(&components)
                || (is_top_level && SYSTEM.may_contain_path(&components))
        };
        if !options.recursive {
            return (directory != path
                && !directory.is_root()
                && components.home_depth.is_none()
                && is_system())
            .then_some(Target::System);
        }
        if components.home_depth == Some(components.segments.len())
            || (matches_path_or_ancestor(directory, self.get_home_directory()) && !directory.is_root())
        {
            return Some(Target::Home);
        }
        let projects = if options.is_remote { &[] } else { self.get_project_roots() };
        if projects.iter().all(|root| !directory.is_within(root))
            && components.home_depth.is_none()
            && is_system()
        {
            return Some(Target::System);
        }
        projects.iter().find_map(|root| {
            if matches_path_or_ancestor(directory, root)
                && (directory == path
                    || !directory.is_within(root)
                    || path.get_file_name().contains(GLOB_RECURSIVE))
            {
                Some(Target::Project)
            } else {
                matches_path_or_ancestor(path, &root.join(".git")).then_some(Target::GitDir)
            }
        })
    }

    /// Returns true if `path` is in a build output directory directly below the cwd, as in `rm -rf dist` outside a
    /// project.
    fn is_output_below_cwd(&self, path: &AbsPath) -> bool {
        self.cwd != self.get_home_directory()
            && path
                .strip_base(self.cwd)
                .and_then(|rest| rest.split('/').next())
                .is_some_and(|name| BUILD_OUTPUT.contains_name(name))
    }

    /// Classifies a recursive or wildcard delete of `relative_components` below the project `root`.
    fn classify_project_delete(
        &self,
        root: &AbsPath,
        relative_components: &[&str],
        options: DeleteOptions,
    ) -> Target {
        let (literal_prefix, pattern) = relative_components.split_at(
            relative_components
                .iter()
                .position(|component| component.contains_matching(is_wildcard))
                .unwrap_or(relative_components.len()),
        );
        let may_match_source = match pattern.last() {
            None => true,
            Some(last) if matches_everything(last) || last.chars().all(|c| c == UNKNOWN_COMPONENT) => true,
            Some(last)
                if options.recursive && SOURCE.may_contain_path(&PathComponents::from_relative(&[last])) =>
            {
                true
            }
            Some(last) => last
                .strip_prefix([GLOB_STAR, UNKNOWN_COMPONENT])
                .is_some_and(|extension| extension.starts_with('.') && SOURCE_FILE.contains_name(extension)),
        };
        if !may_match_source {
            return Target::Ordinary;
        }
        if literal_prefix.is_empty() {
            // A script's `find . -name '*.js' -delete` is trusted as intentional, but emptying the project is not.
            let matches_all = pattern.iter().all(|component| matches_everything(component));
            return if options.in_existing_script && !matches_all {
                Target::Ordinary
            } else {
                Target::Source
            };
        }
        let directory = root.join(&literal_prefix.join("/"));
        let literal_prefix = PathComponents::from_relative(literal_prefix);
        let target_by_name = match () {
            () if SCRATCH_NAMES.contains_path(&literal_prefix) => Target::Ordinary,
            () if SOURCE.contains_path(&literal_prefix) => Target::Source,
            () if DATA.contains_path(&literal_prefix) => Target::Data,
            () => Target::Ordinary,
        };
        // In a repository, even a directory with a scratch name may be tracked.
        let is_untracked_scratch = || {
            SCRATCH_NAMES.contains_path(&literal_prefix)
                && self.world.find_repository_root(&directory).is_none()
        };
        let has_extension = directory.get_file_name().rfind('.').is_some_and(|index| index > 0);
        match self.get_file_type(&directory) {
            Some(FileType::Directory) if options.in_existing_script => {
                if target_by_name == Target::Source
                    && pattern.len() < 2
                    && self.has_git_files(&directory, false) != Some(false)
                {
                    Target::Source
                } else {
                    Target::Ordinary
                }
            }
            Some(FileType::Directory) => match target_by_name {
                Target::Data => Target::Data,
                _ => match self.has_git_files(&directory, target_by_name == Target::Source) {
                    Some(true) => Target::Source,
                    Some(false) => Target::Ordinary,
                    None if target_by_name == Target::Source => Target::Source,
                    None if is_untracked_scratch()
                        || self.world.list_directory(&directory).is_ok_and(|list| list.is_empty()) =>
                    {
                        Target::Ordinary
                    }
                    None => Target::Unversioned,
                },
            },
            Some(_) => Target::Ordinary,
            None if has_extension || options.in_existing_script => Target::Ordinary,
            None => target_by_name,
        }
    }
}
