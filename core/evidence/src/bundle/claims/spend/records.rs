//! The budget, the price table and the trace.

use crate::bundle::fields::{BoundedInteger, Digest, MAX_SAFE_INTEGER, are_distinct};
use crate::bundle::json::{FromJson, Json, record, terms, text_type};
use crate::bundle::refusal::{Result, ensure};

pub(crate) type Amount = BoundedInteger<0, MAX_SAFE_INTEGER>;

text_type! {
    pub(crate) Name: "1 to 256 ASCII characters" = |text| text.is_ascii() && (1..=256).contains(&text.len());
}

terms! {
    pub(crate) enum SpendEventKind { Reserve = "reserve", Dispatch = "dispatch", Settle = "settle", Refund = "refund", Deny = "deny" }
}

record! {
    pub(crate) struct Budget ["schema_version" = "probity-spend-policy/v1"] {
        budget_id: Name<'a>,
        unit: Name<'a>,
        limit: Amount,
        valid_from: Amount,
        expires_at: Amount,
        prices_sha256: Digest<'a>,
    } => validate_fields

    pub(crate) struct Price {
        provider: Name<'a>,
        model: Name<'a>,
        target: Name<'a>,
        unit: Name<'a>,
        valid_from: Amount,
        expires_at: Amount,
        input_rate: Amount,
        output_rate: Amount,
        fixed_cost: Amount,
    } => validate_fields

    pub(crate) struct Trace ["schema_version" = "probity-spend-trace/v1"] {
        budget_id: Name<'a>,
        policy_sha256: Digest<'a>,
        events: Vec<SpendEvent<'a>>,
    }

    pub(crate) struct Call {
        call_id: Name<'a>,
        provider: Name<'a>,
        model: Name<'a>,
        target: Name<'a>,
        attempt: Amount,
        input_limit: Amount,
        output_limit: Amount,
        args_sha256: Digest<'a>,
        price_sha256: Digest<'a>,
    }
}

impl Budget<'_> {
    fn validate_fields(&self) -> Result<()> {
        ensure(self.valid_from < self.expires_at, "expires_at must be later than valid_from")
    }
}

impl<'a> Price<'a> {
    fn validate_fields(&self) -> Result<()> {
        ensure(self.valid_from < self.expires_at, "expires_at must be later than valid_from")
    }

    pub fn get_route(&self) -> [Name<'a>; 3] {
        [self.provider, self.model, self.target]
    }
}

pub(crate) struct PriceTable<'a> {
    pub json: &'a Json<'a>,
    pub list: Vec<Price<'a>>,
}

impl<'a> FromJson<'a> for PriceTable<'a> {
    fn read(json: &'a Json<'a>) -> Result<Self> {
        let list: Vec<Price> = json.read_as()?;
        ensure((1..=256).contains(&list.len()), "expected 1 to 256 prices")?;
        ensure(are_distinct(list.iter().map(Price::get_route)), "two prices share a route")?;
        Ok(Self { json, list })
    }
}

impl<'a> Call<'a> {
    /// Parses a call that a host denied. The error is the denial reason that the host must report for a malformed call.
    pub fn from_denied_json(json: &'a Json<'a>) -> Result<Self, String> {
        let names =
            ["call_id", "provider", "model", "target"].map(|key| (key, json.read_field::<Name>(key).is_ok()));
        let amounts = ["attempt", "input_limit", "output_limit"]
            .map(|key| (key, json.read_field::<Amount>(key).is_ok()));
        let digests =
            ["args_sha256", "price_sha256"].map(|key| (key, json.read_field::<Digest>(key).is_ok()));
        let fields = [&names[..], &amounts, &digests].concat();
        let has_all_fields =
            json.as_members().len() == fields.len() && fields.iter().all(|(key, _)| json.get(key).is_some());
        match fields.iter().find(|(_, is_valid)| has_all_fields && !is_valid) {
            Some((key, _)) => Err(format!("invalid-{}", key.replace("_sha256", "-sha256"))),
            None => json.read_as().map_err(|_| "invalid-call".into()),
        }
    }
}

pub(crate) struct SpendEvent<'a> {
    pub kind: SpendEventKind,
    pub sequence: Amount,
    pub timestamp: Amount,
    /// `None` if the value is too large for any balance. An overdrawn balance is negative.
    pub remaining_after: Option<i128>,
    pub action: SpendAction<'a>,
}

pub(crate) enum SpendAction<'a> {
    Reserve { id: Digest<'a>, call: Call<'a>, maximum: Amount, remaining_before: Amount },
    Dispatch { id: Digest<'a>, call: Call<'a>, maximum: Amount },
    Settle { id: Digest<'a>, actual: Amount, bound_exceeded: bool },
    Refund { id: Digest<'a>, amount: Amount, reason: Name<'a> },
    Deny { call: &'a Json<'a>, reason: Name<'a> },
}

impl<'a> FromJson<'a> for SpendEvent<'a> {
    fn read(json: &'a Json<'a>) -> Result<Self> {
        let kind = json.read_field("kind")?;
        let id = || json.read_field("reservation");
        let (action, keys): (_, &[&str]) = match kind {
            SpendEventKind::Reserve => (
                SpendAction::Reserve {
                    id: id()?,
                    call: json.read_field("call")?,
                    maximum: json.read_field("maximum")?,
                    remaining_before: json.read_field("remaining_before")?,
                },
                &["reservation", "call", "maximum", "remaining_before"],
            ),
            SpendEventKind::Dispatch => (
                SpendAction::Dispatch {
                    id: id()?,
                    call: json.read_field("call")?,
                    maximum: json.read_field("maximum")?,
                },
                &["reservation", "call", "maximum"],
            ),
            SpendEventKind::Settle => (
                SpendAction::Settle {
                    id: id()?,
                    actual: json.read_field("actual")?,
                    bound_exceeded: json.read_field("bound_exceeded")?,
                },
                &["reservation", "actual", "bound_exceeded"],
            ),
            SpendEventKind::Refund => (
                SpendAction::Refund {
                    id: id()?,
                    amount: json.read_field("amount")?,
                    reason: json.read_field("reason")?,
                },
                &["reservation", "amount", "reason"],
            ),
            SpendEventKind::Deny => (
                SpendAction::Deny { call: json.read_field("call")?, reason: json.read_field("reason")? },
                &["call", "reason"],
            ),
        };
        json.check_keys(|key| {
            ["kind", "sequence", "at", "remaining_after"].contains(&key) || keys.contains(&key)
        })?;
        let balance: &Json = json.read_field("remaining_after")?;
        ensure(balance.is_integer(), "remaining_after must be an integer")?;
        let remaining_after = balance.read_as().ok();
        Ok(Self {
            kind,
            sequence: json.read_field("sequence")?,
            timestamp: json.read_field("at")?,
            remaining_after,
            action,
        })
    }
}
