//! Scripts that a hook or an MCP server runs through a package manager.

use forestay_hosts::Host::{ClaudeCode, Codex, Cursor};
use serde_json::{Value, json};

use super::DriftFixture;

fn make_hook_settings(command: &str) -> String {
    json!({"hooks": {"Stop": [{"hooks": [{"command": command}]}]}}).to_string()
}

fn make_manifest(scripts: Value) -> String {
    json!({"scripts": scripts}).to_string()
}

/// Returns the sorted names of the script items for a project hook that runs `command`.
fn list_scripts(command: &str, files: &[(&str, &str)]) -> Vec<String> {
    let mut fixture = DriftFixture::with_files(ClaudeCode, files);
    fixture.write_file(".claude/settings.json", &make_hook_settings(command));
    let items = fixture.take_snapshot().items.into_values();
    let mut names: Vec<_> =
        items.filter(|item| item.get_id().contains(":script:")).map(|item| item.name).collect();
    names.sort();
    names
}

#[test]
fn each_package_manager_syntax_selects_the_script_and_its_pre_and_post_scripts() {
    let manifest =
        make_manifest(json!({"precheck": "a", "check": "node a.js", "postcheck": "b", "other": "node b.js"}));
    let files = [("package.json", manifest.as_str()), ("a.js", ""), ("b.js", "")];
    let commands = "npm run check, npm run-script check -- other, npm --loglevel silent run -s check, pnpm check other, \
        pnpm -w run check, yarn check, yarn run check, bun run check, bun check, node --run check, node --run=check, \
        /usr/bin/npm run check, npm.cmd run check, cmd /c npm run check, npx pnpm@9 check, A=1 timeout 5 npm run check, \
        bash -lc 'true && npm run \"check\"', echo \"$(npm run check)\", echo `yarn check`, npm run check 2>&1 | tail, \
        cd \"$CLAUDE_PROJECT_DIR\" && npm run check, cd $UNKNOWN && npm run check, cd src && npm run check, \
        run-s 'ch*', concurrently npm:check";
    for command in commands.split(", ") {
        let expected = ["a.js", "package.json#check", "package.json#postcheck", "package.json#precheck"];
        assert_eq!(list_scripts(command, &files), expected, "{command}");
    }
    for command in ["echo 'npm run check'", "true # npm run check", "npm run missing", "make check"] {
        assert_eq!(list_scripts(command, &files), [""; 0], "{command}");
    }
}

#[test]
fn lifecycle_commands_select_their_scripts() {
    let manifest = make_manifest(json!({"test": "a", "postinstall": "b", "prepare": "c"}));
    let files = [("package.json", manifest.as_str()), ("server.js", "")];
    assert_eq!(list_scripts("npm t", &files), ["package.json#test"]);
    assert_eq!(list_scripts("npm start", &files), ["server.js"]);
    for command in ["npm ci", "pnpm install", "yarn"] {
        assert_eq!(list_scripts(command, &files), ["package.json#postinstall", "package.json#prepare"]);
    }
}

