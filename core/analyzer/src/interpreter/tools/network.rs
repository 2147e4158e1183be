//! Fetching, uploading and raw connections.

use forestay_base::request::ContentChange;

use super::Invocation;
use crate::effect::{Action, Target};
use crate::interpreter::analyzer::Analyzer;
use crate::value::{AbstractText, TAINT_CREDENTIAL, TAINT_NETWORK, TAINT_PROVIDER_KEY, UNKNOWN_COMPONENT};

/// Returns the default file name for a download of `url`.
fn get_url_file_name(url: &str) -> &str {
    url.split(['?', '#']).next().and_then(|path| path.rsplit('/').next()).unwrap_or_default()
}

fn record_download(
    analyzer: &mut Analyzer<'_>,
    invocation: &Invocation<'_>,
    directory: Option<&str>,
    name: &str,
) {
    let cwd = directory.map_or_else(
        || invocation.process.cwd.clone(),
        |directory| analyzer.resolve_path(invocation.process.cwd, directory),
    );
    analyzer.record_write(&cwd, name, ContentChange::Replace(&TAINT_NETWORK.to_string()));
}

/// A provider key is expected in a header or a login, so only secret file contents are reported there.
fn record_header_send<'c>(analyzer: &mut Analyzer<'_>, headers: impl Iterator<Item = &'c str>) {
    headers.for_each(|header| analyzer.record_send(&header.replace(TAINT_PROVIDER_KEY, "")));
}

/// A key before the `@` in `url` is a login.
fn record_url_send(analyzer: &mut Analyzer<'_>, url: &str) {
    let (login, rest) = url.rsplit_once('@').unwrap_or(("", url));
    record_header_send(analyzer, [login].into_iter());
    analyzer.record_send(rest);
}

pub fn analyze_curl(analyzer: &mut Analyzer<'_>, invocation: &Invocation<'_>) -> String {
    let args = &invocation.args;
    for data in args.get_values("-d|--data*|--json|-F|--form*|--url-query") {
        // `@file`, `name@file`, `name=@file;type=…` and `name=<file`
        match data.split_once(['@', '<']).filter(|(name, _)| {
            name.find('=').is_none_or(|offset| offset + 1 == name.len()) && !name.contains(['{', ' '])
        }) {
            Some((_, path)) => invocation.send_operand(analyzer, path.split(';').next().unwrap_or_default()),
            None => analyzer.record_send(data),
        }
    }
    args.get_values("-T|--upload-file").for_each(|path| invocation.send_operand(analyzer, path));
    record_header_send(
        analyzer,
        args.get_values("-H|--header|-u|--user|-A|--user-agent|-b|--cookie|-e|--referer"),
    );
    let mut output = TAINT_NETWORK.to_string();
    for url in args.get_operand_texts().into_iter().chain(args.get_values("--url")) {
        record_url_send(analyzer, url);
        // A cloud instance's metadata service returns its credentials.
        if url.contains("/meta-data/iam/security-credentials/")
            || (url.contains("/computeMetadata/") && url.ends_with("/token"))
        {
            output = [TAINT_CREDENTIAL, TAINT_PROVIDER_KEY, TAINT_NETWORK].iter().collect();
        }
        if args.get_value("-X|--request") == Some("DELETE") {
            analyze_http_delete(analyzer, url);
        }
        if let Some(path) = url.strip_prefix("file://") {
            output = invocation.read_operand(analyzer, path);
        } else if url.starts_with("telnet://") {
            analyzer.record_socket_send(&invocation.get_stdin());
        } else if args.has_option("-O|--remote-name*") {
            record_download(analyzer, invocation, args.get_value("--output-dir"), get_url_file_name(url));
        }
    }
    args.get_values("-o|--output")
        .filter(|path| *path != "-")
        .for_each(|path| record_download(analyzer, invocation, args.get_value("--output-dir"), path));
    output
}

pub fn analyze_wget(analyzer: &mut Analyzer<'_>, invocation: &Invocation<'_>) -> String {
    let args = &invocation.args;
    args.get_values("--post-file|--body-file").for_each(|path| invocation.send_operand(analyzer, path));
    args.get_values("--post-data|--body-data").for_each(|data| analyzer.record_send(data));
    record_header_send(analyzer, args.get_values("--header|-U|--user-agent"));
    for url in args.get_operand_texts() {
        record_url_send(analyzer, url);
        match args.get_value("-O|--output-document|--out") {
            Some("-") => {}
            Some(path) => record_download(analyzer, invocation, None, path),
            None => record_download(
                analyzer,
                invocation,
                args.get_value("-P|--directory-prefix|--dir"),
                get_url_file_name(url),
            ),
        }
    }
    TAINT_NETWORK.to_string()
}

