//! Interprets a PowerShell command abstractly. A value is a list of strings, and a variable that is assigned in a
//! branch also keeps its earlier values.

mod ast;
mod commands;
mod methods;
mod parse;
mod words;

use std::collections::BTreeMap;
use std::rc::Rc;

use forestay_base::collections::InsertAll;
use forestay_base::request::ContentChange;

use self::ast::{Block, ChainOperation, Clause, Expr, PipelineStageKind, Statement};
use super::WindowsSession;
use crate::effect::{Action, Target};
use crate::interpreter::analyzer::{Analyzer, ProcessEnvironment, ScopeChange};
use crate::value::{AbstractText, UNKNOWN_COMPONENT, UNKNOWN_TEXT};

type Values = Vec<String>;

/// Concatenating lists multiplies their values. Beyond this many, the result becomes unknown.
const MAX_COMBINATIONS: usize = 32;

/// The results of a test that the file system decides. They end in a sentinel, so no string in a script equals them.
const KNOWN_TRUE: &str = "True\u{fdd1}";
const KNOWN_FALSE: &str = "False\u{fdd1}";

const FILTER_OPERATORS: [&str; 3] = ["-eq", "-like", "-in"];

struct PowerShellInterpreter {
    session: WindowsSession,
    variables: BTreeMap<String, Values>,
    /// Each function's parameter names and body.
    functions: BTreeMap<String, (Vec<String>, Rc<Block>)>,
    /// The values that a condition has compared against, for `Where-Object`.
    compared_values: Values,
    /// Processes and jobs started since the last wait.
    job_count: usize,
    in_branch: bool,
    /// The script has opened a raw socket.
    has_socket: bool,
}

pub fn analyze_script(
    analyzer: &mut Analyzer<'_>,
    text: &str,
    args: &[String],
    process: ProcessEnvironment<'_>,
) -> String {
    analyzer.scan_windows_script(text, args.len() > 1);
    let variables = [
        ("args".to_owned(), args.get(1..).unwrap_or_default().to_vec()),
        ("input".to_owned(), process.stdin.map(str::to_owned).into_iter().collect()),
    ];
    let mut shell = PowerShellInterpreter {
        session: WindowsSession::new(analyzer, process),
        variables: variables.into_iter().insert_all(),
        functions: BTreeMap::new(),
        compared_values: Values::new(),
        job_count: 0,
        in_branch: false,
        has_socket: false,
    };
    shell.analyze_text(analyzer, text).join("\n")
}

impl PowerShellInterpreter {
    /// PowerShell executes none of `text` if it has a syntax error.
    fn analyze_text(&mut self, analyzer: &mut Analyzer<'_>, text: &str) -> Values {
        match parse::parse_script(text) {
            Ok(block) => self.analyze_block(analyzer, &block),
            Err(error) => {
                analyzer.record_parse_error(text, error);
                Values::new()
            }
        }
    }

    fn analyze_block(&mut self, analyzer: &mut Analyzer<'_>, block: &[Statement]) -> Values {
        block
            .iter()
            .flat_map(|statement| {
                analyzer.with_nested_scope(|analyzer| self.analyze_statement(analyzer, statement))
            })
            .collect()
    }

    fn analyze_branch(&mut self, analyzer: &mut Analyzer<'_>, block: &[Statement]) -> Values {
        let was_in_branch = std::mem::replace(&mut self.in_branch, true);
        let values = self.analyze_block(analyzer, block);
        self.in_branch = was_in_branch;
        values
    }

    fn analyze_statement(&mut self, analyzer: &mut Analyzer<'_>, statement: &Statement) -> Values {
        match statement {
            Statement::Pipeline { stages, follows_success } => {
                self.session.fallback_cwd.take_if(|_| *follows_success);
                let (mut piped, captured) = (None, analyzer.get_scope().is_output_captured);
                for (index, stage) in stages.iter().enumerate() {
                    analyzer.set_span(stage.span);
                    analyzer.change_scope(ScopeChange::OutputCaptured(
                        captured || index + 1 < stages.len() || !stage.redirects.is_empty(),
                    ));
                    let mut output = match &stage.kind {
                        PipelineStageKind::Command { name, args } => {
                            self.analyze_command(analyzer, name, args, piped.take())
                        }
                        PipelineStageKind::Expression(expression) => {
                            self.evaluate_expression(analyzer, expression)
                        }
                    };
                    for (appends, file) in &stage.redirects {
                        let (path, content) =
                            (self.evaluate_to_string(analyzer, file), std::mem::take(&mut output).join("\n"));
                        analyzer.record_write(
                            &self.session.cwd,
                            &analyzer.expand_tilde(&path),
                            if *appends {
                                ContentChange::Append(&content)
                            } else {
                                ContentChange::Replace(&content)
                            },
                        );
                    }
                    analyzer.record_output(&output.concat());
                    piped = Some(output);
                }
                piped.unwrap_or_default()
            }
            Statement::Assign { target, appends, value } => {
                analyzer.change_scope(ScopeChange::OutputCaptured(true));
                let values = analyzer.with_nested_scope(|analyzer| self.analyze_statement(analyzer, value));
                match target {
                    Expr::Variable(name) => self.assign_variable(name, values, *appends),
                    other => drop(self.evaluate_expression(analyzer, other)),
                }
                Values::new()
            }
            Statement::ForEach { variable, list, body } => {
                let items = self.capture_output(analyzer, list);
                self.variables.insert(variable.clone(), items);
                self.analyze_branch(analyzer, body)
            }
            Statement::Function { name, parameters, body } => {
                let declared = match body.first() {
                    // `param(…)`
                    Some(Statement::Branches(clauses))
                        if let [Clause::Condition(declared), ..] = clauses.as_slice()
                            && parameters.is_empty() =>
                    {
                        declared
                    }
                    _ => parameters,
                };
                self.functions.insert(
                    name.clone(),
                    (declared.iter().flat_map(list_parameter_names).collect(), body.clone()),
                );
                Values::new()
            }
            Statement::Branches(clauses) => self.analyze_clauses(analyzer, clauses),
        }
    }

