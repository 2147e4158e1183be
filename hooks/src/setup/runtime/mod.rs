//! The Python and Node hook runtimes. Like the binary, each runs from a copy that no repository can modify.

mod package;

use std::ffi::OsStr;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context as _, bail, ensure};
use forestay_base::context::Context;
use forestay_base::path::AbsPath;
use forestay_hosts::Host;
use serde::{Deserialize, Serialize};

use super::files;
use crate::system;

const VERSION: u32 = 1;

/// Prefixes of environment variables through which a repository's settings could make an interpreter load its code.
const CODE_LOADING_ENV_PREFIXES: [&str; 7] =
    ["PYTHON", "__PYVENV", "NODE_", "OPENSSL_", "LD_", "DYLD_", "GCONV_"];

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum RuntimeLanguage {
    #[default]
    Native,
    Python,
    Node,
}

/// The runtime that handles a host's events.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Runtime {
    pub language: RuntimeLanguage,
    /// The file that defines a custom check.
    pub checks: Option<AbsPath>,
}

#[derive(Default, clap::Args)]
pub struct RuntimeArgs {
    /// The hook runtime [default: native, or for install, the one in use]
    #[arg(long, value_enum)]
    runtime: Option<RuntimeLanguage>,
    /// A file whose function `check` may tighten each verdict: .py for python, .mjs or .cjs for node
    #[arg(long, value_name = "FILE")]
    checks: Option<PathBuf>,
}

impl RuntimeArgs {
    pub fn resolve_runtime(&self) -> anyhow::Result<Option<Runtime>> {
        let extension = self.checks.as_ref().map(|file| file.extension().and_then(OsStr::to_str));
        match (self.runtime, extension) {
            (_, None)
            | (Some(RuntimeLanguage::Python), Some(Some("py")))
            | (Some(RuntimeLanguage::Node), Some(Some("mjs" | "cjs"))) => {}
            _ => bail!(
                "--checks takes a .py file with --runtime python, or a .mjs or .cjs file with --runtime node"
            ),
        }
        let checks = self.checks.as_deref().map(system::from_native).transpose()?;
        Ok(self.runtime.map(|language| Runtime { language, checks }))
    }
}

/// The interpreter and arguments that start an installed runtime.
#[derive(Serialize, Deserialize)]
struct RuntimeStartCommand {
    version: u32,
    interpreter: String,
    args: Vec<String>,
}

impl RuntimeLanguage {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Native => "native",
            Self::Python => "python",
            Self::Node => "node",
        }
    }

    fn get_install_directory(self, home: &AbsPath) -> AbsPath {
        home.join(".forestay/bin").join(self.as_str())
    }
}

impl Runtime {
    /// Copies the package and the custom check file, and returns the runtime to register for `host`.
    pub(super) fn install_runtime(
        &self,
        host: Host,
        source_binary: &AbsPath,
        context: &Context,
    ) -> anyhow::Result<Self> {
        self.language.install_package(source_binary, context)?;
        let Some(checks) = &self.checks else { return Ok(self.clone()) };
        let extension = checks.get_file_name().rsplit('.').next().unwrap_or_default();
        let copy = self
            .language
            .get_install_directory(&context.home)
            .join(&format!("checks-{}.{extension}", host.get_id()));
        files::copy_file(checks, &copy)?;
        Ok(Self { checks: Some(copy), ..self.clone() })
    }

    /// Returns the line that `install` and `doctor` print for a non-native runtime.
    pub(super) fn format_description(&self) -> Option<String> {
        let checks =
            self.checks.as_ref().map(|checks| format!(", with the check in {checks}")).unwrap_or_default();
        (self.language != RuntimeLanguage::Native)
            .then(|| format!("the {} runtime handles events{checks}", self.language.as_str()))
    }

    /// Returns the arguments to append to the registered hook command.
    pub(super) fn to_hook_args(&self) -> Vec<String> {
        let language = (self.language != RuntimeLanguage::Native)
            .then(|| ["--runtime".into(), self.language.as_str().into()]);
        let checks = self.checks.as_ref().map(|checks| ["--checks".into(), checks.to_string()]);
        language.into_iter().chain(checks).flatten().collect()
    }

    /// Starts this runtime to handle the event on stdin. No interpreter has an option to ignore its whole environment,
    /// so the binary filters the environment first.
    pub fn delegate_to_runtime(&self, host: &str, home: &AbsPath) -> anyhow::Result<u8> {
        let (name, file) =
            (self.language.as_str(), self.language.get_install_directory(home).join("start.json"));
        let format_start_error =
            || format!("the {name} runtime does not start; run `forestay install` to fix it");
        let start: RuntimeStartCommand =
            serde_json::from_str(&files::read_text(&file)?.with_context(format_start_error)?)
                .with_context(format_start_error)?;
        ensure!(start.version == VERSION, format_start_error());
        system::get_stdout().context("cannot write to stdout")?;
        let mut command = Command::new(start.interpreter);
        command.args(start.args).args(["hook", host, "--home", &home.to_string()]);
        command.args(self.checks.iter().flat_map(|checks| ["--checks".into(), checks.to_string()]));
        for (variable, _) in std::env::vars_os() {
            let uppercase_name = variable.to_string_lossy().to_uppercase();
            if CODE_LOADING_ENV_PREFIXES.iter().any(|prefix| uppercase_name.starts_with(prefix)) {
                command.env_remove(variable);
            }
        }
        replace_process(command).with_context(format_start_error)
    }
}

#[cfg(unix)]
fn replace_process(mut command: Command) -> std::io::Result<u8> {
    Err(std::os::unix::process::CommandExt::exec(&mut command))
}

#[cfg(not(unix))]
fn replace_process(mut command: Command) -> std::io::Result<u8> {
    Ok(if command.status()?.success() { 0 } else { 2 })
}
