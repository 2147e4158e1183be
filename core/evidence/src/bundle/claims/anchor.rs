//! `authority_anchor/v1`: a field of a captured HTTP response has the expected text.

use std::net::Ipv6Addr;

use super::check_log::{CheckLog, CheckResult, CheckStatus, ClaimVerdict, require_condition};
use super::witness::{PinLevel, Witness};
use crate::bundle::case::BundleCase;
use crate::bundle::fields::{BoundedInteger, Instant, Window};
use crate::bundle::json::{Json, object, record, text_type};
use crate::bundle::refusal::RefusalCode;

const LIMITATION_DIGEST: &str = "2c26e2905a507f83a2656f6d55227760a70cecece68af5b5b95fd155ddecba53";
/// Characters whose compatibility form contains one of `/?#@:`, and so could change a URL's host.
const NFKC_DELIMITERS: &str = "⁇⁈⁉℀℁℅℆⩴︓︖﹕﹖﹟﹫＃／：？＠";

text_type! {
    Url: "an HTTPS URL without credentials or fragment" = |text| is_plain_https(text) == Some(true);
    Pointer: "a JSON Pointer" = |text| {
        text.starts_with('/') && text.split('~').skip(1).all(|rest| rest.starts_with(['0', '1']))
    };
}

record! {
    struct Assessment {
        claim_type: &'a str,
        capture_witness: &'a str,
        request_url: Url<'a>,
        json_pointer: Pointer<'a>,
        expected_value: &'a str,
        capture_window: Window<'a>,
    }

    struct Capture ["schema_version" = "probity-http-capture/v1"] {
        request_url: Url<'a>,
        captured_at: Instant<'a>,
        status: BoundedInteger<100, 599>,
        body: &'a Json<'a>,
    }
}

pub(crate) fn evaluate_claim<'a>(
    case: &'a BundleCase<'a>,
    log: &mut CheckLog<'a>,
) -> CheckResult<'a, ClaimVerdict<'a>> {
    let claim: Assessment = case.read_assessment()?;
    let witness = Witness::from_policy(case, claim.capture_witness, PinLevel::Bytes)?;
    let witness_json = witness.to_summary_json().with_member("artifact", witness.artifact.to_binding_json());
    log.scope = object! { "witness": witness_json.clone(), "limit": Json::SentenceDigest(LIMITATION_DIGEST) }
        .with_members(claim.json, |key| key != "capture_witness");

    require_condition(witness.is_bound(), "witness_unavailable_or_unbound")?;
    let capture: Capture = match witness.artifact.read_record() {
        Ok(capture) => capture,
        Err(error) if error.get_code() == RefusalCode::Malformed => {
            return Ok(ClaimVerdict::new_not_established("capture_unreadable"));
        }
        Err(error) => return Err(error.into()),
    };
    log.scope.set_member(
        "witness",
        witness_json.with_member("captured_at", capture.captured_at).with_member("status", capture.status.0),
    );
    require_condition(capture.request_url == claim.request_url, "capture_target_mismatch")?;
    require_condition(claim.capture_window.contains_time(capture.captured_at), "capture_outside_window")?;
    require_condition(capture.status.0 == 200, "authority_response_unavailable")?;

    let observed = resolve_string_pointer(capture.body, claim.json_pointer);
    let (status, verdict) = match observed {
        None => (CheckStatus::Unavailable, ClaimVerdict::new_not_established("field_unavailable")),
        Some(text) if text == claim.expected_value => {
            (CheckStatus::Met, ClaimVerdict::new_supported("anchor_matches"))
        }
        Some(_) => (CheckStatus::Failed, ClaimVerdict::new_contradicted("anchor_mismatch")),
    };
    log.record_check("anchor", status, object! { "observed": observed });
    Ok(verdict)
}

fn resolve_string_pointer<'a>(body: &'a Json<'a>, pointer: Pointer) -> Option<&'a str> {
    let resolve_token = |value: &'a Json<'a>, token: &str| match value {
        Json::List(items) => {
            items.get(token.parse().ok().filter(|index: &usize| index.to_string() == token)?)
        }
        _ => value.get(&token.replace("~1", "/").replace("~0", "~")),
    };
    pointer.0.split('/').skip(1).try_fold(body, resolve_token)?.as_str()
}

/// The format validates URLs loosely, as Python splits them, and compares them as text. A WHATWG parser would reject
/// `https://a b/` and accept `https:a.test`.
fn is_plain_https(url: &str) -> Option<bool> {
    let url = url.trim_start_matches(|c| c <= ' ').replace(['\t', '\r', '\n'], "");
    let (scheme, rest) = url.split_once("://")?;
    let (rest, fragment) = rest.split_once('#').unwrap_or((rest, ""));
    let authority = rest.split(['/', '?']).next()?;
    let (user, address) = authority.rsplit_once('@').unwrap_or(("", authority));
    let (host, port) = match address.split_once('[') {
        Some((_, literal)) => {
            let (host, after) = literal.split_once(']').filter(|(host, _)| is_ip_literal(host))?;
            (host, after.split_once(':').map_or("", |(_, port)| port))
        }
        None if address.contains(']') => return None,
        None => address.split_once(':').unwrap_or((address, "")),
    };
    Some(
        scheme.eq_ignore_ascii_case("https")
            && fragment.is_empty()
            && matches!(user, "" | ":")
            && !host.is_empty()
            && !address.contains(|c| NFKC_DELIMITERS.contains(c))
            && (port.is_empty() || (!port.starts_with('+') && port.parse::<u16>().is_ok())),
    )
}

fn is_ip_literal(host: &str) -> bool {
    if let Some((version, rest)) = host.strip_prefix('v').and_then(|future| future.split_once('.')) {
        return !version.is_empty()
            && version.bytes().all(|byte| byte.is_ascii_hexdigit())
            && !rest.is_empty();
    }
    let (address, zone) = host.split_once('%').unwrap_or((host, "none"));
    address.parse::<Ipv6Addr>().is_ok() && !zone.is_empty() && !zone.contains('%')
}
