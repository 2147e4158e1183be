//! Finds the local scripts that a command runs, and the helpers that a script loads.

use forestay_analyzer::{TokenRole, split_shell_tokens};
use std::collections::{BTreeMap, BTreeSet};

use forestay_base::path::AbsPath;
use forestay_base::word_list::contains_word;
use forestay_hosts::Host;

use crate::command_words::{get_base_name, get_leading_command, is_assignment, is_keyword, is_script_name};

const MAX_NESTED_SHELLS: usize = 4;
const MAX_VARIABLE_BYTES: usize = 1000;
pub(crate) const MAX_HELPERS: usize = 300;

/// Programs that read the source files they are given, and do not run them.
const READ_ONLY_TOOLS: &str = "biome black diff eslint flake8 gofmt goimports grep isort ls mypy oxlint prettier pylint \
    pyright rg rubocop ruff shellcheck shfmt tsc wc";

/// The suffixes that Node and similar runtimes try for a path without an extension.
const MODULE_SUFFIXES: [&str; 4] = [".js", ".ts", "/index.js", "/index.ts"];

/// Returns the words of `line` that may name a script, as written. Files that a command only reads or writes, such as a
/// log or a database, are omitted because they change frequently.
pub(crate) fn find_command_scripts(line: &str) -> Vec<String> {
    let mut paths = Vec::new();
    collect_script_paths(line, 0, &mut paths);
    paths
}

fn collect_script_paths(line: &str, depth: usize, paths: &mut Vec<String>) {
    if depth > MAX_NESTED_SHELLS {
        return;
    }
    let (mut expects_program, mut expects_script, mut wrapped_index) = (true, false, None);
    let (mut directory, mut previous) = (None::<String>, String::new());
    let (mut program, mut variables) = (String::new(), BTreeMap::new());
    let words = split_shell_tokens(line);
    for (index, word) in words.iter().enumerate().filter(|(_, word)| !word.text.starts_with('#')) {
        for substitution in ["$(", "<("].iter().flat_map(|open| word.text.split(open).skip(1)) {
            collect_script_paths(substitution.split(')').next().unwrap_or_default(), depth + 1, paths);
        }
        let text = expand_leading_variable(word.to_unquoted(), &variables);
        if let Some((name, value)) =
            text.split_once('=').filter(|_| is_assignment(&text) && text.len() <= MAX_VARIABLE_BYTES)
        {
            variables.insert(name.to_owned(), value.to_owned());
        }
        let text = text.trim_start_matches(['(', '{']);
        let text = if text.contains('(') { text } else { text.trim_end_matches(')') };
        let previous_word = std::mem::replace(&mut previous, text.to_owned());
        let mut add_path = |path: String| {
            paths.extend(
                directory
                    .iter()
                    .filter(|_| !path.starts_with(['/', '~', '$']))
                    .map(|cd| format!("{cd}/{path}")),
            );
            paths.push(path);
        };
        expects_program |= wrapped_index == Some(index);
        if word.role == TokenRole::Separator {
            (expects_program, expects_script) = (true, false);
        } else if word.role == TokenRole::Redirect
            || previous_word.trim_start_matches('&').starts_with('>')
            || text.is_empty()
        {
        } else if matches!(previous_word.as_str(), "cd" | "--directory" | "--cwd" | "--prefix") {
            directory = Some(text.to_owned());
        } else if expects_script && previous_word == "-m" {
            let module = text.replace('.', "/");
            for directory in ["", "src/"] {
                add_path(format!("{directory}{module}.py"));
                add_path(format!("{directory}{module}/__main__.py"));
            }
            text.clone_into(&mut program);
            expects_script = false;
        } else if expects_script && is_inline_code_option(&previous_word) {
            let inner = shlex::split(word.text).map_or_else(|| text.to_owned(), |pieces| pieces.concat());
            // A POSIX shell would drop the separators of a Windows path.
            collect_script_paths(
                if previous_word.ends_with('c') && previous_word != "/c" { &inner } else { text },
                depth + 1,
                paths,
            );
            expects_script = false;
        } else if text.starts_with('-') || is_inline_code_option(text) || is_assignment(text) {
            text.split_once('=')
                .into_iter()
                .filter(|(_, value)| is_script_name(value))
                .for_each(|(_, value)| add_path(value.to_owned()));
        } else if is_installed_interpreter(text) && (expects_program || text != ".") {
            (expects_program, expects_script) = (false, true);
            text.clone_into(&mut program);
        } else if !(is_keyword(text) || text == "run" || text.bytes().all(|byte| byte.is_ascii_digit())) {
            let is_checked = !expects_program
                && READ_ONLY_TOOLS.split(' ').any(|known| known == get_base_name(&program))
                && !matches!(previous_word.as_str(), "-c" | "--config");
            if expects_script
                || (is_script_name(text) && !is_checked)
                || (expects_program && text.contains(['/', '\\']))
            {
                add_path(text.to_owned());
            }
            if expects_script && !is_script_name(text) {
                get_entry_point_suffixes(get_base_name(&program))
                    .iter()
                    .for_each(|suffix| add_path(format!("{text}{suffix}")));
            }
            if expects_program {
                text.clone_into(&mut program);
                let mut command = get_leading_command(&words[index..]);
                text.clone_into(&mut command[0]);
                wrapped_index = forestay_analyzer::find_wrapped_command_index(&command)
                    .map(|relative_index| index + relative_index);
            }
            (expects_program, expects_script) = (false, false);
        }
    }
}

