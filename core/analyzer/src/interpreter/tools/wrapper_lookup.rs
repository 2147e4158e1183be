//! Identifies wrappers and interpreters from the tool tables, without running the analyzer.

use super::{interpreters, normalize_program_name, table};
use crate::args::ParsedArgs;

/// Returns true if `name` has the same tool table as one of `tools`.
fn shares_tool_table(name: &str, tools: &[&str]) -> bool {
    let entry = table::find_tool(name);
    tools
        .iter()
        .any(|tool| entry.zip(table::find_tool(tool)).is_some_and(|(entry, tool)| std::ptr::eq(entry, tool)))
}

/// Returns true if the program `word` executes a script or inline code.
pub fn is_interpreter(word: &str) -> bool {
    let name = normalize_program_name(word);
    name == "source"
        || word == "."
        || interpreters::is_known_interpreter(&name)
        || shares_tool_table(&name, &["sh", "fish", "nu", "powershell", "cmd"])
}

/// Returns the index in `argv` of the command that a wrapper such as `timeout 5s` or `uv run` starts.
pub fn find_wrapped_command_index(argv: &[String]) -> Option<usize> {
    let (program, raw) = argv.split_first()?;
    let name = normalize_program_name(program);
    let tool = table::find_tool(&name)?;
    let args = ParsedArgs::parse(raw, tool.value_options, tool.style);
    let command = match shares_tool_table(&name, &["sudo", "env", "xargs", "parallel"]) {
        true => args.get_args_from_operand(0),
        false => table::find_wrapped_command(tool, &args)?,
    };
    (!command.is_empty()).then(|| argv.len() - command.len())
}
