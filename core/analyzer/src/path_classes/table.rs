//! Matches a path, which may contain wildcards, against the pattern sets compiled from the path classes in `data/`.

use std::ops::Range;

use crate::value::{AbstractText, GLOB_BRACKET, GLOB_QUESTION, GLOB_RECURSIVE, GLOB_STAR, is_wildcard};

#[derive(PartialEq)]
pub enum PatternAnchor {
    Home,
    Root,
    Anywhere,
}

/// Matches one path component: exactly `prefix`, or `prefix`, any text and `suffix`.
pub struct ComponentPattern {
    prefix: &'static str,
    suffix: Option<&'static str>,
}

pub struct PathPattern {
    anchor: PatternAnchor,
    names: &'static [ComponentPattern],
}

pub struct PathPatternSet {
    paths: &'static [PathPattern],
    except: &'static [PathPattern],
}

/// A host's configuration directory.
pub struct HostDirectory {
    pub name: &'static str,
    /// The environment variable that relocates it.
    pub variable: Option<&'static str>,
    /// The names of the programs that load it.
    pub programs: [&'static str; 2],
    pub hook_disabling_variables: &'static [&'static str],
}

include!(concat!(env!("OUT_DIR"), "/path_classes.rs"));

/// A path split into components for matching.
pub struct PathComponents<'p> {
    pub segments: Vec<&'p str>,
    /// The index of the first component below a user's home directory.
    pub home_depth: Option<usize>,
    pub has_wildcards: bool,
    /// The union of [`get_first_byte_bit`] over all components.
    first_byte_mask: u64,
}

/// Returns a bit that identifies the first byte of `name`, ignoring case.
fn get_first_byte_bit(name: &str) -> u64 {
    name.bytes().next().map_or(0, |byte| 1 << (byte.to_ascii_uppercase() % 64))
}

impl<'p> PathComponents<'p> {
    pub fn new(segments: Vec<&'p str>, home_depth: Option<usize>) -> Self {
        let has_wildcards = segments.iter().any(|component| component.contains_matching(is_wildcard));
        Self {
            first_byte_mask: segments.iter().fold(0, |bits, component| bits | get_first_byte_bit(component)),
            segments,
            home_depth,
            has_wildcards,
        }
    }

    /// Creates a path that only `PatternAnchor::Anywhere` patterns can match.
    pub fn from_relative(components: &[&'p str]) -> Self {
        Self::new(std::iter::once("").chain(components.iter().copied()).collect(), None)
    }

    /// Removes each `**`, as if it matched zero components.
    pub fn without_recursive_globs(&self) -> Self {
        Self {
            segments: self
                .segments
                .iter()
                .copied()
                .filter(|component| !component.starts_with(GLOB_RECURSIVE))
                .collect(),
            ..*self
        }
    }
}

impl ComponentPattern {
    fn matches(&self, component: &str) -> bool {
        let (component, prefix) = (component.as_bytes(), self.prefix.as_bytes());
        let Some(suffix) = self.suffix else { return component.eq_ignore_ascii_case(prefix) };
        component.len() >= prefix.len() + suffix.len()
            && component[..prefix.len()].eq_ignore_ascii_case(prefix)
            && component[component.len() - suffix.len()..].eq_ignore_ascii_case(suffix.as_bytes())
    }

