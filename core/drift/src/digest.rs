//! Digests of files and of values.

use std::borrow::Cow;

use forestay_base::digest::compute_sha256_hex;
use forestay_base::text::strip_bom;
use hmac::{Hmac, KeyInit, Mac};
use serde_json::Value;
use sha2::Sha256;

use crate::snapshot::{DigestSubject, ItemPart};

pub type HmacKey = [u8; 32];

/// HMAC-SHA-256, or plain SHA-256 where there is no key.
pub(crate) fn compute_keyed_digest(key: Option<&HmacKey>, bytes: &[u8]) -> String {
    match key.and_then(|key| Hmac::<Sha256>::new_from_slice(key).ok()) {
        Some(mac) => hex::encode(mac.chain_update(bytes).finalize().into_bytes()),
        None => compute_sha256_hex(bytes),
    }
}

/// Creates a part for `bytes` that may be secret.
pub(crate) fn hash_secret_part(key: Option<&HmacKey>, bytes: &[u8]) -> ItemPart {
    ItemPart { digest: compute_keyed_digest(key, bytes), of: DigestSubject::Value, ..ItemPart::default() }
}

/// Creates a part for a parsed value, independent of its formatting and key order.
pub(crate) fn hash_value_part(key: Option<&HmacKey>, value: &Value) -> ItemPart {
    let mut value = value.clone();
    canonicalize_json(&mut value);
    hash_secret_part(key, value.to_string().as_bytes())
}

fn canonicalize_json(value: &mut Value) {
    match value {
        Value::Object(map) => {
            map.sort_keys();
            map.values_mut().for_each(canonicalize_json);
        }
        Value::Array(list) => list.iter_mut().for_each(canonicalize_json),
        Value::Number(number) if number.is_f64() => {
            if let Some(integer) = number.as_f64().filter(|float| float.fract() == 0.0 && float.abs() < 1e15)
            {
                *value = (integer as i64).into();
            }
        }
        _ => {}
    }
}

/// Creates a part for a file. With `as_text`, line endings and a BOM do not affect the digest.
pub(crate) fn hash_file_part(bytes: &[u8], as_text: bool) -> ItemPart {
    let normalized = if as_text { normalize_text(bytes) } else { Cow::Borrowed(bytes) };
    ItemPart {
        digest: compute_sha256_hex(&normalized),
        raw: (normalized.len() != bytes.len()).then(|| compute_sha256_hex(bytes)),
        ..ItemPart::default()
    }
}

/// Converts CRLF to LF and strips the BOM. A binary file, detected by a NUL byte as in git, is returned unchanged.
pub(crate) fn normalize_text(bytes: &[u8]) -> Cow<'_, [u8]> {
    let text = strip_bom(bytes);
    if !text.contains(&b'\r') {
        return Cow::Borrowed(text);
    }
    if text.contains(&0) {
        return Cow::Borrowed(bytes);
    }
    let retained = text
        .iter()
        .enumerate()
        .filter(|&(index, &byte)| byte != b'\r' || text.get(index + 1) != Some(&b'\n'));
    Cow::Owned(retained.map(|(_, &byte)| byte).collect())
}
