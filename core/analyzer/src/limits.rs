//! The limits on one request. Each is far above what agents send, and a request that exceeds one is denied.

/// The maximum size of a command, or of a script that it runs.
pub const MAX_TEXT_BYTES: usize = 4 << 20;
/// The maximum size of a SQL file, which is streamed.
pub const MAX_SQL_FILE_BYTES: u64 = 1 << 30;
/// The maximum nesting of brackets, quotes and compound commands in one text.
pub const MAX_NESTING: usize = 64;
/// The maximum nesting across functions, wrappers and scripts.
pub const MAX_DEPTH: usize = 100;
/// The total work of one analysis, in bytes of text produced or read.
pub const WORK_BUDGET: usize = 96 << 20;
/// The fixed cost of a command, word or path, in addition to its length.
pub const STEP_COST: usize = 160;
/// The maximum number of control-flow paths tracked separately. Further states are joined, and values that differ
/// become unknown.
pub const MAX_STATES: usize = 8;
/// The maximum number of tokens in one piece of inline code, PowerShell or cmd.
pub const MAX_TOKENS: usize = 1 << 20;
/// The maximum memory for syntax trees.
pub const MAX_TREE_BYTES: usize = 48 << 20;

#[derive(Debug, Clone, Copy, PartialEq, thiserror::Error)]
pub enum AnalysisLimit {
    #[error("the input is longer than {} MB", MAX_TEXT_BYTES >> 20)]
    Size,
    #[error("the input is nested more than {MAX_NESTING} levels deep")]
    Nesting,
    #[error("calls are nested more than {MAX_DEPTH} levels deep")]
    Depth,
    #[error("the analysis exceeds its work budget")]
    Budget,
}