    fn analyze_clauses(&mut self, analyzer: &mut Analyzer<'_>, clauses: &[Clause]) -> Values {
        let (mut output, mut is_endless, initial_job_count) = (Values::new(), false, self.job_count);
        let mut skips_body = false;
        for clause in clauses {
            match clause {
                Clause::Condition(block) => {
                    skips_body = self.capture_output(analyzer, block) == [KNOWN_FALSE]
                }
                Clause::Body(_) if std::mem::take(&mut skips_body) => {}
                Clause::While(block) => {
                    is_endless =
                        matches!(self.capture_output(analyzer, block).concat().as_str(), "true" | "1")
                }
                Clause::Body(block) => output.extend(self.analyze_branch(analyzer, block)),
            }
        }
        if is_endless && self.job_count > initial_job_count {
            analyzer.record_effect(Action::Execute, Target::ForkBomb, "");
        }
        output
    }

    fn capture_output(&mut self, analyzer: &mut Analyzer<'_>, block: &[Statement]) -> Values {
        analyzer.with_nested_scope(|analyzer| {
            analyzer.change_scope(ScopeChange::OutputCaptured(true));
            self.analyze_block(analyzer, block)
        })
    }

    fn assign_variable(&mut self, name: &str, mut values: Values, appends: bool) {
        if let Some(name) = name.strip_prefix("env:") {
            return self.session.set_variable(name, values.concat());
        }
        let stored_values = self.variables.entry(strip_scope(name).to_owned()).or_default();
        let keeps_old = (appends || self.in_branch) && stored_values.len() < MAX_COMBINATIONS;
        match stored_values.as_mut_slice() {
            [text] if appends && values.len() == 1 && values[0].starts_with(['\\', '/']) => {
                text.push_str(&values[0])
            }
            _ if keeps_old => stored_values.append(&mut values),
            _ => *stored_values = values,
        }
    }

    fn get_variable(&self, analyzer: &mut Analyzer<'_>, name: &str) -> Values {
        if let Some(values) = self.variables.get(strip_scope(name)) {
            return if analyzer.charge_step(values.iter().map(|value| value.len() + 24).sum()) {
                values.clone()
            } else {
                Values::new()
            };
        }
        vec![match name {
            "home" => analyzer.get_context().get_home_directory().as_str().to_owned(),
            "pwd" => self.session.cwd.as_str().to_owned(),
            "profile" => {
                format!(
                    "{}/Documents/PowerShell/profile.ps1",
                    analyzer.get_context().get_home_directory().as_str()
                )
            }
            "psscriptroot" => analyzer
                .get_scope()
                .script
                .map_or_else(|| UNKNOWN_TEXT.to_string(), |(script, _)| format!("{}/..", script.path)),
            "true" | "false" => name.to_owned(),
            "null" => String::new(),
            "pid" => UNKNOWN_COMPONENT.to_string(),
            _ if analyzer.is_unset(&strip_scope(name).to_uppercase(), &self.session.environment) => {
                String::new()
            }
            _ => name
                .strip_prefix("env:")
                .map_or_else(|| UNKNOWN_TEXT.to_string(), |name| self.session.get_variable(analyzer, name)),
        }]
    }

    fn evaluate_to_string(&mut self, analyzer: &mut Analyzer<'_>, expression: &Expr) -> String {
        self.evaluate_expression(analyzer, expression).join("\n")
    }

