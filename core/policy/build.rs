//! Compiles `data/rules` to a static.

use std::collections::BTreeMap;

use forestay_codegen::{Result, format_slice, load_directory, to_variant_name, write_generated_file};
use serde::Deserialize;

fn main() -> Result<()> {
    write_generated_file("rules.rs", compile_rules()?)
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RuleFile {
    rule: Vec<Rule>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Rule {
    id: String,
    when: When,
    level: String,
    reason: String,
    remedy: String,
    r#match: Vec<Example>,
    not_match: Vec<Example>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct When {
    effect: Names,
    target: Names,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Names {
    One(String),
    Many(Vec<String>),
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Example {
    Bash(String),
    Other(BTreeMap<String, String>),
}

fn compile_rules() -> Result<String> {
    let variants = |kind: &str, names: &Names| match names {
        Names::One(name) => format!("&[{kind}::{}]", to_variant_name(name)),
        Names::Many(names) => format_slice(names, |name| format!("{kind}::{}", to_variant_name(name))),
    };
    let examples = |examples: &[Example]| {
        // Only the command line shows or runs them.
        let examples = if cfg!(feature = "full") { examples } else { &[] };
        let code = format_slice(examples, |example| match example {
            Example::Bash(text) => format!("Example::Bash(Cow::Borrowed({text:?}))"),
            Example::Other(kinds) => kinds
                .iter()
                .map(|(kind, text)| {
                    format!("Example::Other(Input::{}(Cow::Borrowed({text:?})))", to_variant_name(kind))
                })
                .collect(),
        });
        format!("Cow::Borrowed({code})")
    };
    let rules = format_slice(
        load_directory::<RuleFile>("data/rules")?.iter().flat_map(|file| &file.rule),
        |rule| {
            format!(
                "Rule {{ id: Cow::Borrowed({:?}), when: When::from_effects_and_targets({}, {}), level: Level::{}, \
             reason: Cow::Borrowed({:?}), remedy: Cow::Borrowed({:?}), matches: {}, not_match: {} }}\n",
                rule.id,
                variants("Action", &rule.when.effect),
                variants("Target", &rule.when.target),
                to_variant_name(&rule.level),
                rule.reason,
                rule.remedy,
                examples(&rule.r#match),
                examples(&rule.not_match),
            )
        },
    );
    Ok(format!("pub static BUILT_IN: &[Rule] = {rules};\n"))
}
