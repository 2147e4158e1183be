//! The form in which every crate's errors reach the user.

use std::fmt;

#[derive(Debug, Clone, PartialEq)]
pub struct Diagnostic {
    /// A stable identifier, such as `drift.corrupt-baseline`.
    pub code: &'static str,
    /// The cause. It may contain untrusted text, so escape it before display.
    pub message: String,
    /// The remedy: a capitalized sentence, or a clause that continues `message`.
    pub help: Option<String>,
}

impl Diagnostic {
    pub fn new(code: &'static str, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), help: None }
    }

    pub fn with_help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.message)?;
        let Some(help) = &self.help else { return Ok(()) };
        let is_sentence = help.starts_with(|c: char| c.is_ascii_uppercase());
        write!(formatter, "{} {help}", if is_sentence { '.' } else { ':' })
    }
}

#[cfg(test)]
mod tests {
    use super::Diagnostic;

    #[test]
    fn help_is_appended_as_a_sentence_or_a_clause() {
        let diagnostic = || Diagnostic::new("test.failure", "the write failed");
        assert_eq!(diagnostic().to_string(), "the write failed");
        assert_eq!(diagnostic().with_help("try again").to_string(), "the write failed: try again");
        assert_eq!(diagnostic().with_help("Try again").to_string(), "the write failed. Try again");
    }
}
