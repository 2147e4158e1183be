//! Programs that run a command over a list of paths: `find`, `fd`, `xargs` and `parallel`.

use super::Invocation;
use crate::interpreter::analyzer::{Analyzer, ProcessEnvironment};
use crate::interpreter::code::Language;
use crate::value::{self, AbstractText, GLOB_RECURSIVE, GLOB_STAR, UNKNOWN_COMPONENT};

/// The `find` primaries that do not narrow the selection, each with its number of values.
const NON_FILTERING_PRIMARIES: [(&str, usize); 17] = [
    ("-type", 1),
    ("-xtype", 1),
    ("-mindepth", 1),
    ("-maxdepth", 1),
    ("-printf", 1),
    ("-regextype", 1),
    ("-depth", 0),
    ("-xdev", 0),
    ("-mount", 0),
    ("-print", 0),
    ("-print0", 0),
    ("-ls", 0),
    ("-a", 0),
    ("-and", 0),
    ("-follow", 0),
    ("-true", 0),
    ("-prune", 0),
];

/// The files that the tests of one `-o` alternative select.
#[derive(Clone, Default)]
struct FileSelection {
    name_patterns: Vec<String>,
    /// A test on time, size or similar selects only some of the files.
    is_narrowed: bool,
    /// Only empty files or broken symlinks are selected.
    selects_no_data: bool,
}

impl FileSelection {
    fn to_path_patterns(&self, roots: &[&str], is_shallow: bool) -> Vec<String> {
        let depth = if is_shallow { String::new() } else { format!("/{GLOB_RECURSIVE}") };
        let suffixes = match self.name_patterns.as_slice() {
            _ if self.selects_no_data => Vec::new(),
            [] if self.is_narrowed => vec![format!("/{GLOB_RECURSIVE}/{UNKNOWN_COMPONENT}")],
            [] if is_shallow => vec![format!("/{GLOB_STAR}"), format!("/.{GLOB_STAR}")],
            [] => vec![depth],
            name_patterns => name_patterns.iter().map(|name| format!("{depth}/{name}")).collect(),
        };
        roots.iter().flat_map(|root| suffixes.iter().map(move |suffix| format!("{root}{suffix}"))).collect()
    }
}

