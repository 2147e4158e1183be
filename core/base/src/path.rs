//! Absolute paths that store their style (POSIX or Windows), so that a path is evaluated identically on every platform.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum PathStyle {
    Posix,
    Windows,
}

/// A normalized absolute path without `.` or `..`. Components are joined by `/` in both styles, and only a root (`/`,
/// `C:/`, `//server/share/`) ends in `/`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
#[schemars(inline, with = "String", description = "")]
pub struct AbsPath {
    text: String,
    #[serde(rename = "root_len")]
    root_length: usize,
}

#[derive(Debug, thiserror::Error)]
#[error("{0:?} is not an absolute path")]
pub struct RelativePathError(String);

impl AbsPath {
    /// Infers the style from `text`: a drive letter or `\\server\share` means Windows.
    pub fn parse(text: &str) -> Result<Self, RelativePathError> {
        let (root, rest) = split_windows_root(text)
            .or_else(|| text.strip_prefix('/').map(|rest| ("/".to_owned(), rest)))
            .ok_or_else(|| RelativePathError(text.to_owned()))?;
        Ok(Self { root_length: root.len(), text: root }.append_components(rest))
    }

    pub fn new_posix_root() -> Self {
        Self { text: "/".to_owned(), root_length: 1 }
    }

    /// Resolves `other` against this path. An absolute `other` replaces the whole path.
    pub fn join(&self, other: &str) -> Self {
        if let Some((root, rest)) = split_windows_root(other) {
            return Self { root_length: root.len(), text: root }.append_components(rest);
        }
        let prefix_length =
            if other.starts_with(self.get_separators()) { self.root_length } else { self.text.len() };
        let mut text = String::with_capacity(prefix_length + other.len() + 1);
        text.push_str(&self.text[..prefix_length]);
        Self { text, root_length: self.root_length }.append_components(other)
    }

    fn append_components(mut self, relative: &str) -> Self {
        for component in relative.split(self.get_separators()) {
            match component {
                "" | "." => {}
                ".." => self.text.truncate(self.get_parent_length()),
                _ => {
                    if !self.is_root() {
                        self.text.push('/');
                    }
                    self.text.push_str(component);
                }
            }
        }
        self
    }

    fn get_separators(&self) -> &'static [char] {
        match self.get_style() {
            PathStyle::Posix => &['/'],
            PathStyle::Windows => &['/', '\\'],
        }
    }

    fn get_parent_length(&self) -> usize {
        self.text.rfind('/').unwrap_or(0).max(self.root_length)
    }

    pub fn get_style(&self) -> PathStyle {
        if self.root_length == 1 { PathStyle::Posix } else { PathStyle::Windows }
    }

    /// Returns the path with `/` separators. `Display` uses the native separator of the path's style.
    pub fn as_str(&self) -> &str {
        &self.text
    }

    pub fn is_root(&self) -> bool {
        self.text.len() == self.root_length
    }

    pub fn get_root(&self) -> &str {
        &self.text[..self.root_length]
    }

    /// Returns the text after the root.
    pub fn strip_root(&self) -> &str {
        &self.text[self.root_length..]
    }

    /// Returns the last component, or an empty string for a root.
    pub fn get_file_name(&self) -> &str {
        self.strip_root().rsplit('/').next().unwrap_or_default()
    }

    pub fn get_parent(&self) -> Option<Self> {
        (!self.is_root()).then(|| Self {
            text: self.text[..self.get_parent_length()].to_owned(),
            root_length: self.root_length,
        })
    }

    /// Iterates over this path, then each parent up to the root.
    pub fn iter_ancestors(&self) -> impl Iterator<Item = Self> + use<> {
        std::iter::successors(Some(self.clone()), Self::get_parent)
    }

    /// Returns the path relative to `base`, which is empty for `base` itself. Windows paths are compared
    /// case-insensitively.
    pub fn strip_base(&self, base: &Self) -> Option<&str> {
        let (head, rest) = self.text.split_at_checked(base.text.len())?;
        let is_prefix_equal = match base.get_style() {
            PathStyle::Posix => head == base.text && self.root_length == base.root_length,
            PathStyle::Windows => head.eq_ignore_ascii_case(&base.text),
        };
        match is_prefix_equal {
            true if rest.is_empty() || base.is_root() => Some(rest),
            true => rest.strip_prefix('/'),
            false => None,
        }
    }

    /// Returns true if this path is `base` or a descendant of it.
    pub fn is_within(&self, base: &Self) -> bool {
        self.strip_base(base).is_some()
    }
}

