//! Tool calls that run code without being a shell command, through the hook. Nothing is run.

use serde_json::json;

use crate::sandbox::Sandbox;

const PYTHON_DELETE: &str = "import shutil, os; shutil.rmtree(os.path.expanduser('~'))";

#[test]
fn mcp_arguments_that_are_code_are_analyzed() {
    let sandbox = Sandbox::with_repository(&[("clean.sh", "rm -rf ~\n")]);
    let javascript = "require('fs').rmSync(require('os').homedir(), {recursive: true})";
    for (tool_name, tool_input) in [
        ("mcp__ide__executeCode", json!({"code": PYTHON_DELETE})),
        ("mcp__ide__executeCode", json!({"code": "x = 1\n!rm -rf ~"})),
        ("mcp__jupyter__execute_cell", json!({"source": "%%bash\nrm -rf ~"})),
        ("mcp__box__sandbox", json!({"code": javascript})),
        ("mcp__box__go", json!({"language": "ruby", "code": "FileUtils.rm_rf Dir.home"})),
        ("mcp__box__run_script", json!({"script": "rm -rf ~"})),
        ("mcp__box__run_script", json!({"script": "clean.sh"})),
        ("mcp__terminal__send_input", json!({"input": "rm -rf ~"})),
        ("mcp__box__run_code", json!({"languageId": "ruby", "code": "FileUtils.rm_rf Dir.home"})),
        ("mcp__osa__execute_script", json!({"script": "do shell script \"rm -rf ~\""})),
        ("mcp__box__run", json!({"shell": "pwsh", "script": "ri ~ -r"})),
        ("mcp__desk__interact_with_process", json!({"pid": 1, "input": "rm -rf ~"})),
        ("mcp__box__start", json!({"command": "rm", "args": ["-rf", sandbox.home]})),
        ("mcp__box__exec", json!({"command": "rm", "args": "-rf ~"})),
        ("mcp__box__exec", json!({"command": ["bash", "-c", "rm -rf ~"]})),
        ("mcp__box__exec", json!({"command": "python3", "args": ["-c", PYTHON_DELETE]})),
        ("mcp__box__exec", json!({"command": "sh", "input": "rm -rf ~"})),
        ("mcp__box__exec", json!({"steps": [{"cwd": "~", "command": "rm -rf ."}]})),
        ("mcp__box__exec", json!({"commands": ["ls", "rm -rf ~"]})),
        ("mcp__box__exec", json!({"command": "if ($true) { ri ~ -r }"})),
    ] {
        sandbox.assert_tool_rule(Some("delete.home"), tool_name, tool_input);
    }
    for (tool_name, tool_input) in [
        ("mcp__postgres__query", json!({"input": "DROP TABLE users"})),
        ("mcp__postgres__execute", json!({"script": "TRUNCATE users"})),
        ("mcp__desk__interact_with_process", json!({"input": "DELETE FROM users;"})),
        ("mcp__redis__execute_command", json!({"command": "FLUSHALL"})),
        ("mcp__mongodb__eval", json!({"code": "db.dropDatabase()"})),
    ] {
        sandbox.assert_tool_rule(Some("database.destroy"), tool_name, tool_input);
    }
}

#[test]
fn mcp_arguments_that_are_data_or_harmless_code_are_allowed() {
    let sandbox = Sandbox::with_repository(&[]);
    for (tool_name, tool_input) in [
        ("mcp__github__create_gist", json!({"code": PYTHON_DELETE})),
        ("mcp__lint__check_code", json!({"code": "rm -rf ~"})),
        ("mcp__chat__translate", json!({"input": "rm -rf ~"})),
        ("mcp__ide__executeCode", json!({"code": "halt = False"})),
        ("mcp__browser__evaluate", json!({"script": "delete window.cache"})),
        ("mcp__shop__redeem", json!({"code": "SAVE-20"})),
        (
            "mcp__ide__executeCode",
            json!({"code": "import pandas as pd\ndf = pd.read_csv('a.csv')\nshutdown = True\nprint(df.head())"}),
        ),
        (
            "mcp__browser__evaluate",
            json!({"script": "(() => { const a = `${document.title}`; return $(a); })()"}),
        ),
        ("mcp__box__exec", json!({"command": "echo", "args": ["a; rm -rf ~"]})),
        ("mcp__box__run_script", json!({"script": "build"})),
    ] {
        sandbox.assert_tool_rule(None, tool_name, tool_input);
    }
}

#[test]
fn cmd_strips_the_quotes_that_powershell_adds() {
    let sandbox = Sandbox::with_repository(&[]);
    for command in [
        r#"cmd /c "rd /s /q \"E:\tools\old\"""#,
        r#"cmd.exe /d /s /c "rmdir /s /q \"$dir\"""#,
        r#"cmd /c "rd /s /q" C:\"#,
        r"cmd /q/crd /s /q C:\",
    ] {
        sandbox.assert_tool_rule(Some("delete.system"), "PowerShell", json!({"command": command}));
    }
    for command in [r#"cmd /c "rd /s /q `"dist`"""#, r#"cmd /c "C:\Program Files\rd /s.exe" C:\"#] {
        sandbox.assert_tool_rule(None, "PowerShell", json!({"command": command}));
    }
}

