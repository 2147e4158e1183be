//! The publishable part of a snapshot: names, masked values, and digests that reveal no secret.

use std::collections::{BTreeMap, BTreeSet};

use forestay_analyzer::mask::mask_secrets;
use forestay_base::context::Context;
use forestay_base::digest::compute_sha256_hex;
use forestay_base::text::truncate_and_escape;
use forestay_base::world::World;
use forestay_drift::{
    DriftState, HookRegistration, Item, ItemKind, ItemPart, Scope, find_hook_blockers,
    read_non_credential_file,
};
use forestay_hosts::Host;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

/// Recorded even for a host that does not load them.
pub(crate) const ROOT_FILES: [&str; 2] = ["AGENTS.md", "CLAUDE.md"];

/// How a fact is known.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Evidence {
    /// It is in the host's record of the run.
    Observed,
    /// The agent said so, and nothing checked it.
    SelfReported,
    /// It is in a file that Forestay read.
    Configured,
}

impl Evidence {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Observed => "observed",
            Self::SelfReported => "self-reported",
            Self::Configured => "configured",
        }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Inventory {
    /// Identifies the key of the keyed digests. Digests made with different keys cannot be compared.
    pub(crate) key_id: String,
    /// Whether Forestay's hook is set to run before each tool call.
    pub guarded: bool,
    pub(crate) components: BTreeMap<String, Component>,
    pub(crate) unsearched: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Component {
    pub kind: ItemKind,
    pub name: String,
    pub evidence: BTreeSet<Evidence>,
    pub scope: Option<Scope>,
    pub location: Option<String>,
    pub version: Option<String>,
    /// For a single file, its SHA-256. Otherwise a digest of the files' digests and the masked values.
    pub sha256: Option<String>,
    /// A keyed digest of the unmasked values.
    pub keyed: Option<String>,
    /// The component's skill files, each with its SHA-256.
    pub files: BTreeMap<String, String>,
    /// Masked settings by key. A rule or a hook has a key and an empty value.
    pub values: BTreeMap<String, String>,
    pub not_measured: Vec<String>,
    /// A server's status, or a model's roles.
    pub states: BTreeSet<String>,
    /// Whether the component is in a subdirectory, which the scan at session start may not reach.
    pub nested: bool,
}

/// Masks, escapes and truncates an untrusted name, so that it can be published and displayed.
pub fn sanitize_name(name: &str) -> String {
    truncate_and_escape(&mask_secrets(name), 500)
}

/// A drift state, plus the root's instruction files that the host does not load.
pub(crate) struct InventoryBuilder<'r> {
    state: &'r DriftState,
    unloaded_root_files: Vec<(&'static str, String)>,
}

impl<'r> InventoryBuilder<'r> {
    pub fn from_state(state: &'r DriftState, world: &dyn World) -> Self {
        let is_loaded = |name: &&str| state.snapshot.items.contains_key(&get_root_file_id(name));
        let hashed = |name| {
            Some((
                name,
                compute_sha256_hex(read_non_credential_file(
                    &state.approvals.layout.worktree_root.join(name),
                    world,
                )?),
            ))
        };
        Self {
            state,
            unloaded_root_files: ROOT_FILES
                .into_iter()
                .filter(|name| !is_loaded(name))
                .filter_map(hashed)
                .collect(),
        }
    }

    fn list_items(&self) -> impl Iterator<Item = (&'r String, &'r Item)> {
        let items = self.state.snapshot.items.iter();
        items.filter(|(_, item)| {
            !item.dormant && !matches!(item.kind, ItemKind::PluginData | ItemKind::SelfReported)
        })
    }

    fn compute_key_id(&self) -> String {
        compute_sha256_hex([b"forestay key id\0", &self.state.approvals.key.bytes[..]].concat())[..16]
            .to_owned()
    }

    /// Returns a digest that identifies the state, at far less cost than building an inventory.
    pub fn compute_digest(&self) -> String {
        let mut hasher = Sha256::new();
        let mut add =
            |texts: &[&str]| texts.iter().flat_map(|text| [text, "\0"]).for_each(|text| hasher.update(text));
        add(&[env!("CARGO_PKG_VERSION"), &self.compute_key_id()]);
        self.unloaded_root_files.iter().for_each(|(name, digest)| add(&[name, digest]));
        self.state.snapshot.unsearched.iter().for_each(|directory| add(&[directory]));
        for (id, item) in self.list_items() {
            add(&[id, &item.location]);
            item.parts
                .iter()
                .for_each(|(name, part)| add(&[name, part.get_file_sha256().unwrap_or(&part.digest)]));
        }
        hex::encode(hasher.finalize())
    }

    pub fn build_inventory(&self, context: &Context, world: &dyn World) -> Inventory {
        let mut inventory = Inventory {
            key_id: self.compute_key_id(),
            guarded: self.is_guarded(context, world),
            components: BTreeMap::new(),
            unsearched: self
                .state
                .snapshot
                .unsearched
                .iter()
                .map(|directory| sanitize_name(directory))
                .collect(),
        };
        self.list_items()
            .for_each(|(id, item)| inventory.add_component(sanitize_name(id), Component::from_item(item)));
        for (name, digest) in &self.unloaded_root_files {
            let component = Component {
                scope: Some(Scope::Project),
                location: Some((*name).to_owned()),
                sha256: Some(digest.clone()),
                states: ["not-loaded".to_owned()].into(),
                ..Component::new(ItemKind::Instructions, name, Evidence::Configured)
            };
            inventory.add_component(get_root_file_id(name), component);
        }
        inventory
    }

    fn is_guarded(&self, context: &Context, world: &dyn World) -> bool {
        // Whether the setting `name` has `value` under a key that satisfies `matches_key`.
        let is_set = |name: &str, matches_key: fn(&str) -> bool, value: &str| {
            let mut parts =
                self.list_items().filter(|(_, item)| item.name == name).flat_map(|(_, item)| &item.parts);
            parts.any(|(key, part)| matches_key(key) && part.shown.as_deref() == Some(value))
        };
        let is_plugin_off = is_set("enabledPlugins", |key| key.starts_with("forestay@"), "false")
            || is_set("plugins", |key| key.starts_with("forestay@"), "false");
        let is_enabled = |item: &Item| {
            let is_from_plugin = item.source.as_ref().is_some_and(|source| source.starts_with("plugin "));
            !(is_from_plugin && is_plugin_off)
                && (item.scope == Scope::Managed
                    || !are_user_hooks_blocked(self.state.snapshot.host, context, world))
        };
        let is_forestay_hook = |part: &ItemPart| {
            part.get_command().is_some_and(|command| {
                command.contains("forestay") && command.split(' ').any(|word| word == "hook")
            })
        };
        let is_guard = |item: &Item| {
            item.kind == ItemKind::Hook
                && item.name.eq_ignore_ascii_case("PreToolUse")
                && item.parts.values().any(is_forestay_hook)
        };
        let is_off = |item: &Item| {
            item.name == "disableAllHooks"
                && item.parts.values().any(|part| part.shown.as_deref() != Some("false"))
        };
        self.list_items().any(|(_, item)| is_guard(item) && is_enabled(item))
            && !self.list_items().any(|(_, item)| is_off(item))
            && !is_set("features", |key| key.ends_with("hooks"), "false")
    }
}

/// Returns true if a setting that `doctor` reports disables every hook that is not managed.
fn are_user_hooks_blocked(host: Host, context: &Context, world: &dyn World) -> bool {
    [HookRegistration::UserSettings, HookRegistration::Plugin]
        .into_iter()
        .all(|registration| !find_hook_blockers(host, registration, context, world).is_empty())
}

pub(crate) fn get_root_file_id(name: &str) -> String {
    format!("project:instructions:{name}")
}

impl Inventory {
    /// Appends a number to an `id` that masking has made a duplicate.
    pub(crate) fn add_component(&mut self, mut id: String, component: Component) {
        if self.components.contains_key(&id) {
            id = format!("{id}#{}", self.components.len());
        }
        self.components.insert(id, component);
    }
}

impl Component {
    pub fn new(kind: ItemKind, name: &str, evidence: Evidence) -> Self {
        Self {
            kind,
            name: name.to_owned(),
            evidence: [evidence].into(),
            scope: None,
            location: None,
            version: None,
            sha256: None,
            keyed: None,
            files: BTreeMap::new(),
            values: BTreeMap::new(),
            not_measured: Vec::new(),
            states: BTreeSet::new(),
            nested: false,
        }
    }

    fn from_item(item: &Item) -> Self {
        let mut component = Self {
            scope: Some(item.scope),
            location: Some(sanitize_name(&item.location)),
            version: item.version.as_deref().map(sanitize_name),
            nested: item.via.is_some(),
            ..Self::new(item.kind, &sanitize_name(&item.name), Evidence::Configured)
        };
        let (mut digest_input, mut has_values) = (String::new(), false);
        for (name, part) in &item.parts {
            let file = part.get_file_sha256();
            has_values |= file.is_none();
            if let Some(reason) = &part.not_measured {
                let subject = if name.is_empty() { &item.location } else { name };
                component.not_measured.push(sanitize_name(&format!("{subject}: {reason}")));
            }
            match (file, &part.not_measured) {
                (Some(digest), _) => {
                    digest_input.extend([digest, "  ", name, "\n"]);
                    if item.kind == ItemKind::Skill
                        || (item.kind == ItemKind::Plugin && name.starts_with("skills/"))
                    {
                        component
                            .files
                            .insert(sanitize_name(&format!("{}/{name}", item.location)), digest.to_owned());
                    }
                }
                (None, None) => {
                    drop(component.values.insert(name.clone(), part.shown.clone().unwrap_or_default()))
                }
                (None, Some(_)) => {}
            }
        }
        // If there are files, the values are only excerpts of them and are not hashed.
        if digest_input.is_empty() {
            digest_input = component.values.iter().map(|(key, value)| format!("{key}\0{value}\n")).collect();
        }
        let single_file_digest =
            item.parts.get("").and_then(ItemPart::get_file_sha256).filter(|digest| digest.len() == 64);
        component.sha256 = single_file_digest
            .map(str::to_owned)
            .or_else(|| (!digest_input.is_empty()).then(|| compute_sha256_hex(digest_input)));
        component.keyed = has_values.then(|| item.compute_digest());
        component
    }

    pub fn format_title(&self) -> String {
        format!("{} {}", if self.is_model() { "model" } else { self.kind.get_id_and_title().1 }, self.name)
    }

    /// True for a model, and false for a setting that selects one.
    pub fn is_model(&self) -> bool {
        self.kind == ItemKind::Model && self.location.is_none()
    }

    /// Formats each value as a line, such as `allow Bash(ls:*)` or `command = npx`.
    pub fn format_values(&self) -> impl Iterator<Item = String> {
        self.values.iter().map(|(key, value)| match (key.as_str(), value.as_str()) {
            (only, "") | ("", only) => only.to_owned(),
            _ => format!("{key} = {value}"),
        })
    }
}
