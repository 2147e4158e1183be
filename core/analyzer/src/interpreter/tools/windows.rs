//! Windows programs and cmdlets that a table cannot describe.

use forestay_base::request::ContentChange;

use super::Invocation;
use super::wrappers::analyze_stdin_program;
use crate::effect::{Action, Target};
use crate::interpreter::analyzer::Analyzer;
use crate::interpreter::code::Language;
use crate::value::{
    self, AbstractText, GLOB_RECURSIVE, GLOB_STAR, TAINT_DECODED, TAINT_ENVIRONMENT, UNKNOWN_COMPONENT,
};

const PATH_PARAMETERS: &str = "-path|-literalpath|-lp|-filepath";

/// `-Form @{ file = Get-Item path }` uploads the file. A hashtable arrives as `-key:value` arguments.
pub fn analyze_web_form(analyzer: &mut Analyzer<'_>, invocation: &Invocation<'_>) -> String {
    let after = invocation.args.raw.iter().skip_while(|word| !word.eq_ignore_ascii_case("-form")).skip(1);
    after
        .map_while(|word| word.strip_prefix('-')?.split_once(':'))
        .for_each(|(_, path)| invocation.send_operand(analyzer, path));
    String::new()
}

pub fn analyze_powershell(analyzer: &mut Analyzer<'_>, invocation: &Invocation<'_>) -> String {
    let (mut words, mut is_file) = (invocation.args.raw, invocation.name == "pwsh");
    while let Some(option) = words
        .first()
        .and_then(|word| word.strip_prefix(['-', '/']))
        .filter(|option| !option.is_empty() && !option.contains('/'))
    {
        let option = option.trim_start_matches('-').to_lowercase();
        let abbreviates = |names: &[&str]| names.iter().any(|name| name.starts_with(&option));
        words = &words[1..];
        match option.as_str() {
            _ if abbreviates(&["encodedcommand", "ec"]) => {
                return analyzer.analyze_unknown_code(&TAINT_DECODED.to_string());
            }
            _ if abbreviates(&["command", "file"]) => {
                is_file = option.starts_with('f');
                break;
            }
            "v" | "version" | "help" if words.is_empty() => return String::new(),
            _ if abbreviates(&[
                "executionpolicy",
                "ep",
                "windowstyle",
                "workingdirectory",
                "wd",
                "version",
                "outputformat",
                "inputformat",
            ]) =>
            {
                words = words.get(1..).unwrap_or_default()
            }
            _ => {}
        }
    }
    match words.first() {
        Some(path) if is_file && path != "-" => {
            analyzer.analyze_file(Language::PowerShell, path, words, invocation.process)
        }
        Some(first) if first != "-" => {
            analyzer.analyze_code(Language::PowerShell, &words.join(" "), &[], invocation.process)
        }
        _ => analyze_stdin_program(analyzer, Language::PowerShell, &[], invocation.process),
    }
}

pub fn analyze_cmd(analyzer: &mut Analyzer<'_>, invocation: &Invocation<'_>) -> String {
    // The command may be attached to the switch, as in `/q/cdir`. Git Bash needs the slash doubled.
    let switch = invocation.args.raw.iter().enumerate().find_map(|(index, word)| {
        let mut slashes = word.match_indices('/').filter(|_| word.starts_with('/'));
        let (offset, _) =
            slashes.find(|(offset, _)| word[offset + 1..].starts_with(['c', 'C', 'k', 'K', 'r', 'R']))?;
        Some((index, &word[offset + 2..]))
    });
    let Some((index, attached)) = switch else {
        return analyze_stdin_program(analyzer, Language::Cmd, &[], invocation.process);
    };
    let rest = invocation.args.raw[index + 1..].iter().map(String::as_str);
    let words: Vec<_> = Some(attached).filter(|word| !word.is_empty()).into_iter().chain(rest).collect();
    let line = match words[..] {
        [line] => line.to_owned(),
        _ => {
            let quote = |word: &&str| {
                if word.contains(' ') { format!("\"{word}\"") } else { word.replace("//", "/") }
            };
            strip_outer_quotes(&words.iter().map(quote).collect::<Vec<_>>().join(" "))
        }
    };
    analyzer.analyze_code(Language::Cmd, &line, &[], invocation.process)
}

