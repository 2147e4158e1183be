//! The observer's sealed claim about an interval, which must agree with the history and the ledger.

use super::history::{Authority, BrokerHistory, HistorySummary, Write};
use super::ledger::{Checkpoint, Phase, WitnessLedger};
use super::wire::{Id, Location, SignedMessage};
use crate::bundle::fields::{Digest, Instant};
use crate::bundle::json::{Json, record};
use crate::bundle::refusal::{Result, ensure};

const NOT_ASSERTED: [&str; 5] =
    ["reads", "transient-writes", "file-modes", "network-effects", "host-operator-independence"];

record! {
    pub(crate) struct Packet {
        authority: Authority<'a>,
        commitment: &'a Json<'a>,
        opening as "startCheckpoint": Checkpoint<'a>,
        claim: Claim<'a>,
        keyid as "claimKeyid": Digest<'a>,
        signature as "claimSignature": &'a str,
        terminal as "checkpoint": Checkpoint<'a>,
        authorization as "authorizationBinding": Option<Authorization<'a>>,
    }

    pub(crate) struct Claim ["format" = "probity-observer-prototype-v0", "witnessScope" = "PEER"] {
        interval_id as "intervalId": Id<'a>,
        authority_digest as "authorityDigest": Digest<'a>,
        before_root as "beforeRoot": Digest<'a>,
        after_root as "afterRoot": Digest<'a>,
        writes: Vec<Write<'a>>,
        coverage: Coverage<'a>,
        not_asserted as "doesNotAssert": Vec<&'a str>,
        sealed_at as "sealedAt": Instant<'a>,
    }

    pub(crate) struct Coverage [
        "observedPopulation" = "broker-write-calls-with-valid-request-id",
        "unmediatedEffects" = "not-established"
    ] {
        scope: Location<'a>,
        no_gap as "noDetectedGap": bool,
        gaps as "knownGaps": Vec<&'a str>,
    }

    pub(crate) struct Authorization { payload: Grant<'a>, keyid: Digest<'a>, signature: &'a str }

    pub(crate) struct Grant ["profile" = "probity-protected-action-reference-v0"] {
        request: Request<'a>,
        authorized_at as "authorizedAt": Instant<'a>,
        claim_digest as "claimDigest": Digest<'a>,
        grant_digest as "grantDigest": Digest<'a>,
        interval_id as "intervalId": Id<'a>,
    }

    pub(crate) struct Request {
        run_id: Id<'a>,
        attempt_id: Id<'a>,
        request_id: Id<'a>,
        tenant_id: Id<'a>,
        principal_id: Id<'a>,
        tool_id: Id<'a>,
        target_path: Location<'a>,
        content_sha256: Digest<'a>,
    }
}

impl<'a> Packet<'a> {
    pub fn verify_packet(
        &self,
        history: &BrokerHistory<'a>,
        ledger: Option<&WitnessLedger<'a>>,
        observer: Digest,
        witness: Digest,
    ) -> Result<()> {
        let summary = history.replay_events(&self.authority, observer)?;
        let claimed = SignedMessage::from_record("claim", self.claim.json, &[]);
        claimed.verify_signature(observer, self.keyid, self.signature)?;
        let sealed = summary.seal.is_some_and(|digest| claimed.has_digest(digest));
        ensure(sealed && self.matches_history(&summary), "the packet's claim does not match the history")?;
        for (phase, checkpoint, entries) in [
            (Phase::Begin, &self.opening, &history.0[..1]),
            (Phase::Terminal, &self.terminal, &history.0[..]),
        ] {
            checkpoint.verify_signature(witness)?;
            checkpoint.check_covers_entries(entries)?;
            let is_receipted = |ledger: &WitnessLedger<'a>| {
                ledger.get_receipt(self.authority.interval_id, phase).is_some_and(|receipt| {
                    checkpoint.receipt == Some(receipt.json)
                        && receipt.is_for(self.claim.authority_digest, observer)
                        && receipt.checkpoint.signature == checkpoint.signature
                        && (receipt.checkpoint.count, receipt.checkpoint.head)
                            == (checkpoint.count, checkpoint.head)
                })
            };
            ensure(
                ledger.map_or(checkpoint.receipt.is_none(), is_receipted),
                "a checkpoint does not match the ledger",
            )?;
        }
        let Some(Authorization { payload: grant, keyid, signature, .. }) = &self.authorization else {
            return Ok(());
        };
        SignedMessage::from_record("protected-action-binding", grant.json, &[])
            .verify_signature(observer, *keyid, signature)?;
        let in_time = (summary.commitment.committed_at..=self.claim.sealed_at).contains(&grant.authorized_at);
        let is_valid = in_time && claimed.has_digest(grant.claim_digest) && grant.is_for(&self.claim);
        ensure(is_valid, "the packet's authorization is for another write or time")
    }

    fn matches_history(&self, summary: &HistorySummary<'a>) -> bool {
        let (claim, commitment) = (&self.claim, &summary.commitment);
        self.commitment == commitment.json
            && claim.interval_id == self.authority.interval_id
            && claim.authority_digest == commitment.preimage.authority_digest
            && (claim.before_root, claim.after_root) == (commitment.preimage.before_root, summary.root)
            && claim.sealed_at >= commitment.committed_at
            && claim.writes.iter().map(|write| write.json).eq(summary.writes.iter().map(|write| write.json))
            && claim.not_asserted == NOT_ASSERTED
            && claim.coverage.scope == self.authority.scope
            && claim.coverage.gaps == summary.gaps
            && claim.coverage.no_gap == summary.gaps.is_empty()
    }
}

impl<'a> Grant<'a> {
    fn is_for(&self, claim: &Claim<'a>) -> bool {
        let ([write], request) = (&claim.writes[..], &self.request) else { return false };
        [self.interval_id, request.run_id] == [claim.interval_id; 2]
            && (write.request_id, write.path, write.content)
                == (request.request_id, request.target_path, request.content_sha256)
    }
}
