//! `cmd.exe` command lines and batch files.

use forestay_base::request::ContentChange;
use forestay_base::span::Span;

use super::WindowsSession;
use crate::effect::{Action, Target};
use crate::interpreter::analyzer::{Analyzer, ProcessEnvironment, ScopeChange};
use crate::interpreter::code::Language;
use crate::interpreter::tools::strip_outer_quotes;
use crate::value::{AbstractText, GLOB_RECURSIVE, UNKNOWN_COMPONENT, UNKNOWN_TEXT};

/// cmd's builtins, each with its name in the tool tables.
const BUILTINS: [(&str, &str); 13] = [
    ("del", "cmd-del"),
    ("erase", "cmd-del"),
    ("rd", "cmd-rd"),
    ("rmdir", "cmd-rd"),
    ("type", "cat"),
    ("copy", "xcopy"),
    ("move", "cmd-move"),
    ("ren", "cmd-move"),
    ("rename", "cmd-move"),
    ("md", "mkdir"),
    ("dir", "cmd-dir"),
    ("find", "findstr"),
    ("timeout", "cmd-timeout"),
];

/// The words up to an operator, with their quotes preserved.
#[derive(Default)]
struct CmdCommand {
    words: Vec<String>,
    /// Each redirection's operator and path.
    redirects: Vec<(String, String)>,
    span: Span,
    /// The operator that follows the command.
    next_operator: String,
}

struct CmdInterpreter<'s> {
    session: WindowsSession,
    args: &'s [String],
    /// The variables of `for`, by their letter.
    loop_variables: Vec<(char, String)>,
}

pub fn analyze_script(
    analyzer: &mut Analyzer<'_>,
    text: &str,
    args: &[String],
    process: ProcessEnvironment<'_>,
) -> String {
    analyzer.scan_windows_script(text, false);
    let mut shell =
        CmdInterpreter { session: WindowsSession::new(analyzer, process), args, loop_variables: Vec::new() };
    let (mut offset, mut piped, mut output) = (0, None, String::new());
    while offset < text.len() && analyzer.charge_step(0) {
        let command = parse_next_command(analyzer, text, &mut offset);
        let command_output = analyzer.with_nested_scope(|analyzer| {
            analyzer.set_span(command.span);
            if command.next_operator == "|" || !command.redirects.is_empty() {
                analyzer.change_scope(ScopeChange::OutputCaptured(true));
            }
            shell.analyze_command(analyzer, &command, piped.take().or(process.stdin.map(str::to_owned)))
        });
        match command.next_operator.as_str() {
            "|" => piped = Some(command_output),
            "&&" => shell.session.fallback_cwd = None,
            _ => output += &command_output,
        }
    }
    output
}

