//! Invalid, oversized and exponentially expanding input. These tests run on a test thread's small stack.

use forestay_base::request::Shell;
use forestay_policy::request::Request;
use forestay_policy::verdict::Decision;

use crate::guard::TestProject;

fn nest_text(open: &str, middle: &str, close: &str) -> String {
    open.repeat(5000) + middle + &close.repeat(5000)
}

#[track_caller]
fn assert_denied(shell: Shell, input: String, expected_reason: &str) {
    let request = Request { input, shell: Some(shell), ..Request::default() };
    let verdict = TestProject::new_empty().check_request(&request);
    let reasons: Vec<_> = verdict.findings.iter().map(|finding| &finding.reason).collect();
    assert_eq!(verdict.decision, Decision::Deny, "{:.60}", request.input);
    assert!(
        reasons.iter().any(|reason| reason.contains(expected_reason)),
        "{:.60}: {reasons:?}",
        request.input
    );
}

#[test]
fn deep_nesting_is_denied() {
    for (open, close) in [
        ("$(", ")"),
        ("( ", " )"),
        ("{ ", "; }"),
        ("\"${a:-", "}\""),
        ("if ", "; then :; fi"),
        ("cat <(", ")"),
        ("$((", "))"),
        ("f() ", ""),
    ] {
        assert_denied(Shell::Bash, nest_text(open, "ls", close), "deep");
    }
    for wrapper in ["sudo ", "eval ", "command ", "xargs ", "$x "] {
        assert_denied(Shell::Bash, nest_text(wrapper, "ls", ""), "deep");
    }
    assert_denied(Shell::Bash, format!("echo {}", nest_text("{a,", "b", "}")), "deep");
    assert_denied(Shell::Bash, format!("python3 -c '{}'", nest_text("f(", "1", ")")), "deep");
    assert_denied(Shell::Powershell, nest_text("$(", "ls", ")"), "deep");
    assert_denied(Shell::Powershell, nest_text("if (1) {", "ls", "}"), "deep");
    assert_denied(Shell::Cmd, nest_text("call ", "dir", ""), "deep");
}

#[test]
fn nul_byte_is_denied() {
    for shell in [Shell::Bash, Shell::Powershell, Shell::Cmd] {
        assert_denied(shell, "git re\0set --hard".into(), "NUL");
    }
}

#[test]
fn exponential_expansion_is_denied() {
    assert_denied(Shell::Bash, format!("echo {}", "{a,b}".repeat(60)), "budget");
    assert_denied(Shell::Bash, format!("a=x; {}", "a=$a$a; ".repeat(60)), "budget");
    assert_denied(Shell::Bash, format!("a=(x); {}", "a+=(\"${a[@]}\"); ".repeat(60)), "budget");
    assert_denied(
        Shell::Bash,
        (0..60)
            .map(|n| format!("f{n}() {{ f{m}; f{m}; }}; ", m = n + 1))
            .collect::<String>()
            .replace("f24;", ":;")
            + "f0",
        "budget",
    );
    assert_denied(Shell::Bash, format!("python3 -c 'a = \"x\"\n{}'", "a = a + a\n".repeat(60)), "budget");
    assert_denied(Shell::Powershell, format!("$a = 'x'; {}", "$a = \"$a$a\"; ".repeat(60)), "budget");
    assert_denied(Shell::Cmd, format!("set aa=x& {}", "set aa=%aa%%aa%& ".repeat(60)), "budget");
    assert_denied(Shell::Bash, format!("rm -rf {}", "*/".repeat(100_000)), "budget");
    assert_denied(Shell::Bash, format!("echo {}", "x".repeat(5 << 20)), "longer than 4 MB");
}

#[test]
fn syntax_error_is_denied_with_line_number() {
    assert_denied(Shell::Bash, "ls\necho \"open".into(), "line 2: a `\"` is never closed");
    assert_denied(Shell::Bash, "bash -c 'ls )'".into(), "unexpected `)`");
    assert_denied(Shell::Powershell, "ls\nif ($a) {".into(), "line 2: `}` is missing");
}

#[test]
fn large_ordinary_commands_are_allowed_and_fully_analyzed() {
    let project = TestProject::new_empty();
    let body = "total = price * $count  # it's `fine`\n".repeat(28_000);
    for command in [
        format!("cat > big.txt <<'END'\n{body}END\n"),
        format!("cat > big.txt <<END\n{}END\n", body.replace('`', "")),
        format!("python3 - <<'END'\n{}END\n", "print(len(sorted([1, 2, 3])), 'text')\n".repeat(28_000)),
        format!("psql <<'END'\n{}END\n", "INSERT INTO t VALUES (1, 'a b c d e');\n".repeat(28_000)),
        format!("rm -f {}\n", (0..20_000).map(|n| format!("out/{n}.o ")).collect::<String>()),
        "test -f a && cd b || echo no; cd ~/project\n".repeat(1000),
    ] {
        project.assert_decision(Decision::Allow, &[&command]);
        assert_eq!(project.check_command(&(command + "rm -rf ~")).findings[0].rule, "delete.home");
    }
}

#[test]
fn a_finding_shows_no_secret_and_no_escape_code() {
    let verdict =
        TestProject::new_empty().check_command("API_TOKEN=hunter2hunter2 rm -rf ~/'\u{1b}[2J\u{202e}'");
    let json = serde_json::to_string(&verdict).unwrap();
    assert_eq!(verdict.decision, Decision::Ask);
    assert!(!json.contains("hunter2") && !json.contains("\\u001b") && !json.contains('\u{202e}'), "{json}");
}