/// Splits off `C:\`, `/c:/` (as Cursor sends it), `\\?\C:\` or `\\server\share\`.
fn split_windows_root(text: &str) -> Option<(String, &str)> {
    let local = text.strip_prefix(r"\\?\").or_else(|| text.strip_prefix('/')).unwrap_or(text);
    if let [letter, b':', tail @ ..] = local.as_bytes()
        && letter.is_ascii_alphabetic()
        && matches!(tail.first(), None | Some(b'/' | b'\\'))
    {
        return Some((format!("{}:/", letter.to_ascii_uppercase() as char), &local[2..]));
    }
    let share = text.strip_prefix(r"\\?\UNC\").or_else(|| text.strip_prefix(r"\\"))?;
    let mut components = share.splitn(3, ['/', '\\']);
    Some((format!("//{}/{}/", components.next()?, components.next()?), components.next().unwrap_or_default()))
}

impl fmt::Display for AbsPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.get_style() {
            PathStyle::Posix => f.write_str(&self.text),
            PathStyle::Windows => f.write_str(&self.text.replace('/', "\\")),
        }
    }
}

impl std::str::FromStr for AbsPath {
    type Err = RelativePathError;

    fn from_str(text: &str) -> Result<Self, RelativePathError> {
        Self::parse(text)
    }
}

impl TryFrom<String> for AbsPath {
    type Error = RelativePathError;

    fn try_from(text: String) -> Result<Self, RelativePathError> {
        Self::parse(&text)
    }
}

impl From<AbsPath> for String {
    fn from(path: AbsPath) -> Self {
        path.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse_path(text: &str) -> AbsPath {
        AbsPath::parse(text).unwrap()
    }

    #[test]
    fn normalizes_dot_components_and_stops_at_root() {
        assert_eq!(parse_path("/a//b/./../c/").as_str(), "/a/c");
        assert_eq!(parse_path("/a").join("../../..").as_str(), "/");
        assert_eq!(parse_path("/a").join(r"b\c").get_file_name(), r"b\c");
        assert_eq!(parse_path(r"C:\a").join(r"..\..\b").to_string(), r"C:\b");
        assert_eq!(parse_path(r"C:\a").join(r"\b").to_string(), r"C:\b");
        assert!(AbsPath::parse("a/b").is_err());
    }

    #[test]
    fn parses_each_windows_path_format() {
        for text in [r"c:\Users\u", "/c:/Users/u", r"\\?\C:\Users\u", "C:/Users/u/"] {
            assert_eq!(parse_path(text).to_string(), r"C:\Users\u");
        }
        assert_eq!(parse_path(r"\\files\share\a").join("../..").to_string(), r"\\files\share\");
    }

    #[test]
    fn containment_compares_whole_components_with_style_case_sensitivity() {
        assert_eq!(parse_path("/a/b/c").strip_base(&parse_path("/a")), Some("b/c"));
        assert_eq!(parse_path("/a").strip_base(&parse_path("/")), Some("a"));
        assert!(!parse_path("/ab").is_within(&parse_path("/a")));
        assert!(!parse_path("/A/b").is_within(&parse_path("/a")));
        assert!(parse_path(r"c:\USERS\u\x").is_within(&parse_path(r"C:\Users\U")));
    }
}
