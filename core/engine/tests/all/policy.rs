use forestay_analyzer::path_classes::AnalysisContext;
use forestay_base::request::ToolRequest;
use forestay_policy::effective;
use forestay_policy::effective::{EffectivePolicy, PolicyScope};
use forestay_policy::request::CheckKind;
use forestay_policy::verdict::Decision::{self, Allow, Ask, Deny};
use forestay_policy::verdict::Level;

use crate::guard::TestProject;

const USER_POLICY_PATH: &str = "../.forestay/policy.toml";
const PROJECT_POLICY_PATH: &str = ".forestay.toml";
const MANAGED_POLICY_PATH: &str = "/etc/forestay/policy.toml";
const PERMISSIVE_POLICY: &str = "[decisions]\n\"git.discard\" = \"allow\"\n[paths]\ndisposable = [\"src\"]\n";

#[test]
fn user_policy_sets_profile_and_rule_decisions() {
    let project = TestProject::with_files(&[(
        USER_POLICY_PATH,
        "profile = \"strict\"\n[decisions]\n\"git.*\" = \"deny\"\n\"git.push\" = \"allow\"\n",
    )]);
    project.assert_decision(Ask, &["npm install"]);
    project.assert_decision(Deny, &["git stash drop"]);
    project.assert_decision(Allow, &["git push", "ls"]);
}

#[test]
fn a_project_loosens_nothing_until_its_exact_content_is_approved() {
    let mut project = TestProject::with_files(&[(PROJECT_POLICY_PATH, PERMISSIVE_POLICY)]);
    project.assert_decision(Ask, &["git reset --hard", "rm -rf src"]);
    let marker = effective::get_approval_marker_path(
        &project.context,
        &project.context.cwd,
        PERMISSIVE_POLICY.as_bytes(),
    );
    project.world.add_file(marker.as_str(), "").unwrap();
    project.assert_decision(Allow, &["git reset --hard", "rm -rf src"]);
    project.world.add_file("/home/user/project/.forestay.toml", format!("{PERMISSIVE_POLICY}\n")).unwrap();
    project.assert_decision(Ask, &["git reset --hard", "rm -rf src"]);
}

#[test]
fn a_project_can_always_tighten() {
    let project = TestProject::with_files(&[
        (USER_POLICY_PATH, PERMISSIVE_POLICY),
        (PROJECT_POLICY_PATH, "profile = \"strict\"\n[decisions]\n\"git.discard\" = \"deny\"\n"),
    ]);
    project.assert_decision(Deny, &["git reset --hard"]);
    project.assert_decision(Ask, &["git push"]);
}

#[test]
fn managed_policy_overrides_user_and_project() {
    let custom_rule = "[[rule]]\nid = \"corp.ship\"\nwhen = { command = \"ship\" }\nlevel = \"critical\"\nreason = \"No.\"\n";
    let managed_policy = format!(
        "[decisions]\n\"git.discard\" = \"deny\"\n\"git.stash\" = \"allow\"\n[paths]\nprotected = [\"/srv/x\"]\n{custom_rule}"
    );
    let user_policy =
        "[decisions]\n\"git.*\" = \"allow\"\n\"corp.ship\" = \"allow\"\n\"path.protected\" = \"allow\"\n";
    let project = TestProject::with_files(&[
        (MANAGED_POLICY_PATH, &managed_policy),
        (USER_POLICY_PATH, user_policy),
        (PROJECT_POLICY_PATH, "[decisions]\n\"git.stash\" = \"deny\""),
    ]);
    project.assert_decision(Deny, &["git reset --hard", "ship", "rm /srv/x"]);
    project.assert_decision(Allow, &["git stash drop", "git push -f"]);
}

#[test]
fn no_policy_loosens_self_protection_rules() {
    let project = TestProject::with_files(&[(
        USER_POLICY_PATH,
        "[decisions]\n\"*\" = \"allow\"\n[paths]\ndisposable = [\"~\"]\n",
    )]);
    project.assert_decision(Deny, &["rm -rf ~/.forestay", "echo 'open"]);
    project.assert_decision(Ask, &["forestay off"]);
}

