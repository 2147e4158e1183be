//! Runs each rule's examples through the full guard.

use std::borrow::Cow;

use forestay_analyzer::effect::Target;
use forestay_analyzer::path_classes::AnalysisContext;
use forestay_base::context::Context;
use forestay_base::path::AbsPath;
use forestay_base::request::{ContentChange, Shell, ToolRequest};
use forestay_base::world::{MemoryWorld, NullWorld, World};
use serde::Serialize;

use crate::effective::EffectivePolicy;
use crate::rules::{Example, Input, Rule};

#[derive(Debug, Serialize)]
pub struct ExampleFailure {
    pub rule: String,
    pub example: String,
    pub problem: String,
}

impl Example {
    pub fn get_text(&self) -> &str {
        match self {
            Self::Bash(text)
            | Self::Other(
                Input::Powershell(text)
                | Input::Cmd(text)
                | Input::Codex(text)
                | Input::Read(text)
                | Input::Write(text)
                | Input::Tool(text)
                | Input::Typed(text),
            ) => text,
        }
    }

    /// Returns a label for the kind of call, or `None` for a bash command.
    pub fn get_label(&self) -> Option<&'static str> {
        let Self::Other(input) = self else { return None };
        Some(match input {
            Input::Powershell(_) => "PowerShell",
            Input::Cmd(_) => "cmd",
            Input::Codex(_) => "in Codex",
            Input::Read(_) => "read",
            Input::Write(_) => "write",
            Input::Tool(_) => "MCP",
            Input::Typed(_) => "typed in Cursor",
        })
    }

    fn to_tool_request(&self) -> Result<ToolRequest<'_>, serde_json::Error> {
        let text = self.get_text();
        Ok(match self {
            Self::Bash(_) | Self::Other(Input::Codex(_)) => ToolRequest::Command { shell: Shell::Bash, text },
            Self::Other(Input::Powershell(_)) => ToolRequest::Command { shell: Shell::Powershell, text },
            Self::Other(Input::Cmd(_)) => ToolRequest::Command { shell: Shell::Cmd, text },
            Self::Other(Input::Read(_)) => ToolRequest::Read { path: text },
            Self::Other(Input::Write(_)) => {
                ToolRequest::Write { path: text, change: ContentChange::Edit("", "") }
            }
            Self::Other(Input::Typed(_)) => ToolRequest::StdinWrite { length: text.len() as u64 },
            Self::Other(Input::Tool(_)) => {
                let (name, input) = text.split_once(' ').unwrap_or((text, "{}"));
                ToolRequest::Tool { name: name.into(), input: Cow::Owned(serde_json::from_str(input)?) }
            }
        })
    }
}

/// Returns the home and project directories that the built-in examples assume.
fn get_default_directories(example: &Example) -> Option<(AbsPath, AbsPath)> {
    let is_windows = matches!(example, Example::Other(Input::Powershell(_) | Input::Cmd(_)));
    let home = AbsPath::parse(if is_windows { r"C:\Users\user" } else { "/home/user" }).ok()?;
    Some((home.clone(), home.join("project")))
}

/// Returns the number of examples run, and the failures. Custom rules are tested in the policy's project directory.
pub fn test_examples(policy: &EffectivePolicy) -> (usize, Vec<ExampleFailure>) {
    let (mut example_count, mut failures) = (0, Vec::new());
    let mut record_failure = |rule: &Rule, example: &str, problem: String| {
        failures.push(ExampleFailure { rule: rule.id.to_string(), example: example.to_owned(), problem })
    };
    let (built_in_count, mut sample_policy) = (crate::rules::BUILT_IN.len(), EffectivePolicy::default());
    sample_policy.add_protected_path("/srv/protected");
    for (index, rule) in policy.iter_rules().enumerate() {
        if let Some((regex, Err(error))) =
            rule.when.regex.as_ref().map(|regex| (regex, regex_lite::Regex::new(regex)))
        {
            record_failure(rule, regex, format!("the regex is invalid: {error}"));
            continue;
        }
        for (example, should_match) in rule
            .matches
            .iter()
            .map(|example| (example, true))
            .chain(rule.not_match.iter().map(|example| (example, false)))
        {
            example_count += 1;
            let (policy, directories) = if index < built_in_count {
                (&sample_policy, get_default_directories(example))
            } else {
                (
                    policy,
                    policy
                        .base_directories
                        .clone()
                        .map(|directories| (directories.home, directories.project))
                        .or_else(|| get_default_directories(example)),
                )
            };
            let Some((home, cwd)) = directories else { continue };
            let context = Context::new_minimal(home, cwd);
            // Examples run against an empty file system, except those of the rule that requires an existing directory.
            let mut memory_world = MemoryWorld::default();
            let has_fixture = rule.when.target.contains(&Target::Unversioned)
                && memory_world.add_file(context.cwd.join("notes/todo.md").as_str(), "").is_ok();
            let world: &dyn World = if has_fixture { &memory_world } else { &NullWorld };
            let mut analysis_context =
                AnalysisContext::new(&context, &context.cwd, &[], &policy.paths, world);
            analysis_context.host_hides_stdin = matches!(example, Example::Other(Input::Codex(_)));
            match example.to_tool_request().map(|request| {
                crate::check::check_request(&request, &analysis_context, policy)
                    .findings
                    .iter()
                    .any(|finding| finding.rule == rule.id)
            }) {
                Ok(matched) if matched == should_match => {}
                Ok(true) => {
                    record_failure(rule, example.get_text(), "expected no match, but the rule matched".into())
                }
                Ok(false) => record_failure(
                    rule,
                    example.get_text(),
                    "expected a match, but the rule did not match".into(),
                ),
                Err(error) => record_failure(
                    rule,
                    example.get_text(),
                    format!("the tool arguments are not valid JSON: {error}"),
                ),
            }
        }
    }
    (example_count, failures)
}
