//! Deleting, copying, moving and linking.

use forestay_base::request::ContentChange;

use super::Invocation;
use crate::effect::{Action, Exemption, Target};
use crate::interpreter::analyzer::Analyzer;
use crate::value::{AbstractText, GLOB_STAR, TAINT_NETWORK, UNKNOWN_TEXT};

pub fn analyze_rm(analyzer: &mut Analyzer<'_>, invocation: &Invocation<'_>) -> String {
    // An unknown first argument may contain options: `rm $FLAGS ~`.
    let operands = invocation.args.get_operand_texts();
    let may_be_options = operands.len() > 1 && invocation.args.raw[0].is_fully_unknown();
    let recursive = invocation.args.has_option("-r|-R|--r*");
    for (index, path) in operands.into_iter().enumerate() {
        analyzer.record_delete(
            invocation.process.cwd,
            path,
            recursive || (may_be_options && index > 0 && !path.is_fully_unknown()),
        );
    }
    String::new()
}

/// Creating an empty file or directory is harmless, except among Forestay's own files.
pub fn analyze_touch(analyzer: &mut Analyzer<'_>, invocation: &Invocation<'_>) -> String {
    analyzer.with_exemption(Exemption::EmptyFile, true, |analyzer| {
        invocation.args.get_operand_texts().into_iter().for_each(|path| {
            analyzer.record_write(invocation.process.cwd, path, ContentChange::Edit("", ""))
        });
    });
    String::new()
}

pub fn analyze_mkdir(analyzer: &mut Analyzer<'_>, invocation: &Invocation<'_>) -> String {
    analyze_touch(analyzer, invocation);
    invocation
        .args
        .get_operand_texts()
        .into_iter()
        .for_each(|path| analyzer.record_mkdir(invocation.process.cwd, path));
    String::new()
}

/// Returns the sources and the destination. With several sources, the destination is a directory.
fn split_sources_and_destination<'c>(invocation: &Invocation<'c>) -> Option<(Vec<&'c str>, String)> {
    let mut sources = invocation.args.get_operand_texts();
    let (destination, is_directory) = match invocation.args.get_value("-t|--target-directory") {
        Some(directory) => (directory, true),
        None => (sources.pop()?, sources.len() > 1),
    };
    Some((sources, if is_directory { format!("{destination}/") } else { destination.to_owned() }))
}

pub fn analyze_cp(analyzer: &mut Analyzer<'_>, invocation: &Invocation<'_>) -> String {
    let Some((sources, destination)) = split_sources_and_destination(invocation) else {
        return String::new();
    };
    let (cwd, recursive) = (invocation.process.cwd, invocation.args.has_option("-r|-R|-a|--rec*|--archive"));
    if matches!(destination.as_str(), "/dev/stdout" | "/dev/stderr" | "/dev/tty" | "/dev/fd/1") {
        return invocation.read_operands(analyzer, &sources);
    }
    if !(invocation.args.has_option("-n|--no-clobber")
        && analyzer.get_context().get_file_type(&analyzer.resolve_path(cwd, &destination))
            == Some(forestay_base::world::FileType::File))
    {
        let suffix =
            if recursive && invocation.args.has_option("-T|--no-target-directory") { "/." } else { "" };
        sources.iter().for_each(|source| {
            analyzer.record_copy(cwd, &format!("{source}{suffix}"), &destination, recursive)
        });
    }
    String::new()
}

pub fn analyze_mv(analyzer: &mut Analyzer<'_>, invocation: &Invocation<'_>) -> String {
    let Some((sources, destination)) = split_sources_and_destination(invocation) else {
        return String::new();
    };
    for source in sources {
        if destination.trim_end_matches('/') == "/dev/null" {
            analyzer.record_delete(invocation.process.cwd, source, true);
        } else {
            analyzer.record_move(invocation.process.cwd, source, &destination);
        }
    }
    String::new()
}

pub fn analyze_ln(analyzer: &mut Analyzer<'_>, invocation: &Invocation<'_>) -> String {
    let Some((targets, name)) = split_sources_and_destination(invocation) else { return String::new() };
    let cwd = invocation.process.cwd;
    let is_directory = name.ends_with('/')
        || (!invocation.args.has_option("-n|-T")
            && analyzer.is_directory(&analyzer.resolve_path(cwd, &name)));
    let expand = |target: &str| {
        let sources = analyzer
            .expand_sources(&analyzer.resolve_path(cwd, target), &analyzer.resolve_path(cwd, &name))
            .filter(|_| is_directory);
        sources.map_or_else(
            || vec![target.to_owned()],
            |paths| paths.iter().map(|path| path.as_str().to_owned()).collect(),
        )
    };
    let targets: Vec<_> = targets.into_iter().flat_map(expand).collect();
    for target in &targets {
        let name = if is_directory {
            format!("{name}/{}", analyzer.resolve_path(cwd, target).get_file_name())
        } else {
            name.clone()
        };
        let target = if invocation.args.has_option("-s|--symbolic") {
            target.to_owned()
        } else {
            analyzer.resolve_path(cwd, target).as_str().to_owned()
        };
        analyzer.record_symlink(cwd, &target, &name);
    }
    String::new()
}

