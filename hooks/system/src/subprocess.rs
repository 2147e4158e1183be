//! Runs a subprocess for the core, with a timeout.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Seek, Write};
use std::process::{Child, Command, ExitStatus};
use std::time::{Duration, Instant};

use forestay_base::world::{ProcessOutput, ProcessSpec, QueryResponse};

use crate::{EnvironmentVariables, to_native};

const MIN_POLL_INTERVAL: Duration = Duration::from_micros(50);
const MAX_POLL_INTERVAL: Duration = Duration::from_millis(10);

pub fn spawn_process(
    spec: &ProcessSpec,
    environment: Option<&EnvironmentVariables>,
) -> io::Result<QueryResponse> {
    let (name, args) = spec.argv.split_first().ok_or(ErrorKind::NotFound)?;
    // Anonymous files instead of pipes: a grandchild that keeps a pipe open would outlive the timeout.
    let (mut stdin, mut stdout, mut stderr) =
        (create_anonymous_file()?, create_anonymous_file()?, create_anonymous_file()?);
    stdin.write_all(&spec.stdin)?;
    stdin.rewind()?;
    let mut command = Command::new(name);
    if let Some(environment) = environment {
        command.env_clear().envs(environment.iter().cloned());
    }
    let mut child = command
        .args(args)
        .current_dir(to_native(&spec.cwd))
        .envs(spec.env.iter().cloned())
        .stdin(stdin)
        .stdout(stdout.try_clone()?)
        .stderr(stderr.try_clone()?)
        .spawn()?;
    let Some(status) = wait_with_timeout(&mut child, Duration::from_millis(spec.timeout_ms))? else {
        child.kill()?;
        child.wait()?;
        return Err(ErrorKind::TimedOut.into());
    };
    let read_contents = |file: &mut File| {
        let mut bytes = Vec::new();
        file.rewind().and_then(|()| file.read_to_end(&mut bytes)).map(|_| bytes)
    };
    Ok(QueryResponse::Output(ProcessOutput {
        exit_code: status.code(),
        stdout: read_contents(&mut stdout)?,
        stderr: read_contents(&mut stderr)?,
    }))
}

/// Returns `None` on timeout. Polls, because Python and Node own the SIGCHLD handler of their process.
fn wait_with_timeout(child: &mut Child, timeout: Duration) -> io::Result<Option<ExitStatus>> {
    let start_time = Instant::now();
    loop {
        let (status, elapsed) = (child.try_wait()?, start_time.elapsed());
        if status.is_some() || elapsed >= timeout {
            return Ok(status);
        }
        std::thread::sleep((elapsed / 32).clamp(MIN_POLL_INTERVAL, MAX_POLL_INTERVAL));
    }
}

/// In memory where the system supports that, so that git and doctor's probe run on a full disk.
fn create_anonymous_file() -> io::Result<File> {
    #[cfg(target_os = "linux")]
    if let Ok(descriptor) = rustix::fs::memfd_create("forestay", rustix::fs::MemfdFlags::CLOEXEC) {
        return Ok(descriptor.into());
    }
    tempfile::tempfile()
}
