//! Reads, filters and counts the log's records.

use std::collections::{BTreeMap, BTreeSet};

use forestay_base::context::Context;
use forestay_base::outcome::CommandResult;
use forestay_base::path::AbsPath;
use forestay_base::world::{QueryError, World};
use forestay_hosts::Host;
use serde::Serialize;

use super::read_log_files;
use super::record::{LogEventKind, LogRecord, VERSION, format_timestamp};

#[derive(Debug, Default)]
pub struct LogFilter {
    pub max_age_ms: Option<u64>,
    /// A rule's id, or a family such as `git`.
    pub rule: Option<String>,
    pub host: Option<Host>,
    pub event: Option<LogEventKind>,
    /// A case-insensitive substring of the call, working directory or session id.
    pub text: Option<String>,
    /// The maximum number of records, counted from the most recent.
    pub last: Option<usize>,
}

/// Its strings come from files that may have been edited: escape them before display.
#[derive(Debug)]
pub struct LogReport {
    /// Sorted by time.
    pub records: Vec<LogRecord>,
    /// The number of earlier records that match, but exceed [`LogFilter::last`].
    pub omitted_count: usize,
    /// The blocked calls in `records` per rule, most frequent first.
    pub rule_counts: Vec<RuleCount>,
    pub file_errors: Vec<(AbsPath, LogFileError)>,
}

#[derive(Debug, Serialize)]
pub struct RuleCount {
    pub rule: String,
    pub deny: usize,
    pub ask: usize,
    pub lifted: usize,
}

#[derive(Debug)]
pub enum LogFileError {
    Unreadable(QueryError),
    CorruptLines(usize),
}

impl LogFilter {
    fn matches_rule(&self, rule: &str) -> bool {
        self.rule.as_ref().is_none_or(|family| forestay_policy::rules::is_in_family(rule, family))
    }

    fn filter_records(&self, records: &mut Vec<LogRecord>, now_ms: u64) {
        let since =
            format_timestamp(self.max_age_ms.map_or(0, |max_age_ms| now_ms.saturating_sub(max_age_ms)));
        let text = self.text.as_deref().map(str::to_lowercase);
        records.retain(|record| {
            let mut fields = [&record.call, &record.cwd, &record.session].into_iter().flatten();
            record.time >= since
                && self.host.is_none_or(|host| record.host == Some(host))
                && self.event.is_none_or(|event| record.event == event)
                && (self.rule.is_none()
                    || record.findings.iter().any(|finding| self.matches_rule(&finding.rule)))
                && text.as_ref().is_none_or(|text| fields.any(|field| field.to_lowercase().contains(text)))
        });
    }
}

/// Exits 1 if a log file cannot be read.
pub fn query_log(filter: &LogFilter, context: &Context, world: &dyn World) -> CommandResult<LogReport> {
    let (mut records, file_errors) = read_records(context, world);
    filter.filter_records(&mut records, context.now_ms);
    let omitted_count = filter.last.map_or(0, |last| records.len().saturating_sub(last));
    records.drain(..omitted_count);
    let exit_code =
        u8::from(file_errors.iter().any(|(_, error)| matches!(error, LogFileError::Unreadable(_))));
    let rule_counts = count_by_rule(&records, filter);
    CommandResult {
        report: LogReport { records, omitted_count, rule_counts, file_errors },
        exit_code,
        writes: Vec::new(),
    }
}

/// Returns the records sorted by time, and the errors of each file.
fn read_records(context: &Context, world: &dyn World) -> (Vec<LogRecord>, Vec<(AbsPath, LogFileError)>) {
    let (mut records, mut file_errors) = (Vec::new(), Vec::new());
    for (path, bytes) in read_log_files(context, world) {
        let bytes = match bytes {
            Ok(bytes) => bytes,
            Err(error) => {
                file_errors.push((path, LogFileError::Unreadable(error)));
                continue;
            }
        };
        let mut corrupt_line_count = 0;
        for line in String::from_utf8_lossy(&bytes).lines().filter(|line| !line.trim().is_empty()) {
            let (recovered, is_corrupt) = parse_line(line.trim_start_matches('\u{feff}'));
            corrupt_line_count += usize::from(is_corrupt);
            records.extend(recovered);
        }
        if corrupt_line_count > 0 {
            file_errors.push((path, LogFileError::CorruptLines(corrupt_line_count)));
        }
    }
    records.sort_by(|a, b| a.time.cmp(&b.time));
    (records, file_errors)
}

/// Returns the complete records in `line`, and whether it holds anything else.
///
/// Release 0.1.0 appended to a partial line, so one line can hold several records and fragments.
fn parse_line(line: &str) -> (Vec<LogRecord>, bool) {
    // This cannot occur inside a JSON string, where quotes are escaped.
    let record_starts = line.rmatch_indices(r#"{"version":"#).map(|(index, _)| index);
    let (mut records, mut is_corrupt, mut end) = (Vec::new(), false, line.len());
    for start in record_starts.chain([0]) {
        let segment = &line[start..end];
        let mut stream = serde_json::Deserializer::from_str(segment).into_iter::<LogRecord>();
        let record = stream.next().and_then(Result::ok).filter(|record| record.version == VERSION);
        let parsed_length = if record.is_some() { stream.byte_offset() } else { 0 };
        is_corrupt |= !segment[parsed_length..].trim().is_empty();
        records.extend(record);
        end = start;
    }
    records.reverse();
    (records, is_corrupt)
}

fn count_by_rule(records: &[LogRecord], filter: &LogFilter) -> Vec<RuleCount> {
    let mut by_rule = BTreeMap::<&str, [usize; 3]>::new();
    for record in records {
        let Some(column) = [LogEventKind::Deny, LogEventKind::Ask, LogEventKind::Lifted]
            .iter()
            .position(|kind| *kind == record.event)
        else {
            continue;
        };
        let rules: BTreeSet<_> = record.findings.iter().map(|finding| finding.rule.as_str()).collect();
        for rule in rules.into_iter().filter(|rule| filter.matches_rule(rule)) {
            by_rule.entry(rule).or_default()[column] += 1;
        }
    }
    let mut rows: Vec<_> = by_rule.into_iter().collect();
    rows.sort_by_key(|(_, counts)| std::cmp::Reverse(counts.iter().sum::<usize>()));
    rows.into_iter()
        .map(|(rule, [deny, ask, lifted])| RuleCount { rule: rule.to_owned(), deny, ask, lifted })
        .collect()
}
