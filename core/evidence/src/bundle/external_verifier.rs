//! The external verifier, which evaluates bundles whose rules Forestay does not implement.

use forestay_analyzer::mask::mask_secrets;
use forestay_base::context::Os;
use forestay_base::path::AbsPath;
use forestay_base::text::truncate_and_escape;
use forestay_base::world::ProcessSpec;
use forestay_policy::bundle::BundleDecision;

use super::archive::MAX_CONTROL_BYTES;
use super::files::BundleVerifier;
use super::json::{Json, JsonLimits, JsonParser};
use super::refusal::{BundleError, RefusalCode, Result};

const COMMAND_TIMEOUT_MS: u64 = 120_000;
/// Well below the hosts' hook timeout.
const HOOK_TIMEOUT_MS: u64 = 20_000;

pub(crate) struct ExternalVerifier<'o> {
    pub name: &'o str,
    /// Runs the verifier and returns its stdout.
    pub run: &'o dyn Fn() -> Result<Vec<u8>>,
}

impl ExternalVerifier<'_> {
    /// Returns the verifier's decision and reason, which must equal the `stored` ones.
    pub fn confirm_decision(&self, stored: &Json) -> Result<(BundleDecision, String)> {
        fn extract_verdict(decision: &Json) -> Option<(BundleDecision, String)> {
            Some((decision.read_field("decision").ok()?, decision.get("reason")?.as_str()?.to_owned()))
        }
        let output = (self.run)()?;
        let output = Some(&output).filter(|output| output.len() <= 2 * MAX_CONTROL_BYTES);
        let output = output.and_then(|output| {
            JsonParser::with_memory_in_use(0).parse_document(output, JsonLimits::DECISION).ok()
        });
        match output.as_ref().and_then(extract_verdict) {
            None => Err(BundleError::new(
                RefusalCode::OutsideVerifierFailed,
                "the outside verifier printed no decision",
            )),
            Some(found) if Some(&found) == extract_verdict(stored).as_ref() => Ok(found),
            Some((decision, reason)) => Err(BundleError::new(
                RefusalCode::DecisionMismatch,
                format!(
                    "the outside verifier gives {} ({reason}), which is not the stored decision",
                    decision.as_str()
                ),
            )),
        }
    }
}

impl BundleVerifier<'_> {
    /// Returns the stdout of `COMMAND replay BUNDLE --json`.
    pub(super) fn run_external_verifier(&self, command: &str, bundle: &AbsPath) -> Result<Vec<u8>> {
        let make_error = |message: &str| {
            BundleError::new(RefusalCode::OutsideVerifierFailed, format!("the outside verifier {message}"))
        };
        let mut argv = shlex::split(command)
            .filter(|argv| !argv.is_empty())
            .ok_or_else(|| make_error("is not a command line"))?;
        argv.extend(["replay".into(), bundle.to_string(), "--json".into()]);
        let cwd = self.context.cwd.clone();
        let mut spec =
            ProcessSpec { argv, cwd, env: Vec::new(), stdin: Vec::new(), timeout_ms: COMMAND_TIMEOUT_MS };
        if self.in_hook {
            AbsPath::parse(&spec.argv[0])
                .map_err(|_| make_error("must be named by its absolute path to run in a hook"))?;
            spec = ProcessSpec {
                cwd: self.context.get_state_directory(),
                env: self.build_sanitized_env(),
                timeout_ms: HOOK_TIMEOUT_MS,
                ..spec
            };
        }
        let output =
            self.world.run_process(spec).map_err(|error| make_error(&format!("did not run: {error}")))?;
        if output.exit_code != Some(0) {
            let stderr = String::from_utf8_lossy(&output.stderr);
            let last_line = stderr.trim().lines().next_back().unwrap_or("it gave no reason");
            return Err(make_error(&format!(
                "rejected the bundle: {}",
                truncate_and_escape(&mask_secrets(last_line), 300)
            )));
        }
        Ok(output.stdout)
    }

    /// Overrides the environment variables that control which code a program loads.
    fn build_sanitized_env(&self) -> Vec<(String, String)> {
        let loads_code = |name: &&String| {
            ["PYTHON", "NODE_", "LD_", "DYLD_", "UV_", "PIP_", "XDG_", "BASH_ENV"]
                .iter()
                .any(|prefix| name.starts_with(prefix))
        };
        let cleared = self.context.env.keys().filter(loads_code).map(|name| (name.clone(), String::new()));
        let path =
            (self.context.os != Os::Windows).then(|| ("PATH".into(), "/usr/local/bin:/usr/bin:/bin".into()));
        cleared.chain(path).chain([("HOME".into(), self.context.home.to_string())]).collect()
    }
}
