//! Calls to cloud and database SDKs. `data/tools/sdk.toml` defines their effects.

use super::languages::ApiOperation;
use super::tokens::TokenKind;
use super::{InlineScanner, InlineValue};
use crate::effect::Exemption;
use crate::interpreter::analyzer::Analyzer;
use crate::interpreter::tools;

/// `deleteBucket`, `delete_bucket` and `DeleteBucketCommand` are all `delete-bucket`.
fn to_command_name(name: &str) -> String {
    let (mut words, mut previous) = (String::new(), '_');
    for c in name.trim_start_matches('$').trim_end_matches("Command").chars() {
        if c == '_' || (c.is_uppercase() && previous.is_lowercase()) {
            words.push('-');
        }
        words.extend((c != '_').then(|| c.to_ascii_lowercase()));
        previous = c;
    }
    words
}

impl<'a> InlineScanner<'_, 'a> {
    /// Returns the first segment of the dotted name `symbol` if it names an SDK.
    pub(super) fn find_sdk_name<'n>(&self, symbol: &'n str) -> Option<&'n str> {
        symbol
            .split('.')
            .next()
            .filter(|root| matches!(self.syntax.find_operation(root, false), Some((ApiOperation::Sdk, _))))
    }

    /// Whether the call that starts here has no filter: `()` or `({})`.
    pub(super) fn is_unfiltered(&self) -> bool {
        let is_punctuator_at =
            |distance, punctuator| self.peek_ahead(distance) == Some(&TokenKind::Punctuator(punctuator));
        is_punctuator_at(1, ")") || (is_punctuator_at(1, "{") && is_punctuator_at(2, "}"))
    }

    /// Analyzes the SDK call `symbol`. The result is an object of the same SDK.
    pub(super) fn analyze_sdk_call(
        &self,
        analyzer: &mut Analyzer<'a>,
        symbol: &str,
        first: Option<&InlineValue>,
        is_unfiltered: bool,
    ) -> InlineValue {
        let mut names = symbol.rsplit('.');
        let (method, owner) = (names.next().unwrap_or_default(), names.next().unwrap_or_default());
        let first = if is_unfiltered { "everything" } else { first.map_or("", |value| &value.text) };
        let argv = ["sdk-call", "--", &to_command_name(method), &to_command_name(owner), first];
        if !self.is_mocked {
            analyzer.with_exemption(
                Exemption::TemporaryDatabase,
                analyzer.get_scope().in_existing_script,
                |analyzer| tools::analyze_command(analyzer, &argv.map(str::to_owned), self.process),
            );
        }
        InlineValue::from_symbol(format!("{}.{method}", self.find_sdk_name(symbol).unwrap_or_default()))
    }
}
