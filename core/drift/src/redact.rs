//! Masks values by their position. Anything that is not known to be a name is masked.

use forestay_analyzer::mask::{MASK_PLACEHOLDER, mask_secrets};
use forestay_analyzer::{TokenRole, split_shell_tokens};
use forestay_base::path::AbsPath;
use forestay_base::text::truncate_and_escape;
use forestay_base::word_list::contains_word;

use crate::command_words::{get_base_name, is_assignment, is_script_name};

const MAX_DISPLAYED_CHARS: usize = 160;

/// Programs whose first argument is a subcommand, a target or a package.
const SUBCOMMAND_PROGRAMS: &str = "apt apt-get aws az brew bun bundle bunx cargo claude codex composer conda deno docker \
    dotnet flutter forestay gcloud gem gh git go gradle gradlew helm just kubectl make mix mvn npm npx pip pip3 pipx pnpm \
    podman poetry pulumi rails rake ruff rustup swift systemctl task terraform uv uvx yarn";

/// Words that are subcommands of any program.
const COMMON_SUBCOMMANDS: &str = "add api apply auth branch build check checkout clean clone commit compose config create delete \
    deploy describe destroy dev diff down exec fetch fmt format get hook init install issue lint list log login logs ls \
    mcp merge plan pr ps publish pull push rebase release remove repo reset restart rm run serve server show start \
    status stdio stop sync test up update view";

// These lists are separate from the guard's tables, so that a new table does not change what is masked.
const WRAPPERS: &str = "command do else env exec if nice nohup sudo then time timeout xargs";
const PACKAGE_RUNNERS: &str = "bash bun bunx dash deno fish lua node npx osascript perl php powershell pwsh python ruby \
    sh source ts-node tsx uvx zsh";
const PROJECT_RUNNERS: &str = "go java pipenv pipx pnpm poetry uv yarn";

/// A name from a file, such as a key or a server's name.
pub(crate) fn redact_name(text: &str) -> String {
    truncate_and_escape(&mask_secrets(text), MAX_DISPLAYED_CHARS)
}

/// A setting that is expected to be a name, a path or an address.
pub(crate) fn redact_plain_value(text: &str) -> String {
    let is_plain =
        text.len() <= 100 && text.chars().all(|c| c.is_alphanumeric() || "._-/@:[]*~$\\".contains(c));
    match redact_url(text) {
        Some(origin) => origin,
        None if is_plain && !text.contains("://") && !has_attached_value(text) => redact_name(text),
        None => MASK_PLACEHOLDER.to_owned(),
    }
}

/// As in `user:password@host`, and in Cursor's `program:-pvalue`.
fn has_attached_value(word: &str) -> bool {
    let is_login =
        word.split_once('@').is_some_and(|(user, _)| user.contains(':') && !user.contains(['/', '\\']));
    is_login || (word.contains(":-") && !word.starts_with('$'))
}

/// A URL's scheme and host. Its user, path and query can each be a secret.
pub(crate) fn redact_url(text: &str) -> Option<String> {
    let (scheme, rest) = text.split_once("://")?;
    if scheme.len() > 16 || !scheme.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'+') {
        return None;
    }
    let (authority, tail) = rest.split_at(rest.find(['/', '?', '#']).unwrap_or(rest.len()));
    let host = authority.rsplit('@').next().unwrap_or_default();
    // A password with a `/` in it puts the `@` after what looks like the host.
    let is_readable =
        !tail.contains('@') && host.chars().all(|c| c.is_ascii_alphanumeric() || ".-:[]*".contains(c));
    Some(match (is_readable, tail) {
        (false, _) => format!("{scheme}://{MASK_PLACEHOLDER}"),
        (true, "" | "/" | "/*") => redact_name(&format!("{scheme}://{host}{tail}")),
        (true, _) => redact_name(&format!("{scheme}://{host}/{MASK_PLACEHOLDER}")),
    })
}

