//! Hashes the `package.json` scripts that a command runs, and scans their commands.
//!
//! Each script is a separate item, so that a change to a dependency or another script is not drift.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use fast_glob::glob_match;
use forestay_base::path::AbsPath;
use forestay_hosts::config::ScanRevision;
use forestay_hosts::settings_file as parse;
use serde_json::Value;

use super::read::read_non_credential_file;
use super::script_calls::{MAX_CALLS, ScriptCall, find_script_calls};
use super::workspaces::find_workspace;
use super::{ConfigScanner, ScanOrigin};
use crate::digest::{hash_secret_part, normalize_text};
use crate::redact;
use crate::snapshot::{Item, ItemKind, ItemPart};

const MANIFEST_NAME: &str = "package.json";
/// Bounds the recursion through scripts that call other scripts.
const MAX_CALL_DEPTH: usize = 32;
/// Bounds the work of one scan, in comparisons of script names: a hook that times out raises no banner.
const MAX_COST: usize = 2_000_000;
/// A command whose search stopped at `MAX_CALLS` exhausts the budget.
const CALL_COST: usize = MAX_COST / MAX_CALLS;
const WORKSPACE_SEARCH_COST: usize = MAX_COST / 100;

#[derive(Default)]
pub(crate) struct PackageScripts {
    /// By directory. `None` where there is no manifest.
    packages: BTreeMap<AbsPath, Option<Rc<Package>>>,
    /// The id of each script that was followed, and whether its origin raises no banner.
    visited: BTreeSet<(String, bool)>,
    call_depth: usize,
    total_cost: usize,
}

struct Package {
    directory: AbsPath,
    manifest: Value,
    /// Set if the manifest cannot be read or parsed.
    error_part: Option<ItemPart>,
}

