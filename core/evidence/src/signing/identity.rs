//! Loads the signing key from a given file, a CI secret, or the user's identity file.

use forestay_base::context::Context;
use forestay_base::keys::SecretKey;
use forestay_base::outcome::{Outcome, Write};
use forestay_base::path::AbsPath;
use forestay_base::world::{FileOperation, QueryError, World};

use crate::error::EvidenceError;

/// The environment variable that contains the key itself, for CI.
pub(crate) const KEY_ENV_VAR: &str = "FORESTAY_SIGNING_KEY";
/// Far larger than any key file.
pub const MAX_KEY_FILE_BYTES: u64 = 16 << 10;

pub struct Identity {
    pub key: SecretKey,
    /// Set if the key is new. Apply it before writing anything that the key signed.
    pub pending_write: Option<Write>,
}

pub(crate) fn get_identity_path(context: &Context) -> AbsPath {
    context.get_state_directory().join("keys/identity.json")
}

/// Returns the key in `file`, else the key in [`KEY_ENV_VAR`], else the user's key, which is generated on first use.
pub fn load_identity(
    file: Option<&AbsPath>,
    context: &Context,
    world: &dyn World,
) -> Result<Identity, EvidenceError> {
    let parse = |read_result: Result<Vec<u8>, QueryError>| {
        SecretKey::from_file(&read_result.map_err(|error| error.to_string())?)
            .map_err(|error| error.to_string())
    };
    let key = match (file, context.env.get(KEY_ENV_VAR)) {
        (Some(file), _) => parse(world.read_file(file, MAX_KEY_FILE_BYTES))
            .map_err(|cause| EvidenceError::UnusableKeyFile { path: file.clone(), cause })?,
        (None, Some(secret)) if secret.is_empty() => return Err(EvidenceError::EmptyKeyVariable),
        (None, Some(secret)) => {
            SecretKey::from_file(secret.as_bytes()).map_err(EvidenceError::InvalidKeyVariable)?
        }
        (None, None) => match world.read_file(&get_identity_path(context), MAX_KEY_FILE_BYTES) {
            Err(QueryError::NotFound) => return Ok(generate_identity(context)),
            read_result => parse(read_result).map_err(|cause| EvidenceError::UnusableIdentity {
                path: get_identity_path(context),
                cause,
            })?,
        },
    };
    Ok(Identity { key, pending_write: None })
}

fn generate_identity(context: &Context) -> Identity {
    // Other ids that are displayed derive from the same entropy, so the seed is a digest of it.
    let seed =
        <sha2::Sha256 as sha2::Digest>::digest([b"forestay identity\0", &context.entropy[..]].concat());
    let key = SecretKey::from_seed(&seed.into());
    let path = get_identity_path(context);
    let on_failure = Outcome::from_error(EvidenceError::KeySaveFailed { path: path.clone() }, 2);
    let save = FileOperation::Create { path, bytes: key.to_file() }.into_required_write(on_failure);
    Identity { key, pending_write: Some(save) }
}

#[cfg(test)]
mod tests {
    use forestay_base::diagnostic::Diagnostic;
    use forestay_base::world::MemoryWorld;

    use super::*;

    fn create_context(entropy: u8) -> Context {
        let home = AbsPath::parse("/home/u").unwrap();
        Context { entropy: [entropy; 32], ..Context::new_minimal(home.clone(), home) }
    }

    #[test]
    fn identity_is_generated_once_and_reused() {
        let mut world = MemoryWorld::default();
        let first = load_identity(None, &create_context(1), &world).unwrap();
        world.apply_operation(&first.pending_write.unwrap().operation).unwrap();
        let second = load_identity(None, &create_context(2), &world).unwrap();
        assert_eq!(second.key.to_public_key(), first.key.to_public_key());
        assert!(second.pending_write.is_none());
    }

    #[test]
    fn corrupt_identity_is_reported_without_its_content() {
        let mut world = MemoryWorld::default();
        world
            .add_file(
                get_identity_path(&create_context(1)).as_str(),
                r#"{"version":1,"ed25519_seed":"c0ffee"#,
            )
            .unwrap();
        let error = load_identity(None, &create_context(1), &world).err().unwrap();
        let message = Diagnostic::from(error).to_string();
        assert!(message.contains("/home/u/.forestay/keys/identity.json") && !message.contains("c0ffee"));
    }

    #[test]
    fn env_key_is_used_and_empty_value_is_an_error() {
        let (mut context, world) = (create_context(1), MemoryWorld::default());
        context.env.insert(KEY_ENV_VAR.into(), "07".repeat(32));
        assert_eq!(
            load_identity(None, &context, &world).unwrap().key.to_public_key(),
            SecretKey::from_seed(&[7; 32]).to_public_key()
        );
        context.env.insert(KEY_ENV_VAR.into(), String::new());
        assert!(matches!(load_identity(None, &context, &world), Err(EvidenceError::EmptyKeyVariable)));
    }
}
