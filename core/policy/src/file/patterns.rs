//! Expands brace alternatives in a policy's patterns, and rejects the patterns that would match nothing.

use std::borrow::Cow;
use std::cell::Cell;
use std::collections::BTreeMap;

use fast_glob::ErrorKind;
use forestay_analyzer::expand_braces;
use toml::Spanned;

use super::{PolicyError, PolicyFile, PolicyText};

const MAX_ALTERNATIVES: usize = 1000;
/// Bounds the work that a repository's file adds to every hook call.
const MAX_ADDED_ALTERNATIVES_PER_FILE: usize = 20_000;

/// Completes the sentence "the path "x" ...".
type PatternError = &'static str;
type Expander = fn(&str) -> Result<Vec<String>, PatternError>;

/// Replaces each pattern in `file` with its alternatives. `globs_offset` locates `bundle.globs`, which has no span.
pub fn expand_patterns(
    file: &mut PolicyFile,
    globs_offset: usize,
    source: &PolicyText,
) -> Result<(), PolicyError> {
    let added_count = Cell::new(0);
    let expand = |noun: &str, pattern: &str, offset: usize, expander: Expander| {
        let result = expander(pattern).and_then(|alternatives| {
            added_count.set(added_count.get() + alternatives.len() - 1);
            let is_within_limit = added_count.get() <= MAX_ADDED_ALTERNATIVES_PER_FILE;
            is_within_limit.then_some(alternatives).ok_or("exceeds the limit of 20000 alternatives per file")
        });
        result.map_err(|error| source.make_error(offset, format!("the {noun} {pattern:?} {error}")))
    };
    let expand_list = |noun: &str, patterns: &[String], offset: usize, expander: Expander| {
        let lists = patterns.iter().map(|pattern| expand(noun, pattern, offset, expander));
        lists.collect::<Result<Vec<_>, _>>().map(|lists| lists.concat())
    };
    for paths in [&mut file.paths.protected, &mut file.paths.secret, &mut file.paths.disposable] {
        for path in std::mem::take(paths) {
            let alternatives = expand("path", path.get_ref(), path.span().start, expand_path)?;
            paths.extend(alternatives.into_iter().map(|alternative| Spanned::new(path.span(), alternative)));
        }
    }
    for rule in &mut file.rule {
        let (offset, when) = (rule.span().start, &mut rule.get_mut().when);
        when.path = Cow::Owned(expand_list("path", &when.path, offset, expand_path)?);
        when.command = Cow::Owned(expand_list("command", &when.command, offset, expand_command)?);
        when.tool = Cow::Owned(expand_list("tool", &when.tool, offset, expand_glob)?);
    }
    if let Some(globs) = &mut file.bundle.globs {
        *globs = expand_list("bundle glob", globs, globs_offset, expand_bundle_glob)?;
    }
    let mut expanded_decisions = BTreeMap::new();
    for (key, decision) in file.decisions.extract_if(.., |key, _| key.get_ref().contains('{')) {
        for id in expand("rule id", key.get_ref(), key.span().start, expand_glob)? {
            let entry = expanded_decisions.entry(Spanned::new(key.span(), id)).or_insert(decision);
            *entry = decision.max(*entry);
        }
    }
    // A key without braces is more specific.
    expanded_decisions.append(&mut file.decisions);
    file.decisions = expanded_decisions;
    Ok(())
}

fn list_alternatives(pattern: &str) -> Result<Vec<String>, PatternError> {
    if !pattern.contains('{') {
        return Ok(vec![pattern.to_owned()]);
    }
    let mut alternatives = expand_braces(pattern)
        .filter(|alternatives| alternatives.len() <= MAX_ALTERNATIVES)
        .ok_or("has more than 1000 alternatives")?;
    // Unlike bash, glob libraries read `{a}` as `a`.
    let without_braces = alternatives
        .iter()
        .filter(|text| text.contains('{') && !text.contains("{}") && !text.contains("[{]"));
    alternatives.extend(without_braces.map(|text| text.replace(['{', '}'], "")).collect::<Vec<_>>());
    Ok(alternatives)
}

