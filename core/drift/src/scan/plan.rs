//! Converts a host's configuration sources to scan targets for this project.

use std::collections::BTreeSet;

use forestay_base::path::AbsPath;
use forestay_hosts::config::{BaseDirectory, ComputedSource, ConfigSource, ScanMode};

use super::config_sources::{self, is_dependency_directory};
use super::walk::NON_UTF8_NAME;
use super::{ConfigScanner, ScanOrigin, SearchMode, nested};
use crate::digest::hash_secret_part;
use crate::snapshot::{Item, ItemKind, ItemOrigin, ItemPart, Scope};

impl ConfigScanner<'_> {
    pub(super) fn plan_settings(&mut self) {
        let layout = self.layout;
        let known_start_directories = self.request.known_directories.iter().filter_map(|via| match via {
            ItemOrigin::Start(directory) => Some(layout.worktree_root.join(directory)),
            ItemOrigin::Nested(_) => None,
        });
        let mut start_directories: BTreeSet<_> =
            layout.cwd.iter_ancestors().chain(known_start_directories).collect();
        if self.request.search == SearchMode::Lock {
            start_directories.extend(self.search_nested(|base| {
                !matches!(base, BaseDirectory::Managed | BaseDirectory::Config | BaseDirectory::Home)
            }));
        }
        self.start_directories = start_directories
            .into_iter()
            .filter(|directory| directory.is_within(&layout.worktree_root))
            .collect();
        self.plan_computed_sources(self.config_spec.computed_settings);
        let ancestor_directories = self.list_root_ancestors();
        for config_source in config_sources::list_config_sources(layout.host, self.request.revision)
            .filter(|config_source| matches!(config_source.scan_mode, ScanMode::Settings(_)))
        {
            self.plan_config_source(config_source, &ancestor_directories, &[]);
        }
    }

    pub(super) fn plan_content(&mut self) {
        let layout = self.layout;
        let mut nested =
            self.search_nested(|base| matches!(base, BaseDirectory::Nested | BaseDirectory::Everywhere));
        nested.extend(self.start_directories.iter().cloned());
        nested.extend(self.request.known_directories.iter().map(
            |(ItemOrigin::Nested(directory) | ItemOrigin::Start(directory))| {
                layout.worktree_root.join(directory)
            },
        ));
        let (nested, ancestor_directories) = (Vec::from_iter(nested), self.list_root_ancestors());
        self.start_directories.extend(self.list_loaded_ancestors(&ancestor_directories));
        let agents_md_loads =
            !self.config_spec.prefers_claude_md || self.claude_loads_agents_md(&ancestor_directories);
        for config_source in config_sources::list_config_sources(layout.host, self.request.revision)
            .filter(|config_source| !matches!(config_source.scan_mode, ScanMode::Settings(_)))
        {
            let first_index = self.queue.len();
            self.plan_config_source(config_source, &ancestor_directories, &nested);
            if config_source.pattern.ends_with("AGENTS.md") && !agents_md_loads {
                self.queue[first_index..].iter_mut().for_each(|target| target.origin.dormant = true);
            }
        }
        for name in self.discovery_settings.fallback_names.clone() {
            for (directory, origin) in
                self.list_base_directories(BaseDirectory::Nested, &ancestor_directories, &nested)
            {
                self.enqueue_pattern(
                    &directory.join(&name),
                    "",
                    ItemKind::Instructions,
                    ScanMode::FirstInDirectory,
                    origin,
                );
            }
        }
        self.plan_computed_sources(self.config_spec.computed_content);
    }

    fn plan_config_source(
        &mut self,
        config_source: &ConfigSource,
        ancestor_directories: &[AbsPath],
        nested: &[AbsPath],
    ) {
        let is_local = config_source.pattern.contains(".local.") || config_source.pattern.ends_with("-local");
        for &base in config_source.bases {
            for (directory, mut origin) in self.list_base_directories(base, ancestor_directories, nested) {
                // For a worktree inside its main checkout, the host loads the checked-in files only once.
                let is_main_checkout = !directory.is_within(&self.layout.worktree_root)
                    && directory.is_within(&self.layout.main_worktree_root);
                let is_prose = matches!(config_source.kind, ItemKind::Instructions | ItemKind::Rule);
                if origin.scope == Scope::Project
                    && ((is_main_checkout && !is_local) || (origin.routine && !is_prose))
                {
                    continue;
                }
                if is_local {
                    origin.scope = Scope::Local;
                    origin.checkout_only |=
                        is_prose || self.layout.worktree_root != self.layout.main_worktree_root;
                }
                origin.scope = config_source.scope.unwrap_or(origin.scope);
                origin.routine |= config_source.kind == ItemKind::Memory;
                self.enqueue_pattern(
                    &directory,
                    config_source.pattern,
                    config_source.kind,
                    config_source.scan_mode,
                    origin,
                );
            }
        }
    }

    fn list_base_directories(
        &self,
        base: BaseDirectory,
        ancestor_directories: &[AbsPath],
        nested: &[AbsPath],
    ) -> Vec<(AbsPath, ScanOrigin)> {
        let layout = self.layout;
        let list_user_base = |directory: Option<AbsPath>, scope| {
            let directory = directory.filter(|_| self.request.search != SearchMode::Lock);
            let cwd = directory
                .clone()
                .filter(|_| self.config_spec.runs_hooks_in_config_directory && base != BaseDirectory::Home);
            let origin = ScanOrigin {
                cwd: cwd.unwrap_or_else(|| layout.worktree_root.clone()),
                ..self.create_origin(scope)
            };
            Vec::from_iter(directory.map(|directory| (directory, origin)))
        };
        let list_project_bases = |groups: &[&[AbsPath]], via: fn(String) -> ItemOrigin| {
            groups
                .iter()
                .copied()
                .flatten()
                .map(|directory| (directory.clone(), self.create_project_origin(directory, via)))
                .collect()
        };
        let outside: Vec<_> = self
            .start_directories
            .iter()
            .filter(|directory| !directory.is_within(&layout.worktree_root))
            .cloned()
            .collect();
        match base {
            BaseDirectory::Managed => {
                list_user_base(layout.host.get_spec().get_managed_directory(self.context.os), Scope::Managed)
            }
            BaseDirectory::Config => list_user_base(Some(layout.config_directory.clone()), Scope::User),
            BaseDirectory::Home => list_user_base(Some(layout.home.clone()), Scope::User),
            BaseDirectory::Root => {
                list_project_bases(&[std::slice::from_ref(&layout.worktree_root)], ItemOrigin::Start)
            }
            BaseDirectory::RootToStart => list_project_bases(&[&self.start_directories], ItemOrigin::Start),
            BaseDirectory::StartAndAncestors => {
                list_project_bases(&[&self.start_directories, ancestor_directories], ItemOrigin::Start)
            }
            BaseDirectory::Nested => list_project_bases(&[nested, &outside], ItemOrigin::Nested),
            BaseDirectory::Everywhere => {
                list_project_bases(&[nested, ancestor_directories], ItemOrigin::Nested)
            }
        }
    }

    fn create_project_origin(&self, directory: &AbsPath, via: fn(String) -> ItemOrigin) -> ScanOrigin {
        let relative_path = directory.strip_base(&self.layout.worktree_root);
        ScanOrigin {
            via: relative_path
                .filter(|relative_path| !relative_path.is_empty())
                .map(|relative_path| via(relative_path.to_owned())),
            // In a session's start directory, all files are loaded immediately.
            routine: relative_path
                .is_some_and(|relative_path| relative_path.split('/').any(is_dependency_directory))
                && !self.start_directories.contains(directory),
            checkout_only: relative_path.is_none(),
            cwd: if relative_path.is_some() { directory.clone() } else { self.layout.worktree_root.clone() },
            ..self.create_origin(Scope::Project)
        }
    }

    fn list_root_ancestors(&self) -> Vec<AbsPath> {
        self.layout
            .worktree_root
            .iter_ancestors()
            .skip(1)
            .filter(|_| self.request.search != SearchMode::Lock)
            .collect()
    }

    /// Returns the directories above the root that the host still treats as part of the project.
    fn list_loaded_ancestors(&self, ancestor_directories: &[AbsPath]) -> Vec<AbsPath> {
        let layout = self.layout;
        if self.config_spec.loads_ancestors_outside_repository && layout.repository.is_none() {
            return ancestor_directories
                .iter()
                .take_while(|directory| !layout.home.is_within(directory))
                .cloned()
                .collect();
        }
        let has_root_marker = |directory: &AbsPath| {
            self.discovery_settings
                .root_markers
                .iter()
                .any(|name| self.world.stat(&directory.join(name)).is_ok())
        };
        let marked_root = layout.cwd.iter_ancestors().find(has_root_marker);
        ancestor_directories
            .iter()
            .filter(|directory| {
                marked_root.as_ref().is_some_and(|marked_root| directory.is_within(marked_root))
            })
            .cloned()
            .collect()
    }

    fn search_nested(&mut self, base_filter: impl Fn(&BaseDirectory) -> bool) -> BTreeSet<AbsPath> {
        let config_sources = config_sources::list_config_sources(self.layout.host, self.request.revision)
            .filter(|config_source| config_source.bases.iter().any(&base_filter));
        let mut markers: Vec<_> = config_sources
            .filter_map(|config_source| config_source.pattern.split('/').next())
            .map(str::to_owned)
            .collect();
        markers.extend(self.discovery_settings.fallback_names.iter().cloned());
        markers.sort();
        markers.dedup();
        let found = match self.request.search {
            SearchMode::Lock => nested::find_in_tracked_paths(self.request, &markers),
            search => nested::find_nested_directories(self.layout, &markers, search, self.world),
        };
        self.unsearched = found.unsearched;
        found.directories.iter().for_each(|directory| self.record_if_non_utf8(directory));
        found.directories
    }

    /// Git can name a directory that no query can open. Its agent files must not go unnoticed.
    fn record_if_non_utf8(&mut self, directory: &AbsPath) {
        if directory.as_str().contains(char::REPLACEMENT_CHARACTER) && self.world.stat(directory).is_err() {
            let label = self.layout.format_path(directory, true);
            let mut item = Item::new(Scope::Project, ItemKind::Directory, label.clone(), label);
            item.add_part(
                "",
                ItemPart { not_measured: Some(NON_UTF8_NAME.to_owned()), ..hash_secret_part(None, b"") },
            );
            self.add_item(item);
        }
    }

    /// A lock omits these sources, because none is a tracked file of the project.
    fn plan_computed_sources(&mut self, computed_sources: &[ComputedSource]) {
        if self.request.search == SearchMode::Lock {
            return;
        }
        for computed_source in computed_sources {
            match *computed_source {
                ComputedSource::XdgSettings { directory_variable, xdg_name, file_name, schema } => {
                    let directory = self.find_xdg_directory(directory_variable, xdg_name);
                    let origin = self.create_origin(Scope::User);
                    self.enqueue_pattern(
                        &directory,
                        file_name,
                        ItemKind::Setting,
                        ScanMode::Settings(schema),
                        origin,
                    );
                }
                ComputedSource::PluginCache(path, version_order) => {
                    self.plan_plugin_cache(&self.layout.config_directory.join(path), version_order)
                }
                ComputedSource::ClaudeState => self.plan_claude_state(),
                ComputedSource::ClaudeContent => self.plan_claude_content(),
            }
        }
    }

    fn find_xdg_directory(&self, directory_variable: &str, xdg_name: &str) -> AbsPath {
        let override_directory = self
            .get_env_var(directory_variable)
            .map(|directory| self.layout.resolve_path(&self.context.cwd, directory));
        let xdg_directory = self
            .get_env_var("XDG_CONFIG_HOME")
            .map(|directory| self.layout.home.join(directory).join(xdg_name));
        override_directory.or(xdg_directory).unwrap_or_else(|| self.layout.config_directory.clone())
    }
}
