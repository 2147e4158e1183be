//! Writing, copying, moving and linking.

use forestay_base::path::AbsPath;
use forestay_base::request::ContentChange;
use forestay_base::world::FileType;

use super::is_socket;
use crate::effect::{Action, Resource, Target, WriteMode};
use crate::interpreter::analyzer::{Analyzer, ExecutionTarget};
use crate::interpreter::settings;
use crate::value::{self, AbstractText, GLOB_RECURSIVE, GLOB_STAR, UNKNOWN_TEXT};

impl Analyzer<'_> {
    pub fn record_write(&mut self, cwd: &AbsPath, text: &str, change: ContentChange<'_>) {
        let (ContentChange::Replace(content)
        | ContentChange::Append(content)
        | ContentChange::Edit(_, content)) = change;
        if is_socket(text) {
            return self.record_socket_send(content);
        }
        if matches!(text, "/dev/null" | "/dev/stdout" | "/dev/stderr" | "/dev/tty" | "nul" | "NUL") {
            return;
        }
        if text.get(..17).is_some_and(|prefix| prefix.eq_ignore_ascii_case(r"\\.\PhysicalDrive")) {
            return self.record_effect(Action::Write, Target::Device, text);
        }
        // Truncating many files loses as much data as deleting them.
        if change == ContentChange::Replace("") && text.contains_matching(value::is_wildcard) {
            self.record_delete(cwd, text, false);
        }
        let replaces_content = matches!(change, ContentChange::Replace(_));
        for path in self.resolve_paths(cwd, text) {
            let (target, classified_path) = match self.classify_with_aliases(&path, true, |path| {
                self.get_context().classify_write(path, replaces_content)
            }) {
                (Target::Hooks, classified_path)
                    if !settings::removes_hooks(self.get_context(), &classified_path, change) =>
                {
                    (Target::AgentSettings, classified_path)
                }
                (Target::AgentSettings, classified_path)
                    if settings::contains_hook_disabling_setting(content) =>
                {
                    (Target::Hooks, classified_path)
                }
                (Target::Ordinary, classified_path)
                    if !self.get_scope().in_existing_script
                        && self.get_context().is_python_startup_code(&classified_path, content) =>
                {
                    (Target::Startup, classified_path)
                }
                // A project's own script may generate its `.env` and install its git hooks.
                (Target::Secret | Target::Startup, classified_path)
                    if self.get_scope().in_existing_script
                        && self.get_context().find_project_root(&classified_path).is_some() =>
                {
                    (Target::Ordinary, classified_path)
                }
                classification => classification,
            };
            if self.should_record(target) {
                let mut effect =
                    self.create_effect(Action::Write, target, Resource::from_encoded_path(&classified_path));
                effect.write_mode = Some(match change {
                    ContentChange::Replace(_) => WriteMode::Truncate,
                    ContentChange::Append(_) => WriteMode::Append,
                    ContentChange::Edit(..) => WriteMode::Edit,
                });
                self.append_effect(effect);
            }
            if !self.charge_step(content.len()) {
                return;
            }
            let text = match (change, self.file_overlay.contents.remove(&path)) {
                (ContentChange::Replace(_), _) => content.to_owned(),
                (ContentChange::Append(_), Some(old_content)) => old_content + content,
                (ContentChange::Append(_), None) => self.get_file_value(path.clone()) + "\n" + content,
                (ContentChange::Edit(..), Some(old_content)) => old_content,
                (ContentChange::Edit(..), None) => continue,
            };
            self.file_overlay.contents.insert(path, text);
        }
    }

    /// Removes the unknown text from the modelled contents of a file that was just opened for incremental writes.
    pub fn clear_unknown_content(&mut self, cwd: &AbsPath, path_text: &str) {
        let path = self.resolve_path(cwd, path_text);
        self.file_overlay
            .contents
            .entry(path)
            .and_modify(|path_text| path_text.retain(|c| c != UNKNOWN_TEXT));
    }

    /// Records a copy of `source_text` to `destination_text`, which may be a directory.
    pub fn record_copy(&mut self, cwd: &AbsPath, source_text: &str, destination_text: &str, recursive: bool) {
        let (source, destination_operand) =
            (self.resolve_path(cwd, source_text), self.resolve_path(cwd, destination_text));
        // In `cp "$f" dir/"${f##*/}"`, each match of a glob keeps its name.
        if source.get_file_name().contains_matching(value::is_wildcard)
            && source.get_file_name() == destination_operand.get_file_name()
            && !destination_text.ends_with('/')
        {
            return self.record_copy(
                cwd,
                source_text,
                &format!("{}/", destination_operand.join("..").as_str()),
                recursive,
            );
        }
        let is_directory = destination_text.ends_with(['/', '\\']) || self.is_directory(&destination_operand);
        if is_directory && let Some(sources) = self.expand_sources(&source, &destination_operand) {
            return sources
                .iter()
                .for_each(|source| self.record_copy(cwd, source.as_str(), destination_text, recursive));
        }
        let nested_path = format!("{destination_text}/{}", source.get_file_name());
        let destination_text = if is_directory { nested_path.as_str() } else { destination_text };
        // A copy is still protected if its path classifies as a secret and is not temporary.
        let destination = self.resolve_path(cwd, destination_text);
        if recursive && self.get_context().get_file_type(&source) == Some(FileType::Directory) {
            // `cp -r dir/. to` and `rsync -a dir/ to` copy the entries, not the directory.
            let directory =
                if source_text.ends_with(['/', '.']) { &destination_operand } else { &destination };
            for entry in
                self.expand_sources(&source.join(&GLOB_STAR.to_string()), directory).unwrap_or_default()
            {
                self.record_write(
                    directory,
                    entry.get_file_name(),
                    ContentChange::Replace(&UNKNOWN_TEXT.to_string()),
                );
            }
        }
        let remains_protected = self.get_context().classify_read(&destination, recursive) == Target::Secret
            && !self.get_context().is_temporary_path(&destination);
        let content = if remains_protected {
            self.get_file_value(source)
        } else {
            self.record_file_read(Action::Copy, cwd, source_text, recursive)
        };
        self.record_write(cwd, destination_text, ContentChange::Replace(&content));
        // If the disk does not show whether `.claude` is a directory, the file may be created inside it.
        if !is_directory
            && self.get_context().get_file_type(&destination_operand).is_none()
            && self.get_context().classify_write(&self.resolve_path(cwd, &nested_path), false)
                == Target::Hooks
        {
            self.record_write(cwd, &nested_path, ContentChange::Replace(&content));
        }
    }

    /// Returns the files that `pattern` matches, if their names decide whether a copy into `directory` replaces
    /// one of Forestay's files or an agent's settings.
    pub fn expand_sources(&self, pattern: &AbsPath, directory: &AbsPath) -> Option<Vec<AbsPath>> {
        if !pattern.get_file_name().contains_matching(value::is_wildcard)
            || self.get_scope().execution_target != ExecutionTarget::Local
            || !self.get_context().may_match_protected_file(
                &directory.join(&pattern.get_file_name().replace(GLOB_RECURSIVE, &GLOB_STAR.to_string())),
            )
        {
            return None;
        }
        let mut sources = self.get_context().expand_glob(pattern).ok()?;
        let written_paths = self.file_overlay.contents.keys().filter(|path| path.as_str().is_literal());
        sources.extend(written_paths.filter(|path| pattern.as_str().matches_glob(path.as_str())).cloned());
        Some(sources).filter(|sources| !sources.is_empty())
    }

    pub fn record_move(&mut self, cwd: &AbsPath, source_text: &str, destination_text: &str) {
        self.record_move_or_chmod(Action::Move, cwd, source_text, true);
        self.record_copy(cwd, source_text, destination_text, false);
        let (source, mut destination) =
            (self.resolve_path(cwd, source_text), self.resolve_path(cwd, destination_text));
        if destination_text.ends_with('/') || self.is_directory(&destination) {
            destination = destination.join(source.get_file_name());
        }
        if self.get_context().is_temporary_path(&destination) {
            self.file_overlay.moved_paths.insert(destination, source);
        }
    }

    pub fn record_symlink(&mut self, cwd: &AbsPath, target: &str, name: &str) {
        let link = self.resolve_path(cwd, name);
        let destination = self.resolve_path(&link.join(".."), target);
        self.record_write(cwd, name, ContentChange::Replace(&UNKNOWN_TEXT.to_string()));
        self.file_overlay.contents.remove(&link);
        self.file_overlay.symlinks.insert(link, destination);
    }

    pub fn record_mkdir(&mut self, cwd: &AbsPath, path_text: &str) {
        let path = self.resolve_path(cwd, path_text);
        let is_new = self.get_context().cwd_exists()
            && path.as_str().is_literal()
            && self.get_context().get_file_type(&path).is_none();
        self.file_overlay.created_directories.entry(path).or_insert(is_new);
    }
}
