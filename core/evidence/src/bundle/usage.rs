//! Classifies how a program or a tool uses a bundle among its arguments. A false negative is cheap, because the bundle
//! is verified after the call. A false positive would block every way to fix an invalid bundle.

use forestay_analyzer::effect::{Action, EffectSummary};
use forestay_analyzer::mcp::split_name_words;
use forestay_base::path::AbsPath;
use forestay_base::word_list::contains_word;

/// Programs that report on a file or its name without acting on its claims.
const METADATA_PROGRAMS: &str = "ls dir tree eza exa lsd find fd stat test [ file du wc echo printf basename dirname \
    realpath readlink git jj hg cmp diff touch md5 md5sum sha1sum sha256sum sha512sum shasum b2sum b3sum cksum \
    trash trash-put xargs get-childitem gci get-item gi get-filehash test-path resolve-path split-path \
    write-host write-output";
/// Text filters. They read a bundle that they are given, but create none.
const FILTER_PROGRAMS: &str = "cat head tail grep rg sort uniq sed awk cut";
/// Programs that unpack or copy what they read. `unzip -o` overwrites, and `-d build` is only a directory.
const EXTRACT_OR_COPY_PROGRAMS: &str = "unzip zipinfo zipgrep 7z 7za 7zz bsdtar tar cp scp rsync";
/// Words in a command's name which indicate that it verifies, creates or replaces a bundle.
const VERIFY_OR_BUILD_WORDS: &str = "forestay probity verify replay build rebuild download trash";
/// Words in an MCP tool's name which indicate that it only finds files, or does not act on a file's content.
const LISTING_TOOL_WORDS: &str = "list search tree";
const FILE_MANAGEMENT_TOOL_WORDS: &str = "delete remove move rename create stat info";
/// Options whose value is free text.
const FREE_TEXT_OPTIONS: &str = "--body --comment --description --message --notes --text --title";
/// A longer line is not searched again for each bundle that it names.
const MAX_LINE_BYTES: usize = 16 << 10;

/// Ordered by increasing dependence on the bundle.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum BundleUsage {
    /// The call only mentions the bundle.
    Mentioned,
    /// A program that may have created the bundle mentions it.
    PossiblyCreated,
    Written,
    /// The call reads the bundle as it existed before the call.
    Consumed,
}

/// The effect that starts a program or calls a tool.
#[derive(Clone, Copy)]
pub(crate) struct InvocationEffect<'e>(pub &'e EffectSummary);

fn has_listed_word(name: &str, list: &str) -> bool {
    split_name_words(name).iter().any(|word| contains_word(list, word))
}

impl<'e> InvocationEffect<'e> {
    pub fn get_program(self) -> &'e str {
        self.0.subject.split(' ').next().unwrap_or_default()
    }

    fn is_program_in(self, list: &str) -> bool {
        contains_word(list, self.get_program())
    }

    fn is_tool_matching(self, list: &str) -> bool {
        self.0.action == Action::Call && has_listed_word(self.get_program(), list)
    }

    pub fn may_create_bundle(self) -> bool {
        !self.is_program_in(METADATA_PROGRAMS)
            && !self.is_program_in(FILTER_PROGRAMS)
            && !self.is_tool_matching(LISTING_TOOL_WORDS)
    }

    /// Returns the file that `operand` implies: `unzip decision` opens `decision.zip`.
    pub fn get_implied_path(self, operand: &AbsPath) -> Option<AbsPath> {
        self.is_program_in("unzip zipinfo")
            .then(|| operand.join(&format!("../{}.zip", operand.get_file_name())))
    }

    /// Whether the program may open `bundle`, which its command line mentions but the analysis did not treat as a file.
    pub fn may_open_bundle(self, bundle: &AbsPath, directory: &AbsPath) -> bool {
        let line = &self.0.subject;
        let is_free_text = |before: &str| {
            before
                .rsplit([' ', '='])
                .find(|word| word.starts_with("--"))
                .is_some_and(|last| contains_word(FREE_TEXT_OPTIONS, last))
        };
        match self.0.action {
            // A tool's arguments are JSON, in which a path is a whole string and anything else is free text.
            Action::Call => line
                .split('"')
                .any(|text| text.ends_with(bundle.get_file_name()) && directory.join(text) == *bundle),
            // For a filter, the name is a search pattern.
            _ => !self.is_program_in(FILTER_PROGRAMS) && !all_mentions_match(line, bundle, is_free_text),
        }
    }

    pub fn classify_usage(self, bundle: &AbsPath) -> BundleUsage {
        if self.is_program_in(FILTER_PROGRAMS) || self.is_program_in(EXTRACT_OR_COPY_PROGRAMS) {
            BundleUsage::Consumed
        } else if self.0.action == Action::Run && is_output(&self.0.subject, bundle) {
            BundleUsage::Written
        } else if self.is_program_in(METADATA_PROGRAMS)
            || self.list_command_names(bundle).any(|name| has_listed_word(name, VERIFY_OR_BUILD_WORDS))
            || self.is_tool_matching(LISTING_TOOL_WORDS)
            || self.is_tool_matching(FILE_MANAGEMENT_TOOL_WORDS)
        {
            BundleUsage::Mentioned
        } else {
            BundleUsage::Consumed
        }
    }

    /// Returns the words that may identify the command: the program, its script or subcommand, and the word after `--`.
    fn list_command_names(self, bundle: &AbsPath) -> impl Iterator<Item = &'e str> {
        let max_words = if self.0.action == Action::Call { 1 } else { 12 };
        let is_operand = |word: &&str| word.contains(".zip") || word.ends_with(bundle.get_file_name());
        let leading = self.0.subject.split(' ').take(max_words).take_while(move |word| !is_operand(word));
        let forwarded = leading.clone().skip_while(|word| *word != "--").nth(1);
        let names = leading.take(3).chain(forwarded).filter(|word| !word.starts_with('-'));
        names.map(|name| name.rsplit('/').next().unwrap_or(name))
    }
}

/// Whether `line` mentions `bundle`, and the text before every mention satisfies `matches_prefix`.
fn all_mentions_match(line: &str, bundle: &AbsPath, matches_prefix: impl Fn(&str) -> bool) -> bool {
    line.len() <= MAX_LINE_BYTES
        && line.contains(bundle.get_file_name())
        && line.match_indices(bundle.get_file_name()).all(|(offset, _)| matches_prefix(&line[..offset]))
}

/// Whether `line` mentions `bundle` only as an output.
fn is_output(line: &str, bundle: &AbsPath) -> bool {
    let directory = bundle.as_str().strip_suffix(bundle.get_file_name()).unwrap_or_default();
    let is_target = |before: &str| {
        // Strip as much of the bundle's directory as was typed, including spaces.
        let starts = std::iter::once(0).chain(directory.match_indices('/').map(|(offset, _)| offset + 1));
        let before =
            starts.into_iter().find_map(|offset| before.strip_suffix(&directory[offset..])).unwrap_or(before);
        let before = before.trim_end_matches(['.', '/']);
        let option =
            before.trim_end_matches([' ', '=']).rsplit(' ').next().unwrap_or_default().to_ascii_lowercase();
        let names_output = ["out", "dest", "save", "write"]
            .iter()
            .any(|word| option.trim_start_matches('-').starts_with(word));
        option == "-o"
            || (names_output && (option.starts_with('-') || before.ends_with('=')))
            || (line.starts_with("make ") && before.ends_with(' '))
    };
    all_mentions_match(line, bundle, is_target)
}
