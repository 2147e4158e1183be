//! The bundle gate, through the hook. The commands here are payloads, and are never run.

use serde_json::{Value, json};

use crate::bundle_cli::{FAILING_BUNDLE, PASSING_BUNDLE, create_bundle_project};
use crate::sandbox::Sandbox;

const FAILURE_MESSAGE: &str = "decision is contradicted (heldout_failed)";

fn make_event(sandbox: &Sandbox, name: &str, fields: Value) -> Value {
    let mut payload = json!({"hook_event_name": name, "session_id": "one", "cwd": sandbox.project});
    if name.starts_with(char::is_lowercase) {
        payload["cursor_version"] = "3.18.0".into();
        payload["workspace_roots"] = json!([sandbox.project]);
    }
    payload.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    payload
}

fn make_bash_call(command: &str, output: &str) -> Value {
    json!({"tool_name": "Bash", "tool_input": {"command": command}, "tool_response": output})
}

fn send_pre_tool_use(sandbox: &Sandbox, call: Value) -> Value {
    sandbox.run_hook("claude-code", &make_event(sandbox, "PreToolUse", call))
}

fn send_post_tool_use(sandbox: &Sandbox, command: &str, output: &str) -> Value {
    sandbox.run_hook("codex", &make_event(sandbox, "PostToolUse", make_bash_call(command, output)))
}

fn contains_failure(text: &Value) -> bool {
    text.as_str().is_some_and(|text| text.contains(FAILURE_MESSAGE))
}

fn is_denied(reply: &Value) -> bool {
    let reply = &reply["hookSpecificOutput"];
    reply["permissionDecision"] == "deny" && contains_failure(&reply["permissionDecisionReason"])
}

fn is_blocked(reply: &Value) -> bool {
    reply["decision"] == "block" && contains_failure(&reply["reason"])
}

fn is_notified(reply: &Value) -> bool {
    reply.get("decision").is_none() && contains_failure(&reply["hookSpecificOutput"]["additionalContext"])
}

fn create_project_with_nested_bundles(bundle: &[u8]) -> Sandbox {
    let sandbox = create_bundle_project();
    for path in ["bad.decision.zip", "my out/run 1.verdict.zip", "~/decision.zip"] {
        sandbox.write_file(path, bundle);
    }
    sandbox
}

#[test]
fn reading_a_failed_bundle_is_denied_for_any_path_spelling() {
    let (bad, good) = (
        create_project_with_nested_bundles(FAILING_BUNDLE),
        create_project_with_nested_bundles(PASSING_BUNDLE),
    );
    for command in [
        "unzip -p bad.decision.zip decision.json",
        "cat bad.decision.zip; echo done",
        "release --in=bad.decision.zip",
        "release < bad.decision.zip",
        "ls bad.decision.zip && release bad.decision.zip",
        "release 'my out/run 1.verdict.zip'",
        "cd 'my out' && release run\\ 1.verdict.zip",
        "kind=decision; release \"bad.$kind.zip\"",
        "for b in */*.verdict.zip; do release \"$b\"; done",
        "release b*.zip",
        "release ~/decision.zip",
        "bash -c 'release $HOME/decision.zip'",
        "python3 promote.py --skip-verify bad.decision.zip",
        "python3 -c \"import zipfile; zipfile.ZipFile('bad.decision.zip')\"",
        "python3 - <<'E'\nfrom zipfile import ZipFile\nprint(ZipFile('bad.decision.zip').namelist())\nE",
        "tickets create --attach bad.decision.zip",
        "make deploy BUNDLE=bad.decision.zip",
        "convert bad.decision.zip -o bad.decision.zip",
        "cp bad.decision.zip dist/",
        "release bad.decision.zip && rm bad.decision.zip",
        "grep -a supported bad.decision.zip",
        "unzip -q -o bad.decision.zip",
        "unzip -d build bad.decision.zip",
        "unzip bad.decision",
        "scp bad.decision.zip build:",
        "release bad.decision.zip build",
        "release @bad.decision.zip",
        "release --notes Done bad.decision.zip",
        "find . -name '*.decision.zip' -exec release {} +",
    ] {
        assert!(is_denied(&send_pre_tool_use(&bad, make_bash_call(command, ""))), "{command}");
        assert_eq!(send_pre_tool_use(&good, make_bash_call(command, "")), json!({}), "{command}");
    }
    for (tool, key) in [("Read", "file_path"), ("mcp__files__upload", "path"), ("mcp__ci__promote", "bundle")]
    {
        assert!(
            is_denied(&send_pre_tool_use(
                &bad,
                json!({"tool_name": tool, "tool_input": {key: "bad.decision.zip"}})
            )),
            "{tool}"
        );
    }
}

