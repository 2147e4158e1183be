//! JSON for signed records: unambiguous parsing and canonical serialization.

use std::collections::BTreeSet;
use std::fmt;
use std::time::{Duration, UNIX_EPOCH};

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use forestay_base::text::strip_bom;
use serde::de::{Deserialize, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde_json::Value;

use super::report::{RecordRefusal, RecordRefusalCode};

/// A parsed value takes about 100 bytes, however short its text.
const MAX_VALUES: usize = 2_000_000;

/// RFC 8785.
pub(crate) fn to_canonical_json(value: &Value) -> Vec<u8> {
    serde_json_canonicalizer::to_vec(value).unwrap_or_default()
}

pub(crate) fn parse_strict(bytes: &[u8]) -> Result<Value, RecordRefusal> {
    let bytes = strip_bom(bytes);
    let to_parse_error = |error: serde_json::Error| match error.is_eof() {
        true => RecordRefusal::new_malformed("the JSON is truncated"),
        false => RecordRefusal::new_malformed(format!("the file is not valid JSON: {error}")),
    };
    if serde_json::from_slice::<ValueCounter>(bytes).map_err(to_parse_error)?.0 > MAX_VALUES {
        return Err(RecordRefusal::new(
            RecordRefusalCode::OverLimit,
            format!("the JSON contains over {MAX_VALUES} values"),
        ));
    }
    serde_json::from_slice(bytes).map_err(to_parse_error)
}

/// Counts values. Rejects duplicate keys, because a signature would cover only one interpretation.
struct ValueCounter(usize);

impl<'de> Deserialize<'de> for ValueCounter {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self(1))
    }
}

/// Defines visitor methods that return `$value` for a null, a boolean or a number.
macro_rules! visit_scalars {
    ($value:expr) => {
        fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
            f.write_str("JSON")
        }
        fn visit_unit<E>(self) -> Result<Self::Value, E> {
            Ok($value)
        }
        $crate::attestation::json::visit_scalars!($value; visit_bool bool, visit_i64 i64, visit_u64 u64, visit_f64 f64);
    };
    ($value:expr; $($method:ident $scalar:ty),*) => {$(
        fn $method<E>(self, _: $scalar) -> Result<Self::Value, E> {
            Ok($value)
        }
    )*};
}

pub(super) use visit_scalars;

impl<'de> Visitor<'de> for ValueCounter {
    type Value = Self;

    visit_scalars!(Self(1));
    visit_scalars!(Self(1); visit_str &str);

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<Self, A::Error> {
        while let Some(Self(count)) = items.next_element()? {
            self.0 += count;
        }
        Ok(self)
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut members: A) -> Result<Self, A::Error> {
        let mut keys = BTreeSet::new();
        while let Some((key, Self(count))) = members.next_entry::<String, _>()? {
            if !keys.insert(key) {
                return Err(A::Error::custom("a key is repeated"));
            }
            self.0 += count;
        }
        Ok(self)
    }
}

pub(crate) fn get_string<'v>(record: &'v Value, pointer: &str) -> Result<&'v str, RecordRefusal> {
    let missing = || RecordRefusal::new_malformed(format!("the record has no string at `{pointer}`"));
    record.pointer(pointer).and_then(Value::as_str).ok_or_else(missing)
}

pub(crate) fn get_base64(record: &Value, pointer: &str) -> Result<Vec<u8>, RecordRefusal> {
    let decoded = URL_SAFE_NO_PAD.decode(get_string(record, pointer)?);
    decoded.map_err(|_| RecordRefusal::new_malformed(format!("`{pointer}` is not URL-safe Base64")))
}

/// Unix seconds.
pub(crate) fn get_unix_time(record: &Value, pointer: &str) -> Result<u64, RecordRefusal> {
    let time = humantime::parse_rfc3339(get_string(record, pointer)?).ok();
    let since = time.and_then(|time| time.duration_since(UNIX_EPOCH).ok());
    Ok(since
        .ok_or_else(|| RecordRefusal::new_malformed(format!("`{pointer}` is not a time in UTC")))?
        .as_secs())
}

/// RFC 3339, to the second.
pub fn format_timestamp(unix_seconds: u64) -> String {
    // The formatter fails past the year 9999.
    const MAX_UNIX_SECONDS: u64 = 253_402_300_799;
    humantime::format_rfc3339_seconds(UNIX_EPOCH + Duration::from_secs(unix_seconds.min(MAX_UNIX_SECONDS)))
        .to_string()
}

pub(crate) fn compute_prefixed_digest(bytes: impl AsRef<[u8]>) -> String {
    format!("sha256:{}", forestay_base::digest::compute_sha256_hex(bytes))
}

pub fn to_pretty_json(value: &impl serde::Serialize) -> String {
    serde_json::to_string_pretty(value).unwrap_or_default() + "\n"
}

/// The signature over the canonical form, in Base64.
pub(crate) fn sign_canonical(value: &Value, key: &forestay_base::keys::SecretKey) -> String {
    URL_SAFE_NO_PAD.encode(key.sign_message(&to_canonical_json(value)))
}

pub(crate) fn as_array_or_empty(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// Returns each name in `pointers` with the string at its JSON pointer. Every string is required.
pub(crate) fn extract_facts(
    record: &Value,
    pointers: &[(&'static str, &str)],
) -> Result<Vec<(&'static str, String)>, RecordRefusal> {
    pointers.iter().map(|&(name, pointer)| Ok((name, get_string(record, pointer)?.to_owned()))).collect()
}
