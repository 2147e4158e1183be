//! The argument selectors of the tool tables. `build.rs` parses them.

use super::pattern::matches_alternatives;
use super::{Operand, ParsedArgs};

pub type Selectors = &'static [Selector];

#[derive(Clone, Copy, PartialEq)]
pub enum Selector {
    /// `2`: the operand with this zero-based index.
    At(usize),
    /// `2..`: the operands from this zero-based index on.
    From(usize),
    /// `*`
    All,
    /// `last`
    Last,
    /// `..last`
    AllButLast,
    /// `-o|--output`: the values of this option.
    OptionValue(&'static str),
    /// `*.js`: the operands that match.
    Matching(&'static str),
    /// `--`: a wrapped command starts after the double dash.
    AfterDashes,
    /// `stdin`: selects `-`, if no earlier selector selected anything.
    Stdin,
}

/// `operands` are those that the pattern left.
pub fn select_arguments<'p>(
    selectors: Selectors,
    args: &ParsedArgs<'p>,
    operands: &[Operand<'p>],
) -> Vec<&'p str> {
    let mut selected = Vec::new();
    for &selector in selectors {
        match selector {
            Selector::Stdin => selected.extend(selected.is_empty().then_some("-")),
            _ => selected.extend(selector.select_arguments(args, operands)),
        }
    }
    selected
}

/// Returns a wrapped command with its arguments. It starts at the first of `selectors` that applies.
pub fn select_command<'p>(
    selectors: Selectors,
    args: &ParsedArgs<'p>,
    operands: &[Operand<'_>],
) -> &'p [String] {
    let start_index = selectors.iter().find_map(|selector| match *selector {
        Selector::AfterDashes => args.double_dash_end,
        Selector::At(index) | Selector::From(index) => operands.get(index).map(|operand| operand.index),
        _ => None,
    });
    start_index.map_or(&[], |index| &args.raw[index..])
}

impl Selector {
    pub fn select_arguments<'p>(self, args: &ParsedArgs<'p>, operands: &[Operand<'p>]) -> Vec<&'p str> {
        let texts = operands.iter().map(|operand| operand.text);
        match self {
            Self::At(index) => texts.skip(index).take(1).collect(),
            Self::From(index) => texts.skip(index).collect(),
            Self::All => texts.collect(),
            Self::Last => texts.rev().take(1).collect(),
            Self::AllButLast => texts.take(operands.len().saturating_sub(1)).collect(),
            Self::OptionValue(spellings) => args.get_values(spellings).collect(),
            Self::Matching(alternatives) => {
                texts.filter(|text| matches_alternatives(alternatives, text)).collect()
            }
            Self::AfterDashes | Self::Stdin => Vec::new(),
        }
    }
}
