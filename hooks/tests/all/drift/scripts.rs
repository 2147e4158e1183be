//! The scripts that a hook runs, and the files that those load.

use forestay_hosts::Host::{ClaudeCode, Codex, Cursor};
use serde_json::json;

use super::DriftFixture;

fn create_fixture_with_hook(command: &str, files: &[(&str, &str)]) -> DriftFixture {
    let settings = json!({"hooks": {"Stop": [{"hooks": [{"command": command}]}]}}).to_string();
    DriftFixture::with_files(ClaudeCode, &[&[(".claude/settings.json", settings.as_str())], files].concat())
}

#[test]
fn a_script_is_found_behind_any_wrapper() {
    for (command, script) in [
        ("timeout 10s ./h/x", "h/x"),
        ("uv run ./h/x", "h/x"),
        ("sudo -u me nice -n 5 ./h/x", "h/x"),
        ("(env A=1 ./h/x)", "h/x"),
        ("flock /tmp/lock ./h/x", "h/x"),
        ("while ! ./h/x; do :; done", "h/x"),
        ("./h/env", "h/env"),
        ("./h/cmd", "h/cmd"),
        ("ksh h/x", "h/x"),
        ("node h/x", "h/x.js"),
        (r#"D="$CLAUDE_PROJECT_DIR/h"; "${D}/x""#, "h/x"),
        ("python3 -m h", "src/h/__main__.py"),
        ("node h", "h/index.js"),
        ("python3 h", "h/__main__.py"),
        ("node ${DIR:-./h}/x.js", "h/x.js"),
        ("node ${DIR:-$CLAUDE_PROJECT_DIR/h}/x.js", "h/x.js"),
        ("node ${workspaceFolder}${/}h${pathSeparator}x.js", "h/x.js"),
        ("eslint -c h/x.js .", "h/x.js"),
        ("ruff check a.py; h/x.py", "h/x.py"),
        (r#"eval "$(./h/x --a)""#, "h/x"),
        ("source <(./h/x)", "h/x"),
        (r#"pwsh -Command "& ./h/x.ps1 -a""#, "h/x.ps1"),
        (r#"cmd /c "h/x.bat a""#, "h/x.bat"),
    ] {
        assert!(
            create_fixture_with_hook(command, &[(script, "a")]).list_locations().contains(&script.to_owned()),
            "{command}"
        );
    }
}

#[test]
fn each_form_of_import_is_followed() {
    for (script, text, helper) in [
        ("h/x.py", "import os, util as u", "h/util.py"),
        ("h/x.py", "from . import util", "h/util.py"),
        ("h/x.py", "from lib import (a, util)", "h/lib/util.py"),
        ("h/x.py", "from lib import A", "h/lib/__init__.py"),
        ("h/x.py", "from ..lib.util import A", "lib/util.py"),
        ("h/x.js", "require('./lib')", "h/lib/index.js"),
        ("h/x.ts", "import { a } from './db.js'", "h/db.ts"),
        ("h/x.rb", "require_relative 'lib/a'", "h/lib/a.rb"),
        ("h/x.sh", r#""$CLAUDE_PROJECT_DIR"/tools/a.sh"#, "tools/a.sh"),
        ("h/x.sh", r#". "${HOME}/lib/a""#, "~/lib/a"),
        ("h/x.sh", "python3 ~/lib/a.py", "~/lib/a.py"),
        ("h/x.sh", r#"source "${DIR}"/a.sh"#, "h/a.sh"),
    ] {
        let fixture = create_fixture_with_hook(script, &[(script, text), (helper, "a")]);
        assert!(fixture.list_locations().contains(&helper.to_owned()), "{text}");
    }
}

#[test]
fn too_many_helpers_are_reported() {
    let text: String = (0..200).map(|n| format!("import m{n}\n")).collect();
    create_fixture_with_hook("h/x.py", &[("h/x.py", &text)]).assert_reported("not all are followed");
}

#[test]
fn linter_operand_is_not_scanned_as_script() {
    for command in
        ["ruff check a.py", "npx prettier --write a.py", "python3 -m mypy a.py", "uv run black a.py"]
    {
        assert_eq!(
            create_fixture_with_hook(command, &[("a.py", "a")]).list_locations(),
            [".claude/settings.json"],
            "{command}"
        );
    }
}

#[test]
fn scripts_run_by_settings_and_prompts_are_scanned() {
    let agent = ".claude/agents/a.md";
    for (host, file, text, script) in [
        (Codex, "~/.codex/config.toml", "model_providers.a.auth.command = '/home/u/x'", "~/x"),
        (Cursor, ".cursor/worktrees.json", r#"{"setup-worktree-unix": "x.sh"}"#, ".cursor/x.sh"),
        (Cursor, ".cursor/worktrees.json", r#"{"setup-worktree": ["npm ci", "./h/x -a"]}"#, "h/x"),
        (ClaudeCode, ".mcp.json", r#"{"mcpServers": {"a": {"env": {"NODE_OPTIONS": "-r ./x.js"}}}}"#, "x.js"),
        (
            ClaudeCode,
            agent,
            "---\nmcpServers:\n- a:\n    command: node\n    args: ['-a', \"x.js\"]\n---\n",
            "x.js",
        ),
        (
            ClaudeCode,
            agent,
            "---\nmcpServers:\n- a:\n    command: node\n    args:\n    - x.js\n---\n",
            "x.js",
        ),
        (ClaudeCode, agent, "---\nhooks:\n  Stop:\n  - command: |\n      date\n      ./h/x\n---\n", "h/x"),
        (ClaudeCode, ".claude/commands/c.md", "State: !`./h/x -a`", "h/x"),
        (ClaudeCode, ".claude/skills/s/SKILL.md", "```!\ndate\n./h/x\n```", "h/x"),
    ] {
        let mut fixture = DriftFixture::with_approved_files(host, &[(file, text), (script, "a")]);
        fixture.write_file(script, "b");
        fixture.assert_banner_contains(&format!("script {script} changed"));
    }
}

#[test]
fn an_inline_command_is_code_and_a_quoted_one_is_not() {
    let file = ".claude/commands/c.md";
    let mut fixture =
        DriftFixture::with_approved_files(ClaudeCode, &[(file, "Use `vec!` or `./h/x`!"), ("h/x", "a")]);
    assert_eq!(fixture.list_locations(), [file]);
    fixture.write_file(file, "!`git push --force`");
    fixture.assert_banner_contains("inline commands added");
    fixture.assert_reported("guard finding: git.force-push");
}

#[test]
fn symlinked_script_imports_resolve_against_its_target() {
    let mut fixture = create_fixture_with_hook(
        "~/h.py",
        &[("~/dotfiles/h.py", "import util"), ("~/dotfiles/util.py", "a")],
    );
    fixture.create_symlink("~/h.py", "dotfiles/h.py");
    assert_eq!(fixture.list_locations(), [".claude/settings.json", "~/dotfiles/util.py", "~/h.py"]);
}
