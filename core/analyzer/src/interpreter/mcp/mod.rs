//! Analyzes a tool call for which only the tool name and the argument names are known.

mod code;

use forestay_base::request::ContentChange;
use serde_json::Value;

use self::code::{ToolName, analyze_code_arguments};
use super::analyzer::{Analyzer, ProcessEnvironment};
use crate::effect::{Action, Resource, Target};
use crate::value::literal::{escape_literal, unescape_literal};

const DELETE_WORDS: [&str; 6] = ["delete", "remove", "rm", "unlink", "trash", "rmdir"];
const WRITE_WORDS: [&str; 12] = [
    "write", "edit", "create", "append", "save", "update", "patch", "replace", "insert", "put", "download",
    "mkdir",
];
const METADATA_WORDS: [&str; 8] = ["list", "ls", "tree", "stat", "info", "exists", "glob", "lints"];
const DATABASE_WORDS: [&str; 12] = [
    "sql",
    "postgres",
    "postgresql",
    "pg",
    "mysql",
    "sqlite",
    "db",
    "database",
    "supabase",
    "snowflake",
    "bigquery",
    "clickhouse",
];
const PATH_KEYS: [&str; 11] =
    ["path", "paths", "file", "files", "filename", "filepath", "dir", "directory", "folder", "source", "src"];
const DESTINATION_KEYS: [&str; 6] = ["destination", "dest", "target", "output", "to", "download"];
/// Arguments that are data, even where they look like a path.
const TEXT_KEYS: [&str; 17] = [
    "content",
    "contents",
    "text",
    "body",
    "message",
    "query",
    "pattern",
    "prompt",
    "description",
    "title",
    "string",
    "comment",
    "subject",
    "command",
    "cmd",
    "sql",
    "code",
];

/// Splits `name` into lowercase words: `readFile`, `read_file` and `mcp__fs__read-file` all contain `read`.
pub fn split_name_words(name: &str) -> Vec<String> {
    let (mut spaced, mut after_lower) = (String::new(), false);
    for c in name.chars().take(256) {
        spaced.extend((c.is_uppercase() && after_lower).then_some(' '));
        spaced.push(if c.is_alphanumeric() { c.to_ascii_lowercase() } else { ' ' });
        after_lower = c.is_lowercase();
    }
    spaced.split_whitespace().map(str::to_owned).collect()
}

fn contains_any_word(words: &[String], candidates: &[&str]) -> bool {
    words.iter().any(|word| candidates.contains(&word.as_str()))
}

/// Returns every string in `value`, in order, each with its key.
pub fn collect_strings(value: &Value) -> Vec<(&str, &str)> {
    fn append_strings<'v>(key: &'v str, value: &'v Value, entries: &mut Vec<(&'v str, &'v str)>) {
        match value {
            Value::String(text) => entries.push((key, text)),
            Value::Array(items) => items.iter().for_each(|item| append_strings(key, item, entries)),
            Value::Object(fields) => {
                fields.iter().for_each(|(key, value)| append_strings(key, value, entries))
            }
            _ => {}
        }
    }
    let mut entries = Vec::new();
    append_strings("", value, &mut entries);
    entries
}

pub(super) fn analyze_tool_call(
    analyzer: &mut Analyzer<'_>,
    name: &str,
    input: &Value,
    process: ProcessEnvironment<'_>,
) {
    if analyzer.records_all_effects() {
        analyzer.record_resource_effect(
            Action::Call,
            Target::Ordinary,
            Resource::from_tool_call(&unescape_literal(name), input.to_string()),
        );
    }
    let name = ToolName {
        qualified: split_name_words(name),
        unqualified: split_name_words(name.rsplit("__").next().unwrap_or(name)),
    };
    analyze_code_arguments(analyzer, &name, input, process);
    let tool_words = name.unqualified;
    let arguments: Vec<_> =
        collect_strings(input).into_iter().map(|(key, text)| (key, escape_literal(text))).collect();
    let find_argument = |key_prefix: &str| {
        arguments
            .iter()
            .find(|(key, _)| split_name_words(key).first().is_some_and(|word| word == key_prefix))
            .map(|(_, text)| &**text)
    };
    let change = find_argument("content")
        .filter(|_| contains_any_word(&tool_words, &["write", "create"]))
        .map_or_else(
            || {
                ContentChange::Edit(
                    find_argument("old").unwrap_or_default(),
                    find_argument("new").unwrap_or_default(),
                )
            },
            ContentChange::Replace,
        );
    for (key, text) in &arguments {
        if !analyzer.charge_step(key.len()) {
            return;
        }
        let key = split_name_words(key);
        let looks_like_path = ["/", "~/", "file://"].iter().any(|prefix| text.starts_with(prefix))
            || text == "~"
            || text.get(1..3) == Some(":\\");
        if (contains_any_word(&key, &PATH_KEYS)
            || contains_any_word(&key, &DESTINATION_KEYS)
            || (looks_like_path && !contains_any_word(&key, &TEXT_KEYS)))
            && !text.contains('\n')
        {
            let (cwd, path) = (process.cwd, analyzer.expand_tilde(text.trim_start_matches("file://")));
            let is_source = contains_any_word(&key, &["source", "src", "from", "old"]);
            match () {
                () if contains_any_word(&tool_words, &DELETE_WORDS) => {
                    analyzer.record_entry_delete(cwd, &path)
                }
                () if contains_any_word(&tool_words, &["move", "rename"]) && is_source => {
                    analyzer.record_move_or_chmod(Action::Move, cwd, &path, true);
                    analyzer.record_file_read(Action::Copy, cwd, &path, false);
                }
                () if contains_any_word(&tool_words, &["move", "rename", "copy"]) && !is_source => {
                    analyzer.record_write(cwd, &path, ContentChange::Edit("", ""))
                }
                () if (contains_any_word(&tool_words, &WRITE_WORDS)
                    || contains_any_word(&key, &["output", "download"]))
                    && !is_source =>
                {
                    analyzer.record_write(cwd, &path, change)
                }
                () if contains_any_word(&tool_words, &METADATA_WORDS) => {}
                () => drop(analyzer.record_file_read(Action::Read, cwd, &path, true)),
            }
        }
    }
}
