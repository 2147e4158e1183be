//! A one-pass parser for bash, zsh and fish, which all produce one syntax tree. This file has lists, pipelines and
//! simple commands.

mod compound;
mod dollar;
mod fish;
mod redirect;
pub mod tokens;
mod word;
mod zsh;

use std::cell::Cell;

use bumpalo::Bump;
use forestay_base::span::Span;

use super::ast::{AndOrList, AndOrOperator, Command, CommandKind, CommandList, Pipeline};
use crate::interpreter::syntax::ParseError;
use crate::limits::{AnalysisLimit, MAX_NESTING};

type ParseResult<T> = Result<T, ParseError>;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Grammar {
    Bash,
    Zsh,
    Fish,
}

#[derive(Clone)]
pub struct ParsedScript<'a> {
    /// The commands before `error`, which a shell runs before it reaches the error.
    pub list: CommandList<'a>,
    pub error: Option<ParseError>,
    /// The offset at which parsing stopped.
    pub end_offset: usize,
    /// The text contains a construct that has a meaning of its own in zsh, such as `$PWD:h`.
    pub has_zsh_syntax: bool,
}

/// With `recovers`, parsing continues after a syntax error, which is not reported.
pub fn parse_script<'a>(
    text: &'a str,
    grammar: Grammar,
    recovers: bool,
    arena: &'a Bump,
) -> ParsedScript<'a> {
    Parser::new(text, grammar, recovers, arena).parse_program()
}

struct Parser<'a> {
    text: &'a str,
    offset: usize,
    arena: &'a Bump,
    grammar: Grammar,
    recovers: bool,
    depth: usize,
    /// Heredocs whose bodies start after this line.
    pending_heredocs: Vec<redirect::PendingHeredoc<'a>>,
    /// Set if `text` is a rewritten copy, whose offsets do not apply to the original.
    fixed_span: Option<Span>,
    /// Inside `{ … }`, which zsh closes without a `;`.
    in_braces: bool,
    in_substitution: bool,
    /// Shared with the parsers of heredocs and backquotes.
    has_zsh_syntax: &'a Cell<bool>,
}

const LIST_TERMINATORS: [&str; 8] = ["then", "elif", "else", "fi", "do", "done", "esac", "}"];

fn is_word_terminator(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\n' | b';' | b'&' | b'|' | b'(' | b')' | b'<' | b'>')
}

impl<'a> Parser<'a> {
    fn new(text: &'a str, grammar: Grammar, recovers: bool, arena: &'a Bump) -> Self {
        Self {
            text,
            offset: 0,
            arena,
            grammar,
            recovers,
            depth: 0,
            pending_heredocs: Vec::new(),
            fixed_span: None,
            in_braces: false,
            in_substitution: false,
            has_zsh_syntax: arena.alloc(Cell::new(false)),
        }
    }

