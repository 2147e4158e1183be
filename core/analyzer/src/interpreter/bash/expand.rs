//! Word expansion.

use std::borrow::Cow;

use super::ast::{Word, WordPart, get_identifier_length};
use super::state::ShellState;
use super::{braces, conditions, flow, parameters, zsh};
use crate::interpreter::analyzer::{Analyzer, ScopeChange};
use crate::value::{AbstractText, GLOB_STAR, UNKNOWN_COMPONENT, UNKNOWN_TEXT};

/// Accumulates the fields that a word expands to.
#[derive(Default)]
pub struct FieldBuilder {
    completed: Vec<String>,
    /// `None` until something, even `""`, has begun the field.
    current: Option<String>,
    splits: bool,
    globs: bool,
    /// Each value of an expansion is one field, as in zsh's nested expansions.
    keeps_elements: bool,
}

impl FieldBuilder {
    fn push_text(&mut self, text: &str) {
        self.current.get_or_insert_default().push_str(text);
    }

    fn push_unquoted(&mut self, text: &str) {
        self.push_text(&if self.globs { text.with_wildcards() } else { Cow::Borrowed(text) });
    }

    fn end_field(&mut self) {
        self.completed.extend(self.current.take());
    }

    /// Appends the result of an expansion. Multiple `values`, as from `"$@"`, remain separate fields.
    pub fn push_values(
        &mut self,
        analyzer: &mut Analyzer<'_>,
        values: &[String],
        quoted: bool,
        state: &ShellState,
    ) {
        let separators = state
            .get_values("IFS")
            .and_then(<[_]>::first)
            .filter(|ifs| ifs.is_literal())
            .map_or(" \t\n", String::as_str);
        for (index, value) in values.iter().enumerate() {
            if !analyzer.charge_step(value.len()) {
                return;
            }
            match index {
                0 => {}
                _ if self.splits => self.end_field(),
                _ => self.push_text(" "),
            }
            if quoted || self.keeps_elements {
                self.push_text(value);
            } else if !self.splits {
                self.push_unquoted(value);
            } else {
                self.split_value(analyzer, value, separators);
            }
        }
    }

    fn split_value(&mut self, analyzer: &mut Analyzer<'_>, value: &str, separators: &str) {
        let mut after_blank = false;
        for piece in value.split_inclusive(|c| separators.contains(c)) {
            let separator = piece.chars().next_back().filter(|&c| separators.contains(c));
            let text = &piece[..piece.len() - separator.map_or(0, char::len_utf8)];
            // A non-whitespace separator ends a field even if the field is empty.
            let ends_empty_field = separator.is_some_and(|c| !c.is_whitespace()) && !after_blank;
            if (!text.is_empty() || ends_empty_field) && analyzer.charge_step(0) {
                self.push_unquoted(text);
            }
            after_blank =
                separator.is_some_and(char::is_whitespace) && (after_blank || self.current.is_some());
            if separator.is_some() {
                self.end_field();
            }
        }
    }
}

/// Expands a command's arguments, with brace expansion, field splitting and wildcards.
pub fn expand_words<'a>(
    analyzer: &mut Analyzer<'a>,
    words: &[Word<'a>],
    state: &mut ShellState,
    stdin: Option<&str>,
) -> Vec<String> {
    let mut fields = Vec::with_capacity(words.len());
    for word in words {
        if state.dialect.is_zsh_like() || zsh::has_alternatives(word) {
            fields.append(&mut zsh::expand_glob(analyzer, word, state, stdin));
        } else {
            append_fields(analyzer, word, &mut fields, state, stdin);
        }
    }
    fields
}

/// Expands one word as bash does, and appends its fields to `completed`.
pub fn append_fields<'a>(
    analyzer: &mut Analyzer<'a>,
    word: &[WordPart<'a>],
    completed: &mut Vec<String>,
    state: &mut ShellState,
    stdin: Option<&str>,
) {
    let mut fields = FieldBuilder {
        completed: std::mem::take(completed),
        splits: true,
        globs: true,
        ..FieldBuilder::default()
    };
    if braces::has_braces(word) {
        for word in braces::expand_word_braces(analyzer, word) {
            expand_parts(analyzer, &word, false, &mut fields, state, stdin);
            fields.end_field();
        }
    } else {
        expand_parts(analyzer, word, false, &mut fields, state, stdin);
        fields.end_field();
    }
    *completed = fields.completed;
}

