//! Interpreters, and scripts that are run by their path.

use forestay_base::request::ContentChange;

use super::Invocation;
use super::wrappers::analyze_stdin_program;
use crate::interpreter::analyzer::{Analyzer, ExecutionTarget, ProcessEnvironment};
use crate::interpreter::bash::{ShellDialect, ShellInvocation};
use crate::interpreter::code::Language;
use crate::interpreter::file_operations::is_url;
use crate::value::{self, AbstractText};

struct Interpreter {
    names: &'static [&'static str],
    language: Language,
    /// The options whose value is inline code.
    code_options: &'static str,
}

const INTERPRETERS: [Interpreter; 6] = [
    Interpreter {
        names: &["python", "pypy", "py", "ipython"],
        language: Language::Python,
        code_options: "-c",
    },
    Interpreter {
        names: &["node", "nodejs", "bun", "deno", "tsx", "ts-node", "zx"],
        language: Language::JavaScript,
        code_options: "-e|-p|--eval|--print",
    },
    Interpreter { names: &["perl"], language: Language::Perl, code_options: "-e|-E" },
    Interpreter { names: &["ruby", "irb"], language: Language::Ruby, code_options: "-e" },
    Interpreter { names: &["php"], language: Language::Php, code_options: "-r" },
    Interpreter {
        names: &["lua", "luajit", "rscript", "julia", "osascript", "tclsh", "expect", "groovy"],
        language: Language::Other,
        code_options: "-e",
    },
];

pub fn is_known_interpreter(name: &str) -> bool {
    find_interpreter(name).is_some()
}

fn find_interpreter(name: &str) -> Option<&'static Interpreter> {
    INTERPRETERS.iter().find(|interpreter| interpreter.names.contains(&name))
}

pub fn analyze_interpreter(analyzer: &mut Analyzer<'_>, invocation: &Invocation<'_>) -> String {
    let Some(&Interpreter { language, code_options, .. }) = find_interpreter(invocation.name) else {
        return "".to_unknown();
    };
    let (args, process) = (&invocation.args, invocation.process);
    let mut words = args.get_args_from_operand(0);
    if code_options == "-c" && args.has_option("-m") {
        // The arguments after the module name belong to the module.
        let module_index = args
            .raw
            .iter()
            .position(|word| word.starts_with('-') && !word.starts_with("--") && word.contains('m'))
            .unwrap_or(0);
        let attached = args.raw[module_index]
            .split_once('m')
            .map(|(_, module)| module.to_owned())
            .filter(|module| !module.is_empty());
        return super::analyze_command(
            analyzer,
            &attached.into_iter().chain(args.raw[module_index + 1..].iter().cloned()).collect::<Vec<_>>(),
            process,
        );
    }
    let mut code: Vec<_> = args.get_values(code_options).collect();
    if matches!(invocation.name, "deno" | "bun") {
        match words.first().map(String::as_str) {
            Some("eval") => {
                code.extend(words[1..].iter().map(String::as_str).find(|word| !word.starts_with('-')))
            }
            Some("run") => {
                words = &words[1 + words[1..]
                    .iter()
                    .take_while(|word| word.len() > 1 && word.starts_with('-'))
                    .count()..]
            }
            _ => {}
        }
    }
    if !code.is_empty() {
        // perl and ruby loop over the files that follow, and with `-i` rewrite them.
        let files = if matches!(invocation.name, "perl" | "ruby") && args.has_option("-p|-n|-i") {
            args.get_operand_texts()
        } else {
            Vec::new()
        };
        let (code, mut output) = (code.join("\n"), String::new());
        for path in files {
            if args.has_option("-i") {
                analyzer.record_write(process.cwd, path, ContentChange::Edit(&code, ""))
            } else {
                output += &invocation.read_operand(analyzer, path).to_unknown()
            }
        }
        return output
            + &analyzer.analyze_code(language, &code, &[&["-c".to_owned()], words].concat(), process);
    }
    // For php, the arguments after `--` belong to the program on stdin.
    match words.first().filter(|_| invocation.name != "php" || args.double_dash_end.is_none()) {
        Some(url) if is_url(url) => analyzer.analyze_unknown_code(&value::TAINT_NETWORK.to_string()),
        Some(path) if path != "-" => {
            // `python manage.py flush`, `php artisan db:wipe`
            if super::is_known_tool(&super::normalize_program_name(path)) {
                super::analyze_command(
                    analyzer,
                    &[&[super::normalize_program_name(path).into_owned()], &words[1..]].concat(),
                    process,
                );
            }
            analyzer.analyze_file(language, path, words, process) + &super::get_unknown_output(process)
        }
        // Alone, `-v` prints the version; with a program, ruby and lua go on to run it.
        None if args.has_option("-v") && process.stdin.is_none() => String::new(),
        _ => analyze_stdin_program(analyzer, language, words, process),
    }
}

