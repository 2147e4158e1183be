//! One scan batch: converts targets to items.

use std::borrow::Cow;
use std::rc::Rc;

use forestay_analyzer::mask::mask_secrets;
use forestay_base::world::FileType;
use forestay_hosts::Host;
use forestay_hosts::config::{ConfigSpec, ScanMode};

use super::claude::{LOCAL_SETTINGS, WORKTREE_SOURCE_LABEL};
use super::markdown::{self, is_prose};
use super::read::{BatchReader, ReadError};
use super::walk::{NodeState, WalkMatch, WalkNode};
use super::{ConfigScanner, PluginInfo, ScanOrigin, ScanTarget, SearchMode};
use crate::digest::{hash_file_part, hash_secret_part, normalize_text};
use crate::plugin_metadata::{compute_functional_digest, mark_printed_documentation};
use crate::redact;
use crate::snapshot::{Item, ItemKind, ItemPart, Scope};

/// The name of the part that records a symlink out of the project.
const LINK_PART_NAME: &str = "link";
const EXECUTABLE_PART_NAME: &str = "permission to execute";

/// The number of commands scanned per front matter key or text.
const MAX_COMMANDS: usize = 200;

/// An item whose files are still to be read.
struct PendingItem {
    item: Item,
    node: WalkNode,
    scan_mode: ScanMode,
    origin: ScanOrigin,
    /// The contents of a plugin's hook scripts and their helpers.
    hook_scripts: Vec<u8>,
}

