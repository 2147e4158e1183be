//! The subset of PowerShell's syntax tree that the analyzer needs.

use forestay_base::span::Span;

pub type Block = Vec<Statement>;

pub enum Statement {
    /// `follows_success` is set after `&&`.
    Pipeline {
        stages: Vec<PipelineStage>,
        follows_success: bool,
    },
    Assign {
        target: Expr,
        appends: bool,
        value: Box<Statement>,
    },
    ForEach {
        variable: String,
        list: Block,
        body: Block,
    },
    Function {
        name: String,
        parameters: Block,
        body: std::rc::Rc<Block>,
    },
    /// `if`, `while`, `try` and the rest: conditions and bodies, any of which may run.
    Branches(Vec<Clause>),
}

pub enum Clause {
    Condition(Block),
    While(Block),
    Body(Block),
}

pub struct PipelineStage {
    pub kind: PipelineStageKind,
    /// Each redirection as (appends, path).
    pub redirects: Vec<(bool, Expr)>,
    pub span: Span,
}

pub enum PipelineStageKind {
    Command { name: Expr, args: Vec<Expr> },
    Expression(Expr),
}

pub enum Expr {
    Text(String),
    /// Pieces that are concatenated into one string.
    Concatenation(Vec<Expr>),
    /// In lower case, without the `$`.
    Variable(String),
    /// `-Name` or `-Name:value`
    Parameter(String, Option<Box<Expr>>),
    /// `@name`
    Splat(String),
    /// `(…)`, `$(…)` and `@(…)`
    Group(Block),
    ScriptBlock(Block),
    Hashtable(Vec<(Expr, Statement)>),
    List(Vec<Expr>),
    /// In lower case.
    Type(String),
    /// A value and the operations applied to it, in order.
    Chain(Box<Expr>, Vec<ChainOperation>),
}

pub enum ChainOperation {
    /// The name is in lower case. A method has arguments.
    Member(String, Option<Vec<Expr>>),
    Index(Expr),
    /// `-not` or `!`
    Not,
    Operator(String, Expr),
}
