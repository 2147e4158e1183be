//! `spend_reservation/v1`: a trace of reservations complies with a budget and a price table.

mod records;

use std::collections::BTreeMap;

use forestay_base::collections::InsertAll;
use forestay_base::digest::compute_sha256_hex;
use records::{Amount, Budget, Call, Name, Price, PriceTable, SpendAction, SpendEvent, Trace};

use super::check_log::{CheckLog, CheckResult, CheckStatus, ClaimVerdict, require_condition};
use super::witness::{PinLevel, Witness, check_distinct_artifacts};
use crate::bundle::case::BundleCase;
use crate::bundle::fields::{Digest, MAX_SAFE_INTEGER};
use crate::bundle::json::{Json, object, record};

const LIMITATION_DIGEST: &str = "fdca37ad5fc7e7b0a4fafd0c2d5cf21f0e27b84dde640df92026d89e066c4d5d";

record! {
    struct Assessment {
        claim_type: &'a str,
        budget_id: Name<'a>,
        budget_policy_witness: &'a str,
        price_table_witness: &'a str,
        trace_witness: &'a str,
    }
}

/// The error is the reason code that contradicts the claim.
type InvariantResult<T = ()> = Result<T, &'static str>;

fn check_invariant(condition: bool, reason: &'static str) -> InvariantResult {
    condition.then_some(()).ok_or(reason)
}

pub(crate) fn evaluate_claim<'a>(
    case: &'a BundleCase<'a>,
    log: &mut CheckLog<'a>,
) -> CheckResult<'a, ClaimVerdict<'a>> {
    let claim: Assessment = case.read_assessment()?;
    let find = |id| Witness::from_policy(case, id, PinLevel::Bytes);
    let (budget, prices, trace) =
        (find(claim.budget_policy_witness)?, find(claim.price_table_witness)?, find(claim.trace_witness)?);
    check_distinct_artifacts([&budget, &prices, &trace])?;
    let witnesses = object! { "budget_policy": budget.to_statement_json(), "price_table": prices.to_statement_json(), "trace": trace.to_statement_json() };
    log.scope = object! { "budget_id": claim.budget_id, "witnesses": witnesses, "limit": Json::SentenceDigest(LIMITATION_DIGEST) };

    require_condition(budget.is_bound(), "budget_policy_unavailable_or_unbound")?;
    require_condition(prices.is_bound(), "price_table_unavailable_or_unbound")?;
    require_condition(trace.is_bound(), "trace_unavailable_or_unbound")?;
    let (budget, prices, trace): (Budget, PriceTable, Trace) =
        (budget.artifact.read_record()?, prices.artifact.read_record()?, trace.artifact.read_record()?);
    let mut ledger = BudgetLedger::new(&budget, &prices);
    let replayed = check_records_match(claim.budget_id, &budget, &prices, &trace).and_then(|()| {
        trace.events.iter().try_for_each(|event| {
            ledger.apply_event(event)?;
            log.record_check(
                "event",
                CheckStatus::Met,
                object! { "sequence": event.sequence.0, "kind": event.kind },
            );
            Ok(())
        })
    });
    if let Err(reason) = replayed {
        log.scope.set_member("last_verified_sequence", log.checks.len());
        log.record_check("spend_trace", CheckStatus::Failed, object! { "sequence": ledger.sequence });
        return Ok(ClaimVerdict::new_contradicted(reason));
    }
    log.scope.set_member("accounting", ledger.build_accounting());
    require_condition(!trace.events.is_empty(), "spend_trace_empty")?;
    require_condition(ledger.refund_due.is_none(), "settlement_refund_missing")?;
    Ok(ClaimVerdict::new_supported("spend_reservations_match_consumer_policy"))
}

/// These records are hashed with everything outside printable ASCII escaped. Their text is all ASCII.
fn compute_digest(json: &Json) -> String {
    compute_sha256_hex(json.to_canonical_string().replace('\x7f', "\\u007f"))
}

fn check_records_match(
    budget_id: Name,
    budget: &Budget,
    prices: &PriceTable,
    trace: &Trace,
) -> InvariantResult {
    check_invariant(budget.budget_id == budget_id && trace.budget_id == budget_id, "budget_scope_mismatch")?;
    check_invariant(budget.prices_sha256.0 == compute_digest(prices.json), "price_table_selection_mismatch")?;
    check_invariant(trace.policy_sha256.0 == compute_digest(budget.json), "trace_policy_selection_mismatch")?;
    check_invariant(prices.list.iter().all(|price| price.unit == budget.unit), "price_unit_mismatch")
}

