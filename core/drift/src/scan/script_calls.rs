//! Finds the `package.json` scripts that a shell command may run.
//!
//! A script name is only a candidate: it has no effect unless the package defines it. The syntax of all package
//! managers is therefore accepted for each, and behind any wrapper.

use forestay_analyzer::{TokenRole, split_shell_tokens};
use forestay_base::word_list::contains_word;

use crate::command_words::get_base_name;

const MAX_NESTED_SHELLS: usize = 4;
/// The search of a command stops once it has more calls than this.
pub(crate) const MAX_CALLS: usize = 1000;
const MAX_ARGUMENTS: usize = 100;
const MAX_DIRECTORY_BYTES: usize = 4096;
const PACKAGE_MANAGERS: &str = "bun npm pnpm yarn yarnpkg";
/// Each operand of these is a script name or a glob.
const SCRIPT_RUNNERS: &str = "npm-run-all npm-run-all2 run-p run-s";
const DIRECTORY_OPTIONS: &str = "--cwd --dir --prefix -C";
const WORKSPACE_OPTIONS: &str = "--filter --workspace -F -w workspace";
const ALL_WORKSPACES_OPTIONS: &str = "--recursive --workspaces --ws -r -ws foreach recursive workspaces";
const INSTALL_SCRIPTS: &[&str] = &["install", "prepublish", "prepare"];

#[derive(Debug, Default)]
pub(crate) struct ScriptCall {
    /// As written, from `cd` and options. It is empty for the command's own directory.
    pub directory: String,
    /// Script names or globs, without their `pre` and `post` scripts.
    pub names: Vec<String>,
    /// Selectors of the workspace packages in which the scripts run.
    pub workspaces: Vec<String>,
}

pub(crate) fn find_script_calls(command: &str) -> Vec<ScriptCall> {
    let mut calls = Vec::new();
    if ["npm", "yarn", "bun", "run-", "--run"].iter().any(|word| command.contains(word)) {
        collect_calls(command, "", 0, &mut calls);
    }
    calls
}

fn collect_calls(command: &str, initial_directory: &str, depth: usize, calls: &mut Vec<ScriptCall>) {
    if depth > MAX_NESTED_SHELLS || calls.len() > MAX_CALLS {
        return;
    }
    let (mut directory, mut outer_directories) = (initial_directory.to_owned(), Vec::new());
    for words in split_shell_tokens(command).split(|word| word.role == TokenRole::Separator) {
        let words: Vec<_> = words.iter().filter(|word| !word.text.starts_with('#')).collect();
        if words.first().is_some_and(|word| word.text.starts_with('(')) {
            outer_directories.push(directory.clone());
        }
        let ends_subshell =
            words.last().is_some_and(|word| word.text.ends_with(')') && !word.text.contains("$("));
        let arguments = words.iter().take_while(|word| word.role == TokenRole::Word);
        let argv: Vec<_> =
            arguments.clone().map(|word| strip_parentheses(&word.to_unquoted()).to_owned()).collect();
        let prints_arguments = argv.first().is_some_and(|program| contains_word("echo printf", program));
        for (index, word) in arguments.enumerate() {
            for substitution in word.text.split("$(").skip(1).chain(word.text.split('`').skip(1).step_by(2)) {
                collect_calls(
                    substitution.split(')').next().unwrap_or_default(),
                    &directory,
                    depth + 1,
                    calls,
                );
            }
            if calls.len() > MAX_CALLS {
                return;
            }
            if prints_arguments {
                continue;
            }
            // A quoted command, as in `sh -c '…'`.
            if argv[index].contains(char::is_whitespace) {
                let nested_command = shlex::split(word.text)
                    .map_or_else(|| argv[index].clone(), |fragments| fragments.concat());
                collect_calls(&nested_command, &directory, depth + 1, calls);
            }
            match (argv[index].as_str(), argv.get(index + 1)) {
                ("cd" | "pushd", Some(target)) => directory = join_directory(&directory, target),
                (program, _) => calls.extend(parse_call(program, &argv[index + 1..], &directory)),
            }
        }
        if ends_subshell {
            directory = outer_directories.pop().unwrap_or(directory);
        }
    }
}

fn strip_parentheses(word: &str) -> &str {
    let word = word.trim_start_matches('(');
    if word.contains('(') { word } else { word.trim_end_matches(')') }
}

fn join_directory(base: &str, path: &str) -> String {
    let is_absolute = path.starts_with(['/', '~', '$', '%']) || path.get(1..2) == Some(":");
    if base.is_empty() || is_absolute || base.len() > MAX_DIRECTORY_BYTES {
        path.to_owned()
    } else {
        format!("{base}/{path}")
    }
}

fn parse_call(program: &str, arguments: &[String], directory: &str) -> Option<ScriptCall> {
    let arguments = &arguments[..arguments.len().min(MAX_ARGUMENTS)];
    let mut call = ScriptCall { directory: directory.to_owned(), ..ScriptCall::default() };
    // Without a version, as in `npx pnpm@9`, or a Windows extension.
    let name = get_base_name(program).split(['@', '.']).next()?;
    match program.split_once(':') {
        // The shorthand of `concurrently`.
        Some((manager, script)) if contains_word(PACKAGE_MANAGERS, manager) => {
            call.names.push(script.to_owned())
        }
        _ if contains_word(PACKAGE_MANAGERS, name) => parse_arguments(name, arguments, &mut call),
        _ if contains_word(SCRIPT_RUNNERS, name) => call.names.extend(arguments.iter().cloned()),
        _ if name == "node" => {
            let mut words = arguments.iter().flat_map(|argument| argument.splitn(2, '='));
            words.find(|word| *word == "--run")?;
            call.names.push(words.next()?.to_owned());
        }
        _ => return None,
    }
    Some(call)
}

fn parse_arguments(manager: &str, arguments: &[String], call: &mut ScriptCall) {
    let (mut follows_option, mut has_script) = (false, false);
    let mut arguments = arguments.iter().map(String::as_str).take_while(|argument| *argument != "--");
    while let Some(argument) = arguments.next() {
        let (option, attached_value) =
            argument.split_once('=').map_or((argument, None), |(option, value)| (option, Some(value)));
        let may_be_value = std::mem::take(&mut follows_option);
        if contains_word(DIRECTORY_OPTIONS, option) {
            let value = attached_value.or_else(|| arguments.next()).unwrap_or_default();
            call.directory = join_directory(&call.directory, value);
        } else if contains_word(WORKSPACE_OPTIONS, option) && (manager, option) != ("pnpm", "-w") {
            call.workspaces.extend(attached_value.or_else(|| arguments.next()).map(str::to_owned));
        } else if contains_word(ALL_WORKSPACES_OPTIONS, option) {
            call.workspaces.push("*".to_owned());
        } else if argument.starts_with('-') {
            follows_option = attached_value.is_none();
        } else if !has_script && !contains_word("run run-script rum urn", argument) {
            let implied_names = match argument {
                "ci" | "i" | "install" => INSTALL_SCRIPTS,
                "restart" => &["stop", "start"],
                "t" | "tst" => &["test"],
                _ => &[],
            };
            call.names.extend(implied_names.iter().chain([&argument]).map(|name| (*name).to_owned()));
            // After an unknown option, this word may be its value and the next one the script.
            has_script = !may_be_value;
        }
    }
    if manager == "yarn" && call.names.is_empty() {
        call.names.extend(INSTALL_SCRIPTS.iter().map(|name| (*name).to_owned()));
    }
}
