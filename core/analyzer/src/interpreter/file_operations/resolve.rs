//! Resolves text to paths, and finds each path's aliases.

use forestay_base::path::{AbsPath, PathStyle};
use forestay_base::world::FileType;

use crate::effect::Target;
use crate::interpreter::analyzer::{Analyzer, ExecutionTarget};
use crate::value::{AbstractText, UNKNOWN_CWD, UNKNOWN_TEXT, is_unconstrained};

impl Analyzer<'_> {
    /// Resolves `path_text` against `cwd`. A path that starts with unknown text is placed under an unknown root.
    pub fn resolve_path(&self, cwd: &AbsPath, path_text: &str) -> AbsPath {
        if self.get_scope().on_windows
            && cwd.get_style() == PathStyle::Posix
            && path_text.contains('\\')
            && !path_text.starts_with(r"\\")
        {
            return self.resolve_path(cwd, &path_text.replace('\\', "/"));
        }
        let on_windows = self.get_context().get_home_directory().get_style() == PathStyle::Windows;
        // Git Bash and WSL spell `C:\x` as `/c/x` and `/mnt/c/x`.
        let drive = path_text.strip_prefix("/mnt").or(on_windows.then_some(path_text)).map(str::as_bytes);
        if let Some(rest @ ([b'/', letter] | [b'/', letter, b'/', ..])) = drive
            && letter.is_ascii_alphabetic()
        {
            return cwd.join(&format!(
                "{}:/{}",
                char::from(*letter),
                &path_text[path_text.len() - rest.len() + 2..]
            ));
        }
        let path = if path_text.starts_with(is_unconstrained) {
            cwd.join(&format!("/{path_text}"))
        } else {
            cwd.join(path_text)
        };
        // `$dir/..` is unknown if `$dir` is.
        let was_unconstrained = path_text.contains_matching(is_unconstrained)
            || (!path_text.starts_with(['/', '\\'])
                && cwd.as_str().contains_matching(is_unconstrained)
                && path_text.contains(".."));
        if was_unconstrained && !path.as_str().contains_matching(is_unconstrained) {
            cwd.join(&format!("/{UNKNOWN_TEXT}"))
        } else {
            path
        }
    }

    /// Returns the working directory after `cd path_text`.
    pub fn resolve_new_cwd(&self, cwd: &AbsPath, path_text: &str) -> AbsPath {
        match path_text.strip_prefix(is_unconstrained) {
            Some(rest) => {
                self.resolve_path(cwd, &format!("{UNKNOWN_CWD}{}", rest.trim_start_matches(is_unconstrained)))
            }
            None => self.resolve_path(cwd, path_text),
        }
    }

    /// Expands a leading `~` in a path that no shell has expanded.
    pub fn expand_tilde(&self, path_text: &str) -> String {
        match path_text.strip_prefix('~').filter(|rest| rest.is_empty() || rest.starts_with(['/', '\\'])) {
            Some(rest) => format!("{}{rest}", self.get_context().get_home_directory().as_str()),
            None => path_text.to_owned(),
        }
    }

    /// Resolves `path_text` to paths outside any container. Multi-line text is a list of paths, as `find` prints.
    pub(super) fn resolve_paths(&mut self, cwd: &AbsPath, path_text: &str) -> Vec<AbsPath> {
        let mut paths = Vec::new();
        // A file name may contain a line break too.
        let is_one_path = path_text.trim_end().contains('\n')
            && path_text.len() <= 4096
            && self.resolve_path(cwd, path_text).iter_ancestors().any(|path| {
                path.get_file_name().contains('\n') && self.get_context().get_file_type(&path).is_some()
            });
        for line in path_text.lines().filter(|line| !line.is_empty()).chain(is_one_path.then_some(path_text))
        {
            // Each path component costs a lookup in the pattern tables and on disk.
            let depth = line.matches(['/', '\\']).count() + cwd.as_str().matches('/').count();
            if !self.charge_step((line.len() + cwd.as_str().len()).saturating_mul(depth + 4)) {
                break;
            }
            let path = self.resolve_path(cwd, line);
            match self.get_scope().execution_target {
                ExecutionTarget::Container(mounts) => {
                    paths.extend(mounts.iter().filter_map(|(container_path, host_path)| {
                        let (container_path, host_path) =
                            (AbsPath::parse(container_path).ok()?, AbsPath::parse(host_path).ok()?);
                        path.strip_base(&container_path).map(|rest| host_path.join(rest))
                    }))
                }
                _ => paths.push(path),
            }
        }
        paths
    }

    /// Calls `classify_path` on `path` and its aliases, and returns the first result that is neither ordinary nor
    /// disposable.
    pub(super) fn classify_with_aliases(
        &self,
        path: &AbsPath,
        follow_symlinks: bool,
        classify_path: impl Fn(&AbsPath) -> Target,
    ) -> (Target, AbsPath) {
        let direct_result = (classify_path(path), path.clone());
        let is_harmless = |target| matches!(target, Target::Ordinary | Target::Disposable);
        // Without `follow_symlinks`, a symlink in the last component is itself the operand.
        let (base, file_name) = if follow_symlinks || path.is_root() {
            (path.clone(), "")
        } else {
            (path.join(".."), path.get_file_name())
        };
        if self.get_scope().execution_target == ExecutionTarget::Remote
            || !is_harmless(direct_result.0)
            || path.as_str().len() > 4096
        {
            return direct_result;
        }
        let aliases = self
            .file_overlay
            .resolve_symlinks(&base)
            .into_iter()
            .chain(self.get_context().find_path_aliases(&base));
        aliases
            .map(|alias| alias.join(file_name))
            .map(|alias| (classify_path(&alias), alias))
            .find(|(target, _)| !is_harmless(*target))
            .unwrap_or(direct_result)
    }

    /// Returns true if `path_text` names a credential file on disk. Deleting one is itself blocked, so a test for
    /// it, as in `[ -f .env ] || cp .env.example .env`, is sure to succeed.
    pub fn is_existing_secret_file(&self, cwd: &AbsPath, path_text: &str) -> bool {
        let path = self.resolve_path(cwd, path_text);
        self.get_scope().execution_target == ExecutionTarget::Local
            && self.get_context().classify_read(&path, false) == Target::Secret
            && self.get_context().get_file_type(&path) == Some(FileType::File)
    }

    /// Returns true if a `cd` to `path` is certain to succeed.
    pub fn is_directory(&self, path: &AbsPath) -> bool {
        self.get_context().cwd.is_within(path)
            || self.get_context().get_home_directory().is_within(path)
            || *path == self.get_context().get_temp_directory()
            || self
                .file_overlay
                .created_directories
                .range(path..)
                .next()
                .is_some_and(|(created, _)| created.is_within(path))
            || (self.get_scope().execution_target == ExecutionTarget::Local
                && self.get_context().get_file_type(path) == Some(FileType::Directory))
    }
}
