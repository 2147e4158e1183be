// clippy treats only the bodies of `#[test]` functions as test code.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod api;
mod cases;
mod effects;
mod file_system;
mod guard;
mod limits;
mod policy;
mod properties;
mod records;
mod rules;
mod scripts;
mod shell_limits;
mod tool_examples;
