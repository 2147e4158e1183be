//! Files that a kill or a full disk left with a partial last line.

use std::fs;

use serde_json::{Value, json};

use crate::events::{assert_decisions, create_repository, make_event};

const LOG_PATH: &str = "~/.forestay/log/forestay.jsonl";

fn make_record(call: &str) -> String {
    json!({"version": 1, "time": "2020-01-01T00:00:00.000Z", "event": "deny", "call": call}).to_string()
}

#[test]
fn a_record_starts_on_its_own_line() {
    let sandbox = create_repository();
    let record = make_record("old");
    for (existing, line_count) in [("", 1), (&record[..20], 2), (&record, 2), (&format!("{record}\n"), 2)] {
        sandbox.write_file(LOG_PATH, existing);
        assert_decisions(&sandbox, "ask", &["git push --force"]);
        let log = sandbox.read_file(LOG_PATH);
        assert_eq!(log.lines().count(), line_count, "{log}");
        assert_eq!(
            serde_json::from_str::<Value>(log.lines().last().unwrap()).unwrap()["call"],
            "git push --force"
        );
    }
}

#[test]
fn every_complete_record_of_a_corrupt_log_is_read() {
    let sandbox = create_repository();
    let [a, b, c, d, e] = ["a", r#"b {"version":1}"#, "c", "d", "e"].map(make_record);
    sandbox.write_file(LOG_PATH, format!("{a}{b}\n{}{c}{}{d}\n\0\0\0{e}", &a[..30], &a[..4]));
    let run = sandbox
        .run_forestay(&["log", "--json"])
        .assert_exit_code(0)
        .assert_output_contains("2 corrupt lines");
    assert_eq!(run.stdout, [a, b, c, d, e, String::new()].join("\n"));
}

#[test]
fn session_state_records_start_on_their_own_line() {
    let sandbox = create_repository();
    let start_session = |id: &str| {
        let mut payload = make_event(&sandbox, "claude-code", "SessionStart", json!({}));
        payload["session_id"] = id.into();
        sandbox.run_hook("claude-code", &payload)
    };
    let find_file = |directory: &str| {
        fs::read_dir(sandbox.resolve_path(directory)).unwrap().next().unwrap().unwrap().path()
    };
    sandbox.write_file("CLAUDE.md", "unapproved");
    start_session("first");
    let paths = [
        find_file("~/.forestay/bundle-sessions/v1"),
        find_file("~/.forestay/drift-sessions/v1"),
        find_file("~/.forestay/session-starts/v1").join("starts.jsonl"),
    ];
    paths.iter().for_each(|path| fs::write(path, "partial").unwrap());
    start_session("first");
    for path in paths {
        let text = fs::read_to_string(&path).unwrap();
        assert!(text.starts_with("partial\n") && text.lines().count() > 1, "{path:?}: {text}");
    }
}
