//! An effect as text: the form that rules match and that custom checks receive.

use forestay_base::path::AbsPath;
use forestay_base::span::Span;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Action, Effect, Resource, Target};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Effect")]
pub struct EffectSummary {
    pub action: Action,
    pub target: Target,
    /// The path or resource acted on, if any. `…` represents unknown text.
    pub subject: String,
    /// True if the effect occurs only when an earlier step, such as a `cd`, fails.
    #[serde(rename = "doubtful")]
    pub after_failed_cd: bool,
    pub span: Option<Span>,
    /// `file:line`, inside a script.
    pub location: Option<String>,
    /// The working directory of an [`Action::Run`].
    #[serde(rename = "folder")]
    pub directory: Option<AbsPath>,
}

impl From<&Effect> for EffectSummary {
    fn from(effect: &Effect) -> Self {
        let location = effect.provenance.location.as_ref();
        Self {
            action: effect.action,
            target: effect.target,
            subject: effect.resource.to_subject(),
            after_failed_cd: effect.provenance.after_failed_cd,
            span: effect.provenance.span,
            location: location.map(|location| format!("{}:{}", location.file_name, location.line)),
            directory: match &effect.resource {
                Resource::Command { cwd, .. } => Some(cwd.clone()),
                _ => None,
            },
        }
    }
}
