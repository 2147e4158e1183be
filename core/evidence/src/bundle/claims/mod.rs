//! The rules of each claim type. The order of checks is part of the format: a record is parsed only when a check
//! reaches it, so the order determines whether the result is a verdict or an error.

mod absence;
mod anchor;
mod broker;
mod check_log;
mod coverage;
mod done;
mod lineage;
mod spend;
mod witness;

use check_log::CheckResult;
pub use check_log::{CheckLog, ClaimVerdict};

use super::case::BundleCase;
use super::refusal::{BundleError, RefusalCode, Result, quote_value};

type ClaimEvaluator = for<'a> fn(&'a BundleCase<'a>, &mut CheckLog<'a>) -> CheckResult<'a, ClaimVerdict<'a>>;

pub(crate) fn evaluate_case<'a>(case: &'a BundleCase<'a>) -> Result<(ClaimVerdict<'a>, CheckLog<'a>)> {
    let mut families: &[&str] = &[];
    let evaluate: ClaimEvaluator = match case.claim_type {
        "authority_anchor/v1" => anchor::evaluate_claim,
        "brokered_file_write/v1" => broker::evaluate_claim,
        "event_absence/v1" | "event_absence/v2" => absence::evaluate_claim,
        "operand_lineage/v1" => lineage::evaluate_claim,
        "spend_reservation/v1" => spend::evaluate_claim,
        "source_text_coverage/v1" => {
            families = &["source-coverage"];
            coverage::evaluate_claim
        }
        other if done::is_claim_type(other) => done::evaluate_claim,
        other => {
            let message = format!("Forestay cannot recompute its claim type, {}", quote_value(other));
            return Err(BundleError::new(RefusalCode::UnknownClaimType, message));
        }
    };
    case.check_schema_versions(families)?;
    let mut log = CheckLog::default();
    let verdict = check_log::finish_verdict(evaluate(case, &mut log))?;
    Ok((verdict, log))
}
