//! Splits code into tokens. Comments are dropped, and an interpolated string becomes `("text" + (expression))`.

use std::borrow::Cow;

use super::languages::{Interpolation, LanguageSyntax};
use crate::interpreter::code::Language;
use crate::interpreter::escapes;
use crate::limits::MAX_NESTING;
use crate::value::is_unknown;

#[derive(Debug, Clone, PartialEq)]
pub enum TokenKind<'t> {
    Name(&'t str),
    Text(Cow<'t, str>),
    Punctuator(&'t str),
    /// Contains the indentation of the next line.
    Newline(usize),
}

pub struct InlineToken<'t> {
    pub kind: TokenKind<'t>,
    pub offset: usize,
}

const MULTI_CHAR_PUNCTUATORS: [&str; 14] =
    ["===", "!==", "==", "!=", "<=", ">=", "=>", "->", "::", "||", "&&", "??", "+=", "?."];

/// Returns the tokens of `text`, or `None` if there are more than `max_tokens`.
pub fn tokenize<'t>(
    text: &'t str,
    syntax: &LanguageSyntax,
    max_tokens: usize,
) -> Option<Vec<InlineToken<'t>>> {
    let mut lexer = Lexer { text, offset: 0, syntax, tokens: Vec::new(), depth: 0, max_tokens };
    lexer.lex_code(false);
    (lexer.tokens.len() <= max_tokens).then_some(lexer.tokens)
}

struct Lexer<'t, 's> {
    text: &'t str,
    offset: usize,
    syntax: &'s LanguageSyntax,
    tokens: Vec<InlineToken<'t>>,
    depth: usize,
    max_tokens: usize,
}

#[derive(Clone, Copy)]
struct StringSyntax<'q> {
    close: &'q str,
    escapes: bool,
    interpolates: bool,
    is_single_line: bool,
}

