//! The keys, log, tokens, session state, install, policies and signed records that release 0.1.0 wrote remain usable.
//! The commands in hook payloads are never run.

#![cfg(target_os = "linux")]

use std::fs;
use std::path::Path;
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};

use crate::bundle_cli::{FAILING_BUNDLE, PASSING_BUNDLE};
use crate::mount_namespace::make_mounted_command;
use crate::repository::parse_decision;
use crate::sandbox::{CommandOutput, Sandbox};
use crate::setup::snapshot_directory;

const PROJECT: &str = "/mnt/home/project";
const TOKEN_DIRECTORY: &str = ".forestay/controls/v1/";
const INSTALLED_BINARY: &str = "~/.forestay/bin/forestay";

/// A sandbox with the files of the fixture, except its override tokens.
struct ReleaseState {
    sandbox: Sandbox,
    fixture: Value,
}

impl ReleaseState {
    fn restore() -> Self {
        let fixture = serde_json::from_str(include_str!("../fixtures/release-0.1.0-state.json")).unwrap();
        let state = Self { sandbox: Sandbox::new(), fixture };
        let text_files = state.iter_files("inputs", "").chain(state.iter_files("outputs", ""));
        for (path, text) in text_files.filter(|(path, _)| !path.starts_with(TOKEN_DIRECTORY)) {
            state.sandbox.write_file(&format!("~/{path}"), text);
        }
        for (path, hex_digits) in state.iter_files("binary_outputs", "") {
            state.sandbox.write_file(&format!("~/{path}"), hex::decode(hex_digits).unwrap());
        }
        state.sandbox.write_file("passed.decision.zip", PASSING_BUNDLE);
        state.sandbox.write_file("failed.decision.zip", FAILING_BUNDLE);
        // The fixture omits the binary. A scan records only that it exists.
        state.sandbox.write_file(INSTALLED_BINARY, "");
        state.sandbox.commit_files(&[]);
        state
    }

    /// Iterates over the paths and contents in `section` whose path starts with `prefix`.
    fn iter_files(&self, section: &str, prefix: &str) -> impl Iterator<Item = (&str, &str)> {
        let files = self.fixture[section].as_object().unwrap().iter();
        files
            .filter(move |(path, _)| path.starts_with(prefix))
            .map(|(path, text)| (path.as_str(), text.as_str().unwrap()))
    }

    fn get_string(&self, key: &str) -> &str {
        self.fixture[key].as_str().unwrap()
    }

    fn get_creation_time_ms(&self) -> u64 {
        self.fixture["time_ms"].as_u64().unwrap()
    }

    /// Restores the tokens of `kind`. The expiry in each file name is shifted, so that the token has the remaining
    /// lifetime that it had when the fixture was created.
    fn restore_tokens(&self, kind: &str) {
        let (prefix, now_ms) = (format!("{TOKEN_DIRECTORY}{kind}."), get_unix_time().as_millis() as u64);
        for (path, record) in self.iter_files("outputs", &prefix) {
            let (expires_ms, key) = path[prefix.len()..].split_once('.').unwrap();
            let remaining_ms = expires_ms.parse::<u64>().unwrap() - self.get_creation_time_ms();
            self.sandbox.write_file(&format!("~/{prefix}{}.{key}", now_ms + remaining_ms), record);
        }
    }

    /// Sets the start time of every session, which the stop hook compares with the change time of each bundle.
    fn set_session_start_time(&self, unix_seconds: u64) {
        for (path, text) in self.iter_files("outputs", ".forestay/bundle-sessions/") {
            let first_entry: Value = serde_json::from_str(text.lines().next().unwrap()).unwrap();
            let text = text.replacen(&first_entry["started"].to_string(), &unix_seconds.to_string(), 1);
            self.sandbox.write_file(&format!("~/{path}"), text);
        }
    }

    /// Installs the current build, as an upgrade does.
    fn copy_installed_binary(&self) {
        fs::copy(env!("CARGO_BIN_EXE_forestay"), self.sandbox.resolve_path(INSTALLED_BINARY)).unwrap();
    }

    /// Stored state is bound to absolute paths, so this runs where the fixture was written.
    fn run_with_stdin(&self, args: &[&str], stdin: &str) -> CommandOutput {
        let mut command =
            make_mounted_command(&self.sandbox, &self.sandbox.root, "/mnt", Path::new(PROJECT), args);
        CommandOutput::from_command(command.env("HOME", "/mnt/home"), stdin)
    }

