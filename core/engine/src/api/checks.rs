//! The `check` function: analyzes a call without executing it.

use forestay_base::context::Context;
use forestay_base::path::AbsPath;
use forestay_base::platform::Platform;
use forestay_base::request::Shell;
use forestay_base::world::NullWorld;
use forestay_policy::effective::EffectivePolicy;
use forestay_policy::request::{CheckKind, Request};
use forestay_policy::verdict::Verdict;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{ApiError, Attachments, platform};

#[derive(Deserialize, JsonSchema)]
pub struct CheckArguments {
    kind: CheckKind,
    /// The command, or the path.
    input: String,
    options: Option<CheckOptions>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "an object of options")]
struct CheckOptions {
    /// The call's working directory. Defaults to the current directory.
    cwd: Option<String>,
    /// The home directory, whose format selects POSIX or Windows paths. Defaults to the user's.
    home: Option<AbsPath>,
    /// The language of a command. Defaults to bash.
    shell: Option<Shell>,
    /// Also read the policy, symlinks, scripts and git's state, as the hook does.
    disk: Option<bool>,
}

impl CheckArguments {
    pub(super) fn is_short_running(&self) -> bool {
        self.input.len() < 4096 && self.options.as_ref().is_none_or(|options| options.disk != Some(true))
    }

    pub(super) fn execute_request(
        self,
        _: Attachments,
        platform: &impl Platform,
    ) -> Result<Verdict, ApiError> {
        let CheckOptions { cwd, home, shell, disk } = self.options.unwrap_or_default();
        let request = Request { input: self.input, kind: self.kind, shell, ..Request::default() };
        if disk == Some(true) {
            let context =
                Request { cwd, ..Request::default() }.build_context(&platform::get_context(platform, home)?);
            return platform::run_with_world(platform, |world| {
                request.run_check(&context, &EffectivePolicy::load(&context, &[&context.cwd], world), world)
            });
        }
        let context = match (home, cwd.as_deref().map(AbsPath::parse)) {
            (Some(home), Some(Ok(cwd))) => Context::new_minimal(home, cwd),
            (home, _) => platform::get_directories(platform, home)?.into_context(cwd.as_deref()),
        };
        Ok(request.run_check(&context, &EffectivePolicy::default(), &NullWorld))
    }
}
