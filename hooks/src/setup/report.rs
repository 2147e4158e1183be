//! The results of install, uninstall and doctor, as text or JSON.

use std::io::{self, ErrorKind, Write};

use anstyle::{AnsiColor, Style};
use forestay_analyzer::mask::mask_secrets;
use forestay_base::text::escape_text;
use forestay_drift::HookBlocker;
use forestay_hosts::Host;
use serde::Serialize;
use serde_json::json;

use crate::system;

#[derive(Default)]
pub struct SetupReport {
    pub sections: Vec<ReportSection>,
    pub closing_message: Option<String>,
}

#[derive(Default, Serialize)]
pub struct ReportSection {
    /// `None` for Forestay itself.
    host: Option<Host>,
    pub checks: Vec<SetupCheck>,
}

#[derive(Serialize)]
pub struct SetupCheck {
    status: SetupCheckStatus,
    message: String,
    remedy: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum SetupCheckStatus {
    Ok,
    Note,
    Problem,
}

impl ReportSection {
    pub fn new(host: Host) -> Self {
        Self { host: Some(host), checks: Vec::new() }
    }

    pub fn add_pass(&mut self, message: impl Into<String>) {
        self.checks.push(SetupCheck { status: SetupCheckStatus::Ok, message: message.into(), remedy: None });
    }

    pub fn add_note(&mut self, message: impl Into<String>) {
        self.checks.push(SetupCheck {
            status: SetupCheckStatus::Note,
            message: message.into(),
            remedy: None,
        });
    }

    /// Masks secrets, because a host's error message can quote the user's settings.
    pub fn add_problem(&mut self, message: impl AsRef<str>, remedy: impl AsRef<str>) {
        let (message, remedy) =
            (mask_secrets(message.as_ref()).into(), Some(mask_secrets(remedy.as_ref()).into()));
        self.checks.push(SetupCheck { status: SetupCheckStatus::Problem, message, remedy });
    }

    pub fn add_blockers(&mut self, blockers: Vec<HookBlocker>) {
        blockers.into_iter().for_each(|blocker| self.add_problem(blocker.message, blocker.remedy));
    }

    pub fn add_error(&mut self, error: &anyhow::Error) {
        self.checks.push(SetupCheck {
            status: SetupCheckStatus::Problem,
            message: format!("{error:#}"),
            remedy: None,
        });
    }
}

impl SetupReport {
    pub fn has_problem(&self) -> bool {
        self.sections
            .iter()
            .flat_map(|section| &section.checks)
            .any(|check| check.status == SetupCheckStatus::Problem)
    }

    /// Returns the exit code.
    pub fn print_report(&self, as_json: bool) -> u8 {
        let ok = !self.has_problem();
        let write_result = system::get_stdout().and_then(|stdout| {
            let mut out = anstream::AutoStream::auto(stdout);
            match as_json {
                true => writeln!(out, "{}", json!({"ok": ok, "sections": self.sections})),
                false => self.write_text(&mut out),
            }
        });
        match write_result {
            Err(error) if error.kind() != ErrorKind::BrokenPipe => {
                let _ = writeln!(io::stderr(), "forestay: cannot write to stdout: {error}");
                1
            }
            _ => u8::from(!ok),
        }
    }

    fn write_text(&self, out: &mut impl Write) -> io::Result<()> {
        for section in &self.sections {
            let bold = Style::new().bold();
            writeln!(out, "{bold}{}{bold:#}", section.host.map_or("Forestay", Host::get_display_name))?;
            for SetupCheck { status, message, remedy } in &section.checks {
                let (label, color) = match status {
                    SetupCheckStatus::Ok => ("ok", AnsiColor::Green.on_default()),
                    SetupCheckStatus::Note => ("note", AnsiColor::Yellow.on_default()),
                    SetupCheckStatus::Problem => ("problem", AnsiColor::Red.on_default()),
                };
                writeln!(out, "  {color}{label:8}{color:#}{}", escape_text(message))?;
                if let Some(remedy) = remedy {
                    writeln!(out, "  {:8}{}", "  fix", escape_text(remedy))?;
                }
            }
        }
        match self.closing_message.as_ref().filter(|_| !self.has_problem()) {
            Some(closing) => writeln!(out, "{}", escape_text(closing)),
            None => Ok(()),
        }
    }
}
