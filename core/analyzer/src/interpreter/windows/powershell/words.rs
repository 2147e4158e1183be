//! PowerShell's arguments, strings and expressions.

use super::ast::{ChainOperation, Expr};
use super::parse::{ParseResult, PowerShellParser};
use crate::value::is_unknown;

const SINGLE_QUOTES: [char; 3] = ['\'', '‘', '’'];
const DOUBLE_QUOTES: [char; 3] = ['"', '“', '”'];

pub fn is_quote(c: char) -> bool {
    SINGLE_QUOTES.contains(&c) || DOUBLE_QUOTES.contains(&c)
}

fn is_name_char(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

fn is_argument_terminator(c: char) -> bool {
    c.is_whitespace() || ";|&(){},".contains(c)
}

impl PowerShellParser<'_> {
    /// Parses one argument of a command, where a bare word is text.
    pub fn parse_argument(&mut self) -> ParseResult<Expr> {
        let (start, mut pieces) = (self.offset, Vec::new());
        if let Some(name) =
            self.get_remaining().strip_prefix('@').filter(|name| name.starts_with(is_name_char))
        {
            let length = name.find(|c| !is_name_char(c)).unwrap_or(name.len());
            if name[length..].chars().next().is_none_or(is_argument_terminator) {
                self.offset += 1 + length;
                return Ok(Expr::Splat(name[..length].to_lowercase()));
            }
        }
        if self.get_remaining().starts_with(|c| "({$".contains(c) || is_quote(c))
            || self
                .get_remaining()
                .strip_prefix('@')
                .is_some_and(|next| next.starts_with(|c| "({".contains(c) || is_quote(c)))
        {
            let is_variable = self.peek_char() == Some('$');
            let value = self.parse_postfix()?;
            if !is_variable {
                return Ok(value);
            }
            pieces.push(value);
        }
        while let Some(c) =
            self.peek_char().filter(|&c| !(is_argument_terminator(c) || c == '>' && self.offset == start))
        {
            pieces.push(match c {
                '$' => self.parse_dollar()?,
                '`' => self.parse_escape(),
                _ if is_quote(c) => self.parse_string()?,
                _ => Expr::Text(
                    self.take_while(|c| !is_argument_terminator(c) && !is_quote(c) && c != '$' && c != '`')
                        .to_owned(),
                ),
            });
            self.parse_nested(|_| Ok(()))?;
        }
        match pieces.len() {
            0 => Err(self.make_unexpected_token_error()),
            1 => Ok(pieces.remove(0)),
            _ => Ok(Expr::Concatenation(pieces)),
        }
    }

    fn parse_escape(&mut self) -> Expr {
        let escaped = self.get_remaining()[1..].chars().next();
        self.offset += 1 + escaped.map_or(0, char::len_utf8);
        Expr::Text(match escaped {
            Some('n') => "\n".to_owned(),
            Some('t') => "\t".to_owned(),
            other => other.map(String::from).unwrap_or_default(),
        })
    }

    fn parse_dollar(&mut self) -> ParseResult<Expr> {
        self.offset += 1;
        if self.peek_char() == Some('(') {
            return Ok(Expr::Group(self.parse_bracketed("(", ")")?));
        }
        if self.consume_token("{") {
            let name = self.take_while(|c| c != '}').to_lowercase();
            self.expect_token("}")?;
            return Ok(Expr::Variable(name));
        }
        let start = self.offset;
        self.take_while(is_name_char);
        if self.offset > start
            && self.get_remaining().strip_prefix(':').is_some_and(|name| name.starts_with(is_name_char))
        {
            self.offset += 1;
            self.take_while(is_name_char);
        }
        let _ = self.offset > start
            || self.consume_token("?")
            || self.consume_token("$")
            || self.consume_token("^");
        Ok(if self.offset > start {
            Expr::Variable(self.text[start..self.offset].to_lowercase())
        } else {
            Expr::Text("$".to_owned())
        })
    }

    /// Parses a quoted string or a here-string.
    fn parse_string(&mut self) -> ParseResult<Expr> {
        let (start, is_here_string) = (self.offset, self.consume_token("@"));
        let open = self.peek_char().unwrap_or_default();
        let (quotes, expands) =
            if SINGLE_QUOTES.contains(&open) { (SINGLE_QUOTES, false) } else { (DOUBLE_QUOTES, true) };
        self.offset += open.len_utf8();
        if is_here_string {
            self.take_while(|c| c != '\n');
        }
        let mut pieces = Vec::new();
        loop {
            let text = self.take_while(|c| !(quotes.contains(&c) || (expands && matches!(c, '$' | '`'))));
            pieces.push(Expr::Text(text.to_owned()));
            self.parse_nested(|_| Ok(()))?;
            match self.peek_char() {
                Some('$') if !is_here_string && self.get_remaining().starts_with("$(") => {
                    pieces.push(Expr::Group(self.parse_quoted_subexpression()?))
                }
                Some('$') => pieces.push(self.parse_dollar()?),
                Some('`') => pieces.push(self.parse_escape()),
                Some(quote) => {
                    self.offset += quote.len_utf8();
                    let is_closed = if is_here_string {
                        text.ends_with('\n') && self.consume_token("@")
                    } else {
                        !self.consume_token(quote.encode_utf8(&mut [0; 4]))
                    };
                    if is_closed {
                        return Ok(Expr::Concatenation(pieces));
                    }
                    pieces.push(Expr::Text(quote.to_string()));
                }
                None => {
                    self.offset = start;
                    return Err(self.make_syntax_error("a string is never closed"));
                }
            }
        }
    }

    pub fn parse_expression(&mut self) -> ParseResult<Expr> {
        self.parse_binary_operations(|parser| parser.parse_comma_separated(Self::parse_unary))
    }

    /// Operators apply from left to right, whatever their precedence.
    fn parse_binary_operations(
        &mut self,
        parse_operand: fn(&mut Self) -> ParseResult<Expr>,
    ) -> ParseResult<Expr> {
        let (first, mut steps) = (parse_operand(self)?, Vec::new());
        loop {
            self.skip_blanks();
            let rest = self.get_remaining();
            let length = match rest.as_bytes() {
                [b'-', letter, ..] if letter.is_ascii_alphabetic() => {
                    1 + rest[1..].bytes().take_while(u8::is_ascii_alphabetic).count()
                }
                [b'+', b'+', ..] | [b'-', b'-', ..] => {
                    self.offset += 2;
                    continue;
                }
                [_, b'=' | b'>', ..] | [b'?', b'?', b'=', ..] => 0,
                [b'.', b'.', ..] | [b'?', b'?', ..] => 2,
                [b'+' | b'-' | b'*' | b'/' | b'%' | b'?' | b':', ..] => 1,
                _ => 0,
            };
            if length == 0 {
                return Ok(if steps.is_empty() { first } else { Expr::Chain(Box::new(first), steps) });
            }
            self.offset += length;
            self.skip_lines();
            steps.push(ChainOperation::Operator(
                rest[..length].to_lowercase(),
                self.parse_nested(parse_operand)?,
            ));
        }
    }

    fn parse_unary(&mut self) -> ParseResult<Expr> {
        let mut is_negated = false;
        while self.get_remaining().starts_with(['-', '!', '+', ',']) {
            is_negated ^= self.get_remaining().starts_with('!');
            self.offset += 1;
            is_negated ^= self.take_while(char::is_alphabetic).eq_ignore_ascii_case("not");
            self.skip_blanks();
        }
        let value = self.parse_postfix()?;
        // A cast or an attribute leaves the value as it is.
        let is_cast = matches!(value, Expr::Type(_))
            && self
                .get_remaining()
                .trim_start()
                .starts_with(|c: char| "$([@".contains(c) || is_quote(c) || c.is_ascii_digit());
        if is_cast {
            self.skip_lines();
            return self.parse_nested(Self::parse_unary);
        }
        Ok(if is_negated { Expr::Chain(Box::new(value), vec![ChainOperation::Not]) } else { value })
    }

    /// Parses a primary expression and the member accesses and indexes after it.
    fn parse_postfix(&mut self) -> ParseResult<Expr> {
        let (first, mut steps) = (self.parse_primary()?, Vec::new());
        loop {
            let member = ["::", "?.", "."]
                .into_iter()
                .find_map(|sign| self.get_remaining().strip_prefix(sign))
                .filter(|name| {
                    name.starts_with(|c: char| c.is_alphabetic() || "_$".contains(c) || is_quote(c))
                });
            if let Some(name) = member {
                self.offset = self.text.len() - name.len();
                let name = if self.get_remaining().starts_with(is_name_char) {
                    self.take_while(is_name_char)
                } else {
                    self.parse_primary().map(|_| "")?
                }
                .to_lowercase();
                let arguments = if self.peek_char() == Some('(') {
                    Some(self.parse_nested(Self::parse_method_arguments)?)
                } else {
                    None
                };
                steps.push(ChainOperation::Member(name, arguments));
            } else if !matches!(first, Expr::Type(_)) && self.consume_token("[")
                || !steps.is_empty() && self.consume_token("[")
            {
                steps.push(ChainOperation::Index(self.parse_nested(Self::parse_expression)?));
                self.expect_token("]")?;
            } else {
                return Ok(if steps.is_empty() { first } else { Expr::Chain(Box::new(first), steps) });
            }
        }
    }

    fn parse_method_arguments(&mut self) -> ParseResult<Vec<Expr>> {
        let mut arguments = Vec::new();
        self.offset += 1;
        loop {
            self.skip_lines();
            if self.consume_token(")") {
                return Ok(arguments);
            }
            arguments.push(self.parse_nested(|parser| parser.parse_binary_operations(Self::parse_unary))?);
            self.skip_lines();
            self.consume_token(",");
        }
    }

    fn parse_primary(&mut self) -> ParseResult<Expr> {
        match self.peek_char() {
            Some('$') => self.parse_dollar(),
            Some('(') => Ok(Expr::Group(self.parse_bracketed("(", ")")?)),
            Some('{') => Ok(Expr::ScriptBlock(self.parse_bracketed("{", "}")?)),
            Some('@') if self.get_remaining().starts_with("@(") => {
                Ok(Expr::Group(self.parse_bracketed("@(", ")")?))
            }
            Some('@') if self.consume_token("@{") => self.parse_nested(Self::parse_hashtable),
            Some('@') if self.get_remaining()[1..].starts_with(is_quote) => self.parse_string(),
            Some('[') => {
                let (rest, mut depth) = (self.get_remaining(), 0);
                let closes = |c| {
                    depth += i32::from(c == '[') - i32::from(c == ']');
                    depth == 0
                };
                let length = rest.find(closes).ok_or_else(|| self.make_syntax_error("`]` is missing"))?;
                self.offset += length + 1;
                Ok(Expr::Type(rest[1..length].to_lowercase()))
            }
            Some(c) if is_quote(c) => self.parse_string(),
            Some(c) if is_name_char(c) || is_unknown(c) || c == '.' => {
                let start = self.offset;
                self.offset += c.len_utf8();
                self.take_while(|c| is_name_char(c) || is_unknown(c));
                if self
                    .get_remaining()
                    .strip_prefix('.')
                    .is_some_and(|fraction| fraction.starts_with(|c: char| c.is_ascii_digit()))
                {
                    self.offset += 1;
                    self.take_while(is_name_char);
                }
                Ok(Expr::Text(self.text[start..self.offset].to_owned()))
            }
            _ => Err(self.make_unexpected_token_error()),
        }
    }

    fn parse_hashtable(&mut self) -> ParseResult<Expr> {
        let mut entries = Vec::new();
        loop {
            self.skip_lines();
            if self.consume_token("}") {
                return Ok(Expr::Hashtable(entries));
            }
            if !self.consume_token(";") {
                let key = if self.get_remaining().starts_with(is_name_char) {
                    Expr::Text(self.take_while(|c| c != '=' && !c.is_whitespace()).to_owned())
                } else {
                    self.parse_unary()?
                };
                self.expect_token("=")?;
                self.skip_lines();
                entries.push((key, self.parse_nested(|parser| parser.parse_statement(false))?));
            }
        }
    }
}
