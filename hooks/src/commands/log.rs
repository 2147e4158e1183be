//! `forestay log`.

use std::time::Duration;

use forestay::render::OutputFormat;
use forestay::render::log::{LogView, render_log};
use forestay_base::world::World;
use forestay_core::log::{self, LogEventKind, LogFilter};
use forestay_hosts::Host;

use super::progress::Progress;
use crate::system;

/// The number of records printed as text unless `--last` is specified.
const DEFAULT_RECORD_LIMIT: usize = 50;

#[derive(clap::Args)]
pub struct LogArgs {
    /// Only the last 10m, 2h, 7d, ...
    #[arg(long, value_name = "DURATION", value_parser = super::parse_duration)]
    since: Option<Duration>,
    /// Only this rule, or this family of rules
    #[arg(long, value_name = "RULE")]
    rule: Option<String>,
    #[arg(long, help = format!("Only {}", Host::format_id_list()))]
    host: Option<Host>,
    /// Only deny, ask, lifted or control
    #[arg(long, value_parser = parse_event_kind)]
    event: Option<LogEventKind>,
    /// Only records with this text in the call, directory or session
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    grep: Option<String>,
    /// Only the last N records [default: 50, or all with --json or --count]
    #[arg(long, short = 'n', value_name = "N")]
    last: Option<usize>,
    /// Count blocked calls per rule
    #[arg(long)]
    count: bool,
    /// Print JSON Lines
    #[arg(long)]
    json: bool,
}

fn parse_event_kind(name: &str) -> Result<LogEventKind, &'static str> {
    LogEventKind::ALL.into_iter().find(|kind| kind.as_str() == name).ok_or("use deny, ask, lifted or control")
}

pub fn show_log(args: LogArgs) -> anyhow::Result<u8> {
    let LogArgs { since, rule, host, event, grep, last, count, json } = args;
    let within_ms = since.map(|since| since.as_millis().try_into().unwrap_or(u64::MAX));
    let limit = last.or((!json && !count).then_some(DEFAULT_RECORD_LIMIT));
    let filter = LogFilter { max_age_ms: within_ms, rule, host, event, text: grep, last: limit };
    let view = LogView {
        format: OutputFormat::from_json_flag(json),
        counts_rules: count,
        is_default_limit: last.is_none(),
    };
    let context = system::build_context(None)?;
    let query = |world: &dyn World| log::query_log(&filter, &context, world);
    system::apply_outcome(render_log(Progress::track_disk_reads("Reading the log", query), &view))
}
