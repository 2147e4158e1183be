//! Separates a plugin's inert metadata from its functional content. Only an update that changes nothing else is
//! routine.

use forestay_base::word_list::contains_word;
use forestay_hosts::Host;
use forestay_hosts::claude_code::MARKETPLACE_PATH;
use serde_json::Value;

use crate::digest::hash_value_part;
use crate::snapshot::{Item, ItemPart};

const METADATA_KEYS: &str = "$schema author bugs homepage keywords license name owner repository version";
/// In a plugin's root, no host loads these.
const DOCUMENTATION_STEMS: &str = "changelog contributing licence license notice readme release-notes";
/// The functional digest of a file that has no functional content.
const INERT: &str = "";

/// Returns the value of [`Part::functional_digest`] for the file at `relative_path` in a plugin.
pub(crate) fn compute_functional_digest(host: Host, relative_path: &str, bytes: &[u8]) -> Option<String> {
    if is_documentation(relative_path) {
        return Some(INERT.to_owned());
    }
    let mut manifest: Value = is_manifest(relative_path).then(|| serde_json::from_slice(bytes).ok())??;
    if relative_path.ends_with("marketplace.json") {
        let entries = manifest.get_mut("plugins").and_then(Value::as_array_mut).into_iter().flatten();
        entries.for_each(|entry| remove_metadata(host, entry));
        manifest.get_mut("metadata").into_iter().for_each(|metadata| remove_metadata(host, metadata));
    }
    remove_metadata(host, &mut manifest);
    Some(if manifest.as_object()?.is_empty() {
        INERT.to_owned()
    } else {
        hash_value_part(None, &manifest).digest
    })
}

fn is_manifest(relative_path: &str) -> bool {
    [MARKETPLACE_PATH, "package.json"].contains(&relative_path)
        || Host::iter_specs().any(|spec| spec.config.plugin_manifests.contains(&relative_path))
}

fn is_documentation(relative_path: &str) -> bool {
    let stem =
        relative_path.strip_suffix(".md").or(relative_path.strip_suffix(".txt")).unwrap_or(relative_path);
    DOCUMENTATION_STEMS.split(' ').any(|known| known.eq_ignore_ascii_case(stem))
}

fn remove_metadata(host: Host, value: &mut Value) {
    let is_description_inert = !host.get_spec().config.loads_plugin_description;
    let is_metadata =
        |key: &str| contains_word(METADATA_KEYS, key) || (key == "description" && is_description_inert);
    value.as_object_mut().into_iter().for_each(|object| object.retain(|key, _| !is_metadata(key)));
}

/// A file that a plugin's `settings` name can be run or loaded, so it is not inert.
pub(crate) fn mark_referenced_files(plugin: &mut Item, settings: &[u8]) {
    mark_named_files(plugin, settings, |_| true);
}

/// A hook can print a documentation file into the model's context. Reading a manifest for its version is inert.
pub(crate) fn mark_printed_documentation(plugin: &mut Item, hook_scripts: &[u8]) {
    mark_named_files(plugin, hook_scripts, is_documentation);
}

fn mark_named_files(plugin: &mut Item, text: &[u8], is_candidate: fn(&str) -> bool) {
    for (name, part) in plugin.parts.iter_mut().filter(|(_, part)| part.functional_digest.is_some()) {
        if is_candidate(name) && memchr::memmem::find(text, name.as_bytes()).is_some() {
            part.functional_digest = None;
        }
    }
}

/// Returns true if a file's change from `old` to `new` is limited to inert metadata.
pub(crate) fn is_metadata_change(old: Option<&ItemPart>, new: Option<&ItemPart>) -> bool {
    let old_digest = old.and_then(|part| part.functional_digest.as_deref());
    match new {
        // `old_digest` is `None` for an added file, and in a baseline from 0.1.0.
        Some(part) => part.functional_digest.as_deref() == Some(old_digest.unwrap_or(INERT)),
        None => old_digest == Some(INERT),
    }
}
