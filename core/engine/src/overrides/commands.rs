//! The user's override commands. None reads the policy, so they work when it is invalid.

use forestay_base::context::Context;
use forestay_base::outcome::Outcome;
use forestay_base::world::{FileOperation, QueryError, World};

use super::reserve::{MINIMAL_RECORD, ensure_reserve, get_reserve_path, has_reserve};
use super::tokens::{OverrideKind, OverrideToken, OverrideTokens, get_token_directory};
use crate::error::EngineError;
use crate::log::{self, LogRecord, format_timestamp};

pub const MAX_SKIPS: u8 = 10;

#[derive(Debug, Clone)]
pub enum OverrideCommand {
    Allow { id: String },
    Skip { call_count: u64 },
    Off { duration_ms: u64 },
    On,
}

/// Alternative operations with the same effect, tried in order. The later ones need less disk space.
type OverrideStep = Vec<FileOperation>;

/// What an override command does.
#[derive(Debug)]
pub enum OverrideReport {
    /// `call` is the stored record, because the agent may have described the call incorrectly.
    Allowed {
        call: Box<LogRecord>,
        ttl_ms: u64,
    },
    Skipped {
        call_count: u8,
        ttl_ms: u64,
    },
    TurnedOff {
        duration_ms: u64,
    },
    TurnedOn,
}

struct OverridePlan {
    steps: Vec<OverrideStep>,
    record: LogRecord,
    report: OverrideReport,
}

/// Takes `render_stdout` because each alternative operation ends in its own copy of the successful outcome.
pub fn run_command(
    command: &OverrideCommand,
    render_stdout: impl FnOnce(&OverrideReport) -> String,
    context: &Context,
    world: &dyn World,
) -> Result<Outcome, EngineError> {
    let plan = build_plan(command, context, world)?;
    let mut failure = Outcome::from_error(EngineError::OverrideSaveFailed, 1);
    // `skip 5` must not leave three skips behind when it reports a failure.
    failure.writes.extend(plan.steps.iter().flatten().filter_map(|operation| match operation {
        FileOperation::Replace { path, .. } => {
            Some(FileOperation::Remove { path: path.clone() }.into_optional_write())
        }
        _ => None,
    }));
    let mut success = Outcome::from_stdout(render_stdout(&plan.report), 0);
    success.writes.extend(ensure_reserve(context, world));
    success.writes.extend(log::append_record(&plan.record, context, world));
    Ok(plan.steps.iter().rfold(success, |remainder, step| prepend_step(step, &remainder, &failure)))
}

/// Returns the outcome that applies the first alternative that succeeds, and then continues as `remainder`.
fn prepend_step(step: &[FileOperation], remainder: &Outcome, failure: &Outcome) -> Outcome {
    step.iter().enumerate().rfold(failure.clone(), |fallback, (index, operation)| {
        let mut outcome = remainder.clone();
        outcome.writes.insert(0, operation.clone().into_required_write(fallback));
        if index > 0 {
            // The runtime appends the error of the preceding alternative.
            outcome.stderr = "forestay: the command took effect despite this error:\n".into();
        }
        outcome
    })
}