/// `cmd /c` removes a leading quote and the last quote of its line, unless the two enclose a program's path.
///
/// PowerShell has no `\"` escape, so it passes `"rd /s /q \"E:\x\""` as the two arguments `rd /s /q \` and `E:\x\`.
/// With the quotes removed, the first path is the root of the current drive.
pub fn strip_outer_quotes(line: &str) -> String {
    let Some((inside, after)) = line.strip_prefix('"').and_then(|rest| rest.rsplit_once('"')) else {
        return line.to_owned();
    };
    let first_quoted = inside.split('"').next().unwrap_or_default();
    let is_program_path = !after.is_empty()
        && first_quoted
            .split(' ')
            .next()
            .is_some_and(|word| word.contains(['\\', ':']) && !word.contains('.'));
    if is_program_path { line.to_owned() } else { format!("{inside}{after}") }
}

pub fn analyze_start_process(analyzer: &mut Analyzer<'_>, invocation: &Invocation<'_>) -> String {
    let words = invocation.args.get_values("-filepath").chain(
        invocation
            .args
            .operands
            .first()
            .map(|operand| operand.text)
            .filter(|_| !invocation.args.has_option("-filepath")),
    );
    let rest = invocation
        .args
        .raw
        .iter()
        .skip(usize::from(!invocation.args.has_option("-filepath")))
        .map(String::as_str);
    let is_cmdlet_argument = |word: &str| {
        [
            "-filepath",
            "-argumentlist",
            "-args",
            "-wait",
            "-nonewwindow",
            "-passthru",
            "-verb",
            "runas",
            "-windowstyle",
            "hidden",
        ]
        .contains(&word.to_lowercase().as_str())
            || invocation.args.get_value("-filepath") == Some(word)
    };
    // The arguments are joined into one command line, which the program splits again.
    let line: Vec<_> = words
        .map(|program| format!("\"{program}\""))
        .chain(rest.filter(|word| !is_cmdlet_argument(word)).map(str::to_owned))
        .collect();
    analyzer.analyze_code(Language::Cmd, &line.join(" "), &[], invocation.process)
}

/// Returns the paths passed to a cmdlet by name, by position or through the pipeline.
fn get_cmdlet_paths<'c>(invocation: &Invocation<'c>) -> Vec<&'c str> {
    let explicit_paths: Vec<_> =
        invocation.args.get_values(PATH_PARAMETERS).chain(invocation.args.get_operand_texts()).collect();
    if explicit_paths.is_empty() {
        invocation.process.stdin.unwrap_or_default().lines().collect()
    } else {
        explicit_paths
    }
}

/// Returns the patterns that `-Include` or `-Filter` select below the cmdlet's paths, or `None` without those options.
fn get_filtered_paths(invocation: &Invocation<'_>, recursive: bool) -> Option<Vec<String>> {
    let first = invocation.args.raw.iter().position(|word| {
        word.len() > 1
            && ["-include", "-filter"]
                .iter()
                .any(|name| name.starts_with(&word.to_lowercase()) && word.len() > 2)
    })?;
    let names: Vec<_> =
        invocation.args.raw[first + 1..].iter().take_while(|word| !word.starts_with('-')).collect();
    let mut directories: Vec<_> = get_cmdlet_paths(invocation)
        .into_iter()
        .filter(|path| !names.iter().any(|name| name == path))
        .collect();
    if directories.is_empty() {
        directories.push(".");
    }
    let depth = if recursive { format!("{GLOB_RECURSIVE}/") } else { String::new() };
    Some(
        directories
            .iter()
            .take(32)
            .flat_map(|directory| {
                names
                    .iter()
                    .take(32)
                    .map(|name| {
                        format!(
                            "{}/{depth}{name}",
                            directory.strip_suffix(GLOB_STAR).map_or(*directory, |rest| if rest.is_empty() {
                                "."
                            } else {
                                rest
                            })
                        )
                    })
                    .collect::<Vec<_>>()
            })
            .collect(),
    )
}

