//! `forestay sbom`.

use forestay_base::context::Context;
use forestay_base::git;
use forestay_base::keys::PublicKey;
use forestay_base::outcome::CommandResult;
use forestay_base::path::AbsPath;
use forestay_base::world::World;
use forestay_drift::{DriftOptions, DriftState};
use forestay_evidence::attestation::file_names::{
    CYCLONEDX_SBOM, MINIMAL_SBOM, SIGNED_SBOM, SUMMARY_FILE, build_file_subject,
};
use forestay_evidence::attestation::inventory::sanitize_name;
use forestay_evidence::attestation::json::to_pretty_json;
use forestay_evidence::attestation::sbom::Sbom;
use forestay_evidence::attestation::{RunTranscript, cyclonedx, minimal, statement, summary};
use forestay_evidence::signing::dsse::{self, Statement};
use forestay_evidence::signing::identity::Identity;
use forestay_hosts::Host;
use serde_json::json;

use super::{HostScan, build_file_set_writes, scan_host};
use crate::error::EngineError;

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum SbomFormat {
    #[default]
    CycloneDx,
    Minimal,
}

impl std::str::FromStr for SbomFormat {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        match name.to_ascii_lowercase().as_str() {
            "cyclonedx" => Ok(Self::CycloneDx),
            "minimal" => Ok(Self::Minimal),
            _ => Err("use cyclonedx or minimal"),
        }
    }
}

#[derive(Default)]
pub struct SbomRequest {
    pub options: DriftOptions,
    pub format: SbomFormat,
    pub transcript: Option<RunTranscript>,
    /// The session whose start to describe. Defaults to the transcript's session.
    pub session: Option<String>,
    pub run_url: Option<String>,
    pub workflow_ref: Option<String>,
    pub signer: Option<Identity>,
    pub commit: Option<String>,
    /// If set, every format is written to this directory instead of printing one.
    pub output_directory: Option<AbsPath>,
}

#[derive(Debug)]
pub struct SbomReport {
    pub host: Host,
    /// Another host that is in use, and is not described.
    pub other_host: Option<Host>,
    /// Whether a session was requested but its start was not recorded, so that the current files are described.
    pub is_session_start_missing: bool,
    pub signing_key: Option<PublicKey>,
    pub output: SbomOutput,
}

#[derive(Debug)]
pub enum SbomOutput {
    /// The SBOM, or the envelope that signs it.
    Document(String),
    Files {
        directory: AbsPath,
        names: Vec<&'static str>,
        /// Whether `directory` contains the signed SBOM of an earlier run.
        has_stale_signature: bool,
    },
}

