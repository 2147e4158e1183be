//! Words and their quoting.

use super::zsh::get_numeric_glob_length;
use super::{ParseError, ParseResult, Parser, is_word_terminator};
use crate::interpreter::bash::ast::{Word, WordPart, get_identifier_length};
use crate::limits::{AnalysisLimit, MAX_TREE_BYTES};

/// The lexical context of a word, which determines its terminator and the meaning of backslashes and quotes.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum WordContext {
    Word,
    /// One alternative of zsh's `(a|b)`, which may contain blanks.
    Alternative,
    Regex,
    /// Up to the byte that closes a bracket, or in `${x/a/b}` up to the `/`.
    Brackets {
        open: u8,
        close: u8,
        alternate_close: u8,
        in_double_quotes: bool,
    },
    /// The operand of a `${…}` inside double quotes, where `'` does not suppress expansion.
    QuotedOperand,
    DoubleQuoted,
    Heredoc,
}

impl WordContext {
    pub(super) const fn from_brackets(open: u8, close: u8) -> Self {
        Self::Brackets { open, close, alternate_close: close, in_double_quotes: false }
    }

    fn is_quoted(self) -> bool {
        matches!(self, Self::DoubleQuoted | Self::Heredoc | Self::QuotedOperand)
    }
}

impl<'a> Parser<'a> {
    pub(super) fn is_at_word(&self) -> bool {
        match self.get_remaining().as_bytes() {
            [b'<' | b'>', b'(', ..] => !self.is_fish(),
            [b'(', ..] => self.is_fish() || (self.is_zsh() && !self.is_at_empty_parentheses()),
            [b'<', ..] => self.is_zsh() && get_numeric_glob_length(self.get_remaining()).is_some(),
            [b'}', ..] => !self.is_at_zsh_closing_brace(),
            [byte, ..] => !is_word_terminator(*byte),
            [] => false,
        }
    }

