//! The per-language differences: string and comment syntax, and the operation of each library call.

use crate::interpreter::code::Language;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum ApiOperation {
    DeleteTree,
    /// Recursive only if an option says so.
    Delete,
    /// A path, then a mode.
    Open,
    /// A handle, then a mode and a path in either of Perl's forms.
    OpenHandle,
    Read,
    Write,
    Append,
    /// Write to an open file.
    WriteHandle,
    Copy,
    Move,
    Spawn,
    /// A program, then all of its `argv`.
    ReplaceProcess,
    Eval,
    Fetch,
    Download,
    Decode,
    /// Decodes only if an encoding is named.
    Buffer,
    Connect,
    Database,
    Sql,
    DropTables,
    /// The name of a library whose calls reach a cloud or a database.
    Sdk,
    Home,
    Cwd,
    Chdir,
    GetTempDirectory,
    CreateTempPath,
    Join,
    Parent,
    Expand,
    Absolute,
    /// Returns its argument, converted to another type.
    Passthrough,
    Split,
    Format,
    Glob,
    GlobTree,
    List,
    /// A directory's entries, without the directory.
    ListNames,
    Environment,
    /// Adds `.env` to the environment.
    LoadDotenv,
    /// Returns the contents of `.env`.
    ParseDotenv,
    Getenv,
    Arguments,
    Stdin,
    ThisFile,
    ScriptDirectory,
    Print,
    Import,
}

type ApiTable = &'static [(&'static str, &'static str, ApiOperation)];

include!(concat!(env!("OUT_DIR"), "/inline.rs"));

#[derive(Clone, Copy, PartialEq)]
pub enum Interpolation {
    /// `f"{x}"`, with `r` and triple quotes.
    Prefixed,
    /// `` `${x}` ``
    Template,
    /// `"#{x}"`
    Hash,
    /// `"$x"`. Such a language also joins strings with `.`.
    Dollar,
}

pub struct LanguageSyntax {
    pub language: Language,
    pub line_comments: &'static [&'static str],
    pub interpolation: Interpolation,
    /// Blocks are delimited by indentation, not by braces.
    pub uses_indentation: bool,
    /// A call needs no parentheses.
    pub allows_bare_calls: bool,
    pub function_keyword: &'static str,
    calls: ApiTable,
}

impl LanguageSyntax {
    pub fn from_language(language: Language) -> Option<Self> {
        let (line_comments, interpolation, function_keyword, calls): (&[_], _, _, _) = match language {
            Language::Python => (&["#"], Interpolation::Prefixed, "def", PYTHON),
            Language::JavaScript => (&["//", "#!"], Interpolation::Template, "function", JAVASCRIPT),
            Language::Perl => (&["#"], Interpolation::Dollar, "sub", PERL),
            Language::Ruby => (&["#"], Interpolation::Hash, "def", RUBY),
            Language::Php => (&["//", "#"], Interpolation::Dollar, "function", PHP),
            Language::Other => (&["--", "#"], Interpolation::Hash, "function", OTHER),
            _ => return None,
        };
        let allows_bare_calls =
            matches!(language, Language::Perl | Language::Ruby | Language::Php | Language::Other);
        Some(Self {
            language,
            line_comments,
            interpolation,
            uses_indentation: function_keyword == "def",
            allows_bare_calls,
            function_keyword,
            calls,
        })
    }

    /// Returns the operation of the call with the dotted name `symbol`, and whether the receiver is its first argument.
    pub fn find_operation(&self, symbol: &str, has_receiver: bool) -> Option<(ApiOperation, bool)> {
        let name = symbol.rsplit('.').next()?;
        let same_name = self.calls[self.calls.partition_point(|call| call.0 < name)..]
            .iter()
            .take_while(|call| call.0 == name);
        same_name.map(|&(_, pattern, operation)| (pattern, operation)).find_map(|(pattern, operation)| {
            match pattern.as_bytes()[0] {
                b'.' => has_receiver.then_some((operation, true)),
                b'=' => (symbol == name).then_some((operation, false)),
                _ if has_receiver && has_method_named(self.calls, name) => None,
                _ => symbol
                    .strip_suffix(pattern)
                    .filter(|before| before.is_empty() || before.ends_with('.'))
                    .map(|_| (operation, false)),
            }
        })
    }
}

fn has_method_named(calls: ApiTable, name: &str) -> bool {
    calls.iter().any(|call| call.1.strip_prefix('.') == Some(name))
}
