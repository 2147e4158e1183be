//! The location of each host's user settings.

use anyhow::ensure;
use forestay_base::context::Context;
use forestay_base::path::AbsPath;
use forestay_hosts::Host;
use serde::{Deserialize, Serialize};

use crate::system::to_native;

/// A host and the directory that contains its user settings.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct HostConfigDirectory {
    pub host: Host,
    #[serde(rename = "folder")]
    pub directory: AbsPath,
}

impl HostConfigDirectory {
    pub fn from_host(host: Host, context: &Context) -> Self {
        Self { host, directory: host.get_spec().get_config_directory(context) }
    }

    /// Returns the config directories of `hosts`, or of every host found on this machine if `hosts` is empty.
    pub fn select_hosts(hosts: &[Host], context: &Context) -> anyhow::Result<Vec<Self>> {
        let is_selected = |host_config: &Self| match hosts {
            [] => to_native(&host_config.directory).is_dir() || host_config.find_executable().is_some(),
            _ => hosts.contains(&host_config.host),
        };
        let host_configs: Vec<_> =
            Host::ALL.map(|host| Self::from_host(host, context)).into_iter().filter(is_selected).collect();
        ensure!(
            !host_configs.is_empty(),
            "found no {}: name one, as in `forestay install codex`",
            Host::format_name_list("or")
        );
        Ok(host_configs)
    }

    pub fn get_hooks_path(&self) -> AbsPath {
        self.directory.join(self.host.get_spec().hooks_file)
    }

    /// Returns the host's executable, if it is on PATH.
    pub fn find_executable(&self) -> Option<String> {
        which::which(self.host.get_spec().executable_name).ok()?.into_os_string().into_string().ok()
    }
}
