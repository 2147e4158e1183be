//! `$name` and `${name…}`.

use super::ast::{Parameter, get_identifier_length};
use super::state::ShellState;
use super::{ShellDialect, expand, unset, zsh};
use crate::interpreter::analyzer::Analyzer;
use crate::value::{AbstractText, UNKNOWN_COMPONENT, UNKNOWN_TEXT, is_unconstrained, is_unknown};

/// Trimming or replacing by pattern tries each substring, so a longer value is treated as unknown.
const MAX_PATTERN_SUBJECT_BYTES: usize = 512;

pub enum Expansion {
    Values(Vec<String>),
    /// The word after the operator, as in `${unset:-word}`.
    Operand,
    /// The same, unless the environment sets the variable.
    AssumedDefault,
}

impl Default for Expansion {
    fn default() -> Self {
        Self::Values(Vec::new())
    }
}

/// Returns the values of `name`, or `None` if the command has not set it and its value is unknown.
pub fn get_variable(analyzer: &Analyzer<'_>, name: &str, state: &ShellState) -> Option<Vec<String>> {
    if let Some(values) = state.get_values(name) {
        return Some(values.to_vec());
    }
    let known_args = state.args.get(1..);
    let value = match name {
        "@" | "*" => return known_args.map(<[_]>::to_vec),
        "#" => known_args.map_or_else(|| UNKNOWN_COMPONENT.to_string(), |args| args.len().to_string()),
        "BASH_SOURCE" => {
            return analyzer
                .get_scope()
                .script
                .map(|(script, _)| vec![script.path.to_owned()])
                .or_else(|| get_variable(analyzer, "0", state));
        }
        "PWD" => state.cwd.as_str().to_owned(),
        "IFS" => " \t\n".to_owned(),
        "SHELL" | "BASH" => "/bin/bash".to_owned(),
        "$" | "!" | "?" | "-" | "RANDOM" | "SRANDOM" | "BASHPID" | "PPID" | "UID" | "EUID" | "SECONDS"
        | "LINENO" | "HOSTNAME" | "EPOCHSECONDS" => UNKNOWN_COMPONENT.to_string(),
        _ => match name.parse::<usize>() {
            Ok(argument_index) => {
                return known_args.map(|_| state.args.get(argument_index).cloned().into_iter().collect());
            }
            // An empty variable is set as far as `set -u` is concerned.
            Err(_) if analyzer.is_unset(name, &state.variables) => {
                return Some(
                    analyzer
                        .get_context()
                        .runtime_context
                        .env
                        .get(name)
                        .map(|_| String::new())
                        .into_iter()
                        .collect(),
                );
            }
            Err(_) => analyzer.get_inherited_variable(name)?,
        },
    };
    Some(vec![value])
}

