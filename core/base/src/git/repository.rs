//! A repository's directories and refs, read from its files: starting git costs more than the rest of a hook.

use crate::path::AbsPath;
use crate::world::{FileType, World};

const MAX_POINTER_FILE_BYTES: u64 = 4096;
const MAX_PACKED_REFS_BYTES: u64 = 256 << 20;

pub struct Repository {
    pub worktree_root: AbsPath,
    /// The git directory of this worktree.
    pub git_directory: AbsPath,
    /// The git directory that all worktrees share.
    pub common_directory: AbsPath,
}

impl Repository {
    /// Opens the innermost repository that contains `directory`.
    pub fn discover(directory: &AbsPath, world: &dyn World) -> Option<Self> {
        Some(Self::open(world.find_repository_root(directory)?, world))
    }

    pub fn open(worktree_root: AbsPath, world: &dyn World) -> Self {
        let dot_git = worktree_root.join(".git");
        let linked_directory = read_pointer(&dot_git, world)
            .and_then(|line| Some(worktree_root.join(line.strip_prefix("gitdir:")?.trim())));
        let common_directory = linked_directory.as_ref().and_then(|directory| {
            world.resolve_real_path(&directory.join(&read_pointer(&directory.join("commondir"), world)?)).ok()
        });
        let git_directory = linked_directory.unwrap_or(dot_git);
        Self {
            worktree_root,
            common_directory: common_directory.unwrap_or_else(|| git_directory.clone()),
            git_directory,
        }
    }

    pub fn read_current_branch(&self, world: &dyn World) -> Option<String> {
        let head = read_pointer(&self.git_directory.join("HEAD"), world)?;
        // With reftables, this file names the branch `.invalid` whatever is checked out.
        head.strip_prefix("ref: refs/heads/").filter(|branch| *branch != ".invalid").map(str::to_owned)
    }

    /// Returns true if git resolves `name` to a branch, a tag or a remote-tracking branch.
    pub fn has_ref(&self, name: &str, world: &dyn World) -> bool {
        if !is_valid_ref_name(name) {
            return false;
        }
        let get_kind = |relative_path: &str| {
            world.stat(&self.common_directory.join(relative_path)).map(|stat| stat.kind)
        };
        if get_kind("reftable").is_ok() {
            let arguments = ["rev-parse", "--verify", "--quiet", "--end-of-options", name];
            let response = world
                .execute_queries(&[super::build_query(&self.worktree_root, &arguments, String::new())])
                .pop();
            return response.is_some_and(|response| super::extract_stdout(response).is_ok());
        }
        let full_names = [
            if name.starts_with("refs/") { name.to_owned() } else { format!("refs/{name}") },
            format!("refs/tags/{name}"),
            format!("refs/heads/{name}"),
            format!("refs/remotes/{name}"),
            format!("refs/remotes/{name}/HEAD"),
        ];
        // A directory is not a ref: `refs/heads/docs` exists for the branch `docs/typo`.
        full_names.iter().any(|full_name| get_kind(full_name) == Ok(FileType::File))
            || world.read_file(&self.common_directory.join("packed-refs"), MAX_PACKED_REFS_BYTES).is_ok_and(
                |packed_refs| {
                    full_names.iter().any(|full_name| {
                        memchr::memmem::find(&packed_refs, format!(" {full_name}\n").as_bytes()).is_some()
                    })
                },
            )
    }
}

fn read_pointer(path: &AbsPath, world: &dyn World) -> Option<String> {
    Some(String::from_utf8(world.read_file(path, MAX_POINTER_FILE_BYTES).ok()?).ok()?.trim().to_owned())
}

/// The rules of `git check-ref-format`.
fn is_valid_ref_name(name: &str) -> bool {
    name.split('/').all(|component| {
        !component.is_empty() && !component.starts_with('.') && !component.ends_with(".lock")
    }) && !name.contains(|c: char| c.is_ascii_control() || " ~^:?*[\\".contains(c))
        && !name.contains("..")
        && !name.contains("@{")
        && !name.ends_with('.')
}