fn build_plan(
    command: &OverrideCommand,
    context: &Context,
    world: &dyn World,
) -> Result<OverridePlan, EngineError> {
    // `on` must not report success if it cannot list the tokens.
    if let Err(cause @ QueryError::Failed(_)) = world.list_directory(&get_token_directory(context)) {
        return Err(EngineError::UnreadableTokens { directory: get_token_directory(context), cause });
    }
    let tokens = OverrideTokens::load_all(context, world);
    let reserve_path = get_reserve_path(context);
    let revoke_tokens = |kinds: &[OverrideKind]| -> Vec<OverrideStep> {
        let matching_tokens = tokens.all.iter().filter(|token| kinds.contains(&token.kind));
        let mut steps: Vec<_> = matching_tokens
            .clone()
            .map(|token| vec![FileOperation::Remove { path: token.get_path(context) }])
            .collect();
        // An `off` token may have been the reserve, which a full disk could not replace.
        if let Some((token, step)) =
            matching_tokens.zip(&mut steps).find(|(token, _)| token.kind == OverrideKind::Off)
        {
            step.insert(0, FileOperation::Rename { from: token.get_path(context), to: reserve_path.clone() });
        }
        steps
    };
    let create_token = |token: &OverrideToken, record: &LogRecord| -> OverrideStep {
        vec![
            FileOperation::Replace { path: token.get_path(context), bytes: record.to_json_line().into() },
            FileOperation::Symlink { path: token.get_path(context), target: MINIMAL_RECORD.into() },
        ]
    };
    let record = |name: &str, expires_ms: Option<u64>| LogRecord {
        control: Some(name.into()),
        until: expires_ms.map(format_timestamp),
        ..LogRecord::new(log::LogEventKind::Control, context)
    };
    match command {
        OverrideCommand::Allow { id } => {
            let id = id.trim().to_ascii_lowercase();
            let denied_token = tokens
                .iter_active(OverrideKind::Denied)
                .find(|token| token.split_key().0 == id)
                .ok_or_else(|| EngineError::UnknownCallId { id: id.clone() })?;
            let blocked_record = denied_token
                .load_record(context, world)
                .map_err(|cause| EngineError::UnreadableCall { id, cause })?;
            let allowed = OverrideToken::new(OverrideKind::Allowed, &denied_token.key, context);
            let report = OverrideReport::Allowed {
                call: Box::new(blocked_record.clone()),
                ttl_ms: OverrideKind::Allowed.get_ttl_ms(),
            };
            let LogRecord { id, host, cwd, call, findings, .. } = blocked_record;
            Ok(OverridePlan {
                steps: vec![vec![FileOperation::Rename {
                    from: denied_token.get_path(context),
                    to: allowed.get_path(context),
                }]],
                record: LogRecord {
                    id,
                    host,
                    cwd,
                    call,
                    findings,
                    ..record("allow", Some(allowed.expires_ms))
                },
                report,
            })
        }
        OverrideCommand::Skip { call_count: calls } => {
            let calls = u8::try_from(*calls).ok().filter(|calls| (1..=MAX_SKIPS).contains(calls));
            let calls = calls.ok_or(EngineError::InvalidSkipCount { max_count: MAX_SKIPS })?;
            let ttl_ms = OverrideKind::Skip.get_ttl_ms();
            let record = LogRecord { calls: Some(calls), ..record("skip", Some(context.now_ms + ttl_ms)) };
            let skips =
                (0..calls).map(|serial| OverrideToken::new(OverrideKind::Skip, serial.to_string(), context));
            let mut steps = revoke_tokens(&[OverrideKind::Skip]);
            steps.extend(skips.map(|skip| create_token(&skip, &record)));
            Ok(OverridePlan { steps, record, report: OverrideReport::Skipped { call_count: calls, ttl_ms } })
        }
        OverrideCommand::Off { duration_ms }
            if !(1000..=OverrideKind::Off.get_ttl_ms()).contains(duration_ms) =>
        {
            Err(EngineError::InvalidOffDuration { max_hours: OverrideKind::Off.get_ttl_ms() / 3_600_000 })
        }
        OverrideCommand::Off { duration_ms } => {
            let off = OverrideToken {
                kind: OverrideKind::Off,
                expires_ms: context.now_ms + duration_ms,
                key: "guard".into(),
            };
            let mut steps = revoke_tokens(&[OverrideKind::Off]);
            let record = record("off", Some(off.expires_ms));
            let mut step = create_token(&off, &record);
            if !steps.is_empty() || has_reserve(context, world) {
                step.insert(1, FileOperation::Rename { from: reserve_path, to: off.get_path(context) });
            }
            steps.push(step);
            Ok(OverridePlan {
                steps,
                record,
                report: OverrideReport::TurnedOff { duration_ms: *duration_ms },
            })
        }
        OverrideCommand::On => Ok(OverridePlan {
            steps: revoke_tokens(&[
                OverrideKind::Off,
                OverrideKind::Skip,
                OverrideKind::Allowed,
                OverrideKind::Consumed,
            ]),
            record: record("on", None),
            report: OverrideReport::TurnedOn,
        }),
    }
}
