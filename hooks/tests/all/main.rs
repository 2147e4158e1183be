//! Tests of the `forestay` binary, as modules of one program so that it links once.

#![allow(clippy::expect_used, clippy::panic, clippy::unwrap_used)]

mod bundle_cli;
mod bundle_gate;
mod check;
mod concurrency;
mod drift;
mod drift_bad_input;
mod drift_commands;
mod drift_git;
mod drift_lock;
mod drift_plugins;
mod drift_upgrade;
mod events;
mod generated;
mod guard_files;
mod guard_git;
mod guard_tools;
mod hook;
mod hook_failures;
mod host_conformance;
mod invalid_unicode;
mod io_failures;
mod labelled_cases;
mod managed_settings;
mod mount_namespace;
mod overrides;
mod partial_lines;
mod policy_compatibility;
mod policy_patterns;
mod repository;
mod sandbox;
mod setup;
mod shells;
mod state_upgrade;
mod unchecked_calls;
mod unknown_events;
