//! The broker's restricted JSON, and the digests and signatures made over it.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use forestay_base::digest::compute_sha256_hex;
use forestay_base::keys::PublicKey;

use crate::bundle::archive::is_plain_relative;
use crate::bundle::fields::{Digest, MAX_SAFE_INTEGER};
use crate::bundle::json::{Json, JsonLimits, JsonParser, object, text_type};
use crate::bundle::refusal::{BundleError, Result, ensure};

pub(crate) const MAX_ENTRIES: i128 = 512;
/// The `previous` hash of a chain's first entry.
pub(crate) const GENESIS: Digest = Digest("0000000000000000000000000000000000000000000000000000000000000000");

text_type! {
    pub(crate) Id: "1 to 128 visible ASCII characters" = |text| is_visible_ascii(text, 128);
    pub(crate) Location: "a plain absolute path in ASCII" = |text| {
        is_visible_ascii(text, 1024) && !text.contains('\\') && text.strip_prefix('/').is_some_and(is_plain_relative)
    };
}

fn is_visible_ascii(text: &str, max_length: usize) -> bool {
    (1..=max_length).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_graphic())
}

impl Location<'_> {
    pub fn is_below(self, directory: Location) -> bool {
        self.0.strip_prefix(directory.0).is_some_and(|rest| rest.starts_with('/'))
    }
}

/// Requires ASCII text and safe integers throughout.
pub(crate) fn check_restricted_json(json: &Json) -> Result<()> {
    fn is_restricted(json: &Json) -> bool {
        match json {
            Json::Text(text) => text.is_ascii(),
            Json::Number(_) => {
                json.read_as::<i128>().is_ok_and(|value| value.unsigned_abs() <= MAX_SAFE_INTEGER as u128)
            }
            _ => {
                json.as_items().iter().all(is_restricted)
                    && json.as_members().iter().all(|(key, value)| key.is_ascii() && is_restricted(value))
            }
        }
    }
    ensure(is_restricted(json), "this claim type allows only ASCII text and integers below 2^53")
}

/// Requires `bytes` to be the canonical serialization of `json`, which is what was signed.
pub(crate) fn check_canonical_bytes(json: &Json, bytes: &[u8]) -> Result<()> {
    check_restricted_json(json)?;
    ensure(json.to_canonical_string().as_bytes() == bytes, "a signed record is not canonical JSON")
}

/// Parses a log with one signed record per line.
pub(crate) fn parse_json_lines<'t>(bytes: &'t [u8], parser: &JsonParser) -> Result<Json<'t>> {
    ensure(bytes.is_empty() || bytes.ends_with(b"\n"), "the last line is truncated")?;
    let lines = || bytes.split_inclusive(|byte| *byte == b'\n').map(|line| &line[..line.len() - 1]);
    ensure(lines().count() as i128 <= MAX_ENTRIES, "the log has over 512 entries")?;
    let parse = |line| {
        parser
            .parse_document(line, JsonLimits::CONTROL)
            .and_then(|json| check_canonical_bytes(&json, line).map(|()| json))
    };
    let parsed =
        lines().enumerate().map(|(index, line)| parse(line).map_err(|error| error.with_index(index)));
    parsed.collect::<Result<_>>().map(Json::List)
}

/// Part of a record, as it is hashed and signed.
pub(crate) struct SignedMessage(String);

impl SignedMessage {
    /// Serializes `record` without its `unsigned` members, prefixed with `domain` for domain separation.
    pub fn from_record<'a>(domain: &str, record: &'a Json<'a>, unsigned: &[&str]) -> Self {
        let body = object! {}.with_members(record, |key| !unsigned.contains(&key));
        Self(format!("probity-{domain}-v0\0{}", body.to_canonical_string()))
    }

    pub fn has_digest(&self, digest: Digest) -> bool {
        compute_sha256_hex(&self.0) == digest.0
    }

    /// `declared_key` is the signing key according to the record, and must equal `key`.
    pub fn verify_signature(&self, key: Digest, declared_key: Digest, signature: &str) -> Result<()> {
        ensure(declared_key == key, "the record's key differs from the policy's key")?;
        match key.0.parse::<PublicKey>().ok().zip(STANDARD.decode(signature).ok()) {
            Some((key, signature)) if key.verify_like_openssl(self.0.as_bytes(), &signature) => Ok(()),
            _ => Err(BundleError::new_malformed("a signature is not valid for the policy's key")),
        }
    }
}
