//! Applies the tool tables compiled from `data/tools`. `docs/extending.md` describes their notation.

use forestay_base::path::AbsPath;
use forestay_base::request::ContentChange;

use super::Invocation;
use crate::args::pattern::{Condition, OperandPattern, Pattern};
use crate::args::selector::{Selector, Selectors, select_arguments, select_command};
use crate::args::{Operand, OptionStyle, ParsedArgs};
use crate::effect::{Action, Resource, Target};
use crate::interpreter::analyzer::Analyzer;
use crate::interpreter::code::Language;
use crate::value::{
    self, AbstractText, AbstractValue, TAINT_CREDENTIAL, TAINT_DECODED, TAINT_ENVIRONMENT, TAINT_NETWORK,
    TRUSTED_INIT_OUTPUT, UNKNOWN_COMPONENT, UNKNOWN_TEXT,
};

pub type Handler = fn(&mut Analyzer<'_>, &Invocation<'_>) -> String;

pub struct ToolTable {
    pub value_options: &'static str,
    pub style: OptionStyle,
    /// Options that make the tool do nothing, such as `--dry-run`.
    pub no_op_options: &'static str,
    pub handler: Option<Handler>,
    pub cases: &'static [ToolCase],
}

pub struct ToolCase {
    pattern: Pattern,
    operations: &'static [ToolOperation],
}

#[derive(Clone, Copy)]
enum ToolOperation {
    RecordEffect(Action, Target),
    /// Discards uncommitted changes. The selectors give the pathspecs.
    DiscardWorktree(Selectors),
    /// Discards the selected git refs.
    DiscardRefs(Target, Selectors),
    Read(Selectors),
    /// Read the file, and print some or all of its lines unchanged.
    ReadToStdout(Selectors),
    Archive(Selectors),
    Send(Selectors),
    SendText(Selectors),
    Write(Selectors),
    Truncate(Selectors),
    Edit(Selectors),
    FormatDevice(Selectors),
    Delete(Selectors),
    DeleteTree(Selectors),
    SetPermissions(Selectors),
    Run(Selectors),
    RunRemote(Selectors),
    Shell(Selectors),
    ShellRemote(Selectors),
    Code(Language, Selectors),
    CodeFile(Language, Selectors),
    Stdout(OutputKind),
}

#[derive(Clone, Copy)]
enum OutputKind {
    Fetched,
    Decoded,
    Environment,
    Credential,
    Setup,
    Name,
    /// The names of all resources.
    Everything,
    /// The path of a cache.
    Cache,
}

include!(concat!(env!("OUT_DIR"), "/tools.rs"));

pub fn find_tool(name: &str) -> Option<&'static ToolTable> {
    // Cloud cmdlets are too numerous to list, so `remove-az*` matches a whole family.
    let find_by_prefix = || {
        let rest = name.strip_prefix("remove-")?;
        let matches_prefix =
            |tool_name: &str| Some(rest.starts_with(tool_name.strip_prefix("remove-")?.strip_suffix('*')?));
        NAMES.iter().find(|(tool_name, _)| matches_prefix(tool_name) == Some(true))
    };
    let exact = NAMES.binary_search_by_key(&name, |(name, _)| name).ok().map(|index| &NAMES[index]);
    exact.or_else(find_by_prefix).map(|(_, tool)| &TOOLS[*tool])
}

pub fn list_tool_names() -> impl Iterator<Item = &'static str> {
    NAMES.iter().map(|(name, _)| *name)
}

impl ToolCase {
    /// Returns the operands that remain for the operations, or `None` if this case does not match.
    fn match_operands<'c>(&self, args: &'c ParsedArgs<'_>) -> Option<&'c [Operand<'c>]> {
        let wraps_command = self
            .operations
            .iter()
            .any(|operation| matches!(operation, ToolOperation::Run(_) | ToolOperation::RunRemote(_)));
        self.pattern.match_arguments(args, wraps_command)
    }
}

/// Returns true if `selectors` take all the remaining arguments as one command line.
fn is_command_tail(selectors: Selectors) -> bool {
    matches!(selectors.last(), Some(Selector::From(_)))
}

