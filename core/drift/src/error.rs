//! The errors of the drift commands and hooks.

use forestay_base::diagnostic::Diagnostic;
use forestay_base::text::truncate_and_escape;

#[derive(Debug, Clone, PartialEq)]
pub enum DriftError {
    CorruptBaseline {
        file: String,
        reason: String,
    },
    /// The pending changes do not have the digest that the user passed.
    StaleDigest,
    UnknownItem {
        selector: String,
    },
    UnknownApproval {
        selector: String,
    },
    /// No terminal is available to confirm the changes that have `pending_digest`.
    Unconfirmed {
        pending_digest: String,
    },
    /// The key or the project root changed between the preview and the commit.
    ConcurrentChange,
    SaveFailed,
    InstallNotSaved,
    UnusableLock {
        reason: String,
    },
    NotRepository,
    UnreadableIndex {
        cause: String,
    },
}

impl From<DriftError> for Diagnostic {
    fn from(error: DriftError) -> Self {
        match error {
            DriftError::CorruptBaseline { file, reason } => Self::new(
                "drift.corrupt-baseline",
                format!("the approved baseline cannot be trusted: {file} {reason}. Nothing was compared"),
            )
            .with_help("Restore the file, or review everything again with `forestay approve --reset`"),
            DriftError::StaleDigest => Self::new(
                "drift.stale-digest",
                "the agent has changed since that digest was shown, so nothing was approved",
            )
            .with_help("run `forestay status` again"),
            DriftError::UnknownItem { selector } => Self::new(
                "drift.unknown-item",
                format!("no item is named {:?}", truncate_and_escape(&selector, 200)),
            )
            .with_help("`forestay show` lists them"),
            DriftError::UnknownApproval { selector } => Self::new(
                "drift.unknown-approval",
                format!(
                    "no approved item is named {:?}, so nothing was revoked",
                    truncate_and_escape(&selector, 200)
                ),
            ),
            DriftError::Unconfirmed { pending_digest } => Self::new(
                "drift.unconfirmed",
                "nothing was approved, because there is no terminal for confirmation",
            )
            .with_help(format!("to approve exactly this, add `--yes --digest {pending_digest}`")),
            DriftError::ConcurrentChange => Self::new(
                "drift.concurrent-change",
                "Forestay's state changed meanwhile, so nothing was approved",
            )
            .with_help("try again"),
            DriftError::SaveFailed => Self::new(
                "drift.save-failed",
                "the change could not be saved in full; `forestay status` shows the current state",
            ),
            DriftError::InstallNotSaved => Self::new(
                "drift.install-not-saved",
                "the install is not in the baseline, so it will be reported as a change",
            ),
            DriftError::UnusableLock { reason } => {
                Self::new("drift.unusable-lock", format!("forestay.lock {reason}"))
                    .with_help("`forestay lock` writes it")
            }
            DriftError::NotRepository => Self::new(
                "drift.not-repository",
                "forestay.lock covers the files that git tracks, and this is not a git repository",
            ),
            DriftError::UnreadableIndex { cause } => Self::new(
                "drift.unreadable-index",
                format!("cannot list the tracked files: {}", truncate_and_escape(&cause, 300)),
            ),
        }
    }
}
