//! An agent's configuration. A snapshot contains names, digests and masked values, but no file content.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};

use forestay_base::digest::compute_sha256_hex;
use forestay_hosts::Host;
pub use forestay_hosts::config::{ItemKind, Scope};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub const SNAPSHOT_VERSION: u32 = 1;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Snapshot {
    pub version: u32,
    pub host: Host,
    /// Keyed by [`Item::get_id`].
    pub items: BTreeMap<String, Item>,
    /// Directories that could not be searched, each with the cause.
    pub unsearched: Vec<String>,
}

/// The unit of approval: a file, a directory or a setting.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Item {
    pub scope: Scope,
    pub kind: ItemKind,
    pub name: String,
    /// The file or directory: relative to the project, below `~`, or absolute.
    pub location: String,
    /// For a setting, the file that contains it, named without a plugin's version.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
    /// A plugin's version.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    /// A directory's files or a setting's keys. A single file or value has the empty name.
    pub parts: BTreeMap<String, ItemPart>,
    /// The project subdirectory in which it was found. Later scans always include that directory.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub via: Option<ItemOrigin>,
    /// Whether it changes during normal work.
    #[serde(default, skip_serializing_if = "is_default")]
    pub routine: bool,
    /// Whether it is a user file that the host does not load in this project.
    #[serde(default, skip_serializing_if = "is_default")]
    pub dormant: bool,
    /// Other worktrees of the repository are not expected to have it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub checkout_only: bool,
    /// The result of [`Self::compute_digest`] in release 0.1.0, which kept CRLF inside multi-line TOML strings.
    #[serde(skip)]
    pub legacy_digest: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "Via")]
pub enum ItemOrigin {
    /// The host loads it once the agent works there.
    Nested(String),
    /// The host loads it when started there.
    Start(String),
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "ItemPart")]
pub struct ItemPart {
    /// Hex. Parts whose masked names coincide share an entry, with their digests joined by `+`.
    pub digest: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub of: DigestSubject,
    /// The SHA-256 of the file as it is on disk, if line endings or a BOM make that differ from `digest`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub raw: Option<String>,
    /// For a plugin's manifest or documentation, the digest without inert metadata such as the version. It is
    /// empty if nothing else remains.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub functional_digest: Option<String>,
    /// The value, masked.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shown: Option<String>,
    /// Why the content is not covered.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub not_measured: Option<String>,
    /// A warning to show before approval.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub warning: Option<String>,
    /// Each unmasked command, with the digest that it belongs to. They are for the guard, and are never serialized.
    #[serde(skip)]
    pub commands: Vec<(String, String)>,
}

/// What a digest covers.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "DigestSubject")]
pub enum DigestSubject {
    /// A file's content, by SHA-256.
    #[default]
    File,
    /// A value that may be secret, by HMAC. Without a key the digest is unkeyed, and must not be published.
    Value,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl Snapshot {
    /// Returns one digest of all items.
    pub fn compute_digest(&self) -> String {
        let lines: String =
            self.items.iter().map(|(id, item)| format!("{id}\0{}\n", item.compute_digest())).collect();
        compute_sha256_hex(lines.as_bytes())
    }
}

impl Item {
    pub(crate) fn new(scope: Scope, kind: ItemKind, name: String, location: String) -> Self {
        Self {
            scope,
            kind,
            name,
            location,
            source: None,
            version: None,
            parts: BTreeMap::new(),
            via: None,
            routine: false,
            dormant: false,
            checkout_only: false,
            legacy_digest: None,
        }
    }

    /// The id is the same in every worktree, and across a plugin's versions.
    pub fn get_id(&self) -> String {
        let (scope, kind) = (self.scope.as_str(), self.kind.get_id_and_title().0);
        match &self.source {
            Some(source) => format!("{scope}:{kind}:{}@{source}", self.name),
            None if self.version.is_some() => format!("{scope}:{kind}:{}", self.name),
            None => format!("{scope}:{kind}:{}", self.location),
        }
    }

