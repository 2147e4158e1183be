//! The precedence of the policy's sources, for every setting.

use forestay_analyzer::Wildcard;
use forestay_analyzer::path_classes::resolve_pattern;
use forestay_base::path::AbsPath;

use super::{EffectivePolicy, PolicyScope, PolicySource};
use crate::file::Profile;
use crate::verdict::{Decision, GUARD_RULE_PREFIX, Level};
use crate::{bundle, model_review};

/// The file that set a value.
#[derive(Debug, Clone, PartialEq)]
pub struct Origin {
    pub scope: PolicyScope,
    pub path: AbsPath,
}

#[derive(Debug, Clone, Default)]
pub struct Setting<T> {
    pub value: T,
    /// `None` for a built-in default.
    pub origin: Option<Origin>,
    /// Neither the user nor a project can change the value.
    pub is_locked: bool,
}

impl<T> Setting<T> {
    fn from_source(value: T, source: &PolicySource) -> Self {
        let origin = Origin { scope: source.scope, path: source.path.clone() };
        Self { value, origin: Some(origin), is_locked: source.scope == PolicyScope::Managed }
    }

    fn merge_value(&mut self, value: Option<T>, source: &PolicySource) {
        if let Some(value) = value.filter(|_| !self.is_locked) {
            *self = Self::from_source(value, source);
        }
    }
}

impl EffectivePolicy {
    /// Adds the patterns of `source`, which are relative to `home` and `project`.
    pub(super) fn merge_paths(&mut self, source: &PolicySource, home: &AbsPath, project: &AbsPath) {
        let (patterns, root) = (&source.file.paths, project.join("/"));
        let disposable =
            if source.scope == PolicyScope::UnapprovedProject { &[][..] } else { &patterns.disposable };
        for (path_set, patterns, search_root) in [
            (&mut self.paths.protected, &patterns.protected[..], &root),
            (&mut self.paths.secret, &patterns.secret, &root),
            (&mut self.paths.disposable, disposable, project),
        ] {
            for pattern in patterns {
                path_set.add_pattern(resolve_pattern(pattern.get_ref(), home, project, search_root));
            }
        }
    }

    /// Resolves the settings that have one value. An unapproved project can only tighten them.
    pub(super) fn merge_settings(&mut self) {
        for source in &self.sources {
            let (file, is_trusted) = (&source.file, source.scope != PolicyScope::UnapprovedProject);
            self.drift_hold.merge_value(file.drift.hold.filter(|hold| is_trusted || *hold), source);
            // The review sends commands to a model at the user's cost.
            let review = file.second_opinion.clone().filter(|_| is_trusted);
            let is_enabled =
                |settings: &model_review::ModelReviewSettings| settings.cli != model_review::Cli::Off;
            self.model_review.merge_value(review.map(|settings| Some(settings).filter(is_enabled)), source);
        }
        // The managed bundle settings are both the defaults and the upper limit.
        let list_settings = |scopes: &'static [PolicyScope]| {
            let sources = self.sources.iter().filter(|source| scopes.contains(&source.scope));
            sources.map(|source| source.file.bundle.clone())
        };
        let selected = list_settings(&[PolicyScope::Managed])
            .chain(list_settings(&[PolicyScope::User, PolicyScope::ApprovedProject]))
            .fold(bundle::BundleSettings::default(), bundle::BundleSettings::override_with);
        self.bundle = list_settings(&[PolicyScope::UnapprovedProject, PolicyScope::Managed])
            .fold(selected, bundle::BundleSettings::restrict_with);
    }

    /// Returns the decision for the rule `id` at `level`. It is resolved on demand, because most calls match no rule.
    pub fn resolve_decision(&self, id: &str, level: Level) -> Setting<Decision> {
        let get_profile_decision = |profile| match (level, profile) {
            (Level::Critical, _) => Decision::Deny,
            (Level::Dangerous, _) | (Level::Risky, Profile::Strict) => Decision::Ask,
            _ => Decision::Allow,
        };
        let default_decision = get_profile_decision(Profile::Default);
        // A decision for this rule takes precedence over a later file's profile.
        let (mut decision, mut is_explicit) = (default_decision, false);
        let mut setting = Setting { value: default_decision, origin: None, is_locked: false };
        for source @ PolicySource { scope, file, minimum_decisions, .. } in &self.sources {
            // The longest pattern is the most specific.
            let explicit_decision = file
                .decisions
                .iter()
                .filter(|(key, _)| Wildcard::new(key.get_ref()).is_match(id))
                .max_by_key(|(key, _)| (key.get_ref() == id, key.get_ref().len()));
            let (explicit_decision, profile_decision) =
                (explicit_decision.map(|(_, decision)| *decision), file.profile.map(get_profile_decision));
            decision = match scope {
                PolicyScope::User | PolicyScope::ApprovedProject => {
                    explicit_decision.or(profile_decision.filter(|_| !is_explicit)).unwrap_or(decision)
                }
                PolicyScope::UnapprovedProject => decision.max(
                    explicit_decision
                        .or(profile_decision.filter(|_| level == Level::Risky))
                        .unwrap_or_default(),
                ),
                PolicyScope::Managed => {
                    let is_required = file.profile == Some(Profile::Strict)
                        || file.rule.iter().any(|rule| rule.get_ref().id == id)
                        || (id == "path.protected" && !file.paths.protected.is_empty())
                        || (id.starts_with("secret.") && !file.paths.secret.is_empty());
                    explicit_decision.unwrap_or(if is_required {
                        decision.max(profile_decision.unwrap_or(default_decision))
                    } else {
                        decision
                    })
                }
            };
            for (_, minimum) in minimum_decisions.iter().filter(|(rule_id, _)| rule_id == id) {
                decision = decision.max(*minimum);
            }
            is_explicit |= explicit_decision.is_some();
            if decision != setting.value || explicit_decision == Some(decision) {
                setting = Setting::from_source(decision, source);
            }
        }
        if id.starts_with(GUARD_RULE_PREFIX) && decision <= default_decision {
            return Setting { value: default_decision, origin: None, is_locked: true };
        }
        setting
    }
}
