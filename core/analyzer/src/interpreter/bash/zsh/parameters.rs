//! zsh's arrays, subscripts and parameter flags.

use super::apply_modifiers;
use crate::interpreter::analyzer::{Analyzer, ScopeChange};
use crate::interpreter::bash::ast::{CommandKind, Parameter, WordPart, split_flag};
use crate::interpreter::bash::parse::{self, Grammar};
use crate::interpreter::bash::state::ShellState;
use crate::interpreter::bash::{ShellDialect, analyze_text, expand, flow, parameters};
use crate::value::{AbstractText, UNKNOWN_COMPONENT, is_unknown};

/// Whether the elements of `parameter` become one word inside double quotes.
pub fn joins_in_quotes(parameter: &Parameter<'_>) -> bool {
    let has_at_index = matches!(parameter.index, Some([WordPart::Unquoted("@") | WordPart::Quoted("@")]));
    parameter.is_zsh && parameter.name != "@" && !has_at_index
}

/// Returns the elements that `parameter` and its expanded `index` select, or `None` for an unknown variable.
pub fn find_values<'a>(
    analyzer: &mut Analyzer<'a>,
    parameter: &Parameter<'a>,
    index: Option<&str>,
    state: &mut ShellState,
    stdin: Option<&str>,
) -> Option<Vec<String>> {
    let name = if parameter.name == "argv" { "@" } else { parameter.name };
    let mut values = match name {
        "" => expand::expand_elements(analyzer, parameter.nested, state, stdin),
        "0" if let Some((script, _)) = analyzer.get_scope().script => vec![script.path.to_owned()],
        _ => parameters::get_variable(analyzer, name, state)?,
    };
    if parameter.prefix == "!" {
        values = parameters::get_variable(analyzer, values.first()?, state)?;
    }
    let Some(index) = index.filter(|index| !matches!(*index, "@" | "*")) else { return Some(values) };
    let count = values.len();
    let parse_bound = |text: &str| match text.trim().parse::<isize>().ok()? {
        number @ 0.. => Some(number.unsigned_abs()),
        number => Some((count + 1).saturating_add_signed(number)),
    };
    let (first, last) = index.split_once(',').or(index.split_once("..")).unwrap_or((index, index));
    // The subscript of a string selects characters, and a single value may be a string.
    let is_array = count != 1 || matches!(name, "" | "@" | "*") || state.get_values(name).is_some();
    // A wildcard or unknown text may represent any number of elements.
    let may_have_more_elements = values.iter().any(|value| !value.is_literal());
    Some(match parse_bound(first).zip(parse_bound(last)) {
        Some((first, last))
            if count != 1 || name == "@" || may_have_more_elements || (is_array && first == 1) =>
        {
            let selected =
                values.get(first.max(1) - 1..last.min(count)).filter(|selected| !selected.is_empty());
            selected
                .or(values.last_chunk::<1>().map(|last| &last[..]).filter(|_| may_have_more_elements))
                .unwrap_or_default()
                .to_vec()
        }
        _ => vec![values.concat().to_unknown()],
    })
}

