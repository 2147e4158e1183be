//! Brace expansion: `{a,b}` and `{1..3}`.

use forestay_base::path::AbsPath;

use super::ast::WordPart;
use crate::interpreter::analyzer::Analyzer;
use crate::value::literal::{escape_literal, unescape_literal};
use crate::value::{AbstractText, UNKNOWN_COMPONENT};

/// A longer sequence is represented by one `UNKNOWN_COMPONENT`.
const MAX_SEQUENCE_LENGTH: u64 = 1000;

#[derive(Clone, Copy)]
enum BraceToken<'a> {
    /// Contains the index of the matching `}`, once found.
    Open(Option<usize>),
    Comma,
    Close,
    Part(WordPart<'a>),
}

pub fn has_braces(word: &[WordPart<'_>]) -> bool {
    word.iter().any(|part| matches!(part, WordPart::Unquoted(text) if text.len() > 2 && text.contains('{') || text.ends_with('{') || text.starts_with("{,")))
}

pub fn expand_word_braces<'a>(analyzer: &mut Analyzer<'a>, word: &[WordPart<'a>]) -> Vec<Vec<WordPart<'a>>> {
    let (mut tokens, mut open_indexes) = (Vec::new(), Vec::new());
    for part in word {
        let WordPart::Unquoted(text) = *part else {
            tokens.push(BraceToken::Part(*part));
            continue;
        };
        for piece in text.split_inclusive(['{', ',', '}']) {
            let literal = piece.strip_suffix(['{', ',', '}']).unwrap_or(piece);
            if !analyzer.charge_step(0) {
                return Vec::new();
            }
            tokens.extend((!literal.is_empty()).then_some(BraceToken::Part(WordPart::Unquoted(literal))));
            match &piece[literal.len()..] {
                "{" => {
                    open_indexes.push(tokens.len());
                    tokens.push(BraceToken::Open(None));
                }
                "}" => {
                    if let Some(index) = open_indexes.pop() {
                        tokens[index] = BraceToken::Open(Some(tokens.len()));
                    }
                    tokens.push(BraceToken::Close);
                }
                "," => tokens.push(BraceToken::Comma),
                _ => {}
            }
        }
    }
    expand_product(analyzer, &tokens, 0, tokens.len())
}

/// Expands the braces in a policy's pattern. Returns `None` if that exceeds the budget.
pub fn expand_braces(pattern: &str) -> Option<Vec<String>> {
    let pattern = &*escape_literal(pattern);
    let context =
        forestay_base::context::Context::new_minimal(AbsPath::new_posix_root(), AbsPath::new_posix_root());
    let (arena, policy) = (bumpalo::Bump::new(), crate::path_classes::PathPolicy::default());
    let analysis_context = crate::path_classes::AnalysisContext::new(
        &context,
        &context.cwd,
        &[],
        &policy,
        &forestay_base::world::NullWorld,
    );
    let words = expand_word_braces(
        &mut Analyzer::new(&arena, &analysis_context, false),
        arena.alloc([WordPart::Unquoted(pattern)]),
    );
    let get_text =
        |part| if let WordPart::Unquoted(text) | WordPart::Quoted(text) = part { text } else { "" };
    // A long numeric range expands to an unknown value.
    let to_literal = |text: String| text.is_literal().then(|| unescape_literal(&text).into_owned());
    let alternatives = words.into_iter().map(|word| to_literal(word.into_iter().map(get_text).collect()));
    alternatives.collect::<Option<Vec<_>>>().filter(|alternatives| !alternatives.is_empty())
}

fn expand_product<'a>(
    analyzer: &mut Analyzer<'a>,
    tokens: &[BraceToken<'a>],
    mut index: usize,
    end: usize,
) -> Vec<Vec<WordPart<'a>>> {
    let mut words = vec![Vec::new()];
    while index < end && !analyzer.is_aborted() {
        let alternatives = match tokens[index] {
            BraceToken::Open(Some(close_index)) => analyzer
                .with_nested_scope(|analyzer| expand_alternatives(analyzer, tokens, index, close_index))
                .map(|alternatives| (alternatives, close_index)),
            _ => None,
        };
        let Some((alternatives, close_index)) = alternatives else {
            let part = match tokens[index] {
                BraceToken::Open(_) => WordPart::Unquoted("{"),
                BraceToken::Comma => WordPart::Unquoted(","),
                BraceToken::Close => WordPart::Unquoted("}"),
                BraceToken::Part(part) => part,
            };
            analyzer.charge_step(words.len() * 2 * size_of::<WordPart<'_>>());
            words.iter_mut().for_each(|word| word.push(part));
            index += 1;
            continue;
        };
        let mut extended_words = Vec::new();
        for (word, alternative) in
            words.iter().flat_map(|word| alternatives.iter().map(move |alternative| (word, alternative)))
        {
            if !analyzer.charge_step((word.len() + alternative.len()) * size_of::<WordPart<'_>>()) {
                return Vec::new();
            }
            extended_words.push([word.as_slice(), alternative].concat());
        }
        (words, index) = (extended_words, close_index + 1);
    }
    if analyzer.is_aborted() { Vec::new() } else { words }
}

/// Expands the braces between `open_index` and `close_index`. Returns `None` if they are literal text.
fn expand_alternatives<'a>(
    analyzer: &mut Analyzer<'a>,
    tokens: &[BraceToken<'a>],
    open_index: usize,
    close_index: usize,
) -> Option<Vec<Vec<WordPart<'a>>>> {
    if let [BraceToken::Part(WordPart::Unquoted(range))] = tokens[open_index + 1..close_index] {
        return Some(
            expand_sequence(range)?
                .iter()
                .map(|item| vec![WordPart::Quoted(analyzer.get_arena().alloc_str(item))])
                .collect(),
        );
    }
    let (mut bounds, mut index) = (vec![open_index], open_index + 1);
    while index < close_index {
        match tokens[index] {
            BraceToken::Open(Some(inner_close)) => index = inner_close,
            BraceToken::Comma => bounds.push(index),
            _ => {}
        }
        index += 1;
    }
    bounds.push(close_index);
    (bounds.len() > 2).then(|| {
        bounds.windows(2).flat_map(|pair| expand_product(analyzer, tokens, pair[0] + 1, pair[1])).collect()
    })
}

fn expand_sequence(range: &str) -> Option<Vec<String>> {
    let (first, last, step) = match range.split("..").collect::<Vec<_>>()[..] {
        [first, last] => (first, last, 1),
        [first, last, step] => (first, last, step.parse::<i64>().ok()?.unsigned_abs().max(1)),
        _ => return None,
    };
    let parse_letter = |text: &str| {
        matches!(text.as_bytes(), [c] if c.is_ascii_alphabetic()).then(|| i64::from(text.as_bytes()[0]))
    };
    let letters = parse_letter(first).zip(parse_letter(last));
    let (from, to) = letters.or_else(|| first.parse().ok().zip(last.parse().ok()))?;
    let count = from.abs_diff(to) / step;
    if count >= MAX_SEQUENCE_LENGTH {
        return Some(vec![UNKNOWN_COMPONENT.to_string()]);
    }
    let is_padded =
        |text: &str| text.trim_start_matches('-').len() > 1 && text.trim_start_matches('-').starts_with('0');
    let width = if is_padded(first) || is_padded(last) { first.len().max(last.len()).min(64) } else { 0 };
    let values = (0..=count).map(|n| {
        if from <= to {
            from.saturating_add_unsigned(n * step)
        } else {
            from.saturating_sub_unsigned(n * step)
        }
    });
    Some(
        values
            .map(|value| {
                if letters.is_some() {
                    char::from(value as u8).to_string()
                } else {
                    format!("{value:0width$}")
                }
            })
            .collect(),
    )
}