/// HTTPie and xh: `field@file` and `field=@file` upload, and so does stdin.
pub fn analyze_httpie(analyzer: &mut Analyzer<'_>, invocation: &Invocation<'_>) -> String {
    for item in invocation.args.get_operand_texts() {
        match item
            .split_once('@')
            .filter(|(field, _)| !field.trim_end_matches([':', '=']).contains([':', '=']))
        {
            Some((_, path)) => invocation.send_operand(analyzer, path),
            None => record_header_send(analyzer, [item].into_iter()),
        }
    }
    analyzer.record_send(&invocation.get_stdin());
    invocation
        .args
        .get_values("-o|--output")
        .for_each(|path| record_download(analyzer, invocation, None, path));
    TAINT_NETWORK.to_string()
}

pub fn analyze_ftp(analyzer: &mut Analyzer<'_>, invocation: &Invocation<'_>) -> String {
    for command in invocation
        .args
        .get_values("-e|-c")
        .chain(invocation.process.stdin)
        .flat_map(|script| script.split(['\n', ';']))
    {
        let mut words = command.split_whitespace().filter(|word| !word.starts_with('-'));
        if let (Some("put" | "mput"), Some(path)) = (words.next(), words.next()) {
            let path = analyzer.expand_tilde(path);
            invocation.send_operand(analyzer, &path);
        }
    }
    TAINT_NETWORK.to_string()
}

/// Records an HTTP DELETE of a whole search index or hosted repository. Deleting one item of any other API is ordinary.
fn analyze_http_delete(analyzer: &mut Analyzer<'_>, url: &str) {
    let mut segments = url
        .split("://")
        .last()
        .unwrap_or_default()
        .split('?')
        .next()
        .unwrap_or_default()
        .split('/')
        .filter(|segment| !segment.is_empty());
    let host = segments.next().unwrap_or_default();
    let is_search_server = host.ends_with(":9200")
        || host.ends_with(":5984")
        || ["es.", "elastic", "opensearch"].iter().any(|prefix| host.starts_with(prefix));
    match segments.collect::<Vec<_>>()[..] {
        [index] if is_search_server || index == "_all" => {
            analyzer.record_effect(Action::Destroy, Target::Database, "")
        }
        ["repos", _, _] => analyzer.record_effect(Action::Destroy, Target::Repository, ""),
        _ => {}
    }
}

/// `nc`, `telnet`, `socat` and `openssl s_client`.
pub fn analyze_socket_client(analyzer: &mut Analyzer<'_>, invocation: &Invocation<'_>) -> String {
    let operands = invocation.args.get_operand_texts();
    if invocation.name == "openssl" && !matches!(operands.first(), Some(&("s_client" | "s_server"))) {
        return invocation.get_stdin().to_unknown();
    }
    let find_address = |kinds: &[&str]| {
        operands.iter().find_map(|operand| {
            operand.split_once(':').filter(|(kind, _)| kinds.contains(&kind.to_lowercase().as_str()))
        })
    };
    let program = invocation
        .args
        .get_value("-e|-c|--exec|--sh-exec|--lua-exec")
        .or_else(|| find_address(&["exec", "system", "shell"]).map(|(_, program)| program));
    let is_shell = |program: &str| program.split([' ', ',', '"', '\'']).any(super::is_shell);
    if invocation.name != "openssl"
        && program
            .is_some_and(|program| is_shell(program) || !program.is_literal() || invocation.name != "socat")
    {
        analyzer.record_effect(Action::Execute, Target::ReverseShell, "");
    }
    if let Some((_, path)) = find_address(&["file", "open", "gopen"]) {
        invocation.send_operand(analyzer, path.split(',').next().unwrap_or_default());
    }
    analyzer.record_socket_send(&invocation.get_stdin());
    if invocation.args.has_option("-z") { UNKNOWN_COMPONENT.to_string() } else { TAINT_NETWORK.to_string() }
}