impl ConfigScanner<'_> {
    /// `cwd` is the directory in which `command` starts.
    pub(super) fn scan_package_scripts(&mut self, command: &str, cwd: &AbsPath, origin: &ScanOrigin) {
        if self.request.revision < ScanRevision::V2 {
            return;
        }
        for call in find_script_calls(command) {
            if !self.charge_cost(CALL_COST, origin) {
                return;
            }
            // A directory that depends on an unknown variable is most often the initial one.
            let location = self
                .resolve_reference(&call.directory, cwd, origin)
                .or_else(|| self.resolve_reference("", cwd, origin));
            let Some((directory, origin)) = location else { continue };
            for package in self.select_packages(&call, &directory, &origin) {
                self.scan_scripts_in_package(&package, &call.names, &origin);
            }
        }
    }

    /// Returns false, and records the incomplete scan as an item, once the total exceeds `MAX_COST`.
    fn charge_cost(&mut self, cost: usize, origin: &ScanOrigin) -> bool {
        self.package_scripts.total_cost = self.package_scripts.total_cost.saturating_add(cost);
        let is_within_budget = self.package_scripts.total_cost <= MAX_COST;
        if !is_within_budget {
            let part =
                make_error_part("there are too many package scripts to follow all of them".to_owned(), b"");
            self.add_script_item(&origin.cwd, "*", part, origin);
        }
        is_within_budget
    }

    fn select_packages(&mut self, call: &ScriptCall, cwd: &AbsPath, origin: &ScanOrigin) -> Vec<Rc<Package>> {
        let mut packages =
            Vec::from_iter(cwd.iter_ancestors().find_map(|directory| self.load_package(&directory)));
        if call.workspaces.is_empty() {
            return packages;
        }
        let workspace = cwd.iter_ancestors().find_map(|root| {
            let package = self.load_package(&root);
            let manifest = package.as_ref().map_or(&Value::Null, |package| &package.manifest);
            find_workspace(&root, manifest, self.world)
        });
        let Some(workspace) = workspace else { return packages };
        let cost = if workspace.is_complete { WORKSPACE_SEARCH_COST } else { MAX_COST };
        if !self.charge_cost(cost, origin) {
            return packages;
        }
        packages.extend(workspace.directories.iter().filter_map(|directory| self.load_package(directory)));
        let is_named = |package: &Package, selector: &String| {
            package.manifest["name"] == **selector || package.directory == cwd.join(selector)
        };
        // Any other selector, such as a glob or a dependency filter, may select every package.
        if call.workspaces.iter().all(|selector| packages.iter().any(|package| is_named(package, selector))) {
            packages.retain(|package| call.workspaces.iter().any(|selector| is_named(package, selector)));
        }
        packages
    }

    fn load_package(&mut self, directory: &AbsPath) -> Option<Rc<Package>> {
        let load = || {
            let path = directory.join(MANIFEST_NAME);
            self.world.stat(&path).ok()?;
            let bytes = read_non_credential_file(&path, self.world);
            let parsed =
                bytes.as_deref().map_or(Err("the file cannot be read".to_owned()), parse::parse_jsonc);
            let (manifest, error_part) = match parsed {
                Ok(manifest) => (manifest, None),
                Err(error) => (Value::Null, Some(make_error_part(error, &bytes.unwrap_or_default()))),
            };
            Some(Rc::new(Package { directory: directory.clone(), manifest, error_part }))
        };
        self.package_scripts.packages.entry(directory.clone()).or_insert_with(load).clone()
    }

    fn scan_scripts_in_package(&mut self, package: &Package, patterns: &[String], origin: &ScanOrigin) {
        let directory = &package.directory;
        if let Some(part) = &package.error_part {
            self.add_script_item(directory, "scripts", part.clone(), origin);
            return;
        }
        let is_requested =
            |name: &str| patterns.iter().any(|pattern| pattern == name || glob_match(pattern, name));
        let scripts = &package.manifest["scripts"];
        let script_count = scripts.as_object().map_or(0, |scripts| scripts.len());
        if !self.charge_cost(script_count * patterns.len(), origin) {
            return;
        }
        // The default of `npm start`.
        if is_requested("start") && scripts["start"].is_null() {
            self.scan_command_in_directory("node server.js", directory, origin);
        }
        for (name, command) in scripts.as_object().into_iter().flatten() {
            let main_name = name.strip_prefix("pre").or_else(|| name.strip_prefix("post"));
            let Some(command) =
                command.as_str().filter(|_| is_requested(name) || main_name.is_some_and(is_requested))
            else {
                continue;
            };
            let is_too_deep = self.package_scripts.call_depth >= MAX_CALL_DEPTH;
            let part = ItemPart {
                shown: Some(redact::redact_command(command)),
                not_measured: is_too_deep
                    .then(|| format!("scripts are nested over {MAX_CALL_DEPTH} levels deep")),
                ..hash_secret_part(self.request.key, command.as_bytes())
            };
            if self.add_script_item(directory, name, part.with_command(Some(command.to_owned())), origin)
                && !is_too_deep
            {
                self.package_scripts.call_depth += 1;
                self.scan_command_in_directory(command, directory, origin);
                self.package_scripts.call_depth -= 1;
            }
        }
    }

    /// Returns false if this script was already visited.
    fn add_script_item(
        &mut self,
        directory: &AbsPath,
        name: &str,
        part: ItemPart,
        origin: &ScanOrigin,
    ) -> bool {
        let scope = origin.scope;
        let location = self.layout.format_path(&directory.join(MANIFEST_NAME), scope.is_per_project());
        let name_in_report = format!("{location}#{}", redact::redact_name(name));
        let mut item = Item::new(scope, ItemKind::Script, name_in_report, location.clone());
        item.source = Some(location);
        origin.apply_to_item(&mut item);
        item.add_part("", part);
        // Masking can give two scripts the same id, so the key also has the unmasked name.
        let key = (format!("{}\0{name}", item.get_id()), origin.routine || origin.dormant);
        let is_new = self.package_scripts.visited.insert(key);
        // A plugin's manifest is hashed with the plugin, and its path changes with each version.
        if is_new && !origin.plugin.as_ref().is_some_and(|plugin| directory.is_within(&plugin.directory)) {
            self.add_item(item);
        }
        is_new
    }
}

fn make_error_part(error: String, bytes: &[u8]) -> ItemPart {
    ItemPart { not_measured: Some(error), ..hash_secret_part(None, &normalize_text(bytes)) }
}