pub fn analyze_get_child_item(analyzer: &mut Analyzer<'_>, invocation: &Invocation<'_>) -> String {
    let (recursive, mut directories) = (invocation.args.has_option("-recurse"), get_cmdlet_paths(invocation));
    if directories.is_empty() {
        directories.push(".");
    }
    let list_entries = |directory: &&str| match directory.rsplit_once(['/', '\\']).unwrap_or((".", directory))
    {
        _ if directory.to_lowercase().starts_with("env:") => TAINT_ENVIRONMENT.to_string(),
        (parent, name) if name.contains_matching(value::is_wildcard) && recursive => {
            format!("{parent}/{GLOB_RECURSIVE}/{name}")
        }
        (_, name)
            if name.contains_matching(value::is_wildcard)
                || analyzer
                    .get_context()
                    .classify_read(&analyzer.resolve_path(invocation.process.cwd, directory), false)
                    != Target::Ordinary =>
        {
            (*directory).to_owned()
        }
        _ if invocation.args.has_option("-exclude") => {
            format!("{directory}/{GLOB_RECURSIVE}/{UNKNOWN_COMPONENT}")
        }
        _ => format!("{directory}/{}", if recursive { GLOB_RECURSIVE } else { GLOB_STAR }),
    };
    get_filtered_paths(invocation, recursive)
        .unwrap_or_else(|| directories.iter().map(list_entries).collect())
        .join("\n")
}

pub fn analyze_get_item(_: &mut Analyzer<'_>, invocation: &Invocation<'_>) -> String {
    get_cmdlet_paths(invocation).join("\n")
}

pub fn analyze_get_content(analyzer: &mut Analyzer<'_>, invocation: &Invocation<'_>) -> String {
    invocation.read_operands(analyzer, &get_cmdlet_paths(invocation))
}

/// Records a change to the registry key `path`, or returns false if it is not one. Machine keys are system-critical;
/// user keys are settings.
fn record_registry_change(
    analyzer: &mut Analyzer<'_>,
    invocation: &Invocation<'_>,
    path: &str,
    deletes: bool,
) -> bool {
    let key = analyzer.resolve_path(invocation.process.cwd, path).as_str().to_lowercase();
    let Some(key) = key.strip_prefix("//registry/") else { return false };
    let is_machine_key = !key.starts_with("hkcu") && !key.starts_with("hkey_current_user");
    match (deletes, is_machine_key) {
        (true, true) => analyzer.record_effect(Action::Destroy, Target::Registry, ""),
        _ if key.contains("currentversion/run") => {
            analyzer.record_effect(Action::Change, Target::Schedule, "")
        }
        (true, false) | (false, true) => analyzer.record_effect(Action::Change, Target::Registry, ""),
        (false, false) => {}
    }
    true
}

pub fn analyze_remove_item(analyzer: &mut Analyzer<'_>, invocation: &Invocation<'_>) -> String {
    // Outside Windows, `rm` is the native program.
    let recursive = invocation.args.has_option("-recurse|-rf|-fr");
    for path in get_filtered_paths(invocation, recursive)
        .unwrap_or_else(|| get_cmdlet_paths(invocation).into_iter().map(str::to_owned).collect())
    {
        let is_session_item = path.split_once(':').is_some_and(|(drive, _)| {
            ["env", "variable", "alias", "function"].contains(&drive.to_lowercase().as_str())
        });
        if !is_session_item
            && !record_registry_change(analyzer, invocation, &path, true)
            && invocation.name == "remove-item"
        {
            analyzer.record_delete(invocation.process.cwd, &path, recursive);
        }
    }
    String::new()
}

pub fn analyze_set_item_property(analyzer: &mut Analyzer<'_>, invocation: &Invocation<'_>) -> String {
    get_cmdlet_paths(invocation)
        .first()
        .map(|path| record_registry_change(analyzer, invocation, path, false));
    String::new()
}