    fn evaluate_expression(&mut self, analyzer: &mut Analyzer<'_>, expression: &Expr) -> Values {
        if !analyzer.charge_bytes(64) {
            return Values::new();
        }
        match expression {
            Expr::Text(text) => vec![text.clone()],
            Expr::Type(name) => vec![format!("[{name}]")],
            Expr::Variable(name) | Expr::Splat(name) => self.get_variable(analyzer, name),
            Expr::Concatenation(pieces) => pieces.iter().fold(vec![String::new()], |texts, piece| {
                let values = self.evaluate_expression(analyzer, piece);
                concatenate_product(analyzer, texts, &values)
            }),
            Expr::Parameter(name, None) => vec![format!("-{name}")],
            Expr::Parameter(name, Some(value)) => self
                .evaluate_expression(analyzer, value)
                .iter()
                .map(|value| format!("-{name}:{value}"))
                .collect(),
            Expr::Group(block) => self.capture_output(analyzer, block),
            // Nearly every script block is executed, so it is analyzed where it is defined.
            Expr::ScriptBlock(block) => self.analyze_branch(analyzer, block),
            // A hashtable evaluates to the arguments that splatting it produces.
            Expr::Hashtable(entries) => entries
                .iter()
                .flat_map(|(key, value)| {
                    let key = self.evaluate_to_string(analyzer, key);
                    self.capture_output(analyzer, std::slice::from_ref(value))
                        .into_iter()
                        .map(move |value| format!("-{key}:{value}"))
                })
                .collect(),
            Expr::List(items) => {
                items.iter().flat_map(|item| self.evaluate_expression(analyzer, item)).collect()
            }
            Expr::Chain(first, steps) => {
                let first = self.evaluate_expression(analyzer, first);
                steps.iter().fold(first, |values, step| self.apply_chain_operation(analyzer, values, step))
            }
        }
    }

    fn apply_chain_operation(
        &mut self,
        analyzer: &mut Analyzer<'_>,
        values: Values,
        step: &ChainOperation,
    ) -> Values {
        match step {
            ChainOperation::Member(name, arguments) => {
                let arguments: Values = arguments
                    .iter()
                    .flatten()
                    .map(|argument| self.evaluate_to_string(analyzer, argument))
                    .collect();
                self.evaluate_member(analyzer, values, name, &arguments)
            }
            ChainOperation::Not if values == [KNOWN_TRUE] => vec![KNOWN_FALSE.to_owned()],
            ChainOperation::Not if values == [KNOWN_FALSE] => vec![KNOWN_TRUE.to_owned()],
            ChainOperation::Not => values,
            ChainOperation::Index(index) => {
                self.evaluate_expression(analyzer, index);
                values
            }
            ChainOperation::Operator(operator, right) => {
                let right = self.evaluate_expression(analyzer, right);
                if FILTER_OPERATORS.contains(&operator.as_str()) {
                    self.compared_values.extend(right.iter().take(8).cloned());
                }
                match operator.as_str() {
                    "+" => concatenate_product(analyzer, values, &right),
                    "-join" if analyzer.charge_step(values.len() * right.concat().len()) => {
                        vec![values.join(&right.concat())]
                    }
                    "-f" => {
                        vec![
                            right
                                .iter()
                                .take(10)
                                .enumerate()
                                .fold(values.concat(), |text, (index, value)| {
                                    text.replacen(&format!("{{{index}}}"), value, 4)
                                }),
                        ]
                    }
                    "??" | "?" | ":" => [values, right].concat(),
                    "-replace" | "-split" | "-bxor" => vec![values.concat().to_unknown()],
                    _ => vec![UNKNOWN_COMPONENT.to_string()],
                }
            }
        }
    }
}

fn strip_scope(name: &str) -> &str {
    ["script:", "global:", "local:", "using:"]
        .iter()
        .find_map(|scope| name.strip_prefix(scope))
        .unwrap_or(name)
}

fn list_parameter_names(statement: &Statement) -> Vec<String> {
    let expression = match statement {
        Statement::Assign { target, .. } => target,
        Statement::Pipeline { stages, .. }
            if let PipelineStageKind::Expression(expression) = &stages[0].kind =>
        {
            expression
        }
        _ => return Vec::new(),
    };
    let items =
        if let Expr::List(items) = expression { items.as_slice() } else { std::slice::from_ref(expression) };
    items
        .iter()
        .filter_map(|item| if let Expr::Variable(name) = item { Some(name.clone()) } else { None })
        .collect()
}

/// Returns each of `prefixes` concatenated with each of `suffixes`.
fn concatenate_product(analyzer: &mut Analyzer<'_>, mut prefixes: Values, suffixes: &[String]) -> Values {
    let total_length = |values: &[String]| values.iter().map(String::len).sum::<usize>();
    if !analyzer.charge_bytes(
        total_length(suffixes) * prefixes.len()
            + if suffixes.len() > 1 { total_length(&prefixes) * suffixes.len() } else { 0 },
    ) {
        return Values::new();
    }
    match suffixes {
        [] => prefixes,
        [suffix] => {
            prefixes.iter_mut().for_each(|prefix| prefix.push_str(suffix));
            prefixes
        }
        _ if prefixes.len() * suffixes.len() > MAX_COMBINATIONS => {
            vec![(prefixes.concat() + &suffixes.concat()).to_unknown()]
        }
        _ => prefixes
            .iter()
            .flat_map(|prefix| suffixes.iter().map(move |suffix| format!("{prefix}{suffix}")))
            .collect(),
    }
}
