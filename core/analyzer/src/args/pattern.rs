//! The `match` patterns of the tool tables. `build.rs` parses them.

use super::{Operand, ParsedArgs};
use crate::value::AbstractText;

/// The number of operands that a pattern may skip, which keeps matching linear.
const MAX_SKIPPED_OPERANDS: usize = 16;

pub struct Pattern {
    pub operands: &'static [OperandPattern],
    pub required: &'static [Condition],
    pub forbidden: &'static [Condition],
}

pub enum OperandPattern {
    /// `a|b*`: the next operand is one of these.
    OneOf(&'static str),
    /// `...`: any operands.
    Skip,
    /// `$`: no more operands.
    End,
}

pub enum Condition {
    /// `-f|--force`
    Option(&'static str),
    /// `-X=delete`: the spellings of the option, and the alternatives for its value.
    OptionValue(&'static str, &'static str),
    /// Any operand is one of these alternatives.
    Operand(&'static str),
}

impl Pattern {
    /// Returns the operands after the matched ones, if the pattern matches. If the tool `is_wrapper`, the options
    /// after the wrapped command's name are not the tool's.
    pub fn match_arguments<'a, 'p>(
        &self,
        args: &'a ParsedArgs<'p>,
        is_wrapper: bool,
    ) -> Option<&'a [Operand<'p>]> {
        let remaining_operands = match_operands(self.operands, &args.operands)?;
        let end_index =
            remaining_operands.first().filter(|_| is_wrapper).map_or(usize::MAX, |operand| operand.index);
        let is_satisfied = |condition: &Condition| match *condition {
            Condition::Option(spellings) => args.has_option_before(spellings, end_index),
            Condition::OptionValue(spellings, alternatives) => {
                args.get_values(spellings).any(|value| matches_alternatives(alternatives, value))
            }
            Condition::Operand(alternatives) => {
                args.operands.iter().any(|operand| matches_alternatives(alternatives, operand.text))
            }
        };
        (self.required.iter().all(is_satisfied) && !self.forbidden.iter().any(is_satisfied))
            .then_some(remaining_operands)
    }
}

/// Returns the operands that remain after `patterns` have matched the leading ones.
fn match_operands<'o, 'p>(
    patterns: &[OperandPattern],
    mut operands: &'o [Operand<'p>],
) -> Option<&'o [Operand<'p>]> {
    match patterns {
        [] => Some(operands),
        [OperandPattern::End, ..] => operands.iter().all(|operand| operand.may_be_value).then_some(&[]),
        [OperandPattern::Skip, rest @ ..] => (0..operands.len().min(MAX_SKIPPED_OPERANDS))
            .find_map(|index| match_operands(rest, &operands[index..])),
        [OperandPattern::OneOf(alternatives), rest @ ..] => {
            for _ in 0..MAX_SKIPPED_OPERANDS {
                let first = operands.split_off_first()?;
                if matches_alternatives(alternatives, first.text)
                    && let Some(remaining_operands) = match_operands(rest, operands)
                {
                    return Some(remaining_operands);
                }
                // `cargo +nightly publish`
                if !(first.may_be_value || first.text.starts_with('+')) {
                    break;
                }
            }
            None
        }
    }
}

/// Returns true if `word` matches one of `alternatives`, such as `a|b*|*c`, ignoring case.
pub fn matches_alternatives(alternatives: &str, word: &str) -> bool {
    alternatives.split('|').any(|alternative| match alternative.split_once('*') {
        None => alternative.eq_ignore_ascii_case(word),
        Some((prefix, "")) => word.get(..prefix.len()).is_some_and(|head| head.eq_ignore_ascii_case(prefix)),
        Some(_) => alternative
            .to_ascii_lowercase()
            .with_wildcards()
            .matches_glob(&word.to_glob_source().to_ascii_lowercase()),
    })
}
