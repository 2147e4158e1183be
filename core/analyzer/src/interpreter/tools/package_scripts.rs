//! Analyzes the scripts in a project's `package.json`.

use forestay_base::path::AbsPath;
use forestay_base::span::Span;
use serde_json::Value;

use super::Invocation;
use crate::interpreter::analyzer::{Analyzer, ProcessEnvironment};
use crate::interpreter::code::Language;
use crate::value::literal::escape_decoded;
use crate::value::{self, AbstractText};

/// The project scripts that `npm install` runs.
const INSTALL_SCRIPTS: [&str; 2] = ["install", "prepare"];

/// `npm`, `pnpm`, `yarn` and `bun`.
pub fn analyze_package_manager(analyzer: &mut Analyzer<'_>, invocation: &Invocation<'_>) -> String {
    let directory = analyzer.resolve_path(
        invocation.process.cwd,
        invocation.args.get_value("--prefix|-C|--dir|--cwd").unwrap_or_default(),
    );
    let operands = invocation.args.get_operand_texts();
    let is_explicit = matches!(operands.first(), Some(&("run" | "run-script")));
    let words = invocation.args.get_args_from_operand(usize::from(is_explicit));
    let names = match (invocation.name, words.first().map(String::as_str)) {
        (_, Some("install" | "i" | "ci")) | ("yarn", None)
            if !is_explicit && operands.len() < 2 && !invocation.args.has_option("--ignore-scripts") =>
        {
            INSTALL_SCRIPTS.to_vec()
        }
        ("npm", Some("t")) => vec!["test"],
        ("npm", Some(name)) if !is_explicit && !matches!(name, "test" | "start" | "stop" | "restart") => {
            Vec::new()
        }
        (_, Some("add" | "remove" | "exec" | "dlx" | "x" | "publish" | "install" | "link" | "update"))
            if !is_explicit =>
        {
            Vec::new()
        }
        (_, name) => name.into_iter().collect(),
    };
    // A workspace's script differs from the root package's script of the same name.
    let targets_workspace = invocation.args.has_option("-w|--workspace*|-F|--filter|-r|--recursive");
    let extra_args: Vec<_> = words.iter().skip(1).filter(|word| *word != "--").cloned().collect();
    if names.is_empty()
        || (!targets_workspace
            && analyze_package_scripts(analyzer, invocation, &directory, &names, &extra_args))
    {
        return "".to_unknown();
    }
    match invocation.name {
        "npm" => "".to_unknown(),
        "bun" if words.first().is_none_or(|word| word.contains('.') || word == "-") => {
            super::interpreters::analyze_interpreter(analyzer, invocation)
        }
        // Any other word may be a program that the project has installed.
        _ if names == INSTALL_SCRIPTS
            || words.first().is_some_and(|word| matches!(word.as_str(), "env" | "set" | "init" | "test")) =>
        {
            "".to_unknown()
        }
        _ => super::analyze_command(analyzer, words, invocation.process),
    }
}

pub fn analyze_bun(analyzer: &mut Analyzer<'_>, invocation: &Invocation<'_>) -> String {
    if invocation.args.has_option("-e|-p|--eval|--print") || invocation.args.operands.is_empty() {
        super::interpreters::analyze_interpreter(analyzer, invocation)
    } else {
        analyze_package_manager(analyzer, invocation)
    }
}

/// `run-s build test`, and `concurrently npm:build`, name other scripts.
pub fn analyze_script_runner(analyzer: &mut Analyzer<'_>, invocation: &Invocation<'_>) -> String {
    analyze_package_scripts(
        analyzer,
        invocation,
        invocation.process.cwd,
        &invocation.args.get_operand_texts(),
        &[],
    );
    "".to_unknown()
}

/// Analyzes the scripts in the nearest `package.json` that match `names`. Returns false if there are none.
fn analyze_package_scripts(
    analyzer: &mut Analyzer<'_>,
    invocation: &Invocation<'_>,
    directory: &AbsPath,
    names: &[&str],
    extra_args: &[String],
) -> bool {
    let Some((path, text)) = directory.iter_ancestors().find_map(|directory| {
        Some(directory.join("package.json"))
            .and_then(|path| Some((analyzer.get_file_text(&path)?, path)))
            .map(|(text, path)| (path, text))
    }) else {
        return false;
    };
    let Ok(manifest) = forestay_base::lossy_json::parse_json::<Value>(text.as_bytes()) else { return false };
    let (cwd, mut has_match) = (path.join(".."), false);
    for (name, script) in manifest.get("scripts").and_then(Value::as_object).into_iter().flatten() {
        let is_requested =
            |name: &str| names.iter().any(|pattern| pattern.with_wildcards().matches_glob(name));
        let is_hook = name.strip_prefix("pre").or(name.strip_prefix("post")).is_some_and(is_requested);
        let Some(script) = script.as_str().filter(|_| is_requested(name) || is_hook) else { continue };
        let script = escape_decoded(script, text);
        has_match = true;
        let offset = text
            .find("\"scripts\"")
            .and_then(|scripts| Some(scripts + text[scripts..].find(&format!("\"{name}\""))?))
            .unwrap_or(0);
        let command = if is_hook {
            script.into_owned()
        } else {
            format!("{script} {}", value::quote_words(extra_args))
        };
        analyzer.with_script_scope(&path, text, name, |analyzer| {
            analyzer.set_span(Span { start: offset, end: offset });
            analyzer.analyze_code(
                Language::Bash,
                &command,
                &["sh".to_owned()],
                ProcessEnvironment { cwd: &cwd, ..invocation.process },
            );
        });
    }
    has_match
}
