//! `forestay attest`, and `approve --sign`.

use forestay_base::context::Context;
use forestay_base::keys::PublicKey;
use forestay_base::outcome::CommandResult;
use forestay_base::path::AbsPath;
use forestay_base::world::World;
use forestay_drift::{ApprovalPlan, ApprovalReport, DriftOptions, DriftState};
use forestay_evidence::EvidenceError;
use forestay_evidence::attestation::attest::{self, AttestationSubject};
use forestay_evidence::attestation::json::format_timestamp;
use forestay_evidence::attestation::sbom::Sbom;
use forestay_evidence::signing::identity::Identity;
use forestay_hosts::Host;
use serde::Serialize;

use super::{HostScan, build_file_set_writes, scan_host};
use crate::error::EngineError;

#[derive(Debug, Serialize)]
pub struct AttestationReport {
    version: u32,
    pub host: Host,
    #[serde(rename = "folder")]
    pub output_directory: AbsPath,
    pub files: &'static [&'static str],
    pub public_key: PublicKey,
    key_id: String,
    #[serde(rename = "proves")]
    pub guarantees: Vec<String>,
    #[serde(rename = "does_not_prove")]
    pub limitations: Vec<String>,
    /// Another host that is in use, and is not described.
    #[serde(skip)]
    pub other_host: Option<Host>,
}

pub struct Attestation {
    /// Defaults to a new directory in the state directory.
    pub output_directory: Option<AbsPath>,
    pub signer: Identity,
}

impl Attestation {
    pub fn attest_current_state(
        self,
        options: &DriftOptions,
        context: &Context,
        world: &dyn World,
    ) -> Result<CommandResult<AttestationReport>, EngineError> {
        let HostScan { state, other_host, mut writes } = scan_host(options.host, context, world)?;
        let signed = self.sign_state(&state, other_host, options, context, world)?;
        writes.extend(signed.writes);
        Ok(CommandResult { writes, ..signed })
    }

    /// Commits `approval` and signs exactly the scan that was approved.
    pub fn approve_and_attest(
        self,
        approval: ApprovalPlan,
        options: &DriftOptions,
        context: &Context,
        world: &dyn World,
    ) -> Result<CommandResult<(ApprovalReport, AttestationReport)>, EngineError> {
        let state = approval.iter_drift_states().next().ok_or(EngineError::NoHost)?;
        let other_host = approval.iter_drift_states().nth(1).map(|state| state.snapshot.host);
        let signed = self.sign_state(state, other_host, options, context, world)?;
        let CommandResult { report, exit_code, mut writes } = approval.commit_approvals(context, world)?;
        writes.extend(signed.writes);
        Ok(CommandResult { report: (report, signed.report), exit_code, writes })
    }

    fn sign_state(
        self,
        state: &DriftState,
        other_host: Option<Host>,
        options: &DriftOptions,
        context: &Context,
        world: &dyn World,
    ) -> Result<CommandResult<AttestationReport>, EngineError> {
        let mut sbom = Sbom::from_current_state(state, context, world);
        sbom.add_self_report(&options.self_report);
        let subject = AttestationSubject {
            sbom: &sbom,
            project: &state.approvals.layout.get_project_store_name(),
            is_enforced: sbom.inventory.guarded && crate::overrides::get_off_notice(context, world).is_none(),
            log_digest: crate::log::compute_digest(context, world).map_err(EngineError::UnreadableLog)?,
        };
        let contents = attest::build_files(&subject, &self.signer.key)
            .map_err(|error| EvidenceError::UnsignableRecord { cause: error.cause })?;
        let name = format!("records/{}-{}", format_timestamp(sbom.time).replace(':', ""), sbom.host.get_id());
        let (directory, key) = (
            self.output_directory.unwrap_or_else(|| context.get_state_directory().join(&name)),
            self.signer.key.to_public_key(),
        );
        let files = build_file_set_writes(
            &directory,
            attest::ATTESTATION_FILES.into_iter().zip(contents).collect(),
            &sbom,
            world,
        )?;
        let report = AttestationReport {
            version: 1,
            host: sbom.host,
            output_directory: directory,
            files: &attest::ATTESTATION_FILES,
            public_key: key,
            key_id: key.compute_id(),
            guarantees: subject.list_guarantees().into(),
            limitations: subject.list_limitations(),
            other_host,
        };
        Ok(CommandResult {
            report,
            exit_code: 0,
            writes: self.signer.pending_write.into_iter().chain(files).collect(),
        })
    }
}
