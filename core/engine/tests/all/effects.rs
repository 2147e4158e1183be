//! The typed effects that the analyzer returns.

use forestay_analyzer::effect::{Action, Effect, Resource, ScriptLocation, WriteMode};
use forestay_analyzer::path_classes::{AnalysisContext, PathPolicy};
use forestay_analyzer::{AbstractValue, analyze_request};
use forestay_base::request::{Shell, ToolRequest};

use crate::guard::TestProject;

fn find_effect(request: &ToolRequest<'_>, action: Action) -> Effect {
    let project = TestProject::with_files(&[("clean.sh", "echo start\nrm notes.md\n")]);
    let (context, path_policy) = (&project.context, PathPolicy::default());
    let context = AnalysisContext::new(context, &context.cwd, &[], &path_policy, &project.world);
    analyze_request(request, &context, true).into_iter().find(|effect| effect.action == action).unwrap()
}

fn find_command_effect(text: &str, action: Action) -> Effect {
    find_effect(&ToolRequest::Command { shell: Shell::Bash, text }, action)
}

fn to_literals(texts: &[&str]) -> Vec<AbstractValue> {
    texts.iter().map(|text| AbstractValue::from_literal(text)).collect()
}

#[test]
fn git_discard_names_its_directory_and_pathspecs() {
    for (command, directory, pathspecs) in [
        ("git checkout main -- a.py src", "/home/user/project", &["a.py", "src"][..]),
        ("git -C app restore --source main a.py", "/home/user/project/app", &["a.py"]),
        ("git clean -fd -e keep src", "/home/user/project", &["src"]),
        ("git reset --hard main", "/home/user/project", &[]),
        ("git checkout main --pathspec-from-file=list.txt", "/home/user/project", &[]),
    ] {
        let expected = Resource::GitWorktree {
            directory: AbstractValue::from_literal(directory),
            pathspecs: to_literals(pathspecs),
        };
        assert_eq!(find_command_effect(command, Action::Discard).resource, expected, "{command}");
    }
}

#[test]
fn branch_deletion_names_its_refs() {
    let expected = Resource::GitRef {
        directory: AbstractValue::from_literal("/home/user/project"),
        names: to_literals(&["a", "b"]),
    };
    assert_eq!(find_command_effect("git branch -D a b", Action::Discard).resource, expected);
}

#[test]
fn write_has_its_mode() {
    for (command, expected) in [
        ("echo a > notes.md", WriteMode::Truncate),
        ("echo a >> notes.md", WriteMode::Append),
        ("sed -i s/a/b/ notes.md", WriteMode::Edit),
    ] {
        assert_eq!(find_command_effect(command, Action::Write).write_mode, Some(expected), "{command}");
    }
}

#[test]
fn only_a_literal_path_is_a_path_resource() {
    // U+FDE0 is also the encoding of an unquoted `*`.
    for name in ["a*", "a\u{fde0}"] {
        let expected = Resource::Path(format!("/home/user/project/{name}").parse().unwrap());
        assert_eq!(find_command_effect(&format!("rm '{name}'"), Action::Delete).resource, expected);
    }
    let resource = find_command_effect("rm a*", Action::Delete).resource;
    assert!(matches!(&resource, Resource::PathPattern(pattern) if !pattern.is_literal()), "{resource:?}");
}

#[test]
fn provenance_names_the_script() {
    let provenance = find_command_effect("sh clean.sh", Action::Delete).provenance;
    assert!(provenance.in_existing_script && !provenance.after_failed_cd);
    assert_eq!(provenance.location, Some(ScriptLocation { file_name: "clean.sh".into(), line: 2 }));
    let provenance = find_command_effect("rm notes.md", Action::Delete).provenance;
    assert!(!provenance.in_existing_script && provenance.location.is_none());
}

#[test]
fn mcp_call_names_its_server_and_tool() {
    let input = std::borrow::Cow::Owned(serde_json::json!({"id": 1}));
    let effect = find_effect(&ToolRequest::Tool { name: "mcp__shop__get_order".into(), input }, Action::Call);
    let expected = Resource::McpTool {
        server: Some("shop".into()),
        name: "get_order".into(),
        arguments: r#"{"id":1}"#.into(),
    };
    assert_eq!(effect.resource, expected);
}
