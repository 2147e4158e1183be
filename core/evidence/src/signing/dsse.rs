//! DSSE envelopes, and the in-toto Statements that they carry.

use std::collections::BTreeMap;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE};
use forestay_base::keys::{PublicKey, SecretKey};
use forestay_base::text::strip_bom;
use serde::{Deserialize, Serialize};

pub(crate) const IN_TOTO_PAYLOAD: &str = "application/vnd.in-toto+json";
pub(crate) const STATEMENT_TYPE: &str = "https://in-toto.io/Statement/v1";
/// Bounds the verification work for one envelope.
const MAX_SIGNATURES: usize = 16;

#[derive(Debug, Clone, PartialEq)]
pub struct Envelope {
    pub(crate) payload_type: String,
    /// Unauthenticated until [`Envelope::is_signed_by`] returns true.
    pub(crate) payload: Vec<u8>,
    signatures: Vec<(String, Vec<u8>)>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct WireEnvelope {
    payload_type: String,
    payload: String,
    signatures: Vec<WireSignature>,
}

#[derive(Serialize, Deserialize)]
struct WireSignature {
    #[serde(default)]
    keyid: String,
    sig: String,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum EnvelopeError {
    #[error("the file is not a DSSE envelope ({0})")]
    InvalidJson(serde_json::Error),
    #[error("the envelope's payload or signature is not Base64")]
    InvalidBase64,
    #[error("the envelope has over {MAX_SIGNATURES} signatures")]
    TooManySignatures,
    #[error("the envelope does not contain an in-toto Statement of type {0}")]
    UnexpectedStatement(String),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Statement {
    #[serde(rename = "_type")]
    kind: String,
    pub(crate) subject: Vec<Subject>,
    pub(crate) predicate_type: String,
    pub(crate) predicate: serde_json::Value,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Subject {
    pub name: String,
    /// By algorithm: `sha256` or `gitCommit`.
    pub digest: BTreeMap<String, String>,
}

impl Statement {
    pub fn new(subject: Vec<Subject>, predicate_type: &str, predicate: serde_json::Value) -> Self {
        Self { kind: STATEMENT_TYPE.into(), subject, predicate_type: predicate_type.into(), predicate }
    }

    pub fn sign_with(&self, key: &SecretKey) -> Envelope {
        Envelope::sign_payload(IN_TOTO_PAYLOAD, serde_json::json!(self).to_string().into_bytes(), key)
    }
}

impl Envelope {
    pub(crate) fn sign_payload(payload_type: &str, payload: Vec<u8>, key: &SecretKey) -> Self {
        let mut envelope = Self { payload_type: payload_type.into(), payload, signatures: Vec::new() };
        envelope
            .signatures
            .push((key.to_public_key().compute_id(), key.sign_message(&envelope.encode_pae()).into()));
        envelope
    }

    pub(crate) fn from_json(bytes: &[u8]) -> Result<Self, EnvelopeError> {
        let wire: WireEnvelope =
            serde_json::from_slice(strip_bom(bytes)).map_err(EnvelopeError::InvalidJson)?;
        if wire.signatures.len() > MAX_SIGNATURES {
            return Err(EnvelopeError::TooManySignatures);
        }
        // DSSE lets the writer choose either alphabet.
        let decode = |text: &str| {
            STANDARD.decode(text).or_else(|_| URL_SAFE.decode(text)).map_err(|_| EnvelopeError::InvalidBase64)
        };
        let signatures = wire.signatures.into_iter().map(|entry| Ok((entry.keyid, decode(&entry.sig)?)));
        Ok(Self {
            payload_type: wire.payload_type,
            payload: decode(&wire.payload)?,
            signatures: signatures.collect::<Result<_, _>>()?,
        })
    }

    /// One line of JSON, with its newline.
    pub fn to_json(&self) -> String {
        let signature = |(keyid, sig): &(String, Vec<u8>)| WireSignature {
            keyid: keyid.clone(),
            sig: STANDARD.encode(sig),
        };
        let wire = WireEnvelope {
            payload_type: self.payload_type.clone(),
            payload: STANDARD.encode(&self.payload),
            signatures: self.signatures.iter().map(signature).collect(),
        };
        format!("{}\n", serde_json::json!(wire))
    }

    /// Key ids are only hints, so every signature is tried.
    pub(crate) fn is_signed_by(&self, key: &PublicKey) -> bool {
        let message = self.encode_pae();
        self.signatures.iter().any(|(_, signature)| key.verify_strict(&message, signature))
    }

    /// Parses the payload as a Statement of `predicate_type`, without verifying a signature.
    pub(crate) fn parse_statement(&self, predicate_type: &str) -> Result<Statement, EnvelopeError> {
        serde_json::from_slice::<Statement>(&self.payload)
            .ok()
            .filter(|_| self.payload_type == IN_TOTO_PAYLOAD)
            .filter(|statement| {
                statement.kind == STATEMENT_TYPE && statement.predicate_type == predicate_type
            })
            .ok_or_else(|| EnvelopeError::UnexpectedStatement(predicate_type.into()))
    }

    fn encode_pae(&self) -> Vec<u8> {
        let header =
            format!("DSSEv1 {} {} {} ", self.payload_type.len(), self.payload_type, self.payload.len());
        [header.as_bytes(), &self.payload].concat()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn signature_covers_payload_and_payload_type() {
        let key = SecretKey::from_seed(&[1; 32]);
        let written = Envelope::sign_payload("text/é", b"hello".into(), &key).to_json();
        let envelope = Envelope::from_json(written.as_bytes()).unwrap();
        assert_eq!(envelope.encode_pae(), "DSSEv1 7 text/é 5 hello".as_bytes());
        assert!(envelope.is_signed_by(&key.to_public_key()));
        assert!(!envelope.is_signed_by(&SecretKey::from_seed(&[2; 32]).to_public_key()));
        assert!(
            !Envelope { payload: b"hullo".into(), ..envelope.clone() }.is_signed_by(&key.to_public_key())
        );
        assert!(!Envelope { payload_type: "text/e".into(), ..envelope }.is_signed_by(&key.to_public_key()));
    }

    #[test]
    fn statement_of_another_type_is_rejected() {
        let key = SecretKey::from_seed(&[1; 32]);
        let statement = Statement::new(Vec::new(), "urn:a", serde_json::json!({}));
        assert_eq!(statement.sign_with(&key).parse_statement("urn:a").unwrap(), statement);
        assert!(statement.sign_with(&key).parse_statement("urn:b").is_err());
        assert!(
            Envelope::sign_payload("text/plain", statement.sign_with(&key).payload, &key)
                .parse_statement("urn:a")
                .is_err()
        );
    }
}
