//! The session start notice about the parts of a policy that this version cannot apply.

use forestay_base::text::truncate_and_escape;
use forestay_policy::effective::EffectivePolicy;

const MAX_LISTED_WARNINGS: usize = 5;

pub fn make_policy_notice(policy: &EffectivePolicy) -> Option<String> {
    let listed = policy.warnings.iter().take(MAX_LISTED_WARNINGS);
    let mut lines: Vec<_> =
        listed.map(|warning| format!("  - {}", truncate_and_escape(&warning.to_string(), 600))).collect();
    let omitted_count = policy.warnings.len() - lines.len();
    lines.extend((omitted_count > 0).then(|| format!("  - and {omitted_count} more: see `forestay doctor`")));
    (!lines.is_empty()).then(|| {
        format!(
            "Forestay does not recognize part of its policy, which may be for a newer version:\n{}",
            lines.join("\n")
        )
    })
}
