//! Decodes untrusted text and escapes it for display.

use std::borrow::Cow;

/// Returns true for zero-width and bidirectional control characters.
pub fn is_invisible(c: char) -> bool {
    matches!(c,
        '\u{ad}' | '\u{61c}' | '\u{180e}' | '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}'
        | '\u{2060}'..='\u{206f}' | '\u{feff}' | '\u{fff9}'..='\u{fffb}' | '\u{e0000}'..='\u{e01ef}')
}

/// Escapes control and invisible characters, producing one line that is safe for a terminal or a prompt.
pub fn escape_text(text: &str) -> Cow<'_, str> {
    let needs_escaping = |c: char| c.is_control() || is_invisible(c);
    if !text.contains(needs_escaping) {
        return Cow::Borrowed(text);
    }
    let mut escaped = String::with_capacity(text.len() + 8);
    for c in text.chars() {
        if needs_escaping(c) { escaped.extend(c.escape_default()) } else { escaped.push(c) }
    }
    Cow::Owned(escaped)
}

/// Truncates `text` to `max_chars` characters, applies [`escape_text`], and appends `…` if it was truncated.
pub fn truncate_and_escape(text: &str, max_chars: usize) -> String {
    match text.char_indices().nth(max_chars) {
        Some((end, _)) => format!("{}…", escape_text(&text[..end])),
        None => escape_text(text).into_owned(),
    }
}

/// Formats `number` and `noun`, as in `1 item` and `2 items`.
pub fn format_count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Decodes UTF-8, or UTF-16 with a byte order mark. Malformed sequences become U+FFFD.
pub fn decode_text(bytes: &[u8]) -> Cow<'_, str> {
    // The browser's module reads no files, and encoding_rs's tables would exceed its size limit.
    if crate::IS_FULL_BUILD {
        encoding_rs::UTF_8.decode(bytes).0
    } else {
        String::from_utf8_lossy(strip_bom(bytes))
    }
}

/// Drops leading UTF-8 byte order marks. Cursor on Windows can send two.
pub fn strip_bom(mut bytes: &[u8]) -> &[u8] {
    while let Some(rest) = bytes.strip_prefix(b"\xef\xbb\xbf") {
        bytes = rest;
    }
    bytes
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_and_bidi_characters_are_escaped() {
        assert_eq!(escape_text("a\x1b[2J\n\u{202e}é"), r"a\u{1b}[2J\n\u{202e}é");
        assert_eq!(truncate_and_escape("ééé", 2), "éé…");
    }

    #[test]
    fn decode_text_selects_the_encoding_by_byte_order_mark() {
        for bytes in [&b"\xc3\xa9"[..], b"\xef\xbb\xbf\xc3\xa9", b"\xff\xfe\xe9\0", b"\xfe\xff\0\xe9"] {
            assert_eq!(decode_text(bytes), "é");
        }
    }
}
