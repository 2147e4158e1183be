//! The witness's checkpoints of a history, and its ledger of receipts for them.

use std::collections::BTreeMap;

use super::history::Entry;
use super::wire::{GENESIS, Id, MAX_ENTRIES, SignedMessage};
use crate::bundle::fields::{BoundedInteger, Digest};
use crate::bundle::json::{Json, record, terms};
use crate::bundle::refusal::{Result, ensure};

terms! {
    pub(crate) enum Phase { Begin = "begin", Terminal = "terminal" }
}

record! {
    pub(crate) struct Checkpoint {
        count: BoundedInteger<1, MAX_ENTRIES>,
        head: Digest<'a>,
        keyid: Digest<'a>,
        signature: &'a str,
        receipt as "ledgerReceipt": Option<&'a Json<'a>>,
    }

    pub(crate) struct Receipt {
        sequence: i128,
        previous: Digest<'a>,
        interval_id as "intervalId": Id<'a>,
        authority_digest as "authorityDigest": Digest<'a>,
        observer_key as "observerKey": Digest<'a>,
        phase: Phase,
        checkpoint: Checkpoint<'a>,
        hash: Digest<'a>,
        keyid: Digest<'a>,
        signature: &'a str,
    }

    /// A ledger state that the consumer retained.
    pub(crate) struct Head ["format" = "probity-witness-ledger-head-v0"] {
        count: BoundedInteger<0, MAX_ENTRIES>,
        head: Digest<'a>,
        keyid: Digest<'a>,
        signature: &'a str,
    }
}

impl Checkpoint<'_> {
    pub fn verify_signature(&self, witness: Digest) -> Result<()> {
        let message =
            SignedMessage::from_record("checkpoint", self.json, &["keyid", "signature", "ledgerReceipt"]);
        message.verify_signature(witness, self.keyid, self.signature)
    }

    pub fn check_covers_entries(&self, entries: &[Entry]) -> Result<()> {
        let ends_here = entries.last().is_some_and(|last| last.hash == self.head);
        ensure(ends_here && entries.len() as i128 == self.count.0, "a checkpoint is for another history")
    }
}

impl Receipt<'_> {
    fn verify_receipt(&self, witness: Digest) -> Result<()> {
        let body = SignedMessage::from_record("witness-receipt", self.json, &["hash", "keyid", "signature"]);
        ensure(body.has_digest(self.hash), "a receipt has the wrong hash")?;
        body.verify_signature(witness, self.keyid, self.signature)?;
        let matches_phase = (self.checkpoint.count.0 == 1) == (self.phase == Phase::Begin);
        ensure(
            matches_phase && self.checkpoint.receipt.is_none(),
            "a receipt's checkpoint does not match its phase",
        )?;
        self.checkpoint.verify_signature(witness)
    }

    pub fn is_for(&self, authority_digest: Digest, observer: Digest) -> bool {
        self.authority_digest == authority_digest && self.observer_key == observer
    }
}

/// A ledger with a valid hash chain and signatures, indexed by interval and phase.
pub(crate) struct WitnessLedger<'a>(BTreeMap<(Id<'a>, Phase), Receipt<'a>>);

impl<'a> WitnessLedger<'a> {
    pub fn from_receipts(receipts: Vec<Receipt<'a>>, retained: &Head, witness: Digest) -> Result<Self> {
        let head_message =
            SignedMessage::from_record("witness-ledger-head", retained.json, &["keyid", "signature"]);
        head_message.verify_signature(witness, retained.keyid, retained.signature)?;
        let mut heads = std::iter::once(GENESIS).chain(receipts.iter().map(|receipt| receipt.hash));
        ensure(
            heads.nth(retained.count.0 as usize) == Some(retained.head),
            "the ledger does not extend the retained head",
        )?;

        let (mut ledger, mut previous) = (Self(BTreeMap::new()), GENESIS);
        for (sequence, receipt) in (1..).zip(receipts) {
            receipt.verify_receipt(witness)?;
            ensure(
                receipt.sequence == sequence && receipt.previous == previous,
                "the ledger's hash chain is broken",
            )?;
            previous = receipt.hash;
            let opening = ledger.get_receipt(receipt.interval_id, Phase::Begin);
            let opened =
                opening.is_some_and(|opening| opening.is_for(receipt.authority_digest, receipt.observer_key));
            ensure(opened || receipt.phase == Phase::Begin, "an interval ends without its opening")?;
            let repeated = ledger.0.insert((receipt.interval_id, receipt.phase), receipt);
            ensure(repeated.is_none(), "an interval opens or ends twice")?;
        }
        Ok(ledger)
    }

    pub fn get_receipt(&self, interval: Id<'a>, phase: Phase) -> Option<&Receipt<'a>> {
        self.0.get(&(interval, phase))
    }
}
