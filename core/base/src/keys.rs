//! Ed25519 keys and their encodings.

use std::fmt;
use std::str::FromStr;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use ed25519_dalek::{Signature, Signer, SigningKey, VerifyingKey};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::digest::compute_sha256_hex;
use crate::text::strip_bom;

/// Messages never quote the input, which may be a secret key passed by mistake.
#[derive(Debug, thiserror::Error)]
pub enum KeyError {
    #[error("the value is not an Ed25519 public key (64 hex digits, or a verification_key.json)")]
    InvalidPublicKey,
    #[error("the value is not a signing key (64 hex digits, or a Forestay identity file)")]
    InvalidSecretKey,
    #[error("the key file has format version {0}, which this Forestay does not read")]
    UnsupportedVersion(u32),
}

/// Written as 64 hex digits. The point is decoded only to verify, so that reading a policy stays cheap.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
#[schemars(inline, with = "String")]
pub struct PublicKey([u8; 32]);

impl PublicKey {
    pub fn from_bytes(bytes: [u8; 32]) -> Self {
        Self(bytes)
    }

    pub fn as_bytes(&self) -> &[u8; 32] {
        &self.0
    }

    /// A key file: hex digits, or JSON with `public_key_b64url`.
    pub fn from_file(bytes: &[u8]) -> Result<Self, KeyError> {
        #[derive(Deserialize)]
        struct KeyFile {
            public_key_b64url: String,
        }
        let bytes = strip_bom(bytes);
        let raw = match serde_json::from_slice::<KeyFile>(bytes) {
            Ok(file) => {
                URL_SAFE_NO_PAD.decode(file.public_key_b64url).ok().and_then(|raw| raw.try_into().ok())
            }
            Err(_) => decode_hex_key(bytes),
        };
        raw.map(Self).ok_or(KeyError::InvalidPublicKey)
    }

    /// The SHA-256 of the raw key, in hex.
    pub fn compute_id(&self) -> String {
        compute_sha256_hex(self.0)
    }

    /// Rejects small-order keys, under which one signature is valid for many messages.
    pub fn verify_strict(&self, message: &[u8], signature: &[u8]) -> bool {
        self.decode_key_and_signature(signature)
            .is_some_and(|(key, signature)| key.verify_strict(message, &signature).is_ok())
    }

    /// Accepts small-order keys, as OpenSSL does, to reproduce another verifier's decision.
    pub fn verify_like_openssl(&self, message: &[u8], signature: &[u8]) -> bool {
        use ed25519_dalek::Verifier;
        self.decode_key_and_signature(signature)
            .is_some_and(|(key, signature)| key.verify(message, &signature).is_ok())
    }

    fn decode_key_and_signature(&self, signature: &[u8]) -> Option<(VerifyingKey, Signature)> {
        VerifyingKey::from_bytes(&self.0).ok().zip(Signature::from_slice(signature).ok())
    }
}

fn decode_hex_key(digits: &[u8]) -> Option<[u8; 32]> {
    hex::FromHex::from_hex(digits.trim_ascii()).ok()
}

impl FromStr for PublicKey {
    type Err = KeyError;

    fn from_str(digits: &str) -> Result<Self, KeyError> {
        decode_hex_key(digits.as_bytes()).map(Self).ok_or(KeyError::InvalidPublicKey)
    }
}

impl TryFrom<String> for PublicKey {
    type Error = KeyError;

    fn try_from(digits: String) -> Result<Self, KeyError> {
        Self::from_file(digits.as_bytes())
    }
}

impl From<PublicKey> for String {
    fn from(key: PublicKey) -> Self {
        key.to_string()
    }
}

impl fmt::Display for PublicKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&hex::encode(self.0))
    }
}

/// Has no `Debug`, `Display` or `Serialize`, so that it cannot be printed by accident.
pub struct SecretKey(SigningKey);

const FILE_VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct IdentityFile {
    version: u32,
    ed25519_seed: String,
}

impl SecretKey {
    pub fn from_seed(seed: &[u8; 32]) -> Self {
        Self(SigningKey::from_bytes(seed))
    }

    /// Parses an identity file, or a bare seed of 64 hex digits as stored in a CI secret.
    pub fn from_file(bytes: &[u8]) -> Result<Self, KeyError> {
        let bytes = strip_bom(bytes);
        let seed = match serde_json::from_slice::<IdentityFile>(bytes) {
            Ok(file) if file.version != FILE_VERSION => {
                return Err(KeyError::UnsupportedVersion(file.version));
            }
            Ok(file) => decode_hex_key(file.ed25519_seed.as_bytes()),
            Err(_) => decode_hex_key(bytes),
        };
        seed.as_ref().map(Self::from_seed).ok_or(KeyError::InvalidSecretKey)
    }

    pub fn to_file(&self) -> Vec<u8> {
        let file = IdentityFile { version: FILE_VERSION, ed25519_seed: hex::encode(self.0.as_bytes()) };
        format!("{}\n", serde_json::json!(file)).into_bytes()
    }

    pub fn to_public_key(&self) -> PublicKey {
        PublicKey(self.0.verifying_key().to_bytes())
    }

    pub fn sign_message(&self, message: &[u8]) -> [u8; 64] {
        self.0.sign(message).to_bytes()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn key_file_encodings_parse_to_the_same_key() {
        let key = SecretKey::from_seed(&[0xab; 32]);
        let public_key = key.to_public_key();
        let json = format!(r#"{{"public_key_b64url": "{}"}}"#, URL_SAFE_NO_PAD.encode(public_key.as_bytes()));
        for file in
            [public_key.to_string(), format!("\u{feff}{}\r\n", public_key.to_string().to_uppercase()), json]
        {
            assert_eq!(PublicKey::from_file(file.as_bytes()).unwrap(), public_key);
        }
        for file in [key.to_file(), format!("{}\r\n", "AB".repeat(32)).into_bytes()] {
            assert_eq!(SecretKey::from_file(&file).unwrap().to_public_key(), public_key);
        }
        assert!(PublicKey::from_file(&key.to_file()).is_err());
        assert!(matches!(
            SecretKey::from_file(br#"{"version":2,"ed25519_seed":""}"#),
            Err(KeyError::UnsupportedVersion(2))
        ));
    }

    #[test]
    fn small_order_key_passes_only_openssl_verification() {
        let mut signature = [0; 64];
        signature[0] = 1;
        let neutral = PublicKey(signature[..32].try_into().unwrap());
        assert!(neutral.verify_like_openssl(b"anything", &signature));
        assert!(!neutral.verify_strict(b"anything", &signature));
    }
}