#[test]
fn directory_and_workspace_options_select_the_package() {
    let make_package = |name: &str| json!({"name": name, "scripts": {"check": "node a.js"}}).to_string();
    let (first_package, second_package) = (make_package("@x/a"), make_package("@x/b"));
    for definition in [
        ("package.json", r#"{"workspaces": ["packages/*"]}"#),
        ("package.json", r#"{"workspaces": {"packages": ["./packages/**"]}}"#),
        ("pnpm-workspace.yaml", "packages:\n  # comment\n  - 'packages/*'\ncatalog:\n  - other\n"),
        ("pnpm-workspace.yaml", "packages: [\"packages/a\", packages/b]\n"),
    ] {
        let files = [
            definition,
            ("packages/a/package.json", &first_package),
            ("packages/b/package.json", &second_package),
            ("packages/a/a.js", ""),
            ("a.js", ""),
        ];
        let expected = ["packages/a/a.js", "packages/a/package.json#check", "packages/b/package.json#check"];
        let commands = "cd packages && cd a && npm run check, (cd packages/b && ls); npm --prefix packages/a run check, \
            npm run check --prefix=packages/a, pnpm -C ${CLAUDE_PROJECT_DIR}/packages/a check, \
            yarn --cwd packages/a check, npm run check -w packages/a, pnpm --filter @x/a check, yarn workspace @x/a check";
        for command in commands.split(", ") {
            assert_eq!(list_scripts(command, &files), expected[..2], "{command} {definition:?}");
        }
        for command in ["pnpm -r check", "npm run check --workspaces", "bun --filter '@x/*' check"] {
            assert_eq!(list_scripts(command, &files), expected, "{command} {definition:?}");
        }
    }
}

#[test]
fn nested_calls_are_followed_and_cycles_end() {
    let manifest = make_manifest(json!({"a": "npm run b", "b": "npm run a && node a.js"}));
    let files = [
        ("hook.sh", "set -e\nnpm run a\n"),
        ("package.json", &manifest),
        ("a.js", "require('./b')"),
        ("b.js", ""),
    ];
    assert_eq!(
        list_scripts("sh hook.sh", &files),
        ["a.js", "b.js", "hook.sh", "package.json#a", "package.json#b"]
    );
}

#[test]
fn only_changes_to_the_called_scripts_raise_a_banner() {
    let hook = make_hook_settings("npm run check");
    for (host, path, settings) in [
        (ClaudeCode, ".claude/settings.json", hook.as_str()),
        (ClaudeCode, "~/.claude/settings.json", &hook),
        (ClaudeCode, ".mcp.json", r#"{"mcpServers": {"a": {"command": "npm", "args": ["run", "check"]}}}"#),
        (Codex, "~/.codex/config.toml", "[mcp_servers.a]\ncommand = 'pnpm'\nargs = ['check']"),
        (Cursor, ".cursor/hooks.json", r#"{"hooks": {"stop": [{"command": "yarn check"}]}}"#),
    ] {
        let manifest = make_manifest(json!({"check": "node a.js swordfish"}));
        let mut fixture = DriftFixture::with_approved_files(
            host,
            &[(path, settings), ("package.json", &manifest), ("a.js", "one")],
        );
        let unrelated_change =
            json!({"version": "2", "scripts": {"other": "a", "check": "node a.js swordfish"}});
        fixture.write_file("package.json", &unrelated_change.to_string());
        fixture.assert_no_drift();
        fixture.write_file("a.js", "two");
        fixture.assert_banner_contains("script a.js changed");
        fixture.write_file(
            "package.json",
            &make_manifest(json!({"check": "node a.js", "precheck": "git push --force"})),
        );
        fixture.assert_banner_contains("script package.json#check changed");
        fixture.assert_banner_contains("script package.json#precheck added");
        fixture.assert_reported("git.force-push");
        assert!(!fixture.emitted_text.contains("swordfish"));
        assert!(fixture.take_snapshot().items.contains_key("project:script:a.js"), "{path}");
    }
}

#[test]
fn scripts_that_cannot_be_followed_are_reported() {
    let assert_reported = |command: &str, manifest: &str, expected: &str| {
        let files = [(".claude/settings.json", &*make_hook_settings(command)), ("package.json", manifest)];
        let mut fixture = DriftFixture::with_files(ClaudeCode, &files);
        (0..30).for_each(|index| fixture.write_file(&format!("packages/{index}/a"), ""));
        fixture.assert_reported(expected);
    };
    assert_reported("npm run s0", "{", "not valid JSON");
    let chain = (0..40).map(|index| (format!("s{index}"), format!("npm run s{}", index + 1))).collect();
    assert_reported("npm run s0", &make_manifest(chain), "nested over 32 levels");
    let exponential_glob = json!({"workspaces": ["packages/*/../*/../*/../*"]}).to_string();
    assert_reported("npm -ws test", &exponential_glob, "too many package scripts");
    let repeated_calls = make_manifest(json!({"test": "run-s ".repeat(20_000)}));
    assert_reported("npm test", &repeated_calls, "too many package scripts");
}
