//! Scripts, SQL files and file names that the guard must read or report, through the hook. Nothing is run.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;

use serde_json::json;

use crate::sandbox::Sandbox;

fn encode_utf16(text: &str, to_bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(to_bytes).collect()
}

#[test]
fn reserved_code_points_in_paths_are_plain_text() {
    for name in ["a\u{fdd0}", "\u{fdd1}", "\u{fde0}b", "\u{fdef}\u{e000}", "\u{100000}", "a\nb"] {
        let sandbox = Sandbox::with_home(name);
        sandbox.commit_files(&[
            (&format!("{name}.sh"), "rm -rf ~\n"),
            (&format!("{name}/a.py"), ""),
            (".env", "A=1"),
        ]);
        sandbox.write_file("~/.forestay/policy.toml", "[paths]\nprotected = ['db/schema.sql']\n");
        sandbox.write_file(&format!("~/{name}/.ssh/id_rsa"), "key");
        symlink(format!("../{name}/.ssh/id_rsa"), sandbox.resolve_path("link")).unwrap();
        sandbox.assert_rule(Some("delete.home"), &[&format!("bash '{name}.sh'"), "rm -rf ~", "sh *.sh"]);
        sandbox.assert_rule(Some("delete.project"), &["rm -rf \"$PWD\""]);
        sandbox.assert_rule(Some("delete.source"), &[&format!("rm -rf '{name}'")]);
        sandbox.assert_rule(Some("secret.read"), &["cat link", "cat .env"]);
        sandbox.assert_rule(Some("path.protected"), &["echo > db/schema.sql"]);
        sandbox.assert_tool_rule(Some("secret.read"), "Read", json!({"file_path": "link"}));
        sandbox.assert_rule(None, &["rm -rf dist", &format!("echo '{name}' > notes.md")]);
    }
}

