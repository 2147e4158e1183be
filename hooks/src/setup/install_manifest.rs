//! Records what install added, so that uninstall removes exactly that. It contains none of the user's settings.

use std::collections::{BTreeMap, BTreeSet};

use forestay_base::context::Context;
use forestay_base::path::AbsPath;
use forestay_base::world::FileOperation;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::runtime::Runtime;
use super::{HostConfigDirectory, files};
use crate::system;

const VERSION: u32 = 1;

#[derive(Default, Serialize, Deserialize)]
pub struct InstallManifest {
    version: u32,
    pub copied_from: Option<AbsPath>,
    installed: Vec<(HostConfigDirectory, InstallManifestEntry)>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct InstallManifestEntry {
    /// The files and directories that install created.
    pub paths: BTreeSet<AbsPath>,
    /// JSON pointers to the members that install added to the hooks file.
    pub members: BTreeSet<String>,
    /// Whether install removed a byte order mark from the hooks file.
    pub dropped_bom: bool,
    /// The digest of each skill file, by its path in the host's directory.
    pub skills: BTreeMap<String, String>,
    pub runtime: Runtime,
    /// The digest of each entry that we registered.
    pub entries: BTreeSet<String>,
    /// The hashes by which the host trusts our hooks.
    pub trusted: BTreeSet<String>,
    /// Set between the writes to the trust store and the hooks file: the digest of both after the first write.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub half_moved: Option<String>,
}

pub fn compute_digest(text: &str) -> String {
    hex::encode(Sha256::digest(text))
}

impl InstallManifestEntry {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

impl InstallManifest {
    pub fn get_path(context: &Context) -> AbsPath {
        context.get_state_directory().join("installed.json")
    }

    /// An unreadable manifest is treated as empty: the hooks are still identified by their command.
    pub fn load_or_default(context: &Context) -> Self {
        let text = files::read_text(&Self::get_path(context)).ok().flatten().unwrap_or_default();
        let stored = serde_json::from_str::<Self>(&text).ok().filter(|manifest| manifest.version == VERSION);
        stored.unwrap_or(Self { version: VERSION, ..Self::default() })
    }

    pub fn save_to_disk(&self, context: &Context) -> anyhow::Result<()> {
        system::apply_operation(&FileOperation::Replace {
            path: Self::get_path(context),
            bytes: serde_json::to_vec_pretty(self)?,
        })
    }

    pub fn list_host_configs(&self) -> Vec<HostConfigDirectory> {
        self.installed.iter().map(|(host_config, _)| host_config.clone()).collect()
    }

    pub fn get_or_insert_entry(&mut self, host_config: &HostConfigDirectory) -> &mut InstallManifestEntry {
        let index = self.installed.iter().position(|(known, _)| known == host_config).unwrap_or_else(|| {
            self.installed.push((host_config.clone(), InstallManifestEntry::default()));
            self.installed.len() - 1
        });
        &mut self.installed[index].1
    }

    pub fn remove_entry(&mut self, host_config: &HostConfigDirectory) {
        self.installed.retain(|(known, _)| known != host_config);
    }
}
