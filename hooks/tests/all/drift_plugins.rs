//! Plugin updates at session start, through the binary.

use std::path::{Path, PathBuf};

use serde_json::json;

use crate::drift_commands::{approve_all, get_session_banner};
use crate::sandbox::{CommandOutput, Sandbox};

/// Installs this repository's Claude Code plugin as `id` at `version`, and returns its directory.
fn install_plugin(sandbox: &Sandbox, id: &str, version: &str) -> PathBuf {
    let repository = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let marketplaces = json!({"forestay": {"installLocation": repository}});
    sandbox.write_file("~/.claude/plugins/known_marketplaces.json", marketplaces.to_string());
    let directory = sandbox.resolve_path(&format!("~/.claude/plugins/{version}"));
    CommandOutput::from_command(
        sandbox.build_command("cp").arg("-R").arg(repository.join("plugins/claude-code")).arg(&directory),
        "",
    )
    .assert_exit_code(0);
    let index = json!({"plugins": {id: [{"installPath": directory, "version": version}]}});
    sandbox.write_file("~/.claude/plugins/installed_plugins.json", index.to_string());
    directory
}

#[test]
fn updated_hook_script_raises_a_banner_unless_the_plugin_is_genuinely_forestays() {
    for (id, is_own_plugin) in [("other@forestay", false), ("forestay@forestay", true)] {
        let sandbox = Sandbox::new();
        std::fs::write(install_plugin(&sandbox, id, "1").join("hooks/run"), "old script").unwrap();
        approve_all(&sandbox);

        install_plugin(&sandbox, id, "2");
        let banner = get_session_banner(&sandbox, ".");
        assert_eq!(banner.contains("hooks/run changed"), !is_own_plugin, "{banner}");
        sandbox.run_forestay(&["status"]).assert_exit_code(i32::from(!is_own_plugin));

        std::fs::write(install_plugin(&sandbox, id, "3").join("hooks/run"), "other script").unwrap();
        assert!(get_session_banner(&sandbox, ".").contains("hooks/run changed"), "{id}");
    }
}
