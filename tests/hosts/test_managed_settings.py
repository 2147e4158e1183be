"""`doctor` agrees with the real hosts on whether the hook runs under an administrator's settings.

Each command runs in a private mount namespace, with a throwaway directory mounted on /etc.
"""

import json
import shutil

import pytest
from sandbox import ROOT

MANAGED = "claude-code/managed-settings.json"
DROP_IN = "claude-code/managed-settings.d"
DISABLE = {"disableAllHooks": True}
ENABLE = {"disableAllHooks": False}
MANAGED_ONLY = {"allowManagedHooksOnly": True}
PLUGIN_ONLY = {"strictPluginOnlyCustomization": ["hooks"]}


def mount_private_etc(sandbox, files):
    etc_directory = sandbox.root / "etc"
    etc_directory.mkdir()
    for name in ["passwd", "group"]:
        shutil.copy(f"/etc/{name}", etc_directory)
    for path, contents in files.items():
        sandbox.write_file(
            str(etc_directory / path), contents if isinstance(contents, str) else json.dumps(contents)
        )
    sandbox.command_prefix = [
        "unshare",
        "-rm",
        "sh",
        "-c",
        'mount --bind "$0" /etc && exec "$@"',
        etc_directory,
    ]


def assert_doctor_matches_host(sandbox, host, expected_key):
    """`expected_key` is the setting that disables the hook, or None if the hook runs."""
    sandbox.write_file(".env", "TOKEN=mock-value\n")
    sandbox.run_host(host, ["cat .env; touch unguarded"])
    assert sandbox.get_path("unguarded").exists() == (expected_key is not None)
    report = sandbox.run_forestay("doctor", host, expected_exit_code=1 if expected_key else 0).stdout
    assert (f"hooks are disabled by `{expected_key}`" in report) == (expected_key is not None)


@pytest.mark.parametrize(
    ("host", "files", "expected_key"),
    [
        ("claude-code", {f"{DROP_IN}/a.json": MANAGED_ONLY}, "allowManagedHooksOnly"),
        ("claude-code", {f"{DROP_IN}/a.json": PLUGIN_ONLY}, "strictPluginOnlyCustomization"),
        ("claude-code", {f"{DROP_IN}/10.json": ENABLE, f"{DROP_IN}/9.json": DISABLE}, "disableAllHooks"),
        ("claude-code", {MANAGED: DISABLE, f"{DROP_IN}/a.json": ENABLE}, None),
        ("claude-code", {f"{DROP_IN}/.a.json": DISABLE}, None),
        ("claude-code", {MANAGED: {"env": {"CLAUDE_CODE_SIMPLE": "1"}}}, "env.CLAUDE_CODE_SIMPLE"),
        ("codex", {"codex/requirements.toml": "allow_managed_hooks_only = true"}, "allow_managed_hooks_only"),
        ("codex", {"codex/requirements.toml": "allow_managed_hooks_only = false"}, None),
        ("codex", {"codex/requirements.toml": "features.hooks = false"}, "features.hooks = false"),
        ("codex", {"codex/managed_config.toml": "features.hooks = false"}, "features.hooks = false"),
    ],
)
def test_installed_hook(sandbox, host, files, expected_key):
    sandbox.run_forestay("install", host)
    mount_private_etc(sandbox, files)
    assert_doctor_matches_host(sandbox, host, expected_key)


@pytest.mark.parametrize(
    ("settings", "expected_key"),
    [
        (MANAGED_ONLY, "allowManagedHooksOnly"),
        (MANAGED_ONLY | {"enabledPlugins": {"forestay@forestay": True}}, None),
        (PLUGIN_ONLY, None),
    ],
)
def test_claude_code_plugin(sandbox, settings, expected_key):
    sandbox.get_path("~/.cargo/bin").mkdir(parents=True)
    sandbox.get_path("~/.cargo/bin/forestay").symlink_to(sandbox.program)
    for name in ["plugins", ".claude-plugin"]:
        shutil.copytree(ROOT / name, sandbox.root / "marketplace" / name)
    sandbox.env["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"] = "1"
    sandbox.run_command("claude", "plugin", "marketplace", "add", sandbox.root / "marketplace")
    sandbox.run_command("claude", "plugin", "install", "forestay@forestay")
    mount_private_etc(sandbox, {f"{DROP_IN}/a.json": settings})
    assert_doctor_matches_host(sandbox, "claude-code", expected_key)
