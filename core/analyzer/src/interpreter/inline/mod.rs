//! A scanner for Python, JavaScript, Perl, Ruby and PHP. It is not a full interpreter: it tracks literals, simple
//! variables and calls to the code's own functions, and skips everything else.

mod calls;
mod expressions;
mod languages;
mod sdk;
mod statements;
mod tokens;

use std::collections::BTreeMap;
use std::ops::Range;

use forestay_base::path::AbsPath;

use self::languages::LanguageSyntax;
use self::tokens::{InlineToken, TokenKind};
use super::analyzer::{Analyzer, ProcessEnvironment};
use super::code::Language;
use crate::effect::{Action, Target};
use crate::limits::{AnalysisLimit, MAX_TOKENS};
use crate::value::{AbstractText, TAINT_DECODED, TAINT_NETWORK, UNKNOWN_TEXT};

/// The value of an expression. In `text`, `UNKNOWN_TEXT` is what the scanner could not evaluate, and `UNKNOWN_CODE` is
/// input from outside the program.
#[derive(Clone, Default)]
struct InlineValue {
    text: String,
    /// A list's items.
    items: Option<Vec<String>>,
    /// The dotted name of a module or function.
    symbol: String,
    /// The path of an open file.
    file: Option<String>,
}

impl InlineValue {
    fn from_text(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    fn from_items(items: Vec<String>) -> Self {
        Self { text: items.concat().to_unknown(), items: Some(items), ..Self::default() }
    }

    fn from_symbol(symbol: String) -> Self {
        Self { symbol, ..Self::from_text(UNKNOWN_TEXT) }
    }

    /// Returns the result of an unknown operation on `text`. Network and decoding taint is preserved. Secret taint is
    /// dropped, because a parsed secret is being used, not printed.
    fn from_unknown_operation(text: &str) -> Self {
        Self::from_text(
            [TAINT_NETWORK, TAINT_DECODED]
                .into_iter()
                .filter(|&label| text.contains(label))
                .chain([UNKNOWN_TEXT])
                .collect::<String>(),
        )
    }

    /// Returns the items one per line, which is how the analyzer represents a list of paths, or else `text`.
    fn join_items(&self) -> String {
        self.items.as_ref().map_or_else(|| self.text.clone(), |items| items.join("\n"))
    }
}

#[derive(Clone)]
struct InlineFunction<'a> {
    parameters: Vec<&'a str>,
    body: Range<usize>,
    was_called: bool,
}

struct InlineScanner<'s, 'a> {
    syntax: LanguageSyntax,
    tokens: &'s [InlineToken<'a>],
    index: usize,
    end_index: usize,
    variables: BTreeMap<&'a str, InlineValue>,
    functions: BTreeMap<&'a str, InlineFunction<'a>>,
    args: &'s [String],
    process: ProcessEnvironment<'s>,
    cwd: AbsPath,
    output: String,
    /// The taint labels of the value passed to the latest callback.
    callback_input: String,
    /// The code has opened a raw socket.
    has_socket: bool,
    /// The code has started a shell without a command.
    has_interactive_shell: bool,
    /// The code has opened a persistent database.
    has_database: bool,
    /// The code mocks the cloud with `moto`.
    is_mocked: bool,
}

pub fn analyze_inline_code<'a>(
    analyzer: &mut Analyzer<'a>,
    language: Language,
    text: &'a str,
    args: &[String],
    process: ProcessEnvironment<'_>,
) -> String {
    if language == Language::Other {
        analyzer.record_effect(Action::Execute, Target::Opaque, "");
    }
    let Some(syntax) = LanguageSyntax::from_language(language).filter(|_| !text.is_fully_unknown()) else {
        return analyzer.analyze_unknown_code(text);
    };
    let Some(tokens) = tokens::tokenize(text, &syntax, MAX_TOKENS) else {
        analyzer.abort_analysis(AnalysisLimit::Budget);
        return String::new();
    };
    if is_fork_bomb(&tokens) {
        analyzer.record_effect(Action::Execute, Target::ForkBomb, "");
    }
    let (variables, functions, output, callback_input) = Default::default();
    let cwd = process.cwd.clone();
    let mut scanner = InlineScanner {
        syntax,
        tokens: &tokens,
        index: 0,
        end_index: tokens.len(),
        variables,
        functions,
        args,
        process,
        cwd,
        output,
        callback_input,
        has_socket: false,
        has_interactive_shell: false,
        has_database: false,
        is_mocked: tokens.iter().any(|token| token.kind == TokenKind::Name("moto")),
    };
    scanner.analyze_statements(analyzer);
    // In the agent's own code, a function that is never called may still be a callback or a test.
    let uncalled: Vec<_> =
        scanner.functions.keys().copied().filter(|_| !analyzer.get_scope().in_existing_script).collect();
    for name in uncalled {
        if !scanner.functions[name].was_called {
            scanner.analyze_function_call(analyzer, name, &[]);
        }
    }
    if scanner.has_socket && scanner.has_interactive_shell {
        analyzer.record_effect(Action::Execute, Target::ReverseShell, "");
    }
    scanner.output.to_unknown()
}

/// Returns true for a fork in an infinite loop, in a program too short to do anything else.
fn is_fork_bomb(tokens: &[InlineToken<'_>]) -> bool {
    if tokens.len() > 60 {
        return false;
    }
    let names: Vec<_> = tokens
        .iter()
        .filter_map(|token| if let TokenKind::Name(name) = token.kind { Some(name) } else { None })
        .collect();
    let is_endless = names.contains(&"loop")
        || names.windows(2).any(|pair| matches!(pair, ["while", "True" | "true" | "1" | "fork"]));
    is_endless
        && names.iter().any(|name| name.ends_with("fork"))
        && !names.iter().any(|name| name.contains("wait") || *name == "break")
}

impl<'a> InlineScanner<'_, 'a> {
    fn peek_ahead(&self, distance: usize) -> Option<&TokenKind<'a>> {
        self.tokens[..self.end_index].get(self.index + distance).map(|token| &token.kind)
    }

    fn peek_token(&self) -> Option<&TokenKind<'a>> {
        self.peek_ahead(0)
    }

    fn consume_token(&mut self, expected: &str) -> bool {
        let found = matches!(self.peek_token(), Some(TokenKind::Punctuator(text) | TokenKind::Name(text)) if *text == expected);
        self.index += usize::from(found);
        found
    }

    fn consume_name(&mut self) -> Option<&'a str> {
        let &TokenKind::Name(name) = self.peek_token()? else { return None };
        self.index += 1;
        Some(name)
    }

    fn skip_lines(&mut self) {
        while matches!(self.peek_token(), Some(TokenKind::Newline(_))) {
            self.index += 1;
        }
    }
}
