//! Extracts from a Markdown file its imports, the permissions in its front matter, and invisible text.

use forestay_base::text::is_invisible;
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd, TextMergeStream};

/// Claude Code imports a file with one of these extensions, or with none.
const TEXT_EXTENSIONS: &str = "adoc asciidoc astro bash bat c cc cfg cjs clj cljc cljs cmake cmd conf config cpp cs \
    css csv cts cxx dart diff edn ejs elm env erb erl ex exs f f90 f95 fish for go gql gradle graphql h hbs hpp hrl hs \
    htm html hxx ini jade java js json jsx kt kts latex less lhs lock log lua make makefile markdown md mdc mdx mjs ml \
    mli mts org patch php pl pm properties proto ps1 pug py pyi pyw r rake rb rs rst sass sbt scala scss sh sql svelte \
    swift tex text toml ts tsx txt vue xml yaml yml zsh";

/// Front matter keys that run code or grant permissions.
const GRANT_KEYS: &[&str] =
    &["allowed-tools", "disallowedTools", "hooks", "mcpServers", "permissionMode", "tools"];

/// The name of the part for [`find_inline_commands`].
pub(crate) const INLINE_COMMANDS_PART_NAME: &str = "inline commands";

/// Returns true if the file is read by the model rather than executed, so that its line endings are irrelevant.
pub(crate) fn is_prose(name: &str) -> bool {
    let extension = name.rsplit('.').next().unwrap_or_default();
    let prose_extensions = ["md", "mdc", "markdown", "txt", "cursorrules", "cursorignore", "worktreeinclude"];
    prose_extensions.iter().any(|known| known.eq_ignore_ascii_case(extension))
}

/// Returns the front matter and the body.
pub(crate) fn split_front_matter(text: &str) -> (&str, &str) {
    let text = text.trim_start_matches('\u{feff}');
    let mut lines = text.split_inclusive('\n');
    let Some(start) = lines.next().filter(|line| line.trim_end() == "---").map(str::len) else {
        return ("", text);
    };
    let mut end = start;
    for line in lines {
        if line.trim_end() == "---" {
            return (&text[start..end], &text[end + line.len()..]);
        }
        end += line.len();
    }
    ("", text)
}

/// Returns each front matter key in `GRANT_KEYS`, with the lines of its value.
pub(crate) fn parse_grants(text: &str) -> Vec<(&'static str, Vec<&str>)> {
    let (mut grants, mut in_grant) = (Vec::<(_, Vec<_>)>::new(), false);
    for line in split_front_matter(text).0.lines().filter(|line| !line.trim().is_empty()) {
        if !line.starts_with([' ', '\t', '-', '#']) {
            let (key, value) = line.split_once(':').unwrap_or((line, ""));
            let key = GRANT_KEYS.iter().find(|known| **known == key.trim().trim_matches(['"', '\'']));
            grants.extend(key.map(|key| (*key, vec![value.trim()])));
            in_grant = key.is_some();
        } else if let Some((_, lines)) = grants.last_mut().filter(|_| in_grant) {
            lines.push(line.trim_end());
        }
    }
    grants
}

/// Returns the commands in the `lines` of a grant key. Each includes its `args`, and the block scalar that `|` or `>`
/// opens.
pub(crate) fn extract_grant_commands(lines: &[&str]) -> Vec<String> {
    let (mut commands, mut open_block) = (Vec::<String>::new(), None);
    for line in lines {
        let text = line.trim_start_matches([' ', '\t', '-']);
        let (indent, last) = (line.len() - text.len(), commands.last_mut());
        let continuation =
            open_block.filter(|(key_indent, _)| indent > *key_indent).map(|(_, separator)| separator);
        match (continuation, last, line.split_once("command:"), text.strip_prefix("args:")) {
            (Some(separator), Some(command), ..) => command.extend([separator, text]),
            (_, _, Some((_, value)), _) => {
                let value = value.trim();
                open_block = Some((indent, if value.starts_with('|') { "\n" } else { " " }));
                commands.push(if value.starts_with(['|', '>']) {
                    String::new()
                } else {
                    unquote_yaml(value)
                });
            }
            (_, Some(command), _, Some(list)) => {
                open_block = Some((indent, " "));
                command.push_str(&list.replace(['[', ',', ']'], " "));
            }
            _ => open_block = None,
        }
    }
    commands
}

