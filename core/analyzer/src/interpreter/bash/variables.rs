//! Assignments, and the builtins that set variables.

use std::rc::Rc;

use super::ast::{Word, WordPart, get_identifier_length};
use super::state::ShellState;
use super::{ShellDialect, expand, zsh};
use crate::interpreter::analyzer::Analyzer;
use crate::value::{AbstractText, UNKNOWN_TEXT, is_unknown};

/// The variable that lists the running function's `local` names. It is not a valid shell identifier.
pub const LOCALS_VARIABLE: &str = "<locals>";

pub struct Assignment {
    pub name: String,
    values: Vec<String>,
    kind: AssignmentKind,
}

#[derive(PartialEq)]
enum AssignmentKind {
    Set,
    /// `name+=text`
    AppendText,
    /// `name+=(…)` and `name[key]=text`
    AppendElements,
}

/// Splits `name=…`, `name+=…` or `name[key]=…` into the name, the kind, the key's parts and the value's parts.
fn split_assignment<'a>(word: Word<'a>) -> Option<(&'a str, AssignmentKind, Word<'a>, Vec<WordPart<'a>>)> {
    let [WordPart::Unquoted(head), ..] = word else { return None };
    let (name, after) = head.split_at(get_identifier_length(head));
    let (index, value, kind) = match after.as_bytes() {
        _ if name.is_empty() => return None,
        [b'=', ..] => (0, &after[1..], AssignmentKind::Set),
        [b'+', b'=', ..] => (0, &after[2..], AssignmentKind::AppendText),
        [b'[', ..] => word.iter().enumerate().find_map(|(index, part)| match part {
            WordPart::Unquoted(text) => Some((
                index,
                text.split_once("]=").or_else(|| text.split_once("]+="))?.1,
                AssignmentKind::AppendElements,
            )),
            _ => None,
        })?,
        _ => return None,
    };
    let parts = (!value.is_empty())
        .then_some(WordPart::Unquoted(value))
        .into_iter()
        .chain(word[index + 1..].iter().copied());
    Some((name, kind, &word[..index], parts.collect()))
}

pub fn is_assignment(word: Word<'_>) -> bool {
    split_assignment(word).is_some()
}

impl Assignment {
    pub fn from_word<'a>(
        analyzer: &mut Analyzer<'a>,
        word: Word<'a>,
        state: &mut ShellState,
        stdin: Option<&str>,
    ) -> Option<Self> {
        let (name, kind, key, value) = split_assignment(word)?;
        expand::expand_to_string(analyzer, key, state, stdin);
        let (values, kind) = match (value.as_slice(), kind) {
            ([WordPart::Array(words)], kind) => (
                expand::expand_words(analyzer, words, state, stdin),
                if kind == AssignmentKind::Set { kind } else { AssignmentKind::AppendElements },
            ),
            (_, kind) => (vec![expand::expand_to_string(analyzer, &value, state, stdin)], kind),
        };
        let values = match state.dialect {
            ShellDialect::Zsh => zsh::analyze_assignment(analyzer, name, values, state),
            _ => values,
        };
        Some(Self { name: name.to_owned(), values, kind })
    }

    pub fn apply_to_state(mut self, analyzer: &mut Analyzer<'_>, state: &mut ShellState) {
        if self.kind != AssignmentKind::Set {
            let old_values = state
                .variables_mut(analyzer)
                .get_mut(self.name.as_str())
                .map(|variable| std::mem::take(&mut variable.values));
            let mut values = old_values.map_or_else(Vec::new, |old_values| {
                analyzer.charge_step(if Rc::strong_count(&old_values) > 1 {
                    old_values.iter().map(|value| value.len() + 24).sum()
                } else {
                    0
                });
                Rc::unwrap_or_clone(old_values)
            });
            match values.first_mut() {
                Some(first) if self.kind == AssignmentKind::AppendText => {
                    first.push_str(&self.values.concat())
                }
                _ => values.append(&mut self.values),
            }
            self.values = values;
        }
        state.set_variable(analyzer, &self.name, self.values);
    }
}

pub fn export_variable(analyzer: &mut Analyzer<'_>, state: &mut ShellState, name: &str) {
    // An unset variable that is exported here may be assigned later.
    if state.variables.contains_key(name) || analyzer.is_unset(name, &state.variables) {
        state.variables_mut(analyzer).entry(name.into()).or_default().exported = true;
    }
}

