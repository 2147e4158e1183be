//! An agent's SBOM, built from its files, its transcript and its self-report.

use std::collections::{BTreeMap, BTreeSet};

use forestay_base::context::Context;
use forestay_base::world::World;
use forestay_drift::{DriftState, ItemKind, Scope, SelfReport};
use forestay_hosts::Host;
use schemars::JsonSchema;
use serde::Serialize;
use sha2::{Digest, Sha256};

use super::inventory::{Component, Evidence, Inventory, InventoryBuilder, sanitize_name};
use super::json::{compute_prefixed_digest, format_timestamp};
use super::session_start::{self, SessionStartState};
use super::transcript::{CONNECTED, ModelRole, RunTranscript};

pub(crate) const NOT_MEASURED: &str = "not-measured";

pub struct Sbom {
    pub host: Host,
    pub id: uuid::Uuid,
    /// Unix seconds.
    pub time: u64,
    pub inventory: Inventory,
    /// Whether the inventory is the one from the session's start.
    pub is_session_start: bool,
    pub(crate) session: Option<Session>,
    pub(crate) host_version: Option<String>,
    pub(crate) model: Option<SbomModel>,
    pub(crate) permissions: BTreeSet<(Evidence, String)>,
    pub(crate) tools: BTreeSet<(Evidence, String)>,
    pub run_url: Option<String>,
    pub workflow_ref: Option<String>,
}

pub(crate) struct SbomModel {
    pub id: String,
    pub evidence: Evidence,
    /// Whether the provider returned this id in a response. Any other id may be an alias.
    pub has_responded: bool,
    pub provider: Option<String>,
}

/// A session that was scanned at its start.
#[derive(Clone, Serialize, JsonSchema)]
pub(crate) struct Session {
    pub id: String,
    pub started: String,
    /// The changes since the session started.
    pub changes: Vec<Change>,
}

#[derive(Clone, Serialize, JsonSchema)]
pub(crate) struct Change {
    pub id: String,
    pub name: String,
    /// `added`, `removed`, `changed`, or `found` for a nested file that the initial scan may have missed.
    pub change: &'static str,
    pub sha256_at_start: Option<String>,
    pub sha256_at_end: Option<String>,
}

impl Sbom {
    pub fn from_current_state(state: &DriftState, context: &Context, world: &dyn World) -> Self {
        Self::from_inventory(
            InventoryBuilder::from_state(state, world).build_inventory(context, world),
            state.snapshot.host,
            context,
        )
    }

    /// Describes the agent at the start of `session`. If `session` is `None`, describes the current state and lists the
    /// changes since the latest session start.
    pub fn from_session(
        state: &DriftState,
        session: Option<&str>,
        context: &Context,
        world: &dyn World,
    ) -> Self {
        let mut inventory = InventoryBuilder::from_state(state, world).build_inventory(context, world);
        let start = session_start::find_session_start(
            session.unwrap_or(session_start::LATEST_SESSION),
            &state.approvals.layout,
            context,
            world,
        );
        let is_session_start = session.is_some() && start.is_some();
        let session = start.map(|SessionStartState { session, time, inventory: start_inventory }| {
            let changes = diff_inventories(&start_inventory, &inventory);
            if is_session_start {
                inventory = start_inventory;
            }
            Session { id: session, started: format_timestamp(time), changes }
        });
        Self { is_session_start, session, ..Self::from_inventory(inventory, state.snapshot.host, context) }
    }

    fn from_inventory(inventory: Inventory, host: Host, context: &Context) -> Self {
        // The entropy is hashed because it may also have been used as a key.
        let random: [u8; 32] =
            Sha256::digest([b"forestay record id\0", &context.entropy[..]].concat()).into();
        let id = uuid::Builder::from_unix_timestamp_millis(
            context.now_ms,
            &std::array::from_fn(|index| random[index]),
        );
        let mut sbom = Self {
            host,
            id: id.into_uuid(),
            time: context.now_ms / 1000,
            is_session_start: false,
            session: None,
            host_version: None,
            model: None,
            permissions: list_grants(&inventory).map(|grant| (Evidence::Configured, grant)).collect(),
            tools: BTreeSet::new(),
            run_url: None,
            workflow_ref: None,
            inventory,
        };
        if let Some(id) = sbom.get_effective_setting("model") {
            sbom.add_model(&id, Evidence::Configured, None);
            let provider = sbom.get_effective_setting("model_provider");
            sbom.model =
                Some(SbomModel { id, evidence: Evidence::Configured, has_responded: false, provider });
        }
        sbom
    }

