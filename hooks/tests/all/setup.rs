//! install, uninstall and doctor, with no real host. tests/hosts has the rest.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::sandbox::{CommandOutput, Sandbox};

const CLAUDE_SETTINGS: &str = "~/.claude/settings.json";
const CURSOR_HOOKS: &str = "~/.cursor/hooks.json";
const INSTALLED_BINARY: &str = "~/.forestay/bin/forestay";

/// Every path below `directory`, with its mode and its content or target.
pub fn snapshot_directory(directory: &Path) -> BTreeMap<PathBuf, (u32, String)> {
    let mut entries = BTreeMap::new();
    for path in fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path()) {
        let meta = path.symlink_metadata().unwrap();
        if meta.is_dir() {
            entries.extend(snapshot_directory(&path));
        }
        let link = fs::read_link(&path).map(|target| target.display().to_string());
        let content = link.or_else(|_| fs::read_to_string(&path)).unwrap_or_default();
        entries.insert(path, (meta.permissions().mode(), content));
    }
    entries
}

fn read_settings(sandbox: &Sandbox, path: &str) -> Value {
    serde_json::from_str(sandbox.read_file(path).trim_start_matches('\u{feff}')).unwrap()
}

fn edit_settings(sandbox: &Sandbox, path: &str, change: impl FnOnce(&mut Value)) {
    let mut value = read_settings(sandbox, path);
    change(&mut value);
    sandbox.write_file(path, serde_json::to_string_pretty(&value).unwrap());
}

fn create_installed_sandbox(host: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.run_forestay(&["install", host]).assert_exit_code(0);
    sandbox
}

#[test]
fn only_pre_tool_events_fail_closed() {
    let sandbox = Sandbox::new();
    fs::create_dir(sandbox.resolve_path("~/.forestay")).unwrap();
    sandbox
        .run_forestay(&["install", "claude-code", "cursor"])
        .assert_exit_code(0)
        .assert_output_contains("live deny");
    let claude = read_settings(&sandbox, CLAUDE_SETTINGS);
    assert_eq!(
        claude["hooks"]["PreToolUse"],
        json!([{"hooks": [{
            "type": "command", "command": sandbox.resolve_path(INSTALLED_BINARY), "args": ["hook", "claude-code", "--home", sandbox.home],
            "timeout": 60, "onFailure": "block",
        }]}])
    );
    assert_eq!(claude.to_string().matches("onFailure").count(), 1);
    let cursor = read_settings(&sandbox, CURSOR_HOOKS);
    let events = cursor["hooks"].as_object().unwrap();
    let closed: Vec<_> = events.keys().filter(|event| events[*event][0]["failClosed"] == true).collect();
    assert_eq!(closed, ["preToolUse", "beforeShellExecution", "beforeReadFile", "beforeMCPExecution"]);
    assert_eq!(cursor["version"], 1);
    assert_eq!(
        fs::metadata(sandbox.resolve_path("~/.forestay")).unwrap().permissions().mode() & 0o777,
        0o700
    );
}