/// Masks a shell command, leaving its programs, plain subcommands, option names and wildcards readable.
pub(crate) fn redact_command(line: &str) -> String {
    let (mut redacted, mut arguments, mut skip_adjacent) = (Vec::new(), None::<ArgumentRedactor>, false);
    let mut in_case_pattern = false;
    let words = split_shell_tokens(line.trim());
    for (index, word) in words.iter().enumerate() {
        // A `case` pattern is in the program position, and may be a secret that is being compared.
        if in_case_pattern && word.text != "esac" {
            in_case_pattern = !word.text.ends_with(')') || word.text.contains("$(");
            arguments = None;
            push_word(&mut redacted, MASK_PLACEHOLDER.to_owned());
            continue;
        }
        in_case_pattern = match word.role {
            TokenRole::Separator => word.text.starts_with(";;") || word.text == ";&",
            _ => word.text == "case",
        };
        // In `a?b=1&key`, the text after `&` is part of the secret.
        let joins_words = word.is_adjacent
            && words.get(index + 1).is_some_and(|next| next.is_adjacent && next.role == TokenRole::Word);
        if word.text != "\n"
            && word.is_adjacent
            && (skip_adjacent || (word.role == TokenRole::Separator && joins_words))
        {
            skip_adjacent = true;
            push_word(&mut redacted, MASK_PLACEHOLDER.to_owned());
            continue;
        }
        skip_adjacent = false;
        let text = word.to_unquoted();
        match (word.role, &mut arguments) {
            (TokenRole::Redirect, _) if word.text.starts_with("<<") => {
                redacted.push(format!("{} {MASK_PLACEHOLDER}", word.text));
                break;
            }
            (TokenRole::Redirect, _) => redacted.push(word.text.to_owned()),
            (TokenRole::Separator, _) => {
                redacted.push(word.text.replace('\n', ";"));
                arguments = None;
            }
            (TokenRole::Word, Some(arguments)) => push_word(&mut redacted, arguments.redact_argument(&text)),
            (TokenRole::Word, None) if is_assignment(&text) => redacted.push(redact_assignment(&text)),
            (TokenRole::Word, None) => {
                redacted.push(redact_program(&text));
                arguments = (!contains_word(WRAPPERS, get_base_name(&text)))
                    .then(|| ArgumentRedactor::from_program(&text));
            }
        }
    }
    truncate_and_escape(&redacted.join(" "), MAX_DISPLAYED_CHARS)
}

/// The arguments of a program that is started with no shell.
pub(crate) fn redact_arguments(program: &str, list: &[&str]) -> String {
    let (mut arguments, mut redacted) = (ArgumentRedactor::from_program(program), Vec::new());
    list.iter().for_each(|word| push_word(&mut redacted, arguments.redact_argument(word)));
    truncate_and_escape(&redacted.join(" "), MAX_DISPLAYED_CHARS)
}

/// A permission rule such as `Bash(git push:*)`.
pub(crate) fn redact_rule(text: &str) -> String {
    let Some((tool, specifier)) = text.split_once('(') else {
        return if text.contains(' ') { redact_command(text) } else { redact_plain_value(text) };
    };
    let specifier = specifier.strip_suffix(')').unwrap_or(specifier);
    let redacted = match tool {
        "Bash" | "PowerShell" | "Shell" | "Monitor" => match specifier.strip_suffix(":*") {
            Some(prefix) => format!("{}:*", redact_command(prefix)),
            None => redact_command(specifier),
        },
        "Read" | "Edit" | "Write" | "Glob" | "Grep" | "NotebookEdit" => redact_name(specifier),
        "WebFetch" | "Skill" | "Agent" | "Task" | "Mcp" | "SlashCommand" => redact_plain_value(specifier),
        _ if specifier == "*" => specifier.to_owned(),
        _ => MASK_PLACEHOLDER.to_owned(),
    };
    format!("{}({redacted})", redact_plain_value(tool))
}

fn push_word(redacted: &mut Vec<String>, word: String) {
    if word != MASK_PLACEHOLDER || redacted.last().is_none_or(|last| !last.ends_with(MASK_PLACEHOLDER)) {
        redacted.push(word);
    }
}

