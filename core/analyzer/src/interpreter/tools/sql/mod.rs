//! SQL, from any client.

mod splitter;

use forestay_base::path::AbsPath;
use forestay_base::word_list::contains_word;
use forestay_base::world::QueryError;

use self::splitter::{SqlDialect, SqlItem, SqlSplitter, get_included_path, get_shell_command};
use crate::effect::{Action, Exemption, Target};
use crate::interpreter::analyzer::{Analyzer, ProcessEnvironment, ScopeChange, SpanSource};
use crate::interpreter::code::Language;
use crate::limits::MAX_SQL_FILE_BYTES;
use crate::value::literal::escape_literal;
use crate::value::{AbstractText, UNKNOWN_CODE};

const CHUNK_BYTES: usize = 1 << 20;
/// A streamed byte is neither parsed nor kept, so it costs this fraction of a byte of the budget.
const STREAMED_BYTES_PER_BUDGET_BYTE: usize = 32;

pub fn analyze_text(analyzer: &mut Analyzer<'_>, text: &str, process: ProcessEnvironment<'_>) -> String {
    analyzer.with_nested_scope(|analyzer| {
        analyzer.change_scope(ScopeChange::Source(SpanSource::Derived));
        // Unknown SQL is merely an unseen query, but downloaded SQL is untrusted code.
        analyzer.analyze_unknown_code(&text.replace(UNKNOWN_CODE, ""));
        for_each_dialect(|splitter| {
            if analyzer.charge_step(text.len() * 4) {
                splitter.split_chunk(text, true, &mut |item, _| analyze_item(analyzer, item, process));
            }
        });
    });
    "".to_unknown()
}

/// The server's dialect is not known, so text that two dialects split differently is analyzed in both.
fn for_each_dialect(mut analyze: impl FnMut(&mut SqlSplitter)) {
    let mut standard = SqlSplitter::new(SqlDialect::Standard);
    analyze(&mut standard);
    if standard.is_ambiguous {
        analyze(&mut SqlSplitter::new(SqlDialect::MySql));
    }
}

fn analyze_item(analyzer: &mut Analyzer<'_>, item: SqlItem<'_>, process: ProcessEnvironment<'_>) {
    match item {
        _ if analyzer.is_aborted() => {}
        SqlItem::Statement(words) => {
            if let Some(subject) = describe_destructive_statement(words).filter(|_| analyzer.charge_step(0)) {
                analyzer.record_effect(Action::Destroy, Target::Database, &subject);
            }
        }
        SqlItem::ClientCommand(line) if let Some(command) = get_shell_command(line) => {
            analyzer.analyze_code(Language::Bash, command, &[], process);
        }
        SqlItem::ClientCommand(line) if let Some(path) = get_included_path(line) => {
            analyzer.analyze_file(Language::Sql, path, &[], process);
            // psql's `\ir` and SQL*Plus's `@@` start from the directory of the including file.
            if let Some((script, _)) = analyzer.get_scope().script {
                analyzer.analyze_file(Language::Sql, &format!("{}/../{path}", script.path), &[], process);
            }
        }
        SqlItem::ClientCommand(_) => {}
        SqlItem::File(index) => {
            let pattern = analyzer
                .file_overlay
                .unread_files
                .get(index)
                .filter(|_| forestay_base::IS_FULL_BUILD)
                .cloned();
            let mut paths = pattern.map(|pattern| analyzer.list_code_files(&pattern)).unwrap_or_default();
            // The input of a decompressor is not SQL.
            paths.retain(|path| !is_compressed(path));
            for path in paths {
                analyzer.with_script_scope(&path, "", "", |analyzer| {
                    for_each_dialect(|splitter| {
                        if let Err(error) = stream_file(analyzer, &path, splitter, process) {
                            analyzer.record_read_error(&path, &error, MAX_SQL_FILE_BYTES);
                        }
                    })
                });
            }
        }
    }
}

fn is_compressed(path: &AbsPath) -> bool {
    path.get_file_name()
        .rsplit_once('.')
        .is_some_and(|(_, extension)| contains_word("gz bz2 xz zst lz4 br zip 7z", extension))
}

