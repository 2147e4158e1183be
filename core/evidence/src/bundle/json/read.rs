//! Converts [`Json`] to typed records. Unknown fields are rejected, and `null` is never treated as an absent field.

use super::Json;
use crate::bundle::refusal::{BundleError, RefusalCode, Result, quote_value};

pub trait FromJson<'a>: Sized {
    fn read(json: &'a Json<'a>) -> Result<Self>;

    /// Returns the value for an absent field.
    fn from_absent_field() -> Result<Self> {
        Err(BundleError::new_malformed("this field is missing"))
    }
}

impl<'a> Json<'a> {
    pub fn read_as<T: FromJson<'a>>(&'a self) -> Result<T> {
        T::read(self)
    }

    pub fn read_field<T: FromJson<'a>>(&'a self, key: &str) -> Result<T> {
        self.get(key).map_or_else(T::from_absent_field, T::read).map_err(|error| error.with_field(key))
    }

    /// Requires an object whose keys are all known.
    pub fn check_keys(&self, is_known: impl Fn(&str) -> bool) -> Result<()> {
        let Self::Object(members) = self else { return Err(self.make_type_error("an object")) };
        match members.iter().find(|(key, _)| !is_known(key)) {
            Some((key, _)) => {
                Err(BundleError::new_malformed("this field does not belong here").with_field(key))
            }
            None => Ok(()),
        }
    }

    pub fn check_allowed_keys(&self, keys: &[&str]) -> Result<()> {
        self.check_keys(|key| keys.contains(&key))
    }

    /// Requires the field `key` to equal `text`.
    pub fn check_constant_field(&self, key: &str, text: &str) -> Result<()> {
        match self.get(key).unwrap_or(&Json::Null) {
            found if found.as_str() == Some(text) => Ok(()),
            found => Err(found.make_type_error(&quote_value(text)).with_field(key)),
        }
    }

    /// Reports only the type of the actual value, because evidence may contain secrets.
    pub fn make_type_error(&self, expected: &str) -> BundleError {
        let found = match self {
            Self::Null => "nothing",
            Self::Bool(_) => "a boolean",
            Self::Number(_) => "some other number",
            Self::Text(text) if text.is_empty() => "empty text",
            Self::Text(_) | Self::SentenceDigest(_) => "some other text",
            Self::List(_) => "a list",
            Self::Object(_) | Self::Borrowed(_) => "an object",
        };
        BundleError::new_malformed(format!("expected {expected}, found {found}"))
    }
}

/// Any value.
impl<'a> FromJson<'a> for &'a Json<'a> {
    fn read(json: &'a Json<'a>) -> Result<Self> {
        Ok(json)
    }
}

/// Text that is not empty.
impl<'a> FromJson<'a> for &'a str {
    fn read(json: &'a Json<'a>) -> Result<Self> {
        json.as_str().filter(|text| !text.is_empty()).ok_or_else(|| json.make_type_error("text"))
    }
}

impl FromJson<'_> for bool {
    fn read(json: &Json) -> Result<Self> {
        if let Json::Bool(value) = json { Ok(*value) } else { Err(json.make_type_error("true or false")) }
    }
}

impl FromJson<'_> for i128 {
    fn read(json: &Json) -> Result<Self> {
        match json {
            Json::Number(digits) if json.is_integer() => digits
                .parse()
                .map_err(|_| BundleError::new(RefusalCode::OverLimit, "this integer is over 128 bits long")),
            _ => Err(json.make_type_error("an integer")),
        }
    }
}

impl Json<'_> {
    pub fn is_integer(&self) -> bool {
        matches!(self, Self::Number(digits) if !digits.contains(['.', 'e', 'I']))
    }
}

/// An optional field.
impl<'a, T: FromJson<'a>> FromJson<'a> for Option<T> {
    fn read(json: &'a Json<'a>) -> Result<Self> {
        T::read(json).map(Some)
    }

    fn from_absent_field() -> Result<Self> {
        Ok(None)
    }
}

/// A field that may be `null`.
pub struct Nullable<T>(pub Option<T>);

impl<'a, T: FromJson<'a>> FromJson<'a> for Nullable<T> {
    fn read(json: &'a Json<'a>) -> Result<Self> {
        (*json != Json::Null).then(|| T::read(json)).transpose().map(Self)
    }
}

impl<'a, T: FromJson<'a>> FromJson<'a> for Vec<T> {
    fn read(json: &'a Json<'a>) -> Result<Self> {
        let Json::List(items) = json else { return Err(json.make_type_error("a list")) };
        items
            .iter()
            .enumerate()
            .map(|(index, item)| T::read(item).map_err(|error| error.with_index(index)))
            .collect()
    }
}

