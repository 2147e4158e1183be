//! Compiles `data/inline.toml`.

use std::collections::BTreeMap;
use std::fmt::Write;

use forestay_codegen::{Result, format_slice, load_table, to_variant_name};

/// Per language: each call's last name, the rest of its pattern, and what it does, sorted for a binary search.
pub fn compile_library_calls() -> Result<String> {
    let mut code = String::new();
    for (language, operations) in
        load_table::<BTreeMap<String, BTreeMap<String, String>>>("data/inline.toml")?
    {
        let patterns = operations.iter().flat_map(|(operation, patterns)| {
            patterns.split_whitespace().map(move |pattern| (pattern, operation))
        });
        let mut calls: Vec<_> = patterns
            .map(|(pattern, operation)| {
                (pattern.rsplit(['.', '=']).next().unwrap_or(pattern), pattern, operation)
            })
            .collect();
        // The longest pattern for a name is the most exact.
        calls.sort_by_key(|(name, pattern, _)| (*name, usize::MAX - pattern.len()));
        let calls = format_slice(calls, |(name, pattern, operation)| {
            format!("({name:?}, {pattern:?}, ApiOperation::{})", to_variant_name(operation))
        });
        writeln!(code, "pub static {}: ApiTable = {calls};", language.to_uppercase())?;
    }
    Ok(code)
}