    pub fn add_self_report(&mut self, reported: &SelfReport) {
        let names = |list: &[String]| {
            Vec::from_iter(list.iter().map(|name| sanitize_name(name.trim())).filter(|name| !name.is_empty()))
        };
        let evidence = Evidence::SelfReported;
        for id in names(reported.model.as_slice()) {
            self.add_model(&id, evidence, None);
            self.model = Some(SbomModel { id, evidence, has_responded: false, provider: None });
        }
        self.tools.extend(names(&reported.tools).into_iter().map(|tool| (evidence, tool)));
        let servers = names(&reported.mcp_servers);
        self.add_loaded_components(
            servers.iter().map(|name| (ItemKind::McpServer, name.as_str(), "")),
            evidence,
        );
    }

    pub fn add_transcript(&mut self, transcript: &RunTranscript) {
        let evidence = Evidence::Observed;
        self.host_version = transcript.host_version.clone();
        for (id, roles) in &transcript.models {
            roles.iter().for_each(|role| self.add_model(id, evidence, Some(*role)));
        }
        if let Some((role, id)) = transcript.main_model.clone() {
            self.model = Some(SbomModel {
                id,
                evidence,
                has_responded: role == ModelRole::Responded,
                provider: transcript.provider.clone(),
            });
        }
        self.permissions.extend(transcript.permissions.iter().map(|grant| (evidence, grant.clone())));
        self.tools.extend(transcript.tools.iter().map(|tool| (evidence, tool.clone())));
        self.add_loaded_components(
            transcript.loaded.iter().map(|((kind, name), state)| (*kind, name.as_str(), state.as_str())),
            evidence,
        );
    }

    fn add_model(&mut self, id: &str, evidence: Evidence, role: Option<ModelRole>) {
        let entry = self.inventory.components.entry(format!("model:{id}"));
        let model = entry.or_insert_with(|| Component::new(ItemKind::Model, id, evidence));
        model.evidence.insert(evidence);
        model.states.extend(role.map(|role| {
            match role {
                ModelRole::Responded => "answered",
                ModelRole::Requested => "requested",
                ModelRole::Subagent => "answered-in-subagent",
            }
            .to_owned()
        }));
    }

    /// Merges each name into the configured component with that name. An ambiguous name becomes a separate component.
    fn add_loaded_components<'a>(
        &mut self,
        loaded: impl Iterator<Item = (ItemKind, &'a str, &'a str)>,
        evidence: Evidence,
    ) {
        // A plugin's name may end with `@marketplace`.
        let key = |kind, name: &str| match kind {
            ItemKind::McpServer if self.host.get_spec().capabilities.normalizes_mcp_server_names => {
                (kind, name.replace(|c: char| !c.is_ascii_alphanumeric(), "_"))
            }
            ItemKind::Plugin => (kind, name.split('@').next().unwrap_or(name).to_owned()),
            _ => (kind, name.to_owned()),
        };
        let components = &mut self.inventory.components;
        let mut ids = BTreeMap::<_, Vec<String>>::new();
        components
            .iter()
            .for_each(|(id, item)| ids.entry(key(item.kind, &item.name)).or_default().push(id.clone()));
        for (kind, name, state) in loaded {
            let matching_ids = ids.entry(key(kind, name)).or_default();
            if matching_ids.len() != 1 {
                *matching_ids = vec![format!("{}:{name}", kind.get_id_and_title().0)];
            }
            let component = components
                .entry(matching_ids[0].clone())
                .or_insert_with(|| Component::new(kind, name, evidence));
            component.evidence.insert(evidence);
            match (kind, state) {
                (_, "") => {}
                (ItemKind::Plugin, version) => {
                    component.version.get_or_insert_with(|| version.to_owned());
                }
                _ => drop(component.states.insert(state.to_owned())),
            }
        }
    }

    /// Returns the value from the highest-precedence scope, unless it is masked.
    fn get_effective_setting(&self, name: &str) -> Option<String> {
        let rank = |scope| {
            [Scope::User, Scope::Project, Scope::Local, Scope::Managed]
                .iter()
                .position(|item| Some(*item) == scope)
        };
        // A Codex profile applies only when it is selected.
        let applies =
            |item: &Component| item.location.as_ref().is_some_and(|file| !file.ends_with(".config.toml"));
        let settings = self.filter_by_kind(ItemKind::Model).filter(|item| item.name == name && applies(item));
        let value = settings.max_by_key(|item| rank(item.scope))?.values.get("")?;
        (!value.is_empty() && !value.contains(forestay_analyzer::mask::MASK_PLACEHOLDER))
            .then(|| value.clone())
    }

    pub(crate) fn filter_by_kind(&self, kind: ItemKind) -> impl Iterator<Item = &Component> {
        self.inventory.components.values().filter(move |component| component.kind == kind)
    }

    /// Substitutes for the system prompt's digest: covers the content that is written for the model.
    pub(crate) fn compute_instructions_digest(&self) -> String {
        self.digest_components(|item| item.sha256.as_ref().filter(|_| is_prompt_content(item.kind)))
    }

    /// Substitutes for a policy bundle's digest: covers every setting, including masked values, and the scripts that
    /// they reference.
    pub(crate) fn compute_policy_digest(&self) -> String {
        self.digest_components(|item| {
            item.keyed.as_ref().or(item.sha256.as_ref()).filter(|_| !is_prompt_content(item.kind))
        })
    }

    fn digest_components(&self, select_digest: fn(&Component) -> Option<&String>) -> String {
        let parts = self
            .inventory
            .components
            .iter()
            .filter_map(|(id, item)| Some([id, "\0", select_digest(item)?, "\n"]));
        compute_prefixed_digest(parts.flatten().collect::<String>())
    }

    pub(crate) fn get_scan_time_label(&self) -> &'static str {
        if self.is_session_start { "session-start" } else { "timestamp" }
    }

    /// Lists what this SBOM does not cover.
    pub(crate) fn list_unmeasured(&self) -> Vec<String> {
        let general = [
            (self.model.is_none(), "the model"),
            (self.model.as_ref().is_some_and(|model| !model.has_responded), "which model answered"),
            (self.host_version.is_none(), "the host's version, and which MCP servers connected"),
            (self.session.is_none(), "the agent at session start"),
        ];
        let general =
            general.into_iter().filter(|(is_gap, _)| *is_gap).map(|(_, description)| description.to_owned());
        let items = self.inventory.components.values().flat_map(|item| &item.not_measured);
        general.chain(items.chain(&self.inventory.unsearched).cloned()).collect()
    }
}