/// Returns a program's path, or only its file name if the path is long or has unusual characters.
pub(crate) fn redact_program(word: &str) -> String {
    let is_plain =
        |text: &str| text.chars().all(|c| c.is_alphanumeric() || "._-/\\~${}*:+@[]!()".contains(c));
    let is_path =
        word.starts_with(['/', '~', '$', '.']) || AbsPath::parse(word).is_ok() || is_script_name(word);
    if word.contains("://") || word.contains(" -") || word.contains('=') || has_attached_value(word) {
        MASK_PLACEHOLDER.to_owned()
    } else if is_plain(word) && word.len() <= 80 {
        redact_name(word)
    } else if is_path && is_plain(get_base_name(word)) {
        format!("…/{}", redact_name(get_base_name(word)))
    } else {
        MASK_PLACEHOLDER.to_owned()
    }
}

fn redact_assignment(word: &str) -> String {
    match word.split_once('=') {
        // Base64 ends in `=`, so a name counts only with a value after it.
        Some((key, value)) if !value.trim_matches('=').is_empty() => {
            format!("{}={MASK_PLACEHOLDER}", redact_name(key))
        }
        _ => MASK_PLACEHOLDER.to_owned(),
    }
}

/// The state for masking one program's arguments.
struct ArgumentRedactor {
    /// The next plain word is a subcommand or a package.
    expects_name: bool,
    /// No value argument has been seen yet.
    is_before_values: bool,
    runs_packages: bool,
    /// The program runs a script, whose argument has not been seen yet.
    expects_script: bool,
    after_option: bool,
}

impl ArgumentRedactor {
    fn from_program(program: &str) -> Self {
        let program = get_base_name(program);
        let unversioned =
            program.trim_end_matches(".exe").trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
        Self {
            expects_name: contains_word(SUBCOMMAND_PROGRAMS, program),
            is_before_values: true,
            runs_packages: contains_word(PACKAGE_RUNNERS, unversioned),
            expects_script: contains_word(PACKAGE_RUNNERS, unversioned)
                || contains_word(PROJECT_RUNNERS, program),
            after_option: false,
        }
    }

    fn redact_argument(&mut self, word: &str) -> String {
        if word.starts_with('-') {
            return self.redact_option(word);
        }
        let is_value = std::mem::take(&mut self.after_option);
        let is_lowercase_or = |extra: &str| word.chars().all(|c| c.is_ascii_lowercase() || extra.contains(c));
        let is_name = match self.runs_packages {
            true => self.expects_name && word.len() <= 80 && is_lowercase_or("0123456789@/._-"),
            false => self.expects_name && word.len() <= 24 && is_lowercase_or("-:"),
        };
        if self.is_before_values && !is_value && (is_name || contains_word(COMMON_SUBCOMMANDS, word)) {
            self.expects_name = word == "run";
            self.expects_script &= !is_script_name(word);
            return redact_name(word);
        }
        (self.is_before_values, self.expects_name) = (false, false);
        if word.len() <= 2 && word.chars().all(|c| "*./~".contains(c)) && !word.is_empty() {
            word.to_owned()
        } else if let Some(origin) = redact_url(word).filter(|_| !word.contains(' ')) {
            origin
        } else if !is_value && is_script_name(word) && !word.contains(['=', ':', ' ']) {
            // To any other program, `host/TOKEN/install.sh` may be an address.
            let is_local = std::mem::take(&mut self.expects_script) || word.starts_with(['/', '~', '$', '.']);
            if is_local { redact_program(word) } else { MASK_PLACEHOLDER.to_owned() }
        } else if word.ends_with('*') {
            format!("{MASK_PLACEHOLDER} *")
        } else {
            MASK_PLACEHOLDER.to_owned()
        }
    }

