//! Classifies a permission change as widened, narrowed, or an approval that the host saved.

use std::collections::BTreeSet;

use forestay_analyzer::mask::MASK_PLACEHOLDER;

use crate::change::{Change, Severity};
use crate::item_pair::{ItemPair, PartDifference};
use crate::permission_rules::is_routine_rule;
use crate::snapshot::{ItemPart, Scope};

/// Beyond this many changes in one file, old and new rules are listed without pairing.
const MAX_PAIRED_RULES: usize = 500;

struct PermissionRule<'a> {
    list: &'a str,
    text: &'a str,
    difference: &'a PartDifference<'a>,
}

pub(crate) fn compare_permissions(pair: &ItemPair, differences: &[PartDifference]) -> Vec<Change> {
    let (mut added, mut removed) = (Vec::new(), Vec::new());
    let (before, after) = (
        collect_rule_digests(differences, |difference| difference.old),
        collect_rule_digests(differences, |difference| difference.new),
    );
    for difference in differences {
        let (list, text) = split_rule_name(difference);
        // Rules that are identical after masking share a part, which can have both additions and removals.
        let has_digest_outside = |part: Option<&ItemPart>, other: &BTreeSet<(&str, &str)>| {
            part.is_some_and(|part| {
                part.split_digests().iter().any(|digest| !other.contains(&(list, *digest)))
            })
        };
        if has_digest_outside(difference.new, &before) {
            added.push(PermissionRule { list, text, difference });
        }
        if has_digest_outside(difference.old, &after) {
            removed.push(PermissionRule { list, text, difference });
        }
    }
    let mut changes = Vec::new();
    let mut add_change = |rule: &PermissionRule, weight, summary| {
        changes.push(pair.build_change(Some(rule.difference.name), weight, summary))
    };
    for new in &added {
        let (text, list) = (new.text, new.list);
        let grants_access = matches!(list, "allow" | "directory");
        let is_related = |old: &PermissionRule| {
            old.list == list && (subsumes_rule(text, old.text) || subsumes_rule(old.text, text))
        };
        let replaced =
            (differences.len() <= MAX_PAIRED_RULES).then(|| removed.iter().position(is_related)).flatten();
        let label = if list == "allow" { String::new() } else { format!("{list} ") };
        match replaced.map(|index| removed.remove(index).text) {
            Some(old) if old == text => add_change(
                new,
                Severity::Permissions,
                format!("permission changed in a masked value: {label}{text}"),
            ),
            Some(old) if subsumes_rule(text, old) == grants_access => {
                add_change(new, Severity::Permissions, format!("permission widened: {label}{old} -> {text}"))
            }
            Some(old) => add_change(
                new,
                Severity::Configuration,
                format!("permission narrowed: {label}{old} -> {text}"),
            ),
            None if !grants_access => add_change(
                new,
                Severity::Configuration,
                format!("permission narrowed: {list} rule {text} added"),
            ),
            None if list == "allow" && is_saved_approval(pair, new) => {
                add_change(new, Severity::Routine, format!("permission added: {text} (a saved approval)"))
            }
            None => match find_widened_rule(pair, new).filter(|_| differences.len() <= MAX_PAIRED_RULES) {
                Some(old) => add_change(
                    new,
                    Severity::Permissions,
                    format!("permission widened: {label}{old} -> {text}"),
                ),
                None => add_change(new, Severity::Permissions, format!("permission added: {label}{text}")),
            },
        }
    }
    for old in &removed {
        match old.list {
            "allow" => add_change(old, Severity::Configuration, format!("permission removed: {}", old.text)),
            "directory" => add_change(
                old,
                Severity::Configuration,
                format!("permission removed: directory {}", old.text),
            ),
            list => add_change(
                old,
                Severity::Permissions,
                format!("permission widened: {list} rule {} removed", old.text),
            ),
        }
    }
    changes
}

fn split_rule_name<'a>(difference: &PartDifference<'a>) -> (&'a str, &'a str) {
    difference.name.split_once(' ').unwrap_or(("allow", difference.name))
}

/// Returns the list and digest of each rule on one `side`. An equivalent spelling of a rule has the same ones.
fn collect_rule_digests<'a>(
    differences: &[PartDifference<'a>],
    side: fn(&PartDifference<'a>) -> Option<&'a ItemPart>,
) -> BTreeSet<(&'a str, &'a str)> {
    let parts =
        differences.iter().filter_map(|difference| Some((split_rule_name(difference).0, side(difference)?)));
    parts
        .flat_map(|(list, part)| part.split_digests().into_iter().map(move |digest| (list, digest)))
        .collect()
}

/// Returns an approved rule that `new` subsumes.
fn find_widened_rule<'a>(pair: &ItemPair<'a>, new: &PermissionRule) -> Option<&'a str> {
    let approved = pair.old?.parts.keys().filter_map(|name| name.strip_prefix(new.list)?.strip_prefix(' '));
    approved.into_iter().find(|old| *old != new.text && subsumes_rule(new.text, old))
}

/// Returns true if `wide` allows everything that `narrow` allows, based on their masked forms.
fn subsumes_rule(wide: &str, narrow: &str) -> bool {
    let normalize = |rule: &str| {
        rule.replace(MASK_PLACEHOLDER, "\u{1}").replace(":*)", " *)").trim_end_matches(')').to_owned()
    };
    let (wide, narrow) = (normalize(wide), normalize(narrow));
    match wide.split_once('*') {
        Some((head, tail)) => {
            let tail = tail.trim_start_matches(['*', '/']);
            (narrow.starts_with(head) && narrow.ends_with(tail)) || narrow == head.trim_end()
        }
        None => narrow.strip_prefix(&wide).is_some_and(|rest| {
            rest.is_empty() || (!wide.contains('(') && rest.starts_with(['(', '/', '_']))
        }),
    }
}

/// Returns true for a routine rule in the file to which the host saves "don't ask again" choices.
fn is_saved_approval(pair: &ItemPair, rule: &PermissionRule) -> bool {
    let is_host_file = pair.item.scope == Scope::Local
        || (pair.item.scope == Scope::User && pair.item.location.ends_with("/default.rules"));
    let unmasked =
        rule.difference.new.map(|part| part.list_new_commands(rule.difference.old)).unwrap_or_default();
    is_host_file && !unmasked.is_empty() && unmasked.iter().all(|rule| is_routine_rule(rule))
}
