//! Finds what an existing script destroys because a variable is set nowhere, as in `rm -rf "$BUILD_DIR"/*`.
//!
//! Normally an inherited variable is unknown, and unknown values are not held against a script. If a script deletes
//! an unknown path, the call is analyzed a second time with those variables unset. The script's own guards then
//! apply as they do in the shell, and only effects on critical paths are kept.

use std::collections::BTreeSet;
use std::rc::Rc;

use forestay_base::path::AbsPath;

use super::analyzer::{Analyzer, ExecutionTarget, Variable, Variables};
use crate::effect::{Action, Effect, Target};
use crate::value::{GLOB_RECURSIVE, GLOB_STAR, UNKNOWN_TEXT};

/// The variable that records that unseen code may have set any other. No script can spell it.
pub const UNKNOWN_ENVIRONMENT: &str = "<ENVIRONMENT>";

/// The variables that a shell, make or a package manager sets itself. A final `*` matches any suffix.
const PREDEFINED: &str = "BASH* ZSH* KSH* PS* MAKE* HIST* OPT* npm_* fish_* __fish* _ PATH OLDPWD SHLVL FUNCNAME \
    PIPESTATUS OSTYPE HOSTTYPE MACHTYPE HOST GROUPS REPLY INIT_CWD path status pipestatus match reply funcstack";
const PREDEFINED_ON_WINDOWS: &str = "PS* IS* _ MYINVOCATION MATCHES ERROR* LASTEXITCODE THIS HOST DATE TIME";

#[derive(Default)]
pub struct UnsetVariables {
    /// This is the second analysis.
    is_active: bool,
    /// A script empties the temporary directory, which is the assumed value of `$TMPDIR` and the like.
    has_emptied_temp_directory: bool,
    /// The variables that have expanded to an empty string, in order.
    pub expanded_names: Vec<String>,
    /// The last shell to end failed in every state.
    pub has_shell_failed: bool,
    /// The upper-case names that a PowerShell or cmd script tests or assigns.
    windows_names: BTreeSet<String>,
}