/// Expands `word` to an array's elements, without splitting them or making wildcards.
pub fn expand_elements<'a>(
    analyzer: &mut Analyzer<'a>,
    word: &[WordPart<'a>],
    state: &mut ShellState,
    stdin: Option<&str>,
) -> Vec<String> {
    let mut fields = FieldBuilder { splits: true, keeps_elements: true, ..FieldBuilder::default() };
    expand_parts(analyzer, word, false, &mut fields, state, stdin);
    fields.end_field();
    fields.completed
}

/// Expands `word` to one value, as on the right of an assignment.
pub fn expand_to_string<'a>(
    analyzer: &mut Analyzer<'a>,
    word: &[WordPart<'a>],
    state: &mut ShellState,
    stdin: Option<&str>,
) -> String {
    expand_single_field(analyzer, word, false, state, stdin)
}

/// Expands `word` to one value with active wildcards, as in a `case` pattern.
pub fn expand_to_pattern<'a>(
    analyzer: &mut Analyzer<'a>,
    word: Word<'a>,
    state: &mut ShellState,
    stdin: Option<&str>,
) -> String {
    expand_single_field(analyzer, word, true, state, stdin)
}

fn expand_single_field<'a>(
    analyzer: &mut Analyzer<'a>,
    word: &[WordPart<'a>],
    globs: bool,
    state: &mut ShellState,
    stdin: Option<&str>,
) -> String {
    let mut fields = FieldBuilder { globs, ..FieldBuilder::default() };
    expand_parts(analyzer, word, false, &mut fields, state, stdin);
    fields.current.unwrap_or_default()
}

fn expand_parts<'a>(
    analyzer: &mut Analyzer<'a>,
    word: &[WordPart<'a>],
    quoted: bool,
    fields: &mut FieldBuilder,
    state: &mut ShellState,
    stdin: Option<&str>,
) {
    for (index, part) in word.iter().enumerate() {
        let text_length =
            if let WordPart::Unquoted(text) | WordPart::Quoted(text) = part { text.len() } else { 0 };
        if !analyzer.charge_step(text_length) {
            return;
        }
        match *part {
            WordPart::Unquoted(text) if index == 0 => {
                // The `/` may be in the next part, when braces have been cut out of the word.
                let is_complete_prefix = word
                    .get(1)
                    .is_none_or(|next| matches!(next, WordPart::Unquoted(next) if next.starts_with('/')));
                let (home, rest) = expand_tilde_prefix(analyzer, text, is_complete_prefix, state)
                    .unwrap_or((String::new(), text));
                fields.push_text(&home);
                fields.push_unquoted(rest);
            }
            WordPart::Unquoted(text) => fields.push_unquoted(text),
            WordPart::Quoted(text) => fields.push_text(text),
            WordPart::DoubleQuoted([]) => fields.push_text(""),
            WordPart::DoubleQuoted(inner) => expand_parts(analyzer, inner, true, fields, state, stdin),
            WordPart::Parameter(parameter) if !parameter.flags.is_empty() => {
                let (values, is_split) = analyzer.with_nested_scope(|analyzer| {
                    zsh::expand_flags(analyzer, parameter, quoted, state, stdin)
                });
                fields.push_values(analyzer, &values, quoted && !is_split, state);
            }
            WordPart::Parameter(parameter) => {
                match analyzer.with_nested_scope(|analyzer| {
                    parameters::expand_parameter(analyzer, parameter, state, stdin)
                }) {
                    parameters::Expansion::Values(values) if quoted && zsh::joins_in_quotes(parameter) => {
                        fields.push_values(analyzer, &[values.join(" ")], quoted, state)
                    }
                    parameters::Expansion::Values(values) => {
                        fields.push_values(analyzer, &values, quoted, state)
                    }
                    expansion => {
                        if matches!(expansion, parameters::Expansion::AssumedDefault) {
                            analyzer.change_scope(ScopeChange::UsesDefaultValue(true));
                        }
                        let had_expansion_error = state.has_expansion_error;
                        analyzer.with_nested_scope(|analyzer| {
                            expand_operand(analyzer, parameter.operand, quoted, fields, state, stdin)
                        });
                        // Whether the shell evaluates the operand is not always known.
                        state.has_expansion_error = had_expansion_error;
                    }
                }
            }
            WordPart::Substitution(body) => {
                let mut output = flow::capture_output(analyzer, body, state, stdin);
                output.truncate(output.trim_end_matches('\n').len());
                fields.push_values(analyzer, &[output], quoted, state);
            }
            WordPart::InputProcess(body) => {
                let output = flow::capture_output(analyzer, body, state, stdin);
                fields.push_text(&analyzer.create_pipe_path(output));
            }
            WordPart::OutputProcess(body) => {
                // The data written there is usually the command's own stdin, as with `tee`.
                flow::capture_output(
                    analyzer,
                    body,
                    state,
                    Some(stdin.unwrap_or(UNKNOWN_TEXT.encode_utf8(&mut [0; 4]))),
                );
                fields.push_text("/dev/null");
            }
            WordPart::Arithmetic(expression) => {
                analyzer.with_nested_scope(|analyzer| {
                    conditions::analyze_arithmetic(analyzer, expression, state, stdin)
                });
                fields.push_text(UNKNOWN_COMPONENT.encode_utf8(&mut [0; 4]));
            }
            WordPart::Array(words) => fields.push_text(
                &analyzer
                    .with_nested_scope(|analyzer| self::expand_words(analyzer, words, state, stdin))
                    .join(" "),
            ),
            WordPart::ExtendedGlob(inner) => {
                let inner =
                    analyzer.with_nested_scope(|analyzer| expand_to_string(analyzer, inner, state, stdin));
                apply_extended_glob(fields.current.get_or_insert_default(), &inner);
            }
            WordPart::Alternatives(alternatives) => {
                let text = analyzer.with_nested_scope(|analyzer| {
                    zsh::expand_group_text(analyzer, alternatives, state, stdin)
                });
                // `AbstractText::matches_glob` has no alternatives, so whether a pattern with a group matches is
                // unknown.
                if fields.globs {
                    fields.push_text(&zsh::expand_pattern_group(analyzer, &text, state, stdin));
                } else {
                    fields.push_text(&format!("({text})"));
                }
            }
        }
    }
}