pub fn expand_parameter<'a>(
    analyzer: &mut Analyzer<'a>,
    parameter: &Parameter<'a>,
    state: &mut ShellState,
    stdin: Option<&str>,
) -> Expansion {
    let index = parameter.index.map(|index| expand::expand_to_string(analyzer, index, state, stdin));
    let is_list = parameter.is_zsh || matches!(index.as_deref().unwrap_or(parameter.name), "@" | "*");
    let estimate_cost = |values: &[String]| values.iter().map(|value| value.len() / 8 + 32).sum();
    analyzer.charge_bytes(estimate_cost(
        state.get_values(parameter.name).unwrap_or(if matches!(parameter.name, "@" | "*") {
            &state.args
        } else {
            &[]
        }),
    ));
    let known_values = match parameter {
        Parameter { is_zsh: true, .. } => {
            zsh::find_values(analyzer, parameter, index.as_deref(), state, stdin)
        }
        // bash refuses to expand `${(f)x}`, and the text is analyzed as zsh too.
        Parameter { name: "", .. } if state.dialect == ShellDialect::BashOrZsh => {
            expand::expand_to_string(analyzer, parameter.operand, state, stdin);
            expand::expand_to_string(analyzer, parameter.replacement, state, stdin);
            return Expansion::Values(vec![UNKNOWN_COMPONENT.to_string()]);
        }
        // In zsh `$array` is every element, which includes the one that it is in bash.
        Parameter { prefix: "", operator: "", index: None, name, .. }
            if state.dialect == ShellDialect::BashOrZsh
                && !analyzer.get_scope().in_existing_script
                && let Some(elements @ [_, _, ..]) = state.get_values(name) =>
        {
            Some(elements.to_vec())
        }
        _ => lookup_values(analyzer, parameter, index.as_deref(), state),
    };
    let is_inherited = known_values.is_none();
    let mut values = known_values
        .unwrap_or_else(|| vec![crate::interpreter::environment::get_unknown_variable_value(parameter.name)]);
    if unset::check_expansion(analyzer, parameter, &values, state) {
        values = vec![UNKNOWN_TEXT.to_string()];
    }
    let is_missing =
        values.is_empty() || (parameter.operator.starts_with(':') && values.iter().all(String::is_empty));
    if values.is_empty() && !is_list {
        values.push(String::new());
    }
    if index.as_deref().unwrap_or(parameter.name) == "*" {
        let separator =
            state.get_values("IFS").and_then(<[_]>::first).map_or(Some(' '), |ifs| ifs.chars().next());
        values = vec![values.join(&separator.map(String::from).unwrap_or_default())];
    }
    match (parameter.prefix, parameter.operator) {
        // In zsh, a single value is either a string or an array's only element.
        ("#", _)
            if values.iter().any(|value| !value.is_literal()) || (parameter.is_zsh && values.len() == 1) =>
        {
            return Expansion::Values(vec![UNKNOWN_COMPONENT.to_string()]);
        }
        ("#", _) if is_list => return Expansion::Values(vec![values.len().to_string()]),
        ("#", _) => return Expansion::Values(vec![values[0].chars().count().to_string()]),
        (_, "") => return Expansion::Values(values),
        (_, ":+" | "+") if !is_missing => return Expansion::Operand,
        (_, ":-" | "-") if is_missing => return Expansion::Operand,
        // The environment rarely sets a variable for which a command supplies a default.
        (_, ":-" | "-")
            if is_inherited && !parameter.operand.is_empty() && values[0] == UNKNOWN_TEXT.to_string() =>
        {
            return Expansion::AssumedDefault;
        }
        _ => {}
    }
    let had_expansion_error = state.has_expansion_error;
    let operand = match parameter.operator {
        operator if operator.starts_with(['#', '%', '/']) => {
            expand::expand_to_pattern(analyzer, parameter.operand, state, stdin)
        }
        _ => expand::expand_to_string(analyzer, parameter.operand, state, stdin),
    };
    let replacement = expand::expand_to_string(analyzer, parameter.replacement, state, stdin);
    // The shell does not evaluate the operand of `${set:-$1}`.
    state.has_expansion_error = had_expansion_error;
    Expansion::Values(match parameter.operator {
        ":+" | "+" => vec![String::new()],
        ":=" | "=" | "::=" if is_missing || is_inherited || parameter.operator == "::=" => {
            state.set_variable(analyzer, parameter.name, vec![operand.clone()]);
            vec![operand]
        }
        ":-" | "-" | ":=" | "=" | ":?" | "?" => values,
        ":/" => values.into_iter().chain([replacement]).collect(),
        // `:#`, `:|` and `:*` keep some of the elements, and `:^` adds those of another array.
        ":" if parameter.is_zsh && operand.starts_with(['#', '|', '*', '^']) => {
            let other =
                operand.strip_prefix('^').and_then(|name| state.get_values(name.trim_start_matches('^')));
            values.extend_from_slice(other.unwrap_or_default());
            // The extra element keeps a test of the result from ruling out a branch.
            values
                .extend(values.iter().all(|value| value.is_literal()).then(|| UNKNOWN_COMPONENT.to_string()));
            values
        }
        ":" if parameter.is_zsh && operand.starts_with(char::is_alphabetic) => {
            zsh::apply_modifiers(analyzer, &values, &operand, state)
        }
        // In bash the offset of `${x:h}` is a variable, which counts as 0 if it is unset.
        ":" if get_identifier_length(&operand) == operand.len()
            && state.get_values(&operand).is_none()
            && !is_list =>
        {
            values
        }
        ":" if is_list
            && !(parameter.is_zsh && values.len() == 1 && index.is_none() && parameter.name != "@") =>
        {
            let is_arguments = matches!(parameter.name, "@" | "*") && parameter.index.is_none();
            values.splice(0..0, state.args.first().filter(|_| is_arguments).cloned());
            parse_slice_range(&operand, values.len())
                .and_then(|range| values.get(range))
                .map_or_else(|| vec![UNKNOWN_TEXT.to_string()], <[_]>::to_vec)
        }
        // A zsh pattern with a group is not evaluated.
        operator if parameter.is_zsh && operand.contains('(') => {
            values.iter().map(|value| approximate_result(value, operator)).collect()
        }
        operator => values
            .iter()
            .map(|value| {
                apply_operator(analyzer, value, operator, &operand, &replacement)
                    .unwrap_or_else(|| approximate_result(value, operator))
            })
            .collect(),
    })
}

