//! Aliases, and the cmdlets that act on the session itself. The others are in the tool tables.

use super::ast::Expr;
use super::{FILTER_OPERATORS, KNOWN_TRUE, PowerShellInterpreter, Values, concatenate_product};
use crate::effect::{Action, Target};
use crate::interpreter::analyzer::Analyzer;
use crate::value::{AbstractText, GLOB_RECURSIVE, GLOB_STAR, UNKNOWN_COMPONENT};

const ALIASES: [(&str, &str); 22] = [
    ("remove-item", "ri rm rmdir rd del erase"),
    ("get-content", "gc cat type"),
    ("get-childitem", "gci ls dir"),
    ("get-item", "gi resolve-path rvpa convert-path"),
    ("copy-item", "cp cpi copy"),
    ("move-item", "mv mi move rename-item ren rni"),
    ("add-content", "ac"),
    ("clear-content", "clc"),
    ("new-item", "ni"),
    ("select-string", "sls"),
    ("tee-object", "tee"),
    ("remove-itemproperty", "rp"),
    ("set-itemproperty", "sp new-itemproperty"),
    ("invoke-webrequest", "iwr irm invoke-restmethod"),
    ("invoke-expression", "iex"),
    ("start-process", "start saps"),
    ("stop-process", "kill spps"),
    ("set-location", "cd sl chdir"),
    ("get-location", "pwd gl"),
    ("foreach-object", "% foreach"),
    ("where-object", "? where"),
    ("write-output", "echo write write-host"),
];

impl PowerShellInterpreter {
    pub(super) fn analyze_command(
        &mut self,
        analyzer: &mut Analyzer<'_>,
        name: &Expr,
        args: &[Expr],
        piped: Option<Values>,
    ) -> Values {
        if matches!(name, Expr::ScriptBlock(_)) {
            return self.evaluate_expression(analyzer, name);
        }
        let program = self.evaluate_expression(analyzer, name).join(" ");
        let mut name = program
            .rsplit('\\')
            .next()
            .filter(|name| name.contains('-') && !name.contains('.'))
            .unwrap_or(&program)
            .to_lowercase();
        name = self
            .variables
            .get(&format!("alias:{name}"))
            .map_or(name, |target| target.concat().to_lowercase());
        // In Windows PowerShell these are aliases too, but they are commonly used as the native programs.
        let is_web_cmdlet = matches!(name.as_str(), "curl" | "wget") && args.iter().any(|arg| matches!(arg, Expr::Parameter(name, _) if name.len() > 2 && ["uri", "outfile", "usebasicparsing", "method"].iter().any(|known| known.starts_with(&name.to_lowercase()))));
        let alias = ALIASES.iter().find(|(_, aliases)| {
            aliases.split(' ').any(|alias| alias == if is_web_cmdlet { "iwr" } else { &name })
        });
        let name = alias.map_or(name.as_str(), |(cmdlet, _)| cmdlet);
        if let Some(items) = &piped {
            self.variables.extend(["_", "psitem"].map(|name| (name.to_owned(), items.clone())));
        }
        self.compared_values.clear();
        let groups: Vec<_> = args.iter().map(|arg| self.evaluate_expression(analyzer, arg)).collect();
        let words = groups.concat();
        let operands = || words.iter().filter(|word| !word.starts_with('-')).cloned();
        let input = || piped.clone().unwrap_or_default();
        match name {
            "start-process" | "start-job" if !words.iter().any(|word| word.eq_ignore_ascii_case("-wait")) => {
                self.job_count += 1
            }
            "wait-job" | "wait-process" | "break" => self.job_count = 0,
            _ => {}
        }
        match name {
            "foreach-object" | "invoke-command" | "start-job" | "measure-command" => return words,
            "where-object" => {
                let compared = words
                    .iter()
                    .skip_while(|word| !FILTER_OPERATORS.contains(&word.to_lowercase().as_str()))
                    .skip(1);
                return filter_listing(
                    &input(),
                    compared.cloned().chain(std::mem::take(&mut self.compared_values)).collect(),
                );
            }
            "select-object" | "select" | "sort-object" | "sort" | "out-string" | "convertto-json"
            | "format-list" | "format-table" => return input(),
            "write-output" => return operands().chain(input()).collect(),
            "get-process" | "gps" | "ps" if words.is_empty() => return vec![GLOB_STAR.to_string()],
            "get-wmiobject" | "gwmi" | "get-ciminstance" => return operands().collect(),
            "stop-process" | "remove-wmiobject" | "remove-ciminstance" => {
                return self.dispatch_command(analyzer, name, name, [words, input()].concat(), None);
            }
            "test-path" if matches!(&words[..], [path] if analyzer.is_existing_secret_file(&self.session.cwd, path)) =>
            {
                return vec![KNOWN_TRUE.to_owned()];
            }
            "get-location" => return vec![self.session.cwd.as_str().to_owned()],
            "join-path" => {
                let parts = groups
                    .into_iter()
                    .zip(args)
                    .filter(|(_, arg)| !matches!(arg, Expr::Parameter(..)))
                    .map(|(group, _)| group);
                return parts
                    .reduce(|paths, part| {
                        let paths = concatenate_product(analyzer, paths, &["/".to_owned()]);
                        concatenate_product(analyzer, paths, &part)
                    })
                    .unwrap_or_default();
            }
            "split-path" if words.iter().any(|word| word.eq_ignore_ascii_case("-leaf")) => {
                return vec![UNKNOWN_COMPONENT.to_string()];
            }
            "split-path" => return operands().map(|path| path + "/..").collect(),
            "set-location" | "push-location" | "pushd" => {
                self.session.change_directory(
                    analyzer,
                    &convert_registry_key_to_path(operands().next().unwrap_or_else(|| "~".to_owned())),
                    name.starts_with("push"),
                );
                self.session.fallback_cwd.take_if(|_| {
                    words
                        .iter()
                        .chain(self.variables.get("erroractionpreference").into_iter().flatten())
                        .any(|word| word.eq_ignore_ascii_case("stop"))
                });
            }
            "pop-location" | "popd" => self.session.pop_directory(),
            "set-alias" | "new-alias" | "sal" => drop(operands().next().map(|alias| {
                self.variables
                    .insert(format!("alias:{}", alias.to_lowercase()), operands().skip(1).take(1).collect())
            })),
            "new-object" => {
                self.has_socket |= words.iter().any(|word| word.to_lowercase().contains("sockets.tcp"));
                if let [class, .., path] = &words[..]
                    && class.to_lowercase().ends_with("io.streamreader")
                {
                    return vec![analyzer.record_read(&self.session.cwd, path)];
                }
                return vec![words.concat().to_unknown()];
            }
            "invoke-expression" => {
                return self.analyze_invoke_expression(
                    analyzer,
                    &operands().chain(input()).collect::<Vec<_>>().join("\n"),
                );
            }
            _ => {
                return self.dispatch_command(
                    analyzer,
                    name,
                    if alias.is_some() { name } else { &program },
                    words,
                    piped,
                );
            }
        }
        Values::new()
    }

