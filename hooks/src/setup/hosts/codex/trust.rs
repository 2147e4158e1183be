//! The `[hooks.state."FILE:EVENT:GROUP:INDEX"]` tables of Codex's `config.toml`, which list the trusted hooks.
//!
//! Codex can write them itself, but it then changes the file's line endings and leaves an empty table behind.

use std::ops::Range;

use anyhow::{Context, anyhow};
use forestay_base::path::AbsPath;
use serde_json::Value;
use toml_edit::{Document, Item};

use super::app_server::list_forestay_hooks;
use crate::setup::hooks_file::{HandlerIndex, HandlerMove};
use crate::setup::hosts::TrustStore;
use crate::setup::install_manifest::{InstallManifestEntry, compute_digest};
use crate::setup::json_text::detect_line_ending;
use crate::setup::pending_writes::PendingWrites;
use crate::setup::{HostConfigDirectory, files};

pub const MANUAL_TRUST_REMEDY: &str = "start Codex and trust Forestay's hooks in the review that it offers, \
    or put `codex` on PATH and run `forestay install codex`";

struct TrustRecord {
    key: String,
    key_range: Range<usize>,
    /// From the header to the last value.
    text_range: Range<usize>,
    /// The hash that is trusted, unless the hook is disabled.
    trusted_hash: Option<String>,
}

impl TrustRecord {
    fn matches_position(&self, host_config: &HostConfigDirectory, position: &HandlerIndex) -> bool {
        let [index, group, event, file] = self.key.rsplitn(4, ':').collect::<Vec<_>>()[..] else {
            return false;
        };
        position.event.eq_ignore_ascii_case(&event.replace('_', ""))
            && (group.parse(), index.parse().ok()) == (Ok(position.group), position.index)
            && AbsPath::parse(file)
                .is_ok_and(|file| files::is_same_file(&file, &host_config.get_hooks_path()))
    }

    fn is_forestay_record(&self, entry: &InstallManifestEntry) -> bool {
        self.trusted_hash.as_ref().is_some_and(|hash| entry.trusted.contains(hash))
    }
}

fn get_config_path(host_config: &HostConfigDirectory) -> AbsPath {
    host_config.directory.join("config.toml")
}

/// Whether the trust that install granted still covers the hook at `position`.
pub fn is_hook_trusted(
    host_config: &HostConfigDirectory,
    position: &HandlerIndex,
    entry: &InstallManifestEntry,
) -> bool {
    let text = files::read_text(&get_config_path(host_config)).ok().flatten().unwrap_or_default();
    parse_records(&text).is_ok_and(|records| {
        records
            .iter()
            .any(|record| record.is_forestay_record(entry) && record.matches_position(host_config, position))
    })
}

/// Trusts the hooks with these keys and hashes.
fn trust_hooks(
    host_config: &HostConfigDirectory,
    hooks: &[(&str, &str)],
    entry: &mut InstallManifestEntry,
    pending_writes: &mut PendingWrites,
) -> anyhow::Result<()> {
    let updated = edit_config(host_config, |text, records| {
        for record in records.iter().filter(|record| hooks.iter().any(|(key, _)| *key == record.key)) {
            remove_record(text, record);
        }
        for &(key, hash) in hooks {
            let table =
                format!("\n[hooks.state.{}]\ntrusted_hash = {}\n", Value::from(key), Value::from(hash));
            *text += &table.replace('\n', detect_line_ending(text));
        }
    })?;
    updated
        .into_iter()
        .for_each(|text| pending_writes.stage_write(&get_config_path(host_config), text, entry));
    Ok(())
}

pub struct CodexTrustStore;

impl TrustStore for CodexTrustStore {
    fn get_path(&self, host_config: &HostConfigDirectory) -> AbsPath {
        get_config_path(host_config)
    }

    fn grant_trust(
        &self,
        host_config: &HostConfigDirectory,
        entry: &mut InstallManifestEntry,
        pending_writes: &mut PendingWrites,
    ) -> anyhow::Result<()> {
        let mut grant = || {
            let listing = list_forestay_hooks(host_config, None, &host_config.directory)?;
            entry.trusted = listing.hooks.iter().map(|hook| hook.current_hash.clone()).collect();
            let skipped = listing.hooks.iter().filter(|hook| hook.trust_status != "trusted" || !hook.enabled);
            let hashes: Vec<_> =
                skipped.map(|hook| (hook.key.as_str(), hook.current_hash.as_str())).collect();
            trust_hooks(host_config, &hashes, entry, pending_writes)
        };
        grant().map_err(|error| {
            anyhow!("Codex skips the hooks until they are trusted ({error:#}): {MANUAL_TRUST_REMEDY}")
        })
    }