#[test]
fn paths_can_be_protected_secret_or_disposable() {
    let project = TestProject::with_files(&[(
        USER_POLICY_PATH,
        "[paths]\nprotected = [\"db/schema.sql\", \"~/thesis/**\"]\nsecret = [\"*.license\", \"conf/prod\"]\ndisposable = [\"~/scratch\"]\n",
    )]);
    project.assert_decision(
        Deny,
        &[
            "rm -rf db",
            "rm db/*.sql",
            "sed -i s/a/b/ ~/thesis/ch/1.tex",
            "cat a/b.license",
            "cat conf/prod/*",
            "cat conf/*",
        ],
    );
    project.assert_decision(
        Allow,
        &["cat db/schema.sql", "rm db/other.sql", "rm -rf ~/scratch/x", "cat conf/dev"],
    );
    assert_eq!(project.check_path(CheckKind::Write, "db/schema.sql"), Deny);
}

#[test]
fn double_star_keeps_its_suffix_and_backslash_is_a_separator() {
    let project = TestProject::with_files(&[(
        USER_POLICY_PATH,
        "[paths]\ndisposable = ['**.bak', '~/work/**.old']\nprotected = ['db\\schema.sql', 'gen/**.rs']\n",
    )]);
    project.assert_decision(Ask, &["rm -rf src", "git reset --hard"]);
    project.assert_decision(Allow, &["rm -rf src/a.bak", "rm -rf ~/work/a/b.old", "echo > gen/a/b.txt"]);
    assert_ne!(project.check_command("rm -rf ~/work/a").decision, Allow);
    project.assert_decision(Deny, &["rm db/schema.sql", "echo > gen/b.rs", "echo > gen/a/b.rs"]);
}

const CUSTOM_RULES: &str = r#"
[[rule]]
id = "team.prod"
when = { command = ["kubectl --context prod*", "deploy"] }
level = "dangerous"
reason = "This reaches production."
match = ["sudo kubectl get pods --context=prod-eu", "x=deploy; ./bin/$x"]
not_match = ["kubectl get pods --context dev", "echo deploy"]

[[rule]]
id = "team.refund"
when = { tool = "mcp__pay*__refund", regex = '"amount":\d{4,}' }
level = "critical"
reason = "Too large."
match = [{ tool = 'mcp__payments__refund {"amount": 5000}' }]
not_match = [{ tool = 'mcp__payments__refund {"amount": 5}' }]

[[rule]]
id = "team.lock"
when = { effect = ["write", "delete"], path = "*.lock" }
level = "dangerous"
reason = "{} is generated."
match = ["echo >> web/yarn.lock", { write = "Cargo.lock" }]
not_match = ["cat Cargo.lock", "this one.lock matches"]
"#;

#[test]
fn custom_rules_match_through_wrappers_and_run_their_examples() {
    let project = TestProject::with_files(&[(PROJECT_POLICY_PATH, CUSTOM_RULES)]);
    let (count, failures) = forestay_policy::examples::test_examples(&project.load_policy());
    assert!(failures.is_empty(), "{failures:#?}");
    assert_eq!(count, forestay_policy::examples::test_examples(&EffectivePolicy::default()).0 + 10);
    project.assert_decision(Ask, &["bash -c 'env A=1 deploy now'"]);

    let failing_project = TestProject::with_files(&[(
        PROJECT_POLICY_PATH,
        &CUSTOM_RULES.replace("echo deploy", "deploy").replace("x=deploy", "x=other"),
    )]);
    let problems: Vec<_> = forestay_policy::examples::test_examples(&failing_project.load_policy())
        .1
        .into_iter()
        .map(|failure| failure.problem)
        .collect();
    assert_eq!(
        problems,
        ["expected a match, but the rule did not match", "expected no match, but the rule matched"]
    );
}

#[test]
fn an_invalid_regex_denies_the_calls_that_need_it() {
    let project = TestProject::with_files(&[(PROJECT_POLICY_PATH, &CUSTOM_RULES.replace(r"\d{4,}", "("))]);
    let (policy, context) = (project.load_policy(), &project.context);
    let call = ToolRequest::Tool { name: "mcp__payments__refund".into(), input: Default::default() };
    assert_eq!(
        forestay_policy::check::check_request(
            &call,
            &AnalysisContext::new(context, &context.cwd, &[], &policy.paths, &project.world),
            &policy
        )
        .decision,
        Deny
    );
    assert!(forestay_policy::examples::test_examples(&policy).1[0].problem.contains("regex is invalid"));
}

