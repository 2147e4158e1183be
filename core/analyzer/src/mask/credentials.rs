//! Applies `data/credentials.toml` to one program's arguments.

use crate::args::pattern::{Condition, OperandPattern, Pattern};
use crate::args::selector::{Selector, Selectors};
use crate::args::{OptionStyle, ParsedArgs};

struct Entry {
    pattern: Pattern,
    style: OptionStyle,
    value_options: &'static str,
    secret_selector: Selectors,
    login_selector: Selectors,
}

include!(concat!(env!("OUT_DIR"), "/credentials.rs"));

/// Each slice is a suffix of one of the arguments.
#[derive(Default)]
pub struct Credentials<'a> {
    pub secrets: Vec<&'a str>,
    /// A name, a separator and a password.
    pub logins: Vec<&'a str>,
    pub is_stdin_secret: bool,
}

fn list_entries(program: &str) -> impl Iterator<Item = &'static Entry> {
    let start_index = PROGRAMS.partition_point(|(name, _)| *name < program);
    PROGRAMS[start_index..]
        .iter()
        .take_while(move |(name, _)| *name == program)
        .map(|(_, index)| &ENTRIES[*index])
}

/// `program` is in lower case, with no directory.
pub fn has_credential_entry(program: &str) -> bool {
    list_entries(program).next().is_some()
}

pub fn select_credentials<'a>(program: &str, arguments: &'a [String]) -> Credentials<'a> {
    let mut credentials = Credentials::default();
    for entry in list_entries(program) {
        let args = ParsedArgs::parse(arguments, entry.value_options, entry.style);
        let Some(operands) = entry.pattern.match_arguments(&args, false) else { continue };
        let select = |selectors: Selectors| {
            selectors.iter().flat_map(|selector| selector.select_arguments(&args, operands))
        };
        // `mysql -p -h db` prompts for the password.
        let is_value = |value: &&str| {
            !value.starts_with('-') || !arguments.iter().any(|argument| argument.as_ptr() == value.as_ptr())
        };
        credentials.secrets.extend(select(entry.secret_selector).filter(is_value));
        credentials.logins.extend(select(entry.login_selector));
        credentials.is_stdin_secret |= entry.secret_selector.contains(&Selector::Stdin);
    }
    credentials
}