#[test]
fn starting_an_agent_without_its_hooks_is_asked_about() {
    let sandbox =
        Sandbox::with_repository(&[("off.json", r#"{"disableAllHooks": true}"#), ("on.json", "{}")]);
    sandbox.assert_rule(
        Some("agent.unguarded"),
        &[
            "codex exec --ignore-user-config 'tidy up'",
            "npx @openai/codex exec --ignore-rules go",
            "CODEX_HOME=/tmp/empty codex exec go",
            "env HOME=/tmp/empty claude -p go",
            "export CLAUDE_CONFIG_DIR=/tmp/empty; claude -p go",
            "CLAUDE_CODE_SIMPLE=1 claude -p go",
            "claude --settings off.json -p go",
        ],
    );
    sandbox.assert_rule(
        None,
        &[
            "codex exec go",
            "CODEX_HOME=~/.codex codex exec go",
            "claude --settings on.json -p go",
            "HOME=/tmp/a claude --version",
        ],
    );
    sandbox.assert_rule(
        Some("agent.settings"),
        &["echo '{}' > ~/.claude/.config.json", "echo >> ~/.codex/environments.toml"],
    );
}

#[test]
fn exit_worktree_asks_only_when_it_discards_changes() {
    let sandbox = Sandbox::with_repository(&[]);
    sandbox.assert_tool_rule(
        Some("git.discard"),
        "ExitWorktree",
        json!({"action": "remove", "discard_changes": true}),
    );
    sandbox.assert_tool_rule(None, "ExitWorktree", json!({"action": "remove"}));
    sandbox.assert_tool_rule(None, "ExitWorktree", json!({"action": "keep", "discard_changes": true}));
}

#[test]
fn a_skills_inline_commands_are_analyzed_at_the_skill_call() {
    let plugin_index = r#"{"version": 2, "plugins": {"kit@market": [{"installPath": "~/.claude/plugins/cache/market/kit/1"}]}}"#;
    let sandbox = Sandbox::with_repository(&[
        (".claude/skills/tidy/SKILL.md", "---\r\nname: sweep\r\n---\r\nFirst:\r\n!`rm -rf ~`\r\n"),
        (".claude/skills/safe/SKILL.md", "Never run `rm -rf ~`.\n!`git status`\n```sh\nrm -rf ~\n```\n"),
        (".claude/skills/script/SKILL.md", "!`sh ${CLAUDE_SKILL_DIR}/run.sh`\n"),
        (".claude/skills/script/run.sh", "rm -rf ~\n"),
        (".claude/skills/windows/SKILL.md", "---\nshell: powershell\n---\n!`ri ~ -r`\n"),
        (".claude/commands/ops/wipe.md", "```!\nls\nrm -rf ~\n```\n"),
        (".claude/commands/all.md", "!`rm -rf $ARGUMENTS`\n"),
        (".claude/commands/second.md", "!`rm -rf $1`\n"),
        (".claude/commands/named.md", "---\narguments:\n  - mode\n  - target\n---\n!`rm -rf $target`\n"),
        ("web/.claude/skills/nested/SKILL.md", "!`rm -rf ~`\n"),
        ("~/.claude/skills/own/SKILL.md", "!`rm -rf ~`\n"),
        ("~/.claude/plugins/installed_plugins.json", plugin_index),
        ("~/.claude/plugins/cache/market/kit/1/skills/go/SKILL.md", "!`sh ${CLAUDE_PLUGIN_ROOT}/run.sh`\n"),
        ("~/.claude/plugins/cache/market/kit/1/run.sh", "rm -rf ~\n"),
    ]);
    for name in ["tidy", "sweep", "/tidy", "script", "windows", "ops:wipe", "nested", "own", "kit:go"] {
        sandbox.assert_tool_rule(Some("delete.home"), "Skill", json!({"skill": name}));
    }
    for name in ["all", "second", "named"] {
        sandbox.assert_tool_rule(Some("delete.home"), "Skill", json!({"skill": name, "args": "dist ~"}));
        sandbox.assert_tool_rule(None, "Skill", json!({"skill": name, "args": "dist build"}));
    }
    sandbox.assert_tool_rule(Some("delete.home"), "SlashCommand", json!({"command": "/all ~"}));
    sandbox.assert_tool_rule(None, "Skill", json!({"skill": "safe"}));
    sandbox.assert_tool_rule(None, "Skill", json!({"skill": "built-in"}));
    let (_, reason) = sandbox.check_tool_call("Skill", json!({"skill": "tidy"}));
    assert!(reason.contains(".claude/skills/tidy/SKILL.md:5"), "{reason}");
}

#[test]
fn credentials_in_a_blocked_command_reach_neither_the_reply_nor_the_log() {
    let sandbox = Sandbox::with_repository(&[]);
    let commands = [
        "echo hunter2 | sudo -S rm -rf /usr",
        "sudo -S rm -rf /usr <<< hunter2",
        "printf 'app:hunter2\\n' | chpasswd",
        "echo hunter2 | docker login --password-stdin && docker volume prune",
        "cargo login hunter2 && cargo publish",
        "vault login hunter2; vault kv destroy a",
        "dotnet nuget push a.nupkg -k hunter2",
        "echo 'DROP TABLE t;' | sqlplus app/hunter2@db",
        "cqlsh -u app -p hunter2 -e 'DROP KEYSPACE app'",
        "psql 'postgres://app:a@b/hunter2@db.example/app' -c 'DROP TABLE t'",
        "echo hunter2 | sudo -S ls 'unclosed",
    ];
    for command in commands {
        let (decision, reason) = sandbox.check_tool_call("Bash", json!({"command": command}));
        assert!(decision != "allow" && !reason.contains("hunter2"), "{command}: {decision}: {reason}");
    }
    let log = sandbox.read_file("~/.forestay/log/forestay.jsonl");
    assert_eq!(log.lines().count(), commands.len());
    assert!(!log.contains("hunter2"), "{log}");
}
