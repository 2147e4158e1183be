//! Drift detection: compares the agent's configuration with the approved baseline.
//!
//! `scan` creates a [`Snapshot`], `compare` lists the differences between two, `store` keeps what the user approved,
//! and `state` combines the three. `report`, `approvals` and `lock` build on `state`.

mod approvals;
mod change;
mod command_findings;
mod command_words;
mod compare;
mod digest;
mod error;
mod hook_blockers;
pub mod import;
mod item_pair;
mod layout;
mod lock;
mod permission_rules;
mod permissions;
mod plugin_metadata;
mod redact;
mod report;
mod scan;
mod self_report;
mod settings;
mod skill_files;
mod snapshot;
mod state;
mod store;

use std::collections::BTreeSet;

pub use approvals::install::InstallTracker;
pub use approvals::own_plugin::find_plugin_directory;
pub use approvals::plan::{ApprovalPlan, ApprovalReport, ApprovalSelection};
pub use approvals::revoke::{RevocationReport, revoke_approvals};
pub use approvals::{first_run, own_plugin};
pub use change::{Change, History, Severity};
pub use compare::diff;
pub use digest::HmacKey;
pub use error::DriftError;
use forestay_base::context::Context;
use forestay_base::world::World;
use forestay_hosts::Host;
use forestay_hosts::config::ScanRevision;
pub use hook_blockers::{
    HookBlocker, HookRegistration, find_hook_blockers, is_claude_user_hook_blocked_by_policy,
};
pub use layout::ProjectLayout;
pub use lock::{LOCK_FILE_NAME, LockCheckReport, LockWriteReport, check_lock_file, write_lock_file};
pub use report::{
    ConfigurationReport, HostStatus, ItemSummary, StatusReport, is_new_project, report_configuration,
    report_status,
};
pub use scan::read::read_non_credential_file;
pub use self_report::SelfReport;
pub use skill_files::{SkillFile, find_skill_files};
pub use snapshot::{DigestSubject, Item, ItemKind, ItemOrigin, ItemPart, SNAPSHOT_VERSION, Scope, Snapshot};
pub use state::{DriftOptions, DriftState, select_hosts};

use self::scan::SearchMode;

/// Scans the configuration of a `host` session that starts in `context.cwd`. It reads no approvals. Values that may be
/// secret are hashed with `key`; without one, their digests are unkeyed and must be kept private.
pub fn fingerprint(host: Host, key: Option<&HmacKey>, context: &Context, world: &dyn World) -> Snapshot {
    let layout = layout::ProjectLayout::discover_layout(host, &context.cwd, context, world);
    let request = scan::ScanRequest {
        layout: &layout,
        search: SearchMode::Full,
        key,
        known_directories: &BTreeSet::new(),
        include_plugin_data: true,
        revision: ScanRevision::CURRENT,
        tracked_paths: &[],
    };
    scan::scan_configuration(&request, context, world).snapshot
}
