//! Parses compound commands.

use super::{ParseResult, Parser};
use crate::interpreter::bash::ast::{
    AndOrList, AndOrOperator, CaseArm, CommandKind, CommandList, Word, WordPart, as_unquoted_text,
};

impl<'a> Parser<'a> {
    pub(super) fn parse_compound(&mut self) -> ParseResult<Option<CommandKind<'a>>> {
        let parse: fn(&mut Self) -> ParseResult<CommandKind<'a>> = match self.peek_byte() {
            Some(b'(') if self.is_at_arithmetic() => {
                |parser| parser.parse_arithmetic().map(CommandKind::Arithmetic)
            }
            Some(b'(') if self.is_zsh() && self.is_at_empty_parentheses() => {
                |parser| parser.parse_zsh_function(&[])
            }
            Some(b'(') => |parser| parser.parse_parenthesized_list().map(CommandKind::Subshell),
            Some(b'{') if self.is_zsh() || self.is_at_keyword("{") => Self::parse_group,
            Some(b'[') if self.consume_keyword("[[") => Self::parse_test,
            Some(b'i') if self.consume_keyword("if") => Self::parse_if,
            Some(b'w') if self.consume_keyword("while") => |parser| parser.parse_while(false),
            Some(b'u') if self.consume_keyword("until") => |parser| parser.parse_while(true),
            Some(b'f' | b's') if self.consume_keyword("for") || self.consume_keyword("select") => {
                Self::parse_for
            }
            Some(b'f') if self.consume_keyword("function") => Self::parse_function_keyword,
            Some(b'c') if self.consume_keyword("case") => Self::parse_case,
            Some(b'c') if self.consume_keyword("coproc") => Self::parse_coproc,
            Some(b'r') if self.is_zsh() && self.consume_keyword("repeat") => Self::parse_repeat,
            Some(b'f') if self.is_zsh() && self.consume_keyword("foreach") => {
                |parser| parser.parse_zsh_for(true)
            }
            _ => return Ok(None),
        };
        self.parse_nested(parse).map(Some)
    }

    pub(super) fn parse_parenthesized_list(&mut self) -> ParseResult<CommandList<'a>> {
        self.expect_token("(")?;
        let body = self.parse_list()?;
        self.expect_token(")")?;
        Ok(body)
    }

    pub(super) fn parse_braced_list(&mut self) -> ParseResult<CommandList<'a>> {
        self.expect_token("{")?;
        let was_in_braces = std::mem::replace(&mut self.in_braces, true);
        let body = self.parse_list()?;
        self.in_braces = was_in_braces;
        self.expect_token("}")?;
        Ok(body)
    }

    fn parse_group(&mut self) -> ParseResult<CommandKind<'a>> {
        let body = self.parse_braced_list()?;
        self.skip_blanks();
        if !(self.is_zsh() && self.consume_keyword("always")) {
            return Ok(CommandKind::Group(body));
        }
        self.skip_separators()?;
        Ok(CommandKind::Always(body, self.parse_braced_list()?))
    }

    fn parse_if(&mut self) -> ParseResult<CommandKind<'a>> {
        let (mut branches, mut has_braces) = (Vec::new(), false);
        while branches.is_empty() || self.consume_keyword("elif") {
            let condition = self.parse_list()?;
            let is_short_form = self.is_zsh() && !self.is_at_keyword("then");
            has_braces = is_short_form && self.peek_byte() == Some(b'{');
            if !is_short_form {
                self.expect_token("then")?;
                branches.push((condition, self.parse_list()?));
                continue;
            }
            branches.push((condition, self.parse_short_body()?));
            self.skip_blanks();
            if !(has_braces && ["elif", "else", "fi"].iter().any(|keyword| self.is_at_keyword(keyword))) {
                return Ok(CommandKind::If(self.alloc_slice(&branches)));
            }
        }
        if self.consume_keyword("else") {
            self.skip_lines()?;
            if has_braces && self.peek_byte() == Some(b'{') {
                branches.push((&[], self.parse_braced_list()?));
                return Ok(CommandKind::If(self.alloc_slice(&branches)));
            }
            branches.push((&[], self.parse_list()?));
        }
        self.expect_token("fi")?;
        Ok(CommandKind::If(self.alloc_slice(&branches)))
    }

    fn parse_while(&mut self, until: bool) -> ParseResult<CommandKind<'a>> {
        Ok(CommandKind::While { condition: self.parse_list()?, until, body: self.parse_loop_body()? })
    }

    pub(super) fn skip_separators(&mut self) -> ParseResult<()> {
        self.skip_blanks();
        self.consume_token(";");
        self.skip_lines()
    }

    pub(super) fn parse_loop_body(&mut self) -> ParseResult<CommandList<'a>> {
        self.skip_separators()?;
        if self.is_at_keyword("{") || (self.is_zsh() && !self.is_at_keyword("do")) {
            return self.parse_short_body();
        }
        self.expect_token("do")?;
        let body = self.parse_list()?;
        self.expect_token("done")?;
        Ok(body)
    }

    /// Parses `{ … }`, or the single and-or list that zsh accepts instead.
    fn parse_short_body(&mut self) -> ParseResult<CommandList<'a>> {
        if self.peek_byte() == Some(b'{') {
            return self.parse_braced_list();
        }
        let chain = self.parse_and_or_list()?;
        Ok(self.alloc_slice(&[chain]))
    }

    fn parse_for(&mut self) -> ParseResult<CommandKind<'a>> {
        self.skip_blanks();
        if self.get_remaining().starts_with("((") {
            return Ok(CommandKind::CountingLoop {
                header: self.parse_arithmetic()?,
                body: self.parse_loop_body()?,
            });
        }
        if self.is_zsh() {
            return self.parse_zsh_for(false);
        }
        let names = self.arena.alloc([self.parse_loop_variable()?]);
        self.skip_lines()?;
        let words = if self.consume_keyword("in") { Some(self.parse_words()?) } else { None };
        Ok(CommandKind::For { names, words, body: self.parse_loop_body()? })
    }

    pub(super) fn parse_loop_variable(&mut self) -> ParseResult<&'a str> {
        as_unquoted_text(self.parse_word()?)
            .ok_or_else(|| self.make_syntax_error("`for` requires a variable name".into()))
    }

    fn parse_repeat(&mut self) -> ParseResult<CommandKind<'a>> {
        self.skip_blanks();
        Ok(CommandKind::CountingLoop { header: self.parse_word()?, body: self.parse_loop_body()? })
    }

    pub(super) fn parse_words(&mut self) -> ParseResult<&'a [Word<'a>]> {
        let mut words = Vec::new();
        self.skip_blanks();
        while self.is_at_word() {
            words.push(self.parse_word()?);
            self.skip_blanks();
        }
        Ok(self.alloc_slice(&words))
    }

    pub(super) fn parse_array(&mut self) -> ParseResult<&'a [Word<'a>]> {
        let mut words = Vec::new();
        self.expect_token("(")?;
        self.skip_lines()?;
        while self.is_at_word() {
            words.push(self.parse_word()?);
            if self.is_zsh() { self.skip_separators()? } else { self.skip_lines()? }
        }
        self.expect_token(")")?;
        Ok(self.alloc_slice(&words))
    }

    fn parse_case(&mut self) -> ParseResult<CommandKind<'a>> {
        self.skip_blanks();
        let subject = self.parse_word()?;
        if self.is_zsh() {
            self.skip_separators()?
        } else {
            self.skip_lines()?
        }
        let terminator = if self.is_zsh() && self.consume_token("{") { "}" } else { "esac" };
        if terminator == "esac" {
            self.expect_token("in")?;
        }
        if self.is_zsh() {
            self.skip_separators()?
        } else {
            self.skip_lines()?
        }
        let mut arms = Vec::new();
        while !self.consume_keyword(terminator) {
            let start = self.offset;
            let patterns = self.parse_case_patterns()?;
            let body = self.parse_list()?;
            let falls_through =
                self.consume_token(";;&") || self.consume_token(";&") || self.consume_token(";|");
            self.consume_token(";;");
            self.skip_lines()?;
            arms.push(CaseArm { patterns: self.alloc_slice(&patterns), body, falls_through });
            // Only after a recovered error.
            if self.offset == start {
                break;
            }
        }
        Ok(CommandKind::Case { subject, arms: self.alloc_slice(&arms) })
    }

    fn parse_case_patterns(&mut self) -> ParseResult<Vec<Word<'a>>> {
        let mut patterns = Vec::new();
        if self.is_zsh() && self.peek_byte() == Some(b'(') {
            // The parentheses enclose either the patterns, or a group at the start of the first one.
            let alternatives = self.parse_alternatives()?;
            let is_joined = self.is_at_word();
            self.skip_blanks();
            if !is_joined && !matches!(self.peek_byte(), Some(b')' | b'|')) {
                return Ok(alternatives.iter().map(|pattern| self.trim_pattern(pattern)).collect());
            }
            patterns.push(self.alloc_slice(&[WordPart::Alternatives(alternatives)]));
        } else {
            self.consume_token("(");
        }
        patterns.extend(self.parse_words()?);
        while self.consume_token("|") {
            patterns.extend(self.parse_words()?);
        }
        self.expect_token(if self.peek_byte().is_some() { ")" } else { "esac" })?;
        Ok(patterns)
    }

    fn parse_test(&mut self) -> ParseResult<CommandKind<'a>> {
        let mut words: Vec<Word<'a>> = Vec::new();
        loop {
            self.skip_lines()?;
            let start = self.offset;
            if self.consume_keyword("]]") {
                return Ok(CommandKind::Test(self.alloc_slice(&words)));
            }
            let previous = words.last().and_then(|word| as_unquoted_text(word));
            if previous == Some("=~") {
                words.push(self.parse_regex()?);
            } else if self.is_at_word()
                && (self.peek_byte() != Some(b'(') || matches!(previous, Some("=" | "==" | "!=")))
            {
                words.push(self.parse_word()?);
            } else if ["&&", "||", "|", "(", ")", "<", ">"]
                .iter()
                .any(|operator| self.consume_token(operator))
            {
                words.push(self.alloc_slice(&[WordPart::Unquoted(&self.text[start..self.offset])]));
            } else {
                return Err(self.make_syntax_error("`]]` is missing".into()));
            }
        }
    }

    fn parse_function_keyword(&mut self) -> ParseResult<CommandKind<'a>> {
        if self.is_zsh() {
            return self.parse_zsh_function_keyword();
        }
        self.skip_blanks();
        let name = self.parse_word()?;
        self.skip_blanks();
        self.parse_function(name)
    }

    pub(super) fn is_at_empty_parentheses(&self) -> bool {
        self.get_remaining()
            .strip_prefix('(')
            .is_some_and(|rest| rest.trim_start_matches([' ', '\t']).starts_with(')'))
    }

    /// Parses a function definition, starting after its `name`.
    pub(super) fn parse_function(&mut self, name: Word<'a>) -> ParseResult<CommandKind<'a>> {
        let name = as_unquoted_text(name).ok_or_else(|| self.make_unexpected_token_error())?;
        if self.is_at_empty_parentheses() {
            self.parse_parenthesized_list()?;
        }
        self.skip_lines()?;
        let body = self.parse_nested(Self::parse_command)?;
        // In zsh, `function f g { …` defines two functions.
        self.accept_zsh_syntax(matches!(body.kind, CommandKind::Simple(_)));
        Ok(CommandKind::Function { name, body: self.arena.alloc(body) })
    }

    fn parse_coproc(&mut self) -> ParseResult<CommandKind<'a>> {
        self.skip_blanks();
        let after_name = self
            .get_remaining()
            .trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_')
            .trim_start_matches(' ');
        if after_name.starts_with("{ ") || after_name.starts_with('(') {
            self.offset = self.text.len() - after_name.len();
        }
        let command = self.arena.alloc(self.parse_command()?);
        Ok(CommandKind::Group(self.alloc_slice(&[AndOrList {
            background: true,
            ..self.build_and_or_list(AndOrOperator::First, command)
        }])))
    }
}
