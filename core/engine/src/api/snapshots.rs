//! Drift detection over bytes that the caller supplies.

use std::collections::BTreeSet;

use forestay_base::path::AbsPath;
use forestay_base::platform::Platform;
use forestay_base::world::MemoryWorld;
use forestay_drift as drift;
use forestay_drift::{Change, HmacKey, SNAPSHOT_VERSION, Snapshot};
use forestay_hosts::Host;
use schemars::JsonSchema;
use serde::Deserialize;
use sha2::{Digest, Sha256};

use super::{ApiError, Attachments, platform};

/// `PATH_MAX` on Linux.
const MAX_PATH_BYTES: usize = 4096;

#[derive(Deserialize, JsonSchema)]
pub struct Fingerprint {
    /// One path per attachment.
    paths: Vec<String>,
    options: Option<FingerprintOptions>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "an object of options")]
struct FingerprintOptions {
    /// The host whose files are scanned. Defaults to Claude Code.
    host: Option<Host>,
    /// The session's start directory, and the base of relative paths. Defaults to `project` in the home directory.
    cwd: Option<String>,
    /// The directory that `~` expands to. Defaults to `/home/user`.
    home: Option<AbsPath>,
    /// The HMAC key for values that may be secret. Without it, keep the snapshot private.
    key: Option<String>,
}

impl Fingerprint {
    pub(super) fn execute_request(
        self,
        attachments: Attachments,
        _: &impl Platform,
    ) -> Result<Snapshot, ApiError> {
        if self.paths.len() != attachments.len() {
            return Err(ApiError::from_invalid_argument("expected the bytes of each file"));
        }
        let FingerprintOptions { host, cwd, home, key } = self.options.unwrap_or_default();
        let context = platform::make_synthetic_directories(home)?.into_context(cwd.as_deref());
        let paths =
            self.paths.iter().map(|path| match path.strip_prefix("~/").or(path.strip_prefix("~\\")) {
                Some(relative_path) => context.home.join(relative_path),
                None => context.cwd.join(path),
            });
        let paths: Vec<_> = paths.collect();
        validate_paths(&paths, &context.cwd)?;
        let mut world = MemoryWorld::default();
        world.add_directory(context.cwd.as_str()).map_err(|_| ApiError::Internal)?;
        for (path, bytes) in paths.iter().zip(attachments) {
            world.add_file(path.as_str(), *bytes).map_err(|_| ApiError::Internal)?;
        }
        let key = key.map(|key| HmacKey::from(Sha256::digest(key)));
        Ok(drift::fingerprint(host.unwrap_or(Host::DEFAULT), key.as_ref(), &context, &world))
    }
}

/// Rejects a set of paths that no file system could contain, because one of the files would not be scanned.
fn validate_paths(files: &[AbsPath], cwd: &AbsPath) -> Result<(), ApiError> {
    if files.iter().chain([cwd]).any(|path| path.as_str().len() > MAX_PATH_BYTES) {
        return Err(ApiError::from_invalid_argument(format!("a path is longer than {MAX_PATH_BYTES} bytes")));
    }
    let directories = files.iter().flat_map(|path| path.iter_ancestors().skip(1)).chain(cwd.iter_ancestors());
    let mut used_paths: BTreeSet<_> = directories.collect();
    match files.iter().find(|&path| !used_paths.insert(path.clone())) {
        Some(path) => Err(ApiError::from_invalid_argument(format!(
            "{path} is given twice, or as both a file and a directory"
        ))),
        None => Ok(()),
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct Diff {
    old: Snapshot,
    new: Snapshot,
}

impl Diff {
    pub(super) fn execute_request(self, _: Attachments, _: &impl Platform) -> Result<Vec<Change>, ApiError> {
        let Self { old, new } = self;
        if let Some(version) =
            [old.version, new.version].into_iter().find(|version| *version != SNAPSHOT_VERSION)
        {
            return Err(ApiError::from_invalid_argument(format!(
                "a snapshot has version {version}, not {SNAPSHOT_VERSION}"
            )));
        }
        if old.host != new.host {
            let (old, new) = (old.host.get_display_name(), new.host.get_display_name());
            return Err(ApiError::from_invalid_argument(format!(
                "one snapshot is of {old}, and the other of {new}"
            )));
        }
        Ok(drift::diff(&old, &new))
    }
}