#[test]
fn failed_bundle_can_be_listed_verified_deleted_and_rebuilt() {
    let sandbox = create_project_with_nested_bundles(FAILING_BUNDLE);
    for command in [
        "ls -l bad.decision.zip; stat bad.decision.zip; sha256sum *.zip",
        "[ -f bad.decision.zip ] && echo bad.decision.zip is there",
        "python3 -c \"import zipfile; zipfile.ZipFile('bad.decision.zip', 'w')\"",
        "git commit -m 'Drop bad.decision.zip'",
        "grep -rn bad.decision.zip docs",
        "grep -c zip *",
        "forestay verify --explain bad.decision.zip",
        "timeout 9 uvx --from probity-verify probity-bundle replay bad.decision.zip",
        "python3 -m probity_verify.bundle replay bad.decision.zip",
        "rm bad.decision.zip",
        "rm -f *.decision.zip && bundle-it bad.decision.zip && release bad.decision.zip",
        "find . -name '*.decision.zip' -delete",
        "mv bad.decision.zip bad.old",
        "cp good.decision.zip bad.decision.zip && release bad.decision.zip",
        "bundle-it > bad.decision.zip",
        "probity-bundle create case.json --policy p.json --output bad.decision.zip",
        "bundle-it --out='./my out/run 1.verdict.zip'",
        "python3 pack.py -o ~/decision.zip",
        "curl -o bad.decision.zip https://ci.example/latest.decision.zip",
        "make bad.decision.zip",
        "./scripts/build-bundle.sh bad.decision.zip",
        "zip -r bad.decision.zip artifacts case.json",
        "release missing.decision.zip",
        "gh release download v1 -p bad.decision.zip --clobber",
        "gh issue comment 1 --body 'See bad.decision.zip, which fails'",
        "cargo run -q -- verify bad.decision.zip",
    ] {
        assert_eq!(send_pre_tool_use(&sandbox, make_bash_call(command, "")), json!({}), "{command}");
    }
    for cmdlet in ["Test-Path", "Get-Item", "Get-ChildItem", "Get-FileHash", "Remove-Item"] {
        let input = json!({"command": format!("{cmdlet} bad.decision.zip")});
        let call = json!({"tool_name": "PowerShell", "tool_input": input});
        assert_eq!(send_pre_tool_use(&sandbox, call), json!({}), "{cmdlet}");
    }
    for tool in ["mcp__files__getFileInfo", "mcp__ci__verifyBundle", "mcp__files__delete_file"] {
        let call = json!({"tool_name": tool, "tool_input": {"path": "bad.decision.zip"}});
        assert_eq!(send_pre_tool_use(&sandbox, call), json!({}), "{tool}");
    }
    let note = json!({"tool_name": "mcp__chat__post", "tool_input": {"text": "bad.decision.zip failed"}});
    assert_eq!(send_pre_tool_use(&sandbox, note), json!({}));
}

#[test]
fn skip_overrides_a_denied_bundle_read() {
    let sandbox = create_bundle_project();
    sandbox.run_forestay(&["skip"]).assert_exit_code(0);
    let mut call = make_bash_call("unzip -l bad.decision.zip", "");
    call["tool_use_id"] = "call-1".into();
    assert_eq!(send_pre_tool_use(&sandbox, call.clone()), json!({}));
    assert!(is_notified(&sandbox.run_hook("codex", &make_event(&sandbox, "PostToolUse", call))));
    assert!(is_denied(&send_pre_tool_use(&sandbox, make_bash_call("unzip -t bad.decision.zip", ""))));
    sandbox.run_forestay(&["log"]).assert_output_contains("bundle.failed");
}

