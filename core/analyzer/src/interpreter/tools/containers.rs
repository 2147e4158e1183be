//! `docker run` and `docker cp`. The tool tables describe the other subcommands.

use super::Invocation;
use crate::effect::{Action, Target};
use crate::interpreter::analyzer::{Analyzer, ExecutionTarget, ProcessEnvironment, ScopeChange, Variables};
use crate::value::AbstractText;

pub fn analyze_docker(analyzer: &mut Analyzer<'_>, invocation: &Invocation<'_>) -> String {
    let operands = invocation.args.get_operand_texts();
    let subcommand_index = usize::from(operands.first() == Some(&"container"));
    match operands.get(subcommand_index..).unwrap_or_default() {
        ["run", _, ..] => analyze_docker_run(analyzer, invocation, subcommand_index + 1),
        ["cp", source, destination] if destination.contains(':') => {
            analyzer.record_file_read(Action::Copy, invocation.process.cwd, source, true).to_unknown()
        }
        _ => "".to_unknown(),
    }
}

fn analyze_docker_run(
    analyzer: &mut Analyzer<'_>,
    invocation: &Invocation<'_>,
    image_index: usize,
) -> String {
    let command = &invocation.args.get_args_from_operand(image_index)[1..];
    let mut mounts: Vec<(&str, &str)> = invocation
        .args
        .get_values("-v|--volume")
        .filter_map(|mount| Some((mount.split(':').next()?, mount.split(':').nth(1)?)))
        .collect();
    for mount in invocation.args.get_values("--mount") {
        let find_field = |keys: &[&str]| {
            mount
                .split(',')
                .filter_map(|pair| pair.split_once('='))
                .find(|(key, _)| keys.contains(key))
                .map(|(_, value)| value)
        };
        mounts.extend(find_field(&["source", "src"]).zip(find_field(&["target", "dst", "destination"])));
    }
    let resolve_host_path = |source: &str| match source.contains('/') || source == "." || !source.is_literal()
    {
        true => analyzer.resolve_path(invocation.process.cwd, source),
        false => invocation.process.cwd.join(&format!("/var/lib/docker/volumes/{source}")),
    };
    let mounts: Vec<_> = mounts
        .iter()
        .map(|(source, container_path)| {
            (
                &*analyzer.get_arena().alloc_str(container_path),
                &*analyzer.get_arena().alloc_str(resolve_host_path(source).as_str()),
            )
        })
        .collect();
    let exposes_host = mounts.iter().any(|(_, resolve_host_path)| *resolve_host_path == "/")
        || invocation.args.get_value("--pid") == Some("host");
    if exposes_host
        && (invocation.args.has_option("--privileged")
            || command.first().is_some_and(|program| program == "chroot"))
    {
        analyzer.record_effect(Action::Change, Target::Privilege, "");
    }
    let argv: Vec<_> = invocation
        .args
        .get_value("--entrypoint")
        .map(str::to_owned)
        .into_iter()
        .chain(command.iter().cloned())
        .collect();
    let cwd =
        invocation.process.cwd.join("/").join(invocation.args.get_value("-w|--workdir").unwrap_or_default());
    analyzer.with_nested_scope(|analyzer| {
        if analyzer.get_scope().execution_target == ExecutionTarget::Local {
            analyzer.change_scope(ScopeChange::ExecutionTarget(ExecutionTarget::Container(
                analyzer.get_arena().alloc_slice_copy(&mounts),
            )));
        }
        super::analyze_command(
            analyzer,
            &argv,
            ProcessEnvironment { cwd: &cwd, variables: &Variables::new(), stdin: invocation.process.stdin },
        )
    })
}