    fn revoke_trust(
        &self,
        host_config: &HostConfigDirectory,
        entry: &mut InstallManifestEntry,
        pending_writes: &mut PendingWrites,
    ) -> anyhow::Result<()> {
        let updated = edit_config(host_config, |text, records| {
            records
                .iter()
                .filter(|record| record.is_forestay_record(entry))
                .for_each(|record| remove_record(text, record));
        })?;
        updated
            .into_iter()
            .for_each(|text| pending_writes.stage_write(&get_config_path(host_config), text, entry));
        Ok(())
    }

    /// Codex identifies a hook by its position.
    fn apply_handler_moves(
        &self,
        host_config: &HostConfigDirectory,
        moves: &[HandlerMove],
        entry: &mut InstallManifestEntry,
        pending_writes: &mut PendingWrites,
    ) -> anyhow::Result<()> {
        let hooks = files::read_text(&host_config.get_hooks_path())?.unwrap_or_default();
        let digest_with_hooks = |config: &str| Some(compute_digest(&format!("{hooks}\0{config}")));
        // Applying `moves` twice would remove the trust record that has just moved into Forestay's position.
        if entry.half_moved
            == digest_with_hooks(&files::read_text(&get_config_path(host_config))?.unwrap_or_default())
        {
            return Ok(());
        }
        let updated = edit_config(host_config, |text, records| {
            for record in records {
                match moves.iter().find(|(from, _)| record.matches_position(host_config, from)) {
                    Some((_, Some(to))) => {
                        let file_and_event = record.key.rsplitn(3, ':').last().unwrap_or_default();
                        let key = format!("{file_and_event}:{}:{}", to.group, to.index.unwrap_or_default());
                        text.replace_range(record.key_range.clone(), &Value::from(key).to_string());
                    }
                    Some((_, None)) => remove_record(text, record),
                    None => {}
                }
            }
        })?;
        entry.half_moved = updated.as_deref().and_then(digest_with_hooks);
        updated
            .into_iter()
            .for_each(|text| pending_writes.stage_write(&get_config_path(host_config), text, entry));
        Ok(())
    }
}

/// Returns the file's new text if `edit` changed it. `edit` receives the records in reverse order, so that each edit
/// leaves the remaining offsets valid.
fn edit_config(
    host_config: &HostConfigDirectory,
    edit: impl FnOnce(&mut String, &[TrustRecord]),
) -> anyhow::Result<Option<String>> {
    let path = get_config_path(host_config);
    let original = files::read_text(&path)?.unwrap_or_default();
    let mut text = original.clone();
    edit(&mut text, &parse_records(&original).with_context(|| format!("{path} must be fixed first"))?);
    parse_records(&text).with_context(|| format!("{path} has `hooks` in a form that cannot be added to"))?;
    Ok((text != original).then_some(text))
}

fn parse_records(text: &str) -> anyhow::Result<Vec<TrustRecord>> {
    // The parser's own message quotes the line, which may contain a secret.
    let document = Document::parse(text).map_err(|error| {
        let line = text[..error.span().map_or(0, |span| span.start)].matches('\n').count() + 1;
        anyhow!("{} on line {line}", error.message())
    })?;
    let Some(state) = document.get("hooks").and_then(|hooks| hooks.get("state")).and_then(Item::as_table)
    else {
        return Ok(Vec::new());
    };
    let record = |(key, item): (&str, &Item)| {
        let table = item.as_table().filter(|table| !table.is_dotted())?;
        let header = table.span()?;
        let end = table.iter().filter_map(|(_, value)| Some(value.span()?.end)).max().unwrap_or(header.end);
        let is_enabled = table.get("enabled").and_then(Item::as_bool) != Some(false);
        let trusted_hash =
            table.get("trusted_hash").and_then(Item::as_str).filter(|_| is_enabled).map(String::from);
        Some(TrustRecord {
            key: key.to_owned(),
            key_range: state.key(key)?.span()?,
            text_range: header.start..end,
            trusted_hash,
        })
    };
    let mut records: Vec<_> = state.iter().filter_map(record).collect();
    records.sort_by_key(|record| std::cmp::Reverse(record.text_range.start));
    Ok(records)
}

/// Also removes the line endings that [`trust_hooks`] put around the table, unless that would join two lines.
fn remove_record(text: &mut String, record: &TrustRecord) {
    let newline = detect_line_ending(text);
    let (before, after) = (&text[..record.text_range.start], &text[record.text_range.end..]);
    let (head, tail) =
        (before.strip_suffix(newline).unwrap_or(before), after.strip_prefix(newline).unwrap_or(after));
    let joins_lines =
        !(head.is_empty() || head.ends_with('\n') || tail.is_empty() || tail.starts_with(newline));
    *text = format!("{}{tail}", if joins_lines { before } else { head });
}