    #[track_caller]
    fn run_successfully(&self, args: &[&str]) -> CommandOutput {
        self.run_with_stdin(args, "").assert_exit_code(0)
    }

    /// `fields` are added to an event of session `s1`.
    fn send_event(&self, hook_arguments: &[&str], name: &str, fields: Value) -> Value {
        let mut payload = json!({"hook_event_name": name, "session_id": "s1", "cwd": PROJECT});
        payload.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        let args = [&["hook"], hook_arguments].concat();
        self.run_with_stdin(&args, &payload.to_string()).assert_exit_code(0).parse_json()
    }

    fn get_decision(&self, host: &str, command: &str) -> String {
        parse_decision(&self.send_event(&[host], "PreToolUse", make_bash_call(command))).0
    }

    fn get_log_text(&self) -> &str {
        self.fixture["outputs"][".forestay/log/forestay.jsonl"].as_str().unwrap()
    }
}

fn get_unix_time() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap()
}

fn make_bash_call(command: &str) -> Value {
    json!({"tool_name": "Bash", "tool_input": {"command": command}})
}

fn parse_json_lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn old_identity_produces_the_same_bundle_signature() {
    let state = ReleaseState::restore();
    let old_signature = state.sandbox.read_file("passed.decision.zip.dsse.json");
    state
        .run_successfully(&["verify", "--key", state.get_string("public_key"), "passed.decision.zip"])
        .assert_output_contains("signed by trusted key");
    fs::remove_file(state.sandbox.resolve_path("passed.decision.zip.dsse.json")).unwrap();
    let report = state.run_successfully(&["sign", "--json", "passed.decision.zip"]).parse_json();
    assert_eq!(report["public_key"], state.get_string("public_key"));
    assert_eq!(state.sandbox.read_file("passed.decision.zip.dsse.json"), old_signature);
}

#[test]
fn old_drift_key_authenticates_the_approval_log_and_masked_values() {
    let state = ReleaseState::restore();
    let status = state
        .run_with_stdin(&["status", "--json", "--host", "claude-code"], "")
        .assert_exit_code(1)
        .parse_json();
    let host = &status["hosts"][0];
    assert_eq!(host["digest"], state.get_string("approval_log_digest"));
    assert_eq!(
        Vec::from_iter(
            host["changes"].as_array().unwrap().iter().map(|change| change["name"].as_str().unwrap())
        ),
        [".claude/rules/new.md", "node_modules/vendored/CLAUDE.md"]
    );
}

#[test]
fn old_log_is_read_without_loss_and_extended() {
    let state = ReleaseState::restore();
    let output = state.run_successfully(&["log", "--json"]);
    assert_eq!((output.stdout.as_str(), output.stderr.as_str()), (state.get_log_text(), ""));
    state.run_successfully(&["log", "--count"]).assert_output_contains("     2      0      0  git.branch\n");
    assert_eq!(state.get_decision("claude-code", "git stash clear"), "deny");
    let records = parse_json_lines(&state.run_successfully(&["log", "--json"]).stdout);
    assert_eq!(records.len(), state.get_log_text().lines().count() + 1);
}

#[test]
fn old_denied_token_can_be_allowed() {
    let state = ReleaseState::restore();
    state.restore_tokens("refused");
    let records = parse_json_lines(state.get_log_text());
    let record = records.iter().find(|record| record["call"] == "git branch -D pending").unwrap();
    state
        .run_successfully(&["allow", record["id"].as_str().unwrap()])
        .assert_output_contains("git branch -D pending");
    assert_eq!(state.get_decision("codex", "git branch -D pending"), "allow");
}

#[test]
fn old_allow_token_applies_once_to_its_call() {
    let state = ReleaseState::restore();
    state.restore_tokens("allowed");
    let decisions = ["other", "allowed", "allowed"]
        .map(|branch| state.get_decision("codex", &format!("git branch -D {branch}")));
    assert_eq!(decisions, ["deny", "allow", "deny"]);
}

#[test]
fn old_skip_tokens_each_allow_one_call() {
    let state = ReleaseState::restore();
    state.restore_tokens("skip");
    assert_eq!(
        [(); 3].map(|()| state.get_decision("claude-code", "git stash drop")),
        ["allow", "allow", "deny"]
    );
}

