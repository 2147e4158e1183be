//! fish's blocks and words, expressed in the syntax tree of bash and zsh.

use super::{ParseResult, Parser, is_word_terminator};
use crate::interpreter::bash::ast::{
    AndOrList, AndOrOperator, CaseArm, CommandKind, CommandList, Parameter, Word, WordPart, as_unquoted_text,
};
use crate::interpreter::escapes;

impl<'a> Parser<'a> {
    /// Parses an and-or list, which `and` or `or` may join to the previous one.
    pub(super) fn parse_fish_job(&mut self) -> ParseResult<AndOrList<'a>> {
        let start = self.offset;
        let operator = match () {
            () if self.consume_keyword("and") => AndOrOperator::And,
            () if self.consume_keyword("or") => AndOrOperator::Or,
            () => return self.parse_and_or_list(),
        };
        self.skip_blanks();
        let job = self.parse_and_or_list()?;
        Ok(self.build_and_or_list(
            operator,
            self.build_command(CommandKind::Group(self.alloc_slice(&[job])), start),
        ))
    }

    pub(super) fn parse_fish_block(&mut self) -> ParseResult<Option<CommandKind<'a>>> {
        let start = self.offset;
        if self.peek_byte() == Some(b'{') {
            return Ok(Some(CommandKind::Scope(self.parse_nested(Self::parse_braced_list)?)));
        }
        let keywords = ["begin", "if", "while", "for", "switch", "function"];
        let Some(keyword) = keywords.into_iter().find(|keyword| self.consume_keyword(keyword)) else {
            return Ok(None);
        };
        let kind = self.parse_nested(|parser| match keyword {
            "begin" => parser.parse_list().map(CommandKind::Group),
            "if" => parser.parse_fish_if(),
            "while" => Ok(CommandKind::While {
                condition: parser.parse_fish_condition()?,
                until: false,
                body: parser.parse_list()?,
            }),
            "for" => match parser.parse_words()? {
                [name, [WordPart::Unquoted("in")], words @ ..] => {
                    let names = parser.alloc_slice(&[as_unquoted_text(name).unwrap_or_default()]);
                    Ok(CommandKind::For { names, words: Some(words), body: parser.parse_list()? })
                }
                _ => Err(parser.make_syntax_error("`in` is missing".into())),
            },
            "switch" => parser.parse_fish_switch(),
            _ => parser.parse_fish_function(),
        })?;
        self.expect_token("end")?;
        Ok(Some(CommandKind::Scope(self.build_list(kind, start))))
    }

    /// Parses one job, and the `and` and `or` jobs that follow it.
    fn parse_fish_condition(&mut self) -> ParseResult<CommandList<'a>> {
        let mut chains = Vec::new();
        self.skip_blanks();
        while chains.is_empty() || self.is_at_keyword("and") || self.is_at_keyword("or") {
            chains.push(self.parse_fish_job()?);
            self.skip_separators()?;
        }
        Ok(self.alloc_slice(&chains))
    }

    fn parse_fish_if(&mut self) -> ParseResult<CommandKind<'a>> {
        let mut branches = vec![(self.parse_fish_condition()?, self.parse_list()?)];
        while self.consume_keyword("else") {
            self.skip_blanks();
            let condition = if self.consume_keyword("if") { self.parse_fish_condition()? } else { &[] };
            branches.push((condition, self.parse_list()?));
        }
        Ok(CommandKind::If(self.alloc_slice(&branches)))
    }

    fn parse_fish_switch(&mut self) -> ParseResult<CommandKind<'a>> {
        self.skip_blanks();
        let (subject, mut arms) = (self.parse_word()?, Vec::new());
        self.skip_separators()?;
        while self.consume_keyword("case") {
            let words = self.parse_words()?;
            // A pattern's wildcards apply even when they are quoted.
            let unquote = |pattern: &Word<'a>| match *pattern {
                [WordPart::Quoted(text)] | [WordPart::DoubleQuoted([WordPart::Quoted(text)])] => {
                    &self.arena.alloc([WordPart::Unquoted(text)])[..]
                }
                pattern => pattern,
            };
            let patterns: Vec<_> = words.iter().map(unquote).collect();
            arms.push(CaseArm {
                patterns: self.alloc_slice(&patterns),
                body: self.parse_list()?,
                falls_through: false,
            });
        }
        Ok(CommandKind::Case { subject, arms: self.alloc_slice(&arms) })
    }

    /// The body starts with `function` and the header's options, from which the analyzer binds the named arguments.
    fn parse_fish_function(&mut self) -> ParseResult<CommandKind<'a>> {
        let start = self.offset;
        let Some((name, options)) = self.parse_words()?.split_first() else {
            return Err(self.make_unexpected_token_error());
        };
        let header = self.alloc_slice(&[&[&[WordPart::Unquoted("function")][..]], options].concat());
        let chains = [self.build_list(CommandKind::Simple(header), start), self.parse_list()?].concat();
        let body = self.build_command(CommandKind::Group(self.alloc_slice(&chains)), start);
        let is_event_handler = options
            .iter()
            .filter_map(|option| as_unquoted_text(option))
            .any(|option| option.starts_with("--on-") || matches!(option, "-e" | "-j" | "-p" | "-s" | "-v"));
        // The shell itself calls an event handler, and calls to a computed name cannot be recognized.
        Ok(match as_unquoted_text(name) {
            Some(name) if !is_event_handler => CommandKind::Function { name, body },
            _ => CommandKind::Subshell(
                self.build_list(CommandKind::Anonymous { body, args: self.alloc_slice(&[*name]) }, start),
            ),
        })
    }

    /// Parses a word, or with `terminator` the inside of quotes or of an index, from the opening character.
    pub(super) fn parse_fish_word(&mut self, terminator: Option<u8>) -> ParseResult<Word<'a>> {
        self.check_tree_size()?;
        self.offset += usize::from(terminator.is_some());
        let is_quoted = matches!(terminator, Some(b'"' | b'\''));
        // The index in `parts` of each open brace, and whether a comma has followed it.
        let (mut parts, mut open_braces) = (Vec::new(), Vec::<(usize, bool)>::new());
        while let Some(byte) = self.peek_byte().filter(|byte| Some(*byte) != terminator) {
            let (start, rest) = (self.offset, self.get_remaining());
            let part = match byte {
                b'\\' => self.parse_fish_escape(terminator.filter(|_| is_quoted)),
                b'$' if terminator != Some(b'\'') => {
                    self.parse_nested(|parser| parser.parse_fish_expansion(is_quoted))?
                }
                _ if is_quoted => {
                    self.offset +=
                        1 + rest.bytes().skip(1).take_while(|byte| !b"\\$\"'".contains(byte)).count();
                    WordPart::Quoted(&self.text[start..self.offset])
                }
                b'(' => self.parse_nested(|parser| parser.parse_fish_expansion(false))?,
                b'"' | b'\'' => match self.parse_nested(|parser| parser.parse_fish_word(Some(byte)))? {
                    [part @ WordPart::Quoted(_)] => *part,
                    inner => WordPart::DoubleQuoted(inner),
                },
                b' ' | b'\t' | b'\n' if !open_braces.is_empty() => {
                    self.offset += 1;
                    continue;
                }
                b'}' if open_braces.is_empty() && self.is_at_zsh_closing_brace() => break,
                // `&` is a separator only at the end of a word.
                _ if terminator.is_none()
                    && open_braces.is_empty()
                    && (is_word_terminator(byte) || byte == b'\r')
                    && (byte != b'&' || rest.as_bytes().get(1).copied().is_none_or(is_word_terminator)) =>
                {
                    break;
                }
                _ => {
                    let is_plain = |byte: &u8| !is_word_terminator(*byte) && !b"\\$\"'{},]\r".contains(byte);
                    self.offset += rest.bytes().take_while(is_plain).count().max(1);
                    WordPart::Unquoted(&self.text[start..self.offset])
                }
            };
            match (part, open_braces.last_mut()) {
                (WordPart::Unquoted("{"), _) => open_braces.push((parts.len(), false)),
                (WordPart::Unquoted(","), Some((_, has_comma))) => *has_comma = true,
                (WordPart::Unquoted("}"), Some(&mut (index, has_comma))) => {
                    open_braces.pop();
                    // The braces of `{$name}` only delimit the variable.
                    if !has_comma && matches!(parts.get(index + 1), Some(WordPart::Parameter(_))) {
                        parts[index] = WordPart::Unquoted("");
                        continue;
                    }
                }
                _ => {}
            }
            parts.push(part);
        }
        if let Some(terminator) = terminator {
            self.expect_token(char::from(terminator).encode_utf8(&mut [0; 4]))?;
        } else if parts.is_empty() {
            return Err(self.make_unexpected_token_error());
        }
        Ok(self.alloc_slice(&parts))
    }

    fn parse_fish_escape(&mut self, quote: Option<u8>) -> WordPart<'a> {
        let rest = self.get_remaining();
        let escape = &rest[..rest.ceil_char_boundary(2)];
        self.offset += escape.len();
        let escaped = escape.as_bytes().get(1).copied();
        WordPart::Quoted(match (escaped, quote) {
            (Some(b'\n'), None | Some(b'"')) => "",
            (Some(letter), None) if b"abefnrtvxXuU01234567".contains(&letter) => {
                let length = 2 + self.get_remaining().bytes().take_while(u8::is_ascii_hexdigit).count();
                self.offset += length - 2;
                self.arena.alloc_str(&escapes::decode_escapes(&rest[..length].replace('X', "x")))
            }
            (Some(b'\\'), _) | (Some(b'$'), Some(b'"')) | (_, None) => &escape[1..],
            _ if escaped == quote => &escape[1..],
            _ => escape,
        })
    }

    /// Parses `$name`, `$$name`, `$(…)` or `(…)`, with an optional index.
    fn parse_fish_expansion(&mut self, is_quoted: bool) -> ParseResult<WordPart<'a>> {
        let mut parameter = Parameter { is_zsh: true, ..Parameter::default() };
        self.consume_token("$");
        if self.peek_byte() == Some(b'(') {
            let nested = self.arena.alloc([WordPart::Substitution(self.parse_substitution()?)]);
            if is_quoted {
                return Ok(nested[0]);
            }
            // The output is split into lines, as by zsh's flag `f`.
            let lines = self.arena.alloc(Parameter { flags: &[WordPart::Quoted("f")], nested, ..parameter });
            parameter.nested = self.alloc_slice(&[WordPart::Parameter(lines)]);
        } else {
            while self.consume_token("$") {
                parameter.prefix = "!";
            }
            let rest = self.get_remaining();
            parameter.name = &rest
                [..rest.len() - rest.trim_start_matches(|c: char| c.is_alphanumeric() || c == '_').len()];
            self.offset += parameter.name.len();
        }
        while self.peek_byte() == Some(b'[') {
            parameter.index = Some(self.parse_fish_word(Some(b']'))?);
        }
        // Each element of a list combines with the rest of its word, as in zsh's `${^array}`.
        parameter.flags = if is_quoted { &[] } else { &[WordPart::Quoted("^")] };
        Ok(WordPart::Parameter(self.arena.alloc(parameter)))
    }
}
