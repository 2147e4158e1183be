//! Finds secrets by the name that precedes them: `TOKEN=…`, `--password …`, `"secret": …`.

use std::ops::Range;

use forestay_base::word_list::{contains_word, split_word_list};

use super::{find_next_run, find_run_end};

/// A word that ends in one of these names a secret.
const SECRET_SUFFIXES: &str =
    "password passwd passphrase passcode secret token apikey accesskey privatekey secretkey";
/// These name a secret only as the last word, and often name its file instead.
const SECRET_LAST_WORDS: &str = "key pass pwd pw pat pin otp auth authorization cookie credential credentials creds sig signature dsn sshpass requirepass storepass keypass";
/// As the last word, these name metadata of the secret: `--password-file`, `TOKEN_URL`.
const METADATA_LAST_WORDS: &str =
    "file path dir url uri endpoint name id ids arn type stdin fd env length ttl limit count command helper";
const NON_SECRET_KEY_KINDS: &str = "sort primary foreign public pub cache partition host object idempotency";

/// Whether a variable, option, header or key of this name is likely to hold a secret.
pub fn is_secret_name(name: &str) -> bool {
    let mut spaced = String::with_capacity(name.len() + 4);
    let mut after_lower = false;
    for c in name.chars() {
        if after_lower && c.is_ascii_uppercase() {
            spaced.push(' ');
        }
        after_lower = c.is_ascii_lowercase();
        spaced.push(if c.is_ascii_alphabetic() { c.to_ascii_lowercase() } else { ' ' });
    }
    let words: Vec<&str> = spaced.split_whitespace().collect();
    match words[..] {
        [] | ["no" | "ask", ..] => false,
        ["key"] => name == "KEY",
        [.., kind, "key"] if contains_word(NON_SECRET_KEY_KINDS, kind) => false,
        [.., last] if contains_word(METADATA_LAST_WORDS, last) => false,
        [.., last] => {
            contains_word(SECRET_LAST_WORDS, last)
                || words.iter().any(|word| {
                    split_word_list(SECRET_SUFFIXES).any(|suffix| word.as_bytes().ends_with(suffix))
                })
        }
    }
}

pub fn find_secrets(text: &str, secrets: &mut Vec<Range<usize>>) {
    let (mut offset, mut previous) = (0, "");
    let is_name_byte = |byte: u8| byte.is_ascii_alphanumeric() || b"_-.".contains(&byte);
    while let Some(word) = find_next_run(text, offset, is_name_byte) {
        let value = find_assigned_value(text, &word).or_else(|| find_next_word_value(text, &word, previous));
        offset = value.as_ref().map_or(word.end, |value| value.end.max(word.end));
        previous = &text[word];
        secrets.extend(value);
    }
}

fn skip_blanks(text: &str, offset: usize) -> usize {
    find_run_end(text, offset, |byte| byte == b' ' || byte == b'\t')
}

/// `NAME=SECRET`, `Name: SECRET`, `"name": "SECRET"`, `?name=SECRET&`.
fn find_assigned_value(text: &str, word: &Range<usize>) -> Option<Range<usize>> {
    let name = &text[word.clone()];
    let name_end = find_run_end(text, word.end, |byte| b"\\\"']".contains(&byte));
    let operator_start = skip_blanks(text, name_end);
    let is_colon = match text.as_bytes()[operator_start..] {
        [b'=', b'=', ..] | [b':', b'/' | b':', ..] => return None,
        [b'=', ..] => false,
        [b':', ..] => true,
        _ => return None,
    };
    let previous_byte = word.start.checked_sub(1).map(|index| text.as_bytes()[index]);
    let in_query = matches!(previous_byte, Some(b'?' | b'&'));
    // `src/token.py:12` is a source location, and `PASS: adds` is a test result.
    let is_label = is_colon && (previous_byte == Some(b'/') || name == "PASS" && name_end == word.end);
    if is_label || !(is_secret_name(name) || in_query && contains_word("key code", name)) {
        return None;
    }
    let operator_end =
        find_run_end(text, operator_start + 1, |byte| (is_colon && byte == b'=') || byte == b'>');
    // In `TOKEN= make`, the value is empty.
    let start =
        if is_colon || operator_start > word.end { skip_blanks(text, operator_end) } else { operator_end };
    let lower = name.to_ascii_lowercase();
    if is_colon && name_end == word.end && (lower.ends_with("authorization") || lower.ends_with("cookie")) {
        return Some(find_header_value(text, start));
    }
    let extra_terminators: &[u8] = if name_end > word.end { b",}]" } else { b"" };
    (!is_file_path_value(name, &text[start..])).then(|| find_literal_value(text, start, extra_terminators))
}

