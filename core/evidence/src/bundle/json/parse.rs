//! Parses text into [`Json`], with limits that apply to a whole bundle.

use std::borrow::Cow;
use std::cell::Cell;

use super::{Json, write};
use crate::bundle::refusal::{BundleError, RefusalCode, Result, ensure, quote_value};

/// Keys and values in all of a bundle's JSON.
const MAX_BUNDLE_NODES: usize = 2_000_000;
const MAX_MEMORY: usize = 236_000_000;
/// The worst case: the node, the text that it owns, and its share of a typed record.
const BYTES_PER_NODE: usize = 100;
const MAX_INTEGER_DIGITS: usize = 4300;
/// A Rust string cannot contain a lone surrogate, so each is mapped to a private-use character starting here.
const FIRST_PLACEHOLDER: u32 = 0x10_f800;
const FIRST_SURROGATE: u32 = 0xd800;

#[derive(Clone, Copy)]
pub struct JsonLimits {
    depth: usize,
    nodes: usize,
    /// Whether `Infinity` is a number.
    allow_infinity: bool,
}

impl JsonLimits {
    pub(crate) const CONTROL: Self = Self { depth: 32, nodes: 32_768, allow_infinity: false };
    pub(crate) const ARTIFACT: Self = Self { depth: 1000, nodes: MAX_BUNDLE_NODES, allow_infinity: false };
    /// A decision repeats parts of artifacts, where `1e400` reads as infinity.
    pub(crate) const DECISION: Self = Self { allow_infinity: true, ..Self::ARTIFACT };
}

/// Parses the documents of one bundle.
pub struct JsonParser {
    max_nodes: usize,
    nodes: Cell<usize>,
    saw_surrogate: Cell<bool>,
    saw_placeholder: Cell<bool>,
}

impl JsonParser {
    /// `used_bytes` is the memory that the archive and its inflated members already occupy.
    pub(crate) fn with_memory_in_use(used_bytes: usize) -> Self {
        let max_nodes = (MAX_MEMORY.saturating_sub(used_bytes) / BYTES_PER_NODE).min(MAX_BUNDLE_NODES);
        Self {
            max_nodes,
            nodes: Cell::new(0),
            saw_surrogate: Cell::new(false),
            saw_placeholder: Cell::new(false),
        }
    }

    pub(crate) fn parse_document<'t>(&self, bytes: &'t [u8], limits: JsonLimits) -> Result<Json<'t>> {
        let text =
            str::from_utf8(bytes).map_err(|_| BundleError::new_malformed("the document is not UTF-8"))?;
        ensure(!text.starts_with('\u{feff}'), "the document starts with a byte order mark")?;
        if memchr::memchr_iter(0xf4, bytes).any(|offset| text[offset..].starts_with(is_surrogate_placeholder))
        {
            self.saw_placeholder.set(true);
        }
        let mut cursor = JsonCursor { parser: self, text, offset: 0, nodes: 0, limits };
        let value = cursor.parse_value(1)?;
        if cursor.peek_byte().is_some() {
            return Err(cursor.make_syntax_error());
        }
        self.nodes.set(self.nodes.get() + cursor.nodes);
        if self.saw_surrogate.get() && self.saw_placeholder.get() {
            return Err(BundleError::new(
                RefusalCode::OverLimit,
                "lone surrogates are mixed with characters from U+10F800 up",
            ));
        }
        Ok(value)
    }

    /// Parses a member that must be exactly its own canonical form.
    pub(crate) fn parse_canonical<'t>(&self, bytes: &'t [u8], limits: JsonLimits) -> Result<Json<'t>> {
        let value = self.parse_document(bytes, limits)?;
        let canonical = bytes.strip_suffix(b"\n") == Some(value.to_canonical_string().as_bytes());
        ensure(canonical, "the document is not canonical JSON (sorted keys, no spaces, one final LF)")?;
        Ok(value)
    }

    /// Returns the lone surrogate that `c` represents, if `c` is a placeholder.
    pub(crate) fn decode_surrogate(&self, c: char) -> Option<u32> {
        (self.saw_surrogate.get() && is_surrogate_placeholder(c))
            .then(|| c as u32 - FIRST_PLACEHOLDER + FIRST_SURROGATE)
    }
}

