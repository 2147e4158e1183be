//! Reads files in batches and within size limits. Never reads a credential file.

use forestay_base::path::AbsPath;
use forestay_base::world::{FileType, Query, QueryError, QueryResponse, World};
use forestay_hosts::Host;

use super::walk::{NodeState, WalkNode, describe_open_error};

const MAX_FILE_BYTES: u64 = 64 << 20;
const MAX_TOTAL_BYTES: u64 = 1 << 30;
/// A batch contains at most 32 MB. Larger files are read individually.
const BATCH_SIZE: usize = 128;
const BATCHED_FILE_BYTES: u64 = 256 << 10;

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum ReadError {
    Credential,
    /// A size limit was exceeded.
    TooLarge(String),
    Other(String),
}

pub(crate) struct BatchReader<'w> {
    world: &'w dyn World,
    remaining_bytes: u64,
}

impl<'w> BatchReader<'w> {
    pub fn new(world: &'w dyn World) -> Self {
        Self { world, remaining_bytes: MAX_TOTAL_BYTES }
    }

    /// Calls `on_content` with the index and the content of every node.
    pub fn read_nodes(
        &mut self,
        nodes: &[&WalkNode],
        mut on_content: impl FnMut(usize, Result<Vec<u8>, ReadError>),
    ) {
        for (batch_index, batch) in nodes.chunks(BATCH_SIZE).enumerate() {
            let skip_reasons: Vec<_> = batch.iter().map(|node| self.find_skip_reason(node)).collect();
            let readable_nodes =
                batch.iter().zip(&skip_reasons).filter(|(_, skip_reason)| skip_reason.is_none());
            let queries = readable_nodes
                .map(|(node, _)| Query::Read { path: node.real_path().clone(), limit: BATCHED_FILE_BYTES });
            let mut responses = self.world.execute_queries(&queries.collect::<Vec<_>>()).into_iter();
            for (offset, (node, skip_reason)) in batch.iter().zip(skip_reasons).enumerate() {
                let content = match skip_reason {
                    Some(skip_reason) => Err(skip_reason),
                    None => self.complete_read(
                        node,
                        responses.next().map_or(Err(QueryError::NotFound), |response| response.into_bytes()),
                    ),
                };
                on_content(batch_index * BATCH_SIZE + offset, content);
            }
        }
    }

    fn find_skip_reason(&self, node: &WalkNode) -> Option<ReadError> {
        Some(match &node.state {
            NodeState::Dangling(_) => ReadError::Other("its link leads nowhere".to_owned()),
            NodeState::Inaccessible(error) | NodeState::Failed(error) => ReadError::Other(error.clone()),
            NodeState::Exists(_)
                if is_credential_file(&node.path) || is_credential_file(node.real_path()) =>
            {
                ReadError::Credential
            }
            NodeState::Exists(FileType::File) if self.remaining_bytes == 0 => make_total_size_error(),
            NodeState::Exists(FileType::File) => return None,
            NodeState::Exists(_) => ReadError::Other(QueryError::NotAFile.to_string()),
        })
    }

    fn complete_read(
        &mut self,
        node: &WalkNode,
        batch_result: Result<Vec<u8>, QueryError>,
    ) -> Result<Vec<u8>, ReadError> {
        let content = match batch_result {
            Err(QueryError::TooLarge) if self.remaining_bytes == 0 => return Err(make_total_size_error()),
            Err(QueryError::TooLarge) => self.world.read_file(node.real_path(), MAX_FILE_BYTES),
            other => other,
        };
        let bytes = content.map_err(|error| match error {
            QueryError::TooLarge => ReadError::TooLarge(format!("it is over {} MB", MAX_FILE_BYTES >> 20)),
            _ => ReadError::Other(describe_open_error(&node.path, &error)),
        })?;
        self.remaining_bytes = self.remaining_bytes.saturating_sub(bytes.len() as u64);
        Ok(bytes)
    }
}

/// A `World` that rejects reads of credential files, including through symlinks.
pub(crate) struct CredentialFilter<'w>(pub &'w dyn World);

impl World for CredentialFilter<'_> {
    fn execute_queries(&self, queries: &[Query]) -> Vec<QueryResponse> {
        let is_secret = |path| {
            is_credential_file(path)
                || self.0.resolve_real_path(path).is_ok_and(|real| is_credential_file(&real))
        };
        let responses = queries.iter().flat_map(|query| match query {
            Query::Read { path, .. } if is_secret(path) => {
                vec![QueryResponse::Unavailable(QueryError::NotFound)]
            }
            _ => self.0.execute_queries(std::slice::from_ref(query)),
        });
        responses.collect()
    }
}

/// Returns the content of `path`, unless it is a credential file or cannot be read.
pub fn read_non_credential_file(path: &AbsPath, world: &dyn World) -> Option<Vec<u8>> {
    (&CredentialFilter(world) as &dyn World).read_file(path, MAX_FILE_BYTES).ok()
}

fn make_total_size_error() -> ReadError {
    ReadError::TooLarge(format!("the setup is over {} GB in all", MAX_TOTAL_BYTES >> 30))
}

/// Returns true for files that contain keys, login tokens or conversation transcripts.
pub(crate) fn is_credential_file(path: &AbsPath) -> bool {
    const CREDENTIAL_FILE_NAMES: &[&str] = &[
        ".credentials.json",
        ".envrc",
        ".git-credentials",
        ".netrc",
        ".npmrc",
        ".pgpass",
        ".pypirc",
        "_netrc",
        "auth.json",
        "credentials",
        "credentials.json",
        "history.jsonl",
        "id_dsa",
        "id_ecdsa",
        "id_ed25519",
        "id_rsa",
        "signing_key.json",
        "state.vscdb",
    ];
    const CREDENTIAL_EXTENSIONS: &[&str] =
        &["env", "jks", "key", "keychain", "keychain-db", "p12", "pem", "pfx", "ppk"];
    /// After `.env.`, these are templates, prose or code.
    const NON_SECRET_ENV_EXTENSIONS: &[&str] =
        &["dist", "example", "js", "md", "py", "sample", "sh", "template"];
    const CREDENTIAL_DIRECTORIES: &[&str] = &[
        "/.aws/",
        "/.config/gcloud/",
        "/.config/gh/",
        "/.docker/config.json",
        "/.forestay/keys/",
        "/.gnupg/",
        "/.kube/",
        "/.ssh/",
        "/Keychains/",
    ];
    let (name, text) = (path.get_file_name().to_ascii_lowercase(), path.as_str());
    let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
    let in_directory = |(index, _)| {
        let host_directories = Host::iter_specs().flat_map(|spec| spec.config.private_directories);
        CREDENTIAL_DIRECTORIES
            .iter()
            .chain(host_directories)
            .any(|directory| text[index..].starts_with(directory))
    };
    CREDENTIAL_FILE_NAMES.contains(&name.as_str())
        || CREDENTIAL_EXTENSIONS.contains(&extension)
        || (name.starts_with(".env.") && !NON_SECRET_ENV_EXTENSIONS.contains(&extension))
        || Host::iter_specs()
            .filter_map(|spec| spec.config.is_private_file)
            .any(|is_private| is_private(&name, text))
        || text
            .match_indices('/')
            .filter(|(index, _)| text[index + 1..].starts_with(['.', 'K']))
            .any(in_directory)
}
