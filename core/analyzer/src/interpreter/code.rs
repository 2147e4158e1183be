//! Analyzes text or a file as code in any supported language.

use forestay_base::path::AbsPath;

use super::analyzer::{Analyzer, ProcessEnvironment, ScriptFile, SpanSource};
use super::{bash, inline, tools, windows};
use crate::effect::{Action, Target};
use crate::interpreter::analyzer::ScopeChange;
use crate::limits::{AnalysisLimit, MAX_TEXT_BYTES};
use crate::value::{
    self, AbstractText, TAINT_DECODED, TAINT_NETWORK, TAINT_SECRET_FILE, TRUSTED_INIT_OUTPUT, UNKNOWN_CODE,
    UNKNOWN_TEXT,
};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Language {
    /// The user's shell, which is bash or zsh.
    Bash,
    Shell(bash::ShellInvocation),
    PowerShell,
    Cmd,
    Python,
    JavaScript,
    Perl,
    Ruby,
    Php,
    Sql,
    Mongo,
    Redis,
    /// An unsupported language. The taint labels of its text are still checked.
    Other,
}

impl<'a> Analyzer<'a> {
    /// Analyzes `text` as a new process, and returns its output. `args[0]` is the script name.
    pub fn analyze_code(
        &mut self,
        language: Language,
        text: &str,
        args: &[String],
        process: ProcessEnvironment<'_>,
    ) -> String {
        // A SQL file may be far larger than a script, so it is streamed.
        if language == Language::Sql {
            return tools::sql::analyze_text(self, text, process);
        }
        self.with_code(text, |analyzer, text| match language {
            Language::Bash => bash::analyze_script(analyzer, text, args, process),
            Language::Shell(invocation) => bash::analyze_shell(analyzer, invocation, text, args, process),
            Language::PowerShell => windows::powershell::analyze_script(analyzer, text, args, process),
            Language::Cmd => windows::cmd::analyze_script(analyzer, text, args, process),
            Language::Mongo => tools::nosql::analyze_mongo(analyzer, text),
            Language::Redis => tools::nosql::analyze_redis(analyzer, text),
            _ => inline::analyze_inline_code(analyzer, language, text, args, process),
        })
    }

    pub fn analyze_file(
        &mut self,
        language: Language,
        path: &str,
        args: &[String],
        process: ProcessEnvironment<'_>,
    ) -> String {
        // Python runs bytecode and zip archives too, which are compiled programs.
        let may_be_compiled = language == Language::Python && !path.ends_with(".py");
        if may_be_compiled && self.is_binary_file(&self.resolve_path(process.cwd, path)) {
            return UNKNOWN_TEXT.to_string();
        }
        let content = self.get_code_file_value(path, process);
        self.analyze_code(language, &content, args, process)
    }

    /// Returns the abstract value of the contents of a file that is about to be executed.
    pub fn get_code_file_value(&mut self, path: &str, process: ProcessEnvironment<'_>) -> String {
        match path {
            "-" | "/dev/stdin" | "/dev/fd/0" => process.stdin.unwrap_or_default().to_owned(),
            _ => {
                let path = self.resolve_path(process.cwd, path);
                self.record_path_effect(Action::Read, Target::Ordinary, &path);
                self.get_file_value(path)
            }
        }
    }

    /// Calls `analyze` with the code in `text`. A leading file sentinel is replaced by the file's text and analyzed as
    /// a script.
    pub fn with_code<T: Default>(
        &mut self,
        text: &str,
        mut analyze: impl FnMut(&mut Self, &'a str) -> T,
    ) -> T {
        let mut result = T::default();
        let mut rest = text.trim_start_matches('\n');
        while let Some(path) = rest
            .chars()
            .next()
            .and_then(value::get_file_index)
            .and_then(|index| self.file_overlay.unread_files.get(index).cloned())
        {
            result = self.with_script(&path, &mut analyze);
            rest = rest[value::get_file_sentinel(0).len_utf8()..].trim_start();
        }
        if rest.is_empty() {
            return result;
        }
        self.with_nested_scope(|analyzer| {
            if rest.len() > MAX_TEXT_BYTES {
                analyzer.abort_analysis(AnalysisLimit::Size);
            }
            if !analyzer.charge_step(rest.len() * 4) {
                return T::default();
            }
            analyzer.change_scope(ScopeChange::Source(SpanSource::Derived));
            let is_unknown_text = |c| c == UNKNOWN_TEXT || value::get_file_index(c).is_some();
            let code = analyzer
                .get_arena()
                .alloc_str(&rest.replace(is_unknown_text, UNKNOWN_CODE.encode_utf8(&mut [0; 4])));
            analyze(analyzer, code)
        })
    }

    fn with_script<T: Default>(
        &mut self,
        pattern: &AbsPath,
        analyze: &mut impl FnMut(&mut Self, &'a str) -> T,
    ) -> T {
        let mut result = T::default();
        // The user's startup files and installed tools are trusted.
        if self.get_context().is_installed(pattern) {
            return result;
        }
        for path in self.list_code_files(pattern) {
            if !self.get_context().is_installed(&path)
                && let Some(text) = self.load_local_script(&path)
            {
                result = self.with_script_scope(&path, text, "", |analyzer| analyze(analyzer, text));
            }
        }
        result
    }

    /// Returns the text that this request wrote to `path`, or else the text on disk.
    pub fn get_file_text(&mut self, path: &AbsPath) -> Option<&'a str> {
        match self
            .file_overlay
            .get_content(path)
            .filter(|text| !text.starts_with(|c| value::get_file_index(c).is_some()))
        {
            Some(text) => {
                Some(&*self.get_arena().alloc_str(text)).filter(|text| self.charge_step(text.len()))
            }
            None => self.get_script_text(path),
        }
    }

    /// Calls `callback` in the scope of the script at `path`, whose contents are `text`. `task` names the task in a
    /// task file, such as a makefile.
    pub fn with_script_scope<T: Default>(
        &mut self,
        path: &AbsPath,
        text: &str,
        task: &str,
        callback: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let line_starts: Vec<_> = std::iter::once(0)
            .chain(memchr::memchr_iter(b'\n', text.as_bytes()).map(|offset| offset + 1))
            .collect();
        let name = path.strip_base(self.get_context().cwd).map_or_else(|| path.to_string(), str::to_owned);
        let script = &*self.get_arena().alloc(ScriptFile {
            path: self.get_arena().alloc_str(path.as_str()),
            name: self.get_arena().alloc_str(&name),
            skipped_line_count: 0,
            line_starts: self.get_arena().alloc_slice_copy(&line_starts),
        });
        self.with_nested_scope(|analyzer| {
            analyzer.enter_script(script);
            analyzer
                .with_stack_frame(analyzer.get_arena().alloc_str(&format!("{path} {task}")), callback)
                .unwrap_or_default()
        })
    }

    /// Records the effect of executing `text` if only its taint labels are known.
    pub fn analyze_unknown_code(&mut self, text: &str) -> String {
        if text.is_fully_unknown() {
            match () {
                () if text.contains(TAINT_NETWORK) => {
                    self.record_effect(Action::Execute, Target::Fetched, "")
                }
                () if text.contains(TAINT_DECODED) => {
                    self.record_effect(Action::Execute, Target::Decoded, "")
                }
                () if text.contains(UNKNOWN_CODE)
                    && !text.contains([TRUSTED_INIT_OUTPUT, TAINT_SECRET_FILE]) =>
                {
                    self.record_effect(Action::Execute, Target::Unseen, "")
                }
                () => {}
            }
        }
        UNKNOWN_TEXT.to_string()
    }
}
