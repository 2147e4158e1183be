//! Finds the first difference between a stored document and the computed one.

use forestay_base::digest::compute_sha256_hex;

use super::Json;

impl Json<'_> {
    /// Returns the first difference from `stored`. `None` means that both have the same canonical bytes.
    pub fn find_difference(&self, stored: &Json) -> Option<JsonDifference> {
        let same = match (self, stored) {
            (Self::Borrowed(computed), _) => return computed.find_difference(stored),
            (Self::SentenceDigest(digest), Json::Text(text)) => {
                compute_sha256_hex(text.as_bytes()) == *digest
            }
            (Self::List(computed), Json::List(stored_items)) => {
                return (0..computed.len().max(stored_items.len())).find_map(|index| {
                    JsonDifference::from_optional_values(computed.get(index), stored_items.get(index))
                        .map(|found| found.with_prefix(&format!("[{index}]")))
                });
            }
            (Self::Object(computed), Json::Object(stored_items)) => {
                let add_key = |key: &str, found: JsonDifference| found.with_prefix(&format!(".{key}"));
                let changed = computed.iter().find_map(|(key, value)| {
                    JsonDifference::from_optional_values(Some(value), stored.get(key))
                        .map(|found| add_key(key, found))
                });
                return changed.or_else(|| {
                    let extra = (stored_items.len() > computed.len()).then_some(stored_items)?;
                    let (key, value) = extra.iter().find(|(key, _)| self.get(key).is_none())?;
                    Some(add_key(key, JsonDifference::from_values(None, Some(value))))
                });
            }
            _ => self == stored,
        };
        (!same).then(|| JsonDifference::from_values(Some(self), Some(stored)))
    }
}

pub(crate) struct JsonDifference {
    pub path: String,
    pub computed: String,
    pub stored: String,
}

impl JsonDifference {
    fn from_optional_values(computed: Option<&Json>, stored: Option<&Json>) -> Option<Self> {
        match computed.zip(stored) {
            Some((computed, stored)) => computed.find_difference(stored),
            None => Some(Self::from_values(computed, stored)),
        }
    }

    fn from_values(computed: Option<&Json>, stored: Option<&Json>) -> Self {
        let show = |value: Option<&Json>| match value {
            None => "nothing".into(),
            Some(Json::SentenceDigest(_)) => "the format's fixed sentence".into(),
            Some(value) => forestay_base::text::truncate_and_escape(
                &forestay_analyzer::mask::mask_secrets(&value.to_canonical_string()),
                80,
            ),
        };
        Self { path: String::new(), computed: show(computed), stored: show(stored) }
    }

    fn with_prefix(mut self, segment: &str) -> Self {
        self.path.insert_str(0, segment);
        self
    }
}

#[cfg(test)]
mod tests {
    use crate::bundle::json::{JsonLimits, JsonParser, object};

    #[test]
    fn difference_reports_json_path() {
        let computed = object! { "a": vec![object! { "b": true }] };
        let find_path = |stored: &str| {
            let stored = JsonParser::with_memory_in_use(0)
                .parse_document(stored.as_bytes(), JsonLimits::CONTROL)
                .unwrap();
            computed.find_difference(&stored).map(|found| found.path)
        };
        assert_eq!(find_path(r#"{"a":[{"b":true}]}"#), None);
        assert_eq!(find_path(r#"{"a":[{"b":1}]}"#).unwrap(), ".a[0].b");
        assert_eq!(find_path(r#"{"a":[{"b":true},0]}"#).unwrap(), ".a[1]");
        assert_eq!(find_path(r#"{"a":[{"b":true}],"c":0}"#).unwrap(), ".c");
    }
}
