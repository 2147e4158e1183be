//! zsh's filename generation: alternatives, `**/`, negation and glob qualifiers.

use super::apply_modifiers;
use crate::interpreter::analyzer::Analyzer;
use crate::interpreter::bash::ast::{Word, WordPart, split_delimited};
use crate::interpreter::bash::state::ShellState;
use crate::interpreter::bash::{builtins, expand};
use crate::value::{AbstractText, GLOB_QUESTION, GLOB_RECURSIVE, GLOB_STAR, is_wildcard};

/// The qualifiers that do more than narrow a match.
#[derive(Default)]
struct GlobQualifiers<'t> {
    matches_dotfiles: bool,
    /// From `e:code:` and `+command`.
    code: Vec<&'t str>,
    /// From `P:word:`.
    extra_words: Vec<String>,
    modifiers: Option<&'t str>,
}

/// Returns `None` if `text` is not a valid list of qualifiers.
fn parse_qualifiers(text: &str) -> Option<GlobQualifiers<'_>> {
    let (mut qualifiers, mut rest) = (GlobQualifiers::default(), text.strip_prefix("#q").unwrap_or(text));
    while let Some(letter) = rest.chars().next() {
        let after = &rest[letter.len_utf8()..];
        let after_number = after.trim_start_matches(|c: char| c.is_ascii_digit() || "+-=?".contains(c));
        rest = match letter {
            ':' => return Some(GlobQualifiers { modifiers: Some(after), ..qualifiers }),
            'D' => {
                qualifiers.matches_dotfiles = true;
                after
            }
            '+' => {
                let remainder = after.trim_start_matches(|c: char| c.is_alphanumeric() || c == '_');
                qualifiers.code.push(&after[..after.len() - remainder.len()]);
                remainder
            }
            'u' | 'g' | 'f' if after_number.len() < after.len() => after_number,
            'e' | 'P' | 'u' | 'g' | 'f' => {
                let (argument, remainder) = split_delimited(after)?;
                qualifiers.code.extend((letter == 'e').then_some(argument));
                qualifiers.extra_words.extend((letter == 'P').then(|| argument.to_owned()));
                remainder
            }
            // An optional unit and sign, then a number, which may come from a variable.
            'a' | 'm' | 'c' | 'L' | 'l' | 'd' | 'Y' => {
                let is_digit = |c: char| c.is_ascii_digit() || !c.is_ascii();
                let number = after.trim_start_matches(|c| "MwhmsdkKpPgGtT+-".contains(c));
                number.strip_prefix(is_digit)?.trim_start_matches(is_digit)
            }
            'o' | 'O' => after.strip_prefix(|c| "nLlamcdN".contains(c)).unwrap_or(after),
            '%' => after.strip_prefix(['b', 'c']).unwrap_or(after),
            '[' => split_delimited(rest)?.1,
            _ if "/F.@=p*rwxAIERWXsStUG^-MTNn, ".contains(letter) => after,
            _ => return None,
        };
    }
    Some(qualifiers)
}

pub fn has_alternatives(word: &[WordPart<'_>]) -> bool {
    word.iter().any(|part| matches!(part, WordPart::Alternatives(_)))
}

/// Returns the text between the parentheses of a group.
pub fn expand_group_text<'a>(
    analyzer: &mut Analyzer<'a>,
    alternatives: &[Word<'a>],
    state: &mut ShellState,
    stdin: Option<&str>,
) -> String {
    alternatives
        .iter()
        .map(|word| expand::expand_to_string(analyzer, word, state, stdin))
        .collect::<Vec<_>>()
        .join("|")
}

/// Returns the unknown text that represents a group in a pattern. `[[ -n *(#q…) ]]` applies its qualifiers.
pub fn expand_pattern_group(
    analyzer: &mut Analyzer<'_>,
    text: &str,
    state: &ShellState,
    stdin: Option<&str>,
) -> String {
    if let Some(qualifiers) = parse_qualifiers(text).filter(|_| text.starts_with("#q")) {
        apply_qualifiers(analyzer, vec![text.to_unknown()], qualifiers, state, stdin);
    }
    text.to_unknown()
}

/// Expands one word to its fields.
pub fn expand_glob<'a>(
    analyzer: &mut Analyzer<'a>,
    mut word: Word<'a>,
    state: &mut ShellState,
    stdin: Option<&str>,
) -> Vec<String> {
    let mut qualifier_text = String::new();
    while let [pattern @ .., WordPart::Alternatives(group)] = word
        && (group.len() == 1 || matches!(group[0], [WordPart::Unquoted(text), ..] if text.starts_with("#q")))
    {
        let text = analyzer.with_nested_scope(|analyzer| expand_group_text(analyzer, group, state, stdin));
        if parse_qualifiers(&text).is_none() || !analyzer.charge_step(qualifier_text.len()) {
            break;
        }
        qualifier_text.insert_str(0, text.trim_start_matches("#q"));
        word = pattern;
    }
    let (mut parts, mut fields) = (Vec::new(), Vec::new());
    if append_as_braces(analyzer, word, &mut parts, state, stdin) {
        expand::append_fields(analyzer, &parts, &mut fields, state, stdin);
    }
    let has_operators =
        word.iter().any(|part| matches!(part, WordPart::Unquoted(text) if text.contains(['^', '~'])));
    for field in fields.iter_mut().filter(|field| has_operators || field.contains_matching(is_wildcard)) {
        *field = widen_pattern(field, has_operators);
    }
    apply_qualifiers(analyzer, fields, parse_qualifiers(&qualifier_text).unwrap_or_default(), state, stdin)
}

