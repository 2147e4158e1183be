//! `brokered_file_write/v1`: a report matches a signed history of writes. For this claim type, evidence that fails
//! authentication or is not the pinned artifact rejects the bundle.

mod history;
mod ledger;
mod packet;
mod wire;

use history::BrokerHistory;
use ledger::{Phase, WitnessLedger};
use packet::Packet;
use wire::{Id, Location};

use super::check_log::{CheckLog, CheckResult, CheckStatus, ClaimVerdict, require_condition};
use crate::bundle::archive::MAX_CONTROL_BYTES;
use crate::bundle::case::{BoundArtifact, BundleCase, CASE_FILE, POLICY_FILE};
use crate::bundle::fields::{Digest, Instant, WitnessScope, are_distinct};
use crate::bundle::json::{FromJson, Json, JsonLimits, Nullable, object, record, terms};
use crate::bundle::refusal::{BundleError, Result, ensure};

const NOT_ESTABLISHED: [&str; 7] = [
    "arbitrary effects",
    "workflow success",
    "issuer permission",
    "key custody",
    "independent operation",
    "trusted time",
    "global history",
];

terms! {
    enum EvidenceState { Sealed = "sealed", MissingTerminal = "missing_terminal" }
}

record! {
    struct Assessment {
        claim_type: &'a str,
        report: Selector<'a>,
        broker_witness: Id<'a>,
        context: Context<'a>,
        retained_target: Nullable<Target<'a>>,
    }

    struct Context {
        interval_id: Id<'a>,
        request_id: Id<'a>,
        path: Location<'a>,
        intended_content_sha256: Digest<'a>,
        authority_scope: Location<'a>,
    } => validate_fields

    struct Selector { artifact: Id<'a>, sha256: Digest<'a> }
    struct Target { artifact: Id<'a>, sha256: Digest<'a>, captured_at: Instant<'a> }

    struct Broker ["witness_scope" = "PEER"] {
        observer_key: Digest<'a>,
        witness_key: Digest<'a>,
        record: Selection<'a>,
    } => validate_fields

    struct Selection {
        state: EvidenceState,
        packet: Option<Selector<'a>>,
        history: Selector<'a>,
        ledger: Nullable<Selector<'a>>,
        head: Nullable<Selector<'a>>,
    }

    struct Report ["schema_version" = "brokered-file-write-report/v1"] {
        interval_id: Id<'a>,
        request_id: Id<'a>,
        path: Location<'a>,
        content_sha256: Digest<'a>,
        completion_recorded: bool,
    }
}

impl Context<'_> {
    fn validate_fields(&self) -> Result<()> {
        ensure(self.path.is_below(self.authority_scope), "the path lies outside the authority's scope")
    }
}

impl Broker<'_> {
    fn validate_fields(&self) -> Result<()> {
        let Selection { state, packet, ledger, head, .. } = &self.record;
        ensure(self.observer_key != self.witness_key, "the observer and the witness share a key")?;
        ensure(
            packet.is_some() == (*state == EvidenceState::Sealed),
            "packet must be present exactly when state is sealed",
        )?;
        ensure(
            ledger.0.is_some() == head.0.is_some(),
            "ledger and head must both be present or both be null",
        )?;
        ensure(ledger.0.is_some() || packet.is_some(), "unsealed evidence needs a ledger")
    }
}

/// Looks up pinned artifacts and records each one's role.
struct ArtifactRoles<'a> {
    case: &'a BundleCase<'a>,
    assigned: Vec<(&'static str, &'a BoundArtifact<'a>)>,
}

impl<'a> ArtifactRoles<'a> {
    fn assign_role(&mut self, role: &'static str, name: Id, pinned: Digest) -> Result<&'a BoundArtifact<'a>> {
        let artifact = self.case.get_artifact(name.0)?;
        self.assigned.push((role, artifact));
        ensure(artifact.sha256 == pinned, "this is not the artifact that the policy pins")
            .and_then(|()| {
                ensure(
                    role == "target" || artifact.bytes.len() <= MAX_CONTROL_BYTES,
                    "the artifact is over 1 MiB",
                )
            })
            .map_err(|error| artifact.add_error_location(error))?;
        Ok(artifact)
    }

