//! Analyzes a tool request without running it, and returns its effects. It makes no decision.

mod args;
pub mod effect;
mod interpreter;
pub mod limits;
pub mod mask;
pub mod path_classes;
mod value;

pub use self::interpreter::{
    ShellToken, TokenRole, analyze_request, collect_all_effects, expand_braces, find_wrapped_command_index,
    is_interpreter, mcp, split_shell_tokens,
};
pub use self::value::{AbstractValue, Wildcard};
