//! The assumed values of variables that the request has not set. The hook's own environment is not used, because a
//! repository can set it.

use forestay_base::path::PathStyle;

use super::analyzer::Analyzer;
use crate::value::{TAINT_CREDENTIAL, TAINT_PROVIDER_KEY, UNKNOWN_TEXT};

const CREDENTIAL_SUFFIXES: [&str; 9] = [
    "_TOKEN",
    "_SECRET",
    "_PASSWORD",
    "_API_KEY",
    "_ACCESS_KEY",
    "_SECRET_KEY",
    "_PRIVATE_KEY",
    "_SIGNING_KEY",
    "PGPASSWORD",
];
const PROVIDER_PREFIXES: [&str; 10] =
    ["AWS_", "AZURE_", "GITHUB_", "GH_", "NPM_", "OPENAI_", "ANTHROPIC_", "STRIPE_", "HF_", "FORESTAY_"];

impl Analyzer<'_> {
    /// Returns the value of `name` if it names the user, the home directory, the temporary directory or a fixed Windows
    /// directory.
    pub fn get_inherited_variable(&self, name: &str) -> Option<String> {
        let home = self.get_context().get_home_directory();
        let on_windows = self.get_scope().on_windows || home.get_style() == PathStyle::Windows;
        let drive = if home.get_style() == PathStyle::Windows { home.join("/") } else { home.join("C:/") };
        let path = match name {
            "HOME" | "USERPROFILE" => home.clone(),
            "TMPDIR" | "TMP" | "TEMP" => self.get_context().get_temp_directory(),
            "USER" | "LOGNAME" | "USERNAME" => return Some(home.get_file_name().to_owned()),
            _ if !on_windows => return None,
            "SYSTEMDRIVE" | "HOMEDRIVE" => return Some(drive.get_root().trim_end_matches('/').to_owned()),
            "HOMEPATH" => return Some(format!("/{}", home.strip_root())),
            "APPDATA" => home.join("AppData/Roaming"),
            "LOCALAPPDATA" => home.join("AppData/Local"),
            "ONEDRIVE" => home.join("OneDrive"),
            "SYSTEMROOT" | "WINDIR" => drive.join("Windows"),
            "PROGRAMFILES" => drive.join("Program Files"),
            "PROGRAMFILES(X86)" => drive.join("Program Files (x86)"),
            "PROGRAMDATA" | "ALLUSERSPROFILE" => drive.join("ProgramData"),
            "COMSPEC" => drive.join("Windows/System32/cmd.exe"),
            _ => return None,
        };
        Some(path.as_str().to_owned())
    }
}

/// Returns the abstract value of any other variable, tainted if `name` suggests a credential.
pub fn get_unknown_variable_value(name: &str) -> String {
    match CREDENTIAL_SUFFIXES
        .iter()
        .any(|suffix| name.ends_with(suffix) || name == &suffix[1..] && name != "TOKEN")
    {
        true if PROVIDER_PREFIXES.iter().any(|provider| name.starts_with(provider)) => {
            [TAINT_CREDENTIAL, TAINT_PROVIDER_KEY].iter().collect()
        }
        true => TAINT_CREDENTIAL.to_string(),
        false => UNKNOWN_TEXT.to_string(),
    }
}
