//! Lists the keys and values that this version knows, and finds the nearest one by edit distance.

use forestay_analyzer::mask::mask_secrets;
use serde::de::{self, DeserializeOwned, Deserializer, Visitor};

const MAX_DISPLAYED_CHARS: usize = 60;

/// Returns the field names of a struct or the variant names of an enum, as serde spells them.
pub fn list_names<T: DeserializeOwned>() -> &'static [&'static str] {
    let mut names: &[&str] = &[];
    let _ = T::deserialize(NameCollector(&mut names));
    names
}

struct NameCollector<'n>(&'n mut &'static [&'static str]);

impl<'de> Deserializer<'de> for NameCollector<'_> {
    type Error = de::value::Error;

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Self::Error> {
        Err(de::Error::custom("only names are collected"))
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Self::Error> {
        *self.0 = fields;
        self.deserialize_any(visitor)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        name: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Self::Error> {
        self.deserialize_struct(name, variants, visitor)
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit unit_struct
        newtype_struct seq tuple tuple_struct map identifier ignored_any
    }
}

fn measure_distance(name: &str, known_name: &str) -> usize {
    strsim::damerau_levenshtein(&name.trim().to_lowercase(), &known_name.to_lowercase())
}

pub fn find_nearest<'n>(name: &str, known_names: impl Iterator<Item = &'n str>) -> Option<&'n str> {
    known_names.min_by_key(|known_name| measure_distance(name, known_name))
}

/// Returns the known name that `name` misspells: one edit away per four characters, and at most two.
pub fn find_misspelled<'n>(name: &str, known_names: impl Iterator<Item = &'n str>) -> Option<&'n str> {
    let candidates = known_names.filter(|known_name| known_name.len().abs_diff(name.trim().len()) <= 2);
    find_nearest(name, candidates)
        .filter(|known_name| measure_distance(name, known_name) <= (known_name.len() / 4).min(2))
}

/// Restricts `name` to the characters of an identifier, because a repository wrote it and the model may read it.
pub fn sanitize_name(name: &str) -> String {
    let replace_unsafe = |c: char| if c.is_ascii_alphanumeric() || "._-*/".contains(c) { c } else { '?' };
    mask_secrets(name).chars().take(MAX_DISPLAYED_CHARS).map(replace_unsafe).collect()
}
