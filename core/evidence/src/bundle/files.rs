//! Bundles on disk: finding, verifying and signing them.

use forestay_analyzer::mask::mask_secrets;
use forestay_base::context::Context;
use forestay_base::keys::SecretKey;
use forestay_base::path::AbsPath;
use forestay_base::world::{FileOperation, FileType, Query, QueryError, World};
use forestay_policy::bundle::BundleSettings;

use super::external_verifier::ExternalVerifier;
use super::refusal::{BundleError, Refusal, RefusalCode, Result};
use super::report::BundleReport;
use super::signature::{self, MAX_SIGNATURE_BYTES, SIGNATURE_SUFFIX};
use super::trust::Trust;
use super::{MAX_BUNDLE_BYTES, archive, create_initial_report, verify_with_fallback};

/// Directories of third-party files, which a bundle search skips.
const SKIPPED_DIRECTORIES: [&str; 6] =
    [".git", "node_modules", "site-packages", "__pycache__", ".venv", "venv"];

pub struct BundleVerifier<'c> {
    pub settings: &'c BundleSettings,
    pub context: &'c Context,
    pub world: &'c dyn World,
    /// A repository can set a hook's environment and cwd, so in a hook they must not affect the external verifier.
    pub in_hook: bool,
}

pub fn get_signature_path(bundle: &AbsPath) -> AbsPath {
    bundle.join(&format!("../{}{SIGNATURE_SUFFIX}", bundle.get_file_name()))
}

impl BundleVerifier<'_> {
    /// Verifies the bundle at `path`, with its detached signature.
    pub fn verify_file(&self, path: &AbsPath) -> BundleReport {
        let mut trust = Trust::from_settings(self.settings);
        let read_result = self.read_bundle(path).and_then(|bytes| {
            trust.signature = self.read_signature(path)?;
            Ok(bytes)
        });
        match read_result {
            Ok(bytes) => self.verify_bytes(path, &bytes, &trust),
            Err(error) => self.build_refusal_report(error.into()),
        }
    }

    /// Returns the report for a bundle that could not be examined.
    pub fn build_refusal_report(&self, refusal: Refusal) -> BundleReport {
        BundleReport { refusal: Some(refusal), ..create_initial_report(&Trust::from_settings(self.settings)) }
    }

    /// Signs a bundle that replays, whatever its decision. Returns the operation that writes the signature.
    pub fn sign_file(&self, path: &AbsPath, key: &SecretKey) -> Result<FileOperation, Refusal> {
        let bytes = self.read_bundle(path)?;
        if let Some(refusal) = self.verify_bytes(path, &bytes, &Trust::default()).refusal {
            return Err(refusal);
        }
        let bytes = signature::sign_bundle(&bytes, path.get_file_name(), key).into_bytes();
        Ok(FileOperation::Replace { path: get_signature_path(path), bytes })
    }

    /// Returns the bundles under `directory`, breadth first, and whether the search completed within `max_entries`.
    /// Symlinks to directories are not followed.
    pub fn find_bundles(&self, directory: &AbsPath, max_entries: usize) -> (Vec<AbsPath>, bool) {
        let (mut found, mut queue) = (Vec::new(), std::collections::VecDeque::from([directory.clone()]));
        let (mut entry_count, mut is_complete) = (0, true);
        while !queue.is_empty() && entry_count < max_entries {
            let batch: Vec<_> = queue.drain(..queue.len().min(32)).collect();
            let queries: Vec<_> = batch.iter().map(|path| Query::List { path: path.clone() }).collect();
            for (directory, response) in batch.iter().zip(self.world.execute_queries(&queries)) {
                let mut entries = response
                    .into_entries()
                    .inspect_err(|error| is_complete &= *error == QueryError::NotFound)
                    .unwrap_or_default();
                entry_count += 1 + entries.len();
                entries.retain(|entry| match entry.kind {
                    FileType::Directory => !SKIPPED_DIRECTORIES.contains(&entry.name.as_str()),
                    _ => self.settings.is_bundle_name(&entry.name),
                });
                entries.sort_unstable_by(|a, b| a.name.cmp(&b.name));
                for entry in entries {
                    let path = directory.join(&entry.name);
                    if entry.kind == FileType::Directory { queue.push_back(path) } else { found.push(path) }
                }
            }
        }
        (found, is_complete && queue.is_empty())
    }

    fn read_bundle(&self, path: &AbsPath) -> Result<Vec<u8>> {
        self.world.read_file(path, MAX_BUNDLE_BYTES as u64).map_err(|error| match error {
            QueryError::TooLarge => archive::make_too_large_error(),
            QueryError::NotFound => BundleError::new(RefusalCode::Unreadable, "no such file"),
            error => BundleError::new(RefusalCode::Unreadable, format!("cannot read the bundle: {error}")),
        })
    }

    fn read_signature(&self, bundle: &AbsPath) -> Result<Option<String>> {
        match self.world.read_file(&get_signature_path(bundle), MAX_SIGNATURE_BYTES as u64) {
            Ok(bytes) => Ok(Some(String::from_utf8_lossy(&bytes).into_owned())),
            Err(QueryError::NotFound) => Ok(None),
            // The signature's file name would exceed the length limit.
            Err(_) if bundle.get_file_name().len() + SIGNATURE_SUFFIX.len() > 255 => Ok(None),
            Err(error) => Err(BundleError::new(
                RefusalCode::BadSignature,
                format!("cannot read the bundle's signature: {error}"),
            )),
        }
    }

    fn verify_bytes(&self, path: &AbsPath, bytes: &[u8], trust: &Trust) -> BundleReport {
        let Some(command) = &self.settings.verifier else { return verify_with_fallback(bytes, trust, None) };
        let run_verifier = || self.run_external_verifier(command, path);
        verify_with_fallback(
            bytes,
            trust,
            Some(ExternalVerifier { name: &mask_secrets(command), run: &run_verifier }),
        )
    }
}
