//! Installs the skill and the in-agent commands, which are skills that only the user can invoke.

use std::collections::BTreeMap;

use forestay_hosts::Host;

use super::events::HookCommand;
use super::hosts::get_installer;
use super::install_manifest::{InstallManifestEntry, compute_digest};
use super::pending_writes::PendingWrites;
use super::report::ReportSection;
use super::{HostConfigDirectory, files};

/// Each `agent/NAME/SKILL.md`, by name.
const SKILL_SOURCES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/skills.rs"));
/// Identifies a command. The sources use only agentskills.io keys, so each host's installer adds its own setting.
pub const COMMAND_MARKER: &str = "\nmetadata:\n  invoked-by: person\n";

/// Returns each file's relative path and content. `forestay` may not be on the agent's PATH, so the content refers to
/// `program`.
pub fn render_skills(host: Host, program: &str) -> Vec<(String, String)> {
    let mut files = Vec::new();
    for (name, source) in SKILL_SOURCES {
        let text = source.replace("`forestay ", &format!("`{program} "));
        let skill_files = match text.contains(COMMAND_MARKER) {
            true => get_installer(host).render_command_skill(text),
            false => vec![("SKILL.md", text)],
        };
        files.extend(skill_files.into_iter().map(|(path, text)| (format!("skills/{name}/{path}"), text)));
    }
    files
}

/// Returns the value for `entry.skills` once `pending_writes` is applied. Until then, `entry.skills` must keep the old
/// digests.
pub fn install_skills(
    host_config: &HostConfigDirectory,
    hook_command: &HookCommand,
    entry: &mut InstallManifestEntry,
    pending_writes: &mut PendingWrites,
    section: &mut ReportSection,
) -> BTreeMap<String, String> {
    let mut digests = BTreeMap::new();
    for (name, text) in render_skills(hook_command.host, &hook_command.quote_program()) {
        let path = host_config.directory.join(&name);
        if is_user_owned(host_config, &name, Some(&text), entry) {
            section.add_note(format!("kept your own {path}"));
            digests.extend(entry.skills.get(&name).map(|old| (name, old.clone())));
        } else {
            digests.insert(name, compute_digest(&text));
            pending_writes.stage_write(&path, text, entry);
        }
    }
    for outdated in entry.skills.keys().filter(|name| !digests.contains_key(*name)) {
        remove_skill_file(host_config, outdated, None, entry, pending_writes, section);
    }
    digests
}

pub fn remove_skills(
    host_config: &HostConfigDirectory,
    hook_command: &HookCommand,
    entry: &InstallManifestEntry,
    pending_writes: &mut PendingWrites,
    section: &mut ReportSection,
) {
    let current = BTreeMap::from_iter(render_skills(hook_command.host, &hook_command.quote_program()));
    let unlisted = current.keys().filter(|name| !entry.skills.contains_key(*name));
    for name in entry.skills.keys().chain(unlisted) {
        remove_skill_file(host_config, name, current.get(name), entry, pending_writes, section);
    }
}

fn remove_skill_file(
    host_config: &HostConfigDirectory,
    name: &str,
    current: Option<&String>,
    entry: &InstallManifestEntry,
    pending_writes: &mut PendingWrites,
    section: &mut ReportSection,
) {
    let path = host_config.directory.join(name);
    if !is_user_owned(host_config, name, current, entry) {
        pending_writes.stage_removal(&path);
    } else if entry.skills.contains_key(name) {
        section.add_note(format!("kept {path}, which you have edited"));
    }
}

/// A file is Forestay's if its digest is in the manifest or, if the manifest is lost, its content equals `current`. An
/// unreadable file, such as one that an editor saved as UTF-16, is the user's.
fn is_user_owned(
    host_config: &HostConfigDirectory,
    name: &str,
    current: Option<&String>,
    entry: &InstallManifestEntry,
) -> bool {
    let path = host_config.directory.join(name);
    match files::read_text(&path) {
        Ok(Some(content)) => {
            current != Some(&content) && entry.skills.get(name) != Some(&compute_digest(&content))
        }
        Ok(None) => false,
        Err(_) => true,
    }
}