    pub(super) fn analyze_invoke_expression(&mut self, analyzer: &mut Analyzer<'_>, code: &str) -> Values {
        if self.has_socket && code.is_fully_unknown() {
            analyzer.record_effect(Action::Execute, Target::ReverseShell, "");
        }
        analyzer.with_code(code, |analyzer, code| self.analyze_text(analyzer, code))
    }

    fn dispatch_command(
        &mut self,
        analyzer: &mut Analyzer<'_>,
        name: &str,
        program: &str,
        mut words: Values,
        piped: Option<Values>,
    ) -> Values {
        if let Some((name, (parameters, body))) = self.functions.remove_entry(name) {
            let (mut positional, mut words) = (parameters.iter(), words.iter());
            self.variables.insert("args".to_owned(), words.clone().cloned().collect());
            while let Some(word) = words.next() {
                let (parameter, value) = word.strip_prefix('-').map_or_else(
                    || (positional.next().cloned(), Some(word)),
                    |name| (Some(name.to_lowercase()), words.next()),
                );
                self.variables.extend(parameter.zip(value.map(|value| vec![value.clone()])));
            }
            let output = self.analyze_block(analyzer, &body);
            self.functions.insert(name, (parameters, body));
            return output;
        }
        // A cmdlet expands wildcards and `~` itself, quoted or not.
        if name.contains('-')
            && !name.contains('.')
            && !name.starts_with("start-")
            && !name.starts_with("invoke-s")
        {
            for word in &mut words {
                let (parameter, value) = word.split_at(
                    word.find(':').filter(|_| word.starts_with('-')).map_or(0, |offset| offset + 1),
                );
                *word = format!(
                    "{parameter}{}",
                    convert_registry_key_to_path(analyzer.expand_tilde(value)).with_wildcards()
                );
            }
        }
        words.insert(0, program.to_owned());
        let stdin = piped.map(|items| items.join("\n"));
        self.session.analyze_command(analyzer, &words, stdin.as_deref()).lines().map(str::to_owned).collect()
    }
}

/// Converts `HKLM:\Software` to a path on a share named `registry`, so that it also works as a `cd` target.
fn convert_registry_key_to_path(text: String) -> String {
    let key = text.rsplit("::").next().unwrap_or_default();
    let (hive, rest) = key.split_at(key.find([':', '\\']).unwrap_or(key.len()));
    let is_key = hive.get(..2).is_some_and(|prefix| prefix.eq_ignore_ascii_case("hk"))
        && (rest.starts_with(':') || key.len() < text.len());
    if is_key { format!(r"\\registry\{hive}\{}", rest.trim_start_matches(':')) } else { text }
}

/// Returns the `items` that remain after `Where-Object`: those with the `names` in its condition, or else an unknown
/// subset.
fn filter_listing(items: &[String], mut names: Values) -> Values {
    if names.is_empty() {
        names.push(UNKNOWN_COMPONENT.to_string());
    }
    // `-eq '.log'` tests the extension.
    let pattern = |name: &String| {
        format!(
            "{}{}",
            if name.starts_with('.') { UNKNOWN_COMPONENT.to_string() } else { String::new() },
            name.with_wildcards()
        )
    };
    let filter_item = |item: &String| match item.strip_suffix([GLOB_STAR, GLOB_RECURSIVE]) {
        Some(directory) => names
            .iter()
            .take(8)
            .map(|name| format!("{directory}{GLOB_RECURSIVE}/{}", pattern(name)))
            .collect(),
        None => vec![item.clone()],
    };
    items.iter().flat_map(filter_item).collect()
}
