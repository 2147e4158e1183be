//! `forestay attest`, `sbom` and `diff`.

use std::fs::File;
use std::path::{Path, PathBuf};

use anstream::eprintln;
use forestay::render::OutputFormat;
use forestay::render::attestation::{render_attestation, render_sbom, render_sbom_diff};
use forestay_base::context::Context;
use forestay_base::path::AbsPath;
use forestay_core::attestation::{Attestation, SbomFormat, SbomRequest, generate_sbom};
use forestay_evidence::EvidenceError;
use forestay_evidence::attestation::{RunTranscript, diff_sboms};
use forestay_evidence::signing::identity::{self, Identity};

use super::drift::{CommonArgs, SelfReportArgs, with_scan_progress};
use super::error::CliError;
use super::progress::{Progress, get_file_size};
use crate::system::{self, NativeWorld};

#[derive(clap::Subcommand)]
pub enum AttestationArgs {
    /// Sign an Agent Manifest and a TRACE record of the agent as it is now
    Attest {
        #[command(flatten)]
        signing: SigningArgs,
        #[command(flatten)]
        common: CommonArgs,
        #[command(flatten)]
        live: SelfReportArgs,
    },
    /// Print an SBOM of the agent, or of one of its runs
    Sbom(Box<SbomArgs>),
    /// Compare two SBOMs
    #[command(after_help = "Exits 0 if they are the same, 1 if they differ, and 2 for an error.")]
    Diff {
        /// The earlier SBOM, signed or not
        a: PathBuf,
        /// The later one, in the same format
        b: PathBuf,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
}

#[derive(clap::Args)]
pub struct SigningArgs {
    /// The output directory [default: a new one in ~/.forestay/records]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// Sign with the key in this file [default: the key in FORESTAY_SIGNING_KEY, else your own]
    #[arg(long, value_name = "FILE")]
    pub key_file: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct SbomArgs {
    /// cyclonedx or minimal
    #[arg(long, default_value = "cyclonedx")]
    format: SbomFormat,
    /// The run's transcript: stream-json, an execution file, `codex exec --json` or its rollout. `-` is stdin
    #[arg(long = "run", value_name = "FILE")]
    runs: Vec<PathBuf>,
    /// Describe the agent at the start of this session: an id, or `latest` [default: the run's]
    #[arg(long, value_name = "ID", conflicts_with = "runs")]
    session: Option<String>,
    /// Write both formats and a Markdown summary to this directory, and print no SBOM
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Sign it, as an in-toto Statement about the commit in a DSSE envelope
    #[arg(long)]
    sign: bool,
    /// Sign with the key in this file [default: the key in FORESTAY_SIGNING_KEY, else your own]
    #[arg(long, value_name = "FILE", requires = "sign")]
    key_file: Option<PathBuf>,
    /// The full id of that commit [default: HEAD]
    #[arg(long, value_name = "ID", requires = "sign")]
    commit: Option<String>,
    /// The CI run's URL [default: from GitHub's or GitLab's variables]
    #[arg(long, value_name = "URL")]
    run_url: Option<String>,
    /// The workflow that ran [default: from GitHub's variables]
    #[arg(long, value_name = "REF")]
    workflow_ref: Option<String>,
    #[command(flatten)]
    common: CommonArgs,
    #[command(flatten)]
    live: SelfReportArgs,
}

pub fn run_attestation_command(args: AttestationArgs) -> Result<u8, CliError> {
    let context = &system::build_context(None)?;
    let outcome = match args {
        AttestationArgs::Attest { signing, common, live } => {
            let (attestation, options) = (signing.build_attestation(context)?, common.to_options(live));
            let result =
                with_scan_progress(|world| attestation.attest_current_state(&options, context, world))?;
            render_attestation(result, common.get_format())
        }
        AttestationArgs::Sbom(args) => {
            let format = args.common.get_format();
            let request = args.into_request(context)?;
            render_sbom(with_scan_progress(|world| generate_sbom(request, context, world))?, format)
        }
        AttestationArgs::Diff { a, b, json } => {
            let result = diff_sboms([&system::from_native(&a)?, &system::from_native(&b)?], &NativeWorld)?;
            render_sbom_diff(result, OutputFormat::from_json_flag(json))
        }
    };
    Ok(system::apply_outcome(outcome)?)
}

fn to_absolute_path(path: Option<&Path>) -> anyhow::Result<Option<AbsPath>> {
    path.map(system::from_native).transpose()
}

pub fn load_signer(key_file: Option<&Path>, context: &Context) -> Result<Identity, CliError> {
    let key_file = to_absolute_path(key_file)?;
    let identity = identity::load_identity(key_file.as_ref(), context, &NativeWorld)?;
    let Some(save) = &identity.pending_write else { return Ok(identity) };
    // If concurrent first uses race, one key is saved and all of them reload it. If saving fails, signing reports the
    // error.
    let _ = system::apply_operation(&save.operation);
    Ok(identity::load_identity(key_file.as_ref(), context, &NativeWorld)?)
}

impl SigningArgs {
    pub fn build_attestation(&self, context: &Context) -> Result<Attestation, CliError> {
        Ok(Attestation {
            output_directory: to_absolute_path(self.out.as_deref())?,
            signer: load_signer(self.key_file.as_deref(), context)?,
        })
    }
}

impl SbomArgs {
    fn into_request(self, context: &Context) -> Result<SbomRequest, CliError> {
        Ok(SbomRequest {
            signer: self.sign.then(|| load_signer(self.key_file.as_deref(), context)).transpose()?,
            transcript: (!self.runs.is_empty()).then(|| read_transcripts(&self.runs, context)).transpose()?,
            output_directory: to_absolute_path(self.out.as_deref())?,
            options: self.common.to_options(self.live),
            format: self.format,
            session: self.session,
            run_url: self.run_url,
            workflow_ref: self.workflow_ref,
            commit: self.commit,
        })
    }
}

fn read_transcripts(files: &[PathBuf], context: &Context) -> Result<RunTranscript, EvidenceError> {
    let add_transcript = |run: RunTranscript, file: &PathBuf| {
        let progress = Progress::start_byte_bar("Reading the run", get_file_size(file));
        let read = || match file.as_os_str() == "-" {
            true => anyhow::Ok(run.merge_from_reader(progress.wrap_reader(std::io::stdin().lock()))?),
            false => Ok(run.merge_from_reader(progress.wrap_reader(File::open(file)?))?),
        };
        read().map_err(|cause| EvidenceError::UnusableTranscript {
            file: file.display().to_string(),
            cause: cause.to_string(),
        })
    };
    let run = files.iter().try_fold(RunTranscript::default(), add_transcript)?;
    match run.lacks_rollout().then(|| run.find_rollout(context, &NativeWorld)) {
        Some(Some(rollout)) => return add_transcript(run, &system::to_native(&rollout)),
        Some(None) => eprintln!(
            "forestay: Codex names its model only in its rollout, which was not found: add `--run ROLLOUT`"
        ),
        None => {}
    }
    Ok(run)
}