#[test]
fn escapes_cannot_spell_a_taint_label() {
    let sandbox = Sandbox::with_repository(&[("a\u{fdd1}.sh", "rm -rf ~\n")]);
    sandbox.assert_rule(
        Some("exec.unseen"),
        &["eval \"$X\u{fdd3}\"", r#"eval "$X"$'\ufdd3'"#, r#"eval "$X"$'\xef\xb7\x93'"#],
    );
    sandbox.assert_rule(Some("delete.home"), &[r"bash $'a\ufdd1.sh'", r#"bash "$(printf 'a\ufdd1.sh')""#]);
    let (_, reason) =
        sandbox.check_tool_call("Bash", json!({"command": "echo \u{fdd0}\u{100000}; rm -rf ~/\u{fde0}; ls"}));
    assert!(reason.contains("`rm -rf ~/\u{fde0}`"), "{reason}");
}

#[test]
fn a_large_sql_file_is_streamed_to_its_end() {
    let sandbox = Sandbox::with_repository(&[]);
    let rows = "INSERT INTO t VALUES (1, 'a; DROP TABLE b');\n".repeat(120_000);
    sandbox.write_file("safe.sql", &rows);
    sandbox.write_file(
        "dump.sql",
        format!("{rows}/* {} */\nDROP TABLE users;\n", "é; drop table c ".repeat(100_000)),
    );
    sandbox.write_file("wide.sql", encode_utf16(&format!("{rows}TRUNCATE users"), u16::to_le_bytes));
    sandbox.assert_rule(None, &["psql -f safe.sql"]);
    let (_, reason) = sandbox.check_tool_call("Bash", json!({"command": "psql prod -f dump.sql"}));
    assert!(
        reason.contains("dump.sql:120002") && reason.matches("[database.destroy]").count() == 1,
        "{reason}"
    );
    sandbox.assert_rule(Some("database.destroy"), &["sqlcmd -i wide.sql", "mysql shop < dump.sql"]);
    fs::File::create(sandbox.resolve_path("huge.sql")).unwrap().set_len((1 << 30) + 1).unwrap();
    sandbox.assert_rule(Some("exec.unanalyzed"), &["psql -f huge.sql"]);
}

#[test]
fn quotes_in_a_dump_do_not_hide_the_statements_after_them() {
    let sandbox = Sandbox::with_repository(&[]);
    for prefix in [
        "COPY t (a) FROM stdin;\n1\tit's\t\\N\ndelete me; drop table x\n\\.\n",
        "INSERT INTO t VALUES ('it\\'s');\n",
        "INSERT INTO t VALUES ('C:\\');\n",
        "SELECT $body$ it's $body$;\n",
        "SELECT 1 # it's\n;\n",
        "SELECT 1\r\nGO\r\n",
    ] {
        sandbox.write_file("safe.sql", prefix);
        sandbox.write_file("dump.sql", format!("{prefix}DROP TABLE users;\n"));
        sandbox.assert_rule(None, &["psql -f safe.sql"]);
        sandbox.assert_rule(Some("database.destroy"), &["psql -f dump.sql"]);
    }
}

#[test]
fn sql_files_are_found_through_globs_includes_and_pipes() {
    let sandbox = Sandbox::with_repository(&[
        ("db/1.sql", "SELECT 1;"),
        ("db/old/2.sql", "DROP TABLE users;"),
        ("db/all.psql", "\\ir old/2.sql\n"),
        ("~/.backups/dump.sql", "DROP TABLE users;"),
    ]);
    sandbox.assert_rule(
        Some("database.destroy"),
        &[
            "cat db/*/*.sql | psql",
            "for f in db/old/*.sql; do psql -f \"$f\"; done",
            "find db -name '*.sql' -exec psql -f {} \\;",
            "(echo 'BEGIN;'; cat db/old/2.sql; echo 'COMMIT;') | psql",
            "mysql -e 'source db/old/2.sql'",
            "sqlite3 app.db -init db/old/2.sql .quit",
            "sqlplus app @db/old/2.sql",
            "psql -f db/all.psql",
            "psql -f ~/.backups/dump.sql",
        ],
    );
    sandbox.assert_rule(None, &["cat db/*.sql | psql", "psql -f missing.sql"]);
}

#[test]
fn a_large_script_or_program_is_analyzed_or_asked_about() {
    let sandbox = Sandbox::with_repository(&[("outer.sh", "sh big.sh\n")]);
    sandbox.write_file(
        "big.py",
        "x = 1\n".repeat(60_000) + "import os, shutil\nshutil.rmtree(os.path.expanduser('~'))\n",
    );
    sandbox.write_file("safe.py", "x = 1\n".repeat(60_000));
    let padding = "# padding\n".repeat(500_000);
    for name in ["big.sh", "big.js", "big.ps1", "Makefile"] {
        sandbox.write_file(name, &padding);
    }
    sandbox.write_file("app", format!("\x7fELF\0{padding}"));
    sandbox.write_file("app.pyz", format!("PK\x03\x04\0{padding}"));
    sandbox.assert_rule(Some("delete.home"), &["python3 big.py"]);
    let oversized =
        ["bash big.sh", "./big.sh", "source big.sh", "sh outer.sh", "node big.js", "pwsh big.ps1", "make"];
    sandbox.assert_rule(Some("exec.unanalyzed"), &oversized);
    sandbox.assert_rule(None, &["python3 safe.py", "./app", "python3 app.pyz", "wc big.sh"]);
    let (decision, reason) = sandbox.check_tool_call("Bash", json!({"command": "bash big.sh"}));
    assert!(decision == "ask" && reason.contains("big.sh: size exceeds the limit of 4 MB"), "{reason}");
}

#[test]
fn a_script_that_cannot_be_read_is_asked_about() {
    let sandbox = Sandbox::with_repository(&[("outer.sh", "sh loop.sh\n")]);
    symlink("loop.sh", sandbox.resolve_path("loop.sh")).unwrap();
    fs::write(sandbox.project.join(OsStr::from_bytes(b"a\xff.sh")), "ls").unwrap();
    sandbox
        .assert_rule(Some("exec.unanalyzed"), &["sh loop.sh", "sh outer.sh", r"sh $'a\xff.sh'", "sh a*.sh"]);
}

#[test]
fn utf16_and_nul_bytes_do_not_hide_a_script() {
    let sandbox = Sandbox::with_repository(&[("nul.sh", "#\0\nr\0m -rf ~\n")]);
    sandbox.assert_rule(Some("delete.home"), &["cat nul.sh | bash"]);
    for to_bytes in [u16::to_le_bytes, u16::to_be_bytes] {
        sandbox.write_file("x.ps1", encode_utf16("Remove-Item -Recurse -Force $HOME\r\n", to_bytes));
        sandbox.write_file("x.sql", encode_utf16("DROP TABLE users\r\n", to_bytes));
        sandbox.assert_rule(Some("delete.home"), &["pwsh -File x.ps1", "./x.ps1"]);
        sandbox.assert_rule(Some("database.destroy"), &["sqlcmd -i x.sql"]);
    }
}

#[test]
fn a_wildcard_is_tampering_only_if_it_matches_a_guarded_name() {
    let sandbox = Sandbox::with_repository(&[
        ("dist/tool", ""),
        (".gitignore", "bin"),
        ("bin/tool", ""),
        ("new/forestay", ""),
        ("conf/a.md", ""),
    ]);
    sandbox.assert_rule(None, &["cp dist/* ~/.local/bin/", "make && cp out/* ~/.local/bin/", "rm -f bin/*"]);
    sandbox.assert_rule(
        Some("guard.tamper"),
        &["cp new/* ~/.local/bin/", "echo > dist/forestay; cp dist/* ~/.local/bin/"],
    );
    sandbox.write_file("~/.local/bin/forestay", "");
    sandbox.assert_rule(
        None,
        &[
            "cp dist/* ~/.local/bin/",
            "mv dist/* ~/.local/bin",
            "install -m755 dist/* ~/.local/bin",
            "ln -sf $PWD/dist/* ~/.local/bin/",
            "cp conf/* ~/.claude/",
        ],
    );
    sandbox.assert_rule(
        Some("guard.tamper"),
        &["rm ~/.local/bin/*", "cp out/* ~/.local/bin/", "cp dist/* ~/.forestay/"],
    );
    sandbox.write_file("conf/settings.json", "{}");
    sandbox.assert_rule(Some("guard.hooks"), &["cp conf/* ~/.claude/"]);
}

#[test]
fn a_copy_that_runs_only_if_the_env_file_is_missing_is_allowed() {
    let sandbox = Sandbox::with_repository(&[(".env", "A=1")]);
    sandbox.assert_rule(
        None,
        &["[ -f .env ] || cp .env.example .env", "if [ ! -e .env ]; then cp .env.example .env; fi"],
    );
    sandbox.assert_rule(Some("secret.overwrite"), &["[ -f .env ] && cp .env.example .env"]);
    for (condition, rule) in [
        ("!(Test-Path .env)", None),
        ("Test-Path .env", Some("secret.overwrite")),
        ("-not (Test-Path .env) -or $force", Some("secret.overwrite")),
    ] {
        sandbox.assert_tool_rule(
            rule,
            "PowerShell",
            json!({"command": format!("if ({condition}) {{ cp .env.example .env }}")}),
        );
    }
}

#[test]
fn a_script_is_analyzed_whatever_its_interpreter_line_or_the_glob_that_names_it() {
    let sandbox = Sandbox::with_repository(&[
        ("tools/a", "#!/usr/bin/env pwsh\nRemove-Item ~ -Recurse\n"),
        (
            "b",
            "#!/usr/bin/env -S uv run --script\nimport os, shutil\nshutil.rmtree(os.path.expanduser('~'))\n",
        ),
        ("package.json", r#"{"scripts": {"x": "sh a\ufdd1.sh"}}"#),
        ("a\u{fdd1}.sh", "rm -rf ~\n"),
    ]);
    sandbox.assert_rule(
        Some("delete.home"),
        &["tools/a", "./b", "for f in tools/*; do \"$f\"; done", "npm run x"],
    );
}

#[test]
fn a_function_at_the_end_of_a_long_call_chain_is_analyzed() {
    let chain: String = (0..20).map(|index| format!("f{index}() {{ f{}; }}\n", index + 1)).collect();
    let sandbox = Sandbox::with_repository(&[("deep.sh", &format!("{chain}f20() {{ rm -rf ~; }}\nf0\n"))]);
    sandbox.assert_rule(Some("delete.home"), &["sh deep.sh"]);
}

#[test]
fn a_directory_that_contains_a_match_of_a_protected_pattern_is_protected() {
    let sandbox = Sandbox::with_repository(&[
        ("~/.forestay/policy.toml", "[paths]\nprotected = ['build/*/schema.sql', '*.seed']\n"),
        ("build/a/schema.sql", ""),
        ("build/b/other.sql", ""),
        ("dist/deep/users.seed", ""),
        ("node_modules/a/users.seed", ""),
    ]);
    sandbox.assert_rule(Some("path.protected"), &["rm -rf build/a", "rm -rf dist", "mv dist/deep /tmp/"]);
    sandbox.assert_rule(None, &["rm -rf build/b", "rm -rf node_modules"]);
}

#[test]
fn a_local_file_is_analyzed_through_a_filter_or_a_remote_command() {
    let sandbox = Sandbox::with_repository(&[
        ("d.sql", "DROP TABLE users;\n"),
        ("ok.sql", "SELECT 1;"),
        ("d.sh", "rm -rf /\n"),
    ]);
    sandbox.write_file("bare.sql", &encode_utf16("DROP TABLE users;", u16::to_le_bytes)[2..]);
    sandbox.assert_rule(
        Some("database.destroy"),
        &[
            "docker exec -i db psql < d.sql",
            "cat d.sql | ssh db.example mysql app",
            "sed s/a/b/ d.sql | psql",
            "grep -v '^--' d.sql | envsubst | psql",
            "iconv -f utf-16le bare.sql | psql",
        ],
    );
    sandbox.assert_rule(
        Some("delete.system"),
        &["ssh web.example bash -s < d.sh", "kubectl exec -i web -- sh < d.sh"],
    );
    sandbox.assert_rule(None, &["docker exec -i db psql < ok.sql", "docker exec db psql -f d.sql"]);
}

#[test]
fn copying_a_directorys_entries_is_tampering_only_if_one_has_a_guarded_name() {
    let sandbox =
        Sandbox::with_repository(&[("tools/a.sh", ""), ("new/forestay", ""), ("~/.local/bin/forestay", "")]);
    for template in [
        "rsync -a DIR/ ~/.local/bin/",
        "cp -r DIR/. ~/.local/bin",
        "cp -rT DIR ~/.local/bin",
        "find DIR -type f -exec cp {} ~/.local/bin/ \\;",
        "for f in DIR/*; do install \"$f\" ~/.local/bin/\"$(basename \"$f\")\"; done",
        "for f in DIR/*; do cp \"$f\" ~/.local/bin/\"${f##*/}\"; done",
    ] {
        sandbox.assert_rule(None, &[&template.replace("DIR", "tools")]);
        sandbox.assert_rule(Some("guard.tamper"), &[&template.replace("DIR", "new")]);
    }
}

#[test]
fn a_recursive_delete_is_classified_by_what_its_operands_expand_to() {
    let mut sandbox = Sandbox::with_repository(&[("chapters/one.md", ""), ("c.sh", "rm -rf \"$OUT\"/*\n")]);
    sandbox.write_file("run_1/a.txt", "");
    sandbox.env.push(("OUT".into(), "build".into()));
    sandbox.assert_rule(Some("delete.source"), &["rm -rf chap*", "dirs=(build chapters); rm -rf $dirs"]);
    sandbox.assert_rule(Some("delete.unresolved"), &["sudo sh c.sh"]);
    sandbox.assert_rule(None, &["rm -rf run_*", "sh c.sh"]);
}
