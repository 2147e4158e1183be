//! Installs Forestay into the hosts' settings, diagnoses the installation, and uninstalls it.

pub mod doctor;
mod events;
mod files;
mod hooks_file;
mod host_config;
mod hosts;
mod install;
mod install_manifest;
mod json_text;
mod pending_writes;
pub mod plugin;
mod probe;
pub mod report;
mod reserve;
pub mod runtime;
mod skills;
mod uninstall;

use forestay_base::context::Context;
use forestay_base::path::AbsPath;
use host_config::HostConfigDirectory;
pub use install::install_forestay;
pub use uninstall::uninstall_forestay;

/// The copy of the binary that the hosts run. It is unaffected when a package manager moves or removes the original.
fn get_installed_binary_path(context: &Context) -> AbsPath {
    context.get_state_directory().join(&format!("bin/forestay{}", std::env::consts::EXE_SUFFIX))
}