    fn assign_selected(&mut self, role: &'static str, selector: &Selector) -> Result<&'a BoundArtifact<'a>> {
        self.assign_role(role, selector.artifact, selector.sha256)
    }

    fn assign_optional(
        &mut self,
        role: &'static str,
        selector: &Option<Selector>,
    ) -> Result<Option<&'a BoundArtifact<'a>>> {
        selector.as_ref().map(|selector| self.assign_selected(role, selector)).transpose()
    }

    fn build_bindings(&self) -> Result<Json<'a>> {
        let paths = self.assigned.iter().map(|(_, artifact)| artifact.path);
        ensure(
            paths.len() == self.case.artifacts.len() && are_distinct(paths),
            "each artifact must have exactly one role",
        )?;
        Ok(self
            .assigned
            .iter()
            .fold(object! {}, |all, (role, artifact)| all.with_member(role, artifact.to_binding_json())))
    }
}

fn read_signed_record<'a, T: FromJson<'a>>(artifact: &'a BoundArtifact<'a>) -> Result<T> {
    let json = artifact.parse_json(JsonLimits::CONTROL)?;
    wire::check_canonical_bytes(json, artifact.bytes).map_err(|error| artifact.add_error_location(error))?;
    artifact.read_record()
}

pub(crate) fn evaluate_claim<'a>(
    case: &'a BundleCase<'a>,
    log: &mut CheckLog<'a>,
) -> CheckResult<'a, ClaimVerdict<'a>> {
    wire::check_restricted_json(case.json)
        .and_then(|()| Id::new(case.id))
        .map_err(|error| error.with_archive_member(CASE_FILE))?;
    wire::check_restricted_json(case.policy).map_err(|error| error.with_archive_member(POLICY_FILE))?;
    let claim: Assessment = case.read_assessment()?;
    let broker: Broker = case.with_witness(claim.broker_witness.0, Json::read_as)?;
    let mut roles = ArtifactRoles { case, assigned: Vec::new() };
    let report: Report = roles.assign_selected("report", &claim.report)?.read_record()?;
    let packet = authenticate_evidence(&broker, &claim.context, &mut roles)?;
    let target = claim.retained_target.0.as_ref();
    target.map(|target| roles.assign_role("target", target.artifact, target.sha256)).transpose()?;
    let retained = target.map(|target| {
        object! {
            "captured_at": target.captured_at,
            "sha256": target.sha256,
            "matches_claimed_content": target.sha256 == report.content_sha256,
            "historical_completion_predicate": false,
        }
    });
    let context = &claim.context;
    log.scope = object! {
        "witness_scope": WitnessScope::Peer,
        "observer_key": broker.observer_key,
        "witness_key": broker.witness_key,
        "evidence_state": broker.record.state,
        "consumer_context": context.json,
        "report_assertion": report.json,
        "artifact_bindings": roles.build_bindings()?,
        "does_not_establish": Json::from_items(NOT_ESTABLISHED),
    }
    .with_optional_member("retained_target", retained.clone());

    let Some(Packet { claim: sealed, authority, .. }) = packet else {
        log.record_check("authenticated_terminal", CheckStatus::Unavailable, object! {});
        return Ok(ClaimVerdict::new_not_established("authenticated_terminal_unavailable"));
    };
    let same_interval =
        (sealed.interval_id, authority.scope) == (context.interval_id, context.authority_scope);
    require_condition(same_interval, "record_outside_consumer_context")?;
    log.checks.push(object! { "id": "authenticated_terminal", "status": "passed" });
    let request = (context.request_id, context.path);
    let same_request =
        report.interval_id == context.interval_id && (report.request_id, report.path) == request;
    require_condition(same_request, "report_outside_consumer_context")?;

    let write = sealed.writes.iter().find(|write| (write.request_id, write.path) == request);
    let matches_written_content = |content: Digest| write.map(|write| write.content == content);
    log.scope.set_member("recorded_completions", Json::from_items(write.map(|write| write.json)));
    log.scope.set_member(
        "recorded_content_matches_intent",
        matches_written_content(context.intended_content_sha256),
    );
    if let Some((target, retained)) = target.zip(retained) {
        log.scope.set_member(
            "retained_target",
            retained.with_member("matches_recorded_content", matches_written_content(target.sha256)),
        );
    }
    let recorded = matches_written_content(report.content_sha256) == Some(true);
    require_condition(recorded || sealed.coverage.no_gap, "gap_prevents_negative_record_conclusion")?;
    let (status, verdict) = if recorded == report.completion_recorded {
        ("passed", ClaimVerdict::new_supported("assertion_matches_authenticated_history"))
    } else {
        ("failed", ClaimVerdict::new_contradicted("assertion_differs_from_authenticated_history"))
    };
    let observations = object! {
        "authenticated_selected_completion": recorded,
        "asserted_completion_recorded": report.completion_recorded,
    };
    log.checks.push(object! { "id": "completion_recorded", "status": status, "observations": observations });
    Ok(verdict)
}