/// Appends `word` to `parts`, with its groups and `${^array}` rewritten for brace expansion. Returns false if an
/// empty array removes the word.
fn append_as_braces<'a>(
    analyzer: &mut Analyzer<'a>,
    word: &[WordPart<'a>],
    parts: &mut Vec<WordPart<'a>>,
    state: &mut ShellState,
    stdin: Option<&str>,
) -> bool {
    for part in word {
        let alternatives: Vec<Word<'a>> = match *part {
            // Globbing flags, such as `(#i)`.
            WordPart::Alternatives([[WordPart::Unquoted(flags)]]) if flags.starts_with('#') => continue,
            WordPart::Alternatives(alternatives) => alternatives.to_vec(),
            WordPart::Parameter(parameter)
                if parameter.flags.iter().any(|flag| matches!(flag, WordPart::Quoted("^"))) =>
            {
                let arena = analyzer.get_arena();
                let values = expand::expand_elements(analyzer, &[*part], state, stdin);
                values
                    .iter()
                    .map(|value| &arena.alloc([WordPart::Quoted(arena.alloc_str(value))])[..])
                    .collect()
            }
            _ => {
                parts.push(*part);
                continue;
            }
        };
        for (index, alternative) in alternatives.iter().enumerate() {
            parts.extend((alternatives.len() > 1).then_some(WordPart::Unquoted(if index == 0 {
                "{"
            } else {
                ","
            })));
            analyzer
                .with_nested_scope(|analyzer| append_as_braces(analyzer, alternative, parts, state, stdin));
        }
        match alternatives.len() {
            0 => return false,
            1 => {}
            _ => parts.push(WordPart::Unquoted("}")),
        }
    }
    true
}

/// Makes `**/` recursive. With `has_operators`, `^name` becomes `*` and the exclusion in `*~name` is dropped.
fn widen_pattern(field: &str, has_operators: bool) -> String {
    let exclusion = field.find('~').filter(|&index| {
        has_operators && index + 1 < field.len() && field[..index].contains_matching(is_wildcard)
    });
    let mut pattern = String::new();
    for component in field[..exclusion.unwrap_or(field.len())].split_inclusive('/') {
        let name = component.trim_end_matches('/');
        match name.trim_start_matches(GLOB_STAR) {
            "" if name.len() > GLOB_STAR.len_utf8() && name != component => pattern.push(GLOB_RECURSIVE),
            _ if has_operators && name.starts_with('^') => pattern.push(GLOB_STAR),
            _ => pattern += name,
        }
        pattern += &component[name.len()..];
    }
    pattern
}

fn apply_qualifiers(
    analyzer: &mut Analyzer<'_>,
    mut fields: Vec<String>,
    mut qualifiers: GlobQualifiers<'_>,
    state: &ShellState,
    stdin: Option<&str>,
) -> Vec<String> {
    if qualifiers.matches_dotfiles || state.matches_dotfiles {
        fields = fields.into_iter().flat_map(add_dotfile_patterns).collect();
    }
    for code in qualifiers.code {
        // The code gets each file name in `REPLY`, and may replace it there or in the array `reply`.
        for field in std::mem::take(&mut fields) {
            let mut inner = state.clone();
            inner.set_variable(analyzer, "REPLY", vec![field]);
            for after in builtins::analyze_in_current_shell(analyzer, code, inner, stdin) {
                fields.extend_from_slice(
                    after.get_values("reply").or(after.get_values("REPLY")).unwrap_or_default(),
                );
            }
        }
    }
    if let Some(modifiers) = qualifiers.modifiers {
        fields = apply_modifiers(analyzer, &fields, modifiers, state);
    }
    qualifiers.extra_words.append(&mut fields);
    qualifiers.extra_words
}

/// Returns `pattern`, and the patterns for the hidden names that its last leading wildcard matches.
fn add_dotfile_patterns(pattern: String) -> Vec<String> {
    let starts_component = |index: &usize| *index == 0 || pattern[..*index].ends_with('/');
    let mut wildcards = pattern.rmatch_indices([GLOB_STAR, GLOB_QUESTION]).map(|(index, _)| index);
    let Some(index) = wildcards.find(starts_component) else { return vec![pattern] };
    let (directory, name) = pattern.split_at(index);
    let mut patterns = vec![format!("{directory}.{}", name.strip_prefix(GLOB_QUESTION).unwrap_or(name))];
    // `*.env` matches `.env`.
    patterns.extend(
        name.strip_prefix(GLOB_STAR)
            .filter(|rest| rest.starts_with('.'))
            .map(|rest| directory.to_owned() + rest),
    );
    patterns.insert(0, pattern);
    patterns
}
