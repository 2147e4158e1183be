//! `forestay verify`.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use forestay::render::OutputFormat;
use forestay::render::verification::{render_bundle_report, render_record_report};
use forestay_base::path::AbsPath;
use forestay_evidence::attestation;
use forestay_evidence::bundle::files::BundleVerifier;
use forestay_evidence::bundle::{Refusal, RefusalCode};
use forestay_policy::bundle::BundleSettings;

use super::pins::PinArgs;
use super::progress::Progress;
use crate::system::{self, NativeWorld};

/// The maximum number of directory entries that a search visits.
const MAX_SEARCH_ENTRIES: usize = 2_000_000;

#[derive(clap::Args)]
#[command(after_help = "Exits 0 if all pass, 1 if one is intact but not accepted, and 2 if one is refused.")]
pub struct VerifyArgs {
    /// Bundles, signed records, or directories that contain them
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Verify records as of this time, such as 2027-01-31T12:00:00Z [default: now]
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_rfc3339_weak)]
    at: Option<SystemTime>,
    /// Reject records older than 24h, 7d, ...
    #[arg(long, value_name = "DURATION", value_parser = super::parse_duration)]
    max_age: Option<Duration>,
    /// List each check and artifact
    #[arg(long, conflicts_with = "json")]
    explain: bool,
    /// Print a line of JSON per file
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    pins: PinArgs,
}

enum VerifyTarget {
    Bundle(AbsPath),
    Record(AbsPath),
    Rejected(Refusal),
}

pub fn run_verify(args: VerifyArgs) -> anyhow::Result<u8> {
    let context = system::build_context(None)?;
    let (settings, settings_error) = match args.pins.resolve_settings(&context) {
        Ok(settings) => (settings, None),
        Err(error) => {
            (BundleSettings::default(), Some(Refusal::new(RefusalCode::BadSettings, &format!("{error:#}"))))
        }
    };
    let bundle_verifier =
        BundleVerifier { settings: &settings, context: &context, world: &NativeWorld, in_hook: false };
    let record_verifier = attestation::RecordVerifier {
        // The policy's keys identify bundle producers, so only `--key` applies to records.
        keys: settings.keys.as_deref().filter(|_| args.pins.has_keys()),
        max_age_seconds: args.max_age.map(|age| age.as_secs().try_into().unwrap_or(u32::MAX)),
        now_ms: match args.at {
            Some(time) => time.duration_since(SystemTime::UNIX_EPOCH)?.as_millis() as u64,
            None => context.now_ms,
        },
        context: &context,
        world: &NativeWorld,
    };
    let search_progress = Progress::start_spinner("Searching");
    let mut targets = Vec::new();
    for file in &args.files {
        match &settings_error {
            Some(settings_error) => {
                targets.push((file.clone(), VerifyTarget::Rejected(settings_error.clone())))
            }
            None => targets.extend(find_targets(
                file,
                &bundle_verifier,
                args.pins.accepts_records().then_some(&record_verifier),
            )?),
        }
    }
    drop(search_progress);
    let progress = Progress::start_file_bar("Verifying", targets.len());
    let format = OutputFormat::from_json_flag(args.json);
    let mut max_exit_code = 0;
    for (file, target) in targets {
        let file = file.to_string_lossy();
        let outcome = match target {
            VerifyTarget::Bundle(path) => {
                render_bundle_report(&file, &bundle_verifier.verify_file(&path), args.explain, format)
            }
            VerifyTarget::Record(path) => {
                render_record_report(&file, &record_verifier.verify_file(&path), format)
            }
            VerifyTarget::Rejected(error) => render_bundle_report(
                &file,
                &bundle_verifier.build_refusal_report(error),
                args.explain,
                format,
            ),
        };
        max_exit_code = max_exit_code.max(progress.suspend_during(|| system::apply_outcome(outcome))?);
        progress.advance_by(1);
    }
    Ok(max_exit_code)
}

/// Returns the targets for `file`, or for its contents if it is a directory, each with its display path.
fn find_targets(
    file: &Path,
    bundle_verifier: &BundleVerifier,
    record_verifier: Option<&attestation::RecordVerifier>,
) -> anyhow::Result<Vec<(PathBuf, VerifyTarget)>> {
    // The OS resolves `symlink/..`, so that the verified file is the one that any other program would open.
    let has_parent_component =
        file.components().any(|component| component == std::path::Component::ParentDir);
    let canonical_path = has_parent_component.then(|| file.canonicalize().ok()).flatten();
    let path = system::from_native(canonical_path.as_deref().unwrap_or(file))?;
    if record_verifier.is_some()
        && !bundle_verifier.settings.is_bundle_name(path.get_file_name())
        && is_record_file(file)
    {
        return Ok(vec![(file.into(), VerifyTarget::Record(path))]);
    } else if !file.is_dir() {
        return Ok(vec![(file.into(), VerifyTarget::Bundle(path))]);
    }
    let names = record_verifier.iter().flat_map(|record_verifier| record_verifier.find_records(&path));
    let mut targets: Vec<_> =
        names.map(|name| (file.join(name), VerifyTarget::Record(path.join(name)))).collect();
    let (bundles, is_complete) = bundle_verifier.find_bundles(&path, MAX_SEARCH_ENTRIES);
    for bundle in bundles {
        targets.push((file.join(bundle.strip_base(&path).unwrap_or_default()), VerifyTarget::Bundle(bundle)));
    }
    let unreadable =
        |cause: &str| (file.into(), VerifyTarget::Rejected(Refusal::new(RefusalCode::Unreadable, cause)));
    if !is_complete {
        targets.push(unreadable("part of this directory could not be searched"));
    } else if targets.is_empty() {
        let globs = bundle_verifier.settings.get_globs().join(" or ");
        targets.push(unreadable(&format!("no file in this directory is named {globs}")));
    }
    Ok(targets)
}

/// Detects a signed record by its extension, or else by its first 64 bytes.
fn is_record_file(file: &Path) -> bool {
    let mut header = Vec::new();
    match file.extension().map(|extension| extension.to_ascii_lowercase()) {
        _ if !file.is_file() => false,
        Some(extension) if extension == "zip" => false,
        Some(extension) if extension == "json" || extension == "cose" => true,
        _ => {
            std::fs::File::open(file).and_then(|file| file.take(64).read_to_end(&mut header)).is_ok()
                && attestation::is_record(&header)
        }
    }
}
