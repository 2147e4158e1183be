//! Adds and removes JSON members without changing any other byte, so that a removal exactly reverts an addition. A
//! syntax-tree editor would reformat `{}` and one-line files.

use std::ops::Range;

use anyhow::Context;
use forestay_base::lossy_json::replace_lone_surrogates;
use jsonc_parser::ast::Value as Node;
use jsonc_parser::common::Ranged;
use serde::Serialize;
use serde_json::Value;
use serde_json::ser::{PrettyFormatter, Serializer};

/// An object or an array.
struct JsonContainer {
    /// Between the brackets.
    inner_range: Range<usize>,
    /// Each member's key or index, and its text from the key on.
    members: Vec<(String, Range<usize>)>,
}

fn parse_ast(text: &str) -> anyhow::Result<Node<'_>> {
    jsonc_parser::parse_to_ast(text, &Default::default(), &Default::default())?
        .value
        .context("the JSON document is empty")
}

/// Parses JSON, also accepting comments and trailing commas.
pub fn parse_lenient(text: &str) -> anyhow::Result<Value> {
    Ok(parse_ast(&replace_lone_surrogates(text))?.into())
}

/// Fails for anything that is not JSON, except comments.
pub fn validate_jsonc(text: &str) -> anyhow::Result<()> {
    let options = jsonc_parser::ParseOptions {
        allow_comments: true,
        allow_loose_object_property_names: false,
        allow_trailing_commas: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        allow_hexadecimal_numbers: false,
        allow_unary_plus_numbers: false,
        allow_bare_decimal_point_numbers: false,
        allow_non_finite_numbers: false,
        allow_extended_string_escapes: false,
    };
    Ok(jsonc_parser::parse_to_ast(&replace_lone_surrogates(text), &Default::default(), &options).map(drop)?)
}

fn find_container(text: &str, path: &[&str]) -> anyhow::Result<JsonContainer> {
    let text = replace_lone_surrogates(text);
    let root = parse_ast(&text)?;
    // For duplicate keys, the hosts use the last member.
    let node = path.iter().try_fold(&root, |node, segment| match node {
        Node::Object(object) => Some(&object.properties.iter().rfind(|p| p.name.as_str() == *segment)?.value),
        Node::Array(array) => array.elements.get(segment.parse::<usize>().ok()?),
        _ => None,
    });
    let found = node.and_then(|node| {
        let members = match node {
            Node::Object(object) => {
                object.properties.iter().map(|p| (p.name.as_str().to_owned(), p.start()..p.end())).collect()
            }
            Node::Array(array) => {
                array.elements.iter().enumerate().map(|(i, e)| (i.to_string(), e.start()..e.end())).collect()
            }
            _ => return None,
        };
        Some(JsonContainer { inner_range: node.start() + 1..node.end() - 1, members })
    });
    found.with_context(|| format!("`{}` is not an object or a list", path.join(".")))
}

pub fn detect_line_ending(text: &str) -> &'static str {
    if text.contains("\r\n") { "\r\n" } else { "\n" }
}

