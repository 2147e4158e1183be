//! `test`, `[[ … ]]` and arithmetic.

use forestay_base::path::AbsPath;

use super::ast::{Word, get_identifier_length};
use super::expand;
use super::state::{CommandStatus, ShellState};
use crate::interpreter::analyzer::{Analyzer, ExecutionTarget};
use crate::value::{AbstractText, UNKNOWN_COMPONENT, is_unknown};

/// Evaluates `test`. Inside a script, a test on known values selects one branch, so `./run.sh test` does not get the
/// effects of `./run.sh clean`. In the agent's own command, every branch is analyzed.
pub fn evaluate_test(analyzer: &mut Analyzer<'_>, words: &[String], cwd: &AbsPath) -> CommandStatus {
    if analyzer.simulates_unset_variables() {
        let names = words.windows(2).filter(|pair| pair[0] == "-v").map(|pair| pair[1].clone());
        analyzer.unset_variables.expanded_names.extend(names);
    }
    let analyzer = &*analyzer;
    let words: Vec<_> = words.iter().map(String::as_str).collect();
    let evaluate_or = |results: Vec<Option<bool>>| {
        if results.contains(&Some(true)) {
            Some(true)
        } else {
            results.iter().all(Option::is_some).then_some(false)
        }
    };
    let evaluate_and = |words: &[&str]| {
        evaluate_or(
            words
                .split(|word| matches!(*word, "&&" | "-a"))
                .map(|words| evaluate_primary(analyzer, words, cwd).map(|is_true| !is_true))
                .collect(),
        )
        .map(|is_false| !is_false)
    };
    let tests_secret_file = matches!(words[..], ["-e" | "-f", path] | ["!", "-e" | "-f", path] if analyzer.is_existing_secret_file(cwd, path));
    let is_evaluable =
        (analyzer.get_scope().in_existing_script || tests_secret_file) && !words.contains(&"(");
    match is_evaluable
        .then(|| evaluate_or(words.split(|word| matches!(*word, "||" | "-o")).map(evaluate_and).collect()))
        .flatten()
    {
        Some(true) => CommandStatus::Succeeded,
        Some(false) => CommandStatus::Failed,
        None => CommandStatus::Unknown,
    }
}

/// Evaluates `(( a < b ))` or `(( a ))` on literal numbers, as in `(( $# < 1 ))`.
pub fn evaluate_comparison(analyzer: &mut Analyzer<'_>, expression: &str, cwd: &AbsPath) -> CommandStatus {
    let left = expression
        .trim_end_matches(|c: char| c.is_ascii_digit() || c == ' ')
        .trim_end_matches(['<', '>', '=', '!']);
    let right = expression[left.len()..].trim_start_matches(['<', '>', '=', '!']);
    let operator = match &expression[left.len()..expression.len() - right.len()] {
        "" if left.is_empty() => {
            return evaluate_test(analyzer, &[right, "-ne", "0"].map(str::to_owned), cwd);
        }
        "==" => "-eq",
        "!=" => "-ne",
        "<" => "-lt",
        "<=" => "-le",
        ">" => "-gt",
        ">=" => "-ge",
        _ => return CommandStatus::Unknown,
    };
    evaluate_test(analyzer, &[left, operator, right].map(str::to_owned), cwd)
}

fn evaluate_primary(analyzer: &Analyzer<'_>, words: &[&str], cwd: &AbsPath) -> Option<bool> {
    let is_non_empty = |text: &str| if text.is_fully_unknown() { None } else { Some(!text.is_empty()) };
    match *words {
        ["!", ref rest @ ..] if rest.first() != Some(&"!") => {
            evaluate_primary(analyzer, rest, cwd).map(|is_true| !is_true)
        }
        [text] | ["-n", text] => is_non_empty(text),
        ["-z", text] => is_non_empty(text).map(|non_empty| !non_empty),
        ["-e" | "-f" | "-d" | "-r" | "-w" | "-x" | "-s", ""] => Some(false),
        // A missing file proves nothing: an earlier step may create it.
        ["-e" | "-f" | "-d" | "-x", path]
            if analyzer.get_scope().execution_target == ExecutionTarget::Local =>
        {
            let is_directory = analyzer.get_context().get_file_type(&analyzer.resolve_path(cwd, path))?
                == forestay_base::world::FileType::Directory;
            (words[0] == "-e" || is_directory == (words[0] == "-d"))
                .then_some(true)
                .filter(|_| words[0] != "-x")
        }
        [left, operator, right] if left.is_literal() && !right.contains_matching(is_unknown) => {
            let order = || Some(left.trim().parse::<i64>().ok()?.cmp(&right.trim().parse().ok()?));
            match operator {
                "=" | "==" => Some(right.matches_glob(left)),
                "!=" => Some(!right.matches_glob(left)),
                "-eq" => order().map(|order| order.is_eq()),
                "-ne" => order().map(|order| order.is_ne()),
                "-lt" => order().map(|order| order.is_lt()),
                "-le" => order().map(|order| order.is_le()),
                "-gt" => order().map(|order| order.is_gt()),
                "-ge" => order().map(|order| order.is_ge()),
                _ => None,
            }
        }
        _ => None,
    }
}

/// Analyzes the substitutions in `expression`, and returns its text. Each variable that it may assign becomes an
/// unknown number.
pub fn analyze_arithmetic<'a>(
    analyzer: &mut Analyzer<'a>,
    expression: Word<'a>,
    state: &mut ShellState,
    stdin: Option<&str>,
) -> String {
    let text = expand::expand_to_string(analyzer, expression, state, stdin);
    invalidate_assigned_variables(analyzer, &text, state);
    text
}

pub fn invalidate_assigned_variables(analyzer: &mut Analyzer<'_>, expression: &str, state: &mut ShellState) {
    if !(expression.contains('=') || expression.contains("++") || expression.contains("--")) {
        return;
    }
    for name in expression
        .split(|c: char| !c.is_ascii_alphanumeric() && c != '_')
        .filter(|name| get_identifier_length(name) > 0)
    {
        // A variable that contains a path is not a counter, whatever operator is next to it.
        let is_numeric = state
            .get_values(name)
            .is_none_or(|values| values.iter().all(|value| value.is_empty() || value.parse::<i64>().is_ok()));
        if is_numeric && analyzer.charge_step(0) {
            state.set_variable(analyzer, name, vec![UNKNOWN_COMPONENT.to_string()]);
        }
    }
}
