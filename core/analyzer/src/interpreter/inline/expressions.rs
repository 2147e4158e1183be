//! Literals, names, operators and calls.

use forestay_base::span::Span;

use super::languages::ApiOperation;
use super::tokens::TokenKind;
use super::{InlineScanner, InlineValue};
use crate::interpreter::analyzer::Analyzer;
use crate::interpreter::code::Language;
use crate::value::{AbstractText, TAINT_NETWORK, UNKNOWN_COMPONENT, UNKNOWN_TEXT};

/// Words that start a statement, and are not values.
const KEYWORDS: [&str; 20] = [
    "const", "let", "var", "my", "our", "if", "elif", "elsif", "else", "unless", "while", "with", "try",
    "in", "of", "do", "async", "and", "not", "use",
];

/// A call's arguments. Keyword arguments and the options in `{…}` are in `named`.
#[derive(Default)]
pub struct CallArguments<'a> {
    pub values: Vec<InlineValue>,
    pub named: Vec<(&'a str, InlineValue)>,
}

impl<'a> InlineScanner<'_, 'a> {
    pub(super) fn evaluate_expression(&mut self, analyzer: &mut Analyzer<'a>) -> InlineValue {
        let mut left = self.evaluate_term(analyzer);
        loop {
            let operator = match self.peek_token() {
                Some(
                    &TokenKind::Punctuator(punctuator @ ("+" | "/" | "%" | "||" | "??"))
                    | &TokenKind::Name(punctuator @ "or"),
                ) => punctuator,
                // Python concatenates adjacent string literals.
                Some(TokenKind::Text(_))
                    if matches!(
                        self.tokens[self.index - usize::from(self.index > 0)].kind,
                        TokenKind::Text(_)
                    ) =>
                {
                    ""
                }
                _ => return left,
            };
            self.index += usize::from(!operator.is_empty());
            self.skip_lines();
            let right = self.evaluate_term(analyzer);
            if !analyzer.charge_bytes(left.text.len() / 8 + right.text.len() + 16) {
                return left;
            }
            left = match (operator, left.items.take(), &right.items) {
                ("+", Some(items), right_items) => InlineValue::from_items(
                    [items, right_items.clone().unwrap_or_else(|| vec![UNKNOWN_TEXT.to_string()])].concat(),
                ),
                ("+" | "", ..) => InlineValue::from_text(left.text + &right.text),
                ("/", ..) => InlineValue::from_text(super::calls::join_paths(&[left, right])),
                ("%", ..) => InlineValue::from_text(super::calls::apply_format(
                    &left.text,
                    &right.items.unwrap_or_else(|| vec![right.text]),
                )),
                _ if left.text.is_fully_unknown() => right,
                _ => left,
            };
        }
    }

    fn evaluate_term(&mut self, analyzer: &mut Analyzer<'a>) -> InlineValue {
        while self.consume_token("new") || self.consume_token("await") {}
        let start = self.index;
        let mut value = match self.peek_token().cloned() {
            Some(TokenKind::Text(text)) => {
                self.index += 1;
                analyzer.charge_bytes(text.len());
                InlineValue::from_text(text)
            }
            Some(TokenKind::Name("return")) => {
                self.index += 1;
                let value = analyzer.with_nested_scope(|analyzer| self.evaluate_expression(analyzer));
                self.variables.insert("return", value.clone());
                return value;
            }
            Some(TokenKind::Name(name)) => {
                self.index += 1;
                if KEYWORDS.contains(&name) {
                    return InlineValue::from_text(UNKNOWN_TEXT);
                }
                self.evaluate_name(analyzer, name, start)
            }
            Some(TokenKind::Punctuator(open @ ("(" | "[" | "{"))) => {
                let mut elements = self.parse_arguments(analyzer, true);
                match open {
                    "(" if elements.values.len() == 1 => elements.values.remove(0),
                    "{" => InlineValue::from_text(
                        elements
                            .named
                            .iter()
                            .map(|(_, value)| value)
                            .chain(&elements.values)
                            .map(|value| value.text.get_taint_labels())
                            .collect::<String>()
                            .to_unknown(),
                    ),
                    _ => {
                        InlineValue::from_items(elements.values.iter().map(InlineValue::join_items).collect())
                    }
                }
            }
            _ => return InlineValue::from_text(UNKNOWN_TEXT),
        };
        while analyzer.charge_bytes(16) {
            // In JavaScript, a method chain continues across lines.
            if matches!(
                (self.peek_token(), self.peek_ahead(1)),
                (Some(TokenKind::Newline(_)), Some(TokenKind::Punctuator(".")))
            ) {
                self.index += 1;
            }
            value = match (self.peek_token(), self.peek_ahead(1)) {
                (Some(TokenKind::Punctuator(".")), Some(&TokenKind::Name(member))) => {
                    self.index += 2;
                    self.evaluate_member(analyzer, value, member, start)
                }
                (Some(TokenKind::Punctuator("[")), _) => self.evaluate_subscript(analyzer, &value),
                (Some(TokenKind::Punctuator("{")), _) if value.symbol == "$ENV" => {
                    self.evaluate_subscript(analyzer, &value)
                }
                // `new (require("pg").Client)()`
                (Some(TokenKind::Punctuator("(")), _) if self.find_sdk_name(&value.symbol).is_some() => {
                    self.evaluate_call_or_property(analyzer, value.symbol, None, start)
                }
                (Some(TokenKind::Punctuator("(")), _) => InlineValue::from_unknown_operation(
                    &self
                        .parse_arguments(analyzer, true)
                        .values
                        .iter()
                        .fold(value.text, |text, value| text + &value.text),
                ),
                _ => break,
            };
        }
        value
    }

    fn evaluate_name(&mut self, analyzer: &mut Analyzer<'a>, name: &'a str, start: usize) -> InlineValue {
        match self.variables.get(name) {
            Some(value) if value.symbol.is_empty() => {
                analyzer.charge_bytes(
                    value.text.len()
                        + value.items.iter().flatten().map(|item| item.len() + 24).sum::<usize>(),
                );
                value.clone()
            }
            Some(value) => self.evaluate_call_or_property(analyzer, value.symbol.clone(), None, start),
            None if name.starts_with(|c: char| c.is_ascii_digit()) => {
                InlineValue::from_text(UNKNOWN_COMPONENT)
            }
            None => self.evaluate_call_or_property(analyzer, name.to_owned(), None, start),
        }
    }

    fn evaluate_member(
        &mut self,
        analyzer: &mut Analyzer<'a>,
        owner: InlineValue,
        member: &'a str,
        start: usize,
    ) -> InlineValue {
        let is_environment =
            matches!(self.syntax.find_operation(&owner.symbol, false), Some((ApiOperation::Environment, _)));
        match owner.symbol.as_str() {
            _ if is_environment && !member.contains(char::is_lowercase) => {
                InlineValue::from_text(self.get_environment_variable(analyzer, member))
            }
            "" => self.evaluate_call_or_property(analyzer, format!(".{member}"), Some(owner), start),
            // Only the end of a long member chain is significant.
            symbol => self.evaluate_call_or_property(
                analyzer,
                format!("{}.{member}", &symbol[symbol.ceil_char_boundary(symbol.len().saturating_sub(64))..]),
                None,
                start,
            ),
        }
    }

    fn evaluate_subscript(&mut self, analyzer: &mut Analyzer<'a>, owner: &InlineValue) -> InlineValue {
        let bare_key = if let Some(&TokenKind::Name(key)) = self.peek_ahead(1) { key } else { "" };
        let key = self.parse_arguments(analyzer, true).values.pop().unwrap_or_default();
        match (self.syntax.find_operation(&owner.symbol, false), &owner.items) {
            (Some((ApiOperation::Environment, _)), _) => {
                InlineValue::from_text(self.get_environment_variable(
                    analyzer,
                    if key.text.is_literal() { &key.text } else { bare_key },
                ))
            }
            _ if self.find_sdk_name(&owner.symbol).is_some() => owner.clone(),
            (_, Some(items)) => bare_key
                .parse()
                .ok()
                .and_then(|index: usize| items.get(index))
                .map_or_else(|| InlineValue::from_unknown_operation(&owner.text), InlineValue::from_text),
            _ => InlineValue::from_unknown_operation(&owner.text),
        }
    }

    /// Evaluates what follows the name `symbol`: a call, with or without parentheses, or a known property.
    fn evaluate_call_or_property(
        &mut self,
        analyzer: &mut Analyzer<'a>,
        symbol: String,
        receiver: Option<InlineValue>,
        start: usize,
    ) -> InlineValue {
        let has_brackets = self.peek_token() == Some(&TokenKind::Punctuator("("));
        if (has_brackets || self.syntax.allows_bare_calls) && self.find_sdk_name(&symbol).is_some() {
            let is_unfiltered = has_brackets && self.is_unfiltered();
            let arguments =
                if has_brackets { self.parse_arguments(analyzer, true) } else { CallArguments::default() };
            self.set_span_to_token(analyzer, start);
            return self.analyze_sdk_call(analyzer, &symbol, arguments.values.first(), is_unfiltered);
        }
        let operation = self
            .syntax
            .find_operation(&symbol, receiver.is_some())
            .filter(|(operation, _)| *operation != ApiOperation::Sdk);
        let starts_value = matches!(self.peek_token(), Some(TokenKind::Text(_) | TokenKind::Punctuator("[")))
            || matches!(self.peek_token(), Some(TokenKind::Name(name)) if !KEYWORDS.contains(name));
        let is_property = matches!(
            operation,
            Some((
                ApiOperation::Environment
                    | ApiOperation::Arguments
                    | ApiOperation::Stdin
                    | ApiOperation::ThisFile
                    | ApiOperation::ScriptDirectory,
                _
            ))
        );
        let is_bare_call =
            self.syntax.allows_bare_calls && operation.is_some() && !is_property && starts_value;
        if !(has_brackets
            || is_bare_call
            || is_property
            || (operation.is_some() && (receiver.is_some() || self.syntax.allows_bare_calls)))
        {
            return receiver.map_or_else(
                || InlineValue::from_symbol(symbol),
                |receiver| InlineValue::from_unknown_operation(&receiver.text),
            );
        }
        // A callback receives the fetched data, or each item of a list.
        if let Some(callback_value) = receiver.as_ref().map(InlineValue::join_items).or(matches!(
            operation,
            Some((ApiOperation::Fetch, _))
        )
        .then(|| TAINT_NETWORK.to_string()))
        {
            self.bind_callback(&callback_value);
        }
        let mut arguments = if has_brackets || is_bare_call {
            self.parse_arguments(analyzer, has_brackets)
        } else {
            CallArguments::default()
        };
        self.set_span_to_token(analyzer, start);
        let Some((operation, takes_receiver)) = operation else {
            let return_value = self.analyze_function_call(
                analyzer,
                symbol.rsplit('.').next().unwrap_or_default(),
                &arguments.values,
            );
            let collect_taint_labels = || {
                receiver
                    .iter()
                    .chain(&arguments.values)
                    .map(|value| value.text.get_taint_labels())
                    .collect::<String>()
            };
            return return_value
                .unwrap_or_else(|| InlineValue::from_unknown_operation(&collect_taint_labels()));
        };
        arguments.values.splice(0..0, receiver.filter(|_| takes_receiver));
        let value = self.apply_operation(analyzer, operation, &arguments);
        if operation == ApiOperation::Environment { InlineValue { symbol, ..value } } else { value }
    }

    fn set_span_to_token(&self, analyzer: &mut Analyzer<'a>, token_index: usize) {
        let offset = self.tokens[token_index].offset;
        analyzer.set_span(Span { start: offset, end: offset });
    }

    /// Binds `callback_value` to the callback in `(x => …)`, `(a, (x) => …)` or `.then(eval)`, found by a short
    /// lookahead.
    fn bind_callback(&mut self, callback_value: &str) {
        let arrow = (0..8)
            .find(|&distance| self.peek_ahead(distance) == Some(&TokenKind::Punctuator("=>")))
            .filter(|_| self.syntax.language == Language::JavaScript);
        let parameter = arrow.and_then(|arrow| {
            (0..arrow).rev().take(2).find_map(|distance| {
                if let Some(&TokenKind::Name(name)) = self.peek_ahead(distance) { Some(name) } else { None }
            })
        });
        if let Some(name) = parameter {
            self.variables.insert(name, InlineValue::from_text(callback_value));
        }
        self.callback_input = callback_value.get_taint_labels();
    }

    /// Parses arguments through the closing bracket, or without `bracketed`, to the end of the statement.
    fn parse_arguments(&mut self, analyzer: &mut Analyzer<'a>, bracketed: bool) -> CallArguments<'a> {
        let mut arguments = CallArguments::default();
        let is_call = self.peek_token() != Some(&TokenKind::Punctuator("{"));
        self.index += usize::from(bracketed);
        analyzer.with_nested_scope(|analyzer| {
            self.bind_comprehension(analyzer);
            while analyzer.charge_bytes(48) {
                let start_index = self.index;
                match (self.peek_token(), self.peek_ahead(1)) {
                    (None, _) => return,
                    (Some(TokenKind::Punctuator(")" | "]" | "}")), _) => {
                        return self.index += usize::from(bracketed);
                    }
                    (
                        Some(
                            TokenKind::Punctuator(";")
                            | TokenKind::Newline(_)
                            | TokenKind::Name("if" | "unless" | "or" | "and" | "do"),
                        ),
                        _,
                    ) if !bracketed => return,
                    (
                        Some(&TokenKind::Name(name)),
                        Some(&TokenKind::Punctuator(punctuator @ ("=" | ":"))),
                    ) if is_call || punctuator == ":" => {
                        self.index += 2;
                        arguments.named.push((name, self.evaluate_expression(analyzer)));
                    }
                    (Some(TokenKind::Punctuator("{")), _) if is_call => {
                        arguments.named.append(&mut self.parse_arguments(analyzer, true).named)
                    }
                    (Some(TokenKind::Name("eval")), Some(TokenKind::Punctuator(")"))) => {
                        drop(analyzer.analyze_unknown_code(&self.callback_input))
                    }
                    (
                        Some(
                            TokenKind::Punctuator("(" | "[" | "{") | TokenKind::Name(_) | TokenKind::Text(_),
                        ),
                        _,
                    ) => {
                        {
                            let is_negated = start_index > 0
                                && self.tokens[start_index - 1].kind == TokenKind::Punctuator("!");
                            let value = self.analyze_statement(analyzer);
                            // A value that is only tested does not propagate.
                            let is_tested = is_negated
                                || matches!(
                                    self.peek_token(),
                                    Some(
                                        TokenKind::Punctuator("?" | "&&" | "==" | "!=" | "===" | "!==")
                                            | TokenKind::Name("is" | "else")
                                    )
                                );
                            arguments.values.push(if is_tested {
                                InlineValue::from_text(UNKNOWN_TEXT)
                            } else {
                                value
                            });
                        }
                    }
                    _ => {}
                }
                self.index = self.index.max(start_index + 1);
            }
        });
        arguments
    }
}
