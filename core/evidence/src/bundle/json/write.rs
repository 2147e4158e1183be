//! Canonical JSON: sorted keys, no spaces, and only the escapes that JSON needs.

use std::fmt::Write;

use super::Json;

impl Json<'_> {
    /// The canonical form, without the final newline that a bundle's own members have.
    pub fn to_canonical_string(&self) -> String {
        let mut out = String::with_capacity(512);
        self.write_canonical(&mut out);
        out
    }

    fn write_canonical(&self, out: &mut String) {
        match self {
            Self::Null => out.push_str("null"),
            Self::Bool(value) => out.push_str(if *value { "true" } else { "false" }),
            Self::Number(digits) => out.push_str(digits),
            Self::Text(text) => write_text(text, out),
            Self::SentenceDigest(digest) => write_text(&format!("sha256:{digest}"), out),
            Self::Borrowed(value) => value.write_canonical(out),
            Self::List(items) => {
                out.push('[');
                for (index, item) in items.iter().enumerate() {
                    out.extend((index > 0).then_some(','));
                    item.write_canonical(out);
                }
                out.push(']');
            }
            Self::Object(members) => {
                out.push('{');
                for (index, (key, value)) in members.iter().enumerate() {
                    out.extend((index > 0).then_some(','));
                    write_text(key, out);
                    out.push(':');
                    value.write_canonical(out);
                }
                out.push('}');
            }
        }
    }
}

/// Returns the number of leading bytes that need no escaping in a JSON string.
pub(super) fn count_unescaped_bytes(bytes: &[u8]) -> usize {
    let is_special = |byte: &u8| (*byte < 0x20) | (*byte == b'"') | (*byte == b'\\');
    // Testing a whole block without branching lets the compiler use vector instructions.
    let is_plain = |block: &&[u8; 16]| !block.iter().fold(false, |found, byte| found | is_special(byte));
    let skipped = 16 * bytes.as_chunks().0.iter().take_while(is_plain).count();
    bytes[skipped..].iter().position(is_special).map_or(bytes.len(), |index| skipped + index)
}

fn write_text(mut text: &str, out: &mut String) {
    out.push('"');
    loop {
        let (plain, rest) = text.split_at(count_unescaped_bytes(text.as_bytes()));
        out.push_str(plain);
        let Some(special) = rest.bytes().next() else { break };
        match b"\"\\\x08\x0c\n\r\t".iter().position(|&byte| byte == special) {
            Some(index) => out.extend(['\\', b"\"\\bfnrt"[index].into()]),
            None => _ = write!(out, "\\u{special:04x}"),
        }
        text = &rest[1..];
    }
    out.push('"');
}

/// Returns the shortest round-trip representation, with an exponent outside 0.0001 to 1e16.
pub(super) fn format_float(value: f64) -> String {
    let sign = if value.is_sign_negative() { "-" } else { "" };
    // `serde_json` breaks a tie between two shortest forms as Python does; `format!` does not.
    let Some(shortest) = serde_json::Number::from_f64(value.abs()).map(|number| number.to_string()) else {
        return format!("{sign}Infinity");
    };
    if let Some(digits) = shortest.strip_prefix("0.0000") {
        let (first, rest) = digits.split_at(1);
        return format!("{sign}{first}{}{rest}e-05", if rest.is_empty() { "" } else { "." });
    }
    match shortest.split_once("e-") {
        Some((digits, exponent)) => format!("{sign}{digits}e-{exponent:0>2}"),
        None => format!("{sign}{shortest}"),
    }
}
