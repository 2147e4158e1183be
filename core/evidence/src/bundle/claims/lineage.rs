//! `operand_lineage/v1`: a figure is derived exactly from pinned values by the four arithmetic operations.

use std::collections::{BTreeMap, BTreeSet};

use num_bigint::BigInt;

use super::check_log::{CheckLog, CheckResult, CheckStatus, ClaimVerdict, require_condition};
use super::witness::{PinLevel, Witness, check_distinct_artifacts};
use crate::bundle::case::BundleCase;
use crate::bundle::fields::{NonEmptyList, are_distinct};
use crate::bundle::json::{FromJson, Json, JsonMap, object, record, terms};
use crate::bundle::refusal::{Result, ensure};

const LIMITATION_DIGEST: &str = "9641507042bef13830477c02f0c53ec637f88535f64ac2ec35dd35849821fbff";
const MAX_INTEGER_DIGITS: usize = 39;
const DECIMAL_PLACES: usize = 18;

/// A fixed-point decimal, scaled by `10^DECIMAL_PLACES`.
#[derive(PartialEq)]
pub(crate) struct Decimal(BigInt);

impl<'a> FromJson<'a> for Decimal {
    fn read(json: &'a Json<'a>) -> Result<Self> {
        let parse = |text: &str| {
            let (signed, fraction) = text.split_once('.').unwrap_or((text, "0"));
            let integer_part = signed.strip_prefix('-').unwrap_or(signed);
            let digits = |part: &str, max_digits| {
                (1..=max_digits).contains(&part.len()) && part.bytes().all(|b| b.is_ascii_digit())
            };
            let is_plain = digits(integer_part, MAX_INTEGER_DIGITS)
                && digits(fraction, DECIMAL_PLACES)
                && (integer_part == "0" || !integer_part.starts_with('0'));
            is_plain.then(|| format!("{signed}{fraction:0<DECIMAL_PLACES$}").parse().ok())?
        };
        json.as_str()
            .and_then(parse)
            .map(Self)
            .ok_or_else(|| json.make_type_error("a decimal number as text"))
    }
}

terms! {
    enum Operation { Add = "add", Subtract = "subtract", Multiply = "multiply", Divide = "divide" }
    enum OperandSource { Source = "source", Constant = "constant", Step = "step" }
}

record! {
    struct Assessment {
        claim_type: &'a str,
        source_witness: &'a str,
        execution_witness: &'a str,
        /// Must be text only once both witnesses are bound.
        final_step: &'a Json<'a>,
        constants: JsonMap<'a, Decimal>,
    } => validate_fields

    struct Source { values: JsonMap<'a, Decimal> } => validate_fields
    struct Execution { steps: NonEmptyList<Calculation<'a>>, figure: Decimal } => validate_fields
    struct Calculation { id: &'a str, operation: Operation, operands: Vec<Operand<'a>>, result: Decimal } => validate_fields
    struct Operand { kind: OperandSource, name as "ref": &'a str, value: Decimal }
}

impl Assessment<'_> {
    fn validate_fields(&self) -> Result<()> {
        ensure(self.constants.get("").is_none(), "a constant has an empty name")
    }
}

impl Source<'_> {
    fn validate_fields(&self) -> Result<()> {
        ensure(
            !self.values.0.is_empty() && self.values.get("").is_none(),
            "values must not be empty, and each value needs a name",
        )
    }
}

impl Execution<'_> {
    fn validate_fields(&self) -> Result<()> {
        ensure(are_distinct(self.steps.0.iter().map(|step| step.id)), "two steps share an id")
    }
}

impl Calculation<'_> {
    fn validate_fields(&self) -> Result<()> {
        ensure(self.operands.len() == 2, "a step has two operands")
    }

    fn find_arithmetic_error<'v>(&self) -> Option<ClaimVerdict<'v>> {
        let (left, right, result) = (&self.operands[0].value.0, &self.operands[1].value.0, &self.result.0);
        let power_of_ten = |power: usize| BigInt::from(10).pow(power as u32);
        let exact = match self.operation {
            Operation::Add => left + right == *result,
            Operation::Subtract => left - right == *result,
            Operation::Multiply => left * right == result * power_of_ten(DECIMAL_PLACES),
            Operation::Divide if *right == BigInt::ZERO => {
                return Some(ClaimVerdict::new_contradicted("division_by_zero"));
            }
            // A terminating quotient has at most as many decimal places as its divisor has bits.
            Operation::Divide if left * power_of_ten(right.bits() as usize) % right != BigInt::ZERO => {
                return Some(ClaimVerdict::new_not_established("rounding_rule_missing"));
            }
            Operation::Divide => left * power_of_ten(DECIMAL_PLACES) == result * right,
        };
        (!exact).then(|| ClaimVerdict::new_contradicted("result_mismatch"))
    }
}

