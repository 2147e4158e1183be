//! PowerShell's statements and commands.

use forestay_base::span::Span;

use super::ast::{Block, Clause, Expr, PipelineStage, PipelineStageKind, Statement};
use crate::interpreter::syntax::ParseError;
use crate::limits::{AnalysisLimit, MAX_NESTING, MAX_TOKENS};

pub type ParseResult<T> = Result<T, ParseError>;

const BRANCH_KEYWORDS: [&str; 9] = ["if", "while", "for", "do", "try", "switch", "trap", "param", "begin"];
const CONTINUATION_KEYWORDS: [&str; 8] =
    ["elseif", "else", "catch", "finally", "while", "until", "process", "end"];

pub struct PowerShellParser<'t> {
    pub text: &'t str,
    pub offset: usize,
    /// The offset of `text` in the whole command.
    base_offset: usize,
    depth: usize,
    node_count: usize,
}

pub fn parse_script(text: &str) -> ParseResult<Block> {
    PowerShellParser { text, offset: 0, base_offset: 0, depth: 0, node_count: 0 }.parse_to_end()
}

impl<'t> PowerShellParser<'t> {
    pub fn get_remaining(&self) -> &'t str {
        &self.text[self.offset..]
    }

    pub fn peek_char(&self) -> Option<char> {
        self.get_remaining().chars().next()
    }

    pub fn consume_token(&mut self, token: &str) -> bool {
        let found = self.get_remaining().starts_with(token);
        self.offset += if found { token.len() } else { 0 };
        found
    }

    pub fn take_while(&mut self, predicate: impl Fn(char) -> bool) -> &'t str {
        let rest = self.get_remaining();
        let taken = &rest[..rest.find(|c| !predicate(c)).unwrap_or(rest.len())];
        self.offset += taken.len();
        taken
    }

    pub fn make_syntax_error(&self, message: &str) -> ParseError {
        ParseError::Syntax { message: message.to_owned(), offset: self.base_offset + self.offset }
    }

    pub fn make_unexpected_token_error(&self) -> ParseError {
        self.make_syntax_error(
            &self
                .peek_char()
                .map_or_else(|| "unexpected end of command".to_owned(), |c| format!("unexpected `{c}`")),
        )
    }

    pub fn expect_token(&mut self, token: &str) -> ParseResult<()> {
        self.skip_lines();
        if self.consume_token(token) {
            Ok(())
        } else {
            Err(self.make_syntax_error(&format!("`{token}` is missing")))
        }
    }

    pub fn parse_nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> ParseResult<T>) -> ParseResult<T> {
        self.node_count += 4;
        match () {
            () if self.depth >= MAX_NESTING => return Err(ParseError::Limit(AnalysisLimit::Nesting)),
            () if self.node_count > MAX_TOKENS => return Err(ParseError::Limit(AnalysisLimit::Budget)),
            () => self.depth += 1,
        }
        let result = parse(self);
        self.depth -= 1;
        result
    }

    pub fn skip_blanks(&mut self) {
        loop {
            self.take_while(|c| c.is_whitespace() && c != '\n');
            if self.get_remaining().starts_with("<#") {
                self.offset +=
                    self.get_remaining().find("#>").map_or(self.get_remaining().len(), |end| end + 2);
            } else if self.peek_char() == Some('#') {
                self.take_while(|c| c != '\n');
            } else if !(self.consume_token("`\n") || self.consume_token("`\r\n")) {
                return;
            }
        }
    }

    pub fn skip_lines(&mut self) {
        self.skip_blanks();
        while self.consume_token("\n") {
            self.skip_blanks();
        }
    }

    /// Returns the keyword at the current offset, if it is one of `keywords`.
    fn peek_keyword(&self, keywords: &[&'static str]) -> Option<&'static str> {
        let word = self.get_remaining().split(|c: char| c.is_whitespace() || "({[;)}".contains(c)).next()?;
        keywords.iter().copied().find(|keyword| keyword.eq_ignore_ascii_case(word))
    }

    fn consume_keyword(&mut self, keywords: &[&'static str]) -> Option<&'static str> {
        let keyword = self.peek_keyword(keywords)?;
        self.offset += keyword.len();
        Some(keyword)
    }

    /// Parses statements up to a closing bracket or the end of the text.
    pub fn parse_statements(&mut self) -> ParseResult<Block> {
        let (mut block, mut follows_success) = (Block::new(), false);
        loop {
            self.skip_lines();
            if matches!(self.peek_char(), None | Some(')' | '}')) {
                return Ok(block);
            }
            if !(self.consume_token(";") || self.consume_token(",")) {
                block.push(self.parse_statement(follows_success)?);
                self.skip_blanks();
                follows_success = self.consume_token("&&");
                // A final `&` makes a background job.
                if !self.consume_token("||") && !follows_success {
                    self.consume_token("&");
                }
            }
        }
    }

    pub fn parse_bracketed(&mut self, open: &str, close: &str) -> ParseResult<Block> {
        self.expect_token(open)?;
        let block = self.parse_nested(Self::parse_statements)?;
        self.expect_token(close)?;
        Ok(block)
    }

    /// In a string, PowerShell finds the end of `$(…)` by counting brackets, and unescapes its quotes before parsing it.
    pub fn parse_quoted_subexpression(&mut self) -> ParseResult<Block> {
        let (start, mut depth) = (self.offset + 2, 1);
        let closes = |c| {
            depth += i32::from(c == '(') - i32::from(c == ')');
            depth == 0
        };
        let length =
            self.text[start..].find(closes).ok_or_else(|| self.make_syntax_error("`)` is missing"))?;
        let body = self.text[start..start + length].replace("\"\"", "\"").replace("`\"", "\"");
        self.offset = start + length + 1;
        let mut inner =
            PowerShellParser { text: &body, offset: 0, base_offset: self.base_offset + start, ..*self };
        let block = inner.parse_nested(PowerShellParser::parse_to_end);
        self.node_count = inner.node_count;
        block
    }

    fn parse_to_end(&mut self) -> ParseResult<Block> {
        let block = self.parse_statements()?;
        if self.peek_char().is_some() { Err(self.make_unexpected_token_error()) } else { Ok(block) }
    }

    pub fn parse_statement(&mut self, follows_success: bool) -> ParseResult<Statement> {
        if self.consume_keyword(&["function", "filter"]).is_some() {
            self.skip_blanks();
            let name = self.take_while(|c| !c.is_whitespace() && c != '(' && c != '{').to_lowercase();
            self.skip_lines();
            let parameters =
                if self.peek_char() == Some('(') { self.parse_bracketed("(", ")")? } else { Block::new() };
            return Ok(Statement::Function {
                name,
                parameters,
                body: self.parse_bracketed("{", "}")?.into(),
            });
        }
        if self.peek_keyword(&["foreach"]).is_some()
            && self.get_remaining()["foreach".len()..].trim_start().starts_with('(')
        {
            self.offset += "foreach".len();
            self.expect_token("(")?;
            self.expect_token("$")?;
            let variable = self.take_while(|c| !c.is_whitespace()).to_lowercase();
            self.skip_lines();
            self.consume_keyword(&["in"]).ok_or_else(|| self.make_syntax_error("`in` is missing"))?;
            let list = self.parse_nested(Self::parse_statements)?;
            self.expect_token(")")?;
            return Ok(Statement::ForEach { variable, list, body: self.parse_bracketed("{", "}")? });
        }
        if let Some(keyword) = self.consume_keyword(&BRANCH_KEYWORDS) {
            return self.parse_branches(keyword);
        }
        if self.consume_keyword(&["return", "throw", "exit"]).is_some() {
            self.skip_blanks();
            if matches!(self.peek_char(), None | Some('\n' | ';' | '}' | ')')) {
                return Ok(Statement::Branches(Vec::new()));
            }
        }
        self.parse_pipeline(follows_success)
    }

    fn parse_branches(&mut self, mut keyword: &'static str) -> ParseResult<Statement> {
        let (mut blocks, mut after_body) = (Vec::new(), false);
        loop {
            let saved_offset = self.offset;
            self.skip_lines();
            match self.peek_char() {
                // After anything but `do`, a `while` starts a statement of its own.
                _ if let Some(next) = self
                    .peek_keyword(&CONTINUATION_KEYWORDS)
                    .filter(|next| *next != "while" || keyword == "do") =>
                {
                    self.offset += next.len();
                    (keyword, after_body) = (next, false);
                }
                Some('(') if keyword == "while" && !after_body => {
                    blocks.push(Clause::While(self.parse_bracketed("(", ")")?))
                }
                Some('(') if !after_body => blocks.push(Clause::Condition(self.parse_bracketed("(", ")")?)),
                Some('{') if !after_body => {
                    blocks.push(Clause::Body(self.parse_bracketed("{", "}")?));
                    after_body = true;
                }
                // `catch [IO.IOException]`, `switch -Regex`
                Some('[' | '-' | ',')
                    if !after_body && !self.text[saved_offset..self.offset].contains('\n') =>
                {
                    _ = self.take_while(|c| !c.is_whitespace() && c != '{' && c != '(')
                }
                _ => {
                    self.offset = saved_offset;
                    return Ok(Statement::Branches(blocks));
                }
            }
        }
    }

    fn parse_pipeline(&mut self, follows_success: bool) -> ParseResult<Statement> {
        let mut stages = Vec::new();
        loop {
            let stage = self.parse_nested(Self::parse_stage)?;
            let operator = ["=", "+=", "-=", "*=", "/=", "??="]
                .into_iter()
                .find(|operator| self.get_remaining().starts_with(operator));
            match (stage, operator) {
                (PipelineStage { kind: PipelineStageKind::Expression(target), .. }, Some(operator)) => {
                    self.offset += operator.len();
                    self.skip_lines();
                    return Ok(Statement::Assign {
                        target,
                        appends: operator == "+=",
                        value: Box::new(self.parse_nested(|parser| parser.parse_statement(false))?),
                    });
                }
                (stage, _) => stages.push(stage),
            }
            // A pipe may also start the next line.
            let saved_offset = self.offset;
            self.skip_lines();
            if self.get_remaining().starts_with("||") || !self.consume_token("|") {
                self.offset = saved_offset;
                return Ok(Statement::Pipeline { stages, follows_success });
            }
            self.skip_lines();
        }
    }

    fn parse_stage(&mut self) -> ParseResult<PipelineStage> {
        let (start, rest) = (self.offset, self.get_remaining());
        let is_called = rest.starts_with('&')
            || rest.starts_with(". ")
            || rest.starts_with(".(")
            || rest.starts_with(".{");
        let is_number = rest.split(|c: char| !c.is_alphanumeric()).next().is_some_and(|word| {
            word.starts_with(|c: char| c.is_ascii_digit()) && !word.ends_with(['z', 'a'])
        });
        let mut kind = if is_called
            || !(is_number || rest.starts_with(|c| "$(@{[-!,+".contains(c) || super::words::is_quote(c)))
        {
            self.offset += usize::from(is_called);
            self.skip_blanks();
            PipelineStageKind::Command { name: self.parse_argument()?, args: Vec::new() }
        } else {
            PipelineStageKind::Expression(self.parse_expression()?)
        };
        let (mut redirects, mut end) = (Vec::new(), self.offset);
        loop {
            self.skip_blanks();
            let stream = self
                .get_remaining()
                .strip_prefix(|c: char| c.is_ascii_digit() || c == '*')
                .unwrap_or(self.get_remaining());
            match &mut kind {
                _ if stream.starts_with('>') => {
                    let is_output = !self.get_remaining().starts_with(['2', '3', '4', '5', '6']);
                    self.offset = self.text.len() - stream.len() + 1;
                    let appends = self.consume_token(">");
                    self.skip_blanks();
                    let is_merge = self.consume_token("&");
                    let file = self.parse_argument()?;
                    redirects.extend((!is_merge).then_some((appends || !is_output, file)));
                }
                PipelineStageKind::Command { args, .. } if self.consume_token("--%") => args.extend(
                    self.take_while(|c| c != '\n' && c != '|')
                        .split_whitespace()
                        .map(|word| Expr::Text(word.to_owned())),
                ),
                PipelineStageKind::Command { args, .. }
                    if self.peek_char().is_some_and(|c| !"\n;|&)}".contains(c)) =>
                {
                    args.push(self.parse_nested(Self::parse_parameter_or_list)?)
                }
                _ => {
                    return Ok(PipelineStage {
                        kind,
                        redirects,
                        span: Span {
                            start: self.base_offset + start,
                            end: self.base_offset + self.text[..end].trim_end().len(),
                        },
                    });
                }
            }
            end = self.offset;
        }
    }

    fn parse_parameter_or_list(&mut self) -> ParseResult<Expr> {
        // PowerShell also accepts en and em dashes.
        if let Some(name) = self
            .get_remaining()
            .strip_prefix(['-', '–', '—'])
            .filter(|name| name.starts_with(char::is_alphabetic))
        {
            let (length, saved_offset) =
                (name.find(|c: char| !c.is_alphanumeric()).unwrap_or(name.len()), self.offset);
            self.offset = self.text.len() - name.len() + length;
            if self.consume_token(":") {
                self.skip_blanks();
                return Ok(Expr::Parameter(
                    name[..length].to_owned(),
                    Some(Box::new(self.parse_argument_list()?)),
                ));
            }
            if self.peek_char().is_none_or(|c| c.is_whitespace() || ";|&(){}".contains(c)) {
                return Ok(Expr::Parameter(name[..length].to_owned(), None));
            }
            self.offset = saved_offset;
        }
        self.parse_argument_list()
    }

    fn parse_argument_list(&mut self) -> ParseResult<Expr> {
        self.parse_comma_separated(Self::parse_argument)
    }

    pub fn parse_comma_separated(
        &mut self,
        parse_item: fn(&mut Self) -> ParseResult<Expr>,
    ) -> ParseResult<Expr> {
        let mut items = vec![parse_item(self)?];
        loop {
            self.skip_blanks();
            if !self.consume_token(",") {
                return Ok(if items.len() == 1 { items.remove(0) } else { Expr::List(items) });
            }
            self.skip_lines();
            items.push(self.parse_nested(parse_item)?);
        }
    }
}