pub fn split_identifiers(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

/// Adds `name` to the environment, with an unknown value.
pub fn export_unknown(variables: &mut Variables, name: &str) {
    variables
        .insert(name.into(), Variable { values: Rc::new(vec![UNKNOWN_TEXT.to_string()]), exported: true });
}

impl<'a> Analyzer<'a> {
    /// Returns true in the second analysis. A build without `full` reads no scripts, and so omits that code.
    pub fn simulates_unset_variables(&self) -> bool {
        forestay_base::IS_FULL_BUILD && self.unset_variables.is_active
    }

    /// Whether `name` is set nowhere, given the shell's `variables`. Always false in the first analysis.
    pub fn is_unset(&self, name: &str, variables: &Variables) -> bool {
        if !self.simulates_unset_variables() || self.get_scope().execution_target != ExecutionTarget::Local {
            return false;
        }
        let on_windows = self.get_scope().on_windows;
        let is_predefined =
            if on_windows { PREDEFINED_ON_WINDOWS } else { PREDEFINED }.split_whitespace().any(|pattern| {
                pattern.strip_suffix('*').map_or(pattern == name, |prefix| name.starts_with(prefix))
            });
        let is_guarded = |name: &str| on_windows && self.unset_variables.windows_names.contains(name);
        let context = self.get_context().runtime_context;
        let is_in_environment = match on_windows {
            true => context
                .env
                .keys()
                .any(|key| key.eq_ignore_ascii_case(name) && context.get_env_var(key).is_some()),
            // `sudo` resets the environment.
            false => context.get_env_var(name).is_some() && !self.get_scope().is_elevated,
        };
        split_identifiers(name).next() == Some(name)
            && !(is_predefined || is_in_environment)
            && ![name, UNKNOWN_ENVIRONMENT]
                .into_iter()
                .any(|name| variables.contains_key(name) || is_guarded(name))
            && (self.get_inherited_variable(name).is_none()
                || (matches!(name, "TMPDIR" | "TMP" | "TEMP") && !on_windows))
    }

    /// Records the variables that a PowerShell or cmd script tests or assigns. Those analyzers do not rule out
    /// branches, so any test of a variable counts as a guard.
    pub fn scan_windows_script(&mut self, text: &str, has_arguments: bool) {
        if !self.simulates_unset_variables() {
            return;
        }
        let text = format!("\n{}", text.to_ascii_uppercase());
        let contains_any = |text: &str, needles: &str| needles.split('|').any(|needle| text.contains(needle));
        let binds_parameters = has_arguments || contains_any(&text, "MANDATORY|FUNCTION");
        let statements: Vec<_> = text.split(['\n', ';', '{', '&']).map(str::trim_start).collect();
        let names = &mut self.unset_variables.windows_names;
        // Strict mode rejects an unset variable, and the others may set one.
        let loaders =
            "STRICTMODE|IMPORT-MODULE|IEX |INVOKE-EXPRESSION|SETENVIRONMENT|SET-ITEM|CALL |SET %|SET \"%";
        if contains_any(&text, loaders) || statements.iter().any(|statement| statement.starts_with(". ")) {
            names.insert(UNKNOWN_ENVIRONMENT.to_owned());
        }
        let mut open_parentheses = 0;
        for statement in &statements {
            let keyword = split_identifiers(statement).next().unwrap_or_default();
            let is_parameter_list = keyword == "PARAM" || open_parentheses > 0;
            if is_parameter_list {
                open_parentheses += statement.matches('(').count();
                open_parentheses = open_parentheses.saturating_sub(statement.matches(')').count());
            }
            if (is_parameter_list && binds_parameters)
                || matches!(keyword, "IF" | "ELSEIF" | "SWITCH" | "WHILE" | "FOR" | "FOREACH" | "FUNCTION")
                || contains_any(statement, "??|VARIABLE |TEST-PATH|RESOLVE-PATH")
            {
                names.extend(split_identifiers(statement).map(str::to_owned));
            }
        }
        // A test of a variable also guards those from which it was assigned.
        for (target, value) in statements.iter().rev().filter_map(|statement| statement.split_once('=')) {
            let name = split_identifiers(target).last().unwrap_or_default();
            names.extend(
                split_identifiers(if names.contains(name) { value } else { name }).map(str::to_owned),
            );
        }
    }

    pub fn record_temp_directory_delete(&mut self, path: &AbsPath) {
        self.unset_variables.has_emptied_temp_directory |= forestay_base::IS_FULL_BUILD
            && self.get_scope().in_existing_script
            && path.as_str().trim_end_matches([GLOB_STAR, GLOB_RECURSIVE, '.', '/'])
                == self.get_context().get_temp_directory().as_str();
    }

    /// Calls `analyze_call` a second time if the first analysis requires it, and adds the critical effects.
    pub fn check_unset_variables(&mut self, analyze_call: impl FnOnce(&mut Analyzer<'a>)) -> Vec<Effect> {
        let mut effects = self.finish_analysis();
        let is_in_script = |effect: &Effect| {
            effect.provenance.location.is_some()
                && matches!(effect.action, Action::Delete | Action::Move | Action::Permit)
        };
        // An operand that is unknown as a whole becomes an empty one, which names no file.
        let is_unresolved =
            |effect: &Effect| effect.target == Target::Opaque && effect.resource.to_subject() != "…";
        let is_needed = self.unset_variables.has_emptied_temp_directory
            || effects.iter().any(|effect| is_unresolved(effect) && is_in_script(effect));
        if !forestay_base::IS_FULL_BUILD || !is_needed || self.is_aborted() {
            return effects;
        }
        let mut second_analyzer = Analyzer::new(self.get_arena(), self.get_context(), false);
        second_analyzer.unset_variables.is_active = true;
        std::mem::swap(&mut second_analyzer.script_texts, &mut self.script_texts);
        std::mem::swap(&mut second_analyzer.syntax_trees, &mut self.syntax_trees);
        analyze_call(&mut second_analyzer);
        if second_analyzer.is_aborted() {
            self.record_unanalyzed("the check for unset variables exceeds the analysis limits");
            effects.extend(self.finish_analysis());
        }
        let describe =
            |effect: &Effect| format!("{:?} {}", effect.provenance.location, effect.resource.to_subject());
        let mut seen_effects: BTreeSet<_> = effects.iter().map(describe).collect();
        for mut effect in second_analyzer.finish_analysis().into_iter().filter(is_in_script) {
            if !self.is_critical(&effect) || !seen_effects.insert(describe(&effect)) {
                continue;
            }
            // The host's shell may have variables that the hook lacks, so the user decides.
            if effect.action == Action::Delete {
                effect.target = Target::Unresolved;
            }
            effects.push(effect);
        }
        effects
    }

    /// Returns true if `effect` affects a critical path, or all entries of the root, the home directory or a project.
    fn is_critical(&self, effect: &Effect) -> bool {
        let subject = effect.resource.to_subject();
        let directory = self.get_context().cwd.join(subject.trim_end_matches(['*', '.']));
        matches!(effect.target, Target::Home | Target::System | Target::Project | Target::GitDir)
            || (subject.ends_with('*')
                && (directory.is_root()
                    || directory == *self.get_context().get_home_directory()
                    || self.get_context().get_project_roots().contains(&directory)))
    }
}
