//! The rule format, and the matching of its `when` conditions against an effect.

use std::borrow::Cow;
use std::cell::OnceCell;

use forestay_analyzer::Wildcard;
use forestay_analyzer::effect::{Action, EffectSummary, Target};
use forestay_analyzer::path_classes::{PathSet, resolve_pattern};
use forestay_base::path::AbsPath;
use regex_lite::Regex;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};

use crate::verdict::Level;

type Text = Cow<'static, str>;

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Rule {
    pub id: Text,
    pub when: When,
    pub level: Level,
    /// What would be lost. `{}` is replaced by the path or other subject of the effect.
    pub reason: Text,
    /// A safer alternative.
    #[serde(default)]
    pub remedy: Text,
    /// Calls that the rule must match.
    #[serde(default, rename = "match")]
    pub matches: Cow<'static, [Example]>,
    /// Similar calls that the rule must not match.
    #[serde(default)]
    pub not_match: Cow<'static, [Example]>,
}

/// Every specified condition must match. A condition takes one value, or a list in which any value may match.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct When {
    #[serde(default, deserialize_with = "one_or_more", skip_serializing_if = "<[_]>::is_empty")]
    #[schemars(with = "OneOrMore<Action>")]
    pub effect: Cow<'static, [Action]>,
    #[serde(default, deserialize_with = "one_or_more", skip_serializing_if = "<[_]>::is_empty")]
    #[schemars(with = "OneOrMore<Target>")]
    pub target: Cow<'static, [Target]>,
    /// The path acted on, written as under `[paths]`.
    #[serde(default, deserialize_with = "one_or_more", skip_serializing_if = "<[_]>::is_empty")]
    #[schemars(with = "OneOrMore<String>")]
    pub path: Cow<'static, [String]>,
    /// A program's name, then words that must all be among its arguments, in any order. `*` is a wildcard.
    #[serde(default, deserialize_with = "one_or_more", skip_serializing_if = "<[_]>::is_empty")]
    #[schemars(with = "OneOrMore<String>")]
    pub command: Cow<'static, [String]>,
    /// An MCP tool's name, as `mcp__server__tool`. `*` is a wildcard.
    #[serde(default, deserialize_with = "one_or_more", skip_serializing_if = "<[_]>::is_empty")]
    #[schemars(with = "OneOrMore<String>")]
    pub tool: Cow<'static, [String]>,
    /// Searched for in the resolved command line; with `tool`, in the name and arguments; with `effect`, in the path.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub regex: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged)]
enum OneOrMore<T> {
    One(T),
    More(Vec<T>),
}

/// Deserializes strings first, so that an error names the invalid value and the valid ones.
fn one_or_more<'de, D: Deserializer<'de>, T: Deserialize<'de> + Clone>(
    input: D,
) -> Result<Cow<'static, [T]>, D::Error> {
    let texts = match OneOrMore::<String>::deserialize(input)
        .map_err(|_| serde::de::Error::custom("expected a string or a list of strings"))?
    {
        OneOrMore::One(text) => vec![text],
        OneOrMore::More(texts) => texts,
    };
    texts.into_iter().map(|text| T::deserialize(serde::de::value::StringDeserializer::new(text))).collect()
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(
    untagged,
    expecting = "a bash command, or a table with one of the keys powershell, cmd, codex, read, write, tool and typed"
)]
pub enum Example {
    Bash(Text),
    Other(Input),
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Input {
    Powershell(Text),
    Cmd(Text),
    /// A bash command, as Codex runs it.
    Codex(Text),
    Read(Text),
    Write(Text),
    /// An MCP tool's name, optionally followed by its arguments as JSON.
    Tool(Text),
    /// Text that Cursor types into a running program.
    Typed(Text),
}

impl Rule {
    /// Returns true if the rule protects the guard itself. No policy loosens such a rule.
    pub fn is_self_protection(&self) -> bool {
        self.id.starts_with(crate::verdict::GUARD_RULE_PREFIX)
    }
}

impl When {
    pub const fn from_effects_and_targets(effect: &'static [Action], target: &'static [Target]) -> Self {
        let no_patterns = &[];
        Self {
            effect: Cow::Borrowed(effect),
            target: Cow::Borrowed(target),
            path: Cow::Borrowed(no_patterns),
            command: Cow::Borrowed(no_patterns),
            tool: Cow::Borrowed(no_patterns),
            regex: None,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.effect.is_empty()
            && self.target.is_empty()
            && self.path.is_empty()
            && self.command.is_empty()
            && self.tool.is_empty()
            && self.regex.is_none()
    }

    pub(crate) fn to_matcher(&self) -> RuleMatcher<'_> {
        RuleMatcher { when: self, regex: OnceCell::new() }
    }
}

/// A `when` with its regex, which is compiled only if all other conditions match.
pub(crate) struct RuleMatcher<'w> {
    when: &'w When,
    regex: OnceCell<Result<Regex, regex_lite::Error>>,
}

