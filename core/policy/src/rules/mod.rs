//! Evaluates rules against effects. Built-in rules are compiled from `data/rules`; a policy adds custom rules in the
//! same format.

mod checks;
mod rule;

use std::borrow::Cow;

use forestay_analyzer::effect::{Action, Target};

pub use self::checks::CHECKS;
pub use self::rule::{BaseDirectories, Example, Input, Rule, When};
use crate::verdict::Level;

include!(concat!(env!("OUT_DIR"), "/rules.rs"));

/// Returns true if `id` equals `family` or belongs to it, as `git.force-push` belongs to `git`.
pub fn is_in_family(id: &str, family: &str) -> bool {
    id.strip_prefix(family).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}