impl ConfigScanner<'_> {
    pub(super) fn scan_batch(&mut self, targets: &[ScanTarget], reader: &mut BatchReader) {
        let bases = self.walker.probe_paths(targets.iter().map(|target| target.path.clone()).collect());
        let searches = targets.iter().zip(bases).enumerate();
        let mut matches = self.walker.match_patterns(
            searches
                .filter_map(|(search_index, (target, base))| Some((search_index, base?, target.pattern)))
                .collect(),
        );
        // The user's items come first, so that they are not attributed to the project.
        matches.sort_by_key(|search_match| {
            (targets[search_match.search_index].origin.scope.is_per_project(), search_match.search_index)
        });
        let mut pending_items: Vec<_> = matches
            .into_iter()
            .filter_map(|search_match| self.begin_item(&targets[search_match.search_index], search_match))
            .collect();

        let trees = pending_items
            .iter()
            .enumerate()
            .filter(|(_, pending)| pending.scan_mode == ScanMode::DirectoryTree);
        let mut files = self
            .walker
            .match_patterns(trees.map(|(index, pending)| (index, pending.node.clone(), "**")).collect());
        let single_files = pending_items.iter().enumerate().filter(|(_, pending)| {
            !matches!(pending.scan_mode, ScanMode::DirectoryTree | ScanMode::ExistenceOnly)
        });
        files.extend(single_files.map(|(search, pending)| WalkMatch {
            search_index: search,
            node: pending.node.clone(),
            directory: None,
            remaining_pattern: "",
        }));

        reader.read_nodes(&files.iter().map(|file| &file.node).collect::<Vec<_>>(), |index, content| {
            let WalkMatch { search_index: search, node, .. } = &files[index];
            match content {
                Ok(bytes) => self.add_file_content(&mut pending_items[*search], node, bytes),
                Err(error) => {
                    let pending = &mut pending_items[*search];
                    let part = self.build_unread_part(pending.item.kind, node, error);
                    pending.item.add_part(get_part_name(&pending.node, node), part);
                }
            }
        });
        pending_items.into_iter().for_each(|pending| self.finish_item(pending));
    }

    fn begin_item(&mut self, target: &ScanTarget, search_match: WalkMatch) -> Option<PendingItem> {
        let (mut origin, mut kind, mut scan_mode, mut node) =
            (target.origin.clone(), target.kind, target.scan_mode, search_match.node);
        if target.is_speculative
            && matches!(node.state, NodeState::Exists(FileType::Directory) | NodeState::Inaccessible(_))
        {
            return None;
        }
        if matches!(node.state, NodeState::Inaccessible(_)) || !search_match.remaining_pattern.is_empty() {
            (kind, scan_mode) = (ItemKind::Directory, ScanMode::File);
        } else if scan_mode == ScanMode::MatchedDirectory {
            (node, scan_mode) = (search_match.directory?, ScanMode::DirectoryTree);
        }
        if kind == ItemKind::Skill && origin.scope == Scope::User {
            // A host can also load another host's skills.
            let is_in = |get_directory: fn(&ConfigSpec) -> Option<&str>| {
                Host::ALL.into_iter().any(|host| {
                    get_directory(&host.get_spec().config).is_some_and(|directory| {
                        node.path.is_within(&self.layout.get_config_directory(host).join(directory))
                    })
                })
            };
            if is_in(|config_spec| config_spec.deleted_skills_directory) {
                return None;
            }
            origin.routine |= is_in(|config_spec| config_spec.bundled_skills_directory);
        }
        let is_instructions = matches!(scan_mode, ScanMode::WithImports(_)) && !target.is_speculative;
        origin.dormant |= is_instructions && origin.scope != Scope::Managed && self.is_excluded(&node.path);
        if origin.scope.is_per_project()
            && (origin.dormant || (!target.is_speculative && self.user_paths.contains(&node.path)))
        {
            return None;
        }
        if kind == ItemKind::Plugin && origin.plugin.is_none() {
            let name = redact::redact_name(node.path.get_file_name());
            origin.plugin = Some(Rc::new(PluginInfo {
                name,
                version: None,
                directory: node.path.clone(),
                marketplace_entry: None,
            }));
        }
        let item = self.create_item(kind, scan_mode, &node, &origin);
        // A file first seen as dormant or routine is scanned again when a loaded file references it.
        let is_low_priority = origin.dormant || origin.routine;
        if self.seen.contains(&(item.get_id(), false)) || !self.seen.insert((item.get_id(), is_low_priority))
        {
            return None;
        }
        if !origin.scope.is_per_project() && !target.is_speculative {
            self.user_paths.insert(node.path.clone());
        }
        Some(PendingItem { item, node, scan_mode, origin, hook_scripts: Vec::new() })
    }

    fn create_item(&self, kind: ItemKind, scan_mode: ScanMode, node: &WalkNode, origin: &ScanOrigin) -> Item {
        let layout = self.layout;
        let shared_location = self.find_shared_location(&node.path).filter(|_| origin.scope == Scope::Local);
        let location = shared_location
            .map_or_else(|| layout.format_path(&node.path, origin.scope.is_per_project()), str::to_owned);
        let name = match (kind, &origin.plugin) {
            (ItemKind::Plugin, Some(plugin)) => plugin.name.clone(),
            (ItemKind::Skill | ItemKind::PluginData | ItemKind::Memory, _)
                if scan_mode == ScanMode::DirectoryTree =>
            {
                node.path.get_file_name().to_owned()
            }
            _ => location.clone(),
        };
        let mut item = Item::new(origin.scope, kind, name, location);
        // A worktree's own local settings load beside the main checkout's, under the same relative name.
        if shared_location.is_none() && origin.scope == Scope::Local && item.location == LOCAL_SETTINGS {
            item.source = Some(WORKTREE_SOURCE_LABEL.to_owned());
        }
        item.version = origin
            .plugin
            .as_ref()
            .filter(|_| kind == ItemKind::Plugin)
            .and_then(|plugin| plugin.version.clone());
        origin.apply_to_item(&mut item);
        item
    }

    fn add_file_content(&mut self, pending: &mut PendingItem, node: &WalkNode, bytes: Vec<u8>) {
        if let ScanMode::Settings(schema) = pending.scan_mode {
            return self.scan_settings(&mut pending.item, &node.path, schema, &pending.origin, &bytes);
        }
        if pending.scan_mode == ScanMode::FirstInDirectory
            && (bytes.trim_ascii().is_empty() || !self.resolved_directories.insert(node.path.join("..")))
        {
            return;
        }
        let name = get_part_name(&pending.node, node);
        let is_prose_file = is_prose(node.path.get_file_name())
            || matches!(pending.scan_mode, ScanMode::WithImports(_) | ScanMode::FirstInDirectory);
        let mut part = hash_file_part(&bytes, is_prose_file || self.request.search == SearchMode::Lock);
        if is_prose_file {
            // The strict check is several times faster than the lossy one.
            let text = str::from_utf8(&bytes).map_or_else(|_| String::from_utf8_lossy(&bytes), Cow::Borrowed);
            part.warning = markdown::find_hidden_text(&text);
            if let ScanMode::WithImports(remaining_depth @ 1..) = pending.scan_mode {
                part.not_measured =
                    self.scan_imports(&text, node, remaining_depth - 1, &pending.origin).err();
            }
            if matches!(pending.item.kind, ItemKind::Subagent | ItemKind::Command)
                || (pending.item.kind == ItemKind::Skill && name == "SKILL.md")
                || (pending.item.kind == ItemKind::Plugin && is_plugin_prompt(&name))
            {
                self.add_grant_parts(pending, &text);
            }
        } else if let (ScanMode::Script(remaining_depth @ 1..), Ok(text)) =
            (pending.scan_mode, str::from_utf8(&bytes))
        {
            part.not_measured = self.scan_helpers(text, node, remaining_depth - 1, &pending.origin).err();
        }
        // Without the execute bit, a hook fails and its host continues. A lock omits the bit, because it must also
        // match on Windows.
        if matches!(pending.scan_mode, ScanMode::Script(_))
            && self.request.search != SearchMode::Lock
            && self.world.stat(&node.path).is_ok_and(|stat| stat.executable)
        {
            pending
                .item
                .add_part(EXECUTABLE_PART_NAME, hash_secret_part(None, EXECUTABLE_PART_NAME.as_bytes()));
        }
        if pending.item.version.is_some() {
            part.functional_digest = compute_functional_digest(self.layout.host, &name, &bytes);
            if name.starts_with("hooks/") && !is_prose_file {
                pending.hook_scripts.extend(&bytes);
            }
        }
        if pending.item.kind == ItemKind::Policy {
            self.policy = Some(bytes);
        }
        if !name.is_empty() && !node.real_path().is_within(pending.node.real_path()) {
            self.annotate_symlink(&mut pending.item, &name, node, &mut part);
        }
        pending.item.add_part(name, part);
    }

    /// The file's digest also covers these. They are separate parts so that a report can name them.
    fn add_grant_parts(&mut self, pending: &mut PendingItem, text: &str) {
        for (key, lines) in markdown::parse_grants(text) {
            // For a plugin, only the keys that run code.
            if pending.item.kind == ItemKind::Plugin && !matches!(key, "hooks" | "mcpServers") {
                continue;
            }
            let mut commands = markdown::extract_grant_commands(&lines);
            commands.truncate(MAX_COMMANDS);
            let shown = (key == "permissionMode").then(|| redact::redact_plain_value(&lines.concat()));
            let part = ItemPart { shown, ..hash_secret_part(self.request.key, lines.join("\n").as_bytes()) };
            pending.item.add_part(
                format!("front matter {key}"),
                part.with_command(self.scan_commands(&commands, &pending.origin)),
            );
        }
        if self.config_spec.runs_inline_commands
            && matches!(pending.item.kind, ItemKind::Skill | ItemKind::Command)
        {
            let commands: Vec<_> =
                markdown::find_inline_commands(text).take(MAX_COMMANDS).map(str::to_owned).collect();
            if let Some(lines) = self.scan_commands(&commands, &pending.origin) {
                let part = hash_secret_part(self.request.key, &normalize_text(lines.as_bytes()));
                pending.item.add_part(markdown::INLINE_COMMANDS_PART_NAME, part.with_command(Some(lines)));
            }
        }
    }

    /// Scans the scripts that `commands` run, and returns the commands as one string for the guard.
    fn scan_commands(&mut self, commands: &[String], origin: &ScanOrigin) -> Option<String> {
        let origin = ScanOrigin { plugin: None, ..origin.clone() };
        commands.iter().for_each(|command| self.scan_command(command, &origin));
        Some(commands.join("\n")).filter(|joined| !joined.is_empty())
    }

    fn build_unread_part(&self, kind: ItemKind, node: &WalkNode, error: ReadError) -> ItemPart {
        let (cause, compares_metadata) = match error {
            ReadError::Credential if kind == ItemKind::Environment => {
                ("it holds credentials".to_owned(), true)
            }
            ReadError::Credential => {
                ("it may hold credentials, so only that it exists is recorded".to_owned(), false)
            }
            ReadError::TooLarge(cause) => (cause, true),
            ReadError::Other(cause) => (cause, false),
        };
        let compares_metadata =
            compares_metadata && !(kind == ItemKind::Environment && self.request.search == SearchMode::Lock);
        let stat = compares_metadata.then(|| self.world.stat(&node.path).ok()).flatten();
        let (identity, cause) = match (&node.state, stat) {
            (NodeState::Dangling(link), _) => (link.clone(), cause),
            (_, Some(stat)) if self.request.search == SearchMode::Lock => (stat.size.to_string(), cause),
            (_, Some(stat)) => (
                format!("{} {}", stat.size, stat.modified),
                format!("{cause}, so only its size and time are compared"),
            ),
            (_, None) => (String::new(), cause),
        };
        ItemPart {
            not_measured: Some(cause),
            ..hash_secret_part(self.request.key, format!("unread {identity}").as_bytes())
        }
    }

    /// A symlink that leaves the project is itself a change. The user's own symlinks, such as a dotfile manager's, are
    /// not.
    fn annotate_symlink(&self, item: &mut Item, file: &str, node: &WalkNode, part: &mut ItemPart) {
        let note = format!(
            "links out of the tree, to {}",
            mask_secrets(&self.layout.format_path(node.real_path(), false))
        );
        if item.scope.is_per_project() && node.path.is_within(&self.layout.worktree_root) {
            if !node.real_path().is_within(&self.layout.worktree_root) {
                let name = if file.is_empty() {
                    LINK_PART_NAME.to_owned()
                } else {
                    format!("{file} {LINK_PART_NAME}")
                };
                item.add_part(
                    name,
                    ItemPart { warning: Some(note), ..hash_secret_part(None, LINK_PART_NAME.as_bytes()) },
                );
            }
        } else if !node.real_path().is_within(&self.layout.config_directory) {
            part.shown = Some(note);
        }
    }

    fn finish_item(&mut self, mut pending: PendingItem) {
        if pending.scan_mode == ScanMode::ExistenceOnly && pending.item.kind == ItemKind::Script {
            pending.item.add_part("", hash_secret_part(None, b"present"));
        } else if pending.scan_mode == ScanMode::ExistenceOnly {
            pending.item.add_part(
                "",
                self.build_unread_part(pending.item.kind, &pending.node, ReadError::Credential),
            );
        }
        let has_settings =
            matches!(pending.scan_mode, ScanMode::Settings(_)) && pending.item.parts.is_empty();
        if pending.item.parts.is_empty() && !has_settings {
            return;
        }
        if pending.node.real_path() != &pending.node.path {
            let mut note = ItemPart::default();
            self.annotate_symlink(&mut pending.item, "", &pending.node, &mut note);
            if let Some(first) = pending.item.parts.values_mut().next().filter(|first| first.shown.is_none())
            {
                first.shown = note.shown;
            }
        }
        if pending.item.kind == ItemKind::Plugin {
            mark_printed_documentation(&mut pending.item, &pending.hook_scripts);
            self.plan_plugin_settings(&pending.node.path, &pending.origin, |file| {
                pending.item.parts.contains_key(file)
            });
        }
        if !pending.item.parts.is_empty() {
            let is_plugin = pending.item.kind == ItemKind::Plugin;
            self.add_item(pending.item);
            if is_plugin {
                self.scan_marketplace_entry(&pending.origin);
            }
        }
    }
}

impl ScanOrigin {
    pub(super) fn apply_to_item(&self, item: &mut Item) {
        item.via = self.via.clone();
        (item.routine, item.dormant, item.checkout_only) = (self.routine, self.dormant, self.checkout_only);
    }
}

fn is_plugin_prompt(file: &str) -> bool {
    file.ends_with("SKILL.md") || file.starts_with("agents/") || file.starts_with("commands/")
}

fn get_part_name(item: &WalkNode, file: &WalkNode) -> String {
    file.path.strip_base(&item.path).unwrap_or(file.path.get_file_name()).to_owned()
}
