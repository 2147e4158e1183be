//! The option parser that all tools share.

pub mod pattern;
pub mod selector;

/// A tool's option syntax.
#[derive(Clone, Copy, PartialEq)]
pub enum OptionStyle {
    /// `-rf`, `-ofile`, `--output=file`
    Gnu,
    /// The same, and any prefix of a long option selects it, as with `getopt_long` and git.
    Getopt,
    /// Like `Gnu`, but the options end at the first operand, as they do for a wrapper.
    Posix,
    /// `-destroy`, `-out=file`: one dash or two, and no clusters.
    SingleDash,
    /// `/s`, `/out:file`: case-insensitive.
    Windows,
    /// `-Recurse`, `-rec`, `-Path:x`: case-insensitive, and any prefix is accepted.
    Cmdlet,
}

/// The value options that every cmdlet accepts.
const COMMON_CMDLET_VALUE_OPTIONS: &str = "-erroraction -ea -errorvariable -warningaction -outvariable";

#[derive(Clone, Copy)]
pub struct ParsedOption<'p> {
    /// The option name, without leading dashes.
    name: &'p str,
    is_long: bool,
    /// The name may be a prefix of the option's name. An ambiguous prefix is an error to the tool, so it may
    /// safely match every option that it begins.
    may_be_abbreviated: bool,
    pub value: Option<&'p str>,
}

#[derive(Clone, Copy)]
pub struct Operand<'p> {
    pub text: &'p str,
    /// The index in `ParsedArgs::raw`.
    pub index: usize,
    /// The operand follows an option that is not known to take a value, so it may be that option's value.
    pub may_be_value: bool,
}

pub struct ParsedArgs<'p> {
    pub raw: &'p [String],
    pub operands: Vec<Operand<'p>>,
    /// The index after `--`.
    pub double_dash_end: Option<usize>,
    pub style: OptionStyle,
    options: Vec<(usize, ParsedOption<'p>)>,
}

impl ParsedOption<'_> {
    /// Returns true if this option is one of `spellings`, such as `-r|--rec*`. A final `*` matches any suffix.
    fn matches_spelling(&self, spellings: &str, style: OptionStyle) -> bool {
        spellings.split(['|', ' ']).any(|spelling| {
            let name = spelling.trim_start_matches(['-', '/']);
            if style == OptionStyle::Cmdlet {
                return name.get(..self.name.len()).is_some_and(|head| head.eq_ignore_ascii_case(self.name));
            }
            let names_equal = |actual: &str, expected: &str| {
                if style == OptionStyle::Windows {
                    actual.eq_ignore_ascii_case(expected)
                } else {
                    actual == expected
                }
            };
            let same_dash_count = matches!(style, OptionStyle::SingleDash | OptionStyle::Windows)
                || self.is_long == spelling.starts_with("--");
            same_dash_count
                && name.len() < spelling.len()
                && match name.strip_suffix('*') {
                    // `--help` is never abbreviated: `git reset --h` is `--hard`.
                    _ if self.may_be_abbreviated && name != "help" && name.starts_with(self.name) => true,
                    Some(prefix) => {
                        self.name.get(..prefix.len()).is_some_and(|head| names_equal(head, prefix))
                    }
                    None => names_equal(self.name, name),
                }
        })
    }
}

