//! Git commands whose effect depends on the repository's state, through the hook. None of them is run.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::sandbox::Sandbox;

const FILES: [(&str, &str); 4] = [("docs/a.md", "a"), ("shop/a.py", "a"), ("v1.txt", "a"), ("site.css", "a")];

fn assert_checkout_resolves_refs(sandbox: &Sandbox) {
    let discards =
        ["git checkout .", "git checkout ./", "git checkout ..", "git checkout docs", "git checkout docs/"];
    sandbox.assert_rule(Some("git.discard"), &discards);
    sandbox.assert_rule(
        Some("git.discard"),
        &["git checkout shop/", "git checkout ./shop", "git checkout site.css"],
    );
    sandbox.assert_rule(
        None,
        &["git checkout shop", "git checkout docs/typo", "git checkout v1.txt", "git checkout main"],
    );
}

fn create_refs(sandbox: &Sandbox) {
    sandbox.run_git(&["branch", "docs/typo"]);
    sandbox.run_git(&["branch", "shop"]);
    sandbox.run_git(&["tag", "v1.txt"]);
}

#[test]
fn checkout_distinguishes_paths_from_loose_packed_and_worktree_refs() {
    let mut sandbox = Sandbox::with_repository(&FILES);
    create_refs(&sandbox);
    assert_checkout_resolves_refs(&sandbox);
    sandbox.run_git(&["pack-refs", "--all"]);
    assert_checkout_resolves_refs(&sandbox);
    sandbox.run_git(&["worktree", "add", "--quiet", "../linked"]);
    sandbox.project = sandbox.resolve_path("~/linked");
    assert_checkout_resolves_refs(&sandbox);
    sandbox.assert_rule(Some("git.discard"), &["git checkout --pathspec-from-file=list.txt"]);
}

#[test]
fn checkout_uses_the_refs_of_the_repository_that_it_runs_in() {
    let sandbox = Sandbox::with_repository(&FILES);
    create_refs(&sandbox);
    sandbox.write_file("vendor/other/shop/a.py", "");
    sandbox.run_git(&["-C", "vendor/other", "init", "--quiet"]);
    sandbox.assert_rule(
        Some("git.discard"),
        &["git -C vendor/other checkout shop", "cd \"$REPO\" && git checkout src"],
    );
}

#[test]
fn abbreviated_and_negated_options_have_their_full_meaning() {
    let sandbox = Sandbox::with_repository(&FILES);
    sandbox.assert_rule(
        Some("git.force-push"),
        &["git push --mir origin", "git push -f --dry-run --no-dry-run"],
    );
    sandbox.assert_rule(Some("git.delete-remote"), &["git push --pru origin", "git push --del origin old"]);
    sandbox.assert_rule(
        Some("git.discard"),
        &[
            "git switch --disc main",
            "git switch --force main",
            "git checkout --forc main",
            "git reset --h",
            "git restore --stag --work .",
            "git worktree remove --f ../w",
            "git rm --forc site.css",
            "git clean -fn --no-dry",
        ],
    );
    sandbox.assert_rule(Some("git.branch"), &["git branch --del --forc spike"]);
    sandbox.assert_rule(Some("cloud.storage"), &["aws s3 rm s3://bucket --recurs"]);
    sandbox.assert_rule(Some("guard.tamper"), &["cp --target ~/.forestay policy.toml"]);
    sandbox.assert_rule(
        None,
        &[
            "git push --force-with-lease",
            "git push --dry -f",
            "git restore --stag .",
            "git reset --help",
            "git switch --cr x",
        ],
    );
}

#[test]
fn settings_given_in_the_command_change_the_subcommand() {
    let sandbox = Sandbox::with_repository(&FILES);
    sandbox.assert_rule(
        Some("git.discard"),
        &[
            "git -c clean.requireForce=false clean -d",
            "git -c CLEAN.requireforce= clean",
            "V=0 git --config-env=clean.requireForce=V clean -d",
            "GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=clean.requireForce GIT_CONFIG_VALUE_0=no git clean -d",
            "GIT_CONFIG_PARAMETERS=\"'clean.requireForce'='off'\" git clean -d",
            "git config clean.requireForce false && git clean -d",
            "git -c clean.requireForce=false -c Alias.z=clean z -d",
        ],
    );
    sandbox.assert_rule(
        Some("git.force-push"),
        &[
            "git -c remote.origin.mirror=true push",
            "git -c remote.b.mirror push b",
            "git remote add --mirror=push b ../b.git && git push b",
            "git -c remote.origin.push=+HEAD push",
        ],
    );
    sandbox.assert_rule(
        Some("git.history"),
        &[
            "git -c gc.pruneExpire=now gc",
            "git -c gc.reflogExpire=0 gc",
            "git gc --prune=0",
            "git gc --pru=1.hour.ago",
        ],
    );
    sandbox.assert_rule(
        Some("delete.home"),
        &["git -c diff.external='rm -rf ~' diff", "git fetch --upload-pack='rm -rf ~'"],
    );
    sandbox.assert_rule(
        None,
        &[
            "git clean -d",
            "git -c clean.requireForce=true clean -d",
            "git -c clean.requireForce=false clean -dn",
            "git -c remote.backup.mirror=true push origin main",
            "git -c gc.pruneExpire=never gc",
            "git gc --prune=2.weeks.ago",
            "git gc --prune",
            "git -c credential.helper= -c core.pager=cat log",
        ],
    );
}

