//! The configuration sources of a scan, and the files that every scan skips.

use forestay_hosts::Host;
use forestay_hosts::config::{BaseDirectory, ConfigSource, ItemKind, ScanMode, ScanRevision};

pub(crate) fn list_config_sources(
    host: Host,
    revision: ScanRevision,
) -> impl Iterator<Item = &'static ConfigSource> + Clone {
    const POLICY_SOURCE: ConfigSource = ConfigSource {
        bases: &[BaseDirectory::Root],
        pattern: forestay_policy::effective::PROJECT_FILE,
        kind: ItemKind::Policy,
        scan_mode: ScanMode::File,
        first_revision: ScanRevision::V1,
        scope: None,
    };
    let config_sources = host.get_spec().config.sources.iter().chain([&POLICY_SOURCE]);
    config_sources.filter(move |config_source| config_source.first_revision <= revision)
}

/// Returns true for entries that are excluded from every scanned directory. The list is fixed, so that a skill cannot
/// hide its own files.
pub(crate) fn is_ignored_file(name: &str, is_directory: bool) -> bool {
    match is_directory {
        true => matches!(
            name,
            "__pycache__" | ".git" | ".mypy_cache" | ".pytest_cache" | ".ruff_cache" | ".in_use"
        ),
        false => {
            matches!(name, ".DS_Store" | "Thumbs.db" | ".git" | ".orphaned_at")
                || name.ends_with(".log")
                || name.ends_with('~')
                || (name.starts_with('.') && name.ends_with(".swp"))
        }
    }
}

/// Returns true for directories that a package manager populates.
pub(crate) fn is_dependency_directory(name: &str) -> bool {
    matches!(name, "node_modules" | ".venv" | "venv" | "site-packages")
}

/// Lists the inputs that affect an agent but are not on disk or cannot be scanned.
pub(crate) fn list_unscanned_sources(host: Host) -> impl Iterator<Item = &'static str> {
    let common_sources = [
        "command-line flags and the environment that the host is started with",
        "the code behind an unpinned npx or uvx package, a container or a remote server",
        "the modes of files in skills and plugins",
        "the tool descriptions that an MCP server returns",
        "the content of credential files, which are never opened",
        "logs, editors' backups, .git, and Python's caches and bytecode (__pycache__) in skills and plugins",
    ];
    common_sources.into_iter().chain(host.get_spec().config.unscanned_sources.iter().copied())
}