/// Expands a leading variable that the line itself has set, as in `D=tools; $D/x.sh`.
fn expand_leading_variable(word: String, variables: &BTreeMap<String, String>) -> String {
    let expanded_word = word.strip_prefix('$').and_then(|rest| {
        let (name, rest) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        Some(format!("{}{rest}", variables.get(name.trim_matches(['{', '}']))?))
    });
    expanded_word.unwrap_or(word)
}

/// Returns the suffixes that `interpreter` appends to a directory or an extensionless name to find the script.
fn get_entry_point_suffixes(interpreter: &str) -> &'static [&'static str] {
    match interpreter {
        "bun" | "node" | "ts-node" | "tsx" => &MODULE_SUFFIXES,
        _ if interpreter.starts_with("python") => &["/__main__.py"],
        _ => &[],
    }
}

fn is_inline_code_option(option: &str) -> bool {
    (option.starts_with('-') && option.ends_with('c'))
        || ["/c", "-command"].iter().any(|known| known.eq_ignore_ascii_case(option))
}

/// Excludes a script that only has an interpreter's name, such as `hooks/cmd`.
fn is_installed_interpreter(word: &str) -> bool {
    let is_installed = !word.contains(['/', '\\'])
        || word.starts_with('/')
        || word.ends_with(".exe")
        || ["bin/", "shims/", "Scripts"].iter().any(|directory| word.contains(directory));
    is_installed && forestay_analyzer::is_interpreter(word)
}

/// Whether the system's package manager owns the program, and updates it.
pub(crate) fn is_system_program(path: &AbsPath) -> bool {
    let system_directories =
        ["/bin/", "/sbin/", "/usr/bin/", "/usr/sbin/", "/dev/", "/proc/", "/opt/homebrew/", "C:/Windows/"];
    system_directories.iter().any(|directory| path.as_str().starts_with(directory))
}

pub(crate) fn is_shell_script(name: &str, text: &str) -> bool {
    match text.strip_prefix("#!").and_then(|rest| rest.lines().next()) {
        Some(shebang) => shebang.split_whitespace().any(|word| word.ends_with("sh")),
        None => name
            .rsplit_once('.')
            .is_none_or(|(_, extension)| contains_word("bash bat cmd ps1 sh zsh", extension)),
    }
}

pub(crate) fn has_known_directory_prefix(path: &str) -> bool {
    let variable = path.strip_prefix('$').and_then(|rest| rest.split_once('/')).map(|(name, _)| name);
    path.starts_with("~/")
        || variable.is_some_and(|name| {
            name == "HOME" || Host::iter_specs().any(|spec| spec.project_variable == Some(name))
        })
}

/// Returns the paths that a script may run or load, relative to its own directory or a known one. The search stops
/// after [`MAX_HELPERS`] is exceeded.
pub(crate) fn find_helper_paths(script_name: &str, text: &str) -> BTreeSet<String> {
    let mut paths = BTreeSet::new();
    for line in text.lines().map(str::trim).filter(|line| !line.starts_with('#') && !line.starts_with("//")) {
        if script_name.ends_with(".py") {
            paths.extend(list_python_import_paths(line));
        }
        let is_source_line = line.starts_with("source ") || line.starts_with(". ");
        let is_import_line = line.contains("require") || line.contains("import") || line.contains(" from ");
        if let Some(name) = line.strip_prefix("require_relative") {
            paths.insert(format!("{}.rb", name.trim_matches([' ', '(', ')', '"', '\''])));
        }
        let unbraced =
            line.contains('$').then(|| line.replace("${", "$").replace("\"/", "/").replace("}/", "/"));
        let line = unbraced.as_deref().unwrap_or(line);
        for token in line.split(|c: char| !(c.is_alphanumeric() || "._-/$~".contains(c))) {
            // What comes before the first `/` in `$DIR/lib.sh` or `$(dirname "$0")/lib.sh` is the directory.
            let path = if token.starts_with(['$', '/']) && !has_known_directory_prefix(token) {
                token.split_once('/').map_or("", |(_, rest)| rest)
            } else {
                token
            };
            if is_script_name(path) || (is_source_line && token.contains('/')) {
                paths.insert(path.to_owned());
                // TypeScript imports `./a.ts` by its compiled name.
                paths.extend(
                    path.strip_suffix("js")
                        .filter(|_| script_name.ends_with("ts"))
                        .map(|stem| format!("{stem}ts")),
                );
            } else if is_import_line && (path.starts_with("./") || path.starts_with("../")) {
                paths.extend(MODULE_SUFFIXES.map(|suffix| format!("{path}{suffix}")));
            }
        }
        if paths.len() > MAX_HELPERS {
            break;
        }
    }
    paths
}

/// The files that `import a, b.c` or `from ..a import b` may load.
fn list_python_import_paths(line: &str) -> Vec<String> {
    let (package, names) = match line.strip_prefix("from ").and_then(|rest| rest.split_once(" import ")) {
        Some((package, names)) => (package.trim(), names),
        None => ("", line.strip_prefix("import ").unwrap_or_default()),
    };
    let relative = package.trim_start_matches('.');
    let parent_prefix = "../".repeat((package.len() - relative.len()).saturating_sub(1));
    let names =
        names.split(',').filter_map(|name| name.split([' ', '(', ')', ';']).find(|word| !word.is_empty()));
    // Capitalized names are classes and constants, which are most of the names imported from a package.
    let names = names.filter(|name| package.is_empty() || !name.starts_with(char::is_uppercase));
    let modules = names.map(|name| format!("{relative}.{name}")).chain([relative.to_owned()]);
    let paths = modules
        .filter(|module| !module.is_empty())
        .map(|module| module.trim_start_matches('.').replace('.', "/"));
    paths
        .flat_map(|path| [format!("{parent_prefix}{path}.py"), format!("{parent_prefix}{path}/__init__.py")])
        .collect()
}