#[test]
fn stored_settings_and_aliases_change_the_subcommand() {
    let sandbox = Sandbox::with_repository(&FILES);
    sandbox.run_git(&["config", "remote.backup.mirror", "true"]);
    sandbox.write_file(
        "~/.gitconfig",
        "\u{feff}[include]\r\n\tpath = ~/more.ini\r\n[Clean] RequireForce = no ; why\r\n",
    );
    sandbox.write_file(
        "~/more.ini",
        "[alias]\n# wipe = status\nwipe = \"!f() { git stash clear; \\\n}; f\"\nundo = reset --hard # all\nst = status\nagain = again\n",
    );
    assert_eq!(sandbox.run_git(&["config", "alias.wipe"]), "!f() { git stash clear; }; f\n");
    sandbox.assert_rule(Some("git.discard"), &["git clean -d", "git undo"]);
    sandbox.assert_rule(Some("git.stash"), &["git wipe"]);
    sandbox.assert_rule(Some("git.force-push"), &["git push backup"]);
    sandbox.assert_rule(None, &["git push", "git st", "git again", "git -c clean.requireForce clean -d"]);
}

#[test]
fn output_options_and_moves_are_writes() {
    let sandbox = Sandbox::with_repository(&[(".claude/settings.json", r#"{"hooks": {"a": "forestay"}}"#)]);
    let writes =
        ["git diff --output=$HOME/.bashrc", "git log --output ~/.bashrc", "git archive -o ~/.bashrc HEAD"];
    sandbox.assert_rule(Some("persistence.startup"), &writes);
    sandbox.assert_rule(
        Some("guard.hooks"),
        &["git show --output=.claude/settings.json", "git mv .claude/settings.json a"],
    );
    sandbox.assert_rule(
        None,
        &["git diff --output=fix.patch", "git format-patch --output-directory ~/.bashrc.old -1"],
    );
}

fn install_fake_git(sandbox: &Sandbox, script: &str) {
    let path =
        sandbox.write_file(sandbox.root.join("bin/git").to_str().unwrap(), format!("#!/bin/sh\n{script}\n"));
    fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
}

#[test]
fn a_recursive_delete_asks_when_git_fails() {
    let files = [("shop/a.py", "a"), ("tmp_old/a.py", "a"), ("node_modules/a/index.js", "")];
    let assert_asks = |sandbox: &Sandbox| {
        sandbox.assert_rule(Some("delete.unversioned"), &["rm -rf shop", "rm -rf tmp_old", "rm -rf shop/*"]);
        sandbox.assert_rule(None, &["rm -rf node_modules", "mkdir new && rm -rf new"]);
    };
    for (name, value) in [
        ("PATH", "/nonexistent"),
        ("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1"),
        ("GIT_INDEX_FILE", "/nonexistent"),
    ] {
        let mut sandbox = Sandbox::with_repository(&files);
        sandbox.env.push((name.into(), value.into()));
        assert_asks(&sandbox);
    }
    let sandbox = Sandbox::with_repository(&files);
    sandbox.write_file(".git/index", "corrupt");
    assert_asks(&sandbox);
}

#[test]
fn git_is_waited_for_once_when_it_times_out() {
    let sandbox = Sandbox::with_repository(&[("shop/a.py", "a"), ("cart/a.py", "a")]);
    install_fake_git(&sandbox, "echo >> ~/git-calls; exec sleep 60");
    let (decision, reason) = sandbox.check_tool_call("Bash", json!({"command": "rm -rf shop cart"}));
    assert_eq!((decision.as_str(), reason.matches("[delete.unversioned]").count()), ("ask", 2));
    assert_eq!(sandbox.read_file("~/git-calls"), "\n");
}

#[test]
fn a_recursive_delete_asks_when_there_is_no_repository() {
    let mut sandbox = Sandbox::new();
    fs::remove_dir(sandbox.resolve_path(".git")).unwrap();
    // The sandbox is itself inside a checkout.
    sandbox.env.push(("GIT_CEILING_DIRECTORIES".into(), sandbox.home.display().to_string()));
    ["shop/a.py", "dist/a.js"].iter().for_each(|path| drop(sandbox.write_file(path, "a")));
    fs::create_dir(sandbox.resolve_path("empty")).unwrap();
    sandbox.assert_rule(Some("delete.unversioned"), &["rm -rf shop"]);
    sandbox.assert_rule(None, &["rm -rf dist empty missing"]);
}
