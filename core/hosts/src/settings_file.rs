//! Parses settings files leniently. An error reports a line number and never quotes the line.

use forestay_base::lossy_json::replace_lone_surrogates;
use forestay_base::text::strip_bom;
use serde_json::Value;

pub fn parse_jsonc(bytes: &[u8]) -> Result<Value, String> {
    serde_json::from_slice(&strip_comments(bytes)?).map_err(format_json_error)
}

/// Returns true if `bytes` has no comments or trailing commas.
pub fn is_strict_json(bytes: &[u8]) -> bool {
    serde_json::from_slice::<serde::de::IgnoredAny>(strip_bom(bytes)).is_ok()
}

pub fn parse_toml(bytes: &[u8]) -> Result<Value, String> {
    let text = str::from_utf8(strip_bom(bytes)).map_err(|_| "it is not UTF-8".to_owned())?;
    ::toml::from_str(text).map_err(|error| {
        let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
        format!("it is not valid TOML (line {})", before.matches('\n').count() + 1)
    })
}

pub fn may_have_crlf_in_toml_string(bytes: &[u8]) -> bool {
    let contains = |needle: &str| memchr::memmem::find(bytes, needle.as_bytes()).is_some();
    contains("\r\n") && (contains("\"\"\"") || contains("'''"))
}

pub(crate) fn strip_comments(bytes: &[u8]) -> Result<Vec<u8>, String> {
    let bytes = strip_bom(bytes);
    let mut text = match str::from_utf8(bytes) {
        Ok(text) => replace_lone_surrogates(text).into_owned().into_bytes(),
        Err(_) => bytes.to_vec(),
    };
    json_strip_comments::strip_slice(&mut text).map_err(|_| "it is not valid JSON".to_owned())?;
    Ok(if text.trim_ascii().is_empty() { b"{}".to_vec() } else { text })
}

pub(crate) fn format_json_error(error: serde_json::Error) -> String {
    format!("it is not valid JSON (line {})", error.line())
}