pub(crate) fn evaluate_claim<'a>(
    case: &'a BundleCase<'a>,
    log: &mut CheckLog<'a>,
) -> CheckResult<'a, ClaimVerdict<'a>> {
    let claim: Assessment = case.read_assessment()?;
    let source = Witness::from_policy(case, claim.source_witness, PinLevel::Bytes)?;
    let execution = Witness::from_policy(case, claim.execution_witness, PinLevel::Bytes)?;
    check_distinct_artifacts([&source, &execution])?;
    let describe_witness = |witness: &Witness<'a>| {
        witness
            .to_summary_json()
            .with_member("artifact_id", witness.pin.artifact)
            .with_member("artifact", witness.artifact.to_binding_json())
    };
    log.scope = object! {
        "claim_type": claim.claim_type,
        "witnesses": object! { "source": describe_witness(&source), "execution": describe_witness(&execution) },
        "final_step": claim.final_step,
        "limit": Json::SentenceDigest(LIMITATION_DIGEST),
    };

    require_condition(source.is_bound() && execution.is_bound(), "witness_unavailable_or_unbound")?;
    let source: Source = source.artifact.read_record()?;
    let Execution { steps: NonEmptyList(steps), figure, .. } = execution.artifact.read_record()?;
    let final_step: &str = case.with_assessment(|json| json.read_field("final_step"))?;
    let mut results = BTreeMap::new();
    for step in &steps {
        check_step(step, log, |operand| match operand.kind {
            OperandSource::Source => source.values.get(operand.name),
            OperandSource::Constant => claim.constants.get(operand.name),
            OperandSource::Step => results.get(operand.name).copied(),
        })?;
        results.insert(step.id, &step.result);
    }

    let mut used = BTreeSet::new();
    used.insert((OperandSource::Step, final_step));
    for step in steps.iter().rev() {
        if used.contains(&(OperandSource::Step, step.id)) {
            used.extend(step.operands.iter().map(|operand| (operand.kind, operand.name)));
        }
    }
    Ok(match results.get(final_step) {
        None => ClaimVerdict::new_contradicted("final_step_unobserved"),
        _ if steps.iter().any(|step| !used.contains(&(OperandSource::Step, step.id))) => {
            ClaimVerdict::new_contradicted("step_not_in_final_lineage")
        }
        _ if claim.constants.keys().any(|name| !used.contains(&(OperandSource::Constant, name))) => {
            ClaimVerdict::new_contradicted("declared_constant_unused")
        }
        Some(result) if **result != figure => ClaimVerdict::new_contradicted("figure_mismatch"),
        Some(_) => ClaimVerdict::new_supported("lineage_recomputed"),
    })
}

fn check_step<'a, 'k>(
    step: &Calculation<'a>,
    log: &mut CheckLog<'a>,
    lookup_value: impl Fn(&Operand) -> Option<&'k Decimal>,
) -> CheckResult<'a> {
    let is_grounded = |operand: &Operand| lookup_value(operand) == Some(&operand.value);
    let failure = if step.operands.iter().any(|operand| lookup_value(operand).is_none()) {
        Some(ClaimVerdict::new_not_established("reference_missing"))
    } else if !step.operands.iter().all(is_grounded) {
        Some(ClaimVerdict::new_contradicted("operand_unresolved"))
    } else {
        step.find_arithmetic_error()
    };
    let references = step.operands.iter().map(|operand| {
        let present = lookup_value(operand).is_some();
        object! { "kind": operand.kind, "ref": operand.name, "present": present, "grounded": is_grounded(operand) }
    });
    let (status, reason) = match &failure {
        None => (CheckStatus::Met, "exact_recomputation"),
        Some(failure) => (
            if failure.is_conclusive() { CheckStatus::Failed } else { CheckStatus::Unavailable },
            failure.reason,
        ),
    };
    let detail =
        object! { "operation": step.operation, "references": Json::from_items(references), "reason": reason };
    log.record_check(step.id, status, detail);
    failure.map_or(Ok(()), |failure| Err(failure.into()))
}
