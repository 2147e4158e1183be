//! Programs whose output follows from their arguments.

use forestay_base::request::ContentChange;

use super::Invocation;
use crate::interpreter::analyzer::Analyzer;
use crate::interpreter::escapes;
use crate::value::{self, AbstractText, TAINT_DECODED, TAINT_ENVIRONMENT, UNKNOWN_COMPONENT};

pub fn analyze_echo(_: &mut Analyzer<'_>, invocation: &Invocation<'_>) -> String {
    let is_option = |arg: &&String| {
        arg.len() > 1
            && arg.strip_prefix('-').is_some_and(|letters| letters.chars().all(|c| "neE".contains(c)))
    };
    let (options, words) =
        invocation.args.raw.split_at(invocation.args.raw.iter().take_while(is_option).count());
    let has_option = |letter| options.iter().any(|option| option.contains(letter));
    let text = words.join(" ");
    (if has_option('e') { decode_printed_escapes(&text) } else { text })
        + if has_option('n') { "" } else { "\n" }
}

/// Decodes the escapes in `text`. Letters written as numeric escapes indicate obfuscation, and yield `TAINT_DECODED`.
fn decode_printed_escapes(text: &str) -> String {
    let encodes_letter = |escape: &&str| {
        escape.starts_with(|c: char| c == 'x' || c.is_ascii_digit())
            && escapes::decode_escapes(&format!("\\{escape}")).starts_with(|c: char| c.is_ascii_alphabetic())
    };
    if text.split('\\').skip(1).filter(encodes_letter).count() > 1 {
        TAINT_DECODED.to_string()
    } else {
        escapes::decode_escapes(text)
    }
}

pub fn analyze_printf(analyzer: &mut Analyzer<'_>, invocation: &Invocation<'_>) -> String {
    format_printf(
        analyzer,
        invocation.args.raw.strip_prefix(&["--".to_owned()]).unwrap_or(invocation.args.raw),
    )
}

/// Returns the output of `printf`. Widths and number formats are ignored: they cannot turn harmless text into a path or
/// a command.
pub fn format_printf(analyzer: &mut Analyzer<'_>, args: &[String]) -> String {
    let Some((format, mut values)) = args.split_first() else { return String::new() };
    let mut text = String::new();
    while analyzer.charge_step(format.len()) {
        let (mut rest, initial_value_count) = (format.as_str(), values.len());
        while let Some((literal, spec)) = rest.split_once('%') {
            text += &decode_printed_escapes(literal);
            let mut after =
                spec.trim_start_matches(|c: char| c.is_ascii_digit() || "-+ #.".contains(c)).chars();
            match after.next() {
                Some('%') => text.push('%'),
                conversion => {
                    let value = values.split_off_first().map_or("", String::as_str);
                    match conversion {
                        Some('b') => text += &decode_printed_escapes(value),
                        Some('q') => text += &value::quote_words(&[value.to_owned()]),
                        _ => text += value,
                    }
                }
            }
            rest = after.as_str();
        }
        text += &decode_printed_escapes(rest);
        if values.is_empty() || values.len() == initial_value_count {
            break;
        }
    }
    text
}

pub fn analyze_tee(analyzer: &mut Analyzer<'_>, invocation: &Invocation<'_>) -> String {
    let input = invocation.get_stdin();
    let change = if invocation.args.has_option("-a|--a*") {
        ContentChange::Append(&input)
    } else {
        ContentChange::Replace(&input)
    };
    invocation
        .args
        .get_operand_texts()
        .into_iter()
        .for_each(|path| analyzer.record_write(invocation.process.cwd, path, change));
    input
}

/// Analyzes `tr` and `rev`. A cipher or a reversal obfuscates code as base64 does; deleting or squeezing characters
/// does not.
pub fn analyze_translate(analyzer: &mut Analyzer<'_>, invocation: &Invocation<'_>) -> String {
    let sets = invocation.args.get_operand_texts();
    let input = if invocation.name == "rev" {
        invocation.read_operands(analyzer, &sets)
    } else {
        invocation.get_stdin()
    };
    match sets.as_slice() {
        [source_set, target_set]
            if invocation.name == "tr"
                && !(source_set.contains('-')
                    && target_set.contains('-')
                    && !source_set.eq_ignore_ascii_case(target_set)) =>
        {
            let is_separator = |set: &str| matches!(set, r"\n" | r"\0" | " " | "\n");
            if is_separator(source_set) && is_separator(target_set) {
                input
            } else {
                get_filter_output(&input)
            }
        }
        [_] if invocation.name == "tr" => get_filter_output(&input),
        _ => input.get_taint_labels() + TAINT_DECODED.encode_utf8(&mut [0; 4]),
    }
}

/// Returns the output of a filter that rewrites `input`: `UNKNOWN_COMPONENT` if `input` was a plain name, otherwise
/// unknown text.
pub fn get_filter_output(input: &str) -> String {
    if input.contains_matching(value::is_unconstrained)
        || input.contains('/')
        || input.contains_matching(value::is_wildcard)
    {
        input.to_filtered()
    } else {
        UNKNOWN_COMPONENT.to_string()
    }
}

pub fn analyze_printenv(analyzer: &mut Analyzer<'_>, invocation: &Invocation<'_>) -> String {
    let get_value = |name: &str| match invocation.process.variables.get(name) {
        Some(variable) => variable.values.concat(),
        None => analyzer
            .get_inherited_variable(name)
            .unwrap_or_else(|| crate::interpreter::environment::get_unknown_variable_value(name)),
    };
    match invocation.args.get_operand_texts().as_slice() {
        [] => TAINT_ENVIRONMENT.to_string(),
        names => names.iter().map(|name| get_value(name) + "\n").collect(),
    }
}
