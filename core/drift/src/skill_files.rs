//! Finds the Markdown file behind a skill or command that Claude Code is about to load.

use std::collections::BTreeSet;

use forestay_analyzer::limits::MAX_TEXT_BYTES;
use forestay_base::context::Context;
use forestay_base::path::AbsPath;
use forestay_base::text::decode_text;
use forestay_base::world::{QueryError, QueryResult, World};
use forestay_hosts::Host;
use forestay_hosts::config::ScanRevision;

use crate::layout::ProjectLayout;
use crate::scan::markdown::{find_inline_commands, split_front_matter};
use crate::scan::{self, SearchMode};
use crate::snapshot::ItemKind;

pub struct SkillFile {
    pub path: AbsPath,
    /// The directory of the plugin or skill that contains the file.
    pub root: AbsPath,
    pub text: QueryResult<String>,
}

impl SkillFile {
    /// Returns the value of a top-level key, with its continuation lines.
    pub fn get_front_matter_value(&self, key: &str) -> Option<&str> {
        let front_matter = split_front_matter(self.text.as_ref().ok()?).0;
        let line =
            front_matter.lines().find(|line| line.split(':').next().map(str::trim_end) == Some(key))?;
        let value = front_matter[line.as_ptr().addr() - front_matter.as_ptr().addr()..].split_once(':')?.1;
        let starts_next_key = |&(index, _): &(usize, _)| !value[index + 1..].starts_with([' ', '\t', '-']);
        let end = value.match_indices('\n').find(starts_next_key).map_or(value.len(), |(index, _)| index);
        Some(value[..end].trim().trim_matches(['"', '\'']))
    }

    pub fn list_argument_names(&self) -> Vec<&str> {
        let names = self.get_front_matter_value("arguments").unwrap_or_default();
        names.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|name| !name.is_empty()).collect()
    }

    /// Returns each inline command with its zero-based line.
    pub fn list_inline_commands(&self) -> Vec<(usize, &str)> {
        let text = self.text.as_deref().unwrap_or_default();
        let line_ends: Vec<_> =
            text.match_indices('\n').map(|(index, _)| text.as_ptr().addr() + index).collect();
        find_inline_commands(text)
            .map(|command| (line_ends.partition_point(|&end| end < command.as_ptr().addr()), command))
            .collect()
    }

    fn has_name(&self, name: &str) -> bool {
        let directory = self.path.join("..");
        let file_name = if self.path.get_file_name().eq_ignore_ascii_case("SKILL.md") {
            Some(directory.get_file_name())
        } else {
            self.path.get_file_name().strip_suffix(".md")
        };
        file_name == Some(name) || self.get_front_matter_value("name") == Some(name)
    }
}

/// Returns every file that `name` may select, in any scope. A skill that is built into the host has none.
pub fn find_skill_files(
    name: &str,
    project: &AbsPath,
    context: &Context,
    world: &dyn World,
) -> Vec<SkillFile> {
    let layout = ProjectLayout::discover_layout(Host::ClaudeCode, project, context, world);
    let unqualified_name = name.trim().rsplit([':', '/']).next().unwrap_or_default();
    let find_with = |search| {
        let known_directories = &BTreeSet::new();
        let request = scan::ScanRequest {
            layout: &layout,
            search,
            key: None,
            known_directories,
            include_plugin_data: false,
            revision: ScanRevision::CURRENT,
            tracked_paths: &[],
        };
        let mut files = Vec::new();
        for item in scan::scan_configuration(&request, context, world).snapshot.items.into_values() {
            let root = layout.resolve_path(&layout.worktree_root, &item.location);
            let relative_paths = item.parts.keys().filter(|part| match item.kind {
                ItemKind::Command => part.is_empty(),
                ItemKind::Skill => part.eq_ignore_ascii_case("SKILL.md"),
                ItemKind::Plugin => part.ends_with(".md") && !part.contains("node_modules/"),
                _ => false,
            });
            for path in relative_paths.map(|relative_path| root.join(relative_path)) {
                let text = world
                    .read_file(&path, MAX_TEXT_BYTES as u64)
                    .map(|bytes| decode_text(&bytes).into_owned());
                let file = SkillFile { path, root: root.clone(), text };
                if file.text != Err(QueryError::NotFound) && file.has_name(unqualified_name) {
                    files.push(file);
                }
            }
        }
        files
    };
    Some(find_with(SearchMode::Quick))
        .filter(|files| !files.is_empty())
        .unwrap_or_else(|| find_with(SearchMode::Full))
}
