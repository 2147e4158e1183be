//! Assignments, imports, loops and function definitions.

use std::ops::Range;

use super::tokens::TokenKind;
use super::{InlineFunction, InlineScanner, InlineValue};
use crate::interpreter::analyzer::Analyzer;
use crate::interpreter::code::Language;
use crate::value::UNKNOWN_TEXT;

/// Names which indicate that a condition tests the script's command line.
const ARGUMENT_VARIABLE_NAMES: [&str; 10] =
    ["args", "argv", "ARGV", "$argv", "options", "opts", "command", "cmd", "action", "task"];

impl<'a> InlineScanner<'_, 'a> {
    /// Analyzes the statements up to `end_index`.
    pub(super) fn analyze_statements(&mut self, analyzer: &mut Analyzer<'a>) {
        while self.peek_token().is_some() && analyzer.charge_bytes(16) {
            let start_index = self.index;
            self.analyze_statement(analyzer);
            self.index = self.index.max(start_index + 1);
        }
    }

    pub(super) fn analyze_statement(&mut self, analyzer: &mut Analyzer<'a>) -> InlineValue {
        let Some(&TokenKind::Name(keyword)) = self.peek_token() else {
            return self.evaluate_expression(analyzer);
        };
        match (keyword, self.peek_ahead(1)) {
            (_, Some(TokenKind::Name(_))) if keyword == self.syntax.function_keyword => {
                self.define_function(analyzer)
            }
            ("import" | "from", Some(TokenKind::Name(_) | TokenKind::Punctuator("{" | "*"))) => {
                self.analyze_import()
            }
            ("for" | "foreach", _) => self.analyze_for_loop(analyzer),
            ("if" | "elif" | "elsif", _)
                if analyzer.get_scope().in_existing_script && self.is_for_another_command() =>
            {
                self.index = self.find_block_range(analyzer).end
            }
            ("const" | "let" | "var", Some(TokenKind::Punctuator("{"))) => {
                self.analyze_destructuring(analyzer)
            }
            _ => return self.analyze_assignment(analyzer),
        }
        InlineValue::from_text(UNKNOWN_TEXT)
    }

    fn analyze_assignment(&mut self, analyzer: &mut Analyzer<'a>) -> InlineValue {
        if let (Some(&TokenKind::Name(name)), Some(&TokenKind::Punctuator(operator @ ("=" | "+=")))) =
            (self.peek_token(), self.peek_ahead(1))
        {
            self.index += 2;
            self.skip_lines();
            let mut value = self.evaluate_expression(analyzer);
            if operator == "+=" {
                value = InlineValue::from_text(
                    self.variables.get(name).map_or_else(
                        || UNKNOWN_TEXT.to_string(),
                        |previous_value| previous_value.text.clone(),
                    ) + &value.text,
                );
            }
            self.variables.insert(name, value.clone());
            return value;
        }
        let value = self.evaluate_expression(analyzer);
        // `with open(path) as file`
        if let Some(name) = self.consume_token("as").then(|| self.consume_name()).flatten() {
            self.variables.insert(name, value.clone());
        }
        value
    }

    /// Consumes and returns the names up to the end of the line or one of `terminators`.
    fn consume_names(&mut self, terminators: &[&str]) -> Vec<&'a str> {
        let mut names = Vec::new();
        while let Some(kind) = self.peek_token() {
            match *kind {
                TokenKind::Name(text) | TokenKind::Punctuator(text)
                    if terminators.contains(&text) || text == ";" =>
                {
                    break;
                }
                TokenKind::Newline(_) if self.syntax.uses_indentation => break,
                TokenKind::Text(_) => break,
                TokenKind::Name(name) => names.push(name),
                _ => {}
            }
            self.index += 1;
        }
        names
    }

    /// Binds each name in `a, b as c` to its member of `module`.
    fn bind_imports(&mut self, module: &str, names: &[&'a str]) {
        for (index, &name) in names.iter().enumerate().filter(|(_, name)| **name != "as") {
            let original = if index >= 2 && names[index - 1] == "as" { names[index - 2] } else { name };
            self.variables.insert(
                name,
                InlineValue::from_symbol(if module.is_empty() {
                    original.to_owned()
                } else {
                    format!("{module}.{original}")
                }),
            );
        }
    }

    fn analyze_import(&mut self) {
        if self.consume_token("from") {
            let module = self.consume_names(&["import"]).join(".");
            self.consume_token("import");
            let names = self.consume_names(&[]);
            return self.bind_imports(&module, &names);
        }
        self.index += 1;
        let is_named = self.peek_token() == Some(&TokenKind::Punctuator("{"));
        let names = self.consume_names(&["from"]);
        let Some(TokenKind::Text(module)) = self.consume_token("from").then(|| self.peek_token()).flatten()
        else {
            return self.bind_imports("", &names);
        };
        let module = super::calls::normalize_module_name(module);
        match names.last() {
            Some(name) if !is_named => drop(self.variables.insert(name, InlineValue::from_symbol(module))),
            _ => self.bind_imports(&module, &names),
        }
    }

    /// `const { rmSync } = require("fs")`
    fn analyze_destructuring(&mut self, analyzer: &mut Analyzer<'a>) {
        self.index += 1;
        let names = self.consume_names(&["="]);
        if self.consume_token("=") {
            let module = self.evaluate_expression(analyzer).symbol;
            self.bind_imports(&module, &names);
        }
    }

    /// In `[f(x) for x in xs]`, the variable is used before it is bound, so it is bound by lookahead.
    pub(super) fn bind_comprehension(&mut self, analyzer: &mut Analyzer<'a>) {
        let (start, mut depth) = (self.index, 0);
        for distance in 0..if self.syntax.language == Language::Python { 32 } else { 0 } {
            match self.peek_ahead(distance) {
                Some(TokenKind::Punctuator("(" | "[" | "{")) => depth += 1,
                Some(TokenKind::Punctuator(")" | "]" | "}")) if depth > 0 => depth -= 1,
                Some(TokenKind::Punctuator(")" | "]" | "}")) | None => return,
                Some(TokenKind::Name("for")) if depth == 0 => {
                    self.index += distance;
                    self.analyze_for_loop(analyzer);
                    self.index = start;
                    return;
                }
                _ => {}
            }
        }
    }

    fn analyze_for_loop(&mut self, analyzer: &mut Analyzer<'a>) {
        self.index += 1;
        let start = self.index;
        // In Perl, the list follows the variable in parentheses.
        let names = self.consume_names(if self.syntax.language == Language::Perl {
            &["("]
        } else {
            &["in", "of", "=", "as"]
        });
        if !(self.consume_token("in")
            || self.consume_token("of")
            || self.peek_token() == Some(&TokenKind::Punctuator("(")))
        {
            self.index = start;
            return;
        }
        let list = self.evaluate_expression(analyzer);
        let element = if self.find_sdk_name(&list.symbol).is_some() {
            list
        } else {
            InlineValue::from_text(list.join_items())
        };
        for name in names.into_iter().filter(|name| !matches!(*name, "const" | "let" | "var" | "my")) {
            self.variables.insert(name, element.clone());
        }
    }

    /// Returns the token range of the statement that starts here, including its body.
    fn find_block_range(&self, analyzer: &mut Analyzer<'a>) -> Range<usize> {
        let kinds = || self.tokens[self.index..self.end_index].iter().map(|token| &token.kind);
        let mut depth = 0_usize;
        let mut is_top_level = |kind: &TokenKind<'_>| {
            depth = (depth + usize::from(matches!(kind, TokenKind::Punctuator("(" | "[" | "{"))))
                .saturating_sub(usize::from(matches!(kind, TokenKind::Punctuator(")" | "]" | "}"))));
            depth == 0
        };
        let length = if self.syntax.uses_indentation {
            let line = self.tokens[..self.index].iter().rev().take(4).find_map(|token| {
                if let TokenKind::Newline(indent) = token.kind { Some(indent) } else { None }
            });
            kinds()
                .position(|kind| matches!(kind, TokenKind::Newline(indent) if *indent <= line.unwrap_or(0)))
        } else {
            kinds()
                .position(|kind| is_top_level(kind) && matches!(kind, TokenKind::Punctuator("}" | ";")))
                .map(|last| last + 1)
        };
        let end = length.map_or(self.end_index, |length| self.index + length);
        analyzer.charge_bytes(end - self.index);
        self.index..end
    }

    /// Returns true if the condition tests for a subcommand or option that was not passed to the script.
    fn is_for_another_command(&self) -> bool {
        let header = self.tokens[self.index..self.end_index]
            .iter()
            .map(|token| &token.kind)
            .take(40)
            .take_while(|kind| !matches!(kind, TokenKind::Newline(_) | TokenKind::Punctuator(":" | "{")));
        let words: Vec<&str> = header
            .map(|kind| match kind {
                TokenKind::Name(text) | TokenKind::Punctuator(text) => *text,
                TokenKind::Text(text) => text,
                TokenKind::Newline(_) => "",
            })
            .collect();
        let is_passed = |word: &&str| {
            self.args.iter().skip(1).any(|arg| {
                arg.trim_start_matches('-').replace('-', "_")
                    == word.trim_start_matches('-').replace('-', "_")
            })
        };
        let is_negated =
            words.iter().any(|word| matches!(*word, "not" | "!" | "!=" | "!==" | "len" | "length"));
        words.iter().any(|word| ARGUMENT_VARIABLE_NAMES.contains(word))
            && !is_negated
            && !words.iter().any(is_passed)
    }

    fn define_function(&mut self, analyzer: &mut Analyzer<'a>) {
        let body = self.find_block_range(analyzer);
        self.index += 1;
        let Some(name) = self.consume_name() else { return };
        let (mut parameters, mut expects_name) = (Vec::new(), self.consume_token("("));
        let has_parameters = expects_name;
        while has_parameters && self.index < body.end && !self.consume_token(")") {
            parameters.extend(self.consume_name().filter(|name| expects_name && *name != "self"));
            expects_name = self.consume_token(",");
            self.index += usize::from(
                !expects_name
                    && !matches!(self.peek_token(), Some(TokenKind::Name(_) | TokenKind::Punctuator(")"))),
            );
        }
        // A second definition of the name, as in another class, must not hide the first.
        if !analyzer.get_scope().in_existing_script
            && self
                .functions
                .get(name)
                .is_some_and(|earlier| !earlier.was_called && earlier.body.end != body.end)
        {
            self.analyze_function_call(analyzer, name, &[]);
        }
        self.functions.insert(
            name,
            InlineFunction { parameters, body: self.index.min(body.end)..body.end, was_called: false },
        );
        self.index = body.end;
    }

    /// Analyzes the code's own function `name` with `args`, and returns its last returned value.
    pub(super) fn analyze_function_call(
        &mut self,
        analyzer: &mut Analyzer<'a>,
        name: &str,
        args: &[InlineValue],
    ) -> Option<InlineValue> {
        // The function is removed during its analysis, to prevent recursion.
        let (name, mut function) = self.functions.remove_entry(name)?;
        let has_known_argument = args.iter().any(|arg| {
            arg.text.len() > UNKNOWN_TEXT.len_utf8()
                || !arg.text.contains(UNKNOWN_TEXT)
                || arg.items.is_some()
        });
        if analyzer.can_follow_call()
            && (!function.was_called || (has_known_argument && !analyzer.is_single_path_mode()))
        {
            let (index, end) = (self.index, self.end_index);
            (self.index, self.end_index) = (function.body.start, function.body.end);
            let values =
                args.iter().cloned().chain(std::iter::repeat_with(|| InlineValue::from_text(UNKNOWN_TEXT)));
            let shadowed: Vec<_> = function
                .parameters
                .iter()
                .zip(values)
                .map(|(&name, value)| (name, self.variables.insert(name, value)))
                .collect();
            analyzer.with_nested_scope(|analyzer| self.analyze_statements(analyzer));
            for (name, previous_value) in shadowed {
                match previous_value {
                    Some(previous_value) => self.variables.insert(name, previous_value),
                    None => self.variables.remove(name),
                };
            }
            (self.index, self.end_index) = (index, end);
        }
        function.was_called = true;
        self.functions.insert(name, function);
        Some(self.variables.remove("return").unwrap_or_else(|| InlineValue::from_text(UNKNOWN_TEXT)))
    }
}