    fn parse_program(&mut self) -> ParsedScript<'a> {
        let mut and_or_lists = Vec::new();
        let error = loop {
            if let Err(error) = self.parse_and_or_lists(&mut and_or_lists) {
                break Some(error);
            }
            if self.peek_byte().is_none() {
                break None;
            }
            if let Err(error) = self.report_error(self.make_unexpected_token_error()) {
                break Some(error);
            }
            self.skip_token();
        };
        let has_zsh_syntax = self.has_zsh_syntax.get();
        ParsedScript { list: self.alloc_slice(&and_or_lists), error, end_offset: self.offset, has_zsh_syntax }
    }

    fn is_zsh(&self) -> bool {
        self.grammar == Grammar::Zsh
    }

    fn is_fish(&self) -> bool {
        self.grammar == Grammar::Fish
    }

    /// Records that zsh has a construct here if `is_present`. Returns whether to parse it as zsh does.
    fn accept_zsh_syntax(&self, is_present: bool) -> bool {
        self.has_zsh_syntax.set(self.has_zsh_syntax.get() || is_present);
        is_present && self.is_zsh()
    }

    /// Returns `error`, unless it is a syntax error from which the parser recovers.
    fn report_error(&self, error: ParseError) -> ParseResult<()> {
        // What bash cannot parse may be zsh.
        self.has_zsh_syntax.set(true);
        if self.recovers && matches!(error, ParseError::Syntax { .. }) { Ok(()) } else { Err(error) }
    }

    fn skip_token(&mut self) {
        if !(LIST_TERMINATORS.iter().any(|keyword| self.consume_keyword(keyword))
            || self.consume_keyword("end"))
        {
            self.offset = self.text.ceil_char_boundary(self.offset + 1);
        }
    }

    /// Returns a parser for `text`, a rewritten copy of the source in `span`.
    fn create_parser_for_copy(&self, text: &str, span: Span) -> Self {
        Self { fixed_span: Some(span), ..self.create_subparser(self.arena.alloc_str(text), 0) }
    }

    fn create_subparser(&self, text: &'a str, offset: usize) -> Self {
        Self { text, offset, depth: self.depth + 1, pending_heredocs: Vec::new(), in_braces: false, ..*self }
    }

    fn alloc_slice<T: Copy>(&self, items: &[T]) -> &'a [T] {
        self.arena.alloc_slice_copy(items)
    }

    fn get_remaining(&self) -> &'a str {
        &self.text[self.offset..]
    }

    fn peek_byte(&self) -> Option<u8> {
        self.text.as_bytes().get(self.offset).copied()
    }

    fn consume_token(&mut self, token: &str) -> bool {
        let found = self.get_remaining().starts_with(token);
        self.offset += if found { token.len() } else { 0 };
        found
    }

    fn is_at_keyword(&self, keyword: &str) -> bool {
        let is_boundary = |rest: &str| {
            rest.bytes().next().is_none_or(|byte| is_word_terminator(byte) || (byte == b'}' && self.is_zsh()))
                || rest.starts_with("\r\n")
        };
        self.get_remaining().strip_prefix(keyword).is_some_and(is_boundary)
    }

    fn consume_keyword(&mut self, keyword: &str) -> bool {
        self.is_at_keyword(keyword) && self.consume_token(keyword)
    }

    fn expect_token(&mut self, token: &str) -> ParseResult<()> {
        let found = if token.starts_with(char::is_alphabetic) {
            self.consume_keyword(token)
        } else {
            self.consume_token(token)
        };
        if found {
            Ok(())
        } else {
            self.report_error(self.make_syntax_error(format!("`{token}` is missing")))
        }
    }

    fn make_syntax_error(&self, message: String) -> ParseError {
        ParseError::Syntax { message, offset: self.fixed_span.map_or(self.offset, |span| span.start) }
    }

    fn make_unexpected_token_error(&self) -> ParseError {
        let keyword = LIST_TERMINATORS.iter().find(|keyword| self.is_at_keyword(keyword));
        self.make_syntax_error(match (keyword, self.get_remaining().chars().next()) {
            (Some(keyword), _) => format!("unexpected `{keyword}`"),
            (_, None | Some('\n')) => "unexpected end of command".into(),
            (_, Some(c)) => format!("unexpected `{c}`"),
        })
    }

    fn get_span_from(&self, start: usize) -> Span {
        self.fixed_span.unwrap_or(Span { start, end: self.offset })
    }

    fn parse_nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> ParseResult<T>) -> ParseResult<T> {
        if self.depth >= MAX_NESTING {
            return Err(ParseError::Limit(AnalysisLimit::Nesting));
        }
        let in_braces = self.in_braces;
        self.depth += 1;
        let result = parse(self);
        self.depth -= 1;
        self.in_braces = in_braces;
        result
    }

    /// Skips spaces, line continuations and a comment. A `\r` before the end of a line counts as a space.
    fn skip_blanks(&mut self) {
        // In fish, a line continuation extends past a comment.
        let mut is_joined = false;
        loop {
            match self.get_remaining().as_bytes() {
                [b' ' | b'\t', ..] | [b'\r', b'\n', ..] | [b'\r'] => self.offset += 1,
                [b'\\', b'\n', ..] => (self.offset, is_joined) = (self.offset + 2, self.is_fish()),
                rest @ [b'#', ..] => {
                    self.offset += memchr::memchr(b'\n', rest)
                        .map_or(rest.len(), |length| length + usize::from(is_joined))
                }
                _ => return,
            }
        }
    }

    fn skip_lines(&mut self) -> ParseResult<()> {
        self.skip_blanks();
        while self.consume_token("\n") {
            self.read_heredocs()?;
            self.skip_blanks();
        }
        Ok(())
    }

    fn parse_list(&mut self) -> ParseResult<CommandList<'a>> {
        let mut and_or_lists = Vec::new();
        self.parse_and_or_lists(&mut and_or_lists)?;
        Ok(self.alloc_slice(&and_or_lists))
    }

    fn is_at_list_end(&self) -> bool {
        match self.get_remaining().as_bytes() {
            [] | [b')', ..] | [b';', b';' | b'&' | b'|', ..] => true,
            _ if self.is_fish() => {
                ["end", "else", "case", "}"].iter().any(|keyword| self.is_at_keyword(keyword))
            }
            _ if self.is_zsh() && self.is_at_keyword("end") => true,
            _ => LIST_TERMINATORS.iter().any(|keyword| self.is_at_keyword(keyword)),
        }
    }

    fn parse_and_or_lists(&mut self, and_or_lists: &mut Vec<AndOrList<'a>>) -> ParseResult<()> {
        loop {
            self.skip_lines()?;
            if self.is_at_list_end() {
                return Ok(());
            }
            if self.grammar != Grammar::Bash && self.consume_token(";") {
                continue;
            }
            let start = self.offset;
            let mut and_or_list =
                if self.is_fish() { self.parse_fish_job()? } else { self.parse_and_or_list()? };
            and_or_list.background = (self.is_zsh()
                && (self.consume_token("&|") || self.consume_token("&!")))
                || self.consume_token("&");
            let is_terminated = and_or_list.background
                || self.is_at_list_end()
                || self.peek_byte() == Some(b'\n')
                || self.consume_token(";");
            if self.offset == start {
                self.skip_token();
            } else if !is_terminated && self.is_zsh() {
                // The body of a short form follows its condition directly: `if [[ -e x ]] { … }`.
                and_or_lists.push(and_or_list);
                return Ok(());
            } else if !is_terminated {
                self.report_error(self.make_unexpected_token_error())?;
            }
            and_or_lists.push(and_or_list);
        }
    }

    fn parse_and_or_list(&mut self) -> ParseResult<AndOrList<'a>> {
        let mut pipelines = vec![self.parse_pipeline(AndOrOperator::First)?];
        loop {
            let operator = match () {
                () if self.consume_token("&&") => AndOrOperator::And,
                () if self.consume_token("||") => AndOrOperator::Or,
                () => return Ok(AndOrList { pipelines: self.alloc_slice(&pipelines), background: false }),
            };
            self.skip_lines()?;
            pipelines.push(self.parse_pipeline(operator)?);
        }
    }

    fn parse_pipeline(&mut self, operator: AndOrOperator) -> ParseResult<Pipeline<'a>> {
        let (start, mut negated) = (self.offset, false);
        loop {
            if self.consume_keyword("!") || (self.is_fish() && self.consume_keyword("not")) {
                negated = !negated;
            } else if self.consume_keyword("time") {
                self.skip_blanks();
                self.consume_keyword("-p");
                self.skip_blanks();
                self.consume_keyword("--");
            } else {
                break;
            }
            self.skip_blanks();
        }
        let mut commands = Vec::new();
        while commands.is_empty()
            || (!self.get_remaining().starts_with("||")
                && (self.consume_token("|&") || self.consume_token("|")))
        {
            if !commands.is_empty() {
                self.skip_lines()?;
            } else if self.offset > start && matches!(self.peek_byte(), None | Some(b'\n' | b';')) {
                break;
            }
            match self.parse_command() {
                Ok(command) => commands.push(command),
                Err(error) => {
                    self.report_error(error)?;
                    break;
                }
            }
            self.skip_blanks();
        }
        Ok(Pipeline { operator, negated, commands: self.alloc_slice(&commands) })
    }

    fn parse_command(&mut self) -> ParseResult<Command<'a>> {
        if self.is_at_list_end() {
            return Err(self.make_unexpected_token_error());
        }
        let (start, mut words, mut redirects) = (self.offset, Vec::new(), Vec::new());
        let mut span = self.get_span_from(start);
        // zsh allows these before a compound command.
        while self.is_zsh() {
            if let Some(redirect) = self.parse_redirect()? {
                redirects.push(redirect);
                span = self.get_span_from(start);
            } else if !(self.consume_keyword("nocorrect") || self.consume_keyword("time")) {
                break;
            }
            self.skip_blanks();
        }
        let compound = if self.is_fish() { self.parse_fish_block()? } else { self.parse_compound()? };
        if compound.is_some() {
            span = self.get_span_from(start);
        }
        loop {
            self.skip_blanks();
            if let Some(redirect) = self.parse_redirect()? {
                redirects.push(redirect);
            } else if compound.is_some()
                || !self.is_at_word()
                || self.is_at_subshell_after_assignments(&words)
            {
                break;
            } else {
                self.accept_zsh_syntax(words.is_empty() && self.is_at_zsh_command());
                words.push(self.parse_word()?);
            }
            span = self.get_span_from(start);
        }
        let kind = match (compound, words.as_slice()) {
            (Some(kind), _) => kind,
            (None, []) if redirects.is_empty() => return Err(self.make_unexpected_token_error()),
            (None, names) if self.is_zsh() && self.is_at_empty_parentheses() => {
                self.parse_zsh_function(names)?
            }
            (None, [name]) if self.is_at_empty_parentheses() => self.parse_function(name)?,
            (None, words) => CommandKind::Simple(self.alloc_slice(words)),
        };
        Ok(Command { kind, redirects: self.alloc_slice(&redirects), span })
    }

    /// Builds a list that runs one command, which starts at offset `start`.
    fn build_list(&self, kind: CommandKind<'a>, start: usize) -> CommandList<'a> {
        self.alloc_slice(&[self.build_and_or_list(AndOrOperator::First, self.build_command(kind, start))])
    }

    fn build_and_or_list(&self, operator: AndOrOperator, command: &'a Command<'a>) -> AndOrList<'a> {
        let pipeline = Pipeline { operator, negated: false, commands: std::slice::from_ref(command) };
        AndOrList { pipelines: self.alloc_slice(&[pipeline]), background: false }
    }

    fn build_command(&self, kind: CommandKind<'a>, start: usize) -> &'a Command<'a> {
        self.arena.alloc(Command { kind, redirects: &[], span: self.get_span_from(start) })
    }
}
