//! Reads the process context: directories, environment variables, the clock and entropy.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::SystemTime;

use anyhow::Context as _;
use forestay_base::context::{Context, Os};
use forestay_base::path::AbsPath;
use forestay_base::platform::ProcessDirectories;

use crate::{from_native, process};

/// Returns the context of the `forestay` binary.
pub fn build_context(home: Option<AbsPath>) -> anyhow::Result<Context> {
    process::ignore_file_size_signal();
    let context = read_context(read_directories(home, std::env::home_dir)?, std::env::vars_os())?;
    let program = std::env::current_exe().ok().and_then(|program| from_native(&program).ok());
    Ok(Context { program, ..context })
}

pub fn read_directories(
    home: Option<AbsPath>,
    get_default_home: impl FnOnce() -> Option<PathBuf>,
) -> anyhow::Result<ProcessDirectories> {
    let home = match home {
        Some(home) => home,
        None => from_native(&get_default_home().context("the home directory is unknown: set HOME")?)?,
    };
    // An agent can delete the directory that its hooks start in, and must still be able to leave it.
    let cwd = std::env::current_dir().ok().and_then(|cwd| from_native(&cwd).ok());
    Ok(ProcessDirectories { cwd: cwd.unwrap_or_else(|| home.clone()), home })
}

pub fn read_context(
    ProcessDirectories { home, cwd }: ProcessDirectories,
    variables: impl Iterator<Item = (OsString, OsString)>,
) -> anyhow::Result<Context> {
    let mut entropy = [0; 32];
    getrandom::fill(&mut entropy).context("cannot get random bytes from the operating system")?;
    Ok(Context {
        os: match std::env::consts::OS {
            "macos" => Os::Macos,
            "windows" => Os::Windows,
            _ => Os::Linux,
        },
        home,
        cwd,
        program: None,
        env: variables
            .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
            .collect(),
        now_ms: SystemTime::UNIX_EPOCH.elapsed().map_or(0, |elapsed| elapsed.as_millis() as u64),
        entropy,
    })
}