/// The rest of the header, after a scheme such as `Bearer`.
fn find_header_value(text: &str, start: usize) -> Range<usize> {
    let scheme_end = find_run_end(text, start, |byte| byte.is_ascii_alphabetic());
    let has_scheme =
        contains_word("bearer basic token digest bot", &text[start..scheme_end].to_ascii_lowercase());
    let start = if has_scheme { skip_blanks(text, scheme_end) } else { start };
    if text[start..].starts_with(['"', '\'']) {
        return find_literal_value(text, start, b"");
    }
    start..find_run_end(text, start, |byte| !b"\"'`$\\\r\n".contains(&byte))
}

/// `--token SECRET`, `Bearer SECRET`, `config set api_key SECRET`, `IDENTIFIED BY 'SECRET'`.
fn find_next_word_value(text: &str, word: &Range<usize>, previous: &str) -> Option<Range<usize>> {
    let name = &text[word.clone()];
    let start = skip_blanks(text, word.end);
    if start == word.end || text[start..].starts_with('-') {
        return None;
    }
    let is_quoted = text[start..].starts_with('\'');
    let equals_ignore_case = |word: &str, other: &str| word.eq_ignore_ascii_case(other);
    let precedes_secret = name == "Bearer"
        || is_quoted
            && (equals_ignore_case(name, "password")
                || equals_ignore_case(name, "by") && equals_ignore_case(previous, "identified"))
        || (name.starts_with(['-', '_']) || contains_word("set setx setenv", previous))
            && is_secret_name(name);
    (precedes_secret && !is_file_path_value(name, &text[start..]))
        .then(|| find_literal_value(text, start, b""))
}

/// `--private-key ./id` specifies a path. A password is never treated as one.
fn is_file_path_value(name: &str, value: &str) -> bool {
    let value = value.strip_prefix(['"', '\'']).unwrap_or(value);
    !name.to_ascii_lowercase().contains("pass")
        && "./ ../ ~/ /home/ /Users/ /etc/ /run/ /tmp/ /var/"
            .split(' ')
            .any(|prefix| value.starts_with(prefix))
}

/// Returns the range of the literal text of the word at `start`. Variables and substitutions are excluded: they are not
/// secrets, and the user must see the commands in them.
pub(super) fn find_literal_value(text: &str, start: usize, extra_terminators: &[u8]) -> Range<usize> {
    let bytes = text.as_bytes();
    let (quote, content_start): (&[u8], _) = match bytes[start..] {
        [b'\\', b'"', ..] => (b"\\\"", start + 2),
        [b'$', b'\'', ..] => (b"'", start + 2),
        [b'"' | b'\'', ..] => (&bytes[start..=start], start + 1),
        _ => (b"", start),
    };
    let ends_word = |byte: u8| byte.is_ascii_whitespace() || b";|&<>)".contains(&byte);
    // In `grep "token=" file`, the quote closes a string.
    let is_closing_quote =
        !quote.is_empty() && bytes.get(content_start).is_none_or(|&byte| ends_word(byte) && byte != b'<');
    let expands = quote != b"'";
    let is_variable = |name: &[u8]| {
        let length = name.iter().take_while(|byte| byte.is_ascii_alphanumeric() || **byte == b'_').count();
        name.get(length).is_none_or(|&byte| ends_word(byte) || b"\"'\\/:".contains(&byte))
    };
    if is_closing_quote
        || expands && matches!(&bytes[content_start..], [b'$', name @ ..] if is_variable(name))
    {
        return start..start;
    }
    let mut end = content_start;
    while let [byte, rest @ ..] = &bytes[end..] {
        let next = rest.first();
        let is_code = *byte == b'`' || *byte == b'$' && matches!(next, Some(b'(' | b'{'));
        let is_end = if quote.is_empty() {
            ends_word(*byte)
                || extra_terminators.contains(byte)
                || b"\"'".contains(byte)
                || *byte == b'\\' && next == Some(&b'"')
        } else {
            bytes[end..].starts_with(quote)
        };
        if is_end || expands && is_code {
            break;
        }
        end += if *byte == b'\\' && expands && next.is_some() { 2 } else { 1 };
    }
    content_start..end
}