fn is_surrogate_placeholder(c: char) -> bool {
    c as u32 >= FIRST_PLACEHOLDER
}

struct JsonCursor<'p, 't> {
    parser: &'p JsonParser,
    text: &'t str,
    offset: usize,
    nodes: usize,
    limits: JsonLimits,
}

impl<'t> JsonCursor<'_, 't> {
    fn get_remaining(&self) -> &'t [u8] {
        &self.text.as_bytes()[self.offset..]
    }

    fn skip_while(&mut self, predicate: impl Fn(&u8) -> bool) -> usize {
        let count = self.get_remaining().iter().take_while(|byte| predicate(byte)).count();
        self.offset += count;
        count
    }

    /// The next byte that is not white space.
    fn peek_byte(&mut self) -> Option<u8> {
        self.skip_while(|byte| matches!(byte, b' ' | b'\n' | b'\t' | b'\r'));
        self.get_remaining().first().copied()
    }

    fn consume_literal(&mut self, word: &str) -> bool {
        let found = self.get_remaining().starts_with(word.as_bytes());
        self.offset += if found { word.len() } else { 0 };
        found
    }

    fn consume_byte(&mut self, expected: u8) -> bool {
        let found = self.peek_byte() == Some(expected);
        self.offset += usize::from(found);
        found
    }

    fn expect_byte(&mut self, expected: u8) -> Result<()> {
        if self.consume_byte(expected) { Ok(()) } else { Err(self.make_syntax_error()) }
    }

    fn make_syntax_error(&self) -> BundleError {
        BundleError::new_malformed(format!("the document is not valid JSON (byte {})", self.offset))
    }

    fn count_node(&mut self) -> Result<()> {
        self.nodes += 1;
        let make_limit_error = |limit: usize, subject| {
            BundleError::new(RefusalCode::OverLimit, format!("{subject} has over {limit} keys and values"))
        };
        match self.nodes {
            nodes if nodes + self.parser.nodes.get() > self.parser.max_nodes => {
                Err(make_limit_error(self.parser.max_nodes, "the bundle"))
            }
            nodes if nodes > self.limits.nodes => Err(make_limit_error(self.limits.nodes, "the document")),
            _ => Ok(()),
        }
    }

    fn parse_value(&mut self, depth: usize) -> Result<Json<'t>> {
        self.count_node()?;
        match self.peek_byte() {
            Some(b'[' | b'{') if depth > self.limits.depth => Err(self.make_depth_error()),
            Some(b'[') => self.parse_array(depth),
            Some(b'{') => self.parse_object(depth),
            Some(b'"') => self.parse_string().map(Json::Text),
            _ => self.parse_scalar(),
        }
    }

    fn make_depth_error(&self) -> BundleError {
        BundleError::new(
            RefusalCode::OverLimit,
            format!("the document is nested over {} levels deep", self.limits.depth),
        )
    }

    fn parse_array(&mut self, depth: usize) -> Result<Json<'t>> {
        self.offset += 1;
        let mut items = Vec::new();
        while !self.consume_byte(b']') {
            if !items.is_empty() {
                self.expect_byte(b',')?;
            }
            reserve_capacity(&mut items);
            items.push(self.parse_value(depth + 1)?);
        }
        self.shrink_if_large(&mut items);
        Ok(Json::List(items))
    }

    fn parse_object(&mut self, depth: usize) -> Result<Json<'t>> {
        self.offset += 1;
        let mut members = Vec::new();
        while !self.consume_byte(b'}') {
            if !members.is_empty() {
                self.expect_byte(b',')?;
            }
            reserve_capacity(&mut members);
            members.push((self.parse_key()?, self.parse_value(depth + 1)?));
        }
        self.shrink_if_large(&mut members);
        reject_duplicate_keys(Json::object(members))
    }

    /// Spare capacity would triple the memory of a huge document, and is not worth freeing in a small one.
    fn shrink_if_large<T>(&self, items: &mut Vec<T>) {
        if self.nodes > JsonLimits::CONTROL.nodes {
            items.shrink_to_fit();
        }
    }

    fn parse_key(&mut self) -> Result<Cow<'t, str>> {
        self.count_node()?;
        if self.peek_byte() != Some(b'"') {
            return Err(self.make_syntax_error());
        }
        let key = self.parse_string()?;
        self.expect_byte(b':')?;
        Ok(key)
    }

    fn parse_scalar(&mut self) -> Result<Json<'t>> {
        for (word, value) in [("true", Json::Bool(true)), ("false", Json::Bool(false)), ("null", Json::Null)]
        {
            if self.consume_literal(word) {
                return Ok(value);
            }
        }
        let start = self.offset;
        self.consume_literal("-");
        if self.limits.allow_infinity && self.consume_literal("Infinity") {
            return Ok(Json::Number(self.text[start..self.offset].into()));
        }
        let integer_digits = if self.consume_literal("0") { 1 } else { self.consume_digits()? };
        let integer_end = self.offset;
        if self.consume_literal(".") {
            self.consume_digits()?;
        }
        if self.consume_literal("e") || self.consume_literal("E") {
            _ = self.consume_literal("+") || self.consume_literal("-");
            self.consume_digits()?;
        }
        let literal = &self.text[start..self.offset];
        if self.offset > integer_end {
            return Ok(Json::Number(
                write::format_float(literal.parse().map_err(|_| self.make_syntax_error())?).into(),
            ));
        }
        ensure(integer_digits <= MAX_INTEGER_DIGITS, "the document has an integer of over 4300 digits")?;
        Ok(Json::Number(if literal == "-0" { "0" } else { literal }.into()))
    }

    fn consume_digits(&mut self) -> Result<usize> {
        match self.skip_while(u8::is_ascii_digit) {
            0 => Err(self.make_syntax_error()),
            count => Ok(count),
        }
    }

    fn parse_string(&mut self) -> Result<Cow<'t, str>> {
        self.offset += 1;
        let mut text = Cow::Borrowed(self.consume_unescaped());
        while !self.consume_literal("\"") {
            let escaped = self.parse_escape().ok_or_else(|| self.make_syntax_error())?;
            text.to_mut().push(escaped);
            text.to_mut().push_str(self.consume_unescaped());
        }
        Ok(text)
    }

    fn consume_unescaped(&mut self) -> &'t str {
        let start = self.offset;
        self.offset += write::count_unescaped_bytes(self.get_remaining());
        &self.text[start..self.offset]
    }

    fn parse_escape(&mut self) -> Option<char> {
        if let Some(unit) = self.peek_code_unit() {
            self.offset += 6;
            return self.decode_code_unit(unit);
        }
        let [b'\\', letter, ..] = self.get_remaining() else { return None };
        let index = b"\"\\/bfnrt".iter().position(|known| known == letter)?;
        self.offset += 2;
        Some(b"\"\\/\x08\x0c\n\r\t"[index].into())
    }

    /// The `\uXXXX` that comes next, if one does.
    fn peek_code_unit(&self) -> Option<u16> {
        let digits = self.get_remaining().strip_prefix(b"\\u")?.get(..4)?;
        hex::FromHex::from_hex(digits).ok().map(u16::from_be_bytes)
    }

    fn decode_code_unit(&mut self, unit: u16) -> Option<char> {
        match char::decode_utf16(std::iter::once(unit).chain(self.peek_code_unit())).next()? {
            Ok(c) => {
                self.offset += 6 * (c.len_utf16() - 1);
                self.parser.saw_placeholder.update(|seen| seen || is_surrogate_placeholder(c));
                Some(c)
            }
            Err(_) => {
                self.parser.saw_surrogate.set(true);
                char::from_u32(u32::from(unit) - FIRST_SURROGATE + FIRST_PLACEHOLDER)
            }
        }
    }
}

/// Grows a large list by 25%: doubling could exceed the memory limit before the node limit is reached.
fn reserve_capacity<T>(items: &mut Vec<T>) {
    if items.len() == items.capacity() && items.len() >= JsonLimits::CONTROL.nodes {
        items.reserve_exact(items.len() / 4);
    }
}

fn reject_duplicate_keys(object: Json) -> Result<Json> {
    match object.as_members().array_windows().find(|[a, b]| a.0 == b.0) {
        Some([(key, _), _]) => {
            Err(BundleError::new_malformed(format!("an object repeats the key {}", quote_value(key))))
        }
        None => Ok(object),
    }
}
