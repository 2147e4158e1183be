//! Recovers the top-level fields of a payload that is truncated, oversized or otherwise invalid.

use std::fmt;

use forestay_base::text::strip_bom;
use serde::de::{Deserializer, IgnoredAny, MapAccess, Visitor};
use serde_json::{Map, Value};

const RETAINED_FIELDS: [&str; 4] = ["hook_event_name", "session_id", "conversation_id", "cwd"];

/// Returns the top-level keys that precede the first syntax error. Only [`RETAINED_FIELDS`] keep their values.
///
/// A text search would also find `hook_event_name` inside a tool's arguments, which the agent controls.
pub fn read_envelope(input: &[u8]) -> Map<String, Value> {
    let mut fields = Map::new();
    let _ =
        serde_json::Deserializer::from_slice(strip_bom(input)).deserialize_map(FieldCollector(&mut fields));
    fields
}

struct FieldCollector<'f>(&'f mut Map<String, Value>);

impl<'de> Visitor<'de> for FieldCollector<'_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<(), A::Error> {
        while let Some(key) = entries.next_key::<String>()? {
            if RETAINED_FIELDS.contains(&key.as_str()) {
                self.0.insert(key, entries.next_value()?);
            } else {
                self.0.insert(key, Value::Null);
                entries.next_value::<IgnoredAny>()?;
            }
        }
        Ok(())
    }
}
