//! Scans what a file references: imports, scripts, and the files that settings point to.

use std::collections::BTreeSet;

use forestay_base::path::AbsPath;
use forestay_hosts::config::{ScanMode, SettingsSchema};
use forestay_hosts::{Host, HostSpec};

use super::claude::{LOCAL_SETTINGS, WORKTREE_SOURCE_LABEL};
use super::config_sources::is_ignored_file;
use super::scripts::MAX_HELPERS;
use super::walk::WalkNode;
use super::{ConfigScanner, ScanOrigin, markdown, scripts};
use crate::plugin_metadata::mark_referenced_files;
use crate::settings::{self, SettingReference, SettingsSource};
use crate::snapshot::{Item, ItemKind, Scope};

const MAX_IMPORTS: usize = 2000;
const SCRIPT_SCAN_MODE: ScanMode = ScanMode::Script(3);

impl ConfigScanner<'_> {
    pub(super) fn scan_settings(
        &mut self,
        file: &mut Item,
        path: &AbsPath,
        schema: &'static SettingsSchema,
        origin: &ScanOrigin,
        bytes: &[u8],
    ) {
        let source = match &origin.plugin {
            Some(plugin) => {
                format!(
                    "plugin {}/{}",
                    plugin.name,
                    path.strip_base(&plugin.directory).unwrap_or(path.get_file_name())
                )
            }
            None => file.source.clone().unwrap_or_else(|| file.location.clone()),
        };
        if let Some(plugin) = &origin.plugin {
            let id = format!(
                "{}:{}:{}",
                origin.scope.as_str(),
                ItemKind::Plugin.get_id_and_title().0,
                plugin.name
            );
            self.items.get_mut(&id).into_iter().for_each(|item| mark_referenced_files(item, bytes));
        }
        let settings_source = SettingsSource {
            schema,
            path,
            label: source,
            layout: self.layout,
            start_directories: &self.start_directories,
            key: self.request.key,
        };
        let parsed = settings::read_settings(&settings_source, file, bytes, &mut self.discovery_settings);
        for item in parsed.items {
            let shared_id = item.get_id().replace(WORKTREE_SOURCE_LABEL, LOCAL_SETTINGS);
            if shared_id == item.get_id()
                || self.items.get(&shared_id).is_none_or(|existing| !existing.has_same_content(&item))
            {
                self.add_item(item);
            }
        }
        let directory = path.join("..");
        for (reference, scope) in parsed.references {
            let origin = ScanOrigin { scope, ..origin.clone() };
            match reference {
                SettingReference::Command(command) => self.scan_command(&command, &origin),
                SettingReference::File(text, kind, scan_mode) => {
                    let base = match (&origin.plugin, kind) {
                        (Some(plugin), _) => &plugin.directory,
                        (None, ItemKind::Environment | ItemKind::Script) => &origin.cwd,
                        (None, _) => &directory,
                    };
                    if let Some((path, origin)) = self.resolve_reference(&text, base, &origin) {
                        self.enqueue_pattern(&path, "", kind, scan_mode, origin);
                    }
                }
            }
        }
    }

    pub(super) fn scan_imports(
        &mut self,
        text: &str,
        file: &WalkNode,
        remaining_depth: u8,
        origin: &ScanOrigin,
    ) -> Result<(), String> {
        // The imports of a symlinked file are resolved against the directories of both the symlink and its target.
        let symlink_directory = file.path.join("..");
        let mut directories = vec![file.real_path().join("..")];
        if file.real_path() != &file.path
            && self.world.resolve_real_path(&symlink_directory).is_ok_and(|real| real != directories[0])
        {
            directories.push(symlink_directory);
        }
        directories.extend(self.config_spec.resolves_imports_from_root.then(|| origin.cwd.clone()));
        let imports = BTreeSet::from_iter(markdown::find_imports(text));
        for import in imports.iter().take(MAX_IMPORTS) {
            for directory in &directories {
                self.enqueue_candidate(
                    self.layout.resolve_path(directory, import),
                    ItemKind::Instructions,
                    ScanMode::WithImports(remaining_depth),
                    origin.clone(),
                );
            }
        }
        if imports.len() > MAX_IMPORTS {
            Err(format!("only {MAX_IMPORTS} of its imports are followed"))
        } else {
            Ok(())
        }
    }

    pub(super) fn scan_command(&mut self, command: &str, origin: &ScanOrigin) {
        self.scan_command_in_directory(command, &origin.cwd, origin);
    }

    pub(super) fn scan_command_in_directory(&mut self, command: &str, cwd: &AbsPath, origin: &ScanOrigin) {
        scripts::find_command_scripts(command)
            .iter()
            .for_each(|word| self.scan_script(word, SCRIPT_SCAN_MODE, cwd, origin));
        self.scan_package_scripts(command, cwd, origin);
    }

    fn scan_script(&mut self, word: &str, scan_mode: ScanMode, cwd: &AbsPath, origin: &ScanOrigin) {
        let Some((path, origin)) = self.resolve_reference(word, cwd, origin) else { return };
        // A plugin's own scripts are scanned with the plugin.
        let in_plugin = origin.plugin.as_ref().and_then(|plugin| path.strip_base(&plugin.directory));
        let in_plugin = in_plugin.is_some_and(|file| {
            !file.split('/').any(|name| is_ignored_file(name, true) || is_ignored_file(name, false))
        });
        let origin = ScanOrigin { plugin: None, ..origin };
        // The guard protects Forestay's executable, which is too large to hash at each start.
        if path.is_within(&self.context.get_state_directory()) {
            self.enqueue_candidate(path, ItemKind::Script, ScanMode::ExistenceOnly, origin);
        } else if !in_plugin && !scripts::is_system_program(&path) {
            self.enqueue_candidate(path, ItemKind::Script, scan_mode, origin);
        }
    }

    pub(super) fn scan_helpers(
        &mut self,
        text: &str,
        script: &WalkNode,
        remaining_depth: u8,
        origin: &ScanOrigin,
    ) -> Result<(), String> {
        let (directory, scan_mode) = (script.path.join(".."), ScanMode::Script(remaining_depth));
        // Python and Node resolve against the directory of a symlink's target, and a shell's `dirname` against that of
        // the symlink.
        let target_directory = (script.real_path() != &script.path)
            .then(|| script.real_path().join(".."))
            .filter(|target| self.world.resolve_real_path(&directory).is_ok_and(|real| real != *target));
        if scripts::is_shell_script(script.path.get_file_name(), text) {
            self.scan_package_scripts(text, &origin.cwd, origin);
        }
        let helpers = scripts::find_helper_paths(script.path.get_file_name(), text);
        for helper in helpers.iter().take(2 * MAX_HELPERS) {
            if scripts::has_known_directory_prefix(helper) {
                self.scan_script(helper, scan_mode, &origin.cwd, origin);
                continue;
            }
            for directory in [&directory].into_iter().chain(&target_directory) {
                self.enqueue_candidate(directory.join(helper), ItemKind::Script, scan_mode, origin.clone());
            }
            // A hook script starts in the project directory, and may reference its sibling files from there.
            let from_project = origin.cwd.join(helper);
            if origin.scope.is_per_project() && from_project.is_within(&directory) {
                self.enqueue_candidate(from_project, ItemKind::Script, scan_mode, origin.clone());
            }
        }
        match helpers.len() > MAX_HELPERS {
            true => Err(format!("it names over {MAX_HELPERS} other files, and not all are followed")),
            false => Ok(()),
        }
    }

    /// Expands the hosts' variables in `text`, and returns the resulting path with its origin.
    pub(super) fn resolve_reference(
        &self,
        text: &str,
        directory: &AbsPath,
        origin: &ScanOrigin,
    ) -> Option<(AbsPath, ScanOrigin)> {
        let layout = self.layout;
        let text = &text.replace("${/}", "/").replace("${pathSeparator}", "/");
        let (variable, rest) = split_leading_variable(text);
        let (variable, default) = variable
            .and_then(|expression| expression.split_once(":-"))
            .map_or((variable, None), |(name, default)| (Some(name), Some(default)));
        let project = if origin.scope.is_per_project() { &origin.cwd } else { &layout.worktree_root };
        let is_host_variable = |get_name: fn(&HostSpec) -> Option<&str>| {
            Host::iter_specs().any(|spec| get_name(spec) == variable)
        };
        let (base, per_project) = match variable {
            None if rest.starts_with('~') || AbsPath::parse(rest).is_ok() => {
                (layout.resolve_path(directory, rest), false)
            }
            None => (directory.join(rest), directory == project),
            Some("HOME" | "USERPROFILE" | "userHome") => (layout.home.clone(), false),
            Some(_) if is_host_variable(|spec| spec.directory_variable) => {
                (layout.config_directory.clone(), false)
            }
            Some(_) if is_host_variable(|spec| spec.project_variable) => (project.clone(), true),
            Some("PWD" | "pwd" | "workspaceFolder") => (project.clone(), true),
            Some(_) if is_host_variable(|spec| spec.plugin_root_variable) => {
                (origin.plugin.as_ref()?.directory.clone(), false)
            }
            Some(command) if command.starts_with("git rev-parse --show-toplevel") => {
                (layout.worktree_root.clone(), true)
            }
            Some(name) => match self.discovery_settings.env.get(name) {
                Some(value) => (layout.resolve_path(directory, value), origin.scope.is_per_project()),
                None => {
                    let default = default.filter(|default| !default.contains(":-"))?;
                    let (base, origin) = self.resolve_reference(default, directory, origin)?;
                    return Some((base.join(rest.trim_start_matches(['/', '\\'])), origin));
                }
            },
        };
        let path = if variable.is_some() { base.join(rest.trim_start_matches(['/', '\\'])) } else { base };
        let mut origin = origin.clone();
        // A user-level hook runs a different `./check.sh` in each project.
        if (per_project || origin.scope == Scope::Local) && path.is_within(&layout.worktree_root) {
            origin.scope = Scope::Project;
        }
        Some((path, origin))
    }
}

/// Splits `$NAME`, `${NAME}`, `${NAME:-default}`, `$(command)` or `%NAME%` off the front.
fn split_leading_variable(text: &str) -> (Option<&str>, &str) {
    let split_enclosed = |open, close| text.strip_prefix(open)?.split_once(close);
    let split_unbraced = || {
        let rest = text.strip_prefix("$env:").or_else(|| text.strip_prefix('$'))?;
        Some(rest.split_at(rest.find(['/', '\\']).unwrap_or(rest.len())))
    };
    match split_enclosed("${", "}")
        .or_else(|| split_enclosed("$(", ")"))
        .or_else(|| split_enclosed("%", "%"))
        .or_else(split_unbraced)
    {
        Some((name, rest)) => (Some(name.trim_start_matches("env:")), rest),
        None => (None, text),
    }
}