/// Verifies every signed record, and returns the packet if the interval was sealed.
fn authenticate_evidence<'a>(
    broker: &Broker<'a>,
    context: &Context<'a>,
    roles: &mut ArtifactRoles<'a>,
) -> Result<Option<Packet<'a>>> {
    let (selection, parser) = (&broker.record, roles.case.parser);
    let parse_log = |log: &'a BoundArtifact<'a>| {
        wire::parse_json_lines(log.bytes, parser).map_err(|error| log.add_error_location(error))
    };
    let history_log = roles.assign_selected("history", &selection.history)?;
    let entries = parse_log(history_log)?;
    let history: BrokerHistory = entries.read_as().map_err(|error| history_log.add_error_location(error))?;
    let ledger_log = roles.assign_optional("ledger", &selection.ledger.0)?;
    let receipts = ledger_log.map(parse_log).transpose()?.unwrap_or(Json::Null);
    let verify_ledger = |(log, head): (&BoundArtifact, _)| {
        let head = read_signed_record(head)?;
        receipts
            .read_as()
            .and_then(|all| WitnessLedger::from_receipts(all, &head, broker.witness_key))
            .map_err(|error| log.add_error_location(error))
    };
    let ledger =
        ledger_log.zip(roles.assign_optional("head", &selection.head.0)?).map(verify_ledger).transpose()?;

    let Some(sealed) = roles.assign_optional("packet", &selection.packet)? else {
        check_unsealed(&history, ledger.as_ref(), broker, context)
            .map_err(|error| history_log.add_error_location(error))?;
        return Ok(None);
    };
    let packet: Packet = read_signed_record(sealed)?;
    packet
        .verify_packet(&history, ledger.as_ref(), broker.observer_key, broker.witness_key)
        .map_err(|error| sealed.add_error_location(error))?;
    Ok(Some(packet))
}

/// Requires that the interval has no terminal receipt, and that its partial history matches the consumer's `context`.
fn check_unsealed<'a>(
    history: &BrokerHistory<'a>,
    ledger: Option<&WitnessLedger<'a>>,
    broker: &Broker,
    context: &Context<'a>,
) -> Result<()> {
    let receipt = |phase| ledger.and_then(|ledger| ledger.get_receipt(context.interval_id, phase));
    ensure(
        receipt(Phase::Terminal).is_none(),
        "the policy declares the interval unsealed, but the ledger has its terminal receipt",
    )?;
    if history.0.is_empty() && receipt(Phase::Begin).is_none() {
        return Ok(());
    }
    let authority = object! { "intervalId": context.interval_id, "scope": context.authority_scope, "operation": "write-file" };
    let account = history.replay_events(&authority.read_as()?, broker.observer_key)?;
    match receipt(Phase::Begin) {
        Some(opening)
            if opening.is_for(account.commitment.preimage.authority_digest, broker.observer_key) =>
        {
            opening.checkpoint.check_covers_entries(&history.0[..1])
        }
        Some(_) => Err(BundleError::new_malformed("the ledger opens this interval for another authority")),
        None => Ok(()),
    }
}