pub fn mark_local(analyzer: &mut Analyzer<'_>, state: &mut ShellState, name: &str) {
    Assignment {
        name: LOCALS_VARIABLE.to_owned(),
        values: vec![name.to_owned()],
        kind: AssignmentKind::AppendElements,
    }
    .apply_to_state(analyzer, state);
}

/// Analyzes `export`, `local`, `declare` and similar builtins, whose arguments are assignments.
pub fn analyze_declaration<'a>(
    analyzer: &mut Analyzer<'a>,
    builtin: &str,
    words: &[Word<'a>],
    state: &mut ShellState,
    stdin: Option<&str>,
) {
    let (mut exports, mut is_local) =
        (builtin == "export", state.in_function && !matches!(builtin, "export" | "readonly"));
    for word in words {
        let assignments = match Assignment::from_word(analyzer, word, state, stdin) {
            Some(assignment) => vec![(assignment.name.clone(), Some(assignment))],
            None => super::simple::expand_environment_word(analyzer, word, state, stdin)
                .into_iter()
                .map(|field| match field.split_once('=') {
                    Some((name, value)) => (
                        name.to_owned(),
                        Some(Assignment {
                            name: name.to_owned(),
                            values: vec![value.to_owned()],
                            kind: AssignmentKind::Set,
                        }),
                    ),
                    None => (field, None),
                })
                .collect(),
        };
        for (name, assignment) in assignments {
            // An unknown name, or a name reference, may set any variable.
            if name.contains_matching(is_unknown) || name == "-n" {
                super::unset::mark_environment_unknown(analyzer, state);
            }
            if name.starts_with('-') {
                exports |= name.contains('x');
                is_local &= !name.contains('g');
                continue;
            }
            if is_local {
                mark_local(analyzer, state, &name);
            }
            match assignment {
                Some(assignment) => assignment.apply_to_state(analyzer, state),
                None if is_local => state.set_variable(analyzer, &name, Vec::new()),
                None => {}
            }
            if exports {
                export_variable(analyzer, state, &name);
            }
        }
    }
}

/// `read`, and `mapfile` when `all_lines` is set.
pub fn analyze_read(
    analyzer: &mut Analyzer<'_>,
    args: &[String],
    all_lines: bool,
    state: &mut ShellState,
    stdin: Option<&str>,
) {
    let (mut names, mut as_array, mut args) = (Vec::new(), all_lines, args.iter());
    while let Some(arg) = args.next() {
        match arg.strip_prefix('-') {
            Some(flags)
                if flags.ends_with(['d', 'n', 'N', 'p', 'u']) || (flags.ends_with('t') && !all_lines) =>
            {
                args.next();
            }
            Some(flags) => as_array |= flags.contains(['a', 'A']),
            None => names.push(arg.as_str()),
        }
    }
    let unknown = UNKNOWN_TEXT.to_string();
    let input = stdin.unwrap_or(&unknown);
    let line = input.lines().next().unwrap_or_default();
    let separators = state.get_values("IFS").map_or_else(|| " \t".to_owned(), <[_]>::concat);
    let is_separator = |c| separators.contains(c);
    analyzer.charge_step(if all_lines { input.len() * 32 } else { line.len() * 32 });
    match names.as_slice() {
        _ if analyzer.is_aborted() => {}
        [] => {
            state.set_variable(analyzer, if all_lines { "MAPFILE" } else { "REPLY" }, vec![line.to_owned()])
        }
        [name, ..] if all_lines => {
            state.set_variable(analyzer, name, input.lines().map(str::to_owned).collect())
        }
        [name, ..] if as_array => state.set_variable(
            analyzer,
            name,
            line.split(is_separator).filter(|field| !field.is_empty()).map(str::to_owned).collect(),
        ),
        [_, _, ..] if line.contains_matching(is_unknown) => {
            names.iter().for_each(|name| state.set_variable(analyzer, name, vec![line.to_unknown()]))
        }
        _ => {
            let mut rest = line;
            for (index, name) in names.iter().enumerate() {
                rest = rest.trim_matches(|c: char| c.is_whitespace() && is_separator(c));
                let field;
                (field, rest) =
                    rest.split_once(is_separator).filter(|_| index + 1 < names.len()).unwrap_or((rest, ""));
                state.set_variable(analyzer, name, vec![field.to_owned()]);
            }
        }
    }
}
