//! Decodes backslash escapes, as in `$'…'`, `printf`, `echo -e` and the string literals of most languages.

use crate::value::literal::escape_literal;

pub fn decode_escapes(text: &str) -> String {
    let (mut decoded, mut rest) = (String::with_capacity(text.len()), text);
    while let Some(index) = rest.find('\\') {
        decoded += &rest[..index];
        rest = &rest[index..];
        // Adjacent escapes may spell one UTF-8 character, and it may be a reserved one.
        let mut bytes = Vec::new();
        while let Some(escape) = rest.strip_prefix('\\') {
            rest = &escape[decode_escape(escape, &mut bytes)..];
        }
        decoded += &escape_literal(&String::from_utf8_lossy(&bytes));
    }
    decoded + rest
}

/// Appends the escape at the start of `text` to `bytes`, and returns its length in `text`.
fn decode_escape(text: &str, bytes: &mut Vec<u8>) -> usize {
    let parse_number = |prefix_length: usize, max_digits: usize, radix: u32| {
        let digit_count =
            text[prefix_length..].chars().take(max_digits).take_while(|c| c.is_digit(radix)).count();
        u32::from_str_radix(&text[prefix_length..prefix_length + digit_count], radix)
            .ok()
            .map(|value| (value, prefix_length + digit_count))
    };
    let first = text.bytes().next();
    let numeric_escape = match first {
        Some(b'0'..=b'7') => parse_number(0, 3, 8),
        Some(b'x') => parse_number(1, 2, 16),
        Some(b'u') => parse_number(1, 4, 16),
        Some(b'U') => parse_number(1, 8, 16),
        _ => None,
    };
    let (byte, length) = match (first, numeric_escape) {
        (Some(b'u' | b'U'), Some((value, length))) => {
            bytes.extend(char::from_u32(value).unwrap_or_default().encode_utf8(&mut [0; 4]).as_bytes());
            return length;
        }
        (_, Some((value, length))) => (value as u8, length),
        (Some(b'a'), _) => (7, 1),
        (Some(b'b'), _) => (8, 1),
        (Some(b'e' | b'E'), _) => (27, 1),
        (Some(b'f'), _) => (12, 1),
        (Some(b'n'), _) => (b'\n', 1),
        (Some(b'r'), _) => (b'\r', 1),
        (Some(b't'), _) => (b'\t', 1),
        (Some(b'v'), _) => (11, 1),
        (Some(byte @ (b'\\' | b'\'' | b'"' | b'?')), _) => (byte, 1),
        _ => (b'\\', 0),
    };
    bytes.push(byte);
    length
}

#[cfg(test)]
mod tests {
    #[test]
    fn decodes_known_escapes_and_preserves_unknown_escapes() {
        assert_eq!(super::decode_escapes(r"\x72\155\t\u00e9\xc3\xa9\\\q\xg\"), "rm\téé\\\\q\\xg\\");
    }
}