fn lookup_values(
    analyzer: &Analyzer<'_>,
    parameter: &Parameter<'_>,
    index: Option<&str>,
    state: &ShellState,
) -> Option<Vec<String>> {
    let mut values = get_variable(analyzer, parameter.name, state)?;
    if parameter.prefix == "!" {
        return if index.is_some() {
            Some(vec![UNKNOWN_COMPONENT.to_string()])
        } else {
            get_variable(analyzer, values.first()?, state)
        };
    }
    let element_index = match index.unwrap_or(parameter.name) {
        "@" | "*" => return Some(values),
        _ if index.is_none() => 0,
        index => match index.trim().parse::<isize>() {
            Ok(element_index) => {
                usize::try_from(element_index).unwrap_or(values.len().saturating_add_signed(element_index))
            }
            Err(_) if values.len() == 1 => 0,
            Err(_) => return Some(vec![values.concat().to_unknown()]),
        },
    };
    // A list that contains a wildcard or unknown text may have elements past its apparent end.
    let may_have_more_elements = values.iter().any(|value| !value.is_literal());
    Some(if element_index < values.len() {
        vec![values.swap_remove(element_index)]
    } else {
        values.pop().filter(|_| may_have_more_elements).into_iter().collect()
    })
}

/// Returns the unknown result of `operator` on `value`. A substring loses its taint, because a few characters of a
/// credential reveal nothing.
fn approximate_result(value: &str, operator: &str) -> String {
    if operator == ":" || !value.contains_matching(is_unconstrained) && !value.contains('/') {
        UNKNOWN_COMPONENT.to_string()
    } else {
        value.to_unknown()
    }
}

/// Parses `offset` or `offset:length` as a range within `count` items.
fn parse_slice_range(spec: &str, count: usize) -> Option<std::ops::Range<usize>> {
    let parse_number = |text: &str| {
        if text.is_empty() { Some(0) } else { text.trim().trim_matches(['(', ')']).parse::<isize>().ok() }
    };
    let (offset, length) =
        spec.split_once(':').map_or((spec, None), |(offset, length)| (offset, Some(length)));
    let start = match parse_number(offset)? {
        offset if offset < 0 => count.checked_add_signed(offset).unwrap_or(count),
        offset => offset.unsigned_abs().min(count),
    };
    let end = match length.map(parse_number) {
        None => count,
        Some(length) if length? < 0 => count.saturating_add_signed(length?),
        Some(length) => start.saturating_add_signed(length?).min(count),
    };
    Some(start..end.max(start))
}

fn apply_operator(
    analyzer: &mut Analyzer<'_>,
    value: &str,
    operator: &str,
    operand: &str,
    replacement: &str,
) -> Option<String> {
    let change_case = |convert: fn(&str) -> String, applies_to_all: bool| {
        let (head, tail) =
            value.split_at(if applies_to_all { value.len() } else { value.ceil_char_boundary(1) });
        Some(convert(head) + tail)
    };
    match operator {
        "^" | "^^" => return change_case(str::to_uppercase, operator == "^^"),
        "," | ",," => return change_case(str::to_lowercase, operator == ",,"),
        ":" if operand.starts_with(char::is_alphabetic) => return Some(value.to_unknown()),
        ":" if value.is_literal() => {
            let chars: Vec<_> = value.chars().collect();
            return Some(chars[parse_slice_range(operand, chars.len())?].iter().collect());
        }
        _ if !operator.starts_with(['#', '%', '/'])
            || operand.contains_matching(is_unknown)
            || value.len() > MAX_PATTERN_SUBJECT_BYTES =>
        {
            return None;
        }
        _ => {}
    }
    let mut boundaries: Vec<_> =
        value.char_indices().map(|(offset, _)| offset).chain([value.len()]).collect();
    let mut matches_operand =
        |text: &str| analyzer.charge_bytes(text.len() + operand.len()) && operand.matches_glob(text);
    if matches!(operator, "##" | "%" | "/#") {
        boundaries.reverse();
    }
    Some(match operator {
        "#" | "##" | "/#" => boundaries
            .iter()
            .find(|&&boundary| matches_operand(&value[..boundary]))
            .map_or(value.to_owned(), |&boundary| replacement.to_owned() + &value[boundary..]),
        "%" | "%%" | "/%" => boundaries
            .iter()
            .find(|&&boundary| matches_operand(&value[boundary..]))
            .map_or(value.to_owned(), |&boundary| value[..boundary].to_owned() + replacement),
        _ if operand.is_empty() => value.to_owned(),
        _ if value.len().saturating_mul(replacement.len()) > crate::limits::MAX_TEXT_BYTES => {
            return None;
        }
        "/" if operand.is_literal() => value.replacen(operand, replacement, 1),
        _ if operand.is_literal() => value.replace(operand, replacement),
        _ => {
            let (mut result, mut consumed_length) = (String::new(), 0);
            for &start in &boundaries {
                let may_match = start >= consumed_length && (operator == "//" || consumed_length == 0);
                if let Some(&end) = boundaries
                    .iter()
                    .rev()
                    .take_while(|&&end| may_match && end > start)
                    .find(|&&end| matches_operand(&value[start..end]))
                {
                    result.extend([&value[consumed_length..start], replacement]);
                    consumed_length = end;
                }
            }
            result + &value[consumed_length..]
        }
    })
}
