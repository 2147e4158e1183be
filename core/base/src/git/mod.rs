//! Queries git, using only commands that run none of a repository's filters, hooks or helpers.

pub mod config;
mod repository;

pub use self::repository::Repository;
use crate::path::AbsPath;
use crate::world::{ProcessSpec, Query, QueryResponse};

pub fn build_query(root: &AbsPath, arguments: &[&str], stdin: String) -> Query {
    let settings =
        ["core.fsmonitor=false", "log.showSignature=false", "log.follow=false", "protocol.allow=never"];
    let base_arguments =
        ["git", "-C", root.as_str(), "--no-pager", "--literal-pathspecs", "--no-optional-locks"].into_iter();
    let argv = base_arguments
        .chain(settings.into_iter().flat_map(|setting| ["-c", setting]))
        .chain(arguments.iter().copied());
    // A partial clone would fetch a missing object, by a command that its config chooses.
    let env = [("GIT_NO_LAZY_FETCH", "1"), ("GIT_ALLOW_PROTOCOL", "none")];
    Query::Run(ProcessSpec {
        argv: argv.map(str::to_owned).collect(),
        // Runs outside the repository, so that a relative entry in PATH cannot resolve to a `git` inside it.
        cwd: root.join("/"),
        env: env.map(|(name, value)| (name.to_owned(), value.to_owned())).into(),
        stdin: stdin.into_bytes(),
        timeout_ms: 10_000,
    })
}

/// Returns git's stdout on success, or else an error message.
pub fn extract_stdout(response: QueryResponse) -> Result<Vec<u8>, String> {
    match response.into_output() {
        Ok(output) if output.exit_code == Some(0) => Ok(output.stdout),
        Ok(output) => {
            Err(String::from_utf8_lossy(&output.stderr).lines().next().unwrap_or("git failed").to_owned())
        }
        Err(error) => Err(format!("cannot run git: {error}")),
    }
}

/// Splits the output of `cat-file --batch` into one item per requested name: the blob, or `None`.
pub fn split_blobs(mut output: &[u8]) -> Vec<Option<&[u8]>> {
    let mut blobs = Vec::new();
    while let Some(end) = output.iter().position(|&byte| byte == b'\n') {
        let header = String::from_utf8_lossy(&output[..end]);
        let size = header.rsplit(' ').next().and_then(|size| size.parse::<usize>().ok());
        let content = size.and_then(|size| output.get(end + 1..end + 1 + size));
        blobs.push(content.filter(|_| header.contains(" blob ")));
        output = output.get(end + 1 + content.map_or(0, |content| content.len() + 1)..).unwrap_or_default();
    }
    blobs
}
