//! Reads git's configuration files.

use std::iter::Peekable;
use std::str::Chars;

use super::Repository;
use crate::context::Context;
use crate::path::AbsPath;
use crate::text::decode_text;
use crate::world::World;

const MAX_FILE_BYTES: u64 = 16 << 20;
/// Includes may form a cycle.
const MAX_FILE_COUNT: usize = 64;

/// A setting as (key, value). The key is normalized by [`normalize_key`].
pub type GitSetting = (String, String);

/// Lowercases the section and the name. A subsection is case-sensitive.
pub fn normalize_key(key: &str) -> String {
    match key.split_once('.').and_then(|(section, rest)| Some((section, rest.rsplit_once('.')?))) {
        Some((section, (subsection, name))) => {
            format!("{}.{subsection}.{}", section.to_ascii_lowercase(), name.to_ascii_lowercase())
        }
        None => key.to_ascii_lowercase(),
    }
}

/// Returns the system, user and repository settings, in ascending precedence. Every conditional include is read.
pub fn read_settings(
    repository: Option<&Repository>,
    context: &Context,
    world: &dyn World,
) -> Vec<GitSetting> {
    let home = &context.home;
    let mut paths = vec![
        home.join("/etc/gitconfig"),
        home.join(context.get_env_var("XDG_CONFIG_HOME").unwrap_or(".config")).join("git/config"),
        home.join(".gitconfig"),
    ];
    paths.extend(context.get_env_var("GIT_CONFIG_GLOBAL").map(|path| home.join(path)));
    if let Some(repository) = repository {
        paths.extend([
            repository.common_directory.join("config"),
            repository.git_directory.join("config.worktree"),
        ]);
    }
    let mut reader = GitConfigReader { home, world, settings: Vec::new(), file_count: 0 };
    paths.iter().for_each(|path| reader.read_file(path));
    reader.settings
}

struct GitConfigReader<'r> {
    home: &'r AbsPath,
    world: &'r dyn World,
    settings: Vec<GitSetting>,
    file_count: usize,
}

impl GitConfigReader<'_> {
    fn read_file(&mut self, path: &AbsPath) {
        self.file_count += 1;
        let bytes = self.world.read_file(path, MAX_FILE_BYTES).unwrap_or_default();
        for (key, value) in parse_settings(&decode_text(&bytes)) {
            let is_include =
                key == "include.path" || (key.starts_with("includeif.") && key.ends_with(".path"));
            if is_include && self.file_count < MAX_FILE_COUNT {
                let directory = path.join("..");
                self.read_file(
                    &value
                        .strip_prefix("~/")
                        .map_or_else(|| directory.join(&value), |rest| self.home.join(rest)),
                );
            }
            self.settings.push((key, value));
        }
    }
}

fn parse_settings(text: &str) -> Vec<GitSetting> {
    let text = text.replace("\r\n", "\n");
    let (mut chars, mut section, mut settings) = (text.chars().peekable(), String::new(), Vec::new());
    while let Some(&first) = chars.peek() {
        if chars.next_if_eq(&'[').is_some() {
            section = read_name(&mut chars).to_ascii_lowercase();
            if chars.peek().is_some_and(|c| c.is_whitespace()) {
                section = format!("{section}.{}", read_value(&mut chars, ']'));
            }
        } else if first.is_ascii_alphabetic() {
            let key = format!("{section}.{}", read_name(&mut chars).to_ascii_lowercase());
            while chars.next_if(|&c| c == ' ' || c == '\t').is_some() {}
            let value = if chars.next_if_eq(&'=').is_some() {
                read_value(&mut chars, '\n')
            } else {
                "true".to_owned()
            };
            settings.push((key, value));
        } else if let Some('#' | ';') = chars.next() {
            chars.find(|&c| c == '\n');
        }
    }
    settings
}

fn read_name(chars: &mut Peekable<Chars<'_>>) -> String {
    std::iter::from_fn(|| chars.next_if(|&c| c.is_ascii_alphanumeric() || c == '-' || c == '.')).collect()
}

/// Reads up to an unquoted `terminator` or comment, without the quotes and the surrounding spaces.
fn read_value(chars: &mut Peekable<Chars<'_>>, terminator: char) -> String {
    let (mut value, mut is_quoted, mut trimmed_length) = (String::new(), false, 0);
    while let Some(c) = chars.next_if(|&c| is_quoted || !(c == terminator || c == '#' || c == ';')) {
        match c {
            '"' => is_quoted = !is_quoted,
            '\\' => value.extend(chars.next().filter(|&c| c != '\n').map(|c| match c {
                'n' => '\n',
                't' => '\t',
                c => c,
            })),
            c if c.is_whitespace() && !is_quoted => {
                value.extend((!value.is_empty()).then_some(c));
                continue;
            }
            c => value.push(c),
        }
        trimmed_length = value.len();
    }
    value.truncate(trimmed_length);
    value
}
