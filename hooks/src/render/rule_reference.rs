//! Generates `docs/rules.md` from the built-in rules.

use forestay_policy::rules::{BUILT_IN, CHECKS, Example};

/// The limit per rule and example kind. `forestay rules ID` prints all examples.
const MAX_DISPLAYED_EXAMPLES: usize = 4;

fn format_example(example: &Example) -> String {
    let text = example.get_text().replace('\n', "⏎");
    let code = if text.contains('`') { format!("`` {text} ``") } else { format!("`{text}`") };
    example.get_label().map_or_else(|| code.clone(), |label| format!("{code} ({label})"))
}

pub fn generate_reference() -> String {
    let mut page = String::from(
        "# Rules\n\nGenerated from `core/policy/data/rules`. By default `critical` is denied, `dangerous` is an ask and `risky` is \
         allowed; [a policy](policy.md) can change that. `forestay rules ID` shows all of a rule's examples, each of which runs as a test.\n",
    );
    for rule in BUILT_IN {
        let format_examples = |examples: &[Example]| {
            examples.iter().take(MAX_DISPLAYED_EXAMPLES).map(format_example).collect::<Vec<_>>().join(", ")
        };
        page += &format!(
            "\n## {}\n\n**{}.** {} {}\n\n- Matches: {}\n- Does not match: {}\n",
            rule.id,
            rule.level.as_str(),
            rule.reason.replace("{}", "…"),
            rule.remedy,
            format_examples(&rule.matches),
            format_examples(&rule.not_match),
        );
    }
    page += "\n## Other checks\n\nThese ids also block a call. They are not rules, so `[decisions]` in a policy cannot set them.\n\n";
    page.extend(CHECKS.iter().map(|(id, description)| format!("- `{id}`: {description}\n")));
    page
}
