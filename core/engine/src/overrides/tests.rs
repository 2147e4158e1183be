//! Tests of expiry and concurrency, which a test of the binary cannot control.

use forestay_base::outcome::Outcome;
use forestay_base::path::AbsPath;
use forestay_base::world::{FileOperation, MemoryWorld};
use forestay_hosts::{Event, Host};
use forestay_policy::verdict::{Decision, Finding, Level, Verdict};
use serde_json::{Value, json};

use super::*;

const MINUTE_MS: u64 = 60_000;

struct TestWorld {
    world: MemoryWorld,
    context: Context,
    can_write: fn(&FileOperation) -> bool,
}

impl TestWorld {
    fn with_override(control: OverrideCommand) -> Self {
        let home = AbsPath::parse("/home/u").unwrap();
        let context = Context { now_ms: 1_800_000_000_000, ..Context::new_minimal(home.clone(), home) };
        let mut fixture = Self { world: MemoryWorld::default(), context, can_write: |_| true };
        fixture.run_override(control);
        fixture
    }

    fn run_override(&mut self, control: OverrideCommand) {
        let outcome = run_command(&control, |_| String::new(), &self.context, &self.world).unwrap();
        assert_eq!(self.apply_outcome(outcome).exit_code, 0);
    }

    fn apply_outcome(&mut self, mut outcome: Outcome) -> Outcome {
        for write in std::mem::take(&mut outcome.writes) {
            let succeeded =
                (self.can_write)(&write.operation) && self.world.apply_operation(&write.operation).is_ok();
            if let (false, Some(on_failure)) = (succeeded, write.on_failure) {
                return self.apply_outcome(*on_failure);
            }
        }
        outcome
    }

    /// Returns a hook's outcome for a blocked call, without applying it.
    fn decide_blocked_call(&mut self, host: Host, payload: &Value) -> Outcome {
        self.context.entropy[0] += 1;
        let event = Event::parse(host, payload.to_string().as_bytes(), &self.context).unwrap();
        let verdict = Verdict::from_findings(vec![Finding {
            rule: "git.discard".into(),
            level: Level::Dangerous,
            decision: Decision::Ask,
            reason: "why".into(),
            remedy: "how".into(),
            part: "part".into(),
            span: None,
            location: None,
        }]);
        apply_overrides(
            &BlockedCall { event: &event, verdict: &verdict, call: "x", reason: "no".into() },
            &self.context,
            &self.world,
        )
    }

    /// Returns how many calls are allowed when all hooks decide before any of them writes.
    fn count_concurrent_passes(&mut self, host: Host, payloads: &[Value]) -> usize {
        let outcomes: Vec<_> =
            payloads.iter().map(|payload| self.decide_blocked_call(host, payload)).collect();
        outcomes
            .into_iter()
            .map(|outcome| self.apply_outcome(outcome))
            .filter(|outcome| outcome.stdout == "{}\n")
            .count()
    }

    fn is_call_allowed(&mut self) -> bool {
        self.count_concurrent_passes(Host::Codex, &[build_bash_payload(0)]) == 1
    }

    fn count_unused(&self) -> usize {
        count_unused_overrides(&self.context, &self.world)
    }
}

fn build_bash_payload(id: u32) -> Value {
    json!({"tool_name": "Bash", "tool_input": {"command": "x"}, "tool_use_id": id.to_string()})
}

fn build_cursor_payload(event: &str, id: Option<&str>, mut payload: Value) -> Value {
    payload["hook_event_name"] = event.into();
    payload["cursor_version"] = "3".into();
    payload["tool_use_id"] = id.into();
    payload
}

#[test]
fn off_expires_on_time_despite_clock_rollback() {
    let mut fixture = TestWorld::with_override(OverrideCommand::Off { duration_ms: 30 * MINUTE_MS });
    fixture.context.now_ms += 30 * MINUTE_MS - 1;
    assert!(fixture.is_call_allowed() && get_off_notice(&fixture.context, &fixture.world).is_some());
    fixture.context.now_ms -= 48 * 60 * MINUTE_MS;
    assert!(!fixture.is_call_allowed());
    fixture.context.now_ms += 48 * 60 * MINUTE_MS + 1;
    assert!(!fixture.is_call_allowed() && get_off_notice(&fixture.context, &fixture.world).is_none());
}