pub fn generate_sbom(
    request: SbomRequest,
    context: &Context,
    world: &dyn World,
) -> Result<CommandResult<SbomReport>, EngineError> {
    let run_host = request.transcript.as_ref().map(RunTranscript::get_host);
    if let Some((requested_host, transcript_host)) = request
        .options
        .host
        .zip(run_host)
        .filter(|(requested_host, transcript_host)| requested_host != transcript_host)
    {
        return Err(EngineError::TranscriptHostMismatch { transcript_host, requested_host });
    }
    let HostScan { state, other_host, mut writes } =
        scan_host(run_host.or(request.options.host), context, world)?;
    let session = request.session.as_ref().or(request.transcript.as_ref().map(|run| &run.session));
    let mut sbom = Sbom::from_session(&state, session.map(String::as_str), context, world);
    let is_session_start_missing = session.is_some() && !sbom.is_session_start;
    let signing_key = request.signer.as_ref().map(|signer| signer.key.to_public_key());
    sbom.add_self_report(&request.options.self_report);
    request.transcript.iter().for_each(|run| sbom.add_transcript(run));
    sbom.run_url =
        request.run_url.or_else(|| get_ci_run_url(context)).as_deref().map(sanitize_url).transpose()?;
    sbom.workflow_ref =
        request.workflow_ref.as_deref().or(context.get_env_var("GITHUB_WORKFLOW_REF")).map(sanitize_name);
    let text = |format| match format {
        SbomFormat::CycloneDx => to_pretty_json(&cyclonedx::build_bom(&sbom)),
        SbomFormat::Minimal => to_pretty_json(&minimal::build_minimal_sbom(&sbom)),
    };
    let documents = match request.output_directory {
        Some(_) => vec![
            (CYCLONEDX_SBOM, text(SbomFormat::CycloneDx)),
            (MINIMAL_SBOM, text(SbomFormat::Minimal)),
            (SUMMARY_FILE, summary::render_summary(&sbom)),
        ],
        None => Vec::new(),
    };
    let mut signed = None;
    if let Some(signer) = request.signer {
        let mut subject = vec![build_commit_subject(request.commit, &state, context, world)?];
        subject.extend(documents.iter().map(|(name, text)| build_file_subject(name, text.as_bytes())));
        let statement = match request.format {
            SbomFormat::CycloneDx => Statement::new(
                subject,
                statement::CYCLONEDX_PREDICATE_TYPE,
                json!(cyclonedx::build_bom(&sbom)),
            ),
            SbomFormat::Minimal => Statement::new(
                subject,
                statement::MINIMAL_PREDICATE_TYPE,
                json!(minimal::build_minimal_sbom(&sbom)),
            ),
        };
        signed = Some(statement.sign_with(&signer.key).to_json());
        writes.extend(signer.pending_write);
    }
    let output = match request.output_directory {
        None => SbomOutput::Document(signed.unwrap_or_else(|| text(request.format))),
        Some(directory) => {
            let has_stale_signature = signed.is_none() && world.stat(&directory.join(SIGNED_SBOM)).is_ok();
            let files: Vec<_> = documents
                .into_iter()
                .chain(signed.map(|text| (SIGNED_SBOM, text)))
                .map(|(name, text)| (name, text.into_bytes()))
                .collect();
            let names = files.iter().map(|(name, _)| *name).collect();
            writes.extend(build_file_set_writes(&directory, files, &sbom, world)?);
            SbomOutput::Files { directory, names, has_stale_signature }
        }
    };
    let report = SbomReport { host: sbom.host, other_host, is_session_start_missing, signing_key, output };
    Ok(CommandResult { report, exit_code: 0, writes })
}

fn get_ci_run_url(context: &Context) -> Option<String> {
    let github = || {
        let [server, repository, run] =
            ["GITHUB_SERVER_URL", "GITHUB_REPOSITORY", "GITHUB_RUN_ID"].map(|name| context.get_env_var(name));
        Some(format!("{}/{}/actions/runs/{}", server.unwrap_or("https://github.com"), repository?, run?))
    };
    github().or_else(|| context.get_env_var("CI_JOB_URL").map(str::to_owned))
}

fn sanitize_url(url: &str) -> Result<String, EngineError> {
    let is_url_character = |c: char| c.is_ascii_alphanumeric() || "-._~:/?#@!$&'()*+,;=%".contains(c);
    match url.split_once("://") {
        Some((scheme @ ("http" | "https"), rest)) if url.chars().all(is_url_character) => {
            let authority = rest.split('/').next().unwrap_or(rest);
            Ok(sanitize_name(&format!(
                "{scheme}://{}",
                &rest[authority.rfind('@').map_or(0, |index| index + 1)..]
            )))
        }
        _ => Err(EngineError::InvalidRunUrl),
    }
}

fn build_commit_subject(
    commit_id: Option<String>,
    state: &DriftState,
    context: &Context,
    world: &dyn World,
) -> Result<dsse::Subject, EngineError> {
    let layout = &state.approvals.layout;
    let head = || {
        let response = world
            .execute_queries(&[git::build_query(
                &layout.worktree_root,
                &["rev-parse", "--verify", "HEAD"],
                String::new(),
            )])
            .pop()?;
        String::from_utf8(git::extract_stdout(response).ok()?).ok()
    };
    let commit = commit_id.or_else(|| layout.repository.as_ref().and_then(|_| head()));
    let commit = commit
        .as_deref()
        .or(context.get_env_var("GITHUB_SHA"))
        .unwrap_or_default()
        .trim()
        .to_ascii_lowercase();
    if !matches!(commit.len(), 40 | 64) || !commit.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        return Err(EngineError::MissingCommit);
    }
    let name = sanitize_name(
        context.get_env_var("GITHUB_REPOSITORY").unwrap_or(layout.main_worktree_root.get_file_name()),
    );
    Ok(dsse::Subject { name, digest: [("gitCommit".to_owned(), commit)].into() })
}