pub fn analyze_find(analyzer: &mut Analyzer<'_>, invocation: &Invocation<'_>) -> String {
    let mut words = invocation.args.raw;
    while words
        .first()
        .is_some_and(|word| matches!(word.as_str(), "-H" | "-L" | "-P" | "-E" | "-x" | "-s" | "-d"))
    {
        words = &words[1..];
    }
    let (roots, mut words) =
        words.split_at(words.iter().take_while(|word| !word.starts_with(['-', '(', '!'])).count());
    let roots: Vec<_> = if roots.is_empty() { vec!["."] } else { roots.iter().map(String::as_str).collect() };
    // An empty path is an error, not the root directory.
    let roots: Vec<_> = roots.into_iter().filter(|root| !root.is_empty()).collect();
    let is_shallow = words.windows(2).any(|pair| pair == ["-maxdepth", "1"]);
    let (mut selection, mut group_stack) =
        (FileSelection::default(), Vec::<(bool, FileSelection, Vec<FileSelection>)>::new());
    let (mut negated, mut exec_output, mut selections) = (false, String::new(), Vec::new());
    while let Some(word) = words.split_off_first() {
        if !analyzer.charge_step(roots.len() * selection.name_patterns.len() * 64) {
            break;
        }
        let is_negated = std::mem::take(&mut negated);
        match word.as_str() {
            "!" | "-not" => negated = !is_negated,
            "(" => group_stack.push((is_negated, std::mem::take(&mut selection), Vec::new())),
            "-o" | "-or" | "," => match group_stack.last_mut() {
                Some((_, _, alternatives)) => alternatives.push(std::mem::take(&mut selection)),
                None => selections.push(std::mem::take(&mut selection)),
            },
            ")" => {
                let Some((is_negated, outer_selection, mut alternatives)) = group_stack.pop() else {
                    continue;
                };
                alternatives.push(std::mem::replace(&mut selection, outer_selection));
                if !is_negated && alternatives.iter().all(|alternative| !alternative.name_patterns.is_empty())
                {
                    selection.name_patterns =
                        alternatives.into_iter().flat_map(|alternative| alternative.name_patterns).collect();
                } else {
                    selection.is_narrowed = true;
                }
            }
            "-name" | "-iname" | "-path" | "-ipath" | "-wholename" => match words.split_off_first() {
                Some(_) if is_negated => selection.is_narrowed = true,
                Some(pattern) if word.ends_with("name") || selection.name_patterns.is_empty() => {
                    selection.name_patterns = vec![
                        pattern
                            .trim_start_matches("./")
                            .trim_start_matches("*/")
                            .with_wildcards()
                            .into_owned(),
                    ];
                }
                // `-name '*.js' -path '*/dist/*'`
                Some(pattern) => {
                    let directory =
                        pattern.trim_start_matches("./").trim_matches(['*', '/']).with_wildcards();
                    selection
                        .name_patterns
                        .iter_mut()
                        .for_each(|name| *name = format!("{directory}/{GLOB_RECURSIVE}/{name}"));
                }
                None => {}
            },
            "-regex" | "-iregex" => {
                let extension = words
                    .split_off_first()
                    .and_then(|regex| regex.trim_end_matches('$').rsplit_once(r"\."))
                    .map(|(_, extension)| extension);
                match extension
                    .filter(|extension| !is_negated && extension.chars().all(char::is_alphanumeric))
                {
                    Some(extension) => selection.name_patterns = vec![format!("{GLOB_STAR}.{extension}")],
                    None => selection.is_narrowed = true,
                }
            }
            "-empty" if !is_negated => selection.selects_no_data = true,
            "-xtype" if words.first().is_some_and(|kind| kind == "l") => selection.selects_no_data = true,
            // Pruned paths are skipped, unless an action follows.
            "-prune" if words.first().is_some_and(|next| next == "-o") => selection.selects_no_data = true,
            "-delete" => selection
                .to_path_patterns(&roots, is_shallow)
                .iter()
                .for_each(|path| analyzer.record_delete(invocation.process.cwd, path, false)),
            "-exec" | "-execdir" | "-ok" | "-okdir" => {
                let command;
                (command, words) = words.split_at(
                    words.iter().position(|word| word == ";" || word == "+").unwrap_or(words.len()),
                );
                words.split_off_first();
                exec_output += &analyze_for_each_item(
                    analyzer,
                    command,
                    "{}",
                    &selection.to_path_patterns(&roots, is_shallow),
                    invocation.process,
                );
                selection.is_narrowed = true;
            }
            primary => match NON_FILTERING_PRIMARIES.iter().find(|(name, _)| *name == primary) {
                Some((_, value_count)) => words = words.get(*value_count..).unwrap_or_default(),
                None => selection.is_narrowed = true,
            },
        }
    }
    selections.push(selection);
    if !exec_output.is_empty() && !invocation.args.raw.iter().any(|word| word.starts_with("-print")) {
        return exec_output;
    }
    selections
        .iter()
        .flat_map(|selection| selection.to_path_patterns(&roots, is_shallow))
        .map(|path| path + "\n")
        .collect::<String>()
        + &exec_output
}

fn analyze_for_each_item(
    analyzer: &mut Analyzer<'_>,
    command: &[String],
    placeholder: &str,
    items: &[String],
    process: ProcessEnvironment<'_>,
) -> String {
    let (mut output, process) = (String::new(), ProcessEnvironment { stdin: Some(""), ..process });
    let estimate_cost = |item: &str| {
        command.iter().map(|word| word.len() + word.matches(placeholder).count() * item.len() + 32).sum()
    };
    for item in items {
        if analyzer.charge_step(estimate_cost(item)) {
            output += &super::analyze_command(
                analyzer,
                &command.iter().map(|word| word.replace(placeholder, item)).collect::<Vec<_>>(),
                process,
            );
        }
    }
    output
}

