//! The types that every other crate shares: paths, text, queries, file operations and the git repository model.

pub mod collections;
pub mod context;
pub mod diagnostic;
pub mod digest;
pub mod git;
pub mod keys;
pub mod lossy_json;
pub mod outcome;
pub mod path;
pub mod platform;
pub mod request;
pub mod schema;
pub mod span;
pub mod text;
pub mod word_list;
pub mod world;

/// Where this is false, the linker drops the code that only policies, hooks and drift reach.
pub const IS_FULL_BUILD: bool = cfg!(feature = "full");