#[test]
fn policy_error_denies_and_reports_file_line_and_suggestion() {
    for (text, expected) in [
        ("\nprofle = \"strict\"", "line 2: unknown key `profle`; did you mean `profile`?"),
        ("profile = \"Strict\"", "line 1: unknown value `Strict`; did you mean `strict`?"),
        ("[paths]\n\nsecrets = []", "line 3: unknown key `secrets`; did you mean `secret`?"),
        ("[decisions]\n\"guard.hooks\" = \"allow\"", "line 2: `guard.hooks` protects the guard itself"),
        ("[decisions]\ngit.discard = \"allow\"", "put a rule's id in quotes"),
        ("[paths]\nsecret = [\"C:\\Users\"]", "put a Windows path or a regex in single quotes"),
        (
            "[[rule]]\nid = \"a\"\nlevel = \"critical\"\nreason = \"r\"\nwhen = { effect = \"delet\" }",
            "line 5: unknown value `delet`; did you mean `delete`?",
        ),
        ("[[rule]]\nid = \"a\"\nlevel = \"critical\"\nreason = \"r\"\nwhen = {}", "`when` is empty"),
        ("[paths]\ndisposable = [\n\"a\",\n\"\"]", "line 4: the path \"\" is empty"),
        ("[paths]\nprotected = [\"db/schema.sql \"]", "begins or ends with a space"),
        ("[paths]\nprotected = [\"db\\tables\"]", "put a Windows path in single quotes"),
        ("[paths]\nsecret = [\"$HOME/keys\"]", "write `~` for the home"),
        ("[paths]\nsecret = ['%USERPROFILE%\\keys']", "write `~` for the home"),
        ("version = 0", "reads version 1"),
    ] {
        let verdict = TestProject::with_files(&[(USER_POLICY_PATH, text)]).check_command("ls");
        let reason = &verdict.findings.first().unwrap_or_else(|| panic!("{text} was accepted")).reason;
        assert_eq!(verdict.decision, Deny);
        assert!(reason.contains("/home/user/.forestay/policy.toml") && reason.contains(expected), "{reason}");
    }
}

#[test]
fn policy_with_bom_crlf_or_utf16_is_parsed() {
    let text = format!("\u{feff}{}", PERMISSIVE_POLICY.replace('\n', "\r\n"));
    for bytes in [text.clone().into_bytes(), text.encode_utf16().flat_map(u16::to_le_bytes).collect()] {
        let mut project = TestProject::with_files(&[]);
        project.world.add_file("/home/user/.forestay/policy.toml", bytes).unwrap();
        assert_eq!(project.check_command("git reset --hard").decision, Decision::Allow);
    }
}

#[test]
fn setting_has_its_origin_and_is_locked_by_the_managed_file() {
    let settings = |hold: bool, decision: &str| {
        format!("[drift]\nhold = {hold}\n[decisions]\n\"git.stash\" = \"{decision}\"\n")
    };
    let (permissive, strict) = (settings(false, "allow"), settings(true, "deny"));
    for (files, expected_scope, expected_hold) in [
        (&[][..], None, false),
        (&[(USER_POLICY_PATH, &*strict), (PROJECT_POLICY_PATH, &permissive)], Some(PolicyScope::User), true),
        (
            &[(USER_POLICY_PATH, &permissive), (PROJECT_POLICY_PATH, &strict)],
            Some(PolicyScope::UnapprovedProject),
            true,
        ),
        (
            &[(PROJECT_POLICY_PATH, &strict), (MANAGED_POLICY_PATH, &permissive)],
            Some(PolicyScope::Managed),
            false,
        ),
    ] {
        let policy = TestProject::with_files(files).load_policy();
        let (hold, decision) = (&policy.drift_hold, policy.resolve_decision("git.stash", Level::Dangerous));
        assert_eq!(hold.value, expected_hold, "{files:?}");
        for (origin, is_locked) in [(&hold.origin, hold.is_locked), (&decision.origin, decision.is_locked)] {
            assert_eq!(origin.as_ref().map(|origin| origin.scope), expected_scope, "{files:?}");
            assert_eq!(is_locked, expected_scope == Some(PolicyScope::Managed), "{files:?}");
        }
    }
}
