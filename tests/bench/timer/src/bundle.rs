//! Times reading and verifying a bundle, in this process.

use std::hint::black_box;
use std::path::PathBuf;
use std::time::Instant;

use forestay_evidence::bundle::{self, Trust};
use serde::Deserialize;
use serde_json::{Value, json};

#[derive(Deserialize)]
pub struct BundleBenchmark {
    file: PathBuf,
    rounds: usize,
}

pub fn time_bundle_verification(request: &BundleBenchmark) -> anyhow::Result<Value> {
    let mut micros = Vec::new();
    for _ in 0..request.rounds {
        let start = Instant::now();
        let report = black_box(bundle::verify(&std::fs::read(&request.file)?, &Trust::default()));
        micros.push(start.elapsed().as_secs_f64() * 1e6);
        anyhow::ensure!(report.exit == 0, "the bundle does not pass: {:?}", report.refusal);
    }
    Ok(json!({"micros": micros}))
}
