//! The final workspace: every entry that is not a directory.

use std::collections::BTreeMap;

use forestay_base::collections::InsertAll;
use forestay_base::digest::compute_sha256_hex;
use sha2::{Digest as _, Sha256};

use crate::bundle::claims::done::paths::{Relative, is_under};
use crate::bundle::fields::{Digest, Vantage, WitnessScope, is_strictly_ascending};
use crate::bundle::json::{JsonMap, JsonParser, record, terms};
use crate::bundle::refusal::{BundleError, Result, ensure};

terms! {
    pub(crate) enum Special { Fifo = "fifo", Socket = "socket", Char = "char", Block = "block" }
}

record! {
    pub(crate) struct Tree ["schema_version" = "probity-tree/v2"] {
        claim_id: &'a str,
        invocation_id: &'a str,
        producer: &'a str,
        vantage: Vantage,
        witness_scope: WitnessScope,
        tree_sha256: Digest<'a>,
        files: JsonMap<'a, Digest<'a>>,
        executable: Vec<&'a str>,
        symlinks: JsonMap<'a, &'a str>,
        special: JsonMap<'a, Special>,
    }
}

#[derive(Clone, Copy)]
pub(crate) enum TreeEntry<'a> {
    File(Digest<'a>),
    Symlink(&'a str),
    Special(Special),
}

impl<'a> Tree<'a> {
    pub fn collect_entries(&self) -> BTreeMap<&'a str, TreeEntry<'a>> {
        let files = self.files.0.iter().map(|&(path, digest)| (path, TreeEntry::File(digest)));
        let links = self.symlinks.0.iter().map(|&(path, target)| (path, TreeEntry::Symlink(target)));
        files
            .chain(links)
            .chain(self.special.0.iter().map(|&(path, kind)| (path, TreeEntry::Special(kind))))
            .insert_all()
    }

    /// Requires a consistent tree whose digest equals `tree_sha256`.
    pub fn validate_tree(&self, parser: &JsonParser) -> Result<()> {
        let entries = self.collect_entries();
        let listed_count = self.files.0.len() + self.symlinks.0.len() + self.special.0.len();
        ensure(entries.len() == listed_count, "a path is listed as two kinds")?;
        let all_files = self.executable.iter().all(|path| self.files.get(path).is_some());
        ensure(
            all_files && is_strictly_ascending(&self.executable),
            "executable must list files, sorted and distinct",
        )?;
        let (mut hasher, mut previous) = (TreeHasher::default(), None);
        for (path, entry) in entries {
            Relative::new(path).map_err(|error| error.with_field(path))?;
            ensure(
                path.is_ascii() || path.chars().all(|c| parser.decode_surrogate(c).is_none()),
                "a path is not Unicode",
            )?;
            // The format compares only adjacent entries, so `a`, `a.b`, `a/c` passes.
            ensure(
                !previous.replace(path).is_some_and(|previous| is_under(path, previous)),
                "an entry lies under a file",
            )?;
            match entry {
                TreeEntry::File(digest) if self.executable.binary_search(&path).is_ok() => {
                    hasher.add_entry("x:", digest.0, path)
                }
                TreeEntry::File(digest) => hasher.add_entry("", digest.0, path),
                TreeEntry::Symlink(target) => {
                    hasher.add_entry("l:", &compute_sha256_hex(encode_symlink_target(target, parser)?), path)
                }
                TreeEntry::Special(kind) => hasher.add_entry("s:", kind.as_str(), path),
            }
        }
        ensure(hasher.has_digest(self.tree_sha256), "tree_sha256 is not the digest of the entries")
    }
}

/// A symlink target need not be UTF-8: the surrogates U+DC80 to U+DCFF encode its other bytes.
fn encode_symlink_target(target: &str, parser: &JsonParser) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    for c in target.chars() {
        match parser.decode_surrogate(c) {
            None => bytes.extend(c.encode_utf8(&mut [0; 4]).bytes()),
            Some(unit @ 0xdc80..=0xdcff) => bytes.push(unit as u8),
            Some(_) => return Err(BundleError::new_malformed("a link's target is not Unicode")),
        }
    }
    Ok(bytes)
}

/// Hashes lines as `sha256sum` prints them. Paths must come in byte order.
#[derive(Default)]
pub(crate) struct TreeHasher(Sha256);

impl TreeHasher {
    pub fn add_entry(&mut self, prefix: &str, content: &str, path: &str) {
        [prefix, content, "  ", path, "\n"].iter().for_each(|part| self.0.update(part));
    }

    pub fn has_digest(self, digest: Digest) -> bool {
        hex::encode(self.0.finalize()) == digest.0
    }
}