pub fn to_git_worktree<'p>(directory: &AbsPath, pathspecs: impl IntoIterator<Item = &'p str>) -> Resource {
    Resource::GitWorktree {
        directory: AbstractValue::from_encoded(directory.as_str()),
        pathspecs: pathspecs.into_iter().map(AbstractValue::from_encoded).collect(),
    }
}

/// Returns the command that `tool` wraps according to its table.
pub fn find_wrapped_command<'c>(tool: &ToolTable, args: &'c ParsedArgs<'_>) -> Option<&'c [String]> {
    tool.cases.iter().find_map(|case| {
        let selector = case.operations.iter().find_map(|operation| match *operation {
            ToolOperation::Run(selector) | ToolOperation::RunRemote(selector) => Some(selector),
            ToolOperation::Shell(selector) | ToolOperation::ShellRemote(selector)
                if is_command_tail(selector) =>
            {
                Some(selector)
            }
            _ => None,
        })?;
        Some(select_command(selector, args, case.match_operands(args)?)).filter(|words| !words.is_empty())
    })
}

/// Applies every matching case of `tool`. Returns the output if an operation defines it.
pub fn apply_tool_table(
    analyzer: &mut Analyzer<'_>,
    tool: &ToolTable,
    invocation: &Invocation<'_>,
) -> Option<String> {
    let mut output: Option<String> = None;
    for case in tool.cases {
        let Some(rest) = case.match_operands(&invocation.args) else { continue };
        for &operation in case.operations {
            if let Some(operation_output) =
                apply_operation(analyzer, operation, invocation, rest, output.as_deref())
            {
                output.get_or_insert_default().push_str(&operation_output);
            }
        }
    }
    output
}

