//! Finds record files, and verifies them together with their sibling files.

use forestay_base::context::Context;
use forestay_base::keys::{PublicKey, SecretKey};
use forestay_base::path::AbsPath;
use forestay_base::world::{QueryError, World};

use super::attest::{self, ATTESTATION_FILES, CONTEXT_FILE, COSE_FILE, KEY_FILE, MANIFEST_FILE, TRACE_FILE};
use super::file_names::{CYCLONEDX_SBOM, MINIMAL_SBOM, SIGNED_SBOM, SUMMARY_FILE, build_file_subject};
use super::report::{RecordFormat, RecordRefusal, RecordRefusalCode, RecordReport, RecordTrust};
use super::verify::{MAX_RECORD_BYTES, build_success_report, make_too_large_error, verify_record};
use super::{json, manifest, statement};
use crate::signing::identity::{self, MAX_KEY_FILE_BYTES};

pub struct RecordVerifier<'c> {
    /// If `None`, the user's own key is trusted.
    pub keys: Option<&'c [PublicKey]>,
    pub max_age_seconds: Option<u32>,
    pub now_ms: u64,
    pub context: &'c Context,
    pub world: &'c dyn World,
}

pub(super) fn read_record_file(path: &AbsPath, world: &dyn World) -> Result<Vec<u8>, RecordRefusal> {
    world.read_file(path, MAX_RECORD_BYTES as u64).map_err(|error| match error {
        QueryError::TooLarge => make_too_large_error(),
        error => RecordRefusal::new(
            RecordRefusalCode::Unreadable,
            format!("cannot read {}: {error}", path.get_file_name()),
        ),
    })
}

