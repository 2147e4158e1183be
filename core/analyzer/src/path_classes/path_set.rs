//! The path patterns of a policy.

use forestay_base::path::{AbsPath, PathStyle};

use crate::path_classes::matches_path_or_ancestor;
use crate::value::literal::{escape_literal, escape_path};
use crate::value::{AbstractText, GLOB_RECURSIVE, is_wildcard};

/// The paths that a policy adds to the built-in path classes.
#[derive(Debug, Default)]
pub struct PathPolicy {
    pub protected: PathSet,
    pub secret: PathSet,
    pub disposable: PathSet,
}

#[derive(Debug, Default)]
pub struct PathSet {
    patterns: Vec<AbsPath>,
    /// The result of [`fold_path`] for each pattern.
    folded_patterns: Vec<AbsPath>,
}

/// Converts `text` to an absolute pattern. A bare name matches at any depth under `bare_name_root`.
pub fn resolve_pattern(text: &str, home: &AbsPath, project: &AbsPath, bare_name_root: &AbsPath) -> AbsPath {
    let (text, home, project, bare_name_root) =
        (escape_literal(text), escape_path(home), escape_path(project), escape_path(bare_name_root));
    // A project's file is shared between systems, so `db\schema.sql` must match on each.
    let separator = if project.get_style() == PathStyle::Windows { "\\" } else { "/" };
    let component = |component: &str| match component.strip_prefix("**") {
        Some("") => GLOB_RECURSIVE.to_string(),
        // A component that began with `GLOB_RECURSIVE` would match every name, whatever followed it.
        Some(rest) => format!("{GLOB_RECURSIVE}{separator}*{rest}"),
        None => component.to_owned(),
    };
    let name = text.trim_end_matches(['/', '\\']);
    let is_bare = !name.contains(['/', '\\']) && !matches!(name, "." | "..");
    let text = text.split(['/', '\\']).map(component).collect::<Vec<_>>().join(separator);
    let text = text.with_wildcards();
    match text.strip_prefix('~').filter(|rest| rest.is_empty() || rest.starts_with(['/', '\\'])) {
        Some(rest) => home.join(&format!(".{rest}")),
        None if is_bare => bare_name_root.join(&format!("{GLOB_RECURSIVE}/{text}")),
        None => project.join(&text),
    }
}

/// Whether `path`, or something that its wildcards match, is at or inside `pattern`.
fn may_match_path_or_ancestor(pattern: &AbsPath, path: &AbsPath) -> bool {
    let get_depth = |path: &AbsPath| path.as_str().matches('/').count();
    matches_path_or_ancestor(pattern, path)
        || (path.as_str().contains_matching(is_wildcard)
            && get_depth(path) == get_depth(pattern)
            && matches_path_or_ancestor(path, pattern))
}

/// Makes a match case-insensitive, and lets a wildcard match a leading dot.
///
/// A policy is shared with case-insensitive systems, and `config/*` must protect `config/.env`.
fn fold_path(path: &AbsPath) -> AbsPath {
    // `\u{1}` cannot occur in a pattern.
    path.join(&format!("/{}", path.strip_root().to_lowercase()).replace("/.", "/\u{1}."))
}

impl PathSet {
    pub fn add_pattern(&mut self, mut pattern: AbsPath) {
        // `data/**` equals `data`, since a directory pattern matches its contents.
        if pattern.get_file_name().starts_with(GLOB_RECURSIVE) {
            pattern = pattern.join("..");
        }
        self.folded_patterns.push(fold_path(&pattern));
        self.patterns.push(pattern);
    }

    /// Matches exactly, without case folding. Used for lists that loosen the policy.
    pub fn contains_path(&self, path: &AbsPath) -> bool {
        self.patterns.iter().any(|pattern| matches_path_or_ancestor(pattern, path))
    }

    pub fn may_contain_path(&self, path: &AbsPath) -> bool {
        self.matches_any_pattern(path, may_match_path_or_ancestor)
    }

    /// Like [`Self::may_contain_path`], for the subject of an effect, in which wildcards are written as `*`, `?` and `[`.
    pub fn may_match_subject(&self, subject: &str) -> bool {
        let subject = escape_literal(subject);
        // A bracket may also be part of a file name.
        [&subject, &subject.with_wildcards()]
            .iter()
            .any(|text| text.parse().is_ok_and(|path| self.may_contain_path(&path)))
    }

    /// Returns true if a pattern is known to be inside `directory`.
    pub fn has_pattern_under(&self, directory: &AbsPath) -> bool {
        self.matches_any_pattern(directory, |pattern, directory| matches_path_or_ancestor(directory, pattern))
    }

    /// Returns each pattern with wildcards, restricted to what it may match inside `directory`.
    pub fn list_patterns_below(&self, directory: &AbsPath) -> Vec<AbsPath> {
        let mut restricted = Vec::new();
        for pattern in self.patterns.iter().filter(|pattern| pattern.as_str().contains_matching(is_wildcard))
        {
            // The longest prefix that matches the directory. `**` matches it at any depth, and continues below it.
            if let Some(prefix) =
                pattern.iter_ancestors().skip(1).find(|prefix| matches_path_or_ancestor(prefix, directory))
            {
                let is_recursive = prefix.get_file_name().starts_with(GLOB_RECURSIVE);
                let rest = pattern.strip_base(&prefix).unwrap_or_default();
                if is_recursive {
                    restricted.push(directory.join(&format!("{GLOB_RECURSIVE}/{rest}")));
                } else if prefix.iter_ancestors().count() == directory.iter_ancestors().count() {
                    restricted.push(directory.join(rest));
                }
            }
        }
        restricted
    }

    fn matches_any_pattern(&self, path: &AbsPath, is_match: fn(&AbsPath, &AbsPath) -> bool) -> bool {
        if !forestay_base::IS_FULL_BUILD || self.patterns.is_empty() {
            return false;
        }
        let folded_path = fold_path(path);
        self.patterns.iter().zip(&self.folded_patterns).any(|(pattern, folded_pattern)| {
            is_match(pattern, path) || is_match(folded_pattern, &folded_path)
        })
    }
}
