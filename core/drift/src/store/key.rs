//! The HMAC key of the approval logs, generated on first use.

use forestay_base::context::Context;
use forestay_base::path::AbsPath;
use forestay_base::world::{FileOperation, QueryError, World};
use serde::{Deserialize, Serialize};

use super::{VERSION, make_corruption_error, make_read_error, to_json_line};
use crate::digest::HmacKey;
use crate::error::DriftError;

#[derive(Serialize, Deserialize)]
struct KeyFile {
    version: u32,
    key: String,
}

/// The HMAC key for the approval logs and for the hashes of secret values.
#[derive(Clone)]
pub struct ApprovalKey {
    pub bytes: HmacKey,
    /// The operation that stores the key, if it is not on disk yet.
    pub(super) pending_write: Option<FileOperation>,
}

impl ApprovalKey {
    /// With `reset`, a corrupt key is replaced.
    pub(crate) fn load_or_generate(
        reset: bool,
        context: &Context,
        world: &dyn World,
    ) -> Result<Self, DriftError> {
        let path = get_key_path(context);
        let parse = |bytes: Vec<u8>| {
            let file =
                serde_json::from_slice::<KeyFile>(&bytes).ok().filter(|file| file.version == VERSION)?;
            HmacKey::try_from(hex::decode(file.key).ok()?).ok()
        };
        let serialize_new_key =
            || to_json_line(&KeyFile { version: VERSION, key: hex::encode(context.entropy) }).into_bytes();
        let pending_write = match world.read_file(&path, 4096).map(parse) {
            Ok(Some(bytes)) => return Ok(Self { bytes, pending_write: None }),
            Err(QueryError::NotFound) => FileOperation::Create { path, bytes: serialize_new_key() },
            _ if reset => FileOperation::Replace { path, bytes: serialize_new_key() },
            Ok(None) => return Err(make_corruption_error(&path, "is corrupt")),
            Err(error) => return Err(make_read_error(&path, &error)),
        };
        Ok(Self { bytes: context.entropy, pending_write: Some(pending_write) })
    }

    pub fn get_pending_write(&self) -> Option<FileOperation> {
        self.pending_write.clone()
    }
}

pub(super) fn get_key_path(context: &Context) -> AbsPath {
    context.get_state_directory().join("keys/drift.key")
}
