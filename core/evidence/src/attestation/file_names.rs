//! The names of the files that `attest` and `sbom` write.

use forestay_base::digest::compute_sha256_hex;

use crate::signing::dsse;

pub const SIGNED_SBOM: &str = "sbom.dsse.json";
pub const CYCLONEDX_SBOM: &str = "sbom.cdx.json";
pub const MINIMAL_SBOM: &str = "sbom.minimal.json";
pub const SUMMARY_FILE: &str = "summary.md";

/// Returns the subject through which the signed SBOM authenticates a sibling file.
pub fn build_file_subject(name: &str, bytes: &[u8]) -> dsse::Subject {
    dsse::Subject { name: name.to_owned(), digest: [("sha256".to_owned(), compute_sha256_hex(bytes))].into() }
}
