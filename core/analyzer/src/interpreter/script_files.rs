//! Reads the files that a command runs. A file that exists but cannot be read is reported, never skipped.

use forestay_base::path::AbsPath;
use forestay_base::text::decode_text;
use forestay_base::world::{FileType, QueryError};

use super::analyzer::{Analyzer, ExecutionTarget};
use crate::effect::{Action, Target};
use crate::limits::MAX_TEXT_BYTES;
use crate::value::literal::escape_literal;
use crate::value::{AbstractText, is_unknown, is_wildcard};

/// Every executable format has a NUL within this many bytes.
const HEADER_BYTES: u64 = 256;

impl<'a> Analyzer<'a> {
    /// Records that code is run without having been analyzed. Unlike unknown text, it counts in a script too.
    pub fn record_unanalyzed(&mut self, cause: &str) {
        self.record_effect(Action::Execute, Target::Unanalyzed, cause);
    }

    /// Returns the local files that `path` names, apart from credential files.
    pub fn list_code_files(&mut self, path: &AbsPath) -> Vec<AbsPath> {
        if path.as_str().contains_matching(is_unknown) {
            return Vec::new();
        }
        let mut paths = vec![path.clone()];
        if path.as_str().contains_matching(is_wildcard) {
            paths = self.get_context().expand_glob(path).unwrap_or_else(|error| {
                self.record_unanalyzed(&format!("{path}: {error}"));
                Vec::new()
            });
        }
        // Reading `.env` would put its values into the analysis, and from there into a finding.
        paths.retain(|path| {
            let is_secret = matches!(
                self.get_context().classify_read(path, false),
                Target::Secret | Target::LikelySecret
            );
            self.has_loaded_secrets |= is_secret;
            !is_secret
        });
        paths
    }

    /// Returns true if the file at `path` is binary by the shell's test: its first line contains a NUL.
    pub fn is_binary_file(&self, path: &AbsPath) -> bool {
        forestay_base::IS_FULL_BUILD
            && self.get_context().world.read_range(path, 0, HEADER_BYTES).is_ok_and(|header| {
                decode_text(&header).lines().next().is_some_and(|first_line| first_line.contains('\0'))
            })
    }

    /// Returns the text of a script on the machine that runs the current command, or `None` if there is none.
    pub fn get_script_text(&mut self, path: &AbsPath) -> Option<&'a str> {
        (self.get_scope().execution_target != ExecutionTarget::Remote)
            .then(|| self.load_local_script(path))?
    }

    /// Reads from the local disk in any scope, because `ssh HOST sh < FILE` runs a local file remotely.
    pub fn load_local_script(&mut self, path: &AbsPath) -> Option<&'a str> {
        if !forestay_base::IS_FULL_BUILD || !path.as_str().is_literal() {
            return None;
        }
        if !self.script_texts.contains_key(path) {
            let text = self.read_script(path);
            self.script_texts.insert(path.clone(), text);
        }
        self.script_texts[path]
    }

    fn read_script(&mut self, path: &AbsPath) -> Option<&'a str> {
        let bytes = self.get_context().world.read_file(path, MAX_TEXT_BYTES as u64);
        let bytes =
            bytes.map_err(|error| self.record_read_error(path, &error, MAX_TEXT_BYTES as u64)).ok()?;
        // A shell drops NUL bytes and runs the rest.
        self.charge_step(bytes.len())
            .then(|| &*self.get_arena().alloc_str(&escape_literal(&decode_text(&bytes).replace('\0', ""))))
    }

    /// Records a failed read of code at `path`, unless the failure proves that nothing runs.
    pub fn record_read_error(&mut self, path: &AbsPath, error: &QueryError, max_bytes: u64) {
        let cause = match error {
            // A name that is not UTF-8 reaches the analyzer with U+FFFD, and cannot be opened by that name.
            QueryError::NotFound if path.as_str().contains('\u{fffd}') => "the path is not UTF-8".to_owned(),
            QueryError::NotFound => return,
            QueryError::NotAFile if self.get_context().get_file_type(path) == Some(FileType::Directory) => {
                return;
            }
            QueryError::NotAFile => "not a regular file".to_owned(),
            QueryError::TooLarge => format!("size exceeds the limit of {} MB", max_bytes >> 20),
            error => error.to_string(),
        };
        self.record_unanalyzed(&format!("{path}: {cause}"));
    }
}
