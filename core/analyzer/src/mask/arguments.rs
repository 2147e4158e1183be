//! Finds secrets by their position in a command: `cqlsh -p …`, `cargo login …`, `echo … | sudo -S`.
//!
//! The text may be in any shell's syntax, or invalid, so it is only split at quotes and operators.

use std::ops::Range;

use forestay_base::word_list::contains_word;

use super::named::find_literal_value;
use crate::mask::credentials::{has_credential_entry, select_credentials};

/// The nesting limit for quoted commands, as in `ssh host "sh -c '…'"`.
const MAX_QUOTE_DEPTH: usize = 4;
/// These two limits keep the running time linear.
const MAX_PROGRAMS_PER_COMMAND: usize = 8;
const MAX_VARIABLE_COUNT: usize = 16;

/// The entry that applies to every program.
const ANY_PROGRAM: &str = "*";

struct ArgumentScanner<'t, 's> {
    text: &'t str,
    secrets: &'s mut Vec<Range<usize>>,
    /// The variables that were passed as a credential argument.
    variable_names: Vec<&'t str>,
    /// The commands found so far that read a credential from stdin.
    stdin_reader_count: usize,
}

pub fn find_secrets(text: &str, secrets: &mut Vec<Range<usize>>) {
    // Most text that is masked is one name or path.
    if !text.contains([' ', '\t', '|']) {
        return;
    }
    let mut scanner = ArgumentScanner { text, secrets, variable_names: Vec::new(), stdin_reader_count: 0 };
    scanner.scan_commands(0..text.len(), 0);
    for name in scanner.variable_names.iter().take(MAX_VARIABLE_COUNT) {
        for (offset, assignment) in text.match_indices(&format!("{name}=")) {
            let is_whole_name = !text[..offset].ends_with(|c: char| c.is_alphanumeric() || c == '_');
            if is_whole_name && scanner.secrets.last().is_none_or(|last| !last.contains(&offset)) {
                scanner.secrets.push(find_literal_value(text, offset + assignment.len(), b""));
            }
        }
    }
}

impl ArgumentScanner<'_, '_> {
    fn scan_commands(&mut self, range: Range<usize>, depth: usize) {
        let bytes = &self.text.as_bytes()[..range.end];
        // The words of the current command, and the literal text that its pipeline has produced so far.
        let (mut offset, mut words, mut piped_words) = (range.start, Vec::new(), Vec::new());
        let mut reader_count = self.stdin_reader_count;
        while offset <= range.end {
            match bytes[offset..] {
                [b' ' | b'\t' | b'\r', ..] => offset += 1,
                [b'\\', b'\n', ..] => offset += 2,
                [] | [b'\n' | b';' | b'|' | b'&' | b'(' | b')' | b'`' | b'{' | b'}', ..]
                    if !is_redirection(bytes, offset) =>
                {
                    let is_pipe = bytes.get(offset) == Some(&b'|') && bytes.get(offset + 1) != Some(&b'|');
                    let has_words = !words.is_empty();
                    // The reader may be in a quoted word, as in `echo … | ssh HOST 'sudo -S …'`.
                    let has_quoted_reader = self.stdin_reader_count > reader_count;
                    self.scan_command(&std::mem::take(&mut words), &mut piped_words, has_quoted_reader);
                    reader_count = self.stdin_reader_count;
                    // In `(echo a; echo b) | passwd`, the pipe follows a group, so only an `echo` carries over.
                    if has_words && !is_pipe && piped_words.last().is_none_or(|last| last.end + 1 < offset) {
                        piped_words.clear();
                    }
                    offset += 1;
                }
                _ => {
                    let end = self.scan_word(offset, range.end, depth);
                    words.push(offset..end);
                    offset = end;
                }
            }
        }
    }

    /// Returns the end of the word at `start`, and scans its quoted parts as commands.
    fn scan_word(&mut self, start: usize, limit: usize, depth: usize) -> usize {
        let bytes = &self.text.as_bytes()[..limit];
        if bytes[start..].starts_with(b"<<<") {
            return start + 3;
        }
        let mut offset = start;
        while let Some(&byte) = bytes.get(offset) {
            match byte {
                b'\\' if bytes.get(offset + 1) != Some(&b'\n') => offset += 1,
                b'\'' | b'"' => {
                    let content_start = offset + 1;
                    offset = content_start;
                    while bytes.get(offset).is_some_and(|&next| next != byte) {
                        offset += if byte == b'"' && bytes[offset] == b'\\' { 2 } else { 1 };
                    }
                    if depth < MAX_QUOTE_DEPTH {
                        self.scan_commands(content_start..offset.min(limit), depth + 1);
                    }
                }
                b' ' | b'\t' | b'\r' | b'\n' | b'\\' | b';' | b'|' | b'(' | b')' | b'`' | b'<'
                    if offset > start =>
                {
                    break;
                }
                b'&' if !is_redirection(bytes, offset) => break,
                _ => {}
            }
            offset += 1;
        }
        offset.min(limit)
    }

