//! Models what programs do. Tool tables describe most of them; a program with its own grammar has a handler here.

mod agents;
mod archive;
mod containers;
mod files;
mod find;
mod frameworks;
mod git;
mod interpreters;
mod make;
mod network;
pub mod nosql;
mod package_scripts;
pub mod patch;
mod path_utilities;
mod print;
mod remote;
mod search;
mod shell_escapes;
pub mod sql;
mod stream_editors;
mod system;
mod table;
mod windows;
pub mod wrapper_lookup;
mod wrappers;

use std::borrow::Cow;

pub use print::format_printf;
pub use windows::strip_outer_quotes;

use super::analyzer::{Analyzer, ProcessEnvironment};
use super::bash::ShellDialect;
use crate::args::ParsedArgs;
use crate::effect::{Action, Resource, Target};
use crate::value::literal::unescape_path;
use crate::value::{
    AbstractText, AbstractValue, TAINT_CREDENTIAL, TAINT_PROVIDER_KEY, UNKNOWN_CODE, UNKNOWN_TEXT,
    is_unconstrained, is_wildcard,
};

/// The name of the fallback table for programs without their own.
const ANY_PROGRAM: &str = "*";

pub struct Invocation<'p> {
    /// The program name, normalized as in the tool tables.
    pub name: &'p str,
    pub args: ParsedArgs<'p>,
    pub process: ProcessEnvironment<'p>,
}

impl Invocation<'_> {
    /// Returns the program's stdin, or unknown text if the user or the agent could type it.
    fn get_stdin(&self) -> String {
        self.process.stdin.map_or_else(|| UNKNOWN_TEXT.to_string(), str::to_owned)
    }

    fn read_operand(&self, analyzer: &mut Analyzer<'_>, path: &str) -> String {
        if matches!(path, "-" | "/dev/stdin") {
            self.get_stdin()
        } else {
            analyzer.record_read(self.process.cwd, path)
        }
    }

    /// Returns the contents of `paths`, or stdin if `paths` is empty.
    fn read_operands(&self, analyzer: &mut Analyzer<'_>, paths: &[&str]) -> String {
        if paths.is_empty() {
            self.get_stdin()
        } else {
            paths.iter().map(|path| self.read_operand(analyzer, path)).collect()
        }
    }

    fn send_operand(&self, analyzer: &mut Analyzer<'_>, path: &str) {
        let content = if matches!(path, "-" | "." | "/dev/stdin") {
            self.get_stdin()
        } else {
            analyzer.record_file_read(Action::Send, self.process.cwd, path, true)
        };
        // Unless a secret file was just recorded, check for one inside an archive or a pipe.
        if !analyzer
            .get_effects()
            .last()
            .is_some_and(|effect| effect.action == Action::Send && effect.target == Target::Secret)
        {
            analyzer.record_send(&content);
        }
    }
}

/// Returns `word` as the tool tables spell it: lowercase, without directory, Windows extension or version.
pub fn normalize_program_name(word: &str) -> Cow<'_, str> {
    let base = word.rsplit(['/', '\\']).next().unwrap_or_default().trim_start_matches('=');
    if table::find_tool(base).is_some() {
        return Cow::Borrowed(base);
    }
    let name = base.replace(is_unconstrained, "").to_lowercase();
    if name.contains_matching(is_wildcard) && word.contains('/') {
        // Of the tools that `/bin/r?` may match, the most dangerous is tried first.
        return ["rm"]
            .into_iter()
            .chain(table::list_tool_names())
            .find(|tool| name.matches_glob(tool))
            .map_or(Cow::Owned(name.clone()), Cow::Borrowed);
    }
    let name = [".exe", ".cmd", ".bat", ".com"]
        .iter()
        .find_map(|extension| name.strip_suffix(extension))
        .unwrap_or(&name);
    // `prisma@latest`, `python3.12`, `mkfs.ext4`
    let short_names = [
        name.split('@').next(),
        Some(name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.' || c == '-')),
        name.split('.').next().filter(|stem| *stem == "mkfs"),
    ];
    Cow::Owned(
        [Some(name)]
            .into_iter()
            .chain(short_names)
            .flatten()
            .find(|name| table::find_tool(name).is_some())
            .unwrap_or(name)
            .to_owned(),
    )
}

pub fn is_shell(word: &str) -> bool {
    let name = normalize_program_name(word);
    ShellDialect::from_program_name(&name).is_some()
        || matches!(&*name, "cmd" | "powershell" | "pwsh" | "login")
}

