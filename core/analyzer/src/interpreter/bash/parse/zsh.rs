//! The constructs that only zsh has.

use super::word::WordContext;
use super::{Grammar, ParseResult, Parser, is_word_terminator};
use crate::interpreter::bash::ast::{
    AndOrOperator, CommandKind, Parameter, Word, WordPart, as_unquoted_text, split_flag,
};
use crate::interpreter::bash::variables::is_assignment;

/// Bounds each search for the end of a construct that may be plain text, so that parsing stays linear.
const MAX_LOOKAHEAD_BYTES: usize = 256;
const MAX_CHECKED_ASSIGNMENTS: usize = 8;

/// Returns the length of the `<1-9>` or `<->` at the start of `text`.
pub(super) fn get_numeric_glob_length(text: &str) -> Option<usize> {
    let is_digit = |c: char| c.is_ascii_digit();
    let upper_bound = text.strip_prefix('<')?.trim_start_matches(is_digit).strip_prefix('-')?;
    Some(text.len() - upper_bound.trim_start_matches(is_digit).strip_prefix('>')?.len())
}

/// Returns the length of the modifiers, such as `:A:h` or `:s/a/b/`, at the start of `text`.
fn get_modifiers_length(text: &str) -> usize {
    let mut rest = text;
    while let Some(modifier) = rest.strip_prefix(':') {
        rest = match modifier.strip_prefix('g').unwrap_or(modifier).as_bytes() {
            [b's', b'/' | b'#' | b',' | b'%' | b'@', ..] => {
                modifier.trim_start_matches(|c| !" \t\n;&|()<>\"'`$\\".contains(c))
            }
            _ if modifier.starts_with(|c| "aAcehlPqQrtu".contains(c)) => &modifier[1..],
            _ => break,
        };
    }
    text.len() - rest.len()
}

