//! Parses the expansions that start with `$`.

use super::word::WordContext;
use super::{ParseResult, Parser};
use crate::interpreter::bash::ast::{CommandList, Parameter, Word, WordPart, get_identifier_length};
use crate::interpreter::escapes;
use crate::limits::MAX_NESTING;

/// Longest first.
const OPERATORS: [&str; 22] = [
    ":-", ":=", ":+", ":?", "##", "%%", "//", "/#", "/%", "^^", ",,", "-", "=", "+", "?", "#", "%", "/", "^",
    ",", ":", "@",
];
/// After `${name:`, these start a zsh modifier or array operator.
const ZSH_COLON_OPERATORS: &[char] =
    &['a', 'A', 'c', 'e', 'g', 'h', 'l', 'P', 'q', 'Q', 'r', 's', 't', 'u', '#', '|', '*', '^'];
const SPECIAL_NAMES: [char; 7] = ['@', '*', '#', '?', '-', '$', '!'];

impl<'a> Parser<'a> {
    pub(super) fn parse_dollar(&mut self, quoted: bool) -> ParseResult<WordPart<'a>> {
        self.offset += 1;
        while self.consume_token("\\\n") {}
        Ok(match self.peek_byte() {
            Some(b'(') if self.is_at_arithmetic() => WordPart::Arithmetic(self.parse_arithmetic()?),
            Some(b'(') => WordPart::Substitution(self.parse_substitution()?),
            Some(b'[') => WordPart::Arithmetic(self.parse_bracketed(b'[', b']')?),
            Some(b'{') => self.parse_nested(|parser| parser.parse_braced_parameter(quoted))?,
            Some(b'\'') if !quoted => self.parse_ansi_quoted()?,
            Some(b'"') if !quoted => self.parse_double_quoted()?,
            _ if self.accept_zsh_syntax(self.is_at_zsh_parameter()) || self.is_zsh() => {
                self.parse_zsh_parameter(quoted)?
            }
            _ => match self.parse_parameter_name(1) {
                "" => WordPart::Quoted("$"),
                name => WordPart::Parameter(self.arena.alloc(Parameter { name, ..Parameter::default() })),
            },
        })
    }

    pub(super) fn parse_parameter_name(&mut self, max_digits: usize) -> &'a str {
        let rest = self.get_remaining();
        let digit_count = rest.bytes().take(max_digits).take_while(u8::is_ascii_digit).count();
        let length =
            get_identifier_length(rest).max(digit_count).max(usize::from(rest.starts_with(SPECIAL_NAMES)));
        self.offset += length;
        &rest[..length]
    }

    /// Parses a substitution, starting at its `(`. A heredoc opened outside does not start at a newline inside.
    pub(super) fn parse_substitution(&mut self) -> ParseResult<CommandList<'a>> {
        let outer = std::mem::take(&mut self.pending_heredocs);
        let was_in_substitution = std::mem::replace(&mut self.in_substitution, true);
        let body = self.parse_nested(|parser| {
            parser.in_braces = false;
            parser.parse_parenthesized_list()
        });
        self.in_substitution = was_in_substitution;
        let inner = std::mem::replace(&mut self.pending_heredocs, outer);
        self.pending_heredocs.extend(inner);
        body
    }

    /// `((` starts arithmetic only if the inner bracket closes together with the outer: `((a); b)` is a subshell.
    pub(super) fn is_at_arithmetic(&self) -> bool {
        let Some(rest) = self.get_remaining().strip_prefix("((") else { return false };
        let (mut bytes, mut depth) = (rest.bytes(), 0_usize);
        while let Some(byte) = bytes.next() {
            match byte {
                b'\\' => drop(bytes.next()),
                b'\'' | b'"' => drop(bytes.find(|&closing| closing == byte)),
                // Without this bound, each unclosed `((` would scan the whole remainder.
                b'(' if depth > MAX_NESTING => return false,
                b'(' => depth += 1,
                b')' if depth == 0 => return bytes.next() == Some(b')'),
                b')' => depth -= 1,
                _ => {}
            }
        }
        false
    }

    pub(super) fn parse_arithmetic(&mut self) -> ParseResult<Word<'a>> {
        self.offset += 1;
        let expression = self.parse_bracketed(b'(', b')')?;
        self.expect_token(")")?;
        Ok(expression)
    }

    fn parse_ansi_quoted(&mut self) -> ParseResult<WordPart<'a>> {
        let body = &self.get_remaining()[1..];
        let mut escaped = false;
        let length = body
            .bytes()
            .position(|byte| {
                !std::mem::replace(&mut escaped, false) && {
                    escaped = byte == b'\\';
                    byte == b'\''
                }
            })
            .ok_or_else(|| self.make_syntax_error("a `$'` is never closed".into()))?;
        self.offset += length + 2;
        Ok(WordPart::Quoted(self.arena.alloc_str(&escapes::decode_escapes(&body[..length]))))
    }

    fn parse_braced_parameter(&mut self, quoted: bool) -> ParseResult<WordPart<'a>> {
        self.offset += 1;
        // `${ command; }`, from bash 5.3.
        if self.get_remaining().starts_with([' ', '\t', '\n', '|']) {
            self.consume_token("|");
            let body = self.parse_list()?;
            self.expect_token("}")?;
            return Ok(WordPart::Substitution(body));
        }
        let mut parameter = Parameter { is_zsh: self.is_zsh(), ..Parameter::default() };
        if self.is_zsh() {
            self.parse_zsh_subject(&mut parameter, quoted)?;
        } else {
            self.parse_bash_subject(&mut parameter)?;
        }
        let has_zsh_operator = self.accept_zsh_syntax(
            self.get_remaining().starts_with("::=") || self.get_remaining().starts_with(":/"),
        );
        parameter.operator = match has_zsh_operator {
            true => {
                if self.consume_token(":/") {
                    ":/"
                } else {
                    self.offset += 3;
                    "::="
                }
            }
            false => OPERATORS.into_iter().find(|operator| self.consume_token(operator)).unwrap_or_default(),
        };
        self.accept_zsh_syntax(
            parameter.operator == ":" && self.get_remaining().starts_with(ZSH_COLON_OPERATORS),
        );
        // In bash a `{` opens nothing here: `${x:-{a}b}` ends at the first `}`.
        let open = if self.is_zsh() && !quoted { b'{' } else { 0 };
        let build_context = |alternate_close| WordContext::Brackets {
            open,
            close: b'}',
            alternate_close,
            in_double_quotes: quoted,
        };
        let brace_context = build_context(b'}');
        parameter.operand = self.parse_word_parts(match parameter.operator {
            "/" | "//" | "/#" | "/%" | ":/" => build_context(b'/'),
            operator if quoted && operator.ends_with(['-', '=', '+', '?']) => WordContext::QuotedOperand,
            _ => brace_context,
        })?;
        if self.consume_token("/") {
            parameter.replacement = self.parse_word_parts(brace_context)?;
        }
        self.expect_token("}")?;
        Ok(WordPart::Parameter(self.arena.alloc(parameter)))
    }

    /// Parses what precedes the operator in `${…}`.
    fn parse_bash_subject(&mut self, parameter: &mut Parameter<'a>) -> ParseResult<()> {
        if matches!(self.get_remaining().as_bytes(), [b'#' | b'!', next, ..] if *next != b'}') {
            parameter.prefix = &self.get_remaining()[..1];
            self.offset += 1;
        }
        if !(self.get_remaining().starts_with("$(") || self.get_remaining().starts_with("${")) {
            parameter.name = self.parse_parameter_name(usize::MAX);
        }
        let start = self.offset;
        if self.peek_byte() == Some(b'[') {
            parameter.index = Some(self.parse_bracketed(b'[', b']')?);
        }
        // Without a name, bash fails only when it expands the parameter.
        let index = &self.text[start..self.offset];
        self.accept_zsh_syntax(parameter.name.is_empty() || index.starts_with("[(") || index.contains(','));
        Ok(())
    }
}
