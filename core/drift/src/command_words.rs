//! Classifies the words of a command line.

use forestay_analyzer::{ShellToken, TokenRole};

/// Returns the last component of a POSIX or Windows path.
pub(crate) fn get_base_name(word: &str) -> &str {
    word.rsplit(['/', '\\']).next().unwrap_or(word)
}

pub(crate) fn is_assignment(word: &str) -> bool {
    word.split_once('=').is_some_and(|(name, _)| {
        !name.is_empty() && name.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_')
    })
}

pub(crate) fn is_script_name(word: &str) -> bool {
    const EXTENSIONS: &str =
        "applescript awk bash bat cjs cmd cts fish go jar jq js lua mjs mts php pl ps1 py rb sh swift ts zsh";
    get_base_name(word)
        .rsplit_once('.')
        .is_some_and(|(_, extension)| EXTENSIONS.split(' ').any(|known| known == extension))
}

/// Returns true for shell keywords that are followed by a command.
pub(crate) fn is_keyword(word: &str) -> bool {
    matches!(word, "!" | "do" | "elif" | "else" | "if" | "then" | "until" | "while")
}

/// The first words of the command that `words` begin with, unquoted.
pub(crate) fn get_leading_command(words: &[ShellToken]) -> Vec<String> {
    words
        .iter()
        .take_while(|word| word.role == TokenRole::Word)
        .take(32)
        .map(|word| word.to_unquoted())
        .collect()
}
