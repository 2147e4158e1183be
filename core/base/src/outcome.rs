//! The result of a command or hook. The runtime applies the writes in order, then prints the output and exits.

use crate::diagnostic::Diagnostic;
use crate::text::escape_text;
use crate::world::FileOperation;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Outcome {
    pub stdout: String,
    pub stderr: String,
    pub exit_code: u8,
    pub writes: Vec<Write>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Write {
    pub operation: FileOperation,
    /// Set on a required write: if it fails, the runtime applies this outcome instead of the remaining one. The failure
    /// of any other write is ignored.
    pub on_failure: Option<Box<Outcome>>,
}

/// The result of a command, before the CLI renders its `report` as text or JSON.
#[derive(Debug)]
pub struct CommandResult<Report> {
    pub report: Report,
    pub exit_code: u8,
    pub writes: Vec<Write>,
}

impl<Report> CommandResult<Report> {
    pub fn into_outcome(self, render_stdout: impl FnOnce(&Report) -> String) -> Outcome {
        Outcome { writes: self.writes, ..Outcome::from_stdout(render_stdout(&self.report), self.exit_code) }
    }
}

impl FileOperation {
    pub fn into_optional_write(self) -> Write {
        Write { operation: self, on_failure: None }
    }

    pub fn into_required_write(self, on_failure: Outcome) -> Write {
        Write { operation: self, on_failure: Some(Box::new(on_failure)) }
    }
}

impl Outcome {
    pub fn from_stdout(stdout: impl Into<String>, exit_code: u8) -> Self {
        Self { stdout: stdout.into(), exit_code, ..Self::default() }
    }

    pub fn from_error(error: impl Into<Diagnostic>, exit_code: u8) -> Self {
        Self::from_stderr(format!("forestay: {}\n", escape_text(&error.into().to_string())), exit_code)
    }

    pub fn from_stderr(stderr: impl Into<String>, exit_code: u8) -> Self {
        Self { stderr: stderr.into(), exit_code, ..Self::default() }
    }

    /// Applies the writes in order, and returns the outcome to print: this one, or the `on_failure` of a required write
    /// that failed. Its `writes` is empty.
    pub fn apply_writes(mut self, apply_operation: &impl Fn(&FileOperation) -> Result<(), String>) -> Self {
        for write in std::mem::take(&mut self.writes) {
            if let (Err(error), Some(mut on_failure)) = (apply_operation(&write.operation), write.on_failure)
            {
                on_failure.stderr += &format!("forestay: {}\n", escape_text(&error));
                return on_failure.apply_writes(apply_operation);
            }
        }
        self
    }
}