impl<'a> Parser<'a> {
    fn get_lookahead(&self) -> &'a str {
        &self.get_remaining()[..self.get_remaining().floor_char_boundary(MAX_LOOKAHEAD_BYTES)]
    }

    /// Whether the command here is a program's name to bash, but a keyword, a group or a builtin to zsh.
    pub(super) fn is_at_zsh_command(&self) -> bool {
        self.peek_byte() == Some(b'{')
            || self.get_remaining().starts_with("functions[")
            || ["repeat", "foreach", "nocorrect", "setopt", "emulate"]
                .iter()
                .any(|name| self.is_at_keyword(name))
    }

    /// zsh and fish close a group at a `}` that ends a word.
    pub(super) fn is_at_zsh_closing_brace(&self) -> bool {
        self.grammar != Grammar::Bash && self.in_braces && self.is_at_keyword("}")
    }

    /// Whether the `(` here follows only assignments, where it is a syntax error and not a glob.
    pub(super) fn is_at_subshell_after_assignments(&self, words: &[Word<'a>]) -> bool {
        self.is_zsh()
            && self.peek_byte() == Some(b'(')
            && words.len() <= MAX_CHECKED_ASSIGNMENTS
            && words.iter().all(|word| is_assignment(word))
    }

    /// Parses `for` or `foreach`, from the first name.
    pub(super) fn parse_zsh_for(&mut self, is_foreach: bool) -> ParseResult<CommandKind<'a>> {
        let mut names = Vec::new();
        self.skip_blanks();
        while names.is_empty()
            || (self.get_remaining().starts_with(|c: char| c.is_alphanumeric() || c == '_')
                && !(self.is_at_keyword("in") || self.is_at_keyword("do")))
        {
            names.push(self.parse_loop_variable()?);
            self.skip_blanks();
        }
        let has_parentheses = self.peek_byte() == Some(b'(');
        self.skip_lines()?;
        let words = match () {
            () if has_parentheses => Some(self.parse_array()?),
            () if self.consume_keyword("in") => Some(self.parse_words()?),
            () => None,
        };
        self.skip_separators()?;
        let body = if is_foreach && !self.is_at_keyword("do") && self.peek_byte() != Some(b'{') {
            let body = self.parse_list()?;
            self.expect_token("end")?;
            body
        } else {
            self.parse_loop_body()?
        };
        Ok(CommandKind::For { names: self.alloc_slice(&names), words, body })
    }

    pub(super) fn parse_zsh_function_keyword(&mut self) -> ParseResult<CommandKind<'a>> {
        let mut names = Vec::new();
        self.skip_blanks();
        while self.is_at_word() && !self.is_at_keyword("{") {
            names.extend(
                Some(self.parse_word()?).filter(|name| !matches!(as_unquoted_text(name), Some("-T" | "--"))),
            );
            self.skip_blanks();
        }
        self.parse_zsh_function(&names)
    }

    /// Parses a definition from after its `names`. With no names, the function is anonymous.
    pub(super) fn parse_zsh_function(&mut self, names: &[Word<'a>]) -> ParseResult<CommandKind<'a>> {
        let start = self.offset;
        if self.is_at_empty_parentheses() {
            self.parse_parenthesized_list()?;
        }
        self.skip_separators()?;
        let body = &*self.arena.alloc(self.parse_nested(Self::parse_command)?);
        if names.is_empty() {
            return Ok(CommandKind::Anonymous { body, args: self.parse_words()? });
        }
        let mut definitions = Vec::new();
        for name in names {
            // The shell itself calls a hook, and calls to a computed name cannot be recognized.
            let kind = match as_unquoted_text(name) {
                Some(name) if !(name.starts_with("TRAP") || matches!(name, "zshexit" | "chpwd")) => {
                    CommandKind::Function { name, body }
                }
                _ => CommandKind::Subshell(
                    self.build_list(CommandKind::Anonymous { body, args: self.alloc_slice(&[*name]) }, start),
                ),
            };
            definitions.push(self.build_and_or_list(AndOrOperator::First, self.build_command(kind, start)));
        }
        Ok(CommandKind::Group(self.alloc_slice(&definitions)))
    }

    /// Parses `(a|b)`, from the opening parenthesis.
    pub(super) fn parse_alternatives(&mut self) -> ParseResult<&'a [Word<'a>]> {
        let mut alternatives = Vec::new();
        while alternatives.is_empty() || self.peek_byte() == Some(b'|') {
            self.offset += 1;
            alternatives.push(self.parse_nested(|parser| parser.parse_word_parts(WordContext::Alternative))?);
        }
        self.expect_token(")")?;
        Ok(self.alloc_slice(&alternatives))
    }

    /// Removes the blanks around a pattern in `( a | b )`.
    pub(super) fn trim_pattern(&self, pattern: Word<'a>) -> Word<'a> {
        let trim = |part: &WordPart<'a>| {
            if let WordPart::Unquoted(text) = part { WordPart::Unquoted(text.trim()) } else { *part }
        };
        self.arena.alloc_slice_fill_iter(pattern.iter().map(trim))
    }

    /// After a `$`: whether zsh reads more than bash does, as in `$=x`, `$x[1]` and `$x:h`.
    pub(super) fn is_at_zsh_parameter(&self) -> bool {
        let name = self.get_lookahead().trim_start_matches(['=', '~', '^']);
        let suffix = name.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_');
        let modifiers_length = get_modifiers_length(suffix);
        // `$host:tmp/` is far more likely to be meant for bash.
        let has_modifiers =
            modifiers_length > 0 && !suffix[modifiers_length..].starts_with(char::is_alphanumeric);
        suffix.len() < name.len()
            && (name.len() < self.get_lookahead().len() || suffix.starts_with('[') || has_modifiers)
    }

    /// Parses a parameter without braces, from after the `$`.
    pub(super) fn parse_zsh_parameter(&mut self, is_quoted: bool) -> ParseResult<WordPart<'a>> {
        let mut parameter = Parameter { is_zsh: true, ..Parameter::default() };
        let name = self.get_lookahead().trim_start_matches(['=', '~', '^', '+', '#']);
        if name.starts_with(|c: char| c.is_ascii_alphanumeric() || "_@*".contains(c)) {
            self.parse_short_flags(&mut parameter, Vec::new());
        }
        parameter.name = self.parse_parameter_name(usize::MAX);
        if parameter.name.is_empty() {
            return Ok(WordPart::Quoted("$"));
        }
        if let Some(length) = self.get_subscript_length(is_quoted) {
            parameter.index = Some(self.parse_embedded_text(length)?);
        }
        let length = get_modifiers_length(self.get_remaining());
        if length > 0 {
            (parameter.operator, parameter.operand) =
                (":", self.alloc_slice(&[WordPart::Quoted(&self.get_remaining()[1..length])]));
            self.offset += length;
        }
        Ok(WordPart::Parameter(self.arena.alloc(parameter)))
    }

    /// Returns the length inside the `[…]` here, if it closes within the word.
    fn get_subscript_length(&self, is_quoted: bool) -> Option<usize> {
        let (mut open_brackets, mut open_parentheses) = (0, 0);
        for (length, byte) in self.get_lookahead().strip_prefix('[')?.bytes().enumerate() {
            match byte {
                b']' if open_brackets == 0 => return (open_parentheses == 0).then_some(length),
                b'[' => open_brackets += 1,
                b']' => open_brackets -= 1,
                b'(' => open_parentheses += 1,
                b')' if open_parentheses > 0 => open_parentheses -= 1,
                b'"' | b'\'' | b'`' | b'\\' => return None,
                _ if is_word_terminator(byte) && !is_quoted && open_parentheses == 0 => return None,
                _ => {}
            }
        }
        None
    }

    /// Parses the expansions in the `length` bytes after the bracket here, and skips the closing bracket.
    fn parse_embedded_text(&mut self, length: usize) -> ParseResult<Word<'a>> {
        let start = self.offset + 1;
        self.offset = start + length + 1;
        self.create_subparser(&self.text[..start + length], start)
            .parse_nested(|parser| parser.parse_word_parts(WordContext::Heredoc))
    }

    /// Adds `=`, `~`, `^` and `+` to `flags`, and parses the `#` of a length.
    fn parse_short_flags(&mut self, parameter: &mut Parameter<'a>, mut flags: Vec<WordPart<'a>>) {
        while matches!(self.peek_byte(), Some(b'=' | b'~' | b'^' | b'+' | b'#'))
            && !self.get_remaining().starts_with("#}")
        {
            match &self.get_remaining()[..1] {
                "#" => parameter.prefix = "#",
                flag => flags.push(WordPart::Quoted(flag)),
            }
            self.offset += 1;
        }
        parameter.flags = self.alloc_slice(&flags);
    }

    /// Returns the length inside the parentheses of the flags here.
    fn get_flags_length(&self) -> Option<usize> {
        let flags = self.get_lookahead().strip_prefix('(')?;
        let mut rest = flags;
        while !rest.starts_with(')') {
            rest = split_flag(rest)?.2;
        }
        let flags = &flags[..flags.len() - rest.len()];
        // An unmatched `}` ends the parameter, even in a flag's argument.
        (flags.contains('{') || !flags.contains('}')).then_some(flags.len())
    }

    /// Parses what precedes the operator in `${…}`.
    pub(super) fn parse_zsh_subject(
        &mut self,
        parameter: &mut Parameter<'a>,
        is_quoted: bool,
    ) -> ParseResult<()> {
        let flags = match self.get_flags_length() {
            Some(length) => self.parse_embedded_text(length)?,
            None => &[],
        };
        self.parse_short_flags(parameter, flags.to_vec());
        match self.get_remaining().as_bytes() {
            [b'"', ..] => parameter.nested = self.arena.alloc([self.parse_double_quoted()?]),
            [b'$', b'(' | b'{', ..] => parameter.nested = self.arena.alloc([self.parse_dollar(is_quoted)?]),
            _ => parameter.name = self.parse_parameter_name(usize::MAX),
        }
        while self.consume_token("[") {
            // Each further subscript applies to the result of the previous one.
            if parameter.index.is_some() {
                let inner = self.arena.alloc(Parameter { flags: &[], prefix: "", ..*parameter });
                (parameter.name, parameter.nested) = ("", self.alloc_slice(&[WordPart::Parameter(inner)]));
            }
            let context = WordContext::Brackets {
                open: b'[',
                close: b']',
                alternate_close: b'}',
                in_double_quotes: is_quoted,
            };
            parameter.index = Some(self.parse_word_parts(context)?);
            self.consume_token("]");
        }
        Ok(())
    }
}