#[test]
fn install_is_idempotent_and_uninstall_restores_every_byte() {
    let user_hook = r#"{"matcher": "Bash", "hooks": [{"type": "command", "command": "mine"}]}"#;
    for (host, path, original) in [
        ("claude-code", CLAUDE_SETTINGS, String::new()),
        ("claude-code", CLAUDE_SETTINGS, "{}".into()),
        ("claude-code", CLAUDE_SETTINGS, r#"{"z":1.0,"a":"\u00e9\/","hooks":{"Stop":[]}}"#.into()),
        (
            "claude-code",
            CLAUDE_SETTINGS,
            "\u{feff}{\r\n\t\"model\": \"x\",\r\n\t\"hooks\": {}\r\n}\r\n".into(),
        ),
        (
            "claude-code",
            CLAUDE_SETTINGS,
            format!("{{\n    \"hooks\": {{\n        \"PreToolUse\": [\n{user_hook}\n]\n    }}\n}}"),
        ),
        ("cursor", CURSOR_HOOKS, "{\n  // mine\n  \"version\": 1 // keep\n}\n".into()),
        ("cursor", CURSOR_HOOKS, r#"{"version": 1, "hooks": {"stop": [{"command": "mine"}]}}"#.into()),
        ("cursor", CURSOR_HOOKS, "{\n}\n".into()),
    ] {
        let sandbox = Sandbox::new();
        fs::set_permissions(sandbox.write_file(path, &original), Permissions::from_mode(0o640)).unwrap();
        let before = snapshot_directory(&sandbox.root);
        sandbox.run_forestay(&["install"]).assert_exit_code(0);
        let after_first_install = snapshot_directory(&sandbox.root);
        assert_eq!(after_first_install[&sandbox.resolve_path(path)].0 & 0o777, 0o640);
        let text = sandbox.read_file(path);
        assert_eq!(text.contains('\r'), original.contains('\r'));
        assert!(!text.contains('\r') || text.matches('\n').count() == text.matches("\r\n").count());
        sandbox.run_forestay(&["install", host]).assert_exit_code(0);
        assert_eq!(snapshot_directory(&sandbox.root), after_first_install, "{original}");
        sandbox.run_forestay(&["uninstall"]).assert_exit_code(0);
        assert_eq!(snapshot_directory(&sandbox.root), before, "{original}");
    }
}

#[test]
fn home_with_special_characters_is_supported_and_restored() {
    let sandbox = Sandbox::with_home("o'b \"x\" $HOME `é`");
    let before = snapshot_directory(&sandbox.root);
    sandbox.run_forestay(&["install", "claude-code", "cursor"]).assert_exit_code(0);
    CommandOutput::from_command(
        sandbox.build_command(sandbox.resolve_path(INSTALLED_BINARY)).arg("doctor"),
        "",
    )
    .assert_exit_code(0);
    CommandOutput::from_command(
        sandbox.build_command(sandbox.resolve_path(INSTALLED_BINARY)).arg("uninstall"),
        "",
    )
    .assert_exit_code(0);
    assert_eq!(snapshot_directory(&sandbox.root), before);
}

#[test]
fn symlinked_settings_in_a_custom_config_directory_stay_a_symlink() {
    let mut sandbox = Sandbox::new();
    let real = sandbox.write_file("~/dotfiles/claude.json", "{\n  \"model\": \"x\"\n}\n");
    fs::create_dir(sandbox.resolve_path("~/moved")).unwrap();
    symlink(real, sandbox.resolve_path("~/moved/settings.json")).unwrap();
    let before = snapshot_directory(&sandbox.root);
    sandbox.env.push(("CLAUDE_CONFIG_DIR".into(), sandbox.resolve_path("~/moved").display().to_string()));
    sandbox.run_forestay(&["install"]).assert_exit_code(0);
    assert!(
        sandbox.resolve_path("~/moved/settings.json").is_symlink()
            && !sandbox.resolve_path("~/.claude").exists()
    );
    assert!(sandbox.read_file("~/dotfiles/claude.json").contains("PreToolUse"));
    sandbox.env.clear();
    sandbox.run_forestay(&["uninstall"]).assert_exit_code(0);
    assert_eq!(snapshot_directory(&sandbox.root), before);
}

#[test]
fn invalid_settings_are_unmodified_and_other_hosts_are_installed() {
    for (invalid_settings, cause) in [
        (&b"{\n  \"a\": 1,\n}"[..], "line 3"),
        (b"{} // note", "line 1"),
        (b"[]", "not a JSON object"),
        (br#"{"hooks": []}"#, "`hooks` is not an object"),
        (br#"{"hooks": {"Stop": {}}}"#, "`hooks.Stop` is not a list"),
        (b"\xff\xfe{\0}\0", "UTF-8"),
    ] {
        let sandbox = Sandbox::new();
        let path = sandbox.write_file(CLAUDE_SETTINGS, invalid_settings);
        sandbox
            .run_forestay(&["install", "claude-code", "cursor"])
            .assert_exit_code(1)
            .assert_output_contains(path.to_str().unwrap())
            .assert_output_contains(cause);
        sandbox.run_forestay(&["doctor", "claude-code"]).assert_exit_code(1).assert_output_contains(cause);
        sandbox.run_forestay(&["doctor", "cursor"]).assert_exit_code(0);
        sandbox.run_forestay(&["uninstall"]).assert_exit_code(0);
        assert_eq!(fs::read(path).unwrap(), invalid_settings);
    }
}

#[test]
fn uninstall_keeps_later_user_additions() {
    let sandbox = create_installed_sandbox("claude-code");
    let user_hook = json!({"type": "command", "command": "~/.forestay/bin/forestay log --json > hook.log"});
    edit_settings(&sandbox, CLAUDE_SETTINGS, |settings| {
        settings["model"] = "x".into();
        settings["hooks"]["Stop"][0]["hooks"].as_array_mut().unwrap().push(user_hook.clone());
    });
    sandbox.write_file("~/.claude/skills/forestay/SKILL.md", "my words");
    sandbox.write_file("~/.forestay/policy.toml", "");
    sandbox.run_forestay(&["install"]).assert_exit_code(0).assert_output_contains("kept your own");
    sandbox.run_forestay(&["uninstall"]).assert_exit_code(0).assert_output_contains("which you have edited");
    assert_eq!(
        read_settings(&sandbox, CLAUDE_SETTINGS),
        json!({"hooks": {"Stop": [{"hooks": [user_hook]}]}, "model": "x"})
    );
    assert_eq!(sandbox.read_file("~/.claude/skills/forestay/SKILL.md"), "my words");
    assert!(
        sandbox.resolve_path("~/.forestay/policy.toml").exists()
            && !sandbox.resolve_path(INSTALLED_BINARY).exists()
    );
}

#[test]
fn binary_is_kept_while_a_hook_references_it() {
    let sandbox = Sandbox::new();
    sandbox.run_forestay(&["install", "claude-code", "cursor"]).assert_exit_code(0);
    sandbox.run_forestay(&["uninstall", "cursor"]).assert_exit_code(0);
    sandbox.run_forestay(&["doctor"]).assert_exit_code(0);
    let valid_settings = sandbox.read_file(CLAUDE_SETTINGS);
    sandbox.write_file(CLAUDE_SETTINGS, &valid_settings[..valid_settings.len() / 2]);
    sandbox.run_forestay(&["uninstall"]).assert_exit_code(1).assert_output_contains("settings.json");
    assert!(sandbox.resolve_path(INSTALLED_BINARY).exists());
    // A corrupt manifest, an invalid policy and a trailing comma do not prevent uninstalling.
    sandbox.write_file(CLAUDE_SETTINGS, valid_settings.replacen("\"block\"", "\"block\",", 1));
    sandbox.write_file("~/.forestay/installed.json", "{");
    sandbox.write_file("~/.forestay/policy.toml", "[");
    sandbox.run_forestay(&["uninstall"]).assert_exit_code(0);
    assert!(
        !sandbox.read_file(CLAUDE_SETTINGS).contains("forestay")
            && !sandbox.resolve_path(INSTALLED_BINARY).exists()
    );
    assert!(!sandbox.resolve_path("~/.claude/skills/forestay-off/SKILL.md").exists());
}

#[test]
fn install_reports_missing_or_unknown_hosts() {
    Sandbox::new().run_forestay(&["install"]).assert_exit_code(1).assert_output_contains("name one");
    Sandbox::new()
        .run_forestay(&["install", "emacs"])
        .assert_exit_code(1)
        .assert_output_contains("is not a host");
    Sandbox::new()
        .run_forestay(&["install", "codex"])
        .assert_exit_code(1)
        .assert_output_contains("trust Forestay's hooks in the review");
    Sandbox::new()
        .run_forestay(&["uninstall"])
        .assert_exit_code(0)
        .assert_output_contains("was not installed");
}

#[test]
fn doctor_reports_altered_disabled_or_ineffective_hook_and_install_repairs_it() {
    let sandbox = create_installed_sandbox("claude-code");
    assert_eq!(sandbox.run_forestay(&["doctor", "--json"]).assert_exit_code(0).parse_json()["ok"], true);
    sandbox.run_forestay(&["doctor", "cursor"]).assert_exit_code(1).assert_output_contains("not installed");

    edit_settings(&sandbox, CLAUDE_SETTINGS, |settings| {
        settings["hooks"]["PreToolUse"][0]["matcher"] = "Read".into()
    });
    sandbox
        .run_forestay(&["doctor"])
        .assert_exit_code(1)
        .assert_output_contains("altered")
        .assert_output_contains("PreToolUse");
    sandbox.run_forestay(&["install"]).assert_exit_code(0);
    assert_eq!(read_settings(&sandbox, CLAUDE_SETTINGS)["hooks"]["PreToolUse"].as_array().unwrap().len(), 1);

    sandbox.write_file(INSTALLED_BINARY, "#!/bin/sh\necho {}\n");
    sandbox
        .run_forestay(&["doctor"])
        .assert_exit_code(1)
        .assert_output_contains("stale")
        .assert_output_contains("would let an agent delete");
    fs::remove_file(sandbox.resolve_path(INSTALLED_BINARY)).unwrap();
    sandbox.run_forestay(&["doctor"]).assert_exit_code(1).assert_output_contains("is missing");
    sandbox.run_forestay(&["install"]).assert_exit_code(0);

    sandbox.write_file(".claude/settings.json", r#"{"disableAllHooks": true}"#);
    sandbox.run_forestay(&["doctor"]).assert_exit_code(1).assert_output_contains("disableAllHooks");
    sandbox.write_file(".claude/settings.local.json", r#"{"disableAllHooks": false}"#);
    sandbox.run_forestay(&["doctor"]).assert_exit_code(0);
}

#[test]
fn an_old_claude_code_gets_the_shell_form_and_is_reported() {
    let sandbox = Sandbox::new();
    let claude = sandbox.write_file("~/../bin/claude", "#!/bin/sh\necho '2.1.294 (Claude Code)'\n");
    fs::set_permissions(claude, Permissions::from_mode(0o755)).unwrap();
    sandbox
        .run_forestay(&["install"])
        .assert_exit_code(1)
        .assert_output_contains("2.1.294 is too old to fail closed")
        .assert_output_contains("live deny");
    assert!(!sandbox.read_file(CLAUDE_SETTINGS).contains("\"args\""));
}

#[test]
fn doctor_reports_entries_that_make_cursor_discard_the_file() {
    for (event, entry, cause) in [
        ("afterLunch", json!({"command": "x"}), "afterLunch"),
        ("sessionEnd", json!({"run": "x"}), "has no `command`"),
        ("sessionEnd", json!({"command": "notify https://example.com"}), "as a comment"),
    ] {
        let sandbox = create_installed_sandbox("cursor");
        edit_settings(&sandbox, CURSOR_HOOKS, |settings| settings["hooks"][event] = json!([entry]));
        sandbox.run_forestay(&["doctor"]).assert_exit_code(1).assert_output_contains(cause);
    }
}

#[test]
fn json_comment_is_drift_only_if_the_host_rejects_it() {
    for (host, path, code) in [("claude-code", CLAUDE_SETTINGS, 1), ("cursor", CURSOR_HOOKS, 0)] {
        let sandbox = create_installed_sandbox(host);
        sandbox.run_forestay(&["approve", "--yes"]).assert_exit_code(0);
        sandbox.write_file(path, format!("// mine\n{}", sandbox.read_file(path)));
        let status = sandbox.run_forestay(&["status"]).assert_exit_code(code).stdout;
        assert_eq!(status.contains("makes the host ignore it"), code == 1, "{status}");
    }
}

#[test]
fn cursor_can_ask_with_a_comment_in_its_file() {
    let sandbox = create_installed_sandbox("cursor");
    sandbox.write_file(CURSOR_HOOKS, format!("// mine\n{}", sandbox.read_file(CURSOR_HOOKS)));
    let call = json!({
        "hook_event_name": "preToolUse", "cursor_version": "3",
        "tool_name": "Shell", "tool_input": {"command": "git push --force"},
    });
    assert_eq!(sandbox.run_hook("cursor", &call), json!({}));
}

#[test]
fn cursors_version_may_have_a_decimal_point() {
    for (version, code) in [("1.0", 0), ("1.5", 1), ("\"1\"", 1)] {
        let sandbox = Sandbox::new();
        sandbox.write_file(CURSOR_HOOKS, format!("{{\"version\": {version}}}"));
        sandbox.run_forestay(&["install"]).assert_exit_code(code);
    }
}

#[test]
fn skill_saved_in_another_encoding_is_user_owned() {
    let sandbox = create_installed_sandbox("claude-code");
    let skill = sandbox.write_file("~/.claude/skills/forestay/SKILL.md", b"\xff\xfea\0");
    sandbox.run_forestay(&["install"]).assert_exit_code(0).assert_output_contains("kept your own");
    sandbox.run_forestay(&["uninstall"]).assert_exit_code(0).assert_output_contains("which you have edited");
    assert!(skill.exists() && !sandbox.resolve_path("~/.claude/skills/forestay-off").exists());
}

#[test]
fn commands_are_user_only_and_the_skill_is_model_invocable() {
    let sandbox = create_installed_sandbox("cursor");
    let off = sandbox.read_file("~/.cursor/skills/forestay-off/SKILL.md");
    assert!(off.contains("\ndisable-model-invocation: true\n"));
    assert!(off.contains(&format!("`{} off", sandbox.resolve_path(INSTALLED_BINARY).display())));
    assert!(!sandbox.read_file("~/.cursor/skills/forestay/SKILL.md").contains("disable-model-invocation"));
}

#[test]
fn install_updates_the_baseline_before_it_releases_the_state_lock() {
    let sandbox = create_installed_sandbox("claude-code");
    // Replacing an approved entry is recorded by the last baseline update of an install.
    edit_settings(&sandbox, CLAUDE_SETTINGS, |settings| {
        settings["hooks"]["PreToolUse"][0]["matcher"] = "Read".into()
    });
    sandbox.run_forestay(&["approve", "--yes"]).assert_exit_code(0);
    // Install runs this stub while it holds the lock. The stub blocks until the test opens the FIFO.
    let stub = sandbox
        .write_file("~/../bin/claude", "#!/bin/sh\nif [ -p ~/fifo ]; then cat ~/fifo; rm ~/fifo; fi\n");
    fs::set_permissions(stub, Permissions::from_mode(0o755)).unwrap();
    CommandOutput::from_command(sandbox.build_command("mkfifo").arg(sandbox.resolve_path("~/fifo")), "")
        .assert_exit_code(0);

    let ledger_path = "~/.forestay/ledger/claude-code-user.jsonl";
    let initial_ledger = sandbox.read_file(ledger_path);
    let state_directory = fs::File::open(sandbox.resolve_path("~/.forestay")).unwrap();
    let ledger_at_unlock = std::thread::scope(|scope| {
        let waiter = scope.spawn(|| {
            fs::write(sandbox.resolve_path("~/fifo"), "").unwrap();
            state_directory.lock().unwrap();
            sandbox.read_file(ledger_path)
        });
        let install = sandbox.run_forestay(&["install", "claude-code"]);
        // Unblocks the waiter if install never ran the stub.
        let _fifo = fs::File::options().read(true).write(true).open(sandbox.resolve_path("~/fifo"));
        install.assert_exit_code(0);
        waiter.join().unwrap()
    });
    assert_ne!(ledger_at_unlock, initial_ledger);
    assert_eq!(sandbox.read_file(ledger_path), ledger_at_unlock);
    sandbox.run_forestay(&["status"]).assert_exit_code(0);
}
