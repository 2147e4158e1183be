//! Abstract values. Inside this crate they are strings, in which Unicode noncharacters represent unknown text, taint
//! labels and wildcards. Other crates see only [`AbstractValue`].
//!
//! A label survives concatenation, splitting and being parsed again as code, so `bash -c "$(curl …)"` still shows where
//! its text came from. Outside text enters only through [`literal`], which escapes these code points.

pub mod literal;
mod newtype;

use std::borrow::Cow;

pub use self::newtype::{AbstractValue, Wildcard};
use crate::value::literal::{ESCAPE, unescape_literal};

/// Any text, possibly empty.
pub const UNKNOWN_TEXT: char = '\u{fdd0}';
/// An unknown name or number: non-empty and without `/`.
pub const UNKNOWN_COMPONENT: char = '\u{fdd1}';
/// Unknown text that a shell evaluates as code.
pub const UNKNOWN_CODE: char = '\u{fdd2}';
/// The output of a well-known initialization command, such as `ssh-agent -s`.
pub const TRUSTED_INIT_OUTPUT: char = '\u{fdd3}';
/// An unknown working directory.
pub const UNKNOWN_CWD: char = '\u{fdd4}';

pub const TAINT_NETWORK: char = '\u{fdd8}';
pub const TAINT_DECODED: char = '\u{fdd9}';
/// The content of a credential file.
pub const TAINT_SECRET_FILE: char = '\u{fdda}';
/// A dump of all environment variables.
pub const TAINT_ENVIRONMENT: char = '\u{fddb}';
/// The output of a shell that reads its commands from stdin.
pub const TAINT_SHELL_OUTPUT: char = '\u{fddc}';
/// A single token or password, which may be used but not printed.
pub const TAINT_CREDENTIAL: char = '\u{fddd}';
/// A [`TAINT_CREDENTIAL`] for a major provider, which no request needs in its URL or body.
pub const TAINT_PROVIDER_KEY: char = '\u{fdde}';

/// An unquoted `*`, `?` and `[`.
pub const GLOB_STAR: char = '\u{fde0}';
pub const GLOB_QUESTION: char = '\u{fde1}';
pub const GLOB_BRACKET: char = '\u{fde2}';
/// As a whole path component: any number of components, including hidden ones.
pub const GLOB_RECURSIVE: char = '\u{fde3}';

/// The code point `FIRST_FILE_SENTINEL + index` represents the unread contents of `FileOverlay::unread_files[index]`.
const FIRST_FILE_SENTINEL: u32 = 0x10_0000;

pub fn get_file_sentinel(index: usize) -> char {
    u32::try_from(index)
        .ok()
        .and_then(|index| char::from_u32(FIRST_FILE_SENTINEL + index))
        .unwrap_or(UNKNOWN_TEXT)
}

pub fn get_file_index(c: char) -> Option<usize> {
    (c as u32).checked_sub(FIRST_FILE_SENTINEL).map(|index| index as usize)
}

pub fn is_wildcard(c: char) -> bool {
    (GLOB_STAR..=GLOB_RECURSIVE).contains(&c)
}

/// Returns true if `c` is a sentinel for unknown text.
pub fn is_unknown(c: char) -> bool {
    (UNKNOWN_TEXT..=TAINT_PROVIDER_KEY).contains(&c) || get_file_index(c).is_some()
}

/// Returns true if `c` represents unknown text that may be empty or any path.
pub fn is_unconstrained(c: char) -> bool {
    is_unknown(c) && c != UNKNOWN_COMPONENT
}

pub trait AbstractText {
    fn contains_matching(&self, predicate: fn(char) -> bool) -> bool;
    fn is_literal(&self) -> bool;
    /// Returns true if the value has at least one unknown part and otherwise only whitespace.
    fn is_fully_unknown(&self) -> bool;
    /// Returns the value's taint labels, without duplicates.
    fn get_taint_labels(&self) -> String;
    /// Returns unknown text with the same taint labels.
    fn to_unknown(&self) -> String;
    /// Unknown text that is a transformation of this text, and so may contain what its files contain.
    fn to_filtered(&self) -> String;
    /// Converts wildcard sentinels back to `*`, `?`, `[` and `**`.
    fn to_glob_source(&self) -> Cow<'_, str>;
    /// Converts `*`, `?` and `[…]` to wildcard sentinels.
    fn with_wildcards(&self) -> Cow<'_, str>;
    /// Formats the value for display. Unknown parts become `…`.
    fn to_display_string(&self) -> String;
    /// Whether this pattern matches all of `text`. Wildcards match `/` too, as in `case`.
    fn matches_glob(&self, text: &str) -> bool;
}

impl AbstractText for str {
    fn contains_matching(&self, predicate: fn(char) -> bool) -> bool {
        !self.is_ascii() && self.contains(predicate)
    }

    fn is_literal(&self) -> bool {
        !self.contains_matching(|c| is_unknown(c) || is_wildcard(c))
    }

