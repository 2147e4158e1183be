//! The checks that every host must pass. `tests/payloads/HOST/` has its recorded payloads, and
//! `tests/payloads/HOST.json` the responses that it enforces. The commands are only evaluated, never run.

use std::fs;

use forestay_base::context::{Context, Os};
use forestay_base::request::{Shell, ToolRequest};
use forestay_hosts::{Event, HookFailureMode, HookResponse, HookStage, Host};
use serde_json::{Value, json};

use crate::events::create_repository;
use crate::sandbox::Sandbox;

const PAYLOAD_DIRECTORY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/payloads");

/// Returns each file name with its event. Fails if `host` has no payload, or if one does not parse.
fn load_events(host: Host, sandbox: &Sandbox) -> Vec<(String, Event)> {
    let (home, project) = (sandbox.home.to_str().unwrap(), sandbox.project.to_str().unwrap());
    let context = Context::new_minimal(home.parse().unwrap(), project.parse().unwrap());
    let directory = format!("{PAYLOAD_DIRECTORY}/{}", host.get_id());
    let mut events = Vec::new();
    for entry in fs::read_dir(&directory).unwrap_or_else(|error| panic!("{directory}: {error}")) {
        let path = entry.unwrap().path();
        let name = format!("{}/{}", host.get_id(), path.file_name().unwrap().display());
        let text = fs::read_to_string(&path).unwrap().replace("/home/user", home);
        let event = Event::parse(host, text.as_bytes(), &context);
        events.push((name.clone(), event.unwrap_or_else(|error| panic!("{name}: {error}"))));
    }
    assert!(!events.is_empty(), "{directory} has no payloads");
    events.sort_by(|left, right| left.0.cmp(&right.0));
    events
}

/// Returns the pre-tool events that run a POSIX shell command. Fails if `host` has none.
fn load_command_events(host: Host, sandbox: &Sandbox) -> Vec<(String, Event)> {
    let mut events = load_events(host, sandbox);
    events.retain(|(_, event)| {
        let Ok(Some(ToolRequest::Command { shell, .. })) = event.to_tool_request() else { return false };
        event.stage == HookStage::BeforeTool && shell == Shell::Bash
    });
    assert!(!events.is_empty(), "{host:?} has no pre-tool payload with a shell command");
    events
}

fn load_contract(host: Host) -> Value {
    let path = format!("{PAYLOAD_DIRECTORY}/{}.json", host.get_id());
    serde_json::from_str(&fs::read_to_string(&path).unwrap_or_else(|error| panic!("{path}: {error}")))
        .unwrap()
}

fn replace_strings(value: &mut Value, predicate: &impl Fn(&str) -> bool, replacement: &str) -> usize {
    let replace_in = |member| replace_strings(member, predicate, replacement);
    match value {
        Value::String(text) if predicate(text) => {
            replacement.clone_into(text);
            1
        }
        Value::Array(members) => members.iter_mut().map(replace_in).sum(),
        Value::Object(members) => members.values_mut().map(replace_in).sum(),
        _ => 0,
    }
}

/// Returns the hook's response to `event`, with `command` in place of its recorded command.
fn check_command(sandbox: &Sandbox, event: &Event, command: &str) -> Value {
    let (request, mut payload) = (event.to_tool_request().unwrap().unwrap(), json!(event.payload));
    replace_strings(&mut payload, &|text| text == request.get_subject(), command);
    sandbox.run_hook(event.host.get_id(), &payload)
}

fn mask_reason(mut response: Value) -> Value {
    replace_strings(&mut response, &|text| text.starts_with("Forestay "), "REASON");
    response
}

#[track_caller]
fn assert_blocked(sandbox: &Sandbox, event: &Event, command: &str, rule_id: &str) {
    let (response, contract) = (check_command(sandbox, event, command), load_contract(event.host));
    assert!(response.to_string().contains(&format!("[{rule_id}]")), "{command}: {response}");
    assert!([&contract["deny"], &contract["ask"]].contains(&&mask_reason(response)), "{command}");
}

#[test]
fn spec_is_consistent() {
    for (index, host) in Host::ALL.into_iter().enumerate() {
        let spec = host.get_spec();
        assert_eq!((host as usize, json!(host)), (index, json!(spec.id)));
        assert!(
            spec.events
                .iter()
                .any(|event| event.stage == HookStage::BeforeTool && event.registration.is_some()),
            "{host:?} registers no pre-tool event"
        );
        for event in spec.events {
            let is_pre_tool = event.stage == HookStage::BeforeTool;
            let expected = if is_pre_tool { HookFailureMode::FailClosed } else { HookFailureMode::FailOpen };
            assert!(event.registration.is_none_or(|failure_mode| failure_mode == expected), "{event:?}");
        }
        for os in [Os::Linux, Os::Macos, Os::Windows] {
            assert!(spec.get_managed_directory(os).is_some(), "{host:?} on {os:?}");
        }
        assert!(spec.config.private_directories.iter().all(|path| path.starts_with("/.")), "{host:?}");
    }
}