    pub(crate) fn format_title(&self) -> String {
        match self.kind.get_id_and_title().1 {
            kind if kind == self.name && self.kind == ItemKind::Memory => self.name.clone(),
            kind => format!("{kind} {}", self.name),
        }
    }

    pub fn compute_digest(&self) -> String {
        let lines: String =
            self.parts.iter().map(|(name, part)| format!("{name}\0{}\n", part.digest)).collect();
        compute_sha256_hex(lines.as_bytes())
    }

    /// `other` is the more recent scan of the two.
    pub(crate) fn has_same_content(&self, other: &Self) -> bool {
        let has_same_parts = self.parts.len() == other.parts.len()
            && self.parts.iter().zip(&other.parts).all(|(a, b)| a.0 == b.0 && a.1.digest == b.1.digest);
        let has_same_commands = || {
            matches!(self.kind, ItemKind::Hook | ItemKind::Permissions)
                && self.kind == other.kind
                && self.list_command_digests() == other.list_command_digests()
        };
        has_same_parts
            || has_same_commands()
            || other.legacy_digest.as_ref().is_some_and(|digest| *digest == self.compute_digest())
    }

    /// Returns the digest of each hook handler, or of each permission rule with its list, such as `allow`. The rest of a
    /// part's name is the masked command, which depends on the version that stored it.
    fn list_command_digests(&self) -> BTreeSet<(Option<&str>, &str)> {
        let mut digests = BTreeSet::new();
        for (name, part) in &self.parts {
            let list_name = name.split(' ').next().filter(|_| self.kind == ItemKind::Permissions);
            digests.extend(part.split_digests().into_iter().map(|digest| (list_name, digest)));
        }
        digests
    }

    /// Like [`Self::add_part`] for each of `parts`, in linear time even if many share a name.
    pub(crate) fn add_parts(&mut self, parts: impl IntoIterator<Item = (String, ItemPart)>) {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        parts.into_iter().for_each(|(name, part)| groups.entry(name).or_default().push(part));
        for (name, mut group) in groups {
            let mut first = group.swap_remove(0);
            first.merge_parts(group);
            self.add_part(name, first);
        }
    }

    /// Adds `part`. An existing part of the same name is merged with it, regardless of order, and never replaced.
    pub(crate) fn add_part(&mut self, name: impl Into<String>, part: ItemPart) {
        self.legacy_digest = None;
        match self.parts.entry(name.into()) {
            Entry::Vacant(slot) => drop(slot.insert(part)),
            Entry::Occupied(mut slot) => slot.get_mut().merge_parts(vec![part]),
        }
    }
}

impl ItemPart {
    /// The SHA-256 of the file's bytes, if this is a file that was read.
    pub fn get_file_sha256(&self) -> Option<&str> {
        (self.of == DigestSubject::File).then(|| self.raw.as_deref().unwrap_or(&self.digest))
    }

    /// Returns true if every digest of `other` is also a digest of this part.
    pub fn includes_digests(&self, other: &Self) -> bool {
        other.split_digests().is_subset(&self.split_digests())
    }

    pub(crate) fn with_command(self, command: Option<String>) -> Self {
        Self { commands: Vec::from_iter(command.map(|command| (self.digest.clone(), command))), ..self }
    }

    pub fn get_command(&self) -> Option<String> {
        self.commands.first().map(|(_, command)| command.clone())
    }

    /// The commands that `old` does not have.
    pub(crate) fn list_new_commands(&self, old: Option<&Self>) -> Vec<String> {
        let known = old.map(Self::split_digests).unwrap_or_default();
        self.commands
            .iter()
            .filter(|(digest, _)| !known.contains(digest.as_str()))
            .map(|(_, command)| command.clone())
            .collect()
    }

    pub(crate) fn split_digests(&self) -> BTreeSet<&str> {
        self.digest.split('+').collect()
    }

    fn merge_parts(&mut self, others: Vec<Self>) {
        let digests: BTreeSet<_> = others.iter().chain([&*self]).flat_map(Self::split_digests).collect();
        self.digest = Vec::from_iter(digests).join("+");
        self.commands.extend(others.into_iter().flat_map(|other| other.commands));
    }
}