    fn scan_command(
        &mut self,
        words: &[Range<usize>],
        piped_words: &mut Vec<Range<usize>>,
        has_quoted_reader: bool,
    ) {
        let text = self.text;
        let get_word = |index: usize| &text[words[index].clone()];
        let here_strings = (1..words.len()).filter(|&index| get_word(index - 1) == "<<<");
        piped_words.extend(here_strings.map(|index| words[index].clone()));
        // Any word may be the program, after wrappers such as `sudo` or `docker exec NAME`.
        let named_programs = (0..words.len()).filter_map(|index| {
            let name = get_word(index).rsplit(['/', '\\']).next().filter(|name| name.len() < 32)?;
            let name = name.trim_matches(['"', '\'']).to_ascii_lowercase();
            let name = name.strip_suffix(".exe").map_or(name.clone(), str::to_owned);
            (name != ANY_PROGRAM && has_credential_entry(&name)).then_some((index, name))
        });
        let mut reads_secret = has_quoted_reader;
        let has_long_option = (0..words.len()).any(|index| get_word(index).starts_with("--"));
        let any_program = has_long_option.then(|| (0, ANY_PROGRAM.to_owned()));
        for (index, program) in named_programs.take(MAX_PROGRAMS_PER_COMMAND).chain(any_program) {
            let is_redirection =
                |word: &str| word.trim_start_matches(['1', '2', '&']).starts_with(['<', '>']);
            let end_index = (index + 1..words.len())
                .find(|&index| is_redirection(get_word(index)))
                .unwrap_or(words.len());
            let arguments: Vec<_> = (index + 1..end_index).map(|index| get_word(index).to_owned()).collect();
            let credentials = select_credentials(&program, &arguments);
            let locate = |value: &str| {
                let end_address = value.as_bytes().as_ptr_range().end;
                let position = arguments
                    .iter()
                    .position(|argument| argument.as_bytes().as_ptr_range().end == end_address)?;
                let end = words[index + 1 + position].end;
                Some(end - value.len()..end)
            };
            let take_bounded =
                |values: Vec<_>| values.into_iter().take(64).filter_map(locate).collect::<Vec<_>>();
            take_bounded(credentials.secrets).into_iter().for_each(|value| self.add_value(value));
            take_bounded(credentials.logins).into_iter().for_each(|login| self.add_login(login));
            reads_secret |= credentials.is_stdin_secret;
        }
        if reads_secret {
            self.stdin_reader_count += 1;
            std::mem::take(piped_words).into_iter().for_each(|value| self.add_value(value));
        }
        let prints_arguments = |index: &usize| {
            contains_word("echo printf print yes write-output", &get_word(*index).to_ascii_lowercase())
        };
        match (0..words.len()).find(prints_arguments) {
            Some(index) => {
                let is_data = |word: &&Range<usize>| !is_option_or_format(&text[(*word).clone()]);
                piped_words.extend(words[index + 1..].iter().filter(is_data).cloned());
            }
            // PowerShell pipes a bare string.
            None if words.len() == 1 && get_word(0).starts_with(['"', '\'', '$']) => {
                piped_words.push(words[0].clone())
            }
            None => {}
        }
    }

    fn add_value(&mut self, value: Range<usize>) {
        let word = &self.text[value.clone()];
        let unquoted =
            ["\\\"", "\"", "'"].into_iter().find_map(|quote| word.strip_prefix(quote)?.strip_suffix(quote));
        let literal = unquoted.unwrap_or(word);
        let expands = !word.starts_with('\'') && !word.starts_with("$'");
        let name = literal.trim_start_matches(['$', '{']).trim_end_matches('}');
        if expands
            && literal.starts_with('$')
            && name.chars().all(|c| c.is_alphanumeric() || c == '_' || c == ':')
        {
            self.variable_names.extend((!name.is_empty()).then_some(name));
        } else if expands && (literal.contains("$(") || literal.contains('`')) {
            // The user must see the commands in a substitution.
            self.secrets.push(find_literal_value(self.text, value.start, b""));
        } else {
            let margin = (word.len() - literal.len()) / 2;
            self.secrets.push(value.start + margin..value.end - margin);
        }
    }

    /// Masks the password of `name:password`, `name/password@service` or `name=value`.
    fn add_login(&mut self, login: Range<usize>) {
        let word = &self.text[login.clone()];
        // SQL*Plus has `/nolog` and `@dir/script.sql` in the same position.
        let separator_index = word.find([':', '/', '%', ',', '=']).filter(|_| !word.starts_with(['/', '@']));
        let Some(separator_index) = separator_index else { return };
        let closing_quote_length = usize::from(word.starts_with(['"', '\'']) && word.ends_with(&word[..1]));
        let mut password = login.start + separator_index + 1..login.end - closing_quote_length;
        if word[separator_index..].starts_with('/') {
            password.end = word
                .rfind('@')
                .filter(|&index| index > separator_index)
                .map_or(password.end, |index| login.start + index);
        } else if password.is_empty() {
            // An API key is often the user name, with an empty password.
            password.start = login.start + closing_quote_length;
        }
        if word.starts_with('\'') { self.secrets.push(password) } else { self.add_value(password) }
    }
}

/// Returns true for the `&` of `2>&1` or `&>`.
fn is_redirection(bytes: &[u8], offset: usize) -> bool {
    bytes.get(offset) == Some(&b'&')
        && (bytes[..offset].ends_with(b">") || bytes[offset..].starts_with(b"&>"))
}

/// Returns true for `echo`'s `-n`, or a `printf` format with no text of its own, such as `'%s\n'`.
fn is_option_or_format(word: &str) -> bool {
    contains_word("-n -e -E -ne -en --", word)
        || (word.contains("%s")
            && word.replace("%s", "").replace("\\n", "").chars().all(|c| "'\":".contains(c)))
}
