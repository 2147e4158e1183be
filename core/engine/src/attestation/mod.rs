//! Builds attestations and SBOMs from a scan, the audit log and the overrides.

mod attest;
mod sbom;

use forestay_base::context::Context;
use forestay_base::outcome::{Outcome, Write};
use forestay_base::path::AbsPath;
use forestay_base::world::{FileOperation, World};
use forestay_drift::{DriftOptions, DriftState, select_hosts};
use forestay_evidence::attestation::sbom::Sbom;
use forestay_hosts::Host;

pub use self::attest::{Attestation, AttestationReport};
pub use self::sbom::{SbomFormat, SbomOutput, SbomReport, SbomRequest, generate_sbom};
use crate::error::EngineError;

/// One host's scan.
struct HostScan {
    state: DriftState,
    /// Another host that is in use, and was not scanned.
    other_host: Option<Host>,
    writes: Vec<Write>,
}

/// Scans `host`, or else the first host in use.
fn scan_host(host: Option<Host>, context: &Context, world: &dyn World) -> Result<HostScan, EngineError> {
    let in_use = select_hosts(host, context, world);
    let options = DriftOptions { host: in_use.first().copied(), ..DriftOptions::default() };
    let state = DriftState::scan_hosts(&options, false, context, world)?.swap_remove(0);
    // Keyed digests are comparable with the next record's only if their key is saved.
    let writes =
        Vec::from_iter(state.approvals.key.get_pending_write().map(FileOperation::into_optional_write));
    Ok(HostScan { state, other_host: in_use.get(1).copied(), writes })
}

/// Writes every file under a temporary name first, so that a full disk leaves neither a partial nor a mixed set.
fn build_file_set_writes(
    output_directory: &AbsPath,
    files: Vec<(&str, Vec<u8>)>,
    sbom: &Sbom,
    world: &dyn World,
) -> Result<Vec<Write>, EngineError> {
    let is_non_file = |name: &&str| {
        world
            .stat(&output_directory.join(name))
            .is_ok_and(|stat| stat.kind != forestay_base::world::FileType::File)
    };
    let names: Vec<_> = files.iter().map(|(name, _)| *name).collect();
    if let Some(name) = names.iter().copied().find(is_non_file) {
        return Err(EngineError::OutputNotFile { path: output_directory.join(name) });
    }
    let get_temp_path = |name| output_directory.join(&format!(".{name}.{}", sbom.id));
    let on_failure = Outcome {
        writes: names
            .iter()
            .map(|name| FileOperation::Remove { path: get_temp_path(*name) }.into_optional_write())
            .collect(),
        ..Outcome::from_error(EngineError::OutputSaveFailed { directory: output_directory.clone() }, 2)
    };
    // `Replace`, or a rename over an existing file, waits for a disk flush, which takes longer than everything else.
    let temp_writes =
        files.into_iter().map(|(name, bytes)| FileOperation::Append { path: get_temp_path(name), bytes });
    let renames = names
        .iter()
        .map(|name| FileOperation::Rename { from: get_temp_path(*name), to: output_directory.join(name) });
    let removals = names
        .iter()
        .map(|name| FileOperation::Remove { path: output_directory.join(name) }.into_optional_write());
    let required = |change: FileOperation| change.into_required_write(on_failure.clone());
    Ok(temp_writes.map(required).chain(removals).chain(renames.map(required)).collect())
}