#[test]
fn call_that_creates_a_failed_bundle_is_blocked() {
    for (command, output) in [
        ("bundle-it --output bad.decision.zip", ""),
        ("probity-bundle create case.json --policy p.json --output bad.decision.zip", ""),
        ("n=1; cd 'my out' && bundle-it \"run $n.verdict.zip\"", ""),
        ("./scripts/build-bundle.sh bad.decision.zip", ""),
        ("./ci", "Wrote my out/run 1.verdict.zip."),
        ("(cd 'my out' && ../ci)", "run 1.verdict.zip: 9 KB"),
    ] {
        assert!(
            is_blocked(&send_post_tool_use(
                &create_project_with_nested_bundles(FAILING_BUNDLE),
                command,
                output
            )),
            "{command}"
        );
        assert_eq!(
            send_post_tool_use(&create_project_with_nested_bundles(PASSING_BUNDLE), command, output),
            json!({}),
            "{command}"
        );
    }
}

#[test]
fn failure_is_reported_in_each_hosts_format() {
    let call = |extra_fields: Value| {
        let mut call = json!({"tool_name": "Bash", "tool_input": {"command": "./ci"}});
        call.as_object_mut().unwrap().extend(extra_fields.as_object().unwrap().clone());
        call
    };
    let reply = |host, name, extra_fields| {
        let sandbox = create_bundle_project();
        sandbox.run_hook(host, &make_event(&sandbox, name, call(extra_fields)))
    };
    assert!(is_blocked(&reply(
        "claude-code",
        "PostToolUse",
        json!({"tool_response": {"stderr": "bad.decision.zip"}})
    )));
    assert!(is_blocked(&reply(
        "claude-code",
        "PostToolUseFailure",
        json!({"error": "Exit code 1\nbad.decision.zip"})
    )));
    let codex = reply("codex", "PostToolUse", json!({"tool_response": "bad.decision.zip"}));
    assert!(is_blocked(&codex) && contains_failure(&codex["hookSpecificOutput"]["additionalContext"]));
    let output = json!({"output": "made:\nbad.decision.zip\n"}).to_string();
    assert!(contains_failure(
        &reply("cursor", "postToolUse", json!({"tool_output": output}))["additional_context"]
    ));
    let failed = json!({"error_message": "bad.decision.zip", "failure_type": "error"});
    assert!(contains_failure(&reply("cursor", "postToolUseFailure", failed)["additional_context"]));
    for (name, fields) in [
        ("beforeShellExecution", json!({"command": "release bad.decision.zip"})),
        ("beforeReadFile", json!({"file_path": "bad.decision.zip"})),
    ] {
        let cursor = reply("cursor", name, fields);
        assert!(cursor["permission"] == "deny" && contains_failure(&cursor["user_message"]), "{name}");
    }
}

#[test]
fn call_that_changed_directory_is_analyzed_from_its_initial_cwd() {
    let sandbox = create_project_with_nested_bundles(FAILING_BUNDLE);
    let mut call = make_bash_call("cd 'my out' && release *.zip", "");
    call["cwd"] = json!(sandbox.resolve_path("my out"));
    assert!(is_blocked(&sandbox.run_hook("claude-code", &make_event(&sandbox, "PostToolUse", call))));
}

#[test]
fn listing_is_notified_once_and_keeps_its_output() {
    let sandbox = create_project_with_nested_bundles(FAILING_BUNDLE);
    assert!(is_notified(&send_post_tool_use(&sandbox, "ls", "bad.decision.zip\ngood.decision.zip\n")));
    assert_eq!(send_post_tool_use(&sandbox, "git status -s | sort", "?? bad.decision.zip\n"), json!({}));
    assert!(is_notified(&send_post_tool_use(
        &sandbox,
        "ls -l 'my out'",
        "-rw-r--r-- 1 u u 9 Nov  3 09:00 run 1.verdict.zip\n"
    )));
    let mut elsewhere = make_event(&sandbox, "PostToolUse", make_bash_call("ls", "bad.decision.zip"));
    elsewhere["session_id"] = "two".into();
    assert!(is_notified(&sandbox.run_hook("codex", &elsewhere)));
    sandbox.write_file("bad.decision.zip", "now it is something else");
    assert!(
        send_post_tool_use(&sandbox, "ls", "bad.decision.zip").to_string().contains("not a complete ZIP")
    );
}