pub fn analyze_fd(analyzer: &mut Analyzer<'_>, invocation: &Invocation<'_>) -> String {
    let raw = invocation.args.raw;
    let exec_index = raw
        .iter()
        .position(|word| matches!(word.as_str(), "-x" | "-X" | "--exec" | "--exec-batch"))
        .unwrap_or(raw.len());
    let operands: Vec<_> = invocation
        .args
        .operands
        .iter()
        .filter(|operand| operand.index < exec_index)
        .map(|operand| operand.text)
        .collect();
    let pattern = operands
        .first()
        .map(|pattern| pattern.replace(['\\', '^', '$'], ""))
        .filter(|pattern| !matches!(pattern.as_str(), "" | "." | ".*"));
    let mut name_patterns: Vec<_> = invocation
        .args
        .get_values("-e|--extension")
        .map(|extension| format!("{GLOB_STAR}.{extension}"))
        .collect();
    name_patterns.extend(
        pattern.filter(|_| name_patterns.is_empty()).map(|pattern| pattern.with_wildcards().into_owned()),
    );
    let roots = operands.get(1..).filter(|roots| !roots.is_empty()).unwrap_or(&["."]);
    let paths = FileSelection {
        name_patterns,
        is_narrowed: !invocation.args.has_option("-H|-u|--hidden") && roots == ["."],
        ..FileSelection::default()
    }
    .to_path_patterns(roots, false);
    let Some(command) = raw.get(exec_index + 1..) else { return paths.join("\n") };
    let placeholder = (!command.iter().any(|word| word.contains("{}"))).then(|| "{}".to_owned());
    analyze_for_each_item(
        analyzer,
        &command.iter().cloned().chain(placeholder).collect::<Vec<_>>(),
        "{}",
        &paths,
        invocation.process,
    )
}

pub fn analyze_xargs(analyzer: &mut Analyzer<'_>, invocation: &Invocation<'_>) -> String {
    let input = invocation
        .args
        .get_value("-a|--arg-file")
        .map_or_else(|| invocation.get_stdin(), |path| invocation.read_operand(analyzer, path));
    let command = invocation.args.get_args_from_operand(0);
    let placeholder = invocation
        .args
        .get_value("-I|-J|--replace")
        .or(invocation.args.has_option("-i|--replace").then_some("{}"))
        .filter(|placeholder| !placeholder.is_empty());
    let by_line = placeholder.is_some() || invocation.args.has_option("-0|--null|-d|--delimiter");
    if command.is_empty() || !analyzer.charge_step(input.len() * 32) {
        return input;
    }
    let items = input
        .split(|c: char| c == '\n' || c == '\0' || (!by_line && c.is_whitespace()))
        .filter(|item| !item.is_empty());
    let items: Vec<_> =
        items.map(|item| if by_line { item } else { item.trim_matches(['"', '\'']) }.to_owned()).collect();
    match placeholder {
        Some(placeholder) => {
            analyze_for_each_item(analyzer, command, placeholder, &items, invocation.process)
        }
        None => super::analyze_command(
            analyzer,
            &[command, &items].concat(),
            ProcessEnvironment { stdin: Some(""), ..invocation.process },
        ),
    }
}

/// GNU parallel passes its command to a shell.
pub fn analyze_parallel(analyzer: &mut Analyzer<'_>, invocation: &Invocation<'_>) -> String {
    let mut groups = invocation.args.get_args_from_operand(0).split(|word| word.starts_with(":::"));
    let mut command = groups.next().unwrap_or_default().join(" ");
    let mut items: Vec<_> = groups.flatten().cloned().collect();
    if items.is_empty() {
        items = invocation.get_stdin().lines().map(str::to_owned).collect();
    }
    if !command.contains("{}") {
        command += " {}";
    }
    let build_command_line = |item: &String| {
        if command == " {}" {
            item.clone()
        } else {
            command.replace("{}", &value::quote_words(std::slice::from_ref(item)))
        }
    };
    let process = ProcessEnvironment { stdin: Some(""), ..invocation.process };
    items
        .iter()
        .map(|item| {
            if analyzer.is_aborted() {
                String::new()
            } else {
                analyzer.analyze_code(Language::Bash, &build_command_line(item), &[], process)
            }
        })
        .collect()
}
