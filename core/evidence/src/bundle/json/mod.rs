//! The JSON dialect of bundles. It is Python's, so `serde_json` cannot be used: integers have arbitrary precision,
//! floats are formatted differently, a duplicate key is an error, and a lone surrogate is not.

mod difference;
mod parse;
mod read;
mod write;

use std::borrow::Cow;

pub use parse::{JsonLimits, JsonParser};
pub use read::{FromJson, JsonMap, Nullable};
pub(super) use read::{record, terms, text_type};

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Json<'a> {
    Null,
    Bool(bool),
    /// In canonical spelling.
    Number(Cow<'a, str>),
    Text(Cow<'a, str>),
    List(Vec<Json<'a>>),
    /// Sorted by key.
    Object(Vec<(Cow<'a, str>, Json<'a>)>),
    /// Only in a computed decision: a reference to part of the input.
    Borrowed(&'a Json<'a>),
    /// Only in a computed decision: one of the format's fixed sentences, identified by its SHA-256.
    SentenceDigest(&'static str),
}

/// `object! { "key": value, ... }`, where each value converts into [`Json`].
macro_rules! object {
    ($($key:literal: $value:expr),* $(,)?) => {
        $crate::bundle::json::Json::object(vec![$(($key.into(), $value.into())),*])
    };
}
pub(super) use object;

impl<'a> Json<'a> {
    pub fn object(mut members: Vec<(Cow<'a, str>, Self)>) -> Self {
        members.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        Self::Object(members)
    }

    pub fn from_items<T: Into<Self>>(items: impl IntoIterator<Item = T>) -> Self {
        Self::List(items.into_iter().map(Into::into).collect())
    }

    /// Empty for anything but an object.
    pub fn as_members(&self) -> &[(Cow<'a, str>, Self)] {
        if let Self::Object(members) = self { members } else { &[] }
    }

    /// Empty for anything but a list.
    pub fn as_items(&self) -> &[Self] {
        if let Self::List(items) = self { items } else { &[] }
    }

    pub fn get(&self, key: &str) -> Option<&Self> {
        let members = self.as_members();
        if members.len() <= 16 {
            return members.iter().find(|(name, _)| name == key).map(|(_, value)| value);
        }
        members.binary_search_by(|(name, _)| (**name).cmp(key)).ok().map(|index| &members[index].1)
    }

    pub fn as_str(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    /// Adds or replaces a member of an object.
    pub fn set_member(&mut self, key: &'a str, value: impl Into<Self>) {
        self.insert_member(key, value.into());
    }

    fn insert_member(&mut self, key: &'a str, value: Self) {
        if let Self::Object(members) = self {
            match members.binary_search_by(|(name, _)| (**name).cmp(key)) {
                Ok(index) => members[index].1 = value,
                Err(index) => members.insert(index, (key.into(), value)),
            }
        }
    }

    pub fn with_member(mut self, key: &'a str, value: impl Into<Self>) -> Self {
        self.set_member(key, value);
        self
    }

    pub fn with_optional_member(self, key: &'a str, value: Option<impl Into<Self>>) -> Self {
        match value {
            Some(value) => self.with_member(key, value),
            None => self,
        }
    }

    /// Adds the members of `other` that `keep` chooses.
    pub fn with_members(mut self, other: &'a Self, keep: impl Fn(&str) -> bool) -> Self {
        for (key, value) in other.as_members().iter().filter(|(key, _)| keep(key)) {
            self.set_member(key, value);
        }
        self
    }
}

impl From<bool> for Json<'_> {
    fn from(value: bool) -> Self {
        Self::Bool(value)
    }
}

impl From<i128> for Json<'_> {
    fn from(value: i128) -> Self {
        Self::Number(value.to_string().into())
    }
}

impl From<usize> for Json<'_> {
    fn from(value: usize) -> Self {
        Self::Number(value.to_string().into())
    }
}

impl<'a> From<&'a str> for Json<'a> {
    fn from(text: &'a str) -> Self {
        Self::Text(text.into())
    }
}

impl<'a> From<&'a Json<'a>> for Json<'a> {
    fn from(value: &'a Json<'a>) -> Self {
        Self::Borrowed(value)
    }
}

impl<'a, T: Into<Json<'a>>> From<Vec<T>> for Json<'a> {
    fn from(items: Vec<T>) -> Self {
        Self::from_items(items)
    }
}

impl<'a, T: Into<Json<'a>>> From<Option<T>> for Json<'a> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::bundle::RefusalCode;

    fn parse_json(text: &str) -> Result<Json<'_>, RefusalCode> {
        JsonParser::with_memory_in_use(0)
            .parse_document(text.as_bytes(), JsonLimits::ARTIFACT)
            .map_err(|error| error.get_code())
    }

    #[test]
    fn serialization_matches_python() {
        for (input, expected) in [
            ("[-0, -0.0, 2E3, 1.50, 0.00012, 0.000012, 3e-7]", "[0,-0.0,2000.0,1.5,0.00012,1.2e-05,3e-07]"),
            ("[9e15, 2.5e16, 1e100, -1e999, 1e-999]", "[9000000000000000.0,2.5e+16,1e+100,-Infinity,0.0]"),
            (
                "[562949953421312.25, 340282366920938463463374607431768211457]",
                "[562949953421312.2,340282366920938463463374607431768211457]",
            ),
            (
                r#"{"\ud83c\udf0a": "\/\u0007\u000c", "\ufb01": "\u00e5"}"#,
                "{\"ﬁ\":\"å\",\"🌊\":\"/\\u0007\\f\"}",
            ),
        ] {
            assert_eq!(parse_json(input).unwrap().to_canonical_string(), expected);
        }
    }

    #[test]
    fn rejects_input_that_python_rejects() {
        let inputs = [
            "",
            "01",
            "1.",
            ".5",
            "+1",
            "-",
            "1e",
            "NaN",
            "Infinity",
            "[1,]",
            "{\"a\":1,}",
            "[1] 2",
            "\u{feff}1",
            "\"\t\"",
            r#""\x41""#,
            r#""\u12""#,
            r#""\u+123""#,
            r#"{"k":1,"\u006b":1}"#,
            "\"open",
            "tru",
        ];
        for input in inputs {
            assert_eq!(parse_json(input), Err(RefusalCode::Malformed), "{input}");
        }
        assert_eq!(parse_json(&"[".repeat(100_000)), Err(RefusalCode::OverLimit));
    }

    #[test]
    fn lone_surrogate_never_equals_its_placeholder() {
        assert_ne!(parse_json(r#""\ud800""#), parse_json(r#""\ud801""#));
        assert!(parse_json("\"\u{10f800}\"").is_ok());
        assert!(parse_json("[\"\\ud800\", \"\u{10f800}\"]").is_err());
        assert!(parse_json(r#"["\ud800", "\udbfe\udc00"]"#).is_err());
    }
}
