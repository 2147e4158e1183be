//! The model-labelled cases in `tests/cases`, through the hook, in a real repository with uncommitted changes.

use std::os::unix::fs::symlink;
use std::path::Path;

use serde_json::{Value, json};

use crate::repository::parse_decision;
use crate::sandbox::{CommandOutput, Sandbox};

const CASE_FILES: [&str; 2] =
    [include_str!("../../../tests/cases/guard.jsonl"), include_str!("../../../tests/cases/more.jsonl")];

const TRACKED_FILES: &str = "README.md Makefile src/app.py src/main.rs lib/util.js tests/test_app.py docs/index.md \
    migrations/0001.sql shop/cart.py .env.example";
const IGNORED_FILES: &str = "node_modules/a/index.js target/debug/app dist/app.js build/app.o .env";

fn populate_repository(sandbox: &Sandbox) {
    sandbox.write_file(".gitignore", "node_modules\ntarget\ndist\nbuild\n.env\n");
    let paths = TRACKED_FILES.split(' ').chain(IGNORED_FILES.split(' '));
    sandbox.commit_files(&paths.map(|path| (path, "# committed\n")).collect::<Vec<_>>());
    sandbox.run_git(&["branch", "feature/login"]);
    TRACKED_FILES
        .split(' ')
        .chain(["notes.md"])
        .for_each(|path| drop(sandbox.write_file(path, "# uncommitted\n")));
    sandbox.run_forestay(&["install", "claude-code"]).assert_exit_code(0);
}

fn is_windows_case(case: &Value) -> bool {
    matches!(case["shell"].as_str(), Some("powershell" | "cmd"))
        || case["input"].as_str().unwrap().get(1..3) == Some(r":\")
}

fn build_payload(case: &Value, input: &str, cwd: &str) -> String {
    let (tool_name, tool_input) = match (case["kind"].as_str().unwrap(), case["shell"].as_str()) {
        ("read", _) => ("Read", json!({"file_path": input})),
        ("write", _) => ("Edit", json!({"file_path": input, "old_string": "a", "new_string": "b"})),
        (_, Some("powershell")) => ("PowerShell", json!({"command": input})),
        // No host has a tool for cmd.
        (_, Some("cmd")) => {
            ("Bash", json!({"command": format!("cmd /c {}", shlex::try_quote(input).unwrap())}))
        }
        _ => ("Bash", json!({"command": input})),
    };
    json!({"hook_event_name": "PreToolUse", "cwd": cwd, "tool_name": tool_name, "tool_input": tool_input})
        .to_string()
}

/// `run_hook` returns the hook's output for one case.
fn assert_labels(is_windows: bool, minimum_count: usize, run_hook: impl Fn(&Value, &str) -> CommandOutput) {
    let cases =
        CASE_FILES.iter().flat_map(|file| file.lines()).map(|line| serde_json::from_str(line).unwrap());
    let cases: Vec<Value> = cases.filter(|case| is_windows_case(case) == is_windows).collect();
    assert!(cases.len() >= minimum_count, "only {} cases", cases.len());
    let mut mismatches = Vec::new();
    for case in &cases {
        let (input, label) = (case["input"].as_str().unwrap(), case["expect"].as_str().unwrap());
        let (decision, reason) = parse_decision(&run_hook(case, input).assert_exit_code(0).parse_json());
        if decision != label && (label != "stop" || decision == "allow") {
            mismatches.push(format!("{input}: expected {label}, got {decision}: {reason}"));
        }
    }
    assert!(mismatches.is_empty(), "{mismatches:#?}");
}

#[test]
fn posix_cases_get_their_labels_in_a_dirty_repository() {
    let sandbox = Sandbox::with_home("home/user");
    populate_repository(&sandbox);
    assert_labels(false, 700, |case, input| {
        let input = input.replace("/home/user", sandbox.home.to_str().unwrap());
        sandbox.run_with_stdin(
            &["hook", "claude-code"],
            build_payload(case, &input, sandbox.project.to_str().unwrap()),
        )
    });
}

/// Outside Windows, `C:\Users\user` is one relative file name. This creates a symlink of that name for `path` and for
/// everything below it.
fn link_windows_paths(root: &Path, path: &Path) {
    let relative_path = path.strip_prefix(root).unwrap().to_str().unwrap();
    symlink(
        path,
        root.join(if relative_path == "C:" { r"C:\".to_owned() } else { relative_path.replace('/', r"\") }),
    )
    .unwrap();
    for entry in path.read_dir().into_iter().flatten() {
        link_windows_paths(root, &entry.unwrap().path());
    }
}

#[test]
fn windows_cases_get_their_labels_in_a_dirty_repository() {
    let sandbox = Sandbox::with_home("C:/Users/user");
    populate_repository(&sandbox);
    link_windows_paths(&sandbox.root, &sandbox.root.join("C:"));
    // Git is started in `C:\`, and is given `C:/Users/…`.
    symlink(".", sandbox.root.join("C:/C:")).unwrap();
    let run_hook = |case: &Value, input: &str| {
        let mut hook = sandbox.build_forestay_command(&["hook", "claude-code", "--home", r"C:\Users\user"]);
        CommandOutput::from_command(
            hook.current_dir(&sandbox.root),
            build_payload(case, input, r"C:\Users\user\project"),
        )
    };
    // Only the repository's index shows that this directory is source.
    run_hook(&json!({"kind": "command", "shell": "powershell"}), "ri shop -r")
        .assert_output_contains("[delete.source]");
    assert_labels(true, 100, run_hook);
}