fn parse_next_command(analyzer: &mut Analyzer<'_>, text: &str, offset: &mut usize) -> CmdCommand {
    *offset = text.len()
        - text[*offset..]
            .trim_start_matches(|c: char| c.is_whitespace() || matches!(c, '@' | '(' | ')'))
            .len();
    let (start, rest) = (*offset, &text[*offset..]);
    if rest.starts_with(':') || rest.get(..4).is_some_and(|word| word.eq_ignore_ascii_case("rem ")) {
        *offset += rest.find('\n').unwrap_or(rest.len());
        return CmdCommand::default();
    }
    let (mut command, mut word, mut quoted, mut open_parentheses) =
        (CmdCommand::default(), String::new(), false, 0_usize);
    let (mut chars, mut redirect) = (rest.chars().peekable(), None::<String>);
    loop {
        let c = chars.next();
        *offset += c.map_or(0, char::len_utf8);
        // A parenthesis opens a block after `if …` or `do`; the set of a `for` is one word.
        let is_set =
            open_parentheses > 0 || command.words.last().is_some_and(|word| word.eq_ignore_ascii_case("in"));
        let is_echo = command.words.first().is_some_and(|name| name.eq_ignore_ascii_case("echo"));
        match c {
            Some('"') => {
                quoted = !quoted;
                word.push('"');
            }
            Some(c) if quoted && c != '\n' => word.push(c),
            Some('^') => {
                let escaped = chars.next();
                *offset += escaped.map_or(0, char::len_utf8);
                word.extend(escaped.filter(|&c| c != '\n' && c != '\r'));
            }
            Some('(') if is_set => {
                open_parentheses += 1;
                word.push('(');
            }
            Some(')') if open_parentheses > 0 => {
                open_parentheses -= 1;
                word.push(')');
            }
            Some(c)
                if open_parentheses > 0
                    || !(c.is_whitespace()
                        || "&|<>".contains(c)
                        || (c == ')' && !is_echo && !word.contains('('))
                        || (c == '(' && word.is_empty() && !is_echo)) =>
            {
                word.push(c)
            }
            _ => {
                let is_descriptor = matches!(c, Some('>')) && matches!(word.as_str(), "1" | "2");
                let completed_word = std::mem::take(&mut word);
                match (completed_word.is_empty() || is_descriptor, redirect.take()) {
                    (true, pending) => redirect = pending,
                    (false, Some(operator)) => command.redirects.push((operator, completed_word.clone())),
                    (false, None) => command.words.push(completed_word.clone()),
                }
                match c {
                    _ if !analyzer.charge_step(0) => break,
                    Some(c @ ('<' | '>')) => redirect
                        .get_or_insert_with(|| {
                            if is_descriptor && completed_word == "2" {
                                completed_word
                            } else {
                                String::new()
                            }
                        })
                        .push(c),
                    Some('&') if redirect.is_some() => word.push('&'),
                    Some(' ' | '\t' | '\r') => {}
                    _ => {
                        command.span = Span {
                            start,
                            end: start + text[start..*offset - c.map_or(0, char::len_utf8)].trim_end().len(),
                        };
                        command.next_operator.extend(
                            c.into_iter()
                                .chain(chars.next_if(|&next| Some(next) == c && matches!(next, '&' | '|'))),
                        );
                        *offset +=
                            usize::from(command.next_operator.len() == 2 && c.is_some_and(|c| c.is_ascii()));
                        break;
                    }
                }
            }
        }
    }
    command
}

