//! Decides whether an override applies to a call that could not be analyzed.
//!
//! Such a call could hide a change to Forestay or to the hooks that outlasts the override, so its text is searched
//! for their names.

use forestay_hosts::{Event, Host};

/// Subdirectories of a host's directory that hold checkouts and transcripts, not settings.
const DATA_DIRECTORIES: [&str; 3] = ["worktrees", "projects", "sessions"];

/// Returns the first word of the call that names Forestay or a host's hook settings.
pub fn find_protected_name(event: &Event) -> Option<String> {
    let fields = ["tool_input", "command", "file_path"].into_iter().filter_map(|key| event.payload.get(key));
    let json =
        event.invalid_input.clone().unwrap_or_else(|| fields.map(|value| format!("{value} ")).collect());
    // A shell joins `fore"stay"` into one word, and may drop a NUL.
    let text = [(r"\n", " "), (r"\t", " "), (r"\u0000", ""), ("\\\"", ""), ("'", "")]
        .into_iter()
        .fold(json.to_ascii_lowercase(), |text, (from, to)| text.replace(from, to));
    // A backslash separates path components in PowerShell, and escapes a character in bash.
    find_in_text(&text).or_else(|| find_in_text(&text.replace('\\', "")))
}

fn find_in_text(text: &str) -> Option<String> {
    let is_separator = |c: char| !(c.is_alphanumeric() || "._-".contains(c));
    let mut words = text.split(is_separator).filter(|word| !word.is_empty()).peekable();
    while let Some(word) = words.next() {
        let is_settings_directory = Host::iter_specs().any(|spec| spec.directory_name == word)
            && !words.peek().is_some_and(|next| DATA_DIRECTORIES.contains(next));
        if word.trim_start_matches('.').split('.').next() == Some("forestay") {
            return Some("forestay".to_owned());
        } else if is_settings_directory
            || Host::iter_specs().any(|spec| spec.protected_paths.hook_setting_names.contains(&word))
        {
            return Some(word.to_owned());
        }
    }
    None
}
