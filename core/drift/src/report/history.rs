//! The provenance of a change: the file's age, its last author, and the approved text from git.

use std::collections::BTreeMap;

use forestay_analyzer::mask::{MASK_PLACEHOLDER, mask_secrets};
use forestay_base::context::Context;
use forestay_base::digest::compute_sha256_hex;
use forestay_base::git;
use forestay_base::path::AbsPath;
use forestay_base::text::{escape_text, truncate_and_escape};
use forestay_base::world::{Query, World};
use similar::TextDiff;

use crate::change::{Change, History};
use crate::digest::normalize_text;
use crate::scan::markdown;
use crate::scan::read::{is_credential_file, read_non_credential_file};
use crate::snapshot::{ItemKind, ItemPart};
use crate::state::DriftState;

/// The number of files for which git is queried, in order of severity.
const MAX_FILES: usize = 40;
const MAX_DIFF_BYTES: usize = 256 << 10;

pub fn add_history(drift_state: &mut DriftState, include_diff: bool, context: &Context, world: &dyn World) {
    let layout = &drift_state.approvals.layout;
    let get_path = |change: &Change| layout.resolve_path(&layout.worktree_root, &change.source.file);
    let stats = world.execute_queries(
        &drift_state.changes.iter().map(|change| Query::Stat { path: get_path(change) }).collect::<Vec<_>>(),
    );
    let mut git_info_cache = BTreeMap::new();
    for (change, stat) in
        drift_state.changes.iter_mut().zip(stats).filter(|(change, _)| change.kind != ItemKind::SelfReported)
    {
        let path = get_path(change);
        let mut history = History {
            age_seconds: stat
                .into_stat()
                .ok()
                .map(|stat| (context.now_ms / 1000).saturating_sub(stat.modified)),
            ..History::default()
        };
        let in_repository = path
            .strip_base(&layout.worktree_root)
            .filter(|file| layout.repository.is_some() && !file.contains('\n'));
        if let Some(file) = in_repository
            .filter(|file| git_info_cache.len() < MAX_FILES || git_info_cache.contains_key(*file))
        {
            let git_info = git_info_cache
                .entry(file.to_owned())
                .or_insert_with(|| read_git_info(&layout.worktree_root, file, world));
            (history.author, history.uncommitted) = git_info.clone();
            let old = drift_state.unapproved.get(&change.source.id).and_then(Option::as_ref);
            let name = change
                .source
                .file
                .strip_prefix(old.map_or("", |old| &old.location))
                .unwrap_or_default()
                .trim_start_matches('/');
            let is_about_text = change.source.part.as_deref().is_none_or(|part| part == name);
            // Settings are reported key by key, which masks them by position. A text diff would not.
            let is_settings = change.kind != ItemKind::Policy
                && [".json", ".toml", ".yaml", ".yml"].iter().any(|extension| file.ends_with(extension));
            if let Some(approved) = old
                .and_then(|old| old.parts.get(name))
                .filter(|_| include_diff && is_about_text && !is_settings)
            {
                history.diff = compute_text_diff(&layout.worktree_root, file, approved, world);
                change.notes.extend(
                    history
                        .diff
                        .is_none()
                        .then(|| "git does not have the approved text, or it is not text".to_owned()),
                );
            }
        }
        change.history = Some(history).filter(|history| *history != History::default());
    }
}

fn run_git(root: &AbsPath, arguments: &[&str], stdin: String, world: &dyn World) -> Option<Vec<u8>> {
    git::extract_stdout(world.execute_queries(&[git::build_query(root, arguments, stdin)]).pop()?).ok()
}

/// The last author, and whether the file differs from its last commit. `git status` would run the
/// repository's filters, so the bytes are compared here.
fn read_git_info(root: &AbsPath, file: &str, world: &dyn World) -> (Option<String>, Option<bool>) {
    let path = root.join(file);
    if is_credential_file(&path) {
        return (None, None);
    }
    let query_git = |arguments: &[&str], stdin| run_git(root, arguments, stdin, world);
    let Some(output) = query_git(&["cat-file", "--batch"], format!("HEAD:{file}\n")) else {
        return (None, None);
    };
    let (committed, exists) = (git::split_blobs(&output).pop().flatten(), world.stat(&path).is_ok());
    let is_link = world.resolve_real_path(&path).is_ok_and(|real| real != path);
    let uncommitted = match committed {
        Some(_) if !exists => Some(true),
        _ if is_link => None,
        Some(blob) => {
            read_non_credential_file(&path, world).map(|bytes| normalize_text(&bytes) != normalize_text(blob))
        }
        None => output.ends_with(b" missing\n").then_some(exists),
    };
    // For a file that was never committed, `git log` would traverse the whole history.
    let log = (committed.is_some() || uncommitted != Some(true))
        .then(|| query_git(&["log", "-1", "--format=%an", "--", file], String::new()))
        .flatten();
    let author = log
        .map(|name| truncate_and_escape(String::from_utf8_lossy(&name).trim(), 60))
        .filter(|name| !name.is_empty());
    (author, uncommitted)
}

fn compute_text_diff(root: &AbsPath, file: &str, approved: &ItemPart, world: &dyn World) -> Option<String> {
    approved.get_file_sha256()?;
    let query_git = |arguments: &[&str], stdin| run_git(root, arguments, stdin, world);
    let commits = query_git(&["log", "--all", "--reflog", "-100", "--format=%H", "--", file], String::new())
        .unwrap_or_default();
    // An empty commit name selects the index.
    let names = String::from_utf8_lossy(&commits)
        .lines()
        .chain([""])
        .map(|commit| format!("{commit}:{file}\n"))
        .collect();
    let output = query_git(&["cat-file", "--batch"], names)?;
    let is_approved = |blob: &&[u8]| {
        compute_sha256_hex(blob) == approved.digest
            || compute_sha256_hex(normalize_text(blob)) == approved.digest
    };
    let old = mask_file_text(git::split_blobs(&output).into_iter().flatten().find(is_approved)?)?;
    let path = root.join(file);
    let new = if world.stat(&path).is_ok() {
        mask_file_text(&read_non_credential_file(&path, world)?)?
    } else {
        String::new()
    };
    let diff = TextDiff::from_lines(&old, &new)
        .unified_diff()
        .context_radius(0)
        .missing_newline_hint(false)
        .to_string();
    let lines: String =
        diff.lines().map(|line| format!("{}\n", escape_text(&line.replace('\t', "    ")))).collect();
    Some(if lines.is_empty() { "(only masked values or line ends differ)\n".to_owned() } else { lines })
}

/// The text with its secrets masked by pattern, and by position in front matter.
fn mask_file_text(bytes: &[u8]) -> Option<String> {
    let plain = normalize_text(bytes);
    let text = str::from_utf8(&plain).ok().filter(|text| text.len() <= MAX_DIFF_BYTES)?;
    let (mut masked_text, mut copied_end) = (String::new(), 0);
    let values = markdown::parse_grants(text)
        .into_iter()
        .filter(|(key, _)| *key != "permissionMode")
        .flat_map(|(_, lines)| lines);
    for value in values.filter(|value| !value.trim().is_empty() && !value.ends_with(':')) {
        let start = value.as_ptr().addr() - text.as_ptr().addr();
        let indent = value.len() - value.trim_start_matches([' ', '\t', '-']).len();
        masked_text.extend([&text[copied_end..start + indent], MASK_PLACEHOLDER]);
        copied_end = start + value.len();
    }
    Some(mask_secrets(&(masked_text + &text[copied_end..])).into_owned())
}
