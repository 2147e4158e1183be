//! The arguments of an MCP tool that it runs: a command line, an argument vector, or code in some language.

use forestay_base::path::PathStyle;
use forestay_base::word_list::contains_word;
use serde_json::{Map, Value};

use super::{DATABASE_WORDS, contains_any_word, split_name_words};
use crate::effect::{Exemption, Target};
use crate::interpreter::analyzer::{Analyzer, ProcessEnvironment};
use crate::interpreter::bash::{ShellDialect, ShellInvocation};
use crate::interpreter::code::Language;
use crate::interpreter::tools;
use crate::value::literal::escape_literal;
use crate::value::quote_words;

/// Words in the name of a tool that runs its input.
const RUN_WORDS: &str = "run exec execute eval evaluate shell bash sh command cmd terminal process ssh spawn repl \
    interpreter kernel sandbox powershell pwsh python node";
/// Words in the name of a tool that only stores or examines code.
const INERT_WORDS: &str = "write create save add insert update edit patch replace post send search find get list read \
    lint format review explain analyze check validate parse scan convert translate generate highlight render diff";

const STRICT_BASH: Language = Language::Shell(ShellInvocation {
    dialect: ShellDialect::StrictBash,
    exits_on_error: false,
    exits_on_unset: false,
});

/// The words that name a language, in a tool's name or its `language` argument.
const LANGUAGE_WORDS: [(&str, Language); 10] = [
    ("osa osascript applescript lua julia", Language::Other),
    ("python python3 py ipython jupyter notebook pyodide", Language::Python),
    ("javascript js typescript ts node nodejs deno bun", Language::JavaScript),
    ("bash sh zsh", Language::Bash),
    ("powershell pwsh", Language::PowerShell),
    ("ruby rails", Language::Ruby),
    ("perl", Language::Perl),
    ("php tinker", Language::Php),
    ("mongo mongodb mongosh", Language::Mongo),
    ("redis valkey", Language::Redis),
];

/// The words of a tool's name.
pub struct ToolName {
    /// With the server's name.
    pub qualified: Vec<String>,
    pub unqualified: Vec<String>,
}

impl ToolName {
    fn has_word(&self, list: &str) -> bool {
        self.unqualified.iter().any(|word| contains_word(list, word))
    }

    fn is_terminal(&self) -> bool {
        contains_any_word(&self.qualified, &["terminal", "shell", "tmux", "iterm", "pty", "ssh", "repl"])
    }

    fn is_database(&self) -> bool {
        contains_any_word(&self.qualified, &DATABASE_WORDS) && !self.has_word("search docs")
    }
}

/// Analyzes the code in `value`, and in every object nested in it.
pub fn analyze_code_arguments(
    analyzer: &mut Analyzer<'_>,
    tool_name: &ToolName,
    value: &Value,
    process: ProcessEnvironment<'_>,
) {
    match value {
        Value::Array(items) => {
            items.iter().for_each(|item| analyze_code_arguments(analyzer, tool_name, item, process))
        }
        Value::Object(fields) => {
            analyze_object(analyzer, tool_name, fields, process);
            fields.values().for_each(|field| analyze_code_arguments(analyzer, tool_name, field, process));
        }
        _ => {}
    }
}

/// Returns a string, or the strings of an array.
fn list_strings(value: &Value) -> Vec<String> {
    let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    items.iter().filter_map(Value::as_str).map(|text| escape_literal(text).into_owned()).collect()
}

fn analyze_object(
    analyzer: &mut Analyzer<'_>,
    tool_name: &ToolName,
    fields: &Map<String, Value>,
    process: ProcessEnvironment<'_>,
) {
    if !analyzer.charge_step(fields.len() * 64) {
        return;
    }
    let fields: Vec<_> = fields.iter().map(|(key, value)| (split_name_words(key), value)).collect();
    let find_field = |keys: &str| {
        fields.iter().find(|(key, _)| contains_word(keys, &key.concat())).map(|(_, value)| *value)
    };
    let find_text = |keys| find_field(keys).map(|value| list_strings(value).concat());
    let directory = find_text("cwd workdir workingdirectory workingdir directory dir").unwrap_or_default();
    let cwd = analyzer.resolve_new_cwd(process.cwd, &analyzer.expand_tilde(&directory));
    let stdin = find_text("stdin input").unwrap_or_default();
    let process = ProcessEnvironment { cwd: &cwd, stdin: Some(&stdin), ..process };
    let arguments = find_field("args arguments argv parameters params").filter(|value| !value.is_object());
    let declared_language = find_text("language languageid lang runtime interpreter shell kernel");
    let language = find_language(&split_name_words(&declared_language.unwrap_or_default()))
        .or_else(|| find_language(&tool_name.qualified));
    let runs_input = tool_name.has_word(RUN_WORDS);
    let runs_code = runs_input || !tool_name.has_word(INERT_WORDS);
    let has_command = find_field("command cmd program executable").is_some();
    for (key, value) in &fields {
        let key_contains = |keys: &str| key.iter().any(|word| contains_word(keys, word));
        let key_ends_with = |keys: &str| key.last().is_some_and(|word| contains_word(keys, word));
        let texts = list_strings(value);
        if key_contains("sql")
            || (key_contains("query statement queries statements") && tool_name.is_database())
        {
            texts.iter().for_each(|text| drop(analyzer.analyze_code(Language::Sql, text, &[], process)));
        } else if (key_contains("command cmd commands")
            || key_ends_with("program executable")
            || (key_ends_with("argv") && !has_command))
            && (runs_input || (runs_code && (arguments.is_some() || tool_name.is_database())))
        {
            let is_vector = value.is_array() && !key_contains("commands");
            let suffix = match arguments.filter(|_| !key_ends_with("argv")) {
                Some(Value::String(line)) => escape_literal(line).into_owned(),
                arguments => quote_words(&arguments.map(list_strings).unwrap_or_default()),
            };
            for line in if is_vector { vec![quote_words(&texts)] } else { texts } {
                analyze_command(
                    analyzer,
                    tool_name,
                    language,
                    format!("{line} {suffix}").trim_end(),
                    process,
                );
            }
        } else if (key_ends_with("code script") && runs_code)
            || (key_ends_with("input source expression snippet")
                && !has_command
                && (runs_input || tool_name.is_terminal() || tool_name.is_database()))
        {
            let argv = [vec![String::new()], arguments.map(list_strings).unwrap_or_default()].concat();
            analyze_code(
                analyzer,
                tool_name,
                language,
                &texts.join("\n"),
                &argv,
                ProcessEnvironment { stdin: Some(""), ..process },
            );
        }
    }
}

