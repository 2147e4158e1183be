//! An active override is a token file named `KIND.EXPIRY.KEY` that contains its log record. Among concurrent hooks, the
//! one that removes or renames the file consumes the token.

use forestay_base::context::Context;
use forestay_base::outcome::Write;
use forestay_base::path::AbsPath;
use forestay_base::world::{FileOperation, FileType, QueryError, QueryResult, World};

use super::reserve::get_reserve_path;
use crate::log::LogRecord;

const MINUTE_MS: u64 = 60_000;
const MAX_RECORD_BYTES: u64 = 1 << 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum OverrideKind {
    Off,
    /// Allows one call. The key is a serial number.
    Skip,
    /// A blocked call that the user may allow. The key is `ID.CALL`.
    Denied,
    /// A `Denied` token, renamed by `forestay allow`.
    Allowed,
    /// A `Skip` or `Allowed` token, renamed by the hook that consumed it. It applies to the host's other events for the
    /// same call. The key is `TOOL_USE.CALL`.
    Consumed,
}

impl OverrideKind {
    const ALL: [Self; 5] = [Self::Off, Self::Skip, Self::Denied, Self::Allowed, Self::Consumed];

    fn as_str(self) -> &'static str {
        match self {
            Self::Off => "off",
            Self::Skip => "skip",
            Self::Denied => "refused",
            Self::Allowed => "allowed",
            Self::Consumed => "spent",
        }
    }

    /// Returns the maximum lifetime of a token of this kind.
    pub fn get_ttl_ms(self) -> u64 {
        match self {
            Self::Off | Self::Denied => 24 * 60 * MINUTE_MS,
            Self::Skip | Self::Allowed | Self::Consumed => 60 * MINUTE_MS,
        }
    }
}

#[derive(Debug, Clone)]
pub struct OverrideToken {
    pub kind: OverrideKind,
    pub expires_ms: u64,
    pub key: String,
}

impl OverrideToken {
    /// Creates a token that expires after the full TTL of `kind`.
    pub fn new(kind: OverrideKind, key: impl Into<String>, context: &Context) -> Self {
        Self { kind, expires_ms: context.now_ms + kind.get_ttl_ms(), key: key.into() }
    }

    fn from_file_name(name: &str) -> Option<Self> {
        let mut parts = name.splitn(3, '.');
        let kind =
            parts.next().and_then(|name| OverrideKind::ALL.into_iter().find(|kind| kind.as_str() == name))?;
        Some(Self { kind, expires_ms: parts.next()?.parse().ok()?, key: parts.next()?.to_owned() })
    }

    /// Splits `key` into the id (or tool use hash) and the call hash.
    pub fn split_key(&self) -> (&str, &str) {
        self.key.split_once('.').unwrap_or_default()
    }

    pub fn load_record(&self, context: &Context, world: &dyn World) -> QueryResult<LogRecord> {
        read_record(&self.get_path(context), world)
    }

    pub fn get_path(&self, context: &Context) -> AbsPath {
        get_token_directory(context).join(&format!("{}.{}.{}", self.kind.as_str(), self.expires_ms, self.key))
    }
}

/// The record is the file's content or, for a token created on a full disk, the symlink's target.
pub fn read_record(path: &AbsPath, world: &dyn World) -> QueryResult<LogRecord> {
    let bytes = match world.read_file(path, MAX_RECORD_BYTES) {
        Err(error) => world.read_link(path).map_err(|_| error)?.into_bytes(),
        Ok(bytes) => bytes,
    };
    serde_json::from_slice(&bytes).map_err(|_| QueryError::Failed("the token file is corrupt".into()))
}

/// The directory name includes the format version.
pub fn get_token_directory(context: &Context) -> AbsPath {
    context.get_state_directory().join("controls/v1")
}

pub struct OverrideTokens {
    now_ms: u64,
    pub all: Vec<OverrideToken>,
}

impl OverrideTokens {
    /// If the directory cannot be read, no override is active.
    pub fn load_all(context: &Context, world: &dyn World) -> Self {
        let entries = world.list_directory(&get_token_directory(context)).unwrap_or_default();
        let files = entries.iter().filter(|entry| matches!(entry.kind, FileType::File | FileType::Symlink));
        // A file name alone is easy to forge: the guard cannot model every program that creates an empty file.
        let has_valid_record = |token: &OverrideToken| match token.load_record(context, world) {
            // Another hook has just consumed the token. The attempt to consume it here will detect that.
            Err(QueryError::NotFound) => true,
            record => record.is_ok(),
        };
        let tokens = files.filter_map(|entry| OverrideToken::from_file_name(&entry.name));
        Self {
            now_ms: context.now_ms,
            all: tokens
                .filter(|token| token.kind == OverrideKind::Denied || has_valid_record(token))
                .collect(),
        }
    }

    /// Iterates over the unexpired tokens of `kind`. A token whose expiry exceeds the TTL was created with an incorrect
    /// clock and is ignored. `MINUTE_MS` is a margin for tokens created after this process read the time.
    pub fn iter_active(&self, kind: OverrideKind) -> impl Iterator<Item = &OverrideToken> {
        let valid_expiry_range = self.now_ms + 1..=self.now_ms + kind.get_ttl_ms() + MINUTE_MS;
        self.all
            .iter()
            .filter(move |token| token.kind == kind && valid_expiry_range.contains(&token.expires_ms))
    }

    pub fn remove_expired(&self, context: &Context) -> impl Iterator<Item = Write> {
        let expired = self.all.iter().filter(|token| token.expires_ms <= self.now_ms);
        expired.map(|token| match token.kind {
            // It may have been the reserve, which a full disk could not replace.
            OverrideKind::Off => {
                FileOperation::Rename { from: token.get_path(context), to: get_reserve_path(context) }
                    .into_optional_write()
            }
            _ => FileOperation::Remove { path: token.get_path(context) }.into_optional_write(),
        })
    }
}