#[test]
fn expired_skip_and_allow_tokens_are_deleted() {
    let mut fixture = TestWorld::with_override(OverrideCommand::On);
    assert!(!fixture.is_call_allowed());
    fixture.run_override(OverrideCommand::Allow { id: "01000000".into() });
    fixture.run_override(OverrideCommand::Skip { call_count: 3 });
    assert_eq!(fixture.count_unused(), 4);
    fixture.context.now_ms += 60 * MINUTE_MS;
    assert!(!fixture.is_call_allowed());
    assert_eq!(
        OverrideTokens::load_all(&fixture.context, &fixture.world).all.len(),
        1,
        "only the token of the new denied call remains"
    );
}

#[test]
fn concurrent_hooks_consume_each_skip_once() {
    for host in [Host::ClaudeCode, Host::Codex] {
        let mut fixture = TestWorld::with_override(OverrideCommand::Skip { call_count: 10 });
        assert_eq!(
            fixture.count_concurrent_passes(host, &(0..25).map(build_bash_payload).collect::<Vec<_>>()),
            10
        );
        assert_eq!(fixture.count_unused(), 0);
    }
}

#[test]
fn cursor_events_for_one_call_consume_one_skip() {
    for (first, event, second) in [
        (
            json!({"tool_name": "Shell", "tool_input": {"command": "x"}}),
            "beforeShellExecution",
            json!({"command": "x"}),
        ),
        (
            json!({"tool_name": "Read", "tool_input": {"file_path": "/a"}}),
            "beforeReadFile",
            json!({"file_path": "/a"}),
        ),
        (
            json!({"tool_name": "MCP:drop", "tool_input": {"a": 1, "b": 2}}),
            "beforeMCPExecution",
            json!({"tool_name": "drop", "tool_input": r#"{"b":2,"a":1}"#}),
        ),
    ] {
        for (skips, second_id) in [(1, Some("a")), (2, Some("a")), (1, None)] {
            let mut fixture = TestWorld::with_override(OverrideCommand::Skip { call_count: skips });
            let opening = build_cursor_payload("preToolUse", Some("a"), first.clone());
            assert_eq!(
                fixture.count_concurrent_passes(Host::Cursor, &[opening.clone(), opening]),
                2,
                "including the imported copy of the hook"
            );
            assert_eq!(
                fixture.count_concurrent_passes(
                    Host::Cursor,
                    &[build_cursor_payload(event, second_id, second.clone())]
                ),
                1
            );
            assert_eq!(fixture.count_unused(), skips as usize - 1);
            let repeated_call = build_cursor_payload("preToolUse", Some("b"), first.clone());
            assert_eq!(fixture.count_concurrent_passes(Host::Cursor, &[repeated_call]), skips as usize - 1);
        }
    }
}

#[test]
fn codex_patch_shares_parent_override_but_reused_id_does_not() {
    let mut fixture = TestWorld::with_override(OverrideCommand::Skip { call_count: 1 });
    assert!(fixture.is_call_allowed());
    let patch =
        |parent| json!({"tool_name": "apply_patch", "tool_use_id": "p", "parent_tool_use_id": parent});
    assert_eq!(fixture.count_concurrent_passes(Host::Codex, &[patch("0")]), 1);
    assert_eq!(fixture.count_concurrent_passes(Host::Codex, &[patch("9")]), 0);
    assert!(!fixture.is_call_allowed());
}

#[test]
fn write_failure_disables_skips_and_omits_allow_id() {
    let mut fixture = TestWorld::with_override(OverrideCommand::Skip { call_count: 10 });
    fixture.can_write = |_| false;
    let outcome = fixture.decide_blocked_call(Host::Codex, &build_bash_payload(0));
    let reply = fixture.apply_outcome(outcome).stdout;
    assert!(reply.contains("\"deny\"") && !reply.contains("forestay allow"), "{reply}");
}

#[test]
fn token_file_without_valid_record_is_ignored() {
    let mut fixture = TestWorld::with_override(OverrideCommand::On);
    let path = |kind: &str, key: &str| format!("/home/u/.forestay/controls/v1/{kind}.1800000060000.{key}");
    fixture.world.add_file(&path("off", "guard"), "").unwrap();
    fixture.world.add_file(&path("skip", "0"), "x").unwrap();
    fixture.world.add_directory(&path("off", "folder")).unwrap();
    fixture.world.add_symlink(&path("off", "link"), "nowhere").unwrap();
    assert!(!fixture.is_call_allowed());
}
