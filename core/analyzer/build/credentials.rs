//! Compiles `data/credentials.toml`.

use forestay_codegen::{Result, load_table, to_variant_name};
use serde::Deserialize;

use crate::notation::{compile_pattern, compile_selectors};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct CredentialFile {
    credential: Vec<CredentialEntry>,
}

#[derive(Deserialize, Default)]
#[serde(deny_unknown_fields, default)]
struct CredentialEntry {
    programs: String,
    r#match: String,
    option_style: Option<String>,
    value_options: String,
    secret: String,
    login: String,
}

pub fn compile_credentials() -> Result<String> {
    let entries = load_table::<CredentialFile>("data/credentials.toml")?.credential;
    let mut programs: Vec<_> = entries
        .iter()
        .enumerate()
        .flat_map(|(index, entry)| entry.programs.split_whitespace().map(move |program| (program, index)))
        .collect();
    programs.sort();
    let entries = entries.iter().map(|entry| {
        // An option that is selected takes a value.
        let selectors =
            [&entry.value_options, &entry.secret, &entry.login].map(|text| text.split_whitespace());
        let options: Vec<_> =
            selectors.into_iter().flatten().filter(|token| token.starts_with(['-', '/'])).collect();
        Ok(format!(
            "Entry {{ pattern: {}, style: OptionStyle::{}, value_options: {:?}, secret_selector: {}, login_selector: {} }}",
            compile_pattern(&entry.r#match, entry.option_style.as_deref() == Some("windows"))?,
            to_variant_name(entry.option_style.as_deref().unwrap_or("gnu")),
            options.join(" "),
compile_selectors(&entry.secret)?, compile_selectors(&entry.login)?))}).collect::<Result<Vec<_>>>()?.join(", ");
    Ok(format!(
        "static PROGRAMS: &[(&str, usize)] = &{programs:?};\nstatic ENTRIES: &[Entry] = &[{entries}];\n"
    ))
}
