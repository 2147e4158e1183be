//! The directories of a session: its project, its repository, and the host's configuration directory.

use forestay_base::context::Context;
use forestay_base::digest::compute_sha256_hex;
use forestay_base::path::AbsPath;
use forestay_base::world::{Query, World};
use forestay_hosts::Host;

#[derive(Debug, Clone)]
pub struct ProjectLayout {
    pub(crate) host: Host,
    pub(crate) home: AbsPath,
    /// The host's directory under `home`, unless an environment variable overrides it.
    pub config_directory: AbsPath,
    pub(crate) cwd: AbsPath,
    /// The root of this checkout. Outside a repository, it is `cwd`.
    pub worktree_root: AbsPath,
    /// The root of the repository's main checkout.
    pub main_worktree_root: AbsPath,
    pub repository: Option<RepositoryInfo>,
}

#[derive(Debug, Clone)]
pub struct RepositoryInfo {
    /// The git directory that all worktrees share.
    pub(crate) common_directory: AbsPath,
    pub(crate) branch: Option<String>,
}

impl ProjectLayout {
    pub fn discover_layout(host: Host, start: &AbsPath, context: &Context, world: &dyn World) -> Self {
        let resolve_real_path =
            |path: &AbsPath| world.resolve_real_path(path).unwrap_or_else(|_| path.clone());
        let (home, start) = (resolve_real_path(&context.home), resolve_real_path(start));
        let config = match host.get_spec().get_directory_override(context) {
            Some(directory) => {
                let directory = expand_tilde(directory, &home).unwrap_or_else(|| context.cwd.join(directory));
                directory
                    .strip_base(&context.home)
                    .map_or_else(|| directory.clone(), |relative_path| home.join(relative_path))
            }
            None => home.join(host.get_spec().directory_name),
        };
        // A dotfiles repository must not make the whole home directory one project.
        let repository_root = world
            .find_repository_root(&start)
            .filter(|repository_root| *repository_root == start || !home.is_within(repository_root));
        let repository = repository_root
            .as_ref()
            .map(|repository_root| RepositoryInfo::from_worktree_root(repository_root, world));
        let root = repository_root.unwrap_or_else(|| start.clone());
        let main = repository
            .as_ref()
            .filter(|repository| repository.common_directory.get_file_name() == ".git")
            .and_then(|repository| repository.common_directory.get_parent())
            .unwrap_or_else(|| root.clone());
        Self {
            host,
            home,
            config_directory: config,
            cwd: start,
            worktree_root: root,
            main_worktree_root: main,
            repository,
        }
    }

    /// Returns this layout for a project at `root` that is not a repository.
    pub(crate) fn with_root(&self, root: AbsPath) -> Self {
        Self { main_worktree_root: root.clone(), worktree_root: root, ..self.clone() }
    }

    /// Returns the configuration directory of `host`. An override is known only for `self.host`.
    pub(crate) fn get_config_directory(&self, host: Host) -> AbsPath {
        if host == self.host {
            self.config_directory.clone()
        } else {
            self.home.join(host.get_spec().directory_name)
        }
    }

    /// Claude Code uses the last of these files that exists.
    pub(crate) fn list_claude_state_paths(&self, context: &Context) -> [AbsPath; 2] {
        let directory = if self.host.get_spec().get_directory_override(context).is_some() {
            &self.config_directory
        } else {
            &self.home
        };
        [directory.join(".claude.json"), self.config_directory.join(".config.json")]
    }

    pub(crate) fn is_config_relocated(&self) -> bool {
        self.config_directory != self.home.join(self.host.get_spec().directory_name)
    }

    pub(crate) fn get_branch(&self) -> Option<&str> {
        self.repository.as_ref()?.branch.as_deref()
    }

    /// Returns the name of the approval store for the user's configuration.
    pub(crate) fn get_user_store_name(&self) -> String {
        match self.is_config_relocated() {
            true => format!(
                "{}-user-{}",
                self.host.get_id(),
                &compute_sha256_hex(self.config_directory.as_str().as_bytes())[..16]
            ),
            false => format!("{}-user", self.host.get_id()),
        }
    }

    /// Returns the name of the approval store for the project, shared by all its worktrees.
    pub fn get_project_store_name(&self) -> String {
        let project = match &self.repository {
            Some(RepositoryInfo { common_directory: common, .. }) if common.get_file_name() != ".git" => {
                common
            }
            _ => &self.main_worktree_root,
        };
        let digest = compute_sha256_hex(
            format!("{}\0{}", project.as_str(), self.config_directory.as_str()).as_bytes(),
        );
        format!("{}-project-{}", self.host.get_id(), &digest[..16])
    }

    /// Formats `path` for an item: relative for a project's own files, otherwise under `~` or absolute.
    pub(crate) fn format_path(&self, path: &AbsPath, per_project: bool) -> String {
        let owns_config =
            self.config_directory.is_within(&self.worktree_root) && path.is_within(&self.config_directory);
        match (
            path.strip_base(&self.worktree_root).filter(|_| per_project && !owns_config),
            path.strip_base(&self.home),
        ) {
            (Some(""), _) => ".".to_owned(),
            (Some(relative), _) if relative.starts_with('~') => format!("./{relative}"),
            (Some(relative), _) => relative.to_owned(),
            (None, Some(relative)) => format!("~/{relative}"),
            (None, None) => path.as_str().to_owned(),
        }
    }

    /// Resolves `text` against `directory`, expanding `~`. It is the inverse of [`Self::format_path`].
    pub fn resolve_path(&self, directory: &AbsPath, text: &str) -> AbsPath {
        expand_tilde(text, &self.home).unwrap_or_else(|| directory.join(text))
    }

    /// The repository's linked worktrees.
    pub(crate) fn list_worktrees(&self, world: &dyn World) -> Vec<AbsPath> {
        let Some(repository) = &self.repository else { return Vec::new() };
        let directory = repository.common_directory.join("worktrees");
        let records: Vec<_> = world
            .list_directory(&directory)
            .into_iter()
            .flatten()
            .map(|entry| directory.join(&entry.name))
            .collect();
        let queries: Vec<_> =
            records.iter().map(|record| Query::Read { path: record.join("gitdir"), limit: 4096 }).collect();
        let links = records.iter().zip(world.execute_queries(&queries));
        links
            .filter_map(|(record, link)| {
                record.join(str::from_utf8(&link.into_bytes().ok()?).ok()?.trim()).get_parent()
            })
            .collect()
    }
}

impl RepositoryInfo {
    fn from_worktree_root(repository_root: &AbsPath, world: &dyn World) -> Self {
        let repository = forestay_base::git::Repository::open(repository_root.clone(), world);
        Self { branch: repository.read_current_branch(world), common_directory: repository.common_directory }
    }
}

fn expand_tilde(text: &str, home: &AbsPath) -> Option<AbsPath> {
    let rest = text.strip_prefix('~').filter(|rest| rest.is_empty() || rest.starts_with(['/', '\\']))?;
    Some(home.join(rest.trim_start_matches(['/', '\\'])))
}
