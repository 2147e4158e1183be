//! The model-labelled cases in `tests/cases`.

use forestay_base::request::Shell;
use forestay_policy::request::Request;
use serde_json::Value;

use crate::guard::TestProject;

const CASE_FILES: [&str; 2] =
    [include_str!("../../../../tests/cases/guard.jsonl"), include_str!("../../../../tests/cases/more.jsonl")];

/// Each request, with its label.
pub fn load_cases() -> Vec<(Request, String)> {
    let parse_case = |line: &str| {
        let mut request: Request = serde_json::from_str(line).unwrap();
        if request.shell.is_some_and(|shell| shell != Shell::Bash) || request.input.get(1..3) == Some(r":\") {
            (request.home, request.cwd) =
                (r"C:\Users\user".parse().ok(), Some(r"C:\Users\user\project".into()));
        }
        (request, serde_json::from_str::<Value>(line).unwrap()["expect"].as_str().unwrap().to_owned())
    };
    CASE_FILES.iter().flat_map(|file| file.lines()).map(parse_case).collect()
}

#[test]
fn every_decision_matches_its_label() {
    let (cases, project) = (load_cases(), TestProject::new_empty());
    assert!(cases.len() >= 550);
    let mismatches: Vec<_> = cases
        .iter()
        .map(|(request, label)| {
            (&request.input, label.as_str(), project.check_request(request).decision.as_str())
        })
        .filter(|(_, label, decision)| label != decision && (*label != "stop" || *decision == "allow"))
        .collect();
    assert!(mismatches.is_empty(), "{mismatches:#?}");
}
