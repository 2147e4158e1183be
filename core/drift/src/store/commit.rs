//! The ordered file operations of one approval.

use forestay_base::outcome::{Outcome, Write};
use forestay_base::world::FileOperation;

use super::ApprovalKey;

#[derive(Default)]
pub struct ApprovalCommit {
    steps: Vec<CommitStep>,
}

enum CommitStep {
    /// If it fails, the later steps are skipped.
    Required(FileOperation),
    Optional(FileOperation),
}

impl ApprovalCommit {
    pub(crate) fn from_unsaved_key(key: &ApprovalKey) -> Self {
        Self { steps: Vec::from_iter(key.get_pending_write().map(CommitStep::Required)) }
    }

    pub(crate) fn add_required(&mut self, operation: FileOperation) {
        self.steps.push(CommitStep::Required(operation));
    }

    pub(crate) fn add_optional(&mut self, operation: FileOperation) {
        self.steps.push(CommitStep::Optional(operation));
    }

    pub(crate) fn append_commit(&mut self, next: Self) {
        self.steps.extend(next.steps);
    }

    pub fn into_writes(self, on_failure: &Outcome) -> Vec<Write> {
        let to_write = |step| match step {
            CommitStep::Required(operation) => operation.into_required_write(on_failure.clone()),
            CommitStep::Optional(operation) => operation.into_optional_write(),
        };
        self.steps.into_iter().map(to_write).collect()
    }
}
