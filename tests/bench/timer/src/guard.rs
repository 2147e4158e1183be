//! Times the guard alone, in this process and with no disk: from a command's text to its verdict.

use std::hint::black_box;
use std::time::Instant;

use forestay_analyzer::path_classes::AnalysisContext;
use forestay_base::context::Context;
use forestay_base::path::AbsPath;
use forestay_base::request::{Shell, ToolRequest};
use forestay_base::world::NullWorld;
use forestay_policy::effective::EffectivePolicy;
use forestay_policy::verdict::Decision;
use serde::Deserialize;
use serde_json::{Value, json};

const PASS_COUNT: usize = 5;

#[derive(Deserialize)]
pub struct GuardBenchmark {
    /// Each command, and the directory that it runs in.
    calls: Vec<(String, AbsPath)>,
}

pub fn time_guard(request: &GuardBenchmark) -> anyhow::Result<Value> {
    let home = AbsPath::parse("/home/user")?;
    let (context, policy) = (Context::new_minimal(home.clone(), home), EffectivePolicy::default());
    let (mut micros, mut blocked_count) = (vec![[0.0; PASS_COUNT]; request.calls.len()], 0);
    // The outer loop is over passes, so that no command is timed immediately after itself.
    for pass in 0..PASS_COUNT {
        for ((text, cwd), micros) in request.calls.iter().zip(&mut micros) {
            let start = Instant::now();
            let analysis_context = AnalysisContext::new(&context, cwd, &[], &policy.paths, &NullWorld);
            let verdict = black_box(forestay_policy::check::check_request(
                &ToolRequest::Command { shell: Shell::Bash, text },
                &analysis_context,
                &policy,
            ));
            micros[pass] = start.elapsed().as_secs_f64() * 1e6;
            blocked_count += usize::from(pass == 0 && verdict.decision != Decision::Allow);
        }
    }
    let median =
        |mut passes: [f64; PASS_COUNT]| *passes.select_nth_unstable_by(PASS_COUNT / 2, f64::total_cmp).1;
    Ok(json!({"micros": micros.into_iter().map(median).collect::<Vec<_>>(), "stopped": blocked_count}))
}
