//! A check request as plain data, for the CLI and the language bindings.

use forestay_analyzer::path_classes::AnalysisContext;
use forestay_base::context::Context;
use forestay_base::path::AbsPath;
use forestay_base::request::{ContentChange, Shell, ToolRequest};
use forestay_base::world::World;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::effective::EffectivePolicy;
use crate::verdict::Verdict;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "CheckKind")]
pub enum CheckKind {
    #[default]
    Command,
    Read,
    Write,
}

/// Unknown fields are ignored, so a labelled test case deserializes as a request.
#[derive(Debug, Clone, Default, Deserialize)]
pub struct Request {
    /// The command, or the path.
    pub input: String,
    #[serde(default)]
    pub kind: CheckKind,
    pub shell: Option<Shell>,
    pub cwd: Option<String>,
    pub home: Option<AbsPath>,
}

impl Request {
    pub fn to_tool_request(&self) -> ToolRequest<'_> {
        match self.kind {
            CheckKind::Command => {
                ToolRequest::Command { shell: self.shell.unwrap_or_default(), text: &self.input }
            }
            CheckKind::Read => ToolRequest::Read { path: &self.input },
            CheckKind::Write => ToolRequest::Write { path: &self.input, change: ContentChange::Edit("", "") },
        }
    }

    /// Returns `base` with this request's `home` and `cwd` applied.
    pub fn build_context(&self, base: &Context) -> Context {
        let home = self.home.as_ref().unwrap_or(&base.home).clone();
        Context { home, cwd: base.cwd.join(self.cwd.as_deref().unwrap_or_default()), ..base.clone() }
    }

    pub fn run_check(&self, base: &Context, policy: &EffectivePolicy, world: &dyn World) -> Verdict {
        let overridden_context =
            (self.cwd.is_some() || self.home.is_some()).then(|| self.build_context(base));
        let context = overridden_context.as_ref().unwrap_or(base);
        crate::check::check_request(
            &self.to_tool_request(),
            &AnalysisContext::new(context, &context.cwd, &[], &policy.paths, world),
            policy,
        )
    }
}
