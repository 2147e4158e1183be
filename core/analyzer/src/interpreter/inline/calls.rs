//! Applies each `ApiOperation`.

use forestay_base::request::ContentChange;

use super::expressions::CallArguments;
use super::languages::ApiOperation;
use super::{InlineScanner, InlineValue};
use crate::effect::{Action, Exemption, Target};
use crate::interpreter::analyzer::{Analyzer, ProcessEnvironment};
use crate::interpreter::code::Language;
use crate::interpreter::file_operations::is_url;
use crate::interpreter::{environment, tools};
use crate::value::{
    AbstractText, GLOB_RECURSIVE, GLOB_STAR, TAINT_CREDENTIAL, TAINT_DECODED, TAINT_ENVIRONMENT,
    TAINT_NETWORK, TAINT_PROVIDER_KEY, UNKNOWN_CODE, UNKNOWN_COMPONENT, UNKNOWN_TEXT,
};

/// Converts an import specifier to a dotted name: `node:fs/promises` becomes `fs.promises`.
pub fn normalize_module_name(text: &str) -> String {
    text.trim_start_matches("node:").replace('/', ".")
}

/// Joins `parts` as a path. An absolute part discards the preceding ones. The first part may be a list of paths.
pub fn join_paths(parts: &[InlineValue]) -> String {
    let join = |path: String, part: &InlineValue| match part.text.starts_with('/') {
        true => part.text.clone(),
        false => {
            path.lines().take(64).map(|path| format!("{path}/{}", part.text)).collect::<Vec<_>>().join("\n")
        }
    };
    parts
        .split_first()
        .map_or_else(|| ".".to_owned(), |(first, rest)| rest.iter().take(16).fold(first.text.clone(), join))
}

/// Substitutes `values` for each `%s`, `%d` and `{}` in `format`.
pub fn apply_format(format: &str, values: &[String]) -> String {
    let (format, mut values) = (format.replace("%s", "{}").replace("%d", "{}"), values.iter().cloned());
    let mut pieces = format.split("{}");
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces
        .fold(first, |text, piece| text + &values.next().unwrap_or_else(|| UNKNOWN_TEXT.to_string()) + piece)
}

