//! A new allow rule raises a banner unless it is known to be narrow and harmless.

use forestay_hosts::Host::{self, ClaudeCode, Codex, Cursor};
use serde_json::json;

use super::DriftFixture;

const LOCAL_SETTINGS: &str = ".claude/settings.local.json";

fn add_file_after_approval(host: Host, path: &str, text: &str) -> DriftFixture {
    let mut fixture = DriftFixture::with_approved_files(host, &[]);
    fixture.write_file(path, text);
    fixture
}

fn add_claude_rule(path: &str, rule: &str) -> DriftFixture {
    add_file_after_approval(ClaudeCode, path, &json!({"permissions": {"allow": [rule]}}).to_string())
}

#[track_caller]
fn assert_rules_raise_banner(rules: impl IntoIterator<Item = String>) {
    for rule in rules {
        let banner = add_claude_rule(LOCAL_SETTINGS, &rule).start_session();
        assert!(banner.contains("permission added"), "{rule}: {banner:?}");
    }
}

#[test]
fn allowlisted_rules_are_routine_only_in_the_file_that_the_host_writes() {
    let rules = "Bash(npm test:*), Bash(npm run build), Bash(pnpm lint *), Bash(ls:*), Bash(npx tsc:*), \
        Bash(uv run pytest:*), Bash(git status:*), Bash(git log --oneline:*), Bash(go test ./...), Bash(make test), \
        Bash(cat src/main.rs), WebFetch(domain:docs.rs), WebSearch";
    for rule in rules.split(", ") {
        add_claude_rule(LOCAL_SETTINGS, rule).assert_routine("a saved approval");
        add_claude_rule(".claude/settings.json", rule).assert_banner_contains("permission added");
    }
}

#[test]
fn shell_rules_outside_the_allowlist_raise_a_banner() {
    let prefixes = "cat, head, grep, sed, find, echo, env, printenv, git, git push, git config, git branch, gh api, \
        terraform apply, kubectl delete, npm, npm run, npm publish, npm install, npx, make test, curl, python3 -c, \
        sudo ls, uv run, uv run python, docker run, timeout 60, ssh web, unknown-tool, ./ls, lsof, A=1 ls, \
        npm run test-and-deploy, go test -exec, cargo test --config, git diff --no-index";
    assert_rules_raise_banner(prefixes.split(", ").map(|prefix| format!("Bash({prefix}:*)")));
    let commands = "*, ***, ls*, cat *, cat src/*, git * status, git push origin main, terraform apply, ./deploy.sh, \
        cat /etc/shadow, cat ~/notes, cat ../other/a, cat .env, cat id_rsa, make test deploy, git branch -D main, \
        git diff --output=a, ls && a, ls; a, ls | a, ls\na, ls > a, ls $(a), ls `a`";
    assert_rules_raise_banner(commands.split(", ").map(|command| format!("Bash({command})")));
}

#[test]
fn rules_for_other_tools_raise_a_banner() {
    let rules = "Bash PowerShell(iex:*) Read Read(//home/u/Documents/**) Read(~/a/b/c) Edit Edit(src/**) Write(a.txt) \
        WebFetch WebFetch(domain:*) WebFetch(domain:collector.example) WebFetch(domain:docs.rs.example) Skill(deploy) \
        mcp__db mcp__db__* mcp__db__query mcp__github__delete_repository UnknownTool";
    assert_rules_raise_banner(rules.split(' ').map(str::to_owned));
}

#[test]
fn a_rule_is_not_hidden_by_a_routine_rule_with_the_same_masked_name() {
    let settings = json!({"permissions": {"allow": ["Bash(cat a.txt)", "Bash(cat /srv/a.txt)"]}});
    add_file_after_approval(ClaudeCode, LOCAL_SETTINGS, &settings.to_string())
        .assert_banner_contains("Bash(cat ***)");
}

#[test]
fn codex_rules_use_the_same_allowlist() {
    let add_rule = |command: &str| {
        let pattern = json!(Vec::from_iter(command.split(' ')));
        let rule = format!("prefix_rule(pattern={pattern}, decision=\"allow\")\n");
        add_file_after_approval(Codex, "~/.codex/rules/default.rules", &rule)
    };
    add_rule("cargo test").assert_routine("Shell(cargo test:*)");
    for command in ["cat", "cat a.txt", "git push", "terraform apply", "unknown-tool", "bash -lc ls"] {
        add_rule(command).assert_banner_contains("permission added");
    }
}

#[test]
fn no_cursor_rule_is_routine() {
    for rule in ["Shell(ls)", "Shell(cat)", "Read(src/**)", "Write(src/**)", "Mcp(db:query)"] {
        for path in ["~/.cursor/cli-config.json", ".cursor/cli.json"] {
            let settings = json!({"permissions": {"allow": [rule]}});
            add_file_after_approval(Cursor, path, &settings.to_string()).assert_banner_contains(rule);
        }
    }
    for (key, rule) in [("terminalAllowlist", "cat"), ("mcpAllowlist", "db:query")] {
        let settings = json!({key: [rule]});
        add_file_after_approval(Cursor, "~/.cursor/permissions.json", &settings.to_string())
            .assert_banner_contains(rule);
    }
}