fn stream_file(
    analyzer: &mut Analyzer<'_>,
    path: &AbsPath,
    splitter: &mut SqlSplitter,
    process: ProcessEnvironment<'_>,
) -> Result<(), QueryError> {
    if analyzer.get_context().world.stat(path)?.size > MAX_SQL_FILE_BYTES {
        return Err(QueryError::TooLarge);
    }
    let mut decoder = encoding_rs::UTF_8.new_decoder();
    let (mut offset, mut pending, mut decoded) = (0, String::new(), String::new());
    loop {
        let bytes = analyzer.get_context().world.read_range(path, offset, CHUNK_BYTES as u64)?;
        let is_last = bytes.len() < CHUNK_BYTES;
        offset += bytes.len() as u64;
        decoded.clear();
        decoded.reserve(decoder.max_utf8_buffer_length(bytes.len()).unwrap_or_default());
        let _ = decoder.decode_to_string(&bytes, &mut decoded, is_last);
        // Without its NUL bytes, UTF-16 that has no byte order mark is readable too.
        decoded.split('\0').for_each(|piece| pending.push_str(&escape_literal(piece)));
        let consumed_length = splitter.split_chunk(&pending, is_last, &mut |item, line_index| {
            // Most statements are harmless, and a location costs memory.
            if !matches!(item, SqlItem::Statement(words) if describe_destructive_statement(words).is_none())
                && analyzer.charge_step(0)
            {
                analyzer.set_line(line_index);
                analyze_item(analyzer, item, process);
            }
        });
        pending.drain(..consumed_length);
        if is_last || !analyzer.charge_step(bytes.len() / STREAMED_BYTES_PER_BUDGET_BYTE) {
            return Ok(());
        }
    }
}

/// Returns the leading words of the statement if it is destructive.
fn describe_destructive_statement(words: &[String]) -> Option<String> {
    let lowercase_words: Vec<_> = words.iter().map(|word| word.to_ascii_lowercase()).collect();
    let lowercase_words: Vec<_> = lowercase_words.iter().map(String::as_str).collect();
    // The statement proper may follow `WITH …`, `EXPLAIN ANALYZE`, or the `BEGIN` or `THEN` of a block.
    let is_prefixed = matches!(
        lowercase_words.as_slice(),
        ["with" | "do" | "begin" | "if" | "use" | "go" | "end", ..] | ["explain", "analyze", ..]
    );
    let is_destructive_keyword = |index: &usize| {
        matches!(lowercase_words[*index], "drop" | "truncate" | "delete" | "update" | "alter")
            && (*index == 0 || !matches!(lowercase_words[index - 1], "for" | "do" | "on" | "key"))
    };
    let start = (0..if is_prefixed { lowercase_words.len() } else { lowercase_words.len().min(1) })
        .find(is_destructive_keyword)?;
    let statement = &lowercase_words[start..];
    // A subquery's WHERE does not restrict the outer statement.
    let mut depth = 0;
    let is_top_level_where = |word: &&str| {
        depth += i32::from(*word == "(") - i32::from(*word == ")");
        depth == 0 && *word == "where"
    };
    let affects_every_row = match statement.iter().position(is_top_level_where) {
        Some(index) => {
            matches!(statement[index + 1..], ["true" | "1"] | ["1", "=", "1"] | [.., "or", "1", "=", "1"])
        }
        None => !statement.contains(&"limit") && !statement.contains(&"join"),
    };
    let is_destructive = match statement {
        ["drop", "temp" | "temporary", ..] => false,
        ["drop" | "truncate", _, ..] => true,
        ["delete", _, ..] => affects_every_row,
        ["update", ..] => affects_every_row && statement.contains(&"set"),
        ["alter", "table", ..] => statement.windows(2).any(|pair| {
            matches!(pair[0], "drop" | "truncate")
                && !matches!(
                    pair[1],
                    "not" | "default" | "constraint" | "index" | "key" | "foreign" | "identity"
                )
        }),
        _ => false,
    };
    is_destructive.then(|| words[start..].iter().take(6).map(String::as_str).collect::<Vec<_>>().join(" "))
}

/// Analyzes SQLite and DuckDB, whose first operand is the database. An in-memory or temporary database is disposable.
pub fn analyze_embedded_database(analyzer: &mut Analyzer<'_>, invocation: &super::Invocation<'_>) -> String {
    let operands = invocation.args.get_operand_texts();
    let (database, statements) = operands.split_first().unwrap_or((&":memory:", &[]));
    let path = analyzer.resolve_path(invocation.process.cwd, database);
    let is_temporary = *database == ":memory:" || analyzer.get_context().is_temporary_path(&path);
    let content = analyzer.record_read(invocation.process.cwd, database);
    let mut texts: Vec<_> =
        invocation.args.get_values("-cmd|-c|-s").chain(statements.iter().copied()).collect();
    match invocation.process.stdin {
        None if texts.is_empty() => analyzer.record_effect(Action::Execute, Target::BareShell, ""),
        stdin => texts.extend(stdin),
    }
    analyzer.with_exemption(Exemption::TemporaryDatabase, is_temporary, |analyzer| {
        invocation
            .args
            .get_values("-init")
            .for_each(|path| drop(analyzer.analyze_file(Language::Sql, path, &[], invocation.process)));
        texts
            .iter()
            .for_each(|text| drop(analyzer.analyze_code(Language::Sql, text, &[], invocation.process)));
    });
    content.to_unknown()
}
