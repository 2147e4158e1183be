//! `kill`, whose targets look like options.

use super::Invocation;
use crate::effect::{Action, Target};
use crate::interpreter::analyzer::Analyzer;

pub fn analyze_kill(analyzer: &mut Analyzer<'_>, invocation: &Invocation<'_>) -> String {
    let raw = invocation.args.raw;
    // The first argument may be the signal: `kill -1 123` sends SIGHUP, and `kill -9 -1` kills every process.
    let signal_arg_count = match raw.first().map(String::as_str) {
        Some("-0" | "-l") => raw.len(),
        Some("-s" | "-n") => 2,
        Some(word) => usize::from(word.starts_with('-')),
        None => 0,
    };
    if raw.iter().skip(signal_arg_count).any(|pid| pid == "-1" || pid == "1") {
        analyzer.record_effect(Action::Destroy, Target::Processes, "");
    }
    String::new()
}
