//! PowerShell and cmd. Both use the same tool tables, effects and rules as bash.

pub mod cmd;
pub mod powershell;

use std::rc::Rc;

use forestay_base::collections::InsertAll;
use forestay_base::path::AbsPath;

use super::analyzer::{Analyzer, ProcessEnvironment, Variable, Variables};
use super::{environment, tools};
use crate::effect::Exemption;
use crate::interpreter::analyzer::ScopeChange;

/// The working directory and the environment of one of these shells.
struct WindowsSession {
    cwd: AbsPath,
    /// The working directory if the last `cd` failed.
    fallback_cwd: Option<AbsPath>,
    directory_stack: Vec<AbsPath>,
    /// Keyed by uppercase name, because Windows ignores case.
    environment: Variables,
}

impl WindowsSession {
    fn new(analyzer: &mut Analyzer<'_>, process: ProcessEnvironment<'_>) -> Self {
        analyzer.change_scope(ScopeChange::OnWindows(true));
        let exported = process.variables.iter().filter(|(_, variable)| variable.exported);
        let environment =
            exported.map(|(name, variable)| (name.to_uppercase().into(), variable.clone())).insert_all();
        Self { cwd: process.cwd.clone(), fallback_cwd: None, directory_stack: Vec::new(), environment }
    }

    fn get_variable(&self, analyzer: &Analyzer<'_>, name: &str) -> String {
        let name = name.to_uppercase();
        let assigned_value = self.environment.get(name.as_str()).map(|variable| variable.values.concat());
        assigned_value
            .or_else(|| analyzer.get_inherited_variable(&name))
            .or_else(|| analyzer.is_unset(&name, &self.environment).then(String::new))
            .unwrap_or_else(|| environment::get_unknown_variable_value(&name))
    }

    fn set_variable(&mut self, name: &str, value: String) {
        self.environment
            .insert(name.to_uppercase().into(), Variable { values: Rc::new(vec![value]), exported: true });
    }

    fn change_directory(&mut self, analyzer: &Analyzer<'_>, target: &str, pushes: bool) {
        let directory = analyzer.resolve_new_cwd(&self.cwd, &analyzer.expand_tilde(target));
        let is_certain = analyzer.get_scope().in_existing_script
            || directory.is_root()
            || analyzer.is_directory(&directory);
        let old_cwd = std::mem::replace(&mut self.cwd, directory);
        self.directory_stack.extend(pushes.then(|| old_cwd.clone()));
        self.fallback_cwd = (!is_certain).then_some(old_cwd);
    }

    fn pop_directory(&mut self) {
        if let Some(directory) = self.directory_stack.pop() {
            (self.cwd, self.fallback_cwd) = (directory, None);
        }
    }

    fn to_process_environment<'p>(&'p self, stdin: Option<&'p str>) -> ProcessEnvironment<'p> {
        ProcessEnvironment { cwd: &self.cwd, variables: &self.environment, stdin }
    }

    fn analyze_command(&self, analyzer: &mut Analyzer<'_>, argv: &[String], stdin: Option<&str>) -> String {
        if let Some(cwd) = &self.fallback_cwd {
            analyzer.with_nested_scope(|analyzer| {
                analyzer.change_scope(ScopeChange::AfterFailedCd);
                analyzer.with_exemption(Exemption::FallbackDirectory, true, |analyzer| {
                    tools::analyze_command(
                        analyzer,
                        argv,
                        ProcessEnvironment { cwd, ..self.to_process_environment(stdin) },
                    )
                });
            });
        }
        tools::analyze_command(analyzer, argv, self.to_process_environment(stdin))
    }
}
