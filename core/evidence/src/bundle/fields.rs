//! Field types that many claim types share.

use super::json::{FromJson, Json, record, terms, text_type};
use super::refusal::{Result, ensure};

text_type! {
    pub(crate) AnyText: "text" = |_| true;
    pub(crate) Digest: "64 lowercase hex digits" = |text| {
        text.len() == 64 && text.bytes().fold(true, |all, byte| all & matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
    };
    /// Every instant has the same layout, so text order is time order.
    pub(crate) Instant: "a real UTC time as YYYY-MM-DDThh:mm:ssZ" = is_instant;
}

fn is_instant(text: &str) -> bool {
    let layout = "0000-00-00T00:00:00Z";
    let matches_layout =
        |(byte, slot): (u8, u8)| if slot == b'0' { byte.is_ascii_digit() } else { byte == slot };
    if text.len() != layout.len() || !text.bytes().zip(layout.bytes()).all(matches_layout) {
        return false;
    }
    let number = |from: usize, to: usize| text[from..to].parse::<u32>().unwrap_or(u32::MAX);
    let year = number(0, 4);
    let days = match number(5, 7) {
        2 => 28 + u32::from(year % 4 == 0 && (year % 100 != 0 || year % 400 == 0)),
        4 | 6 | 9 | 11 => 30,
        1..=12 => 31,
        _ => 0,
    };
    year > 0
        && (1..=days).contains(&number(8, 10))
        && number(11, 13) < 24
        && number(14, 16) < 60
        && number(17, 19) < 60
}

/// White space as Python splits on it.
pub(crate) fn is_space(c: char) -> bool {
    c.is_whitespace() || ('\x1c'..='\x1f').contains(&c)
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct BoundedInteger<const MIN: i128, const MAX: i128>(pub i128);

pub(crate) type Count = BoundedInteger<0, { i128::MAX }>;
/// The largest integer that every JSON parser represents exactly.
pub(crate) const MAX_SAFE_INTEGER: i128 = (1 << 53) - 1;

impl<'a, const MIN: i128, const MAX: i128> FromJson<'a> for BoundedInteger<MIN, MAX> {
    fn read(json: &'a Json<'a>) -> Result<Self> {
        match json.read_as()? {
            value if (MIN..=MAX).contains(&value) => Ok(Self(value)),
            _ if MAX == i128::MAX => Err(json.make_type_error(&format!("an integer from {MIN} up"))),
            _ => Err(json.make_type_error(&format!("an integer from {MIN} to {MAX}"))),
        }
    }
}

/// A list with at least one item.
pub(crate) struct NonEmptyList<T>(pub Vec<T>);

impl<'a, T: FromJson<'a>> FromJson<'a> for NonEmptyList<T> {
    fn read(json: &'a Json<'a>) -> Result<Self> {
        let items: Vec<T> = json.read_as()?;
        ensure(!items.is_empty(), "this list must not be empty")?;
        Ok(Self(items))
    }
}

/// The items of an optional list.
pub(crate) fn as_slice_or_empty<T>(list: &Option<NonEmptyList<T>>) -> &[T] {
    list.as_ref().map_or(&[], |list| &list.0)
}

pub(crate) fn are_distinct<T: Ord>(items: impl IntoIterator<Item = T>) -> bool {
    let mut items: Vec<T> = items.into_iter().collect();
    items.sort_unstable();
    is_strictly_ascending(&items)
}

/// Sorted, with no repeats.
pub(crate) fn is_strictly_ascending<T: Ord>(items: &[T]) -> bool {
    items.is_sorted_by(|a, b| a < b)
}

terms! {
    pub(crate) enum Vantage { Independent = "independent", SelfReported = "self_reported" }
    pub(crate) enum WitnessScope { Peer = "PEER", External = "EXTERNAL" }
    pub(crate) enum Coverage { Complete = "complete", Incomplete = "incomplete", Unknown = "unknown" }
}

record! {
    pub(crate) struct Window { start: Instant<'a>, end: Instant<'a> } => validate_order
    /// A named window: the observed period of a run.
    pub(crate) struct Interval { id: &'a str, start: Instant<'a>, end: Instant<'a> } => validate_order
}

impl Window<'_> {
    fn validate_order(&self) -> Result<()> {
        ensure(self.start <= self.end, "end is earlier than start")
    }

    pub fn contains_time(&self, time: Instant) -> bool {
        (self.start..=self.end).contains(&time)
    }
}

impl Interval<'_> {
    fn to_window(&self) -> Window<'_> {
        Window { json: self.json, start: self.start, end: self.end }
    }

    fn validate_order(&self) -> Result<()> {
        self.to_window().validate_order()
    }

    /// Validates an observation's `coverage`, its `gaps` as (start, end) and its `events` as (id, time) against this
    /// interval.
    pub fn validate_observation<'e>(
        &self,
        coverage: Coverage,
        gaps: &[(Instant, Instant)],
        events: impl Iterator<Item = (&'e str, Instant<'e>)> + Clone,
    ) -> Result<()> {
        let window = self.to_window();
        let is_valid_gap = |&(start, end): &(Instant, Instant)| {
            start < end && window.contains_time(start) && window.contains_time(end)
        };
        ensure(
            (coverage == Coverage::Incomplete) != gaps.is_empty(),
            "gaps must be present exactly when coverage is incomplete",
        )?;
        ensure(gaps.iter().all(is_valid_gap), "a gap is empty or lies outside the scope")?;
        ensure(
            events.clone().all(|(_, time)| window.contains_time(time)),
            "an event lies outside the scope",
        )?;
        ensure(are_distinct(events.map(|(id, _)| id)), "two events share an id")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn is_instant_accepts_only_valid_utc_timestamps() {
        for valid in ["2024-02-29T23:59:59Z", "2000-02-29T00:00:00Z", "0001-01-01T00:00:00Z"] {
            assert!(is_instant(valid), "{valid}");
        }
        for invalid in [
            "2100-02-29T00:00:00Z",
            "0000-01-01T00:00:00Z",
            "2024-04-31T00:00:00Z",
            "2024-01-01T24:00:00Z",
            "2016-12-31T23:59:60Z",
            "2024-01-01t00:00:00z",
            "2024-01-01T00:00:00.0Z",
            "2024-13-01T00:00:00Z",
        ] {
            assert!(!is_instant(invalid), "{invalid}");
        }
    }
}
