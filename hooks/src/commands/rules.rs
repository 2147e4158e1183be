//! `forestay rules`: lists, explains and tests the rules under the effective policy.

use std::io::Write;

use anyhow::Context;
use forestay::render::{OutputFormat, rules as render};
use forestay_base::diagnostic::Diagnostic;
use forestay_base::text::escape_text;
use forestay_policy::effective::EffectivePolicy;
use forestay_policy::rules;

use super::error::CliError;
use crate::system::{self, NativeWorld};

#[derive(clap::Args)]
pub struct RulesArgs {
    /// A rule to explain, or a family such as `git`
    #[arg(value_name = "RULE")]
    id: Option<String>,
    /// Check the policy files, and run every rule's examples
    #[arg(long, conflicts_with = "id")]
    test: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

/// Loads the policy for the working directory, and prints its warnings to stderr.
pub fn load_policy(context: &forestay_base::context::Context) -> EffectivePolicy {
    let policy = EffectivePolicy::load(context, &[&context.cwd], &NativeWorld);
    for warning in &policy.warnings {
        let _ = writeln!(std::io::stderr(), "forestay: warning: {}", escape_text(&warning.to_string()));
    }
    policy
}

pub fn run_rules_command(args: RulesArgs) -> Result<u8, CliError> {
    let context = system::build_context(None)?;
    let policy = load_policy(&context);
    if let Some(error) = policy.errors.first() {
        return Err(Diagnostic::from(error).into());
    }
    let format = OutputFormat::from_json_flag(args.json);
    let (text, exit_code) = if args.test {
        let (example_count, failures) = forestay_policy::examples::test_examples(&policy);
        let text = render::format_test_results(example_count, &failures, &policy, format);
        (text, u8::from(!failures.is_empty() || !policy.warnings.is_empty()))
    } else {
        (describe_rules(&policy, args.id.as_deref(), format)?, 0)
    };
    anstream::stdout().write_all(text.as_bytes()).context("cannot write to stdout")?;
    Ok(exit_code)
}

fn describe_rules(
    policy: &EffectivePolicy,
    id: Option<&str>,
    format: OutputFormat,
) -> Result<String, CliError> {
    if let Some((id, description)) = rules::CHECKS.iter().find(|(known, _)| Some(*known) == id) {
        return Ok(render::format_check(id, description, format));
    }
    let selected_rules: Vec<_> =
        policy.iter_rules().filter(|rule| id.is_none_or(|id| rules::is_in_family(&rule.id, id))).collect();
    if selected_rules.is_empty() {
        let message = policy.format_unknown_rule_error(id.unwrap_or_default());
        return Err(Diagnostic::new("policy.unknown-rule", message).into());
    }
    Ok(render::format_rules(&selected_rules, id, policy, format))
}
