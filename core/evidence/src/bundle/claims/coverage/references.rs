//! HTML's character references, as Python decodes them: unlike a browser, it drops control characters.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use entities::ENTITIES;
use forestay_base::collections::InsertAll;

const MAX_ENTITY_NAME_LENGTH: usize = 32;
/// The characters for `&#128;` to `&#159;`.
const WINDOWS_1252: &str = "€\u{81}‚ƒ„…†‡ˆ‰Š‹Œ\u{8d}Ž\u{8f}\u{90}‘’“”•–—˜™š›œ\u{9d}žŸ";

/// NUL-terminated entity names and their text. The crate's own table has 4,462 pointers, which the loader would
/// relocate on every hook start.
static PACKED_ENTITIES: [u8; 32 << 10] = {
    let (mut packed, mut end, mut index) = ([0; 32 << 10], 0, 0);
    while index < 2 * ENTITIES.len() {
        let part = if index % 2 == 0 { ENTITIES[index / 2].entity } else { ENTITIES[index / 2].characters };
        packed.split_at_mut(end).1.split_at_mut(part.len()).0.copy_from_slice(part.as_bytes());
        end += part.len() + 1;
        index += 1;
    }
    packed
};

static NAMED_ENTITIES: LazyLock<BTreeMap<&str, &str>> = LazyLock::new(|| {
    let mut parts = str::from_utf8(&PACKED_ENTITIES).unwrap_or_default().trim_end_matches('\0').split('\0');
    std::iter::from_fn(|| parts.next().zip(parts.next())).insert_all()
});

pub(crate) fn push_decoded_text(mut text: &str, out: &mut String) {
    while let Some(index) = text.find('&') {
        out.push_str(&text[..index]);
        text = &text[index..];
        text = push_numeric_reference(text, out).or_else(|| push_named_reference(text, out)).unwrap_or_else(
            || {
                out.push('&');
                &text[1..]
            },
        );
    }
    out.push_str(text);
}

/// The longest known name wins, and some need no `;`.
fn push_named_reference<'t>(text: &'t str, out: &mut String) -> Option<&'t str> {
    let letters =
        text[1..].bytes().take(MAX_ENTITY_NAME_LENGTH).take_while(u8::is_ascii_alphanumeric).count();
    let (end, found) =
        (3..=letters + 2).rev().find_map(|end| Some((end, NAMED_ENTITIES.get(text.get(..end)?)?)))?;
    out.push_str(found);
    Some(&text[end..])
}

fn push_numeric_reference<'t>(text: &'t str, out: &mut String) -> Option<&'t str> {
    let number = text.strip_prefix("&#")?;
    let (radix, number) = number.strip_prefix(['x', 'X']).map_or((10, number), |digits| (16, digits));
    let (digits, rest) = number.split_at(number.find(|c: char| !c.is_digit(radix)).unwrap_or(number.len()));
    if digits.is_empty() {
        return None;
    }
    out.extend(match u32::from_str_radix(digits, radix).ok().and_then(char::from_u32) {
        None | Some('\0') => Some(char::REPLACEMENT_CHARACTER),
        Some(c @ '\u{80}'..='\u{9f}') => WINDOWS_1252.chars().nth(c as usize - 0x80),
        Some(c) if c.is_ascii_control() && !c.is_ascii_whitespace() => None,
        Some(c) if ('\u{fdd0}'..='\u{fdef}').contains(&c) || c as u32 & 0xfffe == 0xfffe => None,
        other => other,
    });
    Some(rest.strip_prefix(';').unwrap_or(rest))
}