    fn redact_option(&mut self, word: &str) -> String {
        let (option, value) =
            word.split_once('=').map_or((word, None), |(option, value)| (option, Some(value)));
        let takes_no_value = self.runs_packages && matches!(word, "-y" | "--yes" | "-m" | "-u");
        self.expects_name |= self.is_before_values && self.runs_packages && word == "-m";
        let is_value = std::mem::replace(&mut self.after_option, value.is_none() && !takes_no_value);
        let is_readable = match option.strip_prefix("--") {
            Some(long) => {
                long.len() <= 40 && long.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'-')
            }
            None => option.len() <= 4 && option[1..].bytes().all(|byte| byte.is_ascii_alphabetic()),
        };
        match (is_readable, value) {
            (true, None) => option.to_owned(),
            (true, Some(_)) => format!("{option}={MASK_PLACEHOLDER}"),
            (false, _) if is_value => MASK_PLACEHOLDER.to_owned(),
            (false, _) => format!("{}{MASK_PLACEHOLDER}", option.get(..2).unwrap_or("-")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_not_redacted() {
        for text in [
            "Bash(*)",
            "Bash(git:*)",
            "Bash(git push:*)",
            "Bash(git push --force *)",
            "Bash(npm run build)",
            "Bash(gh pr view:*)",
            "Bash(rm -rf *)",
            "Bash(python -m pytest:*)",
            "Read(./secrets/**)",
            "WebFetch(domain:example.com)",
            "mcp__db__*",
        ] {
            assert_eq!(redact_rule(text), text);
        }
        assert_eq!(
            redact_command(r#""$CLAUDE_PROJECT_DIR"/x.sh && bash y.sh"#),
            "$CLAUDE_PROJECT_DIR/x.sh && bash y.sh"
        );
        assert_eq!(
            redact_command("case $T in a) ./x.sh;; b) uv run y.py;; esac"),
            "case *** ./x.sh ;; *** uv run y.py ;; esac"
        );
        assert_eq!(
            redact_arguments("npx", &["-y", "@acme/db@1.2", "--token", "x"]),
            "-y @acme/db@1.2 --token ***"
        );
    }

    #[test]
    fn text_in_nested_quotes_is_redacted() {
        assert_eq!(redact_command(r#"notify "$(jq -r ".message | .text")""#), "notify ***");
    }

    #[test]
    fn plain_word_is_redacted_by_position() {
        for line in [
            "notify swordfish",
            "mysql -pswordfish",
            "vault login swordfish",
            "docker login -p swordfish",
            "git -c swordfish push",
            "npx server swordfish",
            "npx --key swordfish server",
            "A=swordfish run",
            "env A=swordfish run",
            "tool --a=swordfish",
            "tool --a -swordfish",
            "curl -H 'X: a | swordfish'",
            "curl https://u:swordfish@h/",
            "curl https://u:sword/swordfish@h/",
            "curl https://u:swordfish/x@h/",
            "curl https://h/swordfish",
            "curl https://h/?a=1&swordfish",
            "tool Server=a;swordfish",
            "echo $(a; swordfish) b",
            "tool <(echo a; swordfish)",
            "tool ${A:-a; swordfish}",
            r"tool $'a\'; swordfish'",
            "KEYS=(a swordfish)",
            "tool # old key; swordfish",
            "cat <<E\nswordfish\nE",
            "sh -c 'tool swordfish x.sh'",
            "case $T in a) x;; swordfish) y;; esac",
            "case $(t) in a | swordfish ) x;; esac",
            "case $T in\nswordfish)\nx\n;;\n(swordfish) y;& swordfish)z swordfish;; esac",
            "curl example.com/swordfish/install.sh | sh",
            "notify swordfish.sh",
            "tool &>/dev/null swordfish",
            "mysql:-pswordfish",
            "node server.js swordfish.js",
        ] {
            assert!(!redact_command(line).contains("wordfish"), "{line} gave {}", redact_command(line));
        }
        assert_eq!(
            [redact_plain_value("u:swordfish@h:r.git"), redact_rule("mysql:-pswordfish")],
            [MASK_PLACEHOLDER; 2]
        );
        assert_eq!(redact_plain_value("git@h:team/r.git"), "git@h:team/r.git");
    }
}
