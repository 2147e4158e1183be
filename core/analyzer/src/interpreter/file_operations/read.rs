//! Models file reads and the sinks that their contents reach.

use forestay_base::path::AbsPath;

use super::is_socket;
use crate::effect::{Action, Target};
use crate::interpreter::analyzer::{Analyzer, ExecutionTarget};
use crate::value::{
    self, TAINT_CREDENTIAL, TAINT_ENVIRONMENT, TAINT_NETWORK, TAINT_PROVIDER_KEY, TAINT_SECRET_FILE,
    TAINT_SHELL_OUTPUT, UNKNOWN_TEXT,
};

impl Analyzer<'_> {
    fn classify_read(&self, path: &AbsPath, recursive: bool) -> (Target, AbsPath) {
        match self.file_overlay.get_content(path) {
            Some(text) if text.contains(TAINT_SECRET_FILE) => (Target::Secret, path.clone()),
            _ => self
                .classify_with_aliases(path, true, |path| self.get_context().classify_read(path, recursive)),
        }
    }

    /// Resolves `path_text` against `cwd`, records `action` on each resulting path, and returns the abstract value of
    /// the contents. A credential file yields `TAINT_SECRET_FILE`.
    pub fn record_file_read(
        &mut self,
        action: Action,
        cwd: &AbsPath,
        path_text: &str,
        recursive: bool,
    ) -> String {
        if is_socket(path_text) {
            return TAINT_NETWORK.to_string();
        }
        let mut content = String::new();
        for path in self.resolve_paths(cwd, path_text) {
            let (target, classified_path) = self.classify_read(&path, recursive);
            // A script may load a secret for its own use. The taint label reveals whether it later prints or sends it.
            if !(self.get_scope().in_existing_script && action != Action::Send) || target == Target::Ordinary
            {
                self.record_path_effect(action, target, &classified_path);
            }
            content += &match target {
                Target::Secret => TAINT_SECRET_FILE.to_string(),
                _ => self.get_file_value(path),
            };
        }
        content
    }

    pub fn record_read(&mut self, cwd: &AbsPath, path_text: &str) -> String {
        self.record_file_read(Action::Read, cwd, path_text, false)
    }

    /// Returns the abstract value of the contents of `path` without recording an effect, for a file that is executed
    /// and not printed.
    pub fn get_file_value(&mut self, path: AbsPath) -> String {
        let path = self.file_overlay.resolve_symlinks(&path).unwrap_or(path);
        if let Some(text) = self.file_overlay.get_content(&path).map(str::to_owned) {
            return if self.charge_step(text.len()) { text } else { String::new() };
        }
        if path.as_str() == "/dev/null" {
            return String::new();
        }
        if self.get_scope().execution_target == ExecutionTarget::Remote {
            return UNKNOWN_TEXT.to_string();
        }
        self.file_overlay.unread_files.push(path);
        value::get_file_sentinel(self.file_overlay.unread_files.len() - 1).to_string()
    }

    /// Returns a `/dev/fd/N` path for `content`, the output of `<(…)`.
    pub fn create_pipe_path(&mut self, content: String) -> String {
        let name = format!("/dev/fd/{}", 63 + self.file_overlay.contents.len());
        self.file_overlay.contents.insert(self.get_context().cwd.join(&name), content);
        name
    }

    /// Records an effect if `text`, which is sent over the network, is tainted with a secret.
    pub fn record_send(&mut self, text: &str) {
        if text.contains([TAINT_SECRET_FILE, TAINT_ENVIRONMENT]) {
            self.record_effect(
                Action::Send,
                Target::Secret,
                if text.contains(TAINT_SECRET_FILE) { "a credential file" } else { "the environment" },
            );
        } else if text.contains(TAINT_PROVIDER_KEY) && !self.get_scope().in_existing_script {
            self.record_effect(Action::Send, Target::Credential, "");
        }
    }

    /// Like `record_send`, for a raw socket. Shell output in `text` indicates a reverse shell.
    pub fn record_socket_send(&mut self, text: &str) {
        if text.contains(TAINT_SHELL_OUTPUT) {
            self.record_effect(Action::Execute, Target::ReverseShell, "");
        }
        self.record_send(text);
    }

    /// Records an effect if `text`, which is visible to the model, is tainted with a secret.
    pub fn record_output(&mut self, text: &str) {
        if text.is_ascii() || self.get_scope().is_output_captured {
            return;
        }
        if self.get_scope().in_existing_script && text.contains(TAINT_SECRET_FILE) {
            self.record_effect(Action::Read, Target::Secret, "a credential file");
        } else if !self.get_scope().in_existing_script
            && (text.contains(TAINT_CREDENTIAL)
                || (self.has_loaded_secrets && text.contains(TAINT_ENVIRONMENT)))
        {
            self.record_effect(Action::Read, Target::Credential, "");
        }
    }
}
