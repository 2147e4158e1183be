//! Finds secrets by their format: PEM blocks, URL passwords, issued tokens and random strings.

use std::ops::Range;

use forestay_base::word_list::split_word_list;

use super::{find_next_run, find_run_end};

/// The token prefixes of known issuers. `eyJ` starts a JSON Web Token.
const TOKEN_PREFIXES: &str = "ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ glpat- glrt- gldt- sk- sk_live_ sk_test_ rk_live_ rk_test_ \
    whsec_ xoxa- xoxb- xoxp- xoxr- xoxs- xapp- AKIA ASIA AIza GOCSPX- ya29. npm_ pypi- hf_ gsk_ xai- pplx- r8_ dop_v1_ \
    doo_v1_ dckr_pat_ shpat_ shpss_ SG. hvs. hvb. sbp_ lin_api_ ntn_ nfp_ pul- tskey- dapi glsa_ sntrys_ ATATT \
    AGE-SECRET-KEY- eyJ";
const MIN_TOKEN_BODY_LENGTH: usize = 12;
const MIN_RANDOM_WORD_LENGTH: usize = 24;

pub fn find_secrets(text: &str, secrets: &mut Vec<Range<usize>>) {
    find_pem_bodies(text, secrets);
    find_url_passwords(text, secrets);
    find_connection_string_passwords(text, secrets);
    let mut offset = 0;
    while let Some(run) =
        find_next_run(text, offset, |byte| byte.is_ascii_alphanumeric() || b"+/_-.".contains(&byte))
    {
        offset = run.end;
        let word = &text[run.clone()];
        // Base64 has few slashes; a path has many, or other punctuation.
        let may_be_base64 = !word.contains(['_', '-', '.']) && word.matches('/').count() * 10 <= word.len();
        if may_be_base64 && is_random_word(word) {
            secrets.push(run);
            continue;
        }
        let mut start = run.start;
        for component in word.split('/') {
            if is_issued_token(component) {
                secrets.push(start..start + component.trim_end_matches('.').len());
            }
            for segment in component.split('.') {
                if is_random_word(segment) {
                    secrets.push(start..start + segment.len());
                }
                start += segment.len() + 1;
            }
        }
    }
}

fn find_pem_bodies(text: &str, secrets: &mut Vec<Range<usize>>) {
    let mut offset = 0;
    while let Some(marker_offset) = text[offset..].find("-----BEGIN ") {
        let label_end = find_run_end(text, offset + marker_offset + 5, |byte| {
            byte.is_ascii_alphanumeric() || byte == b' '
        });
        let body_start = find_run_end(text, label_end, |byte| byte == b'-');
        // A marker that is only searched for has no body.
        let has_body = text[body_start..].starts_with(['\n', '\r', '\\', ' ']);
        offset = if has_body {
            text[body_start..].find("-----END ").map_or(text.len(), |end| body_start + end)
        } else {
            body_start
        };
        secrets.push(body_start..offset);
    }
}

fn find_url_passwords(text: &str, secrets: &mut Vec<Range<usize>>) {
    let mut offset = 0;
    while let Some(index) = text[offset..].find("://") {
        let (is_http, start) =
            (text[..offset + index].trim_end_matches('s').ends_with("http"), offset + index + 3);
        // A password that is not percent-encoded may contain `/` and `@`, so it ends at the URL's last `@`.
        let end = find_run_end(text, start, |byte| !byte.is_ascii_whitespace() && !b"\"'`".contains(&byte));
        let url = text[start..end].split("://").next().unwrap_or_default();
        offset = start + url.len();
        let authority = url.split('/').next().unwrap_or_default();
        let Some((user_info, _)) = url.rsplit_once('@') else { continue };
        match user_info.split_once(':').filter(|(name, _)| !name.contains(['/', '['])) {
            Some((_, password)) if is_variable_reference(password) => {}
            // `https://registry.example:4873/@scope/name`
            Some((_, rest))
                if is_http && rest.split_once('/').is_some_and(|(port, _)| port.parse::<u16>().is_ok()) => {}
            Some((name, _)) if name.len() < 20 => {
                secrets.push(start + name.len() + 1..start + user_info.len())
            }
            Some(_) => secrets.push(start..start + user_info.len()),
            // A user name of 20 bytes or more is treated as a token.
            None => {
                let name = authority.rsplit_once('@').map_or("", |(name, _)| name);
                secrets.extend(
                    (name.len() >= 20 && !name.starts_with('$')).then_some(start..start + name.len()),
                );
            }
        }
    }
}