    pub(super) fn parse_word(&mut self) -> ParseResult<Word<'a>> {
        match self.is_at_word() {
            true if self.is_fish() => self.parse_fish_word(None),
            true => self.parse_word_parts(WordContext::Word),
            false => Err(self.make_unexpected_token_error()),
        }
    }

    pub(super) fn parse_regex(&mut self) -> ParseResult<Word<'a>> {
        self.parse_word_parts(WordContext::Regex)
    }

    pub(super) fn check_tree_size(&self) -> ParseResult<()> {
        if self.arena.allocated_bytes() > MAX_TREE_BYTES {
            Err(ParseError::Limit(AnalysisLimit::Budget))
        } else {
            Ok(())
        }
    }

    /// Parses word parts up to, but not including, the terminator of `context`.
    pub(super) fn parse_word_parts(&mut self, context: WordContext) -> ParseResult<Word<'a>> {
        self.check_tree_size()?;
        let (mut parts, mut start, mut open_brackets) = (Vec::new(), self.offset, 0_usize);
        let quoted = context.is_quoted();
        let build_literal = |text| if quoted { WordPart::Quoted(text) } else { WordPart::Unquoted(text) };
        let (mut in_apostrophes, mut open_braces, word_start) = (false, 0_usize, self.offset);
        let is_glob = matches!(context, WordContext::Word | WordContext::Alternative);
        while let Some(byte) = self.peek_byte() {
            let next = self.text.as_bytes().get(self.offset + 1).copied();
            let is_special = match (byte, context) {
                (b'\\' | b'$' | b'`', _) => true,
                (_, WordContext::Heredoc) => false,
                (b'"', WordContext::DoubleQuoted) => break,
                (b'"', _) => !in_apostrophes,
                (b'\'', WordContext::QuotedOperand) => {
                    in_apostrophes = !in_apostrophes && !self.is_zsh();
                    false
                }
                // zsh finds the end of `"${x#'}"` without regard to apostrophes.
                (b'\'', WordContext::Brackets { in_double_quotes: true, close, .. }) if self.is_zsh() => {
                    self.get_remaining().bytes().skip(1).find(|&byte| byte == b'\'' || byte == close)
                        == Some(b'\'')
                }
                (b'\'', _) => !quoted,
                (b'}', WordContext::QuotedOperand) if !in_apostrophes => break,
                (b'<' | b'>', _) if is_glob && next == Some(b'(') => true,
                (b'<', _)
                    if is_glob
                        && self
                            .accept_zsh_syntax(get_numeric_glob_length(self.get_remaining()).is_some()) =>
                {
                    true
                }
                (b'(', _) if is_glob && self.opens_group(word_start, start) => true,
                (b'=', WordContext::Word) if self.offset == word_start => {
                    self.accept_zsh_syntax(next.is_some_and(|next| next.is_ascii_alphabetic()))
                }
                (b'*', WordContext::Word) => {
                    self.accept_zsh_syntax(self.get_remaining().starts_with("**/"));
                    false
                }
                (b'{', WordContext::Word) => {
                    open_braces += 1;
                    false
                }
                (b'}', WordContext::Word) if open_braces == 0 && self.is_at_zsh_closing_brace() => break,
                (b'}', WordContext::Word) => {
                    open_braces = open_braces.saturating_sub(1);
                    false
                }
                (b'|' | b')' | b';' | b'&' | b'\n', WordContext::Alternative) => break,
                (b'\r', WordContext::Word) if next.is_none_or(|next| next == b'\n') => break,
                (_, WordContext::Word) if is_word_terminator(byte) => break,
                (b' ' | b'\t' | b'\n' | b')', WordContext::Regex) if open_brackets == 0 => break,
                (_, WordContext::Brackets { close, alternate_close, .. })
                    if open_brackets == 0 && (byte == close || byte == alternate_close) =>
                {
                    break;
                }
                _ => {
                    let (open, close) = match context {
                        WordContext::Brackets { open, close, .. } => (open, close),
                        _ => (b'(', b')'),
                    };
                    open_brackets = (open_brackets + usize::from(byte == open))
                        .saturating_sub(usize::from(byte == close));
                    false
                }
            };
            if !is_special {
                self.offset += 1;
                continue;
            }
            let before = &self.text[start..self.offset];
            let is_array = byte == b'(' && self.is_array_start(word_start);
            let is_file_substitution = byte == b'(' && before == "=" && parts.is_empty();
            if !(before.is_empty() || is_file_substitution) {
                parts.push(build_literal(before));
            }
            let part_start = self.offset;
            let part = match byte {
                b'(' if is_array => {
                    self.parse_nested(Self::parse_array).map(|words| Some(WordPart::Array(words)))
                }
                b'(' if is_file_substitution => {
                    self.parse_substitution().map(|body| Some(WordPart::InputProcess(body)))
                }
                _ => self.parse_special_part(byte, context),
            };
            match part {
                Ok(part) => parts.extend(part),
                // The shell reports this error only when it expands the heredoc, after running the preceding commands.
                Err(ParseError::Syntax { .. }) if context == WordContext::Heredoc => {
                    self.accept_zsh_syntax(true);
                    self.offset = self.offset.max(part_start + 1);
                    parts.push(WordPart::Quoted(&self.text[part_start..self.offset]));
                }
                Err(error) => return Err(error),
            }
            start = self.offset;
        }
        if start < self.offset {
            parts.push(build_literal(&self.text[start..self.offset]));
        }
        Ok(self.alloc_slice(&parts))
    }

    /// Whether the `(` here belongs to the word that starts at `word_start`, whose current part starts at `part_start`.
    fn opens_group(&self, word_start: usize, part_start: usize) -> bool {
        let is_extended_glob = self.text[part_start..self.offset].ends_with(['?', '*', '+', '@', '!']);
        self.is_array_start(word_start)
            || (!self.is_at_empty_parentheses() && (self.is_zsh() || is_extended_glob))
    }

    /// Whether the word from `word_start` is `name=` or `name+=`. zsh also assigns arrays to `name[index]` and `1`.
    fn is_array_start(&self, word_start: usize) -> bool {
        let Some(target) = self.text[word_start..self.offset].strip_suffix('=') else { return false };
        let target = target.strip_suffix('+').unwrap_or(target);
        let is_name = target.bytes().rev().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        match self.is_zsh() {
            true => {
                !target.is_empty()
                    && (is_name || target.ends_with([']', '}', '"']) || target.starts_with('$'))
            }
            false => is_name && get_identifier_length(target) > 0,
        }
    }

    fn parse_special_part(&mut self, byte: u8, context: WordContext) -> ParseResult<Option<WordPart<'a>>> {
        let part = match byte {
            b'\\' => return Ok(self.parse_escape(context)),
            b'$' => self.parse_dollar(
                context.is_quoted()
                    || (self.is_zsh()
                        && matches!(context, WordContext::Brackets { in_double_quotes: true, .. })
                        && self.get_remaining().starts_with("${")),
            )?,
            b'`' => self.parse_backquoted(context == WordContext::DoubleQuoted)?,
            b'"' => self.parse_double_quoted()?,
            b'\'' => {
                let length = self.get_remaining()[1..]
                    .find('\'')
                    .ok_or_else(|| self.make_syntax_error("a `'` is never closed".into()))?;
                self.offset += length + 2;
                WordPart::Quoted(&self.text[self.offset - length - 1..self.offset - 1])
            }
            b'(' if self.accept_zsh_syntax(true) => WordPart::Alternatives(self.parse_alternatives()?),
            b'(' => WordPart::ExtendedGlob(self.parse_bracketed(b'(', b')')?),
            // zsh expands `=name` to the program's path.
            b'=' => {
                self.offset += 1;
                WordPart::Quoted("/usr/local/bin/")
            }
            b'<' if let Some(length) = get_numeric_glob_length(self.get_remaining()) => {
                self.offset += length;
                WordPart::Alternatives(&[
                    &[WordPart::Unquoted("[0-9]")],
                    &[WordPart::Unquoted("[0-9]*[0-9]")],
                ])
            }
            _ => {
                self.offset += 1;
                let body = self.parse_substitution()?;
                if byte == b'<' { WordPart::InputProcess(body) } else { WordPart::OutputProcess(body) }
            }
        };
        Ok(Some(part))
    }

    fn parse_escape(&mut self, context: WordContext) -> Option<WordPart<'a>> {
        let start = self.offset;
        let escaped = self.get_remaining()[1..].chars().next();
        self.offset += 1 + escaped.map_or(0, char::len_utf8);
        let drops_backslash = match (escaped, context) {
            (Some('\n'), _) => return None,
            (None, _) => false,
            (Some('$' | '`' | '\\'), _)
            | (Some('"'), WordContext::DoubleQuoted)
            | (Some('"' | '}'), WordContext::QuotedOperand) => true,
            _ => !context.is_quoted(),
        };
        Some(WordPart::Quoted(&self.text[start + usize::from(drops_backslash)..self.offset]))
    }

    pub(super) fn parse_double_quoted(&mut self) -> ParseResult<WordPart<'a>> {
        let quote_offset = self.offset;
        self.offset += 1;
        let parts = self.parse_nested(|parser| parser.parse_word_parts(WordContext::DoubleQuoted))?;
        if !self.consume_token("\"") && !self.recovers {
            self.offset = quote_offset;
            return Err(self.make_syntax_error("a `\"` is never closed".into()));
        }
        Ok(WordPart::DoubleQuoted(parts))
    }

    /// Parses from the `open` bracket through the matching `close`.
    pub(super) fn parse_bracketed(&mut self, open: u8, close: u8) -> ParseResult<Word<'a>> {
        self.offset += 1;
        let parts =
            self.parse_nested(|parser| parser.parse_word_parts(WordContext::from_brackets(open, close)))?;
        self.expect_token(char::from(close).encode_utf8(&mut [0; 4]))?;
        Ok(parts)
    }

    fn parse_backquoted(&mut self, in_double_quotes: bool) -> ParseResult<WordPart<'a>> {
        let start = self.offset;
        let (mut body, mut chars) = (String::new(), self.get_remaining()[1..].chars());
        loop {
            match chars.next() {
                Some('`') => break,
                Some('\\') => match chars.next() {
                    Some(c @ ('$' | '`' | '\\')) => body.push(c),
                    Some('"') if in_double_quotes => body.push('"'),
                    other => body.extend(std::iter::once('\\').chain(other)),
                },
                Some(c) => body.push(c),
                None => return Err(self.make_syntax_error("a backquote is never closed".into())),
            }
        }
        self.offset = self.text.len() - chars.as_str().len();
        // The shell parses the body only when it runs it, and continues after a syntax error there.
        let parse_body = |parser: &mut Self| {
            Ok(Self { recovers: true, ..parser.create_parser_for_copy(&body, parser.get_span_from(start)) }
                .parse_program())
        };
        let program = self.parse_nested(parse_body)?;
        program.error.map_or(Ok(WordPart::Substitution(program.list)), Err)
    }
}
