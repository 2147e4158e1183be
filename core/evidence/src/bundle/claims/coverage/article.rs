//! Extracts the text of a page's `<article>` elements. The format builds no tree and repairs no markup, so an HTML5
//! parser would extract different text than the bundle's writer did.

use super::references::push_decoded_text;
use crate::bundle::fields::is_space;

const HIDDEN_ELEMENTS: [&str; 6] = ["head", "script", "style", "template", "noscript", "svg"];
/// Elements whose content is not markup.
const RAW_TEXT_ELEMENTS: [&str; 2] = ["script", "style"];
/// Each unclosed tag costs a search to the end of the page. After this many, the rest is treated as text.
const MAX_UNCLOSED: usize = 8;

enum HtmlToken<'h> {
    StartTag {
        name: &'h str,
        is_self_closing: bool,
    },
    EndTag(&'h str),
    /// A comment, declaration or processing instruction. It does not separate words.
    Ignored,
    /// A `<` that starts nothing.
    Text,
}

#[derive(Default)]
struct ArticleExtractor {
    text: String,
    hidden: Vec<&'static str>,
    article_depth: usize,
    saw_article: bool,
}

/// `None` if the page has no article.
pub(crate) fn extract_text(mut html: &str) -> Option<String> {
    let (mut reader, mut unclosed_count) = (ArticleExtractor::default(), 0);
    while let Some(offset) = html.find('<') {
        reader.append_text(&html[..offset]);
        html = &html[offset..];
        let Some((token, rest)) = parse_token(html) else {
            // Markup that is never closed is text, up to the next `>`.
            unclosed_count += 1;
            let Some(end) = html.find('>').filter(|_| unclosed_count <= MAX_UNCLOSED) else { break };
            reader.append_text(&html[..=end]);
            html = &html[end + 1..];
            continue;
        };
        html = rest;
        match token {
            HtmlToken::Text => reader.append_text("<"),
            HtmlToken::Ignored => {}
            HtmlToken::EndTag(name) => reader.handle_end_tag(name),
            HtmlToken::StartTag { name, is_self_closing } => {
                reader.handle_start_tag(name);
                if is_self_closing {
                    reader.handle_end_tag(name);
                } else if find_name(&RAW_TEXT_ELEMENTS, name).is_some() {
                    html = skip_to_end_tag(html, name);
                }
            }
        }
    }
    reader.append_text(html);
    reader.saw_article.then_some(reader.text)
}

fn find_name(names: &[&'static str], name: &str) -> Option<&'static str> {
    names.iter().copied().find(|known| known.eq_ignore_ascii_case(name))
}

impl ArticleExtractor {
    fn append_text(&mut self, text: &str) {
        if self.article_depth > 0 && self.hidden.is_empty() {
            push_decoded_text(text, &mut self.text);
        }
    }

    fn handle_start_tag(&mut self, name: &str) {
        self.article_depth += usize::from(name.eq_ignore_ascii_case("article"));
        self.saw_article |= self.article_depth > 0;
        self.hidden.extend(find_name(&HIDDEN_ELEMENTS, name));
        self.text.push(' ');
    }

    fn handle_end_tag(&mut self, name: &str) {
        self.hidden.pop_if(|last| last.eq_ignore_ascii_case(name));
        self.article_depth = self.article_depth.saturating_sub(name.eq_ignore_ascii_case("article").into());
        self.text.push(' ');
    }
}

/// Parses the token at the `<` that starts `html`, and returns it with the remaining input.
fn parse_token(html: &str) -> Option<(HtmlToken<'_>, &str)> {
    let inside = &html[1..];
    let starts_name = |text: &str| text.starts_with(|c: char| c.is_ascii_alphabetic());
    if starts_name(inside) {
        let (name, attributes) = split_tag_name(inside);
        let (is_self_closing, rest) = skip_attributes(attributes)?;
        return Some((HtmlToken::StartTag { name, is_self_closing }, rest));
    }
    if let Some(comment) = inside.strip_prefix("!--") {
        return Some((HtmlToken::Ignored, skip_past(comment, "--")?));
    }
    if inside.get(..7).is_some_and(|start| start.eq_ignore_ascii_case("![CDATA")) {
        return Some((HtmlToken::Ignored, skip_past(inside, "]]")?));
    }
    if !inside.starts_with(['/', '!', '?']) {
        return Some((HtmlToken::Text, inside));
    }
    let (content, rest) = inside.split_once('>')?;
    let closed = content.strip_prefix('/').and_then(|tag| {
        let bare = tag.trim_matches(is_space);
        let is_bare_name = bare.chars().all(|c| c.is_ascii_alphanumeric() || "-.:_".contains(c));
        Some(if is_bare_name { bare } else { split_tag_name(tag).0 }).filter(|name| starts_name(name))
    });
    Some((closed.map_or(HtmlToken::Ignored, HtmlToken::EndTag), rest))
}

fn split_tag_name(tag: &str) -> (&str, &str) {
    tag.split_at(tag.find(['\t', '\n', '\r', '\x0c', ' ', '/', '>']).unwrap_or(tag.len()))
}

/// Returns the input after the first `terminator` that is followed by optional whitespace and `>`.
fn skip_past<'h>(html: &'h str, terminator: &str) -> Option<&'h str> {
    let mut ends = html.match_indices('>').map(|(offset, _)| offset);
    ends.find(|&offset| html[..offset].trim_end_matches(is_space).ends_with(terminator))
        .map(|offset| &html[offset + 1..])
}

/// Returns whether the tag ends in `/>`, and the remaining input. A quoted value may contain `>`, and an unquoted one
/// `/`.
fn skip_attributes(mut html: &str) -> Option<(bool, &str)> {
    loop {
        let (before, from) = html.split_at(html.find(['=', '>'])?);
        if let Some(rest) = from.strip_prefix('>') {
            return Some((before.ends_with('/'), rest));
        }
        let value = from.trim_start_matches('=').trim_start_matches(is_space);
        html = match value.chars().next()? {
            quote @ ('"' | '\'') => value[1..].split_once(quote)?.1,
            _ => value.trim_start_matches(|c| c != '>' && !is_space(c)),
        };
    }
}

/// Returns `html` from the end tag of the raw text element `name`, or an empty string if there is none.
fn skip_to_end_tag<'h>(html: &'h str, name: &str) -> &'h str {
    let closes = |rest: &&str| {
        let tag = rest[2..].trim_start_matches(is_space).split_at_checked(name.len());
        tag.is_some_and(|(found, after)| {
            found.eq_ignore_ascii_case(name) && after.trim_start_matches(is_space).starts_with('>')
        })
    };
    html.match_indices("</").map(|(offset, _)| &html[offset..]).find(closes).unwrap_or_default()
}
