//! Finds the installed version of each plugin, and the hooks and servers in it.

use std::collections::BTreeMap;
use std::rc::Rc;

use forestay_base::context::Os;
use forestay_base::path::AbsPath;
use forestay_base::world::{FileType, Query};
use forestay_hosts::claude_code::MARKETPLACE_PATH;
use forestay_hosts::config::{ScanMode, VersionOrder, schema};
use forestay_hosts::settings_file as parse;
use serde_json::Value;

use super::marketplace::MarketplaceEntry;
use super::read::read_non_credential_file;
use super::{ConfigScanner, PluginInfo, ScanOrigin};
use crate::redact;
use crate::snapshot::{ItemKind, Scope};

impl ConfigScanner<'_> {
    pub(super) fn plan_claude_plugins(&mut self) {
        let layout = self.layout;
        let override_directory = self
            .get_env_var("CLAUDE_CODE_PLUGIN_CACHE_DIR")
            .map(|directory| layout.resolve_path(&layout.worktree_root, directory));
        let root = override_directory.unwrap_or_else(|| layout.config_directory.join("plugins"));
        let user_origin = self.create_origin(Scope::User);
        self.enqueue_pattern(
            &root,
            "known_marketplaces.json",
            ItemKind::Setting,
            ScanMode::Settings(&schema::MARKETPLACES),
            user_origin.clone(),
        );
        // Only an error in this file becomes an item: its entries are scanned as the plugins that they name.
        self.enqueue_pattern(
            &root,
            "installed_plugins.json",
            ItemKind::Setting,
            ScanMode::Settings(&schema::INDEX),
            user_origin.clone(),
        );
        if self.request.include_plugin_data {
            self.enqueue_pattern(
                &root,
                "data/*",
                ItemKind::PluginData,
                ScanMode::MatchedDirectory,
                ScanOrigin { routine: true, ..user_origin },
            );
        }
        let installed = self.read_json(&root.join("installed_plugins.json"));
        let Some(plugins) = installed["plugins"].as_object() else { return self.plan_seed_directories() };
        let marketplaces = self.read_json(&root.join("known_marketplaces.json"));
        let mut entries_by_marketplace = BTreeMap::new();
        for (name, installs) in plugins {
            for install in installs.as_array().map_or(std::slice::from_ref(installs), Vec::as_slice) {
                let scope = match install["projectPath"].as_str().map(|path| root.join(path)) {
                    None => Scope::User,
                    Some(path)
                        if path.is_within(&layout.worktree_root)
                            || path.is_within(&layout.main_worktree_root) =>
                    {
                        Scope::Local
                    }
                    Some(_) => continue,
                };
                let cached = install["installPath"].as_str().map(|path| layout.resolve_path(&root, path));
                if let Some(directory) = self.find_local_marketplace_plugin(name, &marketplaces).or(cached) {
                    let marketplace_name = name.rsplit('@').next().unwrap_or_default();
                    let entries = entries_by_marketplace
                        .entry(marketplace_name)
                        .or_insert_with(|| self.read_marketplace_entries(marketplace_name, &marketplaces));
                    let version = install["version"].as_str().unwrap_or_default();
                    self.plan_plugin(name, version, &directory, scope, entries.get(name).cloned());
                }
            }
        }
        self.plan_seed_directories();
    }

    fn plan_seed_directories(&mut self) {
        let separator = if self.context.os == Os::Windows { ';' } else { ':' };
        let seeds = self.get_env_var("CLAUDE_CODE_PLUGIN_SEED_DIR").unwrap_or_default().to_owned();
        for seed in seeds.split(separator).filter(|seed| !seed.is_empty()) {
            self.plan_plugin_cache(
                &self.layout.resolve_path(&self.layout.worktree_root, seed).join("cache"),
                VersionOrder::VersionNumber,
            );
        }
    }

    /// A plugin from a marketplace that is a local directory loads from that directory, not from the cache.
    fn find_local_marketplace_plugin(&self, id: &str, marketplaces: &Value) -> Option<AbsPath> {
        let (name, marketplace) = id.rsplit_once('@')?;
        let source =
            Some(&marketplaces[marketplace]["source"]).filter(|source| source["source"] == "directory")?;
        let directory = self.layout.resolve_path(&self.layout.home, source["path"].as_str()?);
        let listing = self.read_json(&directory.join(MARKETPLACE_PATH));
        let entry = listing["plugins"].as_array()?.iter().find(|entry| entry["name"] == name)?;
        Some(directory.join(entry["source"].as_str()?))
    }

    /// Plans a cache with the layout `<marketplace>/<name>/<version>` and no record of the installed version.
    pub(super) fn plan_plugin_cache(&mut self, cache: &AbsPath, version_order: VersionOrder) {
        let marketplaces = self.list_subdirectories(std::slice::from_ref(cache)).concat();
        let plugins = self.list_subdirectories(&marketplaces).concat();
        for (plugin, mut versions) in plugins.iter().zip(self.list_subdirectories(&plugins)) {
            let name = format!("{}@{}", plugin.get_file_name(), plugin.join("..").get_file_name());
            match version_order {
                VersionOrder::ModificationTime => versions.sort_by_cached_key(|version_directory| {
                    self.world.stat(version_directory).map_or(0, |stat| stat.modified)
                }),
                VersionOrder::VersionNumber => versions.sort_by_cached_key(|version_directory| {
                    let numbers = version_directory
                        .get_file_name()
                        .split(['.', '-', '+'])
                        .map(|number| number.parse::<u64>().ok());
                    (
                        version_directory.get_file_name() == "local",
                        numbers.collect::<Vec<_>>(),
                        version_directory.clone(),
                    )
                }),
            }
            if let Some(directory) = versions.pop() {
                self.plan_plugin(&name, directory.get_file_name(), &directory, Scope::User, None);
            }
        }
    }

    fn list_subdirectories(&self, directories: &[AbsPath]) -> Vec<Vec<AbsPath>> {
        let queries: Vec<_> = directories.iter().map(|path| Query::List { path: path.clone() }).collect();
        let listings =
            directories.iter().zip(self.world.execute_queries(&queries)).map(|(directory, response)| {
                let entries = response.into_entries().into_iter().flatten();
                entries
                    .filter(|entry| entry.kind != FileType::File && !entry.name.starts_with('.'))
                    .map(|entry| directory.join(&entry.name))
                    .collect()
            });
        listings.collect()
    }

    fn plan_plugin(
        &mut self,
        name: &str,
        version: &str,
        directory: &AbsPath,
        scope: Scope,
        marketplace_entry: Option<MarketplaceEntry>,
    ) {
        let plugin = PluginInfo {
            name: redact::redact_name(name),
            version: Some(redact::redact_name(version)),
            directory: directory.clone(),
            marketplace_entry,
        };
        self.enqueue_pattern(
            directory,
            "",
            ItemKind::Plugin,
            ScanMode::DirectoryTree,
            ScanOrigin { plugin: Some(Rc::new(plugin)), ..self.create_origin(scope) },
        );
    }

    /// A plugin's hooks and servers are items of their own, so that a report can name them.
    pub(super) fn plan_plugin_settings(
        &mut self,
        directory: &AbsPath,
        origin: &ScanOrigin,
        has_file: impl Fn(&str) -> bool,
    ) {
        let manifest = self.config_spec.plugin_manifests.iter().copied().find(|path| has_file(path));
        let other_files = [
            ("hooks/hooks.json", &schema::HOOKS_ONLY),
            (".mcp.json", &schema::PLUGIN_SERVERS),
            ("mcp.json", &schema::PLUGIN_SERVERS),
            (".lsp.json", &schema::COMMANDS),
            ("monitors/monitors.json", &schema::COMMANDS),
        ];
        let manifest = manifest.map(|path| (path, &schema::PLUGIN_MANIFEST));
        for (file, schema) in manifest.into_iter().chain(other_files).filter(|(file, _)| has_file(file)) {
            self.enqueue_pattern(
                directory,
                file,
                ItemKind::Setting,
                ScanMode::Settings(schema),
                origin.clone(),
            );
        }
    }

    /// Returns null if `path` cannot be read or parsed.
    fn read_json(&self, path: &AbsPath) -> Value {
        read_non_credential_file(path, self.world)
            .and_then(|bytes| parse::parse_jsonc(&bytes).ok())
            .unwrap_or_default()
    }
}