impl RecordVerifier<'_> {
    /// Returns the names of the records that `attest` or `sbom` wrote to `directory`. Every file of an attestation is
    /// required.
    pub fn find_records(&self, directory: &AbsPath) -> Vec<&'static str> {
        let exists = |name: &&str| self.world.stat(&directory.join(name)).is_ok();
        // Other programs have their own `manifest.json` and `trace.json`.
        let has_attestation = [COSE_FILE, KEY_FILE, CONTEXT_FILE].iter().any(exists);
        let attestation = ATTESTATION_FILES.into_iter().filter(|_| has_attestation);
        // If `sbom` ran without `--sign` and nothing else is signed, the unsigned SBOM is the error to report.
        let checks_sboms = exists(&SIGNED_SBOM) || (!has_attestation && exists(&MINIMAL_SBOM));
        let sboms = [SIGNED_SBOM, CYCLONEDX_SBOM, MINIMAL_SBOM]
            .into_iter()
            .filter(|name| checks_sboms && exists(name));
        // Other programs may also have a `summary.md`.
        let is_summary_signed = || {
            let statement = read_record_file(&directory.join(SIGNED_SBOM), self.world)
                .and_then(|bytes| statement::parse_envelope(&bytes)?.1);
            statement
                .is_ok_and(|statement| statement.subject.iter().any(|subject| subject.name == SUMMARY_FILE))
        };
        attestation
            .chain(sboms)
            .chain([SUMMARY_FILE].into_iter().filter(|name| exists(name) && is_summary_signed()))
            .collect()
    }

    pub fn verify_file(&self, path: &AbsPath) -> RecordReport {
        let get_sibling = |name: &str| path.join("..").join(name);
        let result = read_record_file(path, self.world).and_then(|bytes| match path.get_file_name() {
            KEY_FILE => self.verify_key_file(&bytes),
            CONTEXT_FILE => {
                self.verify_context_file(&bytes, &get_sibling(MANIFEST_FILE), &get_sibling(KEY_FILE))
            }
            name @ (COSE_FILE | TRACE_FILE) => self.verify_attestation_member(
                name,
                &bytes,
                &get_sibling(MANIFEST_FILE),
                &get_sibling(KEY_FILE),
            ),
            name @ (CYCLONEDX_SBOM | MINIMAL_SBOM | SUMMARY_FILE)
                if self.world.stat(&get_sibling(SIGNED_SBOM)).is_ok() =>
            {
                self.verify_unsigned_sbom(name, &bytes, &get_sibling(SIGNED_SBOM), &get_sibling(KEY_FILE))
            }
            _ => Ok(self.verify_bytes(&bytes, &get_sibling(KEY_FILE))),
        });
        result.unwrap_or_else(|refusal| RecordReport::from_refusal(refusal, None))
    }

    fn build_trust(&self) -> RecordTrust {
        // Only the key file is used: a repository can set the key's environment variable.
        let load_user_key = || {
            SecretKey::from_file(
                &self.world.read_file(&identity::get_identity_path(self.context), MAX_KEY_FILE_BYTES).ok()?,
            )
            .ok()
        };
        let keys = self
            .keys
            .map_or_else(|| Vec::from_iter(load_user_key().map(|key| key.to_public_key())), <[_]>::to_vec);
        RecordTrust { keys, offered_key: None, max_age_seconds: self.max_age_seconds, at_seconds: None }
    }

    fn verify_bytes(&self, bytes: &[u8], key_file: &AbsPath) -> RecordReport {
        let offered = self.world.read_file(key_file, MAX_KEY_FILE_BYTES).ok();
        let trust = RecordTrust {
            offered_key: offered.and_then(|bytes| PublicKey::from_file(&bytes).ok()),
            ..self.build_trust()
        };
        let report = verify_record(bytes, &trust, self.now_ms);
        // The user's own key is only a default, so a record from another signer is not an error.
        match report.refusal.as_ref().map(|refusal| refusal.code) {
            Some(RecordRefusalCode::UntrustedSigner) if self.keys.is_none() => {
                verify_record(bytes, &RecordTrust { keys: Vec::new(), ..trust }, self.now_ms)
            }
            _ => report,
        }
    }

    fn verify_key_file(&self, bytes: &[u8]) -> Result<RecordReport, RecordRefusal> {
        let (file, trust) = (json::parse_strict(bytes)?, self.build_trust());
        let key =
            PublicKey::from_file(bytes).map_err(|error| RecordRefusal::new_malformed(error.to_string()))?;
        if file["key_id"] != key.compute_id() || file["algorithm"] != "Ed25519" {
            return Err(RecordRefusal::new_malformed("`key_id` or `algorithm` does not match the key"));
        } else if self.keys.is_some_and(|keys| !keys.contains(&key)) {
            return Err(RecordRefusal::new(
                RecordRefusalCode::UntrustedSigner,
                format!("the file contains the key {key}, which is not trusted"),
            ));
        }
        let reason = if trust.keys.contains(&key) {
            "the file contains the trusted key"
        } else {
            "not trusted: the file contains the key"
        };
        Ok(RecordReport {
            reason: format!("{reason} {key}"),
            ..build_success_report(RecordFormat::VerificationKey, key, &trust)
        })
    }

    /// Each record of an attestation is signed separately, so this also checks that it matches `manifest`.
    fn verify_attestation_member(
        &self,
        name: &str,
        bytes: &[u8],
        manifest: &AbsPath,
        key_file: &AbsPath,
    ) -> Result<RecordReport, RecordRefusal> {
        let report = self.verify_bytes(bytes, key_file);
        let is_in_set = report.refusal.is_none() && self.world.stat(key_file).is_ok();
        let manifest = read_record_file(manifest, self.world).ok().filter(|_| is_in_set);
        match manifest.filter(|manifest| self.verify_bytes(manifest, key_file).refusal.is_none()) {
            Some(manifest) if !attest::matches_manifest(name, bytes, json::parse_strict(&manifest)?) => {
                Err(RecordRefusal::new_malformed(format!(
                    "the record was not created with the {MANIFEST_FILE} in the same directory"
                )))
            }
            _ => Ok(report),
        }
    }

    /// The context file is unsigned, so it is verified against the manifest whose values it repeats.
    fn verify_context_file(
        &self,
        bytes: &[u8],
        manifest: &AbsPath,
        key_file: &AbsPath,
    ) -> Result<RecordReport, RecordRefusal> {
        let matches_signed = |manifest: &[u8]| {
            Ok(json::parse_strict(bytes)?
                == manifest::build_verification_context(&json::parse_strict(manifest)?))
        };
        let report = self.verify_against_signed(manifest, key_file, matches_signed)?;
        Ok(RecordReport { claim_type: Some(RecordFormat::VerificationContext), ..report })
    }

    /// Users read these files instead of the envelope, so the envelope must contain the same SBOM or the file's digest.
    fn verify_unsigned_sbom(
        &self,
        name: &str,
        bytes: &[u8],
        signed: &AbsPath,
        key_file: &AbsPath,
    ) -> Result<RecordReport, RecordRefusal> {
        self.verify_against_signed(signed, key_file, |signed| {
            let (statement, file) = (statement::parse_envelope(signed)?.1?, build_file_subject(name, bytes));
            Ok(statement
                .subject
                .iter()
                .any(|subject| subject.name == file.name && subject.digest == file.digest)
                || json::parse_strict(bytes).is_ok_and(|sbom| sbom == statement.predicate))
        })
    }

    /// Returns the report for an unsigned file: that of the `signed` record, if `matches_signed` accepts it.
    fn verify_against_signed(
        &self,
        signed: &AbsPath,
        key_file: &AbsPath,
        matches_signed: impl Fn(&[u8]) -> Result<bool, RecordRefusal>,
    ) -> Result<RecordReport, RecordRefusal> {
        let (name, bytes) = (signed.get_file_name(), read_record_file(signed, self.world)?);
        let report = self.verify_bytes(&bytes, key_file);
        if let Some(refusal) = report.refusal {
            return Err(RecordRefusal::new(refusal.code, format!("{name} is refused: {}", refusal.cause)));
        } else if !matches_signed(&bytes)? {
            return Err(RecordRefusal::new_malformed(format!("the file does not match {name}")));
        }
        Ok(RecordReport {
            reason: format!("the file matches {name}, {}", report.reason),
            facts: Vec::new(),
            ..report
        })
    }
}
