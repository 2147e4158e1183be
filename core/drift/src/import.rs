//! Finds the unapproved items that affirm or AgenTrust has approved, and that have not changed since.

use std::collections::BTreeMap;

use forestay_base::digest::compute_sha256_hex;
use forestay_base::path::AbsPath;
use forestay_base::world::World;
use forestay_hosts::config::AgentrustBaseline;
use forestay_hosts::settings_file as parse;
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::scan::read::read_non_credential_file;
use crate::snapshot::{DigestSubject, Item, ItemKind, ItemPart};
use crate::state::DriftState;

/// Returns each such item's id, with the tool that approved it. Anyone may have written a baseline that is committed to
/// the repository, so it is used only with `include_committed`.
pub fn find_importable_approvals(
    drift_state: &DriftState,
    include_committed: bool,
    world: &dyn World,
) -> BTreeMap<String, &'static str> {
    let layout = &drift_state.approvals.layout;
    let read_json = |path: AbsPath| {
        read_non_credential_file(&path, world)
            .and_then(|bytes| parse::parse_jsonc(&bytes).ok())
            .unwrap_or_default()
    };
    let affirm = read_json(layout.home.join(".claude/affirm-hashes.json"));
    let workspace = compute_sha256_hex(layout.worktree_root.to_string().as_bytes());
    let read_verified_json =
        |path| Some(read_json(path)).filter(has_valid_integrity_digest).unwrap_or_default();
    let (agentrust, tool) = match layout.host.get_spec().config.agentrust_baseline {
        Some(AgentrustBaseline::PerUser(path)) => (read_verified_json(layout.home.join(path)), "AgenTrust"),
        Some(AgentrustBaseline::PerWorkspace) => (
            read_verified_json(
                layout.config_directory.join(&format!("agentrust/workspaces/{workspace}/baseline.json")),
            ),
            "AgenTrust",
        ),
        Some(AgentrustBaseline::Committed(path)) if include_committed => (
            read_json(layout.worktree_root.join(path)),
            "AgenTrust's committed file, which anyone with the repository can write",
        ),
        _ => (Value::Null, ""),
    };
    if affirm.is_null() && agentrust.is_null() {
        return BTreeMap::new();
    }
    let find_approving_tool = |item: &Item| {
        let path = layout.resolve_path(&layout.worktree_root, &item.location);
        let files = list_file_digests(item, &path, world)?;
        let is_approved_by_affirm = |(path, digest): &(AbsPath, String)| {
            world.resolve_real_path(path).is_ok_and(|real| affirm[real.to_string()] == **digest)
        };
        let is_user_settings = |path: &AbsPath| *path == layout.config_directory.join("settings.json");
        let is_approved_by_agentrust = |(path, digest): &(AbsPath, String)| {
            ["instruction_files", "instructions", "policy_files", "rules", "mcp"]
                .iter()
                .any(|map| contains_digest(&agentrust[map], path.get_file_name(), digest))
                || (is_user_settings(path) && agentrust["policy_hash"] == format!("sha256:{digest}"))
        };
        let is_trusted_skill = || {
            item.kind == ItemKind::Skill
                && compute_tree_digest(&files, world)
                    .is_some_and(|digest| contains_digest(&agentrust["skills"], &item.name, &digest))
        };
        if files.iter().all(is_approved_by_affirm) {
            Some("affirm")
        } else {
            (files.iter().all(is_approved_by_agentrust) || is_trusted_skill()).then_some(tool)
        }
    };
    let present =
        drift_state.unapproved.keys().filter_map(|id| Some((id, drift_state.snapshot.items.get(id)?)));
    present.filter_map(|(id, item)| Some((id.clone(), find_approving_tool(item)?))).collect()
}

/// Returns the item's files with their SHA-256, or `None` if any was not hashed.
fn list_file_digests(item: &Item, path: &AbsPath, world: &dyn World) -> Option<Vec<(AbsPath, String)>> {
    if item.parts.values().any(|part| part.not_measured.is_some()) {
        return None;
    }
    let file =
        |(name, part): (&String, &ItemPart)| Some((path.join(name), part.get_file_sha256()?.to_owned()));
    match item.parts.values().any(|part| part.of == DigestSubject::File) {
        true => Some(item.parts.iter().filter_map(file).collect()),
        false => Some(vec![(path.clone(), compute_sha256_hex(&read_non_credential_file(path, world)?))]),
    }
}

/// Whether one of AgenTrust's maps has this digest under a key that ends in `name`.
fn contains_digest(map: &Value, name: &str, digest: &str) -> bool {
    let mut entries = map.as_object().into_iter().flatten();
    entries.any(|(key, value)| {
        key.rsplit([':', '/']).next() == Some(name)
            && value.as_str().and_then(|value| value.strip_prefix("sha256:")) == Some(digest)
    })
}

/// Computes AgenTrust's directory digest. It covers all scanned files, so a skill with a file that AgenTrust omits does
/// not match.
fn compute_tree_digest(files: &[(AbsPath, String)], world: &dyn World) -> Option<String> {
    let directory = files
        .iter()
        .filter(|(path, _)| path.get_file_name() == "SKILL.md")
        .min_by_key(|(path, _)| path.as_str().len())?
        .0
        .get_parent()?;
    let mut files: Vec<_> = files.iter().collect();
    files.sort_by(|a, b| a.0.as_str().split('/').cmp(b.0.as_str().split('/')));
    let mut digest = Sha256::new();
    for (path, expected_digest) in files {
        let bytes = read_non_credential_file(path, world)
            .filter(|bytes| compute_sha256_hex(bytes) == *expected_digest)?;
        [path.strip_base(&directory)?.as_bytes(), b"\0", &bytes, b"\0"]
            .iter()
            .for_each(|chunk| digest.update(chunk));
    }
    Some(hex::encode(digest.finalize()))
}

/// `integrity.digest` is the SHA-256 of the other members as sorted, compact ASCII JSON.
fn has_valid_integrity_digest(baseline: &Value) -> bool {
    let mut members = baseline.clone();
    let Some(integrity) = members.as_object_mut().and_then(|members| members.shift_remove("integrity"))
    else {
        return false;
    };
    members.sort_all_objects();
    let escaped = |unit: u16| match u8::try_from(unit) {
        Ok(byte) if byte < 0x7f => char::from(byte).to_string(),
        _ => format!("\\u{unit:04x}"),
    };
    let ascii: String = members.to_string().encode_utf16().map(escaped).collect();
    integrity["digest"]
        .as_str()
        .is_some_and(|digest| digest.trim_start_matches("sha256:") == compute_sha256_hex(ascii.as_bytes()))
}
