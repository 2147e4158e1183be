//! The ways in which approvals are added and removed.

pub mod first_run;
pub mod install;
pub mod own_plugin;
pub mod plan;
pub mod revoke;