impl RuleMatcher<'_> {
    pub fn matches_effect(
        &mut self,
        effect: &EffectSummary,
        base_directories: Option<&BaseDirectories>,
    ) -> bool {
        let when = self.when;
        let is_action_match = match effect.action {
            action if !when.effect.is_empty() => when.effect.contains(&action),
            Action::Call => !when.tool.is_empty(),
            Action::Run => {
                !when.command.is_empty()
                    || (when.tool.is_empty() && when.path.is_empty() && when.target.is_empty())
            }
            _ => {
                when.command.is_empty()
                    && when.tool.is_empty()
                    && !(when.path.is_empty() && when.target.is_empty())
            }
        };
        let is_empty_or_any = |patterns: &[String], is_match: &dyn Fn(&str) -> bool| {
            patterns.is_empty() || patterns.iter().any(|pattern| is_match(pattern))
        };
        is_action_match
            && (when.target.is_empty() || when.target.contains(&effect.target))
            && is_empty_or_any(&when.command, &|pattern| matches_command(pattern, &effect.subject))
            && is_empty_or_any(&when.tool, &|pattern| {
                matches_tool(pattern, effect.subject.split(' ').next().unwrap_or_default())
            })
            && is_empty_or_any(&when.path, &|pattern| {
                base_directories.is_some_and(|directories| directories.matches_path(pattern, &effect.subject))
            })
            && when.regex.as_ref().filter(|_| forestay_base::IS_FULL_BUILD).is_none_or(|regex| {
                self.regex
                    .get_or_init(|| Regex::new(regex))
                    .as_ref()
                    .is_ok_and(|regex| regex.is_match(&effect.subject))
            })
    }

    pub fn get_regex_error(&self) -> Option<&regex_lite::Error> {
        self.regex.get()?.as_ref().err()
    }
}

/// The directories that a policy's path patterns are relative to.
#[derive(Debug, Clone)]
pub struct BaseDirectories {
    pub home: AbsPath,
    pub project: AbsPath,
}

impl BaseDirectories {
    /// Returns true if `path_text`, which may have wildcards, can match `pattern`.
    fn matches_path(&self, pattern: &str, path_text: &str) -> bool {
        if !forestay_base::IS_FULL_BUILD {
            return false;
        }
        let mut path_set = PathSet::default();
        path_set.add_pattern(resolve_pattern(pattern, &self.home, &self.project, &self.project.join("/")));
        path_set.may_match_subject(path_text)
    }
}

fn matches_command(pattern: &str, line: &str) -> bool {
    let (mut patterns, mut words) = (pattern.split_whitespace(), line.split(' '));
    // `--context=prod` is also `--context` and `prod`.
    let matches_word = |pattern: &Wildcard<'_>, word: &str| {
        pattern.is_match(word)
            || word
                .split_once('=')
                .is_some_and(|(option, value)| pattern.is_match(option) || pattern.is_match(value))
    };
    patterns.next().zip(words.next()).is_some_and(|(pattern, program)| {
        Wildcard::new(pattern).is_match(program)
            || pattern.rsplit('/').next().is_some_and(|name| name.eq_ignore_ascii_case(program))
    }) && patterns.map(Wildcard::new).all(|pattern| words.clone().any(|word| matches_word(&pattern, word)))
}

/// A bare tool name matches that tool on any server.
fn matches_tool(pattern: &str, name: &str) -> bool {
    let pattern = Wildcard::new(pattern);
    pattern.is_match(name) || name.rsplit("__").next().is_some_and(|tool| pattern.is_match(tool))
}