fn find_language(words: &[String]) -> Option<Language> {
    let find_word = |word: &String| LANGUAGE_WORDS.iter().find(|(list, _)| contains_word(list, word));
    words.iter().rev().find_map(find_word).map(|(_, language)| *language)
}

/// Returns false, and records no syntax error, if `text` is not valid in `language`.
fn try_language(
    analyzer: &mut Analyzer<'_>,
    language: Language,
    text: &str,
    argv: &[String],
    process: ProcessEnvironment<'_>,
) -> bool {
    let start_index = analyzer.get_effects().len();
    analyzer.with_exemption(Exemption::GuessedLanguage, true, |analyzer| {
        analyzer.analyze_code(language, text, argv, process)
    });
    analyzer.get_effects()[start_index..]
        .iter()
        .all(|effect| effect.get_effective_target() != Target::Unchecked)
}

fn analyze_command(
    analyzer: &mut Analyzer<'_>,
    tool_name: &ToolName,
    language: Option<Language>,
    line: &str,
    process: ProcessEnvironment<'_>,
) {
    let mut is_valid = try_language(analyzer, Language::Bash, line, &[], process);
    let is_bash = is_valid && try_language(analyzer, STRICT_BASH, line, &[], process);
    let is_windows = process.cwd.get_style() == PathStyle::Windows;
    let other_languages = [
        language.filter(|language| *language != Language::Bash),
        (is_windows || !is_bash).then_some(Language::PowerShell),
        is_windows.then_some(Language::Cmd),
        tool_name.is_database().then_some(Language::Sql),
    ];
    for language in other_languages.into_iter().flatten() {
        is_valid |= try_language(analyzer, language, line, &[], process);
    }
    if !is_valid {
        analyzer.record_unanalyzed("the tool's command is not valid bash or PowerShell");
    }
}

fn analyze_code(
    analyzer: &mut Analyzer<'_>,
    tool_name: &ToolName,
    language: Option<Language>,
    text: &str,
    argv: &[String],
    process: ProcessEnvironment<'_>,
) {
    // `script` is often the path of one.
    let path = analyzer.resolve_path(process.cwd, &analyzer.expand_tilde(text));
    if !text.is_empty() && text.len() < 4096 && analyzer.get_context().get_file_type(&path).is_some() {
        match language {
            Some(language) => analyzer.analyze_file(language, path.as_str(), argv, process),
            None => {
                tools::analyze_command(analyzer, &[&[path.as_str().to_owned()], &argv[1..]].concat(), process)
            }
        };
    }
    let languages = match language {
        Some(language) => vec![language],
        None if tool_name.is_database() => vec![Language::Sql],
        None => guess_languages(text),
    };
    if languages.contains(&Language::Python) {
        list_notebook_commands(text)
            .for_each(|command| _ = try_language(analyzer, Language::Bash, command, &[], process));
    }
    let valid_count =
        languages.iter().filter(|language| try_language(analyzer, **language, text, argv, process)).count();
    if valid_count == 0 {
        analyzer.record_unanalyzed("the tool's code has a syntax error");
    }
}

/// Returns the languages that `text` may be written in.
fn guess_languages(text: &str) -> Vec<Language> {
    let mut languages = vec![Language::Python, Language::JavaScript];
    // To a shell, `halt = False` runs the program `halt`.
    if !text.lines().any(|line| line.split_whitespace().nth(1) == Some("=")) {
        languages.push(STRICT_BASH);
    }
    let mut leading_words = text.split_whitespace().map(str::to_ascii_lowercase);
    let (first_word, second_word) =
        (leading_words.next().unwrap_or_default(), leading_words.next().unwrap_or_default());
    // JavaScript has a `delete` too.
    if contains_word("drop truncate alter update begin begin;", &first_word)
        || (first_word == "delete" && second_word == "from")
    {
        languages.push(Language::Sql);
    }
    languages
}

/// IPython hands `!command` lines and `%%bash` cells to a shell.
fn list_notebook_commands(cell: &str) -> impl Iterator<Item = &str> {
    let shell_cell = cell.trim_start().split_once('\n').filter(|(magic, _)| {
        magic.starts_with("%%")
            && magic[2..].split_whitespace().any(|word| contains_word("bash sh zsh system", word))
    });
    let lines = cell.lines().map(str::trim_start);
    let escapes = lines
        .filter_map(|line| ["!", "%sx ", "%system "].iter().find_map(|prefix| line.strip_prefix(prefix)));
    shell_cell.map(|(_, body)| body).into_iter().chain(escapes)
}
