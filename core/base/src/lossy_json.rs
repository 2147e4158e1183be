//! Reads JSON as a JavaScript host writes it.
//!
//! Truncating a JavaScript string can leave a lone surrogate, which `JSON.stringify` writes as `\ud800` and
//! serde_json rejects. The host passes U+FFFD to the operating system in its place, so that is what is analyzed.

use std::borrow::Cow;
use std::io::{self, BufRead, Read};

use serde::de::DeserializeOwned;

use crate::text::{decode_text, strip_bom};

const ESCAPE_LENGTH: usize = br"\ud800".len();

/// Like `serde_json::from_slice`, but accepts UTF-16, and reads lone surrogates and invalid UTF-8 as U+FFFD.
pub fn parse_json<T: DeserializeOwned>(bytes: &[u8]) -> serde_json::Result<T> {
    let bytes = strip_bom(bytes);
    serde_json::from_slice(bytes)
        .or_else(|_| serde_json::from_slice(replace_lone_surrogates(&decode_text(bytes)).as_bytes()))
}

/// Replaces each escaped lone surrogate with `\ufffd`. Byte offsets are unchanged.
pub fn replace_lone_surrogates(json: &str) -> Cow<'_, str> {
    if !json.contains(r"\u") {
        return Cow::Borrowed(json);
    }
    let mut bytes = json.as_bytes().to_vec();
    replace_escapes(&mut bytes, json.len());
    String::from_utf8(bytes).map_or(Cow::Borrowed(json), Cow::Owned)
}

/// Processes the escapes that start before `end`, and returns the index at which to resume.
fn replace_escapes(json: &mut [u8], end: usize) -> usize {
    let mut index = 0;
    while let Some(offset) = json.get(index..end).and_then(|rest| memchr::memchr(b'\\', rest)) {
        index += offset;
        index += match (parse_escape(json, index), parse_escape(json, index + ESCAPE_LENGTH)) {
            (Some(0xd800..=0xdbff), Some(0xdc00..=0xdfff)) => 2 * ESCAPE_LENGTH,
            (Some(0xd800..=0xdfff), _) => {
                json[index..index + ESCAPE_LENGTH].copy_from_slice(br"\ufffd");
                ESCAPE_LENGTH
            }
            // Includes the escaped character, which can be another backslash.
            _ => 2,
        };
    }
    index.max(end)
}

fn parse_escape(json: &[u8], index: usize) -> Option<u16> {
    let digits = json.get(index..index + ESCAPE_LENGTH)?.strip_prefix(br"\u")?;
    u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
}

/// Applies [`replace_lone_surrogates`] to a stream, in constant memory.
pub struct SurrogateReplacer<R> {
    source: R,
    buffer: Vec<u8>,
    /// The number of bytes at the start of `buffer` that have been processed.
    ready_length: usize,
}

impl<R: BufRead> SurrogateReplacer<R> {
    pub fn new(source: R) -> Self {
        Self { source, buffer: Vec::new(), ready_length: 0 }
    }
}

impl<R: BufRead> Read for SurrogateReplacer<R> {
    fn read(&mut self, output: &mut [u8]) -> io::Result<usize> {
        while self.ready_length == 0 {
            let chunk = self.source.fill_buf()?;
            let chunk_length = chunk.len();
            self.buffer.extend_from_slice(chunk);
            self.source.consume(chunk_length);
            if chunk_length == 0 {
                self.ready_length = self.buffer.len();
                replace_escapes(&mut self.buffer, self.ready_length);
                break;
            }
            // A surrogate pair can continue in the next chunk.
            let end = self.buffer.len().saturating_sub(2 * ESCAPE_LENGTH);
            self.ready_length = replace_escapes(&mut self.buffer, end);
        }
        let length = self.ready_length.min(output.len());
        output[..length].copy_from_slice(&self.buffer[..length]);
        self.buffer.drain(..length);
        self.ready_length -= length;
        Ok(length)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const CASES: [(&str, &str); 8] = [
        (r#""\ud800""#, "\u{fffd}"),
        (r#""a\uDC00b""#, "a\u{fffd}b"),
        (r#""\ud83d\ude00""#, "😀"),
        (r#""\ud83d\ud83d\ude00\ude00""#, "\u{fffd}😀\u{fffd}"),
        (r#""\ud83d\u0041\ud83d\n""#, "\u{fffd}A\u{fffd}\n"),
        (r#""\\ud800\ud800""#, "\\ud800\u{fffd}"),
        (r#""\\\ud800""#, "\\\u{fffd}"),
        (r#""\ud83d\\ude00""#, "\u{fffd}\\ude00"),
    ];

    #[test]
    fn only_lone_surrogates_are_replaced() {
        for (json, expected) in CASES {
            assert_eq!(parse_json::<String>(json.as_bytes()).unwrap(), expected, "{json}");
        }
        assert!(parse_json::<String>(br#""\ud80""#).is_err());
    }

    #[test]
    fn stream_result_is_independent_of_chunk_size() {
        let json = format!("[{}]", CASES.map(|(json, _)| json).join(","));
        for chunk_size in 1..=json.len() {
            let source = io::BufReader::with_capacity(chunk_size, json.as_bytes());
            let actual: Vec<String> = serde_json::from_reader(SurrogateReplacer::new(source)).unwrap();
            assert_eq!(actual, CASES.map(|(_, expected)| expected), "chunk size {chunk_size}");
        }
    }
}
