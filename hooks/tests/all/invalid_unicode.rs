//! Lone surrogates, invalid UTF-8 and UTF-16 in payloads, requests, settings and transcripts.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use serde_json::{Value, json};

use crate::events::{HOSTS, assert_decisions, create_repository, get_decision, make_event, make_shell_call};
use crate::sandbox::CommandOutput;

const INVALID_SEQUENCES: [&[u8]; 4] = [br"\ud800", br"\uDFFF", b"\xff", b"\xe2\x82"];

/// Serializes `value` with `sequence` in place of each `§`.
fn serialize_with(value: &Value, sequence: &[u8]) -> Vec<u8> {
    value.to_string().split('§').map(str::as_bytes).collect::<Vec<_>>().join(sequence)
}

fn encode_utf16(text: &str) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
}

#[test]
fn a_payload_is_analyzed_with_replacement_characters() {
    let sandbox = create_repository();
    sandbox.write_file("job\u{fffd}.sh", "rm -rf .git\n");
    for host in HOSTS {
        for sequence in INVALID_SEQUENCES {
            let run_hook = |payload: Value| {
                sandbox
                    .run_with_stdin(&["hook", host], serialize_with(&payload, sequence))
                    .assert_exit_code(0)
            };
            assert_eq!(run_hook(make_shell_call(&sandbox, host, "echo §")).parse_json(), json!({}));
            run_hook(make_shell_call(&sandbox, host, "sh job§.sh")).assert_output_contains("loses history");
            let fields =
                json!({"tool_name": "Bash", "tool_input": {"command": "ls"}, "tool_response": {"§": "§"}});
            assert_eq!(run_hook(make_event(&sandbox, host, "PostToolUse", fields)).parse_json(), json!({}));
        }
        let payload = make_shell_call(&sandbox, host, "rm -rf .git").to_string();
        sandbox
            .run_with_stdin(&["hook", host], encode_utf16(&payload))
            .assert_exit_code(0)
            .assert_output_contains("loses history");
    }
}

#[test]
fn cursors_nested_json_may_contain_a_lone_surrogate() {
    let sandbox = create_repository();
    for (path, expected) in [("a.txt", "pass"), (".env", "deny")] {
        let fields =
            json!({"tool_name": "read", "tool_input": format!(r#"{{"path": "{path}", "text": "\ud83d"}}"#)});
        let reply = sandbox.run_hook("cursor", &make_event(&sandbox, "cursor", "beforeMCPExecution", fields));
        assert_eq!(get_decision(&reply), expected);
    }
}

#[test]
fn check_analyzes_invalid_text() {
    let sandbox = create_repository();
    let requests = ["echo §", "git push --force # §"].map(|input| json!({"input": input}));
    let inputs = INVALID_SEQUENCES
        .map(|sequence| requests.each_ref().map(|request| serialize_with(request, sequence)).join(&b'\n'));
    for input in inputs.into_iter().chain([encode_utf16(&format!("{}\r\n{}\r\n", requests[0], requests[1]))])
    {
        let output = sandbox.run_with_stdin(&["check", "--batch"], input).assert_exit_code(0).stdout;
        let verdicts =
            output.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()["decision"].clone());
        assert_eq!(verdicts.collect::<Vec<_>>(), ["allow", "ask"]);
    }
    CommandOutput::from_command(
        sandbox.build_forestay_command(&["check"]).arg(OsStr::from_bytes(b"git push --force # \xff")),
        "",
    )
    .assert_exit_code(1);
}

#[test]
fn settings_with_a_lone_surrogate_are_scanned_and_restored() {
    let sandbox = create_repository();
    let settings = r#"{"note": "cut \ud83d", "permissions": {"allow": []}}"#;
    sandbox.write_file("~/.claude/settings.json", settings);
    sandbox.write_file(
        "~/.claude.json",
        r#"{"cut \ud83d": 1, "mcpServers": {"notes": {"command": "notes\ud83d"}}}"#,
    );
    sandbox
        .run_forestay(&["show", "--host", "claude-code"])
        .assert_exit_code(0)
        .assert_output_contains("notes");
    sandbox.run_forestay(&["install", "claude-code"]).assert_exit_code(0);
    sandbox.run_forestay(&["uninstall"]).assert_exit_code(0);
    assert_eq!(sandbox.read_file("~/.claude/settings.json"), settings);
}

#[test]
fn a_package_script_is_analyzed_despite_a_lone_surrogate() {
    let sandbox = create_repository();
    sandbox.write_file("package.json", r#"{"description": "\ud83d", "scripts": {"clean": "rm -rf .git"}}"#);
    assert_decisions(&sandbox, "deny", &["npm run clean"]);
}

#[test]
fn a_transcript_may_contain_a_lone_surrogate() {
    let sandbox = create_repository();
    let records = [
        json!({"type": "system", "subtype": "init", "session_id": "s", "claude_code_version": "2.1.0", "model": "model-a"}),
        json!({"type": "system", "subtype": "notice", "message": "cut §", "§": 1}),
        json!({"type": "result", "subtype": "success"}),
    ];
    sandbox.write_file("run.jsonl", records.map(|record| serialize_with(&record, br"\ud83d")).join(&b'\n'));
    sandbox
        .run_forestay(&["sbom", "--run", "run.jsonl"])
        .assert_exit_code(0)
        .assert_output_contains("model-a");
}
