//! The effective policy, merged from the managed, user and project files.

mod load;
mod merge;

use forestay_analyzer::path_classes::PathPolicy;
use forestay_base::context::{Context, Os};
use forestay_base::path::AbsPath;
use sha2::{Digest, Sha256};

pub use self::merge::{Origin, Setting};
use crate::file::{PolicyError, PolicyFile};
use crate::model_review;
use crate::names::find_nearest;
use crate::rules::{BUILT_IN, BaseDirectories, Rule};
use crate::verdict::Decision;

pub const PROJECT_FILE: &str = ".forestay.toml";

/// The origin of a policy file, in ascending precedence.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum PolicyScope {
    User,
    /// A project's file whose exact content the user has approved.
    ApprovedProject,
    /// A project's file that can only tighten.
    UnapprovedProject,
    Managed,
}

#[derive(Debug)]
struct PolicySource {
    scope: PolicyScope,
    path: AbsPath,
    file: PolicyFile,
    /// For each rule whose id the file misspells, the decision that it probably meant. It can only tighten.
    minimum_decisions: Vec<(String, Decision)>,
}

/// The policy in force. Its sources are merged once, in `merge.rs`.
#[derive(Debug, Default)]
pub struct EffectivePolicy {
    /// Sorted by scope.
    sources: Vec<PolicySource>,
    /// The errors of unusable policy files. The guard denies every call while this is not empty.
    pub errors: Vec<PolicyError>,
    /// The keys, values and rule ids that this version does not know.
    pub warnings: Vec<PolicyError>,
    bundle_error: Option<PolicyError>,
    pub paths: PathPolicy,
    /// Whether tool calls are blocked until drift is approved.
    pub drift_hold: Setting<bool>,
    pub model_review: Setting<Option<model_review::ModelReviewSettings>>,
    pub bundle: crate::bundle::BundleSettings,
    pub base_directories: Option<BaseDirectories>,
}

pub fn get_managed_policy_path(context: &Context) -> AbsPath {
    context.home.join(match context.os {
        Os::Linux => "/etc/forestay/policy.toml",
        Os::Macos => "/Library/Application Support/Forestay/policy.toml",
        Os::Windows => r"C:\ProgramData\Forestay\policy.toml",
    })
}

/// Returns the path of the marker file whose existence lets the project at `root` loosen the policy with a
/// `.forestay.toml` whose content is `bytes`.
pub fn get_approval_marker_path(context: &Context, root: &AbsPath, bytes: &[u8]) -> AbsPath {
    let digest = Sha256::new().chain_update(root.as_str()).chain_update([0]).chain_update(bytes).finalize();
    context.get_state_directory().join("approved-policies").join(&hex::encode(digest))
}

pub fn generate_schema() -> String {
    format!("{:#}\n", schemars::schema_for!(PolicyFile).as_value())
}

impl EffectivePolicy {
    pub(crate) fn add_protected_path(&mut self, path: &str) {
        AbsPath::parse(path).into_iter().for_each(|path| self.paths.protected.add_pattern(path));
    }

    /// Iterates over the built-in rules, then the custom rules.
    pub fn iter_rules(&self) -> impl Iterator<Item = &Rule> {
        BUILT_IN
            .iter()
            .chain(self.sources.iter().flat_map(|source| source.file.rule.iter().map(|rule| rule.get_ref())))
    }

    pub fn format_unknown_rule_error(&self, id: &str) -> String {
        let nearest_id = find_nearest(id, self.iter_rules().map(|rule| &*rule.id)).unwrap_or_default();
        format!("unknown rule `{id}`; did you mean `{nearest_id}`?")
    }

    /// Returns the reason why no bundle can be accepted, if there is one.
    pub fn get_bundle_error(&self) -> Option<&PolicyError> {
        self.errors.first().or(self.bundle_error.as_ref())
    }

    pub fn has_custom_rules(&self) -> bool {
        self.sources.iter().any(|policy_source| !policy_source.file.rule.is_empty())
    }
}