/// Expands the word after `:-` or `:+`, which is split on unquoted whitespace like a variable's value.
fn expand_operand<'a>(
    analyzer: &mut Analyzer<'a>,
    word: Word<'a>,
    quoted: bool,
    fields: &mut FieldBuilder,
    state: &mut ShellState,
    stdin: Option<&str>,
) {
    if quoted {
        fields.push_text("");
    }
    for (index, part) in word.iter().enumerate() {
        match part {
            WordPart::Unquoted(text) if index > 0 || !text.starts_with('~') => {
                fields.push_values(analyzer, &[(*text).to_owned()], quoted, state)
            }
            _ => expand_parts(analyzer, &word[index..=index], quoted, fields, state, stdin),
        }
    }
}

/// Approximates an extended glob: `!(keep)` and `@(a|b)` become `*`. zsh's qualifiers only narrow a match, so they are
/// dropped.
fn apply_extended_glob(field: &mut String, inner: &str) {
    let is_qualifier = inner.len() <= 4 && inner.chars().all(|c| "./@*NDFLom-+^".contains(c));
    match field.chars().next_back() {
        Some('!') => field.replace_range(field.len() - 1.., GLOB_STAR.encode_utf8(&mut [0; 4])),
        Some('@' | '+') if !inner.contains('|') => field.replace_range(field.len() - 1.., inner),
        Some('@' | '+') => field.replace_range(field.len() - 1.., GLOB_STAR.encode_utf8(&mut [0; 4])),
        _ if is_qualifier => {}
        _ => field.push(GLOB_STAR),
    }
}

/// Expands a `~` at the start of a word, or after the `=` of one that looks like an assignment.
fn expand_tilde_prefix<'t>(
    analyzer: &Analyzer<'_>,
    text: &'t str,
    is_complete_prefix: bool,
    state: &ShellState,
) -> Option<(String, &'t str)> {
    let identifier_length = get_identifier_length(text);
    let (head, rest) =
        text.split_at(if identifier_length > 0 && text[identifier_length..].starts_with('=') {
            identifier_length + 1
        } else {
            0
        });
    let rest = rest.strip_prefix('~')?;
    let (user, rest) = rest.split_at(rest.find(['/', ':']).or(is_complete_prefix.then_some(rest.len()))?);
    let get_variable = |identifier_length| {
        parameters::get_variable(analyzer, identifier_length, state)
            .map_or_else(|| UNKNOWN_TEXT.to_string(), |values| values.concat())
    };
    let home = analyzer.get_context().get_home_directory();
    let directory = match user {
        "" => get_variable("HOME"),
        "+" => get_variable("PWD"),
        "-" => get_variable("OLDPWD"),
        "root" => "/root".to_owned(),
        _ if user == home.get_file_name() => home.as_str().to_owned(),
        _ if get_identifier_length(user) == user.len() => format!("/home/{user}"),
        _ => return None,
    };
    Some((head.to_owned() + &directory, rest))
}