/// Braces in a command can also be literal, as in a JSON argument.
fn expand_command(pattern: &str) -> Result<Vec<String>, PatternError> {
    let mut alternatives = list_alternatives(pattern)?;
    if !alternatives.iter().any(|alternative| alternative == pattern) {
        alternatives.push(pattern.to_owned());
    }
    if alternatives.iter().any(|alternative| alternative.trim().is_empty()) {
        Err("is empty")
    } else {
        Ok(alternatives)
    }
}

fn expand_glob(pattern: &str) -> Result<Vec<String>, PatternError> {
    let has_space_in_braces = pattern
        .split('{')
        .skip(1)
        .filter_map(|rest| rest.split('}').next())
        .any(|group| group.split(',').any(|alternative| alternative.trim() != alternative));
    match fast_glob::validate(pattern.replace('\\', "/")).map_err(|error| error.kind) {
        Err(ErrorKind::UnclosedBrace) => return Err("has an unclosed `{`: write `[{]` for a literal one"),
        Err(ErrorKind::UnclosedBracket) => return Err("has an unclosed `[`: write `[[]` for a literal one"),
        _ if has_space_in_braces => return Err("has an alternative that begins or ends with a space"),
        _ => {}
    }
    let alternatives = list_alternatives(pattern)?;
    alternatives.iter().find_map(|alternative| find_glob_error(alternative)).map_or(Ok(alternatives), Err)
}

fn find_glob_error(pattern: &str) -> Option<PatternError> {
    let has_extglob = ["@(", "+(", "!(", "?(", "*("].iter().any(|opener| pattern.contains(opener));
    if pattern.is_empty() {
        Some("is empty")
    } else if pattern.contains(char::is_control) {
        Some("has a control character: put a Windows path in single quotes")
    } else if pattern.trim() != pattern {
        Some("begins or ends with a space")
    } else if pattern.starts_with('!') {
        Some("begins with `!`, and negation is not supported: write `./!name` for a literal one")
    } else if pattern.contains("[[:") {
        Some("has a POSIX character class, which is not supported: write a range such as `[0-9]`")
    } else if has_extglob && (pattern.contains('|') || pattern.contains("!(")) {
        Some("has an extended glob, which is not supported: write alternatives as `{a,b}`")
    } else {
        None
    }
}

fn expand_bundle_glob(pattern: &str) -> Result<Vec<String>, PatternError> {
    let alternatives = expand_glob(pattern)?;
    if alternatives.iter().any(|glob| glob.trim_start_matches("**/").contains('/')) {
        return Err("has a directory, but is matched against file names only");
    }
    Ok(alternatives.iter().map(|glob| glob.trim_start_matches("**/").to_owned()).collect())
}

fn expand_path(pattern: &str) -> Result<Vec<String>, PatternError> {
    if pattern.contains("${") {
        return Err("has a variable, and none is expanded: write `~` for the home, or the path in full");
    }
    let mut alternatives = expand_glob(pattern)?;
    if let Some(error) = alternatives.iter().find_map(|alternative| find_path_error(alternative)) {
        return Err(error);
    }
    // File names can contain these characters too, as in `app/[id]/page.tsx`.
    if pattern.contains('{') && !alternatives.iter().any(|alternative| alternative == pattern) {
        alternatives.push(pattern.to_owned());
    }
    let with_brackets = alternatives.iter().filter(|alternative| alternative.contains('['));
    alternatives.extend(with_brackets.map(|alternative| alternative.replace('[', "[[]")).collect::<Vec<_>>());
    Ok(alternatives)
}

fn find_path_error(pattern: &str) -> Option<PatternError> {
    let (first, has_more) =
        pattern.split_once(['/', '\\']).map_or((pattern, false), |(first, _)| (first, true));
    let is_name =
        |name: &str| !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "_:".contains(c));
    let is_variable =
        first.strip_prefix('$').is_some_and(|name| is_name(name) && (has_more || name == "HOME"))
            || first.strip_prefix('%').and_then(|rest| rest.strip_suffix('%')).is_some_and(is_name);
    if is_variable {
        Some("begins with a variable, and none is expanded: write `~` for the home, or the path in full")
    } else if has_more && first.strip_prefix('~').is_some_and(is_name) {
        Some("begins with `~user`, which is not expanded: write the path in full")
    } else if pattern.split(['/', '\\']).any(|component| component.trim() != component) {
        Some("has a component that begins or ends with a space: a backslash separates, and does not escape")
    } else {
        None
    }
}
