//! A policy's witnesses: each pins one artifact, and may say who observed it.

use crate::bundle::case::{BoundArtifact, BundleCase, POLICY_FILE};
use crate::bundle::fields::{Digest, Vantage, WitnessScope, are_distinct, is_space};
use crate::bundle::json::{FromJson, Json, object, record, text_type};
use crate::bundle::refusal::{Result, ensure};

const COSIGNATURE_NOT_VERIFIED: &str = "488b2da0d9500d011fe988706ef385771fd87dc4cf80eda129cc25a25a945aee";
const NO_COSIGNATURE_PINNED: &str = "40f8151ac8d6f3f3686a34eaddf7bf3ee68777f3b22c418622e81733323eded3";

/// The fields that a role's pin must contain.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(crate) enum PinLevel {
    Bytes,
    /// Also the producer and its vantage.
    Observer,
    /// Also the witness scope.
    ScopedObserver,
}

text_type! {
    pub(crate) Operator: "an operator's name" = |text| !text.chars().all(is_space);
}

record! {
    pub(crate) struct Pin {
        artifact: &'a str,
        sha256: Digest<'a>,
        authority: &'a str,
        producer: Option<&'a str>,
        vantage: Option<Vantage>,
        witness_scope: Option<WitnessScope>,
        witnessed: Option<Cosignature<'a>>,
    }

    pub(crate) struct Cosignature {
        bundle: &'a str,
        host: Cosigner<'a>,
        witness: Cosigner<'a>,
        retained_checkpoint: Option<&'a str>,
        consistency: Option<&'a str>,
    } => validate_fields

    pub(crate) struct Cosigner { public_key: Digest<'a>, operator: Operator<'a> }
}

impl Cosignature<'_> {
    fn validate_fields(&self) -> Result<()> {
        ensure(
            self.consistency.is_none() || self.retained_checkpoint.is_some(),
            "a proof needs a retained checkpoint",
        )?;
        ensure(self.host.public_key != self.witness.public_key, "the host and the witness share a key")
    }
}

pub(crate) struct Witness<'a> {
    pub id: &'a str,
    pub pin: Pin<'a>,
    pub artifact: &'a BoundArtifact<'a>,
}

impl<'a> Witness<'a> {
    pub fn from_policy(case: &'a BundleCase<'a>, id: &'a str, pin_level: PinLevel) -> Result<Self> {
        case.with_witness(id, |json| {
            let pin: Pin = json.read_as()?;
            let observer = pin_level >= PinLevel::Observer;
            for (key, is_required) in [
                ("producer", observer),
                ("vantage", observer),
                ("witness_scope", pin_level == PinLevel::ScopedObserver),
                ("witnessed", pin.witness_scope == Some(WitnessScope::External)),
            ] {
                let message =
                    if is_required { "this pin needs this field" } else { "this pin cannot have this field" };
                ensure(json.get(key).is_some() == is_required, message)
                    .map_err(|error| error.with_field(key))?;
            }
            if let Some(proof) = &pin.witnessed {
                for name in
                    [Some(proof.bundle), proof.retained_checkpoint, proof.consistency].into_iter().flatten()
                {
                    case.get_artifact(name)?;
                }
            }
            Ok(Self { id, artifact: case.get_artifact(pin.artifact)?, pin })
        })
    }

    /// Whether the artifact is the one that the policy pinned.
    pub fn is_bound(&self) -> bool {
        self.artifact.sha256 == self.pin.sha256
    }

    pub fn read_bound_record<T: FromJson<'a>>(&self) -> Result<Option<T>> {
        self.is_bound().then(|| self.artifact.read_record()).transpose()
    }

    /// Whether pin and record agree on an independent producer that is not the party observed.
    pub fn is_independent(&self, producer: &str, vantage: Option<Vantage>, observed_party: &str) -> bool {
        [vantage, self.pin.vantage] == [Some(Vantage::Independent); 2]
            && self.pin.producer == Some(producer)
            && producer != observed_party
    }

    /// The members that every claim type states of a witness.
    pub fn to_summary_json(&self) -> Json<'a> {
        object! { "id": self.id, "authority": self.pin.authority, "consumer_pinned_sha256": self.pin.sha256 }
    }

    /// The witness as most claim types report it. Forestay verifies no co-signature, so the scope is at most PEER.
    pub fn to_statement_json(&self) -> Json<'a> {
        let unverified = self.pin.witnessed.as_ref().map(|proof| {
            let reason = Json::SentenceDigest(COSIGNATURE_NOT_VERIFIED);
            object! { "status": "unavailable", "witness_scope": WitnessScope::Peer, "reason": reason }
                .with_members(proof.json, |_| true)
        });
        self.to_summary_json()
            .with_members(self.pin.json, |key| key != "sha256")
            .with_member("binding", self.artifact.to_binding_json())
            .with_optional_member("witnessed", unverified)
    }

    pub fn to_unwitnessed_claim(&self) -> UnwitnessedClaim<'a> {
        let reason =
            if self.pin.witnessed.is_some() { COSIGNATURE_NOT_VERIFIED } else { NO_COSIGNATURE_PINNED };
        UnwitnessedClaim { witness: self.id, reason }
    }
}

/// A record's unverified claim to an EXTERNAL scope.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct UnwitnessedClaim<'a> {
    pub witness: &'a str,
    /// The digest of the fixed sentence that gives the reason.
    pub reason: &'static str,
}

pub(crate) fn check_distinct_artifacts<'w, 'a: 'w>(
    witnesses: impl IntoIterator<Item = &'w Witness<'a>>,
) -> Result<()> {
    let names = witnesses.into_iter().map(|witness| witness.pin.artifact);
    ensure(are_distinct(names), "each role needs an artifact of its own")
        .map_err(|error| error.with_archive_member(POLICY_FILE))
}