#[derive(Clone, Copy, PartialEq)]
enum ReservationState {
    Reserved,
    Dispatched,
    /// Its cost is known, and the rest of its maximum is still to be refunded.
    Settled(i128),
    /// Refunded or cancelled, at this cost.
    Closed(i128),
}

struct Reservation<'a> {
    call: &'a Json<'a>,
    maximum: i128,
    state: ReservationState,
}

struct BudgetLedger<'r, 'a> {
    budget: &'r Budget<'a>,
    /// Each price with its digest, by route.
    prices: BTreeMap<[Name<'a>; 3], (&'r Price<'a>, String)>,
    reservations: BTreeMap<&'a str, Reservation<'a>>,
    remaining: i128,
    refund_due: Option<Digest<'a>>,
    sequence: i128,
    now: Amount,
}

impl<'r, 'a> BudgetLedger<'r, 'a> {
    fn new(budget: &'r Budget<'a>, prices: &'r PriceTable<'a>) -> Self {
        Self {
            budget,
            prices: prices
                .list
                .iter()
                .map(|price| (price.get_route(), (price, compute_digest(price.json))))
                .insert_all(),
            reservations: BTreeMap::new(),
            remaining: budget.limit.0,
            refund_due: None,
            sequence: 0,
            now: budget.valid_from,
        }
    }

    fn apply_event(&mut self, event: &SpendEvent<'a>) -> InvariantResult {
        check_invariant(event.sequence.0 == self.sequence + 1, "trace_sequence_mismatch")?;
        check_invariant(event.timestamp >= self.now, "trace_clock_rollback")?;
        let refunds = |due| matches!(event.action, SpendAction::Refund { id, .. } if id == due);
        check_invariant(self.refund_due.is_none_or(refunds), "settlement_refund_missing")?;
        (self.sequence, self.now) = (event.sequence.0, event.timestamp);
        match event.action {
            SpendAction::Reserve { id, ref call, maximum, remaining_before } => {
                self.reserve_budget(id, call, maximum.0, remaining_before.0)?;
            }
            SpendAction::Dispatch { id, ref call, maximum } => self.dispatch_call(id, call, maximum.0)?,
            SpendAction::Settle { id, actual, bound_exceeded } => {
                self.settle_reservation(id, actual.0, bound_exceeded)?
            }
            SpendAction::Refund { id, amount, reason } => self.refund_reservation(id, amount.0, reason.0)?,
            SpendAction::Deny { call, reason } => {
                check_invariant(
                    self.find_denial_reason(call).as_deref() == Some(reason.0),
                    "deny_reason_mismatch",
                )?;
            }
        }
        check_invariant(event.remaining_after == Some(self.remaining), "event_balance_mismatch")
    }

    /// Returns the maximum cost of `call` at the current time.
    fn compute_max_cost(&self, call: &Call<'a>) -> InvariantResult<i128> {
        let (price, digest) =
            self.prices.get(&[call.provider, call.model, call.target]).ok_or("unknown_price")?;
        check_invariant(digest == call.price_sha256.0, "price_version_mismatch")?;
        check_invariant(self.now < self.budget.expires_at, "budget_window_closed")?;
        check_invariant((price.valid_from..price.expires_at).contains(&self.now), "stale_price")?;
        let max_cost = call.input_limit.0 * price.input_rate.0
            + call.output_limit.0 * price.output_rate.0
            + price.fixed_cost.0;
        check_invariant(max_cost <= MAX_SAFE_INTEGER, "invalid_maximum").map(|()| max_cost)
    }

    fn compute_reservation_id(&self, call: &Call<'a>) -> String {
        compute_digest(
            &object! { "budget_id": self.budget.budget_id, "call_id": call.call_id, "attempt": call.attempt.0 },
        )
    }

    fn find_reservation_in_state(
        &mut self,
        id: Digest,
        state: ReservationState,
    ) -> Option<&mut Reservation<'a>> {
        self.reservations.get_mut(id.0).filter(|reservation| reservation.state == state)
    }

