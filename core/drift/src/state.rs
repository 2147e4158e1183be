//! The current configuration of one host in one project, compared with the approved baseline.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write as _;

use forestay_base::context::Context;
use forestay_base::digest::compute_sha256_hex;
use forestay_base::path::AbsPath;
use forestay_base::world::World;
use forestay_hosts::Host;
use forestay_hosts::config::ScanRevision;

use crate::change::{Change, Severity};
use crate::command_findings::add_command_findings;
use crate::compare::compare_item;
use crate::error::DriftError;
use crate::layout::ProjectLayout;
use crate::scan::{ScanRequest, SearchMode, scan_configuration};
use crate::self_report::SelfReport;
use crate::snapshot::{Item, ItemKind, ItemOrigin, Scope, Snapshot};
use crate::store::baseline::{Baseline, CurrentItems};
use crate::store::{self, ApprovalAction, ApprovalCommit, ApprovalKey, ApprovalStore};

/// The options that the drift commands share.
#[derive(Debug, Clone, Default)]
pub struct DriftOptions {
    /// If `None`: the hosts that have a baseline, or else the hosts whose files exist.
    pub host: Option<Host>,
    pub self_report: SelfReport,
}

/// The approvals that apply to one project.
pub struct Approvals {
    pub layout: ProjectLayout,
    pub key: ApprovalKey,
    pub user: ApprovalStore,
    pub(crate) project: ApprovalStore,
}

pub struct DriftState {
    pub approvals: Approvals,
    pub snapshot: Snapshot,
    /// The project's `.forestay.toml`, exactly as it was hashed.
    pub(crate) policy: Option<Vec<u8>>,
    /// Each unapproved item, with its approved version.
    pub unapproved: BTreeMap<String, Option<Item>>,
    pub changes: Vec<Change>,
}

impl Approvals {
    pub(crate) fn load_for_host(
        host: Host,
        cwd: &AbsPath,
        reset: bool,
        context: &Context,
        world: &dyn World,
    ) -> Result<Self, DriftError> {
        let layout = ProjectLayout::discover_layout(host, cwd, context, world);
        // A concurrent commit can make a read look corrupt, so it is retried once.
        Self::load_for_layout(layout.clone(), reset, context, world)
            .or_else(|_| Self::load_for_layout(layout, reset, context, world))
    }

    fn load_for_layout(
        mut layout: ProjectLayout,
        reset: bool,
        context: &Context,
        world: &dyn World,
    ) -> Result<Self, DriftError> {
        let key = ApprovalKey::load_or_generate(reset, context, world)?;
        let load = |name| ApprovalStore::load(name, &key, reset, context, world);
        let (user, mut project) =
            (load(layout.get_user_store_name())?, load(layout.get_project_store_name())?);
        // Outside a repository, a project begins at the nearest directory where the user approved one.
        if layout.repository.is_none() && !project.has_manual_approval() {
            for directory in layout
                .cwd
                .iter_ancestors()
                .skip(1)
                .take_while(|directory| !layout.home.is_within(directory))
                .collect::<Vec<_>>()
            {
                let ancestor_layout = layout.with_root(directory);
                let store = load(ancestor_layout.get_project_store_name())?;
                if store.has_manual_approval() {
                    (layout, project) = (ancestor_layout, store);
                    break;
                }
            }
        }
        Ok(Self { layout, key, user, project })
    }

    /// Returns the approval log digest. It changes with each approval, and with nothing else.
    pub(crate) fn compute_digest(&self) -> Option<String> {
        let heads = [self.user.get_head_digest(), self.project.get_head_digest()];
        heads.iter().any(Option::is_some).then(|| {
            format!(
                "sha256:{}",
                compute_sha256_hex(heads.map(Option::unwrap_or_default).join("\n").as_bytes())
            )
        })
    }

    pub(crate) fn iter_items(&self) -> impl Iterator<Item = (&str, &Item)> {
        self.user.baseline.iter().chain(&self.project.baseline).flat_map(Baseline::iter_items)
    }

