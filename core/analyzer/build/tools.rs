//! Compiles `data/tools`.

use std::collections::BTreeMap;

use forestay_codegen::{Result, load_directory, to_variant_name};
use serde::Deserialize;

use crate::notation::{compile_pattern, compile_selectors};

/// The keys of a case, in the order in which their operations apply. `write` is last, because it stores the output of
/// the others.
const OPERATION_ORDER: [&str; 30] = [
    "change",
    "cmd",
    "delete",
    "delete_tree",
    "destroy",
    "discard",
    "edit",
    "truncate",
    "execute",
    "format_device",
    "mongo",
    "mongo_file",
    "archive",
    "read_to_stdout",
    "set_permissions",
    "stdout",
    "publish",
    "read",
    "redis",
    "read_target",
    "run",
    "run_remote",
    "send",
    "send_text",
    "shell",
    "shell_remote",
    "sql",
    "sql_file",
    "write_target",
    "write",
];

/// The keys of a case that are not operations.
const ATTRIBUTE_KEYS: [&str; 3] = ["match", "git_pathspecs", "git_refs"];

type CaseTable = BTreeMap<String, String>;

#[derive(Deserialize, Default)]
#[serde(deny_unknown_fields, default)]
struct ToolTable {
    aliases: String,
    value_options: String,
    option_style: Option<String>,
    no_op_options: String,
    handler: Option<String>,
    cases: Vec<CaseTable>,
    /// Each command with the id of the rule that it matches, or `none`. Only the tests run them.
    examples: BTreeMap<String, String>,
}

pub fn compile_tools() -> Result<String> {
    let (mut tool_indices, mut tools) = (BTreeMap::new(), Vec::new());
    for (name, tool) in load_directory::<BTreeMap<String, ToolTable>>("data/tools")?.into_iter().flatten() {
        for name in tool.aliases.split_whitespace().chain([name.as_str()]) {
            if tool_indices.insert(name.to_owned(), tools.len()).is_some() {
                return Err(format!("the tool {name} has two tables").into());
            }
        }
        tools.push(compile_tool(&tool).map_err(|error| format!("the table of the tool {name}: {error}"))?);
    }
    let (tool_indices, tools) = (Vec::from_iter(tool_indices), tools.join(",\n"));
    Ok(format!(
        "static NAMES: &[(&str, usize)] = &{tool_indices:?};\nstatic TOOLS: &[ToolTable] = &[{tools}];\n"
    ))
}

fn compile_tool(tool: &ToolTable) -> Result<String> {
    if tool.examples.is_empty() {
        return Err(r#"`examples` is missing; add one, such as { "tool destroy" = "cloud.destroy" }"#.into());
    }
    let style = tool.option_style.as_deref().unwrap_or("gnu");
    let cases =
        tool.cases.iter().map(|case| compile_case(case, style == "windows")).collect::<Result<Vec<_>>>()?;
    // A handler may wrap a command whose `--help` is not its own.
    let help_option = match (style, &tool.handler) {
        ("cmdlet", _) => "-whatif",
        (_, None) => "--help",
        _ => "",
    };
    Ok(format!(
        "ToolTable {{ value_options: {:?}, style: OptionStyle::{}, no_op_options: {:?}, handler: {}, cases: &[{}] }}",
        tool.value_options.split_whitespace().collect::<Vec<_>>().join(" "),
        to_variant_name(style),
        format!("{} {help_option}", tool.no_op_options).trim(),
        tool.handler.as_ref().map_or("None".to_owned(), |path| format!("Some(super::{path})")),
        cases.join(", "),
    ))
}

fn compile_case(case: &CaseTable, has_slash_options: bool) -> Result<String> {
    if let Some(key) =
        case.keys().find(|key| !OPERATION_ORDER.iter().chain(&ATTRIBUTE_KEYS).any(|known| known == key))
    {
        return Err(format!("unknown key `{key}`; the operations are {}", OPERATION_ORDER.join(", ")).into());
    }
    let operations =
        OPERATION_ORDER.iter().filter_map(|key| Some(compile_operation(key, case.get(*key)?, case)));
    let operations = operations.collect::<Result<Vec<_>>>()?.join(", ");
    let pattern = compile_pattern(case.get("match").map_or("", String::as_str), has_slash_options)?;
    Ok(format!("ToolCase {{ pattern: {pattern}, operations: &[{operations}] }}"))
}

fn compile_operation(key: &str, value: &str, case: &CaseTable) -> Result<String> {
    let format_record = |action: &str| {
        format!("RecordEffect(Action::{}, Target::{})", to_variant_name(action), to_variant_name(value))
    };
    let variant = match key {
        "discard"
            if value == "changes"
                && let Some(selectors) = case.get("git_pathspecs") =>
        {
            format!("DiscardWorktree({})", compile_selectors(selectors)?)
        }
        "discard" if let Some(selectors) = case.get("git_refs") => {
            format!("DiscardRefs(Target::{}, {})", to_variant_name(value), compile_selectors(selectors)?)
        }
        "destroy" | "discard" | "change" | "publish" | "execute" => format_record(key),
        "read_target" => format_record("read"),
        "write_target" => format_record("write"),
        "stdout" => format!("Stdout(OutputKind::{})", to_variant_name(value)),
        "sql" | "mongo" | "redis" | "cmd" => {
            format!("Code(Language::{}, {})", to_variant_name(key), compile_selectors(value)?)
        }
        _ if let Some(language) = key.strip_suffix("_file") => {
            format!("CodeFile(Language::{}, {})", to_variant_name(language), compile_selectors(value)?)
        }
        _ => format!("{}({})", to_variant_name(key), compile_selectors(value)?),
    };
    Ok(format!("ToolOperation::{variant}"))
}
