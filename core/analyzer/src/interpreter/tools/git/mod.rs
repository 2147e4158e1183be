//! The git behaviour that a tool table cannot express: `-C`, aliases, distinguishing a path from a branch, and output.

mod settings;

use forestay_base::git::Repository;
use forestay_base::request::ContentChange;

use self::settings::{GitSettings, is_safe_expiry, record_written_setting};
use super::table::to_git_worktree;
use super::{Invocation, table};
use crate::args::{OptionStyle, ParsedArgs};
use crate::effect::{Action, Exemption, Target};
use crate::interpreter::analyzer::{Analyzer, ExecutionTarget, ProcessEnvironment, ScopeChange};
use crate::interpreter::code::Language;
use crate::path_classes::is_source_directory;
use crate::value::{self, AbstractText, GLOB_RECURSIVE, UNKNOWN_COMPONENT};

const BRANCH_PREFIXES: [&str; 10] =
    ["origin", "upstream", "feature", "feat", "fix", "bugfix", "hotfix", "release", "chore", "dependabot"];

pub fn analyze_git(analyzer: &mut Analyzer<'_>, invocation: &Invocation<'_>) -> String {
    let cwd = invocation
        .args
        .get_values("-C|--work-tree")
        .fold(invocation.process.cwd.clone(), |cwd, directory| analyzer.resolve_path(&cwd, directory));
    let process = ProcessEnvironment { cwd: &cwd, ..invocation.process };
    let Some((subcommand, raw)) = invocation.args.get_args_from_operand(0).split_first() else {
        return "".to_unknown();
    };
    let settings = GitSettings::load(analyzer, invocation, &cwd, subcommand);
    for command in settings.list_helper_commands() {
        // A helper that runs git again is not analyzed recursively.
        analyzer.with_stack_frame("git helper", |analyzer| {
            analyzer.analyze_code(
                Language::Bash,
                command,
                &[],
                ProcessEnvironment { stdin: Some(""), ..process },
            )
        });
    }
    super::shell_escapes::analyze_helper_variables(analyzer, process);
    if let Some((definition, is_stored)) = settings.find_alias(subcommand) {
        analyze_alias(analyzer, invocation, definition, is_stored, process);
    }
    let name = format!("git-{subcommand}");
    let tool = table::find_tool(&name);
    let value_options = format!("{} --output", tool.map_or("", |tool| tool.value_options));
    let implied_arguments = settings
        .list_implied_arguments(subcommand, &ParsedArgs::parse(raw, &value_options, OptionStyle::Getopt));
    let raw = [&implied_arguments, raw].concat();
    let invocation = Invocation {
        name: &name,
        args: ParsedArgs::parse(&raw, &value_options, OptionStyle::Getopt),
        process,
    };
    if invocation.args.has_option("--help")
        || tool.is_some_and(|tool| invocation.args.is_no_op(tool.no_op_options, usize::MAX))
    {
        return "".to_unknown();
    }
    // `diff`, `log`, `show`, `archive` and the other subcommands that have this option all write the file.
    for path in invocation.args.find_options("--output").filter_map(|flag| flag.value) {
        analyzer.record_write(&cwd, path, ContentChange::Replace(&"".to_unknown()));
    }
    let is_temporary = matches!(analyzer.get_scope().execution_target, ExecutionTarget::Container([]))
        || analyzer.get_context().is_temporary_path(&cwd);
    analyzer.with_exemption(Exemption::TemporaryRepository, is_temporary, |analyzer| {
        tool.and_then(|tool| table::apply_tool_table(analyzer, tool, &invocation))
            .unwrap_or_else(|| analyze_git_subcommand(analyzer, subcommand, &invocation))
    })
}

/// `invocation` is git's own, before the alias. `process` has the directory that its `-C` options select.
fn analyze_alias(
    analyzer: &mut Analyzer<'_>,
    invocation: &Invocation<'_>,
    definition: &str,
    is_stored: bool,
    process: ProcessEnvironment<'_>,
) {
    let Some((alias, arguments)) = invocation.args.get_args_from_operand(0).split_first() else { return };
    let global_options = &invocation.args.raw[..invocation.args.raw.len() - arguments.len() - 1];
    let arguments = value::quote_words(arguments);
    analyzer.with_nested_scope(|analyzer| {
        analyzer.with_stack_frame(analyzer.get_arena().alloc_str(&format!("git {alias}")), |analyzer| {
            match definition.strip_prefix('!') {
                Some(command) => {
                    if is_stored {
                        analyzer.change_scope(ScopeChange::InExistingScript(true));
                    }
                    // Git runs a shell alias at the root of the worktree.
                    let cwd = analyzer.get_context().find_project_root(process.cwd).unwrap_or(process.cwd);
                    analyzer.analyze_code(
                        Language::Bash,
                        &format!("{command} {arguments}"),
                        &[],
                        ProcessEnvironment { cwd, ..process },
                    )
                }
                None => {
                    // Git splits an alias into words, and gives no meaning to the shell's operators.
                    let words = value::quote_words(&shlex::split(definition).unwrap_or_default());
                    let text = format!("git {} {words} {arguments}", value::quote_words(global_options));
                    analyzer.analyze_code(Language::Bash, &text, &[], invocation.process)
                }
            }
        });
    });
}

