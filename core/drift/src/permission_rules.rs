//! Interprets permission rules. Adding a rule raises a banner unless it is in the allowlist below.

use forestay_base::word_list::contains_word;

/// Commands that inspect the project, or run its own build, tests or linters. A rule may end in a wildcard.
const PREFIX_COMMANDS: &str = "ls, pwd, which, wc, \
    git status, git log, git diff, git show, git blame, git ls-files, git rev-parse, \
    cargo build, cargo check, cargo clippy, cargo doc, cargo fmt, cargo test, cargo nextest run, \
    go build, go test, go vet, dotnet build, dotnet test, swift build, swift test";
/// Test runners and linters, which may follow one of `TOOL_RUNNERS`.
const PROJECT_TOOLS: &str =
    "eslint, jest, prettier, tsc, vitest, mypy, pyright, pytest, ruff check, ruff format, rspec, rubocop";
const TOOL_RUNNERS: &str = "npx, pnpm exec, uv run, poetry run, python -m, python3 -m, bundle exec";
/// Conventional `package.json` scripts, which follow one of `SCRIPT_RUNNERS`.
const PACKAGE_SCRIPTS: &str = "build, lint, test, typecheck";
const SCRIPT_RUNNERS: &str = "npm run, npm, pnpm run, pnpm, yarn run, yarn, bun run, bun";
/// With a wildcard, these can print any file.
const FILE_READERS: &str = "cat, head, tail";
/// With any further argument, these can run another target or modify the repository.
const EXACT_COMMANDS: &str = "git branch, git stash list, make build, make check, make lint, make test";

/// Options that neither name a program to run nor a file to write.
const ROUTINE_OPTIONS: &str = "-- -1 -a -l -la -n -q -s -v -x --all --all-features --all-targets --cached --check --graph \
    --locked --name-only --noEmit --oneline --porcelain --quiet --release --short --staged --stat --verbose --workspace";

/// A request can carry data to its host, so only hosts that serve official documentation are listed.
const DOCUMENTATION_HOSTS: &str = "code.claude.com developer.mozilla.org doc.rust-lang.org docs.github.com \
    docs.python.org docs.rs go.dev nodejs.org pkg.go.dev www.typescriptlang.org";

/// Returns true if the unmasked allow `rule` is known to be narrow and harmless. No `Read`, `Edit`, `Skill` or
/// MCP rule is: a path or a name does not show what it gives access to.
pub(crate) fn is_routine_rule(rule: &str) -> bool {
    if let Some(command) = extract_shell_command(rule) {
        return is_routine_command(command, rule.ends_with("*)"));
    }
    let fetched_host = rule.strip_prefix("WebFetch(domain:").and_then(|rest| rest.strip_suffix(')'));
    rule == "WebSearch" || fetched_host.is_some_and(|host| contains_word(DOCUMENTATION_HOSTS, host))
}

/// Returns the command in a rule such as `Bash(git push:*)`.
pub(crate) fn extract_shell_command(rule: &str) -> Option<&str> {
    let command = ["Bash(", "Shell(", "PowerShell("]
        .iter()
        .find_map(|tool| rule.strip_prefix(tool))?
        .strip_suffix(')')?;
    Some(command.strip_suffix(":*").or_else(|| command.strip_suffix(" *")).unwrap_or(command))
}

fn is_routine_command(command: &str, has_wildcard: bool) -> bool {
    let tool_command = strip_command(command, TOOL_RUNNERS).unwrap_or(command);
    let arguments = strip_command(command, PREFIX_COMMANDS)
        .or_else(|| strip_command(tool_command, PROJECT_TOOLS))
        .or_else(|| strip_command(strip_command(command, SCRIPT_RUNNERS)?, PACKAGE_SCRIPTS))
        .or_else(|| strip_command(command, FILE_READERS).filter(|_| !has_wildcard));
    match arguments {
        Some(arguments) => arguments.split(' ').all(is_routine_argument),
        None => !has_wildcard && strip_command(command, EXACT_COMMANDS) == Some(""),
    }
}

/// Returns the text after the first of the comma-separated `prefixes` that matches whole words of `command`.
fn strip_command<'a>(command: &'a str, prefixes: &str) -> Option<&'a str> {
    prefixes.split(", ").find_map(|prefix| match command.strip_prefix(prefix)? {
        "" => Some(""),
        rest => rest.strip_prefix(' '),
    })
}

/// Accepts a listed option, or a relative path with no shell syntax and no hidden or parent component.
fn is_routine_argument(argument: &str) -> bool {
    if argument.starts_with('-') {
        return contains_word(ROUTINE_OPTIONS, argument);
    }
    // `...` is Go's pattern for all packages.
    let is_visible = |component: &str| !component.starts_with('.') || matches!(component, "." | "...");
    !argument.starts_with('/')
        && argument.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-/".contains(&byte))
        && argument.split('/').all(is_visible)
}