    fn reserve_budget(
        &mut self,
        id: Digest<'a>,
        call: &Call<'a>,
        maximum: i128,
        remaining_before: i128,
    ) -> InvariantResult {
        let max_cost = self.compute_max_cost(call)?;
        check_invariant(id.0 == self.compute_reservation_id(call), "reservation_id_mismatch")?;
        check_invariant(!self.reservations.contains_key(id.0), "reservation_reused")?;
        check_invariant(maximum == max_cost, "reservation_maximum_mismatch")?;
        check_invariant(remaining_before == self.remaining, "reserve_balance_mismatch")?;
        check_invariant(maximum <= self.remaining, "over_budget_reservation")?;
        self.reservations
            .insert(id.0, Reservation { call: call.json, maximum, state: ReservationState::Reserved });
        self.remaining -= maximum;
        Ok(())
    }

    fn dispatch_call(&mut self, id: Digest, call: &Call<'a>, maximum: i128) -> InvariantResult {
        self.compute_max_cost(call)?;
        let reservation = self
            .find_reservation_in_state(id, ReservationState::Reserved)
            .ok_or("dispatch_without_unused_reservation")?;
        check_invariant(reservation.call == call.json, "dispatch_call_mismatch")?;
        check_invariant(reservation.maximum == maximum, "dispatch_maximum_mismatch")?;
        reservation.state = ReservationState::Dispatched;
        Ok(())
    }

    fn settle_reservation(&mut self, id: Digest<'a>, actual: i128, bound_exceeded: bool) -> InvariantResult {
        let reservation = self
            .find_reservation_in_state(id, ReservationState::Dispatched)
            .ok_or("settlement_without_dispatch")?;
        check_invariant(actual <= reservation.maximum, "settlement_bound_exceeded")?;
        check_invariant(!bound_exceeded, "settlement_bound_flag_mismatch")?;
        reservation.state = ReservationState::Settled(actual);
        self.remaining += reservation.maximum - actual;
        self.refund_due = Some(id);
        Ok(())
    }

    fn refund_reservation(&mut self, id: Digest, amount: i128, reason: &str) -> InvariantResult {
        let reservation = self.reservations.get_mut(id.0).ok_or("refund_without_reservation")?;
        // A settlement has already returned its surplus to the balance.
        let (cost, returned) = match (reason, reservation.state) {
            ("cancel-before-dispatch", ReservationState::Reserved) => (0, reservation.maximum),
            ("cancel-before-dispatch", _) => return Err("refund_after_dispatch_or_used"),
            ("unused-reservation", ReservationState::Settled(cost)) => (cost, 0),
            _ => return Err("refund_without_unrefunded_settlement"),
        };
        check_invariant(amount == reservation.maximum - cost, "refund_amount_mismatch")?;
        reservation.state = ReservationState::Closed(cost);
        self.remaining += returned;
        self.refund_due = None;
        Ok(())
    }

    /// Returns the reason, as the trace spells it, for which a host that enforces the budget would deny `call`.
    fn find_denial_reason(&self, call: &'a Json<'a>) -> Option<String> {
        let call = match Call::from_denied_json(call) {
            Ok(call) => call,
            Err(shape_error) => return Some(shape_error),
        };
        match (
            self.compute_max_cost(&call),
            self.reservations.get(self.compute_reservation_id(&call).as_str()),
        ) {
            (Err(reason), _) => Some(reason.replace('_', "-")),
            (Ok(_), Some(reservation)) => {
                (reservation.call != call.json).then(|| "call-attempt-rebound".into())
            }
            (Ok(max_cost), None) => (max_cost > self.remaining).then(|| "insufficient-budget".into()),
        }
    }

    fn build_accounting(&self) -> Json<'a> {
        let (mut held_amount, mut spent) = (0, 0);
        for reservation in self.reservations.values() {
            match reservation.state {
                ReservationState::Closed(cost) => spent += cost,
                _ => held_amount += reservation.maximum,
            }
        }
        let pending = self
            .reservations
            .values()
            .filter(|held_amount| held_amount.state == ReservationState::Dispatched)
            .count();
        object! {
            "limit": self.budget.limit.0,
            "unit": self.budget.unit,
            "held_maximum": held_amount,
            "recorded_settled_cost": spent,
            "conservative_remaining": self.budget.limit.0 - held_amount - spent,
            "pending_dispatch_receipts": pending,
            "execution_outcome": "not_established",
        }
    }
}