    /// Approves the state that `ids` have in `snapshot`. A store that has no baseline yet gets one.
    pub(crate) fn approve_items(
        &mut self,
        ids: &BTreeSet<String>,
        snapshot: &Snapshot,
        action: ApprovalAction,
        marker: Option<&AbsPath>,
        context: &Context,
    ) -> ApprovalCommit {
        let mut commit = ApprovalCommit::default();
        // The user's store is committed last: once it exists, no later session is a first run that approves the
        // remaining items.
        for (store, per_project) in [(&mut self.project, true), (&mut self.user, false)] {
            let store_ids: Vec<_> =
                ids.iter().map(String::as_str).filter(|id| is_per_project(id) == per_project).collect();
            if store_ids.is_empty()
                && store.baseline.is_some()
                && !(per_project && action == ApprovalAction::Approve && !store.has_manual_approval())
            {
                continue;
            }
            let (mut baseline, current) =
                (store.baseline.clone().unwrap_or_default(), select_current_items(snapshot, per_project));
            baseline.approve_items(
                store_ids.iter().copied(),
                &current,
                &self.layout,
                store.get_next_sequence(),
            );
            let policy =
                current.iter().find(|(id, item)| item.kind == ItemKind::Policy && store_ids.contains(id));
            if let Some(((id, item), marker)) = policy.zip(marker) {
                baseline.add_marker(id, item, marker);
            }
            commit.append_commit(store.commit_baseline(baseline, action, &store_ids, &self.key, context));
        }
        commit
    }
}

fn is_per_project(id: &str) -> bool {
    [Scope::Project, Scope::Local].iter().any(|scope| id.starts_with(scope.as_str()))
}

fn select_current_items(snapshot: &Snapshot, per_project: bool) -> CurrentItems<'_> {
    let items = snapshot.items.iter().filter(|(_, item)| item.scope.is_per_project() == per_project);
    items.map(|(id, item)| (id.as_str(), item)).collect()
}

impl DriftState {
    /// Scans within a hook's budget. `extra_directories` returns subdirectories that must be scanned.
    pub fn scan_quick(
        host: Host,
        cwd: &AbsPath,
        extra_directories: impl FnOnce(&ProjectLayout) -> Vec<ItemOrigin>,
        context: &Context,
        world: &dyn World,
    ) -> Result<Self, DriftError> {
        let approvals = Approvals::load_for_host(host, cwd, false, context, world)?;
        let extra_directories = extra_directories(&approvals.layout);
        Ok(Self::from_approvals(
            approvals,
            SearchMode::Quick,
            extra_directories,
            &SelfReport::default(),
            context,
            world,
        ))
    }

    /// Fully scans each selected host, for a command.
    pub fn scan_hosts(
        options: &DriftOptions,
        reset: bool,
        context: &Context,
        world: &dyn World,
    ) -> Result<Vec<Self>, DriftError> {
        let scan_host = |host| {
            let approvals = Approvals::load_for_host(host, &context.cwd, reset, context, world)?;
            Ok(Self::from_approvals(
                approvals,
                SearchMode::Full,
                Vec::new(),
                &options.self_report,
                context,
                world,
            ))
        };
        select_hosts(options.host, context, world).into_iter().map(scan_host).collect()
    }

    pub(crate) fn from_approvals(
        approvals: Approvals,
        search: SearchMode,
        extra_directories: Vec<ItemOrigin>,
        self_report: &SelfReport,
        context: &Context,
        world: &dyn World,
    ) -> Self {
        let mut known_directories =
            approvals.project.baseline.as_ref().map(Baseline::list_known_directories).unwrap_or_default();
        known_directories.extend(extra_directories);
        let plugin_data = search != SearchMode::Quick || approvals.user.baseline.is_none();
        let request = ScanRequest {
            layout: &approvals.layout,
            search,
            key: Some(&approvals.key.bytes),
            known_directories: &known_directories,
            include_plugin_data: plugin_data,
            revision: ScanRevision::CURRENT,
            tracked_paths: &[],
        };
        let scan_result = scan_configuration(&request, context, world);
        let mut snapshot = scan_result.snapshot;
        snapshot.items.extend(self_report.to_items().map(|item| (item.get_id(), item)));
        let mut drift_state = Self {
            approvals,
            snapshot,
            policy: scan_result.policy,
            unapproved: BTreeMap::new(),
            changes: Vec::new(),
        };
        drift_state.compare_with_baseline(context, world);
        drift_state
    }

