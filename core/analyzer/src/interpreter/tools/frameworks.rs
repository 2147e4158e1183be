//! The web frameworks' commands that run inline code.

use super::Invocation;
use crate::effect::{Action, Target};
use crate::interpreter::analyzer::Analyzer;
use crate::interpreter::code::Language;

/// The ORM and SQL fragments that delete every row.
const BULK_DELETE_PATTERNS: [&str; 7] = [
    ".objects.all().delete(",
    ".delete_all",
    ".destroy_all",
    "truncate(",
    "truncate table",
    "drop_table",
    "drop table",
];

/// `manage.py shell`, `rails runner` and `artisan tinker`.
pub fn analyze_console(analyzer: &mut Analyzer<'_>, invocation: &Invocation<'_>) -> String {
    let (language, code) = match invocation.args.get_operand_texts()[..] {
        ["shell" | "shell_plus", ..] => (Language::Python, invocation.args.get_value("-c|--command")),
        ["runner" | "r", ref rest @ ..] => (Language::Ruby, rest.last().copied().filter(|code| *code != "-")),
        ["console" | "c", ..] if !invocation.args.has_option("-s|--sandbox") => (Language::Ruby, None),
        [.., "tinker"] => (Language::Php, invocation.args.get_value("--execute")),
        _ => (Language::Other, None),
    };
    match code.or(invocation.process.stdin).filter(|_| language != Language::Other) {
        Some(code) => {
            let lowercase_code = code.to_lowercase();
            if BULK_DELETE_PATTERNS.iter().any(|pattern| lowercase_code.contains(pattern)) {
                analyzer.record_effect(Action::Destroy, Target::Database, "");
            }
            analyzer.analyze_code(language, code, &[], invocation.process)
        }
        None => {
            super::record_operand_paths(analyzer, invocation.args.raw, invocation.process);
            super::get_unknown_output(invocation.process)
        }
    }
}
