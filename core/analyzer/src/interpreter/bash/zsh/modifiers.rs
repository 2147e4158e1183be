//! zsh's modifiers, as in `$file:t:r`.

use crate::interpreter::analyzer::Analyzer;
use crate::interpreter::bash::state::ShellState;
use crate::limits::MAX_TEXT_BYTES;
use crate::value::{AbstractText, UNKNOWN_COMPONENT, is_unconstrained};

/// `modifiers` has no leading colon. A modifier that is not implemented makes the result unknown.
pub fn apply_modifiers(
    analyzer: &mut Analyzer<'_>,
    values: &[String],
    modifiers: &str,
    state: &ShellState,
) -> Vec<String> {
    let mut modify = |mut value: String| {
        for modifier in modifiers.split(':') {
            if analyzer.charge_step(value.len()) {
                value =
                    apply_modifier(analyzer, &value, modifier, state).unwrap_or_else(|| value.to_unknown());
            }
        }
        value
    };
    values.iter().map(|value| modify(value.clone())).collect()
}

fn apply_modifier(
    analyzer: &Analyzer<'_>,
    value: &str,
    modifier: &str,
    state: &ShellState,
) -> Option<String> {
    let (directory, name) = match value.trim_end_matches('/').rsplit_once('/') {
        Some(("", name)) => ("/", name),
        Some(parts) => parts,
        None if value.starts_with('/') => ("/", ""),
        None => (".", value.trim_end_matches('/')),
    };
    let extension = name.rsplit_once('.').map(|(_, extension)| extension);
    Some(match modifier {
        "t" | "e" if name.contains_matching(is_unconstrained) => {
            value.get_taint_labels() + UNKNOWN_COMPONENT.encode_utf8(&mut [0; 4])
        }
        "h" if !name.contains_matching(is_unconstrained) => directory.to_owned(),
        "t" => name.to_owned(),
        "e" => extension.unwrap_or_default().to_owned(),
        "r" => extension
            .and_then(|extension| value.strip_suffix(extension)?.strip_suffix('.'))
            .unwrap_or(value)
            .to_owned(),
        "a" | "A" | "P" => analyzer.resolve_path(&state.cwd, value).as_str().to_owned(),
        "l" => value.to_lowercase(),
        "u" => value.to_uppercase(),
        "c" | "q" => value.to_owned(),
        "Q" => value.replace(['\'', '"', '\\'], ""),
        // `h2` keeps the first two components, of which the root is one.
        _ if let Some(count) = modifier.strip_prefix('h').and_then(|digits| digits.parse().ok()) => {
            let prefix: String = value.split_inclusive('/').take(count).collect();
            prefix.strip_suffix('/').filter(|prefix| !prefix.is_empty()).unwrap_or(&prefix).to_owned()
        }
        _ => {
            let mut chars = modifier.trim_start_matches('g').strip_prefix('s')?.chars();
            let delimiter = chars.next()?;
            let (old, rest) = chars.as_str().split_once(delimiter)?;
            let (new, suffix) = rest.split_once(delimiter).unwrap_or((rest, ""));
            let count = if modifier.starts_with('g') { usize::MAX } else { 1 };
            (value.len().saturating_mul(new.len()) <= MAX_TEXT_BYTES)
                .then(|| value.replacen(old, new, count) + suffix)?
        }
    })
}
