//! Finds bundle names in free text and in glob patterns.

use std::collections::BTreeSet;

use forestay_base::path::AbsPath;
use forestay_base::world::{FileType, World};
use forestay_policy::bundle::BundleSettings;

/// How far before a name its path may start, in bytes and in delimiters.
const MAX_PATH_BYTES: usize = 1024;
const MAX_PATH_STARTS: usize = 12;
/// The maximum number of names read from one text: far more than a host shows the model.
const MAX_MENTIONS: usize = 100_000;
/// The maximum number of directories that one glob may list.
const MAX_LISTED_DIRECTORIES: usize = 2000;

/// Matches bundle names by the longest literal substring of each glob.
pub struct BundleNameMatcher<'s> {
    pub(crate) settings: &'s BundleSettings,
    literals: Vec<&'s str>,
}

fn is_delimiter(c: char) -> bool {
    c.is_whitespace() || c.is_control() || "\"'`=,;:()[]{}<>|&*@‘’“”".contains(c)
}

pub fn has_wildcard(text: &str) -> bool {
    text.contains(['*', '?', '['])
}

impl<'s> BundleNameMatcher<'s> {
    pub fn new(settings: &'s BundleSettings) -> Self {
        let longest_literal = |glob: &'s str| {
            let outside_sets = glob.split(['[', ']', '{', '}']).step_by(2);
            outside_sets
                .flat_map(|fragment| fragment.split(['*', '?', '\\']))
                .max_by_key(|literal| literal.len())
                .unwrap_or_default()
        };
        let all: BTreeSet<&str> = settings.get_globs().into_iter().map(longest_literal).collect();
        let is_implied = |literal: &str| all.iter().any(|other| *other != literal && literal.contains(other));
        Self { settings, literals: all.iter().copied().filter(|literal| !is_implied(literal)).collect() }
    }

    /// Whether `text` contains a fragment of a bundle name, such as `zip`, from which a shell could build the rest.
    pub fn has_name_fragment(&self, text: &str) -> bool {
        let contains_word = |word: &str| memchr::memmem::find(text.as_bytes(), word.as_bytes()).is_some();
        self.literals.iter().any(|literal| literal.trim_matches('.').split('.').any(contains_word))
    }

    /// Returns the candidate paths of each mention, longest first, because the start of a path with spaces is
    /// ambiguous.
    pub(crate) fn find_mentions<'t>(&self, text: &'t str) -> Vec<Vec<&'t str>> {
        let mut ends = BTreeSet::new();
        for literal in &self.literals {
            let mut end = 0;
            for offset in memchr::memmem::find_iter(text.as_bytes(), literal).take(MAX_MENTIONS) {
                if offset >= end && text.is_char_boundary(offset) {
                    let after = offset + literal.len();
                    end = text[after..].find(is_delimiter).map_or(text.len(), |delimiter| after + delimiter);
                    ends.insert(text[..end].trim_end_matches(['.', '!', '?', '\\']).len());
                }
            }
        }
        ends.into_iter()
            .map(|end| self.list_candidate_paths(&text[..end]))
            .filter(|paths| !paths.is_empty())
            .collect()
    }

    fn list_candidate_paths<'t>(&self, before: &'t str) -> Vec<&'t str> {
        let window = &before[before.ceil_char_boundary(before.len().saturating_sub(MAX_PATH_BYTES))..];
        let line = window.rsplit(['\n', '\r', '\0']).next().unwrap_or(window);
        let starts = line.rmatch_indices(is_delimiter).map(|(offset, delimiter)| {
            match line[offset..].strip_prefix("\x1b[") {
                // An ANSI color sequence ends at its first letter.
                Some(code) => code.split_once(char::is_alphabetic).map_or("", |(_, rest)| rest),
                None => &line[offset + delimiter.len()..],
            }
        });
        let is_bundle =
            |path: &&str| self.settings.is_bundle_name(path.rsplit(['/', '\\']).next().unwrap_or(path));
        let mut paths: Vec<_> = starts.take(MAX_PATH_STARTS).chain([line]).filter(is_bundle).collect();
        paths.reverse();
        paths
    }

    /// The bundles that a path with wildcards could match.
    pub(crate) fn expand_glob(&self, pattern: &AbsPath, world: &dyn World) -> Vec<AbsPath> {
        let components: Vec<&str> = pattern.strip_root().split('/').collect();
        let (mut found, mut stack, mut listed_count) =
            (Vec::new(), vec![(pattern.join("/"), &components[..])], 0);
        while let Some((path, components)) = stack.pop() {
            match components {
                [] => found.extend(self.settings.is_bundle_name(path.get_file_name()).then_some(path)),
                [component, rest @ ..] if !has_wildcard(component) => {
                    stack.push((path.join(component), rest))
                }
                _ if listed_count >= MAX_LISTED_DIRECTORIES => {}
                [component, rest @ ..] => {
                    listed_count += 1;
                    let is_recursive = *component == "**" && !rest.is_empty();
                    for entry in world.list_directory(&path).unwrap_or_default() {
                        let is_visible = !entry.name.starts_with('.') || component.starts_with('.');
                        let has_matching_type = if rest.is_empty() {
                            entry.kind != FileType::Directory
                        } else {
                            entry.kind != FileType::File
                        };
                        if is_recursive && is_visible && entry.kind == FileType::Directory {
                            stack.push((path.join(&entry.name), components));
                        } else if !is_recursive
                            && is_visible
                            && has_matching_type
                            && (*component == entry.name || fast_glob::glob_match(component, &entry.name))
                        {
                            stack.push((path.join(&entry.name), rest));
                        }
                    }
                    stack.extend(is_recursive.then_some((path, rest)));
                }
            }
        }
        found
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_bundle_names_between_any_delimiters() {
        let settings = BundleSettings::default();
        let matcher = BundleNameMatcher::new(&settings);
        for (text, path) in [
            ("Wrote out/a.decision.zip.", "out/a.decision.zip"),
            ("saved to my files/a b.verdict.zip, 3 KB\r\n", "my files/a b.verdict.zip"),
            (r#"{"path":"decision.zip"}"#, "decision.zip"),
            ("\x1b[01;31ma.decision.zip\x1b[0m", "a.decision.zip"),
            (r"see C:\out\a.decision.zip", r"C:\out\a.decision.zip"),
            ("**“é.decision.zip”**", "é.decision.zip"),
        ] {
            assert!(matches!(&matcher.find_mentions(text)[..], [paths] if paths.contains(&path)), "{text}");
        }
        assert!(matcher.find_mentions("a.decision.zip.dsse.json indecision.zip a.zip").is_empty());
    }
}
