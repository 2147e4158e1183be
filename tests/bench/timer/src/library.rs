//! Times each API function directly in the core, as the baseline for the language bindings.

use std::collections::BTreeMap;
use std::hint::black_box;
use std::path::PathBuf;
use std::time::Instant;

use anyhow::Result;
use forestay_analyzer::path_classes::AnalysisContext;
use forestay_base::context::Context;
use forestay_base::path::AbsPath;
use forestay_base::request::{Shell, ToolRequest};
use forestay_base::world::{MemoryWorld, NullWorld};
use forestay_drift as drift;
use forestay_drift::Snapshot;
use forestay_evidence::{attestation, bundle};
use forestay_hosts::Host;
use forestay_policy::effective::EffectivePolicy;
use forestay_policy::verdict::Decision;
use serde::Deserialize;
use serde_json::{Value, json};

type FileContents = BTreeMap<String, String>;

#[derive(Deserialize)]
pub struct LibraryBenchmark {
    work: Workload,
    /// The number of times that each pass runs the workload.
    repeats: usize,
    passes: usize,
}

#[derive(Deserialize)]
#[serde(tag = "function", rename_all = "snake_case")]
enum Workload {
    Check { calls: Vec<(String, AbsPath)> },
    Bundle { file: PathBuf },
    Record { file: PathBuf, trust: attestation::RecordTrust },
    Fingerprint { files: FileContents },
    Diff { before: FileContents, after: FileContents },
}

fn fingerprint_files(files: &FileContents, context: &Context) -> Result<Snapshot> {
    let mut world = MemoryWorld::default();
    for (path, text) in files {
        world.add_file(context.cwd.join(path).as_str(), text.as_bytes())?;
    }
    Ok(drift::fingerprint(Host::ClaudeCode, None, context, &world))
}

pub fn time_library(request: &LibraryBenchmark) -> Result<Value> {
    let home = AbsPath::parse("/home/user")?;
    let (context, policy) =
        (Context::new_minimal(home.clone(), home.join("project")), EffectivePolicy::default());
    let time_passes = |work: &dyn Fn() -> Result<usize>| {
        let mut micros = Vec::new();
        for _ in 0..request.passes {
            let start = Instant::now();
            (0..request.repeats).try_for_each(|_| black_box(work()).map(drop))?;
            micros.push(start.elapsed().as_secs_f64() * 1e6);
        }
        Ok(
            json!({"micros": micros, "count": work()?, "status": std::fs::read_to_string("/proc/self/status")?}),
        )
    };
    match &request.work {
        Workload::Check { calls } => time_passes(&|| {
            let verdicts = calls.iter().map(|(text, cwd)| {
                let analysis_context = AnalysisContext::new(&context, cwd, &[], &policy.paths, &NullWorld);
                forestay_policy::check::check_request(
                    &ToolRequest::Command { shell: Shell::Bash, text },
                    &analysis_context,
                    &policy,
                )
            });
            Ok(verdicts.filter(|verdict| verdict.decision != Decision::Allow).count())
        }),
        Workload::Bundle { file } => {
            let bytes = std::fs::read(file)?;
            time_passes(&|| Ok(bundle::verify(&bytes, &bundle::Trust::default()).exit.into()))
        }
        Workload::Record { file, trust } => {
            let bytes = std::fs::read(file)?;
            time_passes(&|| Ok(attestation::verify_record(&bytes, trust, 0).exit.into()))
        }
        Workload::Fingerprint { files } => {
            time_passes(&|| Ok(fingerprint_files(files, &context)?.items.len()))
        }
        Workload::Diff { before, after } => {
            let (before, after) = (fingerprint_files(before, &context)?, fingerprint_files(after, &context)?);
            time_passes(&|| Ok(drift::diff(&before, &after).len()))
        }
    }
}
