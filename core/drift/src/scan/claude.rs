//! Claude Code's configuration sources whose location depends on the project, the settings or the environment.

use fast_glob::glob_match;
use forestay_base::path::AbsPath;
use forestay_base::world::FileType;
use forestay_hosts::claude_code::settings::{SETTINGS, STATE};
use forestay_hosts::config::ScanMode;
use forestay_hosts::config::sources::IMPORT_SCAN_MODE;

use super::{ConfigScanner, ScanOrigin};
use crate::snapshot::{ItemKind, Scope};

pub(crate) const LOCAL_SETTINGS: &str = ".claude/settings.local.json";
/// The source of the items in a worktree's own copy of that file.
pub(crate) const WORKTREE_SOURCE_LABEL: &str = "this worktree";
/// Beyond this length, Claude Code truncates a project's directory name and appends a hash.
const MAX_SLUG_LENGTH: usize = 200;

impl ConfigScanner<'_> {
    pub(super) fn plan_claude_state(&mut self) {
        let layout = self.layout;
        for path in layout.list_claude_state_paths(self.context) {
            self.enqueue_pattern(
                &path,
                "",
                ItemKind::Setting,
                ScanMode::Settings(&STATE),
                self.create_origin(Scope::User),
            );
        }
        if layout.main_worktree_root != layout.worktree_root {
            let scan_mode = ScanMode::Settings(&SETTINGS);
            self.enqueue_pattern(
                &layout.main_worktree_root,
                LOCAL_SETTINGS,
                ItemKind::Setting,
                scan_mode,
                self.create_origin(Scope::Local),
            );
        }
    }

    pub(super) fn plan_claude_content(&mut self) {
        let layout = self.layout;
        for directory in self.list_memory_directories() {
            self.enqueue_pattern(
                &directory,
                "",
                ItemKind::Memory,
                ScanMode::DirectoryTree,
                ScanOrigin { routine: true, ..self.create_origin(Scope::Local) },
            );
        }
        for (directory, scope) in self.discovery_settings.additional_directories.clone() {
            let (directory, origin) =
                (layout.resolve_path(&layout.worktree_root, &directory), self.create_origin(scope));
            self.enqueue_pattern(
                &directory,
                ".claude/skills/*/SKILL.md",
                ItemKind::Skill,
                ScanMode::MatchedDirectory,
                origin.clone(),
            );
            if self.get_env_var("CLAUDE_CODE_ADDITIONAL_DIRECTORIES_CLAUDE_MD").is_some() {
                let origin = self.create_origin(Scope::Local);
                for pattern in ["CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md", ".claude/rules/**/*.md"]
                {
                    self.enqueue_pattern(
                        &directory,
                        pattern,
                        ItemKind::Instructions,
                        IMPORT_SCAN_MODE,
                        origin.clone(),
                    );
                }
            }
        }
        // Unlike this variable, CLAUDE_ENV_FILE is read only from settings: the host sets a new value for each hook.
        const SHELL_PREFIX_VARIABLE: &str = "CLAUDE_CODE_SHELL_PREFIX";
        if let Some(prefix) = self
            .context
            .get_env_var(SHELL_PREFIX_VARIABLE)
            .filter(|_| !self.discovery_settings.env.contains_key(SHELL_PREFIX_VARIABLE))
        {
            self.scan_command(prefix, &self.create_origin(Scope::User));
        }
        self.plan_claude_plugins();
    }

    fn list_memory_directories(&self) -> Vec<AbsPath> {
        let (layout, projects) = (self.layout, self.layout.config_directory.join("projects"));
        if let Some(directory) = &self.discovery_settings.memory_directory {
            return vec![layout.resolve_path(&layout.worktree_root, directory)];
        }
        let path = layout.main_worktree_root.to_string();
        let units = path.encode_utf16().map(|unit| u8::try_from(unit).ok().filter(u8::is_ascii_alphanumeric));
        let slug: String = units.map(|byte| byte.map_or('-', char::from)).collect();
        let names = match self.get_env_var("CLAUDE_CODE_PROJECT_DIR_NAME") {
            Some(name) => vec![name.to_owned()],
            None if slug.len() <= MAX_SLUG_LENGTH => vec![slug],
            None => {
                let names =
                    self.world.list_directory(&projects).into_iter().flatten().map(|entry| entry.name);
                names.filter(|name| name.starts_with(&slug[..MAX_SLUG_LENGTH])).collect()
            }
        };
        names.iter().map(|name| projects.join(name).join("memory")).collect()
    }

    /// By default `AGENTS.md` loads only where the project has no `CLAUDE.md` of any kind.
    pub(super) fn claude_loads_agents_md(&self, ancestor_directories: &[AbsPath]) -> bool {
        let directories = ancestor_directories.iter().chain([&self.layout.worktree_root]);
        let paths = directories.flat_map(|directory| {
            ["CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md"].map(|name| directory.join(name))
        });
        let user_instructions = self.layout.config_directory.join("CLAUDE.md");
        // A file that the host ignores must not disable the scan of the files that it loads.
        let is_loaded = |path: &AbsPath| {
            *path != user_instructions
                && !self.is_excluded(path)
                && self.world.stat(path).is_ok_and(|stat| stat.size > 0 && stat.kind == FileType::File)
        };
        self.discovery_settings.loads_both_instruction_files
            || !paths.into_iter().any(|path| is_loaded(&path))
    }

    /// Returns the relative path of a local file that a worktree loads from the main checkout, where it was approved.
    pub(super) fn find_shared_location<'p>(&self, path: &'p AbsPath) -> Option<&'p str> {
        path.strip_base(&self.layout.main_worktree_root).filter(|file| {
            *file == LOCAL_SETTINGS
                || (*file == "CLAUDE.local.md"
                    && self.world.stat(&self.layout.worktree_root.join(file)).is_err())
        })
    }

    pub(super) fn is_excluded(&self, path: &AbsPath) -> bool {
        self.discovery_settings.excludes.iter().any(|pattern| glob_match(pattern, path.as_str()))
    }
}
