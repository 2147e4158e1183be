//! `tar`, whose first word may be options with no dash, and `unzip`.

use forestay_base::path::AbsPath;
use forestay_base::request::ContentChange;

use super::Invocation;
use crate::args::{OptionStyle, ParsedArgs};
use crate::effect::Action;
use crate::interpreter::analyzer::Analyzer;
use crate::interpreter::code::Language;
use crate::value::AbstractText;

const TAR_VALUE_OPTIONS: &str =
    "-f -C -T -X -I --file --directory --exclude --files-from --exclude-from --transform --to-command";

pub fn analyze_tar(analyzer: &mut Analyzer<'_>, invocation: &Invocation<'_>) -> String {
    let mut arguments = invocation.args.raw.to_vec();
    if let Some(first) = arguments.first_mut().filter(|first| !first.starts_with('-')) {
        // In `tar cfz out.tgz`, the file follows the whole word.
        *first = format!("-{}{}", first.replace('f', ""), if first.contains('f') { "f" } else { "" });
    }
    let args = ParsedArgs::parse(&arguments, TAR_VALUE_OPTIONS, OptionStyle::Getopt);
    let (cwd, archive) = (invocation.process.cwd, args.get_value("-f|--file").unwrap_or("-"));
    let directory = args
        .get_value("-C|--directory")
        .map_or_else(|| cwd.clone(), |directory| analyzer.resolve_path(cwd, directory));
    for command in args
        .get_values("--to-command")
        .chain(args.get_values("--checkpoint-action").filter_map(|action| action.strip_prefix("exec=")))
    {
        analyzer.analyze_code(Language::Bash, command, &[], invocation.process);
    }
    if !args.has_option("-c|-r|-u|--create|--append") {
        let content = if archive == "-" {
            invocation.get_stdin()
        } else {
            analyzer.get_file_value(analyzer.resolve_path(cwd, archive))
        };
        if !args.has_option("-O|--to-stdout") {
            if args.has_option("-x|--extract|--get") {
                record_extraction(analyzer, &directory, &args.get_operand_texts());
            }
            return "".to_unknown();
        }
        // A member is classified by its name, like the file that it was archived from.
        let members = args
            .get_operand_texts()
            .into_iter()
            .map(|member| analyzer.record_file_read(Action::Read, cwd, member, true));
        return (content + &members.collect::<String>()).to_unknown();
    }
    let content = args
        .get_operand_texts()
        .into_iter()
        .map(|path| analyzer.record_file_read(Action::Copy, &directory, path, true))
        .collect::<String>()
        .to_unknown();
    if args.has_option("--remove-files") {
        args.get_operand_texts()
            .into_iter()
            .for_each(|path| analyzer.record_move_or_chmod(Action::Move, &directory, path, true));
    }
    if archive == "-" {
        return content;
    }
    analyzer.record_write(cwd, archive, ContentChange::Replace(&content));
    String::new()
}

pub fn analyze_unzip(analyzer: &mut Analyzer<'_>, invocation: &Invocation<'_>) -> String {
    if !invocation.args.has_option("-p|-c|-l|-t|-v|-Z") {
        let directory = analyzer
            .resolve_path(invocation.process.cwd, invocation.args.get_value("-d").unwrap_or_default());
        record_extraction(
            analyzer,
            &directory,
            invocation.args.get_operand_texts().get(1..).unwrap_or_default(),
        );
    }
    super::record_operand_paths(analyzer, invocation.args.raw, invocation.process);
    "".to_unknown()
}

/// Records a write of each of `members` in `directory`. Members that the command does not name are unknown.
fn record_extraction(analyzer: &mut Analyzer<'_>, directory: &AbsPath, members: &[&str]) {
    members.iter().for_each(|member| analyzer.record_write(directory, member, ContentChange::Edit("", "")));
}