fn is_variable_reference(text: &str) -> bool {
    text.strip_prefix('$').is_some_and(|name| {
        name.starts_with(['{', '('])
            || name.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_')
    })
}

/// Connection strings with no `://`: Oracle's `jdbc:oracle:thin:user/password@db`, and Go's `user:password@tcp(db)`.
fn find_connection_string_passwords(text: &str, secrets: &mut Vec<Range<usize>>) {
    let mut offset = 0;
    while let Some(word) =
        find_next_run(text, offset, |byte| !byte.is_ascii_whitespace() && !b"\"'`".contains(&byte))
    {
        offset = word.end;
        let Some((user_info, host)) = text[word.clone()].rsplit_once('@') else { continue };
        let is_go_dsn = host.starts_with("tcp(") || host.starts_with("unix(");
        let password = match user_info.split_once("jdbc:oracle:") {
            Some((_, login)) => login.split_once('/'),
            None => user_info.split_once(':').filter(|_| is_go_dsn),
        };
        let end = word.start + user_info.len();
        secrets.extend(
            password
                .filter(|(_, password)| !is_variable_reference(password))
                .map(|(_, password)| end - password.len()..end),
        );
    }
}

fn is_issued_token(word: &str) -> bool {
    word.len() > MIN_TOKEN_BODY_LENGTH
        && split_word_list(TOKEN_PREFIXES)
            .filter(|prefix| word.bytes().take(prefix.len()).eq(prefix.iter().copied()))
            .any(|prefix| {
                let body = &word[prefix.len()..];
                // `npm_config_registry` and `sk-learn-examples` are words.
                let has_long_segment = body.split(['_', '-', '.']).any(|segment| segment.len() >= 10);
                let is_lower_case_words =
                    body.bytes().all(|byte| byte.is_ascii_lowercase() || b"_-.".contains(&byte));
                body.len() >= MIN_TOKEN_BODY_LENGTH
                    && !is_lower_case_words
                    && (has_long_segment || body.len() >= 20)
            })
}

/// Identifiers consist mostly of runs of letters in one case, and random text does not. Plain hexadecimal is not
/// masked, because it is nearly always a commit id or a checksum.
fn is_random_word(word: &str) -> bool {
    if word.len() < MIN_RANDOM_WORD_LENGTH {
        return false;
    }
    let classify_byte =
        |byte: &u8| (byte.is_ascii_lowercase(), byte.is_ascii_uppercase(), byte.is_ascii_digit());
    let (mut lowercase_count, mut uppercase_count, mut digit_count, mut word_byte_count) = (0, 0, 0, 0);
    for run in word.as_bytes().chunk_by(|a, b| classify_byte(a) == classify_byte(b)) {
        let (count, min_word_length) = match classify_byte(&run[0]) {
            (true, ..) => (&mut lowercase_count, 3),
            (_, true, _) => (&mut uppercase_count, 4),
            (.., true) => (&mut digit_count, 4),
            _ => continue,
        };
        *count += run.len();
        word_byte_count += if run.len() >= min_word_length { run.len() } else { 0 };
    }
    let alphanumeric_count = lowercase_count + uppercase_count + digit_count;
    let mixes_cases = lowercase_count * 8 >= alphanumeric_count
        && uppercase_count * 8 >= alphanumeric_count
        && alphanumeric_count * 6 >= word.len() * 5;
    let is_single_long_segment =
        alphanumeric_count == word.len() && alphanumeric_count >= 32 && digit_count * 8 >= alphanumeric_count;
    mixes_cases && word_byte_count * 100 < alphanumeric_count * if digit_count > 0 { 55 } else { 40 }
        || is_single_long_segment
            && word_byte_count * 4 < alphanumeric_count * 3
            && !word.bytes().all(|byte| byte.is_ascii_hexdigit())
}
