//! Models file operations. Each resolves a path, records the effect and updates the `FileOverlay`.

mod delete;
mod read;
mod resolve;
mod write;

use std::collections::BTreeMap;

use forestay_base::path::AbsPath;

/// The file system changes that the request has made so far.
#[derive(Default)]
pub struct FileOverlay {
    contents: BTreeMap<AbsPath, String>,
    symlinks: BTreeMap<AbsPath, AbsPath>,
    /// Paths moved into a temporary directory, as a map from destination to source.
    moved_paths: BTreeMap<AbsPath, AbsPath>,
    /// The value is true if the directory is certainly new, and so contains no user data.
    created_directories: BTreeMap<AbsPath, bool>,
    /// The files whose contents appear in abstract values as file sentinels.
    pub unread_files: Vec<AbsPath>,
}

impl FileOverlay {
    pub fn get_content(&self, path: &AbsPath) -> Option<&str> {
        self.contents.get(path).map(String::as_str)
    }

    fn resolve_symlinks(&self, path: &AbsPath) -> Option<AbsPath> {
        if self.symlinks.is_empty() {
            return None;
        }
        path.iter_ancestors().find_map(|link| Some(self.symlinks.get(&link)?.join(path.strip_base(&link)?)))
    }
}

fn is_socket(text: &str) -> bool {
    text.starts_with("/dev/tcp/") || text.starts_with("/dev/udp/")
}

pub fn is_url(text: &str) -> bool {
    text.starts_with("http://") || text.starts_with("https://")
}
