//! The observer's hash-chained history of an interval, and its prior commitment.

use std::collections::BTreeMap;

use super::wire::{GENESIS, Id, Location, SignedMessage};
use crate::bundle::fields::{Digest, Instant, are_distinct};
use crate::bundle::json::{FromJson, Json, record, terms};
use crate::bundle::refusal::{BundleError, Result, ensure};

terms! {
    enum HistoryEventKind { Intent = "write-intent", Write = "write", Retry = "retry", Denied = "denied", Gap = "gap", Seal = "seal" }
}

record! {
    pub(crate) struct Authority ["operation" = "write-file"] { interval_id as "intervalId": Id<'a>, scope: Location<'a> }

    pub(crate) struct Commitment {
        preimage: Preimage<'a>,
        committed_at as "committedAt": Instant<'a>,
        keyid: Digest<'a>,
        signature: &'a str,
    }

    pub(crate) struct Preimage {
        authority_digest as "authorityDigest": Digest<'a>,
        before_root as "beforeRoot": Digest<'a>,
        interval_id as "intervalId": Id<'a>,
        nonce as "witnessNonce": Digest<'a>,
    }

    pub(crate) struct Entry { sequence: i128, previous: Digest<'a>, event: &'a Json<'a>, hash: Digest<'a> }

    struct Opening ["kind" = "begin"] { commitment: Commitment<'a>, digest as "commitmentDigest": Digest<'a> }

    /// An intent, or with `after_root` the write that completes it.
    pub(crate) struct Write {
        kind: &'a str,
        request_id as "requestId": Id<'a>,
        path: Location<'a>,
        content as "contentDigest": Digest<'a>,
        before_root as "beforeRoot": Digest<'a>,
        after_root as "afterRoot": Option<Digest<'a>>,
    }

    struct Retry ["kind" = "retry"] { request_id as "requestId": Id<'a>, path: Location<'a> }
    struct Denial ["kind" = "denied"] { request_id as "requestId": &'a str, path: &'a str, reason: &'a str }
    struct Gap ["kind" = "gap"] { reason: &'a str }
    struct Seal ["kind" = "seal"] { claim_digest as "claimDigest": Digest<'a> }
}

/// A history with a valid hash chain.
pub(crate) struct BrokerHistory<'a>(pub Vec<Entry<'a>>);

impl<'a> FromJson<'a> for BrokerHistory<'a> {
    fn read(json: &'a Json<'a>) -> Result<Self> {
        let (entries, mut previous): (Vec<Entry>, _) = (json.read_as()?, GENESIS);
        for (sequence, entry) in (1..).zip(&entries) {
            let intact =
                SignedMessage::from_record("history-entry", entry.json, &["hash"]).has_digest(entry.hash);
            ensure(
                intact && entry.sequence == sequence && entry.previous == previous,
                "the history's hash chain is broken",
            )?;
            previous = entry.hash;
        }
        Ok(Self(entries))
    }
}

/// The result of replaying a history.
pub(crate) struct HistorySummary<'a> {
    pub commitment: Commitment<'a>,
    pub writes: Vec<Write<'a>>,
    pub gaps: Vec<&'a str>,
    pub root: Digest<'a>,
    /// The digest of the final claim, if the history is sealed.
    pub seal: Option<Digest<'a>>,
}

impl<'a> BrokerHistory<'a> {
    pub fn replay_events(&self, authority: &Authority, observer: Digest) -> Result<HistorySummary<'a>> {
        let (first, rest) =
            self.0.split_first().ok_or_else(|| BundleError::new_malformed("the history is empty"))?;
        let Opening { commitment, digest, .. } = first.event.read_as()?;
        let committed =
            SignedMessage::from_record("prior-commitment", commitment.json, &["keyid", "signature"]);
        committed.verify_signature(observer, commitment.keyid, commitment.signature)?;
        let preimage = &commitment.preimage;
        let is_authorized = SignedMessage::from_record("authority", authority.json, &[])
            .has_digest(preimage.authority_digest);
        ensure(
            is_authorized && preimage.interval_id == authority.interval_id,
            "the history commits to another authority",
        )?;
        ensure(committed.has_digest(digest), "commitmentDigest does not match the commitment")?;

        let mut summary = HistorySummary {
            root: preimage.before_root,
            commitment,
            writes: vec![],
            gaps: vec![],
            seal: None,
        };
        let mut completed = BTreeMap::new();
        let mut events = rest.iter().map(|entry| entry.event);
        while let Some(event) = events.next() {
            ensure(summary.seal.is_none(), "the history has entries after its seal")?;
            match event.read_field("kind")? {
                HistoryEventKind::Intent => {
                    let intent: Write = event.read_as()?;
                    let is_in_order = intent.after_root.is_none() && intent.before_root == summary.root;
                    ensure(
                        is_in_order && intent.path.is_below(authority.scope),
                        "an intent is out of order or scope",
                    )?;
                    ensure(
                        completed.insert(intent.request_id, intent.path).is_none(),
                        "a request is repeated",
                    )?;
                    // A truncated history may end with an intent.
                    let Some(write) = events.next() else { break };
                    summary.record_completed_write(&intent, write.read_as()?)?;
                }
                HistoryEventKind::Write => {
                    return Err(BundleError::new_malformed("a write has no intent before it"));
                }
                HistoryEventKind::Retry => {
                    let retry: Retry = event.read_as()?;
                    ensure(
                        completed.get(&retry.request_id) == Some(&retry.path),
                        "a retry repeats no write",
                    )?;
                }
                HistoryEventKind::Denied => _ = event.read_as::<Denial>()?,
                HistoryEventKind::Gap => summary.gaps.push(event.read_as::<Gap>()?.reason),
                HistoryEventKind::Seal => summary.seal = Some(event.read_as::<Seal>()?.claim_digest),
            }
        }
        ensure(are_distinct(&summary.gaps), "a gap is repeated")?;
        Ok(summary)
    }
}

impl<'a> HistorySummary<'a> {
    fn record_completed_write(&mut self, intent: &Write<'a>, write: Write<'a>) -> Result<()> {
        let get_identity =
            |record: &Write<'a>| (record.request_id, record.path, record.content, record.before_root);
        let completes =
            write.kind == HistoryEventKind::Write.as_str() && get_identity(&write) == get_identity(intent);
        let root = write.after_root.filter(|_| completes);
        self.root =
            root.ok_or_else(|| BundleError::new_malformed("an intent is not followed by its write"))?;
        self.writes.push(write);
        Ok(())
    }
}