/// An object used as a map, in key order.
pub struct JsonMap<'a, T>(pub Vec<(&'a str, T)>);

impl<'a, T> JsonMap<'a, T> {
    pub(crate) fn get(&self, key: &str) -> Option<&T> {
        self.0.binary_search_by(|(name, _)| (*name).cmp(key)).ok().map(|index| &self.0[index].1)
    }

    pub(crate) fn keys(&self) -> impl Iterator<Item = &'a str> {
        self.0.iter().map(|(key, _)| *key)
    }
}

impl<'a, T: FromJson<'a>> FromJson<'a> for JsonMap<'a, T> {
    fn read(json: &'a Json<'a>) -> Result<Self> {
        json.check_keys(|_| true)?;
        let read = |key: &'a str, value| Ok((key, T::read(value).map_err(|error| error.with_field(key))?));
        json.as_members().iter().map(|(key, value)| read(key, value)).collect::<Result<_>>().map(Self)
    }
}

/// Declares a struct for an object that rejects unknown fields. `["key" = "text"]` lists constant fields, `as "key"`
/// sets a field's JSON name, and `=>` names the method that validates across fields. The struct also keeps its `json`,
/// because decisions repeat parts of their input.
macro_rules! record {
    ($($(#[$doc:meta])* $vis:vis struct $name:ident $([$($fixed:literal = $text:expr),*])? {
        $($(#[$field_doc:meta])* $field:ident $(as $key:literal)?: $type:ty),* $(,)?
    } $(=> $rules:ident)?)*) => {$(
        $(#[$doc])*
        #[allow(dead_code, reason = "a field is validated whether or not a check reads it")]
        $vis struct $name<'a> {
            pub(crate) json: &'a $crate::bundle::json::Json<'a>,
            $($(#[$field_doc])* pub $field: $type),*
        }

        impl<'a> $crate::bundle::json::FromJson<'a> for $name<'a> {
            fn read(json: &'a $crate::bundle::json::Json<'a>) -> $crate::bundle::refusal::Result<Self> {
                json.check_allowed_keys(&[$($($fixed,)*)? $([$($key,)? stringify!($field)][0]),*])?;
                $($(json.check_constant_field($fixed, $text)?;)*)?
                let record = Self { json, $($field: json.read_field([$($key,)? stringify!($field)][0])?),* };
                $(record.$rules()?;)?
                Ok(record)
            }
        }
    )*};
}

/// Declares an enum for a closed set of strings, ordered as listed.
macro_rules! terms {
    ($($(#[$doc:meta])* $vis:vis enum $name:ident { $($variant:ident = $word:literal),* $(,)? })*) => {$(
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
        $vis enum $name { $($variant),* }

        impl $name {
            pub(crate) fn as_str(self) -> &'static str {
                match self { $(Self::$variant => $word),* }
            }
        }

        impl $crate::bundle::json::FromJson<'_> for $name {
            fn read(json: &$crate::bundle::json::Json) -> $crate::bundle::refusal::Result<Self> {
                match json.as_str() {
                    $(Some($word) => Ok(Self::$variant),)*
                    _ => Err(json.make_type_error(concat!("one of" $(, " `", $word, "`")*))),
                }
            }
        }

        impl From<$name> for $crate::bundle::json::Json<'_> {
            fn from(term: $name) -> Self {
                term.as_str().into()
            }
        }
    )*};
}

/// Declares a validated string type, with the description that error messages use.
macro_rules! text_type {
    ($($(#[$doc:meta])* $vis:vis $name:ident: $description:literal = $test:expr;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
        $vis struct $name<'a>(pub &'a str);

        impl<'a> $name<'a> {
            pub(crate) fn new(text: &'a str) -> $crate::bundle::refusal::Result<Self> {
                let test: fn(&str) -> bool = $test;
                $crate::bundle::refusal::ensure(test(text), concat!("expected ", $description))?;
                Ok(Self(text))
            }
        }

        impl<'a> $crate::bundle::json::FromJson<'a> for $name<'a> {
            fn read(json: &'a $crate::bundle::json::Json<'a>) -> $crate::bundle::refusal::Result<Self> {
                Self::new(json.as_str().ok_or_else(|| json.make_type_error($description))?)
            }
        }

        impl<'a> From<$name<'a>> for $crate::bundle::json::Json<'a> {
            fn from(text: $name<'a>) -> Self {
                text.0.into()
            }
        }
    )*};
}

pub(in crate::bundle) use record;
pub(in crate::bundle) use terms;
pub(in crate::bundle) use text_type;
