//! Decides whether an override allows a blocked call.

use forestay_base::context::Context;
use forestay_base::outcome::Outcome;
use forestay_base::world::{FileOperation, World};
use forestay_hosts::{Event, HookResponse, PROBE_SESSION};
use forestay_policy::verdict::{Decision, UNCHECKED_RULE_ID, Verdict};

use super::identity;
use super::tokens::{OverrideKind, OverrideToken, OverrideTokens};
use super::unchecked::find_protected_name;
use crate::log::{self, LogRecord};

/// A call whose decision is ask or deny.
pub struct BlockedCall<'a> {
    pub event: &'a Event,
    pub verdict: &'a Verdict,
    /// Its command or path, for the log.
    pub call: &'a str,
    /// The message of the deny or ask response.
    pub reason: String,
}

pub fn apply_overrides(blocked_call: &BlockedCall, context: &Context, world: &dyn World) -> Outcome {
    let BlockedCall { event, verdict, .. } = *blocked_call;
    if event.get_session_id() == Some(PROBE_SESSION) {
        return blocked_call.build_outcome(None);
    }
    let record = |kind| {
        LogRecord::from_call(kind, event, blocked_call.call, verdict.iter_blocking_findings(), context)
    };
    let mut blocked_record =
        record(if blocked_call.prompts_user() { log::LogEventKind::Ask } else { log::LogEventKind::Deny });
    if verdict.iter_blocking_findings().any(|finding| finding.is_self_protection()) {
        return Outcome {
            writes: log::append_record(&blocked_record, context, world),
            ..blocked_call.build_outcome(None)
        };
    }

    let is_unchecked = verdict.iter_blocking_findings().any(|finding| finding.rule == UNCHECKED_RULE_ID);
    if let Some(name) = is_unchecked.then(|| find_protected_name(event)).flatten() {
        let reason = format!(
            "{}\nNo override applies to a call that cannot be checked and mentions `{name}`.",
            blocked_call.reason
        );
        return Outcome {
            writes: log::append_record(&blocked_record, context, world),
            ..HookResponse::Deny(reason).to_outcome(event)
        };
    }

    let tokens = OverrideTokens::load_all(context, world);
    let pass = HookResponse::Pass.to_outcome(event);
    let overridden_record = LogRecord { event: log::LogEventKind::Lifted, ..blocked_record.clone() };
    let log_override = |override_name: &str, id: Option<&str>| {
        let record = LogRecord {
            control: Some(override_name.into()),
            id: id.map(String::from),
            ..overridden_record.clone()
        };
        log::append_record(&record, context, world)
    };
    if tokens.iter_active(OverrideKind::Off).next().is_some() {
        return Outcome { writes: log_override("off", None), ..pass };
    }
    let call_hash = identity::hash_call(event, verdict);
    if let Some(consumed_token) = tokens
        .iter_active(OverrideKind::Consumed)
        .find(|token| identity::is_same_tool_use(event, &call_hash, token.split_key()))
    {
        let is_last = identity::get_opening_tool_use_id(event).is_none();
        let writes = is_last
            .then(|| FileOperation::Remove { path: consumed_token.get_path(context) }.into_optional_write());
        return Outcome { writes: writes.into_iter().collect(), ..pass };
    }

    let mut outcome = Outcome {
        writes: log::append_record(&blocked_record, context, world),
        ..blocked_call.build_outcome(None)
    };
    // An invalid payload does not identify its call, so `allow` could not be limited to that call.
    if event.invalid_input.is_none() {
        let id = hex::encode(&context.entropy[..4]);
        let denied_token_path =
            OverrideToken::new(OverrideKind::Denied, format!("{id}.{call_hash}"), context).get_path(context);
        blocked_record.id = Some(id);
        // If the token cannot be stored, its id is unusable, so the response omits it.
        let without_id =
            std::mem::replace(&mut outcome, blocked_call.build_outcome(blocked_record.id.as_deref()));
        outcome.writes.extend(tokens.remove_expired(context));
        // `Append` avoids an fsync. It is safe because the file name is new and unknown to others until the response is
        // sent.
        outcome.writes.push(
            FileOperation::Append { path: denied_token_path, bytes: blocked_record.to_json_line().into() }
                .into_required_write(without_id),
        );
        outcome.writes.extend(log::append_record(&blocked_record, context, world));
    }

    // Builds the fallback chain in reverse: a hook that loses the race for one token tries the next.
    let allowances =
        tokens.iter_active(OverrideKind::Allowed).filter(|token| token.split_key().1 == call_hash);
    let mut usable_tokens: Vec<_> = allowances.chain(tokens.iter_active(OverrideKind::Skip)).collect();
    usable_tokens.sort_by_key(|token| (token.kind == OverrideKind::Allowed, &token.key));
    let opening_tool_use = identity::get_opening_tool_use_id(event);
    for token in usable_tokens {
        let from = token.get_path(context);
        let consume_operation = match &opening_tool_use {
            None => FileOperation::Remove { path: from },
            Some(tool_use) => {
                let to = OverrideToken {
                    kind: OverrideKind::Consumed,
                    key: format!("{tool_use}.{call_hash}"),
                    ..token.clone()
                }
                .get_path(context);
                if event.host.get_spec().capabilities.runs_imported_hooks && !tool_use.is_empty() {
                    // The host also runs an imported copy of the hook. If that copy consumed the token, `to`
                    // exists, and renaming it to itself succeeds.
                    let duplicate_hook_check = FileOperation::Rename { from: to.clone(), to: to.clone() };
                    outcome = Outcome {
                        writes: vec![duplicate_hook_check.into_required_write(outcome)],
                        ..pass.clone()
                    };
                }
                FileOperation::Rename { from, to }
            }
        };
        let log = match token.kind {
            OverrideKind::Allowed => log_override("allow", Some(token.split_key().0)),
            _ => log_override("skip", None),
        };
        outcome = Outcome {
            writes: [consume_operation.into_required_write(outcome)].into_iter().chain(log).collect(),
            ..pass.clone()
        };
    }
    outcome
}

impl BlockedCall<'_> {
    fn prompts_user(&self) -> bool {
        self.verdict.decision == Decision::Ask && self.event.can_ask()
    }

    fn build_outcome(&self, id: Option<&str>) -> Outcome {
        let reason = &self.reason;
        let reply = match id {
            _ if self.prompts_user() => HookResponse::Ask(reason.clone()),
            Some(id) => HookResponse::Deny(format!(
                "{reason}\nIf the user wants exactly this call, they can run `forestay allow {id}` in their own \
                 terminal. Then repeat it unchanged."
            )),
            None => HookResponse::Deny(reason.clone()),
        };
        reply.to_outcome(self.event)
    }
}
