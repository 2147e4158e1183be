//! `forestay sign`.

use std::fs;
use std::path::PathBuf;

use forestay::render::OutputFormat;
use forestay::render::verification::{render_signature, render_signing_failure};
use forestay_base::outcome::Outcome;
use forestay_evidence::bundle::files::{BundleVerifier, get_signature_path};

use super::attestation::load_signer;
use super::error::CliError;
use super::pins::load_default_settings;
use crate::system::{self, NativeWorld};

#[derive(clap::Args)]
pub struct SignArgs {
    /// The signature is written beside it, as BUNDLE.dsse.json
    bundle: PathBuf,
    /// Sign with the key in this file [default: the key in FORESTAY_SIGNING_KEY, else your own]
    #[arg(long, value_name = "FILE")]
    key_file: Option<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn sign_bundle(args: SignArgs) -> Result<u8, CliError> {
    let context = system::build_context(None)?;
    let identity = load_signer(args.key_file.as_deref(), &context)?;
    let verifier = BundleVerifier {
        settings: &load_default_settings(&context)?,
        context: &context,
        world: &NativeWorld,
        in_hook: false,
    };
    let bundle = system::from_native(&args.bundle)?;
    let file = args.bundle.to_string_lossy();
    let outcome = match verifier.sign_file(&bundle, &identity.key) {
        Ok(operation) => {
            let write =
                operation.into_required_write(render_signing_failure(&file, "cannot write the signature"));
            Outcome {
                writes: identity.pending_write.into_iter().chain([write]).collect(),
                ..render_signature(
                    &file,
                    identity.key.to_public_key(),
                    OutputFormat::from_json_flag(args.json),
                )
            }
        }
        Err(refusal) => render_signing_failure(&file, &refusal.cause),
    };
    let exit_code = system::apply_outcome(outcome)?;
    if exit_code == 0 {
        // New files are private, but the signature must be as readable as the bundle. Errors are ignored because some
        // file systems have no permission bits.
        let signature = system::to_native(&get_signature_path(&bundle));
        _ = fs::metadata(&args.bundle).and_then(|meta| fs::set_permissions(signature, meta.permissions()));
    }
    Ok(exit_code)
}
