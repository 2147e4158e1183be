//! The forms in which abstract values leave and enter the analyzer. Their encoding is private to this crate.

use std::borrow::Cow;
use std::fmt;

use super::AbstractText;
use super::literal::escape_literal;

/// Text that may contain unknown parts, taint labels and wildcards.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct AbstractValue(String);

impl AbstractValue {
    /// Returns the value that represents exactly `text`, whatever code points it contains.
    pub fn from_literal(text: &str) -> Self {
        Self(escape_literal(text).into_owned())
    }

    /// `encoded` must come from the interpreter, which has already escaped all outside text.
    pub(crate) fn from_encoded(encoded: impl Into<String>) -> Self {
        Self(encoded.into())
    }

    pub(crate) fn as_encoded(&self) -> &str {
        &self.0
    }

    /// Returns true if the value has no unknown part and no wildcard.
    pub fn is_literal(&self) -> bool {
        self.0.is_literal()
    }
}

/// Writes `…` for each unknown part.
impl fmt::Display for AbstractValue {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0.to_display_string())
    }
}

/// A pattern from a policy, in which `*`, `?` and `[…]` match any character, including `/`.
pub struct Wildcard<'p>(Cow<'p, str>);

impl<'p> Wildcard<'p> {
    pub fn new(pattern: &'p str) -> Self {
        match escape_literal(pattern) {
            Cow::Borrowed(pattern) => Self(pattern.with_wildcards()),
            Cow::Owned(pattern) => Self(Cow::Owned(pattern.with_wildcards().into_owned())),
        }
    }

    /// Returns true if the pattern matches all of `text`.
    pub fn is_match(&self, text: &str) -> bool {
        self.0.matches_glob(&escape_literal(text))
    }
}