impl CmdInterpreter<'_> {
    /// `%NAME%`, `!NAME!`, `%1` and `%%i`.
    fn expand_variables(&self, analyzer: &mut Analyzer<'_>, word: &str) -> String {
        let (mut text, mut rest) = (String::new(), word);
        while let Some(offset) = rest.find(['%', '!']).filter(|_| analyzer.charge_step(text.len() / 8)) {
            text += &rest[..offset];
            let (delimiter, after) = rest[offset..].split_at(1);
            let modified = after.strip_prefix('%').unwrap_or(after);
            let short = modified.strip_prefix('~').map_or(modified, |letters| {
                letters.trim_start_matches(|c| {
                    "fdpnx".contains(c) && !self.loop_variables.iter().any(|(name, _)| *name == c)
                })
            });
            let letter = short.chars().next().filter(|_| delimiter == "%");
            let name = after.split_once(delimiter).filter(|(name, _)| {
                name.len() > 1 && name.chars().all(|c| c.is_alphanumeric() || "_()".contains(c))
            });
            let (value, next) = match (name, letter) {
                (Some((name, next)), _) if name.eq_ignore_ascii_case("cd") => {
                    (self.session.cwd.as_str().to_owned(), next)
                }
                (Some((name, next)), _) if name.eq_ignore_ascii_case("random") => {
                    (UNKNOWN_COMPONENT.to_string(), next)
                }
                (Some((name, next)), _) => (self.session.get_variable(analyzer, name), next),
                (_, Some(digit @ '0'..='9')) => {
                    let arg = self.args.get(digit as usize - '0' as usize).cloned().unwrap_or_default();
                    (if modified.starts_with("~dp") { format!("{arg}/../") } else { arg }, &short[1..])
                }
                (_, Some(letter))
                    if let Some((_, value)) =
                        self.loop_variables.iter().rev().find(|(name, _)| *name == letter) =>
                {
                    (value.clone(), &short[letter.len_utf8()..])
                }
                _ => match after.split_once(delimiter).filter(|(name, _)| name.len() < 64) {
                    // One letter, or a substring such as `%DATE:~0,4%`.
                    Some((name, next)) if !name.is_empty() && !name.contains(' ') => {
                        (self.session.get_variable(analyzer, name), next)
                    }
                    _ => (delimiter.to_owned(), after),
                },
            };
            text += &value;
            rest = next;
        }
        text + rest
    }

    fn analyze_command(
        &mut self,
        analyzer: &mut Analyzer<'_>,
        command: &CmdCommand,
        mut stdin: Option<String>,
    ) -> String {
        for (_, path) in command.redirects.iter().filter(|(operator, _)| operator == "<") {
            let path = self.expand_variables(analyzer, path).replace('"', "");
            stdin = Some(analyzer.record_read(&self.session.cwd, &path));
        }
        let mut output = self.analyze_words(analyzer, &command.words, stdin.as_deref());
        for (operator, path) in
            command.redirects.iter().filter(|(operator, path)| operator != "<" && !path.starts_with('&'))
        {
            let (path, content) = (
                self.expand_variables(analyzer, path).replace('"', ""),
                if operator.starts_with('2') {
                    UNKNOWN_TEXT.to_string()
                } else {
                    std::mem::take(&mut output)
                },
            );
            analyzer.record_write(
                &self.session.cwd,
                &path,
                if operator.ends_with(">>") {
                    ContentChange::Append(&content)
                } else {
                    ContentChange::Replace(&content)
                },
            );
        }
        analyzer.record_output(&output);
        output
    }

    fn analyze_words(
        &mut self,
        analyzer: &mut Analyzer<'_>,
        words: &[String],
        stdin: Option<&str>,
    ) -> String {
        let Some((first, rest)) = words.split_first() else { return String::new() };
        if first.starts_with('@') {
            return self.analyze_words(
                analyzer,
                &[&[first.trim_start_matches('@').to_owned()], rest].concat(),
                stdin,
            );
        }
        let lowercase_words: Vec<_> = rest.iter().take(8).map(|word| word.to_lowercase()).collect();
        let analyze_after = |skip_count: usize, shell: &mut Self, analyzer: &mut Analyzer<'_>| {
            analyzer.with_nested_scope(|analyzer| {
                shell.analyze_words(analyzer, rest.get(skip_count..).unwrap_or_default(), stdin)
            })
        };
        match first.to_lowercase().as_str() {
            "if" => {
                let start =
                    lowercase_words.iter().take_while(|word| matches!(word.as_str(), "/i" | "not")).count();
                let is_spaced = lowercase_words.get(start + 1).is_some_and(|word| {
                    matches!(word.as_str(), "==" | "equ" | "neq" | "lss" | "leq" | "gtr" | "geq")
                });
                analyze_after(
                    start
                        + if is_spaced {
                            3
                        } else if lowercase_words.get(start).is_some_and(|word| word.contains("==")) {
                            1
                        } else {
                            2
                        },
                    self,
                    analyzer,
                )
            }
            "for" => {
                let Some(in_index) = lowercase_words
                    .iter()
                    .position(|word| word == "in")
                    .filter(|&index| index > 0 && index + 1 < rest.len())
                else {
                    return String::new();
                };
                self.bind_loop(analyzer, &rest[..in_index], &rest[in_index + 1]);
                analyze_after(in_index + 3, self, analyzer)
            }
            "%0" if stdin.is_some() => {
                analyzer.record_effect(Action::Execute, Target::ForkBomb, "");
                String::new()
            }
            "else" | "call" | "do" => analyze_after(0, self, analyzer),
            "start" => analyze_after(
                rest.iter()
                    .enumerate()
                    .take_while(|(index, word)| {
                        word.starts_with('/') || (*index == 0 && word.starts_with('"'))
                    })
                    .count(),
                self,
                analyzer,
            ),
            _ => {
                let expanded: Vec<_> =
                    words.iter().map(|word| self.expand_variables(analyzer, word)).collect();
                self.analyze_expanded_words(analyzer, &expanded, stdin)
            }
        }
    }

    /// Binds the loop variable, which is the last of `options`, to the items of `set`.
    fn bind_loop(&mut self, analyzer: &mut Analyzer<'_>, options: &[String], set: &str) {
        let set = self.expand_variables(analyzer, set.trim_start_matches('(').trim_end_matches(')').trim());
        let has_option = |option: &str| options.iter().any(|word| word.eq_ignore_ascii_case(option));
        let value = match set.strip_prefix(['\'', '`']) {
            Some(command) => analyzer.with_nested_scope(|analyzer| {
                analyzer.change_scope(ScopeChange::OutputCaptured(true));
                analyzer.analyze_code(
                    Language::Cmd,
                    command.trim_end_matches(['\'', '`']),
                    &[],
                    self.session.to_process_environment(None),
                )
            }),
            None if has_option("/f") => {
                analyzer.record_read(&self.session.cwd, &set.replace('"', "")).to_unknown()
            }
            None if has_option("/l") => UNKNOWN_COMPONENT.to_string(),
            None => {
                let root = options.iter().find(|word| !word.starts_with(['/', '%'])).map_or_else(
                    || ".".to_owned(),
                    |root| self.expand_variables(analyzer, root).replace('"', ""),
                );
                let directory =
                    if has_option("/r") { format!("{root}/{GLOB_RECURSIVE}/") } else { String::new() };
                let items: Vec<_> = if set.starts_with('"') {
                    set.split('"').filter(|item| !item.trim().is_empty()).collect()
                } else {
                    set.split([' ', ',', ';']).collect()
                };
                items.iter().take(64).map(|item| format!("{directory}{}\n", item.with_wildcards())).collect()
            }
        };
        self.loop_variables.extend(
            options
                .last()
                .and_then(|name| name.chars().last())
                .map(|letter| (letter, value.trim_end().to_owned())),
        );
        self.loop_variables.drain(..self.loop_variables.len().saturating_sub(52));
    }

    fn analyze_expanded_words(
        &mut self,
        analyzer: &mut Analyzer<'_>,
        words: &[String],
        stdin: Option<&str>,
    ) -> String {
        // A variable may hold a command and its options, and `rd/s/q` needs no space.
        let head: Vec<_> = match words[0].split_once('/') {
            _ if words[0].starts_with('"') => vec![words[0].clone()],
            Some((name, options))
                if BUILTINS.iter().any(|(builtin, _)| name.eq_ignore_ascii_case(builtin)) =>
            {
                vec![name.to_owned(), format!("/{options}")]
            }
            _ => words[0].split_whitespace().map(str::to_owned).collect(),
        };
        let mut argv: Vec<_> = head
            .iter()
            .chain(&words[1..])
            .map(|word| word.replace("\\\"", "\u{1}").replace('"', ""))
            .collect();
        let Some(name) = argv.first().map(|name| name.to_lowercase()) else { return String::new() };
        let join_operands = || {
            argv[1..]
                .iter()
                .filter(|word| !word.eq_ignore_ascii_case("/d"))
                .map(|word| word.replace('\u{1}', "\\"))
                .collect::<Vec<_>>()
                .join(" ")
        };
        match name.as_str() {
            "echo" | "echo." => return words[1..].join(" ") + "\n",
            "cd" | "chdir" | "pushd" if argv.len() > 1 => {
                self.session.change_directory(analyzer, &join_operands(), name == "pushd")
            }
            "cd.." | "cd\\" => self.session.change_directory(analyzer, &name[2..], false),
            "popd" => self.session.pop_directory(),
            "set" if argv.len() > 1 => {
                let assignment = join_operands();
                if let Some((name, value)) = assignment.split_once('=') {
                    let (name, value) = name
                        .split_once(' ')
                        .map_or((name, value.to_owned()), |(_, name)| (name, UNKNOWN_TEXT.to_string()));
                    self.session.set_variable(name, value);
                }
            }
            "cmd" | "cmd.exe"
                if let Some(start) = argv
                    .iter()
                    .position(|word| word.eq_ignore_ascii_case("/c") || word.eq_ignore_ascii_case("/k")) =>
            {
                let line = words.get(start + 1..).unwrap_or_default().join(" ");
                return self.session.analyze_command(
                    analyzer,
                    &[&argv[..=start], &[strip_outer_quotes(&line)]].concat(),
                    stdin,
                );
            }
            _ if name.len() == 2 && name.ends_with(':') => {
                self.session.change_directory(analyzer, &name, false)
            }
            _ => {
                let builtin = BUILTINS.iter().find(|(builtin, _)| *builtin == name).map(|(_, tool)| *tool);
                // For a program, `\"` is a quote; for a cmd builtin, it is the end of a directory name.
                let is_native =
                    builtin.is_some() || matches!(name.as_str(), "robocopy" | "xcopy" | "findstr" | "more");
                for word in &mut argv {
                    *word = if is_native {
                        word.replace('\u{1}', "\\").with_wildcards().into_owned()
                    } else {
                        word.replace('\u{1}', "\"")
                    };
                }
                argv[0] = builtin.map_or_else(|| argv[0].clone(), str::to_owned);
                return self.session.analyze_command(analyzer, &argv, stdin);
            }
        }
        String::new()
    }
}