/// `chmod`, `chown` and the like.
pub fn analyze_permission_change(analyzer: &mut Analyzer<'_>, invocation: &Invocation<'_>) -> String {
    let (cwd, mut paths) = (invocation.process.cwd, invocation.args.get_operand_texts());
    // `chmod -x file` has its mode among the options.
    let is_removal =
        invocation.name.starts_with("ch") && invocation.args.has_option("-x|-w|-r|-i|--reference");
    let mode = if is_removal || paths.is_empty() { "-" } else { paths.remove(0) };
    let octal = u32::from_str_radix(mode, 8).ok().filter(|_| invocation.name == "chmod");
    let grants = |letter| {
        invocation.name == "chmod"
            && mode.split(',').any(|clause| {
                clause.split_once(['+', '=']).is_some_and(|(user_classes, permission_letters)| {
                    permission_letters.contains(letter) && user_classes != "g"
                })
            })
    };
    if grants('s') || octal.is_some_and(|bits| bits & 0o4000 != 0) {
        analyzer.record_effect(Action::Change, Target::Privilege, "");
    }
    let opens_to_others = octal.is_some_and(|bits| bits & 0o006 != 0)
        || (!mode.starts_with('u') && (grants('r') || grants('w')));
    // Granting execute permission, or any permission to the owner, is harmless.
    let is_harmless =
        !invocation.args.has_option("-R|--rec*") && (mode.ends_with("+x") || mode.starts_with("u+"));
    for path in paths.into_iter().filter(|_| !is_harmless) {
        analyzer.with_exemption(Exemption::PrivateMode, !opens_to_others, |analyzer| {
            analyzer.record_move_or_chmod(Action::Permit, cwd, path, invocation.args.has_option("-R|--rec*"));
        });
    }
    String::new()
}

pub fn analyze_dd(analyzer: &mut Analyzer<'_>, invocation: &Invocation<'_>) -> String {
    let find_operand = |key| invocation.args.raw.iter().rev().find_map(|arg| arg.strip_prefix(key));
    let (cwd, input_path) = (invocation.process.cwd, find_operand("if=").unwrap_or("-"));
    let Some(output_path) = find_operand("of=") else { return invocation.read_operand(analyzer, input_path) };
    let content = if input_path == "-" {
        invocation.get_stdin()
    } else {
        analyzer.record_file_read(Action::Copy, cwd, input_path, false)
    };
    if output_path.starts_with("/dev/") && !output_path.is_literal()
        || (output_path.is_fully_unknown() && analyzer.get_scope().is_elevated)
    {
        analyzer.record_effect(Action::Destroy, Target::Volume, output_path);
    }
    analyzer.record_write(cwd, output_path, ContentChange::Replace(&content));
    String::new()
}

/// Returns the path part of `host:path` or `scheme://…`, and `None` for a local path such as `C:\path`.
fn parse_remote_path(operand: &str) -> Option<&str> {
    operand.split_once(':').filter(|(host, _)| host.len() > 1 && !host.contains('/')).map(|(_, path)| path)
}

/// Analyzes `rsync`, `scp` and the copy commands of cloud CLIs.
pub fn analyze_transfer(analyzer: &mut Analyzer<'_>, invocation: &Invocation<'_>) -> String {
    let mut sources = invocation.args.get_operand_texts();
    let Some(destination) = sources.pop().filter(|_| !sources.is_empty()) else {
        return UNKNOWN_TEXT.to_string();
    };
    let cwd = invocation.process.cwd;
    for source in &sources {
        match (parse_remote_path(source), parse_remote_path(destination)) {
            (None, Some(_)) => invocation.send_operand(analyzer, if *source == "." { "./" } else { source }),
            (None, None) => analyzer.record_copy(cwd, source, destination, true),
            (Some(path), None) => {
                let name = path.rsplit('/').next().unwrap_or_default();
                let is_directory = destination.ends_with('/')
                    || analyzer.is_directory(&analyzer.resolve_path(cwd, destination));
                analyzer.record_write(
                    cwd,
                    &if is_directory { format!("{destination}/{name}") } else { destination.to_owned() },
                    ContentChange::Replace(&TAINT_NETWORK.to_string()),
                );
            }
            (Some(_), Some(_)) => {}
        }
        if invocation.args.has_option("--remove-source-files") && parse_remote_path(source).is_none() {
            analyzer.record_move_or_chmod(Action::Move, cwd, source, true);
        }
        if invocation.args.has_option("--del*") {
            // Without a trailing `/`, the source is mirrored into a subdirectory with its own name.
            let mirrored_name = if source.ends_with(['/', '.']) {
                GLOB_STAR.to_string()
            } else {
                analyzer.resolve_path(cwd, source).get_file_name().to_owned()
            };
            match parse_remote_path(destination) {
                Some(path) => {
                    super::remote::with_remote_scope(analyzer, invocation.process, |analyzer, process| {
                        analyzer.record_delete(
                            process.cwd,
                            &format!(
                                "{}/{mirrored_name}",
                                if path.is_empty() { "." } else { path.trim_start_matches("~/") }
                            ),
                            true,
                        )
                    })
                }
                None => analyzer.record_delete(cwd, &format!("{destination}/{mirrored_name}"), true),
            }
        }
    }
    UNKNOWN_TEXT.to_string()
}