fn get_indent(line: &str) -> &str {
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

fn get_line_prefix(text: &str, offset: usize) -> &str {
    text[..offset].rsplit('\n').next().unwrap_or_default()
}

/// Adds a last member to the container at `path`, in the file's own indentation and line endings.
pub fn append_member(
    text: &mut String,
    path: &[&str],
    key: Option<&str>,
    value: &Value,
) -> anyhow::Result<()> {
    let JsonContainer { inner_range, members } = find_container(text, path)?;
    let indent_unit = text.lines().map(get_indent).find(|indent| !indent.is_empty()).unwrap_or("  ");
    let key = key.map(|key| format!("{}: ", Value::from(key))).unwrap_or_default();
    let mut pretty = key.clone().into_bytes();
    value.serialize(&mut Serializer::with_formatter(
        &mut pretty,
        PrettyFormatter::with_indent(indent_unit.as_bytes()),
    ))?;
    let (pretty, newline) = (String::from_utf8(pretty)?, detect_line_ending(text));
    let on_new_lines = |indent: &str| format!("\n{pretty}").replace('\n', &format!("{newline}{indent}"));
    let (offset, addition) = match members.last() {
        Some((_, last)) => match get_line_prefix(text, last.start) {
            indent if indent.trim().is_empty() => (last.end, format!(",{}", on_new_lines(indent))),
            _ => (last.end, format!(", {key}{value}")),
        },
        None => {
            let outer = get_indent(get_line_prefix(text, inner_range.start));
            (inner_range.end, format!("{}{newline}{outer}", on_new_lines(&format!("{outer}{indent_unit}"))))
        }
    };
    text.insert_str(offset, &addition);
    Ok(())
}

/// Removes the member with this key or index from the container at `path`.
pub fn remove_member(text: &mut String, path: &[&str], member: &str) -> anyhow::Result<()> {
    let JsonContainer { inner_range, members } = find_container(text, path)?;
    let index = members.iter().rposition(|(name, _)| name == member).context("there is no such member")?;
    let member_range = members[index].1.clone();
    let line = text[..member_range.start].trim_end_matches([' ', '\t']);
    let line_start = line.strip_suffix("\r\n").or(line.strip_suffix('\n')).unwrap_or(line).len();
    let find_comma_in = |gap: Range<usize>| {
        let tokens = jsonc_parser::Scanner::new(&text[gap.clone()], &Default::default());
        find_first_comma(tokens).map(|offset| gap.start + offset)
    };
    let next = members.get(index + 1).map_or(inner_range.end, |(_, next)| next.start);
    let comma = match index.checked_sub(1) {
        Some(previous) => find_comma_in(members[previous].1.end..member_range.start),
        None => find_comma_in(member_range.end..next),
    };
    let rest = &text[member_range.end..inner_range.end];
    let is_sole_member = members.len() == 1 && rest.trim().is_empty();
    // What follows on this line must not join a `//` comment on the line before.
    let joins_comment = get_line_prefix(text, line_start).contains("//")
        && comma.is_some_and(|comma| comma + 1 != line_start)
        && !text[member_range.end..].starts_with(['\r', '\n']);
    let start = if joins_comment { member_range.start } else { line_start };
    let end = if is_sole_member { inner_range.end } else { member_range.end };
    let mut removed_ranges = [Some(start..end), comma.map(|comma| comma..comma + 1)];
    removed_ranges.sort_by_key(|range| range.as_ref().map(|range| range.start));
    removed_ranges.into_iter().flatten().rev().for_each(|range| text.replace_range(range, ""));
    Ok(())
}

fn find_first_comma(mut tokens: jsonc_parser::Scanner) -> Option<usize> {
    while tokens.scan().ok()?? != jsonc_parser::tokens::Token::Comma {}
    Some(tokens.token_start())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn remove_member_reverts_append_member() {
        let layouts = ["{}", "{ }", "{\n}", r#"{"a":1}"#, "{\r\n\t\"a\": [1]\r\n}\r\n", "{ // x\n}"];
        let commented = ["{\n \"a\": \"http://x\" // why, not\n}", "{\n \"a\": 1,\n}", "{\"a\": \"//\"}"];
        for original in layouts.into_iter().chain(commented) {
            let mut text = original.to_owned();
            append_member(&mut text, &[], Some("new"), &json!([])).unwrap();
            append_member(&mut text, &["new"], None, &json!({"k": 1})).unwrap();
            assert_eq!(parse_lenient(&text).unwrap()["new"], json!([{"k": 1}]), "{text}");
            remove_member(&mut text, &["new"], "0").unwrap();
            remove_member(&mut text, &[], "new").unwrap();
            assert_eq!(text, original);
        }
    }

    #[test]
    fn remove_member_preserves_comments() {
        for (index, expected) in [("0", json!([2, 3])), ("1", json!([1, 3])), ("2", json!([1, 2]))] {
            let mut text = "[ // a, b\n 1, // c, d\n 2 /* e, f */, // g\n 3]".to_owned();
            remove_member(&mut text, &[], index).unwrap();
            assert_eq!(parse_lenient(&text).unwrap(), expected, "{text}");
            assert!(["a, b", "c, d", "e, f", "g"].iter().all(|comment| text.contains(comment)), "{text}");
        }
    }
}