impl<'t> Lexer<'t, '_> {
    fn get_remaining(&self) -> &'t str {
        &self.text[self.offset..]
    }

    fn push_token(&mut self, kind: TokenKind<'t>) {
        self.tokens.push(InlineToken { kind, offset: self.offset });
    }

    fn push_punctuators(&mut self, punctuators: &[&'static str]) {
        punctuators.iter().for_each(|punctuator| self.push_token(TokenKind::Punctuator(punctuator)));
    }

    fn take_while(&mut self, predicate: impl Fn(char) -> bool) -> &'t str {
        let rest = self.get_remaining();
        let taken = &rest[..rest.find(|c| !predicate(c)).unwrap_or(rest.len())];
        self.offset += taken.len();
        taken
    }

    /// Tokenizes code. With `in_string`, stops at the closing brace of the interpolation.
    fn lex_code(&mut self, in_string: bool) {
        let (mut brackets, mut braces) = (0_usize, 0_usize);
        while let Some(c) =
            self.get_remaining().chars().next().filter(|_| self.tokens.len() <= self.max_tokens)
        {
            let rest = self.get_remaining();
            match c {
                '\n' => {
                    self.offset += 1;
                    let indent = self.take_while(|c| c == ' ' || c == '\t').len();
                    if matches!(self.tokens.last(), Some(InlineToken { kind: TokenKind::Newline(_), .. })) {
                        self.tokens.pop();
                    }
                    if !self.syntax.uses_indentation
                        || brackets + braces == 0
                        || self.syntax.allows_bare_calls
                    {
                        self.push_token(TokenKind::Newline(indent));
                    }
                }
                '=' if let Some(length) = self.get_documentation_length() => self.offset += length,
                '\\' if rest[1..].starts_with('\n') => self.offset += 2,
                _ if c.is_whitespace() => self.offset += c.len_utf8(),
                _ if !in_string && self.syntax.line_comments.iter().any(|start| rest.starts_with(start)) => {
                    _ = self.take_while(|c| c != '\n')
                }
                '/' if rest.starts_with("/*") && self.syntax.line_comments[0] == "//" => {
                    self.offset += rest.find("*/").map_or(rest.len(), |end| end + 2)
                }
                '/' if self.syntax.language != Language::Python && self.expects_value() => {
                    _ = self.lex_delimited(1)
                }
                '\'' | '"' | '`' => self.lex_string(""),
                '%' if self.syntax.language == Language::Ruby
                    && self.expects_value()
                    && rest[1..].starts_with(['w', 'x', 'q', 'Q']) =>
                {
                    self.offset += 2;
                    self.lex_quote_operator(&rest[1..2]);
                }
                _ if is_unknown(c) => {
                    let unknown_text = self.take_while(is_unknown);
                    self.push_token(TokenKind::Text(unknown_text.into()));
                }
                _ if c.is_alphanumeric()
                    || matches!(c, '_' | '$')
                    || (c == '@' && self.syntax.allows_bare_calls) =>
                {
                    self.lex_name()
                }
                '}' if in_string && braces == 0 => return,
                _ => {
                    brackets = (brackets + usize::from(matches!(c, '(' | '[')))
                        .saturating_sub(usize::from(matches!(c, ')' | ']')));
                    braces = (braces + usize::from(c == '{')).saturating_sub(usize::from(c == '}'));
                    let punctuator = MULTI_CHAR_PUNCTUATORS
                        .into_iter()
                        .find(|punctuator| rest.starts_with(punctuator))
                        .unwrap_or(&rest[..c.len_utf8()]);
                    self.push_token(TokenKind::Punctuator(match punctuator {
                        "." if self.syntax.interpolation == Interpolation::Dollar => "+",
                        "::" | "->" | "?." => ".",
                        punctuator => punctuator,
                    }));
                    self.offset += punctuator.len();
                }
            }
        }
    }

    /// Returns the length of the Perl POD or Ruby `=begin` block that starts here.
    fn get_documentation_length(&self) -> Option<usize> {
        let (start, end) = match self.syntax.language {
            Language::Perl => ("=", "\n=cut"),
            Language::Ruby => ("=begin", "\n=end"),
            _ => return None,
        };
        let rest = self.get_remaining();
        let is_block = (self.offset == 0 || self.text[..self.offset].ends_with('\n'))
            && rest.starts_with(start)
            && rest[1..].starts_with(char::is_alphabetic)
            && !rest.starts_with(&end[1..]);
        is_block.then(|| rest.find(end).map_or(rest.len(), |index| index + end.len()))
    }

    fn expects_value(&self) -> bool {
        self.tokens.last().is_none_or(|token| match token.kind {
            TokenKind::Punctuator(punctuator) => !matches!(punctuator, ")" | "]" | "}" | "<"),
            TokenKind::Name(name) => matches!(name, "return" | "if" | "unless" | "puts" | "system" | "split"),
            TokenKind::Newline(_) => true,
            TokenKind::Text(_) => false,
        })
    }

    fn lex_name(&mut self) {
        let start = self.offset;
        self.offset += usize::from(self.get_remaining().starts_with('@'));
        self.take_while(|c| c.is_alphanumeric() || matches!(c, '_' | '$'));
        let name = &self.text[start..self.offset];
        let before_delimiter = self.syntax.language == Language::Perl
            && self.get_remaining().starts_with(['/', '{', '(', '[', '|', '!', '#']);
        match name {
            _ if self.syntax.interpolation == Interpolation::Prefixed
                && name.len() <= 2
                && self.get_remaining().starts_with(['\'', '"'])
                && name.chars().all(|c| "rbfuRBFU".contains(c)) =>
            {
                self.lex_string(name)
            }
            "s" | "tr" | "y" if before_delimiter => {
                self.lex_delimited(2);
            }
            "m" | "qr" | "q" | "qq" | "qw" | "qx" if before_delimiter => self.lex_quote_operator(name),
            _ => self.tokens.push(InlineToken { kind: TokenKind::Name(name), offset: start }),
        }
    }

    /// Skips a regex or similar literal of `piece_count` pieces, each closed by the delimiter here. Returns the first
    /// piece.
    fn lex_delimited(&mut self, piece_count: usize) -> &'t str {
        let Some(open) = self.get_remaining().chars().next() else { return "" };
        let close = "({[<".find(open).and_then(|index| ")}]>".chars().nth(index)).unwrap_or(open);
        self.offset += open.len_utf8();
        let mut first = None;
        for _ in 0..piece_count {
            let (rest, mut escaped) = (self.get_remaining(), false);
            let ends = |c: char| {
                let ends = c == '\n' || (!escaped && c == close);
                escaped = !escaped && c == '\\';
                ends
            };
            let length = rest.find(ends).unwrap_or(rest.len());
            first.get_or_insert(&rest[..length]);
            self.offset += length + if rest[length..].starts_with(close) { close.len_utf8() } else { 0 };
        }
        first.unwrap_or_default()
    }

    /// Tokenizes Perl's `qx{…}`, Ruby's `%w[…]` and similar operators.
    fn lex_quote_operator(&mut self, operator: &str) {
        let body = self.lex_delimited(1);
        if operator.ends_with('x') {
            self.push_token(TokenKind::Name("system"));
        }
        self.push_token(TokenKind::Punctuator(if operator.ends_with('w') { "[" } else { "(" }));
        let words: Vec<_> =
            if operator.ends_with('w') { body.split_whitespace().collect() } else { vec![body] };
        for word in words {
            self.push_token(TokenKind::Text(word.into()));
            self.push_punctuators(&[","]);
        }
        self.push_token(TokenKind::Punctuator(if operator.ends_with('w') { "]" } else { ")" }));
    }

    fn lex_string(&mut self, prefix: &str) {
        let (rest, style) = (self.get_remaining(), self.syntax.interpolation);
        let is_triple =
            style == Interpolation::Prefixed && (rest.starts_with("'''") || rest.starts_with("\"\"\""));
        let close = &rest[..if is_triple { 3 } else { 1 }];
        self.offset += close.len();
        let interpolates = match style {
            Interpolation::Prefixed => prefix.contains(['f', 'F']),
            Interpolation::Template => close == "`",
            Interpolation::Hash | Interpolation::Dollar => close != "'",
        };
        let escapes = !(prefix.contains(['r', 'R']) || self.syntax.allows_bare_calls && close == "'");
        if close == "`" && self.syntax.allows_bare_calls {
            self.push_token(TokenKind::Name("system"));
        }
        let is_grouped = interpolates || close == "`";
        self.push_punctuators(if is_grouped { &["("] } else { &[] });
        self.lex_string_body(StringSyntax {
            close,
            escapes,
            interpolates,
            is_single_line: !self.syntax.allows_bare_calls && !is_triple && close != "`",
        });
        self.push_punctuators(if is_grouped { &[")"] } else { &[] });
    }

    fn lex_string_body(&mut self, quoting: StringSyntax<'_>) {
        let opener = match self.syntax.interpolation {
            Interpolation::Prefixed => "{",
            Interpolation::Template => "${",
            Interpolation::Hash => "#{",
            Interpolation::Dollar => "$",
        };
        let mut start = self.offset;
        loop {
            self.take_while(|c| !matches!(c, '\\' | '\'' | '"' | '`' | '\n' | '{' | '$' | '#'));
            let rest = self.get_remaining();
            let ends = rest.is_empty()
                || rest.starts_with(quoting.close)
                || (quoting.is_single_line && rest.starts_with('\n'))
                || self.tokens.len() > self.max_tokens;
            let is_literal = rest.starts_with("{{")
                || (opener == "$"
                    && !rest
                        .get(1..)
                        .is_some_and(|name| name.starts_with(|c: char| c.is_alphabetic() || c == '_')));
            if !(ends
                || (quoting.interpolates
                    && rest.starts_with(opener)
                    && !is_literal
                    && self.depth < MAX_NESTING))
            {
                self.offset += rest.ceil_char_boundary(if rest.starts_with('\\') || rest.starts_with("{{") {
                    2
                } else {
                    1
                });
                continue;
            }
            let literal = &self.text[start..self.offset];
            self.push_token(TokenKind::Text(if quoting.escapes && literal.contains('\\') {
                escapes::decode_escapes(literal).into()
            } else {
                literal.into()
            }));
            if ends {
                self.offset += if rest.starts_with(quoting.close) { quoting.close.len() } else { 0 };
                return;
            }
            self.push_punctuators(&["+", "("]);
            self.lex_interpolation(opener);
            self.push_punctuators(&[")", "+"]);
            start = self.offset;
        }
    }

    fn lex_interpolation(&mut self, opener: &str) {
        if opener != "$" {
            self.offset += opener.len();
            self.depth += 1;
            self.lex_code(true);
            self.depth -= 1;
            self.offset += usize::from(self.get_remaining().starts_with('}'));
            return;
        }
        self.lex_name();
        if self.get_remaining().starts_with(['{', '[']) {
            let key = self.lex_delimited(1).trim_matches(['\'', '"']);
            self.push_punctuators(&["["]);
            self.push_token(TokenKind::Text(key.into()));
            self.push_punctuators(&["]"]);
        }
    }
}
