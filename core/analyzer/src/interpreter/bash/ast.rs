//! The syntax tree. It is allocated in the analyzer's arena and borrows the text, so no node is dropped individually.

use std::cell::Cell;

use forestay_base::span::Span;

pub type CommandList<'a> = &'a [AndOrList<'a>];
pub type Word<'a> = &'a [WordPart<'a>];

/// Pipelines joined by `&&` and `||`.
#[derive(Clone, Copy)]
pub struct AndOrList<'a> {
    pub pipelines: &'a [Pipeline<'a>],
    pub background: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum AndOrOperator {
    First,
    And,
    Or,
}

#[derive(Clone, Copy)]
pub struct Pipeline<'a> {
    pub operator: AndOrOperator,
    pub negated: bool,
    pub commands: &'a [Command<'a>],
}

#[derive(Clone, Copy)]
pub struct Command<'a> {
    pub kind: CommandKind<'a>,
    pub redirects: &'a [Redirect<'a>],
    pub span: Span,
}

#[derive(Clone, Copy)]
pub enum CommandKind<'a> {
    /// Leading assignments are stored as ordinary words.
    Simple(&'a [Word<'a>]),
    Subshell(CommandList<'a>),
    Group(CommandList<'a>),
    /// Conditions with their bodies; an `else` has an empty condition.
    If(&'a [(CommandList<'a>, CommandList<'a>)]),
    While {
        condition: CommandList<'a>,
        until: bool,
        body: CommandList<'a>,
    },
    /// With no words, it loops over the arguments. zsh allows several names.
    For {
        names: &'a [&'a str],
        words: Option<&'a [Word<'a>]>,
        body: CommandList<'a>,
    },
    /// `for ((…))`, and zsh's `repeat`.
    CountingLoop {
        header: Word<'a>,
        body: CommandList<'a>,
    },
    Case {
        subject: Word<'a>,
        arms: &'a [CaseArm<'a>],
    },
    Function {
        name: &'a str,
        body: &'a Command<'a>,
    },
    /// zsh's anonymous function, which is called where it is defined.
    Anonymous {
        body: &'a Command<'a>,
        args: &'a [Word<'a>],
    },
    /// zsh's `{ … } always { … }`.
    Always(CommandList<'a>, CommandList<'a>),
    /// A fish block, at whose end its local variables go out of scope.
    Scope(CommandList<'a>),
    /// `[[ … ]]`
    Test(&'a [Word<'a>]),
    Arithmetic(Word<'a>),
}

#[derive(Clone, Copy)]
pub struct CaseArm<'a> {
    pub patterns: &'a [Word<'a>],
    pub body: CommandList<'a>,
    pub falls_through: bool,
}

#[derive(Clone, Copy)]
pub enum WordPart<'a> {
    /// Unquoted text, subject to brace, tilde and wildcard expansion.
    Unquoted(&'a str),
    Quoted(&'a str),
    DoubleQuoted(Word<'a>),
    Parameter(&'a Parameter<'a>),
    Substitution(CommandList<'a>),
    /// `<(…)`
    InputProcess(CommandList<'a>),
    /// `>(…)`
    OutputProcess(CommandList<'a>),
    Arithmetic(Word<'a>),
    /// The `(…)` of `name=(…)`.
    Array(&'a [Word<'a>]),
    /// The `(…)` of bash's extended glob.
    ExtendedGlob(Word<'a>),
    /// zsh's `(a|b)`. At the end of a word, a single alternative is a list of glob qualifiers.
    Alternatives(&'a [Word<'a>]),
}

#[derive(Clone, Copy, Default)]
pub struct Parameter<'a> {
    /// `#`, `!` or nothing.
    pub prefix: &'a str,
    pub name: &'a str,
    pub index: Option<Word<'a>>,
    /// Such as `:-`, `%%` or `/`.
    pub operator: &'a str,
    pub operand: Word<'a>,
    pub replacement: Word<'a>,
    /// As in zsh, `$array` is every element and indexes start at 1.
    pub is_zsh: bool,
    /// zsh's `(…)` flags, and its `=`, `~`, `^` and `+`.
    pub flags: Word<'a>,
    /// The expansion that replaces the name in zsh's `${${name}…}`.
    pub nested: Word<'a>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum RedirectKind {
    Read,
    ReadWrite,
    Write,
    Append,
    /// `<&`
    DuplicateInput,
    /// `>&`
    DuplicateOutput,
    Heredoc,
    HereString,
}

#[derive(Clone, Copy)]
pub struct Redirect<'a> {
    pub fd: u8,
    pub kind: RedirectKind,
    /// A heredoc's body comes after the end of its line, so it is filled in later.
    pub target: &'a Cell<Word<'a>>,
}

/// Returns the text of `word` if it has no quoting and no expansion.
pub fn as_unquoted_text<'a>(word: Word<'a>) -> Option<&'a str> {
    match word {
        [WordPart::Unquoted(text)] => Some(text),
        _ => None,
    }
}

pub fn get_identifier_length(text: &str) -> usize {
    if text.starts_with(|c: char| c.is_ascii_digit()) {
        return 0;
    }
    text.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || *byte == b'_').count()
}

/// Splits off the argument of a zsh flag or glob qualifier, such as `:text:` or `{text}`.
pub fn split_delimited(text: &str) -> Option<(&str, &str)> {
    let mut chars = text.chars();
    let closing = match chars.next()? {
        '(' => ')',
        '[' => ']',
        '{' => '}',
        '<' => '>',
        delimiter => delimiter,
    };
    chars.as_str().split_once(closing)
}

/// Splits off one zsh parameter flag. Returns its letter, its first argument and the remaining text.
pub fn split_flag(text: &str) -> Option<(char, &str, &str)> {
    let mut chars = text.chars();
    let (letter, arguments) = (chars.next()?, chars.as_str());
    if !"sjlrgIZ_".contains(letter) {
        return Some((letter, "", arguments));
    }
    let (argument, mut rest) = split_delimited(arguments)?;
    while matches!(letter, 'l' | 'r') && rest.chars().next() == arguments.chars().next() {
        rest = split_delimited(rest)?.1;
    }
    Some((letter, argument, rest))
}

/// Whether the word is `$(…)` and nothing else, quoted or not.
pub fn is_substitution(word: &[WordPart<'_>]) -> bool {
    matches!(
        word,
        [WordPart::Substitution(_)
            | WordPart::InputProcess(_)
            | WordPart::DoubleQuoted([WordPart::Substitution(_)])]
    )
}
