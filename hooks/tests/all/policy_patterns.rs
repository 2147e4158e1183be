//! Each pattern in a policy matches what its author means, or is an error.

use serde_json::json;

use crate::events::{assert_decisions, create_repository, get_decision, make_event};

/// A pattern, paths that it matches, and paths that it does not.
const PATH_CASES: &[(&str, &[&str], &[&str])] = &[
    ("db/*.{sql,csv}", &["db/a.sql", "db/b.csv"], &["db/a.txt", "other/a.sql"]),
    ("{db/prod,~/notes,*.key}", &["db/prod/a", "~/notes/a", "x/y.key"], &["db/dev", "notes/a"]),
    ("{a,b{1..3}}/x{,.bak}", &["a/x", "b2/x.bak"], &["b4/x", "a/x.old"]),
    ("db/*.{sql}", &["db/a.sql"], &["db/a.csv"]),
    ("{{slug}}/a", &["'{{slug}}/a'"], &["other/a"]),
    ("db/{a,b}", &["db/a", "'db/{a,b}'"], &["db/c"]),
    ("db/[{]a", &["'db/{a'"], &["db/a"]),
    ("./db", &["db/a"], &["other/db/a"]),
    ("db/", &["db/a", "other/db/a"], &["dbs/a"]),
    ("./", &["a"], &["~/a"]),
    ("**/gen/**", &["gen/a", "x/y/gen/z/a"], &["x/general"]),
    ("db/**/*.sql", &["db/a.sql", "db/.x/y/a.sql"], &["db/x/a.txt"]),
    ("db/[a-c]?.sql", &["db/b1.sql"], &["db/d1.sql"]),
    ("db/[!a-c].sql", &["db/d.sql"], &["db/a.sql"]),
    ("app/[id]/page.tsx", &["'app/[id]/page.tsx'"], &["app/x/page.tsx"]),
    (r"db\{a,b}\*.sql", &["db/a/x.sql"], &["db/c/x.sql"]),
    ("DB/Schema.sql", &["db/schema.SQL"], &["db/other.sql"]),
    ("config/*", &["config/.hidden"], &["configs/a"]),
    ("./!important", &["'!important'"], &["important"]),
];

#[test]
fn a_path_pattern_works_in_every_list_that_tightens() {
    let sandbox = create_repository();
    for (pattern, matching_paths, other_paths) in PATH_CASES {
        let rule = format!(
            "[[rule]]\nid = 'a'\nlevel = 'critical'\nreason = 'No.'\nwhen = {{ effect = 'write', path = '{pattern}' }}"
        );
        for (policy, program) in [
            (format!("[paths]\nprotected = ['{pattern}']"), "echo >"),
            (format!("[paths]\nsecret = ['{pattern}']"), "cat"),
            (rule, "echo >"),
        ] {
            sandbox.write_file(".forestay.toml", &policy);
            println!("{policy}");
            for (expected, paths) in [("deny", matching_paths), ("pass", other_paths)] {
                paths
                    .iter()
                    .for_each(|path| assert_decisions(&sandbox, expected, &[&format!("{program} {path}")]));
            }
        }
    }
}

#[test]
fn braces_work_in_every_other_pattern() {
    let sandbox = create_repository();
    let policy = r#"
        decisions = { "git.{push,stash}" = "deny", "git.stash" = "allow" }
        paths.disposable = ["~/{scratch,trash}"]
        bundle.globs = ["*.{proof,{a,b}.evidence}"]
        rule = [
            { id = "a", level = "critical", reason = "No.", when = { command = "ship {eu,us}-prod" } },
            { id = "b", level = "critical", reason = "No.", when = { tool = "mcp__pay__{refund,charge}" } },
        ]"#;
    sandbox.write_file("~/.forestay/policy.toml", policy);
    sandbox.write_file("x.b.evidence", include_bytes!("../../../samples/failed.decision.zip"));
    assert_decisions(&sandbox, "deny", &["git push", "ship us-prod", "deploy x.b.evidence"]);
    assert_decisions(&sandbox, "pass", &["git stash drop", "ship us-test", "rm -rf ~/trash/a"]);
    assert_decisions(&sandbox, "ask", &["rm -rf ~/Trash/a"]);
    for (tool_name, expected) in [("mcp__pay__charge", "deny"), ("mcp__pay__list", "pass")] {
        let payload =
            make_event(&sandbox, "codex", "PreToolUse", json!({"tool_name": tool_name, "tool_input": {}}));
        assert_eq!(get_decision(&sandbox.run_hook("codex", &payload)), expected);
    }
}

#[test]
fn a_pattern_that_would_match_nothing_is_an_error() {
    let sandbox = create_repository();
    let make_rule =
        |when: &str| format!("[[rule]]\nid = 'a'\nlevel = 'critical'\nreason = 'No.'\nwhen = {{ {when} }}");
    let path_cases = [
        ("db/*.{sql,csv", "unclosed `{`"),
        ("db/[a-z.sql", "unclosed `[`"),
        ("db/*.{sql, csv}", "begins or ends with a space"),
        (" db", "begins or ends with a space"),
        (r"my\ file", "does not escape"),
        ("{,db}", "is empty"),
        ("!db/keep", "negation is not supported"),
        ("$HOME/db", "write `~` for the home"),
        ("{$HOME,a}/db", "write `~` for the home"),
        ("~/${PROJECT}/db", "none is expanded"),
        ("~root/db", "`~user`"),
        ("db/[[:digit:]]", "POSIX character class"),
        ("db/*.@(sql|csv)", "extended glob"),
        ("db/{1..5000}", "more than 1000 alternatives"),
        (&"{a,b}".repeat(40), "more than 1000 alternatives"),
    ]
    .map(|(pattern, cause)| {
        [format!("[paths]\nprotected = ['{pattern}']"), make_rule(&format!("path = '{pattern}'"))]
            .map(|policy| (policy, cause))
    });
    for (policy, cause) in path_cases.into_iter().flatten().chain([
        (
            "[bundle]\nglobs = ['out/*.zip']".to_owned(),
            "line 2: the bundle glob \"out/*.zip\" has a directory",
        ),
        ("[bundle]\nglobs = ['!*.zip']".to_owned(), "negation is not supported"),
        (format!("[paths]\nsecret = [{}]", "'a{1..999}',".repeat(21)), "20000 alternatives per file"),
        (make_rule("command = ' '"), "is empty"),
        (make_rule("tool = 'refund '"), "begins or ends with a space"),
    ]) {
        sandbox.write_file(".forestay.toml", &policy);
        sandbox
            .run_forestay(&["check", "ls"])
            .assert_exit_code(2)
            .assert_output_contains("policy.broken")
            .assert_output_contains(cause);
    }
}
