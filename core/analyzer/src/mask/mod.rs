//! Masks the secrets in a command or in free text, and leaves paths and ordinary words readable.
//!
//! Each pass reads the text once and lists the byte ranges to mask. Ranges begin and end next to ASCII characters, so
//! they never split a character.

mod arguments;
mod credentials;
mod formats;
mod named;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::ops::Range;

pub use named::is_secret_name;

/// The text that replaces a secret.
pub const MASK_PLACEHOLDER: &str = "***";

pub fn mask_secrets(text: &str) -> Cow<'_, str> {
    let mut secrets = Vec::new();
    arguments::find_secrets(text, &mut secrets);
    named::find_secrets(text, &mut secrets);
    formats::find_secrets(text, &mut secrets);
    secrets.retain(|secret| !secret.is_empty());
    if secrets.is_empty() {
        return Cow::Borrowed(text);
    }
    secrets.sort_unstable_by_key(|secret| secret.start);
    let (mut masked, mut copied_end) = (String::with_capacity(text.len()), 0);
    for (index, secret) in secrets.into_iter().enumerate() {
        if index == 0 || secret.start > copied_end {
            masked.push_str(&text[copied_end..secret.start]);
            masked.push_str(MASK_PLACEHOLDER);
        }
        copied_end = copied_end.max(secret.end);
    }
    masked.push_str(&text[copied_end..]);
    Cow::Owned(masked)
}

/// Returns the end offset of the run of bytes that match `predicate` and begin at `start`.
fn find_run_end(text: &str, start: usize, predicate: impl Fn(u8) -> bool) -> usize {
    start + text.as_bytes()[start..].iter().take_while(|&&byte| predicate(byte)).count()
}

/// Returns the next run of bytes that match `predicate`, at or after `start_offset`.
fn find_next_run(text: &str, start_offset: usize, predicate: impl Fn(u8) -> bool) -> Option<Range<usize>> {
    let start = find_run_end(text, start_offset, |byte| !predicate(byte));
    (start < text.len()).then(|| start..find_run_end(text, start, predicate))
}