impl Component {
    /// Returns a server's status, if the transcript reported one.
    pub fn get_status(&self) -> Option<&String> {
        self.states.get(CONNECTED).or(self.states.first())
    }

    pub fn format_evidence(&self) -> String {
        Vec::from_iter(self.evidence.iter().map(|evidence| evidence.as_str())).join(", ")
    }
}

fn is_prompt_content(kind: ItemKind) -> bool {
    use ItemKind::{Command, Instructions, Memory, OutputStyle, Plugin, Rule, Skill, Subagent, Workflow};
    matches!(
        kind,
        Instructions | Rule | Memory | Skill | Subagent | Command | Workflow | OutputStyle | Plugin
    )
}

/// Lists the allow rules and the settings that grant or restrict a permission.
fn list_grants(inventory: &Inventory) -> impl Iterator<Item = String> {
    inventory.components.values().flat_map(|item| {
        item.values.iter().filter_map(|(key, value)| match item.kind {
            ItemKind::Permissions if key.starts_with("directory ") => Some(key.clone()),
            ItemKind::Permissions => key.strip_prefix("allow ").map(str::to_owned),
            ItemKind::Grant if value.is_empty() => None,
            ItemKind::Grant if key.is_empty() => Some(format!("{} = {value}", item.name)),
            ItemKind::Grant => Some(format!("{}.{key} = {value}", item.name)),
            _ => None,
        })
    })
}

fn diff_inventories(start: &Inventory, end: &Inventory) -> Vec<Change> {
    let ids = BTreeSet::from_iter(start.components.keys().chain(end.components.keys()));
    let change = |id: &String| {
        let (before, after) = (start.components.get(id), end.components.get(id));
        let change = match (before, after) {
            (Some(before), Some(after)) => {
                let keyed_digest_differs = start.key_id == end.key_id && before.keyed != after.keyed;
                (before.sha256 != after.sha256 || keyed_digest_differs).then_some("changed")?
            }
            (None, Some(after)) if after.nested => "found",
            (None, _) => "added",
            (_, None) => "removed",
        };
        let [sha256_at_start, sha256_at_end] = [before, after].map(|item| item?.sha256.clone());
        Some(Change {
            id: id.clone(),
            name: after.or(before)?.format_title(),
            change,
            sha256_at_start,
            sha256_at_end,
        })
    };
    ids.into_iter().filter_map(change).collect()
}
