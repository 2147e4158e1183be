//! Builds ordered collections without the code size of `collect`.

/// `collect` into a B-tree instantiates a stable sort for each item type, about 4 KB of WASM each.
pub trait InsertAll: Iterator + Sized {
    fn insert_all<C: Default + Extend<Self::Item>>(self) -> C {
        let mut collection = C::default();
        collection.extend(self);
        collection
    }
}

impl<I: Iterator> InsertAll for I {}
