//! The output of `rules`.

use forestay_base::text::{escape_text, truncate_and_escape};
use forestay_policy::effective::EffectivePolicy;
use forestay_policy::examples::ExampleFailure;
use forestay_policy::rules::{Example, Rule};
use serde_json::{Value, json};

use super::OutputFormat;
use super::verdict::get_decision_style;

pub fn format_test_results(
    example_count: usize,
    failures: &[ExampleFailure],
    policy: &EffectivePolicy,
    format: OutputFormat,
) -> String {
    if format == OutputFormat::Json {
        let warnings: Vec<_> = policy.warnings.iter().map(ToString::to_string).collect();
        return format!(
            "{}\n",
            json!({"examples": example_count, "failures": failures, "warnings": warnings})
        );
    }
    let lines = failures.iter().map(|failure| {
        format!(
            "{}: `{}`: {}\n",
            escape_text(&failure.rule),
            truncate_and_escape(&failure.example, 200),
            escape_text(&failure.problem)
        )
    });
    format!("{}Ran {example_count} examples: {} failed.\n", lines.collect::<String>(), failures.len())
}

/// Describes an id that blocks calls but is not a rule.
pub fn format_check(id: &str, description: &str, format: OutputFormat) -> String {
    match format {
        OutputFormat::Json => format!("{}\n", json!({"id": id, "reason": description})),
        OutputFormat::Text => format!("{id}\n\n{description}\n"),
    }
}

/// Explains a single rule, or lists several. JSON is an array unless `requested_id` is that rule's id.
pub fn format_rules(
    rules: &[&Rule],
    requested_id: Option<&str>,
    policy: &EffectivePolicy,
    format: OutputFormat,
) -> String {
    let to_json = |rule: &&Rule| {
        let mut value = json!(rule);
        value["decision"] = json!(policy.resolve_decision(&rule.id, rule.level).value);
        value
    };
    let format_line = |rule: &&Rule| {
        format!("{}  {}\n", format_heading(policy, rule), escape_text(&rule.reason.replace("{}", "…")))
    };
    match (rules, format) {
        ([rule], OutputFormat::Json) if requested_id == Some(&rule.id) => format!("{}\n", to_json(rule)),
        (_, OutputFormat::Json) => format!("{}\n", rules.iter().map(to_json).collect::<Value>()),
        ([rule], OutputFormat::Text) => format_explanation(policy, rule),
        (_, OutputFormat::Text) => rules.iter().map(format_line).collect(),
    }
}

fn format_heading(policy: &EffectivePolicy, rule: &Rule) -> String {
    let decision = policy.resolve_decision(&rule.id, rule.level).value;
    let style = get_decision_style(decision);
    format!("{:<21} {style}{:<5}{style:#}", escape_text(&rule.id), decision.as_str())
}

fn format_explanation(policy: &EffectivePolicy, rule: &Rule) -> String {
    let format_example = |example: &Example| {
        format!(
            "  {}{}\n",
            escape_text(example.get_text()),
            example.get_label().map(|label| format!("   ({label})")).unwrap_or_default()
        )
    };
    format!(
        "{} ({})\n\n{}\nSafer: {}\n\nCatches:\n{}\nLeaves alone:\n{}",
        format_heading(policy, rule),
        rule.level.as_str(),
        escape_text(&rule.reason.replace("{}", "…")),
        escape_text(&rule.remedy),
        rule.matches.iter().map(format_example).collect::<String>(),
        rule.not_match.iter().map(format_example).collect::<String>(),
    )
}
