//! Checks that block a call under their own id. They evaluate no effect, and a policy's `[decisions]` cannot set their
//! decision.

/// Each check's id and description.
pub const CHECKS: [(&str, &str); 4] = [
    (
        "bundle.failed",
        "The call reads a verdict bundle that is rejected, or whose decision is not allowed. `forestay verify FILE \
         --explain` shows the reason.",
    ),
    (
        "drift.hold",
        "The policy sets `hold` under `[drift]`, and the agent's configuration differs from the approved baseline. Review it with `forestay status`, \
         then `forestay approve`.",
    ),
    (
        "policy.broken",
        "A policy file cannot be used, so every call is denied. `forestay rules --test` reports the file and the error.",
    ),
    (
        "second-opinion",
        "The policy's `[second_opinion]` has a model review commands that the guard cannot resolve. The model rejected the command, or returned \
         no usable response. Specify the command's targets literally.",
    ),
];
