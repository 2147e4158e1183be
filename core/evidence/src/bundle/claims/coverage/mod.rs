//! `source_text_coverage/v1`: chosen passages of a source appear in a record.

mod article;
mod references;

use icu_normalizer::ComposingNormalizerBorrowed;

use super::check_log::{CheckLog, CheckResult, CheckStatus, ClaimVerdict, require_condition, require_value};
use crate::bundle::case::{BYTES_PER_COMPARISON, BundleCase, POLICY_FILE};
use crate::bundle::fields::{Digest, Instant, NonEmptyList, Window, are_distinct, is_space};
use crate::bundle::json::{Json, object, record, terms, text_type};
use crate::bundle::refusal::{Result, ensure};

const LIMITATION_DIGEST: &str = "65b0bba2ef425b61aa1edf73ad8bb417e26c1bf1afbe36e4eeb7042ae8529f8c";
const NORMALIZATION_DIGEST: &str = "7b6702057416a0d919b27ed3554f5c7b5f5a344965bb0136318c3ded9b6f0862";

terms! {
    enum SourceFormat { Text = "text_utf8/v1", HtmlArticle = "html_article_text/v1" }
}

text_type! {
    Passage: "text that is not only white space" = |text| !text.chars().all(is_space);
}

record! {
    struct Assessment {
        claim_type: &'a str,
        source_witness: &'a str,
        record_artifact: &'a str,
        record_sha256: Digest<'a>,
        record_version: &'a str,
        source_window: Window<'a>,
        required_spans: NonEmptyList<Span<'a>>,
    } => validate_fields

    struct Span { id: &'a str, text: Passage<'a> }

    struct SourcePin {
        artifact: &'a str,
        sha256: Digest<'a>,
        captured_at: Instant<'a>,
        source_url: &'a str,
        authority: &'a str,
        source_format: SourceFormat,
    }
}

impl Assessment<'_> {
    fn validate_fields(&self) -> Result<()> {
        ensure(are_distinct(self.required_spans.0.iter().map(|span| span.id)), "two spans share an id")
    }
}

pub(crate) fn evaluate_claim<'a>(
    case: &'a BundleCase<'a>,
    log: &mut CheckLog<'a>,
) -> CheckResult<'a, ClaimVerdict<'a>> {
    let claim: Assessment = case.read_assessment()?;
    let pin: SourcePin = case.with_witness(claim.source_witness, Json::read_as)?;
    ensure(pin.artifact != claim.record_artifact, "the source and the record are one artifact")
        .map_err(|error| error.with_archive_member(POLICY_FILE))?;
    let (source, record) = (case.get_artifact(pin.artifact)?, case.get_artifact(claim.record_artifact)?);
    let spans = &claim.required_spans.0;
    log.scope = object! {
        "claim_type": claim.claim_type,
        "source_window": claim.source_window.json,
        "witness": object! { "id": claim.source_witness, "consumer_pinned_sha256": pin.sha256 }
            .with_members(pin.json, |key| key != "artifact" && key != "sha256"),
        "artifacts": object! {}.with_member(pin.artifact, source.to_binding_json()).with_member(claim.record_artifact, record.to_binding_json()),
        "record_pin": object! { "version": claim.record_version, "consumer_pinned_sha256": claim.record_sha256 },
        "selected_span_ids": Json::from_items(spans.iter().map(|span| span.id)),
        "normalization": Json::SentenceDigest(NORMALIZATION_DIGEST),
        "limit": Json::SentenceDigest(LIMITATION_DIGEST),
    };

    require_condition(record.sha256 == claim.record_sha256, "record_pin_mismatch")?;
    require_condition(source.sha256 == pin.sha256, "witness_pin_mismatch")?;
    require_condition(claim.source_window.contains_time(pin.captured_at), "witness_outside_source_window")?;
    let text = |bytes| require_value(str::from_utf8(bytes).ok(), "artifact_not_utf8");
    let source = match pin.source_format {
        SourceFormat::Text => normalize_text(text(source.bytes)?),
        SourceFormat::HtmlArticle => normalize_text(&require_value(
            article::extract_text(text(source.bytes)?),
            "source_selection_unavailable",
        )?),
    };
    let record = normalize_text(text(record.bytes)?);

    let (mut all_in_source, mut all_in_record) = (true, true);
    for span in spans {
        let passage = normalize_text(span.text.0);
        let contains_passage = |text: &str| {
            let found = memchr::memmem::find(text.as_bytes(), passage.as_bytes());
            case.charge_comparisons(found.unwrap_or(text.len()) / BYTES_PER_COMPARISON)
                .map(|()| found.is_some())
        };
        let (in_source, in_record) = (contains_passage(&source)?, contains_passage(&record)?);
        let status = CheckStatus::from_flags(in_source && !in_record, !in_source);
        let observations = object! { "in_source": in_source, "in_record": in_record };
        log.record_check(span.id, status, object! { "observations": observations });
        (all_in_source, all_in_record) = (all_in_source && in_source, all_in_record && in_record);
    }
    require_condition(all_in_source, "selected_span_not_in_witness")?;
    Ok(if all_in_record {
        ClaimVerdict::new_supported("all_selected_spans_present")
    } else {
        ClaimVerdict::new_contradicted("selected_span_missing_from_record")
    })
}

/// Converts `text` to NFC and collapses whitespace to single spaces.
fn normalize_text(text: &str) -> String {
    let composed = const { ComposingNormalizerBorrowed::new_nfc() }.normalize(text);
    let mut normalized = String::with_capacity(composed.len());
    for word in composed.split(is_space).filter(|word| !word.is_empty()) {
        normalized.extend((!normalized.is_empty()).then_some(' '));
        normalized.push_str(word);
    }
    normalized
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn extracts_visible_article_text() {
        for (html, text) in [
            ("nav<Article id=a>one<br>two</ARTICLE>foot", "one two"),
            ("<article>ri<!-- a > b -->g<?x y?>g<![CDATA[ > ]]>ing", "rigging"),
            ("<article><a title='a>b' href=x>mast</a> 1 < 2 <3", "mast 1 < 2 <3"),
            ("<article>a<script>if (x<y) '<style>'</SCRIPT >b<svg/>c<svg><svg></svg>d</svg>e", "a b c e"),
            (
                "<article>&lt;&notit; &NotEqualTilde; &#x41&#66;&#1;&#128;&#xD800; &nope; &#;",
                "<¬it; ≂̸ AB€\u{fffd} &nope; &#;",
            ),
            ("<article>a<!-- open <b>c</b>d", "a<!-- open <b>c d"),
            ("<article>A\u{30a}\x1c\u{a0}z", "Å z"),
        ] {
            assert_eq!(normalize_text(&article::extract_text(html).unwrap()), text);
        }
        assert_eq!(article::extract_text("<!-- <article> --><main>text</main>"), None);
    }
}
