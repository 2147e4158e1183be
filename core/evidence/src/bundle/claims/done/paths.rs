//! Paths as recorded on the observed machine: POSIX, and compared as text.

use std::borrow::Borrow;
use std::collections::BTreeMap;
use std::ops::Bound;

use crate::bundle::archive::is_plain_relative;
use crate::bundle::json::text_type;

/// These limits exceed any real path, and keep iteration over a path's ancestors effectively linear.
const MAX_COMPONENTS: usize = 256;
const MAX_PATH_BYTES: usize = 64 << 10;

text_type! {
    /// Inside the workspace. A line break in one would let two trees share a digest.
    pub(crate) Relative: "a plain relative path of at most 256 parts" = |text| {
        is_valid_path(text) && !text.bytes().any(|byte| byte.is_ascii_control())
    };
    pub(crate) Absolute: "a plain absolute path of at most 256 parts" = |text| {
        text == "/" || (text.strip_prefix('/').is_some_and(is_valid_path) && !text.contains('\0'))
    };
}

fn is_valid_path(path: &str) -> bool {
    let within_limits = path.len() <= MAX_COMPONENTS
        || (path.len() <= MAX_PATH_BYTES && path.split('/').count() <= MAX_COMPONENTS);
    within_limits && is_plain_relative(path)
}

/// Whether `path` is `directory` or lies below it.
pub(crate) fn is_under(path: &str, directory: &str) -> bool {
    path == directory
        || path.strip_prefix(directory.trim_end_matches('/')).is_some_and(|rest| rest.starts_with('/'))
}

/// Returns every recordable ancestor of `path`, outermost first, then `path` itself.
pub(crate) fn list_ancestors(path: &str) -> impl Iterator<Item = &str> {
    // The workspace root and a path inside it each have up to `MAX_COMPONENTS`.
    path.match_indices('/').take(2 * MAX_COMPONENTS + 1).map(|(index, _)| &path[..index.max(1)]).chain([path])
}

/// The entries of a map by path that are `directory` or lie below it.
pub(crate) fn find_entries_under<'m, K: Borrow<str> + Ord, V>(
    map: &'m BTreeMap<K, V>,
    directory: &str,
) -> impl Iterator<Item = (&'m str, &'m V)> {
    let stem = directory.trim_end_matches('/');
    // `0` is the character after `/`.
    let (first, end) = (format!("{stem}/"), format!("{stem}0"));
    let below = map.range::<str, _>((Bound::Included(&*first), Bound::Excluded(&*end)));
    map.get_key_value(stem).into_iter().chain(below).map(|(path, value)| (path.borrow(), value))
}

pub(crate) fn get_file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// The directory of a normalized absolute path.
pub(crate) fn get_parent(path: &str) -> &str {
    let head = &path[..path.len() - get_file_name(path).len()];
    Some(head.trim_end_matches('/')).filter(|directory| !directory.is_empty()).unwrap_or(head)
}

pub(crate) fn join_path(directory: &str, path: &str) -> String {
    if path.starts_with('/') { path.into() } else { format!("{}/{path}", directory.trim_end_matches('/')) }
}

/// Resolves `.` and `..` lexically. Exactly two leading slashes are kept, because POSIX makes them
/// implementation-defined.
pub(crate) fn normalize_path(path: &str) -> String {
    let root = match path.bytes().take_while(|byte| *byte == b'/').count() {
        0 => "",
        2 => "//",
        _ => "/",
    };
    let mut components = Vec::new();
    for component in path.split('/') {
        match component {
            "" | "." => {}
            ".." if !root.is_empty() || components.last().is_some_and(|last| *last != "..") => {
                _ = components.pop()
            }
            _ => components.push(component),
        }
    }
    if root.is_empty() && components.is_empty() {
        ".".into()
    } else {
        format!("{root}{}", components.join("/"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn normalize_path_follows_posix() {
        for (path, expected) in [
            ("a/./b//../c/", "a/c"),
            ("../../a", "../../a"),
            ("/../a", "/a"),
            ("//a", "//a"),
            ("///a", "/a"),
            ("a/..", "."),
        ] {
            assert_eq!(normalize_path(path), expected);
        }
    }

    #[test]
    fn indexed_lookups_match_is_under() {
        let paths = ["/", "/a", "/a-b", "/a.b/c", "/a/b", "/a/b/c", "/a0", "/ab"];
        let map: BTreeMap<&str, ()> = paths.iter().map(|path| (*path, ())).collect();
        for path_a in paths {
            let below: Vec<_> = paths.into_iter().filter(|path_b| is_under(path_b, path_a)).collect();
            assert_eq!(find_entries_under(&map, path_a).map(|(path, ())| path).collect::<Vec<_>>(), below);
            for path_b in paths {
                assert_eq!(
                    list_ancestors(path_a).any(|directory| directory == path_b),
                    is_under(path_a, path_b),
                    "{path_a} {path_b}"
                );
            }
        }
    }
}
