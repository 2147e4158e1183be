//! The functions that a hook runtime in another language calls.

use forestay_base::outcome::Outcome;
use forestay_base::path::AbsPath;
use forestay_base::platform::Platform;
use forestay_hosts::{Host, MAX_PAYLOAD_BYTES};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{ApiError, Attachments, get_single_attachment, platform};
use crate::hook;
use crate::hook::custom_check::{self, CustomCheckVerdict, Question};

#[derive(Deserialize, JsonSchema)]
pub struct CommandLine {
    /// The arguments after `hook`.
    arguments: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct HookArguments {
    host: Host,
    home: Option<AbsPath>,
    /// The file that contains a custom check.
    checks: Option<String>,
    /// The maximum number of bytes to read from stdin.
    read_limit: u32,
}

impl CommandLine {
    pub(super) fn execute_request(
        self,
        _: Attachments,
        _: &impl Platform,
    ) -> Result<HookArguments, ApiError> {
        let make_usage_error = |cause: &dyn std::fmt::Display| {
            let host_ids = Host::ALL.map(Host::get_id).join("|");
            ApiError::from_invalid_argument(format!(
                "{cause}; usage: hook {host_ids} [--home DIR] [--checks FILE]"
            ))
        };
        let mut arguments = self.arguments.iter().map(String::as_str);
        let (mut host, mut home, mut checks) = (None, None, None);
        while let Some(argument) = arguments.next() {
            let mut next_value =
                || arguments.next().ok_or_else(|| make_usage_error(&format!("{argument} needs a value")));
            match argument {
                "--home" => {
                    home = Some(AbsPath::parse(next_value()?).map_err(|error| make_usage_error(&error))?)
                }
                "--checks" => checks = Some(next_value()?.to_owned()),
                _ if host.is_none() => {
                    host = Some(argument.parse().map_err(|error| make_usage_error(&error))?)
                }
                _ => return Err(make_usage_error(&format!("unexpected argument {argument}"))),
            }
        }
        let host = host.ok_or_else(|| make_usage_error(&"missing host argument"))?;
        Ok(HookArguments { host, home, checks, read_limit: MAX_PAYLOAD_BYTES as u32 + 1 })
    }
}

/// Requests the input of a custom check.
#[derive(Deserialize, JsonSchema)]
pub struct CustomCheckArguments {
    host: Host,
    home: Option<AbsPath>,
}

impl CustomCheckArguments {
    pub(super) fn execute_request(
        self,
        attachments: Attachments,
        platform: &impl Platform,
    ) -> Result<Option<Question>, ApiError> {
        let (input, context) =
            (get_single_attachment(attachments)?, platform::get_context(platform, self.home)?);
        platform::run_with_world(platform, |world| {
            custom_check::build_check_input(self.host, input, &context, world)
        })
    }
}

/// The return value or exception of a custom check.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum CustomCheckResult {
    Returned(CustomCheckVerdict),
    Threw(String),
}

impl CustomCheckResult {
    pub(super) fn execute_request(
        self,
        _: Attachments,
        _: &impl Platform,
    ) -> Result<CustomCheckVerdict, ApiError> {
        Ok(match self {
            Self::Returned(opinion) => opinion,
            Self::Threw(cause) => CustomCheckVerdict::from_failure(&cause),
        })
    }
}

/// The output and exit code of a hook.
#[derive(Serialize, JsonSchema)]
pub struct HookReply {
    stdout: String,
    stderr: String,
    exit_code: u8,
}

fn apply_outcome(outcome: Outcome, platform: &impl Platform) -> HookReply {
    let Outcome { stdout, stderr, exit_code, .. } =
        outcome.apply_writes(&|operation| platform.apply_operation(operation));
    HookReply { stdout, stderr, exit_code }
}

#[derive(Deserialize, JsonSchema)]
pub struct Hook {
    host: Host,
    home: Option<AbsPath>,
    custom_result: Option<CustomCheckVerdict>,
}

impl Hook {
    pub(super) fn execute_request(
        self,
        attachments: Attachments,
        platform: &impl Platform,
    ) -> Result<HookReply, ApiError> {
        let (input, context) =
            (get_single_attachment(attachments)?, platform::get_context(platform, self.home)?);
        let outcome = platform::run_with_world(platform, |world| {
            hook::handle_event_with_custom_check(
                self.host,
                input,
                self.custom_result.as_ref(),
                &context,
                world,
            )
        })?;
        Ok(apply_outcome(outcome, platform))
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct HookFailure {
    host: Host,
    /// Not an `AbsPath`, because an invalid `home` can be the failure.
    home: Option<String>,
    cause: String,
}

impl HookFailure {
    pub(super) fn execute_request(
        self,
        attachments: Attachments,
        platform: &impl Platform,
    ) -> Result<HookReply, ApiError> {
        let (Self { host, home, cause }, input) = (self, get_single_attachment(attachments)?);
        let home = home.as_deref().map(AbsPath::parse).transpose().map_err(|_| ApiError::Internal);
        let outcome = home.and_then(|home| platform::get_context(platform, home)).and_then(|context| {
            platform::run_with_world(platform, |world| {
                hook::handle_failure(host, input, &cause, &context, world)
            })
        });
        let outcome = outcome.unwrap_or_else(|_| hook::handle_failure_without_state(host, input, &cause));
        Ok(apply_outcome(outcome, platform))
    }
}
