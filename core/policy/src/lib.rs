//! Rules and policy files: turns the analyzer's effects into a verdict.

pub mod bundle;
pub mod check;
pub mod effective;
pub mod evaluate;
pub mod examples;
pub mod file;
pub mod model_review;
mod names;
pub mod request;
pub mod rules;
pub mod verdict;
