//! Detects changes to a host's settings that visibly remove hooks. Any other change to those files only requires
//! approval.

use forestay_base::path::AbsPath;
use forestay_base::request::ContentChange;
use forestay_base::world::{QueryError, QueryResult};
use forestay_hosts::disabling::find_hook_disabling_reason;

use crate::path_classes::AnalysisContext;
use crate::value::{self, AbstractText};

const MAX_SETTINGS_BYTES: u64 = 4 << 20;

/// Substrings that identify Forestay's hooks, or Codex's trust in them, in a settings file.
const FORESTAY_HOOK_MARKERS: [&str; 2] = ["forestay", "trusted_hash"];

fn read_lowercase_text(context: &AnalysisContext<'_>, path: &AbsPath) -> QueryResult<String> {
    Ok(String::from_utf8_lossy(&context.world.read_file(path, MAX_SETTINGS_BYTES)?).to_lowercase())
}

/// Returns true unless the disk shows that `path`, a settings file or a host's directory, contains no hooks.
pub fn has_hooks(context: &AnalysisContext<'_>, path: &AbsPath) -> bool {
    let mentions_hooks = |text: String| text.contains("hooks") || text.contains(FORESTAY_HOOK_MARKERS[0]);
    match context.world.list_directory(path) {
        Ok(entries) => entries
            .iter()
            .any(|entry| read_lowercase_text(context, &path.join(&entry.name)).is_ok_and(mentions_hooks)),
        Err(_) => read_lowercase_text(context, path).map_or(true, mentions_hooks),
    }
}

pub fn contains_hook_disabling_setting(text: &str) -> bool {
    find_hook_disabling_reason(text.as_bytes()).is_some()
}

pub fn removes_hooks(context: &AnalysisContext<'_>, path: &AbsPath, change: ContentChange<'_>) -> bool {
    let count_matches = |text: &str, word: &str| text.to_lowercase().matches(word).count();
    match change {
        ContentChange::Append(new) => contains_hook_disabling_setting(new),
        ContentChange::Edit(old, new) => {
            contains_hook_disabling_setting(new)
                || FORESTAY_HOOK_MARKERS
                    .iter()
                    .chain(&["hooks", "\"hooks\"", "pretooluse", "failclosed", "onfailure"])
                    .any(|word| count_matches(old, word) > count_matches(new, word))
        }
        ContentChange::Replace(new) if contains_hook_disabling_setting(new) => true,
        ContentChange::Replace(new) if new.contains_matching(value::is_unknown) => has_hooks(context, path),
        ContentChange::Replace(new) => match read_lowercase_text(context, path) {
            Ok(old) => removes_hooks(context, path, ContentChange::Edit(&old, new)),
            Err(QueryError::NotFound)
                if context.cwd_exists() && context.find_project_root(path).is_some() =>
            {
                false
            }
            Err(_) => count_matches(new, FORESTAY_HOOK_MARKERS[0]) == 0,
        },
    }
}