#[test]
fn old_consumed_token_applies_to_later_events_of_its_call() {
    let state = ReleaseState::restore();
    state.restore_tokens("spent");
    let decisions = ["t2", "t1"].map(|parent_id| {
        let mut call = make_bash_call("git stash drop");
        call["parent_tool_use_id"] = parent_id.into();
        parse_decision(&state.send_event(&["codex"], "PreToolUse", call)).0
    });
    assert_eq!(decisions, ["deny", "allow"]);
}

#[test]
fn old_off_token_applies_until_it_is_revoked() {
    let state = ReleaseState::restore();
    state.restore_tokens("off");
    assert_eq!(state.get_decision("claude-code", "git stash drop"), "allow");
    state.run_successfully(&["on"]);
    assert_eq!(state.get_decision("claude-code", "git stash drop"), "deny");
}

#[test]
fn old_bundle_session_keeps_its_overridden_call() {
    let state = ReleaseState::restore();
    let decisions = ["t1", "t2"].map(|tool_use_id| {
        let mut call = make_bash_call("unzip -p failed.decision.zip");
        call["tool_use_id"] = tool_use_id.into();
        state.send_event(&["codex"], "PostToolUse", call)["decision"].take()
    });
    assert_eq!(decisions, [Value::Null, "block".into()]);
}

#[test]
fn old_bundle_session_keeps_its_start_time_and_expected_bundle() {
    let state = ReleaseState::restore();
    state.sandbox.write_file("~/out/later.decision.zip", FAILING_BUNDLE);
    let send_stop = || state.send_event(&["claude-code"], "Stop", json!({}));
    state.set_session_start_time(get_unix_time().as_secs() + 3600);
    assert_eq!(send_stop(), json!({}));
    state.set_session_start_time(0);
    let reply = send_stop();
    assert!(reply["reason"].as_str().unwrap().contains("FAIL /mnt/home/out/later.decision.zip"), "{reply}");
    // A failure's fingerprint includes the file's change time, so only the entry's key can be compared.
    let (path, old_text) = state
        .iter_files("outputs", ".forestay/bundle-sessions/")
        .find(|(_, text)| text.contains("lifted"))
        .unwrap();
    for text in [old_text, &state.sandbox.read_file(&format!("~/{path}"))] {
        assert_eq!(parse_json_lines(text).last().unwrap()["told"].as_str().unwrap().len(), 32);
    }
    assert_eq!(send_stop(), json!({}));
}

#[test]
fn old_drift_session_keeps_reported_changes_and_queued_notices() {
    let state = ReleaseState::restore();
    let start_session = |session_id: &str| {
        state.send_event(&["claude-code"], "SessionStart", json!({"session_id": session_id}))
    };
    let (_, queued_notice) =
        state.iter_files("outputs", ".forestay/drift-sessions/v1/waiting-").next().unwrap();
    assert_eq!(start_session("s3")["systemMessage"], queued_notice.trim_end());
    assert_eq!(start_session("s3"), json!({}));
    assert!(start_session("new")["systemMessage"].as_str().unwrap().contains(".claude/rules/new.md added"));
}

#[test]
fn old_loaded_directory_is_still_scanned_at_session_start() {
    let state = ReleaseState::restore();
    let is_scanned_in_session = |session_id: &str| {
        state.send_event(&["claude-code"], "SessionStart", json!({"session_id": session_id}));
        let sbom =
            state.run_successfully(&["sbom", "--host", "claude-code", "--session", session_id]).parse_json();
        sbom["components"].to_string().contains("node_modules/vendored/CLAUDE.md")
    };
    assert!(is_scanned_in_session("with-state"));
    let (path, _) = state.iter_files("outputs", ".forestay/drift-sessions/v1/folders-").next().unwrap();
    fs::remove_file(state.sandbox.home.join(path)).unwrap();
    assert!(!is_scanned_in_session("without-state"));
}

#[test]
fn old_plugin_only_session_is_still_handled_by_the_plugin() {
    let state = ReleaseState::restore();
    state.copy_installed_binary();
    let decisions = ["s4", "s1"].map(|session_id| {
        let mut call = make_bash_call("git stash drop");
        call["session_id"] = session_id.into();
        let arguments = ["codex", "--home", "/mnt/home", "--plugin", "/mnt/home/.codex"];
        parse_decision(&state.send_event(&arguments, "PreToolUse", call)).0
    });
    assert_eq!(decisions, ["deny", "allow"]);
}