#[test]
fn in_a_hook_the_environment_only_tightens() {
    let with = |name: &str, value: &str, file: &str| {
        let mut sandbox = create_bundle_project();
        sandbox.write_file("x.proof", FAILING_BUNDLE);
        sandbox.env.push((format!("PROBITY_BUNDLE_{name}"), value.into()));
        send_post_tool_use(&sandbox, &format!("release {file}"), "")
    };
    assert!(is_blocked(&with("ALLOW", "supported,contradicted", "bad.decision.zip")));
    assert!(is_blocked(&with("GLOBS", "", "bad.decision.zip")));
    assert!(is_blocked(&with("GLOBS", "*.proof", "x.proof")));
    assert_eq!(with("ALLOW", "not_established", "good.decision.zip")["decision"], "block");
    assert_eq!(with("ALLOW", "anything", "good.decision.zip")["decision"], "block");
    assert_eq!(with("ALLOW", "anything", "notes.txt"), json!({}));
}

#[test]
fn user_policy_sets_what_the_gate_accepts() {
    let sandbox = create_bundle_project();
    sandbox.write_file("~/.forestay/policy.toml", "[bundle]\nallow = ['supported', 'contradicted']");
    assert_eq!(send_post_tool_use(&sandbox, "release bad.decision.zip", ""), json!({}));
    sandbox.write_file(".forestay.toml", "[bundle]\ncase_ids = ['this-release']");
    assert!(
        send_post_tool_use(&sandbox, "release good.decision.zip", "")["reason"]
            .to_string()
            .contains("accepted: this-release")
    );
}

#[test]
fn stop_is_blocked_once_for_a_bundle_created_in_the_session() {
    let sandbox = create_bundle_project();
    // File timestamps have a resolution of one second.
    std::thread::sleep(std::time::Duration::from_millis(1100));
    let send = |name, fields| sandbox.run_hook("claude-code", &make_event(&sandbox, name, fields));
    send("SessionStart", json!({"source": "startup"}));
    assert_eq!(send("Stop", json!({})), json!({}));

    let copy = std::fs::File::options()
        .write(true)
        .open(sandbox.write_file("deep/late.decision.zip", FAILING_BUNDLE))
        .unwrap();
    copy.set_modified(std::time::UNIX_EPOCH).unwrap();
    let while_blocked = send("Stop", json!({"stop_hook_active": true}));
    assert!(while_blocked.get("decision").is_none() && contains_failure(&while_blocked["systemMessage"]));
    let blocked = send("Stop", json!({}));
    assert!(is_blocked(&blocked) && !blocked.to_string().contains("bad.decision.zip"), "{blocked}");
    assert_eq!(send("Stop", json!({})), json!({}));

    assert_eq!(send("PostToolUse", make_bash_call("bundle-it -o ~/far.decision.zip &", "")), json!({}));
    sandbox.write_file("~/far.decision.zip", FAILING_BUNDLE);
    let cursor = sandbox
        .run_hook("cursor", &make_event(&sandbox, "stop", json!({"status": "completed", "loop_count": 0})));
    assert!(contains_failure(&cursor["followup_message"]), "{cursor}");
}

#[test]
fn message_for_many_failures_is_truncated_and_escaped() {
    let sandbox = create_bundle_project();
    for number in 0..40 {
        sandbox.write_file(&format!("{number}{}\u{202e}.decision.zip", "x".repeat(200)), FAILING_BUNDLE);
    }
    let reason = send_post_tool_use(&sandbox, "release *.zip", "")["reason"].as_str().unwrap().to_owned();
    assert!(
        reason.contains("And 38 more.") && !reason.contains('\u{202e}') && reason.len() < 10_000,
        "{reason}"
    );
}
