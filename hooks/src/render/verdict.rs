//! The output of `check`.

use anstyle::{AnsiColor, Style};
use forestay_analyzer::mask::mask_secrets;
use forestay_base::text::truncate_and_escape;
use forestay_policy::verdict::{Decision, Finding, Verdict};

pub(super) fn get_decision_style(decision: Decision) -> Style {
    let color = match decision {
        Decision::Allow => AnsiColor::Green,
        Decision::Ask => AnsiColor::Yellow,
        Decision::Deny => AnsiColor::Red,
    };
    color.on_default().bold()
}

pub fn format_verdict(input: &str, verdict: &Verdict) -> String {
    let (style, dim) = (get_decision_style(verdict.decision), Style::new().dimmed());
    let mut text =
        format!("{style}{}{style:#} {dim}({}){dim:#}\n", verdict.decision.as_str(), verdict.level.as_str());
    for finding in &verdict.findings {
        let style = get_decision_style(finding.decision);
        text += &format!("\n  {style}{}{style:#} {dim}({}){dim:#}\n", finding.rule, finding.level.as_str());
        text += &format_source_excerpt(input, finding, style);
        if let Some(location) = &finding.location {
            text += &format!("  In {location}\n");
        }
        text += &format!("  {}\n", finding.reason);
        if !finding.remedy.is_empty() {
            text += &format!("  {dim}Safer:{dim:#} {}\n", finding.remedy);
        }
    }
    text
}

/// Returns the line of `input` that contains `finding`, with the span underlined.
fn format_source_excerpt(input: &str, finding: &Finding, style: Style) -> String {
    if finding.part.is_empty() {
        return String::new();
    }
    // Masking a secret shifts the offsets, so such a line shows only the masked `finding.part`.
    let surrounding_text = finding.span.filter(|_| mask_secrets(input) == input).and_then(|span| {
        Some((input.get(..span.start)?.rsplit('\n').next()?, input.get(span.end..)?.split('\n').next()?))
    });
    let (before, after) = surrounding_text.unwrap_or_default();
    let before = if before.len() > 100 { "… ".to_owned() } else { truncate_and_escape(before, 100) };
    let (indent, underline) = (" ".repeat(before.chars().count()), "^".repeat(finding.part.chars().count()));
    format!(
        "    {before}{style}{}{style:#}{}\n    {indent}{style}{underline}{style:#}\n",
        finding.part,
        truncate_and_escape(after, 60)
    )
}
