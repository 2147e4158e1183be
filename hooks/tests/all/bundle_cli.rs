//! `forestay verify` and `forestay sign`.

use crate::sandbox::Sandbox;

pub const PASSING_BUNDLE: &[u8] = include_bytes!("../../../samples/passed.decision.zip");
pub const FAILING_BUNDLE: &[u8] = include_bytes!("../../../samples/failed.decision.zip");
const CASE_ID: &str = "tide-table-interpolation";

/// A project with `good.decision.zip` and `bad.decision.zip`.
pub fn create_bundle_project() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write_file("good.decision.zip", PASSING_BUNDLE);
    sandbox.write_file("bad.decision.zip", FAILING_BUNDLE);
    sandbox
}

#[test]
fn verify_reports_result_in_first_line_and_exit_code() {
    let sandbox = create_bundle_project();
    let good = sandbox.run_forestay(&["verify", "good.decision.zip"]).assert_exit_code(0);
    let claim = format!(
        "  claim done_receipt/v2 (not pinned); case \"{CASE_ID}\" (not pinned); policy not pinned; producer not pinned\n"
    );
    assert_eq!(good.stdout, format!("OK good.decision.zip: supported (done_receipt_accepted)\n{claim}"));
    let bad = sandbox.run_forestay(&["verify", "bad.decision.zip"]).assert_exit_code(1);
    assert_eq!(
        bad.stderr,
        format!(
            "FAIL bad.decision.zip: decision is contradicted (heldout_failed); allowed: supported\n{claim}"
        )
    );
    assert_eq!(good.stderr + &bad.stdout, "");
    let all = sandbox
        .run_forestay(&["verify", "bad.decision.zip", "gone\x1b.zip", "good.decision.zip"])
        .assert_exit_code(2);
    all.assert_output_contains(r"FAIL gone\u{1b}.zip: no such file").assert_output_contains("OK good");
    sandbox
        .run_forestay(&["verify", "--explain", "bad.decision.zip"])
        .assert_exit_code(1)
        .assert_output_contains("failed       acceptance");
}

#[test]
fn flag_overrides_variable_and_variable_overrides_policy() {
    let mut sandbox = create_bundle_project();
    sandbox.write_file("~/.forestay/policy.toml", "[bundle]\nallow = ['contradicted']");
    sandbox.run_forestay(&["verify", "bad.decision.zip"]).assert_exit_code(0);
    sandbox.env.push(("PROBITY_BUNDLE_ALLOW".into(), "supported, not_established".into()));
    sandbox
        .run_forestay(&["verify", "bad.decision.zip"])
        .assert_exit_code(1)
        .assert_output_contains("allowed: not_established, supported");
    sandbox.run_forestay(&["verify", "bad.decision.zip", "--allow", "contradicted"]).assert_exit_code(0);
    for list in ["", ",", "supported,fine"] {
        sandbox
            .run_forestay(&["verify", "good.decision.zip", "--allow", list])
            .assert_exit_code(2)
            .assert_output_contains("FAIL")
            .assert_output_contains("--allow takes");
    }
    sandbox.env.push(("PROBITY_BUNDLE_ALLOW".into(), String::new()));
    sandbox
        .run_forestay(&["verify", "good.decision.zip"])
        .assert_exit_code(2)
        .assert_output_contains("PROBITY_BUNDLE_ALLOW takes");
}

#[test]
fn a_directory_is_searched_by_the_globs() {
    let mut sandbox = create_bundle_project();
    sandbox.write_file("deep/er/x.proof", PASSING_BUNDLE);
    sandbox.write_file("node_modules/p/decision.zip", "not a bundle");
    sandbox
        .run_forestay(&["verify", "."])
        .assert_exit_code(1)
        .assert_output_contains("OK ./good.decision.zip");
    sandbox
        .run_forestay(&["verify", "deep"])
        .assert_exit_code(2)
        .assert_output_contains("no file in this directory is named *.decision.zip");
    sandbox.env.push(("PROBITY_BUNDLE_GLOBS".into(), "*.proof".into()));
    sandbox.run_forestay(&["verify", "."]).assert_exit_code(0).assert_output_contains("OK ./deep/er/x.proof");
}