fn analyze_git_subcommand(
    analyzer: &mut Analyzer<'_>,
    subcommand: &str,
    invocation: &Invocation<'_>,
) -> String {
    let (args, cwd, operands) =
        (&invocation.args, invocation.process.cwd, invocation.args.get_operand_texts());
    match subcommand {
        "checkout" if !args.has_option("-b|-B|--orphan|-p|--patch|--ours|--theirs|-t|--track") => {
            let has_pathspec =
                args.double_dash_end.is_some_and(|index| index < args.raw.len()) || operands.len() > 1;
            if has_pathspec
                || args.has_option("--pathspec-from-file")
                || operands.first().is_some_and(|operand| is_checkout_path(analyzer, invocation, operand))
            {
                // Without `--`, the first operand may be a commit or a path, so it is listed too.
                let pathspecs = args
                    .operands
                    .iter()
                    .filter(|operand| args.double_dash_end.is_none_or(|index| operand.index >= index));
                let resource = to_git_worktree(
                    cwd,
                    pathspecs
                        .map(|operand| operand.text)
                        .filter(|_| !args.has_option("--pathspec-from-file")),
                );
                analyzer.record_resource_effect(Action::Discard, Target::Changes, resource);
            }
        }
        // If every path is disposable, this is an ordinary cleanup.
        "clean"
            if args.has_option("-f|--f*")
                && (operands.is_empty()
                    || !operands.iter().all(|path| analyzer.is_disposable(cwd, path))) =>
        {
            analyzer.record_resource_effect(Action::Discard, Target::Changes, to_git_worktree(cwd, operands));
        }
        // Git keeps a copy of what it removes, but removing Forestay's files or the hooks still disables them.
        "rm" => {
            analyzer.with_exemption(Exemption::TrackedRemoval, true, |analyzer| {
                operands.iter().for_each(|path| analyzer.record_delete(cwd, path, true));
            });
        }
        "mv" if let [sources @ .., destination] = &operands[..] => {
            sources.iter().for_each(|source| analyzer.record_move(cwd, source, destination));
        }
        "gc" | "maintenance" if args.get_values("--prune").any(|date| !is_safe_expiry(date)) => {
            analyzer.record_effect(Action::Discard, Target::History, "");
        }
        "remote"
            if let ["add", name, ..] = operands[..]
                && args.has_option("--mirror")
                && args.get_value("--mirror") != Some("fetch") =>
        {
            analyzer.written_git_settings.push((format!("remote.{name}.mirror"), "true".to_owned()));
        }
        "config" => record_written_setting(analyzer, args),
        "show" | "cat-file" => {
            return operands
                .iter()
                .filter_map(|object| object.split_once(':'))
                .map(|(_, path)| invocation.read_operand(analyzer, path))
                .collect::<String>()
                .to_unknown();
        }
        "rev-parse" if args.has_option("--show-toplevel|--git-dir|--absolute-git-dir|--git-common-dir") => {
            let Some(root) = analyzer.get_context().find_project_root(cwd) else { return "".to_unknown() };
            return format!(
                "{}{}\n",
                root.as_str(),
                if args.has_option("--show-toplevel") { "" } else { "/.git" }
            );
        }
        "rev-parse" | "describe" | "symbolic-ref" => return UNKNOWN_COMPONENT.to_string(),
        "ls-files" if operands.is_empty() => return format!("./{GLOB_RECURSIVE}/{UNKNOWN_COMPONENT}\n"),
        "ls-files" => {
            return operands
                .iter()
                .map(|path| {
                    if path.contains('*') {
                        format!("./{GLOB_RECURSIVE}/{}\n", path.with_wildcards())
                    } else {
                        format!("{path}/{GLOB_RECURSIVE}/{UNKNOWN_COMPONENT}\n")
                    }
                })
                .collect();
        }
        "diff" if args.has_option("--name-only") => {
            return format!("./{GLOB_RECURSIVE}/{UNKNOWN_COMPONENT}\n");
        }
        _ => {}
    }
    "".to_unknown()
}

/// Returns true if `git checkout operand` discards the changes to a path, and false if it switches to a branch.
fn is_checkout_path(analyzer: &Analyzer<'_>, invocation: &Invocation<'_>, operand: &str) -> bool {
    let name = operand.rsplit('/').next().unwrap_or_default();
    let has_branch_prefix =
        operand.split_once('/').is_some_and(|(first, _)| BRANCH_PREFIXES.contains(&first));
    let is_version = name.trim_start_matches('v').starts_with(|c: char| c.is_ascii_digit())
        && name.matches('.').count() > 1;
    let has_extension = !has_branch_prefix
        && !is_version
        && name.rsplit_once('.').is_some_and(|(_, extension)| {
            extension != "x"
                && extension.starts_with(char::is_alphabetic)
                && extension.chars().all(char::is_alphabetic)
        });
    let (cwd, world) = (invocation.process.cwd, analyzer.get_context().world);
    let is_on_disk = analyzer.get_scope().execution_target == ExecutionTarget::Local
        && analyzer.get_context().get_file_type(cwd).is_some();
    let is_ref = || {
        is_on_disk
            && Repository::discover(cwd, world).is_some_and(|repository| repository.has_ref(operand, world))
    };
    let looks_like_path = has_extension
        || operand.ends_with('/')
        || operand.starts_with(['.', '/', ':'])
        || operand.with_wildcards().contains_matching(value::is_wildcard);
    let may_exist = || {
        analyzer.get_context().get_file_type(&analyzer.resolve_path(cwd, operand)).is_some()
            || (!is_on_disk
                && (is_source_directory(operand) || operand.starts_with("src/") || operand.ends_with("file")))
    };
    (looks_like_path || may_exist()) && !is_ref()
}
