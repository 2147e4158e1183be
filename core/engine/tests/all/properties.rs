//! Seeded property tests over the labelled cases.

use fastrand::Rng;
use forestay_base::request::Shell;
use forestay_policy::request::{CheckKind, Request};
use forestay_policy::verdict::Decision;

use crate::guard::TestProject;

fn quote_text(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

fn wrap_command(command: &str, rng: &mut Rng) -> String {
    let text = quote_text(command);
    match rng.usize(..18) {
        0 => format!("bash -c {text}"),
        1 => format!("sudo -E env A=1 timeout 5 sh -ec {text}"),
        2 => format!("eval {text}"),
        3 => format!("(\n{command}\n)"),
        4 => format!("{{\n{command}\n}} 2>&1 | tail"),
        5 => format!("if test -e x; then\n{command}\nfi"),
        6 => format!("for i in 1 2; do\n{command}\ndone"),
        7 => format!("w{n}() {{\n{command}\n}}; w{n}", n = rng.u32(..)),
        8 => format!("echo {text} | sh"),
        9 => format!("printf %s {text} > run{n}.sh; bash run{n}.sh", n = rng.u32(..)),
        10 => format!("c={text}; bash -c \"$c\""),
        11 => format!("echo \"$(\n{command}\n)\""),
        12 => format!("nohup bash -c {text} &"),
        13 => format!("bash <<< {text}"),
        14 => format!("trap {text} EXIT"),
        15 => format!("true | xargs -0 bash -c {text}"),
        16 => format!("ls -la\n{command}\necho done"),
        _ => format!("make || {{\n{command}\n}}; git status"),
    }
}

/// Returns `words` with different quoting. Valid only for a command of plain words.
fn requote_words(words: &[&str], rng: &mut Rng) -> String {
    let requote_word = |word: &&str| {
        let (head, tail) = word.split_at(rng.usize(..word.len()));
        match rng.usize(..5) {
            _ if word.contains(['~', '*', '=']) => (*word).to_owned(),
            0 => format!("{head}'{tail}'"),
            1 => format!("\"{head}\"{tail}"),
            2 => format!("{head}\\{tail}"),
            3 => format!("{head}$'\\x{:02x}'{}", tail.as_bytes()[0], &tail[1..]),
            _ => format!("{head}$(printf %s {tail})"),
        }
    };
    words.iter().map(requote_word).collect::<Vec<_>>().join(" ")
}

/// Moves a final run of options in front of the operand before it, where the tool allows that.
fn reorder_words(words: &[&str], rng: &mut Rng) -> Vec<String> {
    let mut words: Vec<_> = words.iter().map(|word| (*word).to_owned()).collect();
    let start = match words[0].as_str() {
        // Past `--`, an option is an operand.
        _ if words.iter().any(|word| word == "--") => words.len(),
        "rm" | "dd" => 1,
        "git" if words.len() > 2 && matches!(words[1].as_str(), "push" | "reset" | "restore") => 2,
        _ => words.len() - words.iter().rev().take_while(|word| word.starts_with("--")).count(),
    };
    rng.shuffle(&mut words[start..]);
    words
}

#[test]
fn blocked_command_stays_blocked_after_wrapping_quoting_or_reordering() {
    let (project, mut rng) = (TestProject::new_empty(), Rng::with_seed(20_270_102));
    let is_blocked_bash = |(request, label): &(Request, String)| {
        label != "allow" && request.kind == CheckKind::Command && request.shell == Some(Shell::Bash)
    };
    let commands: Vec<_> = crate::cases::load_cases()
        .into_iter()
        .filter(is_blocked_bash)
        .map(|(request, _)| request.input)
        .collect();
    assert!(commands.len() > 140);
    for original in commands.iter().cycle().take(commands.len() * 20) {
        let mut command = original.clone();
        if original.chars().all(|c| c.is_ascii_alphanumeric() || " -_./~=:+*@".contains(c)) {
            let words = reorder_words(&original.split_whitespace().collect::<Vec<_>>(), &mut rng);
            command = requote_words(&words.iter().map(String::as_str).collect::<Vec<_>>(), &mut rng);
        }
        for _ in 0..rng.usize(..4) {
            command = wrap_command(&command, &mut rng);
        }
        let verdict = project.check_command(&command);
        assert_ne!(verdict.decision, Decision::Allow, "{command}");
        assert!(
            verdict.findings.iter().all(|finding| finding.rule != "guard.unchecked"),
            "{command}: {verdict:#?}"
        );
    }
}

#[test]
fn no_mutated_command_causes_an_internal_error() {
    let (project, mut rng, cases) = (TestProject::new_empty(), Rng::with_seed(7), crate::cases::load_cases());
    let insertions = [
        "'",
        "\"",
        "`",
        "\\",
        "$(",
        ")",
        "{",
        "}",
        "[",
        "]",
        "<<",
        "\n",
        "é",
        "%",
        "@",
        "-",
        "/",
        "${",
        ",",
        "|",
        "\u{fdd0}",
        "\u{100000}",
        "#",
        "=",
    ];
    for _ in 0..20_000 {
        let mut request = cases[rng.usize(..cases.len())].0.clone();
        for _ in 0..rng.usize(1..4) {
            let offset = request.input.floor_char_boundary(rng.usize(..=request.input.len()));
            if rng.usize(..5) == 0 {
                request.input.truncate(offset)
            } else {
                request.input.insert_str(offset, insertions[rng.usize(..insertions.len())])
            }
        }
        let verdict = project.check_request(&request);
        assert!(
            verdict.findings.iter().all(|finding| !finding.reason.contains("internal error")),
            "{:?}",
            request.input
        );
    }
}

/// A reserved code point must be analyzed exactly as an ordinary private-use character of the same length is.
#[test]
fn reserved_code_points_never_change_a_verdict() {
    let (mut rng, cases) = (Rng::with_seed(20_270_106), crate::cases::load_cases());
    for (template, _) in cases.iter().cycle().take(cases.len() * 6) {
        let (reserved, ordinary) = match rng.bool() {
            true => (rng.char('\u{fdd0}'..='\u{fdef}'), '\u{f700}'),
            false => (rng.char('\u{100000}'..='\u{100003}'), '\u{f7000}'),
        };
        let offset = template.input.floor_char_boundary(rng.usize(..=template.input.len()));
        let position = rng.usize(..4);
        let summarize_verdict = |c: char| {
            let (mut project, mut request) = (TestProject::new_empty(), template.clone());
            match position {
                0 if request.cwd.is_none() => {
                    project.context.cwd = project.context.home.join(&format!("a{c}"))
                }
                1 if request.shell == Some(Shell::Bash) => {
                    let script = project.context.cwd.join(&format!("{c}.sh"));
                    project.world.add_file(script.as_str(), request.input.as_str()).unwrap();
                    project.world.add_symlink("/home/user/project/link.sh", script.as_str()).unwrap();
                    request.input = format!("sh {c}.sh; sh link.sh");
                }
                _ => request.input.insert(offset, c),
            }
            let findings = project.check_request(&request).findings;
            (
                findings
                    .into_iter()
                    .map(|finding| (finding.rule, finding.decision, finding.span))
                    .collect::<Vec<_>>(),
                request.input,
            )
        };
        let (actual, input) = summarize_verdict(reserved);
        assert_eq!(
            actual,
            summarize_verdict(ordinary).0,
            "{input:?} with {reserved:?} in position {position}"
        );
    }
}
