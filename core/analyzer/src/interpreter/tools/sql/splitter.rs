//! Splits SQL into statements and client commands, one chunk at a time and in constant memory.

use memchr::{memchr, memchr_iter, memchr3, memmem};

use crate::value::{self, UNKNOWN_TEXT};

/// A chunk's last bytes are left for the next chunk, so that no token is split.
const LOOKAHEAD_BYTES: usize = 64 << 10;
/// Beyond this many words of a statement, only `WHERE` and parentheses are kept.
const MAX_LEADING_WORDS: usize = 256;
const MAX_WORDS: usize = 16 << 10;
const MAX_WORD_BYTES: usize = 64;
/// Ends the rows that follow `COPY … FROM stdin`.
const END_OF_ROWS: &str = "\n\\.";

pub enum SqlItem<'t> {
    Statement(&'t [String]),
    /// A line for the client, such as psql's `\i FILE`.
    ClientCommand(&'t str),
    /// The contents of the file with this index in the analyzer's list.
    File(usize),
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum SqlDialect {
    #[default]
    Standard,
    /// A backslash escapes in a string, and `#` starts a comment.
    MySql,
}

#[derive(Clone, Copy, Default)]
enum LexerMode {
    #[default]
    Code,
    Quoted(u8),
    SkipUntil(&'static str),
}

#[derive(Default)]
pub struct SqlSplitter {
    /// The text contains syntax that [`SqlDialect::MySql`] splits differently.
    pub is_ambiguous: bool,
    dialect: SqlDialect,
    mode: LexerMode,
    words: Vec<String>,
    /// The tag, such as `$body$`, of the open dollar-quoted block. Its contents are split as SQL.
    dollar_tag: Option<String>,
    /// Rows of data start on the next line.
    expects_rows: bool,
    /// The line breaks before the current statement.
    statement_line_index: usize,
    /// The line breaks before `counted_offset` in the current chunk.
    line_index: usize,
    counted_offset: usize,
}

impl SqlSplitter {
    pub fn new(dialect: SqlDialect) -> Self {
        Self { dialect, ..Self::default() }
    }

    /// Calls `emit` with each complete item and its zero-based line, and returns the number of bytes consumed.
    /// The next chunk must begin with the rest.
    pub fn split_chunk(
        &mut self,
        chunk: &str,
        is_last: bool,
        emit: &mut dyn FnMut(SqlItem<'_>, usize),
    ) -> usize {
        let limit =
            chunk.floor_char_boundary(chunk.len().saturating_sub(if is_last { 0 } else { LOOKAHEAD_BYTES }));
        let mut offset = 0;
        while offset < limit {
            offset = match self.mode {
                LexerMode::Code => offset + self.read_token(chunk, offset, is_last, emit),
                LexerMode::Quoted(quote) => self.skip_quoted(chunk, offset, limit, quote),
                LexerMode::SkipUntil(end) => {
                    match memmem::find(&chunk.as_bytes()[offset..], end.as_bytes()) {
                        Some(index) => {
                            self.mode = LexerMode::Code;
                            // A line break is a token of its own.
                            offset + index + if end == "\n" { 0 } else { end.len() }
                        }
                        None => limit,
                    }
                }
            };
        }
        self.count_lines(chunk, offset);
        self.counted_offset = 0;
        if is_last {
            self.end_statement(emit);
        }
        offset
    }

    fn count_lines(&mut self, chunk: &str, offset: usize) {
        self.line_index += memchr_iter(b'\n', &chunk.as_bytes()[self.counted_offset..offset]).count();
        self.counted_offset = offset;
    }

    fn end_statement(&mut self, emit: &mut dyn FnMut(SqlItem<'_>, usize)) {
        if self.words.first().is_some_and(|first| !first.is_empty()) {
            let is_word = |word: &String, expected| word.eq_ignore_ascii_case(expected);
            self.expects_rows |= is_word(&self.words[0], "copy")
                && self.words.windows(2).any(|pair| is_word(&pair[0], "from") && is_word(&pair[1], "stdin"));
            emit(SqlItem::Statement(&self.words), self.statement_line_index);
        }
        self.words.clear();
    }

    /// An `INSERT` or a `SELECT` is most of a dump, and is stored as one empty word.
    fn is_skipping_statement(&self) -> bool {
        self.words.first().is_some_and(String::is_empty)
    }

    fn push_word(&mut self, word: &str) {
        let is_word = |expected: &str| word.eq_ignore_ascii_case(expected);
        if self.words.is_empty() && (is_word("insert") || is_word("select")) {
            self.words.push(String::new());
        } else if !self.is_skipping_statement()
            && (self.words.len() < MAX_LEADING_WORDS
                || (self.words.len() < MAX_WORDS && ["(", ")", "where"].into_iter().any(is_word)))
        {
            self.words.push(word[..word.floor_char_boundary(MAX_WORD_BYTES)].to_owned());
        }
    }

    /// Returns the length of the token at `offset`.
    fn read_token(
        &mut self,
        chunk: &str,
        offset: usize,
        is_last: bool,
        emit: &mut dyn FnMut(SqlItem<'_>, usize),
    ) -> usize {
        let rest = &chunk[offset..];
        let first = rest.chars().next().unwrap_or_default();
        if self.words.is_empty() && !first.is_whitespace() {
            self.count_lines(chunk, offset);
            self.statement_line_index = self.line_index;
        }
        let mut enter = |mode, length| {
            self.mode = mode;
            length
        };
        match first {
            // With `psql -c`, the rows come from stdin and the text goes on as SQL.
            '\n' if std::mem::take(&mut self.expects_rows) && (!is_last || rest.contains(END_OF_ROWS)) => {
                enter(LexerMode::SkipUntil(END_OF_ROWS), 0)
            }
            // MySQL runs what is in `/*! … */`.
            '/' if rest.starts_with("/*!") => 3 + rest[3..].bytes().take_while(u8::is_ascii_digit).count(),
            '/' if rest.starts_with("/*") => enter(LexerMode::SkipUntil("*/"), 2),
            '-' if rest.starts_with("--") => enter(LexerMode::SkipUntil("\n"), 2),
            '#' if self.words.is_empty() || self.dialect == SqlDialect::MySql => {
                enter(LexerMode::SkipUntil("\n"), 1)
            }
            '\'' | '"' | '`' => {
                if !self.is_skipping_statement() {
                    let head = &rest[..rest.floor_char_boundary(MAX_WORD_BYTES)];
                    self.push_word(head[1..].find(first).map_or(head, |index| &head[..index + 2]));
                }
                self.mode = LexerMode::Quoted(first as u8);
                1
            }
            '\n' if is_batch_separator(&rest[1..]) => {
                self.end_statement(emit);
                3
            }
            ';' => {
                self.end_statement(emit);
                1
            }
            _ if first.is_whitespace() || (first == UNKNOWN_TEXT && self.words.is_empty()) => {
                first.len_utf8()
            }
            _ if first == '\\' || (self.words.is_empty() && starts_client_command(rest)) => {
                self.end_statement(emit);
                self.count_lines(chunk, offset);
                let ends_at_semicolon = get_shell_command(rest).is_none();
                let line =
                    rest.split(|c| c == '\n' || (c == ';' && ends_at_semicolon)).next().unwrap_or(rest);
                emit(SqlItem::ClientCommand(line.trim_end()), self.line_index);
                line.len()
            }
            '$' if let Some(tag) = get_dollar_tag(rest) => {
                match &self.dollar_tag {
                    None => self.dollar_tag = Some(tag.to_owned()),
                    Some(open_tag) if open_tag == tag => self.dollar_tag = None,
                    Some(_) => {}
                }
                self.push_word("$");
                tag.len()
            }
            _ if let Some(file_index) = value::get_file_index(first).filter(|_| self.words.is_empty()) => {
                emit(SqlItem::File(file_index), self.line_index);
                first.len_utf8()
            }
            _ => {
                self.is_ambiguous |= first == '#';
                let length = if self.is_skipping_statement() {
                    let is_special = |byte: &u8| b"\n;'\"`/-#\\$".contains(byte);
                    rest.as_bytes().iter().position(is_special)
                } else {
                    rest.find(|c: char| !c.is_alphanumeric() && c != '_' && c != '.')
                };
                let word = &rest[..length.unwrap_or(rest.len()).max(first.len_utf8())];
                self.push_word(word);
                word.len()
            }
        }
    }

    /// Returns the offset at which to continue, inside the string or after it.
    fn skip_quoted(&mut self, chunk: &str, offset: usize, limit: usize, quote: u8) -> usize {
        let bytes = chunk.as_bytes();
        let Some(index) = memchr3(quote, b'\\', b'$', &bytes[offset..limit]).map(|index| offset + index)
        else {
            return limit;
        };
        match bytes[index] {
            b'\\' if self.dialect == SqlDialect::MySql && quote != b'`' => {
                chunk.ceil_char_boundary(index + 2)
            }
            b'\\' => {
                self.is_ambiguous |= bytes.get(index + 1) == Some(&quote);
                index + 1
            }
            // An apostrophe in a dollar-quoted block opens no string that outlasts the block.
            b'$' if self.dollar_tag.as_ref().is_some_and(|tag| chunk[index..].starts_with(tag)) => {
                self.mode = LexerMode::Code;
                index
            }
            b'$' => index + 1,
            _ => {
                self.mode = LexerMode::Code;
                index + 1
            }
        }
    }
}

/// Returns the command of psql's `\! COMMAND`, SQLite's `.shell COMMAND` and their equivalents.
pub fn get_shell_command(line: &str) -> Option<&str> {
    [r"\!", ".shell ", ".system ", "system ", "host ", ":!!"]
        .into_iter()
        .find_map(|prefix| strip_keyword(line, prefix))
}

/// Returns the path of psql's `\i FILE`, MySQL's `source FILE` and their equivalents.
pub fn get_included_path(line: &str) -> Option<&str> {
    let prefixes =
        [r"\i ", r"\ir ", r"\include ", r"\include_relative ", r"\. ", ".read ", "source ", ":r ", "@@", "@"];
    let path = prefixes.into_iter().find_map(|prefix| strip_keyword(line, prefix))?;
    Some(path.trim().trim_matches(['\'', '"']))
}

fn strip_keyword<'t>(text: &'t str, keyword: &str) -> Option<&'t str> {
    let (head, rest) = text.split_at_checked(keyword.len())?;
    head.eq_ignore_ascii_case(keyword).then_some(rest)
}

fn starts_client_command(text: &str) -> bool {
    text.starts_with(['.', ':', '@'])
        || ["source ", "system ", "host ", "delimiter "]
            .iter()
            .any(|keyword| strip_keyword(text, keyword).is_some())
}

/// SQL Server's `GO`, on a line of its own, ends a statement.
fn is_batch_separator(text: &str) -> bool {
    strip_keyword(text, "go").is_some_and(|rest| rest.is_empty() || rest.starts_with(['\r', '\n']))
}

fn get_dollar_tag(text: &str) -> Option<&str> {
    let length = memchr(b'$', &text.as_bytes()[1..text.len().min(MAX_WORD_BYTES)])?;
    text[1..=length].chars().all(|c| c.is_alphabetic() || c == '_').then(|| &text[..length + 2])
}
