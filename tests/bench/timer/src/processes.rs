//! Times whole processes in round-robin order, so that noise affects all of them equally.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::Context;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use wait4::Wait4;

const WARM_UP_ROUNDS: usize = 3;

#[derive(Deserialize)]
pub struct ProcessBenchmark {
    contenders: Vec<BenchmarkedProgram>,
    rounds: usize,
}

#[derive(Deserialize)]
struct BenchmarkedProgram {
    program: PathBuf,
    args: Vec<String>,
    /// Files for stdin, one per round, used cyclically.
    inputs: Vec<PathBuf>,
    cwd: PathBuf,
    env: BTreeMap<String, String>,
}

#[derive(Clone, Default, Serialize)]
struct Samples {
    micros: Vec<f64>,
    peak_bytes: u64,
    exit_codes: BTreeSet<Option<i32>>,
}

pub fn time_processes(request: &ProcessBenchmark) -> anyhow::Result<Value> {
    let program_count = request.contenders.len();
    let mut all_samples = vec![Samples::default(); program_count];
    for round in 0..WARM_UP_ROUNDS + request.rounds {
        // A process runs slower after a large one, so each round has its own order.
        let mut order: Vec<_> =
            (0..program_count).map(|position| (position + round) % program_count).collect();
        if (round / program_count) % 2 == 1 {
            order.reverse();
        }
        for index in order {
            let BenchmarkedProgram { program, args, inputs, cwd, env } = &request.contenders[index];
            let input = inputs.iter().cycle().nth(round).map(File::open).transpose()?;
            let mut command = Command::new(program);
            command.args(args).current_dir(cwd).env_clear().envs(env);
            command
                .stdin(input.map_or_else(Stdio::null, Stdio::from))
                .stdout(Stdio::null())
                .stderr(Stdio::null());
            let start = Instant::now();
            let exit = command.spawn().and_then(|child| child.wait4());
            let elapsed = start.elapsed();
            let exit = exit.with_context(|| format!("cannot run {}", program.display()))?;
            let samples = &mut all_samples[index];
            samples.micros.extend((round >= WARM_UP_ROUNDS).then_some(elapsed.as_secs_f64() * 1e6));
            samples.peak_bytes = samples.peak_bytes.max(exit.rusage.maxrss);
            samples.exit_codes.insert(exit.status.code());
        }
    }
    Ok(serde_json::to_value(all_samples)?)
}