#[test]
fn bundle_for_another_claim_policy_or_case_is_rejected() {
    let sandbox = create_bundle_project();
    let verify =
        |flags: &[&str]| sandbox.run_forestay(&[&["verify", "--json", "good.decision.zip"], flags].concat());
    let digest = verify(&[]).parse_json()["policy_sha256"].as_str().unwrap().to_uppercase();
    let other = "0".repeat(64);
    for (flag, key, matching_value, pin, code) in [
        ("--claim-type", "claim_types", "done_receipt/v2", "claim_type", "claim_type_not_accepted"),
        ("--policy", "policies", &digest, "policy", "policy_not_accepted"),
        ("--case-id", "case_ids", CASE_ID, "case_id", "case_not_accepted"),
    ] {
        assert_eq!(
            verify(&[flag, &other, flag, matching_value]).assert_exit_code(0).parse_json()["pinned"][pin],
            true
        );
        let refused = verify(&[flag, &other]).assert_exit_code(2).parse_json();
        assert!(refused["refusal"]["code"] == code && refused["decision"].is_null(), "{refused}");
        sandbox.write_file(".forestay.toml", format!("[bundle]\n{key} = ['other']"));
        assert_eq!(verify(&[]).assert_exit_code(2).parse_json()["refusal"]["code"], code);
        sandbox.write_file(".forestay.toml", "");
    }
}

#[test]
fn project_cannot_loosen_settings_and_invalid_policy_rejects_all() {
    let sandbox = create_bundle_project();
    sandbox.write_file(".forestay.toml", "[bundle]\nallow = ['supported', 'contradicted']");
    sandbox.run_forestay(&["verify", "bad.decision.zip"]).assert_exit_code(1);
    sandbox.write_file("~/.forestay/policy.toml", "[bundle]\nkeys = ['short']");
    sandbox
        .run_forestay(&["verify", "good.decision.zip"])
        .assert_exit_code(2)
        .assert_output_contains("policy.toml, line 2");
}

#[test]
fn trusted_key_accepts_only_bundles_that_it_signed() {
    let mut sandbox = create_bundle_project();
    let key = sandbox.run_forestay(&["sign", "--json", "good.decision.zip"]).assert_exit_code(0).parse_json()
        ["public_key"]
        .clone();
    let key = key.as_str().unwrap();
    let code = |sandbox: &Sandbox, file| {
        sandbox.run_forestay(&["verify", "--json", "--key", key, file]).assert_exit_code(2).parse_json()["refusal"]["code"].clone()
    };
    sandbox
        .run_forestay(&["verify", "good.decision.zip"])
        .assert_exit_code(0)
        .assert_output_contains("producer not pinned, signed by untrusted key");
    sandbox.write_file("key.txt", format!("{key}\r\n"));
    sandbox
        .run_forestay(&["verify", "--key", "key.txt", "good.decision.zip"])
        .assert_exit_code(0)
        .assert_output_contains("producer pinned, signed by trusted");
    assert_eq!(code(&sandbox, "bad.decision.zip"), "unsigned");
    sandbox.write_file("bad.decision.zip.dsse.json", sandbox.read_file("good.decision.zip.dsse.json"));
    assert_eq!(code(&sandbox, "bad.decision.zip"), "bad_signature");
    // A signature does not make a decision allowed, and the same key is reused.
    sandbox.run_forestay(&["sign", "bad.decision.zip"]).assert_exit_code(0).assert_output_contains(key);
    sandbox.run_forestay(&["verify", "--key", key, "bad.decision.zip"]).assert_exit_code(1);

    sandbox.env.push(("FORESTAY_SIGNING_KEY".into(), "5e".repeat(32)));
    sandbox.run_forestay(&["sign", "good.decision.zip"]).assert_exit_code(0);
    assert_eq!(code(&sandbox, "good.decision.zip"), "untrusted_signer");
    sandbox.write_file("good.decision.zip.dsse.json", "{");
    assert_eq!(code(&sandbox, "good.decision.zip"), "bad_signature");
}

#[test]
fn a_bundle_that_does_not_replay_is_not_signed() {
    let sandbox = create_bundle_project();
    sandbox.write_file("cut.decision.zip", &PASSING_BUNDLE[..4000]);
    sandbox
        .run_forestay(&["sign", "cut.decision.zip"])
        .assert_exit_code(2)
        .assert_output_contains("not signed: the file is not a complete ZIP archive");
    assert!(!sandbox.resolve_path("cut.decision.zip.dsse.json").exists());
}

#[cfg(unix)]
#[test]
fn the_signing_key_is_private_and_guarded() {
    use std::os::unix::fs::PermissionsExt;
    let sandbox = create_bundle_project();
    sandbox.run_forestay(&["sign", "good.decision.zip"]).assert_exit_code(0);
    let identity = sandbox.resolve_path("~/.forestay/keys/identity.json");
    let mode = |path| sandbox.resolve_path(path).metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!(mode("~/.forestay/keys/identity.json"), 0o600);
    assert_eq!(mode("good.decision.zip.dsse.json"), mode("good.decision.zip"));
    sandbox.run_forestay(&["check", "--read", identity.to_str().unwrap()]).assert_exit_code(2);
}