pub fn is_known_tool(name: &str) -> bool {
    table::find_tool(name).is_some()
}

/// Analyzes the command `argv`, and returns the abstract value of its output.
pub fn analyze_command(
    analyzer: &mut Analyzer<'_>,
    argv: &[String],
    process: ProcessEnvironment<'_>,
) -> String {
    let Some((program, raw)) = argv.split_first() else { return String::new() };
    analyzer.with_nested_scope(|analyzer| {
        if !analyzer.charge_bytes(raw.len() * 16) {
            return String::new();
        }
        if program.is_fully_unknown() {
            return analyze_dynamic_program(analyzer, argv, process);
        }
        // In `eval "${CMD}x"` the variable is code as much as in `eval "$CMD"`.
        if program.starts_with(UNKNOWN_CODE)
            && !program.contains(['/', '\\'])
            && raw.iter().all(|word| word.is_fully_unknown())
        {
            analyzer.analyze_unknown_code(&program.replace(|c| !is_unconstrained(c), ""));
        }
        let name = normalize_program_name(program);
        if analyzer.records_all_effects() {
            let line = AbstractValue::from_encoded([&[name.to_string()], raw].concat().join(" "));
            let cwd = unescape_path(process.cwd).into_owned();
            analyzer.record_resource_effect(Action::Run, Target::Ordinary, Resource::Command { line, cwd });
        }
        let script_output = interpreters::analyze_executable(analyzer, argv, process);
        let Some(tool) = table::find_tool(&name).or_else(|| table::find_tool(ANY_PROGRAM)) else {
            return String::new();
        };
        let invocation =
            Invocation { name: &name, args: ParsedArgs::parse(raw, tool.value_options, tool.style), process };
        // A `--help` or `--dry-run` after `--` belongs to the wrapped command.
        let options_end = invocation.args.double_dash_end.unwrap_or(usize::MAX);
        if invocation.args.is_no_op(tool.no_op_options, options_end) {
            return UNKNOWN_TEXT.to_string();
        }
        match (table::apply_tool_table(analyzer, tool, &invocation), tool.handler) {
            (table_output, Some(handler)) => Some(handler(analyzer, &invocation))
                .filter(|_| table_output.is_none())
                .or(table_output)
                .unwrap_or_default(),
            (Some(table_output), None) => table_output,
            (None, None) => {
                record_operand_paths(analyzer, raw, process);
                script_output.unwrap_or_else(|| get_unknown_output(process))
            }
        }
    })
}

/// Returns the output of an unknown program, which may forward its stdin. It is assumed to use a credential without
/// printing it.
fn get_unknown_output(process: ProcessEnvironment<'_>) -> String {
    process.stdin.unwrap_or_default().to_unknown().replace([TAINT_CREDENTIAL, TAINT_PROVIDER_KEY], "")
}

/// If all effects are recorded, records a read of each argument in `raw`, because any argument of an unknown program
/// may be a path.
fn record_operand_paths(analyzer: &mut Analyzer<'_>, raw: &[String], process: ProcessEnvironment<'_>) {
    if analyzer.records_all_effects() {
        for word in raw.iter().filter(|word| !word.is_empty() && word.len() < 4096) {
            let text = word.split_once('=').map_or(word.as_str(), |(_, value)| value);
            if !text.starts_with('-') && analyzer.charge_step(text.len()) {
                analyzer.record_path_effect(
                    Action::Read,
                    Target::Ordinary,
                    &analyzer.resolve_path(process.cwd, text),
                );
            }
        }
    }
}

fn analyze_dynamic_program(
    analyzer: &mut Analyzer<'_>,
    argv: &[String],
    process: ProcessEnvironment<'_>,
) -> String {
    // In `sh -c "$CC -o x x.c"` the variable names a program, as it would without the `sh -c`.
    let is_program_name = argv[1..].iter().any(|word| !word.is_fully_unknown());
    analyzer.analyze_unknown_code(&if is_program_name {
        argv[0].get_taint_labels()
    } else {
        argv[0].clone()
    });
    analyzer.record_effect(Action::Execute, Target::Opaque, "");
    match argv.get(1).map(String::as_str) {
        // `$RM -rf ~`
        Some("-rf" | "-fr" | "-Rf" | "-fR") => {
            analyze_command(analyzer, &[&["rm".to_owned()], &argv[1..]].concat(), process)
        }
        // `$SUDO rm -rf /`, where the variable is a wrapper or empty.
        Some(_) => analyze_command(analyzer, &argv[1..], process),
        None => get_unknown_output(process),
    }
}
