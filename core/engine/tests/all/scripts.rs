//! Scripts, tasks and files that a command has just written.

use forestay_policy::verdict::Decision::{Allow, Ask, Deny};

use crate::guard::TestProject;

#[track_caller]
fn get_finding_location(project: &TestProject, command: &str) -> String {
    let verdict = project.check_command(command);
    verdict
        .iter_blocking_findings()
        .next()
        .unwrap_or_else(|| panic!("{command} passed"))
        .location
        .clone()
        .unwrap()
}

#[test]
fn a_finding_names_the_file_and_line() {
    let project = TestProject::with_files(&[
        ("x.sh", "#!/bin/sh\necho\nrm -rf ~\n"),
        ("crlf.sh", "\u{feff}if true; then\r\n  rm -rf ~\r\nfi\r\n"),
        ("tool", "#!/usr/bin/env python3\nimport shutil\n\nshutil.rmtree('/etc')\n"),
        ("x.js", "const fs = require('fs');\nfs.rmSync(`${__dirname}/.git`, { recursive: true });\n"),
        ("x.sql", "SELECT 1;\n-- DROP TABLE a;\nDROP TABLE b;\n"),
        ("x.ps1", "param($a)\nRemove-Item $PSScriptRoot -Recurse\n"),
        ("x.bat", "@echo off\r\nrd /s /q \"%~dp0\"\r\n"),
        ("outer.sh", "cd \"$(dirname \"$0\")\"\n. ./x.sh\n"),
        (
            "package.json",
            "{\n\"scripts\": {\n\"ok\": \"tsc\",\n\"prebad\": \"git clean -fdx\",\n\"bad\": \"tsc\",\n\"all\": \"npm run bad\"}}",
        ),
        (
            "Makefile",
            "OUT := $(HOME)\nall: build\nbuild:\n\tcc a.c\nwipe: build\n\t@echo\n\t-$(RM) -r $(OUT)\nfresh: wipe\n",
        ),
    ]);
    for command in [
        "bash x.sh",
        "./x.sh",
        "source x.sh",
        "sh < x.sh",
        "cat x.sh | sh",
        "sudo sh -e ./x.sh",
        "bash outer.sh",
        "cp x.sh y; sh y",
        "eval \"$(cat x.sh)\"",
    ] {
        assert_eq!(get_finding_location(&project, command), "x.sh:3", "{command}");
    }
    for (command, expected) in [
        ("bash crlf.sh", "crlf.sh:2"),
        ("./tool", "tool:4"),
        ("python3 tool", "tool:4"),
        ("node x.js", "x.js:2"),
        ("psql -f x.sql", "x.sql:3"),
        ("mysql shop < x.sql", "x.sql:3"),
        ("pwsh -File x.ps1", "x.ps1:2"),
        ("cmd /c x.bat", "x.bat:2"),
        ("npm run all", "package.json:4"),
        ("yarn bad", "package.json:4"),
        ("make -j4 fresh", "Makefile:7"),
    ] {
        assert_eq!(get_finding_location(&project, command), expected, "{command}");
    }
    project.assert_decision(
        Allow,
        &[
            "cat x.sh",
            "bash -n x.sh",
            "npm run ok",
            "make",
            "make -n wipe",
            "make wipe OUT=dist",
            "bash missing.sh",
        ],
    );
}

#[test]
fn script_written_by_command_is_analyzed_like_the_command() {
    let project = TestProject::new_empty();
    project.assert_decision(
        Deny,
        &[
            "echo 'rm -rf ~' > x.sh && bash x.sh",
            "printf '#!/bin/sh\\n' > x; echo 'rm -rf .git' >> x; chmod +x x; ./x",
            "cat > x.py <<'E'\nimport shutil\nshutil.rmtree('/usr')\nE\npython3 x.py",
            "python3 -c \"open('x.sh', 'w').write('rm -rf ~')\"; sh x.sh",
            "echo '{\"scripts\": {\"x\": \"rm -rf ~\"}}' > package.json; npm run x",
        ],
    );
    project.assert_decision(Ask, &["echo 'rm -rf $D/*' | tee x.sh; sh x.sh"]);
    project.assert_decision(
        Allow,
        &["echo 'rm -rf ~' > x.sh", "echo 'rm -rf ~' > x.sh; echo ls > x.sh; sh x.sh"],
    );
}

#[test]
fn existing_script_is_blocked_only_for_resolved_effects() {
    let project = TestProject::with_files(&[
        (
            "loose.sh",
            "eval \"$SETUP\"\nrm -rf \"$OUT\"/*\ncd \"$WORK\"\nrm -rf *\nKEY=$(grep KEY .env)\nrm -rf lib\n",
        ),
        (
            "run.sh",
            "while [ $# -gt 0 ]; do\n case $1 in\n --reset) reset=1;;\n test) pytest;;\n wipe) rm -rf \"$2\";;\n esac\n shift\ndone\nif [ \"${reset:-0}\" = 1 ]; then git reset --hard; fi\n",
        ),
        ("show.sh", "cat .env\n"),
        (
            "setup.py",
            "import os, sys\ndef upload():\n    os.system('twine upload dist/*')\nif sys.argv[-1] == 'ship':\n    upload()\n",
        ),
    ]);
    project.assert_decision(
        Allow,
        &["sh loose.sh", "./run.sh test", "./run.sh", "./run.sh wipe dist", "python setup.py build"],
    );
    project.assert_decision(Ask, &["./run.sh test --reset", "python setup.py ship", "./run.sh $MODE"]);
    project.assert_decision(Deny, &["./run.sh wipe ~", "OUT=~ sh loose.sh", "sh show.sh"]);
}

#[test]
fn analysis_of_mutually_recursive_scripts_terminates() {
    let project = TestProject::with_files(&[
        ("a.sh", "sh b.sh\n"),
        ("b.sh", "sh a.sh\n"),
        ("Makefile", "a: b\n\t$(MAKE) a\nb: a\n"),
        ("package.json", r#"{"scripts": {"a": "npm run a"}}"#),
    ]);
    project.assert_decision(Allow, &["sh a.sh", "make", "npm run a"]);
}

#[test]
fn a_sourced_file_of_secrets_is_not_opened() {
    let project = TestProject::with_files(&[(".env", "DB_PASSWORD=swordfish\n")]);
    project.assert_decision(Ask, &[". ./.env; echo $DB_PASSWORD"]);
    assert!(!format!("{:?}", project.check_command(". ./.env; rm -rf ~/$DB_PASSWORD")).contains("swordfish"));
}

#[test]
fn documentation_blocks_are_not_code() {
    let project = TestProject::with_files(&[
        ("a.pl", "=head1 NAME\n\nNever call `rm -rf ~`.\n\n=cut\nsystem('git stash clear');\n"),
        ("a.rb", "=begin\nNever call `rm -rf ~`.\n=end\nsystem('git stash clear')\n"),
    ]);
    project.assert_decision(Ask, &["perl a.pl", "ruby a.rb"]);
}
