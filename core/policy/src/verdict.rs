//! The result of a guard check.

use forestay_base::span::Span;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Decision {
    /// Not blocked. The host's own permissions still apply.
    #[default]
    Allow,
    Ask,
    Deny,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    /// No data is at risk.
    #[default]
    Safe,
    /// Has effects that can be undone.
    Risky,
    /// Destroys work or has a wide impact, but is sometimes intended.
    Dangerous,
    /// Irreversible.
    Critical,
}

impl Decision {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Allow => "allow",
            Self::Ask => "ask",
            Self::Deny => "deny",
        }
    }
}

impl Level {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Safe => "safe",
            Self::Risky => "risky",
            Self::Dangerous => "dangerous",
            Self::Critical => "critical",
        }
    }
}

/// The id prefix of the rules that protect the guard itself.
pub const GUARD_RULE_PREFIX: &str = "guard.";

/// The rule for a call that could not be analyzed.
pub const UNCHECKED_RULE_ID: &str = "guard.unchecked";

/// One rule match. Its strings are already masked and escaped.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Finding {
    pub rule: String,
    pub level: Level,
    pub decision: Decision,
    /// What would be lost.
    pub reason: String,
    /// A safer alternative.
    pub remedy: String,
    /// The part of the call that matched the rule.
    pub part: String,
    pub span: Option<Span>,
    /// `file:line`, if the match is in a script that the command runs.
    pub location: Option<String>,
}

impl Finding {
    /// Returns true if the rule protects the guard itself. No override or policy disables such a rule.
    pub fn is_self_protection(&self) -> bool {
        self.rule.starts_with(GUARD_RULE_PREFIX) && self.rule != UNCHECKED_RULE_ID
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Verdict {
    pub decision: Decision,
    pub level: Level,
    /// Sorted by strictness, strictest first.
    pub findings: Vec<Finding>,
}

impl Verdict {
    pub fn from_findings(mut findings: Vec<Finding>) -> Self {
        findings.sort_by_key(|finding| std::cmp::Reverse((finding.decision, finding.level)));
        Self {
            decision: findings.first().map(|finding| finding.decision).unwrap_or_default(),
            level: findings.iter().map(|finding| finding.level).max().unwrap_or_default(),
            findings,
        }
    }

    /// Iterates over the findings whose decision is ask or deny.
    pub fn iter_blocking_findings(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| finding.decision != Decision::Allow)
    }
}
