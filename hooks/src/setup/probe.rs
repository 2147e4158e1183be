//! Runs the hosts' executables and the registered hook to observe their behavior.

use std::fmt;

use anyhow::{Context as _, ensure};
use forestay_base::context::Context;
use forestay_base::world::{ProcessOutput, ProcessSpec};
use forestay_hosts::PROBE_SESSION;
use serde_json::Value;

use super::HostConfigDirectory;
use super::events::HookCommand;
use super::hosts::get_installer;
use crate::system::NATIVE_WORLD;

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub struct HostVersion(pub [u32; 3]);

impl HostVersion {
    pub fn detect_installed(host_config: &HostConfigDirectory, context: &Context) -> Option<Self> {
        run_host_command(host_config, "--version", context)?.split([' ', '-', '\n', '\r']).find_map(|word| {
            let numbers: Result<Vec<u32>, _> = word.split('.').map(str::parse).collect();
            Some(Self(numbers.ok()?.try_into().ok()?))
        })
    }
}

impl fmt::Display for HostVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [major, minor, patch] = self.0;
        write!(f, "{major}.{minor}.{patch}")
    }
}

fn run_process(
    argv: Vec<String>,
    env: &[(&str, &str)],
    stdin: String,
    context: &Context,
) -> anyhow::Result<ProcessOutput> {
    let env = env.iter().map(|&(name, value)| (name.into(), value.into())).collect();
    let process_spec =
        ProcessSpec { argv, cwd: context.home.clone(), env, stdin: stdin.into(), timeout_ms: 20_000 };
    Ok(NATIVE_WORLD.run_process(process_spec)?)
}

pub fn run_host_command(
    host_config: &HostConfigDirectory,
    argument: &str,
    context: &Context,
) -> Option<String> {
    let env = get_installer(host_config.host).get_probe_environment();
    let output =
        run_process(vec![host_config.find_executable()?, argument.into()], env, String::new(), context)
            .ok()?;
    String::from_utf8(output.stdout).ok()
}

/// Starts the hook as the host would, with two calls that are evaluated but never executed.
pub fn probe_hook(hook_command: &HookCommand, context: &Context) -> anyhow::Result<()> {
    if let Some(reason) = get_deny_reason(hook_command, "echo hello", context)? {
        anyhow::bail!("the hook denies even `echo hello`: {reason}");
    }
    // No override or policy can allow this call, so the probe consumes no skip and works while the guard is off.
    let deny_reason = get_deny_reason(hook_command, "rm ~/.forestay/bin/forestay", context)?;
    ensure!(deny_reason.is_some(), "the hook would let an agent delete Forestay");
    Ok(())
}

fn get_deny_reason(
    hook_command: &HookCommand,
    command: &str,
    context: &Context,
) -> anyhow::Result<Option<String>> {
    let installer = get_installer(hook_command.host);
    let (mut payload, (decision, reason)) =
        (installer.build_probe_payload(command), installer.get_decision_pointers());
    payload["session_id"] = PROBE_SESSION.into();
    payload["cwd"] = context.cwd.to_string().into();
    let argv = match hook_command {
        HookCommand { bypasses_shell: true, .. } => {
            [&hook_command.program].into_iter().chain(&hook_command.args).cloned().collect()
        }
        _ if hook_command.uses_powershell() => {
            vec!["powershell".into(), "-NoProfile".into(), "-Command".into(), hook_command.to_command_line()]
        }
        _ => vec!["sh".into(), "-c".into(), hook_command.to_command_line()],
    };
    let output = run_process(argv, &[], payload.to_string(), context)
        .with_context(|| format!("cannot run {}", hook_command.program))?;
    let stderr = String::from_utf8_lossy(&output.stderr);
    ensure!(output.exit_code == Some(0), "{} failed: {}", hook_command.program, stderr.trim());
    let response: Value =
        serde_json::from_slice(&output.stdout).context("the hook's response is not JSON")?;
    let is_denied = response.pointer(decision).is_some_and(|decision| decision == "deny");
    Ok(is_denied.then(|| response.pointer(reason).and_then(Value::as_str).unwrap_or_default().to_owned()))
}
