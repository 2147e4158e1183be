//! Simple Makefiles: variables, explicit targets, their prerequisites and their recipes.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use forestay_base::path::AbsPath;
use forestay_base::span::Span;

use super::Invocation;
use crate::effect::Target;
use crate::interpreter::analyzer::{Analyzer, ProcessEnvironment, Variable, Variables};
use crate::interpreter::bash::{ShellDialect, ShellInvocation};
use crate::interpreter::code::Language;
use crate::interpreter::unset_variables::{UNKNOWN_ENVIRONMENT, export_unknown, split_identifiers};
use crate::value::{AbstractText, UNKNOWN_TEXT};

#[derive(Default)]
struct MakeRule {
    prerequisites: Vec<String>,
    /// Each line, with its offset in the file.
    recipe: Vec<(usize, String)>,
}

#[derive(Default)]
struct Makefile {
    variables: BTreeMap<String, String>,
    rules: BTreeMap<String, MakeRule>,
    default_goal: Option<String>,
    /// While unset variables are simulated: the inherited variables, and those that the files may set or test.
    environment: Variables,
    has_exports: bool,
    included_paths: Vec<AbsPath>,
}

pub fn analyze_make(analyzer: &mut Analyzer<'_>, invocation: &Invocation<'_>) -> String {
    let cwd = invocation
        .args
        .get_values("-C|--directory")
        .fold(invocation.process.cwd.clone(), |cwd, directory| analyzer.resolve_new_cwd(&cwd, directory));
    let names = invocation
        .args
        .get_value("-f|--file|--makefile")
        .map_or_else(|| vec!["GNUmakefile", "makefile", "Makefile"], |name| vec![name]);
    if names == ["-"] {
        return analyzer.analyze_unknown_code(&invocation.get_stdin().get_taint_labels());
    }
    let Some((text, path)) =
        names.iter().map(|name| cwd.join(name)).find_map(|path| Some((analyzer.get_file_text(&path)?, path)))
    else {
        return "".to_unknown();
    };
    let (overrides, mut goals): (Vec<_>, Vec<_>) = invocation
        .args
        .get_operand_texts()
        .into_iter()
        .filter(|word| word.parse::<u32>().is_err())
        .map(str::to_owned)
        .partition(|word| word.contains('='));
    let mut makefile = Makefile::default();
    makefile.variables.extend(
        [("RM", "rm -f"), ("MAKE", "make"), ("CURDIR", cwd.as_str()), ("PWD", cwd.as_str())]
            .map(|(name, value)| (name.to_owned(), value.to_owned())),
    );
    let mut inherited = invocation.process.get_exported_variables();
    let overrides = overrides.iter().filter_map(|pair| pair.split_once('='));
    for (name, value) in overrides.clone() {
        inherited.insert(name.into(), Variable { values: Rc::new(vec![value.to_owned()]), exported: true });
    }
    analyzer.charge_step(inherited.len() * 16);
    makefile
        .variables
        .extend(inherited.iter().map(|(name, variable)| (name.to_string(), variable.values.concat())));
    makefile.environment = inherited.clone();
    makefile.parse_text(analyzer, text, &cwd);
    makefile.variables.extend(overrides.map(|(name, value)| (name.to_owned(), value.to_owned())));
    let variables = if makefile.has_exports { &makefile.environment } else { &inherited };
    if goals.is_empty() {
        goals.extend(makefile.variables.get(".DEFAULT_GOAL").or(makefile.default_goal.as_ref()).cloned());
    }
    analyzer.with_script_scope(&path, text, &goals.join(" "), |analyzer| {
        for (goal, rule) in makefile.list_rules_in_order(&goals) {
            // With `.ONESHELL`, one shell runs all the lines of a recipe.
            let line_count =
                if makefile.rules.contains_key(".ONESHELL") { rule.recipe.len().max(1) } else { 1 };
            for lines in rule.recipe.chunks(line_count) {
                analyzer.set_span(Span { start: lines[0].0, end: lines[0].0 });
                let (mut code, mut ignores_errors) = (String::new(), false);
                for (_, line) in lines {
                    let line = makefile.expand_variables(analyzer, &line.replace("$@", goal));
                    let command = line.trim_start_matches(['@', '-', '+', ' ', '\t']);
                    ignores_errors |= line[..line.len() - command.len()].contains('-');
                    code.extend([command, "\n"]);
                }
                let options =
                    makefile.variables.get(".SHELLFLAGS").into_iter().flat_map(|flags| flags.split(' '));
                let shell_invocation = ShellInvocation::parse(
                    ShellDialect::Bash,
                    &options.map(str::to_owned).collect::<Vec<_>>(),
                );
                let process = ProcessEnvironment { cwd: &cwd, variables, ..invocation.process };
                analyzer.unset_variables.has_shell_failed = false;
                analyzer.analyze_code(Language::Shell(shell_invocation), &code, &["sh".to_owned()], process);
                // A line such as `test -n "$(DIR)"` guards the following ones.
                if analyzer.unset_variables.has_shell_failed
                    && !ignores_errors
                    && !invocation.args.has_option("-i|--ignore-errors")
                {
                    return;
                }
            }
        }
    });
    "".to_unknown()
}

