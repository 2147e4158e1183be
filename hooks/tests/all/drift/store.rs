//! The scope of approvals, and that only a user's approval creates a baseline.

use forestay_base::path::AbsPath;
use forestay_base::world::{FileType, World};
use forestay_drift::{ApprovalPlan, ApprovalSelection};
use forestay_hosts::Host::{ClaudeCode, Codex};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::DriftFixture;

const FILES: &[(&str, &str)] =
    &[("~/.claude/CLAUDE.md", "a"), ("CLAUDE.md", "a"), (".claude/skills/s/SKILL.md", "a")];

fn compute_sha256(text: &str) -> String {
    hex::encode(Sha256::digest(text))
}

fn read_stored_files(world: &dyn World, directory: &AbsPath) -> Vec<(String, String)> {
    let entries = world.list_directory(directory).unwrap().into_iter().flat_map(|entry| {
        let path = directory.join(&entry.name);
        match entry.kind {
            FileType::Directory => read_stored_files(world, &path),
            _ => {
                vec![(path.to_string(), String::from_utf8(world.read_file(&path, 1 << 20).unwrap()).unwrap())]
            }
        }
    });
    entries.collect()
}

#[test]
fn named_items_are_approved_and_revoked_individually() {
    for name in [
        "s",
        "skill:s",
        "skill s",
        ".claude/skills/s",
        ".claude/skills/s/SKILL.md",
        "project:skill:.claude/skills/s",
    ] {
        let mut fixture = DriftFixture::with_files(ClaudeCode, FILES);
        assert!(fixture.approve_items(&[name]).contains("approved 1 item."), "{name}");
        assert!(!fixture.run_status().stdout.contains("skill s"));
        fixture.assert_banner_contains("instructions CLAUDE.md added");
        fixture.revoke_items(&[name.into()], false);
        fixture.assert_banner_contains("skill s added");
    }
    let fixture = DriftFixture::with_files(ClaudeCode, FILES);
    assert!(
        ApprovalPlan::from_selection(
            &ApprovalSelection { items: vec!["typo".into()], ..ApprovalSelection::default() },
            &fixture.get_options(),
            &fixture.context,
            &fixture
        )
        .is_err()
    );
}

#[test]
fn revoking_all_does_not_repeat_first_run() {
    let mut fixture = DriftFixture::with_approved_files(ClaudeCode, FILES);
    fixture.revoke_items(&[], false);
    assert!(!fixture.run_status().stdout.contains("~/.claude/CLAUDE.md"));
    fixture.revoke_items(&[], true);
    fixture.assert_banner_contains("~/.claude/CLAUDE.md added");
}

#[test]
fn change_after_preview_is_not_approved() {
    let mut fixture = DriftFixture::with_files(ClaudeCode, FILES);
    let approval = fixture.plan_approval(&ApprovalSelection::default());
    fixture.write_file("CLAUDE.md", "slipped in");
    fixture.commit_approval(approval);
    fixture.assert_banner_contains("CLAUDE.md changed");
}

#[test]
fn reverting_to_earlier_approved_version_is_drift() {
    for (file, text) in FILES {
        let mut fixture = DriftFixture::with_approved_files(ClaudeCode, FILES);
        fixture.write_file(file, "b");
        fixture.approve_items(&[]);
        fixture.write_file(file, text);
        fixture.assert_banner_contains("changed");
    }
}

#[test]
fn corruption_of_any_stored_file_is_an_error_until_reset() {
    let intact = DriftFixture::with_approved_files(ClaudeCode, FILES);
    let files = ["keys", "ledger", "baselines"]
        .map(|directory| read_stored_files(&intact, &intact.context.get_state_directory().join(directory)))
        .concat();
    assert_eq!(files.len(), 5, "a key, and an approval log and a baseline each for the user and the project");
    for (path, text) in files {
        let first_line = text.split_inclusive('\n').next().filter(|line| *line != text).unwrap_or("{}");
        for corruption in [
            None,
            Some(""),
            Some(&text[..text.len() / 2]),
            Some(first_line),
            Some(&text.replacen('7', "8", 1)),
        ] {
            let mut fixture = intact.clone();
            match corruption {
                Some(text) => fixture.write_file(&path, text),
                None => fixture.remove_file(&path),
            }
            for _ in 0..2 {
                assert!(fixture.start_session().contains("cannot be trusted"), "{path} as {corruption:?}");
                assert!(fixture.try_run_status().is_err());
                assert!(
                    ApprovalPlan::from_selection(
                        &ApprovalSelection::default(),
                        &fixture.get_options(),
                        &fixture.context,
                        &fixture
                    )
                    .is_err()
                );
            }
            let approval =
                fixture.plan_approval(&ApprovalSelection { reset: true, ..ApprovalSelection::default() });
            fixture.commit_approval(approval);
            fixture.assert_no_drift();
        }
    }
}