fn unquote_yaml(value: &str) -> String {
    let unquote_single = || Some(value.strip_prefix('\'')?.strip_suffix('\'')?.replace("''", "'"));
    serde_json::from_str(value).ok().or_else(unquote_single).unwrap_or_else(|| value.to_owned())
}

/// What Claude Code runs as it loads a skill or a command: `` !`line` ``, and blocks that open with ```` ```! ````.
pub(crate) fn find_inline_commands(text: &str) -> impl Iterator<Item = &str> {
    text.match_indices('!').filter_map(|(offset, _)| {
        let (preceding, after) = (&text[..offset], &text[offset + 1..]);
        let command = match after.strip_prefix('`') {
            Some(span) if offset == 0 || preceding.ends_with(char::is_whitespace) => span.split_once('`'),
            _ if preceding.ends_with("```") && after.starts_with(char::is_whitespace) => {
                after.split_once("```")
            }
            _ => None,
        };
        Some(command?.0.trim()).filter(|command| !command.is_empty())
    })
}

/// The paths that Claude Code would try to import.
pub(crate) fn find_imports(text: &str) -> Vec<String> {
    let (mut paths, mut in_code, mut html) = (Vec::new(), false, String::new());
    if !text.contains('@') {
        return paths;
    }
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH;
    for event in TextMergeStream::new(Parser::new_ext(split_front_matter(text).1, options)) {
        match event {
            Event::Start(Tag::CodeBlock(_)) => in_code = true,
            Event::End(TagEnd::CodeBlock) => in_code = false,
            Event::Text(text_run) if !in_code => collect_mentions(&text_run, &mut paths),
            Event::Html(line) => html.push_str(&line),
            Event::End(TagEnd::HtmlBlock) => {
                if html.trim_start().starts_with("<!--") {
                    let after_comments = html.split("<!--").filter_map(|piece| piece.split_once("-->"));
                    after_comments.for_each(|(_, after)| collect_mentions(after, &mut paths));
                }
                html.clear();
            }
            _ => {}
        }
    }
    paths
}

fn collect_mentions(text_run: &str, paths: &mut Vec<String>) {
    if !text_run.contains('@') {
        return;
    }
    for word in text_run.replace("\\ ", "\0").split_whitespace() {
        let Some(path) = word.strip_prefix('@').and_then(|path| path.split(['#', '\\']).next()) else {
            continue;
        };
        let path = path.trim_end_matches(['.', ',', ';', ':', '!', '?', ')', ']']).replace('\0', " ");
        let has_valid_prefix = path.starts_with("~/")
            || path.starts_with(|c: char| c.is_ascii_alphanumeric() || "./_-".contains(c));
        let name = path.rsplit('/').next().unwrap_or_default().trim_start_matches('.');
        let is_text = name.rsplit_once('.').is_none_or(|(_, extension)| {
            TEXT_EXTENSIONS.split(' ').any(|known| known.eq_ignore_ascii_case(extension))
        });
        if has_valid_prefix && is_text {
            paths.push(path);
        }
    }
}

/// Returns a warning if `text` contains characters that the model reads but the user cannot see.
pub(crate) fn find_hidden_text(text: &str) -> Option<String> {
    let is_control = |byte: u8| byte < b' ' && !matches!(byte, b'\t' | b'\n' | b'\r' | 0x0c);
    if !text.bytes().fold(false, |seen, byte| seen | (byte > b'~') | is_control(byte)) {
        return None;
    }
    let text = text.trim_start_matches('\u{feff}');
    let mut preceding = ' ';
    let mut hidden = text.char_indices().filter(|&(_, c)| {
        // Some scripts and emoji legitimately use one joiner after a visible character.
        let is_valid_joiner =
            matches!(c, '\u{200c}' | '\u{200d}') && !preceding.is_ascii() && !is_invisible(preceding);
        preceding = c;
        (is_invisible(c) && !is_valid_joiner) || (c.is_ascii() && is_control(c as u8))
    });
    let (offset, first) = hidden.next()?;
    let (count, line) = (hidden.count() + 1, text[..offset].matches('\n').count() + 1);
    Some(format!("holds invisible characters: {count}, the first U+{:04X} on line {line}", first as u32))
}
