//! Parses one policy file, and reports errors with their location.

mod compatibility;
mod patterns;

use std::collections::BTreeMap;

use forestay_base::diagnostic::Diagnostic;
use forestay_base::path::AbsPath;
use forestay_base::text::{decode_text, strip_bom};
use schemars::JsonSchema;
use serde::Deserialize;
use toml::Spanned;
use toml::de::DeTable;

use crate::file::compatibility::Downgrader;
use crate::file::patterns::expand_patterns;
use crate::rules::Rule;
use crate::verdict::Decision;

const VERSION: u32 = 1;

/// A Forestay policy: `~/.forestay/policy.toml`, a project's `.forestay.toml`, or the administrator's.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
#[schemars(title = "Forestay policy")]
pub struct PolicyFile {
    /// The format's version, which is 1.
    #[schemars(with = "Option<u32>")]
    version: Option<Spanned<u32>>,
    pub profile: Option<Profile>,
    /// A decision per rule id. `git.*` matches a rule family.
    #[schemars(with = "BTreeMap<String, Decision>")]
    pub decisions: BTreeMap<Spanned<String>, Decision>,
    pub paths: Paths,
    pub drift: DriftSettings,
    /// Asks a model about commands that cannot be resolved.
    pub second_opinion: Option<crate::model_review::ModelReviewSettings>,
    /// Custom rules.
    #[schemars(with = "Vec<Rule>")]
    pub rule: Vec<Spanned<Rule>>,
    pub bundle: crate::bundle::BundleSettings,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Profile {
    /// Asks for approval of dangerous calls, and denies critical calls.
    Default,
    /// Also asks for approval of risky calls.
    Strict,
}

/// `/x` and `~/x` are absolute, `a/b` is relative to the project, and a bare name matches at any depth. `*`, `**`, `?`
/// and `[a-z]` are wildcards, and `{a,b}` lists alternatives.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Paths {
    /// Paths that must not be written, moved or deleted.
    #[schemars(with = "Vec<String>")]
    pub protected: Vec<Spanned<String>>,
    /// Paths that must not be read, copied or sent.
    #[schemars(with = "Vec<String>")]
    pub secret: Vec<Spanned<String>>,
    /// Paths that may be deleted without approval.
    #[schemars(with = "Vec<String>")]
    pub disposable: Vec<Spanned<String>>,
}

/// The behavior when the agent's configuration differs from the approved baseline.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
#[schemars(rename = "Drift")]
pub struct DriftSettings {
    /// Whether tool calls are blocked until the change is approved.
    pub hold: Option<bool>,
}

#[derive(Debug, Clone, thiserror::Error)]
#[error("{file}{}: {message}", line.map(|line| format!(", line {line}")).unwrap_or_default())]
pub struct PolicyError {
    pub file: AbsPath,
    pub line: Option<usize>,
    pub message: String,
}

impl From<&PolicyError> for Diagnostic {
    fn from(error: &PolicyError) -> Self {
        Self::new("policy.invalid-file", error.to_string())
    }
}

/// The part of a file that this version understands.
pub(super) struct ParsedFile {
    pub file: PolicyFile,
    pub warnings: Vec<PolicyError>,
    pub bundle_error: Option<PolicyError>,
}

/// A policy file's text, retained to convert offsets to line numbers.
pub(super) struct PolicyText {
    pub path: AbsPath,
    pub text: String,
}

impl PolicyText {
    /// Windows PowerShell writes UTF-16.
    pub fn decode(path: AbsPath, bytes: &[u8]) -> Result<Self, PolicyError> {
        let text = decode_text(strip_bom(bytes)).into_owned();
        // A path decoded with replacement characters would match nothing.
        if text.contains('\0')
            || (text.contains(char::REPLACEMENT_CHARACTER) && str::from_utf8(bytes).is_err())
        {
            return Err(PolicyError {
                file: path,
                line: None,
                message: "the file is not UTF-8 text; save it as UTF-8".into(),
            });
        }
        Ok(Self { path, text })
    }

    pub fn make_error(&self, offset: usize, message: String) -> PolicyError {
        let line =
            1 + memchr::memchr_iter(b'\n', &self.text.as_bytes()[..offset.min(self.text.len())]).count();
        PolicyError { file: self.path.clone(), line: Some(line), message }
    }

    pub fn parse(&self) -> Result<ParsedFile, PolicyError> {
        let to_policy_error = |error: toml::de::Error| {
            let offset = error.span().map_or(0, |span| span.start);
            self.make_error(
                offset,
                explain_toml_error(error.message(), self.text.get(..offset).unwrap_or_default()),
            )
        };
        let (mut root, mut downgrader) =
            (DeTable::parse(&self.text).map_err(to_policy_error)?, Downgrader::new(self));
        downgrader.downgrade_file(root.get_mut())?;
        let Downgrader { mut warnings, bundle_error, .. } = downgrader;
        let globs = root.get_ref().get("bundle").and_then(|bundle| bundle.get_ref().get("globs"));
        let globs_offset = globs.map_or(0, |globs| globs.span().start);
        let mut file = PolicyFile::deserialize(toml::Deserializer::from(root)).map_err(to_policy_error)?;
        if let Some(version) = file.version.as_ref().filter(|version| *version.get_ref() != VERSION) {
            let message =
                format!("this Forestay reads version {VERSION} of the format, not {}", version.get_ref());
            if *version.get_ref() < VERSION {
                return Err(self.make_error(version.span().start, message));
            }
            warnings.push(self.make_error(version.span().start, format!("{message}; the known keys apply")));
        }
        expand_patterns(&mut file, globs_offset, self)?;
        match file.rule.iter().find(|rule| rule.get_ref().when.is_empty()) {
            Some(rule) => Err(self.make_error(
                rule.span().start,
                "this rule's `when` is empty, so it would match every call".into(),
            )),
            None => Ok(ParsedFile { file, warnings, bundle_error }),
        }
    }
}

/// Adds a remedy to the two most common TOML errors.
fn explain_toml_error(message: &str, text_before: &str) -> String {
    if message.starts_with("unknown variant") && text_before.ends_with('.') {
        "put a rule's id in quotes, as in \"git.discard\"".to_owned()
    } else if message.contains("escape") || message.contains("unicode") {
        format!("{message} (put a Windows path or a regex in single quotes)")
    } else {
        message.trim().to_owned()
    }
}
