//! Models deletes, moves and permission changes.

use forestay_base::path::AbsPath;
use forestay_base::world::FileType;

use crate::effect::{Action, Resource, Target};
use crate::interpreter::analyzer::{Analyzer, ExecutionTarget};
use crate::interpreter::settings;
use crate::path_classes::DeleteOptions;
use crate::value::{AbstractText, AbstractValue, is_unconstrained};

impl Analyzer<'_> {
    fn get_delete_options(&self, recursive: bool) -> DeleteOptions {
        let scope = self.get_scope();
        DeleteOptions {
            recursive,
            is_elevated: scope.is_elevated,
            is_remote: scope.execution_target == ExecutionTarget::Remote,
            in_existing_script: scope.in_existing_script,
        }
    }

    fn classify_delete(&self, path: &AbsPath, follow_symlinks: bool, recursive: bool) -> (Target, AbsPath) {
        let options = self.get_delete_options(recursive);
        match self.classify_with_aliases(path, follow_symlinks, |path| {
            self.get_context().classify_delete(path, options)
        }) {
            (Target::Hooks, classified_path)
                if !settings::has_hooks(self.get_context(), &classified_path) =>
            {
                (Target::AgentSettings, classified_path)
            }
            (Target::Source | Target::Data | Target::Unversioned | Target::Outside, classified_path)
                if classified_path.iter_ancestors().any(|directory| {
                    self.file_overlay.created_directories.get(&directory) == Some(&true)
                }) =>
            {
                (Target::Disposable, classified_path)
            }
            classification => classification,
        }
    }

    pub fn is_disposable(&self, cwd: &AbsPath, path_text: &str) -> bool {
        self.classify_delete(&self.resolve_path(cwd, path_text), false, true).0 == Target::Disposable
    }

    pub fn record_delete(&mut self, cwd: &AbsPath, path_text: &str, recursive: bool) {
        for path in self.resolve_paths(cwd, path_text) {
            let (mut target, classified_path) =
                self.classify_delete(&path, path_text.ends_with('/'), recursive);
            self.record_temp_directory_delete(&path);
            let moved_entry = self
                .file_overlay
                .moved_paths
                .range(&path..)
                .next()
                .filter(|(destination, _)| recursive && destination.is_within(&path));
            if let Some(source) = moved_entry
                .map(|(destination, _)| destination.clone())
                .and_then(|destination| self.file_overlay.moved_paths.remove(&destination))
            {
                self.with_nested_scope(|analyzer| analyzer.record_delete(cwd, source.as_str(), true));
            }
            // `${out:-build}/*` deletes everything in `$out` if that is set.
            if self.get_scope().uses_default_value && recursive && target == Target::Ordinary {
                target = Target::Unresolved;
            }
            // After a failed `cd`, a wildcard matches files in the old directory, but a literal path meant for the new
            // one probably does not exist.
            let after_failed_cd = self.get_scope().after_failed_cd && !path_text.starts_with('/');
            let likely_exists = || {
                target != Target::Outside
                    && (!path_text.trim_end_matches('/').contains('/')
                        || self.get_context().get_file_type(&classified_path).is_some())
            };
            if after_failed_cd && path_text.is_literal() && !likely_exists() {
                continue;
            }
            if self.should_record(target) {
                let mut effect =
                    self.create_effect(Action::Delete, target, to_resource(path_text, &classified_path));
                effect.provenance.after_failed_cd = after_failed_cd;
                self.append_effect(effect);
            }
        }
    }

    /// Records a delete by a tool that accepts either a file or a directory.
    pub fn record_entry_delete(&mut self, cwd: &AbsPath, path_text: &str) {
        let path = self.resolve_path(cwd, path_text);
        let is_file = self.get_context().get_file_type(&path).map_or_else(
            || path.get_file_name().rfind('.').is_some_and(|index| index > 0),
            |kind| kind == FileType::File,
        );
        self.record_delete(cwd, path_text, !is_file);
    }

    /// Records a move, or a change of owner or mode. The data is kept, but whatever depends on the path breaks.
    pub fn record_move_or_chmod(&mut self, action: Action, cwd: &AbsPath, path_text: &str, recursive: bool) {
        for path in self.resolve_paths(cwd, path_text) {
            let (target, classified_path) = self.classify_delete(&path, action == Action::Permit, recursive);
            self.record_resource_effect(action, target, to_resource(path_text, &classified_path));
        }
    }
}

/// Returns `path_text` if `path` starts with unknown text, and otherwise `path`.
fn to_resource(path_text: &str, path: &AbsPath) -> Resource {
    if path.strip_root().starts_with(is_unconstrained) {
        Resource::PathPattern(AbstractValue::from_encoded(path_text))
    } else {
        Resource::from_encoded_path(path)
    }
}
