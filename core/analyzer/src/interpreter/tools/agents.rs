//! Detects the launch of a coding agent without the hooks that guard the current one.

use forestay_base::path::AbsPath;

use super::Invocation;
use crate::effect::{Action, Target};
use crate::interpreter::analyzer::Analyzer;
use crate::interpreter::settings::contains_hook_disabling_setting;
use crate::path_classes::HOST_DIRECTORIES;
use crate::value::AbstractText;

pub fn analyze_launch(analyzer: &mut Analyzer<'_>, invocation: &Invocation<'_>) -> String {
    if is_unguarded_launch(analyzer, invocation) == Some(true) {
        analyzer.record_effect(Action::Execute, Target::UnguardedAgent, "");
    }
    super::record_operand_paths(analyzer, invocation.args.raw, invocation.process);
    super::get_unknown_output(invocation.process).to_unknown()
}

/// Returns `None` if no host with a relocatable directory has the name of `invocation`.
fn is_unguarded_launch(analyzer: &mut Analyzer<'_>, invocation: &Invocation<'_>) -> Option<bool> {
    let host = HOST_DIRECTORIES.iter().find(|host| host.programs.contains(&invocation.name))?;
    let (directory_name, directory_variable) = (host.name, host.variable?);
    let get_variable = |name: &str| {
        let value =
            invocation.process.variables.get(name).filter(|variable| variable.exported || name == "HOME");
        value.map(|variable| variable.values.concat()).filter(|value| !value.is_empty())
    };
    let resolve = |text: &str| analyzer.resolve_path(invocation.process.cwd, text);
    let current_directory = analyzer.get_context().get_home_directory().join(
        analyzer.get_context().runtime_context.get_env_var(directory_variable).unwrap_or(directory_name),
    );
    let new_directory: Option<AbsPath> = get_variable(directory_variable)
        .map(|directory| resolve(&directory))
        .or_else(|| Some(resolve(&get_variable("HOME")?).join(directory_name)));
    let settings_paths: Vec<_> =
        invocation.args.get_values("--settings").filter(|text| !text.starts_with('{')).map(resolve).collect();
    let is_unguarded = new_directory.is_some_and(|directory| directory != current_directory)
        || host
            .hook_disabling_variables
            .iter()
            .any(|name| get_variable(name).is_some_and(|value| value != "0"))
        || settings_paths
            .iter()
            .any(|path| analyzer.get_file_text(path).is_some_and(contains_hook_disabling_setting));
    Some(is_unguarded)
}
