//! Splits a command line into tokens as written, for callers that need the source text and not a syntax tree.

use bumpalo::Bump;

use super::{Grammar, Parser};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum TokenRole {
    Word,
    /// `;`, `|`, `&&` and the like: a program comes next.
    Separator,
    Redirect,
}

#[derive(Debug, Clone, Copy)]
pub struct ShellToken<'a> {
    /// With its quotes.
    pub text: &'a str,
    pub role: TokenRole,
    /// Whether no whitespace precedes it.
    pub is_adjacent: bool,
}

impl ShellToken<'_> {
    pub fn to_unquoted(self) -> String {
        self.text.replace("\\ ", " ").replace(['"', '\''], "")
    }
}

/// `line` need not be valid: it may be a fragment, or PowerShell. An unterminated word extends to the end of `line`.
pub fn split_shell_tokens(line: &str) -> Vec<ShellToken<'_>> {
    let arena = Bump::new();
    let (mut parser, mut tokens) = (Parser::new(line, Grammar::Bash, true, &arena), Vec::new());
    loop {
        let start_offset = line.len() - parser.get_remaining().trim_start_matches([' ', '\t', '\r']).len();
        let is_adjacent = start_offset == parser.offset && !tokens.is_empty();
        parser.offset = start_offset;
        let Some(role) = parser.consume_any_token() else { return tokens };
        tokens.push(ShellToken { text: &line[start_offset..parser.offset], role, is_adjacent });
    }
}

impl Parser<'_> {
    fn consume_any_token(&mut self) -> Option<TokenRole> {
        let rest = self.get_remaining();
        let count_leading = |characters: &str| rest.find(|c| !characters.contains(c)).unwrap_or(rest.len());
        let (role, length) = match rest.as_bytes() {
            [] => return None,
            [b'\n', ..] => (TokenRole::Separator, 1),
            [b'&', b'>', ..] => (TokenRole::Redirect, count_leading(">&")),
            [b';' | b'|' | b'&', ..] => (TokenRole::Separator, count_leading(";|&")),
            [b'#', ..] => (TokenRole::Word, rest.find('\n').unwrap_or(rest.len())),
            [b'<' | b'>', ..] if !self.is_at_word() => (TokenRole::Redirect, count_leading("<>&")),
            _ => {
                self.consume_adjacent_words();
                (TokenRole::Word, 0)
            }
        };
        self.offset += length;
        Some(role)
    }

    /// A parenthesis stays with the words beside it, as in the `case` pattern `a)`.
    fn consume_adjacent_words(&mut self) {
        loop {
            let start_offset = self.offset;
            if self.is_at_word() && self.parse_word().is_err() {
                self.offset = self.text.len();
            }
            // At a CRLF, `parse_word` succeeds without consuming anything.
            if self.offset == start_offset && !self.consume_token("(") && !self.consume_token(")") {
                return;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::split_shell_tokens;

    #[test]
    fn every_short_line_is_split_into_nonempty_tokens_without_loss() {
        let alphabet: Vec<char> = "a \r\n\"'`\\$(){}<>&;#=*é".chars().collect();
        let remove_blanks = |text: &str| text.replace([' ', '\r'], "");
        for number in 0..alphabet.len().pow(4) {
            let line: String =
                (0..4).map(|digit| alphabet[number / alphabet.len().pow(digit) % alphabet.len()]).collect();
            let texts: Vec<_> = split_shell_tokens(&line).iter().map(|token| token.text).collect();
            assert!(!texts.contains(&""), "{line:?}");
            assert_eq!(remove_blanks(&texts.concat()), remove_blanks(&line), "{line:?}");
        }
    }

    #[test]
    fn quotes_nest_inside_a_substitution() {
        let tokens = split_shell_tokens("notify \"$(jq \".a | .b\")\" >log\r\nls");
        let texts: Vec<_> = tokens.iter().map(|token| token.text).collect();
        assert_eq!(texts, ["notify", r#""$(jq ".a | .b")""#, ">", "log", "\n", "ls"]);
    }
}
