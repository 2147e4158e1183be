//! SHA-256.

use sha2::{Digest, Sha256};

/// SHA-256 in lowercase hex.
pub fn compute_sha256_hex(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(bytes))
}