    fn is_fully_unknown(&self) -> bool {
        self.contains_matching(is_unknown) && self.chars().all(|c| is_unknown(c) || c.is_whitespace())
    }

    fn get_taint_labels(&self) -> String {
        // Every label starts with this byte in UTF-8.
        let candidates =
            memchr::memchr_iter(0xef, self.as_bytes()).filter_map(|offset| self[offset..].chars().next());
        let get_bit = |label: char| 1_u8 << (label as u32 - TAINT_NETWORK as u32);
        let labels = TAINT_NETWORK..=TAINT_PROVIDER_KEY;
        let label_bits =
            candidates.filter(|c| labels.contains(c)).fold(0, |bits, label| bits | get_bit(label));
        labels.filter(|&label| label_bits & get_bit(label) != 0).collect()
    }

    fn to_unknown(&self) -> String {
        let mut text = self.get_taint_labels();
        text.push(UNKNOWN_TEXT);
        text
    }

    fn to_filtered(&self) -> String {
        let mut text = self.to_unknown();
        text.extend(self.chars().filter(|&c| get_file_index(c).is_some()));
        text
    }

    fn to_glob_source(&self) -> Cow<'_, str> {
        if !self.contains_matching(is_wildcard) {
            return Cow::Borrowed(self);
        }
        Cow::Owned(
            self.replace(GLOB_STAR, "*")
                .replace(GLOB_QUESTION, "?")
                .replace(GLOB_BRACKET, "[")
                .replace(GLOB_RECURSIVE, "**"),
        )
    }

    fn with_wildcards(&self) -> Cow<'_, str> {
        if memchr::memchr3(b'*', b'?', b'[', self.as_bytes()).is_none() {
            return Cow::Borrowed(self);
        }
        let last_bracket_offset = self.rfind(']').unwrap_or(0);
        let converted = self.char_indices().map(|(offset, c)| match c {
            '*' => GLOB_STAR,
            '?' => GLOB_QUESTION,
            '[' if offset < last_bracket_offset => GLOB_BRACKET,
            c => c,
        });
        Cow::Owned(converted.collect())
    }

    fn to_display_string(&self) -> String {
        let mut display = String::with_capacity(self.len());
        for c in self.to_glob_source().chars() {
            match c {
                c if !is_unknown(c) => display.push(c),
                _ if display.ends_with('…') => {}
                _ => display.push('…'),
            }
        }
        unescape_literal(&display).into_owned()
    }

    fn matches_glob(&self, text: &str) -> bool {
        if !self.contains_matching(is_wildcard) {
            return self == text;
        }
        // `fast_glob` stops wildcards at `/`, and treats `\` as `/` on Windows, so both are masked in the pattern and
        // in `text`.
        let mask_separator = |c| match c {
            '/' => '\u{1}',
            '\\' => '\u{2}',
            c => c,
        };
        let (mut glob, mut in_class) = (String::with_capacity(self.len()), false);
        // Without its prefix, an escaped code point is one character for `?`.
        for c in self.chars().filter(|&c| c != ESCAPE).map(mask_separator) {
            match c {
                GLOB_STAR | GLOB_RECURSIVE if glob.ends_with('*') && !glob.ends_with("\\*") => {}
                GLOB_STAR | GLOB_RECURSIVE => glob.push('*'),
                GLOB_QUESTION => glob.push('?'),
                GLOB_BRACKET => glob.push('['),
                '!' | ']' if in_class => glob.push(c),
                '*' | '?' | '[' | ']' | '{' | '}' | '!' => glob.extend(['\\', c]),
                c => glob.push(c),
            }
            in_class = c == GLOB_BRACKET || (in_class && c != ']');
        }
        fast_glob::glob_match(
            &glob,
            text.chars().filter(|&c| c != ESCAPE).map(mask_separator).collect::<String>(),
        )
    }
}

/// Quotes `words` so that a POSIX shell parses them back unchanged.
pub fn quote_words(words: &[String]) -> String {
    words.iter().map(|word| format!("'{}'", word.replace('\'', r"'\''"))).collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_unquoted_wildcards_match() {
        assert!("a*/c".with_wildcards().matches_glob("a/b/c"));
        assert!(".[!.]*".with_wildcards().matches_glob(".git"));
        assert!(!".[!.]*".with_wildcards().matches_glob(".."));
        assert!(!"a*".matches_glob("ab"));
        assert!("!{a}*".with_wildcards().matches_glob("!{a}b"));
    }

    #[test]
    fn to_unknown_preserves_taint_labels() {
        let text = format!("a{TAINT_SECRET_FILE}b{TAINT_NETWORK}{TAINT_NETWORK}");
        assert_eq!(text.to_unknown(), format!("{TAINT_NETWORK}{TAINT_SECRET_FILE}{UNKNOWN_TEXT}"));
        assert_eq!(text.to_display_string(), "a…b…");
    }
}
