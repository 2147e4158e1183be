//! The output of `allow`, `skip`, `off` and `on`.

use forestay_core::overrides::{OverrideReport, format_duration};

use super::log::format_record;

pub fn format_override(report: &OverrideReport) -> String {
    match report {
        OverrideReport::Allowed { call, ttl_ms } => format!(
            "{}This call will be allowed once, if the agent repeats it within {}. `forestay on` revokes this.\n",
            format_record(call),
            format_duration(*ttl_ms),
        ),
        OverrideReport::Skipped { call_count, ttl_ms } => {
            let calls = if *call_count == 1 { "call".into() } else { format!("{call_count} calls") };
            format!(
                "The next {calls} that Forestay would block within {} will be allowed.\n",
                format_duration(*ttl_ms)
            )
        }
        OverrideReport::TurnedOff { duration_ms } => format!(
            "The guard is off for {}, except that it still protects itself. `forestay on` turns it back on.\n",
            format_duration(*duration_ms)
        ),
        OverrideReport::TurnedOn => "The guard is on, and no skip or allowance is left.\n".into(),
    }
}