impl Makefile {
    /// Returns the rules that `goals` depend on, each after its prerequisites.
    fn list_rules_in_order<'m>(&'m self, goals: &'m [String]) -> Vec<(&'m str, &'m MakeRule)> {
        let mut pending: Vec<_> = goals.iter().rev().map(|goal| (goal.as_str(), false)).collect();
        let (mut visited, mut ordered) = (BTreeSet::new(), Vec::new());
        while let Some((goal, is_ready)) = pending.pop() {
            let Some(rule) = self.rules.get(goal) else { continue };
            if is_ready {
                ordered.push((goal, rule));
            } else if visited.insert(goal.to_owned()) {
                pending.push((goal, true));
                pending.extend(rule.prerequisites.iter().rev().map(|goal| (goal.as_str(), false)));
            }
        }
        ordered
    }

    /// Records each name that `text` uses other than in a plain reference, such as `ifndef DIR` or `guard-DIR`.
    /// Conditionals and functions are not evaluated, so such a variable may be set or guarded.
    fn scan_variable_names(&mut self, text: &str) {
        for line in text.lines() {
            let statement = line.split('#').next().unwrap_or_default();
            let keyword = split_identifiers(statement).next().unwrap_or_default();
            let is_evaluated = matches!(keyword, "ifeq" | "ifneq" | "else")
                || ["$(call ", "$(if ", "$(or ", "$(eval "]
                    .iter()
                    .any(|function| statement.contains(function));
            self.has_exports |=
                matches!(keyword, "export" | "EXPORT_ALL_VARIABLES") && !line.starts_with('\t');
            for name in split_identifiers(statement).filter(|_| is_evaluated || !line.starts_with('\t')) {
                let before = &statement[..name.as_ptr() as usize - statement.as_ptr() as usize];
                if is_evaluated || !before.ends_with(['(', '{', '$']) {
                    export_unknown(&mut self.environment, name);
                }
            }
            // A computed name may be any variable.
            if statement.contains("$(eval $") || statement.starts_with("$(shell ") {
                export_unknown(&mut self.environment, UNKNOWN_ENVIRONMENT);
            }
        }
    }

    /// Reads the variables, but not the rules, of the files that the `include` line `statement` of `text` names.
    fn read_includes(&mut self, analyzer: &mut Analyzer<'_>, statement: &str, text: &str, cwd: &AbsPath) {
        for name in self.expand_variables(analyzer, statement).split_whitespace().skip(1) {
            let path = cwd.join(name);
            if self.included_paths.contains(&path)
                || !analyzer.charge_step(text.len() / 16 + self.included_paths.len())
            {
                continue;
            }
            let is_literal = name.with_wildcards().is_literal();
            let is_readable =
                is_literal && analyzer.get_context().classify_read(&path, false) == Target::Ordinary;
            let is_optional = !statement.starts_with("include") && !text.contains(&format!("{name}:"));
            let is_missing = is_literal && analyzer.get_context().get_file_type(&path).is_none();
            self.included_paths.push(path.clone());
            match is_readable.then(|| analyzer.get_file_text(&path)).flatten() {
                Some(included) => {
                    let (rules, default_goal) = (std::mem::take(&mut self.rules), self.default_goal.take());
                    analyzer.with_nested_scope(|analyzer| self.parse_text(analyzer, included, cwd));
                    (self.rules, self.default_goal) = (rules, default_goal);
                }
                None if is_optional && is_missing => {}
                None => export_unknown(&mut self.environment, UNKNOWN_ENVIRONMENT),
            }
        }
    }

    fn parse_text(&mut self, analyzer: &mut Analyzer<'_>, text: &str, cwd: &AbsPath) {
        if analyzer.simulates_unset_variables() {
            self.scan_variable_names(text);
        }
        let (mut lines, mut targets, mut conditional_depth, mut in_define) =
            (text.lines(), Vec::<String>::new(), 0_usize, false);
        while let Some(first_line) = lines.next().filter(|_| analyzer.charge_bytes(32 * (1 + targets.len())))
        {
            let (offset, mut line) =
                (first_line.as_ptr() as usize - text.as_ptr() as usize, first_line.to_owned());
            while line.ends_with('\\') {
                line.pop();
                line += lines.next().unwrap_or_default();
            }
            let statement = line.split('#').next().unwrap_or_default().trim();
            let operator = statement.find([':', '=']).map(|index| statement.split_at(index));
            match (statement.split([' ', '(']).next().unwrap_or_default(), operator) {
                (keyword @ ("define" | "endef"), _) => in_define = keyword == "define",
                _ if in_define => {}
                // A recipe line inside a conditional cannot be proven to run.
                _ if line.starts_with('\t') && conditional_depth > 0 && !targets.is_empty() => {}
                _ if line.starts_with('\t') && !targets.is_empty() => targets.iter().for_each(|target| {
                    self.rules.entry(target.clone()).or_default().recipe.push((offset, line[1..].to_owned()))
                }),
                ("ifeq" | "ifneq" | "ifdef" | "ifndef", _) => conditional_depth += 1,
                ("include" | "-include" | "sinclude", _) if analyzer.simulates_unset_variables() => {
                    self.read_includes(analyzer, statement, text, cwd)
                }
                ("endif", _) => conditional_depth = conditional_depth.saturating_sub(1),
                (_, Some((name, rest)))
                    if let Some(value) = rest.trim_start_matches(':').strip_prefix('=') =>
                {
                    let value = if conditional_depth > 0 || name.ends_with('!') {
                        UNKNOWN_TEXT.to_string()
                    } else if rest.starts_with(':') {
                        self.expand_variables(analyzer, value.trim())
                    } else {
                        value.trim().to_owned()
                    };
                    let key =
                        name.trim_end_matches(['?', '+', '!']).split_whitespace().last().unwrap_or_default();
                    // `DIR ?=` declares a variable that the environment may set.
                    let is_inherited = name.ends_with('?')
                        && value.is_empty()
                        && analyzer.get_context().runtime_context.get_env_var(key).is_some();
                    let current_value = self.variables.entry(key.to_owned()).or_default();
                    *current_value = match name.chars().next_back() {
                        Some('+') => format!("{current_value} {value}"),
                        Some('?') if !current_value.is_empty() && current_value.is_literal() => continue,
                        _ if is_inherited => UNKNOWN_TEXT.to_string(),
                        _ => value,
                    };
                    analyzer.charge_bytes(current_value.len());
                }
                (_, Some((names, rest))) => {
                    let (prerequisites, recipe) = rest
                        .trim_start_matches(':')
                        .split_once(';')
                        .unwrap_or((rest.trim_start_matches(':'), ""));
                    targets = self
                        .expand_variables(analyzer, names)
                        .split_whitespace()
                        .take(64)
                        .map(str::to_owned)
                        .collect();
                    let prerequisites: Vec<_> = self
                        .expand_variables(analyzer, prerequisites)
                        .split_whitespace()
                        .take(256)
                        .map(str::to_owned)
                        .collect();
                    analyzer.charge_bytes(targets.len() * prerequisites.len() * 32);
                    for target in &targets {
                        let rule = self.rules.entry(target.clone()).or_default();
                        rule.prerequisites.extend(prerequisites.iter().cloned());
                        rule.recipe.extend((!recipe.is_empty()).then(|| (offset, recipe.to_owned())));
                    }
                    self.default_goal = self.default_goal.take().or_else(|| {
                        targets
                            .iter()
                            .find(|target| !target.starts_with('.') && !target.contains('%'))
                            .cloned()
                    });
                }
                _ => {}
            }
        }
    }

    /// Expands the references in `rest`. A function call, or a variable that the file does not set, expands to unknown
    /// text.
    fn expand_variables(&self, analyzer: &mut Analyzer<'_>, mut rest: &str) -> String {
        let mut text = String::new();
        while let Some((before, after)) = rest.split_once('$').filter(|_| analyzer.charge_bytes(64)) {
            let mut depth = 0;
            let closes_reference = |c| {
                depth += i32::from(matches!(c, '(' | '{')) - i32::from(matches!(c, ')' | '}'));
                depth <= 0
            };
            let reference;
            (reference, rest) = after.split_at(
                after.find(closes_reference).map_or(after.len(), |index| after.ceil_char_boundary(index + 1)),
            );
            let name = reference.trim_matches(['(', ')', '{', '}']);
            text += before;
            text += &match self.variables.get(name) {
                _ if reference == "$" => "$".to_owned(),
                Some(value)
                    if !value.contains(&format!("({name})")) && analyzer.charge_bytes(value.len()) =>
                {
                    analyzer.with_nested_scope(|analyzer| self.expand_variables(analyzer, value))
                }
                _ if analyzer.is_unset(name, &self.environment) => String::new(),
                _ => analyzer.get_inherited_variable(name).unwrap_or_else(|| UNKNOWN_TEXT.to_string()),
            };
        }
        text + rest
    }
}
