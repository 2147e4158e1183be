//! Escapes outside text, so that the analyzer never reads it as a taint label or a wildcard.
//!
//! Commands, file contents, paths and the environment are escaped as they enter the analyzer. Paths are unescaped
//! for each query, and subjects for display.

use std::borrow::Cow;
use std::collections::BTreeSet;

use forestay_base::collections::InsertAll;
use forestay_base::context::Context;
use forestay_base::path::AbsPath;
use forestay_base::span::Span;
use forestay_base::world::{Query, QueryResponse, World};

/// Precedes the substitute for a reserved code point. It is itself reserved, and is not a label.
pub const ESCAPE: char = '\u{fdef}';

/// Each reserved range as (first, last, first substitute). A substitute is a private-use character of the same
/// UTF-8 length.
const RESERVED_RANGES: [(u32, u32, u32); 2] = [(0xfdd0, 0xfdef, 0xe000), (0x10_0000, 0x10_ffff, 0xf_0000)];

fn get_substitute(c: char) -> Option<char> {
    let (first, _, substitute) =
        RESERVED_RANGES.into_iter().find(|(first, last, _)| (*first..=*last).contains(&u32::from(c)))?;
    char::from_u32(u32::from(c) - first + substitute)
}

fn get_original(c: char) -> Option<char> {
    RESERVED_RANGES
        .into_iter()
        .find_map(|(first, last, substitute)| {
            u32::from(c)
                .checked_sub(substitute)
                .filter(|index| first + index <= last)
                .map(|index| first + index)
        })
        .and_then(char::from_u32)
}

fn contains_reserved(text: &str) -> bool {
    // These are the lead bytes of the two ranges.
    memchr::memchr2(0xef, 0xf4, text.as_bytes()).is_some()
        && text.chars().any(|c| get_substitute(c).is_some())
}

/// Returns the abstract value that represents exactly `text`.
pub fn escape_literal(text: &str) -> Cow<'_, str> {
    escape_decoded(text, "")
}

/// Escapes the reserved code points that decoding `source`, an abstract value, has added to `decoded`.
pub fn escape_decoded<'t>(decoded: &'t str, source: &str) -> Cow<'t, str> {
    if !contains_reserved(decoded) {
        return Cow::Borrowed(decoded);
    }
    let labels: BTreeSet<_> = source.chars().filter(|&c| get_substitute(c).is_some()).insert_all();
    let mut escaped = String::with_capacity(decoded.len());
    for c in decoded.chars() {
        match get_substitute(c).filter(|_| !labels.contains(&c)) {
            Some(substitute) => escaped.extend([ESCAPE, substitute]),
            None => escaped.push(c),
        }
    }
    Cow::Owned(escaped)
}

/// The inverse of [`escape_literal`].
pub fn unescape_literal(text: &str) -> Cow<'_, str> {
    if !text.contains(ESCAPE) {
        return Cow::Borrowed(text);
    }
    let mut chars = text.chars().peekable();
    let unescaped = std::iter::from_fn(|| match chars.next()? {
        ESCAPE => chars.next_if(|&c| get_original(c).is_some()).map_or(Some(ESCAPE), get_original),
        c => Some(c),
    });
    Cow::Owned(unescaped.collect())
}

pub fn escape_path(path: &AbsPath) -> Cow<'_, AbsPath> {
    convert_path(path, escape_literal)
}

pub fn unescape_path(path: &AbsPath) -> Cow<'_, AbsPath> {
    convert_path(path, unescape_literal)
}

fn convert_path(path: &AbsPath, convert: fn(&str) -> Cow<'_, str>) -> Cow<'_, AbsPath> {
    match convert(path.as_str()) {
        Cow::Borrowed(_) => Cow::Borrowed(path),
        // `Display` spells the root of a network share in the form that `join` parses.
        Cow::Owned(_) => Cow::Owned(path.join(&convert(&path.to_string()))),
    }
}

pub fn escape_context(context: &Context) -> Cow<'_, Context> {
    let paths = [&context.home].into_iter().chain(&context.program).map(AbsPath::as_str);
    if !paths.chain(context.env.values().map(String::as_str)).any(contains_reserved) {
        return Cow::Borrowed(context);
    }
    let mut escaped = context.clone();
    for path in [&mut escaped.home].into_iter().chain(&mut escaped.program) {
        *path = escape_path(path).into_owned();
    }
    escaped.env.values_mut().for_each(|value| *value = escape_literal(value).into_owned());
    Cow::Owned(escaped)
}

/// Converts spans in `escaped` to spans in the text from before [`escape_literal`].
pub fn unescape_spans<'s>(escaped: &str, spans: impl Iterator<Item = &'s mut Span>) {
    let escape_offsets: Vec<_> = escaped.match_indices(ESCAPE).map(|(offset, _)| offset).collect();
    let convert = |offset: usize| {
        // An offset between a prefix and its substitute belongs after both.
        let offset = escaped.ceil_char_boundary(
            offset + usize::from(escaped.get(..offset).is_some_and(|head| head.ends_with(ESCAPE))),
        );
        offset - ESCAPE.len_utf8() * escape_offsets.partition_point(|&escape_offset| escape_offset < offset)
    };
    spans.for_each(|span| *span = Span { start: convert(span.start), end: convert(span.end) });
}

/// A view of a world in which every path and file name is escaped. File contents are not.
pub struct EscapingWorld<'w>(pub &'w dyn World);

impl World for EscapingWorld<'_> {
    fn execute_queries(&self, queries: &[Query]) -> Vec<QueryResponse> {
        let unescape = |text: &mut String| *text = unescape_literal(text).into_owned();
        let mut queries = queries.to_vec();
        for query in &mut queries {
            let path = match query {
                Query::Stat { path }
                | Query::List { path }
                | Query::Read { path, .. }
                | Query::ReadRange { path, .. }
                | Query::RealPath { path }
                | Query::ReadLink { path } => path,
                Query::Run(program) => {
                    program.argv.iter_mut().for_each(unescape);
                    &mut program.cwd
                }
            };
            if let Cow::Owned(unescaped) = unescape_path(path) {
                *path = unescaped;
            }
        }
        let escape = |text: &mut String| {
            if let Cow::Owned(escaped) = escape_literal(text) {
                *text = escaped;
            }
        };
        let mut responses = self.0.execute_queries(&queries);
        for response in &mut responses {
            match response {
                QueryResponse::Path(path) => escape(path),
                QueryResponse::Entries(entries) => {
                    entries.iter_mut().for_each(|entry| escape(&mut entry.name))
                }
                _ => {}
            }
        }
        responses
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::value::AbstractText;

    #[test]
    fn every_code_point_escapes_to_a_literal_and_round_trips() {
        let text: String = ('\0'..=char::MAX).collect();
        let escaped = escape_literal(&text);
        assert!(escaped.is_literal());
        assert_eq!(unescape_literal(&escaped), text);
    }
}