    pub(crate) fn compare_with_baseline(&mut self, context: &Context, world: &dyn World) {
        let (empty_baseline, items) = (Baseline::default(), &self.snapshot.items);
        self.unapproved.clear();
        for (store, per_project) in [(&self.approvals.user, false), (&self.approvals.project, true)] {
            let baseline = store.baseline.as_ref().unwrap_or(&empty_baseline);
            let unapproved = baseline
                .find_unapproved(&select_current_items(&self.snapshot, per_project), &self.approvals.layout);
            self.unapproved.extend(unapproved.into_iter().filter(|(id, old)| match (items.get(id), old) {
                (Some(item), _) => !item.dormant || store.baseline.is_none(),
                (None, old) => {
                    old.as_ref().is_some_and(|old| !old.dormant && old.kind != ItemKind::SelfReported)
                }
            }));
        }
        // An agent's first self-report is displayed, but is not a change.
        let compared = self
            .unapproved
            .iter()
            .filter(|(id, old)| old.is_some() || items[*id].kind != ItemKind::SelfReported);
        self.changes = compared.flat_map(|(id, old)| compare_item(id, old.as_ref(), items.get(id))).collect();
        add_command_findings(&mut self.changes, &self.approvals.layout, context, world);
    }

    /// Iterates over the changes that are shown in the banner.
    pub fn list_reportable_changes(&self) -> impl Iterator<Item = &Change> {
        self.changes.iter().filter(|change| change.weight != Severity::Routine)
    }

    /// Returns a hash of `change` and the resulting content.
    pub fn compute_change_fingerprint(&self, change: &Change) -> String {
        let item = self.snapshot.items.get(&change.source.id);
        let state = match &change.source.part {
            Some(name) => item.and_then(|item| item.parts.get(name)).map(|part| part.digest.clone()),
            None => item.map(Item::compute_digest),
        };
        compute_sha256_hex(
            format!("{}\0{}\0{}", change.item, change.summary, state.unwrap_or_default()).as_bytes(),
        )
    }
}

/// Hashes the current state of each unapproved item, for all hosts.
pub(crate) fn compute_pending_digest<'a>(drift_states: impl Iterator<Item = &'a DriftState>) -> String {
    let mut digest_input = String::new();
    for drift_state in drift_states {
        for id in drift_state.unapproved.keys() {
            let item = drift_state.snapshot.items.get(id);
            if item.is_none_or(|item| item.kind != ItemKind::SelfReported) {
                let _ = writeln!(
                    digest_input,
                    "{}\0{id}\0{}",
                    drift_state.snapshot.host.get_id(),
                    item.map(Item::compute_digest).unwrap_or_default()
                );
            }
        }
    }
    compute_sha256_hex(digest_input.as_bytes())[..32].to_owned()
}

pub fn select_hosts(requested_host: Option<Host>, context: &Context, world: &dyn World) -> Vec<Host> {
    if let Some(host) = requested_host {
        return vec![host];
    }
    let names = store::list_store_names(context, world);
    let has_store = |host: &Host| names.iter().any(|name| name.starts_with(host.get_id()));
    let is_installed = |host: &Host| {
        let layout = ProjectLayout::discover_layout(*host, &context.cwd, context, world);
        let spec = host.get_spec();
        let in_project = spec
            .config
            .project_markers
            .iter()
            .chain([&spec.directory_name])
            .map(|name| layout.worktree_root.join(name));
        in_project.chain([layout.config_directory.clone()]).any(|path| world.stat(&path).is_ok())
    };
    let predicates: [&dyn Fn(&Host) -> bool; 2] = [&has_store, &is_installed];
    let mut candidates =
        predicates.into_iter().map(|predicate| Host::ALL.into_iter().filter(predicate).collect::<Vec<_>>());
    candidates.find(|hosts| !hosts.is_empty()).unwrap_or_else(|| vec![Host::DEFAULT])
}
