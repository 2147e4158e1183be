//! Redirections and heredocs.

use std::cell::Cell;

use super::word::WordContext;
use super::zsh::get_numeric_glob_length;
use super::{ParseResult, Parser};
use crate::interpreter::bash::ast::{Redirect, RedirectKind, Word, WordPart, get_identifier_length};

/// Longest first.
const OPERATORS: [(&str, u8, RedirectKind); 12] = [
    ("<<<", 0, RedirectKind::HereString),
    ("<<-", 0, RedirectKind::Heredoc),
    ("&>>", 1, RedirectKind::Append),
    ("<<", 0, RedirectKind::Heredoc),
    ("<>", 0, RedirectKind::ReadWrite),
    ("<&", 0, RedirectKind::DuplicateInput),
    (">&", 1, RedirectKind::DuplicateOutput),
    (">>", 1, RedirectKind::Append),
    (">|", 1, RedirectKind::Write),
    ("&>", 1, RedirectKind::Write),
    ("<", 0, RedirectKind::Read),
    (">", 1, RedirectKind::Write),
];

/// Represents a descriptor that is allocated at run time, as in `{fd}<file`.
const DYNAMIC_FD: u8 = u8::MAX;

pub(super) struct PendingHeredoc<'a> {
    delimiter: String,
    expands: bool,
    strips_tabs: bool,
    on_crlf_line: bool,
    body: &'a Cell<Word<'a>>,
}

impl<'a> Parser<'a> {
    pub(super) fn parse_redirect(&mut self) -> ParseResult<Option<Redirect<'a>>> {
        let rest = self.get_remaining();
        let fd_length = match rest.strip_prefix('{') {
            Some(name)
                if name[get_identifier_length(name)..].starts_with('}')
                    && get_identifier_length(name) > 0 =>
            {
                get_identifier_length(name) + 2
            }
            _ => rest.bytes().take_while(u8::is_ascii_digit).count(),
        };
        let (fd, after) = rest.split_at(fd_length);
        let is_process_substitution = !self.is_fish() && (after.starts_with("<(") || after.starts_with(">("));
        if !after.starts_with(['<', '>', '&']) || is_process_substitution {
            return Ok(None);
        }
        // fish's `2>|` and `&|` are pipes.
        if self.is_fish() && after[1..].starts_with('|') {
            self.offset += fd_length + 1;
            return Ok(None);
        }
        let Some((operator, default_fd, direction)) =
            OPERATORS.into_iter().find(|(operator, ..)| after.starts_with(operator))
        else {
            return Ok(None);
        };
        if (operator.starts_with('&') && !fd.is_empty())
            || self.accept_zsh_syntax(get_numeric_glob_length(after).is_some())
        {
            return Ok(None);
        }
        self.offset += fd_length + operator.len();
        // zsh's `>>&` appends both streams, and a final `!` or `|` overrides NO_CLOBBER.
        if operator == ">>" && self.is_zsh() {
            self.consume_token("&");
        }
        if default_fd == 1 && self.accept_zsh_syntax(self.get_remaining().starts_with(['!', '|'])) {
            self.offset += 1;
        }
        // fish's `>?` refuses to overwrite a file.
        let direction = match self.is_fish() && self.consume_token("?") {
            true if direction == RedirectKind::Write => RedirectKind::Append,
            _ => direction,
        };
        self.skip_blanks();
        let start = self.offset;
        let target = &*self.arena.alloc(Cell::new(self.parse_word()?));
        if direction == RedirectKind::Heredoc {
            let delimiter_source = self.text[start..self.offset].replace("\\\n", "");
            self.pending_heredocs.push(PendingHeredoc {
                delimiter: remove_quotes(target.take())
                    .unwrap_or_else(|| delimiter_source.replace(['\'', '"', '\\'], "")),
                expands: !delimiter_source.contains(['\'', '"', '\\']),
                strips_tabs: operator == "<<-",
                on_crlf_line: self.peek_byte() == Some(b'\r'),
                body: target,
            });
        }
        let fd = if fd.is_empty() { default_fd } else { fd.parse().unwrap_or(DYNAMIC_FD) };
        Ok(Some(Redirect { fd, kind: direction, target }))
    }

    /// Reads the bodies of the pending heredocs, starting at the line after the one that opened them.
    pub(super) fn read_heredocs(&mut self) -> ParseResult<()> {
        for heredoc in std::mem::take(&mut self.pending_heredocs) {
            let start = self.offset;
            let end = self.skip_heredoc_body(&heredoc);
            let mut parser = self.create_subparser(&self.text[..end], start);
            if heredoc.strips_tabs {
                let lines =
                    parser.get_remaining().split_inclusive('\n').map(|line| line.trim_start_matches('\t'));
                parser = self.create_parser_for_copy(&lines.collect::<String>(), self.get_span_from(start));
            }
            // An unclosed `$(` must not turn the rest of the body into commands.
            parser.recovers = false;
            heredoc.body.set(match heredoc.expands {
                true => parser.parse_nested(|parser| parser.parse_word_parts(WordContext::Heredoc))?,
                false => self.alloc_slice(&[WordPart::Quoted(parser.get_remaining())]),
            });
        }
        Ok(())
    }

    /// Advances past the delimiter, and returns the body's end offset. The end of the text also closes a heredoc.
    fn skip_heredoc_body(&mut self, heredoc: &PendingHeredoc<'a>) -> usize {
        // Comparing with a string that has no buffer takes glibc's slow path, on every line.
        let (mut line_start, mut joined) = (self.offset, String::with_capacity(64));
        for piece in self.get_remaining().split_inclusive('\n') {
            self.offset += piece.len();
            let mut line = piece.strip_suffix('\n').unwrap_or(piece);
            if heredoc.strips_tabs && joined.is_empty() {
                line = line.trim_start_matches('\t');
            }
            if heredoc.expands && line.bytes().rev().take_while(|&byte| byte == b'\\').count() % 2 == 1 {
                joined.push_str(&line[..line.len() - 1]);
                continue;
            }
            match heredoc.delimiter.strip_prefix(joined.as_str()).and_then(|rest| line.strip_prefix(rest)) {
                Some("") => return line_start,
                Some("\r") if heredoc.on_crlf_line => return line_start,
                // bash lets the bracket of a `$(…)` follow the delimiter on its line.
                Some(after) if after.starts_with(')') && self.in_substitution => {
                    self.offset -= after.len() + usize::from(piece.ends_with('\n'));
                    return line_start;
                }
                _ => {}
            }
            line_start = self.offset;
            joined.clear();
        }
        self.offset
    }
}

/// Returns `word` without its quotes, or `None` if it contains an expansion.
fn remove_quotes(word: Word<'_>) -> Option<String> {
    word.iter()
        .map(|part| match part {
            WordPart::Unquoted(text) | WordPart::Quoted(text) => Some((*text).to_owned()),
            WordPart::DoubleQuoted(parts) => remove_quotes(parts),
            _ => None,
        })
        .collect()
}