#[test]
fn a_kill_between_any_two_writes_leaves_the_old_baseline_or_the_new() {
    for mut fixture in
        [DriftFixture::with_files(ClaudeCode, FILES), DriftFixture::with_approved_files(ClaudeCode, FILES)]
    {
        fixture.write_file("CLAUDE.md", "b");
        let writes = fixture
            .plan_approval(&ApprovalSelection::default())
            .commit_approvals(&fixture.context, &fixture)
            .unwrap()
            .writes;
        let mut exit_codes = vec![fixture.run_status().exit_code];
        for write in writes {
            fixture.world.apply_operation(&write.operation).unwrap();
            exit_codes.push(fixture.run_status().exit_code);
            let mut resumed = fixture.clone();
            resumed.approve_items(&[]);
            resumed.assert_no_drift();
        }
        exit_codes.dedup();
        assert_eq!(exit_codes, [1, 0]);
    }
}

#[test]
fn approval_log_is_hash_chained_and_its_digest_is_printed() {
    let mut fixture = DriftFixture::with_approved_files(ClaudeCode, FILES);
    let digest = |text: String| text.split("sha256:").nth(1).unwrap()[..64].to_owned();
    let before = digest(fixture.run_status().stdout);
    fixture.write_file("~/.claude/CLAUDE.md", "b");
    let after = digest(fixture.approve_items(&[]));
    assert!(after != before && after == digest(fixture.run_status().stdout));
    let (_, approval_log) =
        read_stored_files(&fixture, &fixture.resolve_path("~/.forestay/ledger")).pop().unwrap();
    let [_, first, second] = approval_log.lines().collect::<Vec<_>>()[..] else { panic!("{approval_log}") };
    assert_eq!(serde_json::from_str::<Value>(second).unwrap()["previous"], compute_sha256(first));
}

#[test]
fn outside_a_repository_a_subfolder_shares_the_approval() {
    let mut fixture = DriftFixture::with_files(
        ClaudeCode,
        &[
            ("/plain/CLAUDE.md", "a"),
            ("/plain/.claude/settings.json", r#"{"model": "a"}"#),
            ("/plain/src/a.c", ""),
        ],
    );
    fixture.context.cwd = fixture.resolve_path("/plain");
    fixture.approve_items(&[]);
    fixture.context.cwd = fixture.resolve_path("/plain/src");
    fixture.assert_no_drift();
}

fn import_approvals(fixture: &mut DriftFixture) -> String {
    assert!(fixture.run_status().stdout.contains("approve --import"));
    let approval = fixture.plan_approval(&ApprovalSelection { import: true, ..ApprovalSelection::default() });
    fixture.commit_approval(approval);
    fixture.run_status().stdout
}

#[test]
fn matching_affirm_approvals_are_imported() {
    let hashes = json!({"/home/u/work/app/CLAUDE.md": compute_sha256("a\r\n"), "/home/u/work/app/.claude/rules/r.md": compute_sha256("old")});
    let mut fixture = DriftFixture::with_files(
        ClaudeCode,
        &[
            ("CLAUDE.md", "a\r\n"),
            (".claude/rules/r.md", "new"),
            ("~/.claude/affirm-hashes.json", &hashes.to_string()),
        ],
    );
    assert!(fixture.start_session().contains("approve --import"));
    let remaining_status = import_approvals(&mut fixture);
    assert!(
        remaining_status.contains("r.md added") && !remaining_status.contains("CLAUDE.md"),
        "{remaining_status}"
    );
}

#[test]
fn matching_agentrust_approvals_are_imported() {
    let add_integrity_digest = |mut baseline: Value| {
        baseline["integrity"] = json!({"digest": format!("sha256:{}", compute_sha256(&baseline.to_string().replace('é', "\\u00e9")))});
        baseline.to_string()
    };
    let skill = format!("sha256:{}", compute_sha256("SKILL.md\0a\0x/b.sh\0b\0"));
    let settings = r#"{"model": "a"}"#;
    let baseline = add_integrity_digest(
        json!({"model": "é", "policy_hash": format!("sha256:{}", compute_sha256(settings)), "skills": {"edited": skill, "same": skill}}),
    );
    let mut fixture = DriftFixture::with_files(
        ClaudeCode,
        &[("~/.claude/agentrust/baseline.json", &baseline), ("~/.claude/settings.json", settings)],
    );
    for (name, script) in [("same", "b"), ("edited", "c")] {
        fixture.write_file(&format!("~/.claude/skills/{name}/SKILL.md"), "a");
        fixture.write_file(&format!("~/.claude/skills/{name}/x/b.sh"), script);
    }
    let mut forged = fixture.clone();
    forged.write_file("~/.claude/agentrust/baseline.json", &baseline.replace('é', "e"));
    assert!(!forged.run_status().stdout.contains("--import"));
    let remaining_status = import_approvals(&mut fixture);
    assert!(
        remaining_status.contains("1 change") && remaining_status.contains("skill edited added"),
        "{remaining_status}"
    );

    let baseline = add_integrity_digest(
        json!({"instructions": {"workspace:AGENTS.md": format!("sha256:{}", compute_sha256("a"))}}),
    );
    let file = format!("~/.codex/agentrust/workspaces/{}/baseline.json", compute_sha256("/home/u/work/app"));
    assert!(
        import_approvals(&mut DriftFixture::with_files(Codex, &[(&file, &baseline), ("AGENTS.md", "a")]))
            .contains("as approved")
    );
}