impl<'a> InlineScanner<'_, 'a> {
    pub(super) fn get_environment_variable(&self, analyzer: &Analyzer<'a>, name: &str) -> String {
        let exported_value = self
            .process
            .variables
            .get(name)
            .filter(|variable| variable.exported)
            .map(|variable| variable.values.concat());
        let known_value = exported_value
            .or_else(|| analyzer.get_inherited_variable(name))
            .or_else(|| (name == "PWD").then(|| self.cwd.as_str().to_owned()));
        known_value
            .unwrap_or_else(|| environment::get_unknown_variable_value(name))
            .replace(UNKNOWN_TEXT, UNKNOWN_CODE.encode_utf8(&mut [0; 4]))
    }

    pub(super) fn apply_operation(
        &mut self,
        analyzer: &mut Analyzer<'a>,
        operation: ApiOperation,
        arguments: &CallArguments<'a>,
    ) -> InlineValue {
        let has_unknown_argument =
            arguments.values.iter().any(|value| value.join_items().contains(UNKNOWN_TEXT));
        let value = analyzer
            .with_exemption(Exemption::UnknownArgument, has_unknown_argument, |analyzer| {
                self.apply_effect(analyzer, operation, arguments)
                    .or_else(|| self.compute_value(analyzer, operation, arguments))
            })
            .unwrap_or_else(|| InlineValue::from_text(UNKNOWN_TEXT));
        analyzer.charge_bytes(value.text.len());
        value
    }

    /// Applies an `operation` that has a side effect. Returns `None` for any other.
    fn apply_effect(
        &mut self,
        analyzer: &mut Analyzer<'a>,
        operation: ApiOperation,
        arguments: &CallArguments<'a>,
    ) -> Option<InlineValue> {
        let get_text = |index: usize| {
            arguments.values.get(index).map_or_else(|| UNKNOWN_TEXT.to_string(), InlineValue::join_items)
        };
        let find_named = |expected_name: &str| {
            arguments.named.iter().find(|(name, _)| *name == expected_name).map(|(_, value)| value)
        };
        let collect_taint_labels = || {
            arguments
                .values
                .iter()
                .chain(arguments.named.iter().map(|(_, value)| value))
                .map(|value| value.text.get_taint_labels())
                .collect::<String>()
        };
        let cwd = &self.cwd.clone();
        match operation {
            ApiOperation::DeleteTree => analyzer.record_delete(
                cwd,
                &find_named("path").map_or_else(|| get_text(0), InlineValue::join_items),
                true,
            ),
            ApiOperation::Delete => analyzer.record_delete(
                cwd,
                &get_text(0),
                find_named("recursive").is_some_and(|value| value.symbol != "false"),
            ),
            ApiOperation::Open => {
                return Some(self.analyze_open(
                    analyzer,
                    &get_text(0),
                    &find_named("mode").map_or_else(|| get_text(1), InlineValue::join_items),
                ));
            }
            ApiOperation::OpenHandle => {
                let spec = if arguments.values.len() > 2 { get_text(1) + &get_text(2) } else { get_text(1) };
                let path = spec.trim_start_matches(['<', '>', '+', ' ']);
                self.analyze_open(
                    analyzer,
                    path,
                    if spec.starts_with(">>") {
                        "a"
                    } else if spec.starts_with('>') {
                        "w"
                    } else {
                        "r"
                    },
                );
            }
            ApiOperation::Read => return Some(self.analyze_open(analyzer, &get_text(0), "r")),
            ApiOperation::ParseDotenv if get_text(0).is_literal() && !get_text(0).is_empty() => {
                return Some(self.analyze_open(analyzer, &get_text(0), "r"));
            }
            ApiOperation::LoadDotenv => analyzer.has_loaded_secrets = true,
            ApiOperation::ParseDotenv => {
                analyzer.has_loaded_secrets = true;
                return Some(InlineValue::from_text(TAINT_ENVIRONMENT));
            }
            ApiOperation::Write => {
                analyzer.record_write(cwd, &get_text(0), ContentChange::Replace(&get_text(1)))
            }
            ApiOperation::Append => {
                analyzer.record_write(cwd, &get_text(0), ContentChange::Append(&get_text(1)))
            }
            ApiOperation::WriteHandle => analyzer.record_write(
                cwd,
                arguments.values.first()?.file.as_ref()?,
                ContentChange::Append(&get_text(1)),
            ),
            ApiOperation::Copy => analyzer.record_copy(cwd, &get_text(0), &get_text(1), true),
            ApiOperation::Move => analyzer.record_move(cwd, &get_text(0), &get_text(1)),
            ApiOperation::Spawn | ApiOperation::ReplaceProcess => {
                let values =
                    arguments.values.get(usize::from(operation == ApiOperation::ReplaceProcess)..)?;
                return Some(InlineValue::from_text(self.analyze_spawn(
                    analyzer,
                    find_named("args").or(find_named("cmd")).into_iter().chain(values).collect(),
                    find_named("cwd"),
                    find_named("input"),
                )));
            }
            // Code that the program builds at run time is not reported, unless it is tainted or read from a file.
            ApiOperation::Eval
                if !get_text(0).is_fully_unknown()
                    || get_text(0).contains([TAINT_NETWORK, TAINT_DECODED])
                    || get_text(0).contains_matching(|c| crate::value::get_file_index(c).is_some()) =>
            {
                let code = if get_text(0).contains([TAINT_NETWORK, TAINT_DECODED]) {
                    get_text(0).get_taint_labels()
                } else {
                    get_text(0)
                };
                analyzer.analyze_code(self.syntax.language, &code, self.args, self.process);
            }
            ApiOperation::Fetch | ApiOperation::Download => {
                analyzer.record_send(&collect_taint_labels().replace(TAINT_PROVIDER_KEY, ""));
                if operation == ApiOperation::Download {
                    analyzer.record_write(
                        cwd,
                        &get_text(1),
                        ContentChange::Replace(&TAINT_NETWORK.to_string()),
                    );
                }
                return Some(InlineValue::from_text(TAINT_NETWORK));
            }
            ApiOperation::Connect => self.has_socket = true,
            ApiOperation::Database => {
                let name = ["dbname", "database", "db"]
                    .into_iter()
                    .find_map(find_named)
                    .map_or_else(|| get_text(0), InlineValue::join_items);
                let is_temporary = name.contains("memory") || name == "sqlite://" || name.contains("test");
                self.has_database = !(analyzer.get_scope().in_existing_script
                    || is_temporary
                    || name.contains(UNKNOWN_TEXT)
                    || analyzer.is_disposable(cwd, &name))
            }
            ApiOperation::DropTables if self.has_database => {
                analyzer.record_effect(Action::Destroy, Target::Database, "")
            }
            ApiOperation::Sql if self.has_database => {
                drop(analyzer.analyze_code(Language::Sql, &get_text(1), &[], self.process))
            }
            ApiOperation::Chdir => self.cwd = analyzer.resolve_new_cwd(cwd, &get_text(0)),
            ApiOperation::Print => {
                analyzer.record_output(&collect_taint_labels());
                self.output += &collect_taint_labels().replace(TAINT_CREDENTIAL, "");
            }
            _ => return None,
        }
        Some(InlineValue::from_text(UNKNOWN_TEXT))
    }

    /// Evaluates an `operation` that only computes a value.
    fn compute_value(
        &mut self,
        analyzer: &mut Analyzer<'a>,
        operation: ApiOperation,
        arguments: &CallArguments<'a>,
    ) -> Option<InlineValue> {
        let (values, first) = (&arguments.values, arguments.values.first());
        let script = || {
            analyzer.get_scope().script.map(|(script, _)| script.path.to_owned()).or_else(|| {
                Some(analyzer.resolve_path(self.process.cwd, self.args.first()?).as_str().to_owned())
            })
        };
        let build_patterns = || {
            values
                .iter()
                .map(|value| {
                    InlineValue::from_text(
                        value.text.replace("**", &GLOB_RECURSIVE.to_string()).with_wildcards(),
                    )
                })
                .collect::<Vec<_>>()
        };
        Some(InlineValue::from_text(match operation {
            ApiOperation::Decode => {
                first.map(|value| value.text.get_taint_labels()).unwrap_or_default()
                    + &TAINT_DECODED.to_string()
            }
            ApiOperation::Buffer
                if values
                    .get(1)
                    .is_some_and(|encoding| matches!(&*encoding.text, "base64" | "base64url" | "hex")) =>
            {
                TAINT_DECODED.to_string()
            }
            ApiOperation::Passthrough | ApiOperation::Buffer => {
                return first.map(|value| InlineValue { symbol: String::new(), ..value.clone() });
            }
            ApiOperation::Home => analyzer.get_context().get_home_directory().as_str().to_owned(),
            ApiOperation::Cwd => self.cwd.as_str().to_owned(),
            ApiOperation::GetTempDirectory => analyzer.get_context().get_temp_directory().as_str().to_owned(),
            ApiOperation::CreateTempPath => {
                format!("{}/tmp.{UNKNOWN_COMPONENT}", analyzer.get_context().get_temp_directory().as_str())
            }
            ApiOperation::Join => join_paths(values),
            ApiOperation::Parent => format!("{}/..", first?.text),
            ApiOperation::Expand if values.len() > 1 => join_paths(&[values[1].clone(), first?.clone()]),
            ApiOperation::Expand => analyzer.expand_tilde(&first?.text.replacen("$HOME", "~", 1)),
            ApiOperation::Absolute => analyzer.resolve_path(&self.cwd, &first?.text).as_str().to_owned(),
            ApiOperation::Split if first?.text.get_taint_labels().is_empty() => {
                return Some(InlineValue::from_items(
                    first?.text.split_whitespace().take(256).map(str::to_owned).collect(),
                ));
            }
            ApiOperation::Split => return Some(InlineValue::from_unknown_operation(&first?.text)),
            ApiOperation::Format => apply_format(
                &first?.text,
                &values[1..].iter().map(InlineValue::join_items).collect::<Vec<_>>(),
            ),
            ApiOperation::Glob => join_paths(&build_patterns()),
            ApiOperation::GlobTree => format!(
                "{}/{GLOB_RECURSIVE}/{}",
                first?.text,
                build_patterns()
                    .get(1)
                    .map_or_else(|| UNKNOWN_COMPONENT.to_string(), InlineValue::join_items)
            ),
            ApiOperation::List => format!("{}/{GLOB_STAR}", first?.text),
            ApiOperation::ListNames => GLOB_STAR.to_string(),
            ApiOperation::Environment => TAINT_ENVIRONMENT.to_string(),
            ApiOperation::Getenv => {
                match (self.get_environment_variable(analyzer, &first?.text), values.get(1)) {
                    (value, Some(default)) if value == UNKNOWN_CODE.to_string() => default.text.clone(),
                    (value, _) => value,
                }
            }
            ApiOperation::Arguments => {
                let interpreter = (self.syntax.language == Language::JavaScript
                    && self.args.first().is_some_and(|name| name != "-c"))
                .then(|| "node".to_owned());
                let skipped = usize::from(matches!(self.syntax.language, Language::Perl | Language::Ruby));
                return Some(InlineValue::from_items(
                    interpreter.into_iter().chain(self.args.iter().skip(skipped).cloned()).collect(),
                ));
            }
            ApiOperation::Stdin => self.process.stdin?.to_unknown(),
            ApiOperation::ThisFile => script()?,
            ApiOperation::ScriptDirectory => script()? + "/..",
            ApiOperation::Import if is_url(&first?.text) => {
                analyzer.analyze_unknown_code(&TAINT_NETWORK.to_string())
            }
            ApiOperation::Import => {
                return Some(InlineValue::from_symbol(normalize_module_name(&first?.text)));
            }
            _ => return None,
        }))
    }

    fn analyze_open(&mut self, analyzer: &mut Analyzer<'a>, path: &str, mode: &str) -> InlineValue {
        if is_url(path) {
            return InlineValue::from_text(TAINT_NETWORK);
        }
        if path == UNKNOWN_COMPONENT.to_string() || path.ends_with("stdin") {
            return InlineValue::from_text(self.process.stdin.unwrap_or_default().to_unknown());
        }
        if !(mode.len() <= 3 && mode.contains(['w', 'a', 'x', '+'])) {
            return InlineValue::from_text(analyzer.record_read(&self.cwd, path));
        }
        let unknown = UNKNOWN_TEXT.to_string();
        analyzer.record_write(
            &self.cwd,
            path,
            if mode.contains('w') { ContentChange::Replace(&unknown) } else { ContentChange::Append("") },
        );
        analyzer.clear_unknown_content(&self.cwd, path);
        InlineValue { file: Some(path.to_owned()), ..InlineValue::from_text(unknown) }
    }

    /// Analyzes a subprocess. One string is a command line; a list or several strings are a program and its arguments.
    fn analyze_spawn(
        &mut self,
        analyzer: &mut Analyzer<'a>,
        values: Vec<&InlineValue>,
        cwd: Option<&InlineValue>,
        input: Option<&InlineValue>,
    ) -> String {
        let cwd = cwd.map_or_else(
            || self.cwd.clone(),
            |directory| analyzer.resolve_new_cwd(&self.cwd, &directory.text),
        );
        let process = ProcessEnvironment {
            cwd: &cwd,
            stdin: Some(input.map_or("", |input| &input.text)),
            ..self.process
        };
        let argv: Vec<_> = values
            .iter()
            .flat_map(|value| value.items.clone().unwrap_or_else(|| vec![value.text.clone()]))
            .collect();
        let line = argv.join(" ");
        let mut words = line.split_whitespace();
        self.has_interactive_shell |= words.next().is_some_and(tools::is_shell)
            && words
                .next()
                .is_none_or(|word| word == "-i" || word.contains(['<', '>']) || word.is_fully_unknown());
        match values.first() {
            Some(first) if first.items.is_none() && (argv.len() == 1 || first.text.contains(' ')) => {
                analyzer.analyze_code(Language::Bash, &first.text, &[], process)
            }
            _ => tools::analyze_command(analyzer, &argv, process),
        }
    }
}
