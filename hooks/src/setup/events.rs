//! The command that starts the hook, and the settings entries that register it.

use forestay_base::context::{Context, Os};
use forestay_base::request::Shell;
use forestay_hosts::Host;
use serde_json::{Value, json};

use super::hosts::get_installer;
use super::runtime::Runtime;
use super::{HostConfigDirectory, get_installed_binary_path};

/// Long enough for a model review, if the policy enables it.
pub const TIMEOUT_SECONDS: u32 = 60;

/// How a host starts the hook.
pub struct HookCommand {
    pub host: Host,
    pub os: Os,
    pub program: String,
    pub args: Vec<String>,
    /// Whether the host spawns the program without a shell.
    pub bypasses_shell: bool,
}

impl HookCommand {
    pub fn from_host_config(host_config: &HostConfigDirectory, runtime: &Runtime, context: &Context) -> Self {
        let bypasses_shell = get_installer(host_config.host).can_bypass_shell(host_config, context);
        let mut hook_command = Self { bypasses_shell, ..Self::new_shell_form(host_config.host, context) };
        hook_command.args.extend(runtime.to_hook_args());
        hook_command
    }

    pub fn new_shell_form(host: Host, context: &Context) -> Self {
        Self {
            host,
            os: context.os,
            program: get_installed_binary_path(context).to_string(),
            args: ["hook", host.get_id(), "--home", &context.home.to_string()].map(String::from).into(),
            bypasses_shell: false,
        }
    }

    /// Returns the program path, quoted for the host's shell.
    pub fn quote_program(&self) -> String {
        let program = self.quote_argument(&self.program);
        // PowerShell evaluates a quoted word as a string unless the call operator `&` precedes it.
        if self.uses_powershell() && program != self.program { format!("& {program}") } else { program }
    }

    pub fn to_command_line(&self) -> String {
        self.args
            .iter()
            .fold(self.quote_program(), |line, arg| format!("{line} {}", self.quote_argument(arg)))
    }

    pub fn uses_powershell(&self) -> bool {
        self.os == Os::Windows && self.host.get_spec().windows_shell == Shell::Powershell
    }

    fn quote_argument(&self, word: &str) -> String {
        if !self.uses_powershell() {
            // Quoting fails only for a NUL, which no path contains.
            shlex::try_quote(word).unwrap_or_default().into_owned()
        } else if word.chars().all(|c| c.is_alphanumeric() || r"\:._-".contains(c)) {
            word.to_owned()
        } else {
            format!("'{}'", word.replace('\'', "''"))
        }
    }

    /// Returns each event name with its settings entry.
    pub fn build_registrations(&self) -> Vec<(&'static str, Value)> {
        let installer = get_installer(self.host);
        self.host
            .get_spec()
            .iter_registered_events()
            .map(|(event, failure_mode)| {
                (event, installer.build_hook_entry(failure_mode, self.to_command_json()))
            })
            .collect()
    }

    fn to_command_json(&self) -> Value {
        match self.bypasses_shell {
            true => json!({"command": self.program, "args": self.args}),
            false => json!({"command": self.to_command_line()}),
        }
    }
}

/// Whether `text`, a command or JSON that contains one, starts the installed binary as a hook, for any home directory.
/// A user's hook that runs `forestay log` does not match.
pub fn is_forestay_hook(text: &str) -> bool {
    let text = text.replace('\\', "/").replace("//", "/");
    let after_program = text.split_once("/.forestay/bin/forestay").map(|(_, rest)| rest);
    after_program.and_then(|rest| rest.split_once("hook")).is_some_and(|(_, rest)| rest.contains("--home"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn windows_command_uses_powershell_call_operator() {
        let command = |home: &str| {
            let (program, args) = (format!(r"{home}\f.exe"), vec![home.to_owned()]);
            HookCommand { host: Host::Cursor, os: Os::Windows, program, args, bypasses_shell: false }
                .to_command_line()
        };
        assert_eq!(command(r"C:\Users\u"), r"C:\Users\u\f.exe C:\Users\u");
        assert_eq!(command(r"C:\o'b $x"), r"& 'C:\o''b $x\f.exe' 'C:\o''b $x'");
    }
}
