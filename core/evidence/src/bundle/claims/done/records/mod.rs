//! The records that the done claims read.

pub(crate) mod contract;
pub(crate) mod grade;
pub(crate) mod observation;
pub mod tree;

use crate::bundle::fields::{AnyText, BoundedInteger, Vantage, WitnessScope, are_distinct};
use crate::bundle::json::{FromJson, Json, record, terms};
use crate::bundle::refusal::{Result, ensure};

pub(crate) type RecordedExitCode = BoundedInteger<-255, 255>;

/// A command's arguments. The first is the program.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Argv<'a>(pub Vec<&'a str>);

impl<'a> FromJson<'a> for Argv<'a> {
    fn read(json: &'a Json<'a>) -> Result<Self> {
        let words: Vec<&str> = json.read_as::<Vec<AnyText>>()?.into_iter().map(|word| word.0).collect();
        let has_program = words.first().is_some_and(|first| !first.is_empty() && !first.contains('='));
        ensure(has_program, "the first argument must name a program")?;
        Ok(Self(words))
    }
}

/// The declared producer and run of an observed record.
pub(crate) struct Provenance<'a> {
    pub claim_id: &'a str,
    pub invocation_id: &'a str,
    pub producer: &'a str,
    pub vantage: Vantage,
    pub witness_scope: WitnessScope,
}

/// A record that has the fields of [`Provenance`].
pub(crate) trait ObservedRecord<'a> {
    fn get_provenance(&self) -> Provenance<'a>;
}

macro_rules! observed {
    ($($record:ty),*) => {$(
        impl<'a> ObservedRecord<'a> for $record {
            fn get_provenance(&self) -> Provenance<'a> {
                let Self { claim_id, invocation_id, producer, vantage, witness_scope, .. } = *self;
                Provenance { claim_id, invocation_id, producer, vantage, witness_scope }
            }
        }
    )*};
}

observed!(grade::Grade<'a>, observation::Observation<'a>, tree::Tree<'a>);

terms! {
    pub(crate) enum Basis { None = "none", FinalText = "final_text", ToolClaim = "tool_claim", Both = "both" }
}

record! {
    /// The commands that the agent claims to have run, and whether it claims completion.
    pub(crate) struct Claims ["schema_version" = "probity-tool-claims/v2"] {
        claim_id: &'a str,
        invocation_id: &'a str,
        producer: &'a str,
        claims: Vec<ClaimedRun<'a>>,
        completion: Completion<'a>,
    } => validate_fields

    pub(crate) struct ClaimedRun { id: &'a str, argv: Argv<'a>, exit: Option<RecordedExitCode> }
    pub(crate) struct Completion { asserted: bool, basis: Basis }
}

impl Claims<'_> {
    fn validate_fields(&self) -> Result<()> {
        let Completion { asserted, basis, .. } = self.completion;
        ensure(asserted == (basis != Basis::None), "completion has a basis exactly when it is asserted")?;
        ensure(are_distinct(self.claims.iter().map(|claim| claim.id)), "two claims share an id")
    }
}