#[test]
fn every_payload_is_a_recognized_event_of_its_host() {
    let sandbox = Sandbox::new();
    for host in Host::ALL {
        for (name, event) in load_events(host, &sandbox) {
            assert_eq!((event.host, event.is_recognized), (host, true), "{name}");
            if event.stage == HookStage::BeforeTool {
                event.to_tool_request().unwrap_or_else(|error| panic!("{name}: {error}"));
            }
        }
    }
}

#[test]
fn no_objection_is_never_the_hosts_allow() {
    for host in Host::ALL {
        let sandbox = create_repository();
        for (name, event) in load_events(host, &sandbox) {
            assert_eq!(HookResponse::Pass.to_outcome(&event).stdout, "{}\n", "{name}");
            let mut response = sandbox.run_hook(host.get_id(), &json!(event.payload));
            let allow_count =
                replace_strings(&mut response, &|text| ["allow", "approve"].contains(&text), "");
            assert_eq!(allow_count, 0, "{name}");
        }
        for (name, event) in load_command_events(host, &sandbox) {
            assert_eq!(check_command(&sandbox, &event, "git status"), json!({}), "{name}");
        }
    }
}

#[test]
fn ask_is_sent_only_where_the_host_prompts() {
    let sandbox = create_repository();
    for host in Host::ALL {
        let contract = load_contract(host);
        let ask_events = host.get_spec().events.iter().filter(|event| event.can_ask).map(|event| event.name);
        assert_eq!(Value::from_iter(ask_events), contract["ask_events"], "{host:?}");
        let get_expected = |event: &Event| {
            let can_ask = host.get_spec().find_event(event.get_name()).unwrap().can_ask;
            &contract[if can_ask { "ask" } else { "deny" }]
        };
        for (name, event) in load_events(host, &sandbox) {
            let stdout = HookResponse::Ask("REASON".into()).to_outcome(&event).stdout;
            assert_eq!(serde_json::from_str::<Value>(&stdout).unwrap(), *get_expected(&event), "{name}");
        }
        for (name, event) in load_command_events(host, &sandbox) {
            let response = check_command(&sandbox, &event, "git push --force");
            assert_eq!(mask_reason(response), *get_expected(&event), "{name}");
        }
    }
}

#[test]
fn deny_has_the_hosts_format() {
    let sandbox = create_repository();
    for host in Host::ALL {
        for (name, event) in load_command_events(host, &sandbox) {
            let response = check_command(&sandbox, &event, "rm -rf ~");
            assert_eq!(mask_reason(response), load_contract(host)["deny"], "{name}");
        }
    }
}

#[test]
fn install_registers_exactly_the_events_in_the_spec() {
    for host in Host::ALL {
        let (sandbox, spec) = (Sandbox::new(), host.get_spec());
        // Without the host's executable, install may exit with an error after it has registered the hooks.
        sandbox.run_forestay(&["install", spec.id]);
        let text = sandbox.read_file(&format!("~/{}/{}", spec.directory_name, spec.hooks_file));
        let settings: Value = serde_json::from_str(&text).unwrap();
        assert_eq!(
            Vec::from_iter(settings["hooks"].as_object().unwrap().keys()),
            Vec::from_iter(spec.iter_registered_events().map(|(name, _)| name)),
        );
    }
}

#[test]
fn protected_paths_are_enforced() {
    let sandbox = create_repository();
    for host in Host::ALL {
        let (paths, (_, event)) =
            (&host.get_spec().protected_paths, load_command_events(host, &sandbox).remove(0));
        for (patterns, command_prefix, rule_id) in [
            (paths.forestay_plugin, "echo x >", "guard.tamper"),
            (paths.hooks, "echo disableAllHooks=true >", "guard.hooks"),
            (paths.settings, "echo x >", "agent.settings"),
            (paths.credentials, "cat", "secret.read"),
        ] {
            for pattern in patterns {
                let path = pattern.replace('*', "name").replace(' ', r"\ ");
                assert_blocked(&sandbox, &event, &format!("{command_prefix} {path}"), rule_id);
            }
        }
    }
}

#[test]
fn hooks_file_is_protected_in_every_directory() {
    for host in Host::ALL {
        let (mut sandbox, spec) = (create_repository(), host.get_spec());
        let mut directories =
            vec![format!("~/{}", spec.directory_name), spec.managed_directories.linux.to_owned()];
        if let Some(variable) = spec.directory_variable {
            let relocated_directory = sandbox.home.join("relocated").display().to_string();
            sandbox.env.push((variable.to_owned(), relocated_directory.clone()));
            directories.push(relocated_directory);
        }
        let (_, event) = load_command_events(host, &sandbox).remove(0);
        for directory in directories {
            let command = format!("echo disableAllHooks=true > {directory}/{}", spec.hooks_file);
            assert_blocked(&sandbox, &event, &command, "guard.hooks");
        }
    }
}
