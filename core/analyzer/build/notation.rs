//! Parses the notation for patterns and selectors, which `docs/extending.md` describes.

use forestay_codegen::Result;

/// Returns the code of a `Pattern`. With `has_slash_options`, `/s` is an option.
pub fn compile_pattern(pattern: &str, has_slash_options: bool) -> Result<String> {
    let is_option = |token: &str| token.starts_with('-') || (has_slash_options && token.starts_with('/'));
    let (mut operands, mut required, mut forbidden) = (Vec::new(), Vec::new(), Vec::new());
    for token in pattern.split_whitespace() {
        let (condition, is_negated) =
            token.strip_prefix('!').map_or((token, false), |condition| (condition, true));
        if condition.split(['|', '=']).next().is_none_or(str::is_empty) {
            return Err(format!("the pattern {pattern:?} has an empty token").into());
        }
        if !is_negated && !is_option(token) && required.is_empty() && forbidden.is_empty() {
            operands.push(match token {
                "..." => "OperandPattern::Skip".to_owned(),
                "$" => "OperandPattern::End".to_owned(),
                _ => format!("OperandPattern::OneOf({token:?})"),
            });
            continue;
        }
        let code = match condition.split_once('=') {
            _ if matches!(condition, "..." | "$") => {
                return Err(
                    format!("in the pattern {pattern:?}, `{condition}` must precede the options").into()
                );
            }
            Some((spellings, alternatives)) => {
                format!("Condition::OptionValue({spellings:?}, {alternatives:?})")
            }
            None if is_option(condition) => format!("Condition::Option({condition:?})"),
            None => format!("Condition::Operand({condition:?})"),
        };
        if is_negated { &mut forbidden } else { &mut required }.push(code);
    }
    let [operands, required, forbidden] = [operands, required, forbidden].map(|items| items.join(", "));
    Ok(format!("Pattern {{ operands: &[{operands}], required: &[{required}], forbidden: &[{forbidden}] }}"))
}

/// Returns the code of a slice of `Selector`.
pub fn compile_selectors(selectors: &str) -> Result<String> {
    let variants =
        selectors.split_whitespace().map(|token| Ok(format!("Selector::{}", compile_selector(token)?)));
    Ok(format!("&[{}]", variants.collect::<Result<Vec<_>>>()?.join(", ")))
}

fn compile_selector(token: &str) -> Result<String> {
    let parse_index = |position: &str| {
        let index = position.parse::<usize>().ok().and_then(|position| position.checked_sub(1));
        index.ok_or_else(|| format!("invalid selector {token:?}"))
    };
    Ok(match token {
        "*" => "All".to_owned(),
        "last" => "Last".to_owned(),
        "..last" => "AllButLast".to_owned(),
        "--" => "AfterDashes".to_owned(),
        "stdin" => "Stdin".to_owned(),
        _ if token.starts_with(['-', '/']) => format!("OptionValue({token:?})"),
        _ if token.contains('*') => format!("Matching({token:?})"),
        _ if let Some(position) = token.strip_suffix("..") => format!("From({})", parse_index(position)?),
        _ => format!("At({})", parse_index(token)?),
    })
}
