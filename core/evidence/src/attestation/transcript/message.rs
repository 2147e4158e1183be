//! The fields that are extracted from a transcript's messages. Everything else is skipped without buffering.

use std::fmt;
use std::marker::PhantomData;

use serde::Deserialize;
use serde::de::value::MapAccessDeserializer;
use serde::de::{Deserializer, Error, IgnoredAny, MapAccess, SeqAccess, Visitor};

use super::MAX_NAMES;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct TranscriptMessage {
    pub r#type: LenientString,
    pub subtype: LenientString,
    // Claude Code
    pub session_id: LenientString,
    pub claude_code_version: LenientString,
    pub model: LenientString,
    #[serde(rename = "permissionMode")]
    pub permission_mode: LenientString,
    pub tools: LenientList<LenientString>,
    pub skills: LenientList<LenientString>,
    pub agents: LenientList<LenientString>,
    pub plugins: LenientList<LenientObject<NamedEntry>>,
    pub mcp_servers: LenientList<LenientObject<NamedEntry>>,
    pub message: LenientObject<AssistantMessage>,
    pub parent_tool_use_id: LenientString,
    // `codex exec --json`
    pub thread_id: LenientString,
    pub item: LenientObject<CodexItem>,
    // Codex's rollout
    pub payload: LenientObject<RolloutPayload>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct NamedEntry {
    pub name: LenientString,
    pub status: LenientString,
    pub version: LenientString,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct AssistantMessage {
    pub model: LenientString,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct CodexItem {
    pub r#type: LenientString,
    pub server: LenientString,
    pub status: LenientString,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct RolloutPayload {
    pub r#type: LenientString,
    pub id: LenientString,
    pub cli_version: LenientString,
    pub model_provider: LenientString,
    pub model: LenientString,
    pub approval_policy: DefaultOnMismatch<ObjectKeys>,
    pub sandbox_policy: LenientObject<CodexItem>,
    pub item: LenientObject<CodexItem>,
    pub state: LenientObject<RolloutState>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct RolloutState {
    pub tools: DefaultOnMismatch<ObjectKeys>,
}

/// A field that takes its default value if the JSON value has another type.
#[derive(Default)]
pub(crate) struct DefaultOnMismatch<T>(pub T);
pub(crate) type LenientString = DefaultOnMismatch<String>;
pub(crate) type LenientList<T> = DefaultOnMismatch<Vec<T>>;
pub(crate) type LenientObject<T> = DefaultOnMismatch<Option<T>>;

/// An object's keys, or a single string given instead of the object.
#[derive(Default)]
pub(crate) struct ObjectKeys(pub Vec<String>);

pub(crate) trait FromJsonShape<'de>: Default {
    fn from_text(_: &str) -> Self {
        Self::default()
    }

    fn from_list<A: SeqAccess<'de>>(items: A) -> Result<Self, A::Error> {
        IgnoredAny.visit_seq(items).map(|_| Self::default())
    }

    fn from_object<A: MapAccess<'de>>(members: A) -> Result<Self, A::Error> {
        IgnoredAny.visit_map(members).map(|_| Self::default())
    }
}

impl FromJsonShape<'_> for String {
    fn from_text(text: &str) -> Self {
        // No name is this long, and a truncated secret might not be masked.
        if text.len() > 500 { forestay_analyzer::mask::MASK_PLACEHOLDER } else { text }.to_owned()
    }
}

fn collect_bounded<T, E: Error>(mut next: impl FnMut() -> Result<Option<T>, E>) -> Result<Vec<T>, E> {
    let elements =
        std::iter::from_fn(|| next().transpose()).take(MAX_NAMES + 1).collect::<Result<Vec<_>, _>>()?;
    if elements.len() > MAX_NAMES { Err(E::custom("too many names")) } else { Ok(elements) }
}

impl<'de, T: Deserialize<'de>> FromJsonShape<'de> for Vec<T> {
    fn from_list<A: SeqAccess<'de>>(mut items: A) -> Result<Self, A::Error> {
        collect_bounded(|| items.next_element())
    }
}

impl<'de, T: Deserialize<'de>> FromJsonShape<'de> for Option<T> {
    fn from_object<A: MapAccess<'de>>(members: A) -> Result<Self, A::Error> {
        T::deserialize(MapAccessDeserializer::new(members)).map(Some)
    }
}

impl<'de> FromJsonShape<'de> for ObjectKeys {
    fn from_text(text: &str) -> Self {
        Self(vec![String::from_text(text)])
    }

    fn from_object<A: MapAccess<'de>>(mut members: A) -> Result<Self, A::Error> {
        collect_bounded(|| Ok(members.next_entry::<LenientString, IgnoredAny>()?.map(|(key, _)| key.0)))
            .map(Self)
    }
}

impl<'de, T: FromJsonShape<'de>> Deserialize<'de> for DefaultOnMismatch<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ShapeVisitor(PhantomData)).map(Self)
    }
}

struct ShapeVisitor<T>(PhantomData<T>);

impl<'de, T: FromJsonShape<'de>> Visitor<'de> for ShapeVisitor<T> {
    type Value = T;

    crate::attestation::json::visit_scalars!(T::default());

    fn visit_str<E>(self, text: &str) -> Result<T, E> {
        Ok(T::from_text(text))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<T, A::Error> {
        T::from_list(items)
    }

    fn visit_map<A: MapAccess<'de>>(self, members: A) -> Result<T, A::Error> {
        T::from_object(members)
    }
}