/// Analyzes the program at `argv[0]` if it is a script or this request wrote it. Returns `None` otherwise.
pub fn analyze_executable(
    analyzer: &mut Analyzer<'_>,
    argv: &[String],
    process: ProcessEnvironment<'_>,
) -> Option<String> {
    let extension = argv[0].rsplit_once('.').map(|(_, extension)| extension.to_lowercase());
    match extension.as_deref() {
        Some("ps1") => return Some(analyzer.analyze_file(Language::PowerShell, &argv[0], argv, process)),
        Some("bat" | "cmd") => return Some(analyzer.analyze_file(Language::Cmd, &argv[0], argv, process)),
        Some("py") if is_url(&argv[0]) => {
            return Some(analyzer.analyze_unknown_code(&value::TAINT_NETWORK.to_string()));
        }
        None if argv[0] == "-" => return Some(analyzer.analyze_file(Language::Python, "-", argv, process)),
        // `uv run x.py`, and a script with no `#!` line.
        Some("py") => return Some(analyzer.analyze_file(Language::Python, &argv[0], argv, process)),
        // cmd looks in the working directory first.
        Some("exe") if analyzer.get_scope().on_windows => {}
        _ if !argv[0].contains(['/', '\\']) => return None,
        _ => {}
    }
    let path = analyzer.resolve_path(process.cwd, &argv[0]);
    if path.as_str().contains_matching(value::is_wildcard)
        && analyzer.get_scope().execution_target == ExecutionTarget::Local
        && !analyzer.get_context().is_installed(&path)
    {
        let mut output = None;
        for path in analyzer.list_code_files(&path) {
            output =
                analyze_executable(analyzer, &[&[path.as_str().to_owned()], &argv[1..]].concat(), process);
        }
        return output;
    }
    let written_content = analyzer.file_overlay.get_content(&path).map(str::to_owned);
    let first_line = match &written_content {
        // A copy of a script, or a program that this request built.
        Some(text)
            if text.is_fully_unknown()
                && text.get_taint_labels().is_empty()
                && !text.starts_with(|c| value::get_file_index(c).is_some()) =>
        {
            return None;
        }
        Some(text) => text.lines().next().unwrap_or_default().to_owned(),
        None if analyzer.get_context().is_installed(&path) || analyzer.is_binary_file(&path) => return None,
        None => analyzer.get_script_text(&path)?.lines().next()?.to_owned(),
    };
    let options: Vec<_> = first_line
        .split_whitespace()
        .skip(1)
        .filter(|word| word.starts_with('-'))
        .map(str::to_owned)
        .collect();
    let language = match first_line.strip_prefix("#!") {
        None => Language::Bash,
        Some(line) => {
            line.split_whitespace().map(super::normalize_program_name).find_map(|name| match &*name {
                name if let Some(dialect) = ShellDialect::from_program_name(name) => {
                    Some(Language::Shell(ShellInvocation::parse(dialect, &options)))
                }
                "pwsh" | "powershell" => Some(Language::PowerShell),
                "uv" => Some(Language::Python),
                name => find_interpreter(name).map(|interpreter| interpreter.language),
            })?
        }
    };
    Some(analyzer.analyze_file(language, &argv[0], argv, process))
}
