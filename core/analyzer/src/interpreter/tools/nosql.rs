//! MongoDB's shell and Redis commands.

use crate::effect::{Action, Target};
use crate::interpreter::analyzer::Analyzer;
use crate::value::{AbstractText, is_unknown};

const DESTRUCTIVE_MONGO_CALLS: [&str; 9] = [
    ".dropDatabase(",
    ".drop(",
    ".dropAllUsers(",
    ".deleteMany({})",
    ".deleteMany()",
    ".remove({})",
    ".updateMany({},",
    "{dropDatabase:",
    "{drop:",
];

pub fn analyze_mongo(analyzer: &mut Analyzer<'_>, text: &str) -> String {
    // Remove whitespace and the contents of string literals.
    let (mut code, mut quote) = (String::new(), None);
    for c in text.chars() {
        match quote {
            Some(open_quote) if c != open_quote => continue,
            Some(_) => quote = None,
            None if matches!(c, '\'' | '"' | '`') => quote = Some(c),
            None => {}
        }
        code.extend((!c.is_whitespace()).then_some(c));
    }
    if let Some(call) = DESTRUCTIVE_MONGO_CALLS.iter().find(|call| code.contains(*call)) {
        analyzer.record_effect(
            Action::Destroy,
            Target::Database,
            call.trim_matches(['.', '(', ',', '{', ':']),
        );
    }
    "".to_unknown()
}

pub fn analyze_redis(analyzer: &mut Analyzer<'_>, text: &str) -> String {
    for line in text.lines() {
        let lowercase_line = line.to_ascii_lowercase();
        let is_destructive = match lowercase_line.split_whitespace().collect::<Vec<_>>()[..] {
            ["flushall" | "flushdb" | "shutdown", ..] | ["cluster", "reset" | "flushslots", ..] => true,
            // The keys come from a scan, as in `--scan | xargs redis-cli del`.
            ["del" | "unlink", key, ..] => key.chars().all(is_unknown),
            ["eval", ..] => {
                lowercase_line.contains("flush")
                    || (lowercase_line.contains("del") && lowercase_line.contains("'keys'"))
            }
            _ => false,
        };
        if is_destructive {
            analyzer.record_effect(
                Action::Destroy,
                Target::Database,
                line.split_whitespace().next().unwrap_or_default(),
            );
        }
    }
    "".to_unknown()
}