impl<'p> ParsedArgs<'p> {
    /// Parses `raw`. `value_options` lists the options that take a value.
    pub fn parse(raw: &'p [String], value_options: &str, style: OptionStyle) -> Self {
        let mut args = Self { raw, operands: Vec::new(), double_dash_end: None, style, options: Vec::new() };
        let (mut words, mut may_be_value) = (raw.iter().map(String::as_str).enumerate(), false);
        while let Some((index, word)) = words.next() {
            let options_ended =
                args.double_dash_end.is_some() || (style == OptionStyle::Posix && !args.operands.is_empty());
            let is_option = word.len() > 1
                && (word.starts_with('-') || (style == OptionStyle::Windows && word.starts_with('/')));
            if options_ended || !is_option {
                args.operands.push(Operand {
                    text: word,
                    index,
                    may_be_value: std::mem::take(&mut may_be_value),
                });
                continue;
            }
            if word == "--" {
                (args.double_dash_end, may_be_value) = (Some(index + 1), false);
                continue;
            }
            // cmd parses `/s/q` as two options.
            if style == OptionStyle::Windows && !word.contains(':') && word[1..].contains('/') {
                args.options.extend(word.split('/').take(16).map(|name| {
                    (index, ParsedOption { name, is_long: true, may_be_abbreviated: false, value: None })
                }));
                continue;
            }
            let is_long = word.starts_with("--")
                || !matches!(style, OptionStyle::Gnu | OptionStyle::Getopt | OptionStyle::Posix);
            let mut rest = word.trim_start_matches(['-', '/']);
            while !rest.is_empty() {
                let (name, attached) = match is_long {
                    true => rest
                        .split_once(if matches!(style, OptionStyle::Windows | OptionStyle::Cmdlet) {
                            &[':', '='][..]
                        } else {
                            &['=']
                        })
                        .map_or((rest, None), |(name, value)| (name, Some(value))),
                    false => (&rest[..rest.ceil_char_boundary(1)], None),
                };
                rest = if is_long { "" } else { &rest[name.len()..] };
                let mut option = ParsedOption { name, is_long, may_be_abbreviated: false, value: attached };
                option.may_be_abbreviated = style == OptionStyle::Getopt
                    && is_long
                    && !name.is_empty()
                    && !option.matches_spelling(value_options, style);
                // `--force` is a separate option wherever `--force-create` exists.
                if attached.is_none()
                    && name != "force"
                    && (option.matches_spelling(value_options, style)
                        || (style == OptionStyle::Cmdlet
                            && option.matches_spelling(COMMON_CMDLET_VALUE_OPTIONS, style)))
                {
                    option.value = if rest.is_empty() {
                        words.next().map(|(_, value)| value)
                    } else {
                        Some(rest.strip_prefix('=').filter(|value| !value.is_empty()).unwrap_or(rest))
                    };
                    rest = "";
                }
                may_be_value = option.value.is_none();
                args.options.push((index, option));
                // No real cluster is longer, and each letter costs memory.
                if word.len() - rest.len() > 64 {
                    break;
                }
            }
        }
        args
    }

    pub fn find_options(&self, spellings: &str) -> impl Iterator<Item = &ParsedOption<'p>> {
        self.options
            .iter()
            .map(|(_, option)| option)
            .filter(move |option| option.matches_spelling(spellings, self.style))
    }

    pub fn has_option(&self, spellings: &str) -> bool {
        self.has_option_before(spellings, usize::MAX)
    }

    /// Returns true if an option in `spellings` is enabled before `end_index`. `--dry-run=none` is disabled.
    pub fn has_option_before(&self, spellings: &str, end_index: usize) -> bool {
        let last = self
            .options
            .iter()
            .rev()
            .find(|(index, option)| *index < end_index && option.matches_spelling(spellings, self.style));
        last.is_some_and(|(_, option)| !matches!(option.value, Some("false" | "none")))
    }

    /// Returns true if one of the no-op options in `spellings` is enabled before `end_index`, and is not negated later,
    /// as in `--dry-run --no-dry-run`.
    pub fn is_no_op(&self, spellings: &str, end_index: usize) -> bool {
        let negates = |option: &ParsedOption<'_>| {
            option
                .name
                .strip_prefix("no-")
                .is_some_and(|name| ParsedOption { name, ..*option }.matches_spelling(spellings, self.style))
        };
        let last = self.options.iter().rev().find(|(index, option)| {
            *index < end_index && (option.matches_spelling(spellings, self.style) || negates(option))
        });
        self.has_option_before(spellings, end_index) && last.is_some_and(|(_, option)| !negates(option))
    }

    pub fn get_values(&self, spellings: &str) -> impl Iterator<Item = &'p str> {
        self.find_options(spellings).filter_map(|option| option.value)
    }

    pub fn get_value(&self, spellings: &str) -> Option<&'p str> {
        self.get_values(spellings).last()
    }

    pub fn get_operand_texts(&self) -> Vec<&'p str> {
        self.operands.iter().map(|operand| operand.text).collect()
    }

    /// Returns the raw arguments, including options, from the operand at `index` onward.
    pub fn get_args_from_operand(&self, index: usize) -> &'p [String] {
        self.operands.get(index).map_or(&[], |operand| &self.raw[operand.index..])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn split_words(text: &str) -> Vec<String> {
        text.split(' ').map(str::to_owned).collect()
    }

    #[test]
    fn parses_clusters_values_and_double_dash() {
        let raw = split_words("-rfo out a --name=x --rec b -- -c");
        let args = ParsedArgs::parse(&raw, "-o", OptionStyle::Gnu);
        assert!(
            args.has_option("-f")
                && args.has_option("--re*")
                && !args.has_option("--f")
                && !args.has_option("-c")
        );
        assert_eq!((args.get_value("-o"), args.get_value("--name")), (Some("out"), Some("x")));
        assert_eq!(args.get_operand_texts(), ["a", "b", "-c"]);
    }

    #[test]
    fn wrapper_options_end_at_first_operand() {
        let raw = split_words("-u root ls -l");
        let args = ParsedArgs::parse(&raw, "-u", OptionStyle::Posix);
        assert!(!args.has_option("-l"));
        assert_eq!(args.get_args_from_operand(0), ["ls", "-l"]);
    }
}
