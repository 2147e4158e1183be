//! `grep` and similar search tools.

use super::Invocation;
use crate::effect::Action;
use crate::interpreter::analyzer::Analyzer;
use crate::value::{AbstractText, GLOB_RECURSIVE, GLOB_STAR, UNKNOWN_COMPONENT};

pub fn analyze_grep(analyzer: &mut Analyzer<'_>, invocation: &Invocation<'_>) -> String {
    let (args, cwd) = (&invocation.args, invocation.process.cwd);
    let mut paths = args.get_operand_texts();
    let pattern = args
        .get_value("-e|--regexp")
        .or_else(|| (!args.has_option("-f|--file|--files") && !paths.is_empty()).then(|| paths.remove(0)));
    let is_grep = invocation.name.ends_with("grep");
    let recursive = if is_grep {
        args.has_option("-r|-R|--recursive|--dereference-recursive")
    } else {
        !paths.is_empty() || invocation.process.stdin.is_none()
    };
    if paths.is_empty() && !recursive {
        return if args.has_option("-v|--invert-match") {
            invocation.get_stdin()
        } else {
            filter_listing(&invocation.get_stdin(), pattern.unwrap_or_default())
        };
    }
    if paths.is_empty() {
        paths.push(".");
    }
    if args.has_option("-l|--files|--files-with*") || (is_grep && args.has_option("-L")) {
        return paths
            .iter()
            .map(|path| {
                if recursive {
                    format!("{path}/{GLOB_RECURSIVE}/{UNKNOWN_COMPONENT}\n")
                } else {
                    format!("{path}\n")
                }
            })
            .collect();
    }
    if args.has_option("-q|-c|--quiet|--silent|--count") || prints_names_only(invocation, pattern) {
        return UNKNOWN_COMPONENT.to_string();
    }
    let filters: Vec<_> =
        args.get_values("--include|-g|--glob|--iglob").filter(|glob| !glob.starts_with('!')).collect();
    let mut content = String::new();
    for path in paths {
        content += &analyzer.record_file_read(Action::Read, cwd, path, recursive && filters.is_empty());
        for filter in &filters {
            content += &analyzer.record_read(cwd, &format!("{path}/{}", filter.with_wildcards()));
        }
    }
    if recursive { content.to_unknown() } else { content.to_filtered() }
}

/// `grep -o '^[A-Z_]*=' .env` lists the settings without their values.
fn prints_names_only(invocation: &Invocation<'_>, pattern: Option<&str>) -> bool {
    let is_name = |pattern: &str| {
        pattern
            .trim_end_matches('=')
            .replace("[^=]", "")
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "^[]-_*+".contains(c))
    };
    invocation.args.has_option("-o|--only-matching")
        && pattern.is_some_and(|pattern| {
            pattern.starts_with('^') && !pattern[1..].replace("[^=]", "").contains('^') && is_name(pattern)
        })
}

/// Narrows a listing, as in `find . | grep '\.pyc$' | xargs rm`.
fn filter_listing(input: &str, pattern: &str) -> String {
    let names: Vec<String> = pattern
        .split('|')
        .take(16)
        .map(|alternative| {
            alternative.chars().filter(|c| c.is_alphanumeric() || "._-".contains(*c)).collect()
        })
        .collect();
    let filter_line = |line: &str| match line.strip_suffix([GLOB_STAR, GLOB_RECURSIVE]) {
        Some(directory) => {
            let depth =
                if line.ends_with(GLOB_RECURSIVE) { format!("{GLOB_RECURSIVE}/") } else { String::new() };
            names
                .iter()
                .map(|name| {
                    format!(
                        "{directory}{depth}{}{name}\n",
                        if name.starts_with('.') || name.is_empty() {
                            UNKNOWN_COMPONENT.to_string()
                        } else {
                            String::new()
                        }
                    )
                })
                .collect()
        }
        None => format!("{line}\n"),
    };
    input.lines().map(filter_line).collect()
}
