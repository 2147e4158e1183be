//! zsh and fish input that is built to be slow or deep. These run on a test thread's small stack.

use std::time::{Duration, Instant};

use forestay_policy::verdict::Decision;

use crate::guard::TestProject;

/// Returns the time to check `text` as a command, as a fish command, and as a script that needs error recovery.
#[allow(clippy::disallowed_methods, reason = "the test reads the clock, not the core")]
fn measure_check_time(text: &str) -> Duration {
    let project = TestProject::with_files(&[("run.fish", text), ("run.sh", &format!("fi\n{text}"))]);
    let start = Instant::now();
    for command in [text, "fish run.fish", "bash run.sh"] {
        let verdict = project.check_command(command);
        assert!(
            verdict.findings.iter().all(|finding| !finding.reason.contains("internal error")),
            "{text:.60}"
        );
    }
    start.elapsed()
}

#[test]
fn parse_time_grows_linearly() {
    for fragment in [
        "$a[ ",
        "<1-",
        "(a|b) ",
        "b=1 (a) ",
        "${(s:a} ",
        "$a:s/b",
        "\"${a#'}\" ",
        "; { a }",
        "; (( #(\n a) )",
        "; case a in (a) ;; esac",
        "; and a",
        "; if [[ a ]] { b }",
        "; a >",
        "`fi` ",
        "{$a}",
    ] {
        // The function is never called, so only the parser sees its body.
        let measure_count =
            |count| measure_check_time(&format!("f() {{ : {}\n}}; (", fragment.repeat(count)));
        // Quadratic growth is a factor of 256. The best of three runs tolerates a busy machine.
        let is_linear = (0..3).any(|_| measure_count(16_000) < measure_count(1_000) * 64);
        assert!(is_linear, "{fragment}");
    }
}

#[test]
fn deep_nesting_is_blocked() {
    let nest_text = |open: &str, close: &str| open.repeat(5000) + "ls" + &close.repeat(5000);
    let zsh_constructs = [
        ("(a|", ")"),
        ("repeat 1 ", ""),
        ("() ", ""),
        ("for x (a) ", ""),
        ("if [[ a ]] {", "}"),
        ("${(U)", "}"),
    ];
    for (open, close) in zsh_constructs {
        let command = format!("ls (a|b); {}", nest_text(open, close));
        assert_eq!(TestProject::new_empty().check_command(&command).decision, Decision::Deny, "{open}");
    }
    for (open, close) in
        [("begin; ", "; end"), ("echo (", ")"), ("echo $a[", "]"), ("if ", "; end"), ("'not' ", "")]
    {
        let project = TestProject::with_files(&[("run.fish", &nest_text(open, close))]);
        assert_eq!(project.check_command("fish run.fish").decision, Decision::Ask, "{open}");
    }
}

#[test]
fn a_glob_with_too_many_alternatives_is_denied() {
    let verdict = TestProject::new_empty().check_command(&format!("ls {}", "(a|b)".repeat(60)));
    assert_eq!(verdict.decision, Decision::Deny);
    assert!(verdict.findings[0].reason.contains("budget"));
}

#[test]
fn no_mutated_construct_causes_an_internal_error() {
    let constructs = concat!(
        include_str!("../../../../tests/cases/zsh-constructs.txt"),
        include_str!("../../../../tests/cases/fish-constructs.txt")
    );
    let constructs: Vec<_> = constructs.lines().map(|line| line.replace('⏎', "\n")).collect();
    let (mut rng, insertions) = (fastrand::Rng::with_seed(11), "'\"`\\$(){}[]<>|&;:#=~^*,\n é");
    for _ in 0..5000 {
        let mut text = constructs[rng.usize(..constructs.len())].clone();
        for _ in 0..rng.usize(1..5) {
            let offset = text.floor_char_boundary(rng.usize(..=text.len()));
            match rng.usize(..6) {
                0 => text.truncate(offset),
                _ => text.insert(offset, rng.choice(insertions.chars().collect::<Vec<_>>()).unwrap()),
            }
        }
        measure_check_time(&text);
    }
}