#[test]
fn old_install_passes_doctor() {
    let state = ReleaseState::restore();
    state.copy_installed_binary();
    state
        .run_successfully(&["doctor", "claude-code", "cursor"])
        .assert_output_contains("hooks are registered in /mnt/home/.claude/settings.json")
        .assert_output_contains("hooks are registered in /mnt/home/.cursor/hooks.json");
    // Only Codex can confirm its trust entries, and the sandbox has no Codex.
    state
        .run_with_stdin(&["doctor", "codex"], "")
        .assert_output_contains("hooks are registered in /mnt/home/.codex/hooks.json")
        .assert_output_contains("live deny");
}

#[test]
fn old_install_is_removed_exactly() {
    let state = ReleaseState::restore();
    state.copy_installed_binary();
    state.run_successfully(&["uninstall"]);
    for (directory, file_name) in [(".claude", "settings.json"), (".codex", "config.toml")] {
        let path = format!("{directory}/{file_name}");
        assert_eq!(state.sandbox.read_file(&format!("~/{path}")), state.fixture["inputs"][&path]);
        let remaining_paths = snapshot_directory(&state.sandbox.home.join(directory)).into_keys();
        assert_eq!(Vec::from_iter(remaining_paths), [state.sandbox.home.join(path)]);
    }
    for path in ["~/.cursor", "~/.forestay/installed.json", INSTALLED_BINARY] {
        assert!(!state.sandbox.resolve_path(path).exists(), "{path}");
    }
}

#[test]
fn old_user_policy_loads_without_warnings_and_applies() {
    let state = ReleaseState::restore();
    let report = state.run_successfully(&["rules", "--test", "--json"]).parse_json();
    assert_eq!((&report["failures"], &report["warnings"]), (&json!([]), &json!([])));
    for (command, expected_decision) in [
        ("git push", "ask"),
        ("git stash drop", "deny"),
        ("echo x > ~/thesis/notes.md", "deny"),
        ("cat product.license", "deny"),
        ("rm -rf ~/scratch/old", "allow"),
        ("kubectl get pods --context prod", "ask"),
        ("echo x > schema.sql", "ask"),
    ] {
        assert_eq!(state.get_decision("claude-code", command), expected_decision, "{command}");
    }
    state
        .run_successfully(&["verify", "passed.decision.zip"])
        .assert_output_contains("claim done_receipt/v2 (pinned); case \"tide-table-interpolation\" (pinned)");
}

#[test]
fn old_project_policy_approval_loosens_until_it_is_revoked() {
    let state = ReleaseState::restore();
    assert_eq!(state.get_decision("claude-code", "git gc --prune=now"), "allow");
    state.run_successfully(&["revoke"]);
    assert_eq!(state.get_decision("claude-code", "git gc --prune=now"), "ask");
}

#[test]
fn old_attestation_and_sbom_are_trusted_as_of_their_creation() {
    let state = ReleaseState::restore();
    let creation_time = SystemTime::UNIX_EPOCH + Duration::from_millis(state.get_creation_time_ms());
    let creation_time = humantime::format_rfc3339(creation_time).to_string();
    let (record_path, _) = state.iter_files("outputs", ".forestay/records/").next().unwrap();
    let attestation_directory = format!("/mnt/home/{}", record_path.rsplit_once('/').unwrap().0);
    for (directory, file_count) in [(attestation_directory.as_str(), 5), ("/mnt/home/sbom", 4)] {
        let reports = parse_json_lines(
            &state.run_successfully(&["verify", "--json", "--at", &creation_time, directory]).stdout,
        );
        assert_eq!(reports.len(), file_count);
        for report in reports {
            assert_eq!(report["decision"], "trusted", "{report}");
            assert_eq!(report["signer"], state.get_string("public_key"));
        }
    }
}

#[test]
fn old_sbom_matches_the_one_built_from_its_session_start() {
    let state = ReleaseState::restore();
    state.run_successfully(&["sbom", "--host", "claude-code", "--session", "s1", "--out", "/mnt/new"]);
    for (old_file, new_file) in [
        ("sbom.cdx.json", "sbom.cdx.json"),
        ("sbom.dsse.json", "sbom.cdx.json"),
        ("sbom.minimal.json", "sbom.minimal.json"),
    ] {
        state
            .run_successfully(&[
                "diff",
                &format!("/mnt/home/sbom/{old_file}"),
                &format!("/mnt/new/{new_file}"),
            ])
            .assert_output_contains("The two SBOMs describe the same agent.");
    }
}
