//! The body of each fuzz target. A panic, a hang or runaway memory is a finding. No command is executed.

use forestay_base::request::Shell;
use forestay_core::context::Context;
use forestay_core::host::Host;
use forestay_core::world::{MemoryWorld, NullWorld};
use forestay_core::{bundle, drift, hook};
use forestay_policy::effective::EffectivePolicy;
use forestay_policy::request::Request;

fn create_context() -> Context {
    Context::new_minimal("/home/user".parse().unwrap(), "/home/user/project".parse().unwrap())
}

fn check_command(shell: Shell, input: String) {
    Request { input, shell: Some(shell), ..Request::default() }.run_check(
        &create_context(),
        &EffectivePolicy::default(),
        &NullWorld,
    );
}

fn create_project(files: &[&str], content: &[u8]) -> MemoryWorld {
    let mut world = MemoryWorld::default();
    for file in files {
        world.add_file(&format!("/home/user/project/{file}"), content).unwrap();
    }
    world
}

/// As the command itself, and as a script and a Makefile on disk.
pub fn fuzz_bash(input: &[u8]) {
    check_command(Shell::Bash, String::from_utf8_lossy(input).into_owned());
    let request = Request { input: "sh x a; make".into(), ..Request::default() };
    request.run_check(&create_context(), &EffectivePolicy::default(), &create_project(&["x", "Makefile"], input));
}

pub fn fuzz_windows(input: &[u8]) {
    for shell in [Shell::Powershell, Shell::Cmd] {
        check_command(shell, String::from_utf8_lossy(input).into_owned());
    }
}

pub fn fuzz_inline(input: &[u8]) {
    for program in ["python3", "node", "perl", "ruby", "php", "lua", "psql", "mongosh"] {
        check_command(Shell::Bash, format!("{program} <<'END'\n{}\nEND", String::from_utf8_lossy(input)));
    }
}

pub fn fuzz_imports(input: &[u8]) {
    let world = create_project(
        &["CLAUDE.md", "a.md", ".claude/settings.json", ".mcp.json", ".claude/skills/s/SKILL.md"],
        input,
    );
    drift::fingerprint(Host::ClaudeCode, None, &create_context(), &world);
}

pub fn fuzz_json(input: &[u8]) {
    let _ = bundle::compute_policy_digest(input);
}

pub fn fuzz_bundle(input: &[u8]) {
    bundle::verify(input, &Default::default());
}

pub fn fuzz_payload(input: &[u8]) {
    for host in Host::ALL {
        hook::handle_event(host, input, &create_context(), &NullWorld);
    }
}
