//! Codex's `apply_patch` format.

use forestay_base::path::AbsPath;
use forestay_base::request::ContentChange;

use super::Invocation;
use crate::interpreter::analyzer::Analyzer;

pub fn analyze_apply_patch(analyzer: &mut Analyzer<'_>, invocation: &Invocation<'_>) -> String {
    analyze_patch(
        analyzer,
        invocation.process.cwd,
        invocation.args.raw.first().map(String::as_str).or(invocation.process.stdin).unwrap_or_default(),
    );
    String::new()
}

pub fn analyze_patch(analyzer: &mut Analyzer<'_>, cwd: &AbsPath, patch: &str) {
    let mut lines = patch.lines().peekable();
    let mut updated_path = "";
    while let Some(line) = lines.next() {
        let Some((operation, path)) =
            line.trim().strip_prefix("*** ").and_then(|header| header.split_once(':'))
        else {
            continue;
        };
        let (mut removed, mut added) = (String::new(), String::new());
        while let Some(line) =
            lines.next_if(|line| !line.trim_start().starts_with("*** ") || line.contains("*** End of File"))
        {
            let side = match line.as_bytes().first() {
                Some(b'+') => &mut added,
                Some(b'-') => &mut removed,
                _ => continue,
            };
            side.extend([&line[1..], "\n"]);
        }
        let path = path.trim();
        match operation {
            "Add File" => analyzer.record_write(cwd, path, ContentChange::Replace(&added)),
            "Delete File" => analyzer.record_delete(cwd, path, false),
            "Update File" => {
                analyzer.record_write(cwd, path, ContentChange::Edit(&removed, &added));
                updated_path = path;
            }
            "Move to" => {
                analyzer.record_move(cwd, updated_path, path);
            }
            _ => {}
        }
    }
}