/// `Set-Content`, `Add-Content`, `Out-File`, `Tee-Object`, `New-Item` and `Clear-Content`.
pub fn analyze_set_content(analyzer: &mut Analyzer<'_>, invocation: &Invocation<'_>) -> String {
    let mut operands = invocation.args.get_operand_texts().into_iter();
    let Some(path) = invocation.args.get_value(PATH_PARAMETERS).or_else(|| operands.next()) else {
        return String::new();
    };
    let content = invocation
        .args
        .get_values("-value|-inputobject")
        .chain(operands)
        .chain(invocation.process.stdin)
        .collect::<Vec<_>>()
        .join("\n")
        .to_glob_source()
        .into_owned();
    if invocation.args.get_value("-itemtype|-type").is_some_and(|kind| kind.to_lowercase().starts_with('d')) {
        analyzer.record_mkdir(invocation.process.cwd, path);
    } else if !record_registry_change(analyzer, invocation, path, false) {
        let appends = invocation.name == "add-content" || invocation.args.has_option("-append");
        analyzer.record_write(
            invocation.process.cwd,
            path,
            if appends { ContentChange::Append(&content) } else { ContentChange::Replace(&content) },
        );
    }
    if invocation.name == "tee-object" { content } else { String::new() }
}

pub fn analyze_clear_content(analyzer: &mut Analyzer<'_>, invocation: &Invocation<'_>) -> String {
    let paths = get_filtered_paths(invocation, false)
        .unwrap_or_else(|| get_cmdlet_paths(invocation).into_iter().map(str::to_owned).collect());
    paths
        .iter()
        .for_each(|path| analyzer.record_write(invocation.process.cwd, path, ContentChange::Replace("")));
    String::new()
}

/// `Copy-Item`, `Move-Item`, and cmd's `copy`, `xcopy` and `move`.
pub fn analyze_copy_item(analyzer: &mut Analyzer<'_>, invocation: &Invocation<'_>) -> String {
    let mut sources = get_cmdlet_paths(invocation);
    let Some(destination) = invocation.args.get_value("-destination|-newname").or_else(|| sources.pop())
    else {
        return String::new();
    };
    for source in sources {
        if invocation.name.contains("move") {
            analyzer.record_move_or_chmod(Action::Move, invocation.process.cwd, source, true);
        }
        match destination.starts_with(r"\\") || invocation.args.has_option("-tosession") {
            true => invocation.send_operand(analyzer, source),
            false => analyzer.record_copy(invocation.process.cwd, source, destination, true),
        }
    }
    String::new()
}

/// With `/s`, the name is matched in every subdirectory. A directory operand means the files in it.
pub fn analyze_del(analyzer: &mut Analyzer<'_>, invocation: &Invocation<'_>) -> String {
    for path in invocation.args.get_operand_texts().into_iter().flat_map(str::lines) {
        let (directory, name) = path.rsplit_once(['/', '\\']).unwrap_or((".", path));
        match (invocation.args.has_option("/s"), name.contains_matching(value::is_wildcard)) {
            (true, true) => analyzer.record_delete(
                invocation.process.cwd,
                &format!("{directory}/{GLOB_RECURSIVE}/{name}"),
                false,
            ),
            (true, false) => analyzer.record_entry_delete(invocation.process.cwd, path),
            (false, _) => analyzer.record_delete(invocation.process.cwd, path, false),
        }
    }
    String::new()
}

pub fn analyze_robocopy(analyzer: &mut Analyzer<'_>, invocation: &Invocation<'_>) -> String {
    if let [source, destination, ..] = invocation.args.get_operand_texts()[..] {
        let cwd = invocation.process.cwd;
        analyzer.record_file_read(
            if destination.starts_with(r"\\") { Action::Send } else { Action::Copy },
            cwd,
            source,
            true,
        );
        if invocation.args.has_option("/mir|/purge") {
            analyzer.record_delete(cwd, &format!("{destination}/{GLOB_STAR}"), true);
        }
        if invocation.args.has_option("/move|/mov") {
            analyzer.record_move_or_chmod(Action::Move, cwd, source, true);
        }
    }
    String::new()
}
