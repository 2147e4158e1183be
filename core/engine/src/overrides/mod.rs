//! The user's overrides: `allow ID`, `skip`, `off` and `on`. They are read only for a blocked call, so they add no cost
//! to an allowed one.

mod apply;
mod commands;
mod identity;
mod reserve;
#[cfg(test)]
mod tests;
mod tokens;
mod unchecked;

use std::time::Duration;

pub use apply::{BlockedCall, apply_overrides};
pub use commands::{MAX_SKIPS, OverrideCommand, OverrideReport, run_command};
use forestay_base::context::Context;
use forestay_base::world::World;
pub use reserve::{ensure_reserve, get_reserve_path};
use tokens::{OverrideKind, OverrideTokens};

/// Returns the notice shown to the user at each session start while the guard is off.
pub fn get_off_notice(context: &Context, world: &dyn World) -> Option<String> {
    let remaining_ms = OverrideTokens::load_all(context, world)
        .iter_active(OverrideKind::Off)
        .map(|off| off.expires_ms - context.now_ms)
        .max()?;
    Some(format!(
        "Forestay's guard is off for another {}. `forestay on` turns it back on.",
        format_duration(remaining_ms)
    ))
}

/// Returns the number of unexpired, unconsumed `skip` and `allow` tokens.
pub fn count_unused_overrides(context: &Context, world: &dyn World) -> usize {
    let tokens = OverrideTokens::load_all(context, world);
    tokens.iter_active(OverrideKind::Skip).chain(tokens.iter_active(OverrideKind::Allowed)).count()
}

/// Formats `duration_ms`, rounded up, as in `1h 30m`.
pub fn format_duration(duration_ms: u64) -> String {
    let seconds =
        if duration_ms < 60_000 { duration_ms.div_ceil(1000) } else { duration_ms.div_ceil(60_000) * 60 };
    humantime::format_duration(Duration::from_secs(seconds)).to_string()
}
