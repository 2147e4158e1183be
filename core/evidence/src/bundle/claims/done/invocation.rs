//! Normalizes a command line, so that equivalent spellings compare equal.

use std::collections::BTreeSet;

use super::paths::{get_file_name, normalize_path};
use super::records::Argv;

#[derive(PartialEq)]
pub(crate) struct NormalizedCommand<'a> {
    /// For `python -m MODULE`, the module.
    program: &'a str,
    pub arguments: NormalizedArguments<'a>,
}

#[derive(PartialEq)]
pub(crate) enum NormalizedArguments<'a> {
    InOrder(Vec<&'a str>),
    /// Only the arguments that select tests or affect how they run.
    Pytest {
        targets: BTreeSet<String>,
        options: Vec<(&'a str, &'a str)>,
    },
}

/// What follows `python` or `pypy` in a program's name.
fn strip_python_prefix(path: &str) -> Option<&str> {
    get_file_name(path).strip_prefix("python").or_else(|| get_file_name(path).strip_prefix("pypy"))
}

fn is_option(word: &str) -> bool {
    word.starts_with('-') && word != "-"
}

impl<'a> NormalizedCommand<'a> {
    /// `exe` is the executable that actually ran, if known.
    pub fn from_argv(Argv(words): &Argv<'a>, exe: Option<&str>) -> Self {
        let is_version = |rest: &str| {
            rest.strip_suffix('\n').unwrap_or(rest).chars().all(|c| matches!(c, '0'..='9' | '.'))
        };
        let is_python = exe.into_iter().chain([words[0]]).filter_map(strip_python_prefix).any(is_version);
        let module = is_python.then(|| parse_module_option(&words[1..])).flatten();
        match module.unwrap_or((get_file_name(words[0]), &words[1..])) {
            ("pytest" | "py.test", rest) => {
                Self { program: "pytest", arguments: normalize_pytest_arguments(rest) }
            }
            (program, rest) => {
                let strip_dot_slash =
                    |word: &&'a str| word.strip_prefix("./").filter(|rest| !rest.is_empty()).unwrap_or(word);
                Self {
                    program,
                    arguments: NormalizedArguments::InOrder(rest.iter().map(strip_dot_slash).collect()),
                }
            }
        }
    }
}

/// The module after a plain `-m`, and its arguments.
fn parse_module_option<'w, 'a>(mut words: &'w [&'a str]) -> Option<(&'a str, &'w [&'a str])> {
    loop {
        words = match words {
            ["-m", module, rest @ ..] => return Some((module, rest)),
            [joined, rest @ ..] if joined.len() > 2 && joined.starts_with("-m") => {
                return Some((&joined[2..], rest));
            }
            ["-W" | "-X" | "--check-hash-based-pycs", _, rest @ ..] => rest,
            [option, rest @ ..] if is_option(option) => rest,
            _ => return None,
        };
    }
}

/// An unknown option is kept, so that two different runs never compare equal.
fn normalize_pytest_arguments<'a>(words: &[&'a str]) -> NormalizedArguments<'a> {
    let target = |word: &str| normalize_path(word.strip_prefix("./").unwrap_or(word));
    let is_reporting_option =
        |option: &str| matches!(option, "--tb" | "--color" | "--durations" | "--maxfail" | "--capture");
    let (mut targets, mut options) = (BTreeSet::new(), Vec::new());
    let mut words = words.iter().copied();
    while let Some(word) = words.next() {
        match word {
            "--" => targets.extend(words.by_ref().map(target)),
            _ if !is_option(word) => _ = targets.insert(target(word)),
            "-q" | "--quiet" | "-v" | "--verbose" | "-s" | "-x" | "--exitfirst" | "-l" | "--showlocals" => {}
            "--no-header"
            | "--no-summary"
            | "--strict-markers"
            | "--disable-warnings"
            | "--disable-pytest-warnings" => {}
            _ if matches!(word.as_bytes(), [b'-', b'r', letter] if b"aAfsxXEpPN".contains(letter)) => {}
            _ if word
                .split_once('=')
                .is_some_and(|(option, _)| is_reporting_option(option) || option == "--code-highlight") => {}
            _ if is_reporting_option(word) => _ = words.next(),
            "-k" | "-m" | "-W" | "-c" | "-o" | "-p" | "--deselect" | "--override-ini" | "--rootdir"
            | "--confcutdir" | "--ignore" | "--ignore-glob" | "--basetemp" | "--import-mode" => {
                options.push((word, words.next().unwrap_or_default()));
            }
            _ => options.push((word, "")),
        }
    }
    options.sort_unstable();
    NormalizedArguments::Pytest { targets, options }
}

/// Python's own command-line options, including clustered flags.
#[derive(Default)]
pub(crate) struct PythonOptions<'a> {
    /// `-P` or `-I`: nothing is put first on the import path.
    pub safe_path: bool,
    /// `-E`
    pub ignores_environment: bool,
    pub module: Option<&'a str>,
    pub script: Option<&'a str>,
}

impl<'a> PythonOptions<'a> {
    /// `None` if the program is not Python.
    pub fn from_argv(Argv(words): &Argv<'a>, exe: &str) -> Option<Self> {
        strip_python_prefix(exe).or(strip_python_prefix(words[0]))?;
        let mut options = Self::default();
        let mut words = words[1..].iter().copied().peekable();
        while let Some(option) = words.next_if(|word| is_option(word)).filter(|word| *word != "--") {
            if option.starts_with("--") {
                words.next_if(|_| option == "--check-hash-based-pycs");
                continue;
            }
            let (flags, value_option) =
                option.split_at(option.find(['c', 'm', 'W', 'X']).unwrap_or(option.len()));
            options.safe_path |= flags.contains(['P', 'I']);
            options.ignores_environment |= flags.contains('E');
            let value = value_option
                .get(1..)
                .and_then(|joined| if joined.is_empty() { words.next() } else { Some(joined) });
            if value_option.starts_with(['c', 'm']) {
                return Some(Self {
                    module: value.filter(|module| value_option.starts_with('m') && !module.is_empty()),
                    ..options
                });
            }
        }
        Some(Self { script: words.next().filter(|script| *script != "-"), ..options })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse_command(line: &str) -> NormalizedCommand<'_> {
        NormalizedCommand::from_argv(&Argv(line.split(' ').collect()), None)
    }

    #[test]
    fn only_equivalent_commands_compare_equal() {
        let sealed = parse_command("pytest spec -k tide");
        for line in
            ["/bin/py.test -k tide ./spec/ -rA --tb short", "python3.12 -X dev -mpytest -v -k tide -- spec"]
        {
            assert!(parse_command(line) == sealed, "{line}");
        }
        for line in ["pytest spec", "pytest spec -k tide --lf", "pytest -k spec tide", "python spec -k tide"]
        {
            assert!(parse_command(line) != sealed, "{line}");
        }
    }
}
