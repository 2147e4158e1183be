//! The part of the `forestay` binary that its tests call directly. It is not a stable interface.

pub mod render;
