//! The timer behind `tests/bench/run`: reads a JSON request from stdin and writes JSON samples to stdout.
//!
//! It is not written in Python, whose cost of starting a child would understate every difference, and whose resident
//! memory a child would inherit as its peak.

mod bundle;
mod guard;
mod library;
mod processes;

use serde::Deserialize;

#[derive(Deserialize)]
#[serde(tag = "time", rename_all = "snake_case")]
enum BenchmarkRequest {
    Processes(processes::ProcessBenchmark),
    Guard(guard::GuardBenchmark),
    Bundle(bundle::BundleBenchmark),
    Library(library::LibraryBenchmark),
}

fn main() -> anyhow::Result<()> {
    let samples = match serde_json::from_reader(std::io::stdin().lock())? {
        BenchmarkRequest::Processes(request) => processes::time_processes(&request)?,
        BenchmarkRequest::Guard(request) => guard::time_guard(&request)?,
        BenchmarkRequest::Bundle(request) => bundle::time_bundle_verification(&request)?,
        BenchmarkRequest::Library(request) => library::time_library(&request)?,
    };
    println!("{samples}");
    Ok(())
}
