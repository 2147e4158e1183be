//! The guard's findings on the commands that a change introduces.

use std::collections::BTreeSet;

use forestay_analyzer::path_classes::AnalysisContext;
use forestay_base::context::Context;
use forestay_base::request::{Shell, ToolRequest};
use forestay_base::world::World;
use forestay_hosts::claude_code::PROJECT_VARIABLE;
use forestay_policy::effective::EffectivePolicy;
use forestay_policy::verdict::Decision;

use crate::change::{Change, Severity};
use crate::layout::ProjectLayout;
use crate::permission_rules::extract_shell_command;
use crate::scan::read::CredentialFilter;
use crate::snapshot::ItemKind;

/// Runs the guard on each new command, and sorts `changes` by severity.
pub(crate) fn add_command_findings(
    changes: &mut [Change],
    layout: &ProjectLayout,
    context: &Context,
    world: &dyn World,
) {
    // Uses only the built-in rules: a policy that is part of the change must not approve it.
    let (policy, world, mut context) = (EffectivePolicy::default(), CredentialFilter(world), context.clone());
    // Hook commands reference their scripts through this variable, which is not set in the user's terminal.
    context.env.insert(PROJECT_VARIABLE.to_owned(), layout.worktree_root.to_string());
    let analysis_context = AnalysisContext::new(
        &context,
        &layout.worktree_root,
        std::slice::from_ref(&layout.worktree_root),
        &policy.paths,
        &world,
    );
    for change in changes.iter_mut() {
        let is_rule = change.kind == ItemKind::Permissions;
        let texts = BTreeSet::from_iter(std::mem::take(&mut change.source.commands));
        let commands =
            texts.iter().filter_map(|text| if is_rule { extract_shell_command(text) } else { Some(text) });
        let findings = commands.flat_map(|text| {
            forestay_policy::check::check_request(
                &ToolRequest::Command { shell: Shell::Bash, text },
                &analysis_context,
                &policy,
            )
            .findings
        });
        // A permission rule can contain a partial command, such as `for f in`, which does not parse.
        for finding in findings.filter(|finding| {
            finding.decision != Decision::Allow && !(is_rule && finding.rule == "guard.unchecked")
        }) {
            // Only the rule id is reported, because a finding's text quotes the command, masked only by pattern.
            change.notes.push(format!("guard finding: {} ({})", finding.rule, finding.level.as_str()));
            change.weight = change.weight.min(Severity::Permissions);
        }
        change.notes.dedup();
    }
    changes.sort_by_key(|change| (change.weight, change.notes.is_empty()));
}
