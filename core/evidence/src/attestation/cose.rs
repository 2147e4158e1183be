//! The COSE_Sign1 envelope of an Agent Manifest 0.2.

use std::convert::Infallible;

use forestay_base::keys::SecretKey;
use minicbor::data::Tag;
use minicbor::{Decoder, Encoder};

use super::report::{RecordRefusal, RecordSignature, UnverifiedRecord};
use super::{json, manifest};

const SIGN1: Tag = Tag::new(18);
/// The encoding of `SIGN1`.
pub(crate) const FIRST_BYTE: u8 = 0xd2;
const ED25519: i8 = -19;

type EncodeResult = Result<(), minicbor::encode::Error<Infallible>>;

fn encode_cbor(write: impl FnOnce(&mut Encoder<Vec<u8>>) -> EncodeResult) -> Vec<u8> {
    let mut encoder = Encoder::new(Vec::new());
    write(&mut encoder).map(|()| encoder.into_writer()).unwrap_or_default()
}

fn encode_protected_header(key_id: &[u8]) -> Vec<u8> {
    encode_cbor(|cbor| {
        cbor.map(4)?.u8(1)?.i8(ED25519)?.u8(3)?.str("application/agent-manifest+json")?;
        cbor.u8(4)?.bytes(key_id)?.u8(16)?.str("application/agent-manifest+cose")?.ok()
    })
}

fn encode_sig_structure(protected: &[u8], payload: &[u8]) -> Vec<u8> {
    encode_cbor(|cbor| cbor.array(4)?.str("Signature1")?.bytes(protected)?.bytes(&[])?.bytes(payload)?.ok())
}

fn encode_envelope(key_id: &[u8], payload: &[u8], signature: &[u8]) -> Vec<u8> {
    let protected = encode_protected_header(key_id);
    encode_cbor(|cbor| {
        cbor.tag(SIGN1)?.array(4)?.bytes(&protected)?.map(0)?.bytes(payload)?.bytes(signature)?.ok()
    })
}

pub(crate) fn sign_payload(payload: &[u8], key: &SecretKey) -> Vec<u8> {
    let key_id = hex::decode(key.to_public_key().compute_id()).unwrap_or_default();
    encode_envelope(
        &key_id,
        payload,
        &key.sign_message(&encode_sig_structure(&encode_protected_header(&key_id), payload)),
    )
}

/// Returns the key id, the payload and the signature.
fn decode_envelope(bytes: &[u8]) -> Result<[&[u8]; 3], minicbor::decode::Error> {
    let mut cbor = Decoder::new(bytes);
    cbor.tag()?;
    cbor.array()?;
    let mut header = Decoder::new(cbor.bytes()?);
    header.map()?;
    while header.u8()? != 4 {
        header.skip()?;
    }
    cbor.skip()?;
    Ok([header.bytes()?, cbor.bytes()?, cbor.bytes()?])
}

pub(crate) fn parse_unverified_payload(bytes: &[u8]) -> Option<serde_json::Value> {
    json::parse_strict(decode_envelope(bytes).ok()?[1]).ok()
}

pub(crate) fn parse_record(bytes: &[u8]) -> Result<UnverifiedRecord, RecordRefusal> {
    // Re-encoding the parts validates every header and rejects unsigned additions.
    let [key_id, payload, signature] = decode_envelope(bytes)
        .ok()
        .filter(|[key_id, payload, signature]| encode_envelope(key_id, payload, signature) == bytes)
        .ok_or_else(|| {
            RecordRefusal::new_malformed(
                "the record is truncated, or is not the COSE form of an Ed25519 Agent Manifest",
            )
        })?;
    Ok(UnverifiedRecord {
        signature: RecordSignature::Plain {
            message: encode_sig_structure(&encode_protected_header(key_id), payload),
            signature: signature.into(),
        },
        key_id: Some(hex::encode(key_id)),
        embedded_key: None,
        content: json::parse_strict(payload).and_then(|payload| manifest::parse_content(&payload, "0.2")),
    })
}
