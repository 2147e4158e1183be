//! `forestay allow`, `skip`, `off` and `on`.

use std::time::Duration;

use forestay::render::overrides::format_override;
use forestay_core::overrides::{self, OverrideCommand};

use super::error::CliError;
use crate::system::{self, NativeWorld};

#[derive(clap::Subcommand)]
pub enum OverrideArgs {
    /// Allow one blocked call, once
    Allow {
        /// The id from the block message or from `forestay log`
        id: String,
    },
    /// Allow the next calls that would be blocked
    Skip {
        /// The number of calls, up to 10
        #[arg(default_value_t = 1)]
        n: u64,
    },
    /// Turn the guard off temporarily
    Off {
        /// Such as 10m or 2h, up to 24h
        #[arg(default_value = "30m", value_parser = super::parse_duration)]
        duration: Duration,
    },
    /// Turn the guard back on, and revoke unused `allow` and `skip` overrides
    On,
}

pub fn run_override(args: OverrideArgs) -> Result<u8, CliError> {
    let request = match args {
        OverrideArgs::Allow { id } => OverrideCommand::Allow { id },
        OverrideArgs::Skip { n } => OverrideCommand::Skip { call_count: n },
        OverrideArgs::Off { duration } => {
            OverrideCommand::Off { duration_ms: duration.as_millis().try_into().unwrap_or(u64::MAX) }
        }
        OverrideArgs::On => OverrideCommand::On,
    };
    let context = system::build_context(None)?;
    Ok(system::apply_outcome(overrides::run_command(&request, format_override, &context, &NativeWorld)?)?)
}