/// Expands a parameter that has flags. Returns its values, and whether they are split even inside double quotes.
pub fn expand_flags<'a>(
    analyzer: &mut Analyzer<'a>,
    parameter: &Parameter<'a>,
    is_quoted: bool,
    state: &mut ShellState,
    stdin: Option<&str>,
) -> (Vec<String>, bool) {
    let flags = expand::expand_to_string(analyzer, parameter.flags, state, stdin);
    let (mut letters, mut joiner, mut separator, mut rest) = (String::new(), None, None, flags.as_str());
    while let Some((letter, argument, remainder)) = split_flag(rest) {
        match letter {
            'j' => joiner = Some(argument),
            'F' => joiner = Some("\n"),
            's' => separator = Some(argument),
            'f' => separator = Some("\n"),
            '0' => separator = Some("\0"),
            _ => {}
        }
        letters.push(letter);
        rest = remainder;
    }
    let prefix = if letters.contains('P') { "!" } else { parameter.prefix };
    let plain = analyzer.get_arena().alloc(Parameter { flags: &[], prefix, ..*parameter });
    let mut values = expand::expand_elements(analyzer, &[WordPart::Parameter(plain)], state, stdin);
    let is_joined = is_quoted && !letters.contains('@') && joins_in_quotes(parameter);
    if let Some(joiner) =
        joiner.or(is_joined.then_some(" ")).filter(|joiner| analyzer.charge_step(joiner.len() * values.len()))
    {
        values = vec![values.join(joiner)];
    }
    if let Some(separator) = separator {
        let pieces = values.iter().flat_map(|value| value.split(separator)).filter(|piece| !piece.is_empty());
        values = pieces.take_while(|_| analyzer.charge_step(0)).map(str::to_owned).collect();
    }
    for letter in letters.chars() {
        if !analyzer.charge_step(values.iter().map(String::len).sum()) {
            break;
        }
        values = match letter {
            'L' => apply_modifiers(analyzer, &values, "l", state),
            'U' => apply_modifiers(analyzer, &values, "u", state),
            'Q' => apply_modifiers(analyzer, &values, "Q", state),
            '+' | 't' => vec![UNKNOWN_COMPONENT.to_string()],
            'e' | '~' | '%' | '#' | 'l' | 'r' | 'g' | 'C' | 'D' => {
                values.iter().flat_map(|value| reevaluate_value(analyzer, letter, value, state)).collect()
            }
            _ => continue,
        };
    }
    (values, letters.contains(['=', 'z', 'Z']))
}

/// Expands `pattern` as if it had been typed as an argument.
fn expand_as_glob(analyzer: &mut Analyzer<'_>, pattern: &str, state: &ShellState) -> Vec<String> {
    analyzer.with_code(&format!(": {}", pattern.to_glob_source()), |analyzer, code| {
        let list = parse::parse_script(code, Grammar::Zsh, true, analyzer.get_arena()).list;
        match list
            .first()
            .and_then(|chain| chain.pipelines.first()?.commands.first())
            .map(|command| command.kind)
        {
            Some(CommandKind::Simple([_, words @ ..])) => {
                expand::expand_words(analyzer, words, &mut state.clone(), None)
            }
            _ => vec![pattern.to_unknown()],
        }
    })
}

/// Applies a flag that computes new text from `value`.
fn reevaluate_value(analyzer: &mut Analyzer<'_>, flag: char, value: &str, state: &ShellState) -> Vec<String> {
    let code = match flag {
        // The script's own path, as in `${(%):-%x}`.
        '%' if let ("%x" | "%N", Some((script, _))) = (value, analyzer.get_scope().script) => {
            return vec![script.path.to_owned()];
        }
        'e' if value.is_fully_unknown() => value.to_owned(),
        // With PROMPT_SUBST, prompt expansion runs substitutions too.
        'e' | '%' if flag == 'e' || value.contains(['$', '`']) => format!("<<\u{1}\n{value}\n\u{1}"),
        '~' if value.starts_with('~') || value.contains('(') => {
            return expand_as_glob(analyzer, value, state);
        }
        '~' => return vec![value.with_wildcards().into_owned()],
        _ => return vec![value.to_unknown()],
    };
    let outputs = analyzer.with_nested_scope(|analyzer| {
        analyzer.change_scope(ScopeChange::OutputCaptured(true));
        analyzer.with_code(&code, |analyzer, code| {
            let states = analyze_text(
                analyzer,
                code,
                ShellState { dialect: ShellDialect::Zsh, ..state.clone_for_subshell() },
                None,
            );
            flow::finish_shell(analyzer, states)
        })
    });
    match outputs.concat() {
        output if value.contains_matching(is_unknown) && output.is_empty() => vec![value.to_unknown()],
        output => output.lines().map(str::to_owned).collect(),
    }
}
