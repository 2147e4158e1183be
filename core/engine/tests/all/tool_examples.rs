//! Runs the `examples` of every tool table.

use std::collections::BTreeMap;
use std::fs;

use forestay_base::request::Shell;
use forestay_policy::request::Request;
use serde::Deserialize;

use crate::guard::TestProject;

#[derive(Deserialize)]
struct ToolTable {
    option_style: Option<String>,
    examples: BTreeMap<String, String>,
}

#[test]
#[allow(clippy::disallowed_methods, reason = "it lists the tables, so that a new file is covered")]
fn every_tool_example_matches_its_rule() {
    let project = TestProject::with_files(&[("package.json", r#"{"scripts": {"reset": "dropdb shop"}}"#)]);
    let (mut example_count, mut failures) = (0, Vec::new());
    for entry in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../analyzer/data/tools")).unwrap() {
        let tables: BTreeMap<String, ToolTable> =
            toml::from_slice(&fs::read(entry.unwrap().path()).unwrap()).unwrap();
        for (name, table) in tables {
            let (shell, home) = match table.option_style.as_deref() {
                Some("cmdlet") => (Shell::Powershell, r"C:\Users\user"),
                Some("windows") => (Shell::Cmd, r"C:\Users\user"),
                _ => (Shell::Bash, "/home/user"),
            };
            for (command, expected_rule) in table.examples {
                let verdict = project.check_request(&Request {
                    input: command.clone(),
                    shell: Some(shell),
                    cwd: Some(format!("{home}/project")),
                    home: Some(home.parse().unwrap()),
                    ..Request::default()
                });
                let actual_rule = verdict.findings.first().map_or("none", |finding| &finding.rule);
                if actual_rule != expected_rule {
                    failures
                        .push(format!("[{name}] `{command}`: expected {expected_rule}, got {actual_rule}"));
                }
                example_count += 1;
            }
        }
    }
    assert!(example_count > 0 && failures.is_empty(), "{failures:#?}");
}