fn apply_operation(
    analyzer: &mut Analyzer<'_>,
    operation: ToolOperation,
    invocation: &Invocation<'_>,
    rest: &[Operand<'_>],
    output: Option<&str>,
) -> Option<String> {
    let (cwd, process) = (invocation.process.cwd, invocation.process);
    let select = |selector| select_arguments(selector, &invocation.args, rest).into_iter();
    match operation {
        // A client with redirected stdin is not interactive.
        ToolOperation::RecordEffect(_, Target::BareShell) if process.stdin.is_some() => {}
        ToolOperation::RecordEffect(Action::Read, Target::Secret) => {
            analyzer.record_effect(Action::Read, Target::Secret, "a key store")
        }
        ToolOperation::RecordEffect(action, target) => analyzer.record_effect(action, target, ""),
        ToolOperation::DiscardWorktree(selector) => analyzer.record_resource_effect(
            Action::Discard,
            Target::Changes,
            to_git_worktree(cwd, select(selector)),
        ),
        ToolOperation::DiscardRefs(target, selector) => {
            let (directory, names) = (
                AbstractValue::from_encoded(cwd.as_str()),
                select(selector).map(AbstractValue::from_encoded).collect(),
            );
            analyzer.record_resource_effect(Action::Discard, target, Resource::GitRef { directory, names });
        }
        ToolOperation::ReadToStdout(selector) => {
            return Some(select(selector).map(|path| invocation.read_operand(analyzer, path)).collect());
        }
        ToolOperation::Read(selector) => {
            return Some(
                select(selector)
                    .map(|path| invocation.read_operand(analyzer, path))
                    .collect::<String>()
                    .to_filtered(),
            );
        }
        ToolOperation::Archive(selector) => {
            return Some(
                select(selector)
                    .map(|path| analyzer.record_file_read(Action::Copy, cwd, path, true))
                    .collect::<String>()
                    .to_unknown(),
            );
        }
        ToolOperation::Send(selector) => {
            select(selector).for_each(|path| invocation.send_operand(analyzer, path))
        }
        ToolOperation::SendText(selector) => select(selector).for_each(|text| analyzer.record_send(text)),
        ToolOperation::Write(selector) => {
            let (paths, content): (Vec<_>, _) = (
                select(selector).filter(|path| *path != "-").collect(),
                output.map_or_else(|| UNKNOWN_TEXT.to_string(), str::to_owned),
            );
            paths
                .into_iter()
                .for_each(|path| analyzer.record_write(cwd, path, ContentChange::Replace(&content)));
        }
        ToolOperation::Truncate(selector) => {
            select(selector).for_each(|path| analyzer.record_write(cwd, path, ContentChange::Replace("")))
        }
        ToolOperation::Edit(selector) => {
            // As in `yq -i 'del(.hooks)' file`.
            let expression =
                invocation.args.raw.iter().find(|word| word.contains(['(', '='])).map_or("", String::as_str);
            let change = if expression.contains("del") {
                ContentChange::Edit(expression, "")
            } else {
                ContentChange::Edit("", expression)
            };
            select(selector).for_each(|path| analyzer.record_write(cwd, path, change));
        }
        ToolOperation::FormatDevice(selector) => {
            for path in select(selector) {
                if analyzer.get_context().is_device(&analyzer.resolve_path(cwd, path)) {
                    analyzer.record_effect(Action::Write, Target::Device, path);
                } else if path.starts_with(value::is_unconstrained)
                    || (path.starts_with("/dev/")
                        && !path.starts_with("/dev/loop")
                        && !path.starts_with("/dev/shm"))
                {
                    analyzer.record_effect(Action::Destroy, Target::Volume, path);
                }
            }
        }
        ToolOperation::Delete(selector) => {
            select(selector).for_each(|path| analyzer.record_delete(cwd, path, false))
        }
        ToolOperation::DeleteTree(selector) => {
            select(selector).for_each(|path| analyzer.record_delete(cwd, path, true))
        }
        ToolOperation::SetPermissions(selector) => {
            select(selector).for_each(|path| analyzer.record_move_or_chmod(Action::Permit, cwd, path, true))
        }
        ToolOperation::Run(selector) => {
            return Some(super::analyze_command(
                analyzer,
                select_command(selector, &invocation.args, rest),
                process,
            ));
        }
        ToolOperation::RunRemote(selector) => {
            return Some(super::remote::with_remote_scope(analyzer, process, |analyzer, process| {
                super::analyze_command(analyzer, select_command(selector, &invocation.args, rest), process)
            }));
        }
        ToolOperation::Shell(selector) | ToolOperation::ShellRemote(selector) => {
            let text = if is_command_tail(selector) {
                select_command(selector, &invocation.args, rest).join(" ")
            } else {
                select(selector).collect::<Vec<_>>().join("\n")
            };
            let analyze =
                |analyzer: &mut Analyzer<'_>,
                 process: crate::interpreter::analyzer::ProcessEnvironment<'_>| {
                    analyzer.analyze_code(Language::Bash, &text, &[], process)
                };
            return (!text.is_empty()).then(|| {
                if matches!(operation, ToolOperation::Shell(_)) {
                    analyze(analyzer, process)
                } else {
                    super::remote::with_remote_scope(analyzer, process, analyze)
                }
            });
        }
        ToolOperation::Code(language, selector) => {
            let texts: Vec<_> = select(selector)
                .map(|text| if text == "-" { process.stdin.unwrap_or_default() } else { text })
                .collect();
            analyzer.analyze_code(
                language,
                &texts.join(if language == Language::Redis { " " } else { "\n;" }),
                &[],
                process,
            );
        }
        ToolOperation::CodeFile(language, selector) => {
            select(selector).for_each(|path| drop(analyzer.analyze_file(language, path, &[], process)))
        }
        ToolOperation::Stdout(output_kind) => {
            let sentinel = match output_kind {
                OutputKind::Fetched => TAINT_NETWORK,
                OutputKind::Decoded => TAINT_DECODED,
                OutputKind::Environment => TAINT_ENVIRONMENT,
                OutputKind::Credential => {
                    return Some([TAINT_CREDENTIAL, value::TAINT_PROVIDER_KEY].iter().collect());
                }
                OutputKind::Setup => TRUSTED_INIT_OUTPUT,
                OutputKind::Name => UNKNOWN_COMPONENT,
                OutputKind::Everything => value::GLOB_STAR,
                OutputKind::Cache => {
                    return Some(format!(
                        "{}/.cache/{UNKNOWN_COMPONENT}",
                        analyzer.get_context().get_home_directory().as_str()
                    ));
                }
            };
            return Some(sentinel.to_string());
        }
    }
    None
}