    fn may_match(&self, pattern: &str) -> bool {
        pattern.contains_matching(is_wildcard)
            && !pattern.contains(GLOB_RECURSIVE)
            && matches_file_name(
                &pattern.to_ascii_lowercase(),
                &[self.prefix, self.suffix.unwrap_or_default()].concat(),
            )
    }
}

/// Matches `name` against `pattern`. As in a shell, only a literal dot matches a leading dot.
pub fn matches_file_name(pattern: &str, name: &str) -> bool {
    (pattern.starts_with('.') || !name.starts_with('.')) && pattern.matches_glob(name)
}

impl PathPattern {
    /// Returns the number of components that `path` lacks to match this pattern: 0 if it matches or is below a match.
    /// With `expand_wildcards`, a wildcard counts as anything that it may match.
    #[inline]
    fn get_distance(&self, path: &PathComponents<'_>, expand_wildcards: bool) -> Option<usize> {
        let expand_wildcards = expand_wildcards && path.has_wildcards;
        let start_indexes = match self.anchor {
            PatternAnchor::Root => 0..1,
            PatternAnchor::Home => {
                path.home_depth.filter(|&index| index <= path.segments.len()).map(|index| index..index + 1)?
            }
            PatternAnchor::Anywhere => 0..path.segments.len(),
        };
        // Fast path: the first-byte mask rejects nearly every pattern.
        let first = self.names[0].prefix;
        if !(expand_wildcards
            || first.is_empty()
            || start_indexes.end > path.segments.len()
            || path.first_byte_mask & get_first_byte_bit(first) != 0)
        {
            return None;
        }
        self.find_min_distance(path, start_indexes, expand_wildcards)
    }

    fn find_min_distance(
        &self,
        path: &PathComponents<'_>,
        start_indexes: Range<usize>,
        expand_wildcards: bool,
    ) -> Option<usize> {
        let distance_from = |start: usize| {
            let components = &path.segments[start..];
            let component_matches = |(index, (name, component)): (usize, (&ComponentPattern, &&str))| {
                // Any directory may contain an `id_rsa`, which is no reason to block `cat *`.
                let is_too_broad = || {
                    index == 0
                        && self.anchor == PatternAnchor::Anywhere
                        && (component.starts_with([GLOB_STAR, GLOB_QUESTION, GLOB_BRACKET])
                            || super::matches_everything(component)
                            || name.prefix.is_empty())
                };
                name.matches(component) || (expand_wildcards && !is_too_broad() && name.may_match(component))
            };
            self.names
                .iter()
                .zip(components)
                .enumerate()
                .all(component_matches)
                .then(|| self.names.len().saturating_sub(components.len()))
        };
        start_indexes.filter_map(distance_from).min()
    }
}

impl PathPatternSet {
    fn is_excepted(&self, path: &PathComponents<'_>) -> bool {
        self.except.iter().any(|entry| entry.get_distance(path, false) == Some(0))
    }

    /// Returns true if `path` is in this set regardless of what its wildcards match.
    pub fn contains_path(&self, path: &PathComponents<'_>) -> bool {
        self.paths.iter().any(|entry| entry.get_distance(path, false) == Some(0)) && !self.is_excepted(path)
    }

    pub fn contains_name(&self, name: &str) -> bool {
        self.contains_path(&PathComponents::from_relative(&[name]))
    }

    /// Returns true if some expansion of the wildcards in `path` is in this set.
    pub fn may_contain_path(&self, path: &PathComponents<'_>) -> bool {
        self.paths.iter().any(|entry| entry.get_distance(path, true) == Some(0)) && !self.is_excepted(path)
    }

    /// Like `may_contain_path`, and also true if a `**` that matches zero components leads into this set.
    pub fn may_match_recursively(&self, path: &PathComponents<'_>) -> bool {
        self.may_contain_path(path)
            || (path.has_wildcards && self.may_contain_path(&path.without_recursive_globs()))
    }

    /// Returns true if `path` matches a pattern itself, and is not merely below a match.
    pub fn matches_exactly(&self, path: &PathComponents<'_>) -> bool {
        self.paths.iter().any(|entry| {
            entry.names.len() == path.segments.len() && entry.get_distance(path, true) == Some(0)
        })
    }

    /// Returns the depth of the nearest pattern below the directory `path`. A directory with a common name, such as
    /// `bin`, is not assumed to contain `bin/forestay`.
    pub fn get_entry_depth(&self, path: &PathComponents<'_>) -> Option<usize> {
        let is_distinctive = |entry: &&PathPattern| {
            entry.anchor != PatternAnchor::Anywhere || entry.names[0].prefix.starts_with('.')
        };
        self.paths
            .iter()
            .filter(is_distinctive)
            .filter_map(|entry| entry.get_distance(path, true))
            .filter(|&depth| depth > 0)
            .min()
    }
}
