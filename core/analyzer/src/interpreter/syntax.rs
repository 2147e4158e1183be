//! Parse errors, and the effects that they produce.

use forestay_base::span::Span;

use super::analyzer::Analyzer;
use crate::effect::{Action, Target};
use crate::limits::AnalysisLimit;
use crate::value::{self, AbstractText};

#[derive(Debug, Clone, PartialEq)]
pub enum ParseError {
    Syntax { message: String, offset: usize },
    Limit(AnalysisLimit),
}

impl Analyzer<'_> {
    pub fn record_parse_error(&mut self, text: &str, error: ParseError) {
        match error {
            ParseError::Limit(limit) => self.abort_analysis(limit),
            ParseError::Syntax { .. }
                if !self.get_scope().in_existing_script
                    && text.contains_matching(value::is_unconstrained) =>
            {
                self.record_effect(Action::Execute, Target::Unseen, "")
            }
            ParseError::Syntax { message, offset } => {
                let line = 1 + memchr::memchr_iter(b'\n', &text.as_bytes()[..offset.min(text.len())]).count();
                let start = text.floor_char_boundary(offset.min(text.len().saturating_sub(1)));
                self.set_span(Span { start, end: text.ceil_char_boundary(start + 1) });
                // The real shell may accept an existing script that this parser rejects, so the user decides.
                let target =
                    if self.get_scope().in_existing_script { Target::Unanalyzed } else { Target::Unchecked };
                self.record_effect(
                    Action::Execute,
                    target,
                    &format!("the input has a syntax error on line {line}: {message}"),
                );
            }
        }
    }
}
